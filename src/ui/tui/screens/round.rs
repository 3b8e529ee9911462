//! A round of small pull requests, before it is pushed.

use std::sync::Arc;

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Stylize,
    text::Line,
    widgets::Paragraph,
};

use super::{Next, Press, Received, Screen};
use crate::app::publish::split::Round;
use crate::domain::split::By;
use crate::domain::text::count;
use crate::ui::tui::action::Action;
use crate::ui::tui::campaign_work::{Request, Update};
use crate::ui::tui::diff_view::DiffView;
use crate::ui::tui::effect::{Effect, Rescan};
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::message::Message;
use crate::ui::tui::panes::diff;
use crate::ui::tui::panes::widgets::{
    bold, list_row, pane, phase, plain, scrolled, span, text_pane, wrap,
};
use crate::ui::tui::state::State;
use crate::ui::tui::state_changes::browse;

const MAX_ROWS: usize = 8;

pub struct RoundScreen {
    round: Option<Arc<Round>>,
    step: Step,
    /// The part whose diff is shown.
    cursor: usize,
    view: Arc<DiffView>,
    scroll: usize,
}

enum Step {
    Planning,
    Ready,
    Pushing,
    Done(String),
    Failed(String),
}

impl RoundScreen {
    pub fn open(state: &mut State, by: By) -> Next {
        let request = Request::PlanSplit(Box::new(state.backlog.clone()), by);
        state.effects.push(Effect::Campaign(request));
        state.begin_phase("Dividing the edits");
        Next::push(Self {
            round: None,
            step: Step::Planning,
            cursor: 0,
            view: Arc::default(),
            scroll: 0,
        })
    }

    fn parts(&self) -> usize {
        self.round.as_ref().map_or(0, |round| round.parts.len())
    }

    fn show(&mut self, state: &mut State, index: usize) {
        if let Some(part) = self.round.as_ref().and_then(|round| round.parts.get(index)) {
            self.cursor = index;
            self.scroll = 0;
            self.view = Arc::new(DiffView::combined(part.checked.preview().files.clone(), 3));
            state.effects.push(Effect::Colour(self.view.clone()));
        }
    }

    fn lines(&self, state: &State, width: usize) -> Vec<Line<'static>> {
        let colours = state.theme.colours;
        let mut lines = Vec::new();
        let mut parts = Vec::new();
        if let Some(round) = &self.round {
            let shown = round
                .parts
                .iter()
                .enumerate()
                .skip((self.cursor + 1).saturating_sub(MAX_ROWS));
            for (index, part) in shown.take(MAX_ROWS) {
                let title = vec![span(&part.checked.preview().title, colours.text)];
                let deed = span(if part.is_open { "update" } else { "new" }, colours.muted);
                lines.push(list_row(state, index == self.cursor, title, deed, width));
            }
            if let Some(part) = round.parts.get(self.cursor) {
                parts.push(bold("● Final check: ", colours.good));
                parts.push(plain(
                    format!("{}\n", part.checked.check().summary()),
                    colours.text,
                ));
            }
            for line in round.describe_rest() {
                parts.push(plain(format!("{line}\n"), colours.muted));
            }
            for culprit in round.failing.iter().take(2) {
                parts.push(plain(
                    format!("! {}: {}\n", culprit.edit.label(), culprit.reason),
                    colours.bad,
                ));
            }
        }
        let outcome = match &self.step {
            Step::Planning | Step::Pushing => plain(phase(state), colours.accent),
            Step::Ready if self.parts() == 0 => {
                plain("There is nothing to push in this round.", colours.text)
            }
            Step::Ready => plain("", colours.text),
            Step::Done(summary) => {
                parts.clear();
                bold(format!("✓ {summary}"), colours.good)
            }
            Step::Failed(cause) => plain(format!("! {cause}"), colours.bad),
        };
        lines.extend(wrap(vec![outcome], width));
        lines.extend(wrap(parts, width));
        lines
    }
}

impl Screen for RoundScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let lines = self.lines(state, usize::from(area.width.saturating_sub(4)));
        let height = (lines.len() as u16 + 2).min(area.height * 2 / 3);
        let [top, rest] =
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        let title = match self.step {
            Step::Planning => "Pull requests".to_owned(),
            _ => count(self.parts(), "pull request"),
        };
        frame.render_widget(
            Paragraph::new(lines).block(text_pane(state, &title, true)),
            top,
        );
        let title = vec![span("Its diff", state.theme.colours.text).bold()];
        diff::draw_view(
            state,
            &self.view,
            self.scroll,
            pane(state, title, false),
            frame,
            rest,
        );
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        let mut hints = match self.step {
            Step::Pushing => return Vec::new(),
            Step::Done(_) => vec![fixed("q", "quit")],
            Step::Ready | Step::Failed(_) if self.parts() > 0 => vec![fixed("y", "push all")],
            _ => Vec::new(),
        };
        hints.push(fixed("Esc", "back"));
        hints.push(state.keys.hint(Action::Down));
        hints.push(state.keys.hint(Action::ScrollDown));
        hints
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match (press.key, press.action, &self.step) {
            (.., Step::Pushing) => {}
            (Key::Char('q'), _, Step::Done(_)) => state.effects.push(Effect::Quit),
            (Key::Esc | Key::Char('q' | 'n'), ..) => {
                state.effects.push(Effect::CancelForeground);
                return Next::Pop;
            }
            (Key::Char('y'), _, Step::Ready | Step::Failed(_)) => {
                if let Some(round) = self.round.clone().filter(|round| !round.parts.is_empty()) {
                    self.step = Step::Pushing;
                    state.begin_phase("Pushing");
                    state
                        .effects
                        .push(Effect::Campaign(Request::PushSplit(round)));
                }
            }
            (_, Some(Action::Down), _) => self.show(state, self.cursor + 1),
            (_, Some(Action::Up), _) => self.show(state, self.cursor.saturating_sub(1)),
            (_, Some(action), _) => {
                let height = usize::from(state.size.height / 3);
                let distance = action.distance(height).unwrap_or(0);
                self.scroll =
                    scrolled(self.scroll, distance, diff::rows(state, &self.view), height);
            }
            _ => {}
        }
        Next::Stay
    }

    fn receive(&mut self, state: &mut State, message: Message) -> Received {
        match message {
            Message::Campaign(Update::Planned(round)) => {
                self.round = Some(round);
                self.step = Step::Ready;
                self.show(state, 0);
            }
            Message::Coloured(view, colours) if Arc::ptr_eq(&view, &self.view) => {
                DiffView::paint(&mut self.view, view, colours)
            }
            Message::HeadMoved => {
                browse::rescan(state, Rescan::Same);
                state.warn(
                    "HEAD has moved, so the files are scanned again; split once that is done"
                        .to_owned(),
                );
                return Received::Taken(Next::Pop);
            }
            Message::Delivered(summary) => {
                self.step = Step::Done(summary.clone());
                state.published = Some(summary);
            }
            Message::Failed(cause) => {
                self.step = Step::Failed(cause.clone());
                state.messages.push(cause);
            }
            other => return Received::Passed(other),
        }
        Received::Taken(Next::Stay)
    }

    fn is_busy(&self) -> bool {
        matches!(self.step, Step::Planning | Step::Pushing)
    }

    fn pauses_lookahead(&self) -> bool {
        true
    }
}

//! The open pull requests, to pick one for review.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Position, Rect},
    style::Stylize,
    text::Line,
    widgets::Paragraph,
};

use super::{Next, Press, Received, Screen};
use crate::domain::text::escape::one_line;
use crate::domain::text::{clip, count};
use crate::infra::forge::PullRequest;
use crate::ui::tui::action::Action;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::message::Message;
use crate::ui::tui::panes::widgets::{
    head, list, list_row, markdown, moved, pane, plain, span, spinner, text_pane, wrap,
};
use crate::ui::tui::review_work::{OpenPulls, Picked};
use crate::ui::tui::state::State;

pub struct PullsScreen {
    /// `None` while the forge is asked.
    found: Option<Result<Box<OpenPulls>, String>>,
    cursor: usize,
}

impl PullsScreen {
    pub fn new(state: &mut State) -> Self {
        state.effects.push(Effect::ListPulls);
        Self {
            found: None,
            cursor: 0,
        }
    }

    fn pulls(&self) -> &[PullRequest] {
        match &self.found {
            Some(Ok(found)) => &found.pulls,
            _ => &[],
        }
    }

    fn row(&self, state: &State, index: usize, width: usize) -> Line<'static> {
        let colours = state.theme.colours;
        let pull = &self.pulls()[index];
        let about = format!(
            "{}{}",
            if pull.is_draft { "draft  " } else { "" },
            head(&pull.author, 20)
        );
        let number = format!("#{:<5} ", pull.number);
        let room = width.saturating_sub(number.len() + about.len() + 4);
        let title = head(&one_line(pull.title.as_deref().unwrap_or_default()), room);
        let left = vec![span(number, colours.accent), span(title, colours.text)];
        list_row(
            state,
            index == self.cursor,
            left,
            span(about, colours.muted),
            width,
        )
    }
}

impl Screen for PullsScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let colours = state.theme.colours;
        let width = usize::from(area.width.saturating_sub(4));
        let Some(pull) = self.pulls().get(self.cursor) else {
            let words = match &self.found {
                None => plain(
                    format!("{} Asking the forge", spinner(state)),
                    colours.accent,
                ),
                Some(Ok(_)) => plain("No pull request is open.", colours.text),
                Some(Err(cause)) => plain(cause, colours.bad),
            };
            let page = Paragraph::new(wrap(vec![words], width));
            return frame.render_widget(page.block(text_pane(state, "Pull requests", true)), area);
        };
        let rows = self.pulls().len();
        let height = (rows.min(100) as u16 + 2).min(area.height * 3 / 5);
        let [above, below] =
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        let title = vec![span(count(rows, "open pull request"), colours.text).bold()];
        list(
            pane(state, title, true),
            (self.cursor, rows),
            |index, width| self.row(state, index, width),
            frame,
            above,
        );
        let block = text_pane(
            state,
            &format!("{} into {}", pull.head.branch, pull.base.branch),
            false,
        );
        let body = markdown(
            state,
            &clip(pull.body.as_deref().unwrap_or_default(), 8_000),
            width,
        );
        frame.render_widget(Paragraph::new(body).block(block), below);
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        vec![
            state.keys.hint_as(Action::Open, "review it"),
            state.keys.hint(Action::Down),
            state.keys.hint_as(Action::Rescan, "reload"),
            fixed("Esc", if state.is_loaded() { "back" } else { "quit" }),
        ]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match (press.action, &self.found) {
            (Some(Action::Cancel | Action::Quit), _) if state.is_loaded() => return Next::Pop,
            (Some(Action::Cancel | Action::Quit), _) => state.effects.push(Effect::Quit),
            (Some(Action::Rescan), _) => *self = Self::new(state),
            (Some(Action::Open), Some(Ok(found))) => {
                if let Some(pull) = found.pulls.get(self.cursor) {
                    let picked = Picked::Pull {
                        forge: Box::new(found.forge.clone()),
                        number: pull.number,
                    };
                    state.effects.push(Effect::Open(picked));
                }
            }
            (Some(action), _) => {
                self.cursor = moved(state, self.cursor, action, self.pulls().len())
            }
            (None, _) => {}
        }
        Next::Stay
    }

    fn wheel(&mut self, state: &mut State, turn: Action, _at: Position) {
        self.cursor = moved(state, self.cursor, turn, self.pulls().len());
    }

    fn receive(&mut self, _state: &mut State, message: Message) -> Received {
        let Message::Pulls(found) = message else {
            return Received::Passed(message);
        };
        self.found = Some(found);
        Received::Taken(Next::Stay)
    }

    fn is_busy(&self) -> bool {
        self.found.is_none()
    }

    fn works_without_queue(&self) -> bool {
        true
    }
}

//! The pull request before it is pushed.

use std::sync::Arc;

use ratatui::{
    Frame,
    layout::{Position, Rect},
};

use super::waiting::WaitingScreen;
use super::{Next, Press, Received, Screen, WHEEL_LINES, preview_view};
use crate::app::publish::gate::Culprit;
use crate::app::publish::{Checked, Preview, Share};
use crate::domain::backlog::Status;
use crate::ui::tui::action::Action;
use crate::ui::tui::diff_view::DiffView;
use crate::ui::tui::effect::{Effect, Rescan};
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::message::Message;
use crate::ui::tui::panes::widgets::scrolled;
use crate::ui::tui::reviewing::Destination;
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::{browse, diff_pane};

#[derive(Default)]
pub struct PreviewScreen {
    pub destination: Destination,
    pub preview: Option<Preview>,
    pub checked: Option<Arc<Checked>>,
    /// The edits that the check fails with, once they have been looked for.
    pub culprits: Option<Vec<Culprit>>,
    pub view: Arc<DiffView>,
    pub in_body: bool,
    pub body_scroll: usize,
    pub diff_scroll: usize,
    pub push: Push,
}

#[derive(Default, PartialEq)]
pub enum Push {
    #[default]
    NotAsked,
    /// Asked for while the final check was running.
    Queued,
    Running,
    Done(String),
    Failed(String),
}

impl PreviewScreen {
    pub fn open(state: &mut State, destination: Destination) -> Next {
        Self::open_share(state, destination, Share::All)
    }

    pub fn open_share(state: &mut State, destination: Destination, share: Share) -> Next {
        let files = match share.files(&state.backlog) {
            Ok(files) => files,
            Err(_) => {
                state.say(Tone::Plain, "None of those edits is approved");
                return Next::Stay;
            }
        };
        if files.is_empty() {
            state.hint(
                Tone::Plain,
                "Nothing is approved yet: {approve} approves the edit on screen",
            );
            return Next::Stay;
        }
        state.effects.push(Effect::Preview(files, share.clone()));
        state.share = share;
        state.begin_phase("Composing");
        Next::push(Self {
            destination,
            ..Self::default()
        })
    }

    /// With the destination and the share that were last chosen.
    pub fn reopen(state: &mut State) -> Next {
        let destination = state.review.as_ref().map(|review| review.destination);
        Self::open_share(state, destination.unwrap_or_default(), state.share.clone())
    }

    /// Whether the final check, or the search for the edits at fault, is still running.
    pub fn is_checking(&self) -> bool {
        self.checked
            .as_ref()
            .is_none_or(|checked| checked.blames_edits() && self.culprits.is_none())
    }

    fn can_drop(&self) -> bool {
        self.culprits
            .as_ref()
            .is_some_and(|culprits| !culprits.is_empty())
    }

    fn push(&mut self, state: &mut State, force: bool) {
        let Some(checked) = self.checked.clone() else {
            return;
        };
        if checked.permit(force).is_err() {
            self.push = Push::NotAsked;
            let way_out = if checked.blames_edits() {
                "d leaves out the edits at fault"
            } else {
                "Esc goes back"
            };
            let refusal =
                format!("Not pushed, since the final check failed. {way_out}; ! pushes anyway");
            return state.say(Tone::Warning, refusal);
        }
        self.push = Push::Running;
        state.work.phase = "Pushing".into();
        state.effects.push(Effect::Push {
            checked,
            force,
            destination: self.destination,
        });
    }

    fn drop_culprits(&mut self, state: &mut State) -> Next {
        let culprits = self.culprits.take().unwrap_or_default();
        let withdraw = Effect::Withdraw(Box::new(state.backlog.clone()), culprits);
        let waiting = WaitingScreen::start(state, withdraw, "Leaving out the edits at fault");
        Next::Replace(Box::new(waiting))
    }

    fn head_moved(&mut self, state: &mut State) -> Next {
        if state.settings.no_rescan.is_some() {
            let cause = "HEAD has moved; quit and run again, which carries the approvals across";
            self.push = Push::Failed(cause.to_owned());
            return Next::Stay;
        }
        state.after_load.opens_preview = true;
        browse::rescan(state, Rescan::Same);
        state.warn("HEAD has moved, so the files are scanned again".to_owned());
        Next::Pop
    }

    fn scroll(&mut self, state: &State, action: Action) {
        let (lines, height) = preview_view::extent(state, self);
        let scroll = if self.in_body {
            &mut self.body_scroll
        } else {
            &mut self.diff_scroll
        };
        *scroll = scrolled(*scroll, action.distance(height).unwrap_or(0), lines, height);
    }
}

impl Screen for PreviewScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        preview_view::draw(state, self, frame, area);
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        let has_failed = self
            .checked
            .as_ref()
            .is_some_and(|checked| !checked.passes());
        let mut hints = match self.push {
            Push::Running => return Vec::new(),
            Push::Done(_) => vec![fixed("q", "quit")],
            _ if self.can_drop() => vec![fixed("d", "leave those out"), fixed("!", "push anyway")],
            _ if has_failed => vec![fixed("!", "push anyway")],
            _ => vec![fixed("y", "push")],
        };
        if self.push == Push::NotAsked && state.review.is_none() {
            hints.push(fixed("s", "smaller"));
        }
        hints.extend([
            fixed("Esc", "back"),
            state.keys.hint_as(Action::Down, "scroll"),
            fixed("Tab", "diff or description"),
        ]);
        hints
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match (press.key, &self.push) {
            (_, Push::Running) => {}
            (Key::Char('q'), Push::Done(_)) => state.effects.push(Effect::Quit),
            (Key::Esc | Key::Char('q' | 'n'), _) | (Key::Enter, Push::Done(_)) => {
                state.effects.push(Effect::CancelForeground);
                return Next::Pop;
            }
            (Key::Char('y'), Push::NotAsked) if self.checked.is_none() => self.push = Push::Queued,
            (Key::Char('y'), Push::NotAsked | Push::Failed(_)) => self.push(state, false),
            (Key::Char('!'), Push::NotAsked | Push::Failed(_)) => self.push(state, true),
            (Key::Char('d'), Push::NotAsked) if self.can_drop() => {
                return self.drop_culprits(state);
            }
            (Key::Char('f'), Push::NotAsked) => return approve_follow_ups(state),
            (Key::Char('s'), Push::NotAsked) if state.review.is_none() => {
                state.effects.push(Effect::CancelForeground);
                return Next::PopAndAct(Action::Split);
            }
            (Key::Tab, _) => self.in_body = !self.in_body,
            _ => {
                return press
                    .action
                    .map_or(Next::Stay, |action| self.act(state, action));
            }
        }
        Next::Stay
    }

    fn act(&mut self, state: &mut State, action: Action) -> Next {
        use Action::*;
        if matches!(action, Tests | Rescan | LeftBehind | Messages) {
            state.effects.push(Effect::CancelForeground);
            return Next::PopAndAct(action);
        }
        self.scroll(state, action);
        if matches!(action, SideBySide | Wrap | ScrollLeft | ScrollRight) {
            diff_pane::change_options(state, action);
        }
        Next::Stay
    }

    fn wheel(&mut self, state: &mut State, turn: Action, _at: Position) {
        for _ in 0..WHEEL_LINES {
            self.scroll(state, turn);
        }
    }

    fn receive(&mut self, state: &mut State, message: Message) -> Received {
        match message {
            Message::HeadMoved => return Received::Taken(self.head_moved(state)),
            Message::Previewed(preview, view) => {
                self.preview = Some(*preview);
                self.view = view.clone();
                state.effects.push(Effect::Colour(view));
            }
            Message::Coloured(view, colours) if Arc::ptr_eq(&view, &self.view) => {
                DiffView::paint(&mut self.view, view, colours)
            }
            Message::Checked(checked) => {
                self.preview = Some(checked.preview().clone());
                self.checked = Some(checked);
                if self.push == Push::Queued {
                    self.push(state, false);
                }
            }
            Message::Blamed(culprits) => self.culprits = Some(culprits),
            Message::Delivered(summary) => {
                self.push = Push::Done(summary.clone());
                state.published = Some(summary);
            }
            Message::Failed(cause) => {
                self.push = Push::Failed(cause.clone());
                state.messages.push(cause);
            }
            other => return Received::Passed(other),
        }
        Received::Taken(Next::Stay)
    }

    fn is_busy(&self) -> bool {
        self.push == Push::Running || (self.is_checking() && !matches!(self.push, Push::Failed(_)))
    }

    fn pauses_lookahead(&self) -> bool {
        true
    }
}

fn approve_follow_ups(state: &mut State) -> Next {
    let follow_ups = state.backlog.follow_ups().map(|signal| signal.id);
    let open: Vec<_> = follow_ups
        .filter(|id| state.backlog.status(*id) == Status::Open)
        .collect();
    if open.is_empty() {
        return Next::Stay;
    }
    let approve = Effect::BulkApprove(Box::new(state.backlog.clone()), open);
    let waiting = WaitingScreen::start(state, approve, "Verifying");
    Next::Replace(Box::new(waiting.then_preview()))
}

//! The quarantine: the list of bundles, or one of them opened.

use std::sync::Arc;

use ratatui::{Frame, layout::Rect};

use super::bundle::OpenBundle;
use super::page::{Page, PageScreen};
use super::{Next, Press, Received, Screen, bundle_view};
use crate::domain::edit::Candidate;
use crate::domain::text::count;
use crate::infra::bundle::Bundle;
use crate::ui::tui::action::Action;
use crate::ui::tui::diff_view::DiffView;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::message::Message;
use crate::ui::tui::queue::Queue;
use crate::ui::tui::state::{Load, State, Tone};

#[derive(Default)]
pub struct QuarantineScreen {
    /// `None` while the list is being read.
    bundles: Option<Vec<Arc<Bundle>>>,
    cursor: usize,
    opened: Option<OpenBundle>,
    /// What was asked for while the repository's tools still ran.
    deferred: Option<Action>,
}

impl QuarantineScreen {
    /// Comes back to where the user left it.
    pub fn open(state: &mut State) -> Next {
        state.effects.push(Effect::ListBundles);
        Next::Restore(Box::new(Self::default()))
    }

    pub fn on(bundle: Arc<Bundle>) -> Self {
        Self {
            opened: Some(OpenBundle::new(bundle)),
            ..Self::default()
        }
    }

    fn act_in_list(&mut self, state: &mut State, action: Action) -> Next {
        let bundles = self.bundles.as_deref().unwrap_or_default();
        match action {
            Action::Cancel if matches!(state.load, Load::Failed(_)) => {
                state.effects.push(Effect::Quit)
            }
            Action::Cancel => {
                self.deferred = None;
                return Next::Hide;
            }
            Action::Open => self.opened = bundles.get(self.cursor).cloned().map(OpenBundle::new),
            _ => {
                let last = bundles.len().saturating_sub(1);
                let distance = action.distance(10).unwrap_or(0);
                self.cursor = self.cursor.saturating_add_signed(distance).min(last);
            }
        }
        Next::Stay
    }

    /// Taking edits and re-checking need the repository, so they wait while its tools run.
    fn act_in_repository(&mut self, state: &mut State, action: Action) {
        let Some(opened) = &mut self.opened else {
            return;
        };
        let bundle = opened.bundle.clone();
        match &state.load {
            Load::Failed(cause) => state.say(Tone::Warning, cause.clone()),
            Load::Running(_) => {
                self.deferred = Some(action);
                state.say(Tone::Plain, "Waiting for the repository's tools to finish");
            }
            Load::Done if action == Action::TakeEdits => {
                state.effects.push(Effect::TakeEdits(bundle, opened.stage))
            }
            Load::Done => {
                opened.recheck = Some((Tone::Muted, "running the tools".into()));
                let files = state.backlog.approved_files();
                state.effects.push(Effect::RecheckBundle(bundle, files));
            }
        }
    }
}

impl Screen for QuarantineScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        match &self.opened {
            Some(opened) => bundle_view::draw(state, opened, frame, area),
            None => bundle_view::list(state, self.bundles.as_deref(), self.cursor, frame, area),
        }
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        use Action::*;
        let mut hints = Vec::new();
        if self.opened.is_some() {
            hints.push(fixed("Tab", "view"));
            hints.extend(state.keys.hints(&[MarkStage, TakeEdits, Recheck, Resolve]));
        } else {
            hints.extend(state.keys.hints(&[Open, Down]));
        }
        hints.extend([fixed("Esc", "back"), state.keys.hint(Quit)]);
        hints
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        if press.action == Some(Action::Help) && self.offers_help(state) {
            return PageScreen::open(Page::Help);
        }
        let Some(action) = state.keys.in_bundles(press.key) else {
            return Next::Stay;
        };
        match (action, &mut self.opened) {
            (Action::Quit, _) => state.effects.push(Effect::Quit),
            (_, None) => return self.act_in_list(state, action),
            (Action::Cancel, _) => {
                self.opened = None;
                state.effects.push(Effect::ListBundles);
            }
            (Action::TakeEdits | Action::Recheck, _) => self.act_in_repository(state, action),
            (_, Some(opened)) => {
                let height = bundle_view::content_height(state, opened);
                opened.act(state, action, height);
            }
        }
        Next::Stay
    }

    fn receive(&mut self, state: &mut State, message: Message) -> Received {
        match (message, &mut self.opened) {
            (Message::Bundles(bundles), _) => self.bundles = Some(bundles),
            (Message::Taken(edits), _) => return Received::Taken(take(state, &edits)),
            (Message::BundleRechecked(folder, outcome), Some(opened))
                if folder == opened.bundle.folder =>
            {
                opened.rechecked(outcome)
            }
            (Message::Coloured(view, colours), Some(opened))
                if Arc::ptr_eq(&view, &opened.view) =>
            {
                DiffView::paint(&mut opened.view, view, colours)
            }
            (other, _) => return Received::Passed(other),
        }
        Received::Taken(Next::Stay)
    }

    fn load_ended(&mut self, state: &mut State) -> Next {
        if let Some(action) = self.deferred.take() {
            self.act_in_repository(state, action);
        }
        Next::Stay
    }

    fn offers_help(&self, state: &State) -> bool {
        state.is_loaded()
    }

    fn pauses_lookahead(&self) -> bool {
        true
    }

    fn works_without_queue(&self) -> bool {
        true
    }
}

/// Puts a stage's edits in the queue, and goes to the first.
fn take(state: &mut State, edits: &[Candidate]) -> Next {
    let Some(first) = edits.first().map(|candidate| &candidate.edit) else {
        // A warning may have said why.
        if state.toast.is_none() {
            state.say(Tone::Plain, "That stage has no edits to take");
        }
        return Next::Stay;
    };
    state.backlog.enqueue(edits, state.settings.group_size);
    state.queue = Queue::new(&state.backlog, state.queue.grouping);
    state.queue.go_to(first.first_target().id);
    state.diff_pane.signal = Some(first.first_target().id);
    state.diff_pane.chosen = Some(first.id);
    state.diff_pane.outdated = true;
    let edits = count(edits.len(), "edit");
    let done = format!("Took {edits} into the queue; {{bundles}} goes back to the bundle");
    state.hint(Tone::Good, &done);
    Next::Hide
}

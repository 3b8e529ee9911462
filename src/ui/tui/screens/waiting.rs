//! Work that the user waits for, and may cancel.

use ratatui::{Frame, layout::Rect};

use super::confirm::ConfirmScreen;
use super::menu::MenuScreen;
use super::preview::PreviewScreen;
use super::{Next, Press, Received, Screen};
use crate::app::approve::Policy;
use crate::domain::text::count;
use crate::ui::tui::campaign_work::Update;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::message::Message;
use crate::ui::tui::panes::dialog;
use crate::ui::tui::panes::widgets::{phase, plain};
use crate::ui::tui::review_work::Request;
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::{bulk, decide};

pub struct WaitingScreen {
    can_cancel: bool,
    then_preview: bool,
}

impl WaitingScreen {
    pub fn start(state: &mut State, effect: Effect, phase: &str) -> Self {
        let can_cancel = !matches!(effect, Effect::Review(_));
        state.begin_phase(phase);
        state.effects.push(effect);
        Self {
            can_cancel,
            then_preview: false,
        }
    }

    /// Goes back to the preview once the edits are approved.
    pub fn then_preview(self) -> Self {
        Self {
            then_preview: true,
            ..self
        }
    }
}

impl Screen for WaitingScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let parts = vec![plain(phase(state), state.theme.colours.accent)];
        dialog::draw(state, "Working", parts, frame, area);
    }

    fn hints(&self, _state: &State) -> Vec<Hint> {
        vec![fixed("Esc", "cancel")]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        // A post that is on its way cannot be called back, but a wait between two can be ended.
        let can_cancel = self.can_cancel || state.wait.is_some();
        if !can_cancel || !matches!(press.key, Key::Esc | Key::Char('q')) {
            return Next::Stay;
        }
        state.effects.push(Effect::CancelForeground);
        if self.can_cancel {
            state.say(Tone::Plain, "Cancelled; nothing was decided");
        } else {
            state.effects.push(Effect::Review(Request::ReadDrafts));
            state.hint(Tone::Warning, "Stopped; {threads} shows what was posted");
        }
        Next::Pop
    }

    fn receive(&mut self, state: &mut State, message: Message) -> Received {
        let mut next = Next::Stay;
        match message {
            Message::Estimated(requests, estimate) => {
                next = Next::push(ConfirmScreen::Ask { requests, estimate })
            }
            Message::BulkApproved(signals, approval) => {
                bulk::approved(state, &signals, &approval, Policy::Unwarned);
                if self.then_preview {
                    next = PreviewScreen::reopen(state);
                }
            }
            Message::Withdrawn(approval) => {
                bulk::withdrawn(state, &approval);
                next = PreviewScreen::reopen(state);
                let edits = count(approval.held_back.len(), "edit");
                let rest = "now open again; {log} lists them, and {undo} in the queue undoes";
                state.hint(Tone::Warning, &format!("Left out {edits}, {rest}"));
            }
            Message::Campaign(Update::Suppressed(suppressed)) => {
                bulk::suppressed(state, &suppressed)
            }
            Message::Campaign(Update::Offered(edits)) => decide::offer(state, edits),
            Message::Campaign(Update::ByHand(text)) => {
                next = MenuScreen::notice("Change it by hand", text)
            }
            Message::Campaign(Update::Done(text)) => next = MenuScreen::notice("Baseline", text),
            Message::Delivered(summary) => {
                state.say(Tone::Good, &summary);
                state.published = Some(summary);
            }
            Message::Failed(cause) => state.warn(cause),
            other => return Received::Passed(other),
        }
        Received::Taken(next.after_closing())
    }

    fn is_busy(&self) -> bool {
        true
    }

    fn pauses_lookahead(&self) -> bool {
        true
    }
}

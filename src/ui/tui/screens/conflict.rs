//! The ways out when an edit overlaps an approved one.

use std::sync::Arc;

use ratatui::{Frame, layout::Rect};

use super::editor::EditorScreen;
use super::{Next, Press, Screen};
use crate::app::plan::NO_MODEL;
use crate::domain::edit::FileEdit;
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::panes::{dialog, widgets};
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::{decide, schedule};

const CHOICES: [(&str, &str); 4] = [
    ("k", "keep the approved one, and reject this"),
    ("s", "swap: approve this, and reopen the other"),
    ("e", "edit by hand, on top of the approved one"),
    ("m", "make a new fix on top of the approved one"),
];

/// Holds the edit that could not be approved.
pub struct ConflictScreen(pub Arc<FileEdit>);

impl ConflictScreen {
    /// Shows the tool's fix for the text with the approved edits, or else asks the model.
    fn fix_on_top(&self, state: &mut State) {
        if let Some(current) = state.backlog.current(self.0.first_target().id)
            && state.backlog.blockers(current).is_empty()
        {
            state.diff_pane.chosen = Some(current.id);
        } else if state.work.rechecking {
            state.say(
                Tone::Plain,
                "The tool is being run on top of the approved edits",
            );
        } else if state.settings.model.is_some() {
            schedule::ask_again(state, "");
        } else {
            state.say(Tone::Warning, NO_MODEL);
        }
    }
}

impl Screen for ConflictScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let others = widgets::blockers(state, 3);
        let text = format!("This edit overlaps the approved fix for {others}.\n\n");
        let parts = dialog::choices(state, text, &CHOICES, "\n");
        dialog::draw(state, "Conflict", parts, frame, area);
    }

    fn hints(&self, _state: &State) -> Vec<Hint> {
        vec![fixed("Esc", "cancel")]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match press.key {
            Key::Char('k') => decide::reject_selected(state),
            Key::Char('s') => decide::swap(state, &self.0),
            Key::Char('e') => return EditorScreen::on_approved(state).after_closing(),
            Key::Char('m') => self.fix_on_top(state),
            Key::Esc | Key::Char('n' | 'q') => {}
            _ => return Next::Stay,
        }
        Next::Pop
    }
}

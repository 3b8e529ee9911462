//! Chooses which of an edit's changes to approve.

use ratatui::{Frame, layout::Rect};

use super::conflict::ConflictScreen;
use super::{Next, Press, Screen};
use crate::domain::edit::hunks;
use crate::ui::tui::action::Action;
use crate::ui::tui::diff_view::Line;
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::panes::widgets::{padded, span};
use crate::ui::tui::panes::{self, diff};
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::decide;

pub struct HunksScreen {
    chosen: Vec<bool>,
    cursor: usize,
}

impl HunksScreen {
    pub fn open(state: &mut State) -> Next {
        let changes = state.diff_pane.view.changes;
        if changes < 2 || state.diff_pane.edit.is_none() || state.streaming().is_some() {
            state.say(Tone::Plain, "There are no hunks to choose among here");
            return Next::Stay;
        }
        state.in_diff = false;
        let screen = Self {
            chosen: vec![true; changes],
            cursor: 0,
        };
        screen.reveal_cursor(state);
        Next::push(screen)
    }

    fn reveal_cursor(&self, state: &mut State) {
        let height = usize::from(panes::own_area(state).height.saturating_sub(2));
        let shown = &mut state.diff_pane;
        let is_own = |line: &Line| line.change == Some(self.cursor);
        let first = shown.view.lines.iter().position(is_own).unwrap_or(0);
        if !(shown.scroll..shown.scroll + height.saturating_sub(2)).contains(&first) {
            shown.scroll = first.saturating_sub(height / 4);
        }
    }

    fn step(&mut self, distance: isize) {
        self.cursor = self
            .cursor
            .saturating_add_signed(distance)
            .min(self.chosen.len() - 1);
    }

    fn approve(&self, state: &mut State) -> Next {
        state.diff_pane.outdated = true;
        let Some(mut edit) = state.diff_pane.edit.clone() else {
            return Next::Pop;
        };
        if !self.chosen.contains(&true) {
            state.hint(
                Tone::Plain,
                "No hunk was chosen; {reject} rejects the finding",
            );
            return Next::Pop;
        }
        if self.chosen.contains(&false) {
            let whole = state.backlog.candidate(&edit);
            let Some(part) = whole.and_then(|whole| hunks::partial(&whole, &self.chosen)) else {
                return Next::Pop;
            };
            decide::revise(state, part.clone());
            edit = part;
        }
        match decide::approve_edit(state, edit) {
            Some(edit) => Next::Replace(Box::new(ConflictScreen(edit))),
            None => Next::Pop,
        }
    }
}

impl Screen for HunksScreen {
    fn draw(&self, state: &State, frame: &mut Frame, _area: Rect) {
        panes::draw_around_diff(state, frame);
        let Some(signal) = state.queue.signal() else {
            return;
        };
        let colours = state.theme.colours;
        let area = panes::own_area(state);
        let progress = format!(
            "hunk {} of {}; {} chosen",
            self.cursor + 1,
            self.chosen.len(),
            self.chosen.iter().filter(|chosen| **chosen).count()
        );
        let margin = |_: usize, line: &Line| {
            let Some(change) = line.change else {
                return span("  ", colours.muted);
            };
            let cursor = if change == self.cursor { "▌" } else { " " };
            if self.chosen[change] {
                span(format!("{cursor}✓"), colours.good)
            } else {
                span(format!("{cursor}✗"), colours.bad)
            }
        };
        let block = diff::titled(state, signal, true, area)
            .title_bottom(padded(vec![span(progress, colours.accent)]));
        let in_view = (&*state.diff_pane.view, state.diff_pane.scroll);
        diff::draw_with_margin(state, in_view, Some(&margin), block, frame, area);
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        vec![
            fixed("y n", "take or leave"),
            state.keys.hint_as(Action::Mark, "toggle"),
            state.keys.hint(Action::Down),
            fixed("Enter", "approve the chosen"),
            fixed("Esc", "cancel"),
        ]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match (press.key, press.action) {
            (Key::Esc | Key::Char('q'), _) => {
                state.diff_pane.outdated = true;
                return Next::Pop;
            }
            (Key::Enter, _) | (_, Some(Action::Approve)) => return self.approve(state),
            (Key::Char(answer @ ('y' | 'n')), _) => {
                self.chosen[self.cursor] = answer == 'y';
                self.step(1);
            }
            (_, Some(Action::Mark)) => self.chosen[self.cursor] = !self.chosen[self.cursor],
            (_, Some(action)) => self.step(action.distance(1).unwrap_or(0)),
            (_, None) => {}
        }
        self.reveal_cursor(state);
        Next::Stay
    }

    fn holds_diff(&self) -> bool {
        true
    }
}

//! The mouse: a click picks a row or a pane, and the wheel scrolls what is under it.

use crossterm::event::{MouseEvent, MouseEventKind};
use ratatui::layout::{Margin, Position};

use super::{dialogs, look, preview, review};
use crate::ui::tui::action::Action;
use crate::ui::tui::panes;
use crate::ui::tui::state::{Mode, State};

const WHEEL_LINES: usize = 3;

pub fn event(state: &mut State, event: MouseEvent) {
    let (at, panes) = (Position::new(event.column, event.row), panes::layout(state));
    let turn = match event.kind {
        MouseEventKind::ScrollDown => Action::Down,
        MouseEventKind::ScrollUp => Action::Up,
        _ => return click(state, at),
    };
    for _ in 0..WHEEL_LINES {
        match state.mode {
            Mode::Page { .. } | Mode::Overview(..) => dialogs::scroll(state, turn),
            _ if state.inspector.is_some() => {}
            Mode::Preview(_) => preview::scroll(state, turn),
            Mode::Browse if panes.queue.contains(at) => {
                return state.queue.step(turn.distance(0).unwrap_or(0));
            }
            Mode::Browse if panes::change_area(state).contains(at) => {
                review::move_cursor(state, turn)
            }
            Mode::Browse => look::scroll(state, turn),
            _ => {}
        }
    }
}

fn click(state: &mut State, at: Position) {
    if !matches!(state.mode, Mode::Browse) || state.inspector.is_some() {
        return;
    }
    let panes = panes::layout(state);
    let list = panes.queue.inner(Margin::new(1, 1));
    (state.toast, state.in_diff) = (
        None,
        panes.diff.contains(at)
            && (state.review.is_none() || panes::change_area(state).contains(at)),
    );
    let row = Some(state.queue.top + usize::from(at.y.saturating_sub(list.y)))
        .filter(|row| list.contains(at) && *row < state.queue.rows.len());
    if let Some(row) = row {
        // A second click on a heading folds it.
        if std::mem::replace(&mut state.queue.cursor, row) == row && state.queue.signal().is_none()
        {
            state.queue.fold(None);
        }
    }
}

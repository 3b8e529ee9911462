//! How a diff is shown, scrolling it, and copying it.

use crate::ui::tui::action::Action;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::panes::{self, widgets::scrolled};
use crate::ui::tui::state::{State, Tone};

pub fn change_options(state: &mut State, action: Action) {
    let options = &mut state.diff_options;
    let context = state.diff_pane.view.context;
    match action {
        Action::SideBySide => options.side_by_side = !options.side_by_side,
        Action::Wrap => {
            options.wrap = !options.wrap;
            options.shift = 0;
        }
        Action::ScrollLeft => options.shift = options.shift.saturating_sub(20),
        Action::ScrollRight => {
            options.wrap = false;
            options.shift += 20;
        }
        Action::MoreContext => options.context = Some((context * 2).clamp(3, 5_000)),
        _ => options.context = Some(context / 2),
    }
    let rows = panes::diff::rows(state, &state.diff_pane.view);
    state.diff_pane.scroll = state.diff_pane.scroll.min(rows.saturating_sub(3));
    state.diff_pane.outdated = true;
}

pub fn scroll(state: &mut State, action: Action) {
    let height = usize::from(panes::own_area(state).height.saturating_sub(2));
    let rows = panes::review::text_rows(state)
        .unwrap_or_else(|| panes::diff::rows(state, &state.diff_pane.view));
    state.diff_pane.scroll = scrolled(
        state.diff_pane.scroll,
        action.distance(height).unwrap_or(0),
        rows,
        height,
    );
}

pub fn copy(state: &mut State, whole: bool) {
    let Some(signal) = state.queue.signal() else {
        return;
    };
    let diff = state
        .diff_pane
        .edit
        .as_ref()
        .and_then(|edit| state.backlog.candidate(edit)?.diff(3).ok());
    let note = state
        .review
        .as_ref()
        .and_then(|review| review.note(signal.id))
        .filter(|note| !note.body.is_empty());
    let (text, what) = match (whole, diff, note) {
        (false, ..) => (signal.place(), "the place"),
        (_, Some(diff), _) => (diff, "the diff"),
        (_, _, Some(note)) => (note.body.clone(), "the comment"),
        _ => (signal.describe(), "the finding"),
    };
    state.effects.push(Effect::Copy(text));
    state.say(
        Tone::Plain,
        format!("Sent {what} to the terminal's clipboard"),
    );
}

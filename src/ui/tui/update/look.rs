//! How a diff is shown, scrolling it, and copying it.

use super::scrolled;
use crate::ui::tui::action::Action;
use crate::ui::tui::panes;
use crate::ui::tui::state::{Effect, State, Tone};

pub fn change(state: &mut State, action: Action) {
    let (look, context) = (&mut state.look, state.shown.sheet.context);
    match action {
        Action::SideBySide => look.side_by_side ^= true,
        Action::Wrap => (look.wrap, look.shift) = (!look.wrap, 0),
        Action::ScrollLeft => look.shift = look.shift.saturating_sub(20),
        Action::ScrollRight => (look.wrap, look.shift) = (false, look.shift + 20),
        Action::MoreContext => look.context = Some((context * 2).clamp(3, 5_000)),
        _ => look.context = Some(context / 2),
    }
    let rows = panes::diff::rows(state, &state.shown.sheet);
    (state.shown.scroll, state.shown.outdated) =
        (state.shown.scroll.min(rows.saturating_sub(3)), true);
}

pub fn scroll(state: &mut State, action: Action) {
    let height = usize::from(panes::own_area(state).height.saturating_sub(2));
    let rows = panes::review::text_rows(state)
        .unwrap_or_else(|| panes::diff::rows(state, &state.shown.sheet));
    state.shown.scroll = scrolled(
        state.shown.scroll,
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
        .shown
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

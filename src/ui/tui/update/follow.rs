//! Brings the diff pane in line with the cursor and the backlog.

use std::sync::Arc;

use crate::domain::signal::Signal;
use crate::ui::tui::diff_view::DiffView;
use crate::ui::tui::panes::layout;
use crate::ui::tui::queue::Label;
use crate::ui::tui::state::{Effect, Mode, State};

/// How many of a pattern's edits stand for it.
const EXAMPLES: usize = 5;

pub fn follow_cursor(state: &mut State) {
    let panes = layout(state);
    state
        .queue
        .reveal(usize::from(panes.queue.height.saturating_sub(2)));
    if matches!(state.mode, Mode::Hunks(..)) {
        return;
    }
    let (backlog, shown) = (&state.backlog, &mut state.shown);
    let signal = state.queue.signal().cloned();
    let heading = state
        .queue
        .heading_here()
        .filter(|_| signal.is_none())
        .map(|heading| heading.label);
    let moved = (shown.signal, shown.heading) != (signal.as_ref().map(|signal| signal.id), heading);
    shown.chosen = shown.chosen.filter(|_| !moved);
    let edit = signal.as_ref().and_then(|signal| {
        backlog
            .attempts(signal.id)
            .find(|edit| Some(edit.id) == shown.chosen)
            .or_else(|| backlog.current(signal.id))
    });
    let changed = moved || shown.edit.as_ref().map(|edit| edit.id) != edit.map(|edit| edit.id);
    if !std::mem::take(&mut shown.outdated) && !changed {
        return;
    }
    (shown.signal, shown.heading, shown.edit) = (
        signal.as_ref().map(|signal| signal.id),
        heading,
        edit.cloned(),
    );
    shown.blockers = edit
        .filter(|edit| !backlog.decisions.is_approved(edit))
        .map(|edit| backlog.blockers(edit))
        .unwrap_or_default();
    let sheet = match (&signal, heading) {
        (Some(signal), _) => of_finding(state, signal),
        (_, Some(Label::Pattern(_, Some(_)))) => examples(state),
        _ => None,
    };
    let height = usize::from(
        crate::ui::tui::panes::own_area(state)
            .height
            .saturating_sub(2),
    );
    let (sheet, shown) = (sheet.unwrap_or_default(), &mut state.shown);
    if changed
        || sheet.files != shown.sheet.files
        || (sheet.context, sheet.lines.len()) != (shown.sheet.context, shown.sheet.lines.len())
    {
        let first = sheet.first_change();
        let scroll = if first + 2 < height {
            0
        } else {
            first.saturating_sub(height / 3)
        };
        (shown.sheet, shown.scroll) = (Arc::new(sheet), scroll);
        state.effects.push(Effect::Colour(shown.sheet.clone()));
    }
    if moved {
        super::review::follow(state);
    }
}

fn of_finding(state: &State, signal: &Arc<Signal>) -> Option<DiffView> {
    let (backlog, context) = (&state.backlog, state.look.context);
    let height = usize::from(
        crate::ui::tui::panes::own_area(state)
            .height
            .saturating_sub(2),
    );
    if let Some((before, after)) = state
        .shown
        .edit
        .as_ref()
        .and_then(|edit| backlog.candidate(edit)?.texts().ok())
    {
        return Some(DiffView::diff(
            &signal.path,
            &before,
            &after,
            height,
            context,
        ));
    }
    let (stack, signal) = backlog.fix_base(signal).filter(|_| signal.cell.is_none())?;
    Some(DiffView::excerpt(
        &signal.path,
        &stack.compose().ok()?.text,
        &signal.span,
        height,
        context,
    ))
}

/// A few of a pattern's edits, spread over all that it has.
fn examples(state: &State) -> Option<DiffView> {
    let (queue, backlog) = (&state.queue, &state.backlog);
    let all = queue.under(queue.heading_here()?);
    let spread = all
        .iter()
        .step_by(all.len().div_ceil(EXAMPLES))
        .map(|number| queue.all.entry(*number).signal.id);
    let files = backlog
        .current_edits(spread)
        .into_iter()
        .filter_map(|edit| {
            let (before, after) = backlog.candidate(&edit)?.texts().ok()?;
            Some((edit.path.clone(), before, after))
        });
    Some(DiffView::combined(
        files.collect(),
        state.look.context.unwrap_or(0),
    ))
}

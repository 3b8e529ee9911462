//! Brings the diff pane in line with the cursor and the backlog.

use std::sync::Arc;

use crate::domain::signal::Signal;
use crate::ui::tui::diff_view::DiffView;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::panes::{finding_rows, layout, own_area};
use crate::ui::tui::queue::Label;
use crate::ui::tui::state::State;

/// How many of a pattern's edits stand for it.
const EXAMPLES: usize = 5;

pub fn reveal_cursor(state: &mut State) {
    let panes = layout(state);
    state
        .queue
        .reveal(usize::from(panes.queue.height.saturating_sub(2)));
}

pub fn show_selected(state: &mut State) {
    let backlog = &state.backlog;
    let shown = &mut state.diff_pane;
    let signal = state.queue.signal().cloned();
    let heading = match signal {
        Some(_) => None,
        None => state.queue.heading_here().map(|heading| heading.label),
    };
    let moved = (shown.signal, shown.heading) != (signal.as_ref().map(|signal| signal.id), heading);
    if moved {
        shown.chosen = None;
    }
    let edit = signal.as_ref().and_then(|signal| {
        backlog
            .attempts(signal.id)
            .find(|edit| Some(edit.id) == shown.chosen)
            .or_else(|| backlog.current(signal.id))
    });
    let changed = moved || shown.edit.as_ref().map(|edit| edit.id) != edit.map(|edit| edit.id);
    let mut is_outdated = std::mem::take(&mut shown.outdated) || changed;
    if is_outdated {
        shown.signal = signal.as_ref().map(|signal| signal.id);
        shown.heading = heading;
        shown.edit = edit.cloned();
        shown.blockers = edit
            .filter(|edit| !backlog.decisions.is_approved(edit))
            .map(|edit| backlog.blockers(edit))
            .unwrap_or_default();
    }
    let before = own_area(state).height;
    state.diff_pane.finding_rows = finding_rows(state);
    // A diff that the user has scrolled is not laid out anew.
    let is_scrolled = state.diff_pane.scroll != state.diff_pane.first_scroll;
    is_outdated |= own_area(state).height != before && !is_scrolled;
    if !is_outdated {
        return;
    }
    let view = match (&signal, heading) {
        (Some(signal), _) => of_finding(state, signal),
        (_, Some(Label::Pattern(_, Some(_)))) => examples(state),
        _ => None,
    };
    let height = usize::from(own_area(state).height.saturating_sub(2));
    let view = view.unwrap_or_default();
    let shown = &mut state.diff_pane;
    if changed
        || view.files != shown.view.files
        || view.untested != shown.view.untested
        || (view.context, view.lines.len()) != (shown.view.context, shown.view.lines.len())
    {
        let first = view.first_change();
        let scroll = if first + 2 < height {
            0
        } else {
            first.saturating_sub(height / 3)
        };
        shown.view = Arc::new(view);
        shown.scroll = scroll;
        shown.first_scroll = scroll;
        state.effects.push(Effect::Colour(shown.view.clone()));
    }
    if moved {
        super::review::follow(state);
    }
}

fn of_finding(state: &State, signal: &Arc<Signal>) -> Option<DiffView> {
    let backlog = &state.backlog;
    let context = state.diff_options.context;
    let height = usize::from(own_area(state).height.saturating_sub(2));
    if let Some((before, after)) = state
        .diff_pane
        .edit
        .as_ref()
        .and_then(|edit| backlog.candidate(edit)?.texts().ok())
    {
        let mut view = DiffView::diff(&signal.path, &before, &after, height, context);
        let edit = state.diff_pane.edit.as_ref();
        if let Some(evidence) = edit.and_then(|edit| backlog.evidence.get(&edit.id)) {
            view.mark_untested(&evidence.untested);
        }
        return Some(view);
    }
    if signal.cell.is_some() {
        return None;
    }
    let (edited, signal) = backlog.fix_base(signal)?;
    Some(DiffView::excerpt(
        &signal.path,
        &edited.compose().ok()?.text,
        &signal.span,
        height,
        context,
    ))
}

/// A few of a pattern's edits, spread over all that it has.
fn examples(state: &State) -> Option<DiffView> {
    let queue = &state.queue;
    let backlog = &state.backlog;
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
        state.diff_options.context.unwrap_or(0),
    ))
}

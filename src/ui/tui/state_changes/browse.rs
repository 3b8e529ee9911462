//! Moving about the queue: its filter and grouping, a finding's attempts, and a new scan.

use std::collections::BTreeMap;

use super::{bulk, schedule};
use crate::domain::triage::index::Need;
use crate::ui::tui::effect::{Effect, Rescan};
use crate::ui::tui::queue::{Grouping, Queue};
use crate::ui::tui::state::{DiffPane, Load, State, Survey, Tone, Work};

/// Stops the selected signal's job, or else every job, or else a step on many findings. Failing
/// those, clears the marks, or else the filter.
pub fn cancel(state: &mut State) {
    let work = &state.work;
    let signal = state.diff_pane.signal;
    let own = work.jobs.iter().filter(|(_, job)| {
        signal.is_some_and(|id| job.signals.contains(&id) && work.planning.contains_key(&id))
    });
    let mut jobs: Vec<_> = own.map(|(id, _)| *id).collect();
    if jobs.is_empty() {
        jobs.extend(
            work.jobs
                .iter()
                .filter(|(_, job)| !job.automatic)
                .map(|(id, _)| *id),
        );
    }
    if jobs.is_empty() && state.work.bulk.take().is_some() {
        state.effects.push(Effect::CancelBulk);
        state.say(Tone::Plain, "Cancelled; nothing was decided");
    } else if jobs.is_empty() && state.queue.marked > 0 {
        state.queue.unmark();
    } else if jobs.is_empty() && !state.queue.filter.is_empty() {
        clear_filter(state);
    }
    for job in jobs {
        let stopped = schedule::cancel(state, job);
        state
            .work
            .failures
            .extend(stopped.into_iter().map(|id| (id, "cancelled".to_owned())));
        state.hint(Tone::Plain, "Cancelled; {ask} asks again");
    }
}

/// A new filter starts at its first open finding. Without one, the cursor keeps its finding.
pub fn rearrange(state: &mut State, filter: &str, grouping: Grouping) -> Result<(), String> {
    let selected = state.queue.signal().map(|signal| signal.id);
    let keeps_cursor = filter.is_empty() && grouping == state.queue.grouping;
    state.queue.arrange(&state.backlog, filter, grouping)?;
    state.queue.next_open();
    if keeps_cursor && let Some(signal) = selected {
        state.queue.go_to(signal);
    }
    state.diff_pane.outdated = true;
    Ok(())
}

/// Lists the findings that have this need, or all again if those are listed now.
pub fn show(state: &mut State, need: Need) {
    if state.queue.filter == need.filter() {
        return clear_filter(state);
    }
    if need == Need::Approval && state.work.survey == Survey::OnRequest {
        state.work.survey = Survey::Due;
    }
    let _ = rearrange(state, need.filter(), state.queue.grouping);
    state.in_diff = false;
}

pub fn clear_filter(state: &mut State) {
    let _ = rearrange(state, "", state.queue.grouping);
}

pub fn regroup(state: &mut State) {
    let next = match state.queue.grouping {
        Grouping::Priority => Grouping::Rule,
        Grouping::Rule => Grouping::File,
        Grouping::File => Grouping::Priority,
        Grouping::Flat => return,
    };
    let _ = rearrange(state, &state.queue.filter.clone(), next);
}

pub fn rescan(state: &mut State, change: Rescan) {
    if let Some(why) = state.settings.no_rescan {
        return state.say(Tone::Plain, why);
    }
    if state.work.bulk.is_some() {
        return state.hint(Tone::Plain, bulk::STILL_RUNNING);
    }
    state.after_load.cursor = state.diff_pane.signal.or(state.after_load.cursor);
    let mut fresh = Queue::default();
    fresh.filter = state.queue.filter.clone();
    fresh.grouping = state.queue.grouping;
    let old = (
        std::mem::take(&mut state.backlog),
        std::mem::replace(&mut state.queue, fresh),
    );
    state.load = Load::Running(BTreeMap::new());
    state.running_tools.clear();
    state.diff_pane = DiffPane::default();
    state.work = Work {
        next_job: state.work.next_job,
        unsaved: state.work.unsaved,
        phase: "Scanning again".into(),
        ..Work::default()
    };
    state.effects.push(Effect::Rescan(Box::new(old), change));
}

pub fn step_attempts(state: &mut State, by: isize) {
    let (Some(signal), Some(edit)) = (state.diff_pane.signal, &state.diff_pane.edit) else {
        return;
    };
    let attempts: Vec<_> = state
        .backlog
        .attempts(signal)
        .map(|attempt| attempt.id)
        .collect();
    let at = attempts
        .iter()
        .position(|id| *id == edit.id)
        .and_then(|at| at.checked_add_signed(by));
    match at.and_then(|at| attempts.get(at)) {
        Some(id) => state.diff_pane.chosen = Some(*id),
        None => state.say(
            Tone::Plain,
            if by < 0 {
                "There is no earlier attempt"
            } else {
                "There is no later attempt"
            },
        ),
    }
}

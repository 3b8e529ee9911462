//! Chooses the background work: what is on screen first, then a little ahead of it.

use crate::app::events::Stage;
use crate::app::fix;
use crate::app::plan::PlanRequest;
use crate::domain::backlog::Status;
use crate::domain::signal::SignalId;
use crate::ui::tui::state::{Asking, Effect, JobId, Mode, PlanJob, Planning, State};

/// How many groups past the cursor are verified before the user gets there.
const VERIFY_AHEAD: usize = 8;
/// Looking ahead stops once it has made this many edits, since a key may be waiting.
const MAX_MADE: usize = 300;

pub fn schedule(state: &mut State) {
    recheck(state);
    if state.inspector.is_none()
        && !matches!(
            state.mode,
            Mode::Waiting { .. } | Mode::Preview(_) | Mode::Input(Asking::Filter(_), _)
        )
    {
        verify(state);
        plan(state);
    }
}

fn recheck(state: &mut State) {
    if state.work.rechecking || !std::mem::take(&mut state.work.needs_recheck) {
        return;
    }
    let paths = state.backlog.unchecked_paths();
    if !paths.is_empty() {
        state.work.rechecking = true;
        let stacks = match state.settings.project_tools {
            true => state.backlog.approved_files(),
            false => paths
                .iter()
                .filter_map(|path| state.backlog.approved_file(path))
                .collect(),
        };
        state.effects.push(Effect::Recheck(stacks, paths));
    }
}

fn verify(state: &mut State) {
    let (backlog, work) = (&state.backlog, &state.work);
    // The planner verifies its own edits.
    let lacks = |edit: &&std::sync::Arc<crate::domain::edit::FileEdit>| {
        !backlog.evidence.contains_key(&edit.id)
            && !work.planning.contains_key(&edit.first_target().id)
    };
    let edits = match state.shown.edit.as_ref().filter(lacks) {
        Some(edit) if work.verifying.contains(&edit.id) => return,
        Some(edit) => vec![edit.clone()],
        None if !work.verifying.is_empty() => return,
        None => {
            let mut spent = 0;
            let affordable = |signal: &std::sync::Arc<crate::domain::signal::Signal>| {
                let cost = backlog.edits.cost_of(signal);
                spent += cost;
                cost == 0 || spent - cost < MAX_MADE
            };
            let ahead = state
                .queue
                .groups_ahead(VERIFY_AHEAD)
                .into_iter()
                .flatten()
                .take_while(affordable)
                .map(|signal| signal.id);
            backlog
                .current_edits(ahead.filter(|id| backlog.status(*id) == Status::Open))
                .iter()
                .filter(lacks)
                .cloned()
                .collect()
        }
    };
    let candidates: Vec<_> = edits
        .iter()
        .filter_map(|edit| backlog.candidate(edit))
        .collect();
    if !candidates.is_empty() {
        state.work.verifying = candidates
            .iter()
            .map(|candidate| candidate.edit.id)
            .collect();
        state.effects.push(Effect::Verify(candidates));
    }
}

fn plan(state: &mut State) {
    let Some(selected) = state
        .shown
        .signal
        .filter(|_| state.settings.model.is_some() && state.work.halted.is_none())
        // A review's remark becomes a fix only on request.
        .filter(|_| state.review.is_none())
    else {
        return;
    };
    let near = state.queue.groups_ahead(state.settings.ahead + 1);
    // A job that the cursor has left behind, and that has cost nothing yet, makes room.
    let unstarted = |id: &SignalId| {
        state
            .work
            .planning
            .get(id)
            .is_none_or(|p| matches!(p.stage, None | Some(Stage::Asking { problem: None, .. })))
    };
    let left_behind = |job: &PlanJob| {
        job.automatic
            && job
                .signals
                .iter()
                .all(|id| unstarted(id) && !near.iter().flatten().any(|signal| signal.id == *id))
    };
    for job in state
        .work
        .jobs
        .iter()
        .filter(|(_, job)| left_behind(job))
        .map(|(id, _)| *id)
        .collect::<Vec<_>>()
    {
        cancel(state, job);
    }
    for mut group in near {
        group.retain(|signal| {
            !state.work.planning.contains_key(&signal.id)
                && !state.work.failures.contains_key(&signal.id)
        });
        group.sort_by_key(|signal| signal.id != selected);
        let job = fix::job(&state.backlog, &group);
        if !job.signals.is_empty() {
            start(state, vec![job], true);
        }
    }
}

pub fn start(state: &mut State, jobs: Vec<PlanRequest>, automatic: bool) {
    let work = &mut state.work;
    let signals: Vec<SignalId> = jobs
        .iter()
        .flat_map(|job| &job.signals)
        .map(|(_, signal)| signal.id)
        .collect();
    for id in &signals {
        work.failures.remove(id);
        work.planning.insert(*id, Planning::default());
    }
    work.next_job += 1;
    work.jobs
        .insert(work.next_job, PlanJob { signals, automatic });
    state.effects.push(Effect::Plan(work.next_job, jobs));
}

/// Stops a job, and returns the signals that it had not finished.
pub fn cancel(state: &mut State, job: JobId) -> Vec<SignalId> {
    state.effects.push(Effect::CancelPlan(job));
    let signals = state
        .work
        .jobs
        .remove(&job)
        .map(|job| job.signals)
        .unwrap_or_default();
    signals
        .into_iter()
        .filter(|id| state.work.planning.remove(id).is_some())
        .collect()
}

/// Stops a job once nothing that it works on is wanted any more.
pub fn cancel_for(state: &mut State, signal: SignalId) {
    let scoring = |planning: &Planning| planning.stage == Some(Stage::Scoring);
    if state.work.planning.get(&signal).is_none_or(scoring) {
        return;
    }
    state.work.planning.remove(&signal);
    let unwanted = |job: &PlanJob| {
        job.signals.contains(&signal)
            && job
                .signals
                .iter()
                .all(|id| !state.work.planning.contains_key(id))
    };
    if let Some(job) = state
        .work
        .jobs
        .iter()
        .find(|(_, job)| unwanted(job))
        .map(|(id, _)| *id)
    {
        cancel(state, job);
    }
}

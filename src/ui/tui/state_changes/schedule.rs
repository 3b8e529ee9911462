//! Chooses the background work: what is on screen first, then a little ahead of it.

use std::sync::Arc;

use crate::app::events::Stage;
use crate::app::fix;
use crate::app::plan::PlanRequest;
use crate::domain::backlog::Status;
use crate::domain::edit::{FileEdit, Source};
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::non_empty;
use crate::ui::tui::effect::{Effect, JobId};
use crate::ui::tui::state::{PlanJob, Planning, State, Survey, Tone};

/// How many groups past the cursor are verified before the user gets there.
const VERIFY_AHEAD: usize = 8;
/// Looking ahead stops once it has made this many edits, since a key may be waiting.
const MAX_LOOKAHEAD_EDITS: usize = 300;

pub fn look_ahead(state: &mut State) {
    // No verdict can be had until the scan has ended, and asking would only hold that up.
    if state.running_tools.is_empty() {
        verify(state);
    }
    plan(state);
}

pub fn recheck(state: &mut State) {
    if !state.running_tools.is_empty() {
        return;
    }
    if state.work.rechecking || !std::mem::take(&mut state.work.needs_recheck) {
        return;
    }
    let paths = state.backlog.unchecked_paths();
    if !paths.is_empty() {
        state.work.rechecking = true;
        let edited_files = if state.settings.project_tools {
            state.backlog.approved_files()
        } else {
            paths
                .iter()
                .filter_map(|path| state.backlog.approved_file(path))
                .collect()
        };
        state.effects.push(Effect::Recheck(edited_files, paths));
    } else if (state.settings.project_tools || state.backlog.decisions.changes_a_config())
        && state.backlog.is_mended_outdated()
    {
        state.work.finding_mended = true;
        let edited_files = state.backlog.approved_files();
        state.effects.push(Effect::FindMended(
            edited_files,
            state.backlog.groups.clone(),
        ));
    }
}

fn verify(state: &mut State) {
    let backlog = &state.backlog;
    let work = &state.work;
    // The planner verifies its own edits.
    let lacks = |edit: &&Arc<FileEdit>| {
        !backlog.evidence.contains_key(&edit.id)
            && !work.planning.contains_key(&edit.first_target().id)
    };
    let edits = match state.diff_pane.edit.as_ref().filter(lacks) {
        Some(edit) if work.verifying.contains(&edit.id) => return,
        Some(edit) => vec![edit.clone()],
        None if !work.verifying.is_empty() || work.bulk.is_some() => return,
        None if work.survey == Survey::Running => return,
        None => {
            let mut spent = 0;
            let affordable = |signal: &Arc<Signal>| {
                let cost = backlog.edits.cost_of(signal);
                spent += cost;
                cost == 0 || spent - cost < MAX_LOOKAHEAD_EDITS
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
    // A review's remark becomes a fix only on request.
    if state.settings.model.is_none() || state.work.halted.is_some() || state.review.is_some() {
        return;
    }
    let Some(selected) = state.diff_pane.signal else {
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

/// Asks again for the signals of the edit on screen, or for the selected one.
pub fn ask_again(state: &mut State, instruction: &str) {
    let Some(selected) = state.queue.signal().cloned() else {
        return;
    };
    let asked_before = state.work.failures.contains_key(&selected.id)
        || state
            .backlog
            .attempts(selected.id)
            .any(|edit| edit.plan.source == Source::Model);
    let targets = state
        .diff_pane
        .edit
        .as_ref()
        .map_or_else(|| vec![selected.clone()], |edit| edit.targets.clone());
    let fix_base = |target: &Arc<_>| {
        if state.diff_pane.blockers.is_empty() {
            state.backlog.fix_base(target)
        } else {
            state.backlog.on_top(target)
        }
    };
    let signals: Vec<_> = targets.iter().filter_map(fix_base).collect();
    if signals.is_empty() {
        return state.say(
            Tone::Warning,
            "The file with its approved edits is still being checked, or the finding is gone",
        );
    }
    // A key issue's title says too little to fix it by.
    let remark = state
        .review
        .as_ref()
        .and_then(|review| review.note(selected.id))
        .map_or("", |note| &note.body);
    let fresh = asked_before && instruction.is_empty();
    let instruction = non_empty(format!("{remark}\n{instruction}").trim().to_owned());
    let mut jobs = state.work.jobs.iter();
    if state.work.planning.contains_key(&selected.id)
        && let Some((&job, _)) = jobs.find(|(_, job)| job.signals.contains(&selected.id))
    {
        cancel(state, job);
    }
    start(
        state,
        vec![PlanRequest {
            signals,
            fresh,
            instruction,
            lessons: state.backlog.lessons(&selected),
            unattended: false,
        }],
        false,
    );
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
        work.declined.remove(id);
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

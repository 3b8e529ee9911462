//! Deciding on many findings at once. Each such step is one undo.

use super::{commit, decide};
use crate::app::approve::{BulkApproval, Policy};
use crate::app::fix;
use crate::app::plan::PlanRequest;
use crate::app::suppress::Suppressed;
use crate::domain::backlog::Status;
use crate::domain::signal::SignalId;
use crate::domain::text::count;
use crate::domain::triage::bulk;
use crate::domain::triage::index::IndexEntry;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::state::{BulkJob, State, Tone};

const ALL_VERIFIED: &str =
    "Every edit there has its verdict; {filter} verdict:failed shows those that fail";
pub const STILL_RUNNING: &str = "A step on many findings is still running; {cancel} stops it";

/// What is marked, or else under the cursor, and is open.
pub fn open(state: &State) -> Vec<&IndexEntry> {
    bulk::open(state.queue.chosen(), state.queue.marked > 0)
}

pub fn open_ids(state: &State) -> Vec<SignalId> {
    open(state).iter().map(|entry| entry.signal.id).collect()
}

/// Every open finding that the filter lets through and that has a fix, wherever the cursor is.
pub fn all_with_a_fix(state: &State) -> Vec<SignalId> {
    let mut entries = bulk::open(state.queue.listed(), false);
    entries.retain(|entry| entry.has_fix());
    entries.iter().map(|entry| entry.signal.id).collect()
}

/// What a key for one finding acts on: that one, unless some are marked or this is a heading.
pub fn selection(state: &State) -> Vec<SignalId> {
    match state.diff_pane.signal {
        Some(signal) if state.queue.marked == 0 => vec![signal],
        _ => open_ids(state),
    }
}

/// A request for each group that has findings with no fix, and none on its way.
pub fn plan_requests(state: &State) -> Vec<PlanRequest> {
    let mut entries = open(state);
    entries.retain(|entry| !entry.has_fix());
    entries.retain(|entry| !state.work.planning.contains_key(&entry.signal.id));
    entries
        .chunk_by(|a, b| a.group == b.group)
        .map(|group| fix::job(&state.backlog, group.iter().map(|entry| &entry.signal)))
        .filter(|request| !request.signals.is_empty())
        .collect()
}

pub fn start(state: &mut State, signals: Vec<SignalId>, policy: Option<Policy>) {
    let backlog = Box::new(state.backlog.clone());
    let effect = Effect::StartBulk(backlog, signals.clone(), policy);
    state.effects.push(effect);
    state.queue.unmark();
    state.work.bulk = Some(BulkJob {
        signals,
        policy,
        touched: Default::default(),
        cursor: state.queue.cursor,
        then_preview: false,
        phase: "Verifying".to_owned(),
        progress: None,
    });
}

pub fn ended(state: &mut State, outcome: Result<Option<BulkApproval>, String>) {
    let Some(mut job) = state.work.bulk.take() else {
        return;
    };
    let approval = match outcome {
        Err(cause) => return state.warn(cause),
        Ok(None) => return state.hint(Tone::Good, ALL_VERIFIED),
        Ok(Some(approval)) => approval,
    };
    if approval
        .approved
        .iter()
        .any(|edit| job.touched.contains(&edit.path))
    {
        // The verdicts are known now, so only the fit with the user's decisions takes time.
        job.signals
            .retain(|id| state.backlog.status(*id) == Status::Open);
        let backlog = Box::new(state.backlog.clone());
        let again = Effect::StartBulk(backlog, job.signals.clone(), job.policy);
        state.effects.push(again);
        job.touched.clear();
        state.work.bulk = Some(job);
        return;
    }
    let policy = job.policy.unwrap_or(Policy::Unwarned);
    let has_stayed = state.queue.cursor == job.cursor;
    if approved(state, &job.signals, &approval, policy) && has_stayed {
        if policy != Policy::Proven
            && let Some(last) = job.signals.last()
        {
            state.queue.go_to(*last);
        }
        decide::move_on_if_decided(state);
    }
}

/// Whether it approved anything.
pub fn approved(
    state: &mut State,
    signals: &[SignalId],
    approval: &BulkApproval,
    policy: Policy,
) -> bool {
    if let Some(record) = approval.apply(&mut state.backlog) {
        commit(state, record);
    }
    for (edit, cause) in approval.held_back.iter().take(200) {
        let target = edit.first_target();
        let finding = format!("{} at {}", target.named_rule(), target.place());
        state
            .messages
            .push(format!("{finding} was left open: {cause}"));
    }
    let backlog = &state.backlog;
    let mut left = signals.to_vec();
    left.retain(|id| backlog.status(*id) == Status::Open);
    let is_warned = |id: &&SignalId| {
        let edit = backlog.current(**id);
        let evidence = edit.and_then(|edit| backlog.evidence.get(&edit.id));
        edit.zip(evidence)
            .is_some_and(|(edit, e)| e.proof.is_some() && e.warns_of(edit))
    };
    let mut summary = format!("Approved {}", count(approval.approved.len(), "edit"));
    if policy == Policy::Proven {
        if !left.is_empty() {
            summary += &format!("; {} left open, for you to read", left.len());
        }
    } else {
        let warned = left.iter().filter(is_warned).count();
        if left.len() > warned {
            summary += &format!("; {} left open, with no verified fix", left.len() - warned);
        }
        if warned > 0 {
            summary += &format!("; {warned} left open, with a warning to read");
        }
    }
    let any = !approval.approved.is_empty();
    state.say(if any { Tone::Good } else { Tone::Warning }, summary);
    any
}

/// Takes back the approvals of the edits that failed the final check.
pub fn withdrawn(state: &mut State, approval: &BulkApproval) {
    if let Some(record) = approval.apply(&mut state.backlog) {
        commit(state, record);
    }
    let edits = approval.held_back.iter().map(|(edit, _)| edit.id);
    state.queue.all.note_evidence(&state.backlog, edits);
    for (edit, reason) in &approval.held_back {
        let edit = edit.label();
        state
            .messages
            .push(format!("{edit} was left out, and is open again: {reason}"));
    }
}

pub fn suppressed(state: &mut State, suppressed: &Suppressed) {
    if let Some(record) = suppressed.approval.apply(&mut state.backlog) {
        commit(state, record);
    }
    state.queue.unmark();
    for (signal, cause) in suppressed.left.iter().take(200) {
        let finding = format!("{} at {}", signal.named_rule(), signal.place());
        state
            .messages
            .push(format!("{finding} was left open: {cause}"));
    }
    let mut summary = format!(
        "Suppressed {}",
        count(suppressed.approval.approved.len(), "finding")
    );
    if suppressed.left.is_empty() {
        state.say(Tone::Good, summary);
    } else {
        summary += &format!(
            "; {} left open, and {{log}} says why",
            suppressed.left.len()
        );
        state.hint(Tone::Warning, &summary);
    }
    decide::move_on_if_decided(state);
}

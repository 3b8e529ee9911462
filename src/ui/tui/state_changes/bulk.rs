//! Deciding on many findings at once. Each such step is one undo.

use super::{commit, decide};
use crate::app::approve::BulkApproval;
use crate::app::fix;
use crate::app::plan::PlanRequest;
use crate::domain::backlog::Status;
use crate::domain::signal::SignalId;
use crate::domain::text::count;
use crate::domain::triage::bulk;
use crate::domain::triage::index::IndexEntry;
use crate::ui::tui::state::{State, Tone};

/// What is marked, or else under the cursor, and is open.
pub fn open(state: &State) -> Vec<&IndexEntry> {
    bulk::open(state.queue.chosen(), state.queue.marked > 0)
}

pub fn open_ids(state: &State) -> Vec<SignalId> {
    open(state).iter().map(|entry| entry.signal.id).collect()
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

pub fn approved(state: &mut State, signals: &[SignalId], approval: &BulkApproval) {
    if let Some(record) = approval.apply(&mut state.backlog) {
        commit(state, record);
    }
    state.queue.unmark();
    for (edit, cause) in approval.held_back.iter().take(200) {
        let target = edit.first_target();
        let finding = format!("{} at {}", target.rule, target.place());
        state
            .messages
            .push(format!("{finding} was left open: {cause}"));
    }
    let mut summary = format!("Approved {}", count(approval.approved.len(), "edit"));
    let is_open = |id: &&SignalId| state.backlog.status(**id) == Status::Open;
    if let left @ 1.. = signals.iter().filter(is_open).count() {
        summary += &format!("; {left} left open, with no verified fix");
    }
    if approval.approved.is_empty() {
        return state.say(Tone::Warning, summary);
    }
    state.say(Tone::Good, summary);
    if let Some(last) = signals.last() {
        state.queue.go_to(*last);
    }
    decide::move_on(state);
}

/// Takes back the approvals of the edits that failed the final check.
pub fn withdrawn(state: &mut State, approval: &BulkApproval) {
    if let Some(record) = approval.apply(&mut state.backlog) {
        commit(state, record);
    }
    for (edit, reason) in &approval.held_back {
        let edit = edit.label();
        state
            .messages
            .push(format!("{edit} was left out, and is open again: {reason}"));
    }
}

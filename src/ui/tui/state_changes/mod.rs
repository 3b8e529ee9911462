//! Changes to the state that the screens share. None does I/O, or opens a screen.

pub mod arrivals;
pub mod browse;
pub mod bulk;
pub mod decide;
pub mod diff_pane;
pub mod follow;
pub mod proposals;
pub mod results;
pub mod review;
pub mod schedule;
pub mod survey;

use super::effect::Effect;
use super::state::State;
use crate::domain::backlog::Record;

/// Stores a decision, and brings all that depends on it up to date.
fn commit(state: &mut State, record: Record) {
    state.queue.refresh(
        &state.backlog,
        state
            .backlog
            .subjects_of(&record.step)
            .map(|signal| &signal.path),
    );
    state
        .queue
        .refresh(&state.backlog, state.backlog.mended.paths());
    let edits = record.edits.iter().map(|edit| edit.id);
    state.queue.all.note_evidence(&state.backlog, edits);
    if let Some(job) = &mut state.work.bulk {
        let signals = state.backlog.subjects_of(&record.step);
        job.touched
            .extend(signals.map(|signal| signal.path.clone()));
    }
    let evidence = (record.edits.iter()).filter_map(|edit| state.backlog.evidence.get(&edit.id));
    let doubts: Vec<String> = evidence.flat_map(|e| e.for_a_person.clone()).collect();
    if !doubts.is_empty() {
        state.save(Effect::AcceptDoubts(doubts));
    }
    state.save(Effect::Save(record));
    state.work.needs_recheck = true;
    state
        .work
        .broken
        .retain(|path, _| state.backlog.rechecks.get(path).is_some());
    state.diff_pane.outdated = true;
}

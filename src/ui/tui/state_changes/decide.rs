//! Deciding on the finding on screen: approve, reject, skip, suppress, or edit by hand.

use std::sync::Arc;

use super::{browse, bulk, commit, schedule};
use crate::domain::backlog::{Draft, Record, Refusal, Status};
use crate::domain::edit::{Candidate, FileEdit};
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::{Text, count};
use crate::ui::tui::effect::Effect;
use crate::ui::tui::state::{State, Tone};

const NO_EDIT: &str = "There is no edit to approve yet: {edit} writes one by hand, {ask} asks the \
                       model, {next} skips";

pub fn move_on(state: &mut State) {
    if !state.queue.next_open() && state.toast.is_none() {
        if !state.running_tools.is_empty() {
            let tools = state.running_tools.join(" and ");
            return state.say(
                Tone::Plain,
                format!("Nothing is open so far; waiting for {tools}"),
            );
        }
        let next = match (state.queue.tally().fixed, &state.review) {
            (0, _) => "{quit} quits",
            (_, Some(review)) if review.on_forge => "{preview} posts or pushes what you approved",
            _ => "{preview} previews the pull request",
        };
        state.hint(Tone::Good, &format!("Nothing open is left in view. {next}"));
    }
}

/// After a step on marked findings the cursor may rest on one that was not among them.
pub fn move_on_if_decided(state: &mut State) {
    let waits = |signal: &Arc<Signal>| {
        state.backlog.status(signal.id) == Status::Open
            && !state.backlog.decisions.is_skipped(signal.id)
    };
    if !state.queue.signal().is_some_and(waits) {
        move_on(state);
    }
}

/// Approves what is on screen. Returns the edit if approved ones are in its way.
pub fn approve(state: &mut State) -> Option<Arc<FileEdit>> {
    let signal = state.diff_pane.signal?;
    let edit = state.diff_pane.edit.clone();
    let is_note = state
        .review
        .as_ref()
        .is_some_and(|review| review.note(signal).is_some());
    if state.streaming().is_some() {
        state.hint(Tone::Plain, "The model is still writing; {cancel} stops it");
    } else if state.backlog.status(signal) == Status::FixedByOtherEdit {
        state.say(
            Tone::Plain,
            "Another approved edit has fixed that one already",
        );
        move_on(state);
    } else if edit.is_none() && !is_note {
        state.hint(Tone::Plain, NO_EDIT);
    } else if state.drawn != Some((signal, edit.as_ref().map(|edit| edit.id))) {
        state.in_diff = false;
        state.hint(
            Tone::Plain,
            "That was not on screen yet; read it, and {approve} approves it",
        );
    } else if let Some(edit) = edit {
        return approve_edit(state, edit);
    } else {
        if let Some(record) = state.backlog.approve_notes(&[signal]) {
            commit(state, record);
        }
        move_on(state);
    }
    None
}

/// Returns the edit if approved ones are in its way.
pub fn approve_edit(state: &mut State, edit: Arc<FileEdit>) -> Option<Arc<FileEdit>> {
    match state.backlog.approve(&edit) {
        Ok(record) => approved(state, &edit, record),
        Err(Refusal::AlreadyApproved) => move_on(state),
        Err(Refusal::Conflict) => return Some(edit),
    }
    None
}

/// Approves an edit, and opens again those that are in its way.
pub fn swap(state: &mut State, edit: &Arc<FileEdit>) {
    let record = state.backlog.swap(edit);
    approved(state, edit, record);
}

fn approved(state: &mut State, edit: &Arc<FileEdit>, record: Record) {
    commit(state, record);
    schedule::cancel_for(state, edit.first_target().id);
    let verdict = state
        .backlog
        .evidence
        .get(&edit.id)
        .map(|evidence| evidence.verdict);
    if let Some(verdict) = verdict.filter(|verdict| verdict.is_failure() && !edit.silences()) {
        state.hint(
            Tone::Warning,
            &format!(
                "Approved, though its verdict is \"{}\"; {{undo}} undoes",
                verdict.label()
            ),
        );
    }
    move_on(state);
}

pub fn reject_selected(state: &mut State) {
    reject(state, &Vec::from_iter(state.diff_pane.signal), "");
}

pub fn reject(state: &mut State, signals: &[SignalId], reason: &str) {
    if let Some(record) = state.backlog.reject(signals, reason) {
        commit(state, record);
    }
    for id in signals {
        schedule::cancel_for(state, *id);
    }
    if state.diff_pane.signal.as_slice() != signals {
        state.queue.unmark();
        state.hint(
            Tone::Plain,
            &format!(
                "Rejected {}; {{undo}} undoes",
                count(signals.len(), "finding")
            ),
        );
    }
    move_on_if_decided(state);
}

pub fn skip(state: &mut State) {
    let signals = bulk::selection(state);
    if let Some(record) = state.backlog.toggle_skip(&signals) {
        commit(state, record);
    }
    state.queue.unmark();
    if signals
        .first()
        .is_some_and(|id| state.backlog.decisions.is_skipped(*id))
    {
        move_on_if_decided(state);
        state.hint(
            Tone::Plain,
            &format!(
                "Skipped {} until the rest is done; {{filter}} is:skipped lists them",
                count(signals.len(), "finding")
            ),
        );
    }
}

/// Offers the user's own edit in place of the one on screen.
pub fn revise(state: &mut State, edit: Arc<FileEdit>) {
    schedule::cancel_for(state, edit.first_target().id);
    state.save(Effect::SaveEdit(edit.clone()));
    state.add_edit(&edit);
    if let Some(record) = state.backlog.reopen(&edit) {
        commit(state, record);
    }
    state.diff_pane.chosen = Some(edit.id);
}

/// Puts config edits in the queue, and shows the first.
pub fn offer(state: &mut State, edits: Vec<Candidate>) {
    state.backlog.enqueue(&edits, state.settings.group_size);
    state.queue.take_in(&state.backlog);
    for candidate in edits.iter().rev() {
        revise(state, candidate.edit.clone());
    }
    let Some(first) = edits
        .first()
        .map(|candidate| candidate.edit.first_target().id)
    else {
        return;
    };
    state.queue.go_to(first);
    if state.queue.signal().is_none_or(|signal| signal.id != first) {
        browse::clear_filter(state);
        state.queue.go_to(first);
    }
    state.hint(
        Tone::Plain,
        "{approve} approves this config edit, and {reject} drops it",
    );
}

pub fn suppress(state: &mut State) {
    let Some(signal) = state.queue.signal() else {
        return;
    };
    let reason = state.work.declined.get(&signal.id);
    match state
        .backlog
        .suppression(signal, reason.map(String::as_str))
    {
        Ok(edit) => {
            revise(state, edit);
            state.hint(
                Tone::Plain,
                "{approve} approves this suppression; the pull request will call it one",
            );
        }
        Err(cause) => state.say(Tone::Warning, cause),
    }
}

/// The finding under the cursor, unless its file cannot be edited, which is then said.
pub fn editable(state: &mut State) -> Option<Arc<Signal>> {
    let signal = state.queue.signal()?.clone();
    if let Some(cause) = signal.view_only() {
        state.say(Tone::Warning, cause);
        return None;
    }
    Some(signal)
}

/// A hand edit that starts from the edit on screen.
pub fn draft(state: &mut State) -> Option<Draft> {
    let signal = editable(state)?;
    state.backlog.draft(&signal, state.diff_pane.edit.as_ref())
}

pub fn save_draft(state: &mut State, draft: &Draft, text: &Text) {
    if *text == draft.text {
        return state.say(Tone::Plain, "Nothing was changed");
    }
    if *text == draft.on.text {
        return state.hint(
            Tone::Plain,
            "That is the file as it was; {reject} rejects the fix",
        );
    }
    revise(
        state,
        FileEdit::by_hand(&draft.on, draft.targets.clone(), text),
    );
    state.hint(Tone::Good, "Saved as a new revision; {approve} approves it");
}

pub fn undo(state: &mut State) {
    match state.backlog.undo() {
        Some(record) => rewound(state, record, "Undone"),
        None => state.say(Tone::Plain, "Nothing to undo"),
    }
}

pub fn redo(state: &mut State) {
    match state.backlog.redo() {
        Some(record) => rewound(state, record, "Redone"),
        None => state.say(Tone::Plain, "Nothing to redo"),
    }
}

fn rewound(state: &mut State, record: Record, done: &str) {
    let subject = state.backlog.subject_of(&record.step).cloned();
    let all: std::collections::HashSet<SignalId> = state
        .backlog
        .subjects_of(&record.step)
        .map(|signal| signal.id)
        .collect();
    commit(state, record);
    let mut about = "a decision on a file that has changed since".to_owned();
    if let Some(signal) = subject {
        state.queue.go_to(signal.id);
        about = format!("{} at {}", signal.named_rule(), signal.place());
    }
    if all.len() > 1 {
        about += &format!(", and {} more", all.len() - 1);
    }
    state.say(Tone::Plain, format!("{done}: {about}"));
}

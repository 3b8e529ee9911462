//! Deciding on the finding on screen: approve, reject, skip, suppress, or take some hunks.

use std::sync::Arc;

use super::{bulk, commit, schedule};
use crate::domain::backlog::{Record, Refusal, Status};
use crate::domain::edit::{FileEdit, hunks, suppress};
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::count;
use crate::ui::tui::action::Action;
use crate::ui::tui::panes;
use crate::ui::tui::state::{Effect, Mode, State, Tone};

pub fn move_on(state: &mut State) {
    if !state.queue.next_open() && state.toast.is_none() {
        let next = match (state.queue.tally().fixed, &state.review) {
            (0, _) => "{quit} quits",
            (_, Some(review)) if review.on_forge => "{preview} posts or pushes what you approved",
            _ => "{preview} previews the pull request",
        };
        state.hint(Tone::Good, &format!("Nothing open is left in view. {next}"));
    }
}

/// After a step on marked findings the cursor may rest on one that was not among them.
fn move_on_if_decided(state: &mut State) {
    let waits = |signal: &Arc<Signal>| {
        state.backlog.status(signal.id) == Status::Open
            && !state.backlog.decisions.is_delayed(signal.id)
    };
    if !state.queue.signal().is_some_and(waits) {
        move_on(state);
    }
}

pub fn approve(state: &mut State) {
    let Some(signal) = state.shown.signal else {
        return;
    };
    match state.shown.edit.clone() {
        _ if state.streaming().is_some() => state.hint(Tone::Plain, "The model is still writing; {cancel} stops it"),
        _ if state.backlog.status(signal) == Status::FixedAlong => {
            state.say(Tone::Plain, "Another approved edit has fixed that one already");
            move_on(state);
        }
        None if state.review.as_ref().is_none_or(|review| review.note(signal).is_none()) => {
            state.hint(Tone::Plain, "There is no edit to approve yet: {edit} writes one by hand, {ask} asks the model, {next} skips")
        }
        edit if state.drawn != Some((signal, edit.as_ref().map(|edit| edit.id))) => {
            state.in_diff = false;
            state.hint(Tone::Plain, "That was not on screen yet; read it, and {approve} approves it");
        }
        None => {
            state.backlog.approve_notes(&[signal]).into_iter().for_each(|record| commit(state, record));
            move_on(state);
        }
        Some(edit) => approve_edit(state, edit),
    }
}

fn approve_edit(state: &mut State, edit: Arc<FileEdit>) {
    match state.backlog.approve(&edit) {
        Ok(record) => approved(state, &edit, record),
        Err(Refusal::AlreadyApproved) => move_on(state),
        Err(Refusal::Conflict) => state.mode = Mode::Conflict(edit),
    }
}

pub fn approved(state: &mut State, edit: &Arc<FileEdit>, record: Record) {
    commit(state, record);
    schedule::cancel_for(state, edit.first_target().id);
    let verdict = state
        .backlog
        .evidence
        .get(&edit.id)
        .map(|evidence| evidence.verdict);
    if let Some(verdict) = verdict.filter(|verdict| verdict.is_failure() && !edit.is_suppression())
    {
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

pub fn reject(state: &mut State, signals: &[SignalId], reason: &str) {
    state
        .backlog
        .reject(signals, reason)
        .into_iter()
        .for_each(|record| commit(state, record));
    let planned: Vec<SignalId> = signals
        .iter()
        .copied()
        .filter(|id| state.work.planning.contains_key(id))
        .collect();
    planned
        .into_iter()
        .for_each(|id| schedule::cancel_for(state, id));
    if state.shown.signal.as_slice() != signals {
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
    state
        .backlog
        .delay(&signals)
        .into_iter()
        .for_each(|record| commit(state, record));
    state.queue.unmark();
    if signals
        .first()
        .is_some_and(|id| state.backlog.decisions.is_delayed(*id))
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
    state.work.unsaved += 1;
    state.effects.push(Effect::SaveEdit(edit.clone()));
    state.add_edit(&edit);
    state
        .backlog
        .reopen(&edit)
        .into_iter()
        .for_each(|record| commit(state, record));
    state.shown.chosen = Some(edit.id);
}

pub fn suppress(state: &mut State) {
    let Some(signal) = state.queue.signal() else {
        return;
    };
    let fix_base = signal.view_only().map_or_else(
        || {
            state
                .backlog
                .fix_base(signal)
                .ok_or("the finding is no longer there")
        },
        Err,
    );
    let edit = fix_base.map_err(String::from).and_then(|(stack, signal)| {
        suppress::edit(
            &stack.compose().map_err(|conflict| conflict.to_string())?,
            &signal,
        )
    });
    match edit {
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

pub fn open_hunks(state: &mut State) {
    match state.shown.sheet.changes {
        changes @ 2.. if state.shown.edit.is_some() && state.streaming().is_none() => {
            state.in_diff = false;
            choose_hunks(state, vec![true; changes], 0, "", None);
        }
        _ => state.say(Tone::Plain, "There are no hunks to choose among here"),
    }
}

pub fn choose_hunks(
    state: &mut State,
    mut chosen: Vec<bool>,
    mut cursor: usize,
    key: &str,
    action: Option<Action>,
) {
    let last = chosen.len() - 1;
    match (key, action) {
        ("Enter", _) | (_, Some(Action::Approve)) => return take_hunks(state, &chosen),
        ("y" | "n", _) => (chosen[cursor], cursor) = (key == "y", last.min(cursor + 1)),
        (_, Some(Action::Mark)) => chosen[cursor] ^= true,
        (_, action) => {
            cursor = cursor
                .saturating_add_signed(action.and_then(|action| action.distance(1)).unwrap_or(0))
                .min(last)
        }
    }
    let height = usize::from(panes::own_area(state).height.saturating_sub(2));
    let first = state
        .shown
        .sheet
        .lines
        .iter()
        .position(|line| line.change == Some(cursor))
        .unwrap_or(0);
    if !(state.shown.scroll..state.shown.scroll + height.saturating_sub(2)).contains(&first) {
        state.shown.scroll = first.saturating_sub(height / 4);
    }
    state.mode = Mode::Hunks(chosen, cursor);
}

fn take_hunks(state: &mut State, chosen: &[bool]) {
    state.shown.outdated = true;
    let Some(edit) = state.shown.edit.clone() else {
        return;
    };
    if !chosen.contains(&true) {
        return state.hint(
            Tone::Plain,
            "No hunk was chosen; {reject} rejects the finding",
        );
    }
    if !chosen.contains(&false) {
        return approve_edit(state, edit);
    }
    if let Some(part) = state
        .backlog
        .candidate(&edit)
        .and_then(|candidate| hunks::partial(&candidate, chosen))
    {
        revise(state, part.clone());
        approve_edit(state, part);
    }
}

pub fn rewind(state: &mut State, forward: bool) {
    let (record, done, nothing) = match forward {
        true => (state.backlog.redo(), "Redone", "Nothing to redo"),
        false => (state.backlog.undo(), "Undone", "Nothing to undo"),
    };
    let Some(record) = record else {
        return state.say(Tone::Plain, nothing);
    };
    let subject = state.backlog.subject_of(&record.step).cloned();
    let all: std::collections::HashSet<SignalId> = state
        .backlog
        .subjects_of(&record.step)
        .map(|signal| signal.id)
        .collect();
    commit(state, record);
    subject
        .iter()
        .for_each(|signal| state.queue.go_to(signal.id));
    let more = (all.len() > 1).then(|| format!(", and {} more", all.len() - 1));
    let about = subject.map_or(
        "a decision on a file that has changed since".to_owned(),
        |signal| format!("{} at {}", signal.rule, signal.place()),
    );
    state.say(
        Tone::Plain,
        format!("{done}: {about}{}", more.unwrap_or_default()),
    );
}

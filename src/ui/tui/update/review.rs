//! What is different in a review: comments, a cursor in the pull request's diff, and delivery.

use super::{browse, commit, decide, editor, preview};
use crate::app::review::backlog;
use crate::domain::review::command::{Pipeline, PipelineRequest, Selected};
use crate::domain::review::outcome::PipelineResult;
use crate::domain::review::{Note, NoteKind};
use crate::domain::signal::SignalId;
use crate::domain::text::count;
use crate::ui::tui::action::Action;
use crate::ui::tui::panes;
use crate::ui::tui::reviewing::Destination;
use crate::ui::tui::state::{Asking, Editing, Effect, Mode, Page, State, Tone};

/// Whether the action means something of its own in a review, and has been carried out.
pub fn act(state: &mut State, action: Action) -> bool {
    use Action::*;
    let only_change = panes::own_area(state).is_empty();
    let Some(review) = &mut state.review else {
        return false;
    };
    let note = state
        .shown
        .signal
        .and_then(|signal| review.note(signal))
        .cloned();
    let is_summary = note
        .as_ref()
        .is_some_and(|note| note.kind == NoteKind::Summary);
    match (action, note) {
        (Down | Up | PageDown | PageUp | First | Last, _)
            if state.in_diff || review.outcome.is_none() =>
        {
            move_cursor(state, action)
        }
        (ScrollDown | ScrollUp, _) if only_change => move_cursor(state, action),
        (Mark, _) if state.in_diff => {
            (review.selecting, review.anchor) = (!review.selecting, review.cursor)
        }
        (Question, _) => {
            let selected = review
                .selected()
                .filter(|_| state.in_diff || (!is_summary && state.shown.signal.is_some()));
            browse::ask_for(state, Asking::Question(selected), "");
        }
        (Comment, Some(note)) => reword_in_place(state, &note),
        (Edit, Some(note)) if state.shown.edit.is_none() => reword_in_place(state, &note),
        (Ask | EditOutside | Suppress, _) if is_summary => state.hint(
            Tone::Plain,
            "This is about no lines; {comment} edits its words",
        ),
        (Comment, None) => {}
        (Preview, _) if review.on_forge => match state.queue.tally().fixed {
            0 => state.hint(
                Tone::Plain,
                "Nothing is approved yet: {approve} approves what is on screen",
            ),
            _ => state.mode = Mode::Deliver,
        },
        (Preview, _)
            if state.queue.tally().fixed > 0 && state.backlog.approved_edits().next().is_none() =>
        {
            state.say(
                Tone::Plain,
                "Comments need a pull request to go to: run the command with its number",
            )
        }
        (Preview, _) => push(state, Destination::PullRequest),
        _ => return false,
    }
    true
}

/// Takes in what the pipeline came to. The queue comes next.
pub fn take(state: &mut State, outcome: PipelineResult, notes: Vec<Note>) {
    let unread = outcome
        .left_out
        .iter()
        .map(|file| format!("Not reviewed: {} ({})", file.path, file.reason));
    state.messages.extend(
        unread.chain(
            outcome
                .dropped
                .iter()
                .map(|dropped| format!("Dropped: {dropped}")),
        ),
    );
    if let unread @ 1.. = outcome.left_out.len() {
        state.hint(
            Tone::Warning,
            &format!("{} not reviewed; {{log}} names them", count(unread, "file")),
        );
    }
    if let Some(review) = &mut state.review {
        (review.outcome, review.notes, review.stream) = (Some(outcome), notes, None);
    }
}

/// Puts the cursor of the pull request's diff on the selected note's lines.
pub fn follow(state: &mut State) {
    let Some((review, signal)) = state.review.as_mut().zip(state.queue.signal()) else {
        return;
    };
    let lines = review
        .note(signal.id)
        .map_or(signal.line..=signal.line, |note| note.lines.clone());
    let rows = review.sheet.find(&signal.path, &lines).unwrap_or(0..1);
    (review.cursor, review.anchor, review.selecting) = (rows.start, rows.end - 1, false);
    review.scroll = rows.start.saturating_sub(3);
}

pub fn move_cursor(state: &mut State, action: Action) {
    let height = usize::from(panes::change_area(state).height.saturating_sub(2));
    let Some(review) = &mut state.review else {
        return;
    };
    review.cursor = review
        .cursor
        .saturating_add_signed(action.distance(height).unwrap_or(0))
        .min(review.sheet.lines.len().saturating_sub(1));
    review.anchor = if review.selecting {
        review.anchor
    } else {
        review.cursor
    };
    let margin = height / 3;
    review.scroll = review
        .scroll
        .min(review.cursor.saturating_sub(margin))
        .max((review.cursor + margin + 1).saturating_sub(height));
}

fn reword_in_place(state: &mut State, note: &Note) {
    editor::begin(
        state,
        Editing::Comment(note.signal.id),
        note.body.lines().map(String::from).collect(),
        0,
    );
}

pub fn reword(state: &mut State, signal: SignalId, words: &str) {
    let mut notes = state.review.iter_mut().flat_map(|review| &mut review.notes);
    if let Some(note) = notes.find(|note| note.signal.id == signal) {
        note.body = words.to_owned();
        state.work.unsaved += 1;
        state
            .effects
            .push(Effect::SaveComment(signal, words.to_owned()));
        state.hint(Tone::Good, "Saved; {approve} approves it");
    }
}

pub fn ask(state: &mut State, selected: Option<Selected>, question: &str) {
    let Some(review) = state.review.as_mut().filter(|_| !question.is_empty()) else {
        return;
    };
    (review.question, review.stream) = (question.to_owned(), None);
    state.effects.push(Effect::Question(PipelineRequest {
        question: question.to_owned(),
        selected,
        ..PipelineRequest::new(Pipeline::Ask)
    }));
    browse::open_page(state, Page::Answer);
}

/// Approves the comments, and the edits that have verified, as one step.
pub fn approve_all(state: &mut State, signals: &[SignalId]) {
    state
        .backlog
        .approve_notes(signals)
        .into_iter()
        .for_each(|record| commit(state, record));
    state.queue.unmark();
    let left = signals
        .iter()
        .filter(|id| state.backlog.status(**id) == crate::domain::backlog::Status::Open)
        .count();
    state.say(
        Tone::Good,
        format!(
            "Approved {}; {left} left open",
            count(signals.len() - left, "note")
        ),
    );
    decide::move_on(state);
}

pub fn deliver(state: &mut State, key: &str) {
    match (key, &state.review) {
        ("y" | "r" | "Enter", Some(review)) => {
            let notes = backlog::approved(&review.notes, &state.backlog);
            if let Some(outcome) = review.outcome.clone() {
                browse::wait_for(
                    state,
                    Effect::Post(Box::new(outcome), notes),
                    "Posting",
                    false,
                );
            }
        }
        ("c", _) => push(state, Destination::Branch),
        ("o", _) => push(state, Destination::PullRequest),
        _ => state.mode = Mode::Deliver,
    }
}

fn push(state: &mut State, destination: Destination) {
    let Some(review) = &mut state.review else {
        return;
    };
    review.destination = destination;
    match review.cannot_push {
        Some(why) => state.hint(
            Tone::Warning,
            &format!("The edits cannot be pushed: {why}. {{copy_diff}} copies one"),
        ),
        None => preview::open(state, destination),
    }
}

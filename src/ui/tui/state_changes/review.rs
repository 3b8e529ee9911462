//! What is different in a review: comments, and a cursor in the pull request's diff.

use super::{commit, decide};
use crate::domain::backlog::Status;
use crate::domain::llm::reply::Reply;
use crate::domain::review::Note;
use crate::domain::review::outcome::PipelineResult;
use crate::domain::signal::SignalId;
use crate::domain::text::count;
use crate::ui::tui::action::Action;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::panes;
use crate::ui::tui::state::{State, Tone};

/// Of several replies that stream at once, one is followed to its end.
pub fn follow_stream(stream: &mut Option<(usize, Reply)>, nth: usize, reply: Option<Reply>) {
    if stream.as_ref().is_none_or(|(followed, _)| *followed == nth) {
        *stream = reply.map(|reply| (nth, reply));
    }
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
        review.outcome = Some(outcome);
        review.notes = notes;
        review.stream = None;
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
    let rows = review.view.find(&signal.path, &lines).unwrap_or(0..1);
    review.cursor = rows.start;
    review.anchor = rows.end - 1;
    review.selecting = false;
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
        .min(review.view.lines.len().saturating_sub(1));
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

pub fn reword(state: &mut State, signal: SignalId, text: &str) {
    let mut notes = state.review.iter_mut().flat_map(|review| &mut review.notes);
    if let Some(note) = notes.find(|note| note.signal.id == signal) {
        note.body = text.to_owned();
        state.save(Effect::SaveComment(signal, text.to_owned()));
        state.hint(Tone::Good, "Saved; {approve} approves it");
    }
}

/// Approves the comments, and the edits that have verified, as one step.
pub fn approve_all(state: &mut State, signals: &[SignalId]) {
    if let Some(record) = state.backlog.approve_notes(signals) {
        commit(state, record);
    }
    state.queue.unmark();
    let left = signals
        .iter()
        .filter(|id| state.backlog.status(**id) == Status::Open)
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

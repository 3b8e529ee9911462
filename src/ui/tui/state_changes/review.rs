//! What is different in a review: comments, and a cursor in the pull request's diff.

use std::sync::Arc;

use super::{commit, decide};
use crate::domain::backlog::Status;
use crate::domain::llm::reply::Reply;
use crate::domain::review::Note;
use crate::domain::review::drafts::Subject;
use crate::domain::review::outcome::PipelineResult;
use crate::domain::signal::SignalId;
use crate::domain::text::count;
use crate::ui::tui::action::Action;
use crate::ui::tui::diff_view::{DiffView, Mark};
use crate::ui::tui::effect::Effect;
use crate::ui::tui::review_work::{Save, Update};
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::{panes, reviewing};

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
        review.keeps_cursor = review.cursor > 0 && !review.notes.is_empty();
        state.in_diff |= review.keeps_cursor || review.notes.is_empty();
    }
}

pub fn update(state: &mut State, update: Update) {
    let Some(review) = &mut state.review else {
        return;
    };
    match update {
        Update::Threads(threads) => review.threads = reviewing::with_remarks(threads),
        Update::Drafts(drafts) => review.drafts = drafts,
    }
}

/// A blank text removes the draft.
pub fn save_draft(state: &mut State, subject: &Subject, text: &str) {
    if let Some(review) = &mut state.review {
        review.drafts.set(subject, text);
        let drafts = review.drafts.clone();
        state.save(Effect::SaveReview(Save::Drafts(drafts)));
    }
}

pub fn set_viewed(state: &mut State, file: usize, viewed: bool) {
    if let Some(review) = &mut state.review
        && let Some((path, _, text)) = review.view.files.get(file)
    {
        review.drafts.set_viewed(path, text, viewed);
        let drafts = review.drafts.clone();
        state.save(Effect::SaveReview(Save::Drafts(drafts)));
    }
}

/// Marks the cursor's file as viewed, and goes to the next that is not.
pub fn finish_file(state: &mut State) {
    let line = state
        .review
        .as_ref()
        .and_then(|review| review.view.lines.get(review.cursor));
    let Some(file) = line.map(|line| line.file) else {
        return;
    };
    set_viewed(state, file, true);
    let Some(review) = &state.review else {
        return;
    };
    let files = review.view.files.len();
    match (file..files)
        .chain(0..file)
        .find(|file| !review.is_viewed(*file))
    {
        Some(next) => go_to(state, review.start_of(next)),
        None => state.hint(
            Tone::Good,
            "Every file is viewed. {preview} submits your review",
        ),
    }
}

/// Moves into the diff, to this row.
pub fn go_to(state: &mut State, row: usize) {
    state.in_diff = true;
    if let Some(review) = &mut state.review {
        let is_a_name = review
            .view
            .lines
            .get(row)
            .is_some_and(|line| line.mark == Mark::FileName);
        review.cursor = row;
        review.anchor = row;
        review.selecting = false;
        review.scroll = if is_a_name {
            row
        } else {
            row.saturating_sub(3)
        };
    }
}

/// Goes to the first match from the cursor on, or to the one after or before it, and around the end.
pub fn find(state: &mut State, step: isize) {
    let Some(review) = state
        .review
        .as_ref()
        .filter(|review| !review.search.is_empty())
    else {
        return;
    };
    let rows = review.matches();
    if rows.is_empty() {
        return state.say(Tone::Warning, "That is not in the diff");
    }
    let nth = match step {
        ..0 => rows.partition_point(|row| *row < review.cursor) + rows.len() - 1,
        0 => rows.partition_point(|row| *row < review.cursor),
        1.. => rows.partition_point(|row| *row <= review.cursor),
    } % rows.len();
    go_to(state, rows[nth]);
    let keys = "{next} and {previous_match} go on, and {cancel} ends the search";
    state.hint(
        Tone::Plain,
        &format!("Match {} of {}; {keys}", nth + 1, rows.len()),
    );
}

/// Shows more or fewer of the lines around each change. The cursor stays on its line.
pub fn change_context(state: &mut State, more: bool) {
    let Some(review) = &mut state.review else {
        return;
    };
    let Some(was) = review.view.lines.get(review.cursor).cloned() else {
        return;
    };
    let context = if more {
        (review.view.context * 3).min(5_000)
    } else {
        (review.view.context / 3).max(3)
    };
    review.view = Arc::new(DiffView::combined(review.view.files.clone(), context));
    let mut rows = review.start_of(was.file)..review.start_of(was.file + 1);
    let same = rows.find(|row| {
        (review.view.lines[*row].old, review.view.lines[*row].new) == (was.old, was.new)
    });
    let row = same.unwrap_or(review.start_of(was.file));
    state.effects.push(Effect::Colour(review.view.clone()));
    go_to(state, row);
}

/// Puts the cursor of the pull request's diff on the selected note's lines.
pub fn follow(state: &mut State) {
    let Some((review, signal)) = state.review.as_mut().zip(state.queue.signal()) else {
        return;
    };
    if std::mem::take(&mut review.keeps_cursor) {
        return;
    }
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
        state.save(Effect::SaveReview(Save::Comment(signal, text.to_owned())));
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

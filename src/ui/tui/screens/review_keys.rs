//! The keys that mean something of their own on the main screen of a review.

use super::Next;
use super::compose::ComposeScreen;
use super::deliver::DeliverScreen;
use super::editor::EditorScreen;
use super::files::FilesScreen;
use super::input::{InputKind, InputScreen};
use super::threads::ThreadsScreen;
use crate::domain::review::NoteKind;
use crate::domain::review::drafts::Subject;
use crate::ui::tui::action::Action;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::keymap::Hint;
use crate::ui::tui::panes;
use crate::ui::tui::review_work::Request;
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::review;

const NO_PULL_REQUEST: &str = "That needs a pull request: {pulls} lists the open ones";

/// `None` for an action that means what it always does.
pub fn act(state: &mut State, action: Action) -> Option<Next> {
    use Action::*;
    let only_change = panes::own_area(state).is_empty();
    let selected = state.diff_pane.signal;
    let review = state.review.as_mut()?;
    let note = selected.and_then(|signal| review.note(signal)).cloned();
    let is_summary = note
        .as_ref()
        .is_some_and(|note| note.kind == NoteKind::Summary);
    let reads_change = state.in_diff || review.outcome.is_none();
    let is_searching = reads_change && !review.search.is_empty();
    match (action, note) {
        (Down | Up | PageDown | PageUp | First | Last, _) if reads_change => {
            review::move_cursor(state, action)
        }
        (ScrollDown | ScrollUp, _) if only_change => review::move_cursor(state, action),
        (MoreContext | LessContext, _) if reads_change => {
            review::change_context(state, action == MoreContext)
        }
        (Mark, _) if reads_change => {
            review.selecting = !review.selecting;
            review.anchor = review.cursor;
        }
        (Filter, _) if reads_change => return Some(InputScreen::open(InputKind::Search, "")),
        (NextOpen, _) if is_searching => review::find(state, 1),
        (PreviousMatch, _) => review::find(state, -1),
        (Cancel, _) if is_searching => review.search.clear(),
        (Cancel, _) if review.outcome.is_none() => {
            state.effects.push(Effect::Review(Request::StopAsking))
        }
        (Files, _) => return Some(FilesScreen::open(state)),
        (Viewed, _) => review::finish_file(state),
        (Question, _) => {
            let on_lines = state.in_diff || (!is_summary && selected.is_some());
            let lines = if on_lines { review.selected() } else { None };
            return Some(InputScreen::open(InputKind::Question(lines), ""));
        }
        (Comment, Some(note)) if !reads_change => {
            return Some(EditorScreen::on_comment(state, &note));
        }
        (Comment | Threads, _) if !review.on_forge => state.hint(Tone::Plain, NO_PULL_REQUEST),
        (Comment, _) => {
            let lines = if reads_change {
                review.lines_to_comment_on()
            } else {
                None
            };
            review.selecting = false;
            return Some(ComposeScreen::open(
                state,
                lines.map_or(Subject::Summary, Subject::Lines),
            ));
        }
        (Threads, _) => return Some(ThreadsScreen::open(state)),
        (Open, _) if reads_change && review.on_forge => return Some(ThreadsScreen::open(state)),
        (Edit, Some(note)) if state.diff_pane.edit.is_none() => {
            return Some(EditorScreen::on_comment(state, &note));
        }
        (Ask | EditOutside | Suppress, _) if is_summary => state.hint(
            Tone::Plain,
            "This is about no lines; {comment} edits its words",
        ),
        (Preview, _) => return Some(DeliverScreen::open(state)),
        _ => return None,
    }
    Some(Next::Stay)
}

pub fn hints(state: &State) -> Vec<Hint> {
    use Action::*;
    let is_waiting = state
        .review
        .as_ref()
        .is_some_and(|review| review.outcome.is_none());
    let actions: &[Action] = if state.in_diff || is_waiting {
        &[
            Comment, Mark, Files, Viewed, Threads, Filter, Preview, Question, SwitchPane, Quit,
        ]
    } else if state.diff_pane.signal.is_none() {
        &[
            ApproveAll, NextOpen, Question, Preview, SwitchPane, Files, Threads, Quit,
        ]
    } else if state.diff_pane.edit.is_none() {
        &[
            Approve, Reject, Comment, Ask, Question, Preview, SwitchPane, Files, Threads, Quit,
            Undo,
        ]
    } else {
        &[
            Approve, Reject, Edit, Comment, Question, Preview, SwitchPane, Files, Threads, Quit,
            Undo, Ask,
        ]
    };
    let hint = |action: &Action| match action {
        Mark => state.keys.hint_as(Mark, "select"),
        Filter => state.keys.hint_as(Filter, "search"),
        Preview => state.keys.hint_as(Preview, "deliver"),
        other => state.keys.hint(*other),
    };
    actions.iter().map(hint).collect()
}

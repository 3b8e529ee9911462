//! The keys of the main screen.

use std::sync::Arc;

use tui_textarea::TextArea;

use super::{commit, editor, preview, schedule, scrolled};
use crate::{
    edit::FileEdit,
    fix,
    ledger::{Record, Refusal, Status},
    plan::NO_MODEL,
    signal::SignalId,
    tui::{
        action::Action,
        queue::Queue,
        state::{Confirm, Effect, Mode, Page, State, Tone},
        view::layout,
    },
};

pub fn key(state: &mut State, key: &str) {
    let Some(action) = Action::of(key) else {
        return;
    };
    let panes = layout(state.size);
    let page = |page| Mode::Page { page, scroll: 0 };
    match action {
        Action::SwitchPane => state.in_diff = !state.in_diff,
        Action::NextOpen => move_on(state),
        Action::Open if state.queue.signal().is_some() => state.mode = page(Page::Finding),
        Action::Open => state.queue.fold(),
        Action::Filter => state.mode = Mode::Filter(input(&state.queue.filter)),
        Action::Approve | Action::Reject if state.queue.signal().is_none() => state.say(
            Tone::Plain,
            "This is a heading: A approves all under it, R rejects all, and n goes to a finding",
        ),
        Action::Approve => approve(state),
        Action::Reject => reject(state),
        Action::ApproveAll => confirm(state, Confirm::Approve),
        Action::RejectAll => confirm(state, Confirm::Reject),
        Action::Undo => {
            let record = state.deck.undo();
            rewind(state, record, "Undone", "Nothing to undo");
        }
        Action::Redo => {
            let record = state.deck.redo();
            rewind(state, record, "Redone", "Nothing to redo");
        }
        Action::Edit => editor::open(state, false),
        Action::EditOutside => {
            let draft = editor::draft(state, false);
            state
                .effects
                .extend(draft.map(|draft| Effect::EditOutside(Box::new(draft))));
        }
        Action::Ask | Action::AskAll if state.settings.model.is_none() => {
            state.say(Tone::Warning, NO_MODEL)
        }
        Action::Ask if state.queue.signal().is_some() => {
            match state.queue.signal().and_then(|signal| signal.view_only()) {
                Some(cause) => state.say(Tone::Warning, cause),
                None => state.mode = Mode::Instruct(input("")),
            }
        }
        Action::Ask | Action::AskAll => estimate(state),
        Action::Cancel => cancel(state),
        Action::OlderAttempt => step_attempts(state, -1),
        Action::NewerAttempt => step_attempts(state, 1),
        Action::ShowPrompt => state.mode = page(Page::Prompt),
        Action::Preview => preview::open(state),
        Action::Messages => state.mode = page(Page::Messages),
        Action::Bundles => super::inspector::open(state),
        Action::Stats => {
            state.effects.push(Effect::ReadStats);
            state.mode = page(Page::Stats);
        }
        Action::Help => state.mode = page(Page::Help),
        Action::Quit => state.effects.push(Effect::Quit),
        _ if state.in_diff || matches!(action, Action::ScrollDown | Action::ScrollUp) => {
            let height = usize::from(panes.diff.height.saturating_sub(2));
            state.shown.scroll = scrolled(
                state.shown.scroll,
                action.distance(height).unwrap_or(0),
                state.shown.sheet.lines.len(),
                height,
            );
        }
        _ => state.queue.step(
            action
                .distance(usize::from(panes.queue.height.saturating_sub(2)))
                .unwrap_or(0),
        ),
    }
}

fn input(text: &str) -> Box<TextArea<'static>> {
    let mut input = TextArea::default();
    input.insert_str(text);
    input.set_cursor_line_style(ratatui::style::Style::new());
    Box::new(input)
}

pub fn move_on(state: &mut State) {
    if !state.queue.next_open(&state.deck) && state.toast.is_none() {
        let next = if state.queue.tally.approved > 0 {
            "P previews the pull request"
        } else {
            "q quits"
        };
        state.say(Tone::Good, format!("Nothing open is left in view. {next}"));
    }
}

fn approve(state: &mut State) {
    let fixed_along = state
        .shown
        .signal
        .is_some_and(|id| state.deck.status(id) == Status::FixedAlong);
    match state.shown.edit.clone() {
        _ if state.streaming().is_some() => {
            state.say(Tone::Plain, "The model is still writing; Esc stops it")
        }
        _ if fixed_along => {
            state.say(
                Tone::Plain,
                "Another approved edit has fixed that one already",
            );
            move_on(state);
        }
        None => state.say(
            Tone::Plain,
            "There is no edit to approve yet: e writes one by hand, m asks the model, n skips",
        ),
        Some(edit) => match state.deck.approve(&edit) {
            Ok(record) => approved(state, &edit, record),
            Err(Refusal::AlreadyApproved) => move_on(state),
            Err(Refusal::Conflict) => state.mode = Mode::Conflict(edit),
        },
    }
}

pub fn approved(state: &mut State, edit: &Arc<FileEdit>, record: Record) {
    commit(state, record);
    schedule::cancel_for(state, edit.lead().id);
    if let Some(evidence) = state
        .deck
        .evidence
        .get(&edit.id)
        .filter(|evidence| evidence.verdict.is_failure())
    {
        state.say(
            Tone::Warning,
            format!(
                "Approved, though its verdict is \"{}\"; u undoes",
                evidence.verdict.label()
            ),
        );
    }
    move_on(state);
}

pub fn reject(state: &mut State) {
    let Some(id) = state.shown.signal else { return };
    if let Some(record) = state.deck.reject(&[id]) {
        commit(state, record);
    }
    schedule::cancel_for(state, id);
    move_on(state);
}

fn rewind(state: &mut State, record: Option<Record>, done: &str, nothing: &str) {
    let Some(record) = record else {
        return state.say(Tone::Plain, nothing);
    };
    let subject = state.deck.subject_of(&record.step).cloned();
    commit(state, record);
    subject
        .iter()
        .for_each(|signal| state.queue.go_to(signal.id));
    let about = subject.map_or(
        "a decision on a file that has changed since".to_owned(),
        |signal| format!("{} at {}", signal.rule, signal.place()),
    );
    state.say(Tone::Plain, format!("{done}: {about}"));
}

fn confirm(state: &mut State, question: fn(Vec<SignalId>) -> Confirm) {
    let signals = state
        .queue
        .under_cursor()
        .into_iter()
        .flatten()
        .map(|signal| signal.id);
    let open: Vec<SignalId> = signals
        .filter(|id| state.deck.status(*id) == Status::Open)
        .collect();
    match open.is_empty() {
        true => state.say(Tone::Plain, "Nothing is open under the cursor"),
        false => state.mode = Mode::Confirm(question(open)),
    }
}

fn estimate(state: &mut State) {
    let idle = |group| {
        fix::job(
            &state.deck,
            <&Vec<_>>::into_iter(group)
                .filter(|s: &&Arc<crate::signal::Signal>| !state.work.planning.contains_key(&s.id)),
        )
    };
    let jobs: Vec<_> = state
        .queue
        .under_cursor()
        .into_iter()
        .map(idle)
        .filter(|job| !job.signals.is_empty())
        .collect();
    if jobs.is_empty() {
        return state.say(Tone::Plain, "Nothing under the cursor waits for a fix");
    }
    wait_for(state, Effect::Estimate(jobs), "Estimating", false);
}

pub fn wait_for(state: &mut State, effect: Effect, phase: &str, then_preview: bool) {
    (state.work.phase, state.work.progress) = (phase.to_owned(), None);
    state.mode = Mode::Waiting { then_preview };
    state.effects.push(effect);
}

/// Stops the selected signal's job, or else every job, or else clears the filter.
fn cancel(state: &mut State) {
    let own = state.work.jobs.iter().filter(|(_, job)| {
        state
            .shown
            .signal
            .is_some_and(|id| job.signals.contains(&id) && state.work.planning.contains_key(&id))
    });
    let mut jobs: Vec<_> = own.map(|(id, _)| *id).collect();
    if jobs.is_empty() {
        jobs.extend(
            state
                .work
                .jobs
                .iter()
                .filter(|(_, job)| !job.unbidden)
                .map(|(id, _)| *id),
        );
    }
    if jobs.is_empty() && !state.queue.filter.is_empty() {
        return set_filter(state, "");
    }
    for job in jobs {
        let stopped = schedule::cancel(state, job);
        state
            .work
            .failures
            .extend(stopped.into_iter().map(|id| (id, "cancelled".to_owned())));
        state.say(Tone::Plain, "Cancelled; m asks again");
    }
}

pub fn set_filter(state: &mut State, filter: &str) {
    let selected = state.queue.signal().map(|signal| signal.id);
    state.queue = Queue::new(&state.deck, filter);
    state.queue.next_open(&state.deck);
    selected
        .into_iter()
        .filter(|_| filter.is_empty())
        .for_each(|id| state.queue.go_to(id));
}

fn step_attempts(state: &mut State, by: isize) {
    let (Some(signal), Some(edit)) = (state.shown.signal, &state.shown.edit) else {
        return;
    };
    let attempts: Vec<_> = state
        .deck
        .attempts(signal)
        .map(|attempt| attempt.id)
        .collect();
    let at = attempts
        .iter()
        .position(|id| *id == edit.id)
        .and_then(|at| at.checked_add_signed(by));
    match at.and_then(|at| attempts.get(at)) {
        Some(id) => state.shown.chosen = Some(*id),
        None => state.say(
            Tone::Plain,
            if by < 0 {
                "There is no earlier attempt"
            } else {
                "There is no later attempt"
            },
        ),
    }
}

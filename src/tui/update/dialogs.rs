//! The keys of questions, one-line inputs and pages of text.

use std::sync::Arc;

use crossterm::event::KeyEvent;

use super::{browse, commit, editor, schedule, scrolled};
use crate::{
    edit::{FileEdit, Source},
    plan::{Job, NO_MODEL},
    text::count,
    tui::{
        action::Action,
        state::{Confirm, Effect, Mode, State, Tone},
        view::pages,
    },
};

pub fn key(state: &mut State, key: KeyEvent, name: &str) {
    match (std::mem::replace(&mut state.mode, Mode::Browse), name) {
        (Mode::Filter(_), "Esc") => browse::set_filter(state, ""),
        (Mode::Filter(_), "Enter") | (Mode::Instruct(_), "Esc") => {}
        (Mode::Filter(mut input), _) => {
            if input.input(key) {
                browse::set_filter(state, &input.lines().join(" "));
            }
            state.mode = Mode::Filter(input);
        }
        (Mode::Instruct(input), "Enter") => ask(state, input.lines().join(" ").trim()),
        (Mode::Instruct(mut input), _) => {
            input.input(key);
            state.mode = Mode::Instruct(input);
        }
        (Mode::Confirm(question), "y" | "Y") => confirmed(state, question),
        (Mode::Confirm(_) | Mode::Conflict(_), "Esc" | "n" | "q") => {}
        (Mode::Conflict(edit), _) => resolve(state, edit, name),
        (Mode::Waiting { .. }, "Esc" | "q") => {
            state.effects.push(Effect::CancelForeground);
            state.say(Tone::Plain, "Cancelled; nothing was decided");
        }
        (Mode::Page { page, scroll }, _) => {
            let (lines, height) = pages::extent(state, page);
            if let Some(distance) = Action::of(name).and_then(|action| action.distance(height)) {
                state.mode = Mode::Page {
                    page,
                    scroll: scrolled(scroll, distance, lines, 2 * height.saturating_sub(1)),
                };
            }
        }
        (mode, _) => state.mode = mode,
    }
}

fn confirmed(state: &mut State, question: Confirm) {
    match question {
        Confirm::Approve(signals) => browse::wait_for(
            state,
            Effect::Settle(Box::new(state.deck.clone()), signals),
            "Verifying",
            false,
        ),
        Confirm::Reject(signals) => {
            if let Some(record) = state.deck.reject(&signals) {
                commit(state, record);
            }
            signals
                .iter()
                .for_each(|id| schedule::cancel_for(state, *id));
            state.say(
                Tone::Plain,
                format!("Rejected {}; u undoes", count(signals.len(), "finding")),
            );
            browse::move_on(state);
        }
        Confirm::Ask { jobs, .. } => schedule::start(state, jobs, false),
    }
}

/// Asks again for the signals of the edit on screen, or for the selected one.
fn ask(state: &mut State, instruction: &str) {
    let Some(selected) = state.queue.signal().cloned() else {
        return;
    };
    let asked_before = state.work.failures.contains_key(&selected.id)
        || state
            .deck
            .attempts(selected.id)
            .any(|edit| edit.plan.source == Source::Model);
    let targets = state
        .shown
        .edit
        .as_ref()
        .map_or_else(|| vec![selected.clone()], |edit| edit.targets.clone());
    let footing = |target: &Arc<_>| match state.shown.blockers.is_empty() {
        true => state.deck.footing(target),
        false => state.deck.on_top(target),
    };
    let signals: Vec<_> = targets.iter().filter_map(footing).collect();
    if signals.is_empty() {
        return state.say(
            Tone::Warning,
            "The file with its approved edits is still being checked, or the finding is gone",
        );
    }
    let instruction = Some(instruction.to_owned()).filter(|text| !text.is_empty());
    if let Some(job) = state
        .work
        .jobs
        .iter()
        .find(|(_, job)| job.signals.contains(&selected.id))
        .map(|(id, _)| *id)
        .filter(|_| state.work.planning.contains_key(&selected.id))
    {
        schedule::cancel(state, job);
    }
    schedule::start(
        state,
        vec![Job {
            signals,
            fresh: asked_before && instruction.is_none(),
            instruction,
            unattended: false,
        }],
        false,
    );
}

fn resolve(state: &mut State, edit: Arc<FileEdit>, key: &str) {
    match key {
        "k" => browse::reject(state),
        "s" => {
            let record = state.deck.swap(&edit);
            browse::approved(state, &edit, record);
        }
        "e" => editor::open(state, true),
        "m" => {
            let on_top = state
                .deck
                .current(edit.lead().id)
                .filter(|current| state.deck.blockers(current).is_empty());
            match (on_top, &state.settings.model) {
                (Some(current), _) => state.shown.chosen = Some(current.id),
                (None, _) if state.work.rechecking => state.say(
                    Tone::Plain,
                    "The tool is being run on top of the approved edits",
                ),
                (None, Some(_)) => ask(state, ""),
                (None, None) => state.say(Tone::Warning, NO_MODEL),
            }
        }
        _ => state.mode = Mode::Conflict(edit),
    }
}

//! The keys of questions, one-line inputs and pages of text.

use std::sync::Arc;

use crossterm::event::KeyEvent;

use super::{browse, decide, editor, palette, review, schedule, scrolled};
use crate::app::plan::{NO_MODEL, PlanRequest};
use crate::domain::edit::{FileEdit, Source};
use crate::ui::tui::action::Action;
use crate::ui::tui::panes::pages;
use crate::ui::tui::state::{Asking, Confirm, Effect, Mode, Page, Rescan, State, Tone};

pub fn key(state: &mut State, key: KeyEvent, name: &str) {
    let action = state.keys.action(name);
    match (std::mem::replace(&mut state.mode, Mode::Browse), name) {
        (Mode::Input(Asking::Filter(_), _), "Esc") => {
            drop(browse::rearrange(state, "", state.queue.grouping))
        }
        (Mode::Input(..), "Esc") => {}
        // The footer says what is wrong with it.
        (mode @ Mode::Input(Asking::Filter(Some(_)), _), "Enter") => state.mode = mode,
        (Mode::Input(asking, input), "Enter") => {
            entered(state, asking, input.lines().join(" ").trim())
        }
        (
            Mode::Input(Asking::Command(matches, cursor), input),
            "Down" | "Up" | "Tab" | "Ctrl+N" | "Ctrl+P",
        ) => {
            let step = if matches!(name, "Up" | "Ctrl+P") {
                matches.len().saturating_sub(1)
            } else {
                1
            };
            let cursor = (cursor + step) % matches.len().max(1);
            state.mode = Mode::Input(Asking::Command(matches, cursor), input);
        }
        (Mode::Input(asking, mut input), _) => {
            let changed = input.input(key);
            state.mode = Mode::Input(asking, input);
            if changed {
                typed(state);
            }
        }
        (Mode::Confirm(question), "y" | "Y") => confirmed(state, question),
        (Mode::Confirm(_) | Mode::Conflict(_) | Mode::Deliver, "Esc" | "n" | "q") => {}
        (Mode::Conflict(edit), _) => resolve(state, edit, name),
        (Mode::Deliver, _) => review::deliver(state, name),
        (Mode::Hunks(..), "Esc" | "q") => state.shown.outdated = true,
        (Mode::Hunks(chosen, cursor), _) => {
            decide::choose_hunks(state, chosen, cursor, name, action)
        }
        (Mode::Overview(tables, table, row), "Enter") => {
            let filter = tables[table].get(row).map_or("", |bar| &bar.filter);
            browse::rearrange(state, filter, state.queue.grouping)
                .unwrap_or_else(|cause| state.warn(cause));
        }
        (Mode::Overview(..), _)
            if matches!(
                action,
                Some(Action::Cancel | Action::Quit | Action::Overview)
            ) => {}
        (Mode::Waiting { .. }, "Esc" | "q") if !state.work.irrevocable => {
            state.effects.push(Effect::CancelForeground);
            state.say(Tone::Plain, "Cancelled; nothing was decided");
        }
        (Mode::Page { .. }, _) if action.is_none_or(|action| action.distance(1).is_none()) => {}
        (mode, _) => {
            state.mode = mode;
            action.into_iter().for_each(|action| scroll(state, action));
        }
    }
}

/// Moves in a page or in the overview.
pub fn scroll(state: &mut State, action: Action) {
    let extent = |page: Page| pages::extent(state, page);
    let (lines, height) = if let Mode::Page { page, .. } = state.mode {
        extent(page)
    } else {
        (0, usize::from(state.size.height / 2))
    };
    match (&mut state.mode, action) {
        (Mode::Page { scroll, .. }, _) => {
            *scroll = scrolled(
                *scroll,
                action.distance(height).unwrap_or(0),
                lines,
                2 * height.saturating_sub(1),
            )
        }
        (Mode::Overview(_, table, row), Action::SwitchPane | Action::Unfold) => {
            (*table, *row) = ((*table + 1) % 3, 0)
        }
        (Mode::Overview(_, table, row), Action::Fold) => (*table, *row) = ((*table + 2) % 3, 0),
        (Mode::Overview(tables, table, row), _) => {
            *row = row
                .saturating_add_signed(action.distance(height).unwrap_or(0))
                .min(tables[*table].len().saturating_sub(1))
        }
        _ => {}
    }
}

/// Follows what has been typed or pasted so far.
pub fn typed(state: &mut State) {
    let Mode::Input(asking, input) = &state.mode else {
        return;
    };
    let text = input.lines().join(" ");
    let now = match asking {
        Asking::Filter(_) => {
            Asking::Filter(browse::rearrange(state, text.trim(), state.queue.grouping).err())
        }
        Asking::Command(..) => Asking::Command(palette::matches(state, &text), 0),
        _ => return,
    };
    if let Mode::Input(asking, _) = &mut state.mode {
        *asking = now;
    }
}

fn entered(state: &mut State, asking: Asking, text: &str) {
    match asking {
        Asking::Filter(_) => {}
        Asking::Instruction => ask(state, text),
        Asking::TestCommand => browse::rescan(state, Rescan::TestCommand(text.to_owned())),
        Asking::Reason(signals) => decide::reject(state, &signals, text),
        Asking::Question(selected) => review::ask(state, selected, text),
        Asking::Command(matches, cursor) => matches
            .get(cursor)
            .into_iter()
            .for_each(|action| browse::act(state, *action)),
    }
}

fn confirmed(state: &mut State, question: Confirm) {
    match question {
        Confirm::Approve(signals, _) if state.review.is_some() => {
            review::approve_all(state, &signals)
        }
        Confirm::Approve(signals, _) => browse::wait_for(
            state,
            Effect::Settle(Box::new(state.backlog.clone()), signals),
            "Verifying",
            false,
        ),
        Confirm::Reject(_, signals) => decide::reject(state, &signals, ""),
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
            .backlog
            .attempts(selected.id)
            .any(|edit| edit.plan.source == Source::Model);
    let targets = state
        .shown
        .edit
        .as_ref()
        .map_or_else(|| vec![selected.clone()], |edit| edit.targets.clone());
    let fix_base = |target: &Arc<_>| match state.shown.blockers.is_empty() {
        true => state.backlog.fix_base(target),
        false => state.backlog.on_top(target),
    };
    let signals: Vec<_> = targets.iter().filter_map(fix_base).collect();
    if signals.is_empty() {
        return state.say(
            Tone::Warning,
            "The file with its approved edits is still being checked, or the finding is gone",
        );
    }
    // A key issue's title says too little to fix it by.
    let remark = state
        .review
        .as_ref()
        .and_then(|review| review.note(selected.id))
        .map_or("", |note| &note.body);
    let fresh = asked_before && instruction.is_empty();
    let instruction =
        Some(format!("{remark}\n{instruction}").trim().to_owned()).filter(|text| !text.is_empty());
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
        vec![PlanRequest {
            signals,
            fresh,
            instruction,
            unattended: false,
        }],
        false,
    );
}

fn resolve(state: &mut State, edit: Arc<FileEdit>, key: &str) {
    match key {
        "k" => decide::reject(state, &Vec::from_iter(state.shown.signal), ""),
        "s" => {
            let record = state.backlog.swap(&edit);
            decide::approved(state, &edit, record);
        }
        "e" => editor::open(state, true),
        "m" => {
            let on_top = state
                .backlog
                .current(edit.first_target().id)
                .filter(|current| state.backlog.blockers(current).is_empty());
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

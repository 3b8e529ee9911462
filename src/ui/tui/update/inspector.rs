//! The keys of the quarantine screens, and the results of what they ask for.

use std::sync::Arc;

use super::scrolled;
use crate::domain::edit::Candidate;
use crate::domain::escalation::report::IssueReport;
use crate::domain::text::count;
use crate::ui::tui::action::Action;
use crate::ui::tui::inspector::{Ink, Inspector, Opened, TABS, Tab};
use crate::ui::tui::panes;
use crate::ui::tui::queue::Queue;
use crate::ui::tui::state::{Effect, Mode, State, Tone};

pub fn open(state: &mut State) {
    state.inspector = Some(state.last_inspector.take().unwrap_or_default());
    state.effects.push(Effect::ListBundles);
}

pub fn key(state: &mut State, name: &str) {
    let height = panes::inspector::content_height(state);
    let Some((inspector, action)) = state.inspector.as_mut().zip(state.keys.in_bundles(name))
    else {
        return;
    };
    let Some(opened) = &mut inspector.opened else {
        return in_list(state, action);
    };
    match action {
        Action::Quit => return state.effects.push(Effect::Quit),
        Action::Cancel => {
            inspector.opened = None;
            return state.effects.push(Effect::ListBundles);
        }
        Action::Down | Action::Up | Action::First | Action::Last => {
            opened.stage = opened
                .stage
                .saturating_add_signed(action.distance(1).unwrap_or(0))
                .min(opened.bundle.run.stages.len().saturating_sub(1));
        }
        Action::SwitchPane => opened.tab = TABS[(opened.tab as usize + 1) % TABS.len()].0,
        Action::MarkStage => {
            opened.mark = Some(opened.stage).filter(|stage| opened.mark != Some(*stage))
        }
        Action::Resolve => {
            let bundle = Arc::make_mut(&mut opened.bundle);
            bundle.resolved = !bundle.resolved;
            let unproven = bundle.resolved && !matches!(opened.recheck, Some((Ink::Good, _)));
            state.work.unsaved += 1;
            state
                .effects
                .push(Effect::Resolve(bundle.folder.clone(), bundle.resolved));
            if unproven {
                state.hint(
                    Tone::Warning,
                    "Marked resolved, though no re-check has passed; {resolve} opens it again",
                );
            }
            return;
        }
        Action::TakeEdits | Action::Recheck => return ask(state, action),
        _ => {
            let lines = if opened.sheet.lines.is_empty() {
                opened.lines.len()
            } else {
                opened.sheet.lines.len()
            };
            return opened.scroll = scrolled(
                opened.scroll,
                action.distance(height).unwrap_or(0),
                lines,
                height,
            );
        }
    }
    opened.fill();
    state
        .effects
        .extend((opened.tab == Tab::Diff).then(|| Effect::Colour(opened.sheet.clone())));
}

fn in_list(state: &mut State, action: Action) {
    let Some(Inspector {
        bundles,
        cursor,
        opened,
    }) = &mut state.inspector
    else {
        return;
    };
    let bundles = bundles.as_deref().unwrap_or_default();
    match action {
        Action::Quit => state.effects.push(Effect::Quit),
        Action::Cancel if state.no_queue.is_some() => state.effects.push(Effect::Quit),
        Action::Cancel => state.last_inspector = state.inspector.take(),
        Action::Open => *opened = bundles.get(*cursor).cloned().map(Opened::new),
        _ => {
            *cursor = cursor
                .saturating_add_signed(action.distance(10).unwrap_or(0))
                .min(bundles.len().saturating_sub(1))
        }
    }
}

/// These two need the repository. While its tools still run, the request waits.
pub fn ask(state: &mut State, action: Action) {
    let Some(opened) = state
        .inspector
        .as_mut()
        .and_then(|inspector| inspector.opened.as_mut())
    else {
        return;
    };
    match (&state.no_queue, &state.mode, action) {
        (Some(cause), ..) => state.say(Tone::Warning, cause.clone()),
        (_, Mode::Loading(_), _) => {
            state.deferred = Some(action);
            state.say(Tone::Plain, "Waiting for the repository's tools to finish");
        }
        (.., Action::TakeEdits) => state
            .effects
            .push(Effect::TakeEdits(opened.bundle.clone(), opened.stage)),
        _ => {
            opened.recheck = Some((Ink::Muted, "running the tools".into()));
            state.effects.push(Effect::RecheckBundle(
                opened.bundle.clone(),
                state.backlog.approved_files(),
            ));
        }
    }
}

pub fn taken(state: &mut State, edits: Vec<Candidate>) {
    let Some(first) = edits.first().map(|candidate| candidate.edit.clone()) else {
        return state.toast = state.toast.take().or(Some((
            Tone::Plain,
            "That stage has no edits to take".into(),
        )));
    };
    state.backlog.enqueue(&edits, state.settings.group_size);
    state.queue = Queue::new(&state.backlog, state.queue.grouping);
    state.queue.go_to(first.first_target().id);
    state.last_inspector = state.inspector.take();
    (state.shown.signal, state.shown.chosen, state.shown.outdated) =
        (Some(first.first_target().id), Some(first.id), true);
    state.hint(
        Tone::Good,
        &format!(
            "Took {} into the queue; {{bundles}} goes back to the bundle",
            count(edits.len(), "edit")
        ),
    );
}

pub fn rechecked(state: &mut State, outcome: Result<Box<IssueReport>, String>) {
    let Some(opened) = state
        .inspector
        .as_mut()
        .or(state.last_inspector.as_mut())
        .and_then(|inspector| inspector.opened.as_mut())
    else {
        return;
    };
    let strict = opened.bundle.run.metadata.policy.strict;
    opened.recheck = Some(match outcome {
        Err(cause) => (Ink::Bad, cause),
        Ok(report) => match report.issues().find(|issue| strict || issue.is_hard()) {
            Some(issue) => (
                Ink::Warning,
                format!(
                    "{} with the approved edits, such as {}",
                    report.summary.label(),
                    issue.describe()
                ),
            ),
            None => (
                Ink::Good,
                format!(
                    "passes with the approved edits ({}); d marks it resolved",
                    report.summary.label()
                ),
            ),
        },
    });
}

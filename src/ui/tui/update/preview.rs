//! The keys of the pull request's preview.

use super::{browse, scrolled};
use crate::app::approve::BulkApproval;
use crate::domain::backlog::Status;
use crate::domain::signal::SignalId;
use crate::domain::text::count;
use crate::ui::tui::action::Action;
use crate::ui::tui::panes;
use crate::ui::tui::reviewing::Destination;
use crate::ui::tui::state::{Effect, Mode, PreviewPane, Push, State, Tone};

pub fn open(state: &mut State, destination: Destination) {
    let stacks = state.backlog.approved_files();
    if stacks.is_empty() {
        return state.hint(
            Tone::Plain,
            "Nothing is approved yet: {approve} approves the edit on screen",
        );
    }
    state.effects.push(Effect::Preview(stacks));
    (state.work.phase, state.work.progress) = ("Composing".into(), None);
    state.mode = Mode::Preview(Box::new(PreviewPane {
        destination,
        ..PreviewPane::default()
    }));
}

pub fn key(state: &mut State, name: &str) {
    let action = state.keys.action(name);
    let Mode::Preview(pane) = &mut state.mode else {
        return;
    };
    match (name, &pane.push) {
        (_, Push::Running) => {}
        ("q", Push::Done(_)) => state.effects.push(Effect::Quit),
        ("Esc" | "q" | "n", _) | ("Enter", Push::Done(_)) => {
            state.effects.push(Effect::CancelForeground);
            state.mode = Mode::Browse;
        }
        ("y", Push::NotAsked) if pane.checked.is_none() => pane.push = Push::Queued,
        ("y", Push::NotAsked | Push::Failed(_)) => push(state, false),
        ("!", Push::NotAsked | Push::Failed(_)) => push(state, true),
        ("d", Push::NotAsked) if pane.can_drop() => {
            let culprits = pane.culprits.take().unwrap_or_default();
            let withdraw = Effect::Withdraw(Box::new(state.backlog.clone()), culprits);
            browse::wait_for(state, withdraw, "Leaving out the edits at fault", true);
        }
        ("f", Push::NotAsked) => {
            let waiting: Vec<SignalId> = state
                .backlog
                .follow_ups()
                .map(|signal| signal.id)
                .filter(|id| state.backlog.status(*id) == Status::Open)
                .collect();
            if !waiting.is_empty() {
                browse::wait_for(
                    state,
                    Effect::Settle(Box::new(state.backlog.clone()), waiting),
                    "Verifying",
                    true,
                );
            }
        }
        ("Tab", _) => pane.in_body = !pane.in_body,
        _ if matches!(
            action,
            Some(Action::Tests | Action::Rescan | Action::LeftBehind | Action::Messages)
        ) =>
        {
            state.effects.push(Effect::CancelForeground);
            state.mode = Mode::Browse;
            if let Some(action) = action {
                browse::act(state, action);
            }
        }
        _ => action.into_iter().for_each(|action| scroll(state, action)),
    }
}

pub fn scroll(state: &mut State, action: Action) {
    let (lines, height) = panes::preview::extent(state);
    if let Mode::Preview(pane) = &mut state.mode {
        let scroll = &mut pane.scroll[usize::from(pane.in_body)];
        *scroll = scrolled(*scroll, action.distance(height).unwrap_or(0), lines, height);
        if matches!(
            action,
            Action::SideBySide | Action::Wrap | Action::ScrollLeft | Action::ScrollRight
        ) {
            super::look::change(state, action);
        }
    }
}

pub fn push(state: &mut State, force: bool) {
    let Mode::Preview(pane) = &mut state.mode else {
        return;
    };
    let Some(checked) = pane.checked.clone() else {
        return;
    };
    if checked.permit(force).is_err() {
        pane.push = Push::NotAsked;
        let ways = if checked.blames_edits() {
            "d leaves out the edits at fault"
        } else {
            "Esc goes back"
        };
        return state.say(
            Tone::Warning,
            format!("Not pushed, since the final check failed. {ways}; ! pushes anyway"),
        );
    }
    pane.push = Push::Running;
    state.work.phase = "Pushing".into();
    state.effects.push(Effect::Push {
        checked,
        force,
        destination: pane.destination,
    });
}

/// Takes the edits at fault out, and checks what is left.
pub fn withdrawn(state: &mut State, approval: &BulkApproval) {
    state.mode = Mode::Browse;
    if let Some(record) = approval.apply(&mut state.backlog) {
        super::commit(state, record);
    }
    for (edit, reason) in &approval.held_back {
        state.messages.push(format!(
            "{} was left out, and is open again: {reason}",
            edit.label()
        ));
    }
    open(
        state,
        state
            .review
            .as_ref()
            .map_or(Destination::PullRequest, |review| review.destination),
    );
    let edits = count(approval.held_back.len(), "edit");
    state.hint(
        Tone::Warning,
        &format!(
            "Left out {edits}, now open again; {{log}} lists them, and {{undo}} in the queue undoes"
        ),
    );
}

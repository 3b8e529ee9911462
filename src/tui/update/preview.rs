//! The keys of the pull request's preview.

use super::{browse, scrolled};
use crate::{
    ledger::Status,
    signal::SignalId,
    tui::{
        action::Action,
        reviewing::Destination,
        state::{Effect, Mode, PreviewPane, Push, State, Tone},
        view,
    },
};

pub fn open(state: &mut State, destination: Destination) {
    let stacks = state.deck.approved_stacks();
    if stacks.is_empty() {
        return state.hint(
            Tone::Plain,
            "Nothing is approved yet: {approve} approves the edit on screen",
        );
    }
    let unverified = state
        .deck
        .approved_edits()
        .filter(|edit| !state.deck.evidence.contains_key(&edit.id));
    state.effects.push(Effect::Preview(
        stacks,
        unverified
            .filter_map(|edit| state.deck.candidate(edit))
            .collect(),
    ));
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
        ("f", Push::NotAsked) => {
            let waiting: Vec<SignalId> = state
                .deck
                .follow_ups()
                .map(|signal| signal.id)
                .filter(|id| state.deck.status(*id) == Status::Open)
                .collect();
            if !waiting.is_empty() {
                browse::wait_for(
                    state,
                    Effect::Settle(Box::new(state.deck.clone()), waiting),
                    "Verifying",
                    true,
                );
            }
        }
        ("Tab", _) => pane.in_body = !pane.in_body,
        _ => action.into_iter().for_each(|action| scroll(state, action)),
    }
}

pub fn scroll(state: &mut State, action: Action) {
    let (lines, height) = view::preview::extent(state);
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
    if checked.objection.is_some() && !force {
        pane.push = Push::NotAsked;
        return state.say(
            Tone::Warning,
            "Not pushed, since the final check failed. Esc goes back; ! pushes anyway",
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

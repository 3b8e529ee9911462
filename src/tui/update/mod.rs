//! `update(state, message) -> effects`. It does no I/O.

mod browse;
mod dialogs;
mod editor;
mod inspector;
mod preview;
mod results;
mod schedule;

use std::sync::Arc;

use super::{
    action::key_name,
    sheet::Sheet,
    state::{Effect, Message, Mode, State},
    view::layout,
};
use crate::ledger::Record;

pub fn update(state: &mut State, message: Message) -> Vec<Effect> {
    match message {
        Message::Tick => {
            state.frame += 1;
            return Vec::new();
        }
        Message::Key(key) => {
            state.toast = None;
            let name = key_name(key);
            match &state.mode {
                Mode::Editor(_) => editor::key(state, key, &name),
                _ if name == "Ctrl+C" => state.effects.push(Effect::Quit),
                Mode::Page { .. } => dialogs::key(state, key, &name),
                Mode::Browse if name == "?" => browse::key(state, &name),
                _ if state.inspector.is_some() => inspector::key(state, &name),
                Mode::Loading(_) => state.effects.extend((name == "q").then_some(Effect::Quit)),
                Mode::Browse => browse::key(state, &name),
                Mode::Preview(_) => preview::key(state, &name),
                _ => dialogs::key(state, key, &name),
            }
        }
        Message::Paste(text) => match &mut state.mode {
            Mode::Editor(editor) => drop(
                editor
                    .area
                    .insert_str(text.replace("\r\n", "\n").replace('\r', "\n")),
            ),
            Mode::Filter(input) | Mode::Instruct(input) => {
                _ = input.insert_str(crate::text::escape::one_line(&text))
            }
            _ => {}
        },
        Message::Resize(size) => (state.size, state.shown.outdated) = (size, true),
        other => results::receive(state, other),
    }
    if !matches!(state.mode, Mode::Loading(_)) {
        follow_cursor(state);
        schedule::schedule(state);
    }
    std::mem::take(&mut state.effects)
}

/// Brings the diff pane in line with the cursor and the deck.
fn follow_cursor(state: &mut State) {
    let panes = layout(state.size);
    state
        .queue
        .reveal(usize::from(panes.queue.height.saturating_sub(2)));
    let (deck, shown) = (&state.deck, &mut state.shown);
    let signal = state.queue.signal();
    let moved = shown.signal != signal.map(|signal| signal.id);
    shown.chosen = shown.chosen.filter(|_| !moved);
    let edit = signal.and_then(|signal| {
        deck.attempts(signal.id)
            .find(|edit| Some(edit.id) == shown.chosen)
            .or_else(|| deck.current(signal.id))
    });
    let changed = moved || shown.edit.as_ref().map(|edit| edit.id) != edit.map(|edit| edit.id);
    if !changed && !std::mem::take(&mut shown.outdated) {
        return;
    }
    let height = usize::from(panes.diff.height.saturating_sub(2));
    let sheet = match (
        signal,
        edit.and_then(|edit| deck.candidate(edit)?.texts().ok()),
    ) {
        (Some(signal), Some((before, after))) => {
            Some(Sheet::diff(&signal.path, &before, &after, height))
        }
        (Some(signal), None) if signal.cell.is_none() => {
            deck.footing(signal).and_then(|(stack, signal)| {
                Some(Sheet::excerpt(
                    &signal.path,
                    &stack.compose().ok()?.text,
                    &signal.span,
                    height,
                ))
            })
        }
        _ => None,
    };
    let sheet = sheet.unwrap_or_default();
    (shown.signal, shown.edit) = (signal.map(|signal| signal.id), edit.cloned());
    shown.blockers = edit
        .filter(|edit| !deck.is_approved(edit))
        .map(|edit| deck.blockers(edit))
        .unwrap_or_default();
    if changed || sheet.files != shown.sheet.files || sheet.lines.len() != shown.sheet.lines.len() {
        (shown.sheet, shown.scroll) = (Arc::new(sheet), 0);
        state.effects.push(Effect::Colour(shown.sheet.clone()));
    }
}

/// Stores a decision, and brings all that depends on it up to date.
fn commit(state: &mut State, record: Record) {
    state.work.unsaved += 1;
    state.effects.push(Effect::Save(record));
    state.work.needs_recheck = true;
    state
        .work
        .broken
        .retain(|path, _| state.deck.recheck(path).is_some());
    state.shown.outdated = true;
    state.queue.refresh(&state.deck);
}

fn scrolled(scroll: usize, distance: isize, lines: usize, height: usize) -> usize {
    // Wrapped lines take more than a row, so the end may scroll up to the middle of the pane.
    scroll
        .saturating_add_signed(distance)
        .min(lines.saturating_sub(height / 2 + 1))
}

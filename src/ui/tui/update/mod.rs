//! `update(state, message) -> effects`. It does no I/O.

mod browse;
mod bulk;
mod decide;
mod dialogs;
mod editor;
mod follow;
mod inspector;
mod look;
mod mouse;
mod palette;
mod preview;
mod results;
mod review;
mod schedule;

use super::action::Action;
use super::keymap::key_name;
use super::state::{Effect, Message, Mode, State};
use crate::domain::backlog::Record;

pub fn update(state: &mut State, message: Message) -> Vec<Effect> {
    match message {
        Message::Tick => {
            state.frame += 1;
            return Vec::new();
        }
        Message::Key(key) => {
            state.toast = None;
            let name = key_name(key);
            let action = state.keys.action(&name);
            match &state.mode {
                Mode::Editor(_) => editor::key(state, key, &name),
                _ if name == "Ctrl+C" => state.effects.push(Effect::Quit),
                _ if action == Some(Action::Suspend) && name.len() > 1 => {
                    state.effects.push(Effect::Suspend)
                }
                Mode::Page { .. } => dialogs::key(state, key, &name),
                Mode::Browse if action == Some(Action::Help) => browse::act(state, Action::Help),
                _ if state.inspector.is_some() => inspector::key(state, &name),
                Mode::Loading(_) if action == Some(Action::Rescan) && state.no_queue.is_some() => {
                    browse::act(state, Action::Rescan)
                }
                Mode::Loading(_) => state
                    .effects
                    .extend((action == Some(Action::Quit)).then_some(Effect::Quit)),
                Mode::Browse => action
                    .into_iter()
                    .for_each(|action| browse::act(state, action)),
                Mode::Preview(_) => preview::key(state, &name),
                _ => dialogs::key(state, key, &name),
            }
        }
        Message::Mouse(event) => mouse::event(state, event),
        Message::Paste(text) => match &mut state.mode {
            Mode::Editor(editor) => drop(
                editor
                    .area
                    .insert_str(text.replace("\r\n", "\n").replace('\r', "\n")),
            ),
            Mode::Input(_, input) => {
                input.insert_str(crate::domain::text::escape::one_line(&text));
                dialogs::typed(state);
            }
            _ => {}
        },
        Message::Resize(size) => (state.size, state.shown.outdated) = (size, true),
        other => results::receive(state, other),
    }
    if !matches!(state.mode, Mode::Loading(_)) {
        follow::follow_cursor(state);
        schedule::schedule(state);
    }
    std::mem::take(&mut state.effects)
}

/// Stores a decision, and brings all that depends on it up to date.
fn commit(state: &mut State, record: Record) {
    state.queue.refresh(
        &state.backlog,
        state
            .backlog
            .subjects_of(&record.step)
            .map(|signal| &signal.path),
    );
    state.work.unsaved += 1;
    state.effects.push(Effect::Save(record));
    state.work.needs_recheck = true;
    state
        .work
        .broken
        .retain(|path, _| state.backlog.rechecks.get(path).is_some());
    state.shown.outdated = true;
}

fn scrolled(scroll: usize, distance: isize, lines: usize, height: usize) -> usize {
    // Wrapped lines take more than a row, so the end may scroll up to the middle of the pane.
    scroll
        .saturating_add_signed(distance)
        .min(lines.saturating_sub(height / 2 + 1))
}

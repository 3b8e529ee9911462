//! The actions of the main screen.

use std::collections::BTreeMap;

use tui_textarea::TextArea;

use super::{bulk, decide, editor, look, palette, preview, review, schedule};
use crate::app::plan::NO_MODEL;
use crate::domain::triage::overview;
use crate::ui::tui::action::Action;
use crate::ui::tui::panes::layout;
use crate::ui::tui::queue::{Grouping, Queue};
use crate::ui::tui::reviewing::Destination;
use crate::ui::tui::state::{self, Asking, DiffPane, Effect, Mode, Page, State, Tone, Work};

pub fn act(state: &mut State, action: Action) {
    use Action::*;
    if review::act(state, action) {
        return;
    }
    let signal = state.queue.signal().cloned();
    match action {
        SwitchPane => state.in_diff = !state.in_diff,
        NextOpen => decide::move_on(state),
        Open if signal.is_some() => open_page(state, Page::Finding),
        Open => state.queue.fold(None),
        Fold | Unfold => state.queue.fold(Some(action == Fold)),
        Filter => ask_for(state, Asking::Filter(None), &state.queue.filter.clone()),
        Regroup => regroup(state),
        Mark | MarkAlike => {
            state.queue.mark(action == MarkAlike);
            state.queue.step(isize::from(action == Mark && signal.is_some()));
        }
        Approve | Reject | Suppress | Hunks if signal.is_none() => {
            state.hint(Tone::Plain, "This is a heading: {approve_all} approves all under it, {reject_all} rejects all, and {next} goes to a finding")
        }
        Approve => decide::approve(state),
        Reject => decide::reject(state, &Vec::from_iter(state.shown.signal), ""),
        RejectWithReason => ask_for(state, Asking::Reason(bulk::selection(state)), ""),
        Skip => decide::skip(state),
        Suppress => decide::suppress(state),
        Hunks => decide::open_hunks(state),
        Undo | Redo => decide::rewind(state, action == Redo),
        ApproveAll | RejectAll | VerifyAll => bulk::begin(state, action),
        Edit => editor::open(state, false),
        EditOutside => {
            let draft = editor::draft(state, false);
            state.effects.extend(draft.map(|draft| Effect::EditOutside(Box::new(draft))));
        }
        Ask | AskAll if state.settings.model.is_none() => state.say(Tone::Warning, NO_MODEL),
        Ask if signal.is_some() => match signal.and_then(|signal| signal.view_only()) {
            Some(cause) => state.say(Tone::Warning, cause),
            None => ask_for(state, Asking::Instruction, ""),
        },
        Ask | AskAll => bulk::estimate(state),
        Cancel => cancel(state),
        OlderAttempt | NewerAttempt => step_attempts(state, if action == OlderAttempt { -1 } else { 1 }),
        ShowPrompt => open_page(state, Page::Prompt),
        Preview => preview::open(state, Destination::PullRequest),
        SideBySide | Wrap | MoreContext | LessContext | ScrollLeft | ScrollRight => look::change(state, action),
        CopyDiff | CopyPlace => look::copy(state, action == CopyDiff),
        Explain => {
            let first = || state.queue.chosen().first().map(|entry| entry.signal.clone());
            if let Some(signal) = signal.or_else(first) {
                state.effects.push(Effect::Explain(signal));
                open_page(state, Page::Explanation);
            }
        }
        Overview => state.mode = Mode::Overview(Box::new(overview::tables(&state.queue.all, &state.backlog, &state.queue.follow_ups)), 1, 0),
        Palette => ask_for(state, Asking::Command(palette::matches(state, ""), 0), ""),
        Rescan => rescan(state, state::Rescan::Same),
        Extras => rescan(state, state::Rescan::Extras(!state.notices.runs_extras)),
        Tests => ask_for_test_command(state),
        LeftBehind => open_page(state, Page::LeftBehind),
        Messages | Stats => {
            state.effects.push(if action == Stats { Effect::ReadStats } else { Effect::ReadLog });
            open_page(state, if action == Stats { Page::Stats } else { Page::Messages });
        }
        Bundles => super::inspector::open(state),
        Help => open_page(state, Page::Help),
        Suspend => state.effects.push(Effect::Suspend),
        Quit => state.effects.push(Effect::Quit),
        Comment | Question => state.say(Tone::Plain, "That is for a review: try `fixdeck review` or `fixdeck improve`"),
        MarkStage | TakeEdits | Recheck | Resolve => {}
        ScrollDown | ScrollUp => look::scroll(state, action),
        Down | Up | PageDown | PageUp | First | Last if state.in_diff => look::scroll(state, action),
        Down | Up | PageDown | PageUp | First | Last => {
            let height = usize::from(layout(state).queue.height.saturating_sub(2));
            state.queue.step(action.distance(height).unwrap_or(0));
        }
    }
}

pub fn open_page(state: &mut State, page: Page) {
    (state.mode, state.page_text) = (Mode::Page { page, scroll: 0 }, None);
}

pub fn ask_for(state: &mut State, asking: Asking, text: &str) {
    let mut input = TextArea::default();
    input.insert_str(text);
    input.set_cursor_line_style(ratatui::style::Style::new());
    state.mode = Mode::Input(asking, Box::new(input));
}

pub fn wait_for(state: &mut State, effect: Effect, phase: &str, then_preview: bool) {
    (state.work.phase, state.work.progress) = (phase.to_owned(), None);
    state.work.irrevocable = matches!(effect, Effect::Post(..));
    state.mode = Mode::Waiting { then_preview };
    state.effects.push(effect);
}

/// Stops the selected signal's job, or else every job, or else clears the marks, or else the filter.
fn cancel(state: &mut State) {
    let (work, signal) = (&state.work, state.shown.signal);
    let own = work.jobs.iter().filter(|(_, job)| {
        signal.is_some_and(|id| job.signals.contains(&id) && work.planning.contains_key(&id))
    });
    let mut jobs: Vec<_> = own.map(|(id, _)| *id).collect();
    if jobs.is_empty() {
        jobs.extend(
            work.jobs
                .iter()
                .filter(|(_, job)| !job.automatic)
                .map(|(id, _)| *id),
        );
    }
    if jobs.is_empty() && state.queue.marked > 0 {
        state.queue.unmark();
    } else if jobs.is_empty() && !state.queue.filter.is_empty() {
        let _ = rearrange(state, "", state.queue.grouping);
    }
    for job in jobs {
        let stopped = schedule::cancel(state, job);
        state
            .work
            .failures
            .extend(stopped.into_iter().map(|id| (id, "cancelled".to_owned())));
        state.hint(Tone::Plain, "Cancelled; {ask} asks again");
    }
}

/// A new filter starts at its first open finding. Without one, the cursor keeps its finding.
pub fn rearrange(state: &mut State, filter: &str, grouping: Grouping) -> Result<(), String> {
    let kept = state
        .queue
        .signal()
        .map(|signal| signal.id)
        .filter(|_| filter.is_empty() && grouping == state.queue.grouping);
    state.queue.arrange(&state.backlog, filter, grouping)?;
    state.queue.next_open();
    kept.into_iter().for_each(|id| state.queue.go_to(id));
    state.shown.outdated = true;
    Ok(())
}

fn regroup(state: &mut State) {
    let next = match state.queue.grouping {
        Grouping::Priority => Grouping::Rule,
        Grouping::Rule => Grouping::File,
        Grouping::File => Grouping::Priority,
        Grouping::Flat => return,
    };
    let _ = rearrange(state, &state.queue.filter.clone(), next);
}

fn ask_for_test_command(state: &mut State) {
    if let Some(why) = state.settings.no_rescan {
        return state.say(
            Tone::Plain,
            format!("{why}; pass --set verify.test_command=…"),
        );
    }
    let offered = state
        .notices
        .tests
        .as_ref()
        .map(|tests| tests.command.clone());
    let line = offered
        .or(state.notices.test_command.clone())
        .unwrap_or_default();
    ask_for(state, Asking::TestCommand, &line);
}

pub fn rescan(state: &mut State, change: state::Rescan) {
    if let Some(why) = state.settings.no_rescan {
        return state.say(Tone::Plain, why);
    }
    (state.return_to, state.no_queue) = (state.shown.signal.or(state.return_to), None);
    let mut fresh = Queue::default();
    (fresh.filter, fresh.grouping) = (state.queue.filter.clone(), state.queue.grouping);
    let old = (
        std::mem::take(&mut state.backlog),
        std::mem::replace(&mut state.queue, fresh),
    );
    (state.mode, state.shown) = (Mode::Loading(BTreeMap::new()), DiffPane::default());
    state.work = Work {
        next_job: state.work.next_job,
        unsaved: state.work.unsaved,
        phase: "Scanning again".into(),
        ..Work::default()
    };
    state.effects.push(Effect::Rescan(Box::new(old), change));
}

fn step_attempts(state: &mut State, by: isize) {
    let (Some(signal), Some(edit)) = (state.shown.signal, &state.shown.edit) else {
        return;
    };
    let attempts: Vec<_> = state
        .backlog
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

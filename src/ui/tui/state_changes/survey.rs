//! Verifies every open fix in the background, so that the screen can say how many are proven.

use crate::domain::triage::index::Need;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::state::{State, Survey};

/// It gives way to all work that the user has asked for, and then goes on.
pub fn keep_going(state: &mut State, is_paused: bool) {
    if state.review.is_some() || !state.running_tools.is_empty() {
        return;
    }
    if state.work.survey == Survey::Waiting {
        state.work.survey = if state.queue.count(Need::Reading) > state.settings.verify_on_open {
            Survey::OnRequest
        } else {
            Survey::Due
        };
    }
    let gives_way = is_paused || state.work.bulk.is_some();
    if state.work.survey == Survey::Running && gives_way {
        state.effects.push(Effect::CancelSurvey);
        state.work.survey = Survey::Due;
    } else if state.work.survey == Survey::Due && !gives_way && state.work.verifying.is_empty() {
        start(state);
    }
}

fn start(state: &mut State) {
    let mut signals = Vec::new();
    for entry in &state.queue.all.entries {
        // The planner verifies its own edits.
        let is_planned = state.work.planning.contains_key(&entry.signal.id);
        if entry.need() == Some(Need::Reading) && !is_planned {
            signals.push(entry.signal.id);
        }
    }
    if signals.is_empty() {
        state.work.survey = Survey::Done;
        return;
    }
    state.work.survey = Survey::Running;
    let backlog = Box::new(state.backlog.clone());
    state.effects.push(Effect::Survey(backlog, signals));
}

pub fn ended(state: &mut State, failure: Option<String>) {
    state.work.survey = Survey::Done;
    if let Some(cause) = failure {
        state.warn(cause);
    }
    // Who waits on the list of proven fixes gets the rest of them.
    if state.queue.filter == Need::Approval.filter() {
        let was_empty = state.queue.tally().total == 0;
        state.queue.take_in(&state.backlog);
        if was_empty {
            state.queue.next_open();
        }
    }
}

//! Takes in the findings of the tools that end after the queue is shown.

use crate::app::scan::Arrival;
use crate::domain::text::count;
use crate::ui::tui::state::{State, Tone};

pub fn take(state: &mut State, arrival: Arrival) {
    state.running_tools = arrival.running;
    state.notices.unchecked = arrival.unchecked;
    let found = arrival.findings.queued.len();
    let rows_above = state.queue.cursor;
    let group_size = state.settings.group_size;
    state.backlog.add_late(arrival.findings, group_size);
    state.queue.take_in(&state.backlog);
    state.work.needs_recheck = true;
    if found == 0 || matches!(state.toast, Some((Tone::Warning | Tone::Bad, _))) {
        return;
    }
    let tools = arrival.tools.join(" and ");
    let mut news = format!("{tools} added {}", count(found, "finding"));
    if state.queue.cursor > rows_above {
        news += &state
            .keys
            .fill("; {first} goes to the top, where the most urgent are");
    }
    state.say(Tone::Plain, news);
}

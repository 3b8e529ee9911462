//! Takes in the edits that an MCP client or a run has stored while the workbench was open.

use crate::app::assistant::proposals::Proposals;
use crate::domain::text::{count, list_some};
use crate::ui::tui::state::{State, Tone};

/// The cursor stays, and so does the edit under it: the next key may be meant for that one.
pub fn take(state: &mut State, mut arrived: Proposals) {
    let backlog = &state.backlog;
    arrived
        .fitting
        .retain(|new| backlog.edit(new.edit.id).is_none());
    arrived
        .unfitting
        .retain(|edit| backlog.edit(edit.id).is_none());
    if let Some(first) = arrived.fitting.first() {
        let (author, path) = (&first.edit.plan.author, &first.edit.path);
        let news = match arrived.fitting.len() {
            1 => format!(
                "{author} proposed an edit to {path}: {}",
                first.edit.plan.summary
            ),
            all => format!(
                "{} have been proposed, and are in the queue",
                count(all, "edit")
            ),
        };
        state.diff_pane.chosen = state.diff_pane.edit.as_ref().map(|edit| edit.id);
        state.diff_pane.outdated = true;
        state
            .backlog
            .enqueue(&arrived.fitting, state.settings.group_size);
        state.queue.take_in(&state.backlog);
        for target in arrived.fitting.iter().flat_map(|new| &new.edit.targets) {
            state.queue.all.learn_pattern(&state.backlog, target.id);
        }
        let paths = arrived.fitting.iter().map(|new| &new.edit.path);
        state.queue.refresh(&state.backlog, paths);
        state.say(Tone::Good, news);
    }
    if !arrived.unfitting.is_empty() {
        let paths = list_some(arrived.unfitting.iter().map(|edit| &edit.path), 3);
        state.warn(format!(
            "An edit was proposed to another version of {paths}; scan again to see it"
        ));
    }
}

//! Takes in the results that are for no one screen.

use std::sync::Arc;

use super::{arrivals, browse, bulk, decide, proposals, review, survey};
use crate::app::events::{Event, Stage};
use crate::domain::backlog::{Backlog, Recheck, Status};
use crate::domain::id::EditId;
use crate::domain::text::count;
use crate::domain::verdict::Evidence;
use crate::ui::tui::diff_view::DiffView;
use crate::ui::tui::effect::{Effect, JobId};
use crate::ui::tui::message::Message;
use crate::ui::tui::queue::{Grouping, Queue};
use crate::ui::tui::state::{Load, State, Tone};

pub fn receive(state: &mut State, message: Message) {
    match message {
        Message::Foreground(event) => take_progress(state, event),
        Message::Background(event) => take_event(state, event),
        Message::Bulk(event) => take_bulk_progress(state, event),
        Message::BulkEnded(outcome) => bulk::ended(state, outcome),
        Message::Reviewing(review) => {
            state.effects.push(Effect::Colour(review.view.clone()));
            state.settings.branch = review.name.clone();
            state.review = Some(*review);
            state.load = Load::Done;
        }
        Message::Reviewed(reviewed) => review::take(state, reviewed.0, reviewed.1),
        Message::Review(update) => review::update(state, update),
        Message::Loaded(both) => loaded(state, both.0, both.1),
        Message::Running(tools) => state.running_tools = tools,
        Message::Arrived(arrival) => arrivals::take(state, *arrival),
        Message::ScanFailed(cause) => {
            let tools = std::mem::take(&mut state.running_tools).join(" and ");
            state.notices.problem = Some(format!("{tools} did not finish: {cause}"));
            state.warn(cause);
        }
        Message::Reused if state.toast.is_none() => {
            let news = "As the last scan of this commit found it; {rescan} runs the tools again";
            state.hint(Tone::Muted, news);
        }
        Message::Surveyed(failure) => survey::ended(state, failure),
        Message::NoQueue(cause) => {
            state.load = Load::Failed(cause);
            state.after_load.opens_preview = false;
        }
        Message::Adopting(filter, said) => {
            state.queue.filter = filter;
            state.after_load.cursor = None;
            state.after_load.adopting = Some(said);
        }
        Message::Notices(notices) => state.notices = notices,
        Message::CommandsTried(problems) => {
            if let Some(first) = problems.first() {
                state.notices.problem = Some(first.clone());
            }
            state.messages.extend(problems);
        }
        Message::Saved => state.work.unsaved -= 1,
        Message::Coloured(view, colours) => {
            let own = match &mut state.review {
                Some(review) if Arc::ptr_eq(&review.view, &view) => &mut review.view,
                _ => &mut state.diff_pane.view,
            };
            DiffView::paint(own, view, colours);
        }
        Message::Verified(edits, failure) => verified(state, edits, failure),
        Message::Rechecked(outcome) => {
            state.work.rechecking = false;
            match outcome {
                Ok(rechecks) => rechecked(state, rechecks),
                Err(cause) => state.warn(cause),
            }
        }
        Message::Mended(outcome) => {
            state.work.finding_mended = false;
            match outcome {
                Ok(mended) => {
                    let paths = state.backlog.set_mended(*mended);
                    state.queue.refresh(&state.backlog, paths.iter());
                }
                Err(cause) => state.warn(cause),
            }
        }
        Message::Proposed(arrived) => proposals::take(state, arrived),
        Message::Planned(job, halt) => planned(state, job, halt),
        Message::Delivered(summary) => {
            state.say(Tone::Good, &summary);
            state.published = Some(summary);
        }
        Message::EditedOutside(draft, Ok(text)) => decide::save_draft(state, &draft, &text),
        Message::EditedOutside(_, Err(cause)) | Message::Failed(cause) => state.warn(cause),
        // The rest is for a screen that has closed since.
        _ => {}
    }
}

/// After a rescan, the filter, the grouping and the cursor are as they were.
fn loaded(state: &mut State, backlog: Backlog, queue: Queue) {
    let old = std::mem::replace(&mut state.queue, queue);
    state.backlog = backlog;
    state.load = Load::Done;
    state.work.needs_recheck = true;
    let was_arranged = !old.filter.is_empty() || old.grouping != Grouping::Priority;
    if was_arranged && let Err(cause) = browse::rearrange(state, &old.filter, old.grouping) {
        state.warn(cause);
    }
    if let Some(signal) = state.after_load.cursor.take() {
        state.queue.go_to(signal);
    }
    state.effects.push(Effect::TryCommands);
    if state.review.is_none() {
        state.effects.push(Effect::WatchProposals);
    }
}

fn verified(state: &mut State, edits: Vec<EditId>, failure: Option<String>) {
    state.work.verifying.retain(|id| !edits.contains(id));
    let Some(cause) = failure else {
        return;
    };
    for id in edits {
        let evidence = Evidence {
            reason: Some(cause.clone()),
            ..Evidence::default()
        };
        state.backlog.evidence.insert(id, evidence);
    }
    state.warn(cause);
}

fn planned(state: &mut State, job: JobId, halt: Option<String>) {
    let work = &mut state.work;
    let signals = work.jobs.remove(&job).map(|job| job.signals);
    for id in signals.unwrap_or_default() {
        let taken_over = work.jobs.values().any(|job| job.signals.contains(&id));
        if !taken_over && work.planning.remove(&id).is_some() {
            let cause = halt.as_deref().unwrap_or("no reply");
            work.failures.insert(id, cause.to_owned());
        }
    }
    if let Some(cause) = halt
        && work.halted.as_ref() != Some(&cause)
    {
        work.halted = Some(cause.clone());
        state.warn(cause);
    }
}

/// From the work that the user is waiting for.
fn take_progress(state: &mut State, event: Event) {
    match event {
        Event::Phase(label, steps) => {
            state.work.phase = label;
            state.work.progress = steps.map(|steps| (0, steps));
        }
        Event::Advance(steps) => {
            if let Some((done, _)) = &mut state.work.progress {
                *done += steps;
            }
        }
        Event::Tool(name, tool) => {
            if let Load::Running(tools) = &mut state.load {
                tools.insert(name, tool);
            }
        }
        other => take_event(state, other),
    }
}

fn take_bulk_progress(state: &mut State, event: Event) {
    match (event, &mut state.work.bulk) {
        (Event::Phase(label, steps), Some(job)) => {
            job.phase = label;
            job.progress = steps.map(|steps| (0, steps));
        }
        (Event::Advance(steps), Some(job)) => {
            if let Some((done, _)) = &mut job.progress {
                *done += steps;
            }
        }
        (other, _) => take_event(state, other),
    }
}

fn take_event(state: &mut State, event: Event) {
    match event {
        Event::Warning(text) | Event::Notice(text) => state.warn(text),
        Event::Usage(usage) if usage.requests >= state.usage.requests => state.usage = usage,
        Event::Reply(nth, reply) => {
            if let Some(review) = &mut state.review
                && review.outcome.is_none()
            {
                review::follow_stream(&mut review.stream, nth, reply);
            }
        }
        Event::Evidence(all) => {
            state.diff_pane.outdated |= all.iter().any(|(_, e)| !e.untested.is_empty());
            let edits: Vec<EditId> = all.iter().map(|(id, _)| *id).collect();
            state.backlog.evidence.extend(all);
            let index = &mut state.queue.all;
            index.note_evidence(&state.backlog, edits.into_iter());
        }
        Event::Declined(signals, reason) => {
            let declined = signals.iter().map(|id| (*id, reason.clone()));
            state.work.declined.extend(declined);
        }
        Event::Score(edit, score) => {
            state.backlog.scores.insert(edit, score);
        }
        Event::Edit(edit)
            if edit
                .targets
                .iter()
                .any(|target| state.work.planning.contains_key(&target.id)) =>
        {
            if state
                .diff_pane
                .signal
                .is_some_and(|id| edit.targets.iter().any(|target| target.id == id))
            {
                state.diff_pane.chosen = Some(edit.id);
                state.diff_pane.outdated = true;
            }
            state.add_edit(&edit);
        }
        Event::Planning(signals, Stage::Done(failure)) => {
            for id in signals.iter() {
                if state.work.planning.remove(id).is_some()
                    && let Some(cause) = &failure
                {
                    state.work.failures.insert(*id, cause.clone());
                }
            }
        }
        Event::Planning(signals, stage) => {
            for id in signals.iter() {
                let Some(planning) = state.work.planning.get_mut(id) else {
                    continue;
                };
                if let Stage::Asking { prompt, problem } = &stage {
                    planning.problem = problem.clone();
                    state.work.prompts.insert(*id, prompt.clone());
                }
                planning.stage = Some(stage.clone());
            }
        }
        _ => {}
    }
}

fn rechecked(state: &mut State, rechecks: Vec<Arc<Recheck>>) {
    let open_follow_ups = |state: &State| {
        state
            .queue
            .follow_ups
            .iter()
            .filter(|number| state.queue.all.entry(**number).status == Status::Open)
            .count()
    };
    let before = open_follow_ups(state);
    for recheck in &rechecks {
        state.backlog.set_recheck(recheck.clone());
        let path = &recheck.composed.path;
        match state
            .backlog
            .rechecks
            .get(path)
            .and_then(|recheck| recheck.broken.clone())
        {
            Some(cause) => {
                let undo = state.keys.fill("{undo} undoes");
                state.warn(format!("The approved edits break {path} ({undo}): {cause}"));
                state.work.broken.insert(path.clone(), cause);
            }
            None => {
                state.work.broken.remove(path);
            }
        }
        if let Some(idle) = state.backlog.failed_suppression(path) {
            state.warn(format!(
                "The suppression at {} does not silence {}",
                idle.place(),
                idle.rule
            ));
        }
    }
    state.work.needs_recheck = true;
    state.diff_pane.outdated = true;
    state.queue.refresh(
        &state.backlog,
        rechecks.iter().map(|recheck| &recheck.composed.path),
    );
    let has_warning = matches!(state.toast, Some((Tone::Warning, _)));
    if !has_warning && let Some(more @ 1..) = open_follow_ups(state).checked_sub(before) {
        state.say(
            Tone::Plain,
            format!(
                "That uncovered {}, now at the end of the queue",
                count(more, "follow-up")
            ),
        );
    }
}

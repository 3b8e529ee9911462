//! Takes in what the background work reports.

use std::sync::Arc;

use super::{commit, decide, editor, inspector, preview};
use crate::app::approve::BulkApproval;
use crate::app::events::{Event, Stage};
use crate::domain::backlog::{Recheck, Status};
use crate::domain::signal::SignalId;
use crate::domain::text::count;
use crate::domain::verdict::Evidence;
use crate::ui::tui::action::Action;
use crate::ui::tui::queue::Grouping;
use crate::ui::tui::reviewing::Destination;
use crate::ui::tui::state::{Confirm, Effect, Message, Mode, Page, Push, Rescan, State, Tone};

pub fn receive(state: &mut State, message: Message) {
    match (message, &mut state.mode) {
        (Message::Foreground(Event::Phase(label, steps)), _) => {
            (state.work.phase, state.work.progress) = (label, steps.map(|steps| (0, steps)))
        }
        (Message::Foreground(Event::Advance(steps)), _) => state
            .work
            .progress
            .iter_mut()
            .for_each(|(done, _)| *done += steps),
        (Message::Foreground(Event::Tool(name, tool)), Mode::Loading(tools)) => {
            tools.insert(name, tool);
        }
        (Message::Foreground(event) | Message::Background(event), _) => take_event(state, event),
        (Message::Reviewing(review), _) => {
            state.effects.push(Effect::Colour(review.sheet.clone()));
            (state.settings.branch, state.review, state.mode) =
                (review.name.clone(), Some(*review), Mode::Browse);
        }
        (Message::Reviewed(reviewed), _) => super::review::take(state, reviewed.0, reviewed.1),
        (Message::PageText(wanted, text), Mode::Page { page, .. }) if wanted == *page => {
            state.page_text = Some(text)
        }
        (Message::VerifiedAll, Mode::Waiting { .. }) => {
            state.mode = Mode::Browse;
            state.hint(
                Tone::Good,
                "Every edit there has its verdict; {filter} verdict:failed shows those that fail",
            );
        }
        (Message::Loaded(loaded), mode) => {
            if matches!(mode, Mode::Loading(_)) {
                *mode = Mode::Browse;
            }
            let (filter, grouping) = (
                std::mem::take(&mut state.queue.filter),
                state.queue.grouping,
            );
            ((state.backlog, state.queue), state.work.needs_recheck) = (*loaded, true);
            if !filter.is_empty() || !matches!(grouping, Grouping::Priority) {
                super::browse::rearrange(state, &filter, grouping)
                    .unwrap_or_else(|cause| state.warn(cause));
            }
            state
                .return_to
                .take()
                .into_iter()
                .for_each(|signal| state.queue.go_to(signal));
            state.effects.push(Effect::TryCommands);
            match state.deferred.take() {
                Some(Action::Preview) => preview::open(state, Destination::PullRequest),
                Some(action) => inspector::ask(state, action),
                None => {}
            }
        }
        (Message::Notices(notices), _) => state.notices = notices,
        (Message::CommandsTried(problems), _) => {
            state.notices.problem = problems.first().cloned().or(state.notices.problem.take());
            state.messages.extend(problems);
        }
        (Message::HeadMoved, Mode::Preview(pane)) => {
            if state.settings.no_rescan.is_some() {
                pane.push = Push::Failed(
                    "HEAD has moved; quit and run again, which carries the approvals across"
                        .to_owned(),
                );
            } else {
                state.deferred = Some(Action::Preview);
                super::browse::rescan(state, Rescan::Same);
                state.warn("HEAD has moved, so the files are scanned again".to_owned());
            }
        }
        (Message::Blamed(culprits), Mode::Preview(pane)) => pane.culprits = Some(culprits),
        (Message::Withdrawn(approval), Mode::Waiting { .. }) => {
            preview::withdrawn(state, &approval)
        }
        (Message::Bundles(bundles), _) => state
            .inspector
            .iter_mut()
            .for_each(|inspector| inspector.bundles = Some(bundles.clone())),
        (Message::Taken(edits), _) => inspector::taken(state, edits),
        (Message::BundleRechecked(outcome), _) => inspector::rechecked(state, outcome),
        (Message::Stats(stats), _) => state.stats = Some(*stats),
        (Message::NoQueue(cause), _) => {
            state.no_queue = Some(cause);
            if let Some(action) = state
                .deferred
                .take()
                .filter(|action| *action != Action::Preview)
            {
                inspector::ask(state, action);
            }
        }
        (Message::Saved, _) => state.work.unsaved -= 1,
        (Message::Coloured(sheet, colours), mode) => {
            let in_preview = if let Mode::Preview(pane) = mode {
                Some(&mut pane.sheet)
            } else {
                None
            };
            if let Some(own) = [
                Some(&mut state.shown.sheet),
                in_preview,
                state.review.as_mut().map(|review| &mut review.sheet),
                state
                    .inspector
                    .as_mut()
                    .and_then(|i| i.opened.as_mut())
                    .map(|opened| &mut opened.sheet),
            ]
            .into_iter()
            .flatten()
            .find(|own| Arc::ptr_eq(own, &sheet))
            {
                drop(sheet);
                Arc::make_mut(own)
                    .lines
                    .iter_mut()
                    .zip(colours)
                    .for_each(|(line, colours)| line.colours = colours);
            }
        }
        (Message::Verified(edits, outcome), _) => {
            state.work.verifying.retain(|id| !edits.contains(id));
            if let Err(cause) = outcome {
                state.backlog.evidence.extend(edits.into_iter().map(|id| {
                    (
                        id,
                        Evidence {
                            reason: Some(cause.clone()),
                            ..Evidence::default()
                        },
                    )
                }));
                state.warn(cause);
            }
        }
        (Message::Rechecked(outcome), _) => {
            state.work.rechecking = false;
            outcome
                .map(|rechecks| rechecked(state, rechecks))
                .unwrap_or_else(|cause| state.warn(cause));
        }
        (Message::Planned(job, halt), _) => {
            let signals = state
                .work
                .jobs
                .remove(&job)
                .map(|job| job.signals)
                .unwrap_or_default();
            let taken_over =
                |id: &SignalId| state.work.jobs.values().any(|job| job.signals.contains(id));
            for id in signals
                .into_iter()
                .filter(|id| !taken_over(id))
                .collect::<Vec<_>>()
            {
                if state.work.planning.remove(&id).is_some() {
                    state
                        .work
                        .failures
                        .insert(id, halt.clone().unwrap_or_else(|| "no reply".to_owned()));
                }
            }
            if let Some(cause) = halt.filter(|cause| state.work.halted.as_ref() != Some(cause)) {
                state.work.halted = Some(cause.clone());
                state.warn(cause);
            }
        }
        (Message::Estimated(jobs, estimate), Mode::Waiting { .. }) => {
            state.mode = Mode::Confirm(Confirm::Ask { jobs, estimate })
        }
        (Message::Settled(signals, approval), &mut Mode::Waiting { then_preview }) => {
            settled(state, &signals, &approval);
            if then_preview {
                preview::open(
                    state,
                    state
                        .review
                        .as_ref()
                        .map_or(Destination::PullRequest, |review| review.destination),
                );
            }
        }
        (Message::Previewed(preview, sheet), Mode::Preview(pane)) => {
            (pane.preview, pane.sheet) = (Some(*preview), sheet.clone());
            state.effects.push(Effect::Colour(sheet));
        }
        (Message::Checked(checked), Mode::Preview(pane)) => {
            (pane.preview, pane.checked) = (Some(checked.preview().clone()), Some(checked));
            if pane.push == Push::Queued {
                preview::push(state, false);
            }
        }
        (Message::Delivered(words), mode) => {
            match mode {
                Mode::Preview(pane) => pane.push = Push::Done(words.clone()),
                _ => {
                    *mode = Mode::Browse;
                    state.say(Tone::Good, &words);
                }
            }
            state.published = Some(words);
        }
        (Message::Failed(cause), Mode::Preview(pane)) => {
            pane.push = Push::Failed(cause.clone());
            state.messages.push(cause);
        }
        (Message::Failed(cause), Mode::Waiting { .. }) => {
            state.mode = Mode::Browse;
            state.warn(cause);
        }
        (Message::EditedOutside(draft, Ok(text)), _) => editor::save(state, &draft, &text),
        (Message::EditedOutside(_, Err(cause)) | Message::Failed(cause), _) => state.warn(cause),
        // The rest is input, or the late result of something that was cancelled.
        _ => {}
    }
}

fn take_event(state: &mut State, event: Event) {
    match event {
        Event::Warning(text) | Event::Notice(text) => state.warn(text),
        Event::Usage(usage) if usage.requests >= state.usage.requests => state.usage = usage,
        Event::Reply(nth, reply) => {
            let asked = matches!(
                state.mode,
                Mode::Page {
                    page: Page::Answer,
                    ..
                }
            );
            if let Some(review) = state
                .review
                .as_mut()
                .filter(|review| asked || review.outcome.is_none())
            {
                // Of several replies that stream at once, one is followed to its end.
                if review
                    .stream
                    .as_ref()
                    .is_none_or(|(followed, _)| *followed == nth)
                {
                    review.stream = reply.map(|reply| (nth, reply));
                }
            }
        }
        Event::Evidence(all) => state.backlog.evidence.extend(all),
        Event::Score(edit, score) => drop(state.backlog.scores.insert(edit, score)),
        Event::Edit(edit)
            if edit
                .targets
                .iter()
                .any(|target| state.work.planning.contains_key(&target.id)) =>
        {
            if state
                .shown
                .signal
                .is_some_and(|id| edit.targets.iter().any(|target| target.id == id))
            {
                (state.shown.chosen, state.shown.outdated) = (Some(edit.id), true);
            }
            state.add_edit(&edit);
        }
        Event::Planning(signals, Stage::Done(failure)) => {
            for id in signals
                .iter()
                .filter(|id| state.work.planning.remove(id).is_some())
                .collect::<Vec<_>>()
            {
                state
                    .work
                    .failures
                    .extend(failure.clone().map(|cause| (*id, cause)));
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
            None => drop(state.work.broken.remove(path)),
        }
        if let Some(idle) = state.backlog.failed_suppression(path) {
            state.warn(format!(
                "The suppression at {} does not silence {}",
                idle.place(),
                idle.rule
            ));
        }
    }
    (state.work.needs_recheck, state.shown.outdated) = (true, true);
    state.queue.refresh(
        &state.backlog,
        rechecks.iter().map(|recheck| &recheck.composed.path),
    );
    if let Some(more @ 1..) = open_follow_ups(state).checked_sub(before).filter(|_| {
        state
            .toast
            .as_ref()
            .is_none_or(|(tone, _)| *tone != Tone::Warning)
    }) {
        state.say(
            Tone::Plain,
            format!(
                "That uncovered {}, now at the end of the queue",
                count(more, "follow-up")
            ),
        );
    }
}

fn settled(state: &mut State, signals: &[SignalId], approval: &BulkApproval) {
    state.mode = Mode::Browse;
    if let Some(record) = approval.apply(&mut state.backlog) {
        commit(state, record);
    }
    state.queue.unmark();
    state
        .messages
        .extend(approval.held_back.iter().take(200).map(|(edit, cause)| {
            format!(
                "{} at {} was left open: {cause}",
                edit.first_target().rule,
                edit.first_target().place()
            )
        }));
    let left = signals
        .iter()
        .filter(|id| state.backlog.status(**id) == Status::Open)
        .count();
    let left = if left > 0 {
        format!("; {left} left open, with no verified fix")
    } else {
        String::new()
    };
    let tone = if approval.approved.is_empty() {
        Tone::Warning
    } else {
        Tone::Good
    };
    state.say(
        tone,
        format!("Approved {}{left}", count(approval.approved.len(), "edit")),
    );
    if !approval.approved.is_empty() {
        signals
            .last()
            .into_iter()
            .for_each(|last| state.queue.go_to(*last));
        decide::move_on(state);
    }
}

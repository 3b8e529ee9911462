//! The unattended form of the workbench: plan, verify, and approve by a policy.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use anyhow::Result;

use crate::app::approve::{self, Policy};
use crate::app::events::Events;
use crate::app::plan::{self, PlanRequest, Planned};
use crate::app::verify;
use crate::app::workspace::Workspace;
use crate::domain::backlog::{Backlog, Status};
use crate::domain::edit::FileEdit;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::{count, list_some};
use crate::infra::llm::Failure;

#[derive(Default)]
pub struct Fixed {
    /// In queue order, with follow-ups last.
    pub edits: Vec<Arc<FileEdit>>,
    /// Signals that got no edit, and why.
    pub failures: Vec<(Vec<SignalId>, String)>,
    /// The signals among those that the model would leave as they are, and its reason.
    pub declined: HashMap<SignalId, String>,
    /// Set when the model could not be used at all.
    pub model_failure: Option<String>,
}

pub async fn fix(
    workspace: &Workspace,
    backlog: &mut Backlog,
    policy: Option<Policy>,
    use_model: bool,
    events: &Events,
) -> Result<Fixed> {
    let mut fixed = Fixed::default();
    let queued: Vec<SignalId> = backlog.queued().map(|signal| signal.id).collect();
    if !queued.is_empty() {
        events.phase("Trying the commands on the base", None);
        for problem in verify::commands::problems(&workspace.checker).await? {
            events.warn(problem);
        }
    }
    approve::refresh(workspace, backlog).await?;
    // The tools go first: they are free, and may take other findings with them.
    approve(workspace, backlog, &queued, policy, events).await?;
    close_mended(workspace, backlog).await?;
    let has_model = workspace.config.llm.name().is_some();
    if use_model && has_model && ask_model(workspace, backlog, &mut fixed, events).await? {
        approve(
            workspace,
            backlog,
            &queued,
            policy.filter(|policy| *policy != Policy::Safe),
            events,
        )
        .await?;
        close_mended(workspace, backlog).await?;
    }
    let in_scope = |signal: &&Arc<Signal>| {
        backlog.status(signal.id) == Status::Approved || workspace.selection.admits(signal)
    };
    let signals: Vec<SignalId> = queued
        .iter()
        .copied()
        .chain(
            backlog
                .follow_ups()
                .filter(in_scope)
                .map(|signal| signal.id),
        )
        .collect();
    let mut seen = std::collections::HashSet::new();
    for id in signals
        .into_iter()
        .filter(|id| backlog.status(*id) != Status::FixedByOtherEdit)
    {
        let edits = backlog
            .attempts(id)
            .filter(|edit| backlog.decisions.is_approved(edit))
            .chain(backlog.current(id));
        fixed
            .edits
            .extend(edits.filter(|edit| seen.insert(edit.id)).cloned());
    }
    workspace.store.save_edits(
        &fixed
            .edits
            .iter()
            .filter(|edit| !backlog.decisions.is_approved(edit))
            .cloned()
            .collect::<Vec<_>>(),
    )?;
    approve::verify_missing(workspace, backlog, &fixed.edits, events).await?;
    let told: std::collections::HashSet<SignalId> = fixed
        .failures
        .iter()
        .flat_map(|(ids, _)| ids.iter().copied())
        .collect();
    for group in backlog.groups.iter() {
        let left = group.signals.iter().filter(|s| {
            backlog.status(s.id) == Status::Open
                && backlog.current(s.id).is_none()
                && !told.contains(&s.id)
        });
        for run in left
            .collect::<Vec<_>>()
            .chunk_by(|a, b| a.view_only() == b.view_only())
        {
            let no_model = if use_model {
                plan::NO_MODEL
            } else {
                "the tool has no fix for it, and --no-llm was given"
            };
            fixed.failures.push((
                run.iter().map(|signal| signal.id).collect(),
                run[0].view_only().unwrap_or(no_model).to_owned(),
            ));
        }
    }
    next_steps(workspace, &fixed, events);
    let evidence = fixed
        .edits
        .iter()
        .filter_map(|edit| backlog.evidence.get(&edit.id));
    let causes = evidence.filter_map(|evidence| evidence.no_coverage.as_ref());
    for cause in BTreeSet::from_iter(causes) {
        events.send(crate::app::events::Event::Notice(format!(
            "it is not known whether the tests run the changed lines: {cause}"
        )));
    }
    Ok(fixed)
}

/// Says which edits the project did not ask for, and offers its tests.
fn next_steps(workspace: &Workspace, fixed: &Fixed, events: &Events) {
    let checker = &workspace.checker;
    let mut extras: Vec<&str> = fixed
        .edits
        .iter()
        .map(|edit| &*edit.first_target().tool)
        .collect();
    extras.retain(|tool| checker.is_extra(tool));
    if !extras.is_empty() {
        let edits = count(extras.len(), "edit");
        let tools = list_some(BTreeSet::from_iter(extras), 9);
        events.warn(format!(
            "{edits} from extras, which this project does not use: {tools}; --no-extras leaves \
             them out"
        ));
    }
    if let Some(tests) = checker.finder.test_command_to_offer()
        && !fixed.edits.is_empty()
    {
        events.send(crate::app::events::Event::Notice(tests.offer()));
    }
}

async fn approve(
    workspace: &Workspace,
    backlog: &mut Backlog,
    signals: &[SignalId],
    policy: Option<Policy>,
    events: &Events,
) -> Result<()> {
    let Some(policy) = policy else { return Ok(()) };
    let waiting: Vec<SignalId> = signals
        .iter()
        .copied()
        .chain(
            backlog
                .follow_ups()
                .filter(|s| workspace.selection.admits(s))
                .map(|s| s.id),
        )
        .collect();
    let approval =
        approve::bulk_approve(workspace, backlog.clone(), &waiting, policy, events).await?;
    for (edit, cause) in &approval.held_back {
        events.warn(format!(
            "{} at {} is left for you to decide: {cause}",
            edit.first_target().rule,
            edit.first_target().place()
        ));
    }
    approval
        .apply(backlog)
        .map_or(Ok(()), |record| workspace.store.append(&record))
}

/// What the approved edits mend in other files needs no fix of its own.
async fn close_mended(workspace: &Workspace, backlog: &mut Backlog) -> Result<()> {
    if !backlog.is_mended_outdated() {
        return Ok(());
    }
    let open = backlog.groups.iter().filter(|group| {
        let mut statuses = group.signals.iter().map(|signal| backlog.status(signal.id));
        statuses.any(|status| matches!(status, Status::Open | Status::FixedByOtherEdit))
    });
    let open: Vec<_> = open.cloned().collect();
    let files = backlog.approved_files();
    backlog.set_mended(verify::mended::mended(&workspace.checker, &files, &open).await?);
    Ok(())
}

/// A job for those of the signals that have no fix yet.
pub fn job<'a>(
    backlog: &Backlog,
    signals: impl IntoIterator<Item = &'a Arc<Signal>>,
) -> PlanRequest {
    let signals: Vec<_> = signals
        .into_iter()
        .filter(|signal| backlog.needs_fix(signal))
        .filter_map(|signal| backlog.fix_base(signal))
        .collect();
    let lessons = signals.first().map(|(_, signal)| backlog.lessons(signal));
    PlanRequest {
        signals,
        lessons: lessons.unwrap_or_default(),
        ..PlanRequest::default()
    }
}

/// Whether any edit came of it.
async fn ask_model(
    workspace: &Workspace,
    backlog: &mut Backlog,
    fixed: &mut Fixed,
    events: &Events,
) -> Result<bool> {
    let mut tasks = Vec::new();
    for job in backlog
        .groups
        .iter()
        .map(|group| job(backlog, &group.signals))
        .filter(|job| !job.signals.is_empty())
    {
        tasks.extend(plan::tasks(workspace, &job).await?);
    }
    if tasks.is_empty() {
        return Ok(false);
    }
    let estimate = plan::estimate(workspace, &tasks);
    let cap = workspace.config.llm.max_total_tokens;
    events.send(crate::app::events::Event::Notice(format!(
        "asking the model for {}: an estimated {}, with a cap of {cap}",
        count(tasks.len(), "fix"),
        estimate.label()
    )));
    events.phase("Asking the model", Some(tasks.len()));
    let all = plan::plan_all(workspace, tasks, events).await?;
    fixed.model_failure = model_failure(&all);
    if let Some(Failure::Spent(message)) = all.iter().find_map(|p| {
        p.failure
            .as_ref()
            .filter(|f| matches!(f, Failure::Spent(_)))
    }) && fixed.model_failure.is_none()
    {
        events.warn(message);
    }
    let any = all.iter().any(|planned| !planned.attempts.is_empty());
    for planned in all {
        if let Some(reason) = &planned.declined {
            let signals = planned.signals.iter();
            fixed
                .declined
                .extend(signals.map(|id| (*id, reason.clone())));
        }
        fixed.failures.extend(
            planned
                .failure()
                .map(|cause| (planned.signals.to_vec(), cause)),
        );
        backlog.scores.extend(
            planned
                .attempts
                .last()
                .map(|(edit, _)| edit.id)
                .zip(planned.score),
        );
        for (edit, evidence) in planned.attempts {
            backlog.evidence.insert(edit.id, evidence);
            backlog.add_edit(edit);
        }
    }
    Ok(any)
}

/// A refused key, or no reply to any request.
pub fn model_failure(all: &[Planned]) -> Option<String> {
    let mut failures = all.iter().filter_map(|planned| planned.failure.as_ref());
    let unanswered = all.iter().all(|planned| {
        planned.attempts.is_empty() && planned.refusal.is_none() && planned.declined.is_none()
    });
    let fatal = failures.clone().find(|failure| failure.is_fatal());
    let failure = if unanswered {
        fatal.or(failures.next())
    } else {
        fatal
    };
    failure.map(|failure| failure.message().to_owned())
}

//! Adopts a rule: shows what it would find, switches it on, and settles its findings.

mod config;
mod probe;

use std::sync::Arc;

use anyhow::{Result, bail};

use crate::app::approve::{self, Policy};
use crate::app::events::Events;
use crate::app::fix::{self, Fixed};
use crate::app::scan::{self, Scanned};
use crate::app::workspace::{Project, Workspace};
use crate::app::{adoptions, carry, suppress};
use crate::domain::backlog::{Backlog, Status};
use crate::domain::edit::{Candidate, FileEdit};
use crate::domain::signal::SignalId;
use crate::domain::text::count;
use crate::domain::triage::{Adoptions, Extras};
use crate::domain::verdict::Verdict;

pub use config::{baseline_the_rest, turn_off};
pub use probe::Adoption;

/// What becomes of the findings that get no fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    Leave,
    Suppress,
    Baseline,
}

/// Runs the tools with the rules on. With `keep`, the config edits then wait in the queue.
pub async fn propose(
    mut project: Project,
    rules: &[String],
    keep: bool,
    events: &Events,
) -> Result<Vec<Adoption>> {
    let selection = &mut project.run_options.selection;
    if !selection.rules.is_empty() {
        bail!("--rule does not apply here: name the rules after `adopt`");
    }
    selection.extras = Extras::OnRequest;
    selection.adoptions = Adoptions::Approved;
    let workspace = project.open(&Default::default(), events).await?;
    let mut backlog = workspace.empty_backlog()?;
    let displaced = workspace.restore(&mut backlog, &[])?;
    let carried = carry::carry(&workspace, &mut backlog, displaced, events).await?;
    let all = probe::probe(&workspace, &backlog, rules, events).await?;
    if !keep {
        return Ok(all);
    }
    carried.save(&workspace)?;
    let by_hand = all.iter().filter(|adoption| adoption.by_hand.is_some());
    let by_hand: Vec<_> = by_hand.map(|adoption| adoption.setting.clone()).collect();
    adoptions::remember_by_hand(&workspace.store, &workspace.checker.checkout, &by_hand)?;
    for adoption in &all {
        offer(&workspace, &mut backlog, &adoption.edits)?;
    }
    Ok(all)
}

/// Stores edits as undecided, though the same ones may once have been rejected.
fn offer(workspace: &Workspace, backlog: &mut Backlog, edits: &[Candidate]) -> Result<()> {
    backlog.enqueue(edits, workspace.config.plan.group_size.get());
    for Candidate { edit, .. } in edits {
        workspace.store.save_edits(std::slice::from_ref(edit))?;
        if let Some(record) = backlog.reopen(edit) {
            workspace.store.append(&record)?;
        }
    }
    Ok(())
}

pub struct Adopted {
    pub workspace: Workspace,
    pub backlog: Backlog,
    pub fixed: Fixed,
    /// How many of the rules' findings have no approved edit, and are not in the baseline.
    pub open: usize,
}

/// As `fix`, for the findings of these rules. A policy approves the config edits and the rest too.
pub async fn settle(
    mut project: Project,
    adoptions: &[Adoption],
    (policy, use_model, rest): (Option<Policy>, bool, Rest),
    events: &Events,
) -> Result<Adopted> {
    // They have been told once.
    project.warnings.clear();
    let selection = &mut project.run_options.selection;
    selection.extras = Extras::OnRequest;
    selection.adoptions = Adoptions::AlsoUndecided;
    selection.rules = adoptions.iter().flat_map(Adoption::codes).collect();
    if selection.rules.is_empty() {
        selection.limit = Some(0);
    }
    let Scanned {
        workspace,
        mut backlog,
        mut carried,
        ..
    } = scan::scan(project, Vec::new(), events).await?;
    carried.begin_deciding(&workspace, &backlog, events)?;
    let mut fixed = fix::fix(&workspace, &mut backlog, policy, use_model, events).await?;

    let mut edits: Vec<Candidate> = adoptions
        .iter()
        .flat_map(|adoption| adoption.edits.clone())
        .collect();
    if rest == Rest::Suppress {
        suppress_the_rest(&workspace, &mut backlog, &mut fixed, policy, events).await?;
    }
    let mut open = open_findings(&workspace, &backlog).len();
    if rest == Rest::Baseline && open > 0 {
        let settings: Vec<_> = adoptions
            .iter()
            .map(|adoption| adoption.setting.clone())
            .collect();
        edits.extend(baseline_the_rest(&workspace, &backlog, &settings).await?);
        open = 0;
    }
    offer(&workspace, &mut backlog, &edits)?;
    let edits: Vec<Arc<FileEdit>> = edits.into_iter().map(|candidate| candidate.edit).collect();
    approve::verify_missing(&workspace, &mut backlog, &edits, events).await?;
    if policy.is_some() {
        for edit in &edits {
            let record = backlog.swap(edit);
            workspace.store.append(&record)?;
        }
    }
    fixed.edits.splice(..0, edits);
    Ok(Adopted {
        workspace,
        backlog,
        fixed,
        open,
    })
}

fn open_findings(workspace: &Workspace, backlog: &Backlog) -> Vec<SignalId> {
    let follow_ups = backlog
        .follow_ups()
        .filter(|signal| workspace.selection.admits(signal));
    let all = backlog
        .queued()
        .chain(follow_ups)
        .filter(|signal| signal.is_finding());
    let is_open = |id: &SignalId| matches!(backlog.status(*id), Status::Open | Status::Rejected);
    all.map(|signal| signal.id).filter(is_open).collect()
}

/// With no policy nothing is approved, so the rest is what has no verified fix.
async fn suppress_the_rest(
    workspace: &Workspace,
    backlog: &mut Backlog,
    fixed: &mut Fixed,
    policy: Option<Policy>,
    events: &Events,
) -> Result<()> {
    let mut rest = open_findings(workspace, backlog);
    if policy.is_none() {
        let verdicts = backlog.verdicts();
        rest.retain(|id| {
            verdicts
                .get(id)
                .is_none_or(|(_, evidence)| evidence.verdict != Verdict::Verified)
        });
    }
    let suppressed = suppress::suppress_all(workspace, backlog.clone(), &rest, events).await?;
    let edits = &suppressed.approval.approved;
    if policy.is_none() {
        workspace.store.save_edits(edits)?;
        for edit in edits {
            backlog.add_edit(edit.clone());
        }
    } else if let Some(record) = suppressed.approval.apply(backlog) {
        workspace.store.append(&record)?;
    }
    approve::verify_missing(workspace, backlog, edits, events).await?;

    let rest: std::collections::HashSet<SignalId> = rest.into_iter().collect();
    for (signals, _) in &mut fixed.failures {
        signals.retain(|id| !rest.contains(id));
    }
    fixed.failures.retain(|(signals, _)| !signals.is_empty());
    if !suppressed.left.is_empty() {
        events.warn(format!(
            "{} could not be suppressed",
            count(suppressed.left.len(), "finding")
        ));
    }
    for (signal, cause) in suppressed.left {
        fixed.failures.push((vec![signal.id], cause));
    }
    fixed.edits.extend(suppressed.approval.approved);
    Ok(())
}

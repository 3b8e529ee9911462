//! The one gate that every way out passes: the project's own tools, on the exact tree.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Result, bail};

use super::{Preview, Share, blame};
use crate::app::approve;
use crate::app::checker::Checker;
use crate::app::events::Events;
use crate::app::verify::final_check::{Cause, Checks, FinalCheck, final_check};
use crate::app::workspace::Workspace;
use crate::domain::backlog::Backlog;
use crate::domain::edit::{EditedFile, FileEdit};
use crate::domain::text::{count, list_some};
use crate::infra::scratch::Overlay;
use crate::infra::tools::{Role, Tool};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Commit,
    WorkingTree,
}

/// A preview whose exact tree has been checked. Only this can be delivered.
#[derive(Clone, Debug)]
pub struct Checked {
    preview: Preview,
    check: FinalCheck,
    target: Target,
}

/// An edit that the final check fails with, and passes without.
#[derive(Clone, Debug)]
pub struct Culprit {
    pub edit: Arc<FileEdit>,
    pub reason: String,
}

impl Checked {
    pub(super) fn warn_of_notes(&self, events: &Events) {
        if self.target == Target::Commit {
            for note in &self.preview.notes {
                events.warn(note);
            }
        }
    }

    pub fn preview(&self) -> &Preview {
        &self.preview
    }

    pub fn check(&self) -> &FinalCheck {
        &self.check
    }

    pub fn passes(&self) -> bool {
        self.check.faults.is_empty()
    }

    /// Whether leaving out edits could fix some fault.
    pub fn blames_edits(&self) -> bool {
        self.check
            .faults
            .iter()
            .any(|fault| fault.cause != Cause::Setup)
    }

    /// What to deliver, unless the check has failed and is not overruled.
    pub fn permit(&self, force: bool) -> Result<&Preview> {
        if !self.passes() && !force {
            bail!(self.refusal(&[]));
        }
        Ok(&self.preview)
    }

    pub(super) fn refusal(&self, culprits: &[Culprit]) -> String {
        let (done, verb) = match self.target {
            Target::Commit => ("pushed", "pushes"),
            Target::WorkingTree => ("written", "writes"),
        };
        let objection = self.check.objection().unwrap_or_default();
        let mut message = format!("the final check failed, so nothing was {done}: {objection}");
        if culprits.is_empty() {
            return format!("{message}\n--force {verb} anyway");
        }
        message += &format!("\n{} at fault:", count(culprits.len(), "edit"));
        for culprit in culprits {
            message += &format!("\n  {}: {}", culprit.edit.label(), culprit.reason);
        }
        let command = if self.target == Target::Commit {
            "pr"
        } else {
            "apply"
        };
        format!(
            "{message}\n`fixdeck {command} --drop-failing` leaves out what is at fault and goes \
             on; --force {verb} anyway"
        )
    }
}

/// The checkout that a tree is checked on, and what checks it.
pub(super) struct Gate<'a> {
    workspace: &'a Workspace,
    /// For a commit on uncommitted work: the files that stay behind must not be seen.
    head: Option<Checker>,
    ci_commands: Vec<Tool>,
}

impl<'a> Gate<'a> {
    pub async fn open(workspace: &'a Workspace, target: Target) -> Result<Self> {
        let mut head = None;
        if target == Target::Commit && !workspace.base.uncommitted.is_empty() {
            let config = &workspace.config;
            let selection = &workspace.selection;
            let tree = &workspace.base.head;
            let tools_disabled = workspace.checker.tools_disabled;
            head = Some(
                Checker::open(
                    &workspace.repo,
                    tree,
                    config,
                    selection,
                    &Default::default(),
                    tools_disabled,
                )
                .await?,
            );
        }
        let checker = head.as_ref().unwrap_or(&workspace.checker);
        let ci_commands = checker.finder.ci_commands(&checker.checkout)?;
        Ok(Self {
            workspace,
            head,
            ci_commands,
        })
    }

    pub fn checker(&self) -> &Checker {
        self.head.as_ref().unwrap_or(&self.workspace.checker)
    }

    /// The project's tools, whatever was selected, and those whose findings the edits fix.
    pub async fn checks(&self, edits: &[Arc<FileEdit>]) -> Result<Checks<'_>> {
        let checker = self.checker();
        let targets = edits.iter().flat_map(|edit| &edit.targets);
        let named: BTreeSet<&str> = targets.map(|target| &*target.tool).collect();
        let mut tools = Vec::new();
        for tool in checker.all_tools().await? {
            let is_named =
                named.contains(&*tool.name) || self.workspace.selection.names_tool(&tool.name);
            let is_missed = match tool.role {
                Role::Project | Role::TestCommand => true,
                Role::Assumed => is_named,
                Role::Extra => false,
            };
            if (is_named || checker.is_of_the_project(tool))
                && (tool.program.is_some() || is_missed)
            {
                tools.push(tool);
            }
        }
        Ok(Checks {
            tools,
            commands: self.ci_commands.iter().collect(),
            accepted: self.workspace.accepted_doubts()?,
        })
    }
}

pub async fn check(
    workspace: &Workspace,
    mut preview: Preview,
    target: Target,
    events: &Events,
) -> Result<Checked> {
    let gate = Gate::open(workspace, target).await?;
    let mut overlay = Overlay::new();
    for (path, _, after) in &preview.files {
        overlay.insert(path.clone(), after.clone());
    }
    let checks = gate.checks(&preview.edits).await?;
    let mut check = final_check(gate.checker(), &checks, &overlay, events).await?;
    let others = gate.checker().finder.project.not_built_in();
    if !others.is_empty() && checks.commands.is_empty() {
        check
            .unchecked
            .push(format!("not run: {}", list_some(&others, 3)));
    }
    if target == Target::Commit {
        preview.verify_missing(workspace, events).await?;
    }
    if check.faults.is_empty() {
        check.untested = preview.untested();
    }
    if target == Target::Commit {
        preview.body = preview.describe(workspace, Some(&check));
    }
    Ok(Checked {
        preview,
        check,
        target,
    })
}

pub async fn culprits(
    workspace: &Workspace,
    checked: &Checked,
    events: &Events,
) -> Result<Vec<Culprit>> {
    if !checked.blames_edits() {
        return Ok(Vec::new());
    }
    let gate = Gate::open(workspace, checked.target).await?;
    blame::find(
        workspace,
        &gate,
        &checked.preview,
        &checked.check.faults,
        events,
    )
    .await
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Deliver in spite of the final check.
    pub force: bool,
    /// Withdraw the approvals at fault, and deliver the rest.
    pub drop_failing: bool,
    /// Store no withdrawal.
    pub dry_run: bool,
    /// Whether uncommitted work may go along in a commit.
    pub worktree: bool,
}

/// What passed the gate, and the edits that had to be left out.
pub struct Passed {
    pub checked: Checked,
    pub dropped: Vec<Culprit>,
}

/// Takes the approved edits through the gate, for a command that nobody attends.
pub async fn pass(
    workspace: &Workspace,
    backlog: &mut Backlog,
    share: &Share,
    target: Target,
    options: Options,
    events: &Events,
) -> Result<Passed> {
    let mut dropped: Vec<Culprit> = Vec::new();
    loop {
        let checked = check_files(
            workspace,
            &share.files(backlog)?,
            share,
            target,
            options,
            events,
        )
        .await?;
        if checked.passes() || options.force && !options.drop_failing {
            checked.warn_of_notes(events);
            return Ok(Passed { checked, dropped });
        }
        let culprits = culprits(workspace, &checked, events).await?;
        if culprits.is_empty() && options.force {
            checked.warn_of_notes(events);
            return Ok(Passed { checked, dropped });
        }
        // Nothing is withdrawn for a tree that would be refused all the same.
        let is_stuck = checked
            .check
            .faults
            .iter()
            .any(|fault| fault.cause == Cause::Setup);
        if !options.drop_failing || culprits.is_empty() || is_stuck && !options.force {
            bail!(checked.refusal(&culprits));
        }
        dropped.extend(withdraw(workspace, backlog, &culprits, options, events).await?);
    }
}

/// Takes back these approvals, and returns all that is no longer approved.
pub(super) async fn withdraw(
    workspace: &Workspace,
    backlog: &mut Backlog,
    culprits: &[Culprit],
    options: Options,
    events: &Events,
) -> Result<Vec<Culprit>> {
    let reasons = culprit_reasons(culprits);
    let withdrawal = approve::withdraw(workspace, backlog.clone(), &reasons, events).await?;
    if let Some(record) = withdrawal.apply(backlog)
        && !options.dry_run
    {
        let _lock = workspace
            .store
            .lock("decide", "leaving out failing edits")?;
        workspace.store.append(&record)?;
    }
    let mut dropped = Vec::new();
    for (edit, reason) in withdrawal.held_back {
        events.warn(format!(
            "left out, and open again: {}: {reason}",
            edit.label()
        ));
        dropped.push(Culprit { edit, reason });
    }
    Ok(dropped)
}

pub fn culprit_reasons(culprits: &[Culprit]) -> Vec<(Arc<FileEdit>, String)> {
    let pair = |culprit: &Culprit| (culprit.edit.clone(), culprit.reason.clone());
    culprits.iter().map(pair).collect()
}

/// As `pass`, for edits that nobody has approved, so that there is nothing to withdraw.
pub async fn pass_unapproved(
    workspace: &Workspace,
    edited_files: &[EditedFile],
    target: Target,
    options: Options,
    events: &Events,
) -> Result<Checked> {
    let checked = check_files(
        workspace,
        edited_files,
        &Share::All,
        target,
        options,
        events,
    )
    .await?;
    if !checked.passes() && !options.force {
        let culprits = culprits(workspace, &checked, events).await?;
        let at_fault = list_some(culprits.iter().map(|culprit| culprit.edit.label()), 20);
        if at_fault.is_empty() {
            bail!(checked.refusal(&[]));
        }
        bail!(
            "{}\nAt fault: {at_fault}. The edits wait in the workbench",
            checked.refusal(&[])
        );
    }
    checked.warn_of_notes(events);
    Ok(checked)
}

async fn check_files(
    workspace: &Workspace,
    edited_files: &[EditedFile],
    share: &Share,
    target: Target,
    options: Options,
    events: &Events,
) -> Result<Checked> {
    events.phase("Composing", None);
    let preview = super::preview(workspace, edited_files, share).await?;
    if target == Target::Commit && !preview.uncommitted.is_empty() && !options.worktree {
        bail!(
            "the edits build on uncommitted work in {}; commit it first, or pass --worktree to \
             push it too",
            list_some(&preview.uncommitted, 5)
        );
    }
    check(workspace, preview, target, events).await
}

//! From a run to a person: its bundle, its edits in the queue, and runs that were made elsewhere.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::app::events::Events;
use crate::app::workspace::Workspace;
use crate::domain::backlog::Refusal;
use crate::domain::edit::Candidate;
use crate::domain::escalation::{Run, Stage, edits};
use crate::domain::text::{count, list_some};
use crate::infra::bundle::{self, Bundle};

/// How deep `import` looks. A CI job's artifacts, or another clone's `.git`, are within it.
const IMPORT_DEPTH: usize = 7;

pub struct FinishedRun {
    pub quarantine: Option<PathBuf>,
    /// The folder that `import` takes, if one was written.
    pub result: Option<PathBuf>,
    pub edits: Vec<Candidate>,
    /// Only a run that succeeded has its edits applied or pushed with nobody reading them.
    pub can_deliver: bool,
}

/// Writes what a finished run leaves behind. Doing it twice changes nothing.
pub fn conclude(
    workspace: &Workspace,
    run: &Run,
    output: Option<&Path>,
    events: &Events,
) -> Result<FinishedRun> {
    let home = workspace.config.quarantine_dir(&workspace.repo);
    let mut quarantine = None;
    if !run.succeeded() {
        let folder = bundle::write(&home, run)?;
        workspace
            .store
            .set_quarantine_path(&run.metadata.run_id, &folder)?;
        quarantine = Some(folder);
    }
    let result = if let Some(parent) = output {
        Some(bundle::write(parent, run)?)
    } else if run.succeeded() && run.metadata.shard.is_some() {
        Some(bundle::write(&home.join("results"), run)?)
    } else {
        quarantine.clone()
    };
    let edits = match run.best() {
        Some(best) => queue(workspace, run, best, events)?,
        None => Vec::new(),
    };
    workspace.remember_base()?;
    Ok(FinishedRun {
        quarantine,
        result,
        can_deliver: run.succeeded() && !edits.is_empty(),
        edits,
    })
}

/// Puts a stage's edits in the workbench's queue, for the files that are as the run found them.
pub fn queue(
    workspace: &Workspace,
    run: &Run,
    stage: &Stage,
    events: &Events,
) -> Result<Vec<Candidate>> {
    let mut fitting = Vec::new();
    let mut moved_on = Vec::new();
    for candidate in edits::of(run, stage) {
        if workspace.checker.checkout.base(&candidate.edit.path)? == candidate.under.base {
            fitting.push(candidate)
        } else {
            moved_on.push(candidate.edit.path.clone())
        }
    }
    if !moved_on.is_empty() {
        let edits = count(moved_on.len(), "edit");
        let paths = list_some(moved_on, 3);
        events.warn(format!(
            "{edits} of run {} left out: {paths} is not as the run found it (--worktree takes the \
             files on disk)",
            run.metadata.run_id
        ));
    }
    workspace.store.save_edits(
        &fitting
            .iter()
            .map(|candidate| candidate.edit.clone())
            .collect::<Vec<_>>(),
    )?;
    Ok(fitting)
}

/// As `queue`, for a bundle. One with only its final files is compared with the repository's.
pub fn take(
    workspace: &Workspace,
    bundle: &Bundle,
    stage: &Stage,
    events: &Events,
) -> Result<Vec<Candidate>> {
    let mut run = bundle.run.clone();
    if bundle.lacks_originals {
        for path in stage.files.paths() {
            run.originals
                .insert(path.clone(), workspace.checker.checkout.base(path)?);
        }
    }
    queue(workspace, &run, stage, events)
}

/// Approves the edits of one run, which were checked as a whole: all of them, or none.
pub fn approve(workspace: &Workspace, edits: &[Candidate]) -> Result<()> {
    let _lock = workspace.store.lock("decide", "approving a run's edits")?;
    let mut backlog = workspace.empty_backlog()?;
    workspace.restore(&mut backlog, &[])?;
    let mut records = Vec::new();
    for Candidate { edit, .. } in edits {
        match backlog.approve(edit) {
            Ok(record) => records.push(record),
            Err(Refusal::AlreadyApproved) => {}
            Err(Refusal::Conflict) => {
                bail!(
                    "a run's edit to {} overlaps one that is approved already, so none of that \
                     run's edits was approved; decide on them in the workbench",
                    edit.path
                )
            }
        }
    }
    workspace.store.append_all(&records)
}

/// Approves the edits of the runs that succeeded, and returns how many they are.
pub fn approve_succeeded(workspace: &Workspace, runs: &[Imported]) -> Result<usize> {
    let mut approved = HashSet::new();
    let mut outcome = Ok(());
    for imported in runs.iter().filter(|imported| imported.run.succeeded()) {
        // One run's conflict does not hold up the others.
        outcome = outcome.and(approve(workspace, &imported.edits));
        approved.extend(imported.edits.iter().map(|candidate| candidate.edit.id));
    }
    outcome?;
    Ok(approved.len())
}

pub struct Imported {
    pub run: Run,
    pub edits: Vec<Candidate>,
}

/// Merges the runs found below these folders: their edits, their figures, and their bundles.
pub fn import(
    workspace: &Workspace,
    folders: &[PathBuf],
    events: &Events,
) -> Result<Vec<Imported>> {
    let mut bundles: Vec<Bundle> = Vec::new();
    for folder in folders {
        let found = bundle::search(folder, IMPORT_DEPTH);
        if found.is_empty() {
            bail!(
                "{}: there is no run's result in it; save one with `fixdeck run --output FOLDER`",
                folder.display()
            );
        }
        for bundle in found
            .iter()
            .map(|folder| bundle::open(folder))
            .collect::<Result<Vec<_>>>()?
        {
            if let Some(damage) = bundle.damage.first() {
                bail!(
                    "{} is damaged ({damage}), so nothing was imported; copy it again, or look at \
                     it with `fixdeck quarantine show`",
                    bundle.folder.display()
                );
            }
            if bundles
                .iter()
                .all(|known| known.run.name() != bundle.run.name())
            {
                bundles.push(bundle);
            }
        }
    }
    let shards: Vec<_> = bundles
        .iter()
        .filter_map(|bundle| bundle.run.metadata.shard)
        .collect();
    let absent: Vec<u64> = (1..=shards.first().map_or(0, |shard| shard.of.min(10_000)))
        .filter(|n| shards.iter().all(|shard| shard.number != *n))
        .collect();
    if !absent.is_empty() {
        events.warn(format!(
            "no result here for shard {} of {}",
            list_some(absent, 9),
            shards[0].of
        ));
    }
    let mut all = Vec::new();
    for bundle in bundles {
        let run = &bundle.run;
        if workspace
            .store
            .runs(&run.metadata.run_id)?
            .iter()
            .all(|(known, _)| known.metadata.run_id != run.metadata.run_id)
        {
            workspace
                .store
                .save_run(run, None, &[("imported", bundle.name())])?;
        }
        if !run.succeeded() && !bundle.lacks_originals {
            let folder = bundle::write(&workspace.config.quarantine_dir(&workspace.repo), run)?;
            workspace
                .store
                .set_quarantine_path(&run.metadata.run_id, &folder)?;
        }
        let edits = run
            .best()
            .map(|best| take(workspace, &bundle, best, events))
            .transpose()?
            .unwrap_or_default();
        all.push(Imported {
            run: bundle.run,
            edits,
        });
    }
    workspace.remember_base()?;
    Ok(all)
}

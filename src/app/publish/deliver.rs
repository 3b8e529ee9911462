//! The ways out that nobody attends: `apply`, `pr` and `run --apply`.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::gate::{self, Options, Passed, Target};
use super::{Checked, Share, apply, approved};
use crate::app::events::Events;
use crate::app::workspace::Workspace;
use crate::domain::edit::Candidate;
use crate::domain::text::{RepoPath, list_some};

/// Takes the approved edits through the gate, ready to be pushed.
pub async fn check_approved(
    workspace: &Workspace,
    share: &Share,
    options: Options,
    events: &Events,
) -> Result<Passed> {
    let (mut backlog, carried) = approved(workspace, events).await?;
    carried.warn(&backlog, events);
    let passed = gate::pass(
        workspace,
        &mut backlog,
        share,
        Target::Commit,
        options,
        events,
    )
    .await?;
    warn_of_force(&passed.checked, events);
    Ok(passed)
}

/// Writes the approved edits to the working tree, and returns the files that changed. `None` if
/// nothing is approved.
pub async fn apply_approved(
    workspace: &Workspace,
    mut share: Share,
    options: Options,
    events: &Events,
) -> Result<Option<(Passed, Vec<RepoPath>)>> {
    let (mut backlog, carried) = approved(workspace, events).await?;
    carried.warn(&backlog, events);
    let unreported = carried.unreported(&backlog);
    if !unreported.is_empty() && !options.force && !options.drop_failing {
        let paths = BTreeSet::from_iter(unreported.iter().map(|entry| &entry.path));
        bail!(
            "{} changed since the edits were made, so nothing was written; decide again with \
             `fixdeck`, or pass --drop-failing to write the rest",
            list_some(paths, 5)
        );
    }
    if backlog.approved_edits().next().is_none() {
        return Ok(None);
    }
    if let Share::Only(only) = &mut share {
        only.also = apply::in_the_working_tree(workspace, &backlog)?;
    }
    let passed = gate::pass(
        workspace,
        &mut backlog,
        &share,
        Target::WorkingTree,
        options,
        events,
    )
    .await?;
    let written = apply::apply(workspace, &passed.checked, options.force)?;
    warn_of_force(&passed.checked, events);
    Ok(Some((passed, written)))
}

/// Writes a run's edits to the working tree, and returns the files that changed.
pub async fn apply_edits(
    workspace: &Workspace,
    edits: &[Candidate],
    options: Options,
    events: &Events,
) -> Result<Vec<RepoPath>> {
    let files: Vec<_> = edits
        .iter()
        .map(|candidate| candidate.under.with([candidate.edit.clone()]))
        .collect();
    let checked =
        gate::pass_unapproved(workspace, &files, Target::WorkingTree, options, events).await?;
    let written = apply::apply(workspace, &checked, options.force)?;
    warn_of_force(&checked, events);
    Ok(written)
}

fn warn_of_force(checked: &Checked, events: &Events) {
    if let Some(objection) = checked.check().objection() {
        events.warn(format!("--force overruled the final check: {objection}"));
    }
}

//! Gives edits their verdicts, by running the real tools on the edited text.

mod batch;
mod case;
pub mod clean_up;
pub mod commands;
mod coverage;
mod culprits;
pub mod final_check;
mod queue;
pub mod recheck;
mod removed_names;
mod trial;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use anyhow::Result;
use rayon::prelude::*;

use crate::app::checker::Checker;
use crate::app::events::{Event, Events};
use crate::app::workspace::Workspace;
use crate::domain::edit::Candidate;
use crate::domain::id::EditId;
use crate::domain::names::Sources;
use crate::domain::verdict::Evidence;
use crate::infra::tools::Tool;
use case::Case;

pub use queue::verify_in_turn;

/// How many files are examined between two chances to cancel.
const FILES_BATCH: usize = 64;

/// Quick tools go first, and an edit that fails one stage skips the slower ones.
pub async fn verify(
    workspace: &Workspace,
    candidates: Vec<Candidate>,
    events: &Events,
) -> Result<Vec<(EditId, Evidence)>> {
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let checker = &workspace.checker;
    let mut cases = examine(checker, candidates).await?;
    // An edit from an earlier command may be about a tool that is not selected now.
    let targets = cases.iter().flat_map(|case| &case.candidate.edit.targets);
    let names: BTreeSet<Arc<str>> = targets
        .filter(|target| target.is_finding())
        .map(|target| target.tool.clone())
        .collect();
    let mut tools = checker
        .tools_with(names.iter().map(|name| &**name).collect())
        .await?;
    tools.sort_by_key(|tool| tool.runs_tests());
    let (quick, slow): (Vec<&Tool>, Vec<&Tool>) = tools
        .into_iter()
        .partition(|tool| tool.checks_files_alone());
    for stage in [quick]
        .into_iter()
        .chain(slow.into_iter().map(|tool| vec![tool]))
    {
        trial::run_stage(checker, &stage, &mut cases, events).await?;
    }
    let verdicts: Vec<_> = cases
        .into_iter()
        .map(|case| {
            (
                case.candidate.edit.id,
                case.conclude(checker.tools_disabled),
            )
        })
        .collect();
    workspace.store.save_evidence(
        &checker.context,
        verdicts.iter().map(|(id, evidence)| (id, evidence)),
    )?;
    events.send(Event::Evidence(verdicts.clone()));
    Ok(verdicts)
}

/// The evidence on this tree, from whichever tools, after verifying those edits that have none.
pub async fn verify_unknown(
    workspace: &Workspace,
    mut candidates: Vec<Candidate>,
    events: &Events,
) -> Result<HashMap<EditId, Evidence>> {
    let mut known = workspace.store.evidence_on(&workspace.base.tree)?;
    candidates.retain(|candidate| {
        known
            .get(&candidate.edit.id)
            .is_none_or(|evidence| !evidence.is_final())
    });
    known.extend(verify(workspace, candidates, events).await?);
    Ok(known)
}

/// The verdict where no tool may be run, for this reason.
pub fn without_tools(candidate: Candidate, reason: &str) -> Result<Evidence> {
    let mut cases = case::examine_all(vec![candidate], &Sources::new(BTreeMap::new()))?;
    Ok(cases.remove(0).conclude(Some(reason)))
}

/// Runs the checks that need no tool, and keeps the order.
async fn examine(checker: &Checker, candidates: Vec<Candidate>) -> Result<Vec<Case>> {
    let mut by_text: BTreeMap<_, (Vec<usize>, Vec<Candidate>)> = BTreeMap::new();
    for (index, candidate) in candidates.into_iter().enumerate() {
        let edit = &candidate.edit;
        let group = by_text.entry((edit.path.clone(), edit.basis.clone()));
        let (indices, group) = group.or_default();
        indices.push(index);
        group.push(candidate);
    }
    let sources = checker.sources();
    let mut groups: Vec<_> = by_text.into_values().collect();
    let mut cases = Vec::new();
    while !groups.is_empty() {
        let some = groups.split_off(groups.len().saturating_sub(FILES_BATCH));
        let examined: Vec<_> = (some.into_par_iter())
            .map(|(indices, group)| (indices, case::examine_all(group, sources)))
            .collect();
        for (indices, group) in examined {
            cases.extend(indices.into_iter().zip(group?));
        }
        tokio::task::yield_now().await;
    }
    cases.sort_by_key(|(index, _)| *index);
    Ok(cases.into_iter().map(|(_, case)| case).collect())
}

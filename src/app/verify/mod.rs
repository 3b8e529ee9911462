//! Gives edits their verdicts, by running the real tools on the edited text.

mod batch;
mod case;
pub mod clean_up;
pub mod commands;
pub mod compiled;
mod coverage;
mod culprits;
pub mod final_check;
pub mod mended;
mod queue;
pub mod recheck;
mod removed_names;
mod settings;
mod study;
mod trial;

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    sync::Arc,
};

use anyhow::Result;

use crate::app::events::{Event, Events};
use crate::app::workspace::Workspace;
use crate::domain::backlog::Backlog;
use crate::domain::edit::Candidate;
use crate::domain::id::EditId;
use crate::domain::signal::SignalId;
use crate::domain::verdict::{Evidence, Verdict};
use crate::infra::tools::{Role, Tool};
use case::Case;

pub use queue::verify_in_turn;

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
    let (configs, candidates): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .partition(|candidate| candidate.edit.plan.setting.is_some());
    let of_configs = settings::verify(checker, &configs).await?;
    let studies = study::start(candidates.clone(), checker.sources().clone());
    let mut cases = cases_of(candidates)?;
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
    trial::run_stage(checker, &quick, &mut cases, events).await?;
    for (case, study) in cases.iter_mut().zip(studies.await?) {
        case.take_in(study);
    }
    for tool in slow {
        trial::run_stage(checker, &[tool], &mut cases, events).await?;
    }
    for case in &mut cases {
        let path = &case.candidate.edit.path;
        if compiled::applies_to(path) && !case.evidence.verdict.is_failure() {
            let doubt =
                compiled::doubt(checker, path, &case.before.text, &case.after()?.text).await?;
            case.evidence.for_a_person.extend(doubt);
        }
    }
    let verdicts: Vec<_> = cases
        .into_iter()
        .map(|case| {
            (
                case.candidate.edit.id,
                case.conclude(checker.tools_disabled),
            )
        })
        .chain(of_configs)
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
    let tools = workspace.checker.tools.iter();
    let tests = tools.filter(|tool| tool.role == Role::TestCommand);
    candidates.retain(|Candidate { edit, .. }| {
        let Some(evidence) = known.get(&edit.id) else {
            return true;
        };
        // The test command may have been set since.
        let lacks_tests = evidence.verdict == Verdict::Verified
            && evidence.tests.is_none()
            && tests.clone().any(|tool| tool.applies_to(&edit.path));
        !evidence.is_final() || lacks_tests
    });
    known.extend(verify(workspace, candidates, events).await?);
    Ok(known)
}

/// Gives the edits of these signals their verdicts, a batch at a time, so that other work gets its
/// turn between two. Those that are known already come first.
pub async fn survey(
    workspace: &Workspace,
    backlog: &Backlog,
    signals: &[SignalId],
    events: &Events,
) -> Result<()> {
    const BATCH: usize = 1_000;
    let mut known = Vec::new();
    let mut candidates = Vec::new();
    for edit in backlog.current_edits(signals.iter().copied()) {
        match backlog.evidence.get(&edit.id) {
            Some(evidence) => known.push((edit.id, evidence.clone())),
            None => candidates.extend(backlog.candidate(&edit)),
        }
    }
    events.send(Event::Evidence(known));
    for batch in candidates.chunks(BATCH) {
        verify(workspace, batch.to_vec(), &events.without_progress()).await?;
    }
    Ok(())
}

/// The verdict where no tool may be run, for this reason.
pub fn without_tools(candidate: Candidate, reason: &str) -> Result<Evidence> {
    let before = Arc::new(candidate.under.compose()?);
    Ok(Case::new(candidate, before)?.conclude(Some(reason)))
}

fn cases_of(candidates: Vec<Candidate>) -> Result<Vec<Case>> {
    let mut texts = HashMap::new();
    let mut cases = Vec::new();
    for candidate in candidates {
        let edit = &candidate.edit;
        let before = match texts.entry((edit.path.clone(), edit.basis.clone())) {
            Entry::Occupied(known) => Arc::clone(known.get()),
            Entry::Vacant(slot) => slot.insert(Arc::new(candidate.under.compose()?)).clone(),
        };
        cases.push(Case::new(candidate, before)?);
    }
    Ok(cases)
}

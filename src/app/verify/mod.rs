//! Gives edits their verdicts, by running the real tools on the edited text.

mod batch;
pub mod clean_up;
pub mod commands;
pub mod final_check;
mod imports;
mod queue;
pub mod recheck;
mod trial;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use anyhow::Result;

use crate::app::events::{Event, Events};
use crate::app::workspace::Workspace;
use crate::domain::edit::{Candidate, Composed, Source};
use crate::domain::id::EditId;
use crate::domain::language::outline;
use crate::domain::signal::{NO_TOOL, REVIEW};
use crate::domain::verdict::hiding::{Comparison, RewriteLimit};
use crate::domain::verdict::warnings::warnings;
use crate::domain::verdict::{Evidence, Verdict};
use crate::infra::tools::Tool;

pub use queue::verify_in_turn;

/// An edit on its way to a verdict.
struct Case {
    candidate: Candidate,
    before: Arc<Composed>,
    evidence: Evidence,
    /// Whether other code can tell that it was made, so that it could mask another edit's fault.
    far_reaching: bool,
    /// tree-sitter's doubt, which counts only if the tools find no fault.
    may_not_parse: bool,
}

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
    let mut composed = HashMap::new();
    let mut cases = Vec::new();
    for candidate in candidates {
        let before =
            match composed.entry((candidate.edit.path.clone(), candidate.edit.basis.clone())) {
                std::collections::hash_map::Entry::Occupied(known) => Arc::clone(known.get()),
                std::collections::hash_map::Entry::Vacant(slot) => {
                    slot.insert(Arc::new(candidate.under.compose()?)).clone()
                }
            };
        cases.push(examine(candidate, before)?);
    }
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
                conclude(case, checker.tools_disabled),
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
    let before = Arc::new(candidate.under.compose()?);
    Ok(conclude(examine(candidate, before)?, Some(reason)))
}

/// The checks that need no tool.
fn examine(candidate: Candidate, before: Arc<Composed>) -> Result<Case> {
    let mut case = Case {
        before,
        evidence: Evidence::default(),
        far_reaching: false,
        may_not_parse: false,
        candidate,
    };
    let edit = &case.candidate.edit;
    if edit.plan.source == Source::Tool {
        return Ok(case);
    }
    let after = case.candidate.under.with([edit.clone()]).compose()?;
    let comparison = Comparison::new(
        &edit.path,
        &case.before.text,
        &after.text,
        edit.targets
            .iter()
            .filter(|target| target.is_finding())
            .map(|target| &**target)
            .collect(),
    );
    let limit = match edit.plan.source {
        _ if !edit.first_target().is_finding() => RewriteLimit::Wide,
        Source::Agent => RewriteLimit::Locals,
        _ => RewriteLimit::None,
    };
    if let Some(how) = comparison.hides(limit) {
        case.evidence.downgrade(Verdict::Suppressed, how);
    } else if comparison.strays_from_docstrings() && !comparison.stops_parsing() {
        case.evidence.downgrade(
            Verdict::Regressed,
            "it changes code, where only a docstring was asked for".into(),
        );
    }
    case.may_not_parse = comparison.stops_parsing();
    case.evidence.warnings = if case.may_not_parse {
        Vec::new()
    } else {
        warnings(&comparison)
    };
    case.far_reaching = comparison
        .syntax
        .as_ref()
        .is_none_or(|(old, new)| outline::interface(old) != outline::interface(new));
    Ok(case)
}

fn conclude(case: Case, tools_disabled: Option<&str>) -> Evidence {
    let mut evidence = case.evidence;
    evidence.no_target = *case.candidate.edit.first_target().tool == *REVIEW;
    if evidence.no_target && evidence.checked.is_empty() {
        if case.may_not_parse {
            evidence.downgrade(Verdict::Regressed, "the file no longer parses".into())
        } else {
            evidence.downgrade(
                Verdict::Unverified,
                tools_disabled.unwrap_or("no tool checks this file").into(),
            )
        }
    }
    if *case.candidate.edit.first_target().tool == *NO_TOOL {
        let shown = if evidence.checked.is_empty() {
            "no tool checks this file".to_owned()
        } else {
            format!("{}: nothing new", evidence.checked.join(", "))
        };
        evidence.downgrade(
            Verdict::Unverified,
            format!("it aims at no finding; {shown}"),
        );
    }
    if let Some(target) = case
        .candidate
        .edit
        .targets
        .iter()
        .filter(|target| *target.tool != *REVIEW)
        .find(|target| !evidence.checked.iter().any(|tool| **tool == *target.tool))
    {
        evidence.downgrade(
            Verdict::Unverified,
            format!(
                "{} is not enabled for {}, so the target was not looked for",
                target.tool, target.path
            ),
        );
    }
    if case.may_not_parse {
        evidence.downgrade(
            Verdict::Unverified,
            "the file may no longer parse, though no tool objects".into(),
        );
    }
    if evidence.reason.is_none() {
        evidence.verdict = Verdict::Verified;
    }
    evidence
}

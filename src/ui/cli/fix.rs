//! `fix`, as text and as JSON.

use std::{collections::BTreeMap, fmt::Write, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::args::Approve;
use super::progress::Progress;
use super::{print_json, print_text};
use crate::app::checker::Checker;
use crate::app::fix::{self, Fixed};
use crate::app::scan::{self, Scanned};
use crate::app::workspace::{Project, RunOptions, Workspace};
use crate::domain::backlog::{Backlog, Decision};
use crate::domain::edit::FileEdit;
use crate::domain::llm::usage::Usage;
use crate::domain::signal::SignalId;
use crate::domain::text::count;
use crate::domain::triage::Adoptions;
use crate::domain::verdict::Verdict;
use crate::infra::store::Store;

pub async fn run(
    mut run_options: RunOptions,
    reports: &[PathBuf],
    approve: Approve,
    use_model: bool,
    json: bool,
) -> Result<ExitCode> {
    let reports = scan::read_reports(&run_options.folder, reports)?;
    run_options.selection.adoptions = Adoptions::Approved;
    let project = Project::find(run_options).await?;
    let _lock = Store::open(&project.repo.common_dir)?.lock("decide", "fixdeck fix")?;
    let progress = Progress::start();
    let Scanned {
        workspace,
        mut backlog,
        mut carried,
        ..
    } = scan::scan(project, reports, &progress.events).await?;
    carried.begin_deciding(&workspace, &backlog, &progress.events)?;
    let fixed = fix::fix(
        &workspace,
        &mut backlog,
        approve.policy(),
        use_model,
        &progress.events,
    )
    .await?;
    drop(progress);
    if json {
        print_json(&fixed_json(&workspace, &backlog, &fixed)?)?;
    } else {
        print_text(
            &(edits_text(&backlog, &fixed) + &summary(&backlog, &fixed, workspace.usage())),
        )?;
    }
    status(&fixed)
}

pub fn status(fixed: &Fixed) -> Result<ExitCode> {
    match &fixed.model_failure {
        Some(cause) => bail!("the model could not be used: {cause}"),
        None => Ok(ExitCode::SUCCESS),
    }
}

pub fn fixed_json(workspace: &Workspace, backlog: &Backlog, fixed: &Fixed) -> Result<Value> {
    let edit = |edit| edit_json(backlog, &workspace.checker, edit);
    let edits = fixed.edits.iter().map(edit).collect::<Result<Vec<_>>>()?;
    let failures = fixed.failures.iter();
    let failures: Vec<_> = failures
        .map(|(signals, reason)| failure_json(backlog, fixed, signals, reason))
        .collect();
    Ok(json!({"edits": edits, "failures": failures, "usage": workspace.usage()}))
}

fn failure_json(backlog: &Backlog, fixed: &Fixed, signals: &[SignalId], reason: &str) -> Value {
    let mut failure = json!({"signals": signals, "reason": reason, "declined": false});
    if let Some(id) = signals.first()
        && let Some(reason) = fixed.declined.get(id)
    {
        let edit = backlog
            .signal(*id)
            .and_then(|signal| backlog.suppression(signal, Some(reason)).ok());
        let diff = edit.and_then(|edit| backlog.candidate(&edit)?.diff(3).ok());
        failure["declined"] = true.into();
        failure["suppression"] = diff.into();
    }
    failure
}

fn edit_json(backlog: &Backlog, checker: &Checker, edit: &Arc<FileEdit>) -> Result<Value> {
    let evidence = backlog.evidence.get(&edit.id).cloned().unwrap_or_default();
    let score = backlog.scores.get(&edit.id);
    Ok(json!({
        "id": edit.id,
        "path": edit.path,
        "signals": edit.targets.iter().map(|target| target.id).collect::<Vec<_>>(),
        "rule": edit.first_target().rule,
        "source": edit.plan.source,
        "safety": edit.plan.safety,
        "extra": checker.is_extra(&edit.first_target().tool),
        "follow_up": !edit.basis.is_empty(),
        "summary": edit.plan.summary,
        "reasoning": edit.plan.reasoning,
        "warnings": evidence.all_warnings(edit),
        "verdict": evidence.verdict,
        "proof": evidence.proof,
        "untested": evidence.untested,
        "reason": evidence.reason,
        "evidence": evidence.summary(),
        "score": score.and_then(|score| score.value),
        "score_reason": score.map(|score| &score.reason),
        "decision": backlog.decisions.of_edit(edit),
        "diff": backlog.candidate(edit).map(|candidate| candidate.diff(3)).transpose()?,
    }))
}

fn verdict(backlog: &Backlog, edit: &FileEdit) -> Verdict {
    let evidence = backlog.evidence.get(&edit.id);
    evidence.map_or(Verdict::Unverified, |evidence| evidence.verdict)
}

pub fn edits_text(backlog: &Backlog, fixed: &Fixed) -> String {
    let mut out = String::new();
    for edit in &fixed.edits {
        let decision = match backlog.decisions.of_edit(edit) {
            Decision::Approved => "approved",
            Decision::Rejected => "rejected",
            Decision::Pending => "pending",
        };
        let score = backlog.scores.get(&edit.id).map(|score| {
            score.value.map_or(", unscored".to_owned(), |value| {
                format!(", score {value}/10")
            })
        });
        let lead = edit.first_target();
        let credit = edit.plan.credit();
        let evidence = backlog.evidence.get(&edit.id);
        let proof = evidence.and_then(|evidence| evidence.proof);
        let proof = proof
            .map(|proof| format!(", {}", proof.label()))
            .unwrap_or_default();
        let _ = writeln!(
            out,
            "{decision:8}  {:13}  {} {}  {credit}{}{proof}",
            verdict(backlog, edit).label(),
            lead.place(),
            lead.rule,
            score.unwrap_or_default()
        );
        for remark in evidence
            .into_iter()
            .flat_map(|evidence| evidence.reason.iter().chain(&evidence.warnings))
        {
            let _ = writeln!(out, "{:25}{remark}", "");
        }
    }
    let mut by_reason: BTreeMap<&str, Vec<String>> = Default::default();
    for (signals, reason) in &fixed.failures {
        by_reason.entry(reason).or_default().extend(
            signals
                .iter()
                .filter_map(|id| backlog.signal(*id))
                .map(|s| format!("{} {}", s.place(), s.rule)),
        );
    }
    for (reason, places) in by_reason {
        let _ = writeln!(
            out,
            "no edit for {} ({}): {reason}",
            count(places.len(), "finding"),
            crate::domain::text::list_some(&places, 2)
        );
    }
    out
}

pub fn summary(backlog: &Backlog, fixed: &Fixed, usage: Usage) -> String {
    let mut out = String::new();
    let verified = fixed
        .edits
        .iter()
        .filter(|edit| verdict(backlog, edit) == Verdict::Verified)
        .count();
    let is_proven = |edit: &&Arc<FileEdit>| {
        let evidence = backlog.evidence.get(&edit.id);
        evidence.is_some_and(|evidence| evidence.proves(edit))
    };
    if let proven @ 1.. = fixed.edits.iter().filter(is_proven).count() {
        let _ = writeln!(
            out,
            "{proven} proven, with no need of reading (--approve proven)."
        );
    }
    let approved = fixed
        .edits
        .iter()
        .filter(|edit| backlog.decisions.is_approved(edit))
        .count();
    let spent = if usage.requests > 0 {
        format!(
            " {} in {}.",
            usage.label(),
            count(usage.requests as usize, "request")
        )
    } else {
        String::new()
    };
    let next = match (approved, fixed.edits.len()) {
        (_, 0) => "",
        (0, _) => "\nDecide on them with `fixdeck`.",
        _ => "\nNext: `fixdeck diff`, `fixdeck apply` or `fixdeck pr`.",
    };
    format!(
        "{out}{}: {verified} verified, {approved} approved.{spent}{next}\n",
        count(fixed.edits.len(), "edit")
    )
}

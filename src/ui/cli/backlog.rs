//! `scan` and `fix`, as text and as JSON.

use std::{collections::BTreeMap, fmt::Write, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;

use super::args::Approve;
use super::common::Format;
use super::progress::Progress;
use super::{print, print_json, print_text};
use crate::app::approve::Policy;
use crate::app::checker::Checker;
use crate::app::fix::{self, Fixed};
use crate::app::scan::{self, Scanned};
use crate::app::workspace::{Project, RunOptions, Workspace};
use crate::domain::backlog::{Backlog, Decision, Status};
use crate::domain::edit::FileEdit;
use crate::domain::llm::usage::Usage;
use crate::domain::report::formats::sarif;
use crate::domain::signal::group::GroupId;
use crate::domain::signal::{Kind, Safety, Severity, Signal, SignalId};
use crate::domain::text::count;
use crate::domain::verdict::Verdict;
use crate::infra::store::Store;

#[derive(Serialize)]
struct QueueJson<'a> {
    #[serde(serialize_with = "groups_json")]
    groups: (&'a Backlog, &'a Checker),
    /// The explanations that reports held, by tool and rule.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    help: BTreeMap<&'a str, BTreeMap<&'a str, &'a str>>,
    /// The languages that no linter checked, with their numbers of files.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    unchecked_languages: &'a BTreeMap<&'static str, usize>,
}

#[derive(Serialize)]
struct GroupJson<'a> {
    id: GroupId,
    tool: &'a str,
    r#type: Kind,
    /// Whether it is from a tool that the project does not use.
    extra: bool,
    signals: Vec<SignalJson<'a>>,
}

#[derive(Serialize)]
struct SignalJson<'a> {
    id: SignalId,
    path: &'a str,
    line: usize,
    column: usize,
    /// Just past the span. Absent in a notebook, and for a stale finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    end_line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_column: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cell: Option<usize>,
    rule: &'a str,
    severity: Severity,
    message: &'a str,
    fix: Option<Safety>,
    url: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    also: &'a [Arc<str>],
    stale: bool,
    decision: Decision,
    /// Why it was rejected, if the user said.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

fn decision(backlog: &Backlog, signal: &Signal) -> Decision {
    match backlog.status(signal.id) {
        Status::Approved => Decision::Approved,
        Status::Rejected => Decision::Rejected,
        Status::Open | Status::FixedByOtherEdit => Decision::Pending,
    }
}

pub async fn scan(
    run_options: RunOptions,
    reports: &[PathBuf],
    check: bool,
    format: Option<Format>,
) -> Result<ExitCode> {
    let reports = scan::read_reports(&run_options.folder, reports)?;
    let scanned = scan::scan(
        Project::find(run_options).await?,
        reports,
        &Progress::start().events,
    )
    .await?;
    let Scanned {
        backlog, workspace, ..
    } = &scanned;
    match format {
        Some(Format::Json) => print_large(&queue_json(backlog, workspace))?,
        Some(Format::Sarif) => {
            let in_files = backlog
                .queued()
                .filter_map(|s| Some((&**s, backlog.base(&s.path)?)));
            print_large(&sarif::write(in_files))?
        }
        _ => print_text(&queue_text(backlog, &workspace.checker))?,
    };
    let status = ExitCode::from(u8::from(check && !scanned.is_clean()?));
    // The process is about to end, and freeing a large backlog takes as long as printing it.
    std::mem::forget(scanned.backlog);
    Ok(status)
}

/// JSON comes in small pieces, which a buffer of a known type takes much faster.
fn print_large(value: &impl Serialize) -> Result<ExitCode> {
    print(|out| {
        let mut out = std::io::BufWriter::with_capacity(1 << 16, out);
        serde_json::to_writer_pretty(&mut out, value)?;
        std::io::Write::write_all(&mut out, b"\n")?;
        std::io::Write::flush(&mut out)
    })
}

/// One group at a time, so that a large queue is never held twice.
fn groups_json<'a, S: serde::Serializer>(
    queue: &(&'a Backlog, &Checker),
    to: S,
) -> Result<S::Ok, S::Error> {
    let (backlog, checker) = *queue;
    let end = |s: &Signal| {
        if s.cell.is_some() || s.stale {
            return None;
        }
        let text = backlog.base(&s.path)?;
        Some(text.position_near(s.line - 1, s.span.end))
    };
    let signal = |(s, end): (&'a Arc<Signal>, Option<(usize, usize)>)| SignalJson {
        id: s.id,
        path: s.path.as_str(),
        line: s.line,
        column: s.column,
        end_line: end.map(|end| end.0),
        end_column: end.map(|end| end.1),
        cell: s.cell,
        also: s.also(),
        rule: &s.rule,
        severity: s.severity,
        message: &s.message,
        fix: s.safety(),
        url: s.url.as_deref(),
        stale: s.stale,
        decision: decision(backlog, s),
        reason: backlog.decisions.reason(s.id),
    };
    let groups = backlog.groups.iter().map(|group| GroupJson {
        id: group.id(),
        tool: &group.first().tool,
        r#type: group.first().kind,
        extra: checker.is_extra(&group.first().tool),
        signals: group.signals.iter().map(|s| signal((s, end(s)))).collect(),
    });
    to.collect_seq(groups)
}

fn queue_json<'a>(backlog: &'a Backlog, workspace: &'a Workspace) -> QueueJson<'a> {
    let mut help: BTreeMap<&str, BTreeMap<&str, &str>> = BTreeMap::new();
    for (signal, text) in backlog.queued().filter_map(|s| Some((s, s.help()?))) {
        help.entry(&signal.tool)
            .or_default()
            .insert(&signal.rule, text);
    }
    QueueJson {
        groups: (backlog, &workspace.checker),
        help,
        unchecked_languages: &workspace.unchecked,
    }
}

fn queue_text(backlog: &Backlog, checker: &Checker) -> String {
    let mut out = String::new();
    let signals: Vec<_> = backlog.queued().collect();
    for run in signals.chunk_by(|a, b| {
        crate::domain::signal::group::rule_key(a) == crate::domain::signal::group::rule_key(b)
    }) {
        let first = run[0];
        let _ = writeln!(
            out,
            "{} · {} {} · {} · {}{}",
            first.kind.label(),
            first.tool,
            first.short_rule(),
            first.severity.label(),
            count(run.len(), "finding"),
            if checker.is_extra(&first.tool) {
                " · extra"
            } else {
                ""
            }
        );
        for signal in run {
            let tag = match (decision(backlog, signal), signal.safety()) {
                (Decision::Approved, _) => "  [approved]".to_owned(),
                (Decision::Rejected, _) => "  [rejected]".to_owned(),
                _ if signal.stale => "  [stale]".to_owned(),
                (_, safety) => safety
                    .map(|safety| format!("  [{} fix]", safety.label()))
                    .unwrap_or_default(),
            };
            let _ = writeln!(
                out,
                "  {}:{}  {}{tag}",
                signal.place(),
                signal.column,
                signal.message.lines().next().unwrap_or_default()
            );
        }
        out.push('\n');
    }
    let fixable = signals.iter().filter(|signal| signal.fix.is_some()).count();
    let extras = match signals
        .iter()
        .filter(|signal| checker.is_extra(&signal.tool))
        .count()
    {
        0 => String::new(),
        extras => format!(
            "{extras} from extras, which this project does not use; --no-extras leaves them out.\n"
        ),
    };
    match signals.len() {
        0 => "No findings.\n".to_owned(),
        all => format!(
            "{out}{} in {}; {fixable} with a fix from the tool.\n{extras}",
            count(all, "finding"),
            count(backlog.groups.len(), "group")
        ),
    }
}

pub async fn fix(
    run_options: RunOptions,
    reports: &[PathBuf],
    approve: Approve,
    use_model: bool,
    json: bool,
) -> Result<ExitCode> {
    let reports = scan::read_reports(&run_options.folder, reports)?;
    let project = Project::find(run_options).await?;
    let _lock = Store::open(&project.repo.common_dir)?.lock("decide", "fixdeck fix")?;
    let progress = Progress::start();
    let Scanned {
        workspace,
        mut backlog,
        mut carried,
    } = scan::scan(project, reports, &progress.events).await?;
    carried.begin_deciding(&workspace, &backlog, &progress.events)?;
    let policy = match approve {
        Approve::None => None,
        Approve::Verified => Some(Policy::Verified),
        Approve::Proven => Some(Policy::Proven),
        Approve::Safe => Some(Policy::Safe),
    };
    let fixed = fix::fix(
        &workspace,
        &mut backlog,
        policy,
        use_model,
        &progress.events,
    )
    .await?;
    drop(progress);
    if json {
        let edits = fixed
            .edits
            .iter()
            .map(|edit| edit_json(&backlog, &workspace.checker, edit))
            .collect::<Result<Vec<_>>>()?;
        let failures: Vec<_> = fixed
            .failures
            .iter()
            .map(|(signals, reason)| failure_json(&backlog, &fixed, signals, reason))
            .collect();
        print_json(&json!({"edits": edits, "failures": failures, "usage": workspace.usage()}))?;
    } else {
        print_text(&fixed_text(&backlog, &fixed, workspace.usage()))?;
    }
    match fixed.model_failure {
        Some(cause) => bail!("the model could not be used: {cause}"),
        None => Ok(ExitCode::SUCCESS),
    }
}

fn failure_json(
    backlog: &Backlog,
    fixed: &Fixed,
    signals: &[SignalId],
    reason: &str,
) -> serde_json::Value {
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

fn edit_json(
    backlog: &Backlog,
    checker: &Checker,
    edit: &Arc<FileEdit>,
) -> Result<serde_json::Value> {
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

fn fixed_text(backlog: &Backlog, fixed: &Fixed, usage: Usage) -> String {
    let mut out = String::new();
    let verdict = |edit: &FileEdit| {
        backlog
            .evidence
            .get(&edit.id)
            .map_or(Verdict::Unverified, |evidence| evidence.verdict)
    };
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
            verdict(edit).label(),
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
    let verified = fixed
        .edits
        .iter()
        .filter(|edit| verdict(edit) == Verdict::Verified)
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

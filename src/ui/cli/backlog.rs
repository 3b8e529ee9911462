//! `scan`, as text and as JSON.

use std::{collections::BTreeMap, fmt::Write, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::Result;
use serde::Serialize;

use super::common::Format;
use super::progress::Progress;
use super::{print, print_text};
use crate::app::checker::Checker;
use crate::app::scan::{self, Scanned, Tolerated};
use crate::app::workspace::{Project, RunOptions};
use crate::domain::backlog::{Backlog, Decision, Status};
use crate::domain::report::formats::sarif;
use crate::domain::signal::group::GroupId;
use crate::domain::signal::{Kind, Safety, Severity, Signal, SignalId};
use crate::domain::text::count;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<Tolerated>,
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
    let project = Project::find(run_options).await?;
    let scanned = if check {
        scan::check(project, reports, &Progress::start().events).await?
    } else {
        scan::scan(project, reports, &Progress::start().events).await?
    };
    let Scanned {
        backlog, workspace, ..
    } = &scanned;
    match format {
        Some(Format::Json) => print_large(&queue_json(&scanned))?,
        Some(Format::Sarif) => {
            let in_files = backlog
                .queued()
                .filter_map(|s| Some((&**s, backlog.base(&s.path)?)));
            print_large(&sarif::write(in_files))?
        }
        _ => print_text(&queue_text(backlog, &workspace.checker, scanned.tolerated))?,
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

fn queue_json(scanned: &Scanned) -> QueueJson<'_> {
    let Scanned {
        backlog, workspace, ..
    } = scanned;
    let mut help: BTreeMap<&str, BTreeMap<&str, &str>> = BTreeMap::new();
    for (signal, text) in backlog.queued().filter_map(|s| Some((s, s.help()?))) {
        help.entry(&signal.tool)
            .or_default()
            .insert(&signal.rule, text);
    }
    QueueJson {
        groups: (backlog, &workspace.checker),
        help,
        unchecked_languages: &scanned.unchecked,
        baseline: scanned.tolerated,
    }
}

fn queue_text(backlog: &Backlog, checker: &Checker, tolerated: Option<Tolerated>) -> String {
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
            first.named_rule(),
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
    let noun = if tolerated.is_some() {
        "new finding"
    } else {
        "finding"
    };
    out += &match signals.len() {
        0 => format!("No {noun}s.\n"),
        all => format!(
            "{} in {}; {fixable} with a fix from the tool.\n{extras}",
            count(all, noun),
            count(backlog.groups.len(), "group")
        ),
    };
    if let Some(Tolerated { findings, fixed }) = tolerated {
        let _ = writeln!(
            out,
            "The baseline holds {}.",
            count(findings, "old finding")
        );
        if fixed > 0 {
            let entries = count(fixed, "entry");
            let _ = writeln!(
                out,
                "Fixed since: {entries}, which `fixdeck baseline --prune` drops."
            );
        }
    }
    out
}

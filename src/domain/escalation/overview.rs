//! A run in one view: what is left, what was tried, and why it was refused.

use super::report::{self, Delta};
use super::{Run, Stage};
use crate::domain::text::{count, list_some, non_empty};

/// More would push what was tried out of sight. The stage's own list has all.
const MAX_ISSUES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Heading,
    Plain,
    Kept,
    Refused,
    Detail,
}

pub fn lines(run: &Run) -> Vec<(LineKind, String)> {
    let mut lines = Vec::new();
    if let Some(best) = run.best() {
        left(run, best, &mut lines);
    }
    lines.push((LineKind::Heading, "Tried".to_owned()));
    let kept = run.kept_stages();
    for stage in run.stages.iter().skip(1) {
        let is_kept = kept.iter().any(|other| other.label == stage.label);
        tried(run, stage, is_kept, &mut lines);
    }
    for skipped in &run.metadata.skipped {
        let line = format!("- {} was skipped: {}", skipped.ai_agent, skipped.reason);
        lines.push((LineKind::Detail, line));
    }
    if run.stages.len() <= 1 && run.metadata.skipped.is_empty() {
        lines.push((LineKind::Detail, "Nothing.".to_owned()));
    }
    lines
}

/// What a narrowed run has left aside, if anything.
pub fn not_counted(run: &Run) -> Option<String> {
    let findings = run.best()?.report.not_counted;
    if findings == 0 {
        return None;
    }
    let flags = non_empty(run.metadata.narrowing.flags()).unwrap_or("the baseline".to_owned());
    Some(format!(
        "Not counted, by {flags}: {}",
        count(findings, "finding")
    ))
}

fn left(run: &Run, best: &Stage, lines: &mut Vec<(LineKind, String)>) {
    let summary = best.report.summary.label();
    let heading = format!("Left after {} {}: {summary}", best.label, best.actor());
    lines.push((LineKind::Heading, heading));
    let mut issues: Vec<_> = best.report.issues().collect();
    issues.sort_by_key(|issue| !issue.is_hard());
    for issue in issues.iter().take(MAX_ISSUES) {
        let line = format!("· [{}] {}", issue.category, issue.describe());
        lines.push((LineKind::Plain, line));
    }
    if issues.len() > MAX_ISSUES {
        let line = format!("  and {} more, under Issues", issues.len() - MAX_ISSUES);
        lines.push((LineKind::Detail, line));
    }
    lines.extend(not_counted(run).map(|line| (LineKind::Detail, line)));
}

fn tried(run: &Run, stage: &Stage, is_kept: bool, lines: &mut Vec<(LineKind, String)>) {
    let Some(attempt) = &stage.attempt else {
        return;
    };
    let who = format!("{} {}", stage.label, stage.actor());
    let what = match list_some(&attempt.changed_files, 3) {
        none if none.is_empty() => "changed nothing".to_owned(),
        files => format!("changed {files}"),
    };
    let before = run.before(stage).filter(|from| !from.report.summary.unread);
    let moved = match before {
        Some(before) if !stage.report.summary.unread => Some(report::issue_delta(
            before.report.issues(),
            stage.report.issues(),
        )),
        _ => None,
    };
    if !attempt.violations.is_empty() {
        lines.push((LineKind::Refused, format!("✗ {who} {what}: not accepted")));
        for how in &attempt.violations {
            lines.push((LineKind::Plain, format!("  {how}")));
        }
    } else if is_kept {
        let fixed = moved.map(|moved| format!(", fixed {}", moved.fixed.len()));
        let line = format!("✓ {who} {what}: kept{}", fixed.unwrap_or_default());
        lines.push((LineKind::Kept, line));
    } else {
        let why = match attempt.delta {
            Some(Delta::Worse) => "worse, so not kept",
            _ => "no better, so not kept",
        };
        lines.push((LineKind::Plain, format!("· {who} {what}: {why}")));
        if let Some(issue) = moved.as_ref().and_then(|moved| moved.introduced.first()) {
            let line = format!("  it introduced {}", issue.describe());
            lines.push((LineKind::Detail, line));
        }
    }
    let exit = attempt.exit_error.as_ref().map(|how| format!("it {how}"));
    for detail in exit.into_iter().chain(stage.left_out()) {
        lines.push((LineKind::Detail, format!("  {detail}")));
    }
}

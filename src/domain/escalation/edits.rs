//! A stage's files as edits for the workbench's queue: one for each file.

use std::{collections::BTreeSet, sync::Arc};

use super::names::Category;
use super::report::{self, Issue};
use super::{Run, Stage};
use crate::domain::edit::{Candidate, EditedFile, FileEdit, FixPlan, Proposal, Source};
use crate::domain::report::{Position, RawFinding, locate};
use crate::domain::signal::Signal;
use crate::domain::text::{Column, Replacement, RepoPath, Text, count, non_empty};

pub fn of(run: &Run, stage: &Stage) -> Vec<Candidate> {
    let Some(baseline) = run.stages.first() else {
        return Vec::new();
    };
    let lineage =
        std::iter::successors(Some(stage), |stage| run.before(stage)).take(run.stages.len());
    let mut actors: Vec<&str> = lineage
        .filter(|stage| stage.attempt.is_some())
        .map(Stage::actor)
        .collect();
    actors.reverse();
    actors.dedup();
    let source = if actors == ["mechanical"] {
        Source::Tool
    } else {
        Source::Agent
    };
    let author = if source == Source::Tool {
        "the tools' safe fixes".to_owned()
    } else {
        actors.join(", ")
    };
    let edit = |(path, before, after): (RepoPath, Text, Text)| {
        let under = EditedFile::bare(&path, &before);
        let issues = |stage: &'_ Stage| {
            stage
                .report
                .files
                .get(path.as_str())
                .cloned()
                .unwrap_or_default()
        };
        let old = issues(baseline);
        let new = issues(stage);
        let mut targets = signals(&path, &before, &old, &report::issue_delta(&old, &new).fixed);
        let summary = match targets.len() {
            0 if !before.exists() => "Create the file".to_owned(),
            0 if !after.exists() => "Delete the file".to_owned(),
            0 => "Change the file".to_owned(),
            fixed => format!("Fix {}", count(fixed, "finding")),
        };
        let replacements = Replacement::between(&before, &after);
        if targets.is_empty() {
            targets.push(locate::signal_for_change(
                &path,
                &before,
                &replacements,
                &format!("A change from an unattended run, by {author}"),
            ));
        }
        let mut plan = FixPlan::new(source, &author, &summary);
        plan.reasoning = format!(
            "From run {}, stage {}: {}",
            run.metadata.run_id,
            stage.label,
            stage.outcome()
        );
        plan.warnings = stage.violations().to_vec();
        plan.prompt = non_empty(stage.prompt.clone());
        let file = crate::domain::edit::FileChange {
            removes: !after.exists(),
            executable: stage.files.executable.get(&path).copied(),
        };
        let edit = FileEdit::new(
            &under.compose().ok()?,
            Proposal {
                replacements,
                file,
                ..Proposal::new(targets, plan)
            },
        );
        Some(Candidate { under, edit })
    };
    run.changes(baseline, stage)
        .into_iter()
        .filter_map(edit)
        .collect()
}

/// The signals for the fixed issues. All of a file's issues are located together, since that is
/// what gives them the ids that a scan would.
fn signals(path: &RepoPath, text: &Text, all: &[Issue], fixed: &[&Issue]) -> Vec<Arc<Signal>> {
    let finding = |issue: &Issue| RawFinding {
        kind: issue.queue.0,
        severity: issue.queue.1,
        rule: issue.code.clone(),
        message: issue.message.clone(),
        start: Some(Position::At(
            issue.line,
            Column::Chars(issue.column.saturating_sub(1)),
        )),
        blocker: issue.category == Category::Syntax,
        ..RawFinding::default()
    };
    let tools: BTreeSet<&str> = fixed.iter().map(|issue| issue.tool.as_str()).collect();
    let located = tools.into_iter().flat_map(|tool| {
        locate::signals(
            tool,
            path,
            text,
            all.iter()
                .filter(|issue| issue.tool == tool)
                .map(finding)
                .collect(),
            &mut Default::default(),
        )
    });
    let is_fixed = |s: &Signal| {
        fixed.iter().any(|i| {
            (&*i.tool, &*i.code, i.line, i.column, &i.message)
                == (&s.tool, &s.rule, s.line, s.column, &s.message)
        })
    };
    let mut signals: Vec<_> = located
        .filter(|signal| !signal.stale && is_fixed(signal))
        .map(Arc::new)
        .collect();
    signals.sort_by_key(|signal| (signal.kind, signal.severity, signal.line));
    signals
}

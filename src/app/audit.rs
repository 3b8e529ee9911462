//! Audits a change: runs the tools on both sides of it, and adds what needs no tool.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;

use crate::app::checker::{Checker, Coverage};
use crate::app::events::Events;
use crate::domain::audit::findings::Runs;
use crate::domain::audit::{Audit, FileChange, Inspection};
use crate::domain::report::dedup;
use crate::domain::signal::{Findings, Signal};
use crate::domain::text::secret::Masker;
use crate::domain::text::{RepoPath, Text, list_some};
use crate::domain::verdict::delta::{ToolDelta, ToolError};
use crate::infra::scratch::Overlay;
use crate::infra::tools::{Role, Tool};

/// `checker` is on the files of either side. The error in its place says why no tool may run.
pub async fn audit(
    checker: Result<&Checker, &str>,
    changes: &[FileChange],
    mut masker: Masker,
    events: &Events,
) -> Result<Audit> {
    let mut audit = Audit::default();
    let mut results = Vec::new();
    match checker {
        Ok(checker) => results = run_tools(checker, changes, &mut audit, events).await?,
        Err(reason) => audit.unchecked.push(reason.to_owned()),
    }
    let partial = changes
        .iter()
        .filter(|file| !file.is_whole)
        .map(|file| &file.path);
    if partial.clone().next().is_some() {
        audit.unchecked.push(format!(
            "only the changed lines of {} are known",
            list_some(partial, 3)
        ));
    }

    let inspection = Inspection::new(changes);
    for result in &results {
        let blocked = |findings: &Findings| -> HashSet<RepoPath> {
            let changed = changes.iter().flat_map(|file| [&file.path, &file.old_path]);
            let paths = changed
                .chain(result.before.files.keys())
                .chain(result.after.files.keys());
            result
                .tool
                .blocked(findings, paths)
                .into_keys()
                .cloned()
                .collect()
        };
        let runs = Runs {
            before: &result.before,
            after: &result.after,
            with_old_config: result.with_old_config.as_deref(),
            blocked_before: blocked(&result.before),
            blocked_after: blocked(&result.after),
        };
        inspection.compare(&runs, &mut audit);
    }
    inspection.complete(&mut audit)?;
    if audit.tools.len() > 1 {
        for signals in [&mut audit.fixed, &mut audit.new] {
            *signals = merge_repeats(signals);
        }
    }
    for remark in audit.hidden.iter_mut().chain(&mut audit.weakened_tests) {
        remark.reason = masker.mask(&remark.reason);
    }
    Ok(audit)
}

/// A finding that two tools report counts once.
fn merge_repeats(signals: &[Arc<Signal>]) -> Vec<Arc<Signal>> {
    let mut merged = Vec::new();
    for in_file in signals.chunk_by(|a, b| a.path == b.path) {
        let mut in_file = in_file.to_vec();
        in_file.sort_by(|a, b| a.tool.cmp(&b.tool));
        merged.extend(dedup::merge(
            in_file
                .chunk_by(|a, b| a.tool == b.tool)
                .map(<[_]>::to_vec)
                .collect(),
        ));
    }
    merged
}

struct ToolResults<'a> {
    tool: &'a Tool,
    before: Arc<Findings>,
    after: Arc<Findings>,
    with_old_config: Option<Arc<Findings>>,
}

/// The changed files before the change, after it, and after it but for the configs.
fn sides(changes: &[FileChange]) -> [Overlay; 3] {
    let mut before = Overlay::new();
    let mut after = Overlay::new();
    let whole = changes.iter().filter(|file| file.is_whole);
    for file in whole.clone() {
        before.insert(file.path.clone(), Text::absent());
        after.insert(file.old_path.clone(), Text::absent());
    }
    for file in whole.clone() {
        before.insert(file.old_path.clone(), file.before.clone());
        after.insert(file.path.clone(), file.after.clone());
    }
    let mut with_old_config = after.clone();
    for file in whole {
        match file.with_old_config() {
            Some(_) if file.path != file.old_path => {
                for path in [&file.path, &file.old_path] {
                    with_old_config.insert(path.clone(), before[path].clone());
                }
            }
            Some(text) => drop(with_old_config.insert(file.path.clone(), text)),
            None => {}
        }
    }
    [before, after, with_old_config]
}

async fn run_tools<'a>(
    checker: &'a Checker,
    changes: &[FileChange],
    audit: &mut Audit,
    events: &Events,
) -> Result<Vec<ToolResults<'a>>> {
    let [before, after, with_old_config] = sides(changes);
    let changes_config = with_old_config != after;
    let mut tools = Vec::new();
    for tool in checker.tools.iter().filter(|tool| !tool.runs_tests()) {
        if !changes_config && !after.keys().any(|path| tool.may_notice(path)) {
            continue;
        }
        if tool.program.is_some() {
            tools.push(tool);
        } else if tool.role == Role::Project || checker.finder.selection.names_tool(&tool.name) {
            audit
                .failures
                .push(format!("{} {}", tool.name, ToolError::NotInstalled));
        }
    }
    if tools.is_empty() && audit.failures.is_empty() && !changes.is_empty() {
        audit
            .unchecked
            .push("no installed tool checks these files".to_owned());
    }
    events.phase("Running the tools before and after the change", None);
    let coverage = if changes_config {
        Coverage::AllFiles
    } else {
        Coverage::Overlay
    };
    let deltas = checker.compare(&tools, &before, &after, coverage).await?;
    let mut results = Vec::new();
    for (tool, delta) in tools.into_iter().zip(deltas) {
        let name = &tool.name;
        let (before, after) = match delta {
            ToolDelta::Ran { before, after } => (before, after),
            ToolDelta::NoBaseline(error) => {
                audit
                    .failures
                    .push(format!("before the change, {name} {error}"));
                continue;
            }
            ToolDelta::Failed { error, .. } => {
                audit
                    .failures
                    .push(format!("with the change, {name} {error}"));
                continue;
            }
        };
        let old_error = before
            .signals()
            .find(|signal| signal.blocker && !tool.checks_files_alone());
        if let Some(error) = old_error.filter(|_| after.signals().any(|signal| signal.blocker)) {
            audit.failures.push(format!(
                "{name} stops at an earlier error in {}",
                error.place()
            ));
        }
        let mut as_before = None;
        if changes_config {
            // The new code may need its new config, to be built at all.
            let outcome = checker
                .check_whole(&[tool], &with_old_config, &|_, _| {})
                .await?
                .remove(0);
            as_before = outcome
                .ok()
                .filter(|found| tool.checks_files_alone() || !found.signals().any(|s| s.blocker));
        }
        audit.tools.push(name.clone());
        results.push(ToolResults {
            tool,
            before,
            after,
            with_old_config: as_before,
        });
    }
    Ok(results)
}

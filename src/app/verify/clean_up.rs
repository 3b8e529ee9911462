//! The clean-up that edits bring along: the imports that they leave unused or out of order, and the
//! formatting of files that were formatted before.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;

use crate::app::checker::{Checker, Coverage};
use crate::domain::report::Format;
use crate::domain::signal::{FileFindings, Kind, Safety, Signal, SignalId};
use crate::domain::text::{Replacement, RepoPath, Text};
use crate::domain::verdict::delta::{FileDelta, ToolDelta, Version};
use crate::infra::scratch::Overlay;
use crate::infra::tools::{Role, Tool};

/// One tool's work can make more for another, but two that disagree must not go on for ever.
const MAX_ROUNDS: usize = 5;

/// The project's tools that can clean up, with the formatters last.
pub async fn tools(checker: &Checker) -> Result<Vec<&Tool>> {
    let mut tools = checker.project_tools().await?;
    tools.retain(|tool| {
        let has_fixes = matches!(
            tool.format,
            Format::Ruff | Format::Eslint | Format::Clippy | Format::Biome | Format::GolangciLint
        );
        tool.program.is_some() && tool.role != Role::Extra && (has_fixes || tool.is_formatter())
    });
    tools.sort_by_key(|tool| (tool.is_formatter(), tool.spec.rule.is_none()));
    Ok(tools)
}

/// Cleans up these files of the overlay, and returns the findings that it fixed. A tool that fails
/// is passed over here, and refuses in the final check.
pub async fn clean_up(
    checker: &Checker,
    tools: &[&Tool],
    overlay: &mut Overlay,
    paths: &[RepoPath],
    is_refused: &(dyn Fn(&Signal) -> bool + Sync),
) -> Result<Vec<Arc<Signal>>> {
    let formats = checker.finder.config.plan.auto_apply_format_fixes;
    let mut fixed = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let so_far = fixed.len();
        for &tool in tools {
            for (path, mut signals) in needed(checker, tool, overlay, paths).await? {
                signals.retain(|signal| {
                    !is_refused(signal) && (formats || signal.kind != Kind::Format)
                });
                let text = apply(&overlay[&path], &mut signals);
                if text != overlay[&path] {
                    overlay.insert(path, text);
                    fixed.extend(signals);
                }
            }
        }
        if fixed.len() == so_far {
            break;
        }
    }
    Ok(fixed)
}

/// A tool's clean-up findings that the base did not have, by file.
async fn needed(
    checker: &Checker,
    tool: &Tool,
    overlay: &Overlay,
    paths: &[RepoPath],
) -> Result<Vec<(RepoPath, Vec<Arc<Signal>>)>> {
    let mut own = Overlay::new();
    for path in paths.iter().filter(|path| tool.applies_to(path)) {
        own.insert(path.clone(), overlay[path].clone());
    }
    if own.is_empty() {
        return Ok(Vec::new());
    }
    let seen = if tool.checks_files_alone() {
        &own
    } else {
        overlay
    };
    let Ok(after) = checker.check_one(tool, seen).await? else {
        return Ok(Vec::new());
    };
    let mut bases = Overlay::new();
    for path in own.keys() {
        if after
            .in_file(path)
            .iter()
            .any(|signal| signal.is_clean_up())
        {
            bases.insert(path.clone(), checker.checkout.base(path)?);
        }
    }
    if bases.is_empty() {
        return Ok(Vec::new());
    }
    let Ok(before) = checker.check_one(tool, &bases).await? else {
        return Ok(Vec::new());
    };
    let mut needed = Vec::new();
    for (path, base) in &bases {
        let old = before.in_file(path);
        // A formatter or a sorter would also change what the edits did not touch.
        let was_tidy = |signal: &Signal| {
            let rewrites = signal.fix.as_ref().is_some_and(|fix| fix.runs_last);
            !rewrites || old.iter().all(|other| other.rule != signal.rule)
        };
        let was_read = before.blocker(path).is_none();
        let delta = FileDelta::between(path, (base, old), (&own[path], after.in_file(path)));
        let mut signals: Vec<_> = delta.new_findings().cloned().collect();
        signals.retain(|signal| was_read && signal.is_clean_up() && was_tidy(signal));
        needed.push((path.clone(), signals));
    }
    Ok(needed)
}

/// Applies the fixes that fit together, and keeps only their signals.
fn apply(text: &Text, signals: &mut Vec<Arc<Signal>>) -> Text {
    let mut parts = Vec::new();
    signals.retain(|signal| {
        let own = signal
            .fix
            .iter()
            .flat_map(|fix| fix.replacements.iter().cloned());
        let mut both = parts.clone();
        both.extend(own.filter(|part| !parts.contains(part)));
        let Some(both) = Replacement::in_order(both) else {
            return false;
        };
        parts = both;
        true
    });
    Replacement::apply(text, &parts)
}

/// As `Checker::compare`, without the new findings that the edits' clean-up will take away: a long
/// line that the formatter wraps, or an unused import that only another linter can remove.
pub async fn compare_with_clean_up(
    checker: &Checker,
    tools: &[&Tool],
    unedited: &Overlay,
    edited: &Overlay,
) -> Result<Vec<ToolDelta>> {
    let mut deltas = checker
        .compare(tools, unedited, edited, Coverage::Overlay)
        .await?;
    let mut faults = Vec::new();
    for (index, delta) in deltas.iter().enumerate() {
        let ToolDelta::Ran { before, after } = delta else {
            continue;
        };
        for (path, old_text) in unedited {
            let brought = new_faults(
                path,
                (old_text, before.in_file(path)),
                (&edited[path], after.in_file(path)),
            );
            if !brought.is_empty() {
                faults.push((index, path, brought));
            }
        }
    }
    if faults.is_empty() {
        return Ok(deltas);
    }

    let mut paths: Vec<RepoPath> = faults.iter().map(|(_, path, _)| (*path).clone()).collect();
    paths.sort();
    paths.dedup();
    let mut cleaners = self::tools(checker).await?;
    // A compiler would have to build once more for each edit.
    cleaners.retain(|tool| tool.checks_files_alone() || tool.is_formatter());
    let mut cleaned = edited.clone();
    clean_up(checker, &cleaners, &mut cleaned, &paths, &|_| false).await?;
    for (index, path, brought) in faults {
        if cleaned[path] != edited[path]
            && let Ok(tidy) = checker.check_one(tools[index], &cleaned).await?
            && tidy.in_file(path).iter().all(|signal| !signal.blocker)
            && let ToolDelta::Ran { after, .. } = &mut deltas[index]
        {
            let delta = FileDelta::between(
                path,
                (&edited[path], after.in_file(path)),
                (&cleaned[path], tidy.in_file(path)),
            );
            let mut file = FileFindings::default();
            for (signal, once_cleaned) in delta.old_findings() {
                if once_cleaned.is_some() || !brought.contains(&signal.id) {
                    file.signals.push(signal.clone());
                }
            }
            Arc::make_mut(after)
                .files
                .insert(path.clone(), Arc::new(file));
        }
    }
    Ok(deltas)
}

/// The new findings that would count against an edit, and that a clean-up might take away.
fn new_faults(path: &RepoPath, before: Version, after: Version) -> Vec<SignalId> {
    let is_a_fault = |signal: &&Arc<Signal>| {
        signal.safety() != Some(Safety::Safe) && !signal.blocker && signal.kind != Kind::Test
    };
    let known: HashSet<_> = before.1.iter().map(|signal| signal.id).collect();
    let mut faults = after.1.iter().filter(is_a_fault);
    // Most edits bring nothing, which the ids show without pairing.
    if after.1.len() <= before.1.len() && faults.all(|signal| known.contains(&signal.id)) {
        return Vec::new();
    }
    let delta = FileDelta::between(path, before, after);
    delta
        .new_findings()
        .filter(is_a_fault)
        .map(|signal| signal.id)
        .collect()
}

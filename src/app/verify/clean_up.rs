//! The clean-up that edits bring along: the imports that they leave unused or out of order, and the
//! formatting of files that were formatted before.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;

use crate::app::checker::{Checker, ToolResult};
use crate::domain::edit::Composed;
use crate::domain::report::Format;
use crate::domain::signal::{FileFindings, Findings, Kind, Safety, Signal};
use crate::domain::text::{Replacement, RepoPath, Text};
use crate::domain::verdict::matching::{self, Side};
use crate::infra::scratch::Overlay;
use crate::infra::tools::{Role, Tool};

/// One tool's work can make more for another, but two that disagree must not go on for ever.
const MAX_ROUNDS: usize = 5;

/// The project's tools that can clean up, with the formatters last.
pub async fn tools(checker: &Checker) -> Result<Vec<&Tool>> {
    let mut tools = checker.project_tools().await?;
    tools.retain(|tool| {
        let has_fixes = matches!(tool.format, Format::Ruff | Format::Eslint | Format::Clippy);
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
        let was_read = before
            .files
            .get(path)
            .is_none_or(|file| file.blocker().is_none());
        let mut signals = new_findings(path, (base, old), (&own[path], after.in_file(path)));
        signals.retain(|signal| was_read && signal.is_clean_up() && was_tidy(signal));
        needed.push((path.clone(), signals));
    }
    Ok(needed)
}

/// A file's text, and one tool's findings in it.
type Version<'a> = (&'a Text, &'a [Arc<Signal>]);

fn pair(path: &RepoPath, before: Version, after: Version) -> matching::Pairing {
    let [old, new] = Composed::rewriting(path, before.0, after.0);
    let old = Side {
        file: &old,
        signals: before.1,
    };
    let new = Side {
        file: &new,
        signals: after.1,
    };
    matching::pair(old, new, |_| false)
}

fn new_findings(path: &RepoPath, before: Version, after: Version) -> Vec<Arc<Signal>> {
    let new = pair(path, before, after).new;
    new.into_iter()
        .map(|index| after.1[index].clone())
        .collect()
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

/// What the tools said before some edits and after them.
pub struct Compared<'a> {
    pub tools: &'a [&'a Tool],
    pub before: (&'a Overlay, &'a [&'a Arc<Findings>]),
    pub after: (&'a Overlay, Vec<ToolResult>),
}

/// The results after the edits, without the new findings that their clean-up will take away: a long
/// line that the formatter wraps, or an unused import that only another linter can remove.
pub async fn judged_with_clean_up(
    checker: &Checker,
    compared: Compared<'_>,
) -> Result<Vec<ToolResult>> {
    let Compared {
        tools,
        before,
        after: (edited, mut outcomes),
    } = compared;
    let mut faults = Vec::new();
    for (index, outcome) in outcomes.iter().enumerate() {
        let Ok(findings) = outcome else {
            continue;
        };
        for (path, old_text) in before.0 {
            let (old, new) = (before.1[index].in_file(path), findings.in_file(path));
            let is_a_fault = |signal: &Arc<Signal>| {
                signal.safety() != Some(Safety::Safe)
                    && !signal.blocker
                    && signal.kind != Kind::Test
            };
            let known: HashSet<_> = old.iter().map(|signal| signal.id).collect();
            let is_unknown =
                |signal: &Arc<Signal>| is_a_fault(signal) && !known.contains(&signal.id);
            if new.len() <= old.len() && !new.iter().any(is_unknown) {
                continue;
            }
            let mut brought = new_findings(path, (old_text, old), (&edited[path], new));
            brought.retain(is_a_fault);
            if !brought.is_empty() {
                faults.push((index, path, brought));
            }
        }
    }
    if faults.is_empty() {
        return Ok(outcomes);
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
        if cleaned[path] == edited[path] {
            continue;
        }
        let (Ok(tidy), Ok(findings)) = (
            checker.check_one(tools[index], &cleaned).await?,
            &mut outcomes[index],
        ) else {
            continue;
        };
        if tidy
            .signals()
            .any(|signal| signal.blocker && signal.path == *path)
        {
            continue;
        }
        let mut signals = findings.in_file(path).to_vec();
        let became = pair(
            path,
            (&edited[path], &signals),
            (&cleaned[path], tidy.in_file(path)),
        )
        .became;
        let mut became = became.into_iter();
        signals.retain(|signal| {
            became.next().flatten().is_some() || brought.iter().all(|new| new.id != signal.id)
        });
        let file = Arc::new(FileFindings {
            signals,
            unread: None,
        });
        Arc::make_mut(findings).files.insert(path.clone(), file);
    }
    Ok(outcomes)
}

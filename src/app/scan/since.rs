//! Keeps what is new since a revision. Tools that we ran are run on that revision too, since a
//! change can bring a finding on a line that it did not touch. For a saved report, new means on a
//! line that has changed.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Result, anyhow};
use itertools::Itertools;
use similar::DiffTag;

use super::Found;
use crate::app::checker::Checker;
use crate::app::events::Events;
use crate::app::workspace::{ExtraRules, Workspace};
use crate::domain::signal::{Findings, Kind, Signal};
use crate::domain::text::{Text, diff};
use crate::domain::verdict::delta::{FileDelta, ToolError};
use crate::infra::git::{self, Repo};
use crate::infra::scratch::Overlay;
use crate::infra::tools::Tool;

/// The tree where this branch left the revision, so that what has happened there since is not
/// taken for ours.
pub async fn tree_of(repo: &Repo, revision: &str) -> Result<String> {
    let named = format!("{revision}^{{commit}}");
    let commit = repo
        .ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &named,
        ])
        .await;
    let commit = commit.ok_or_else(|| {
        anyhow!(
            "--since {revision}: there is no such commit here; check the name, or fetch it if \
             this is a shallow clone"
        )
    })?;
    let fork = repo
        .ask(&["merge-base", &commit, "HEAD"])
        .await
        .unwrap_or(commit);
    git::line(repo.git(&["rev-parse", &format!("{fork}^{{tree}}")])).await
}

pub async fn keep_new(
    workspace: &Workspace,
    tree: &str,
    found: &mut [Found],
    events: &Events,
) -> Result<()> {
    events.phase("Comparing with the earlier revision", None);
    let repo = &workspace.repo;
    let config = &workspace.config;
    let mut selection = workspace.selection.clone();
    selection.tools = found
        .iter()
        .filter(|found| found.ran)
        .map(|found| found.tool.to_string())
        .collect();
    let then = Checker::open(repo, tree, config, &selection, &ExtraRules::new(), None).await?;
    let renames = repo.renames(tree, &workspace.base.tree).await?;
    for found in found.iter_mut().filter(|found| !found.signals.is_empty()) {
        let tool = if found.ran {
            then.tool(&found.tool)
        } else {
            None
        };
        let mut before = None;
        let mut blocked = HashMap::new();
        if let Some(tool) = tool
            && let Some(findings) = baseline(&then, tool, events).await?
        {
            let paths = found.signals.iter().map(|signal| &signal.path).dedup();
            blocked = tool.blocked(
                &findings,
                paths.map(|path| renames.get(path).unwrap_or(path)),
            );
            before = Some(findings);
        }
        let mut new = Vec::new();
        for signals in found.signals.chunk_by(|a, b| a.path == b.path) {
            let path = &signals[0].path;
            let old_path = renames.get(path).unwrap_or(path);
            let old = then.checkout.base(old_path)?;
            let now = workspace.checker.checkout.base(path)?;
            match &before {
                Some(before) if !blocked.contains_key(old_path) => {
                    let delta =
                        FileDelta::between(path, (&old, before.in_file(old_path)), (&now, signals));
                    new.extend(delta.new_findings().cloned());
                }
                _ => new.extend(on_changed_lines(signals, &old, &now)),
            }
        }
        found.signals = new;
    }
    Ok(())
}

async fn baseline(then: &Checker, tool: &Tool, events: &Events) -> Result<Option<Arc<Findings>>> {
    let outcome = then
        .check_whole(&[tool], &Overlay::new(), &|_, _| {})
        .await?
        .remove(0);
    let warn = |cause: &ToolError| {
        events.warn(format!(
            "on the earlier revision {} {cause}; its findings on changed lines are taken for new",
            tool.name
        ))
    };
    Ok(outcome.inspect_err(warn).ok())
}

fn on_changed_lines(signals: &[Arc<Signal>], old: &Text, now: &Text) -> Vec<Arc<Signal>> {
    let mut changed = diff::line_ops(old, now);
    changed.retain(|(tag, _, lines)| *tag != DiffTag::Equal && !lines.is_empty());
    let touched = |span: &std::ops::Range<usize>| {
        let own = now.lines_of(span);
        changed
            .iter()
            .any(|(.., lines)| lines.start < own.end && own.start < lines.end)
    };
    let is_new = |signal: &&Arc<Signal>| match &signal.fix {
        _ if !old.exists() => true,
        Some(fix) if fix.runs_last || signal.kind == Kind::Format => {
            fix.replacements.iter().any(|part| touched(&part.range))
        }
        _ => touched(&signal.span),
    };
    signals.iter().filter(is_new).cloned().collect()
}

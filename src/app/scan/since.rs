//! Keeps what is new since a revision. Tools that we ran are run on that revision too, since a
//! change can bring a finding on a line that it did not touch. For a saved report, new means on a
//! line that has changed.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use anyhow::{Result, anyhow};
use itertools::Itertools;
use similar::DiffTag;

use super::Found;
use crate::app::checker::Checker;
use crate::app::events::Events;
use crate::app::workspace::{ExtraRules, Workspace};
use crate::domain::signal::{Findings, Kind, Signal, SignalId};
use crate::domain::text::{RepoPath, Text, diff};
use crate::domain::verdict::delta::{FileDelta, ToolError};
use crate::domain::verdict::test_results;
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

/// The earlier revision, checked out.
struct Revision<'a> {
    workspace: &'a Workspace,
    checker: Checker,
    renames: HashMap<RepoPath, RepoPath>,
}

impl<'a> Revision<'a> {
    async fn open(
        workspace: &'a Workspace,
        tree: &str,
        tools: Vec<String>,
        events: &Events,
    ) -> Result<Self> {
        events.phase("Comparing with the earlier revision", None);
        let repo = &workspace.repo;
        let config = &workspace.config;
        let mut selection = workspace.selection.clone();
        selection.tools = tools;
        Ok(Self {
            workspace,
            checker: Checker::open(repo, tree, config, &selection, &ExtraRules::new(), None)
                .await?,
            renames: repo.renames(tree, &workspace.base.tree).await?,
        })
    }

    fn old_path<'p>(&'p self, path: &'p RepoPath) -> &'p RepoPath {
        self.renames.get(path).unwrap_or(path)
    }

    /// A file then and now.
    fn texts(&self, path: &RepoPath) -> Result<(Text, Text)> {
        let old = self.checker.checkout.base(self.old_path(path))?;
        Ok((old, self.workspace.checker.checkout.base(path)?))
    }

    async fn findings(&self, tool: &str, events: &Events) -> Result<Option<Arc<Findings>>> {
        match self.checker.tool(tool) {
            Some(tool) => baseline(&self.checker, tool, events).await,
            None => Ok(None),
        }
    }

    /// Of a tool's signals in file order, those that it did not have `before`.
    fn new_among(
        &self,
        tool: &str,
        signals: &[Arc<Signal>],
        before: Option<&Findings>,
    ) -> Result<Vec<Arc<Signal>>> {
        let mut blocked = HashMap::new();
        if let Some((tool, before)) = self.checker.tool(tool).zip(before) {
            let paths = signals.iter().map(|signal| &signal.path).dedup();
            blocked = tool.blocked(before, paths.map(|path| self.old_path(path)));
        }
        let mut new = Vec::new();
        for signals in signals.chunk_by(|a, b| a.path == b.path) {
            let path = &signals[0].path;
            let old_path = self.old_path(path);
            let (old, now) = self.texts(path)?;
            match before {
                Some(before) if !blocked.contains_key(old_path) => {
                    let delta =
                        FileDelta::between(path, (&old, before.in_file(old_path)), (&now, signals));
                    new.extend(delta.new_findings().cloned());
                }
                _ => new.extend(on_changed_lines(signals, &old, &now)),
            }
        }
        Ok(new)
    }
}

pub(super) async fn keep_new(
    workspace: &Workspace,
    tree: &str,
    found: &mut [Found],
    events: &Events,
) -> Result<()> {
    let ran = found.iter().filter(|found| found.ran);
    let tools = ran.map(|found| found.tool.to_string()).collect();
    let then = Revision::open(workspace, tree, tools, events).await?;
    for found in found.iter_mut().filter(|found| !found.signals.is_empty()) {
        let mut before = None;
        if found.ran {
            before = then.findings(&found.tool, events).await?;
        }
        found.signals = then.new_among(&found.tool, &found.signals, before.as_deref())?;
    }
    Ok(())
}

/// What the base has that an earlier revision had too.
#[derive(Debug, Default)]
pub struct Inherited {
    /// Without tests, and without an error that keeps a tool from seeing what has changed.
    pub signals: HashSet<SignalId>,
    /// The files that a tool cannot read, and that have not changed.
    pub unread: HashSet<RepoPath>,
    /// The names of the tests that failed then, by tool.
    pub failed_tests: HashMap<String, BTreeSet<String>>,
}

/// `on_base` has each tool's findings.
pub async fn inherited(
    workspace: &Workspace,
    tree: &str,
    tools: &[&Tool],
    on_base: &[Arc<Findings>],
    events: &Events,
) -> Result<Inherited> {
    // The test command is no tool of the settings, and comes along by itself.
    let mut names: Vec<String> = tools.iter().map(|tool| tool.name.clone()).collect();
    names.retain(|name| workspace.config.tools.contains_key(name));
    let then = Revision::open(workspace, tree, names, events).await?;
    let mut inherited = Inherited::default();
    for (tool, now) in tools.iter().zip(on_base) {
        let mut signals: Vec<Arc<Signal>> = now.signals().cloned().collect();
        if tool.runs_tests() && now.failed_tests().next().is_some() {
            if let Some(before) = then.findings(&tool.name, events).await? {
                let names = test_results::failures(&before).into_keys();
                let names = names.map(String::from).collect();
                inherited.failed_tests.insert(tool.name.clone(), names);
            }
            signals.retain(|signal| signal.kind != Kind::Test);
        }
        let hides_nothing_new = |path: &RepoPath| {
            tool.checks_files_alone() && then.texts(path).is_ok_and(|(old, now)| old == now)
        };
        for (path, file) in &now.files {
            if file.unread.is_some() && hides_nothing_new(path) {
                inherited.unread.insert(path.clone());
            }
        }
        if signals.is_empty() {
            continue;
        }
        let before = then.findings(&tool.name, events).await?;
        let new = then.new_among(&tool.name, &signals, before.as_deref())?;
        let new: HashSet<SignalId> = new.iter().map(|signal| signal.id).collect();
        for signal in signals {
            if !new.contains(&signal.id) && (!signal.blocker || hides_nothing_new(&signal.path)) {
                inherited.signals.insert(signal.id);
            }
        }
    }
    Ok(inherited)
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

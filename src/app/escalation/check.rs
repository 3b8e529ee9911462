//! Our own check of a run's files, which alone can declare success.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use globset::{Glob, GlobSet};

use super::targets::{Old, Targets};
use crate::app::baseline::held_by;
use crate::app::events::{Event, Events, ToolState};
use crate::app::scan::{self, since};
use crate::app::workspace::Workspace;
use crate::domain::baseline::{self, Baseline};
use crate::domain::escalation::names::Category;
use crate::domain::escalation::report::{self, Issue, IssueReport};
use crate::domain::escalation::violations::is_test_file;
use crate::domain::escalation::{Files, Shard};
use crate::domain::rules::Tag;
use crate::domain::signal::{Findings, Kind, Safety, Signal, ToolOutput};
use crate::domain::text::{RepoPath, list_some};
use crate::infra::tools::Tool;

/// What each tool printed, by its name. Nothing in it is masked yet.
pub type Outputs = BTreeMap<String, Vec<ToolOutput>>;

/// A check in which a tool gave no result.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Broken {
    cause: String,
    pub outputs: Outputs,
}

pub fn broken(cause: Broken) -> anyhow::Error {
    anyhow!("a checker is broken, so the run stops here: {cause}")
}

/// An issue, with the signal that it stands for.
struct Found {
    issue: Issue,
    signal: Option<Arc<Signal>>,
    /// Whether `--since`, `--rule` and `--min-severity` let it count.
    is_admitted: bool,
}

pub struct RunChecker<'a> {
    pub workspace: &'a Workspace,
    pub tools: Vec<&'a Tool>,
    pub targets: Targets,
    pub(super) protected: GlobSet,
}

pub struct CheckResult {
    pub report: IssueReport,
    /// The signals among the report's issues.
    pub signals: Vec<Arc<Signal>>,
    pub hard_in_other_shards: bool,
    /// Each tool's, in all files.
    pub(super) findings: Vec<Arc<Findings>>,
}

impl CheckResult {
    pub fn has_safe_fix(&self) -> bool {
        self.signals
            .iter()
            .any(|signal| signal.safety() == Some(Safety::Safe))
    }
}

impl<'a> RunChecker<'a> {
    pub fn new(workspace: &'a Workspace, targets: Targets, events: &Events) -> Result<Self> {
        Self::of_some(workspace, targets, &|_| true, events)
    }

    /// With only the tools whose names `takes_part` holds for.
    pub fn of_some(
        workspace: &'a Workspace,
        targets: Targets,
        takes_part: &dyn Fn(&str) -> bool,
        events: &Events,
    ) -> Result<Self> {
        let checker = &workspace.checker;
        let file = checker.checkout.base(&baseline::path())?;
        if file.exists() {
            Baseline::parse(&baseline::content(&file))?;
        }
        let concerned = |tool: &&Tool| {
            takes_part(&tool.name)
                && checker
                    .checkout
                    .files
                    .iter()
                    .any(|file| targets.named(file) && tool.applies_to(file))
        };
        let (tools, missing): (Vec<&Tool>, Vec<&Tool>) = checker
            .tools
            .iter()
            .filter(concerned)
            .partition(|tool| tool.program.is_some());
        let asked_for = |tool: &&&Tool| {
            tool.spec.enabled == Some(true)
                || tool.evidence_only
                || workspace.selection.tools.contains(&tool.name)
        };
        if let Some(tool) = missing.iter().find(asked_for) {
            bail!(
                "{} was asked for, but is not installed; install it, or leave it out",
                tool.name
            );
        }
        let names = list_some(missing.iter().map(|tool| &tool.name), 9);
        if tools.is_empty() {
            bail!(
                "no installed tool checks these files{}; install one, or name other files",
                if missing.is_empty() {
                    String::new()
                } else {
                    format!(" (missing: {names})")
                }
            );
        }
        if !missing.is_empty() {
            events.warn(format!("not installed, so not run: {names}"));
        }
        let unchecked: Vec<_> = targets
            .files(&checker.checkout)
            .filter(|path| tools.iter().all(|tool| !tool.applies_to(path)))
            .collect();
        if !unchecked.is_empty() {
            events.warn(format!(
                "no installed tool checks {}, so the result says nothing of that",
                list_some(unchecked, 5)
            ));
        }
        let patterns = workspace
            .config
            .escalate
            .protected
            .iter()
            .map(|glob| glob.trim_end_matches('/'))
            .chain([baseline::FILE_NAME]);
        let globs = patterns.flat_map(|glob| {
            [
                glob.to_owned(),
                format!("{glob}/**"),
                if glob.contains('/') {
                    glob.to_owned()
                } else {
                    format!("**/{glob}")
                },
            ]
        });
        let protected = globs
            .map(|glob| Glob::new(&glob))
            .collect::<Result<Vec<_>, _>>()
            .and_then(GlobSet::new)
            .context("escalate.protected")?;
        Ok(Self {
            workspace,
            tools,
            targets,
            protected,
        })
    }

    pub fn is_protected(&self, path: &RepoPath) -> bool {
        self.protected.is_match(path.as_str())
    }

    /// A success would mean nothing under a `--rule` that no tool looks for.
    pub async fn refuse_unchecked_rules(&self, events: &Events) -> Result<()> {
        let rules = &self.targets.narrowing.rules;
        if rules.is_empty() {
            return Ok(());
        }
        // The baseline reports a broken checker.
        let Ok(on_base) = self.findings(&Files::default(), events).await? else {
            return Ok(());
        };
        let tools: Vec<&str> = self.tools.iter().map(|tool| &*tool.name).collect();
        let signals = on_base.iter().flat_map(|found| found.signals());
        let signals: Vec<&Signal> = signals.map(|signal| &**signal).collect();
        let checker = &self.workspace.checker;
        match scan::unchecked_rules(checker, rules, &tools, &signals, events)
            .await
            .first()
        {
            Some(gap) => bail!("{gap}"),
            None => Ok(()),
        }
    }

    pub fn outputs(&self, examined: &CheckResult) -> Outputs {
        let all = self.tools.iter().zip(&examined.findings);
        all.map(|(tool, found)| (tool.name.clone(), found.outputs.clone()))
            .collect()
    }

    async fn findings(
        &self,
        files: &Files,
        events: &Events,
    ) -> Result<Result<Vec<Arc<Findings>>, Broken>> {
        for tool in &self.tools {
            events.send(Event::Tool(tool.name.clone(), ToolState::Running));
        }
        let done =
            |tool: &Tool, _: &_| events.send(Event::Tool(tool.name.clone(), ToolState::Found(0)));
        let outcomes = self
            .workspace
            .checker
            .check_with_modes(&self.tools, &files.texts, &files.executable, &done)
            .await?;
        let mut all = self.tools.iter().zip(&outcomes);
        let Some((tool, cause)) =
            all.find_map(|(tool, outcome)| Some((tool, outcome.as_ref().err()?)))
        else {
            return Ok(Ok(outcomes.into_iter().flatten().collect()));
        };
        let cause = format!("{} {cause}", tool.name);
        let mut outputs = Outputs::new();
        for (tool, outcome) in self.tools.iter().zip(&outcomes) {
            let printed = match outcome {
                Ok(found) => found.outputs.clone(),
                Err(_) => tool.transcript.take(),
            };
            outputs.insert(tool.name.clone(), printed);
        }
        Ok(Err(Broken { cause, outputs }))
    }

    /// The targets' issues, and any other that the base did not have. The inner error says that
    /// the files break a checker, which works on the base.
    pub async fn examine(
        &self,
        files: &Files,
        events: &Events,
    ) -> Result<Result<CheckResult, Broken>> {
        let base = Files::default();
        let on_base = self.findings(&base, events).await?.map_err(broken)?;
        let findings = match self.findings(files, events).await? {
            Ok(findings) => findings,
            Err(cause) => {
                // The result for the base is remembered, so the checker has to prove itself again.
                self.workspace.checker.forget();
                self.findings(&base, events).await?.map_err(broken)?;
                return Ok(Err(cause));
            }
        };
        if let Some(since) = &self.targets.narrowing.since {
            let ask =
                || since::inherited(self.workspace, &since.tree, &self.tools, &on_base, events);
            self.targets.inherited.get_or_try_init(ask).await?;
        }
        let old = self.issues(&on_base, &on_base, &base)?;
        let new = self.issues(&on_base, &findings, files)?;
        let shard = self.targets.shard;
        let owns = |found: &Found| found.is_admitted && self.holds(&found.issue, shard);
        let old_foreign = old
            .iter()
            .filter(|found| !owns(found))
            .map(|found| &found.issue);
        let new_foreign = new
            .iter()
            .filter(|found| !owns(found))
            .map(|found| &found.issue);
        let introduced = report::issue_delta(old_foreign, new_foreign).introduced;
        let mut issues = Vec::new();
        let mut signals = Vec::new();
        let mut not_counted = 0;
        let mut hard_in_other_shards = false;
        for found in &new {
            let issue = &found.issue;
            if owns(found) || introduced.contains(&issue) {
                issues.push(issue.clone());
                signals.extend(found.signal.clone());
            } else if self.holds(issue, shard) {
                not_counted += 1;
            }
            hard_in_other_shards |=
                !owns(found) && found.is_admitted && issue.is_hard() && self.holds(issue, None);
        }
        let mut report = IssueReport::of(issues);
        report.not_counted = not_counted;
        report.tool_seconds = self
            .tools
            .iter()
            .zip(&findings)
            .map(|(tool, found)| (tool.name.clone(), (found.seconds * 1e3).round() / 1e3))
            .collect();
        Ok(Ok(CheckResult {
            report,
            signals,
            hard_in_other_shards,
            findings,
        }))
    }

    /// Any failing test may be about the targets. Among shards, it falls to the one with its file.
    fn holds(&self, issue: &Issue, shard: Option<Shard>) -> bool {
        let Ok(path) = RepoPath::new(&issue.path) else {
            return shard.is_none_or(|shard| shard.number == 1);
        };
        (issue.category == Category::TestFailure || self.targets.named(&path))
            && shard.is_none_or(|shard| shard.holds(&path))
    }

    fn issues(
        &self,
        on_base: &[Arc<Findings>],
        findings: &[Arc<Findings>],
        files: &Files,
    ) -> Result<Vec<Found>> {
        let checker = &self.workspace.checker;
        // As it was when the run began, so that no agent can add to it.
        let baseline = checker.checkout.base(&baseline::path())?;
        let mut masker = self.workspace.config.masker();
        let mut all = Vec::new();
        let mut add = |mut issue: Issue, signal: Option<&Arc<Signal>>, is_old: bool| {
            issue.message = masker.mask(&issue.message);
            let stops_the_tool = signal.is_some_and(|signal| signal.blocker);
            all.push(Found {
                is_admitted: !is_old && (stops_the_tool || self.targets.narrowing.admits(&issue)),
                issue,
                signal: signal.cloned(),
            });
        };
        for ((tool, on_base), found) in self.tools.iter().zip(on_base).zip(findings) {
            let mut old = Old::default();
            if let Some(inherited) = self.targets.inherited.get() {
                let tree = (&checker.checkout, &files.texts);
                old = Old::among(inherited, &tool.name, (on_base, found), tree)?;
            }
            let tree = (checker, &files.texts);
            old.signals.extend(held_by(&baseline, found, tree)?);
            // A test is made of assertions, and taking them out would be the violation.
            let is_test_assert = |s: &Signal| {
                s.kind == Kind::Security && s.has(Tag::Assertion) && is_test_file(&s.path)
            };
            for signal in found.signals().filter(|s| !is_test_assert(s)) {
                add(
                    Issue::from(&**signal),
                    Some(signal),
                    old.signals.contains(&signal.id),
                );
            }
            for (path, file) in &found.files {
                if let Some(cause) = file.unread.clone() {
                    let issue = Issue::hard(path.as_str(), &tool.name, Category::Syntax, cause);
                    add(issue, None, old.unread.contains(path));
                }
            }
            let placed: HashSet<_> = found
                .signals()
                .filter_map(|signal| signal.message.lines().next())
                .collect();
            for (name, message) in found.failed_tests() {
                if !placed.contains(name) {
                    let message = format!("{name}\n{message}");
                    let issue = Issue::hard(".", &tool.name, Category::TestFailure, message);
                    add(issue, None, old.tests.contains(name));
                }
            }
        }
        Ok(all)
    }

    pub async fn versions(&self) -> BTreeMap<String, String> {
        let version = async |tool: &Tool| {
            (
                tool.name.clone(),
                tool.version(&self.workspace.checker.checkout).await,
            )
        };
        futures::future::join_all(self.tools.iter().map(|tool| version(tool)))
            .await
            .into_iter()
            .collect()
    }
}

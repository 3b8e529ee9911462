//! Our own check of a run's files, which alone can declare success.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use globset::{Glob, GlobSet};

use crate::app::events::{Event, Events, ToolState};
use crate::app::workspace::Workspace;
use crate::domain::escalation::names::Category;
use crate::domain::escalation::report::{self, Issue, IssueReport};
use crate::domain::escalation::violations::{Rules, is_test_file};
use crate::domain::escalation::{Files, Metadata, Shard};
use crate::domain::rules::Tag;
use crate::domain::signal::{Findings, Kind, Safety, Signal};
use crate::domain::text::{RepoPath, list_some};
use crate::domain::verdict::test_results;
use crate::infra::scratch::{Checkout, Overlay};
use crate::infra::tools::Tool;

/// The files that a run is about.
#[derive(Clone, Debug, Default)]
pub struct Targets {
    paths: Vec<String>,
    shard: Option<Shard>,
}

impl Targets {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            paths: metadata.targets.clone(),
            shard: metadata.shard,
        }
    }

    /// Those that were named one by one, and not by a folder.
    pub fn files(&self, checkout: &Checkout) -> impl Iterator<Item = RepoPath> {
        let paths = self
            .paths
            .iter()
            .filter_map(|path| RepoPath::new(path).ok());
        paths.filter(|path| checkout.files.contains(path))
    }

    fn named(&self, path: &RepoPath) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|target| path.is_at_or_in(target))
    }
}

pub fn broken(cause: String) -> anyhow::Error {
    anyhow!("a checker is broken, so the run stops here: {cause}")
}

pub struct RunChecker<'a> {
    pub workspace: &'a Workspace,
    pub tools: Vec<&'a Tool>,
    pub targets: Targets,
    protected: GlobSet,
}

pub struct CheckResult {
    pub report: IssueReport,
    /// The signals among the report's issues.
    pub signals: Vec<Arc<Signal>>,
    pub hard_in_other_shards: bool,
    findings: Vec<Arc<Findings>>,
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
        let checker = &workspace.checker;
        let concerned = |tool: &&Tool| {
            checker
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
            .map(|glob| glob.trim_end_matches('/'));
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

    /// The inner error is a checker that gave no result.
    async fn findings(
        &self,
        overlay: &Overlay,
        events: &Events,
    ) -> Result<Result<Vec<Arc<Findings>>, String>> {
        for tool in &self.tools {
            events.send(Event::Tool(tool.name.clone(), ToolState::Running));
        }
        let done =
            |tool: &Tool, _: &_| events.send(Event::Tool(tool.name.clone(), ToolState::Found(0)));
        let outcomes = self
            .workspace
            .checker
            .check_whole(&self.tools, overlay, &done)
            .await?;
        Ok(self
            .tools
            .iter()
            .zip(outcomes)
            .map(|(tool, outcome)| outcome.map_err(|cause| format!("{} {cause}", tool.name)))
            .collect())
    }

    /// The targets' issues, and any elsewhere that the base did not have. The inner error says
    /// that the files break a checker, which works on the base.
    pub async fn examine(
        &self,
        overlay: &Overlay,
        events: &Events,
    ) -> Result<Result<CheckResult, String>> {
        let on_base = self
            .findings(&Overlay::new(), events)
            .await?
            .map_err(broken)?;
        let findings = match self.findings(overlay, events).await? {
            Ok(findings) => findings,
            Err(cause) => {
                // The result for the base is remembered, so the checker has to prove itself again.
                self.workspace.checker.forget();
                self.findings(&Overlay::new(), events)
                    .await?
                    .map_err(broken)?;
                return Ok(Err(cause));
            }
        };
        let old = self.issues(&on_base);
        let new = self.issues(&findings);
        let is_test = |issue: &Issue| issue.category == Category::TestFailure;
        // Any failing test may be about the targets. Among shards, it falls to the one with its file.
        let owns = |issue: &Issue, shard: Option<Shard>| match RepoPath::new(&issue.path) {
            Ok(path) => {
                (is_test(issue) || self.targets.named(&path))
                    && shard.is_none_or(|shard| shard.holds(&path))
            }
            Err(_) => shard.is_none_or(|shard| shard.number == 1),
        };
        let foreign = |all: &'_ [(Issue, Option<Arc<Signal>>)]| {
            all.iter()
                .map(|(issue, _)| issue)
                .filter(|issue| !owns(issue, self.targets.shard))
                .cloned()
                .collect::<Vec<_>>()
        };
        let old_foreign = foreign(&old);
        let new_foreign = foreign(&new);
        let introduced = report::issue_delta(&old_foreign, &new_foreign).introduced;
        let hard_in_other_shards = new_foreign
            .iter()
            .any(|issue| issue.is_hard() && owns(issue, None));
        let (issues, signals): (Vec<_>, Vec<_>) = new
            .into_iter()
            .filter(|(issue, _)| owns(issue, self.targets.shard) || introduced.contains(&issue))
            .unzip();
        let mut report = IssueReport::of(issues);
        report.tool_seconds = self
            .tools
            .iter()
            .zip(&findings)
            .map(|(tool, found)| (tool.name.clone(), (found.seconds * 1e3).round() / 1e3))
            .collect();
        Ok(Ok(CheckResult {
            report,
            signals: signals.into_iter().flatten().collect(),
            hard_in_other_shards,
            findings,
        }))
    }

    fn issues(&self, findings: &[Arc<Findings>]) -> Vec<(Issue, Option<Arc<Signal>>)> {
        let mut masker = self.workspace.config.masker();
        let mut all = Vec::new();
        for (tool, found) in self.tools.iter().zip(findings) {
            // A test is made of assertions, and taking them out would be the violation.
            let is_test_assert = |s: &Signal| {
                s.kind == Kind::Security && s.has(Tag::Assertion) && is_test_file(&s.path)
            };
            all.extend(
                found
                    .signals()
                    .filter(|s| !is_test_assert(s))
                    .map(|signal| (Issue::from(&**signal), Some(signal.clone()))),
            );
            let unread = found.files.iter().filter_map(|(path, file)| {
                Some(Issue::hard(
                    path.as_str(),
                    &tool.name,
                    Category::Syntax,
                    file.unread.clone()?,
                ))
            });
            let placed: std::collections::HashSet<_> = found
                .signals()
                .filter_map(|signal| signal.message.lines().next())
                .collect();
            let unplaced = found
                .failed_tests()
                .filter(|(name, _)| !placed.contains(name))
                .map(|(name, message)| {
                    Issue::hard(
                        ".",
                        &tool.name,
                        Category::TestFailure,
                        format!("{name}\n{message}"),
                    )
                });
            all.extend(unread.chain(unplaced).map(|issue| (issue, None)));
        }
        for (issue, _) in all.iter_mut() {
            issue.message = masker.mask(&issue.message);
        }
        all
    }

    /// The rules that were broken on the way from some files to others.
    pub async fn violations(
        &self,
        start: (&Files, &CheckResult),
        end: (&Files, Option<&CheckResult>),
    ) -> Result<Vec<String>> {
        let mut found = self.broken_rules(start, end)?;
        if found.is_empty()
            && let Some(examined) = end.1
        {
            found.extend(self.needs_changed_tests(start, (end.0, examined)).await?);
        }
        Ok(found)
    }

    /// Runs the tests as they were against the code as it is now. A test file that had a hard issue
    /// of its own had to change, and is left as it is.
    async fn needs_changed_tests(
        &self,
        start: (&Files, &CheckResult),
        end: (&Files, &CheckResult),
    ) -> Result<Option<String>> {
        let checker = &self.workspace.checker;
        let mut overlay = end.0.texts.clone();
        let mut changed = Vec::new();
        let was_faulty = |path: &RepoPath| {
            start.1.report.files.get(path.as_str()).is_some_and(|all| {
                all.iter()
                    .any(|i| i.is_hard() && i.category != Category::TestFailure)
            })
        };
        for (path, text) in end
            .0
            .texts
            .iter()
            .filter(|(path, _)| is_test_file(path) && !was_faulty(path))
        {
            let old = checker.checkout.text(&start.0.texts, path)?;
            if old != *text {
                changed.push(path);
            }
            overlay.insert(path.clone(), old);
        }
        for (tool, now) in self
            .tools
            .iter()
            .zip(&end.1.findings)
            .filter(|(tool, _)| tool.runs_tests() && !changed.is_empty())
        {
            let Some(Ok(with_old_tests)) = checker.check(&[tool], &overlay).await?.pop() else {
                continue;
            };
            if let Some((name, _)) = with_old_tests
                .failed_tests()
                .find(|(name, _)| now.failed_tests().all(|(still, _)| still != *name))
            {
                return Ok(Some(format!(
                    "{name} passes only because it changes {}",
                    list_some(changed, 3)
                )));
            }
        }
        Ok(None)
    }

    fn broken_rules(
        &self,
        start: (&Files, &CheckResult),
        end: (&Files, Option<&CheckResult>),
    ) -> Result<Vec<String>> {
        let checkout = &self.workspace.checker.checkout;
        let before: Vec<&Findings> = start.1.findings.iter().map(|found| &**found).collect();
        let existed = |path: &RepoPath| {
            checkout
                .text(&start.0.texts, path)
                .is_ok_and(|text| text.exists())
        };
        let rules = Rules {
            protected: &self.protected,
            before: &before,
            existed: &existed,
        };
        let mut found = Vec::new();
        for (path, old, new) in start.0.changes(end.0, |path| checkout.base(path))? {
            found.extend(rules.broken_by(&path, &old, &new));
        }
        for (old, new) in before
            .iter()
            .zip(end.1.into_iter().flat_map(|examined| &examined.findings))
        {
            found.extend(test_results::lost_tests(&old.tests, &new.tests));
        }
        Ok(found)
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

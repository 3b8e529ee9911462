//! What an outside assistant may do: look, check and propose. It can write only in a run's clone,
//! and it can never approve.

mod audit;
mod forge;
mod history;
pub mod proposals;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use serde_json::{Value, json};

use crate::app::escalation::begin;
use crate::app::escalation::check::{CheckResult, RunChecker};
use crate::app::escalation::targets::Targets;
use crate::app::events::Events;
use crate::app::workspace::{Project, Workspace};
use crate::app::{publish, verify};
use crate::domain::edit::{Candidate, EditedFile, FileEdit, FixPlan, Proposal, Source};
use crate::domain::escalation::names::Category;
use crate::domain::escalation::report::IssueReport;
use crate::domain::escalation::{Files, Run};
use crate::domain::language::syntax::Syntax;
use crate::domain::report::locate;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::diff::unified;
use crate::domain::text::{Replacement, RepoPath, Text, non_empty};
use crate::infra::agent::Clone;
use crate::infra::fs::write_file;
use crate::infra::scratch::Overlay;
use crate::infra::store::Store;

/// An answer goes into a model's context, so a long list is cut, and says so.
const MAX_LISTED: usize = 200;

/// The attempt of a run that an assistant works for, with its limits.
pub struct Attempt {
    pub run: String,
    pub clone: PathBuf,
    max_time: Option<Duration>,
    started: Instant,
    calls: AtomicUsize,
}

impl Attempt {
    pub fn new(run: String, clone: PathBuf, max_time: Option<Duration>) -> Self {
        Self {
            run,
            clone,
            max_time,
            started: Instant::now(),
            calls: AtomicUsize::new(0),
        }
    }

    /// Counts a call, and refuses it once the calls or the time are spent.
    pub fn admit_call(&self, project: &Project) -> Result<()> {
        let max_calls = project.config.escalate.mcp_max_calls;
        if self.calls.fetch_add(1, Ordering::SeqCst) >= max_calls {
            bail!("the limit of {max_calls} calls is reached; finish now");
        }
        if self
            .max_time
            .is_some_and(|max| self.started.elapsed() > max)
        {
            bail!("the time for this attempt is up; finish now");
        }
        Ok(())
    }
}

pub struct Assistant {
    workspace: Workspace,
    /// The run that it works for, and that run's clone.
    attempt: Option<(Run, Clone)>,
    targets: Targets,
    on_disk: bool,
    events: Events,
}

pub struct Change<'a> {
    pub path: &'a str,
    /// Replaced where it stands once. With none, `new_text` is the whole file.
    pub old_text: Option<&'a str>,
    pub new_text: &'a str,
}

fn path_of(path: &str) -> Result<RepoPath> {
    RepoPath::new(path).map_err(|cause| anyhow!("{cause}; give it from the repository's root"))
}

impl Assistant {
    pub async fn open(
        project: Project,
        attempt: Option<(&str, &Path)>,
        events: Events,
    ) -> Result<Self> {
        let on_disk = project.run_options.worktree;
        let Some((run_id, folder)) = attempt else {
            return Ok(Self {
                workspace: project.open(&Default::default(), &events).await?,
                attempt: None,
                targets: Targets::default(),
                on_disk,
                events,
            });
        };
        let (run, cursor) = begin::cached(&Store::open(&project.repo.common_dir)?, run_id)?;
        if !folder.canonicalize().is_ok_and(|folder| {
            crate::infra::config::cache_dir()
                .canonicalize()
                .is_ok_and(|cache| folder.starts_with(cache))
        }) {
            bail!("{} is not the clone of a run", folder.display());
        }
        Ok(Self {
            workspace: begin::open(project, &cursor, &events).await?,
            targets: Targets::of(&run.metadata),
            attempt: Some((run, Clone::at(folder))),
            on_disk,
            events,
        })
    }

    /// Whether the repository's base is still the one that it was opened on. A run's never moves.
    pub async fn is_current(&self) -> bool {
        let repo = &self.workspace.repo;
        let base = &self.workspace.base;
        self.attempt.is_some()
            || if self.on_disk {
                repo.snapshot().await
            } else {
                repo.head().await
            }
            .is_ok_and(|now| now == *base)
    }

    fn checker(&self) -> Result<RunChecker<'_>> {
        RunChecker::new(&self.workspace, self.targets.clone(), &self.events)
    }

    async fn files(&self) -> Result<(Files, Vec<String>)> {
        match &self.attempt {
            Some((_, clone)) => {
                clone
                    .files(&self.workspace.repo, &self.workspace.checker.checkout)
                    .await
            }
            None => Ok(Default::default()),
        }
    }

    async fn examine(&self, files: &Files) -> Result<CheckResult> {
        self.checker()?
            .examine(files, &self.events)
            .await?
            .map_err(|cause| anyhow!("with these files, {cause}"))
    }

    fn text(&self, path: &RepoPath) -> Result<Text> {
        self.attempt.as_ref().map_or_else(
            || self.workspace.checker.checkout.base(path),
            |(_, clone)| clone.read(path),
        )
    }

    /// The canonical report, for the files at or below `paths` that have one of these extensions.
    pub async fn check(&self, paths: &[String], extensions: &[&str]) -> Result<Value> {
        let checker = &self.workspace.checker;
        let (files, mut violations) = self.files().await?;
        let paths: Vec<String> = paths
            .iter()
            .map(|path| {
                if path == "." {
                    Ok(String::new())
                } else {
                    path_of(path).map(String::from)
                }
            })
            .collect::<Result<_>>()?;
        let of_kind =
            |path: &RepoPath| extensions.is_empty() || extensions.contains(&path.extension());
        let wanted = |path: &RepoPath| {
            of_kind(path) && (paths.is_empty() || paths.iter().any(|p| path.is_at_or_in(p)))
        };
        let all = || checker.checkout.files.iter().chain(files.texts.keys());
        if let Some(unknown) = paths
            .iter()
            .find(|path| all().all(|file| !file.is_at_or_in(path)))
        {
            bail!("there is no file {unknown}");
        }
        let covered = |path: &RepoPath| {
            checker
                .tools
                .iter()
                .any(|tool| tool.program.is_some() && tool.applies_to(path))
        };
        let mut issues = Vec::new();
        let mut only_parsed = Vec::new();
        let mut passes = true;
        if all().any(|path| wanted(path) && covered(path)) {
            let examined = self.examine(&files).await?;
            let strict = self
                .attempt
                .as_ref()
                .is_some_and(|(run, _)| run.metadata.policy.strict);
            if let Some(best) = self.attempt.as_ref().and_then(|(run, _)| run.best()) {
                violations.extend(
                    self.checker()?
                        .violations(
                            (&best.files, &self.examine(&best.files).await?),
                            (&files, Some(&examined)),
                        )
                        .await?,
                );
            }
            issues.extend(
                examined
                    .report
                    .issues()
                    .filter(|issue| {
                        issue.category == Category::TestFailure
                            || RepoPath::new(&issue.path).is_ok_and(|path| wanted(&path))
                    })
                    .cloned(),
            );
            passes = !issues.iter().any(|issue| issue.blocks(strict));
        }
        // With no tool for a language, its grammar can still find a syntax error.
        for path in all().filter(|path| {
            wanted(path) && !covered(path) && !(paths.is_empty() && extensions.is_empty())
        }) {
            let Some(syntax) = Syntax::parse(path, &self.text(path)?) else {
                continue;
            };
            only_parsed.push(path);
            if syntax.has_error() {
                issues.push(crate::domain::escalation::report::Issue::hard(
                    path.as_str(),
                    "tree-sitter",
                    Category::Syntax,
                    "The file does not parse".into(),
                ));
                passes = false;
            }
        }
        issues.sort_by_key(|issue| !issue.is_hard());
        let summary = IssueReport::of(issues.clone()).summary;
        let not_listed = issues.split_off(issues.len().min(MAX_LISTED)).len();
        Ok(json!({
            "passes": passes && violations.is_empty(),
            "violations": violations,
            "summary": summary,
            "files": IssueReport::of(issues).files,
            "issues_not_listed": not_listed,
            "only_parsed_since_no_tool_applies": only_parsed,
        }))
    }

    pub async fn signals(&self, below: Option<&str>, rule: Option<&str>) -> Result<Value> {
        let examined = self.examine(&self.files().await?.0).await?;
        let below = below.filter(|path| *path != ".").map(path_of).transpose()?;
        let wanted = |s: &Arc<Signal>| {
            below
                .as_ref()
                .is_none_or(|p| s.path.is_at_or_in(p.as_str()))
                && rule.is_none_or(|rule| crate::domain::triage::names_rule(rule, &s.rule))
        };
        let signals: Vec<_> = crate::domain::signal::group::prioritize(
            examined.signals.into_iter().filter(wanted).collect(),
            1,
        )
        .into_iter()
        .flat_map(|group| group.signals)
        .collect();
        let mut masker = self.workspace.config.masker();
        let describe = |s: &Arc<Signal>| {
            json!({
                "id": s.id,
                "path": s.path,
                "line": s.line,
                "column": s.column,
                "tool": s.tool,
                "type": s.kind,
                "rule": s.rule,
                "severity": s.severity,
                "message": masker.mask(&s.message),
                "fix": s.safety(),
            })
        };
        Ok(json!({
            "total": signals.len(),
            "signals": signals.iter().take(MAX_LISTED).map(describe).collect::<Vec<_>>(),
        }))
    }

    fn masker(&self, path: &RepoPath, text: &Text) -> crate::domain::text::secret::Masker {
        let mut masker = self.workspace.config.masker();
        masker.learn_file(path, text);
        masker
    }

    /// With secrets masked. A change that repeats the placeholders gets the secrets back.
    pub fn read(&self, path: &str) -> Result<String> {
        let path = path_of(path)?;
        let text = self.text(&path)?;
        if !text.exists() {
            bail!("there is no file {path}");
        }
        Ok(self.masker(&path, &text).mask(&text.all_lines().join("\n")))
    }

    /// The file after a change, with its own line ends and encoding.
    fn changed(&self, path: &RepoPath, before: &Text, change: &Change) -> Result<Text> {
        let masker = self.masker(path, before);
        let plain = |text: &str| masker.restore(&text.replace("\r\n", "\n"));
        let source = before.all_lines().join("\n");
        let new = plain(change.new_text);
        let content = match change.old_text.map(plain) {
            None => new,
            Some(old) if source.matches(&old).count() == 1 => source.replacen(&old, &new, 1),
            Some(old) => bail!(
                "old_text stands {} times in {path}; it has to stand there exactly once",
                source.matches(&old).count()
            ),
        };
        before
            .with_lines(&content.split('\n').map(String::from).collect::<Vec<_>>())
            .map_err(|cause| anyhow!("{path}: {cause}"))
    }

    pub fn write(&self, change: &Change) -> Result<String> {
        let Some((_, clone)) = &self.attempt else {
            bail!("files can be written only in a run's clone; use propose_edit")
        };
        let path = path_of(change.path)?;
        if self.checker()?.is_protected(&path) {
            bail!("{path} is protected");
        }
        write_file(
            &clone.root,
            &path,
            &self.changed(&path, &clone.read(&path)?, change)?,
        )?;
        Ok(format!("Wrote {path}"))
    }

    /// The clone's changes, or in a repository the approved edits.
    pub async fn diff(&self) -> Result<String> {
        let checkout = &self.workspace.checker.checkout;
        let files = match &self.attempt {
            Some(_) => self.files().await?.0.texts,
            None => {
                let mut backlog = self.workspace.empty_backlog()?;
                let displaced = self.workspace.restore(&mut backlog, &[])?;
                crate::app::carry::carry(&self.workspace, &mut backlog, displaced, &self.events)
                    .await?;
                publish::final_text::finish(&self.workspace, &backlog.approved_files())
                    .await?
                    .files
            }
        };
        let diff = |(path, text): (&RepoPath, &Text)| {
            checkout.base(path).map(|base| {
                self.masker(path, &base)
                    .mask(&unified(path, &base, text, 3))
            })
        };
        Ok(
            non_empty(files.iter().map(diff).collect::<Result<String>>()?)
                .unwrap_or_else(|| "No changes.".into()),
        )
    }

    /// Puts an edit in the workbench's queue, pending, and verifies it.
    pub async fn propose(
        &self,
        change: &Change<'_>,
        signals: &[String],
        summary: Option<&str>,
        author: &str,
    ) -> Result<Value> {
        let path = path_of(change.path)?;
        crate::infra::fs::without_links(&self.workspace.checker.checkout.root, &path)?;
        let under = EditedFile::bare(&path, &self.workspace.checker.checkout.base(&path)?);
        let after = self.changed(&path, &under.base, change)?;
        let replacements = Replacement::between(&under.base, &after);
        if replacements.is_empty() {
            bail!("that changes nothing in {path}");
        }
        let in_file: Vec<_> = self
            .examine(&Files::default())
            .await?
            .signals
            .into_iter()
            .filter(|signal| signal.path == path)
            .collect();
        let named = |id: &String| {
            let found = SignalId::try_from(id.clone())
                .ok()
                .and_then(|id| in_file.iter().find(|signal| signal.id == id));
            found
                .cloned()
                .ok_or_else(|| anyhow!("{path} has no signal {id}; list_signals gives the ids"))
        };
        let mut targets: Vec<Arc<Signal>> = signals.iter().map(named).collect::<Result<_>>()?;
        if targets.is_empty() {
            let touched = |signal: &&Arc<Signal>| {
                signal.kind != crate::domain::signal::Kind::Format
                    && replacements.iter().any(|part| {
                        under
                            .base
                            .lines_of(&part.range)
                            .contains(&(signal.line - 1))
                    })
            };
            targets.extend(in_file.iter().filter(touched).cloned());
        }
        if targets.is_empty() {
            // A fix can be far from its finding, as an import is.
            let now = self
                .examine(&Files::of(Overlay::from([(path.clone(), after)])))
                .await?
                .signals;
            let alike = |all: &[Arc<Signal>], s: &Signal| {
                all.iter()
                    .filter(|o| (&o.path, &o.rule, &o.message) == (&s.path, &s.rule, &s.message))
                    .count()
            };
            targets.extend(
                in_file
                    .iter()
                    .filter(|signal| alike(&now, signal) == 0)
                    .cloned(),
            );
        }
        let summary = summary.unwrap_or("Proposed over MCP");
        if targets.is_empty() {
            targets.push(locate::signal_for_change(
                &path,
                &under.base,
                &replacements,
                summary,
            ));
        }
        let edit = FileEdit::new(
            &under.compose()?,
            Proposal {
                replacements,
                ..Proposal::new(targets, FixPlan::new(Source::Agent, author, summary))
            },
        );
        self.workspace
            .store
            .save_edits(std::slice::from_ref(&edit))?;
        let candidate = Candidate {
            under,
            edit: edit.clone(),
        };
        let evidence = verify::verify_in_turn(&self.workspace, &candidate, &self.events).await?;
        let mut masker = self.masker(&path, &candidate.under.base);
        Ok(json!({
            "id": edit.id,
            "signals": edit.targets.iter().map(|target| target.id).collect::<Vec<_>>(),
            "verdict": evidence.verdict,
            "proof": evidence.proof,
            "evidence": masker.mask(&evidence.summary()),
            "warnings": evidence.warnings,
            "decision": "pending",
            "diff": masker.mask(&candidate.diff(3)?),
        }))
    }
}

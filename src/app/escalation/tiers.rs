//! The ways of changing a run's files: the tools' own fixes, our planner, and agent programs.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;

use super::check::{CheckResult, RunChecker};
use crate::app::approve::{self, Policy};
use crate::app::events::{Event, Events};
use crate::app::publish::final_text::finish;
use crate::app::workspace::Workspace;
use crate::app::{fix, plan};
use crate::domain::backlog::{Backlog, DecisionLog};
use crate::domain::escalation::report::Issue;
use crate::domain::escalation::{Files, Run};
use crate::domain::llm::usage::Usage;
use crate::domain::signal::{Kind, Signal};
use crate::domain::text::{RepoPath, clip, count};
use crate::infra::agent::{self, Clone};
use crate::infra::config::AgentSpec;
use crate::infra::config::assets::Folder;
use crate::infra::llm::templates::Prompts;

/// A longer list would crowd out the code. The rest comes in the next attempt.
const MAX_ISSUES_IN_PROMPT: usize = 150;
const MAX_FILES_NAMED: usize = 30;

/// What a tier is given.
pub struct Start<'a> {
    pub checker: &'a RunChecker<'a>,
    pub run: &'a Run,
    pub files: &'a Files,
    pub examined: &'a CheckResult,
}

#[derive(Default)]
pub struct Work {
    pub files: Files,
    pub prompt: String,
    pub log: String,
    pub exit_error: Option<String>,
    /// Changes that could not even be read as files.
    pub refused: Vec<String>,
    /// Changes that no issue needed, and that are no longer among its files.
    pub left_out: Vec<String>,
    pub usage: Usage,
}

/// The error is the reason why the tier is skipped.
pub type Tried = Result<Work, String>;

impl Start<'_> {
    fn workspace(&self) -> &Workspace {
        self.checker.workspace
    }

    fn blocks(&self, issue: &Issue) -> bool {
        issue.blocks(self.run.metadata.policy.strict)
    }

    /// A backlog whose base is the run's files so far.
    fn backlog(&self, wanted: impl Fn(&Signal) -> bool) -> Result<Backlog> {
        let free = |signal: &&Arc<Signal>| {
            signal.kind != Kind::Test && !self.checker.is_protected(&signal.path) && wanted(signal)
        };
        let mut signals: Vec<_> = self.examined.signals.iter().filter(free).cloned().collect();
        signals.sort_by(|a, b| a.path.cmp(&b.path));
        let mut backlog = Backlog::new(DecisionLog::default(), true);
        for file in signals.chunk_by(|a, b| a.path == b.path) {
            backlog.add_file(
                &file[0].path,
                &self
                    .workspace()
                    .checker
                    .checkout
                    .text(&self.files.texts, &file[0].path)?,
                file,
            );
        }
        backlog.groups = crate::domain::signal::group::prioritize(
            signals,
            self.workspace().config.plan.group_size.get(),
        )
        .into();
        Ok(backlog)
    }

    /// Approves by the policy, and gives the files that come of it.
    async fn approve_all(
        &self,
        mut backlog: Backlog,
        policy: Policy,
        events: &Events,
    ) -> Result<Work> {
        let workspace = self.workspace();
        let signals = backlog.queued().map(|signal| signal.id).collect::<Vec<_>>();
        let approval = approve::bulk_approve(
            workspace,
            backlog.clone(),
            &signals,
            policy,
            &events.without_progress(),
        )
        .await?;
        approval.apply(&mut backlog);
        let mut work = Work {
            files: self.files.clone(),
            ..Work::default()
        };
        for (path, text) in finish(workspace, &backlog.approved_files()).await?.files {
            if text == workspace.checker.checkout.base(&path)? {
                work.files.texts.remove(&path)
            } else {
                work.files.texts.insert(path, text)
            };
        }
        work.log = approval
            .approved
            .iter()
            .map(|edit| {
                format!(
                    "applied {} {}, by {}\n",
                    edit.first_target().place(),
                    edit.first_target().rule,
                    edit.plan.credit()
                )
            })
            .collect();
        Ok(work)
    }

    pub async fn mechanical(&self, events: &Events) -> Result<Work> {
        self.approve_all(self.backlog(|_| true)?, Policy::Safe, events)
            .await
    }

    /// Our own planner: one request for each window, keeping what verifies.
    pub async fn planner(&self, events: &Events) -> Result<Tried> {
        let workspace = self.workspace();
        if workspace.config.llm.name().is_none() {
            return Ok(Err(plan::NO_MODEL.to_owned()));
        }
        let mut backlog = self.backlog(|signal| self.blocks(&signal.into()))?;
        let spent = workspace.usage();
        let again = self.run.attempts().any(|attempt| attempt.ai_agent == "llm");
        let mut tasks = Vec::new();
        for group in backlog.groups.iter() {
            tasks.extend(
                plan::tasks(
                    workspace,
                    &plan::PlanRequest {
                        fresh: again,
                        unattended: true,
                        ..fix::job(&backlog, &group.signals)
                    },
                )
                .await?,
            );
        }
        let prompt = tasks
            .iter()
            .flat_map(|task| &task.messages)
            .map(|m| format!("[{}]\n{}\n\n", m.role, m.content))
            .collect();
        events.phase("llm", Some(tasks.len()));
        let all = plan::plan_all(workspace, tasks, events).await?;
        if let Some(cause) = fix::model_failure(&all)
            && all.iter().all(|planned| planned.attempts.is_empty())
        {
            return Ok(Err(cause));
        }
        let mut log = String::new();
        for planned in all {
            let lead = planned
                .signals
                .first()
                .and_then(|id| backlog.signal(*id))
                .map(|s| format!("{} {}", s.place(), s.rule))
                .unwrap_or_default();
            log.extend(planned.failure().map(|cause| format!("{lead}: {cause}\n")));
            for (edit, evidence) in planned.attempts {
                log += &format!(
                    "{lead}: {}: {}\n",
                    evidence.verdict.label(),
                    evidence.summary()
                );
                backlog.evidence.insert(edit.id, evidence);
                backlog.add_edit(edit);
            }
        }
        let work = self.approve_all(backlog, Policy::Verified, events).await?;
        Ok(Ok(Work {
            prompt,
            log: log + &work.log,
            usage: workspace.usage().since(spent),
            ..work
        }))
    }

    pub async fn agent(&self, name: &str, spec: &AgentSpec, events: &Events) -> Result<Tried> {
        let workspace = self.workspace();
        let repo = &workspace.repo;
        let checkout = &workspace.checker.checkout;
        let wanted = spec.command.first().map_or("", String::as_str);
        let programs = &workspace.checker.finder.programs;
        let Some(program) = programs.which(wanted, "") else {
            return Ok(Err(format!("`{wanted}` is not installed")));
        };
        // What an earlier run left when it was killed goes too.
        let home = checkout.cache.join("agents");
        let _ = std::fs::remove_dir_all(&home);
        let folder = std::fs::create_dir_all(&home)
            .and_then(|()| {
                tempfile::Builder::new()
                    .prefix("attempt-")
                    .tempdir_in(&home)
            })
            .context("cannot make the agent's folder")?;
        let clone = Clone::make(repo, &workspace.base, folder.path(), self.files).await?;
        let mut issues: Vec<&Issue> = self
            .examined
            .report
            .issues()
            .filter(|issue| self.blocks(issue))
            .collect();
        issues.sort_by_key(|issue| !issue.is_hard());
        let prompt = self.prompt(name, spec, &issues)?;
        let with_issues = issues
            .iter()
            .take(MAX_ISSUES_IN_PROMPT)
            .filter_map(|issue| RepoPath::new(&issue.path).ok());
        // A failing test says nothing of where the fault is, so files that the user named go along.
        let named = self.checker.targets.files(checkout);
        let files: std::collections::BTreeSet<RepoPath> = with_issues.chain(named).collect();
        let files: Vec<RepoPath> = files.into_iter().take(MAX_FILES_NAMED).collect();
        let task = agent::Task {
            spec,
            program: &program,
            clone: &clone,
            prompt: &prompt,
            files: &files,
            mcp_config: self.mcp_config(&clone, spec)?,
            search_path: programs.search_path(""),
        };
        let listener = events.clone();
        let masker = workspace.config.masker();
        let ended = agent::run(task, &workspace.config, move |line| {
            listener.send(Event::Activity(masker.clone().mask(&clip(line, 2000))))
        })
        .await?;
        let (files, refused) = match clone.files(repo, checkout).await {
            Ok(found) => found,
            Err(error) => (
                self.files.clone(),
                vec![format!("it left the clone unreadable: {error:#}")],
            ),
        };
        Ok(match ended.login_failure {
            Some(message) if files == *self.files => {
                let advice = spec.how_to_log_in.as_ref().map(|how| format!("; {how}"));
                let advice = advice.unwrap_or_default();
                Err(format!("it is not logged in (\"{message}\"){advice}"))
            }
            _ => Ok(Work {
                files,
                prompt,
                log: ended.log,
                exit_error: ended.exit_error,
                refused,
                left_out: Vec::new(),
                usage: ended.usage,
            }),
        })
    }

    fn prompt(&self, name: &str, spec: &AgentSpec, issues: &[&Issue]) -> Result<String> {
        let prompts = Prompts::load()?;
        let config = &self.workspace().config;
        let last = self
            .run
            .stages
            .iter()
            .rfind(|stage| stage.attempt.is_some() && !stage.is_mechanical());
        let last_failure = last.map(|stage| {
            let kept = (self.run.kept_stages().iter()).any(|kept| kept.label == stage.label);
            let status = if kept {
                "Its changes are in your files."
            } else {
                "Its changes were discarded."
            };
            let before = self
                .run
                .before(stage)
                .into_iter()
                .flat_map(|before| before.report.issues());
            let introduced =
                crate::domain::escalation::report::issue_delta(before, stage.report.issues())
                    .introduced;
            let brought = introduced.first().map(|issue| {
                format!(
                    " It introduced {}, such as {}.",
                    count(introduced.len(), "issue"),
                    issue.describe()
                )
            });
            format!(
                "{} left {}.{} {status}",
                stage.actor(),
                stage.outcome(),
                brought.unwrap_or_default()
            )
        });
        let mut variables = json!({
            "issues": issues.iter().take(MAX_ISSUES_IN_PROMPT).map(|issue| issue.describe()).collect::<Vec<_>>(),
            "more": issues.len().saturating_sub(MAX_ISSUES_IN_PROMPT),
            "protected": config.escalate.protected.join(", "),
            "conventions": config.plan.conventions,
            "last_failure": last_failure,
            "most_calls": config.escalate.mcp_max_calls,
            "seconds": spec.timeout_secs,
        });
        variables["task"] = prompts.render("agents/issues.md", &variables)?.into();
        let own = format!("agents/{name}.md");
        let template = if Folder::Prompts.read(&own)?.is_some() {
            &own
        } else {
            "agents/default.md"
        };
        Ok(config.masker().mask(&prompts.render(template, &variables)?) + "\n")
    }

    /// How the agent starts our MCP server on its clone, with the settings that we were given.
    fn mcp_config(&self, clone: &Clone, spec: &AgentSpec) -> Result<serde_json::Value> {
        let workspace = self.workspace();
        let shown = |path: &std::path::Path| path.to_string_lossy().into_owned();
        let mut args = vec![
            "mcp".into(),
            "-C".into(),
            shown(&workspace.repo.root),
            format!("--run={}", self.run.metadata.run_id),
            format!("--clone={}", shown(&clone.folder)),
        ];
        args.push(format!("--max-secs={}", spec.timeout_secs));
        args.extend(
            workspace
                .overrides
                .file
                .iter()
                .map(|file| {
                    std::path::absolute(file).map(|file| format!("--config={}", shown(&file)))
                })
                .collect::<Result<Vec<_>, _>>()?,
        );
        args.extend(
            workspace
                .overrides
                .set
                .iter()
                .map(|setting| format!("--set={setting}")),
        );
        let passed = [
            "PATH",
            "HOME",
            "XDG_CONFIG_HOME",
            "XDG_CACHE_HOME",
            "VIRTUAL_ENV",
        ]
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?.into())));
        let server = json!({
            "type": "stdio",
            "command": shown(&std::env::current_exe()?),
            "args": args,
            "env": passed.collect::<serde_json::Map<_,
            _>>(),
        });
        Ok(json!({"mcpServers": {"fixdeck": server}}))
    }
}

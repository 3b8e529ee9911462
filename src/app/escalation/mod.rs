//! The unattended run: check, fix, escalate, and quarantine what is left. Every stage is stored
//! with the transition that follows it, so a run can be killed at any moment and carried on.

pub mod begin;
pub mod check;
pub mod finish;
pub mod recheck;
mod record;
mod rules;
pub mod targets;
mod tiers;
mod trim;

use std::time::Instant;

use anyhow::{Context, Result, anyhow};

use crate::app::events::{Event, Events};
use crate::app::workspace::Workspace;
use crate::domain::escalation::machine::{self, IssueCounts, StageResult, State};
use crate::domain::escalation::names::StageLabel;
use crate::domain::escalation::report::{Delta, Issue, IssueReport, issue_delta};
use crate::domain::escalation::{Attempt, Files, Run, Skipped, Stage};
use crate::domain::text::secret::Masker;
use crate::domain::text::{RepoPath, Text, count, list_some};
use crate::infra::store::Cursor;
use check::{Broken, CheckResult, RunChecker};
use targets::Targets;
use tiers::{Start, Work};

struct Driver<'a> {
    checker: RunChecker<'a>,
    run: Run,
    cursor: Cursor,
    /// Knows the secrets in the run's settings too.
    masker: Masker,
    events: &'a Events,
}

/// Takes a run from where it stands to success or quarantine.
pub async fn drive(
    workspace: &Workspace,
    mut run: Run,
    cursor: Cursor,
    events: &Events,
) -> Result<Run> {
    let id = run.metadata.run_id.clone();
    let _lock = workspace.store.lock(&format!("run-{id}"), "that run")?;
    let checker = RunChecker::new(workspace, Targets::of(&run.metadata), events)?;
    for tool in &checker.tools {
        tool.transcript.switch_on();
    }
    if run.stages.is_empty() {
        checker.refuse_unchecked_rules(events).await?;
    }
    let tools = checker.tools.iter().map(|tool| &tool.name);
    let (settings, masker) = record::settings(&workspace.config, tools, &run.metadata.policy)?;
    if !cursor.state.is_final() {
        run.metadata.settings = settings;
    }
    let mut driver = Driver {
        checker,
        run,
        cursor,
        masker,
        events,
    };
    driver.save(&[(
        if driver.run.stages.is_empty() {
            "started"
        } else {
            "resumed"
        },
        driver.run.metadata.final_state.to_string(),
    )])?;
    events.send(Event::Notice(format!("run {id}")));
    while !driver.cursor.state.is_final() {
        if let Err(error) = driver.step().await {
            let _ = driver.save(&[("stopped", format!("{error:#}"))]);
            return Err(anyhow!(
                "{error:#}. Mend that, then carry on with `fixdeck run --resume {id}`"
            ));
        }
    }
    let mut run = driver.run;
    let with_issues = run
        .stages
        .iter()
        .flat_map(|stage| stage.report.files.keys())
        .filter_map(|path| RepoPath::new(path).ok());
    let paths: Vec<_> = with_issues
        .chain(driver.checker.targets.files(&workspace.checker.checkout))
        .chain(
            run.stages
                .iter()
                .flat_map(|stage| stage.files.paths())
                .cloned(),
        )
        .collect();
    for path in paths {
        run.originals
            .insert(path.clone(), workspace.checker.checkout.base(&path)?);
    }
    Ok(run)
}

impl Driver<'_> {
    fn save(&self, events: &[(&str, String)]) -> Result<()> {
        self.checker
            .workspace
            .store
            .save_run(&self.run, Some(&self.cursor), events)
    }

    async fn step(&mut self) -> Result<()> {
        let state = self.cursor.state;
        let name = state.name(&self.run.metadata.policy);
        self.events.phase(format!("{name}: checking"), None);
        let files = self
            .run
            .best()
            .map(|best| best.files.clone())
            .unwrap_or_default();
        let examined = self
            .checker
            .examine(&files, self.events)
            .await?
            .map_err(check::broken)?;
        let (outcome, event) = if state == State::Baseline {
            self.run.metadata.tool_versions = self.checker.versions().await;
            let mut stage = Stage {
                label: StageLabel::BASELINE,
                report: examined.report.clone(),
                ..Stage::default()
            };
            let outputs = self.checker.outputs(&examined);
            record::add_outputs(&mut stage, &outputs, &self.checker, &self.masker);
            self.add(stage, true);
            (
                StageResult::Checked(issue_counts(&examined, true)),
                "checked",
            )
        } else {
            self.events.phase(name.to_string(), None);
            self.attempt(state, &files, &examined).await?
        };
        let detail = match (
            outcome,
            self.run.metadata.skipped.last(),
            self.run.stages.last(),
        ) {
            (StageResult::Skipped, Some(skipped), _) => {
                format!("{} is skipped: {}", skipped.ai_agent, skipped.reason)
            }
            (.., last) => last
                .map(|stage| format!("{}: {}", stage.actor(), stage.outcome()))
                .unwrap_or_default(),
        };
        let metadata = &mut self.run.metadata;
        self.cursor.state = machine::next(state, outcome, &metadata.policy);
        metadata.final_state = self.cursor.state.name(&metadata.policy);
        metadata.finished_at = if self.cursor.state.is_final() {
            Some(begin::timestamp())
        } else {
            None
        };
        self.save(&[
            (event, detail.clone()),
            (
                "transition",
                format!("{name} -> {}", self.run.metadata.final_state),
            ),
        ])?;
        self.events
            .send(Event::Notice(format!("{name:22} {detail}")));
        Ok(())
    }

    async fn attempt(
        &mut self,
        state: State,
        files: &Files,
        before: &CheckResult,
    ) -> Result<(StageResult, &'static str)> {
        let workspace = self.checker.workspace;
        let began = Instant::now();
        let start = Start {
            checker: &self.checker,
            run: &self.run,
            files,
            examined: before,
        };
        let tier = match state {
            State::Agent(turn) => self
                .run
                .metadata
                .policy
                .tiers
                .get(turn.tier)
                .map(|tier| tier.name.clone()),
            _ => None,
        };
        let tried = match (
            tier.as_deref(),
            tier.as_ref()
                .and_then(|name| workspace.config.agents.get(name)),
        ) {
            (None, _) => Ok(start.mechanical(self.events).await?),
            (Some("llm"), _) => start.planner(self.events).await?,
            (Some(name), Some(spec)) => start.agent(name, spec, self.events).await?,
            (Some(name), None) => Err(format!("[agents.{name}] is no longer set")),
        };
        let mut work = match tried {
            Ok(work) => work,
            Err(reason) => {
                let reason = workspace.config.masker().mask(&reason);
                self.run.metadata.skipped.push(Skipped {
                    ai_agent: tier.unwrap_or_default(),
                    reason,
                });
                return Ok((StageResult::Skipped, "skipped"));
            }
        };
        let seconds = (began.elapsed().as_secs_f64() * 10.0).round() / 10.0;
        self.events.phase(
            format!("{}: checking", state.name(&self.run.metadata.policy)),
            None,
        );
        let mut after = self.checker.examine(&work.files, self.events).await?;
        let mut violations = std::mem::take(&mut work.refused);
        // The tools' fixes hide nothing, and the planner's have had their verdicts.
        if tier.as_deref().is_some_and(|name| name != "llm") {
            violations.extend(
                self.checker
                    .violations((files, before), (&work.files, after.as_ref().ok()))
                    .await?,
            );
            if violations.is_empty() {
                self.trim((files, before), &mut work, &mut after).await?;
            }
        }
        if let Err(cause) = &after {
            violations.insert(0, format!("with its changes, {cause}"));
        }
        let report = after.as_ref().map_or_else(
            |_| IssueReport::of(before.report.issues().cloned().collect::<Vec<Issue>>()),
            |after| after.report.clone(),
        );
        let mut stage = self.stage(tier, work, report, violations, seconds)?;
        let outputs = match &after {
            Ok(after) => self.checker.outputs(after),
            Err(broken) => broken.outputs.clone(),
        };
        record::add_outputs(&mut stage, &outputs, &self.checker, &self.masker);
        let better = stage.report.summary.delta == Some(Delta::Improved);
        self.run.metadata.mechanical_fix_applied |= better && stage.is_mechanical();
        self.add(stage, better);
        let counts = match &after {
            Ok(after) if better => issue_counts(after, true),
            _ => issue_counts(before, false),
        };
        Ok((StageResult::Checked(counts), "checked"))
    }

    /// Takes from an agent's work what no issue needed, and checks what is left. One that mends
    /// nothing is discarded anyway, and stays on record as it is.
    async fn trim(
        &self,
        start: (&Files, &CheckResult),
        work: &mut Work,
        after: &mut Result<CheckResult, Broken>,
    ) -> Result<()> {
        let Ok(examined) = &*after else { return Ok(()) };
        let moved = issue_delta(start.1.report.issues(), examined.report.issues());
        if moved.fixed.is_empty() {
            return Ok(());
        }
        let trimmed =
            trim::trim(&self.checker, start, (&work.files, examined), self.events).await?;
        if !trimmed.left_out.is_empty() {
            work.files = trimmed.files;
            work.left_out = trimmed.left_out;
            *after = self.checker.examine(&work.files, self.events).await?;
        }
        Ok(())
    }

    /// Puts a tier's work on record, with no key in it.
    fn stage(
        &self,
        tier: Option<String>,
        mut work: Work,
        mut report: IssueReport,
        mut violations: Vec<String>,
        seconds: f64,
    ) -> Result<Stage> {
        let workspace = self.checker.workspace;
        let best = self.run.best().context("the run has no baseline")?;
        let keys = workspace.config.masker();
        let mut masker = self.masker.clone();
        let checkout = &workspace.checker.checkout;
        let mut changed = Vec::new();
        for path in best.files.paths().union(&work.files.paths()) {
            masker.learn_file(path, &checkout.text(&best.files.texts, path)?);
        }
        for (path, old, new) in best
            .files
            .changes(&work.files, |path| checkout.base(path))?
        {
            changed.push(path.to_string());
            if keys.knows_any_in(&new) && !keys.knows_any_in(&old) {
                violations.push(format!("{path}: it writes one of your keys into the file"));
                work.files.texts.insert(
                    path,
                    Text::new(keys.clone().mask(&String::from_utf8_lossy(new.bytes()))),
                );
            }
        }
        report.summary.compare_with(&best.report.summary);
        if !violations.is_empty() {
            report.summary.delta = Some(Delta::Worse);
        }
        let number = self.run.attempts().count() + usize::from(tier.is_some());
        report.attempt_number = number;
        report.mechanical_fix_pass = tier.is_none();
        report.ai_agent = tier.unwrap_or_else(|| "none".into());
        let attempt = Attempt {
            attempt_number: number,
            ai_agent: report.ai_agent.clone(),
            delta: report.summary.delta,
            started_from: best.label.to_string(),
            exit_error: work.exit_error,
            violations: violations.iter().map(|how| masker.mask(how)).collect(),
            input_summary: best.report.summary.label(),
            output_summary: format!(
                "changed {}{}{}",
                count(changed.len(), "file"),
                if changed.is_empty() { "" } else { ": " },
                list_some(&changed, 5)
            ),
            changed_files: changed,
            left_out: work.left_out.iter().map(|what| masker.mask(what)).collect(),
            seconds,
            usage: work.usage,
        };
        let label = StageLabel {
            attempt: number,
            mechanical: report.mechanical_fix_pass,
        };
        Ok(Stage {
            label,
            report,
            attempt: Some(attempt),
            files: work.files,
            prompt: work.prompt,
            log: masker.mask(&work.log),
            tool_output: Default::default(),
        })
    }

    fn add(&mut self, mut stage: Stage, is_best: bool) {
        let metadata = &mut self.run.metadata;
        let report = &mut stage.report;
        report.run_id = metadata.run_id.clone();
        report.workstream_id = metadata.workstream_id.clone();
        report.tool_versions = metadata.tool_versions.clone();
        if is_best {
            metadata.best_stage = stage.label.to_string();
        }
        self.run.stages.push(stage);
    }
}

fn issue_counts(examined: &CheckResult, files_are_new: bool) -> IssueCounts {
    let summary = &examined.report.summary;
    IssueCounts {
        hard: summary.total_hard_errors,
        style: summary.style(),
        fixable: files_are_new && examined.has_safe_fix(),
        hard_elsewhere: examined.hard_in_other_shards,
    }
}

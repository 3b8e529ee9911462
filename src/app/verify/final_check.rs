//! The final check: the exact tree that is about to be delivered, against the one that it builds on.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;

use crate::app::baseline::held_by;
use crate::app::checker::{Checker, Coverage, ToolResult};
use crate::app::events::Events;
use crate::domain::baseline;
use crate::domain::edit::Composed;
use crate::domain::language::syntax::Syntax;
use crate::domain::signal::{Findings, Severity, Signal};
use crate::domain::text::{RepoPath, count, list_some};
use crate::domain::verdict::delta::{ToolDelta, ToolError};
use crate::domain::verdict::hiding::is_tool_config;
use crate::domain::verdict::judge::{self, FileTrial};
use crate::domain::verdict::test_results;
use crate::infra::scratch::Overlay;
use crate::infra::tools::{Role, Tool};

#[derive(Clone, Debug, Default)]
pub struct FinalCheck {
    /// Each tool that ran, with its number of findings before and after.
    pub counts: Vec<(String, usize, usize)>,
    /// What was not checked, or not as the project does it.
    pub unchecked: Vec<String>,
    pub tests: Option<String>,
    /// What passing tests say nothing of.
    pub untested: Option<String>,
    /// What each of `verify.ci_commands` showed.
    pub commands: Vec<String>,
    pub new: Vec<Arc<Signal>>,
    /// Each of these refuses the tree.
    pub faults: Vec<Fault>,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub message: String,
    /// The tool or the command that showed it, and the rule. They tell it apart in another run.
    pub check: String,
    pub rule: String,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// The edits in this file.
    File(RepoPath),
    /// Edits in any file, and most likely in this one.
    Edits(Option<RepoPath>),
    /// No edit: the check cannot run here.
    Setup,
}

impl Fault {
    fn new(check: &str, cause: Cause, message: String) -> Self {
        Self {
            message,
            check: check.to_owned(),
            rule: String::new(),
            cause,
        }
    }

    fn of_finding(tool: &Tool, signal: &Signal, message: String) -> Self {
        Self {
            rule: signal.rule.to_string(),
            ..Self::new(&tool.name, Cause::at(tool, &signal.path), message)
        }
    }
}

impl Cause {
    fn at(tool: &Tool, path: &RepoPath) -> Self {
        if tool.checks_files_alone() {
            Cause::File(path.clone())
        } else {
            Cause::Edits(Some(path.clone()))
        }
    }
}

impl FinalCheck {
    /// Why the tree should not be delivered.
    pub fn objection(&self) -> Option<String> {
        let first = &self.faults.first()?.message;
        Some(match self.faults.len() - 1 {
            0 => first.clone(),
            more => format!("{first} (and {})", count(more, "more fault")),
        })
    }

    pub fn lines(&self) -> Vec<String> {
        let tools = list_some(self.counts.iter().map(|(tool, ..)| tool), 9);
        let has_failed = |tool: &&String| self.faults.iter().any(|fault| fault.check == **tool);
        let failed = list_some(
            self.counts.iter().map(|(tool, ..)| tool).filter(has_failed),
            9,
        );
        let result = match self.new.len() {
            _ if self.counts.is_empty() => "no tool could be run".to_owned(),
            _ if !failed.is_empty() => format!("{failed}: failed"),
            0 => format!("{tools}: nothing new"),
            new => format!("{tools}: {}", count(new, "new finding")),
        };
        let mut lines = vec![result];
        lines.extend(self.unchecked.iter().cloned());
        let tests = self.tests.as_deref().unwrap_or("tests not run");
        lines.push(tests.to_owned());
        if tests.contains("tests pass") {
            lines.extend(self.untested.clone());
        }
        lines.extend(self.commands.iter().cloned());
        lines
    }

    pub fn summary(&self) -> String {
        self.lines().join("; ")
    }
}

/// What is to check a tree.
#[derive(Default)]
pub struct Checks<'a> {
    pub tools: Vec<&'a Tool>,
    pub commands: Vec<&'a Tool>,
    /// The doubts that a person has read, and approved an edit in spite of.
    pub accepted: HashSet<String>,
}

struct Checking<'a> {
    checker: &'a Checker,
    overlay: &'a Overlay,
    trials: Vec<FileTrial>,
    /// A file tool's findings in untouched files can change only with its configuration.
    everywhere: bool,
    /// The edited files that some tool has read.
    parsed: HashSet<RepoPath>,
    result: FinalCheck,
}

pub async fn final_check(
    checker: &Checker,
    checks: &Checks<'_>,
    overlay: &Overlay,
    events: &Events,
) -> Result<FinalCheck> {
    let mut trials = Vec::new();
    let mut bases = Overlay::new();
    for (path, text) in overlay {
        let base = checker.checkout.base(path)?;
        let [before, after] = Composed::rewriting(path, &base, text);
        trials.push(FileTrial {
            before,
            after,
            edits: Vec::new(),
        });
        bases.insert(path.clone(), base);
    }
    let mut checking = Checking {
        checker,
        overlay,
        trials,
        everywhere: overlay.keys().any(is_tool_config),
        parsed: HashSet::new(),
        result: FinalCheck::default(),
    };
    let mut tools = checks.tools.clone();
    tools.retain(|tool| checking.everywhere || overlay.keys().any(|path| tool.may_notice(path)));
    if let Some(reason) = checker.tools_disabled {
        if tools
            .iter()
            .chain(&checks.commands)
            .any(|tool| tool.program.is_some())
        {
            checking
                .result
                .faults
                .push(Fault::new("", Cause::Setup, reason.to_owned()));
        }
    } else {
        let (runners, linters): (Vec<&Tool>, Vec<&Tool>) =
            tools.into_iter().partition(|tool| tool.runs_tests());
        events.phase("Checking this exact tree", None);
        checking.run(&linters, &bases).await?;
        if !runners.is_empty() {
            events.phase("Running the tests on this exact tree", None);
            checking.run(&runners, &bases).await?;
        }
        for command in &checks.commands {
            events.phase(format!("Running {} on this exact tree", command.name), None);
            checking.run_command(command).await?;
        }
    }
    checking.parse_the_rest();
    for (path, damage) in super::removed_names::in_tree(checker, overlay)? {
        let mut messages = damage.uses;
        messages.extend(
            (damage.for_a_person.into_iter()).filter(|doubt| !checks.accepted.contains(doubt)),
        );
        for message in messages {
            let fault = Fault::new("imports", Cause::Edits(Some(path.clone())), message);
            checking.result.faults.push(fault);
        }
    }
    for (path, text) in overlay {
        if let Some(doubt) = super::compiled::doubt(checker, path, &bases[path], text).await?
            && !checks.accepted.contains(&doubt)
        {
            let fault = Fault::new("unbuilt", Cause::File(path.clone()), doubt);
            checking.result.faults.push(fault);
        }
    }
    Ok(checking.result)
}

impl Checking<'_> {
    async fn run(&mut self, tools: &[&Tool], bases: &Overlay) -> Result<()> {
        let coverage = if self.everywhere {
            Coverage::AllFiles
        } else {
            Coverage::Overlay
        };
        let deltas = self
            .checker
            .compare(tools, bases, self.overlay, coverage)
            .await?;
        for (tool, delta) in tools.iter().zip(deltas) {
            match delta {
                ToolDelta::NoBaseline(ToolError::NotInstalled)
                    if tool.role != Role::TestCommand =>
                {
                    let line = format!("{} not run: not installed", tool.name);
                    self.result.unchecked.push(line);
                }
                ToolDelta::NoBaseline(error) => self.cannot_run(tool, &error),
                ToolDelta::Failed { error, .. } => {
                    let message = format!("with the edits, {} {error}", tool.label());
                    let fault = Fault::new(&tool.name, Cause::Edits(None), message);
                    self.result.faults.push(fault);
                }
                ToolDelta::Ran { before, after } if tool.runs_tests() => {
                    self.compare_tests(tool, &before, &after)
                }
                ToolDelta::Ran { before, after } => self.compare(tool, &before, &after).await?,
            }
        }
        Ok(())
    }

    fn cannot_run(&mut self, tool: &Tool, cause: &ToolError) {
        let setting = match tool.role {
            Role::TestCommand => "verify.test_command".to_owned(),
            _ if tool.name.starts_with('`') => "verify.ci_commands".to_owned(),
            _ => format!("that, or set tools.{}.enabled = false", tool.name),
        };
        if tool.role == Role::TestCommand {
            self.result.tests = Some("the tests could not run".to_owned());
        } else {
            self.result
                .unchecked
                .push(format!("{} could not run", tool.label()));
        }
        let message = format!("{} {cause}; mend {setting}", tool.label());
        self.result
            .faults
            .push(Fault::new(&tool.name, Cause::Setup, message));
    }

    fn compare_tests(&mut self, tool: &Tool, before: &Findings, after: &Findings) {
        match test_results::judge(before, after, &[]) {
            Ok(shown) => self.result.tests = Some(shown),
            Err((_, cause)) => {
                self.result.tests = Some("tests fail".to_owned());
                self.result
                    .faults
                    .push(Fault::new(&tool.name, Cause::Edits(None), cause));
            }
        }
    }

    /// The base is asked only when the command fails, since these commands are slow.
    async fn run_command(&mut self, command: &Tool) -> Result<()> {
        let name = &command.name;
        let after = self.checker.check_one(command, self.overlay).await?;
        if after.as_ref().is_ok_and(|after| !after.failed) {
            self.result.commands.push(format!("{name} passes"));
            return Ok(());
        }
        let before = match self.checker.check_one(command, &Overlay::new()).await? {
            Ok(before) => before,
            Err(error) => {
                self.cannot_run(command, &error);
                return Ok(());
            }
        };
        if before.failed && after.is_ok() {
            let line = format!("{name} already fails on the base, so it shows nothing");
            self.result.commands.push(line);
            return Ok(());
        }
        let cause = match after {
            Ok(after) => after.failed_tests().map(|(_, message)| message).collect(),
            Err(error) => error.to_string(),
        };
        let message = format!("{name} fails with the edits: {cause}");
        let message = message.trim_end_matches([':', ' ']).to_owned();
        self.result.commands.push(format!("{name} fails"));
        self.result
            .faults
            .push(Fault::new(name, Cause::Edits(None), message));
        Ok(())
    }

    async fn compare(&mut self, tool: &Tool, before: &Findings, after: &Findings) -> Result<()> {
        let mut own: Vec<&FileTrial> = self.trials.iter().collect();
        own.retain(|trial| tool.may_notice(&trial.after.path));
        let everywhere = self.everywhere || !tool.checks_files_alone();
        let judgement = judge::judge(&tool.name, &own, before, after, everywhere);
        self.parsed
            .extend(own.iter().map(|trial| trial.after.path.clone()));
        let mut new = judgement.new;
        for follow_up in judgement.follow_ups {
            new.push(follow_up.signal);
        }
        if let Some(file) = self.overlay.get(&baseline::path())
            && self.everywhere
        {
            // A rule that is switched on may bring its findings along in the baseline.
            let held = held_by(file, after, (self.checker, self.overlay))?;
            new.retain(|signal| !held.contains(&signal.id));
        }

        let failing = self.lowest_failing_severity(tool, &new).await?;
        let result = &mut self.result;
        for signal in &new {
            let text = signal.describe();
            let message = if signal.blocker {
                text
            } else if tool.role == Role::Assumed && signal.is_clean_up() {
                // Nothing shows that the project wants this tool's layout.
                continue;
            } else if failing.is_some_and(|lowest| signal.severity <= lowest) {
                format!(
                    "{} passes on the base, and would not with the edits: {text}",
                    tool.name
                )
            } else if signal.severity <= Severity::High {
                format!("together the edits bring a new finding: {text}")
            } else {
                continue;
            };
            result.faults.push(Fault::of_finding(tool, signal, message));
        }
        for (path, file) in &after.files {
            if before.unread(path).is_none()
                && let Some(cause) = &file.unread
            {
                let message = format!("{} can no longer read {path}: {cause}", tool.name);
                result
                    .faults
                    .push(Fault::new(&tool.name, Cause::at(tool, path), message));
            }
        }
        if after.left_out > before.left_out {
            let message = format!(
                "with the edits, {} has {}",
                tool.name,
                after.notes.join("; ")
            );
            result
                .faults
                .push(Fault::new(&tool.name, Cause::Edits(None), message));
        }

        let stops = !tool.checks_files_alone() && new.iter().all(|signal| !signal.blocker);
        if stops && let Some(blocker) = after.signals().find(|signal| signal.blocker) {
            let place = blocker.place();
            result.unchecked.push(format!(
                "{} stops at an earlier error in {place}",
                tool.name
            ));
        } else {
            let counts = (
                tool.name.clone(),
                before.signals().count(),
                after.signals().count(),
            );
            result.counts.push(counts);
        }
        result
            .unchecked
            .extend(tool.notes.iter().map(|note| note.difference.clone()));
        result.new.extend(new);
        Ok(())
    }

    /// If a tool passes on the base and would not with these findings, the lowest severity among
    /// those that fail it.
    async fn lowest_failing_severity(
        &self,
        tool: &Tool,
        new: &[Arc<Signal>],
    ) -> Result<Option<Severity>> {
        if new.is_empty() || tool.role == Role::Extra {
            return Ok(None);
        }
        // With a baseline, the project's check passes now and would fail on any new finding.
        if self.checker.checkout.files.contains(&baseline::path()) {
            return Ok(Some(Severity::Low));
        }
        let whole = async |overlay: &Overlay| -> Result<ToolResult> {
            Ok(self
                .checker
                .check_whole(&[tool], overlay, &|_, _| {})
                .await?
                .remove(0))
        };
        // A tool that cannot show that it was red may have been green.
        let Ok(base) = whole(&Overlay::new()).await? else {
            return Ok(Some(Severity::Low));
        };
        if base.signals().next().is_none() {
            return Ok(Some(Severity::Low));
        }
        // It may pass in spite of warnings, as eslint does.
        let may_fail_now = !base.failed && !tool.is_formatter();
        if may_fail_now
            && whole(self.overlay)
                .await?
                .ok()
                .is_none_or(|after| after.failed)
        {
            return Ok(new.iter().map(|signal| signal.severity).min());
        }
        Ok(None)
    }

    fn parse_the_rest(&mut self) {
        let fails = |file: &Composed| {
            Syntax::parse(&file.path, &file.text).is_some_and(|syntax| syntax.has_error())
        };
        for trial in &self.trials {
            let path = &trial.after.path;
            if !self.parsed.contains(path) && fails(&trial.after) && !fails(&trial.before) {
                let message = format!("{path} no longer parses");
                self.result
                    .faults
                    .push(Fault::new("syntax", Cause::File(path.clone()), message));
            }
        }
    }
}

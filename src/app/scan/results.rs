//! Gathers what the tools say, and what they could not check.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::{Found, unchecked, unchecked_rules};
use crate::app::checker::ToolResult;
use crate::app::events::{Event, Events, ToolState};
use crate::app::workspace::Workspace;
use crate::domain::signal::{Findings, Signal};
use crate::domain::text::{RepoPath, count, list_some};
use crate::infra::scratch::Overlay;
use crate::infra::tools::Tool;

#[derive(Default)]
pub(super) struct Results {
    pub found: Vec<Found>,
    pub gaps: Vec<String>,
    pub unchecked: BTreeMap<&'static str, usize>,
    failures: Vec<String>,
}

/// The tools that give findings: those that are installed, and the others.
fn fitting(workspace: &Workspace) -> (Vec<&Tool>, Vec<&Tool>) {
    let tools = workspace.checker.tools.iter();
    tools
        .filter(|tool| !tool.evidence_only)
        .partition(|tool| tool.program.is_some())
}

/// The tools to run. It is an error if there is none.
pub(super) fn begin<'a>(workspace: &'a Workspace, events: &Events) -> Result<Vec<&'a Tool>> {
    let (tools, missing) = fitting(workspace);
    let names = list_some(missing.iter().map(|tool| &tool.name), 9);
    if tools.is_empty() && missing.is_empty() {
        bail!(
            "no enabled tool has files to check in {}; fixdeck knows Python, Rust, Go, JavaScript, \
             TypeScript, shell and PowerShell, runs any other tool that fixdeck.toml names, and \
             takes saved reports as arguments",
            workspace.repo.root.display()
        );
    }
    if tools.is_empty() {
        bail!(
            "none of the tools that fit is installed ({names}); install one in .venv, in \
             node_modules or on the PATH, or pass a saved report"
        );
    }
    if !missing.is_empty() {
        events.warn(format!("not installed, so not run: {names}"));
    }
    events.phase("Running tools", Some(tools.len()));
    for tool in &tools {
        events.send(Event::Tool(tool.name.clone(), ToolState::Running));
    }
    for tool in missing {
        events.send(Event::Tool(tool.name.clone(), ToolState::Missing));
    }
    Ok(tools)
}

pub(super) fn tell_of(tool: &Tool, outcome: &ToolResult, events: &Events) {
    let state = match outcome {
        Ok(findings) => ToolState::Found(findings.signals().count()),
        Err(_) => ToolState::Failed,
    };
    events.send(Event::Tool(tool.name.clone(), state));
    events.send(Event::Advance(1));
}

impl Results {
    pub async fn run_tools(&mut self, workspace: &Workspace, events: &Events) -> Result<()> {
        let tools = begin(workspace, events)?;
        let done = |tool: &Tool, outcome: &ToolResult| tell_of(tool, outcome, events);
        let checker = &workspace.checker;
        let outcomes = checker.check_whole(&tools, &Overlay::new(), &done).await?;
        for (tool, outcome) in tools.iter().zip(outcomes) {
            self.add(tool, outcome, events);
        }
        self.end(workspace, events).await
    }

    pub fn add(&mut self, tool: &Tool, outcome: ToolResult, events: &Events) {
        let findings = match outcome {
            Ok(findings) => findings,
            Err(cause) => return self.failures.push(format!("{} {cause}", tool.name)),
        };
        self.gaps
            .extend(warn_of_gaps(&tool.name, &findings, events));
        if !tool.checks_files_alone()
            && let Some(blocker) = findings.signals().find(|signal| signal.blocker)
        {
            events.warn(format!(
                "{} stops at an error in {}, and may have more to say once that is fixed",
                tool.name,
                blocker.place()
            ));
        }
        self.found.push(Found {
            tool: tool.name.as_str().into(),
            signals: findings.signals().cloned().collect(),
            ran: true,
        });
    }

    /// Once every tool has ended, says what was not checked.
    pub async fn end(&mut self, workspace: &Workspace, events: &Events) -> Result<()> {
        if self.found.is_empty() {
            let failures = self.failures.join("; ");
            bail!("{failures}; mend that, or choose other tools with --tool");
        }
        for failure in &self.failures {
            events.warn(failure);
        }
        let selection = &workspace.selection;
        let (mut ran, missing) = fitting(workspace);
        ran.retain(|tool| self.found.iter().any(|found| *found.tool == *tool.name));
        if selection.tools.is_empty() {
            let files = &workspace.checker.checkout.files;
            self.unchecked = unchecked::languages(files, &ran);
            if let Some(warning) = unchecked::warning(&self.unchecked, files, &missing) {
                events.warn(warning);
            }
        }
        let mut gaps = std::mem::take(&mut self.failures);
        for tool in missing {
            if tool.spec.enabled == Some(true) || !selection.tools.is_empty() {
                gaps.push(format!("{} is not installed", tool.name));
            }
        }
        gaps.append(&mut self.gaps);
        if !selection.rules.is_empty() {
            let tools: Vec<&str> = ran.iter().map(|tool| tool.name.as_str()).collect();
            let signals = self.found.iter().flat_map(|found| &found.signals);
            let signals: Vec<&Signal> = signals.map(|signal| &**signal).collect();
            let rules = &selection.rules;
            for gap in unchecked_rules(&workspace.checker, rules, &tools, &signals, events).await {
                events.warn(&gap);
                gaps.push(gap);
            }
        }
        self.gaps = gaps;
        Ok(())
    }
}

/// Warns of all that is missing from the findings, and returns what keeps them from being all.
pub(super) fn warn_of_gaps(source: &str, findings: &Findings, events: &Events) -> Vec<String> {
    let mut gaps = Vec::new();
    for note in &findings.notes {
        events.warn(format!("{source}: {note}"));
    }
    if findings.left_out > 0 {
        gaps.push(format!(
            "{source}: {} left out",
            count(findings.left_out, "finding")
        ));
    }
    if let Some(cause) = &findings.failure {
        let gap = format!("{source}: {cause}");
        events.warn(&gap);
        gaps.push(gap);
    }
    let mut causes: BTreeMap<&str, Vec<&RepoPath>> = BTreeMap::new();
    for (path, file) in &findings.files {
        if let Some(cause) = &file.unread {
            causes.entry(cause).or_default().push(path);
        }
    }
    let unread = causes
        .iter()
        .map(|(cause, paths)| format!("{} ({cause})", list_some(paths, 3)));
    if !causes.is_empty() {
        let gap = format!("{source}: could not read {}", list_some(unread, 3));
        events.warn(&gap);
        gaps.push(gap);
    }
    gaps
}

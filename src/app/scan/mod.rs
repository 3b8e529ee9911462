//! Fills a backlog: from a run of the repository's tools, or from saved reports.

mod confirm;
mod old;
mod saved;
pub mod since;
mod unchecked;

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Result, bail};

use crate::app::carry::{self, Carried};
use crate::app::checker::Checker;
use crate::app::events::{Event, Events, ToolState};
use crate::app::workspace::{ExtraRules, Project, Workspace};
use crate::domain::backlog::Backlog;
use crate::domain::report::dedup;
use crate::domain::signal::{Findings, Signal};
use crate::domain::text::{RepoPath, count, list_some};
use crate::domain::triage::names_rule;
use crate::infra::scratch::Overlay;
use crate::infra::tools::Tool;

pub use old::Tolerated;
pub use saved::{Saved, read_reports};

pub struct Scanned {
    pub workspace: Workspace,
    pub backlog: Backlog,
    pub carried: Carried,
    /// Set if a baseline has left findings out.
    pub tolerated: Option<Tolerated>,
}

/// What a queue is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Work,
    Check,
}

impl Scanned {
    /// An empty queue proves nothing if something was not checked, so that is an error.
    pub fn is_clean(&self) -> Result<bool> {
        let is_empty = self.backlog.groups.is_empty();
        if is_empty && !self.workspace.gaps.is_empty() {
            let gaps = self.workspace.gaps.join("; ");
            bail!("--check cannot pass, since not all was checked: {gaps}");
        }
        Ok(is_empty)
    }
}

/// One tool's signals, in file order, from one run or one report.
struct Found {
    tool: Arc<str>,
    signals: Vec<Arc<Signal>>,
    ran: bool,
}

/// With no reports, runs the tools.
pub async fn scan(project: Project, reports: Vec<Saved>, events: &Events) -> Result<Scanned> {
    fill(project, reports, Purpose::Work, events).await
}

/// As `scan`, without the findings that the baseline holds.
pub async fn check(project: Project, reports: Vec<Saved>, events: &Events) -> Result<Scanned> {
    fill(project, reports, Purpose::Check, events).await
}

async fn fill(
    project: Project,
    reports: Vec<Saved>,
    purpose: Purpose,
    events: &Events,
) -> Result<Scanned> {
    let from_reports = !reports.is_empty();
    let since = match &project.run_options.since {
        Some(revision) => Some(since::tree_of(&project.repo, revision).await?),
        None => None,
    };
    if from_reports {
        events.phase("Reading reports", None);
    }
    let imported = saved::open(reports, events)?;
    let mut extra_rules = ExtraRules::new();
    for (tool, rules) in imported.iter().flat_map(|import| import.reading.rules()) {
        extra_rules.entry(tool).or_default().extend(rules);
    }
    let mut workspace = project.open(&extra_rules, events).await?;
    let mut found = if from_reports {
        events.phase("Reading reports", None);
        saved::locate(&mut workspace, imported, events).await?
    } else {
        run_tools(&mut workspace, events).await?
    };
    if !from_reports {
        let tools: Vec<&str> = found.iter().map(|found| &*found.tool).collect();
        let signals: Vec<&Signal> = if workspace.selection.rules.is_empty() {
            Vec::new()
        } else {
            let signals = found.iter().flat_map(|found| &found.signals);
            signals.map(|signal| &**signal).collect()
        };
        let rules = &workspace.selection.rules;
        for gap in unchecked_rules(&workspace.checker, rules, &tools, &signals, events).await {
            events.warn(&gap);
            workspace.gaps.push(gap);
        }
    }
    let mut tolerated = None;
    if purpose == Purpose::Check {
        tolerated = old::leave_out(&workspace, &mut found)?;
    }
    if let Some(tree) = &since {
        since::keep_new(&workspace, tree, &mut found, events).await?;
    }
    let ran = found.iter().filter(|found| found.ran);
    let tools_run: Vec<String> = ran.map(|found| found.tool.to_string()).collect();
    let mut backlog = workspace.empty_backlog()?;
    let mut queued = Vec::new();
    for (path, lists) in by_file(found) {
        // What the user asked for is merged apart, so that it is never lost in what they did not.
        let mut asked = Vec::new();
        let mut others = Vec::new();
        for list in lists {
            let (own, rest) = list
                .into_iter()
                .partition(|signal| workspace.selection.admits(signal));
            asked.push(own);
            others.push(rest);
        }
        let mut signals = dedup::merge(asked);
        queued.extend(signals.iter().cloned());
        signals.extend(dedup::merge(others));
        backlog.add_scanned(&path, &workspace.checker.checkout.base(&path)?, &signals);
    }
    let displaced = workspace.restore(&mut backlog, &tools_run)?;
    let mut carried = Carried::default();
    if purpose == Purpose::Work {
        carried = carry::carry(&workspace, &mut backlog, displaced, events).await?;
    }
    // Edits that wait from an earlier session bring their signals along, unless reports or a
    // revision say what to work on, or only the tools are asked.
    if !from_reports && since.is_none() && purpose == Purpose::Work {
        queued.extend(backlog.signals.restored().cloned());
    }
    let size = workspace.config.plan.group_size.get();
    backlog.groups = workspace.selection.queue(queued.into_iter(), size).into();
    Ok(Scanned {
        workspace,
        backlog,
        carried,
        tolerated,
    })
}

/// Says of each `--rule` that is not switched on that nothing was checked for it. Where the tools
/// cannot tell, one that no finding has gets a warning.
pub async fn unchecked_rules(
    checker: &Checker,
    rules: &[String],
    tools: &[&str],
    signals: &[&Signal],
    events: &Events,
) -> Vec<String> {
    let mut unseen: Vec<&String> = rules.iter().collect();
    unseen.retain(|rule| !signals.iter().any(|signal| names_rule(rule, &signal.rule)));
    let mut all_have_said = true;
    for name in tools {
        if unseen.is_empty() {
            break;
        }
        let Some(tool) = checker.tool(name).filter(|tool| !tool.is_formatter()) else {
            continue;
        };
        match tool.enabled_rules(&checker.checkout).await {
            Some(enabled) => {
                unseen.retain(|rule| !enabled.iter().any(|code| names_rule(rule, code)))
            }
            None => all_have_said = false,
        }
    }
    let mut gaps = Vec::new();
    for rule in unseen {
        if all_have_said {
            gaps.push(format!(
                "--rule {rule} is not switched on, so nothing was checked for it; check its \
                 spelling, and the project's config"
            ));
        } else {
            events.warn(format!(
                "--rule {rule} matches no finding; check its spelling, and that the project \
                 switches it on"
            ));
        }
    }
    gaps
}

fn by_file(found: Vec<Found>) -> BTreeMap<RepoPath, Vec<Vec<Arc<Signal>>>> {
    let mut files: BTreeMap<RepoPath, Vec<_>> = BTreeMap::new();
    for found in found {
        for signals in found.signals.chunk_by(|a, b| a.path == b.path) {
            files
                .entry(signals[0].path.clone())
                .or_default()
                .push(signals.to_vec());
        }
    }
    files
}

async fn run_tools(workspace: &mut Workspace, events: &Events) -> Result<Vec<Found>> {
    let fitting = workspace
        .checker
        .tools
        .iter()
        .filter(|tool| !tool.evidence_only);
    let (tools, missing): (Vec<&Tool>, Vec<&Tool>) =
        fitting.partition(|tool| tool.program.is_some());
    let names = |tools: &[&Tool]| list_some(tools.iter().map(|tool| &tool.name), 9);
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
            "none of the tools that fit is installed ({}); install one in .venv, in node_modules \
             or on the PATH, or pass a saved report",
            names(&missing)
        );
    }
    if !missing.is_empty() {
        events.warn(format!("not installed, so not run: {}", names(&missing)));
    }
    events.phase("Running tools", Some(tools.len()));
    for tool in tools.iter() {
        events.send(Event::Tool(tool.name.clone(), ToolState::Running));
    }
    for tool in missing.iter() {
        events.send(Event::Tool(tool.name.clone(), ToolState::Missing));
    }
    let done = |tool: &Tool, outcome: &crate::app::checker::ToolResult| {
        let state = outcome.as_ref().map_or(ToolState::Failed, |findings| {
            ToolState::Found(findings.signals().count())
        });
        events.send(Event::Tool(tool.name.clone(), state));
        events.send(Event::Advance(1));
    };
    let outcomes = workspace
        .checker
        .check_whole(&tools, &Overlay::new(), &done)
        .await?;
    let mut found = Vec::new();
    let mut failures = Vec::new();
    let asked_for =
        |tool: &&&Tool| tool.spec.enabled == Some(true) || !workspace.selection.tools.is_empty();
    let absent = missing.iter().filter(asked_for);
    let mut gaps: Vec<String> = absent
        .map(|tool| format!("{} is not installed", tool.name))
        .collect();
    for (tool, outcome) in tools.iter().zip(outcomes) {
        match outcome {
            Ok(findings) => {
                gaps.extend(warn_of_gaps(&tool.name, &findings, events));
                let blocker = if !tool.checks_files_alone() {
                    findings.signals().find(|signal| signal.blocker)
                } else {
                    None
                };
                if let Some(b) = blocker {
                    events.warn(format!(
                        "{} stops at an error in {}, and may have more to say once that is fixed",
                        tool.name,
                        b.place()
                    ));
                }
                found.push(Found {
                    tool: tool.name.as_str().into(),
                    signals: findings.signals().cloned().collect(),
                    ran: true,
                });
            }
            Err(cause) => failures.push(format!("{} {cause}", tool.name)),
        }
    }
    if found.is_empty() {
        bail!(
            "{}; mend that, or choose other tools with --tool",
            failures.join("; ")
        );
    }
    for failure in failures.iter() {
        events.warn(failure);
    }
    if workspace.selection.tools.is_empty() {
        let ran = |tool: &&Tool| found.iter().any(|found| *found.tool == *tool.name);
        let ran: Vec<&Tool> = tools.iter().copied().filter(ran).collect();
        let files = &workspace.checker.checkout.files;
        workspace.unchecked = unchecked::languages(files, &ran);
        if let Some(warning) = unchecked::warning(&workspace.unchecked, files, &missing) {
            events.warn(warning);
        }
    }
    workspace.gaps = [failures, gaps].concat();
    Ok(found)
}

/// Warns of all that is missing from the findings, and returns what keeps them from being all.
fn warn_of_gaps(source: &str, findings: &Findings, events: &Events) -> Vec<String> {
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

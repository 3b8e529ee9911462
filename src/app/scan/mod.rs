//! Fills a backlog: from a run of the repository's tools, or from saved reports.

mod confirm;
mod live;
mod old;
mod results;
mod saved;
pub mod since;
mod unchecked;

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Result, bail};

use crate::app::carry::{self, Carried};
use crate::app::checker::Checker;
use crate::app::events::Events;
use crate::app::workspace::{ExtraRules, Project, Workspace};
use crate::domain::backlog::Backlog;
use crate::domain::report::dedup;
use crate::domain::signal::Signal;
use crate::domain::text::RepoPath;
use crate::domain::triage::{Selection, names_rule};
use results::Results;

pub use live::{Arrival, LiveScan, Reuse, open};
pub use old::Tolerated;
pub use saved::{Saved, read_reports};

pub struct Scanned {
    pub workspace: Workspace,
    pub backlog: Backlog,
    pub carried: Carried,
    /// Set if a baseline has left findings out.
    pub tolerated: Option<Tolerated>,
    /// What should have been checked and could not be, so that an empty queue proves nothing.
    pub gaps: Vec<String>,
    /// The languages that no linter checked, with their numbers of files.
    pub unchecked: BTreeMap<&'static str, usize>,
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
        if is_empty && !self.gaps.is_empty() {
            let gaps = self.gaps.join("; ");
            bail!("--check cannot pass, since not all was checked: {gaps}");
        }
        Ok(is_empty)
    }
}

/// One tool's signals, in file order, from one run or one report.
#[derive(Clone)]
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
    let workspace = project.open(&extra_rules, events).await?;
    let mut results = Results::default();
    if from_reports {
        events.phase("Reading reports", None);
        results.found = saved::locate(&workspace, imported, &mut results.gaps, events).await?;
    } else {
        results.run_tools(&workspace, events).await?;
    }
    let mut found = results.found;
    let mut tolerated = None;
    if purpose == Purpose::Check {
        tolerated = old::leave_out(&workspace, &mut found)?;
    }
    if let Some(tree) = &since {
        since::keep_new(&workspace, tree, &mut found, events).await?;
    }
    let ran = found.iter().filter(|found| found.ran);
    let tools_run: Vec<String> = ran.map(|found| found.tool.to_string()).collect();
    let (mut backlog, mut queued) = backlog_of(&workspace, found)?;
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
        gaps: results.gaps,
        unchecked: results.unchecked,
    })
}

/// A backlog that has no queue yet, and the signals that the user asked for.
fn backlog_of(workspace: &Workspace, found: Vec<Found>) -> Result<(Backlog, Vec<Arc<Signal>>)> {
    let mut backlog = workspace.empty_backlog()?;
    let mut queued = Vec::new();
    for (path, lists) in by_file(found) {
        let (mut signals, others) = merged(&workspace.selection, lists);
        queued.extend(signals.iter().cloned());
        signals.extend(others);
        backlog.add_scanned(&path, &workspace.checker.checkout.base(&path)?, &signals);
    }
    Ok((backlog, queued))
}

/// One file's signals: those that the user asked for, and the others. They are merged apart, so
/// that one of the first is never lost in one of the second.
fn merged(
    selection: &Selection,
    lists: Vec<Vec<Arc<Signal>>>,
) -> (Vec<Arc<Signal>>, Vec<Arc<Signal>>) {
    let mut asked = Vec::new();
    let mut others = Vec::new();
    for list in lists {
        let (own, rest) = list
            .into_iter()
            .partition(|signal| selection.admits(signal));
        asked.push(own);
        others.push(rest);
    }
    (dedup::merge(asked), dedup::merge(others))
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

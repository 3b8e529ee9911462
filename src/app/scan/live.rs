//! A scan for someone who is watching: it gives a queue as soon as a tool has findings, and the
//! other tools' findings as each ends.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, bail};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::results::{self, Results};
use super::{Saved, backlog_of, by_file, merged};
use crate::app::carry::{self, Carried};
use crate::app::checker::ToolResult;
use crate::app::events::Events;
use crate::app::workspace::{ExtraRules, Project, Workspace};
use crate::domain::backlog::{Backlog, LateFindings};
use crate::domain::signal::SignalId;
use crate::infra::scratch::Overlay;
use crate::infra::tools::{LastScan, Tool};

/// Whether the findings of the last scan of this tree may stand in for a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    LastScan,
    Nothing,
}

pub struct Opened {
    pub workspace: Arc<Workspace>,
    pub backlog: Backlog,
    pub carried: Carried,
    /// The languages that no linter checked, once that is known.
    pub unchecked: Vec<&'static str>,
    /// Whether some findings are those of the last scan.
    pub is_reused: bool,
    /// Set while tools still run.
    pub rest: Option<LiveScan>,
}

/// What the tools that ended late have found.
pub struct Arrival {
    pub tools: Vec<String>,
    pub findings: LateFindings,
    pub running: Vec<String>,
    pub unchecked: Vec<&'static str>,
}

/// Dropping it stops the tools.
pub struct LiveScan {
    workspace: Arc<Workspace>,
    task: JoinSet<Result<()>>,
    ended: UnboundedReceiver<Ended>,
    running: BTreeSet<String>,
    results: Results,
    is_reused: bool,
    /// The signals that the backlog has been given.
    given: HashSet<SignalId>,
}

struct Ended {
    tool: String,
    outcome: ToolResult,
    is_reused: bool,
}

pub async fn open(
    project: Project,
    reports: Vec<Saved>,
    reuse: Reuse,
    events: &Events,
) -> Result<Opened> {
    let options = &project.run_options;
    // What is new, or among the first groups, is known only at the end.
    if !reports.is_empty() || options.since.is_some() || options.selection.limit.is_some() {
        let scanned = super::scan(project, reports, events).await?;
        return Ok(Opened {
            workspace: Arc::new(scanned.workspace),
            backlog: scanned.backlog,
            carried: scanned.carried,
            unchecked: scanned.unchecked.into_keys().collect(),
            is_reused: false,
            rest: None,
        });
    }
    let workspace = Arc::new(project.open(&ExtraRules::new(), events).await?);
    let mut scan = LiveScan::start(workspace.clone(), reuse, events)?;
    let tools: Vec<String> = scan.running();
    scan.wait_for_findings(events).await?;
    let (mut backlog, mut queued) = backlog_of(&workspace, scan.results.found.clone())?;
    let mut displaced = workspace.restore(&mut backlog, &scan.have_their_say(&tools))?;
    // Carrying an approval across asks whether its finding is still there.
    if !scan.running.is_empty() && carry::has_work(&workspace, &displaced)? {
        while !scan.running.is_empty() {
            scan.receive(events).await?;
        }
        (backlog, queued) = backlog_of(&workspace, scan.results.found.clone())?;
        displaced = workspace.restore(&mut backlog, &scan.have_their_say(&tools))?;
    }
    if scan.running.is_empty() {
        scan.end(events).await?;
    } else {
        scan.given = backlog.signals.scanned_ids().collect();
    }
    let carried = carry::carry(&workspace, &mut backlog, displaced, events).await?;
    queued.extend(backlog.signals.restored().cloned());
    let size = workspace.config.plan.group_size.get();
    backlog.groups = workspace.selection.queue(queued.into_iter(), size).into();
    Ok(Opened {
        workspace,
        backlog,
        carried,
        unchecked: scan.unchecked(),
        is_reused: scan.is_reused,
        rest: if scan.running.is_empty() {
            None
        } else {
            Some(scan)
        },
    })
}

impl LiveScan {
    fn start(workspace: Arc<Workspace>, reuse: Reuse, events: &Events) -> Result<Self> {
        let tools = results::begin(&workspace, events)?;
        let running: BTreeSet<String> = tools.iter().map(|tool| tool.name.clone()).collect();
        let (sender, ended) = mpsc::unbounded_channel();
        let mut task = JoinSet::new();
        task.spawn(run(workspace.clone(), running.clone(), reuse, sender));
        Ok(Self {
            workspace,
            task,
            ended,
            running,
            results: Results::default(),
            is_reused: false,
            given: HashSet::new(),
        })
    }

    pub fn running(&self) -> Vec<String> {
        self.running.iter().cloned().collect()
    }

    fn unchecked(&self) -> Vec<&'static str> {
        self.results.unchecked.keys().copied().collect()
    }

    /// Of these tools, those that have not failed.
    fn have_their_say(&self, tools: &[String]) -> Vec<String> {
        let mut tools = tools.to_vec();
        let found = &self.results.found;
        tools.retain(|name| {
            self.running.contains(name) || found.iter().any(|found| *found.tool == **name)
        });
        tools
    }

    /// Waits for the first findings, and then a moment for the other tools, so that the cursor
    /// starts on what matters most if they are quick.
    async fn wait_for_findings(&mut self, events: &Events) -> Result<()> {
        while !self.running.is_empty() && !self.has_findings() {
            self.receive(events).await?;
        }
        let patience = Duration::from_millis(self.workspace.config.ui.wait_for_tools_ms.into());
        let deadline = Instant::now() + patience;
        while !self.running.is_empty() {
            match timeout_at(deadline, self.receive(events)).await {
                Ok(received) => received?,
                Err(_) => break,
            };
        }
        Ok(())
    }

    fn has_findings(&self) -> bool {
        let mut signals = self.results.found.iter().flat_map(|found| &found.signals);
        signals.any(|signal| self.workspace.selection.admits(signal))
    }

    /// Takes in the result of the next tool to end, and returns its name.
    async fn receive(&mut self, events: &Events) -> Result<String> {
        let Some(ended) = self.ended.recv().await else {
            self.join().await?;
            bail!("{} gave no result; scan again", self.running().join(", "));
        };
        self.running.remove(&ended.tool);
        self.is_reused |= ended.is_reused;
        if let Some(tool) = self.workspace.checker.tool(&ended.tool) {
            results::tell_of(tool, &ended.outcome, events);
            self.results.add(tool, ended.outcome, events);
        }
        Ok(ended.tool)
    }

    async fn join(&mut self) -> Result<()> {
        match self.task.join_next().await {
            Some(joined) => joined?,
            None => Ok(()),
        }
    }

    async fn end(&mut self, events: &Events) -> Result<()> {
        self.join().await?;
        self.results.end(&self.workspace, events).await
    }

    /// Waits for the next tool. Call it only while some run.
    pub async fn next(&mut self, events: &Events) -> Result<Arrival> {
        let events = &events.without_progress();
        let mut tools = vec![self.receive(events).await?];
        while !self.ended.is_empty() {
            tools.push(self.receive(events).await?);
        }
        if self.running.is_empty() {
            self.end(events).await?;
        }
        let workspace = &self.workspace;
        let mut findings = LateFindings::default();
        for (path, lists) in by_file(self.results.found.clone()) {
            let mut signals = lists.iter().flatten();
            if signals.all(|signal| self.given.contains(&signal.id)) {
                continue;
            }
            let (mut signals, mut others) = merged(&workspace.selection, lists);
            signals.retain(|signal| self.given.insert(signal.id));
            others.retain(|signal| self.given.insert(signal.id));
            findings.queued.extend(signals.iter().cloned());
            signals.append(&mut others);
            let base = workspace.checker.checkout.base(&path)?;
            findings.files.push((path, base, signals));
        }
        Ok(Arrival {
            tools,
            findings,
            running: self.running(),
            unchecked: self.unchecked(),
        })
    }
}

/// The last scan's findings only fill the queue. A verdict never rests on them, since the checker
/// does not learn of them.
async fn run(
    workspace: Arc<Workspace>,
    names: BTreeSet<String>,
    reuse: Reuse,
    sender: UnboundedSender<Ended>,
) -> Result<()> {
    let checker = &workspace.checker;
    let send = |tool: &Tool, outcome: ToolResult, is_reused: bool| {
        let _ = sender.send(Ended {
            tool: tool.name.clone(),
            outcome,
            is_reused,
        });
    };
    let mut tools = Vec::new();
    for tool in &checker.tools {
        if !names.contains(&tool.name) {
            continue;
        }
        if reuse == Reuse::LastScan
            && let Some(findings) = LastScan::of(tool, &checker.checkout).read()
        {
            send(tool, Ok(Arc::new(findings)), true);
        } else {
            tools.push(tool);
        }
    }
    let done = |tool: &Tool, outcome: &ToolResult| {
        send(tool, outcome.clone(), false);
        let last = LastScan::of(tool, &checker.checkout);
        let findings = outcome.clone().ok();
        tokio::task::spawn_blocking(move || last.replace(findings.as_deref()));
    };
    checker.check_whole(&tools, &Overlay::new(), &done).await?;
    Ok(())
}

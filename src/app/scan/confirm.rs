//! Tells which findings of a saved report still hold, by asking its tool where that can be done.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use anyhow::Result;

use crate::app::checker::Checker;
use crate::app::events::Events;
use crate::domain::signal::{Findings, Kind, Safety, Signal};
use crate::domain::text::RepoPath;
use crate::domain::verdict::matching;
use crate::infra::scratch::Overlay;
use crate::infra::tools::{RunScope, Tool};

/// One run takes files with about this many findings, so that a large report is not held twice.
const FINDINGS_BATCH: usize = 40_000;

pub type ByFile = BTreeMap<RepoPath, Vec<Arc<Signal>>>;

/// One tool's signals in one report.
pub struct List {
    pub report: String,
    pub tool: Arc<str>,
    pub files: ByFile,
}

pub async fn all(checker: &Checker, lists: &mut [List], events: &Events) -> Result<()> {
    let checkout = &checker.checkout;
    let base = Overlay::new();
    lists.sort_by(|a, b| a.tool.cmp(&b.tool));
    for lists in lists.chunk_by_mut(|a, b| a.tool == b.tool) {
        let tool = checker.tool(&lists[0].tool);
        let mut tool = tool.filter(|tool| tool.spec.confirms && tool.program.is_some());
        for paths in portions(lists) {
            let mut fresh = None;
            let files = lists
                .iter()
                .flat_map(|list| paths.iter().filter_map(|path| list.files.get(path)));
            let in_doubt = files.flatten().any(|signal| !signal.is_quoted());
            if let Some(own) = tool
                && in_doubt
            {
                let applied = checkout.apply_overlay(&base).await?;
                match own
                    .run(checkout, &applied, &base, RunScope::Confirm(&paths))
                    .await
                {
                    Ok(findings) => fresh = Some(findings),
                    Err(cause) => {
                        let report = &lists[0].report;
                        events.warn(format!(
                            "{report} could not be confirmed: {} {cause}",
                            own.name
                        ));
                        tool = None;
                    }
                }
            }
            for list in lists.iter_mut() {
                for path in &paths {
                    if let Some(signals) = list.files.get_mut(path) {
                        let saw_it = |fresh: &&Findings| {
                            fresh
                                .files
                                .get(path)
                                .is_none_or(|file| file.unread.is_none())
                        };
                        *signals = confirm(signals, tool.zip(fresh.as_ref().filter(saw_it)));
                    }
                }
            }
        }
    }
    Ok(())
}

fn portions(lists: &[List]) -> Vec<Vec<RepoPath>> {
    let sizes: BTreeMap<&RepoPath, usize> = lists
        .iter()
        .flat_map(|list| &list.files)
        .map(|(path, signals)| (path, signals.len()))
        .collect();
    let mut portions = Vec::new();
    let mut open = Vec::new();
    let mut total = 0;
    for (path, size) in sizes {
        open.push(path.clone());
        total += size;
        if total >= FINDINGS_BATCH {
            portions.push(std::mem::take(&mut open));
            total = 0;
        }
    }
    if !open.is_empty() {
        portions.push(open);
    }
    portions
}

/// One file's signals, each marked stale unless it can be shown to hold.
fn confirm(signals: &[Arc<Signal>], now: Option<(&Tool, &Findings)>) -> Vec<Arc<Signal>> {
    let stale = |signal: &Signal| {
        Arc::new(Signal {
            stale: true,
            fix: None,
            ..signal.clone()
        })
    };
    let Some((tool, fresh)) = now else {
        // One finding that no longer fits shows that the file has moved on.
        let moved_on = signals.iter().any(|signal| signal.stale);
        let checked = |signal: &Arc<Signal>| {
            if moved_on && signal.fix.is_some() {
                stale(signal)
            } else {
                signal.clone()
            }
        };
        return signals.iter().map(checked).collect();
    };
    // A formatter's finding is on the file, and one in a notebook may have no place.
    let line = |signal: &Signal| {
        if signal.kind == Kind::Format || signal.path.extension() == "ipynb" {
            0
        } else {
            signal.line
        }
    };
    let mut unclaimed: HashMap<usize, Vec<Arc<Signal>>> = HashMap::new();
    for signal in fresh.in_file(&signals[0].path) {
        unclaimed
            .entry(line(signal))
            .or_default()
            .push(signal.clone());
    }
    let checked = |signal: &Arc<Signal>| {
        let near = unclaimed.entry(line(signal)).or_default();
        let by_words = || {
            near.iter()
                .position(|other| other.message == signal.message && signal.cell.is_none())
        };
        let found = if signal.stale {
            None
        } else {
            matching::find(signal, near).or_else(by_words)
        };
        match found {
            _ if signal.is_quoted() => signal.clone(),
            Some(index) => {
                let mut now = near.remove(index);
                if (now.id, &now.span, &now.fix, &now.message)
                    == (signal.id, &signal.span, &signal.fix, &signal.message)
                {
                    return signal.clone();
                }
                // The format did not say that its fix is safe, so it stays as the report has it.
                let unsafe_fix =
                    signal.safety() == Some(Safety::Unsafe) && now.safety() == Some(Safety::Safe);
                if unsafe_fix || signal.details.is_some() {
                    let own = Arc::make_mut(&mut now);
                    own.details.clone_from(&signal.details);
                    if unsafe_fix && let Some(fix) = &mut own.fix {
                        fix.safety = Safety::Unsafe;
                    }
                }
                now
            }
            // A tool that cannot be told which rules to use may just have this one switched off.
            None if signal.fix.is_none() && tool.spec.select_args.is_empty() => signal.clone(),
            None => stale(signal),
        }
    };
    signals.iter().map(checked).collect()
}

//! Leaves out the findings that the baseline holds.

use anyhow::Result;
use serde::Serialize;

use super::Found;
use crate::app::baseline;
use crate::app::workspace::Workspace;
use crate::domain::baseline::{Baseline, Entry, content};
use crate::domain::signal::Signal;
use crate::infra::scratch::Overlay;

/// What the baseline has taken from a check.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tolerated {
    pub findings: usize,
    /// The entries whose findings are gone.
    pub fixed: usize,
}

/// `None` where there is no baseline.
pub(super) fn leave_out(workspace: &Workspace, found: &mut [Found]) -> Result<Option<Tolerated>> {
    let file = baseline::read(workspace)?;
    if !file.exists() {
        return Ok(None);
    }
    let content = content(&file);
    let known = Baseline::parse(&content)?;
    let checker = &workspace.checker;
    let can_hold = |signal: &Signal| baseline::can_hold(checker, signal);
    let all = found.iter().flat_map(|found| &found.signals);
    let signals: Vec<&Signal> = all
        .map(|signal| &**signal)
        .filter(|s| can_hold(s))
        .collect();
    let was_checked = |entry: &Entry| found.iter().any(|found| entry.is_of_tool(&found.tool));
    let matches = baseline::pair(&known, &signals, (checker, &Overlay::new()), &was_checked);

    // A saved report may be of some files only.
    let is_whole = found.iter().all(|found| found.ran);
    let mut tolerated = Tolerated {
        findings: 0,
        fixed: if is_whole { matches.fixed.len() } else { 0 },
    };
    let mut entries = matches.entry_of.into_iter();
    for found in found {
        found.signals.retain(|signal| {
            let is_old = can_hold(signal) && entries.next().flatten().is_some();
            tolerated.findings += usize::from(is_old);
            !is_old
        });
    }
    Ok(Some(tolerated))
}

//! Reads the baseline, and tells old findings from new ones.

pub mod history;
pub mod shrink;
pub mod write;

use std::collections::HashSet;

use anyhow::Result;

use crate::app::checker::Checker;
use crate::app::workspace::Workspace;
use crate::domain::baseline::{self, Baseline, Entry, Matches, Tree};
use crate::domain::signal::{Findings, Signal, SignalId};
use crate::domain::text::Text;
use crate::infra::fs::read_file;
use crate::infra::scratch::Overlay;

/// The file on disk, since it is used before it is committed, or else the base's. It may be absent.
pub fn read(workspace: &Workspace) -> Result<Text> {
    let on_disk = read_file(&workspace.repo.root, &baseline::path())?;
    if on_disk.exists() {
        return Ok(on_disk);
    }
    workspace.checker.checkout.base(&baseline::path())
}

/// Pairs findings in the base plus an overlay with the entries for which `was_checked` holds.
pub fn pair(
    baseline: &Baseline,
    signals: &[&Signal],
    (checker, overlay): (&Checker, &Overlay),
    was_checked: &dyn Fn(&Entry) -> bool,
) -> Matches {
    // A file that is too large to read is there all the same.
    let text = |path: &_| {
        checker
            .checkout
            .text(overlay, path)
            .unwrap_or_else(|_| Text::new(""))
    };
    let tree = Tree {
        text: &text,
        was_checked,
    };
    baseline.pair(signals, &tree)
}

/// An error that stops a tool for a whole project hides its other findings, so it is never old.
pub fn can_hold(checker: &Checker, signal: &Signal) -> bool {
    let stays_in_its_file = || {
        checker
            .tool(&signal.tool)
            .is_some_and(|tool| tool.checks_files_alone())
    };
    signal.is_finding() && !signal.stale && (!signal.blocker || stays_in_its_file())
}

/// Those of a tool's findings in all files that a baseline holds.
pub fn held_by(
    file: &Text,
    findings: &Findings,
    (checker, overlay): (&Checker, &Overlay),
) -> Result<HashSet<SignalId>> {
    if !file.exists() {
        return Ok(HashSet::new());
    }
    let content = baseline::content(file);
    let baseline = Baseline::parse(&content)?;
    let mut signals: Vec<&Signal> = findings.signals().map(|signal| &**signal).collect();
    signals.retain(|signal| can_hold(checker, signal));
    let matches = pair(&baseline, &signals, (checker, overlay), &|_| true);
    let mut held = HashSet::new();
    for (signal, entry) in signals.iter().zip(matches.entry_of) {
        if entry.is_some() {
            held.insert(signal.id);
        }
    }
    Ok(held)
}

/// The entries for these findings, with no secret in them.
pub fn entries<'a>(workspace: &Workspace, signals: &[&'a Signal]) -> Result<Vec<Entry<'a>>> {
    let mut masker = workspace.config.masker();
    let mut entries = Vec::new();
    for signal in signals
        .iter()
        .filter(|signal| can_hold(&workspace.checker, signal))
    {
        let mut entry = Entry::of(signal, &workspace.checker.checkout.base(&signal.path)?);
        entry.message = masker.mask(&entry.message).into();
        entries.push(entry);
    }
    Ok(entries)
}

//! Takes the findings that a delivery fixes out of the baseline.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::pair;
use crate::app::checker::Coverage;
use crate::app::workspace::Workspace;
use crate::domain::baseline::{self, Baseline, Entry, Gaps, Group};
use crate::domain::signal::{Findings, Signal};
use crate::domain::text::RepoPath;
use crate::domain::verdict::delta::ToolDelta;
use crate::domain::verdict::hiding::is_tool_config;
use crate::infra::scratch::Overlay;

/// What a delivery does to the baseline.
#[derive(Clone, Debug, Default)]
pub struct Shrunk {
    /// How many of the committed entries go, and their groups.
    pub removed: usize,
    pub groups: BTreeSet<Group>,
    /// How many entries an approved edit brings.
    pub added: usize,
}

/// Puts the smaller baseline among the files. An entry goes if its finding is on the base, and is
/// gone with the edits: to drop those that others have fixed is no part of this change.
pub async fn shrink(workspace: &Workspace, files: &mut Overlay, gaps: Gaps) -> Result<Shrunk> {
    let checker = &workspace.checker;
    let path = baseline::path();
    let file = checker.checkout.text(files, &path)?;
    let is_uncommitted = workspace.base.uncommitted.contains(&path);
    if !file.exists() || files.is_empty() || is_uncommitted || checker.tools_disabled.is_some() {
        return Ok(Shrunk::default());
    }
    let content = baseline::content(&file);
    let baseline = Baseline::parse(&content)?;
    let added = added_entries(workspace, files, &baseline)?;

    let mut edited = files.clone();
    edited.remove(&path);
    let mut bases = Overlay::new();
    for path in edited.keys() {
        bases.insert(path.clone(), checker.checkout.base(path)?);
    }
    let everywhere = edited.keys().any(is_tool_config);
    let mut removed = HashSet::new();
    for tool in checker.all_tools().await? {
        let has_entries = || {
            baseline
                .entries
                .iter()
                .any(|entry| entry.is_of_tool(&tool.name))
        };
        let notices = everywhere || edited.keys().any(|path| tool.may_notice(path));
        if tool.program.is_none() || !notices || !has_entries() {
            continue;
        }
        let sees_all = everywhere || !tool.checks_files_alone();
        let coverage = if sees_all {
            Coverage::AllFiles
        } else {
            Coverage::Overlay
        };
        // A tool that gives no result fixes nothing, and the final check says why.
        let deltas = checker.compare(&[tool], &bases, &edited, coverage).await?;
        let [ToolDelta::Ran { before, after }] = &deltas[..] else {
            continue;
        };
        let was_checked = |entry: &Entry| {
            let is_seen = |path: RepoPath| {
                sees_all || edited.contains_key(&path) || !checker.checkout.files.contains(&path)
            };
            entry.is_of_tool(&tool.name) && RepoPath::new(&entry.path).is_ok_and(is_seen)
        };
        let unpaired = |findings: &Findings, overlay: &Overlay| {
            let signals: Vec<&Signal> = findings.signals().map(|signal| &**signal).collect();
            pair(&baseline, &signals, (checker, overlay), &was_checked).fixed
        };
        let stale: HashSet<usize> = unpaired(before, &bases).into_iter().collect();
        let mut fixed = Vec::new();
        for index in unpaired(after, &edited) {
            if (!stale.contains(&index) || added.contains(&index))
                && let Ok(path) = RepoPath::new(&baseline.entries[index].path)
            {
                fixed.push((index, path));
            }
        }
        let blocked = tool.blocked(after, fixed.iter().map(|(_, path)| path));
        let fixed = fixed.iter().filter(|(_, path)| !blocked.contains_key(path));
        removed.extend(fixed.map(|(index, _)| *index));
    }
    if !removed.is_empty() {
        let smaller = baseline::saved_like(&file, &baseline.without(&removed, gaps));
        files.insert(path, smaller);
    }
    let committed = removed.difference(&added);
    Ok(Shrunk {
        removed: committed.clone().count(),
        groups: committed
            .map(|index| baseline.entries[*index].group())
            .collect(),
        added: added.difference(&removed).count(),
    })
}

/// The indices of the entries that the base's baseline does not have.
fn added_entries(workspace: &Workspace, files: &Overlay, now: &Baseline) -> Result<HashSet<usize>> {
    let mut added = HashSet::new();
    if !files.contains_key(&baseline::path()) {
        return Ok(added);
    }
    let file = workspace.checker.checkout.base(&baseline::path())?;
    let mut committed: HashMap<String, usize> = HashMap::new();
    if file.exists() {
        for entry in Baseline::parse(&baseline::content(&file))?.entries {
            *committed.entry(entry.to_string()).or_default() += 1;
        }
    }
    for (index, entry) in now.entries.iter().enumerate() {
        match committed.get_mut(&entry.to_string()) {
            Some(left @ 1..) => *left -= 1,
            _ => drop(added.insert(index)),
        }
    }
    Ok(added)
}

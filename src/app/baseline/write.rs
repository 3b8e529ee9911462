//! `fixdeck baseline`: writes today's findings to the file, or only drops the fixed ones.

use std::{collections::HashSet, io::Write};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::{can_hold, entries, pair, read};
use crate::app::events::Events;
use crate::app::workspace::Workspace;
use crate::domain::baseline::{self, Baseline, Entry, FILE_NAME};
use crate::domain::signal::Signal;
use crate::domain::text::{RepoPath, Text, count};
use crate::domain::verdict::delta::ToolError;
use crate::infra::fs::{inherit, without_links};
use crate::infra::scratch::Overlay;
use crate::infra::tools::{Role, Tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Write,
    Prune,
}

#[derive(Clone, Debug, Serialize)]
pub struct Written {
    pub path: &'static str,
    pub entries: usize,
    pub added: usize,
    pub removed: usize,
    /// The findings that it does not hold.
    pub new: usize,
    pub changed: bool,
}

impl Written {
    pub fn summary(&self) -> String {
        let entries = count(self.entries, "entry");
        let mut text = if self.changed {
            let Self { added, removed, .. } = self;
            format!(
                "Wrote {FILE_NAME}: {entries}, with {added} added and {removed} removed. Commit it."
            )
        } else {
            format!("{FILE_NAME} is up to date: {entries}.")
        };
        if self.new > 0 {
            let findings = count(self.new, "finding");
            text += &format!(" Not in it: {findings}, which `fixdeck scan --check` lists.");
        }
        text
    }
}

/// The entries of other tools, and of rules and files that were not selected, stay as they are.
pub async fn write(workspace: &Workspace, mode: Mode, events: &Events) -> Result<Written> {
    let checker = &workspace.checker;
    let file = read(workspace)?;
    if mode == Mode::Prune && !file.exists() {
        bail!("there is no {FILE_NAME} to prune; `fixdeck baseline` writes one");
    }
    let content = if file.exists() {
        baseline::content(&file)
    } else {
        baseline::write(&[], None).into()
    };
    let earlier = Baseline::parse(&content)?;

    let tools = tools_to_run(workspace, &earlier).await?;
    events.phase("Running tools", None);
    let unedited = Overlay::new();
    let outcomes = checker.check_whole(&tools, &unedited, &|_, _| {}).await?;
    let mut signals: Vec<&Signal> = Vec::new();
    for (tool, outcome) in tools.iter().zip(&outcomes) {
        let findings = outcome.as_ref().map_err(ToolError::to_string);
        let findings = findings.map_err(|cause| unchecked(tool, &cause))?;
        if let Some(cause) = &findings.failure {
            return Err(unchecked(tool, cause));
        }
        if let Some(blocker) = findings.signals().find(|signal| !can_hold(checker, signal)) {
            let cause = format!("stops at an error in {}", blocker.place());
            return Err(unchecked(tool, &cause));
        }
        signals.extend(findings.signals().map(|signal| &**signal));
    }

    let selection = &workspace.selection;
    let was_checked = |entry: &Entry| tools.iter().any(|tool| entry.is_of_tool(&tool.name));
    let matches = pair(&earlier, &signals, (checker, &unedited), &was_checked);
    let mut dropped = HashSet::new();
    for &index in &matches.fixed {
        let entry = &earlier.entries[index];
        // A file that no longer parses hides its findings.
        let is_hidden = |path: RepoPath| {
            let mut own = tools
                .iter()
                .zip(&outcomes)
                .filter(|(tool, _)| entry.is_of_tool(&tool.name));
            own.any(|(_, outcome)| {
                outcome
                    .as_ref()
                    .is_ok_and(|found| found.blocker(&path).is_some())
            })
        };
        if selection.admits_place(&entry.rule, &entry.path)
            && !RepoPath::new(&entry.path).is_ok_and(is_hidden)
        {
            dropped.insert(index);
        }
    }
    let removed = dropped.len();
    let mut selected = Vec::new();
    let mut new = 0;
    for (signal, entry) in signals.iter().zip(matches.entry_of) {
        if selection.admits(signal) {
            new += usize::from(entry.is_none());
            if mode == Mode::Write {
                selected.push(*signal);
                dropped.extend(entry);
            }
        }
    }
    let mut all = entries(workspace, &selected)?;
    for (index, entry) in earlier.entries.iter().enumerate() {
        if !dropped.contains(&index) {
            all.push(entry.clone());
        }
    }

    let text = baseline::saved_like(&file, &baseline::write(&all, Some(&earlier)));
    let changed = text != file;
    if changed {
        save(workspace, &text).with_context(|| {
            format!(
                "cannot write {FILE_NAME}; check the folder's permissions and the disk's free space"
            )
        })?;
    }
    let added = if mode == Mode::Write { new } else { 0 };
    Ok(Written {
        path: FILE_NAME,
        entries: all.len(),
        added,
        removed,
        new: new - added,
        changed,
    })
}

/// The selected tools. One that is not installed is an error only if it is missed.
async fn tools_to_run<'a>(
    workspace: &'a Workspace,
    earlier: &Baseline<'_>,
) -> Result<Vec<&'a Tool>> {
    let checker = &workspace.checker;
    let mut tools = Vec::new();
    for selected in checker.tools.iter().filter(|tool| !tool.evidence_only) {
        // Without the rules that are yet to be adopted.
        let tool = checker
            .as_configured(&selected.name)
            .await?
            .unwrap_or(selected);
        let is_missed = tool.role == Role::Project
            || workspace.selection.names_tool(&tool.name)
            || earlier
                .entries
                .iter()
                .any(|entry| entry.is_of_tool(&tool.name));
        if tool.program.is_some() || is_missed {
            tools.push(tool);
        }
    }
    if tools.is_empty() {
        bail!("no installed tool has files to check here; `fixdeck doctor` shows what is missing");
    }
    Ok(tools)
}

fn unchecked(tool: &Tool, cause: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "{FILE_NAME} was not written, since {} {cause}; mend that, or name the other tools with \
         --tool",
        tool.name
    )
}

/// A kill leaves the old file or the new one, never a shorter list.
fn save(workspace: &Workspace, text: &Text) -> Result<()> {
    let root = &workspace.repo.root;
    let file = without_links(root, &baseline::path())?;
    let mut new = tempfile::Builder::new()
        .prefix(".fixdeck-")
        .make_in(root, |name| std::fs::File::create_new(name))?;
    new.write_all(text.bytes())?;
    if let Ok(old) = file.metadata() {
        inherit(new.as_file(), &old)?;
    }
    new.as_file().sync_all()?;
    new.persist(file)?;
    Ok(())
}

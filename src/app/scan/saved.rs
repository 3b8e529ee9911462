//! Saved reports: from files, folders and archives to the signals that still hold.

use std::{
    collections::BTreeMap,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail};

use super::Found;
use super::confirm::{self, ByFile, List};
use super::results::warn_of_gaps;
use crate::app::events::Events;
use crate::app::workspace::Workspace;
use crate::domain::report::archive::{Member, Unpacker};
use crate::domain::report::paths::Resolver;
use crate::domain::report::{MAX_BYTES, Reading};
use crate::domain::signal::Signal;
use crate::domain::text::{count, list_some};
use crate::infra::scratch::Overlay;
use crate::infra::tools::{Locator, parallel};

/// A report as the user named it. Only stdin has been read yet.
pub struct Saved {
    name: String,
    source: Source,
}

enum Source {
    Path(PathBuf),
    Bytes(Vec<u8>),
}

pub struct Imported {
    name: String,
    among_others: bool,
    pub reading: Reading,
}

fn cannot_read(name: &str) -> String {
    format!("{name}: cannot read this report (check the path; `fixdeck --help` lists the commands)")
}

/// Finds the named files and folders, and reads stdin for `-`.
pub fn read_reports(folder: &Path, paths: &[PathBuf]) -> Result<Vec<Saved>> {
    let find = |path: &PathBuf| {
        if path == Path::new("-") {
            let bytes = capped(std::io::stdin(), 0).with_context(|| cannot_read("stdin"))?;
            let name = "stdin".to_owned();
            let source = Source::Bytes(bytes);
            return Ok(Saved { name, source });
        }
        let name = path.display().to_string();
        let below = folder.join(path);
        let path = if below.exists() { below } else { path.clone() };
        path.metadata().with_context(|| cannot_read(&name))?;
        let source = Source::Path(path);
        Ok(Saved { name, source })
    };
    paths.iter().map(find).collect()
}

/// Reads one byte more than the limit allows, at most.
fn capped(source: impl Read, size: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Adds a file, or the files below a folder, without hidden ones and without following links.
fn gather(name: String, path: &Path, among_others: bool, into: &mut Unpacker) -> Result<()> {
    let about = path.metadata().with_context(|| cannot_read(&name))?;
    if about.is_dir() {
        let entries =
            std::fs::read_dir(path).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        let mut entries = entries.with_context(|| cannot_read(&name))?;
        entries.sort_by_key(std::fs::DirEntry::file_name);
        for entry in entries {
            let own = entry.file_name().to_string_lossy().into_owned();
            let kind = entry.file_type()?;
            if !own.starts_with('.') && (kind.is_dir() || entry.path().is_file()) {
                gather(
                    format!("{}/{own}", name.trim_end_matches('/')),
                    &entry.path(),
                    true,
                    into,
                )?;
            }
        }
        return Ok(());
    }
    into.admit(&name, about.len()).map_err(anyhow::Error::msg)?;
    let bytes = std::fs::File::open(path).and_then(|file| capped(file, about.len()));
    let bytes = bytes.with_context(|| cannot_read(&name))?;
    // A pipe has no size until it has been read.
    if about.len() == 0 {
        into.admit(&name, bytes.len() as u64)
            .map_err(anyhow::Error::msg)?;
    }
    let member = Member {
        name,
        bytes,
        among_others,
    };
    into.add(member).map_err(anyhow::Error::msg)
}

fn unreadable(name: &str, cause: &str) -> anyhow::Error {
    anyhow!(
        "{name}: cannot read this report: {cause}; run the tool again and save all of its output"
    )
}

/// Unpacks and detects. In a folder or a zip, a file that is no report is named and passed over.
pub fn open(reports: Vec<Saved>, events: &Events) -> Result<Vec<Imported>> {
    const UNKNOWN: &str = "not a report that fixdeck knows, or a cut-off one; save the tool's \
                           output as JSON, as SARIF or as `file:line:column: message`";
    let mut unpacker = Unpacker::default();
    let mut imported = Vec::new();
    for Saved { name, source } in reports {
        match source {
            Source::Path(path) => gather(name.clone(), &path, false, &mut unpacker)?,
            Source::Bytes(bytes) => {
                let member = Member {
                    name: name.clone(),
                    bytes,
                    among_others: false,
                };
                let admitted = unpacker.admit(&name, member.bytes.len() as u64);
                admitted
                    .and_then(|()| unpacker.add(member))
                    .map_err(anyhow::Error::msg)?;
            }
        }
        let mut unknown = Vec::new();
        let mut said_something = false;
        let before = imported.len();
        for Member {
            name,
            bytes,
            among_others,
        } in unpacker.members.drain(..)
        {
            let is_empty = bytes.trim_ascii().is_empty();
            match Reading::detect(bytes).map_err(|cause| unreadable(&name, &cause))? {
                Some(reading) => {
                    said_something |= !is_empty;
                    imported.push(Imported {
                        name,
                        among_others,
                        reading,
                    });
                }
                None if among_others => unknown.push(name),
                None => bail!("{name}: {UNKNOWN}"),
            }
        }
        match &unknown[..] {
            [] if imported.len() == before => {
                bail!("{name}: it holds no files; check that the reports were saved there")
            }
            [] => {}
            _ if !said_something => bail!("{}: {UNKNOWN}", list_some(&unknown, 3)),
            _ => events.warn(format!(
                "{} skipped, not being a report that fixdeck knows: {}",
                count(unknown.len(), "file"),
                list_some(&unknown, 5)
            )),
        }
    }
    Ok(imported)
}

/// Each report's signals, by tool.
pub async fn locate(
    workspace: &Workspace,
    imported: Vec<Imported>,
    gaps: &mut Vec<String>,
    events: &Events,
) -> Result<Vec<Found>> {
    let checkout = &workspace.checker.checkout;
    let base = Overlay::new();
    let root = workspace.repo.root.to_string_lossy();
    let folder = &workspace.repo.folder;
    let mut lists = Vec::new();
    let mut lost = None;
    for Imported {
        name,
        among_others,
        reading,
    } in imported
    {
        let resolver = Resolver::foreign(&checkout.files, &root, folder);
        let mut locator = Locator::new(None, resolver, checkout, &base);
        for part in parallel::ahead(reading) {
            locator.add(part.map_err(|cause| unreadable(&name, &cause))?);
        }
        let findings = locator.finish();
        if findings.left_out > 0 && findings.signals().next().is_none() {
            let error = anyhow!(
                "{name}: {}; run fixdeck in the repository that the report is about, with \
                 --worktree for uncommitted files",
                findings.notes.join("; ")
            );
            if !among_others {
                return Err(error);
            }
            lost = Some(error);
        }
        if let Some(cause) = &findings.failure
            && findings.files.is_empty()
        {
            let error =
                anyhow!("{name}: {cause}; mend that, run the tool again and save its output");
            if !among_others {
                return Err(error);
            }
            lost = Some(error);
        }
        gaps.extend(warn_of_gaps(&name, &findings, events));
        let mut by_tool: BTreeMap<Arc<str>, ByFile> = BTreeMap::new();
        for signal in findings.signals() {
            let files = by_tool.entry(signal.tool.clone()).or_default();
            files
                .entry(signal.path.clone())
                .or_default()
                .push(signal.clone());
        }
        lists.extend(by_tool.into_iter().map(|(tool, files)| List {
            report: name.clone(),
            tool,
            files,
        }));
    }
    if let Some(error) = lost
        && lists.is_empty()
    {
        return Err(error);
    }
    lists.retain(|list| workspace.selection.admits_tool(&list.tool));
    confirm::all(&workspace.checker, &mut lists, events).await?;
    let found = |List {
                     report,
                     tool,
                     files,
                 }| {
        let signals: Vec<Arc<Signal>> = files.into_values().flatten().collect();
        if let stale @ 1.. = signals.iter().filter(|signal| signal.stale).count() {
            let stale = count(stale, "finding");
            events.warn(format!(
                "{report}: {stale} stale, no longer matching the files; run {tool} again"
            ));
        }
        Found {
            tool,
            signals,
            ran: false,
        }
    };
    Ok(lists.into_iter().map(found).collect())
}

//! Keeps a tool's findings in the cache, so that the same commit opens again with no run.
//! The file is JSON lines: a header, and then a line for each file that has findings.

use std::{
    borrow::Cow,
    fs::{self, File},
    io::{BufRead, BufReader, BufWriter, Write},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Tool;
use crate::domain::id::digest;
use crate::domain::report::locate::Names;
use crate::domain::signal::{FileFindings, Findings, Fix, Safety, Signal, SignalDetails};
use crate::domain::text::{Replacement, RepoPath};
use crate::infra::log;
use crate::infra::scratch::Checkout;

/// For what the key cannot see, such as a user's own config or a new advisory.
const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);

pub struct LastScan {
    file: PathBuf,
    /// Of the tree, the tool, its installed packages and our own program.
    key: u64,
    /// Tests may pass on one day and fail on the next.
    is_repeatable: bool,
}

#[derive(Serialize, Deserialize)]
struct Header {
    key: u64,
    notes: Vec<String>,
    files: usize,
}

#[derive(Serialize, Deserialize)]
struct StoredSignal<'a> {
    signal: Cow<'a, Signal>,
    fix: Option<StoredFix<'a>>,
    details: Option<Cow<'a, SignalDetails>>,
}

#[derive(Serialize, Deserialize)]
struct StoredFix<'a> {
    safety: Safety,
    message: Cow<'a, str>,
    replacements: Vec<(Range<usize>, Cow<'a, str>)>,
    runs_last: bool,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// The folders that change when a package that the tool can see is installed or removed.
fn package_folders(tool: &Tool) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    let mut homes = Vec::from_iter(
        tool.program
            .as_deref()
            .and_then(Path::parent)
            .map(PathBuf::from),
    );
    for root in &tool.roots {
        folders.push(tool.programs.root.join(&root.folder).join("node_modules"));
        homes.extend(tool.programs.environment(&root.folder));
    }
    for home in homes.iter().filter_map(|programs| programs.parent()) {
        folders.push(home.join("Lib/site-packages"));
        for entry in fs::read_dir(home.join("lib"))
            .into_iter()
            .flatten()
            .flatten()
        {
            if entry.file_name().to_string_lossy().starts_with("python") {
                folders.push(entry.path().join("site-packages"));
            }
        }
    }
    folders.sort();
    folders
}

impl LastScan {
    pub fn of(tool: &Tool, checkout: &Checkout) -> Self {
        let mut watched = package_folders(tool);
        watched.extend(std::env::current_exe());
        let times: Vec<_> = watched.iter().map(|path| modified(path)).collect();
        let name = format!("{:016x}.jsonl", digest([&tool.name]));
        Self {
            file: checkout.cache.join("last-scan").join(name),
            key: digest([checkout.tree.clone(), tool.identity(), format!("{times:?}")]),
            is_repeatable: !tool.runs_tests(),
        }
    }

    /// `None` if the tool has to run.
    pub fn read(&self) -> Option<Findings> {
        if modified(&self.file)?.elapsed().ok()? > MAX_AGE {
            return None;
        }
        let mut lines = BufReader::new(File::open(&self.file).ok()?).lines();
        let header: Header = serde_json::from_str(&lines.next()?.ok()?).ok()?;
        if header.key != self.key {
            return None;
        }
        let mut findings = Findings {
            notes: header.notes,
            ..Findings::default()
        };
        let mut names = Names::default();
        for _ in 0..header.files {
            let line = lines.next()?.ok()?;
            let (path, stored): (RepoPath, Vec<StoredSignal>) = serde_json::from_str(&line).ok()?;
            let mut file = FileFindings::default();
            for one in stored {
                file.signals
                    .push(Arc::new(one.into_signal(&path, &mut names)));
            }
            findings.files.insert(path, Arc::new(file));
        }
        Some(findings)
    }

    /// Keeps the findings of a run that checked everything. Any other run is made again next time.
    pub fn replace(&self, findings: Option<&Findings>) {
        let _ = fs::remove_file(&self.file);
        if let Some(findings) = findings
            && self.is_repeatable
            && let Err(error) = self.write(findings)
        {
            log::note(&format!(
                "the findings are not kept for next time: {error:#}"
            ));
        }
    }

    fn write(&self, findings: &Findings) -> Result<()> {
        let has_unread = findings.files.values().any(|file| file.unread.is_some());
        let is_whole = findings.failure.is_none() && findings.left_out == 0 && !has_unread;
        ensure!(is_whole, "not all was checked");
        let folder = self.file.parent().context("the cache has no folder")?;
        fs::create_dir_all(folder)?;
        let mut out = BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
        let header = Header {
            key: self.key,
            notes: findings.notes.clone(),
            files: findings.files.len(),
        };
        serde_json::to_writer(&mut out, &header)?;
        for (path, file) in &findings.files {
            let stored = file.signals.iter().map(|signal| StoredSignal::of(signal));
            writeln!(out)?;
            serde_json::to_writer(&mut out, &(path, stored.collect::<Result<Vec<_>>>()?))?;
        }
        out.into_inner()?.persist(&self.file)?;
        Ok(())
    }
}

impl<'a> StoredSignal<'a> {
    fn of(signal: &'a Signal) -> Result<Self> {
        let mut stored = Self {
            signal: Cow::Borrowed(signal),
            fix: None,
            details: signal.details.as_deref().map(Cow::Borrowed),
        };
        if let Some(fix) = &signal.fix {
            let mut replacements = Vec::new();
            for part in &fix.replacements {
                replacements.push((part.range.clone(), str::from_utf8(&part.text)?.into()));
            }
            stored.fix = Some(StoredFix {
                safety: fix.safety,
                message: Cow::Borrowed(&fix.message),
                replacements,
                runs_last: fix.runs_last,
            });
        }
        Ok(stored)
    }

    /// Signals share their strings, as those of a run do.
    fn into_signal(self, path: &RepoPath, names: &mut Names) -> Signal {
        let mut signal = self.signal.into_owned();
        signal.path = path.clone();
        signal.tool = names.get(&signal.tool);
        signal.rule = names.get(&signal.rule);
        signal.symbol = names.get(&signal.symbol);
        signal.url = signal.url.map(|url| names.get(&url));
        signal.details = self.details.map(|details| Arc::new(details.into_owned()));
        if let Some(fix) = self.fix {
            let parts = fix.replacements.into_iter();
            let parts = parts.map(|(range, text)| Replacement {
                range,
                text: text.into_owned().into_bytes(),
            });
            signal.fix = Some(Fix {
                safety: fix.safety,
                message: names.get(&fix.message),
                replacements: parts.collect(),
                runs_last: fix.runs_last,
            });
        }
        signal
    }
}

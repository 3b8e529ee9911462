//! A run as a folder, which opens on any machine. docs/escalation.md describes the layout.

mod read;
mod write;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::domain::escalation::Run;
use crate::domain::text::{RepoPath, list_some};

pub use write::write;

const METADATA: &str = "metadata.json";
const ATTEMPTS: &str = "ai_attempts.json";
const FINAL_FILES: &str = "final_script_version";
const ORIGINALS: &str = "originals";
const TOOL_OUTPUT: &str = "tool_output";
const RESOLVED: &str = "resolved.json";

#[derive(Clone, Debug)]
pub struct Bundle {
    pub folder: PathBuf,
    pub run: Run,
    pub resolved: bool,
    /// What could not be read. The rest is shown all the same.
    pub damage: Vec<String>,
    /// Whether the final files are known, but not what they were made from.
    pub lacks_originals: bool,
}

/// `attempts/LABEL/stage.json`: what a folder of files cannot say.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    attempt: Option<crate::domain::escalation::Attempt>,
    written: Vec<RepoPath>,
    deleted: Vec<RepoPath>,
    executable: std::collections::BTreeMap<RepoPath, bool>,
}

impl Bundle {
    pub fn name(&self) -> String {
        self.folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn status(&self) -> &'static str {
        if self.resolved {
            "resolved"
        } else if !self.damage.is_empty() {
            "damaged"
        } else if self.run.succeeded() {
            "succeeded"
        } else {
            "open"
        }
    }

    /// What is left, and who has tried.
    pub fn brief(&self) -> String {
        let left = self
            .run
            .best()
            .map_or("no report".to_owned(), |best| best.report.summary.label());
        let mut tried: Vec<&str> = self
            .run
            .stages
            .iter()
            .skip(1)
            .map(|stage| stage.actor())
            .collect();
        tried.dedup();
        if tried.is_empty() {
            left
        } else {
            format!("{left} after {}", list_some(tried, 4))
        }
    }
}

fn is_bundle(folder: &Path) -> bool {
    let names = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned());
    let names: Vec<String> = names.collect();
    let has = |name: &str| names.iter().any(|other| other == name);
    let names_a_run =
        || std::fs::read_to_string(folder.join(METADATA)).is_ok_and(|text| text.contains("run_id"));
    has(ATTEMPTS)
        || names
            .iter()
            .any(|name| name.starts_with("error_report_attempt_"))
        || (has(METADATA) && (has(FINAL_FILES) || names_a_run()))
}

/// The bundles at or below a folder, down to `depth` levels.
pub fn search(folder: &Path, depth: usize) -> Vec<PathBuf> {
    if is_bundle(folder) {
        return vec![folder.to_owned()];
    }
    let entries = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut below: Vec<PathBuf> = entries
        .filter(|entry| {
            !entry
                .file_name()
                .to_string_lossy()
                .starts_with(write::UNFINISHED)
        })
        .map(|entry| entry.path())
        .collect();
    below.sort();
    below
        .iter()
        .flat_map(|folder| search(folder, depth - 1))
        .collect()
}

/// The bundles in a quarantine folder, newest first.
pub fn list(quarantine: &Path) -> Vec<Bundle> {
    let mut bundles: Vec<Bundle> = search(quarantine, 1)
        .iter()
        .map(|folder| read::read(folder))
        .collect();
    bundles.sort_by_key(|bundle| {
        std::cmp::Reverse((bundle.run.metadata.started_at.clone(), bundle.name()))
    });
    bundles
}

pub fn open(folder: &Path) -> Result<Bundle> {
    if !is_bundle(folder) {
        bail!(
            "{} is no bundle: it holds no {METADATA} and no error report; `fixdeck quarantine \
             list` names the bundles",
            folder.display()
        );
    }
    Ok(read::read(folder))
}

/// A bundle by its folder, or by any part of its name that no other has.
pub fn find(wanted: &str, here: &Path, quarantine: &Path) -> Result<Bundle> {
    if let Some(folder) = [here.join(wanted), wanted.into()]
        .into_iter()
        .find(|folder| folder.is_dir())
    {
        return open(&folder);
    }
    let named = |folder: &PathBuf| {
        folder
            .file_name()
            .is_some_and(|name| name.to_string_lossy().contains(wanted))
    };
    let found: Vec<PathBuf> = search(quarantine, 1).into_iter().filter(named).collect();
    match (
        found.iter().find(|folder| folder.ends_with(wanted)),
        &found[..],
    ) {
        (Some(only), _) | (_, [only]) => open(only),
        (_, []) => bail!(
            "there is no bundle {wanted}; give its folder, or an id from `fixdeck quarantine list`"
        ),
        _ => bail!(
            "{wanted} could be {}; give more of the id",
            list_some(
                found
                    .iter()
                    .filter_map(|f| f.file_name())
                    .map(|name| name.display()),
                3
            )
        ),
    }
}

pub fn set_resolved(folder: &Path, resolved: bool) -> Result<()> {
    let file = folder.join(RESOLVED);
    // Removed first, so that a link in a bundle from elsewhere is not written through.
    let removed = std::fs::remove_file(&file)
        .or_else(|error| if file.exists() { Err(error) } else { Ok(()) });
    let mark = format!(
        "{}\n",
        serde_json::json!({"resolved_at": jiff::Timestamp::now().to_string()})
    );
    removed
        .and_then(|()| {
            if resolved {
                std::fs::write(&file, mark)
            } else {
                Ok(())
            }
        })
        .with_context(|| format!("cannot write {}", file.display()))
}

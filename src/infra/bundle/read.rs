//! Reads as much of a bundle as there is, and notes the rest as damage.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::Result;
use regex::regex;
use serde::Deserialize;
use serde_json::Value;

use super::{ATTEMPTS, Bundle, FINAL_FILES, METADATA, Manifest, ORIGINALS, RESOLVED, TOOL_OUTPUT};
use crate::domain::escalation::names::{StageLabel, StateName};
use crate::domain::escalation::report::IssueReport;
use crate::domain::escalation::{Attempt, FORMAT_VERSION, Metadata, Run, Stage};
use crate::domain::text::{RepoPath, Text};
use crate::infra::fs::without_links;

const MAX_FILE_BYTES: u64 = 256 << 20;

struct Reader<'a> {
    folder: &'a Path,
    damage: Vec<String>,
}

pub fn read(folder: &Path) -> Bundle {
    let mut reader = Reader {
        folder,
        damage: Vec::new(),
    };
    let mut run = Run {
        metadata: reader.metadata(),
        ..Run::default()
    };
    let listed = reader.json(ATTEMPTS).unwrap_or_default();
    let listed = listed
        .as_array()
        .or(listed["attempts"].as_array())
        .cloned()
        .unwrap_or_default();
    let ours = run.metadata.format_version > 0 || folder.join("attempts").is_dir();
    for label in reader.labels() {
        let attempt = listed
            .iter()
            .find(|attempt| !label.mechanical && attempt["attempt_number"] == label.attempt);
        run.stages.push(reader.stage(label, attempt, ours));
    }
    let lacks_originals = !folder.join(ORIGINALS).is_dir();
    run.originals = reader.files(ORIGINALS);
    if lacks_originals && ours {
        reader.damage.push(format!("{ORIGINALS}/ is missing"));
    }
    if !ours {
        let scripts = [FINAL_FILES, "final_scripts", "scripts"]
            .into_iter()
            .find(|name| folder.join(name).is_dir());
        let mut files = reader.files(scripts.unwrap_or(""));
        files.retain(|path, _| scripts.is_some() || path.extension() != "json");
        if let Some(last) = run.stages.last_mut() {
            last.files.texts = files.clone();
        }
    }
    Bundle {
        folder: folder.to_owned(),
        run,
        resolved: folder.join(RESOLVED).exists(),
        damage: reader.damage,
        lacks_originals,
    }
}

impl Reader<'_> {
    fn note<T>(&mut self, name: &str, outcome: Result<T, impl std::fmt::Display>) -> Option<T> {
        outcome
            .map_err(|cause| self.damage.push(format!("{name}: {cause}")))
            .ok()
    }

    fn file(&mut self, name: &str) -> Option<Text> {
        let read = || {
            let file = without_links(
                self.folder,
                &RepoPath::new(name).map_err(anyhow::Error::msg)?,
            )?;
            let meta = file.metadata()?;
            anyhow::ensure!(
                meta.is_file() && meta.len() <= MAX_FILE_BYTES,
                "it is no regular file of at most 256 MiB"
            );
            Ok(Text::new(std::fs::read(file)?))
        };
        let outcome: anyhow::Result<Text> = read();
        self.note(name, outcome)
    }

    fn message(&mut self, name: &str) -> String {
        self.file(name)
            .map(|text| String::from_utf8_lossy(text.bytes()).into_owned())
            .unwrap_or_default()
    }

    fn json(&mut self, name: &str) -> Option<Value> {
        let text = self.file(name)?;
        self.note(
            name,
            serde_json::from_slice(&crate::domain::report::decode(text.bytes())),
        )
    }

    /// Every file below a subfolder, by its path there.
    fn files(&mut self, subfolder: &str) -> BTreeMap<RepoPath, Text> {
        let mut files = BTreeMap::new();
        let mut folders = vec![String::new()];
        while let Some(below) = folders.pop() {
            for entry in self
                .folder
                .join(subfolder)
                .join(&below)
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
            {
                let path = format!("{below}{}", entry.file_name().to_string_lossy());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(path + "/");
                } else if let Some(path) = self.note(subfolder, RepoPath::new(&path)) {
                    files.extend(
                        self.file(&format!("./{subfolder}/{path}"))
                            .map(|text| (path, text)),
                    );
                }
            }
        }
        files
    }

    fn metadata(&mut self) -> Metadata {
        let json = self.json(METADATA).unwrap_or_default();
        let mut metadata: Metadata = tolerantly(&json);
        if metadata.format_version > FORMAT_VERSION {
            self.damage.push(format!(
                "a newer fixdeck wrote this bundle (format {}); upgrade to see all of it",
                metadata.format_version
            ));
        }
        let name = self
            .folder
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let (run_id, workstream_id) = name.split_once('_').unwrap_or((&name, ""));
        for (field, fallback) in [
            (&mut metadata.run_id, run_id),
            (&mut metadata.workstream_id, workstream_id),
        ] {
            if field.is_empty() {
                *field = fallback.to_owned();
            }
        }
        if metadata.final_state == StateName::default() {
            metadata.final_state = StateName::Quarantine;
        }
        metadata
    }

    /// The stages that have a report or a folder, in order.
    fn labels(&self) -> BTreeSet<StageLabel> {
        let entries = [
            self.folder.read_dir(),
            self.folder.join("attempts").read_dir(),
        ]
        .into_iter()
        .flatten()
        .flatten()
        .flatten();
        let pattern = regex!(r"^(?:error_report_attempt_(\d{1,6}b?)\.json|(\d{1,6}b?))$");
        let mut labels = BTreeSet::from([StageLabel::BASELINE]);
        for entry in entries {
            if let Some(found) = pattern.captures(&entry.file_name().to_string_lossy())
                && let Some(label) = found.get(1).or(found.get(2))
            {
                labels.extend(StageLabel::try_from(label.as_str().to_owned()).ok());
            }
        }
        labels
    }

    fn stage(&mut self, label: StageLabel, listed: Option<&Value>, ours: bool) -> Stage {
        let json = self.json(&format!("error_report_attempt_{label}.json"));
        let mut stage = Stage {
            report: json.as_ref().map(IssueReport::read).unwrap_or_default(),
            label,
            ..Stage::default()
        };
        stage.report.summary.unread = json.is_none();
        for (name, text) in self.files(&format!("{TOOL_OUTPUT}/{label}")) {
            let tool = name.as_str().strip_suffix(".txt").unwrap_or(name.as_str());
            let printed = String::from_utf8_lossy(text.bytes()).into_owned();
            stage.tool_output.insert(tool.to_owned(), printed);
        }
        if stage.label == StageLabel::BASELINE {
            return stage;
        }
        let folder = format!("attempts/{}", stage.label);
        let name = format!("{folder}/stage.json");
        let json = if ours { self.json(&name) } else { None };
        let manifest = json.and_then(|json| self.note(&name, Manifest::deserialize(json)));
        stage.files.texts = self.files(&format!("{folder}/files"));
        let Manifest {
            attempt,
            written,
            deleted,
            executable,
        } = manifest.unwrap_or_default();
        self.damage.extend(
            written
                .iter()
                .filter(|path| !stage.files.texts.contains_key(path))
                .map(|path| format!("{folder}/files/{path} is missing")),
        );
        stage
            .files
            .texts
            .extend(deleted.into_iter().map(|path| (path, Text::absent())));
        stage.files.executable = executable;
        let mut attempt: Attempt =
            attempt.unwrap_or_else(|| listed.map(tolerantly).unwrap_or_default());
        attempt.delta = attempt.delta.or(stage.report.summary.delta);
        if matches!(stage.report.ai_agent.as_str(), "" | "none") && !stage.is_mechanical() {
            stage.report.ai_agent = attempt.ai_agent.clone();
        }
        attempt.ai_agent = stage.report.ai_agent.clone();
        stage.attempt = Some(attempt);
        if ours {
            stage.log = self.message(&format!("{folder}/log.txt"));
            stage.prompt = if stage.is_mechanical() {
                String::new()
            } else {
                self.message(&format!("{folder}/prompt.md"))
            };
        } else {
            stage.log = listed
                .and_then(|record| serde_json::to_string_pretty(record).ok())
                .unwrap_or_default();
        }
        stage
    }
}

/// The fields that have the types we expect. Another program may use the same names for others.
fn tolerantly<T: Default + for<'de> Deserialize<'de>>(json: &Value) -> T {
    let fits = |(key, value): &(&String, &Value)| {
        T::deserialize(serde_json::json!({ *key: value })).is_ok()
    };
    let fields = json
        .as_object()
        .into_iter()
        .flatten()
        .filter(fits)
        .map(|(key, value)| (key.clone(), value.clone()));
    T::deserialize(Value::Object(fields.collect())).unwrap_or_default()
}

//! An unattended run as data: its states, its reports, and the record that a bundle is made of.

pub mod answers;
pub mod changes;
pub mod edits;
pub mod machine;
pub mod names;
pub mod narrowing;
pub mod overview;
pub mod report;
pub mod scripts;
pub mod stats;
pub mod violations;

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::domain::id::digest;
use crate::domain::llm::usage::Usage;
use crate::domain::text::{RepoPath, Text, list_some};
use machine::Policy;
use names::{StageLabel, StateName};
use narrowing::Narrowing;
use report::{Delta, IssueReport};

/// Of a bundle's layout. Raise it for a change that an older reader would misread.
pub const FORMAT_VERSION: u32 = 1;

/// All that is known of one run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub metadata: Metadata,
    /// The files that had issues or were changed, as the run found them.
    pub originals: BTreeMap<RepoPath, Text>,
    /// In order. The first is the baseline.
    pub stages: Vec<Stage>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub format_version: u32,
    pub run_id: String,
    pub workstream_id: String,
    pub repository: String,
    pub commit: String,
    pub started_at: String,
    pub finished_at: Option<String>,
    /// The state that it is in, by name.
    #[serde(alias = "state")]
    pub final_state: StateName,
    /// The paths that it was given. None means every file.
    pub targets: Vec<String>,
    pub shard: Option<Shard>,
    pub narrowing: Narrowing,
    pub tool_versions: BTreeMap<String, String>,
    #[serde(flatten)]
    pub policy: Policy,
    pub mechanical_fix_applied: bool,
    /// The label of the stage with the best files.
    pub best_stage: String,
    pub skipped: Vec<Skipped>,
    /// The tools that `--tool` named. `None` if the bundle does not say.
    pub named_tools: Option<Vec<String>>,
    /// Those of its tools, agents and checks, under their names in `fixdeck.toml`, with secrets
    /// masked. Null if the bundle does not say.
    pub settings: serde_json::Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub ai_agent: String,
    pub reason: String,
}

/// One of `of` parts of the files, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub number: u64,
    pub of: u64,
}

impl Shard {
    /// By the path alone, so that every machine agrees and a new file moves no other.
    pub fn holds(self, path: &RepoPath) -> bool {
        digest([path.as_str()]) % self.of.max(1) + 1 == self.number
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(k, n)| {
            Some(Self {
                number: k.parse().ok()?,
                of: n.parse().ok()?,
            })
        });
        shard
            .filter(|shard| (1..=shard.of).contains(&shard.number))
            .ok_or("write it as K/N, with K from 1 to N")
    }
}

/// How some files differ from the originals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Files {
    /// An absent text is a deleted file.
    pub texts: BTreeMap<RepoPath, Text>,
    pub executable: BTreeMap<RepoPath, bool>,
}

impl Files {
    pub fn of(texts: BTreeMap<RepoPath, Text>) -> Self {
        Self {
            texts,
            ..Self::default()
        }
    }

    pub fn paths(&self) -> BTreeSet<&RepoPath> {
        self.texts.keys().chain(self.executable.keys()).collect()
    }

    /// The paths whose text or mode is another in `to`, with both texts. `original` gives the text
    /// of a file that one side has not changed.
    pub fn changes<E>(
        &self,
        to: &Files,
        original: impl Fn(&RepoPath) -> Result<Text, E>,
    ) -> Result<Vec<(RepoPath, Text, Text)>, E> {
        let mut changes = Vec::new();
        for &path in self.paths().union(&to.paths()) {
            let text = |files: &Files| {
                files
                    .texts
                    .get(path)
                    .cloned()
                    .map_or_else(|| original(path), Ok)
            };
            let old = text(self)?;
            let new = text(to)?;
            if old != new || self.executable.get(path) != to.executable.get(path) {
                changes.push((path.clone(), old, new));
            }
        }
        Ok(changes)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stage {
    pub label: StageLabel,
    pub report: IssueReport,
    /// `None` for the baseline.
    pub attempt: Option<Attempt>,
    pub files: Files,
    pub prompt: String,
    pub log: String,
    /// What each tool printed when it checked these files, with secrets masked.
    #[serde(default)]
    pub tool_output: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub attempt_number: usize,
    #[serde(alias = "agent")]
    pub ai_agent: String,
    pub delta: Option<Delta>,
    /// The label of the stage whose files it was given.
    pub started_from: String,
    /// How the program ended, if not well. Its changes count all the same.
    #[serde(rename = "mishap")]
    pub exit_error: Option<String>,
    /// What it did that is not allowed. With any of these, its files are never used.
    pub violations: Vec<String>,
    pub changed_files: Vec<String>,
    /// Its changes that no issue needed, in words. They are not among its files.
    pub left_out: Vec<String>,
    pub input_summary: String,
    pub output_summary: String,
    pub seconds: f64,
    pub usage: Usage,
}

impl Stage {
    pub fn is_mechanical(&self) -> bool {
        self.label.mechanical
    }

    /// "baseline", "mechanical", or the agent.
    pub fn actor(&self) -> &str {
        if self.label == StageLabel::BASELINE {
            "baseline"
        } else if self.is_mechanical() {
            "mechanical"
        } else {
            &self.report.ai_agent
        }
    }

    pub fn violations(&self) -> &[String] {
        self.attempt
            .as_ref()
            .map_or(&[], |attempt| &attempt.violations)
    }

    pub fn left_out(&self) -> Option<String> {
        let changes = &self.attempt.as_ref()?.left_out;
        if changes.is_empty() {
            return None;
        }
        Some(format!("left out as not needed: {}", list_some(changes, 5)))
    }

    /// One line on how it went.
    pub fn outcome(&self) -> String {
        let attempt = self.attempt.as_ref();
        let delta = attempt
            .and_then(|attempt| attempt.delta)
            .map(|delta| format!(" ({})", delta.label()));
        let details = attempt
            .and_then(|attempt| attempt.exit_error.clone())
            .into_iter()
            .chain(
                self.violations()
                    .first()
                    .map(|how| format!("not accepted: {how}")),
            )
            .chain(self.left_out());
        [self.report.summary.label() + &delta.unwrap_or_default()]
            .into_iter()
            .chain(details)
            .join("; ")
    }
}

impl Run {
    /// The name of its folder.
    pub fn name(&self) -> String {
        format!("{}_{}", self.metadata.run_id, self.metadata.workstream_id)
    }

    pub fn stage(&self, label: &str) -> Option<&Stage> {
        self.stages
            .iter()
            .find(|stage| stage.label.to_string() == label)
    }

    /// Never one that was refused. Where the metadata names none, it is the last of the others.
    pub fn best(&self) -> Option<&Stage> {
        let is_accepted = |stage: &&Stage| stage.violations().is_empty();
        let named = self.stage(&self.metadata.best_stage).filter(is_accepted);
        named.or_else(|| self.stages.iter().rfind(is_accepted))
    }

    /// The stages that led to the best one, from the baseline on.
    pub fn kept_stages(&self) -> Vec<&Stage> {
        let back = std::iter::successors(self.best(), |stage| self.before(stage));
        let mut stages: Vec<&Stage> = back.take(self.stages.len()).collect();
        stages.reverse();
        stages
    }

    /// The stage whose files this one was given.
    pub fn before(&self, stage: &Stage) -> Option<&Stage> {
        let named = stage
            .attempt
            .as_ref()
            .and_then(|attempt| self.stage(&attempt.started_from));
        named.or_else(|| {
            self.stages
                .iter()
                .take_while(|earlier| earlier.label != stage.label)
                .last()
        })
    }

    /// What the agents did, without the mechanical fixes.
    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.stages
            .iter()
            .filter(|stage| !stage.is_mechanical())
            .filter_map(|stage| stage.attempt.as_ref())
    }

    pub fn succeeded(&self) -> bool {
        self.metadata.final_state == StateName::Success
    }

    /// A file as a stage left it.
    pub fn text(&self, stage: &Stage, path: &RepoPath) -> Text {
        (stage.files.texts.get(path).cloned()).unwrap_or_else(|| self.original(path))
    }

    fn original(&self, path: &RepoPath) -> Text {
        self.originals
            .get(path)
            .cloned()
            .unwrap_or_else(Text::absent)
    }

    /// The files that differ between two stages, before and after.
    pub fn changes(&self, from: &Stage, to: &Stage) -> Vec<(RepoPath, Text, Text)> {
        let original = |path: &RepoPath| Ok::<_, Infallible>(self.original(path));
        let Ok(changes) = from.files.changes(&to.files, original);
        changes
    }
}

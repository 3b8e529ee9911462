//! A proposed change to one file, whoever wrote it.

mod change;
mod claimed;
mod compose;
pub mod hunks;
mod kind;
mod merge;
mod setting;
pub mod suppress;
pub mod tool_fix;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::domain::id::{Basis, EditId, digest};
use crate::domain::signal::{Safety, Signal};
use crate::domain::text::{ContentId, Replacement, RepoPath, Text, diff};

pub use change::{Change, ChangeId};
pub use claimed::ClaimedRanges;
pub use compose::{Composed, Conflict};
pub use kind::ChangeKind;
pub use merge::Drift;
pub use setting::{Setting, SettingAction};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    // These numbers are hashed into stored ids.
    Tool = 0,
    Model = 1,
    User = 2,
    Agent = 3,
}

/// The author of an edit that silences a finding on purpose.
pub const SUPPRESSION: &str = "suppression";

/// Where an edit came from, and what its author says of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FixPlan {
    pub source: Source,
    /// The tool's or the model's name.
    pub author: String,
    /// Only a tool vouches for its fix.
    pub safety: Option<Safety>,
    pub summary: String,
    pub reasoning: String,
    pub warnings: Vec<String>,
    /// Exactly what the model was sent.
    pub prompt: Option<String>,
    /// What it does to a tool's config, if that is what it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setting: Option<Box<Setting>>,
}

impl FixPlan {
    pub fn new(source: Source, author: &str, summary: &str) -> Self {
        Self {
            source,
            author: author.to_owned(),
            safety: None,
            summary: summary.to_owned(),
            reasoning: String::new(),
            warnings: Vec::new(),
            prompt: None,
            setting: None,
        }
    }

    /// "ruff (safe fix)", "model NAME", "by hand".
    pub fn credit(&self) -> String {
        match (self.source, self.safety) {
            (Source::Tool, Some(safety)) => format!("{} ({} fix)", self.author, safety.label()),
            (Source::Tool, None) => self.author.clone(),
            (Source::Model, _) => format!("model {}", self.author),
            (Source::Agent, _) => format!("agent {}", self.author),
            (Source::User, _) if self.author == SUPPRESSION => SUPPRESSION.to_owned(),
            (Source::User, _) if self.setting.is_some() => "config edit".to_owned(),
            (Source::User, _) => "hand edit".to_owned(),
        }
    }
}

/// Immutable: a new revision is a new edit, with no verdict yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileEdit {
    pub id: EditId,
    pub path: RepoPath,
    /// The content that it is anchored to.
    pub base: ContentId,
    pub basis: Basis,
    /// What it sets out to fix, as seen on the base with `basis` applied. Never empty.
    pub targets: Vec<Arc<Signal>>,
    pub changes: Vec<Change>,
    /// Import statements that it needs. Each is added once, after all edits, if it is missing.
    pub imports: Vec<String>,
    /// `changes` is only a preview: the tool is run again on the composed text.
    pub runs_last: bool,
    pub file: FileChange,
    pub plan: FixPlan,
}

/// What an edit does to the file itself. An edit of an absent file creates it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub removes: bool,
    pub executable: Option<bool>,
}

/// An edit in the coordinates of the text that its author saw.
pub struct Proposal {
    pub targets: Vec<Arc<Signal>>,
    pub replacements: Vec<Replacement>,
    pub imports: Vec<String>,
    pub runs_last: bool,
    pub file: FileChange,
    pub plan: FixPlan,
}

impl Proposal {
    /// One that changes nothing yet.
    pub fn new(targets: Vec<Arc<Signal>>, plan: FixPlan) -> Self {
        Self {
            targets,
            replacements: Vec::new(),
            imports: Vec::new(),
            runs_last: false,
            file: FileChange::default(),
            plan,
        }
    }
}

impl FileEdit {
    pub fn new(on: &Composed, proposal: Proposal) -> Arc<Self> {
        let Proposal {
            targets,
            replacements,
            imports,
            runs_last,
            file,
            plan,
        } = proposal;
        let changes: Vec<Change> = replacements
            .iter()
            .flat_map(|r| on.anchor_change(r))
            .collect();
        let numbers = [
            on.base.0,
            plan.source as u64,
            u64::from(runs_last),
            on.basis_digest,
        ]
        .into_iter()
        .chain(targets.iter().map(|target| target.id.0))
        .chain(changes.iter().map(|change| change.id().0))
        .chain([
            digest(&imports),
            u64::from(file.removes),
            file.executable.map_or(2, u64::from),
        ]);
        Arc::new(Self {
            id: EditId(digest(numbers.map(u64::to_le_bytes))),
            path: on.path.clone(),
            base: on.base,
            basis: on.basis.clone(),
            targets,
            changes,
            imports,
            runs_last,
            file,
            plan,
        })
    }

    /// The user's own text for a file, as an edit.
    pub fn by_hand(on: &Composed, targets: Vec<Arc<Signal>>, text: &Text) -> Arc<Self> {
        let proposal = Proposal {
            replacements: Replacement::between(&on.text, text),
            ..Proposal::new(targets, FixPlan::new(Source::User, "", "Edited by hand"))
        };
        Self::new(on, proposal)
    }

    pub fn is_suppression(&self) -> bool {
        self.plan.source == Source::User && self.plan.author == SUPPRESSION
    }

    /// Whether it is meant to silence findings, by a comment or in a config.
    pub fn silences(&self) -> bool {
        let is_off = |setting: &Setting| setting.action != SettingAction::SwitchOn;
        self.is_suppression() || self.plan.setting.as_deref().is_some_and(is_off)
    }

    /// "F401 at a.py:3".
    pub fn label(&self) -> String {
        format!(
            "{} at {}",
            self.first_target().short_rule(),
            self.first_target().place()
        )
    }

    /// The signal that it is listed and committed under.
    pub fn first_target(&self) -> &Signal {
        &self.targets[0]
    }
}

/// A file's base, and a set of edits to it.
#[derive(Clone, Debug)]
pub struct EditedFile {
    pub path: RepoPath,
    pub base: Text,
    pub edits: Vec<Arc<FileEdit>>,
}

impl EditedFile {
    pub fn bare(path: &RepoPath, base: &Text) -> Self {
        Self {
            path: path.clone(),
            base: base.clone(),
            edits: Vec::new(),
        }
    }

    pub fn compose(&self) -> Result<Composed, Conflict> {
        compose::compose(self)
    }

    pub fn with(&self, more: impl IntoIterator<Item = Arc<FileEdit>>) -> Self {
        let mut edited = self.clone();
        edited.edits.extend(more);
        edited
    }

    /// Without the formatters and import sorters.
    pub fn plain(&self) -> Self {
        let mut edited = self.clone();
        edited.edits.retain(|edit| !edit.runs_last);
        edited
    }

    /// Whether its edits make the file executable or not, if they say.
    pub fn executable(&self) -> Option<bool> {
        self.edits
            .iter()
            .filter_map(|edit| edit.file.executable)
            .max()
    }

    pub fn basis(&self) -> Basis {
        let mut ids: Vec<EditId> = self.edits.iter().map(|edit| edit.id).collect();
        ids.sort();
        ids.dedup();
        ids.into()
    }
}

/// An edit with all that is needed to show or verify it.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub under: EditedFile,
    pub edit: Arc<FileEdit>,
}

impl Candidate {
    /// The file before and after this edit alone.
    pub fn texts(&self) -> Result<(Text, Text), Conflict> {
        Ok((
            self.under.compose()?.text,
            self.under.with([self.edit.clone()]).compose()?.text,
        ))
    }

    pub fn diff(&self, context: usize) -> Result<String, Conflict> {
        let (before, after) = self.texts()?;
        Ok(diff::unified(&self.edit.path, &before, &after, context))
    }
}

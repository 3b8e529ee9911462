//! The settings of the pull request pipelines, and of the server that runs them.

use std::{collections::BTreeMap, net::SocketAddr, num::NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What all the pipelines share.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pull {
    pub ignore: Vec<String>,
    pub ignore_regex: Vec<String>,
    pub instructions: String,
    /// The language to answer in.
    pub language: String,
    /// The model's window: one request and its reply.
    pub context_tokens: u64,
    pub max_chunks: NonZeroUsize,
    /// The most tokens of one request that go to what is shown beside the diff.
    pub background_tokens: u64,
    /// Whether a posted comment lists the slash commands.
    pub help_text: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    pub effort: bool,
    pub score: bool,
    pub tests: bool,
    pub security: bool,
    pub tickets: bool,
    pub todos: bool,
    pub split: bool,
    pub max_issues: usize,
    /// Whether key issues are posted on their lines too.
    pub inline: bool,
    /// Whether the workbench asks for suggested edits too.
    pub suggestions: bool,
    pub effort_label: bool,
    pub security_label: bool,
    pub persistent: bool,
    pub instructions: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Describe {
    /// Whether the pull request's title is replaced.
    pub title: bool,
    pub diagram: bool,
    pub walkthrough: bool,
    pub as_comment: bool,
    /// Whether only a description that has markers is written to.
    pub markers: bool,
    pub icons: bool,
    /// Whether each file's summary is posted on its first changed line too.
    pub inline_files: bool,
    /// Whether a comment says that the description has changed.
    pub update_notice: bool,
    /// With `as_comment`, whether one comment is updated in place.
    pub persistent: bool,
    pub labels: bool,
    pub instructions: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Improve {
    pub per_chunk: NonZeroUsize,
    pub max: usize,
    pub min_score: u8,
    pub only_problems: bool,
    /// Whether the model reads a unified diff, with no line numbers.
    pub plain_hunks: bool,
    pub publish: Placement,
    /// With `both`, the least score of an inline suggestion.
    pub inline_score: u8,
    pub persistent: bool,
    pub instructions: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    Table,
    Inline,
    Both,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Instructed {
    pub instructions: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Changelog {
    pub file: Option<String>,
    /// Whether an entry links to its pull request.
    pub link: bool,
    pub instructions: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Labels {
    /// Names and what each means. They take the place of the built-in labels.
    pub custom: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HelpDocs {
    pub folder: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Serve {
    pub listen: SocketAddr,
    pub queue: NonZeroUsize,
    /// Commands for a pull request that is opened, reopened or marked ready.
    pub on_open: Vec<String>,
    pub on_push: Vec<String>,
    pub drafts: bool,
    /// The first pause before a job that met a passing fault is tried again.
    pub retry_secs: u64,
}

//! Pull requests and comments, in one shape for every forge.

use std::ops::RangeInclusive;

use serde_json::Value;

use crate::domain::review::conversation::Side;
use crate::domain::review::diff::{self, FileDiff, FileStatus};
use crate::domain::text::RepoPath;

#[derive(Clone, Debug)]
pub struct PullRequest {
    pub number: u64,
    pub html_url: String,
    pub title: Option<String>,
    pub body: Option<String>,
    pub author: String,
    pub is_draft: bool,
    pub head: PullRef,
    pub base: PullRef,
    pub from_fork: bool,
    pub labels: Vec<String>,
    pub(super) state: PullState,
    /// Whether the forge has yet to work out the diff of its latest commit.
    pub(super) is_preparing: bool,
    /// How many files it changes, if the forge says.
    pub(super) files: Option<usize>,
    /// What the forge wants to be sent back with a comment on a line.
    pub(super) diff_refs: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PullState {
    Open,
    Closed,
    Merged,
}

/// One side of a pull request.
#[derive(Clone, Debug)]
pub struct PullRef {
    pub branch: String,
    pub commit: String,
    pub clone_url: Option<String>,
    pub(super) repo: Option<String>,
}

/// A pull request that is yet to be opened.
#[derive(Clone, Copy)]
pub struct Draft<'a> {
    pub head: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
}

#[derive(Clone, Copy, Debug)]
pub enum CommitState {
    Passed,
    Failed,
    CouldNotRun,
}

/// A comment on lines, which lie in one hunk of the diff.
#[derive(Clone, Debug)]
pub struct Inline {
    pub path: RepoPath,
    pub old_path: RepoPath,
    pub side: Side,
    pub lines: RangeInclusive<usize>,
    /// The last line's number in the old file, if it was there.
    pub old_line: Option<usize>,
    pub body: String,
}

/// Writes a review's summary. It is given the indices of the comments that the forge would not
/// place on their lines, which have to go into the summary.
pub type Summary<'a> = &'a (dyn Fn(&[usize]) -> String + Sync);

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.state == PullState::Open
    }

    pub fn is_merged(&self) -> bool {
        self.state == PullState::Merged
    }
}

impl PullState {
    pub(super) fn of(pull: &Value) -> Self {
        if pull["merged_at"].is_string() || pull["state"] == "merged" {
            Self::Merged
        } else if pull["state"] == "closed" {
            Self::Closed
        } else {
            Self::Open
        }
    }
}

impl Comment {
    pub(super) fn read(comment: &Value) -> Option<Self> {
        let author = string(&comment["user"]["login"]).or(string(&comment["author"]["username"]));
        Some(Self {
            id: comment["id"].as_u64()?,
            author: author.unwrap_or_default(),
            body: string(&comment["body"]).unwrap_or_default(),
        })
    }
}

pub(super) fn string(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

/// A label is its name, or an object that has one.
pub(super) fn labels(pull: &Value) -> Vec<String> {
    let labels = pull["labels"].as_array().into_iter().flatten();
    labels
        .filter_map(|label| string(label).or(string(&label["name"])))
        .collect()
}

/// One entry of a forge's list of changed files.
pub(super) fn changed_file(
    path: &Value,
    old_path: &Value,
    status: FileStatus,
    patch: &Value,
) -> Result<FileDiff, String> {
    let path = RepoPath::new(path.as_str().unwrap_or_default())?;
    let old_path = old_path.as_str().map(RepoPath::new).transpose()?;
    let hunks = diff::hunks(patch.as_str().unwrap_or_default().as_bytes());
    Ok(FileDiff {
        old_path: old_path.filter(|old| *old != path),
        hunks: hunks.map_err(|cause| format!("{path}: {cause}"))?,
        ..FileDiff::new(path, status)
    })
}

//! What a pull request holds, read through the API, for when there is no clone.

use anyhow::{Context, Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::client::{encode, found};
use super::{Forge, PullRequest, string};
use crate::domain::review::Ticket;
use crate::domain::review::diff::{self, FileDiff, FileStatus};
use crate::domain::text::{RepoPath, Text};
use crate::infra::config::ForgeKind;

impl Forge {
    /// The changed files, and how many more there are than the forge will list.
    pub async fn files(&self, pull: &PullRequest) -> Result<(Vec<FileDiff>, usize)> {
        let route = format!("{}/{}", self.pulls(), pull.number);
        let listed = |name: &str| format!("{route}/{name}");
        let files = match self.site().kind {
            // Its list of files has no patches.
            ForgeKind::Gitea => diff::parse(&self.client.bytes(&format!("{route}.diff")).await?),
            // GitHub's diff stops at 300 files, and its list at 3,000.
            ForgeKind::GitHub => self
                .client
                .list(&listed("files"))
                .await?
                .iter()
                .map(github_file)
                .collect(),
            ForgeKind::GitLab => self
                .client
                .list(&listed("diffs"))
                .await?
                .iter()
                .map(gitlab_file)
                .collect(),
        };
        let files: Vec<FileDiff> = files.map_err(|cause| {
            anyhow!(
                "{}: {cause}; run fixdeck in a clone, where git gives the diff",
                pull.html_url
            )
        })?;
        let unlisted = pull.files.unwrap_or(0).saturating_sub(files.len());
        Ok((files, unlisted))
    }

    /// The commits' messages, oldest first.
    pub async fn commits(&self, number: u64) -> Result<Vec<String>> {
        let all = self
            .client
            .list(&format!("{}/{number}/commits", self.pulls()))
            .await?;
        let message =
            |commit: &Value| string(&commit["commit"]["message"]).or(string(&commit["message"]));
        let mut messages: Vec<String> = all.iter().filter_map(message).collect();
        if !self.is(ForgeKind::GitHub) {
            messages.reverse();
        }
        Ok(messages)
    }

    /// A file at a commit or a branch. `None` if it is not there, or is too large to be sent.
    pub async fn content(&self, path: &RepoPath, at: &str) -> Result<Option<Text>> {
        let route = match self.is(ForgeKind::GitLab) {
            true => format!(
                "repository/files/{}?ref={}",
                encode(path.as_str()),
                encode(at)
            ),
            false => format!(
                "contents/{}?ref={}",
                encode(path.as_str()).replace("%2F", "/"),
                encode(at)
            ),
        };
        let file = found(self.client.get(&route).await)?.unwrap_or_default();
        let Some(content) = file["content"]
            .as_str()
            .filter(|_| file["encoding"] == "base64")
        else {
            return Ok(None);
        };
        let bytes = BASE64_STANDARD.decode(content.replace(['\n', '\r'], ""));
        Ok(Some(Text::new(
            bytes.with_context(|| self.client.not_understood(&route))?,
        )))
    }

    /// Every file at a commit or a branch, as far as the forge lists them.
    pub async fn tree(&self, at: &str) -> Result<Vec<RepoPath>> {
        let entries = match self.is(ForgeKind::GitLab) {
            true => {
                self.client
                    .list(&format!(
                        "repository/tree?recursive=true&ref={}",
                        encode(at)
                    ))
                    .await?
            }
            false => {
                let tree = self
                    .client
                    .get(&format!("git/trees/{}?recursive=true", encode(at)))
                    .await?;
                tree["tree"].as_array().cloned().unwrap_or_default()
            }
        };
        let files = entries.iter().filter(|entry| entry["type"] == "blob");
        Ok(files
            .filter_map(|entry| RepoPath::new(entry["path"].as_str()?).ok())
            .collect())
    }

    /// `None` for a number that is no issue.
    pub async fn ticket(&self, number: u64) -> Result<Option<Ticket>> {
        let issue = found(self.client.get(&format!("issues/{number}")).await)?;
        Ok(issue
            .filter(|issue| issue["pull_request"].is_null())
            .map(|issue| Ticket {
                number,
                title: string(&issue["title"]).unwrap_or_default(),
                body: string(&issue["body"])
                    .or(string(&issue["description"]))
                    .unwrap_or_default(),
            }))
    }
}

fn github_file(file: &Value) -> Result<FileDiff, String> {
    let status = match file["status"].as_str() {
        Some("added" | "copied") => FileStatus::Added,
        Some("removed") => FileStatus::Deleted,
        _ => FileStatus::Modified,
    };
    let mut diff = listed(
        &file["filename"],
        &file["previous_filename"],
        status,
        &file["patch"],
    )?;
    // A binary file has no patch and counts no lines. A large one counts its lines.
    diff.withheld = file["patch"].is_null() && file["changes"].as_u64() > Some(0);
    diff.binary = file["patch"].is_null() && !diff.withheld && diff.old_path.is_none();
    Ok(diff)
}

fn gitlab_file(file: &Value) -> Result<FileDiff, String> {
    let status = match (file["new_file"] == true, file["deleted_file"] == true) {
        (true, _) => FileStatus::Added,
        (_, true) => FileStatus::Deleted,
        _ => FileStatus::Modified,
    };
    let mut diff = listed(&file["new_path"], &file["old_path"], status, &file["diff"])?;
    diff.withheld =
        diff.hunks.is_empty() && (file["too_large"] == true || file["collapsed"] == true);
    diff.binary = file["diff"]
        .as_str()
        .is_some_and(|patch| patch.starts_with("Binary files"));
    Ok(diff)
}

fn listed(
    path: &Value,
    old_path: &Value,
    status: FileStatus,
    patch: &Value,
) -> Result<FileDiff, String> {
    let path = RepoPath::new(path.as_str().unwrap_or_default())?;
    let hunks = diff::hunks(patch.as_str().unwrap_or_default().as_bytes());
    Ok(FileDiff {
        old_path: old_path
            .as_str()
            .map(RepoPath::new)
            .transpose()?
            .filter(|old| *old != path),
        hunks: hunks.map_err(|cause| format!("{path}: {cause}"))?,
        ..FileDiff::new(path, status)
    })
}

//! The repository's history, to read only. Revisions are resolved before git sees them, so none can
//! pass for an option.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::{Assistant, path_of};
use crate::domain::text::{RepoPath, Text};
use crate::infra::git;

/// An answer goes into a model's context, so a long one is cut, and says so.
const MAX_CHARACTERS: usize = 60_000;
const MAX_COMMITS: usize = 100;

/// Nothing that the repository's attributes name is run.
const PLAIN_DIFF: [&str; 5] = ["-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color"];

pub(super) fn shortened(text: String, advice: &str) -> String {
    let Some((end, _)) = text.char_indices().nth(MAX_CHARACTERS) else {
        return text;
    };
    format!(
        "{}\n[{} more bytes are left out; {advice}]",
        &text[..end],
        text.len() - end
    )
}

impl Assistant {
    /// With none, the commit that the work builds on.
    async fn commit(&self, revision: Option<&str>) -> Result<String> {
        let Some(revision) = revision else {
            return Ok(self.workspace.base.head.clone());
        };
        let commit = self.workspace.repo.commit_of(revision).await;
        let is_an_id = |id: &String| id.bytes().all(|byte| byte.is_ascii_hexdigit());
        commit
            .filter(is_an_id)
            .with_context(|| format!("there is no commit {revision}; git_log gives the ids"))
    }

    async fn git(&self, args: &[&str], path: Option<&str>) -> Result<String> {
        let mut job = self.workspace.repo.git(args);
        job.command.arg("--");
        if let Some(path) = path.filter(|path| *path != ".") {
            job.command.arg(path_of(path)?.as_str());
        }
        Ok(String::from_utf8_lossy(&git::output(job).await?).into_owned())
    }

    pub async fn git_status(&self) -> Result<Value> {
        let repo = &self.workspace.repo;
        let mut dirty = Vec::from_iter(repo.dirty_files().await?);
        let not_listed = dirty.split_off(dirty.len().min(super::MAX_LISTED)).len();
        Ok(json!({
            "branch": repo.branch().await,
            "commit": self.workspace.base.head,
            "uncommitted": dirty,
            "uncommitted_not_listed": not_listed,
        }))
    }

    pub async fn git_log(
        &self,
        revision: Option<&str>,
        path: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Value> {
        let commit = self.commit(revision).await?;
        let limit = limit.unwrap_or(20).clamp(1, MAX_COMMITS);
        let format = "--format=%H%n%an%n%aI%n%s";
        let count = format!("-n{}", limit + 1);
        let args = [
            "log",
            "--no-show-signature",
            "--no-color",
            "-z",
            format,
            &count,
            &commit,
        ];
        let printed = self
            .workspace
            .config
            .masker()
            .mask(&self.git(&args, path).await?);
        let mut commits = Vec::new();
        for entry in printed.split('\0') {
            if let [id, author, date, subject] = entry.splitn(4, '\n').collect::<Vec<_>>()[..] {
                commits.push(json!({"id": id, "author": author, "date": date, "subject": subject}));
            }
        }
        let has_more = commits.len() > limit;
        commits.truncate(limit);
        Ok(json!({"commits": commits, "has_more": has_more}))
    }

    /// A commit's message, and what it changed from its first parent.
    pub async fn git_show(&self, revision: &str, path: Option<&str>) -> Result<String> {
        let commit = self.commit(Some(revision)).await?;
        let format = "--format=commit %H%nAuthor: %an%nDate: %aI%n%n%B";
        let header = [
            "log",
            "-n1",
            "--no-show-signature",
            "--no-color",
            format,
            &commit,
        ];
        let header = self.git(&header, None).await?;
        let repo = &self.workspace.repo;
        let parent = match repo.commit_of(&format!("{commit}^")).await {
            Some(parent) => parent,
            None => repo.empty_tree().await?,
        };
        self.patch(header, &parent, &commit, path).await
    }

    pub async fn git_diff(
        &self,
        from: &str,
        to: Option<&str>,
        path: Option<&str>,
    ) -> Result<String> {
        let from = self.commit(Some(from)).await?;
        let patch = self
            .patch(String::new(), &from, &self.commit(to).await?, path)
            .await?;
        Ok(if patch.is_empty() {
            "No changes.".to_owned()
        } else {
            patch
        })
    }

    async fn patch(
        &self,
        header: String,
        from: &str,
        to: &str,
        path: Option<&str>,
    ) -> Result<String> {
        let names = ["diff-tree", "-r", "-z", "--name-only", from, to];
        let paths: Vec<RepoPath> = git::paths(self.git(&names, path).await?.as_bytes()).collect();
        let paths: Vec<&RepoPath> = paths.iter().collect();
        // A hunk may show a secret without the line that says what it is.
        let mut masker = self.workspace.config.masker();
        for side in [from, to] {
            let texts = self.workspace.repo.blobs(side, &paths).await?;
            for (path, text) in paths.iter().zip(texts) {
                masker.learn_file(path, &text.unwrap_or_else(Text::absent));
            }
        }
        let args = [&["diff-tree"][..], &PLAIN_DIFF, &[from, to]].concat();
        let patch = masker.mask(&(header + &self.git(&args, path).await?));
        Ok(shortened(patch, "ask for one path"))
    }

    /// `lines` are 1-based and inclusive.
    pub async fn git_blame(
        &self,
        path: &str,
        lines: (Option<usize>, Option<usize>),
    ) -> Result<String> {
        let commit = self.commit(None).await?;
        let file = path_of(path)?;
        let Some(Some(text)) = self.workspace.repo.blobs(&commit, &[&file]).await?.pop() else {
            bail!("{file} is not committed, or is larger than 4 MiB");
        };
        let last = lines.1.map(|last| last.to_string()).unwrap_or_default();
        let range = format!("-L{},{last}", lines.0.unwrap_or(1));
        let args = ["blame", "--no-textconv", "--date=short", &range, &commit];
        let blamed = self
            .masker(&file, &text)
            .mask(&(self.git(&args, Some(path)).await?));
        Ok(shortened(blamed, "ask for fewer lines"))
    }
}

//! Builds trees and commits in a temporary index.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{Repo, line, output};
use crate::domain::text::{RepoPath, Text};

pub struct TreeBuilder<'a> {
    repo: &'a Repo,
    folder: TempDir,
    /// The files that are to be executable, or no longer.
    modes: BTreeMap<RepoPath, bool>,
}

impl<'a> TreeBuilder<'a> {
    pub async fn from(repo: &'a Repo, tree: &str, modes: BTreeMap<RepoPath, bool>) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let index = folder.path().join("index");
        output(repo.git_in(folder.path(), &index, &["read-tree", tree])).await?;
        Ok(Self {
            repo,
            folder,
            modes,
        })
    }

    /// Adds checked-out bytes, which pass through git's filters and line-end conversion as in
    /// `git add`, and returns the tree so far. Other files keep their modes.
    pub async fn add<'f>(
        &self,
        files: impl IntoIterator<Item = (&'f RepoPath, &'f Text)>,
    ) -> Result<String> {
        let work_tree = tempfile::tempdir_in(self.folder.path())?;
        let index = self.folder.path().join("index");
        let mut names = Vec::new();
        let mut modes = Vec::new();
        for (path, text) in files {
            crate::infra::fs::write_file(work_tree.path(), path, text)?;
            if text.exists()
                && let Some(executable) = self.modes.get(path)
            {
                modes.push((path, executable));
            }
            names.extend(path.as_str().bytes().chain([0]));
        }
        let args = [
            "-c",
            "core.fileMode=false",
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
        ];
        let mut job = self.repo.git_in(work_tree.path(), &index, &args);
        job.input = Some(names);
        output(job).await?;
        for (path, executable) in modes {
            let mode = if *executable {
                "--chmod=+x"
            } else {
                "--chmod=-x"
            };
            output(self.repo.git_in(
                work_tree.path(),
                &index,
                &["update-index", mode, "--", path.as_str()],
            ))
            .await?;
        }
        line(self.repo.git_in(work_tree.path(), &index, &["write-tree"])).await
    }
}

impl Repo {
    /// Makes a commit, signed if the user signs theirs.
    pub async fn commit(
        &self,
        tree: &str,
        parent: &str,
        message: &str,
        attended: bool,
    ) -> Result<String> {
        let mut args = vec!["commit-tree", tree, "-p", parent];
        if self
            .ask(&["config", "--type=bool", "commit.gpgSign"])
            .await
            .as_deref()
            == Some("true")
        {
            args.push("-S");
        }
        let mut job = self.git(&args);
        job.input = Some(message.into());
        job.attended = attended;
        let hint = if attended {
            ""
        } else {
            " (if that needs a passphrase, run `fixdeck pr` in a shell)"
        };
        line(job).await.with_context(|| {
            format!("cannot commit; check git's user.name, user.email and signing key{hint}")
        })
    }
}

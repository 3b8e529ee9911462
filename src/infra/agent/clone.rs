//! An agent's private clone. A linked worktree would share the user's branches and config.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::domain::escalation::Files;
use crate::domain::text::{RepoPath, Text};
use crate::infra::fs::{is_executable, read_file, set_executable, without_links, write_file};
use crate::infra::git::{self, Base, Repo};
use crate::infra::scratch::Checkout;

/// What agents leave lying about, beside the tools' own litter.
const IGNORED: [&str; 5] = ["*.pyc", ".aider*", "/.claude/", "/.codex/", "/target/"];

/// A folder that holds the clone as `work`, and beside it our own index of the base.
pub struct Clone {
    pub folder: PathBuf,
    pub root: PathBuf,
}

impl Clone {
    pub fn at(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            root: folder.join("work"),
        }
    }

    /// Makes a clone with no remote, whose one new commit holds the base and these files.
    pub async fn make(repo: &Repo, base: &Base, folder: &Path, files: &Files) -> Result<Self> {
        let clone = Self::at(folder);
        let mut job = git::job(
            folder,
            &[
                "clone",
                "-q",
                "--shared",
                "--no-checkout",
                "--no-tags",
                "--template=",
                "--origin=origin",
                "--",
            ],
        );
        job.command.arg(&repo.root).arg(&clone.root);
        git::output(job).await?;
        // From a shallow repository git shares nothing, and uncommitted work is in no commit.
        let alternates = clone.root.join(".git/objects/info/alternates");
        let objects = repo.common_dir.join("objects");
        std::fs::write(&alternates, format!("{}\n", objects.display()))
            .with_context(|| format!("cannot write {}", alternates.display()))?;
        git::output(clone.ours(repo, &["read-tree", "--reset", "-u", &base.tree])).await?;
        for (path, text) in &files.texts {
            write_file(&clone.root, path, text)?;
        }
        for (path, executable) in &files.executable {
            set_executable(&without_links(&clone.root, path)?, *executable)?;
        }
        let steps: [&[&str]; 8] = [
            &["remote", "remove", "origin"],
            &["config", "core.hooksPath", "/dev/null"],
            &["config", "commit.gpgSign", "false"],
            &["config", "user.name", "fixdeck"],
            &["config", "user.email", "fixdeck@example.invalid"],
            &["read-tree", &base.tree],
            &["add", "--all"],
            &["commit", "-q", "--allow-empty", "-m", "The files to fix"],
        ];
        for step in steps {
            git::output(git::job(&clone.root, step)).await?;
        }
        Ok(clone)
    }

    /// The clone's own `.git` is the agent's to change, so it is never asked anything.
    fn ours(&self, repo: &Repo, args: &[&str]) -> crate::infra::process::Process {
        repo.git_in(&self.root, &self.folder.join("index"), args)
    }

    pub fn read(&self, path: &RepoPath) -> Result<Text> {
        read_file(&self.root, path)
    }

    /// How the clone differs from the base, and the changes that no edit can stand for.
    pub async fn files(&self, repo: &Repo, checkout: &Checkout) -> Result<(Files, Vec<String>)> {
        let folders = git::IGNORED.map(|name| format!("{name}/"));
        let litter = folders.iter().map(String::as_str).chain(IGNORED);
        let mut args = vec![
            "ls-files",
            "-z",
            "--modified",
            "--deleted",
            "--others",
            "--exclude-standard",
        ];
        args.extend(litter.flat_map(|pattern| ["-x", pattern]));
        let mut files = Files::default();
        let mut refused = Vec::new();
        let listed: std::collections::BTreeSet<RepoPath> =
            git::paths(&git::output(self.ours(repo, &args)).await?).collect();
        for path in listed {
            let text = match self.read(&path) {
                Ok(text) => text,
                Err(error) => {
                    refused.push(
                        format!("{error:#}").replace(&format!("{}/", self.root.display()), ""),
                    );
                    continue;
                }
            };
            let executable = is_executable(&path.under(&self.root));
            if text.exists() && executable != is_executable(&path.under(&checkout.root)) {
                files.executable.insert(path.clone(), executable);
            }
            if text != checkout.base(&path)? {
                files.texts.insert(path, text);
            }
        }
        Ok((files, refused))
    }
}

//! Ranges of commits: what a pull request or a branch changes.

use std::{collections::HashMap, path::Path};

use anyhow::{Context, Result};

use super::remote::{Address, Remote};
use super::{Repo, job, line, output, paths};
use crate::domain::text::{RepoPath, Text};

/// A file larger than this is reviewed from its hunks alone.
const MAX_BYTES: usize = 4 << 20;

impl Repo {
    /// A repository of our own in this folder, with nothing checked out.
    pub async fn at(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder).with_context(|| {
            format!(
                "cannot make {}; free some space or set XDG_CACHE_HOME",
                folder.display()
            )
        })?;
        output(job(folder, &["init", "-q", "--template="])).await?;
        Self::discover(folder).await
    }

    pub async fn commit_of(&self, name: &str) -> Option<String> {
        self.ask(&[
            "rev-parse",
            "-q",
            "--verify",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
        .await
    }

    /// Each renamed file's old name, by its new one.
    pub async fn renames(&self, from: &str, to: &str) -> Result<HashMap<RepoPath, RepoPath>> {
        let args = [
            "diff-tree",
            "-r",
            "-z",
            "-M",
            "--diff-filter=R",
            "--name-status",
            from,
            to,
        ];
        let listing = output(self.git(&args)).await?;
        let fields: Vec<&[u8]> = listing.split(|&byte| byte == 0).collect();
        let names = |[_, old, new]: &[&[u8]; 3]| paths(new).next().zip(paths(old).next());
        Ok(fields.as_chunks().0.iter().filter_map(names).collect())
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        line(self.git(&[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{commit}^{{tree}}"),
        ]))
        .await
    }

    pub async fn empty_tree(&self) -> Result<String> {
        line(self.git(&["mktree"])).await
    }

    pub async fn fork_point(&self, a: &str, b: &str) -> Option<String> {
        self.ask(&["merge-base", "--end-of-options", a, b]).await
    }

    /// Whether one of the user's own branches, or their `HEAD`, holds a commit.
    pub async fn has_locally(&self, commit: &str) -> bool {
        self.ask(&["branch", "--contains", commit]).await.is_some()
    }

    /// The branch that others are merged into, by the usual names.
    pub async fn trunk(&self) -> Option<String> {
        let named = self
            .ask(&["symbolic-ref", "-q", "--short", "refs/remotes/origin/HEAD"])
            .await;
        let usual = [
            "origin/main",
            "origin/master",
            "main",
            "master",
            "develop",
            "trunk",
            "@{upstream}",
        ];
        for name in named.into_iter().chain(usual.map(String::from)) {
            if self.commit_of(&name).await.is_some() {
                return Some(name);
            }
        }
        None
    }

    /// Every remote that is not a folder.
    pub async fn addresses(&self) -> Vec<(String, Address)> {
        let all = self
            .ask(&["config", "--get-regexp", r"^remote\..*\.url$"])
            .await
            .unwrap_or_default();
        let read = |line: &str| {
            let (key, url) = line.split_once(' ')?;
            Some((
                key.strip_prefix("remote.")?
                    .strip_suffix(".url")?
                    .to_owned(),
                Address::parse(url)?,
            ))
        };
        all.lines().filter_map(read).collect()
    }

    /// Brings in the commits of these refs, and moves none of the user's.
    pub async fn fetch(&self, remote: &Remote, refs: &[&str]) -> Result<()> {
        self.fetch_with(&["fetch"], remote, refs).await
    }

    /// The same with no history, for a repository of our own.
    pub async fn fetch_tip(&self, remote: &Remote, name: &str) -> Result<()> {
        self.fetch_with(&["fetch", "--depth=1"], remote, &[name])
            .await
    }

    async fn fetch_with(&self, command: &[&str], remote: &Remote, refs: &[&str]) -> Result<()> {
        let args = [
            "-q",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "--refmap=",
            "--",
            &remote.name,
        ];
        output(self.git_with(remote, &[command, &args, refs].concat())).await?;
        Ok(())
    }

    /// Oldest first, without merges.
    pub async fn messages(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let args = [
            "log",
            "--no-merges",
            "--no-show-signature",
            "--reverse",
            "-z",
            "--format=%B",
            "-n250",
            &format!("{from}..{to}"),
            "--",
        ];
        let all = line(self.git(&args)).await?;
        Ok(all
            .split('\0')
            .map(|message| message.trim().to_owned())
            .filter(|message| !message.is_empty())
            .collect())
    }

    /// The name and the text of each changed text file, before and after. Renames are found.
    pub async fn changed_texts(&self, from: &str, to: &str) -> Result<Vec<[(RepoPath, Text); 2]>> {
        let listing = output(self.git(&["diff-tree", "-r", "-z", "-M", "-l0", from, to])).await?;
        let mut fields = listing.split(|&byte| byte == 0);
        let mut changed = Vec::new();
        while let Some(header) = fields.next().and_then(|field| field.strip_prefix(b":")) {
            let words: Vec<&[u8]> = header.split(|&byte| byte == b' ').collect();
            let old = fields.next().unwrap_or_default();
            let is_renamed = words.last().is_some_and(|status| status.starts_with(b"R"));
            let new = if is_renamed {
                fields.next().unwrap_or_default()
            } else {
                old
            };
            let is_file = |mode: &&[u8]| mode.starts_with(b"100") || mode.starts_with(b"000");
            if words.iter().take(2).all(is_file) {
                changed.extend(paths(old).zip(paths(new)));
            }
        }
        let (old, new): (Vec<&RepoPath>, Vec<&RepoPath>) =
            changed.iter().map(|(old, new)| (old, new)).unzip();
        let (before, after) = tokio::try_join!(
            self.blobs_up_to(usize::MAX, from, &old),
            self.blobs_up_to(usize::MAX, to, &new)
        )?;
        let mut files = Vec::new();
        for ((old, new), (before, after)) in changed.into_iter().zip(before.into_iter().zip(after))
        {
            let texts = [before, after].map(|text| text.unwrap_or_else(Text::absent));
            if texts
                .iter()
                .all(|text| memchr::memchr(0, text.bytes()).is_none())
            {
                let [before, after] = texts;
                files.push([(old, before), (new, after)]);
            }
        }
        Ok(files)
    }

    /// These files as they are stored in a commit or a tree.
    pub async fn blobs(&self, at: &str, paths: &[&RepoPath]) -> Result<Vec<Option<Text>>> {
        self.blobs_up_to(MAX_BYTES, at, paths).await
    }

    async fn blobs_up_to(
        &self,
        max_bytes: usize,
        at: &str,
        paths: &[&RepoPath],
    ) -> Result<Vec<Option<Text>>> {
        let mut job = self.git(&["cat-file", "--batch"]);
        // A name with a line break in it cannot be asked for.
        let asked = paths
            .iter()
            .map(|path| format!("{at}:{}\n", path.as_str().replace(['\n', '\r'], "\u{fffd}")));
        job.input = Some(asked.collect::<String>().into_bytes());
        let printed = output(job).await?;
        let mut rest = &printed[..];
        let next = |_| {
            let end = memchr::memchr(b'\n', rest)?;
            let header = String::from_utf8_lossy(&rest[..end]);
            rest = &rest[end + 1..];
            let size: usize = header.rsplit(' ').next()?.parse().ok()?;
            let bytes = rest.get(..size)?;
            rest = rest.get(size + 1..)?;
            if !header.contains(" blob ") || size > max_bytes {
                return None;
            }
            Some(Text::new(bytes))
        };
        Ok(paths.iter().map(next).collect())
    }
}

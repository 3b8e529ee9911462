//! The user's repository, through the user's own `git`. Nothing here touches their files, index,
//! branches or stash.

mod build;
pub mod history;
pub mod remote;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use crate::domain::id::digest;
use crate::domain::text::RepoPath;
use crate::infra::process::{Output, Process};

pub use build::TreeBuilder;

/// Folders that not every project tells git to ignore, and whose files the tools would all check.
pub const IGNORED: [&str; 6] = [
    ".venv",
    "node_modules",
    "__pycache__",
    ".mypy_cache",
    ".ruff_cache",
    ".pytest_cache",
];

#[derive(Clone, Debug)]
pub struct Repo {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Shared by linked worktrees.
    pub common_dir: PathBuf,
    /// Where the user stands, below the root.
    pub folder: String,
}

/// The version of the files that all work is anchored to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Base {
    pub head: String,
    pub tree: String,
    /// The uncommitted files that `tree` holds. Empty unless the user asked for them.
    pub uncommitted: BTreeSet<RepoPath>,
}

/// All that a tree holds.
pub struct Listing(Vec<u8>);

impl Listing {
    pub fn files(&self) -> BTreeSet<RepoPath> {
        self.with_mode(b"100").collect()
    }

    pub fn executables(&self) -> BTreeSet<RepoPath> {
        self.with_mode(b"100755").collect()
    }

    pub fn links(&self) -> impl Iterator<Item = RepoPath> {
        self.with_mode(b"120")
    }

    pub fn submodules(&self) -> impl Iterator<Item = RepoPath> {
        self.with_mode(b"160")
    }

    /// The entries of the `.gitattributes` files, each with the id of its content.
    fn attributes(&self) -> impl Iterator<Item = &[u8]> {
        (self.0.split(|&byte| byte == 0)).filter(|entry| entry.ends_with(b".gitattributes"))
    }

    fn with_mode(&self, start: &[u8]) -> impl Iterator<Item = RepoPath> {
        (self.0.split(|&byte| byte == 0))
            .filter(move |entry| entry.starts_with(start))
            .filter_map(|entry| paths(entry.splitn(2, |&byte| byte == b'\t').nth(1)?).next())
    }
}

/// Runs a git job and returns its stdout, or an error with git's own words.
pub async fn output(job: Process) -> Result<Vec<u8>> {
    let args: Vec<String> = job
        .command
        .as_std()
        .get_args()
        .map(|arg| arg.to_string_lossy().into())
        .collect();
    let verb = args
        .into_iter()
        .find(|arg| !arg.starts_with('-') && !arg.contains('='))
        .unwrap_or_default();
    let output = run(job).await?;
    if !output.succeeded() {
        bail!("git {verb} failed: {}", output.error_text());
    }
    Ok(output.stdout)
}

async fn run(job: Process) -> Result<Output> {
    job.run().await.map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => {
            anyhow!("cannot run git; install it and put it on the PATH")
        }
        _ => anyhow!("cannot run git: {error}"),
    })
}

pub async fn line(job: Process) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(job).await?)
        .trim_end_matches(['\r', '\n'])
        .to_owned())
}

pub fn job(folder: &Path, args: &[&str]) -> Process {
    let mut job = Process::new("git", folder);
    job.command
        .args(args)
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_LITERAL_PATHSPECS", "1");
    job
}

/// The paths in NUL-separated output. A name that is not UTF-8 cannot be in a report either.
pub fn paths(output: &[u8]) -> impl Iterator<Item = RepoPath> {
    output
        .split(|&byte| byte == 0)
        .filter_map(|name| RepoPath::new(std::str::from_utf8(name).ok()?).ok())
}

impl Repo {
    pub async fn discover(folder: &Path) -> Result<Self> {
        if !folder.is_dir() {
            bail!(
                "{}: no such folder; check the path given to -C",
                folder.display()
            );
        }
        let args = [
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
            "--show-prefix",
        ];
        let found = run(job(folder, &args)).await?;
        let text = String::from_utf8_lossy(&found.stdout);
        // An older git prints an option that it does not know as if it were the answer.
        if text.starts_with("--path-format") {
            bail!("this git is too old; install version 2.31 or later");
        }
        let (true, [root, git_dir, common_dir, prefix, ..]) =
            (found.succeeded(), &text.split('\n').collect::<Vec<_>>()[..])
        else {
            let place = std::path::absolute(folder)?;
            bail!(
                "{} is not in a git repository ({}); go to one, or try `fixdeck demo`",
                place.display(),
                found.error_text()
            );
        };
        Ok(Self {
            root: root.into(),
            git_dir: git_dir.into(),
            common_dir: common_dir.into(),
            folder: prefix.trim_end_matches('/').to_owned(),
        })
    }

    pub fn name(&self) -> String {
        self.root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn git(&self, args: &[&str]) -> Process {
        job(&self.root, args)
    }

    /// A job on another index and work tree, with the repository's objects, filters and line-end
    /// settings, and with no hooks.
    pub fn git_in(&self, work_tree: &Path, index: &Path, args: &[&str]) -> Process {
        let plain = [
            "core.hooksPath=/dev/null",
            "core.fsmonitor=false",
            "core.sparseCheckout=false",
            "core.splitIndex=false",
            "submodule.recurse=false",
            "core.safecrlf=false",
            // A large file that cannot be fetched stays a pointer.
            "lfs.skipDownloadErrors=true",
        ];
        let settings = plain.into_iter().flat_map(|setting| ["-c", setting]);
        let mut job = job(
            work_tree,
            &settings.chain(args.iter().copied()).collect::<Vec<_>>(),
        );
        job.command
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", work_tree)
            .env("GIT_INDEX_FILE", index);
        job
    }

    /// `None` when git has no answer.
    pub async fn ask(&self, args: &[&str]) -> Option<String> {
        line(self.git(args))
            .await
            .ok()
            .filter(|answer| !answer.is_empty())
    }

    pub async fn branch(&self) -> Option<String> {
        Some(
            self.ask(&["symbolic-ref", "-q", "HEAD"])
                .await?
                .strip_prefix("refs/heads/")?
                .to_owned(),
        )
    }

    pub async fn head(&self) -> Result<Base> {
        let ids = self
            .ask(&["rev-parse", "HEAD^{commit}", "HEAD^{tree}"])
            .await;
        let (head, tree) = ids
            .as_deref()
            .and_then(|ids| ids.split_once('\n'))
            .ok_or_else(|| {
                anyhow!(
                    "{} has no commits yet; commit the files that fixdeck should work on",
                    self.root.display()
                )
            })?;
        Ok(Base {
            head: head.to_owned(),
            tree: tree.to_owned(),
            uncommitted: BTreeSet::new(),
        })
    }

    /// The files that differ from `HEAD`, untracked ones included.
    pub async fn dirty_files(&self) -> Result<BTreeSet<RepoPath>> {
        let status = output(self.git(&[
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
        ]))
        .await?;
        Ok(status
            .split(|&byte| byte == 0)
            .filter_map(|entry| paths(entry.get(3..)?).next())
            .collect())
    }

    /// The files on disk, as a base.
    pub async fn snapshot(&self) -> Result<Base> {
        let head = self.head().await?;
        let tree = self.tree_on_disk().await?;
        let changed =
            output(self.git(&["diff-tree", "-r", "-z", "--name-only", &head.tree, &tree])).await?;
        Ok(Base {
            tree,
            uncommitted: paths(&changed).collect(),
            ..head
        })
    }

    pub async fn tree_on_disk(&self) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let own = self.git_dir.join("index");
        let index = folder.path().join("index");
        if let Ok(modified) = own.metadata().and_then(|meta| meta.modified()) {
            // git trusts a file's size and time only if the index is newer, so the copy keeps its age.
            std::fs::copy(&own, &index)?;
            std::fs::File::options()
                .write(true)
                .open(&index)?
                .set_modified(modified)?;
        }
        let mut add = self.git_in(&self.root, &index, &["add", "--all", "--", "."]);
        add.command
            .env_remove("GIT_LITERAL_PATHSPECS")
            .args(IGNORED.map(|name| format!(":(exclude,glob)**/{name}/**")));
        output(add).await?;
        line(self.git_in(&self.root, &index, &["write-tree"])).await
    }

    /// A tree's regular files. Symbolic links and submodules are left out, so no path in the set
    /// leads out of a checkout.
    pub async fn files(&self, tree: &str) -> Result<BTreeSet<RepoPath>> {
        Ok(self.listing(tree).await?.files())
    }

    pub async fn listing(&self, tree: &str) -> Result<Listing> {
        let listing = output(self.git(&["ls-tree", "-r", "-z", "--full-tree", tree])).await?;
        Ok(Listing(listing))
    }

    /// Names all that decides which bytes a checkout makes of a tree's blobs.
    pub async fn conversions(&self, listing: &Listing) -> u64 {
        let keys = r"^(core\.(autocrlf|eol|symlinks)|filter\..*)$";
        let settings = self
            .ask(&["config", "--get-regexp", keys])
            .await
            .unwrap_or_default();
        digest(listing.attributes().chain([settings.as_bytes()]))
    }

    /// A patch for `git apply`, whatever the user's diff settings.
    pub async fn patch(&self, from: &str, to: &str) -> Result<Vec<u8>> {
        self.diff("--binary", from, to).await
    }

    /// The same for reading, with renames found.
    pub async fn changes(&self, from: &str, to: &str) -> Result<Vec<u8>> {
        self.diff("-M", from, to).await
    }

    async fn diff(&self, option: &str, from: &str, to: &str) -> Result<Vec<u8>> {
        output(self.git(&[
            "diff-tree",
            "-p",
            option,
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            from,
            to,
        ]))
        .await
    }
}

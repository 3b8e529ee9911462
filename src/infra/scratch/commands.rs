//! Prepares a checkout for a command of the project's, which may do anything to it, and puts it
//! right afterwards.

use std::{fs, sync::atomic::Ordering};

use anyhow::Result;

use super::{Checkout, Overlay, OverlayGuard, modified, stamp, unknown};
use crate::domain::text::RepoPath;
use crate::infra::fs::read_file;
use crate::infra::git;

/// Slow to make again, and of no interest to the linters.
const KEPT: [&str; 5] = ["Cargo.lock", "node_modules", ".tox", ".nox", ".venv"];

impl Checkout {
    /// Commits the files, edits and all, to the checkout's own repository. With none,
    /// `pre-commit run --all-files` and `git diff --exit-code` would see no file, and pass.
    pub async fn commit_for_command(&self, overlay: &Overlay) -> Result<()> {
        let own = self.root.join(".git");
        fs::create_dir_all(own.join("objects/info"))?;
        fs::create_dir_all(own.join("refs/heads"))?;
        let objects = self.repo.common_dir.join("objects");
        let objects = objects.as_os_str().as_encoded_bytes();
        fs::write(own.join("objects/info/alternates"), objects)?;
        fs::write(own.join("HEAD"), "ref: refs/heads/main\n")?;
        let config = match self.tree.len() {
            64 => "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
            _ => "",
        };
        fs::write(own.join("config"), config)?;
        let _ = fs::remove_file(own.join("index.lock"));
        fs::copy(self.slot.join("index"), own.join("index"))?;

        let job = |args: &[&str]| {
            let settings = [
                "core.hooksPath=/dev/null",
                "core.fsmonitor=false",
                "core.safecrlf=false",
                "user.name=fixdeck",
                "user.email=fixdeck@example.invalid",
            ];
            let settings = settings.into_iter().flat_map(|setting| ["-c", setting]);
            let args: Vec<&str> = settings.chain(args.iter().copied()).collect();
            let mut job = git::job(&self.root, &args);
            job.command.env("GIT_DIR", &own);
            job
        };
        let mut add = job(&["update-index", "--add", "--remove", "-z", "--stdin"]);
        add.input = Some(joined(overlay.keys()));
        git::output(add).await?;
        let tree = git::line(job(&["write-tree", "--missing-ok"])).await?;
        let commit = git::line(job(&["commit-tree", &tree, "-m", "The tree to check"])).await?;
        Ok(fs::write(own.join("refs/heads/main"), commit + "\n")?)
    }

    /// Undoes what a command did to the files, if one has run.
    pub(super) async fn repair(&self, on_disk: &mut Overlay) -> Result<()> {
        if !self.needs_repair.load(Ordering::Relaxed) {
            return Ok(());
        }
        let index = self.slot.join("index");
        let job = |args: &[&str]| self.repo.git_in(&self.root, &index, args);
        let _ = fs::remove_file(self.slot.join("index.lock"));
        // This fails if a file differs, which the next step asks about.
        let _ = git::output(job(&["update-index", "-q", "--refresh"])).await;
        let listed = ["diff-files", "-z", "--name-only", "--ignore-submodules"];
        let listed = git::output(job(&listed)).await?;
        let changed: Vec<RepoPath> = git::paths(&listed)
            .filter(|path| self.files.contains(path) && !on_disk.contains_key(path))
            .collect();
        if !changed.is_empty() {
            let files = changed.iter().map(|path| path.under(&self.root));
            let times: Vec<_> = files.map(|file| (modified(&file), file)).collect();
            let mut restore = job(&["checkout-index", "--force", "-z", "--stdin"]);
            restore.input = Some(joined(&changed));
            git::output(restore).await?;
            for (before, file) in times {
                stamp(&file, before)?;
            }
        }

        let mut copied = self.copied.lock().await;
        let mut clean = job(&["clean", "-fdxq"]);
        let copies = copied.iter().take(500).map(|path| format!("/{path}"));
        for pattern in KEPT.map(String::from).into_iter().chain(copies) {
            clean.command.arg("-e").arg(pattern);
        }
        git::output(clean).await?;
        // They are compared with the user's again when they are next needed.
        copied.clear();

        for (path, text) in on_disk.iter_mut() {
            if read_file(&self.root, path)? != *text {
                *text = unknown();
            }
        }
        self.needs_repair.store(false, Ordering::Relaxed);
        Ok(())
    }
}

impl OverlayGuard<'_> {
    /// Says that a command is about to run. If it is cancelled, the next overlay repairs the files.
    pub fn expect_changes(&self) {
        self.checkout.needs_repair.store(true, Ordering::Relaxed);
    }

    pub async fn repair(mut self) -> Result<()> {
        self.checkout.repair(&mut self.on_disk).await
    }
}

fn joined<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for path in paths {
        bytes.extend(path.as_str().as_bytes());
        bytes.push(0);
    }
    bytes
}

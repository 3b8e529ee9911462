//! A checkout of the base outside the repository, where tools run on edited text.

mod commands;
mod mirror;
mod modes;
mod slots;
mod untracked;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::{self, File},
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use futures::future::join;

use crate::domain::text::{RepoPath, Text, list_some};
use crate::infra::config;
use crate::infra::fs::{read_file, set_executable, without_links, write_file};
use crate::infra::git::{self, Repo};

pub use slots::Idle;

/// The files that differ from the base.
pub type Overlay = BTreeMap<RepoPath, Text>;

pub struct Checkout {
    pub root: PathBuf,
    /// Tools keep their caches here, warm from one session to the next.
    pub cache: PathBuf,
    pub files: BTreeSet<RepoPath>,
    pub tree: String,
    repo: Repo,
    slot: PathBuf,
    submodules: Vec<RepoPath>,
    executables: BTreeSet<RepoPath>,
    ignored: tokio::sync::OnceCell<untracked::Ignored>,
    /// The untracked files and folders that are as the user has them.
    copied: tokio::sync::Mutex<BTreeSet<RepoPath>>,
    /// Whether a command may have changed any file.
    needs_repair: AtomicBool,
    /// A file is read into here before it is first overwritten.
    originals: parking_lot::Mutex<HashMap<RepoPath, Text>>,
    on_disk: tokio::sync::Mutex<Overlay>,
    _lock: File,
}

/// While this lives, the checkout holds one overlay.
pub struct OverlayGuard<'a> {
    checkout: &'a Checkout,
    on_disk: tokio::sync::MutexGuard<'a, Overlay>,
}

impl OverlayGuard<'_> {
    /// Notes that a tool may rewrite these files, so that the next overlay restores them.
    pub fn give_up(&mut self, files: &[RepoPath]) -> Result<()> {
        for path in files {
            self.checkout.base(path)?;
            self.on_disk.insert(path.clone(), unknown());
        }
        Ok(())
    }

    pub fn read_back(&mut self, path: &RepoPath) -> Result<Text> {
        let text = read_file(&self.checkout.root, path)?;
        self.on_disk.insert(path.clone(), text.clone());
        Ok(text)
    }
}

/// Stands for a file whose content on disk is not known.
fn unknown() -> Text {
    Text::new("\0unknown")
}

impl Checkout {
    /// Takes the repository's first checkout that no other process holds, and sets it to `tree`.
    pub async fn open(repo: &Repo, tree: &str) -> Result<Self> {
        let advice = || {
            format!(
                "cannot prepare a scratch checkout in {}; free some space or set XDG_CACHE_HOME",
                config::cache_dir().display()
            )
        };
        let (slot, lock) = slots::take(repo).with_context(advice)?;
        let root = slot.join("tree");
        let index = slot.join("index");
        let cache = slot.join("cache");
        // We hold the slot, so a lock on its index was left by a process that died.
        let _ = fs::remove_file(slot.join("index.lock"));
        let _ = fs::remove_dir_all(cache.join("pycache"));
        // Tools honour .gitignore only in a repository, and must not find one above this.
        [&cache, &root.join(".git/objects"), &root.join(".git/refs")]
            .into_iter()
            .try_for_each(fs::create_dir_all)
            .and_then(|()| fs::write(root.join(".git/HEAD"), "ref: refs/heads/main\n"))
            .with_context(advice)?;
        let run = async |args: &[&str]| {
            let mut job = repo.git_in(&root, &index, args);
            // If we are killed, the slot is not free until this has stopped writing to it.
            job.holds = Some(lock.try_clone()?);
            git::output(job).await
        };
        // A library's lock file is often untracked, and making it again needs the network. Our
        // copy of node_modules is slow to make. The slash keeps a link of that name from staying.
        let clean = ["clean", "-fdxq", "-e", "Cargo.lock", "-e", "node_modules/"];
        let clean = async || run(&clean).await;
        let compare = async || {
            // It fails if a file differs from the index. If none does, they need no second look.
            match run(&["update-index", "--refresh"]).await {
                Ok(_) => run(&["diff-index", "-z", "--name-only", "--cached", tree]).await,
                Err(_) => run(&["diff-index", "-z", "--name-only", tree]).await,
            }
        };
        let is_new = fs::read_dir(&root).is_ok_and(|entries| entries.count() == 1);
        let inspect = async {
            if !index.exists() {
                return None;
            }
            let (changed, cleaned) = join(compare(), clean()).await;
            cleaned.and(changed).ok()
        };
        let (listing, changed) = join(repo.listing(tree), inspect).await;
        let listing = listing?;
        // git would leave an unchanged file with the line ends that it was checked out with.
        let record = slot.join("conversions");
        let conversions = repo.conversions(&listing).await.to_string();
        let changed = if fs::read_to_string(&record).is_ok_and(|last| last == conversions) {
            changed
        } else {
            None
        };
        if changed.is_none() {
            let _ = fs::remove_file(&index);
            fs::write(record, conversions).with_context(advice)?;
        }
        let replaced: Vec<_> = git::paths(changed.as_deref().unwrap_or_default())
            .map(|path| path.under(&root))
            .map(|file| (modified(&file), file))
            .collect();
        if changed.as_ref().is_none_or(|changed| !changed.is_empty()) {
            run(&[
                "-c",
                "checkout.workers=0",
                "read-tree",
                "--reset",
                "-u",
                tree,
            ])
            .await
            .with_context(advice)?;
        }
        if changed.is_none() && !is_new {
            clean().await.with_context(advice)?;
        }
        for (before, file) in replaced
            .iter()
            .filter(|(_, file)| file.is_file() && !file.is_symlink())
        {
            stamp(file, *before).with_context(advice)?;
        }
        for link in listing.links() {
            mirror::confine(&root, &link.under(&root)).with_context(advice)?;
        }
        Ok(Self {
            files: listing.files(),
            submodules: listing.submodules().collect(),
            executables: listing.executables(),
            tree: tree.to_owned(),
            repo: repo.clone(),
            root,
            cache,
            slot,
            ignored: Default::default(),
            copied: Default::default(),
            needs_repair: AtomicBool::new(false),
            originals: Default::default(),
            on_disk: Default::default(),
            _lock: lock,
        })
    }

    /// What may be why a tool fails here, though it works in the user's checkout. It reads on from
    /// the tool's own words, and is mostly empty.
    pub fn failure_hint(&self) -> String {
        match list_some(&self.submodules, 3) {
            none if none.is_empty() => none,
            names => format!(" (the tools see submodules as empty folders: {names})"),
        }
    }

    /// A file's bytes on the base, as checked out.
    pub fn base(&self, path: &RepoPath) -> Result<Text> {
        let mut originals = self.originals.lock();
        if let Some(text) = originals.get(path) {
            return Ok(text.clone());
        }
        if !self.files.contains(path) {
            return Ok(Text::absent());
        }
        let text = read_file(&self.root, path)?;
        anyhow::ensure!(
            text.exists(),
            "{path} has gone from the scratch checkout; run again"
        );
        originals.insert(path.clone(), text.clone());
        Ok(text)
    }

    /// A file's bytes under an overlay.
    pub fn text(&self, overlay: &Overlay, path: &RepoPath) -> Result<Text> {
        overlay
            .get(path)
            .map_or_else(|| self.base(path), |text| Ok(text.clone()))
    }

    /// Tools find no config in a checkout that was deleted, and would pass anything.
    pub fn ensure_present(&self) -> Result<()> {
        anyhow::ensure!(
            self.slot.join("conversions").is_file() && self.root.join(".git").is_dir(),
            "the scratch checkout in {} was deleted while it was in use; run again",
            self.slot.display()
        );
        Ok(())
    }

    /// Waits its turn, and makes the checkout the base plus this overlay.
    pub async fn apply_overlay(&self, overlay: &Overlay) -> Result<OverlayGuard<'_>> {
        let mut on_disk = self.on_disk.lock().await;
        self.ensure_present()?;
        self.repair(&mut on_disk).await?;
        let paths: BTreeSet<RepoPath> = on_disk.keys().chain(overlay.keys()).cloned().collect();
        for path in paths {
            let now = self.text(&on_disk, &path)?;
            let wanted = self.text(overlay, &path)?;
            if now != wanted {
                let file = path.under(&self.root);
                let before = modified(&file);
                // If the write fails halfway, the next overlay must write this file again.
                on_disk.insert(path.clone(), unknown());
                if before.is_some() && wanted.exists() {
                    overwrite(&without_links(&self.root, &path)?, &wanted)
                        .with_context(|| format!("cannot write {}", file.display()))?
                } else {
                    write_file(&self.root, &path, &wanted)?;
                    // A file that an earlier overlay deleted comes back with its mode.
                    if wanted.exists() && self.executables.contains(&path) {
                        set_executable(&file, true)?;
                    }
                }
                if wanted.exists() {
                    stamp(&file, before)
                        .with_context(|| format!("cannot write {}", file.display()))?;
                }
            }
            if overlay.contains_key(&path) {
                on_disk.insert(path, wanted)
            } else {
                on_disk.remove(&path)
            };
        }
        Ok(OverlayGuard {
            checkout: self,
            on_disk,
        })
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|meta| meta.modified()).ok()
}

/// Gives a rewritten file a later whole second than it had. mypy's cache and `.pyc` files miss
/// an edit of the same size within one second.
fn stamp(file: &Path, before: Option<SystemTime>) -> std::io::Result<()> {
    let seconds = before
        .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok())
        .map_or(0, |age| age.as_secs());
    let next_second = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds + 1);
    File::options()
        .write(true)
        .open(file)?
        .set_modified(SystemTime::now().max(next_second))
}

/// ext4 flushes a file that is emptied and written again, which takes longer than the tools do.
fn overwrite(file: &std::path::Path, text: &Text) -> std::io::Result<()> {
    let mut file = File::options().write(true).open(file)?;
    std::io::Write::write_all(&mut file, text.bytes())?;
    file.set_len(text.bytes().len() as u64)
}

//! The cache holds a folder for each repository, and in it a numbered slot for each fixdeck at work.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::domain::id::digest;
use crate::infra::config;
use crate::infra::git::Repo;

const MAX_SLOTS: usize = 64;
const LOCK: &str = "lock";
/// Holds the repositories that were fetched for a review.
const CLONES: &str = "clones";

/// The repository's first slot that no other process holds, and its lock.
pub fn take(repo: &Repo) -> io::Result<(PathBuf, File)> {
    let name = digest([repo.root.as_os_str().as_encoded_bytes()]);
    let home = config::cache_dir().join(format!("{name:016x}"));
    fs::create_dir_all(config::cache_dir())?;
    let gate = lock_file(&config::cache_dir())?;
    gate.lock_shared()?;
    for number in 0..MAX_SLOTS {
        let slot = home.join(number.to_string());
        fs::create_dir_all(&slot)?;
        if let Some(lock) = try_lock(&slot)? {
            return Ok((plain(slot.canonicalize()?), lock));
        }
    }
    Err(io::Error::other(format!(
        "{MAX_SLOTS} other fixdecks are using this repository"
    )))
}

/// Windows' canonical paths start with `\\?\`, which git and most tools do not take.
fn plain(path: PathBuf) -> PathBuf {
    let on_a_drive = (path.to_str())
        .and_then(|path| path.strip_prefix(r"\\?\"))
        .filter(|rest| cfg!(windows) && rest.get(1..2) == Some(":"));
    on_a_drive.map_or(path.clone(), PathBuf::from)
}

fn lock_file(folder: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    options.open(folder.join(LOCK))
}

fn try_lock(slot: &Path) -> io::Result<Option<File>> {
    let lock = lock_file(slot)?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// The slots that nobody holds. While this lives, nobody takes one.
#[derive(Default)]
pub struct Idle {
    pub slots: Vec<PathBuf>,
    pub bytes: u64,
    pub in_use: usize,
    _gate: Option<File>,
}

impl Idle {
    pub fn find() -> Result<Self> {
        let cache = config::cache_dir();
        let find = || -> io::Result<Self> {
            let gate = lock_file(&cache)?;
            gate.lock()?;
            let mut idle = Self {
                _gate: Some(gate),
                ..Self::default()
            };
            let clones = cache.join(CLONES);
            let homes = folders_in(&cache).filter(|home| *home != clones);
            let slots = homes.flat_map(|home| folders_in(&home));
            for slot in slots.filter(|slot| slot.join(LOCK).is_file()) {
                if try_lock(&slot)?.is_some() {
                    idle.slots.push(slot);
                } else {
                    idle.in_use += 1;
                }
            }
            // A clone has no lock, so any fixdeck that is at work may be using it.
            if idle.in_use == 0 {
                idle.slots.extend(folders_in(&clones));
            }
            idle.bytes = idle.slots.iter().map(|slot| size_of(slot)).sum();
            Ok(idle)
        };
        if !cache.exists() {
            return Ok(Self::default());
        }
        find().with_context(|| format!("cannot clean {}; check its permissions", cache.display()))
    }

    pub fn remove(&self) -> Result<()> {
        for slot in &self.slots {
            // The lock goes last, so that a slot which is half removed is found again.
            folders_in(slot)
                .chain([slot.clone()])
                .try_for_each(fs::remove_dir_all)
                .with_context(|| {
                    format!("cannot remove {}; check its permissions", slot.display())
                })?;
            // This fails while the repository has another slot.
            let _ = slot.parent().map(fs::remove_dir);
        }
        Ok(())
    }
}

/// Links to folders are not among them.
fn folders_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
}

fn size_of(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(meta) if meta.is_dir() => size_of(&entry.path()),
        meta => meta.map_or(0, |meta| meta.len()),
    };
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(size)
        .sum()
}

//! A checkout of the base outside the repository, where tools run on edited text.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail};

use crate::{
    config,
    git::{self, Repo},
    text::{RepoPath, Text, id::digest},
};

const MOST_FILE_BYTES: u64 = 64 << 20;

/// The files that differ from the base.
pub type Overlay = BTreeMap<RepoPath, Text>;

pub struct Checkout {
    pub root: PathBuf,
    /// Tools keep their caches here, warm from one session to the next.
    pub cache: PathBuf,
    pub files: BTreeSet<RepoPath>,
    /// A file is read into here before it is first overwritten.
    originals: std::sync::Mutex<HashMap<RepoPath, Text>>,
    on_disk: tokio::sync::Mutex<Overlay>,
    _lock: File,
}

/// While this lives, the checkout holds one overlay.
pub struct Laid<'a> {
    checkout: &'a Checkout,
    on_disk: tokio::sync::MutexGuard<'a, Overlay>,
}

impl Laid<'_> {
    /// Notes that a tool may rewrite these files, so that the next overlay restores them.
    pub fn give_up(&mut self, files: &[RepoPath]) -> Result<()> {
        for path in files {
            self.checkout.base(path)?;
            self.on_disk.insert(path.clone(), unknown());
        }
        Ok(())
    }

    pub fn read_back(&mut self, path: &RepoPath) -> Result<Text> {
        let file = path.under(&self.checkout.root);
        let text =
            Text::new(fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?);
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
        let home = config::cache_dir().join(format!(
            "{:016x}",
            digest([repo.root.as_os_str().as_encoded_bytes()])
        ));
        let advice = || {
            format!(
                "cannot prepare a scratch checkout in {}; free some space or set XDG_CACHE_HOME",
                home.display()
            )
        };
        let (slot, lock) = free_slot(&home).with_context(advice)?;
        let (root, index, cache) = (slot.join("tree"), slot.join("index"), slot.join("cache"));
        // We hold the slot, so a lock on its index was left by a process that died.
        let _ = fs::remove_file(slot.join("index.lock"));
        let _ = fs::remove_dir_all(cache.join("pycache"));
        fs::create_dir_all(&root)
            .and_then(|()| fs::create_dir_all(&cache))
            .with_context(advice)?;
        if !root.join(".git/HEAD").exists() {
            // Tools honour .gitignore only in a repository, and must not find one above this.
            git::output(git::job(&root, &["init", "-q", "--template="])).await?;
        }
        let run = async |args: &[&str]| git::output(repo.git_in(&root, &index, args)).await;
        let mut replaced = Vec::new();
        if index.exists() {
            let _ = run(&["update-index", "-q", "--refresh"]).await;
            match run(&["diff-index", "-z", "--name-only", tree]).await {
                Ok(changed) => replaced.extend(
                    git::paths(&changed)
                        .map(|path| path.under(&root))
                        .map(|file| (modified(&file), file)),
                ),
                Err(_) => fs::remove_file(&index).with_context(advice)?,
            }
        }
        run(&["read-tree", "--reset", "-u", tree])
            .await
            .with_context(advice)?;
        // A library's lock file is often untracked, and making it again needs the network.
        run(&["clean", "-fdxq", "-e", "Cargo.lock"])
            .await
            .with_context(advice)?;
        for (before, file) in replaced
            .iter()
            .filter(|(_, file)| file.is_file() && !file.is_symlink())
        {
            stamp(file, *before).with_context(advice)?;
        }
        Ok(Self {
            files: repo.files(tree).await?,
            root,
            cache,
            originals: Default::default(),
            on_disk: Default::default(),
            _lock: lock,
        })
    }

    /// A file's bytes on the base, as checked out.
    pub fn base(&self, path: &RepoPath) -> Result<Text> {
        let mut originals = self
            .originals
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        if let Some(text) = originals.get(path) {
            return Ok(text.clone());
        }
        if !self.files.contains(path) {
            return Ok(Text::absent());
        }
        let file = path.under(&self.root);
        if file
            .metadata()
            .is_ok_and(|meta| meta.len() > MOST_FILE_BYTES)
        {
            bail!("{path} is larger than 64 MiB; exclude it in the tool's own config");
        }
        let text =
            Text::new(fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?);
        originals.insert(path.clone(), text.clone());
        Ok(text)
    }

    /// A file's bytes under an overlay.
    pub fn text(&self, overlay: &Overlay, path: &RepoPath) -> Result<Text> {
        overlay
            .get(path)
            .map_or_else(|| self.base(path), |text| Ok(text.clone()))
    }

    /// Waits its turn, and makes the checkout the base plus this overlay.
    pub async fn lay(&self, overlay: &Overlay) -> Result<Laid<'_>> {
        let mut on_disk = self.on_disk.lock().await;
        let paths: BTreeSet<RepoPath> = on_disk.keys().chain(overlay.keys()).cloned().collect();
        for path in paths {
            let (now, wanted) = (self.text(&on_disk, &path)?, self.text(overlay, &path)?);
            if now != wanted {
                let file = path.under(&self.root);
                let before = modified(&file);
                // If the write fails halfway, the next overlay must write this file again.
                on_disk.insert(path.clone(), unknown());
                write_file(&self.root, &path, &wanted)?;
                if wanted.exists() {
                    stamp(&file, before)
                        .with_context(|| format!("cannot write {}", file.display()))?;
                }
            }
            match overlay.contains_key(&path) {
                true => on_disk.insert(path, wanted),
                false => on_disk.remove(&path),
            };
        }
        Ok(Laid {
            checkout: self,
            on_disk,
        })
    }
}

/// Where a path is below a folder, unless a symbolic link would lead it elsewhere.
pub fn without_links(root: &Path, path: &RepoPath) -> Result<PathBuf> {
    let file = path.under(root);
    if let Some(link) = file
        .ancestors()
        .take_while(|part| *part != root)
        .find(|part| part.is_symlink())
    {
        bail!(
            "{} is a symbolic link, and fixdeck does not follow those",
            link.display()
        );
    }
    Ok(file)
}

/// Writes, creates or removes a file below a folder of ours.
pub fn write_file(root: &Path, path: &RepoPath, text: &Text) -> Result<()> {
    let file = without_links(root, path)?;
    let written = match text.exists() {
        true => fs::create_dir_all(root.join(path.folder()))
            .and_then(|()| fs::write(&file, text.bytes())),
        false if file.exists() => fs::remove_file(&file),
        false => Ok(()),
    };
    written.with_context(|| format!("cannot write {}", file.display()))
}

#[cfg(unix)]
pub fn is_executable(file: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    file.metadata()
        .is_ok_and(|meta| meta.permissions().mode() & 0o100 != 0)
}

#[cfg(unix)]
pub fn set_executable(file: &Path, executable: bool) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let set = |mode: u32| {
        fs::set_permissions(
            file,
            PermissionsExt::from_mode(if executable {
                mode | (mode & 0o444) >> 2
            } else {
                mode & !0o111
            }),
        )
    };
    file.metadata()
        .and_then(|meta| set(meta.permissions().mode()))
        .with_context(|| format!("cannot change the mode of {}", file.display()))
}

#[cfg(not(unix))]
pub fn is_executable(_: &Path) -> bool {
    false
}

#[cfg(not(unix))]
pub fn set_executable(_: &Path, _: bool) -> Result<()> {
    Ok(())
}

fn free_slot(home: &Path) -> std::io::Result<(PathBuf, File)> {
    for number in 0..64 {
        let slot = home.join(number.to_string());
        fs::create_dir_all(&slot)?;
        let lock = File::create(slot.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => return Ok((slot.canonicalize()?, lock)),
            Err(fs::TryLockError::WouldBlock) => {}
            Err(fs::TryLockError::Error(error)) => return Err(error),
        }
    }
    Err(std::io::Error::other(
        "64 other fixdecks are using this repository",
    ))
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

//! Copies the user's untracked files into a checkout. A link would let a tool write to theirs.

use std::{
    collections::HashSet,
    fs, io,
    path::{Component, Path, PathBuf},
};

/// Links that lead out of the repository are followed, and may form a circle.
const MAX_DEPTH: usize = 64;

pub struct Mirror {
    /// The user's checkout, and ours.
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Mirror {
    /// Makes our file or folder at this path equal to the user's. Files that have the same size
    /// and time already are left alone.
    pub fn sync(&self, path: &str) -> io::Result<()> {
        let source = self.from.join(path);
        let copy = self.to.join(path);
        let through_a_link = copy
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.to)
            .any(Path::is_symlink);
        if through_a_link {
            return Ok(());
        }
        let Ok(source) = source.canonicalize() else {
            return remove(&copy);
        };
        if let Some(folder) = copy.parent() {
            fs::create_dir_all(folder)?;
        }
        let walk = Walk {
            mirror: self,
            repository: self.from.canonicalize()?,
            top: (&source, &copy),
        };
        walk.copy(&source, &copy, 0)
    }
}

struct Walk<'a> {
    mirror: &'a Mirror,
    repository: PathBuf,
    /// What is being copied, with its links resolved, and where to.
    top: (&'a Path, &'a Path),
}

impl Walk<'_> {
    fn copy(&self, source: &Path, copy: &Path, depth: usize) -> io::Result<()> {
        let meta = source.symlink_metadata()?;
        let existing = copy.symlink_metadata().ok();
        if meta.is_symlink() {
            return self.copy_link(source, copy, depth);
        }
        if meta.is_dir() && depth < MAX_DEPTH {
            if !existing.is_some_and(|existing| existing.is_dir()) {
                remove(copy)?;
                fs::create_dir(copy)?;
            }
            return self.copy_folder(source, copy, depth);
        }
        let is_same = existing.is_some_and(|existing| {
            existing.is_file()
                && existing.len() == meta.len()
                && existing.modified().ok() == meta.modified().ok()
        });
        if is_same {
            return Ok(());
        }
        remove(copy)?;
        if meta.is_file() {
            fs::copy(source, copy)?;
            let file = fs::File::options()
                .write(cfg!(windows))
                .read(true)
                .open(copy)?;
            file.set_modified(meta.modified()?)?;
        }
        Ok(())
    }

    fn copy_folder(&self, source: &Path, copy: &Path, depth: usize) -> io::Result<()> {
        let mut names = HashSet::new();
        for entry in fs::read_dir(source)? {
            let name = entry?.file_name();
            if name != ".git" {
                self.copy(&source.join(&name), &copy.join(&name), depth + 1)?;
                names.insert(name);
            }
        }
        for entry in fs::read_dir(copy)? {
            let entry = entry?;
            if !names.contains(&entry.file_name()) {
                remove(&entry.path())?;
            }
        }
        Ok(())
    }

    /// A link within the repository leads to the same place in our checkout, so a workspace's
    /// packages see each other's edits. What lies outside is copied.
    fn copy_link(&self, source: &Path, copy: &Path, depth: usize) -> io::Result<()> {
        let Ok(target) = source.canonicalize() else {
            return remove(copy);
        };
        let inside = if let Ok(below) = target.strip_prefix(self.top.0) {
            self.top.1.join(below)
        } else if let Ok(below) = target.strip_prefix(&self.repository) {
            self.mirror.to.join(below)
        } else if source.starts_with(&target) || self.repository.starts_with(&target) {
            return remove(copy);
        } else {
            return self.copy(&target, copy, depth + 1);
        };
        if fs::read_link(copy).is_ok_and(|known| known == inside) {
            return Ok(());
        }
        remove(copy)?;
        link(&inside, copy, &target)
    }
}

/// Never follows a link.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(meta) if meta.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path).or_else(|_| fs::remove_dir(path)),
        Err(_) => Ok(()),
    }
}

#[cfg(unix)]
fn link(target: &Path, link: &Path, _original: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// A symbolic link takes a privilege there. A junction takes none, but only leads to a folder.
#[cfg(windows)]
fn link(target: &Path, link: &Path, original: &Path) -> io::Result<()> {
    if original.is_dir() {
        return junction::create(target, link);
    }
    fs::copy(original, link)?;
    Ok(())
}

/// A tool would write through a committed link that leads out of the checkout. So one to a file
/// becomes a copy, since it may be a shared config, and any other goes.
pub fn confine(root: &Path, link: &Path) -> io::Result<()> {
    let root = root.canonicalize()?;
    let Ok(written) = fs::read_link(link) else {
        return Ok(());
    };
    let target = match link.canonicalize() {
        Ok(target) => target,
        // Writing to a link that leads nowhere creates its target.
        Err(_) => resolve_missing(&link.with_file_name(written)),
    };
    if target.starts_with(&root) {
        return Ok(());
    }
    remove(link)?;
    let is_small = |meta: fs::Metadata| meta.is_file() && (1..1 << 20).contains(&meta.len());
    if target.metadata().is_ok_and(is_small) {
        // One that cannot be read is as good as gone.
        let _ = fs::copy(target, link);
    }
    Ok(())
}

/// As `canonicalize`, for a path whose last parts do not exist.
fn resolve_missing(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}

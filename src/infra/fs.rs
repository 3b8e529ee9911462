//! Reads and writes files below a folder, and never through a symbolic link.

use std::{
    fs,
    io::ErrorKind::{NotADirectory, NotFound},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use crate::domain::text::{RepoPath, Text};

const MAX_FILE_BYTES: u64 = 64 << 20;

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

/// A file's bytes. Where there is no regular file, the text is absent.
pub fn read_file(root: &Path, path: &RepoPath) -> Result<Text> {
    let file = without_links(root, path)?;
    let cannot = || format!("cannot read {}", file.display());
    match file.metadata() {
        Ok(meta) if meta.len() > MAX_FILE_BYTES => bail!(
            "{path} is past the limit of 64 MiB for a file; exclude it in the tool's own config"
        ),
        Ok(meta) if meta.is_file() => Ok(Text::new(fs::read(&file).with_context(cannot)?)),
        Err(error) if !matches!(error.kind(), NotFound | NotADirectory) => {
            Err(error).with_context(cannot)
        }
        _ => Ok(Text::absent()),
    }
}

/// Writes, creates or removes a file below a folder of ours.
pub fn write_file(root: &Path, path: &RepoPath, text: &Text) -> Result<()> {
    let file = without_links(root, path)?;
    let written = if text.exists() {
        fs::create_dir_all(root.join(path.folder())).and_then(|()| fs::write(&file, text.bytes()))
    } else if file.exists() {
        fs::remove_file(&file)
    } else {
        Ok(())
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

/// Gives a new file the permissions of the one that it will replace, and its owner if we may.
pub fn inherit(new: &fs::File, old: &fs::Metadata) -> std::io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(new, Some(old.uid()), None);
        let _ = fchown(new, None, Some(old.gid()));
    }
    new.set_permissions(old.permissions())
}

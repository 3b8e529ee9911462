//! Writes the approved edits to the working tree: the one place where the user's files change.

use std::{
    collections::HashSet,
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use tempfile::TempPath;

use super::Checked;
use crate::app::workspace::Workspace;
use crate::domain::backlog::Backlog;
use crate::domain::id::EditId;
use crate::domain::text::{ContentId, RepoPath, Text, list_some};
use crate::infra::fs::{inherit, is_executable, read_file, set_executable};

/// One file's way from what is on disk to what is wanted.
struct Rewrite<'a> {
    path: &'a RepoPath,
    file: PathBuf,
    base: ContentId,
    on_disk: ContentId,
    wanted: Text,
    executable: Option<bool>,
}

const APPLIED: &str = "applied edits";

/// The approved edits that the last apply wrote, and that are not committed or undone. To apply
/// some others must not take them out again.
pub(super) fn in_the_working_tree(
    workspace: &Workspace,
    backlog: &Backlog,
) -> Result<HashSet<EditId>> {
    let applied: HashSet<EditId> = workspace.store.meta(APPLIED)?.unwrap_or_default();
    let mut there = HashSet::new();
    for edit in backlog
        .approved_edits()
        .filter(|edit| applied.contains(&edit.id))
    {
        if read_file(&workspace.repo.root, &edit.path)?.id() != edit.base {
            there.insert(edit.id);
        }
    }
    Ok(there)
}

/// Writes every file or none. Returns those that it changed.
pub fn apply(workspace: &Workspace, checked: &Checked, force: bool) -> Result<Vec<RepoPath>> {
    let preview = checked.permit(force)?;
    let root = &workspace.repo.root;
    let store = &workspace.store;
    let _lock = store.lock("apply", "fixdeck apply")?;
    let mut rewrites = Vec::new();
    let mut refused = Vec::new();
    let modes = &preview.modes;
    for (path, _, wanted) in &preview.files {
        let base = workspace.checker.checkout.base(path)?;
        let on_disk = read_file(root, path)?;
        let as_on_disk = line_ends(&base, &on_disk);
        let rewrite = Rewrite {
            path,
            file: path.under(root),
            base: base.id(),
            on_disk: on_disk.id(),
            wanted: as_on_disk(wanted),
            executable: modes.get(path).copied(),
        };
        let mode_is_right = (rewrite.executable).is_none_or(|x| x == is_executable(&rewrite.file));
        if on_disk == rewrite.wanted && mode_is_right {
            continue;
        }
        let mut is_ours = on_disk == as_on_disk(&base);
        for (key, _) in rewrite.records() {
            is_ours |= store.meta(&key)? == Some((rewrite.base, rewrite.on_disk));
        }
        if is_ours {
            rewrites.push(rewrite)
        } else {
            refused.push(path)
        }
    }
    if !refused.is_empty() {
        bail!(
            "{} changed since the edits were made, so nothing was written; commit or stash your \
             changes, or decide again with `fixdeck --worktree`",
            list_some(refused, 5)
        );
    }
    // Every new file is complete before the first takes an old one's place. They wait in git's
    // folder, where a kill leaves no litter among the user's files.
    let waiting = workspace.repo.git_dir.join("fixdeck/applying");
    let _ = fs::remove_dir_all(&waiting);
    let prepare = |rewrite: &Rewrite| {
        let ready = rewrite
            .check_folder()
            .and_then(|()| rewrite.write_in(&waiting));
        ready.with_context(|| {
            format!(
                "cannot write {}, so nothing was written; check its folder's permissions and the \
                 disk's free space",
                rewrite.path
            )
        })
    };
    let ready = rewrites.iter().map(prepare).collect::<Result<Vec<_>>>()?;
    store.set_meta(APPLIED, &preview.edit_ids())?;
    store.set_metas(rewrites.iter().flat_map(Rewrite::records))?;
    for (rewrite, new) in rewrites.iter().zip(ready) {
        rewrite.place(new).with_context(|| {
            format!(
                "cannot replace {}; run `fixdeck apply` again for the rest",
                rewrite.path
            )
        })?;
    }
    store.mark_delivered(preview.edits.iter().map(|edit| edit.id))?;
    Ok(rewrites
        .iter()
        .map(|rewrite| rewrite.path.clone())
        .collect())
}

impl Rewrite<'_> {
    /// The two contents that the file can have after this apply, whether or not it is cut short.
    /// A later apply may build on either.
    fn records(&self) -> [(String, (ContentId, ContentId)); 2] {
        [("applied", self.wanted.id()), ("replaced", self.on_disk)]
            .map(|(kind, content)| (format!("{kind}:{}", self.path), (self.base, content)))
    }

    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// Whether a file can be put there, tried with one that has no name.
    fn check_folder(&self) -> Result<()> {
        anyhow::ensure!(!self.file.is_dir(), "it is a folder");
        let nearest = self.folder().ancestors().find(|folder| folder.exists());
        if let Some(folder) = nearest {
            tempfile::tempfile_in(folder)?;
        }
        Ok(())
    }

    fn write_in(&self, folder: &Path) -> Result<TempPath> {
        fs::create_dir_all(folder)?;
        let mut new = tempfile::Builder::new()
            .prefix(".fixdeck-")
            .make_in(folder, |name| fs::File::create_new(name))?;
        new.write_all(self.wanted.bytes())?;
        if let Ok(old) = self.file.metadata() {
            inherit(new.as_file(), &old)?;
        }
        if let Some(executable) = self.executable {
            set_executable(new.path(), executable)?;
        }
        new.as_file().sync_all()?;
        Ok(new.into_temp_path())
    }

    fn place(&self, new: TempPath) -> Result<()> {
        if !self.wanted.exists() {
            return Ok(fs::remove_file(&self.file)?);
        }
        fs::create_dir_all(self.folder())?;
        match new.persist(&self.file) {
            Err(failed) if failed.error.kind() == ErrorKind::CrossesDevices => {
                Ok(self.write_in(self.folder())?.persist(&self.file)?)
            }
            placed => Ok(placed?),
        }
    }
}

/// Under `core.autocrlf` or `text=auto`, a file that git calls unchanged can have other line ends
/// than a fresh checkout gives it. This turns a text of the checkout's kind into one of the disk's.
fn line_ends(base: &Text, on_disk: &Text) -> impl Fn(&Text) -> Text + use<> {
    let uniform = |text: &Text| {
        let count = |end: &str| memchr::memmem::find_iter(text.bytes(), end).count();
        match (count("\r\n"), count("\n")) {
            (0, 1..) => Some("\n"),
            (crlf @ 1.., all) if crlf == all => Some("\r\n"),
            _ => None,
        }
    };
    let change = uniform(base).zip(uniform(on_disk));
    move |text| match change {
        Some((from, to)) if from != to && text.exists() => {
            let lines = text.bytes().split_inclusive(|&byte| byte == b'\n');
            let parts = lines.flat_map(|line| match line.strip_suffix(from.as_bytes()) {
                Some(content) => [content, to.as_bytes()],
                None => [line, &[]],
            });
            Text::new(parts.collect::<Vec<_>>().concat())
        }
        _ => text.clone(),
    }
}

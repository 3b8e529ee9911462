//! Writes the approved edits to the working tree: the one place where the user's files change.

use std::{fs, io::Write};

use anyhow::{Context, Result, bail};

use super::finish::finish;
use crate::{
    edit::Stack,
    scratch::{is_executable, set_executable, without_links},
    text::{RepoPath, Text, some_of},
    workspace::{Outdated, Workspace},
};

/// Writes every file or none. Returns those that it changed.
pub async fn apply(
    workspace: &Workspace,
    stacks: &[Stack],
    outdated: &Outdated,
) -> Result<Vec<RepoPath>> {
    let finished = finish(&workspace.checker, stacks).await?;
    let mut refused: Vec<&RepoPath> = outdated.paths.iter().collect();
    let (mut writes, modes) = (Vec::new(), super::modes(stacks));
    for (path, wanted) in &finished.files {
        let file = without_links(&workspace.repo.root, path)?;
        let on_disk = match fs::read(&file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Text::absent(),
            read => Text::new(read.with_context(|| format!("cannot read {path}"))?),
        };
        let written_before = || {
            Ok::<_, anyhow::Error>(
                workspace.store.meta(&applied_key(path))?
                    == Some((workspace.checker.checkout.base(path)?.id(), on_disk.id())),
            )
        };
        match on_disk == workspace.checker.checkout.base(path)? || written_before()? {
            _ if on_disk == *wanted
                && modes
                    .get(path)
                    .is_none_or(|executable| *executable == is_executable(&file)) => {}
            true => writes.push((path, file, wanted)),
            false => refused.push(path),
        }
    }
    if !refused.is_empty() {
        bail!(
            "{} changed since the edits were made, so nothing was written; commit or stash your changes, or decide again with `fixdeck --worktree`",
            some_of(refused, 5)
        );
    }
    // Every new file is complete before the first takes an old one's place.
    let mut ready = Vec::new();
    for (path, file, text) in &writes {
        let prepare = || -> Result<_> {
            let folder = workspace.repo.root.join(path.folder());
            fs::create_dir_all(&folder)?;
            let mut new = tempfile::Builder::new()
                .prefix(".fixdeck-")
                .make_in(folder, |name| fs::File::create_new(name))?;
            new.write_all(text.bytes())?;
            if let Ok(old) = file.metadata() {
                new.as_file().set_permissions(old.permissions())?;
            }
            modes
                .get(path)
                .into_iter()
                .try_for_each(|executable| set_executable(new.path(), *executable))?;
            new.as_file().sync_all()?;
            Ok(new.into_temp_path())
        };
        ready.push(
            prepare().with_context(|| format!("cannot write {path}, so nothing was written"))?,
        );
    }
    for ((path, file, text), new) in writes.iter().zip(ready) {
        workspace.store.set_meta(
            &applied_key(path),
            &(workspace.checker.checkout.base(path)?.id(), text.id()),
        )?;
        let placed = if text.exists() {
            new.persist(file).map_err(|error| error.error)
        } else {
            fs::remove_file(file)
        };
        placed.with_context(|| {
            format!("cannot replace {path}; run `fixdeck apply` again for the rest")
        })?;
    }
    workspace.store.mark_settled(
        stacks
            .iter()
            .flat_map(|stack| &stack.edits)
            .map(|edit| edit.id),
    )?;
    Ok(writes.into_iter().map(|(path, ..)| path.clone()).collect())
}

/// Where the base and the result of the last apply are kept, so that it can be built on.
fn applied_key(path: &RepoPath) -> String {
    format!("applied:{path}")
}

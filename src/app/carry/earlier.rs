//! Finds, in git, the version of a file that an edit was made for.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use anyhow::Result;

use crate::app::workspace::Workspace;
use crate::domain::edit::FileEdit;
use crate::domain::text::{ContentId, RepoPath, Text};
use crate::infra::git;

pub struct Version {
    pub text: Text,
    /// The file's name now, which is another if it was renamed.
    pub path: RepoPath,
}

pub type Versions = HashMap<(RepoPath, ContentId), Version>;

pub async fn versions(workspace: &Workspace, edits: &[Arc<FileEdit>]) -> Result<Versions> {
    let repo = &workspace.repo;
    let checkout = &workspace.checker.checkout;
    let trees = workspace.earlier_trees()?;
    let mut wanted: Vec<(&RepoPath, ContentId)> =
        edits.iter().map(|edit| (&edit.path, edit.base)).collect();
    wanted.sort();
    wanted.dedup();
    let mut found = Versions::new();
    let mut renames = HashMap::new();
    for (path, content) in wanted {
        let mut version = Version {
            text: Text::absent(),
            path: path.clone(),
        };
        if content != version.text.id() {
            let Some((tree, text)) = search(workspace, &trees, path, content).await else {
                continue;
            };
            version.text = text;
            if !checkout.files.contains(path) {
                let new_names = match renames.entry(tree) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(slot) => {
                        let all = repo.renames(slot.key(), &workspace.base.tree).await?;
                        slot.insert(all)
                    }
                };
                if let Some((new, _)) = new_names.iter().find(|(_, old)| *old == path) {
                    version.path = new.clone();
                }
            }
        }
        found.insert((path.clone(), content), version);
    }
    Ok(found)
}

/// Looks in the trees that decisions were made on, and then in the file's history.
async fn search(
    workspace: &Workspace,
    trees: &[String],
    path: &RepoPath,
    content: ContentId,
) -> Option<(String, Text)> {
    let repo = &workspace.repo;
    let find_in = async |trees: &[String]| {
        for tree in trees {
            let read = repo.git(&["cat-file", "--filters", &format!("{tree}:{path}")]);
            if let Ok(text) = git::output(read).await.map(Text::new)
                && text.id() == content
            {
                return Some((tree.clone(), text));
            }
        }
        None
    };
    if let Some(found) = find_in(trees).await {
        return Some(found);
    }
    let log = [
        "log",
        "--all",
        "--reflog",
        "-n",
        "40",
        "--format=%T",
        "--",
        path.as_str(),
    ];
    let history: Vec<String> = repo.ask(&log).await?.lines().map(String::from).collect();
    find_in(&history).await
}

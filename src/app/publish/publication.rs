//! The record of what has been pushed from a local branch, and what a new push would take from it.

use std::collections::HashSet;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::remote::PushTarget;
use super::{Preview, Share};
use crate::app::workspace::Workspace;
use crate::domain::edit::FileEdit;
use crate::domain::id::EditId;
use crate::domain::signal::SignalId;
use crate::domain::text::{count, list_some};
use crate::infra::forge::Forge;
use crate::infra::git::remote::Remote;
use crate::infra::git::{self, Repo};

/// What has been published from one local branch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Publication {
    pub branch: String,
    /// The commit that it builds on.
    pub base: String,
    /// Names the trees and messages of the last entry in `tips`.
    pub content: String,
    /// Every commit that we have meant to push. Any other on the branch is someone else's.
    pub tips: Vec<String>,
    pub number: Option<u64>,
    pub title: String,
    /// The edits of the last push.
    #[serde(default)]
    pub edits: Vec<Pushed>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pushed {
    pub edit: EditId,
    signal: SignalId,
    label: String,
}

impl Pushed {
    pub fn new(edit: &FileEdit) -> Self {
        Self {
            edit: edit.id,
            signal: edit.first_target().id,
            label: edit.label(),
        }
    }
}

pub async fn key(repo: &Repo, remote: &Remote, share: &Share) -> String {
    let branch = repo.branch().await.unwrap_or_default();
    let key = format!("publication:{}:{branch}", remote.name);
    match share {
        Share::All => key,
        Share::Only(only) => format!("{key}:{}", only.name),
        Share::Part(part) => format!("{key}:{}", part.slug),
    }
}

/// The publication to go on with: none, once its pull request is closed or its commits are in `HEAD`.
pub async fn still_open(
    workspace: &Workspace,
    known: Option<Publication>,
    forge: Option<&Forge>,
) -> Result<Publication> {
    let Some(known) = known else {
        return Ok(Publication::default());
    };
    if let Some((forge, number)) = forge.zip(known.number) {
        let pull = forge.pull(number).await?;
        if pull.is_merged() && known.base == workspace.base.head {
            bail!(
                "{} has been merged; pull it into your branch, then run again for what is left",
                pull.html_url
            );
        }
        if !pull.is_open() {
            // The old name goes into the new one, so the same edits get another branch.
            return Ok(Publication {
                content: known.branch,
                ..Publication::default()
            });
        }
    }
    let tip = known.tips.last().map_or("", String::as_str);
    let merged = workspace
        .repo
        .git(&["merge-base", "--is-ancestor", tip, &workspace.base.head])
        .run()
        .await?
        .succeeded();
    Ok(if merged {
        Publication::default()
    } else {
        known
    })
}

/// The edits that the branch has and the preview lacks. One that is in `HEAD` by now is not missed.
pub async fn leaving(
    workspace: &Workspace,
    known: &Publication,
    preview: &Preview,
) -> Result<Vec<String>> {
    let Some(tip) = known.tips.last() else {
        return Ok(Vec::new());
    };
    if known.edits.is_empty() {
        // An earlier version recorded no edits, so only whole files can be missed.
        let listing = ["diff-tree", "-r", "-z", "--name-only", &known.base, tip];
        let listing = git::output(workspace.repo.git(&listing))
            .await
            .unwrap_or_default();
        let gone =
            git::paths(&listing).filter(|path| preview.files.iter().all(|(kept, ..)| kept != path));
        return Ok(gone.map(|path| format!("the edits of {path}")).collect());
    }
    let decision_log = workspace.store.decision_log()?;
    let edits: HashSet<EditId> = preview.edits.iter().map(|edit| edit.id).collect();
    let targets = preview.edits.iter().flat_map(|edit| &edit.targets);
    let mut signals: HashSet<SignalId> = targets.map(|target| target.id).collect();
    signals.extend(preview.clean_ups.iter().map(|signal| signal.id.uncovered()));
    let mut gone = Vec::new();
    for pushed in &known.edits {
        let stays = decision_log
            .successor(pushed.edit)
            .is_none_or(|now| edits.contains(&now));
        if !stays && !signals.contains(&pushed.signal) {
            gone.push(pushed.label.clone());
        }
    }
    Ok(gone)
}

pub fn describe_leaving(known: &Publication, gone: &[String], most: usize) -> Option<String> {
    if gone.is_empty() {
        return None;
    }
    let edits = count(gone.len(), "edit");
    Some(format!(
        "{} loses {edits} that it had: {}",
        known.branch,
        list_some(gone, most)
    ))
}

/// Asks no forge, so that the preview can say it at once.
pub async fn leaving_here(workspace: &Workspace, preview: &Preview) -> Result<Option<String>> {
    let Ok(route) = PushTarget::find(&workspace.repo, &workspace.config).await else {
        return Ok(None);
    };
    let stored = workspace
        .store
        .meta(&key(&workspace.repo, &route.push, &preview.share).await)?;
    let known = still_open(workspace, stored, None).await?;
    Ok(describe_leaving(
        &known,
        &leaving(workspace, &known, preview).await?,
        5,
    ))
}

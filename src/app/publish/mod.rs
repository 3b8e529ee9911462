//! Delivers the approved edits: as a patch, into the working tree, or as one pull request.

pub mod apply;
mod blame;
mod commits;
pub mod deliver;
mod describe;
pub mod final_text;
pub mod gate;
mod publication;
pub mod push;
pub mod remote;
mod share;
pub mod split;
mod summary;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use anyhow::{Context, Result};

use crate::app::baseline::shrink::{Shrunk, shrink};
use crate::app::carry::{self, Carried};
use crate::app::events::Events;
use crate::app::verify;
use crate::app::verify::final_check::FinalCheck;
use crate::app::workspace::Workspace;
use crate::domain::backlog::Backlog;
use crate::domain::baseline;
use crate::domain::edit::{Candidate, EditedFile, FileEdit};
use crate::domain::id::EditId;
use crate::domain::signal::Signal;
use crate::domain::text::escape::one_line;
use crate::domain::text::{RepoPath, Text, count, list_some};
use crate::domain::verdict::Evidence;
use crate::domain::verdict::grade::Proof;
use crate::infra::git::TreeBuilder;
use crate::infra::scratch::Overlay;
use crate::infra::tools::Role;
use commits::Commit;

pub use gate::Checked;
pub use share::Share;

/// All that would be pushed.
#[derive(Clone, Debug)]
pub struct Preview {
    pub title: String,
    pub body: String,
    /// Each changed file, before and after.
    pub files: Vec<(RepoPath, Text, Text)>,
    /// The changed files whose uncommitted work would go along.
    pub uncommitted: Vec<RepoPath>,
    pub commits: Vec<Commit>,
    pub notes: Vec<String>,
    /// Says that commits of the user's would go along, as far as the last fetch shows.
    pub unpushed: Option<String>,
    /// Says what an earlier push had, and this one would take away.
    pub leaving: Option<String>,
    /// The tools that edits come from, and that the project does not use.
    pub extras: Vec<String>,
    pub clean_ups: Vec<Arc<Signal>>,
    share: Share,
    baseline: Shrunk,
    modes: BTreeMap<RepoPath, bool>,
    /// By file, and each after its basis.
    edits: Vec<Arc<FileEdit>>,
    evidence: HashMap<EditId, Evidence>,
}

impl Preview {
    pub fn edit_ids(&self) -> Vec<EditId> {
        self.edits.iter().map(|edit| edit.id).collect()
    }
}

/// The approved edits, on the files as they are now. While a workbench is deciding on an older
/// base, they are carried across for this command alone.
pub async fn approved(workspace: &Workspace, events: &Events) -> Result<(Backlog, Carried)> {
    let mut backlog = workspace.empty_backlog()?;
    let displaced = workspace.restore(&mut backlog, &[])?;
    let mut lock = None;
    if !displaced.approved.is_empty() {
        lock = workspace
            .store
            .lock("decide", "carrying approvals across")
            .ok();
    }
    let carried = carry::carry(workspace, &mut backlog, displaced, events).await?;
    if lock.is_some() {
        carried.save(workspace)?;
    }
    Ok((backlog, carried))
}

/// The approved edits as a patch for `git apply`.
pub async fn patch(
    workspace: &Workspace,
    edited_files: &[EditedFile],
    share: &Share,
) -> Result<Vec<u8>> {
    let mut finished = final_text::finish(workspace, edited_files).await?;
    shrink(workspace, &mut finished.files, share.gaps()).await?;
    let tree = TreeBuilder::from(&workspace.repo, &workspace.base.tree, modes(edited_files))
        .await?
        .add(&finished.files)
        .await?;
    workspace.repo.patch(&workspace.base.tree, &tree).await
}

fn modes(edited_files: &[EditedFile]) -> BTreeMap<RepoPath, bool> {
    edited_files
        .iter()
        .filter_map(|edited| Some((edited.path.clone(), edited.executable()?)))
        .collect()
}

pub async fn preview(
    workspace: &Workspace,
    edited_files: &[EditedFile],
    share: &Share,
) -> Result<Preview> {
    preview_if_any(workspace, edited_files, share).await?.context(
        "no approved edit changes anything; approve some in the workbench, or with `fixdeck fix \
         --approve verified`",
    )
}

/// `None` if the edits change nothing.
async fn preview_if_any(
    workspace: &Workspace,
    edited_files: &[EditedFile],
    share: &Share,
) -> Result<Option<Preview>> {
    let finished = final_text::finish(workspace, edited_files).await?;
    if finished.files.is_empty() {
        return Ok(None);
    }
    let mut edits: Vec<_> = edited_files
        .iter()
        .flat_map(|edited| edited.edits.iter().cloned())
        .collect();
    edits.sort_by_key(|edit| {
        (
            edit.path.clone(),
            edit.basis.len(),
            edit.first_target().span.start,
        )
    });
    let mut masker = workspace.config.masker();
    let title = workspace
        .config
        .pr
        .title
        .as_deref()
        .map(one_line)
        .unwrap_or_else(|| describe::title(&edits, finished.files.len(), share.lead(&edits)));
    let title = share.title(title);
    let by = workspace.config.pr.commits;
    let mut commits = commits::divide(by, edited_files, &finished, &title)?;
    let mut texts = finished.files;
    let shrunk = shrink(workspace, &mut texts, share.gaps()).await?;
    if let Some(file) = texts.get(&baseline::path()) {
        commits::add_baseline(&mut commits, by, file, &shrunk);
    }
    let mut files = Vec::new();
    for (path, text) in &texts {
        files.push((
            path.clone(),
            workspace.checker.checkout.base(path)?,
            text.clone(),
        ));
    }
    let dirty: Overlay = files
        .iter()
        .filter(|(path, ..)| workspace.base.uncommitted.contains(path))
        .map(|(path, base, _)| (path.clone(), base.clone()))
        .collect();
    let uncommitted: Vec<RepoPath> = dirty.keys().cloned().collect();
    let mut notes = Vec::new();
    if !dirty.is_empty() {
        notes.push(format!(
            "The first commit holds your uncommitted work in {}",
            list_some(&uncommitted, 5)
        ));
        commits.insert(
            0,
            Commit {
                message: format!("Add uncommitted work in {}\n", count(dirty.len(), "file")),
                files: dirty,
            },
        );
    }
    for commit in commits.iter_mut() {
        commit.files.retain(|path, _| texts.contains_key(path));
    }
    for commit in &mut commits {
        commit.message = masker.mask(&commit.message);
    }
    let extras = extras(workspace, &edits).await?;
    if !extras.is_empty() {
        notes.push(format!(
            "Some edits come from extras, which this project does not use: {}",
            extras.join(", ")
        ));
    }
    let evidence = workspace.store.evidence_on(&workspace.base.tree)?;
    let mut preview = Preview {
        title: masker.mask(&title),
        body: String::new(),
        files,
        uncommitted,
        commits,
        notes,
        unpushed: remote::unpushed(workspace).await,
        leaving: None,
        extras,
        clean_ups: finished.clean_ups,
        share: share.clone(),
        baseline: shrunk,
        modes: modes(edited_files),
        edits,
        evidence,
    };
    preview.leaving = publication::leaving_here(workspace, &preview).await?;
    preview.body = preview.describe(workspace, None);
    Ok(Some(preview))
}

/// The extras whose findings these edits are about.
pub async fn extras(workspace: &Workspace, edits: &[Arc<FileEdit>]) -> Result<Vec<String>> {
    let names: BTreeSet<&str> = edits
        .iter()
        .map(|edit| &*edit.first_target().tool)
        .collect();
    let mut extras = Vec::new();
    for name in names {
        let tool = workspace.checker.any_tool(name).await?;
        if tool.is_some_and(|tool| tool.role == Role::Extra)
            && workspace.checker.finder.project.shows_its_tools()
        {
            extras.push(name.to_owned());
        }
    }
    Ok(extras)
}

impl Preview {
    fn describe(&self, workspace: &Workspace, check: Option<&FinalCheck>) -> String {
        let mut masker = workspace.config.masker();
        for (path, before, _) in &self.files {
            masker.learn_file(path, before);
        }
        describe::body(
            &describe::Facts {
                edits: &self.edits,
                evidence: &self.evidence,
                clean_ups: &self.clean_ups,
                files: self.files.len() - usize::from(self.baseline.removed > 0),
                check,
                notes: &self.notes,
                baseline: &self.baseline,
                part: self.share.part(),
            },
            &mut masker,
        )
    }

    /// What passing tests leave open, to be said wherever they are mentioned.
    fn untested(&self) -> Option<String> {
        let mut not_run = 0;
        let mut same_code = 0;
        let mut not_known = 0;
        for edit in &self.edits {
            match self.evidence.get(&edit.id) {
                Some(evidence) if !evidence.untested.is_empty() => {
                    not_run += 1;
                    same_code += usize::from(evidence.proof.is_some_and(Proof::keeps_the_code));
                }
                Some(evidence) if evidence.tests.is_some() && evidence.no_coverage.is_none() => {}
                _ => not_known += 1,
            }
        }
        let mut parts = Vec::new();
        if not_run > 0 {
            let mut part = format!("do not run some lines of {}", count(not_run, "edit"));
            if same_code > 0 {
                part += &format!(" ({same_code} with no change to the code)");
            }
            parts.push(part);
        }
        if not_known > 0 {
            parts.push(format!(
                "may not run the lines of {}",
                count(not_known, "edit")
            ));
        }
        if parts.is_empty() {
            return None;
        }
        Some(format!("but the tests {}", parts.join(", and ")))
    }

    /// A verdict from another tree is no verdict, and the workbench gives its own lazily.
    async fn verify_missing(&mut self, workspace: &Workspace, events: &Events) -> Result<()> {
        let by_id: HashMap<EditId, &Arc<FileEdit>> =
            self.edits.iter().map(|edit| (edit.id, edit)).collect();
        let mut candidates = Vec::new();
        for edit in &self.edits {
            let basis = edit
                .basis
                .iter()
                .filter_map(|id| by_id.get(id).copied().cloned());
            let base = workspace.checker.checkout.base(&edit.path)?;
            candidates.push(Candidate {
                under: EditedFile::bare(&edit.path, &base).with(basis),
                edit: edit.clone(),
            });
        }
        self.evidence = verify::verify_unknown(workspace, candidates, events).await?;
        Ok(())
    }
}

//! Delivers the approved edits: as a patch, into the working tree, or as one pull request.

pub mod apply;
mod commits;
mod deeds;
mod describe;
pub mod finish;
pub mod push;
pub mod route;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use anyhow::{Result, bail};

use crate::{
    check::Checker,
    edit::{EditId, FileEdit, Stack},
    git::TreeBuilder,
    scratch::Overlay,
    text::{RepoPath, Text, count, some_of},
    verdict::{Evidence, Verdict},
    verify::whole::{FinalCheck, final_check},
    workspace::Workspace,
};

use commits::Commit;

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
    modes: BTreeMap<RepoPath, bool>,
    edits: Vec<Arc<FileEdit>>,
    evidence: HashMap<EditId, Evidence>,
}

/// A preview whose exact tree has been checked. Only this can be pushed.
#[derive(Clone, Debug)]
pub struct Checked {
    pub preview: Preview,
    pub check: FinalCheck,
    /// Why it should not be pushed.
    pub objection: Option<String>,
}

/// The approved edits as a patch for `git apply`.
pub async fn patch(workspace: &Workspace, stacks: &[Stack]) -> Result<Vec<u8>> {
    let finished = finish::finish(&workspace.checker, stacks).await?;
    let tree = TreeBuilder::from(&workspace.repo, &workspace.base.tree, modes(stacks))
        .await?
        .add(&finished.files)
        .await?;
    workspace.repo.patch(&workspace.base.tree, &tree).await
}

fn modes(stacks: &[Stack]) -> BTreeMap<RepoPath, bool> {
    stacks
        .iter()
        .filter_map(|stack| Some((stack.path.clone(), stack.executable()?)))
        .collect()
}

pub async fn preview(workspace: &Workspace, stacks: &[Stack]) -> Result<Preview> {
    let finished = finish::finish(&workspace.checker, stacks).await?;
    if finished.files.is_empty() {
        bail!(
            "no approved edit changes anything; approve some in the workbench, or with `fixdeck fix --approve verified`"
        );
    }
    let mut edits: Vec<_> = stacks
        .iter()
        .flat_map(|stack| stack.edits.iter().cloned())
        .collect();
    edits.sort_by_key(|edit| (edit.path.clone(), edit.basis.len(), edit.lead().span.start));
    let mut masker = workspace.config.masker();
    let title = workspace
        .config
        .pr
        .title
        .clone()
        .unwrap_or_else(|| describe::title(&edits, finished.files.len()));
    let mut commits = commits::divide(workspace.config.pr.commits, stacks, &finished, &title)?;
    let changed = stacks.iter().filter_map(|stack| {
        Some((
            stack.path.clone(),
            stack.base.clone(),
            finished.files.get(&stack.path)?.clone(),
        ))
    });
    let files: Vec<_> = changed.collect();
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
            some_of(&uncommitted, 5)
        ));
        commits.insert(
            0,
            Commit {
                message: format!("Add uncommitted work in {}\n", count(dirty.len(), "file")),
                files: dirty,
            },
        );
    }
    commits.iter_mut().for_each(|commit| {
        commit
            .files
            .retain(|path, _| finished.files.contains_key(path))
    });
    let evidence = workspace.store.latest_evidence()?;
    let mut preview = Preview {
        title: masker.mask(&title),
        body: String::new(),
        files,
        uncommitted,
        commits,
        notes,
        unpushed: route::unpushed(workspace).await,
        modes: modes(stacks),
        edits,
        evidence,
    };
    preview.body = preview.describe(workspace, None);
    Ok(preview)
}

impl Preview {
    fn describe(&self, workspace: &Workspace, check: Option<&FinalCheck>) -> String {
        let mut masker = workspace.config.masker();
        self.files
            .iter()
            .for_each(|(path, before, _)| masker.learn_file(path, before));
        describe::body(
            &describe::Facts {
                edits: &self.edits,
                evidence: &self.evidence,
                files: self.files.len(),
                check,
                notes: &self.notes,
            },
            &mut masker,
        )
    }

    pub async fn check(mut self, workspace: &Workspace) -> Result<Checked> {
        let overlay: Overlay = self
            .files
            .iter()
            .map(|(path, _, after)| (path.clone(), after.clone()))
            .collect();
        let check = if workspace.base.uncommitted.is_empty() {
            final_check(&workspace.checker, &overlay).await?
        } else {
            // The other uncommitted files stay behind, so the check must not see them.
            let head = Checker::open(
                &workspace.repo,
                &workspace.base.head,
                &workspace.config,
                &workspace.selection,
                &Default::default(),
            )
            .await?;
            final_check(&head, &overlay).await?
        };
        // A bulk approval of safe fixes gives its verdicts last, and the workbench gives them lazily.
        self.evidence = workspace.store.latest_evidence()?;
        let accepted = self.edits.iter().any(|edit| {
            self.evidence
                .get(&edit.id)
                .is_some_and(|e| e.verdict == Verdict::Regressed)
        });
        self.body = self.describe(workspace, Some(&check));
        Ok(Checked {
            objection: check.objection(accepted || !self.uncommitted.is_empty()),
            check,
            preview: self,
        })
    }
}

//! Checks the change out, so that tools can run on it and its edits can be delivered.

use std::sync::Arc;

use anyhow::Result;

use super::load::{self, Origin};
use super::{ReviewContext, Session};
use crate::app::events::Events;
use crate::app::workspace::Project;
use crate::domain::id::digest;
use crate::infra::config;
use crate::infra::git::{Base, Repo, TreeBuilder};
use crate::infra::store::Store;

pub async fn check_out(
    context: &ReviewContext,
    session: &mut Session,
    events: &Events,
) -> Result<()> {
    let name = session
        .pull
        .as_ref()
        .map_or(&session.name, |(_, pull)| &pull.html_url)
        .clone();
    let (repo, base) = match (&session.origin, &context.repo) {
        (Origin::Git { repo, to, .. }, _) => (repo.clone(), to.clone()),
        (Origin::Disk(_), Some(repo)) if repo.commit_of("HEAD").await.is_some() => {
            let head = repo.head().await?;
            let tree = with_files(repo, &head.tree, session).await?;
            session.checked_out = tree == head.tree;
            (repo.clone(), Base { tree, ..head })
        }
        _ => {
            let repo = Repo::at(&load::clone_folder(&name)).await?;
            let tree = with_files(&repo, &repo.empty_tree().await?, session).await?;
            (
                repo,
                Base {
                    head: tree.clone(),
                    tree,
                    uncommitted: Default::default(),
                },
            )
        }
    };
    let mut config = session.config.clone();
    // A pull request with the edits goes into the branch that they are for.
    if !session.checked_out || session.pull.is_some() {
        config.pr.base = Some(
            session
                .change
                .branch
                .trim_start_matches("origin/")
                .to_owned(),
        );
    }
    let project = Project {
        repo,
        config,
        run_options: context.run_options.clone(),
        warnings: Vec::new(),
        tools_disabled: session.tools_disabled,
    };
    let mut workspace = project.open_at(base, &Default::default(), events).await?;
    workspace.share_model(session.model.clone());
    if !session.checked_out {
        // Decisions on another tree must not reach `fixdeck pr` in this one.
        let root = context
            .repo
            .as_ref()
            .map_or_else(config::state_dir, |repo| repo.common_dir.join("fixdeck"));
        workspace.store = Store::open(
            &root
                .join("reviews")
                .join(format!("{:016x}", digest([&name]))),
        )?;
    }
    // Edits are anchored to checked-out bytes, whose line ends may not be the stored ones.
    for file in &mut session.change.files {
        let text = workspace.checker.checkout.base(file.path())?;
        if text.line_count() == file.text.line_count() {
            file.text = text;
        }
    }
    session.workspace = Some(Arc::new(workspace));
    Ok(())
}

async fn with_files(repo: &Repo, tree: &str, session: &Session) -> Result<String> {
    let files = session
        .change
        .files
        .iter()
        .map(|file| (file.path(), &file.text));
    TreeBuilder::from(repo, tree, Default::default())
        .await?
        .add(files)
        .await
}

impl Session {
    /// Why approved edits cannot be committed or pushed, if they cannot.
    pub fn cannot_push(&self) -> Option<&'static str> {
        match &self.origin {
            Origin::Git { .. } => None,
            Origin::Disk(_) if self.checked_out => None,
            Origin::Disk(_) => Some("the diff is not what is committed here"),
            Origin::Forge => Some("that needs a clone of the repository"),
        }
    }
}

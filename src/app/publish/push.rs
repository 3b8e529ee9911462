//! One branch and one pull request, however often it is run or interrupted. Each step records its
//! intent first, and looks at the real state before it acts.

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::publication::{self, Publication, Pushed};
use super::remote::PushTarget;
use super::{Checked, Preview, describe};
use crate::app::events::Events;
use crate::app::workspace::Workspace;
use crate::domain::id::digest;
use crate::domain::text::{RepoPath, count};
use crate::infra::forge::{Draft, Forge, PullRequest};
use crate::infra::git::remote::Remote;
use crate::infra::git::{Repo, TreeBuilder};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub dry_run: bool,
    pub draft: bool,
    pub no_forge: bool,
    /// Push in spite of the final check.
    pub force: bool,
    /// Whether git may ask for a password.
    pub attended: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Published {
    pub branch: String,
    pub commit: String,
    pub url: Option<String>,
    pub number: Option<u64>,
    pub files_changed: Vec<RepoPath>,
    pub remote: String,
    /// Whether an open pull request was brought up to date, and none was made.
    pub updated: bool,
    /// The edits that the branch had before this push, and no longer has.
    pub removed: Vec<String>,
}

impl Published {
    pub fn summary(&self) -> String {
        let pushed = format!(
            "Pushed {} to {} ({})",
            self.branch,
            self.remote,
            count(self.files_changed.len(), "file")
        );
        match &self.url {
            Some(url) => format!(
                "{pushed}\n{} {url}",
                if self.updated { "Updated" } else { "Opened" }
            ),
            None => pushed,
        }
    }
}

/// The remotes, and the forge unless we are to stop after the push.
pub(super) struct Route {
    pub target: PushTarget,
    pub forge: Option<Forge>,
}

impl Route {
    pub async fn find(workspace: &Workspace, with_forge: bool, attended: bool) -> Result<Self> {
        let mut target = PushTarget::find(&workspace.repo, &workspace.config).await?;
        target.base.attended = attended;
        target.push.attended = attended;
        let mut forge = None;
        if with_forge {
            let config = target
                .forge_config(&workspace.repo, &workspace.config)
                .await?;
            forge = config.map(Forge::connect).transpose()?;
        }
        Ok(Self { target, forge })
    }

    /// The branch to merge into. Only a pull request needs one.
    pub async fn base(&self, workspace: &Workspace, events: &Events) -> Result<Option<String>> {
        let base = self.target.base_branch(workspace, events).await?;
        if base.is_none() && self.forge.is_some() {
            bail!(
                "{} has no branch {} to open a pull request against; push it first, or set pr.base",
                self.target.base.name,
                workspace.config.pr.base.as_deref().unwrap_or("of yours")
            );
        }
        Ok(base)
    }
}

pub(super) async fn refuse_moved_head(workspace: &Workspace) -> Result<()> {
    if workspace.head_has_moved().await {
        bail!(
            "HEAD has moved since these edits were checked, so nothing was pushed; scan again, \
             which carries the approvals across"
        );
    }
    Ok(())
}

pub async fn publish(
    workspace: &Workspace,
    checked: &Checked,
    options: Options,
    events: &Events,
) -> Result<Published> {
    let preview = checked.permit(options.force)?;
    refuse_moved_head(workspace).await?;
    let _lock = workspace.store.lock("publish", "publishing")?;
    let with_forge = !options.no_forge && !options.dry_run;
    let route = Route::find(workspace, with_forge, options.attended).await?;
    let key = publication::key(&workspace.repo, &route.target.push, &preview.share).await;
    let stored = workspace.store.meta(&key)?;
    let known = publication::still_open(workspace, stored, route.forge.as_ref()).await?;
    let mut base = None;
    if !options.dry_run {
        base = route.base(workspace, events).await?;
    }
    let branch = Branch { key, known, base };
    send(workspace, &route, branch, preview, options, events).await
}

/// A branch of ours.
pub(super) struct Branch {
    /// Where `known` is stored.
    pub key: String,
    pub known: Publication,
    /// What its pull request is opened against.
    pub base: Option<String>,
}

/// Commits, pushes, and opens or updates the pull request. The caller holds the lock on publishing.
pub(super) async fn send(
    workspace: &Workspace,
    route: &Route,
    branch: Branch,
    preview: &Preview,
    options: Options,
    events: &Events,
) -> Result<Published> {
    let repo = &workspace.repo;
    let store = &workspace.store;
    let remote = &route.target.push;
    let Branch {
        key,
        mut known,
        base,
    } = branch;
    let removed = publication::leaving(workspace, &known, preview).await?;
    if let Some(warning) = publication::describe_leaving(&known, &removed, 50) {
        events.warn(warning);
    }
    events.phase("Committing", None);
    let commit = commit(workspace, preview, &mut known, options.attended).await?;
    let files_changed = preview
        .files
        .iter()
        .map(|(path, ..)| path.clone())
        .collect();
    let published = Published {
        branch: known.branch.clone(),
        commit,
        url: None,
        number: None,
        files_changed,
        remote: remote.name.clone(),
        updated: false,
        removed,
    };
    if options.dry_run {
        return Ok(published);
    }
    store.set_meta(&key, &known)?;
    events.phase(format!("Pushing {}", known.branch), None);
    push(repo, remote, &known, &published.commit).await?;
    known.edits = preview.edits.iter().map(|edit| Pushed::new(edit)).collect();
    store.set_meta(&key, &known)?;
    store.mark_delivered(preview.edits.iter().map(|edit| edit.id))?;
    let Some((forge, base)) = route.forge.as_ref().zip(base) else {
        return Ok(published);
    };
    events.phase("Opening the pull request", None);
    let draft = Draft {
        head: &known.branch,
        base: &base,
        title: &preview.title,
        body: &preview.body,
        draft: options.draft || workspace.config.pr.draft,
    };
    let (pull, updated) = open_or_update(forge, &draft, &known.title)
        .await
        .with_context(|| {
            format!(
                "{} was pushed, but its pull request is not done (running `fixdeck pr` again is \
                 safe)",
                known.branch
            )
        })?;
    let labels = &workspace.config.pr.labels;
    if known.number != Some(pull.number)
        && !labels.is_empty()
        && let Err(error) = forge.add_labels(pull.number, labels).await
    {
        events.warn(format!("the labels were not added: {error:#}"));
    }
    store.set_meta(
        &key,
        &Publication {
            number: Some(pull.number),
            title: preview.title.clone(),
            ..known
        },
    )?;
    Ok(Published {
        url: Some(pull.html_url),
        number: Some(pull.number),
        updated,
        ..published
    })
}

/// The branch's pull request, and whether it was there before. `our_title` is the last that we gave it.
async fn open_or_update(
    forge: &Forge,
    draft: &Draft<'_>,
    our_title: &str,
) -> Result<(PullRequest, bool)> {
    let Some(pull) = forge.find(draft.head).await? else {
        return Ok((forge.create(draft).await?, false));
    };
    let old_title = pull.title.as_deref().unwrap_or_default();
    let old_body = pull.body.as_deref().unwrap_or_default();
    // A title that someone has reworded is theirs.
    let title = if our_title.is_empty() || old_title.is_empty() {
        draft.title.to_owned()
    } else {
        old_title.replace(our_title, draft.title)
    };
    let body = describe::merged(old_body, draft.body);
    if (title.as_str(), body.as_str()) != (old_title, old_body) {
        forge.update(pull.number, &title, &body).await?;
    }
    Ok((pull, true))
}

async fn push(repo: &Repo, remote: &Remote, known: &Publication, commit: &str) -> Result<()> {
    let branch = &known.branch;
    let tip = repo.remote_tip(remote, branch).await?;
    match &tip {
        Some(tip) if tip == commit => return Ok(()),
        Some(tip) if !known.tips.contains(tip) => bail!(
            "someone else has pushed to {branch}, so it was left alone; merge or close its pull \
             request, or delete the branch, and run again"
        ),
        _ => {}
    }
    let Err(error) = repo.push(remote, commit, branch, tip.as_deref()).await else {
        return Ok(());
    };
    // The answer may be all that was lost, or the push of a fixdeck that was killed came first.
    match repo.remote_tip(remote, branch).await {
        Ok(Some(tip)) if tip == commit => Ok(()),
        _ => Err(error),
    }
}

/// Makes the commits, or finds them made, and returns the last.
async fn commit(
    workspace: &Workspace,
    preview: &Preview,
    known: &mut Publication,
    attended: bool,
) -> Result<String> {
    let repo = &workspace.repo;
    let head = &workspace.base.head;
    let builder = TreeBuilder::from(repo, head, preview.modes.clone()).await?;
    let mut steps = Vec::new();
    let mut last = builder.add([]).await?;
    for commit in &preview.commits {
        let tree = builder.add(&commit.files).await?;
        if std::mem::replace(&mut last, tree.clone()) != tree {
            steps.push((tree, &commit.message));
        }
    }
    if builder
        .add(preview.files.iter().map(|(path, _, after)| (path, after)))
        .await?
        != last
    {
        bail!(
            "the commits do not add up to the tree that was checked, so nothing was pushed; set \
             pr.commits = \"single\" and report this"
        );
    }
    if steps.is_empty() {
        bail!(
            "git stores the edited files just as they were (only line ends differ), so there is \
             nothing to push"
        );
    }
    let content = format!(
        "{:016x}",
        digest(
            steps
                .iter()
                .flat_map(|(tree, message)| [tree, *message])
                .chain([head])
        )
    );
    if known.branch.is_empty() {
        let unique = digest([&content, &known.content]) & 0xff_ffff;
        known.branch = format!(
            "fixdeck/{}-{unique:06x}",
            jiff::ZonedDateTime::now().strftime("%Y%m%d")
        );
    }
    if let Some(tip) = known.tips.last()
        && known.content == content
        && repo.ask(&["cat-file", "-t", tip]).await.is_some()
    {
        return Ok(tip.clone());
    }
    let is_part = preview.share.part().is_some();
    // Another machine may have pushed the same part.
    if let Some(tip) = known.tips.last()
        && is_part
        && repo.tree_of(tip).await.is_ok_and(|tree| tree == last)
        && repo.fork_point(tip, head).await.as_ref() == Some(head)
    {
        return Ok(tip.clone());
    }
    let mut tip = head.clone();
    for (tree, message) in steps {
        let mut message = message.clone();
        if is_part && tree == last {
            message += &format!("\n{}\n", trailer(&tree));
        }
        tip = repo.commit(&tree, &tip, &message, attended).await?;
    }
    known.content = content;
    known.base = head.clone();
    known.tips.push(tip.clone());
    Ok(tip)
}

/// Ends the last commit of a part, so that a job with no state knows a branch that is still ours.
pub(super) fn trailer(tree: &str) -> String {
    format!("Fixdeck-Tree: {}", tree.get(..12).unwrap_or(tree))
}

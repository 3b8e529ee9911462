//! One branch and one pull request, however often it is run or interrupted. Each step records its
//! intent first, and looks at the real state before it acts.

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::{Checked, describe};
use crate::{
    events::Events,
    forge::{self, Draft, Forge},
    git::{TreeBuilder, remote::Remote},
    text::{RepoPath, count, id::digest},
    workspace::Workspace,
};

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

/// What has been published from one local branch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Publication {
    branch: String,
    /// The commit that it builds on.
    base: String,
    /// Names the trees and messages of the last entry in `tips`.
    content: String,
    /// Every commit that we have meant to push. Any other on the branch is someone else's.
    tips: Vec<String>,
    number: Option<u64>,
    title: String,
}

pub async fn publish(
    workspace: &Workspace,
    checked: &Checked,
    options: Options,
    events: &Events,
) -> Result<Published> {
    let (repo, store, preview) = (&workspace.repo, &workspace.store, &checked.preview);
    if let Some(objection) = checked.objection.as_ref().filter(|_| !options.force) {
        bail!(
            "the final check failed, so nothing was pushed: {objection}. Reject that edit in the workbench, or pass --force"
        );
    }
    let _lock = store.lock("publish", "publishing")?;
    let mut remote = repo.remote(workspace.config.pr.remote.as_deref()).await?;
    remote.attended = options.attended;
    let forge = connect(workspace, &mut remote, options).await?;
    let key = format!(
        "publication:{}:{}",
        remote.name,
        repo.branch().await.unwrap_or_default()
    );
    let mut known = still_open(workspace, store.meta(&key)?, forge.as_ref()).await?;
    events.phase("Committing", None);
    let commit = commit(workspace, checked, &mut known, options.attended).await?;
    let files_changed = preview
        .files
        .iter()
        .map(|(path, ..)| path.clone())
        .collect();
    let mut published = Published {
        branch: known.branch.clone(),
        commit,
        url: None,
        number: None,
        files_changed,
        remote: remote.name.clone(),
        updated: false,
    };
    if options.dry_run {
        return Ok(published);
    }
    let base = match &forge {
        Some(_) => base_branch(workspace, &remote, events).await?,
        None => String::new(),
    };
    store.set_meta(&key, &known)?;
    events.phase(format!("Pushing {}", known.branch), None);
    match repo.remote_tip(&remote, &known.branch).await? {
        Some(tip) if tip == published.commit => {}
        Some(tip) if !known.tips.contains(&tip) => {
            bail!(
                "someone else has pushed to {}, so it was left alone; merge or close its pull request, or delete the branch, and run again",
                known.branch
            )
        }
        tip => {
            repo.push(&remote, &published.commit, &known.branch, tip.as_deref())
                .await?
        }
    }
    store.mark_settled(preview.edits.iter().map(|edit| edit.id))?;
    let Some(forge) = forge else {
        return Ok(published);
    };
    events.phase("Opening the pull request", None);
    let pushed = |error: anyhow::Error| {
        error.context(format!(
            "{} was pushed, but its pull request is not done (running `fixdeck pr` again is safe)",
            known.branch
        ))
    };
    let draft = Draft {
        head: &known.branch,
        base: &base,
        title: &preview.title,
        body: &preview.body,
        draft: options.draft || workspace.config.pr.draft,
    };
    let pull = match forge.find(&known.branch).await.map_err(pushed)? {
        None => forge.create(&draft).await.map_err(pushed)?,
        Some(pull) => {
            // A title that someone has reworded is theirs.
            let (old_title, old_body) = (
                pull.title.as_deref().unwrap_or_default(),
                pull.body.as_deref().unwrap_or_default(),
            );
            let title = if known.title.is_empty() || old_title.is_empty() {
                preview.title.clone()
            } else {
                old_title.replace(&known.title, &preview.title)
            };
            let body = describe::merged(old_body, &preview.body);
            if (title.as_str(), body.as_str()) != (old_title, old_body) {
                forge
                    .update(pull.number, &title, &body)
                    .await
                    .map_err(pushed)?;
            }
            published.updated = true;
            pull
        }
    };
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
        ..published
    })
}

async fn connect(
    workspace: &Workspace,
    remote: &mut Remote,
    options: Options,
) -> Result<Option<Forge>> {
    if options.no_forge || options.dry_run {
        return Ok(None);
    }
    let Some(site) = forge::find(
        &workspace.config.forge,
        remote.address.as_ref(),
        &workspace.repo.root,
    )
    .await?
    else {
        return Ok(None);
    };
    let api_host = url::Url::parse(&site.api_url)
        .ok()
        .and_then(|url| url.host_str().map(String::from))
        .unwrap_or_default();
    let same_host = remote
        .address
        .as_ref()
        .is_some_and(|address| api_host.trim_start_matches("api.") == address.host);
    remote.token = site.token.clone().filter(|_| same_host);
    Forge::connect(site).map(Some)
}

/// The publication to go on with: none, once its pull request is closed or its commits are in `HEAD`.
async fn still_open(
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

/// Makes the commits, or finds them made, and returns the last.
async fn commit(
    workspace: &Workspace,
    checked: &Checked,
    known: &mut Publication,
    attended: bool,
) -> Result<String> {
    let (repo, head) = (&workspace.repo, &workspace.base.head);
    let builder = TreeBuilder::from(repo, head, checked.preview.modes.clone()).await?;
    let mut steps = Vec::new();
    let mut last = builder.add([]).await?;
    for commit in &checked.preview.commits {
        let tree = builder.add(&commit.files).await?;
        if std::mem::replace(&mut last, tree.clone()) != tree {
            steps.push((tree, &commit.message));
        }
    }
    if builder
        .add(
            checked
                .preview
                .files
                .iter()
                .map(|(path, _, after)| (path, after)),
        )
        .await?
        != last
    {
        bail!(
            "the commits do not add up to the tree that was checked, so nothing was pushed; set pr.commits = \"single\" and report this"
        );
    }
    if steps.is_empty() {
        bail!(
            "git stores the edited files just as they were (only line ends differ), so there is nothing to push"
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
            jiff::Zoned::now().strftime("%Y%m%d")
        );
    }
    if let Some(tip) = known.tips.last().filter(|_| known.content == content)
        && repo.ask(&["cat-file", "-t", tip]).await.is_some()
    {
        return Ok(tip.clone());
    }
    let mut tip = head.clone();
    for (tree, message) in steps {
        tip = repo.commit(&tree, &tip, message, attended).await?;
    }
    (known.content, known.base) = (content, head.clone());
    known.tips.push(tip.clone());
    Ok(tip)
}

/// The setting, or the branch that the user's tracks or is named as, or the remote's default.
async fn base_branch(workspace: &Workspace, remote: &Remote, events: &Events) -> Result<String> {
    let repo = &workspace.repo;
    let mut names = Vec::new();
    match (&workspace.config.pr.base, repo.branch().await) {
        (Some(base), _) => names.push(base.clone()),
        (None, branch) => {
            let tracked = repo
                .ask(&[
                    "config",
                    &format!("branch.{}.merge", branch.as_deref().unwrap_or("HEAD")),
                ])
                .await;
            names.extend(
                tracked
                    .map(|name| name.trim_start_matches("refs/heads/").to_owned())
                    .into_iter()
                    .chain(branch),
            );
            names.extend(repo.default_branch(remote).await?);
        }
    }
    for name in &names {
        let Some(tip) = repo.remote_tip(remote, name).await? else {
            continue;
        };
        let ahead = repo
            .ask(&[
                "rev-list",
                "--count",
                &format!("{tip}..{}", workspace.base.head),
            ])
            .await;
        if let Some(ahead @ 1..) = ahead.and_then(|ahead| ahead.parse().ok()) {
            events.warn(format!(
                "the pull request also holds {} of yours that {}/{name} does not have",
                count(ahead, "commit"),
                remote.name
            ));
        }
        return Ok(name.clone());
    }
    Err(anyhow!(
        "{} has no branch {} to open a pull request against; push it first, or set pr.base",
        remote.name,
        names.first().map_or("at all", String::as_str)
    ))
}

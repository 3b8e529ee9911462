//! Where a branch is pushed, and where and against what its pull request is opened.

use anyhow::Result;

use crate::app::events::Events;
use crate::app::workspace::Workspace;
use crate::domain::text::count;
use crate::infra::config::Config;
use crate::infra::forge::{self, ForgeConfig};
use crate::infra::git::Repo;
use crate::infra::git::remote::Remote;

pub struct PushTarget {
    /// Holds the branch to merge into.
    pub base: Remote,
    /// The same remote, or a fork of it.
    pub push: Remote,
}

impl PushTarget {
    pub async fn find(repo: &Repo, config: &Config) -> Result<Self> {
        let named = config.pr.remote.as_deref();
        Ok(Self {
            base: repo.remote(named).await?,
            push: repo.push_remote(named).await?,
        })
    }

    /// The base's forge, whose token the remotes on its host then get.
    pub async fn forge_config(
        &mut self,
        repo: &Repo,
        config: &Config,
    ) -> Result<Option<ForgeConfig>> {
        let Some(mut forge_config) =
            forge::find(&config.forge, self.base.address.as_ref(), &repo.root).await?
        else {
            return Ok(None);
        };
        for remote in [&mut self.base, &mut self.push] {
            remote.token = forge_config.token_for(remote.address.as_ref());
        }
        forge_config.head_repo = self.fork_of(&forge_config.repo);
        Ok(Some(forge_config))
    }

    /// The repository that the branch goes to, if it is not the one that takes the pull request.
    fn fork_of(&self, repo: &str) -> Option<String> {
        let base = self.base.address.as_ref()?;
        let push = self.push.address.as_ref()?;
        // The forge may live below a path.
        let below = base.path.strip_suffix(repo).unwrap_or_default();
        let pushed_to = push.path.strip_prefix(below).unwrap_or(&push.path);
        // With one remote, `forge.repo` can name its parent, or only say what an odd URL means.
        let name = |path: &str| Some(path.rsplit_once('/')?.1.to_lowercase());
        let is_fork = push.path != base.path || name(pushed_to) == name(repo);
        if !is_fork || pushed_to.eq_ignore_ascii_case(repo) {
            return None;
        }
        Some(pushed_to.to_owned())
    }

    /// The setting, or the branch that the user's tracks or is named as, or the remote's default.
    pub async fn base_branch(
        &self,
        workspace: &Workspace,
        events: &Events,
    ) -> Result<Option<String>> {
        let repo = &workspace.repo;
        let set = &workspace.config.pr.base;
        let mut names = Vec::from_iter(set.clone());
        if set.is_none() {
            let tracked = repo.branch_setting("merge").await;
            names.extend(tracked.map(|name| name.trim_start_matches("refs/heads/").to_owned()));
            names.extend(repo.branch().await);
        }
        let heads = repo.heads(&self.base, &names).await?;
        if set.is_none() {
            names.extend(heads.default);
        }
        let Some((name, tip)) = (names.iter()).find_map(|name| Some((name, heads.tips.get(name)?)))
        else {
            return Ok(None);
        };
        let head = &workspace.base.head;
        let theirs = format!("{}/{name}", self.base.name);
        let commits = async |range: String| -> Option<usize> {
            repo.ask(&["rev-list", "--count", &range])
                .await?
                .parse()
                .ok()
        };
        // A tip that has not been fetched is no help in counting.
        let ahead = match commits(format!("{tip}..{head}")).await {
            None => commits(format!("refs/remotes/{theirs}..{head}")).await,
            ahead => ahead,
        };
        if let Some(ahead @ 1..) = ahead {
            events.warn(format!(
                "the pull request also holds {} of yours that {theirs} does not have",
                count(ahead, "commit")
            ));
        }
        if commits(format!("{head}..{tip}")).await != Some(0) {
            events.warn(format!(
                "{theirs} has moved on: the branch builds on your HEAD, and was checked without \
                 the newer commits; to check with them, pull and run again"
            ));
        }
        Ok(Some(name.clone()))
    }
}

/// Asks no remote, so that the preview can say it at once. The push finds the exact number.
pub async fn unpushed(workspace: &Workspace) -> Option<String> {
    let repo = &workspace.repo;
    let head = repo.ask(&["rev-parse", "HEAD"]).await;
    head.filter(|head| *head == workspace.base.head)?;
    let ahead = repo.ask(&["rev-list", "--count", "@{upstream}..HEAD"]);
    let ahead: usize = ahead.await?.parse().ok()?;
    if ahead == 0 {
        return None;
    }

    Some(format!(
        "It also holds {} that you have not pushed",
        count(ahead, "commit")
    ))
}

//! What has become of the branches of earlier rounds. The remote and the forge are asked, so that
//! a job on a new machine goes on where the last one stopped.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::Standing;
use crate::app::events::Events;
use crate::app::publish::publication::Publication;
use crate::app::publish::push::{Route, trailer};
use crate::app::workspace::Workspace;
use crate::domain::id::EditId;
use crate::domain::split::{Key, slug};
use crate::domain::text::RepoPath;
use crate::infra::forge::{Forge, PullRequest};
use crate::infra::git;

pub struct Survey {
    pub base: Option<String>,
    /// What the names of the branches begin with.
    prefix: String,
    remote: String,
    pub branches: BTreeMap<String, Earlier>,
    /// The branches that have been reported as merged or closed.
    told: BTreeSet<String>,
}

pub struct Earlier {
    pub standing: Standing,
    pub url: Option<String>,
    /// What it changes. Empty once it is in `HEAD`, and where `edits` says more.
    pub files: BTreeSet<RepoPath>,
    /// The edits that stand now for those that it was pushed with, if it was pushed from here.
    pub edits: HashSet<EditId>,
    known: Publication,
}

impl Earlier {
    pub fn is_open(&self) -> bool {
        matches!(self.standing, Standing::Open | Standing::TakenOver)
    }
}

impl Survey {
    pub async fn take(workspace: &Workspace, route: &Route, events: &Events) -> Result<Self> {
        let base = route.base(workspace, events).await?;
        let prefix = format!("fixdeck/{}/", slug(base.as_deref().unwrap_or("parts")));
        let mut survey = Self {
            base,
            prefix,
            remote: route.target.push.name.clone(),
            branches: BTreeMap::new(),
            told: BTreeSet::new(),
        };
        let pattern = format!("{}*", survey.prefix);
        let tips = workspace
            .repo
            .remote_tips(&route.target.push, &pattern)
            .await?;
        let mut names: BTreeSet<String> = workspace
            .store
            .meta(&survey.record_key("*"))?
            .unwrap_or_default();
        survey.told = workspace
            .store
            .meta(&survey.record_key("told"))?
            .unwrap_or_default();
        names.extend(
            tips.keys()
                .filter(|name| name.starts_with(&survey.prefix))
                .cloned(),
        );
        for name in names {
            survey
                .look_at(workspace, route, &name, tips.get(&name))
                .await?;
        }
        Ok(survey)
    }

    pub fn record_key(&self, branch: &str) -> String {
        format!("part:{}:{}:{branch}", self.remote, self.prefix)
    }

    pub fn publication(&self, branch: &str) -> Publication {
        let known = self
            .branches
            .get(branch)
            .map(|earlier| earlier.known.clone());
        Publication {
            branch: branch.to_owned(),
            ..known.unwrap_or_default()
        }
    }

    /// Whether a branch that has ended is news.
    pub fn is_untold(&self, branch: &str) -> bool {
        !self.told.contains(branch)
    }

    /// Records the names of the branches before any is pushed.
    pub fn remember<'a>(
        &'a self,
        workspace: &Workspace,
        new: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let all: BTreeSet<&str> = self
            .branches
            .keys()
            .map(String::as_str)
            .chain(new)
            .collect();
        let ended = self
            .branches
            .iter()
            .filter(|(_, earlier)| !earlier.is_open());
        let told: BTreeSet<&str> = ended.map(|(name, _)| name.as_str()).collect();
        workspace
            .store
            .set_metas([(self.record_key("*"), all), (self.record_key("told"), told)])
    }

    /// A part's branches are numbered from 1.
    pub fn name(&self, key: &Key, number: usize) -> String {
        format!("{}{}-{number}", self.prefix, key.slug)
    }

    /// The slug of the part that a branch is for.
    pub fn slug_of<'a>(&self, branch: &'a str) -> &'a str {
        let name = branch.strip_prefix(&self.prefix).unwrap_or(branch);
        name.rsplit_once('-').map_or(name, |(slug, _)| slug)
    }

    /// The first number that a part has never had a branch with. A forge remembers the pull
    /// requests of branches that were deleted, so it is asked about each.
    pub async fn next_number(
        &mut self,
        workspace: &Workspace,
        route: &Route,
        key: &Key,
        from: usize,
    ) -> Result<usize> {
        let mut number = from;
        loop {
            let name = self.name(key, number);
            if !self.branches.contains_key(&name) {
                self.look_at(workspace, route, &name, None).await?;
            }
            if !self.branches.contains_key(&name) {
                return Ok(number);
            }
            number += 1;
        }
    }

    /// `tip` is where the branch stands on the remote, if it is there.
    async fn look_at(
        &mut self,
        workspace: &Workspace,
        route: &Route,
        name: &str,
        tip: Option<&String>,
    ) -> Result<()> {
        let repo = &workspace.repo;
        let mut known: Publication = workspace
            .store
            .meta(&self.record_key(name))?
            .unwrap_or_default();
        let log = workspace.store.decision_log()?;
        let edits: HashSet<EditId> = known
            .edits
            .iter()
            .filter_map(|pushed| log.successor(pushed.edit))
            .collect();
        let was_pushed_here = !known.edits.is_empty();
        let mut is_in_head = was_pushed_here && edits.is_empty();
        if let Some(tip) = tip.or(known.tips.last()) {
            is_in_head |= repo.fork_point(tip, &workspace.base.head).await.as_ref() == Some(tip);
        }
        let mut pull = None;
        if let Some((forge, base)) = route.forge.as_ref().zip(self.base.as_ref())
            && !(is_in_head && self.told.contains(name))
        {
            pull = match known.number {
                Some(number) => Some(forge.pull(number).await?),
                None => forge.find_any(name, base).await?,
            };
        }
        let standing = match &pull {
            Some(pull) if pull.is_open() => Standing::Open,
            Some(pull) if pull.is_merged() => Standing::Merged,
            Some(_) => Standing::Closed,
            None if is_in_head => Standing::Merged,
            None if tip.is_some() => Standing::Open,
            None if was_pushed_here => Standing::Closed,
            None => return Ok(()),
        };
        known.number = pull.as_ref().map(|pull| pull.number).or(known.number);
        let mut earlier = Earlier {
            standing,
            url: pull.as_ref().map(|pull| pull.html_url.clone()),
            files: BTreeSet::new(),
            edits,
            known,
        };
        match (standing, tip, route.forge.as_ref().zip(pull)) {
            (Standing::Open, Some(tip), _) => {
                read_branch(workspace, route, name, tip, &mut earlier).await?
            }
            (Standing::Closed, _, Some((forge, pull))) if !was_pushed_here => {
                earlier.files = files_of(forge, &pull).await?;
            }
            _ => {}
        }
        self.branches.insert(name.to_owned(), earlier);
        Ok(())
    }
}

/// Finds what an open branch changes, and whether it is still ours to rewrite.
async fn read_branch(
    workspace: &Workspace,
    route: &Route,
    name: &str,
    tip: &String,
    earlier: &mut Earlier,
) -> Result<()> {
    let repo = &workspace.repo;
    if repo.commit_of(tip).await.is_none() {
        repo.fetch(&route.target.push, &[&format!("refs/heads/{name}")])
            .await?;
    }
    let Some(fork) = repo.fork_point(tip, &workspace.base.head).await else {
        anyhow::bail!(
            "{name} has no commit in common with HEAD here; in a shallow clone, run `git fetch --unshallow`"
        );
    };
    let listing =
        git::output(repo.git(&["diff-tree", "-r", "-z", "--name-only", &fork, tip])).await?;
    earlier.files = git::paths(&listing).collect();
    if earlier.known.tips.contains(tip) {
        return Ok(());
    }
    // Every commit under ours is ours too, since a change to one of them would change our tree.
    let message =
        git::line(repo.git(&["log", "-1", "--no-show-signature", "--format=%B", tip])).await?;
    if message.contains(&trailer(&repo.tree_of(tip).await?)) {
        earlier.known.tips.push(tip.clone());
        earlier.known.content.clear();
    } else {
        earlier.standing = Standing::TakenOver;
    }
    Ok(())
}

async fn files_of(forge: &Forge, pull: &PullRequest) -> Result<BTreeSet<RepoPath>> {
    let (files, _) = forge.files(pull).await?;
    Ok(files.into_iter().map(|file| file.path).collect())
}

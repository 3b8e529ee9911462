//! Gathers a change: from git where there is a clone, and else from the forge or the diff alone.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, TryStreamExt};
use regex::regex;

use super::{ReviewContext, Session, Target, target};
use crate::app::events::Events;
use crate::app::workspace::Model;
use crate::domain::id::digest;
use crate::domain::review::diff::{self, FileDiff, FileStatus};
use crate::domain::review::{self, Change, ChangedFile, LeftOut, describe, skip};
use crate::domain::text::{RepoPath, Text, count};
use crate::infra::config;
use crate::infra::forge::{Forge, PullRequest};
use crate::infra::git::remote::{Address, Remote};
use crate::infra::git::{self, Base, Repo};
use crate::infra::store::Store;

const NOT_YOURS: &str =
    "no tool was run, since this may be someone else's code; --run-tools runs them";
const NO_CLONE: &str = "no tool was run, since there is no clone with this change";

/// Where the change's files are read from.
pub enum Origin {
    /// `remote` is where a pull request's commits came from.
    Git {
        repo: Repo,
        from: String,
        to: Base,
        remote: Option<Box<Remote>>,
    },
    Forge,
    Disk(PathBuf),
}

impl Origin {
    /// How many files are read whole. From a forge each costs a request.
    pub fn most_files(&self) -> usize {
        if matches!(self, Self::Forge) {
            60
        } else {
            usize::MAX
        }
    }
}

pub async fn gather(context: &ReviewContext, target: Target, events: &Events) -> Result<Session> {
    let store = context
        .repo
        .as_ref()
        .map(|repo| Store::open(&repo.common_dir))
        .transpose()?;
    let root = context
        .repo
        .as_ref()
        .map_or(&context.run_options.folder, |repo| &repo.root);
    let mut session = Session {
        config: context.config.clone(),
        name: String::new(),
        change: Change::default(),
        pull: None,
        workspace: None,
        checked_out: false,
        origin: Origin::Disk(root.clone()),
        tools_disabled: if !context.run_tools {
            Some(NOT_YOURS)
        } else {
            None
        },
        threads: Vec::new(),
        earlier: None,
        base_commit: None,
        rules: skip::Rules::default(),
        paths: context.run_options.selection.paths.clone(),
        date: jiff::ZonedDateTime::now().date().to_string(),
        window: context.config.pull.context_tokens.into(),
        stop: Default::default(),
        attempt: context.attempt,
        pushed: Default::default(),
        model: Model::new(&context.config, store.clone())?,
        store,
        masker: context.config.masker(),
    };
    let diffs = match target {
        Target::Nothing => return Ok(session),
        Target::Diff { name, files } => {
            session.name = name;
            if context.repo.is_none() {
                session.tools_disabled.get_or_insert(NO_CLONE);
            }
            files
        }
        Target::Local(name) => {
            let repo = context.repo.clone().context(
                "this is not a git repository; go to one, or give a pull request's URL or \
                 --diff-file",
            )?;
            let range = target::range(context, &repo, name.as_deref(), events).await?;
            if repo.has_locally(&range.to.head).await {
                session.tools_disabled = None;
            }
            session.name = range.name;
            session.change.branch = range.branch;
            session.change.base = range.base;
            session.base_commit = Some(range.from.clone());
            let diffs = session
                .take_range(repo, &range.from, range.to, None)
                .await?;
            let subject = session
                .change
                .commits
                .first()
                .and_then(|message| message.lines().next());
            session.change.title = subject.unwrap_or_default().to_owned();
            diffs
        }
        Target::Pull(forge, number) => session.take_pull(context, *forge, number, events).await?,
    };
    session.take_files(context, diffs).await?;
    Ok(session)
}

impl Session {
    async fn take_range(
        &mut self,
        repo: Repo,
        from: &str,
        to: Base,
        remote: Option<Remote>,
    ) -> Result<Vec<FileDiff>> {
        let (patch, commits) =
            tokio::try_join!(repo.changes(from, &to.tree), repo.messages(from, &to.head))?;
        self.change.commits = commits;
        self.change.commit = if to.uncommitted.is_empty() {
            Some(to.head.clone())
        } else {
            None
        };
        self.checked_out = repo.commit_of("HEAD").await.as_ref() == Some(&to.head);
        self.origin = Origin::Git {
            repo,
            from: from.to_owned(),
            to,
            remote: remote.map(Box::new),
        };
        diff::parse(&patch).map_err(|cause| {
            anyhow!(
                "cannot read git's diff of {}: {cause}; leave that file out of the range",
                self.name
            )
        })
    }

    async fn take_pull(
        &mut self,
        context: &ReviewContext,
        forge: Forge,
        number: u64,
        events: &Events,
    ) -> Result<Vec<FileDiff>> {
        let pull = forge.prepared_pull(number).await?;
        self.name = format!("#{number}");
        self.change.title = pull.title.clone().unwrap_or_default();
        self.change.description = describe::authors_text(pull.body.as_deref().unwrap_or_default());
        self.change.walkthrough = describe::walkthrough(pull.body.as_deref().unwrap_or_default());
        self.change.branch = pull.head.branch.clone();
        self.change.base = pull.base.branch.clone();
        self.base_commit = Some(pull.base.commit.clone());
        let cloned = cloned(context, &forge, &pull)
            .await
            .unwrap_or_else(|error| {
                events.warn(format!(
                    "{error:#}; reading {} through the forge's API instead",
                    self.name
                ));
                None
            });
        let diffs = match cloned {
            Some((repo, remote, from)) => {
                let to = Base {
                    tree: repo.tree_of(&pull.head.commit).await?,
                    head: pull.head.commit.clone(),
                    uncommitted: Default::default(),
                };
                self.take_range(repo, &from, to, Some(remote)).await?
            }
            None => {
                let ((diffs, unlisted), commits) =
                    tokio::try_join!(forge.files(&pull), forge.commits(number))?;
                self.origin = Origin::Forge;
                self.change.commits = commits;
                self.change.commit = Some(pull.head.commit.clone());
                self.tools_disabled = self.tools_disabled.or(Some(NO_CLONE));
                let incomplete = "the forge's list of files is incomplete; run fixdeck in a clone";
                if unlisted > 0 {
                    self.change
                        .left_out
                        .push(LeftOut::for_now(count(unlisted, "more file"), incomplete));
                }
                diffs
            }
        };
        for number in self
            .change
            .ticket_numbers(&forge.config().repo)
            .into_iter()
            .filter(|ticket| *ticket != number || forge.numbers_issues_apart())
        {
            match forge.ticket(number).await {
                Ok(ticket) => self.change.tickets.extend(ticket),
                Err(error) => events.warn(format!("issue #{number} was not read: {error:#}")),
            }
        }
        self.pull = Some((forge, pull));
        Ok(diffs)
    }

    async fn take_files(&mut self, context: &ReviewContext, diffs: Vec<FileDiff>) -> Result<()> {
        // A change must not be able to hide itself, so the attributes are the ones from before it.
        let name = RepoPath::new(".gitattributes").map_err(anyhow::Error::msg)?;
        let mut attributes = self.read(&[&name], None).await?.remove(0);
        if let Some(diff) = diffs.iter().find(|diff| diff.path == name) {
            attributes = ChangedFile::new(diff.clone(), attributes).before();
        }
        let attributes = attributes
            .map(|text| text.all_lines().join("\n"))
            .unwrap_or_default();
        let settings = &self.config.pull;
        let wanted = &context.run_options.selection.paths;
        let rules = skip::Rules::new(&settings.ignore, &settings.ignore_regex, &attributes)
            .map_err(anyhow::Error::msg)?;
        let mut kept = Vec::new();
        for diff in diffs {
            let unwanted = !wanted.is_empty() && !wanted.is_match(diff.path.as_str());
            match rules.reason(&diff).or_else(|| {
                if unwanted {
                    Some("outside --path".to_owned())
                } else {
                    None
                }
            }) {
                Some(reason) => {
                    if reason == skip::SECRET {
                        self.learn_secrets(&diff);
                    }
                    self.change.left_out.push(LeftOut {
                        pending: unwanted,
                        ..LeftOut::new(&diff.path, reason)
                    });
                    let is_only_renamed = diff.old_path.is_some() && diff.hunks.is_empty();
                    if (diff.status == FileStatus::Deleted || is_only_renamed)
                        && !unwanted
                        && rules.allows(&diff.path)
                    {
                        self.learn_secrets(&diff);
                        self.change.gone.push(ChangedFile::gone(diff));
                    }
                }
                None => kept.push(diff),
            }
        }
        self.rules = rules;
        let on_forge = matches!(self.origin, Origin::Forge);
        let needs_text = |diff: &&FileDiff| diff.status != FileStatus::Added || !on_forge;
        let paths: Vec<&RepoPath> = kept
            .iter()
            .filter(needs_text)
            .map(|diff| &diff.path)
            .take(self.origin.most_files())
            .collect();
        let mut texts: std::collections::HashMap<RepoPath, Option<Text>> = paths
            .iter()
            .map(|path| (*path).clone())
            .zip(self.read(&paths, None).await?)
            .collect();
        for diff in kept {
            let text = texts.remove(&diff.path).flatten();
            let mut file = ChangedFile::new(diff, text.clone());
            if let Some(before) = text
                && !file.whole
            {
                // A diff file may not have been applied yet.
                file = ChangedFile::new(file.diff.clone(), review::applied(&file.diff, &before));
            }
            self.learn_secrets(&file.diff);
            self.masker.learn_file(file.path(), &file.text);
            if skip::says_generated(&file) {
                self.change
                    .left_out
                    .push(LeftOut::new(file.path(), "generated"))
            } else {
                self.change.files.push(file)
            }
        }
        Ok(())
    }

    /// The removed lines count too. In a prompt each has a number or a sign before it, behind
    /// which a secret would not be known for one.
    fn learn_secrets(&mut self, diff: &FileDiff) {
        let lines = diff
            .hunks
            .iter()
            .flat_map(|hunk| &hunk.lines)
            .map(|line| format!("{}\n", line.text));
        self.masker
            .learn_file(&diff.path, &Text::new(lines.collect::<String>()));
    }

    /// Every file after the change. None outside a repository.
    pub(super) async fn all_files(&self) -> Result<Vec<RepoPath>> {
        match (&self.origin, &self.pull) {
            (Origin::Git { repo, to, .. }, _) => {
                Ok(repo.files(&to.tree).await?.into_iter().collect())
            }
            (Origin::Forge, Some((forge, pull))) => forge.tree(&pull.head.commit).await,
            (Origin::Disk(root), _) => {
                let Ok(repo) = Repo::discover(root).await else {
                    return Ok(Vec::new());
                };
                let listed =
                    git::output(repo.git(&["ls-files", "-zco", "--exclude-standard"])).await?;
                Ok(git::paths(&listed).collect())
            }
            (Origin::Forge, None) => Ok(Vec::new()),
        }
    }

    /// Files as they are after the change, or else `at` another commit.
    pub(super) async fn read(
        &self,
        paths: &[&RepoPath],
        at: Option<&str>,
    ) -> Result<Vec<Option<Text>>> {
        match (&self.origin, &self.pull) {
            (Origin::Git { repo, to, .. }, _) => repo.blobs(at.unwrap_or(&to.tree), paths).await,
            (Origin::Forge, Some((forge, pull))) => {
                let reads: Vec<_> = paths
                    .iter()
                    .map(|path| forge.content(path, at.unwrap_or(&pull.head.commit)))
                    .collect();
                futures::stream::iter(reads).buffered(4).try_collect().await
            }
            (Origin::Disk(root), _) if at.is_none() => {
                let inside = |path: &&RepoPath| {
                    let file = path.under(root).canonicalize().ok().filter(|file| {
                        root.canonicalize().is_ok_and(|root| file.starts_with(root))
                    })?;
                    file.metadata()
                        .ok()
                        .filter(|meta| meta.is_file() && meta.len() < 4 << 20)?;
                    std::fs::read(file).ok().map(Text::new)
                };
                Ok(paths.iter().map(inside).collect())
            }
            _ => Ok(vec![None; paths.len()]),
        }
    }
}

/// A folder of ours for what belongs to no repository of the user's.
pub fn clone_folder(name: &str) -> PathBuf {
    config::cache_dir()
        .join("clones")
        .join(format!("{:016x}", digest([name])))
}

/// Points a repository of ours at an address.
pub async fn origin_at(repo: &Repo, url: &str) -> Result<Remote> {
    git::output(repo.git(&["config", "remote.origin.url", url])).await?;
    repo.remote(None).await
}

/// A repository that has the pull request's commits, their remote, and where they forked: the
/// user's own if it is a clone of that repository, or else ours if tools are to run.
async fn cloned(
    context: &ReviewContext,
    forge: &Forge,
    pull: &PullRequest,
) -> Result<Option<(Repo, Remote, String)>> {
    let forge_config = forge.config();
    let ends = [&pull.base.commit, &pull.head.commit];
    if !ends
        .iter()
        .all(|id| regex!("^[0-9a-f]{40,64}$").is_match(id))
    {
        return Ok(None);
    }
    let has_both = async |repo: &Repo| {
        repo.commit_of(ends[0]).await.is_some() && repo.commit_of(ends[1]).await.is_some()
    };
    let mut found = None;
    if let Some(repo) = &context.repo {
        let is_it = |(_, address): &(String, Address)| {
            format!("/{}", address.path)
                .to_lowercase()
                .ends_with(&format!("/{}", forge_config.repo.to_lowercase()))
        };
        let name = repo
            .addresses()
            .await
            .into_iter()
            .find(is_it)
            .map(|(name, _)| name);
        if name.is_some()
            || context.config.forge.repo.as_ref() == Some(&forge_config.repo)
            || has_both(repo).await
        {
            found = repo
                .remote(name.as_deref())
                .await
                .ok()
                .map(|remote| (repo.clone(), remote));
        }
    }
    if let Some(url) = pull
        .base
        .clone_url
        .as_ref()
        .filter(|url| found.is_none() && context.run_tools && url.starts_with("http"))
    {
        let repo = Repo::at(&clone_folder(url)).await?;
        found = Some((repo.clone(), origin_at(&repo, url).await?));
    }
    let Some((repo, mut remote)) = found else {
        return Ok(None);
    };
    remote.token = forge_config.token_for(remote.address.as_ref());
    if !has_both(&repo).await {
        repo.fetch(
            &remote,
            &[
                &forge.head_ref(pull.number),
                &format!("refs/heads/{}", pull.base.branch),
            ],
        )
        .await?;
    }
    let from = repo
        .fork_point(ends[0], ends[1])
        .await
        .context("this clone lacks the history of the pull request")?;
    // Once it is merged, its base may hold it, and only the forge knows what it changed.
    if from == *ends[1] {
        return Ok(None);
    }
    Ok(Some((repo, remote, from)))
}

//! What the user names to work on, and the commits that it stands for.

use std::{io::Read, path::Path};

use anyhow::{Context, Result, bail};
use regex::regex;

use super::ReviewContext;
use crate::app::events::Events;
use crate::domain::review::diff::{self, FileDiff};
use crate::domain::text::count;
use crate::infra::forge::{self, Forge, Link};
use crate::infra::git::{Base, Repo};

const MAX_DIFF_BYTES: u64 = 256 << 20;

pub enum Target {
    /// A branch or a range. `None` is this branch against its base.
    Local(Option<String>),
    Diff {
        name: String,
        files: Vec<FileDiff>,
    },
    Pull(Box<Forge>, u64),
    /// For a question that is about no change.
    Nothing,
}

impl Target {
    /// `-` is stdin.
    pub fn read_diff(folder: &Path, path: &Path) -> Result<Self> {
        let (name, source): (_, std::io::Result<Box<dyn Read>>) = match path.to_str() {
            Some("-") => ("stdin".to_owned(), Ok(Box::new(std::io::stdin()))),
            _ => {
                let file =
                    std::fs::File::open(folder.join(path)).or_else(|_| std::fs::File::open(path));
                (
                    path.display().to_string(),
                    file.map(|file| Box::new(file) as _),
                )
            }
        };
        let mut bytes = Vec::new();
        source
            .and_then(|source| source.take(MAX_DIFF_BYTES + 1).read_to_end(&mut bytes))
            .with_context(|| format!("{name}: cannot read this diff; check the path"))?;
        if bytes.len() as u64 > MAX_DIFF_BYTES {
            bail!("{name}: the diff is larger than 256 MiB; give a part of it");
        }
        let bytes = crate::domain::report::decode(&bytes);
        match diff::parse(&bytes) {
            Ok(files) if files.is_empty() && !bytes.trim_ascii().is_empty() => {
                bail!("{name}: there is no unified diff in it; save the output of `git diff`")
            }
            Ok(files) => Ok(Self::Diff { name, files }),
            Err(cause) => bail!("{name}: {cause}; save the whole output of `git diff` again"),
        }
    }

    /// A pull request's URL or number, or else something that git knows.
    pub async fn named(context: &ReviewContext, name: &str) -> Result<Self> {
        if let Some(link) = Link::parse(name) {
            let remotes = match &context.repo {
                Some(repo) => repo
                    .addresses()
                    .await
                    .into_iter()
                    .map(|(_, address)| address)
                    .collect(),
                None => Vec::new(),
            };
            let forge_config = link
                .config(&context.config.forge, &remotes, &context.run_options.folder)
                .await?;
            return Ok(Self::Pull(
                Box::new(Forge::open(forge_config)?),
                link.number,
            ));
        }
        if name.contains("://") {
            bail!(
                "{name} is not the address of a pull request; it should end like /pull/12, \
                 /pulls/12 or /-/merge_requests/12"
            );
        }
        match regex!(r"^[#!]?(\d{1,6})$")
            .captures(name)
            .and_then(|found| found[1].parse().ok())
        {
            Some(number) => Ok(Self::Pull(Box::new(own_forge(context).await?), number)),
            None => Ok(Self::Local(Some(name.to_owned()))),
        }
    }

    /// The pull request to post on: this one, or the open one from the branch.
    pub async fn for_posting(self, context: &ReviewContext) -> Result<Self> {
        let branch = match (&self, &context.repo) {
            (Self::Pull(forge, _), _) => return forge.may_write().map(|()| self),
            (Self::Local(None) | Self::Nothing, Some(repo)) => repo.branch().await,
            (Self::Local(Some(name)), Some(_)) if !name.contains("..") => Some(name.clone()),
            _ => None,
        };
        let branch =
            branch.context("--publish needs a pull request to post on; give its number or URL")?;
        let forge = own_forge(context).await?;
        forge.may_write()?;
        let pull = forge.find(&branch).await?.with_context(|| {
            format!("{branch} has no open pull request to post on; open one, or give its number")
        })?;
        Ok(Self::Pull(Box::new(forge), pull.number))
    }
}

pub async fn own_forge(context: &ReviewContext) -> Result<Forge> {
    let remote = match &context.repo {
        Some(repo) => repo.remote(context.config.pr.remote.as_deref()).await.ok(),
        None => None,
    };
    let address = remote.and_then(|remote| remote.address);
    let forge_config = forge::find(
        &context.config.forge,
        address.as_ref(),
        &context.run_options.folder,
    )
    .await?;
    Forge::open(
        forge_config.context(
            "no remote here is on a forge; give the pull request's URL, or set forge.repo",
        )?,
    )
}

/// Local commits, and perhaps uncommitted work on top of them.
pub struct Range {
    pub name: String,
    pub branch: String,
    /// As it was named. `from` is the commit at which the branch left it.
    pub base: String,
    pub from: String,
    pub to: Base,
}

/// A range is taken from where its ends forked, as a pull request is. A lone name is the base to
/// compare with if this branch builds on it, and otherwise the branch to look at.
pub async fn range(
    context: &ReviewContext,
    repo: &Repo,
    name: Option<&str>,
    events: &Events,
) -> Result<Range> {
    let head = repo.head().await?;
    let commit = async |name: &str| {
        let unknown = || {
            format!(
                "{name} is no branch, commit or pull request here; give a range such as \
                 main..HEAD, or a diff with --diff-file"
            )
        };
        repo.commit_of(name).await.with_context(unknown)
    };
    let trunk = async || {
        let trunk = match &context.config.pr.base {
            Some(base) if repo.commit_of(&format!("origin/{base}")).await.is_some() => {
                Some(format!("origin/{base}"))
            }
            Some(base) => Some(base.clone()),
            None => repo.trunk().await,
        };
        trunk
            .or_else(|| {
                if context.run_options.worktree {
                    Some("HEAD".to_owned())
                } else {
                    None
                }
            })
            .context(
                "cannot tell this branch's base; give a range such as main..HEAD, or set pr.base",
            )
    };
    let or_head = |name: &str| {
        if name.is_empty() {
            "HEAD".to_owned()
        } else {
            name.to_owned()
        }
    };
    let (from, to) = match (name, name.and_then(|name| name.split_once(".."))) {
        (_, Some((from, to))) => (or_head(from), or_head(to.trim_start_matches('.'))),
        (Some("HEAD"), _) => ("HEAD".to_owned(), "HEAD".to_owned()),
        (Some(name), _) => {
            let named = commit(name).await?;
            let below = named != head.head
                && repo.fork_point(&named, &head.head).await.as_ref() == Some(&named);
            match trunk().await {
                Ok(trunk)
                    if !below
                        && trunk.trim_start_matches("origin/")
                            != name.trim_start_matches("origin/") =>
                {
                    (trunk, name.to_owned())
                }
                _ => (name.to_owned(), "HEAD".to_owned()),
            }
        }
        (None, _) => (trunk().await?, "HEAD".to_owned()),
    };
    let tip = commit(&to).await?;
    let fork = repo.fork_point(&commit(&from).await?, &tip).await;
    let fork = fork.with_context(|| {
        format!(
            "{from} and {to} have no commit in common here; in a shallow clone, run `git fetch \
             --unshallow`"
        )
    })?;
    let branch = match to.as_str() {
        "HEAD" => repo.branch().await.unwrap_or(to),
        _ => to,
    };
    let mut range = Range {
        name: format!("{from}..{branch}"),
        branch,
        base: from,
        from: fork,
        to: head,
    };
    if tip != range.to.head {
        if context.run_options.worktree {
            bail!(
                "{} is not checked out, so it has no uncommitted work; leave out --worktree",
                range.branch
            );
        }
        range.to = Base {
            tree: repo.tree_of(&tip).await?,
            head: tip,
            uncommitted: Default::default(),
        };
    } else if context.run_options.worktree || range.from == tip {
        // With no commits to look at, the uncommitted work is what the user means.
        range.to = repo.snapshot().await?;
        range.name += if range.to.uncommitted.is_empty() {
            ""
        } else {
            " and uncommitted work"
        };
    } else if let dirty @ 1.. = repo.dirty_files().await?.len() {
        events.warn(format!(
            "{} left out; --worktree takes the files on disk",
            count(dirty, "dirty file")
        ));
    }
    Ok(range)
}

//! Registers a new run, or finds one to carry on with, and opens its workspace.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use regex::regex;

use crate::app::events::Events;
use crate::app::scan::since;
use crate::app::workspace::{Project, Workspace};
use crate::domain::escalation::machine::{Policy, State, Tier};
use crate::domain::escalation::narrowing::{Narrowing, Since};
use crate::domain::escalation::{FORMAT_VERSION, Metadata, Run, Shard};
use crate::domain::id::digest;
use crate::domain::signal::Severity;
use crate::domain::text::list_some;
use crate::infra::config::{self, Config};
use crate::infra::git::{Base, Repo};
use crate::infra::store::{Cursor, Store};

#[derive(Default)]
pub struct Request {
    /// From where the user stands.
    pub paths: Vec<PathBuf>,
    pub workstream: Option<String>,
    pub strict: bool,
    pub shard: Option<Shard>,
    pub min_severity: Option<Severity>,
}

pub async fn register(project: &Project, request: Request) -> Result<(Run, Cursor)> {
    let repo = &project.repo;
    let config = &project.config;
    let workstream_id = request.workstream.unwrap_or_else(|| "default".into());
    if !regex!(r"^\w[\w.-]{0,63}$").is_match(&workstream_id) {
        bail!(
            "--workstream {workstream_id}: it becomes part of a folder's name, so use letters, \
             digits, `.`, `_` and `-`"
        );
    }
    let policy = Policy {
        strict: request.strict || config.escalate.strict,
        mechanical: config.escalate.mechanical,
        tiers: tiers(config)?,
    };
    let options = &project.run_options;
    let mut narrowing = Narrowing {
        rules: options.selection.rules.clone(),
        min_severity: request.min_severity,
        since: None,
    };
    if let Some(revision) = options.since.clone() {
        let tree = since::tree_of(repo, &revision).await?;
        narrowing.since = Some(Since { revision, tree });
    }
    let base = repo.snapshot().await?;
    let now = jiff::Timestamp::now();
    let unique = digest([
        now.as_nanosecond().to_string(),
        std::process::id().to_string(),
        format!("{:?}", request.shard),
    ]) & 0xff_ffff;
    let metadata = Metadata {
        format_version: FORMAT_VERSION,
        run_id: format!("{}-{unique:06x}", now.strftime("%Y%m%d-%H%M%S")),
        workstream_id,
        repository: repo.name(),
        commit: base.head.clone(),
        started_at: timestamp(),
        final_state: State::Baseline.name(&policy),
        targets: targets(repo, &base, &request.paths).await?,
        shard: request.shard,
        narrowing,
        named_tools: Some(options.selection.tools.clone()),
        policy,
        ..Metadata::default()
    };
    Ok((
        Run {
            metadata,
            ..Run::default()
        },
        Cursor {
            state: State::Baseline,
            base,
            tools: project.run_options.selection.tools.clone(),
        },
    ))
}

pub fn timestamp() -> String {
    jiff::Timestamp::now()
        .strftime("%Y-%m-%dT%H:%M:%SZ")
        .to_string()
}

fn tiers(config: &Config) -> Result<Vec<Tier>> {
    let tier = |name: &String| {
        let spec = config
            .agents
            .get(name)
            .filter(|spec| name == "llm" || !spec.command.is_empty());
        if spec.is_none() && name != "llm" {
            let nearest = config::nearest(
                name,
                config
                    .agents
                    .keys()
                    .map(String::as_str)
                    .chain(["llm"])
                    .filter(|other| other != name),
            );
            bail!(
                "escalate.tiers names `{name}`, but [agents.{name}] has no command; add one, or \
                 did you mean `{}`?",
                nearest.unwrap_or_default()
            );
        }
        Ok(Tier {
            name: name.clone(),
            attempts: spec
                .and_then(|spec| spec.attempts)
                .unwrap_or(config.escalate.attempts),
        })
    };
    config.escalate.tiers.iter().map(tier).collect()
}

async fn targets(repo: &Repo, base: &Base, paths: &[PathBuf]) -> Result<Vec<String>> {
    let files = repo.files(&base.tree).await?;
    let mut targets = Vec::new();
    for path in paths {
        let missing = || {
            anyhow!(
                "{}: there is no such file in the repository, or git ignores it",
                path.display()
            )
        };
        let full = repo
            .root
            .join(&repo.folder)
            .join(path)
            .canonicalize()
            .map_err(|_| missing())?;
        let below = full
            .strip_prefix(repo.root.canonicalize()?)
            .map_err(|_| missing())?
            .to_string_lossy()
            .replace('\\', "/");
        if !files.iter().any(|file| file.is_at_or_in(&below)) {
            return Err(missing());
        }
        targets.push(below);
    }
    Ok(targets)
}

/// A run by its id, or by the start of it.
pub fn cached(store: &Store, id: &str) -> Result<(Run, Cursor)> {
    let mut found = store.runs(id)?;
    if found.len() > 1 {
        bail!(
            "{id} could be {}; give more of the id",
            list_some(found.iter().map(|(run, _)| &run.metadata.run_id), 3)
        );
    }
    match found.pop() {
        Some((run, Some(cursor))) => Ok((run, cursor)),
        Some(_) => bail!("run {id} was imported, so it cannot be carried on here"),
        None => bail!(
            "there is no run {id} in this repository; `fixdeck stats` names the unfinished ones"
        ),
    }
}

/// Opens the files that the run began with, whatever has happened on disk since.
pub async fn open(mut project: Project, cursor: &Cursor, events: &Events) -> Result<Workspace> {
    project.run_options.selection.tools = cursor.tools.clone();
    // The run's own record narrows it, so that it is the same when it is carried on.
    project.run_options.selection.rules.clear();
    project.config.enable_run_tools();
    project
        .open_at(cursor.base.clone(), &Default::default(), events)
        .await
}

/// Sets a project up to take over a run's edits: with the run's tools, and on the files on disk if
/// the run's files have uncommitted changes, since its edits may fit only those.
pub async fn adopt_bundle(project: &mut Project, run: &Run) -> Result<()> {
    let dirty = project.repo.dirty_files().await?;
    project.run_options.worktree |= dirty.iter().any(|path| run.originals.contains_key(path));
    project.config.enable_run_tools();
    Ok(())
}

//! Makes the sample repository, with a folder for its remote.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};

use super::recording;
use crate::app::checker::Checker;
use crate::app::workspace::{Project, RunOptions, Tour};
use crate::infra::git;

static SAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures/demo");

/// What `fixdeck run --strict` left on the sample, with SmolLM2-1.7B as its one tier.
static BUNDLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures/demo-quarantine");

/// What clippy and ruff report on the sample.
static REPORTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures/demo-reports");

/// The files that the branch for review adds.
static BRANCH: Dir = include_dir!("$CARGO_MANIFEST_DIR/fixtures/demo-branch");
const BRANCH_NAME: &str = "portions";
const BRANCH_RANGE: &str = "main..portions";

/// Inside `.git`, so that the demo is one folder and its status is clean.
const REMOTE: &str = ".git/demo-remote.git";

/// Returns the repository. A folder that already holds a demo is carried on with.
pub async fn create(folder: Option<&Path>) -> Result<PathBuf> {
    let root = match folder {
        Some(folder) => std::path::absolute(folder)?,
        None => tempfile::Builder::new()
            .prefix("fixdeck-demo-")
            .tempdir()?
            .keep()
            .join("pantry"),
    };
    if root.join(REMOTE).is_dir() {
        return Ok(root);
    }
    if root
        .read_dir()
        .is_ok_and(|mut entries| entries.next().is_some())
    {
        bail!("{} is not empty; give --dir a new folder", root.display());
    }
    let write = || {
        std::fs::create_dir_all(&root)?;
        SAMPLE.extract(&root)?;
        // Under its own name, the manifest would keep the sample out of our published package.
        std::fs::rename(root.join("Cargo.toml.sample"), root.join("Cargo.toml"))
    };
    write().with_context(|| {
        format!(
            "cannot write the demo to {}; give --dir another folder",
            root.display()
        )
    })?;
    let remote = root.join(REMOTE).to_string_lossy().into_owned();
    let steps: &[&[&str]] = &[
        &["init", "-q", "--template=", "-b", "main"],
        &["config", "user.name", "fixdeck demo"],
        &["config", "user.email", "demo@example.invalid"],
        &["config", "commit.gpgSign", "false"],
        &["config", "core.hooksPath", ".git/hooks"],
        &["add", "--force", "."],
        &["commit", "-qm", "Start the pantry"],
        &["init", "-q", "--template=", "--bare", "-b", "main", &remote],
        &["remote", "add", "origin", &remote],
        &["push", "-q", "-u", "origin", "main"],
    ];
    for step in steps {
        git::output(git::job(&root, step)).await?;
    }
    git::output(git::job(&root, &["switch", "-qc", BRANCH_NAME])).await?;
    BRANCH
        .extract(&root)
        .with_context(|| format!("cannot write the demo to {}", root.display()))?;
    let steps: &[&[&str]] = &[
        &["add", "--force", "."],
        &["commit", "-qm", "Divide an amount among the guests"],
        &["switch", "-q", "main"],
    ];
    for step in steps {
        git::output(git::job(&root, step)).await?;
    }
    let quarantine = root.join(".git/fixdeck/Quarantine");
    std::fs::create_dir_all(&quarantine)
        .and_then(|()| BUNDLE.extract(&quarantine))
        .with_context(|| format!("cannot write {}", quarantine.display()))?;
    Ok(root)
}

/// Offers the branch for review. Where no model is set, the recording plays one.
pub async fn add_tour(run_options: &mut RunOptions) -> Result<()> {
    let Project { repo, config, .. } = Project::find(run_options.clone()).await?;
    let is_recording = config.llm.name().is_none();
    if is_recording {
        run_options.overrides.set.extend(recording::settings()?);
    }
    let branch = repo.commit_of(BRANCH_NAME).await;
    run_options.tour = Some(Tour {
        review: branch.map(|_| BRANCH_RANGE),
        is_recording,
    });
    Ok(())
}

/// The built-in reports, if no tool that fits the sample is installed. Otherwise none.
pub async fn reports_in_place_of_tools(run_options: &mut RunOptions) -> Result<Vec<PathBuf>> {
    let Project { repo, config, .. } = Project::find(run_options.clone()).await?;
    let tree = repo.head().await?.tree;
    let checker = Checker::open(
        &repo,
        &tree,
        &config,
        &run_options.selection,
        &Default::default(),
        None,
    )
    .await?;
    if checker.tools.iter().any(|tool| tool.program.is_some()) {
        return Ok(Vec::new());
    }
    let folder = repo.git_dir.join("demo-reports");
    std::fs::create_dir_all(&folder)
        .and_then(|()| REPORTS.extract(&folder))
        .with_context(|| format!("cannot write {}", folder.display()))?;
    run_options.notice = Some(
        "no linter is installed, so these findings come from a built-in report and their edits \
         stay unverified; `rustup component add clippy` gives real verdicts",
    );
    Ok(REPORTS
        .files()
        .map(|file| folder.join(file.path()))
        .collect())
}

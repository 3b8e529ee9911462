//! Which tools fit a repository, and how to get those that are missing.

use anyhow::Result;
use futures::future::join_all;

use crate::{
    scratch::Checkout,
    tool::{self, Tool},
    workspace::Project,
};

pub struct Found {
    pub name: String,
    /// `None` when it is not installed.
    pub version: Option<String>,
    /// Whether a setting or an option names it, so that it is missed.
    pub asked_for: bool,
    pub how_to_install: String,
}

pub async fn survey(project: &Project) -> Result<Vec<Found>> {
    let (repo, selection) = (&project.repo, &project.setup.selection);
    let tree = match repo.head().await {
        Ok(head) if !project.setup.worktree => head.tree,
        _ => repo.tree_on_disk().await?,
    };
    let checkout = Checkout::open(repo, &tree).await?;
    let tools = tool::discover(&project.config, selection, &repo.root, &checkout)?;
    let found = async |tool: &Tool| {
        let version = match tool.program {
            Some(_) => Some(tool.version(&checkout).await),
            None => None,
        };
        Found {
            name: tool.name.clone(),
            // cargo is there even when the component is not.
            version: version.filter(|version| version != "unknown" || component(tool).is_none()),
            asked_for: tool.spec.enabled == Some(true)
                || tool.evidence_only
                || selection.tools.contains(&tool.name),
            how_to_install: how_to_install(tool),
        }
    };
    Ok(join_all(tools.iter().map(found)).await)
}

/// The part of the Rust toolchain that a tool is.
fn component(tool: &Tool) -> Option<&'static str> {
    match &tool.spec.command[..] {
        [cargo, verb, ..] if cargo == "cargo" && verb == "clippy" => Some("clippy"),
        [cargo, verb, ..] if cargo == "cargo" && verb == "fmt" => Some("rustfmt"),
        _ => None,
    }
}

fn how_to_install(tool: &Tool) -> String {
    let program = tool.spec.command.first().map_or("", String::as_str);
    match (component(tool), program) {
        (Some(component), _) => format!("run `rustup component add {component}`"),
        (
            _,
            "ruff" | "mypy" | "bandit" | "pydocstyle" | "black" | "isort" | "pyupgrade" | "pytest"
            | "flake8" | "pylint" | "pip-audit",
        ) => format!("run `pip install {program}`"),
        (_, "eslint" | "prettier") => format!("run `npm install --save-dev {program}`"),
        (_, "tsc") => "run `npm install --save-dev typescript`".to_owned(),
        (_, "pwsh") => {
            "install PowerShell 7, and in it run `Install-Module PSScriptAnalyzer, Pester`"
                .to_owned()
        }
        _ => format!("install `{program}` and put it on the PATH"),
    }
}

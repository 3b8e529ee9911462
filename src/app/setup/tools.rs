//! Which tools fit a repository, where the project shows them, and how to get those that are missing.

use anyhow::Result;
use futures::future::join_all;
use serde::Serialize;

use crate::app::checker::Checker;
use crate::app::workspace::Project;
use crate::domain::text::{RepoPath, count, list_some};
use crate::domain::triage::Extras;
use crate::infra::tools::discover::TestCommand;
use crate::infra::tools::{Role, Tool};

pub struct Survey {
    pub tools: Vec<Found>,
    /// The project's checks that are no built-in tool.
    pub not_built_in: Vec<String>,
    /// The project's own, if the settings have none.
    pub test_command: Option<TestCommand>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Found {
    pub name: String,
    pub role: Role,
    /// `None` when it is not installed.
    pub version: Option<String>,
    pub pinned: Option<String>,
    /// The files that show that the project uses it.
    pub sources: Vec<RepoPath>,
    pub args: Vec<String>,
    /// The options of each build besides the default one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub feature_sets: Vec<String>,
    pub excluded_files: usize,
    /// Whether a setting or an option names it, so that it is missed.
    #[serde(skip)]
    pub asked_for: bool,
    #[serde(skip)]
    pub how_to_install: String,
}

impl Found {
    /// What the project says of it. It reads on from the tool's name, and may be empty.
    pub fn details(&self) -> String {
        let mut parts = Vec::new();
        if self.role == Role::Extra {
            parts.push("an extra: the project does not use it".to_owned());
        } else if !self.sources.is_empty() {
            parts.push(format!("found in {}", list_some(&self.sources, 3)));
        }
        parts.extend(
            self.pinned
                .iter()
                .map(|version| format!("pinned to {version}")),
        );
        if !self.args.is_empty() {
            parts.push(format!("with `{}`", self.args.join(" ")));
        }
        if !self.feature_sets.is_empty() {
            parts.push(format!("built with `{}`", self.feature_sets.join("`, `")));
        }
        if self.excluded_files > 0 && self.role != Role::Extra {
            parts.push(format!("{} excluded", count(self.excluded_files, "file")));
        }
        parts.iter().map(|part| format!("; {part}")).collect()
    }
}

/// A checker on `HEAD`, or on the files on disk where there is no commit yet.
pub async fn open(project: &Project, tools_disabled: Option<&'static str>) -> Result<Checker> {
    let repo = &project.repo;
    let tree = match repo.head().await {
        Ok(head) if !project.run_options.worktree => head.tree,
        _ => repo.tree_on_disk().await?,
    };
    let mut selection = project.run_options.selection.clone();
    selection.extras = Extras::Asked;
    Checker::open(
        repo,
        &tree,
        &project.config,
        &selection,
        &Default::default(),
        tools_disabled,
    )
    .await
}

pub async fn survey(project: &Project) -> Result<Survey> {
    Ok(survey_with(project, &open(project, None).await?).await)
}

pub async fn survey_with(project: &Project, checker: &Checker) -> Survey {
    let shown = &checker.finder.project;
    let describe = async |tool: &Tool| {
        let mut sources: Vec<RepoPath> = Vec::new();
        for used in shown.uses_of(&tool.name) {
            if !sources.contains(&used.source) {
                sources.push(used.source.clone());
            }
        }
        let mut version = None;
        if tool.program.is_some() {
            version = Some(tool.version(&checker.checkout).await);
        }
        Found {
            name: tool.name.clone(),
            role: tool.role,
            version,
            pinned: tool.pin().map(|pin| pin.version.clone()),
            sources,
            args: tool.project_args().to_vec(),
            feature_sets: tool.feature_sets(),
            excluded_files: tool.excluded_files(),
            asked_for: tool.spec.enabled == Some(true)
                || tool.role == Role::TestCommand
                || project.run_options.selection.names_tool(&tool.name),
            how_to_install: tool.how_to_install(),
        }
    };
    Survey {
        tools: join_all(checker.tools.iter().map(describe)).await,
        not_built_in: shown.not_built_in(),
        test_command: checker.finder.test_command_to_offer().cloned(),
        warnings: checker.finder.warnings(&checker.tools),
    }
}

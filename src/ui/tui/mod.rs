//! The workbench. Input and results arrive as messages, the screens turn them into changes of
//! state and effects, and the runner carries the effects out.

mod action;
mod campaign_work;
mod capabilities;
mod diff_view;
mod effect;
mod event_loop;
mod highlight;
mod key;
mod keymap;
mod load;
mod message;
mod panes;
mod queue;
mod review_work;
mod reviewing;
mod runner;
mod screens;
mod state;
mod state_changes;
mod terminal;
mod theme;

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;

use crate::app::events::Events;
use crate::app::review::{ReviewContext, Target};
use crate::app::scan::{self, Saved};
use crate::app::workspace::{Project, RunOptions};
use crate::domain::review::command::{Pipeline, PipelineRequest};
use crate::domain::triage::Adoptions;
use crate::infra::bundle::Bundle;
use crate::infra::config::Config;
use crate::infra::forge::Forge;
use crate::infra::git::Repo;
use keymap::Keymap;
use load::Source;
use review_work::Picked;
use screens::Stack;
use state::{DiffOptions, Load, Settings, State};
use theme::Theme;

pub struct Start {
    pub config: Config,
    /// `None` outside a repository, where only bundles can be looked at.
    pub project: Option<Project>,
    pub reports: Vec<Saved>,
    pub quarantine: PathBuf,
    /// The bundle to open on.
    pub bundle: Option<Bundle>,
}

/// The workbench before it has the screen.
struct App {
    config: Config,
    state: State,
    screens: Stack,
    quarantine: PathBuf,
    run_options: Option<RunOptions>,
    /// What a rescan starts from.
    again: Option<(RunOptions, Vec<PathBuf>)>,
}

impl App {
    async fn new(
        config: Config,
        repo: Option<(&Repo, &RunOptions)>,
        quarantine: PathBuf,
    ) -> Result<Self> {
        let mut branch = String::new();
        if let Some((repo, run_options)) = repo {
            branch = repo.branch().await.unwrap_or_else(|| "detached".into());
            if run_options.worktree {
                branch += " + working tree";
            }
        }
        let settings = Settings {
            repository: repo.map(|(repo, _)| repo.name()).unwrap_or_default(),
            branch,
            model: config.llm.name(),
            ahead: config.plan.ahead,
            group_size: config.plan.group_size.get(),
            token_cap: config.llm.max_total_tokens,
            verify_on_open: config.ui.verify_on_open,
            tour: repo.and_then(|(_, run_options)| run_options.tour),
            project_tools: false,
            no_rescan: Some("There is no scan to run again here"),
        };
        let diff_options = DiffOptions {
            side_by_side: config.ui.side_by_side,
            wrap: config.ui.wrap,
            shift: 0,
            context: None,
        };
        let state = State::new(
            Arc::new(Theme::load(&config.ui.theme)?),
            Keymap::new(&config.keys)?,
            settings,
            diff_options,
        );
        Ok(Self {
            config,
            state,
            screens: Stack::default(),
            quarantine,
            run_options: repo.map(|(_, run_options)| run_options.clone()),
            again: None,
        })
    }

    async fn for_review(context: &ReviewContext) -> Result<Self> {
        let repo = context.repo.as_ref();
        let quarantine = repo.map(|repo| context.config.quarantine_dir(repo));
        let place = repo.map(|repo| (repo, &context.run_options));
        let mut app = Self::new(
            context.config.clone(),
            place,
            quarantine.unwrap_or_default(),
        )
        .await?;
        app.run_options = Some(context.run_options.clone());
        Ok(app)
    }

    async fn back_on_backlog(
        run_options: RunOptions,
        reports: Vec<PathBuf>,
    ) -> Result<(Self, Source)> {
        let saved = scan::read_reports(&run_options.folder, &reports)?;
        let project = Project::find(run_options.clone()).await?;
        let quarantine = project.config.quarantine_dir(&project.repo);
        let place = Some((&project.repo, &run_options));
        let mut app = Self::new(project.config.clone(), place, quarantine).await?;
        app.state.settings.no_rescan = None;
        app.again = Some((run_options, reports));
        Ok((app, Source::Backlog(Some(Box::new(project)), saved)))
    }

    /// Runs the workbench, and then one on each change that the user picks.
    async fn run(mut self, mut source: Option<Source>, run_tools: bool) -> Result<String> {
        let mut said = String::new();
        // The demo's review goes back to the demo's backlog.
        let mut backlog = None;
        loop {
            let again = self.again.clone();
            let run_options = self.run_options.clone();
            let (message, picked) = event_loop::run(self, source).await?;
            if picked.is_none()
                && let Some((run_options, reports)) = backlog.take()
            {
                let (app, queue) = Self::back_on_backlog(run_options, reports).await?;
                self = app;
                source = Some(queue);
                continue;
            }
            if matches!(picked, Some(Picked::Branch(_))) {
                backlog = again;
            } else {
                said += &message;
            }
            let Some((picked, mut run_options)) = picked.zip(run_options) else {
                return Ok(said);
            };
            run_options.since = None;
            run_options.worktree &= matches!(picked, Picked::Audit);
            run_options.selection.adoptions = Adoptions::None;
            let context = ReviewContext::find(run_options, run_tools, &Events::new(|_| {})).await?;
            let (target, request) = match picked {
                Picked::Pull { forge, number } => (
                    Target::Pull(Box::new(Forge::open(*forge)?), number),
                    PipelineRequest::new(Pipeline::Review),
                ),
                Picked::Branch(range) => (
                    Target::Local(Some(range.to_owned())),
                    PipelineRequest::new(Pipeline::Review),
                ),
                Picked::Audit => (Target::Local(None), PipelineRequest::audit()),
            };
            self = Self::for_review(&context).await?;
            source = Some(Source::Review(Box::new((context, target, request))));
        }
    }
}

/// Opens on a bundle. It runs until the user quits, and returns a few words on how things stand.
pub async fn run(start: Start) -> Result<String> {
    backlog(start, None).await
}

/// As `run`, on a scan that can be made again from these reports, or with none from the tools.
pub async fn backlog(start: Start, reports: Option<&[PathBuf]>) -> Result<String> {
    let project = start.project.as_ref();
    let mut app = App::new(
        start.config,
        project.map(|project| (&project.repo, &project.run_options)),
        start.quarantine,
    )
    .await?;
    if let Some(bundle) = start.bundle {
        app.screens = Stack::on_bundle(bundle);
        app.state.hides_banner = true;
    }
    if let Some((project, reports)) = project.zip(reports) {
        let piped = reports.iter().any(|path| path.as_os_str() == "-");
        app.state.settings.no_rescan = if piped {
            Some("A report on stdin cannot be read again")
        } else {
            None
        };
        app.again = Some((project.run_options.clone(), reports.to_vec()));
    }
    let source = Source::Backlog(start.project.map(Box::new), start.reports);
    app.run(Some(source), false).await
}

/// As `run`, on what a pipeline makes of a change.
pub async fn review(
    context: ReviewContext,
    target: Target,
    request: PipelineRequest,
) -> Result<String> {
    let app = App::for_review(&context).await?;
    let run_tools = context.run_tools;
    let source = Source::Review(Box::new((context, target, request)));
    app.run(Some(source), run_tools).await
}

/// As `run`, on the list of open pull requests.
pub async fn pulls(context: ReviewContext) -> Result<String> {
    let mut app = App::for_review(&context).await?;
    app.state.load = Load::Failed(String::new());
    app.state.hides_banner = true;
    app.screens = Stack::on_pulls(&mut app.state);
    app.run(None, context.run_tools).await
}

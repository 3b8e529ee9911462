//! The pull request pipelines: gather a change, ask the model, check what it says, and deliver it.

mod ask;
mod assess;
mod audit;
mod background;
pub mod backlog;
mod check;
mod checkout;
pub mod ci_job;
mod commands;
pub mod commit;
mod drafts;
pub mod event_forge;
mod explain;
mod increment;
mod load;
mod post;
mod post_description;
mod post_review;
pub mod respond;
mod sitting;
mod submit;
mod suggest;
mod target;

use std::sync::Arc;

use anyhow::{Result, bail};

use crate::app::events::Events;
use crate::app::plan::NO_MODEL;
use crate::app::workspace::{Model, RunOptions, Workspace};
use crate::domain::llm::usage::Usage;
use crate::domain::review::command::{Pipeline, PipelineRequest};
use crate::domain::review::concerns::Earlier;
use crate::domain::review::conversation::Thread;
use crate::domain::review::outcome::PipelineResult;
use crate::domain::review::{Change, ChangedFile, Note, skip};
use crate::domain::text::secret::Masker;
use crate::domain::triage::{Extras, Paths};
use crate::infra::config::Config;
use crate::infra::forge::{Forge, PullRequest};
use crate::infra::git::Repo;
use crate::infra::store::Store;
use load::Origin;

pub use submit::Submission;
pub use target::{Target, own_forge};

/// Whether an earlier try of the same job may have posted a part of its outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Attempt {
    #[default]
    First,
    Repeat,
}

/// Where a command stands, which need not be in a repository.
#[derive(Clone)]
pub struct ReviewContext {
    pub repo: Option<Repo>,
    pub config: Config,
    pub run_options: RunOptions,
    /// Whether the user lets tools run on code that is not theirs.
    pub run_tools: bool,
    pub attempt: Attempt,
}

/// One change, with all that the pipelines need to work on it.
pub struct Session {
    pub config: Config,
    /// "#12", "main..feature", or the diff file's name.
    pub name: String,
    pub change: Change,
    pub pull: Option<(Forge, PullRequest)>,
    /// A checkout of the change, if tools are to run or the user is to decide.
    pub workspace: Option<Arc<Workspace>>,
    /// Whether the change is what the user has checked out, so that its edits join their backlog.
    pub checked_out: bool,
    origin: Origin,
    /// Why no tool may run, if none may.
    tools_disabled: Option<&'static str>,
    /// The conversation, as it was when the change was read.
    pub threads: Vec<Thread>,
    /// What an incremental review goes on from.
    earlier: Option<Earlier>,
    /// Where the files from before the change are read. `None` for a diff file.
    base_commit: Option<String>,
    rules: skip::Rules,
    /// What `--path` admits.
    paths: Paths,
    date: String,
    /// The model's, in tokens. It shrinks when the model shows a smaller one than the settings.
    window: std::sync::atomic::AtomicU64,
    /// Tells the model's part of a review in the workbench to end.
    stop: tokio::sync::Notify,
    attempt: Attempt,
    pushed: parking_lot::Mutex<commit::Pushed>,
    store: Option<Store>,
    model: Arc<Model>,
    masker: Masker,
}

impl ReviewContext {
    pub async fn find(run_options: RunOptions, run_tools: bool, events: &Events) -> Result<Self> {
        let repo = match Repo::discover(&run_options.folder).await {
            Err(error) if !run_options.folder.is_dir() => return Err(error),
            found => found.ok(),
        };
        let root = repo.as_ref().map_or(&run_options.folder, |repo| &repo.root);
        let (config, warnings) = crate::infra::config::load(root, &run_options.overrides)?;
        crate::infra::log::hide(config.masker());
        for warning in warnings {
            events.warn(warning);
        }
        Ok(Self {
            repo,
            config,
            run_options,
            run_tools,
            attempt: Attempt::First,
        })
    }

    /// As `open`, for an audit. It reads nothing that only a model would need, and runs no extra.
    pub async fn open_for_audit(
        mut self,
        target: Target,
        deciding: bool,
        events: &Events,
    ) -> Result<Session> {
        self.run_options.selection.extras = Extras::OnRequest;
        events.phase("Reading the change", None);
        let mut session = load::gather(&self, target, events).await?;
        if deciding {
            session.read_conversation(events).await;
        }
        if deciding || session.tools_disabled.is_none() {
            checkout::check_out(&self, &mut session, events).await?;
        }
        Ok(session)
    }

    /// `deciding` says that the user will step through the results.
    pub async fn open(
        self,
        target: Target,
        request: &PipelineRequest,
        deciding: bool,
        events: &Events,
    ) -> Result<Session> {
        if request.only_audit {
            return self.open_for_audit(target, deciding, events).await;
        }
        let has_model = self.config.llm.name().is_some();
        if !(has_model || deciding && request.pipeline == Pipeline::Review) {
            bail!("{NO_MODEL}");
        }
        events.phase("Reading the change", None);
        let mut session = load::gather(&self, target, events).await?;
        let reads_around = matches!(
            request.pipeline,
            Pipeline::Review | Pipeline::Improve | Pipeline::Ask
        );
        if reads_around || deciding {
            session.read_conversation(events).await;
        }
        if request.pipeline == Pipeline::Review {
            session
                .narrow(
                    request.incremental,
                    self.run_options.since.as_deref(),
                    events,
                )
                .await?;
        }
        if reads_around && has_model {
            session.read_background(events).await;
        }
        let uses_tools = request.pipeline == Pipeline::Review || request.pipeline.makes_edits();
        if deciding || (uses_tools && session.tools_disabled.is_none()) {
            checkout::check_out(&self, &mut session, events).await?;
        }
        if deciding {
            session.ask_as_before()?;
        }
        Ok(session)
    }
}

impl Session {
    pub async fn run(&self, request: &PipelineRequest, events: &Events) -> Result<PipelineResult> {
        if self.config.llm.name().is_none() {
            bail!("{NO_MODEL}");
        }
        let mut outcome = self.blank_outcome(request.pipeline);
        // A deletion has no line to edit, and may break much.
        let has_deletions = !self.change.gone.is_empty() && request.pipeline == Pipeline::Review;
        if self.change.files.is_empty() && !has_deletions && request.pipeline != Pipeline::HelpDocs
        {
            outcome.idle = Some(match (&outcome.since, outcome.left_out.is_empty()) {
                (Some(_), _) => "Nothing is new since the last review.".to_owned(),
                (None, true) => format!("{} changes nothing.", self.name),
                (None, false) => format!("{} changes no file that a model should read.", self.name),
            });
            return Ok(outcome);
        }
        match request.pipeline {
            Pipeline::Review => self.review(request, &mut outcome, events).await,
            Pipeline::Describe => self.describe(&mut outcome, events).await,
            Pipeline::Labels => self.labels(&mut outcome, events).await,
            Pipeline::Improve => self.improve(&mut outcome, events).await,
            Pipeline::AddDocs => self.add_docs(&mut outcome, events).await,
            Pipeline::Changelog => self.changelog(&mut outcome, events).await,
            Pipeline::Ask => self.answer(request, &mut outcome, events).await,
            Pipeline::HelpDocs => self.help_docs(request, &mut outcome, events).await,
        }?;
        Ok(outcome)
    }

    fn blank_outcome(&self, pipeline: Pipeline) -> PipelineResult {
        PipelineResult {
            since: self.earlier.as_ref().map(|earlier| earlier.commit.clone()),
            earlier: self.earlier.clone(),
            left_out: self.change.left_out.clone(),
            ..PipelineResult::new(pipeline)
        }
    }

    /// Names the change in the store, the same from push to push.
    fn key(&self) -> &str {
        self.pull
            .as_ref()
            .map_or(&self.change.branch, |(_, pull)| &pull.html_url)
    }

    pub fn usage(&self) -> Usage {
        self.model.llm.budget.usage()
    }

    pub fn file_of(&self, note: &Note) -> Option<&ChangedFile> {
        self.change
            .files
            .iter()
            .find(|file| file.path() == note.path())
    }

    /// Text with the secrets of the environment and of the changed files masked.
    pub fn masked(&self, text: &str) -> String {
        self.masker.clone().mask(text)
    }
}

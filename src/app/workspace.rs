//! One repository at one base, with the adapters that every workflow needs.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::app::adoptions;
use crate::app::checker::Checker;
use crate::app::events::Events;
use crate::domain::backlog::Backlog;
use crate::domain::edit::{Candidate, FileEdit, Setting, Source};
use crate::domain::id::EditId;
use crate::domain::text::{RepoPath, count, list_some};
use crate::domain::triage::{Adoptions, Extras, Selection};
use crate::domain::verdict::Evidence;
use crate::infra::config::{self, Config, Overrides};
use crate::infra::git::{Base, Repo};
use crate::infra::llm::Llm;
use crate::infra::llm::templates::Prompts;
use crate::infra::store::Store;

/// What the command line says of where and how to work.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub folder: PathBuf,
    pub overrides: Overrides,
    pub selection: Selection,
    /// Only what is new since this revision is queued.
    pub since: Option<String>,
    pub worktree: bool,
    /// What the user should know of this whole sitting.
    pub notice: Option<&'static str>,
    pub tour: Option<Tour>,
}

/// What the demo adds to the workbench.
#[derive(Clone, Copy, Debug)]
pub struct Tour {
    /// The range of the branch that waits for a review.
    pub review: Option<&'static str>,
    /// Whether the model's replies are played back.
    pub is_recording: bool,
}

impl RunOptions {
    /// For a command to which `--rule`, `--path`, `--since` and `--limit` mean nothing.
    pub fn refuse_narrowing(&self, instead: &str) -> Result<()> {
        let Selection {
            rules,
            paths,
            limit,
            ..
        } = &self.selection;
        anyhow::ensure!(
            rules.is_empty() && paths.is_empty() && limit.is_none(),
            "--rule, --path and --limit do not apply here: {instead}"
        );
        anyhow::ensure!(
            self.since.is_none(),
            "--since does not apply here: {instead}"
        );
        Ok(())
    }
}

/// The repository and its settings, before anything slow is done.
#[derive(Clone)]
pub struct Project {
    pub repo: Repo,
    pub config: Config,
    pub run_options: RunOptions,
    pub warnings: Vec<String>,
    /// Why no tool may be run, if none may.
    pub tools_disabled: Option<&'static str>,
}

pub struct Workspace {
    pub repo: Repo,
    pub config: Config,
    pub selection: Selection,
    pub overrides: Overrides,
    pub store: Store,
    pub base: Base,
    pub checker: Checker,
    /// The rules that the selected tools check before their configs say so.
    pub adopting: Vec<Setting>,
    pub waiting: VerifyQueue,
    /// The number of the newest stored edit when it was opened.
    pub last_edit_at_start: i64,
    /// Whether the base was taken from `HEAD`, and so must still be on it when it is pushed.
    follows_head: bool,
    model: OnceLock<Result<Arc<Model>, String>>,
}

pub struct Model {
    pub llm: Llm,
    pub prompts: Prompts,
}

impl Model {
    pub fn new(config: &Config, cache: Option<Store>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            llm: Llm::new(config, cache)?,
            prompts: Prompts::load()?,
        }))
    }
}

pub use crate::infra::tools::ExtraRules;

impl Project {
    pub async fn find(run_options: RunOptions) -> Result<Self> {
        let repo = Repo::discover(&run_options.folder).await?;
        let (config, mut warnings) = config::load(&repo.root, &run_options.overrides)?;
        warnings.extend(run_options.notice.map(String::from));
        crate::infra::log::hide(config.masker());
        Ok(Self {
            repo,
            config,
            run_options,
            warnings,
            tools_disabled: None,
        })
    }

    /// Opens on `HEAD`, or on the files as they are on disk.
    pub async fn open(self, extra_rules: &ExtraRules, events: &Events) -> Result<Workspace> {
        if self.run_options.worktree {
            let base = self.repo.snapshot().await?;
            return self.open_on_head(base, extra_rules, events).await;
        }
        let repo = self.repo.clone();
        let opening = async {
            self.open_on_head(repo.head().await?, extra_rules, events)
                .await
        };
        let (workspace, dirty) = tokio::try_join!(opening, repo.dirty_files())?;
        let tools = &workspace.checker.tools;
        let matters = |path: &&RepoPath| {
            workspace.checker.checkout.files.contains(path)
                || tools.iter().any(|tool| tool.applies_to(path))
        };
        let dirty: Vec<_> = dirty
            .iter()
            .filter(matters)
            .filter(|path| !path.as_str().contains("venv/"))
            .collect();
        if !dirty.is_empty() {
            let how_many = count(dirty.len(), "dirty file");
            let names = list_some(dirty, 3);
            events.warn(format!(
                "working on HEAD: {how_many} left out ({names}); --worktree takes the files on \
                 disk"
            ));
        }
        Ok(workspace)
    }

    /// Opens on the base that the edits were decided on, for as long as `HEAD` has not moved.
    pub async fn reopen(mut self, events: &Events) -> Result<Workspace> {
        self.run_options.selection.extras = Extras::OnRequest;
        self.run_options.selection.adoptions = Adoptions::Approved;
        let head = self.repo.head().await?;
        let last: Option<Base> = Store::open(&self.repo.common_dir)?.meta(&base_key(&self.repo))?;
        let base = match last.filter(|last| last.head == head.head && !last.uncommitted.is_empty())
        {
            Some(last)
                if self
                    .repo
                    .ask(&["cat-file", "-t", &last.tree])
                    .await
                    .is_some() =>
            {
                last
            }
            _ if self.run_options.worktree => self.repo.snapshot().await?,
            _ => head,
        };
        self.open_on_head(base, &ExtraRules::new(), events).await
    }

    async fn open_on_head(
        self,
        base: Base,
        extra_rules: &ExtraRules,
        events: &Events,
    ) -> Result<Workspace> {
        let mut workspace = self.open_at(base, extra_rules, events).await?;
        workspace.follows_head = true;
        Ok(workspace)
    }

    pub async fn open_at(
        self,
        base: Base,
        extra_rules: &ExtraRules,
        events: &Events,
    ) -> Result<Workspace> {
        let Self {
            repo,
            config,
            run_options,
            warnings,
            tools_disabled,
        } = self;
        for warning in warnings {
            events.warn(warning);
        }
        events.phase("Checking out the base", None);
        let store = Store::open(&repo.common_dir)?;
        if let Some(warning) = store.take_warning()? {
            events.warn(warning);
        }
        let mut checker = Checker::open(
            &repo,
            &base.tree,
            &config,
            &run_options.selection,
            extra_rules,
            tools_disabled,
        )
        .await?;
        let adopting =
            adoptions::under_way(&store, &checker.checkout, run_options.selection.adoptions)?;
        checker.adopt(&adopting);
        if tools_disabled.is_none() {
            for warning in checker.finder.warnings(&checker.tools) {
                events.warn(warning);
            }
        }
        Ok(Workspace {
            last_edit_at_start: store.last_edit_number()?,
            repo,
            config,
            selection: run_options.selection,
            overrides: run_options.overrides,
            store,
            base,
            checker,
            adopting,
            waiting: VerifyQueue::default(),
            follows_head: false,
            model: OnceLock::new(),
        })
    }
}

fn base_key(repo: &Repo) -> String {
    format!("base:{}", repo.root.display())
}

/// The trees that decisions were made on, newest first.
const TREES: &str = "trees";
const MAX_TREES: usize = 20;
const ACCEPTED_DOUBTS: &str = "accepted doubts";

/// Approved edits whose files have changed since.
#[derive(Default)]
pub struct Displaced {
    pub approved: Vec<Arc<FileEdit>>,
    /// Those of them that have been pushed or applied.
    pub delivered: HashSet<EditId>,
    /// Every stored edit, since a follow-up needs the ones under it.
    pub stored: HashMap<EditId, Arc<FileEdit>>,
}

impl Workspace {
    /// The client and the prompts, made when they are first needed.
    pub fn model(&self) -> Result<&Model> {
        let make = || Model::new(&self.config, Some(self.store.clone()));
        let model = self
            .model
            .get_or_init(|| make().map_err(|error: anyhow::Error| format!("{error:#}")));
        model.as_deref().map_err(|cause| anyhow!("{cause}"))
    }

    /// Uses another's client, so that one budget and one concurrency limit hold for both.
    pub fn share_model(&mut self, model: Arc<Model>) {
        self.model = OnceLock::from(Ok(model));
    }

    pub fn usage(&self) -> crate::domain::llm::usage::Usage {
        self.model
            .get()
            .and_then(|model| model.as_ref().ok())
            .map(|model| model.llm.budget.usage())
            .unwrap_or_default()
    }

    pub async fn head_has_moved(&self) -> bool {
        self.follows_head && self.repo.commit_of("HEAD").await.as_ref() != Some(&self.base.head)
    }

    pub fn remember_base(&self) -> Result<()> {
        let mut trees = self.earlier_trees()?;
        trees.retain(|tree| *tree != self.base.tree);
        trees.insert(0, self.base.tree.clone());
        trees.truncate(MAX_TREES);
        self.store.set_metas([
            (TREES.to_owned(), serde_json::to_value(trees)?),
            (base_key(&self.repo), serde_json::to_value(&self.base)?),
        ])
    }

    pub fn earlier_trees(&self) -> Result<Vec<String>> {
        if let Some(trees) = self.store.meta(TREES)? {
            return Ok(trees);
        }
        let last: Option<Base> = self.store.meta(&base_key(&self.repo))?;
        Ok(Vec::from_iter(last.map(|base| base.tree)))
    }

    /// The doubts about imports that a person has read, and approved an edit in spite of.
    pub fn accepted_doubts(&self) -> Result<HashSet<String>> {
        Ok(self.store.meta(ACCEPTED_DOUBTS)?.unwrap_or_default())
    }

    pub fn accept_doubts(&self, doubts: Vec<String>) -> Result<()> {
        let mut all = self.accepted_doubts()?;
        all.extend(doubts);
        self.store.set_meta(ACCEPTED_DOUBTS, &all)
    }

    pub fn empty_backlog(&self) -> Result<Backlog> {
        Ok(Backlog::new(
            self.store.decision_log()?,
            self.config.plan.auto_apply_format_fixes,
        ))
    }

    /// Adds the stored edits whose files are unchanged, with their verdicts and scores. A tool's
    /// undecided fix is dropped if that tool has just had its say.
    pub fn restore(&self, backlog: &mut Backlog, tools_run: &[String]) -> Result<Displaced> {
        let mut displaced = Displaced::default();
        let left_behind: HashSet<EditId> = self
            .store
            .left_behind()?
            .iter()
            .map(|entry| entry.edit)
            .collect();
        for (delivered, edit) in self.store.edits()? {
            displaced.stored.insert(edit.id, edit.clone());
            let base = self.checker.checkout.base(&edit.path)?;
            let is_in_place = base.id() == edit.base;
            if backlog.decisions.was_approved(edit.id)
                && (!is_in_place || left_behind.contains(&edit.id))
            {
                if delivered {
                    displaced.delivered.insert(edit.id);
                }
                displaced.approved.push(edit);
                continue;
            }
            let tool = &*edit.first_target().tool;
            let superseded =
                edit.plan.safety.is_some() && tools_run.iter().any(|name| name == tool);
            let is_unasked = edit.plan.source == Source::Tool
                && self.checker.left_out.iter().any(|name| name == tool);
            let is_wanted = !superseded && !is_unasked || backlog.decisions.is_in_history(edit.id);
            if is_in_place && is_wanted && !backlog.adopt(&edit) {
                backlog.add_file(&edit.path, &base, &[]);
                backlog.add_edit(edit);
            }
        }
        backlog.evidence = self.store.evidence(&self.checker.context)?;
        backlog.evidence.retain(|_, evidence| evidence.is_final());
        backlog.scores = self.store.scores()?;
        Ok(displaced)
    }
}

/// The edits that wait to share a run of the tools, and whose turn it is to run them.
#[derive(Default)]
pub struct VerifyQueue {
    pub waiting: Mutex<Vec<(Candidate, oneshot::Sender<Evidence>)>>,
    pub turn: tokio::sync::Mutex<()>,
}

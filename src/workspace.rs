//! One repository at one base, with the adapters that every workflow needs.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::{Result, anyhow};

use crate::{
    check::Checker,
    config::{self, Config, Overrides},
    events::Events,
    git::{Base, Repo},
    ledger::Deck,
    llm::{Llm, prompts::Prompts},
    store::Store,
    text::{RepoPath, count, some_of},
    triage::Selection,
    verify::Queue,
};

/// What the command line says of where and how to work.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub folder: PathBuf,
    pub overrides: Overrides,
    pub selection: Selection,
    /// Only what is new since this revision is queued.
    pub since: Option<String>,
    pub worktree: bool,
}

impl Setup {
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
    pub setup: Setup,
    pub warnings: Vec<String>,
}

pub struct Workspace {
    pub repo: Repo,
    pub config: Config,
    pub selection: Selection,
    pub overrides: Overrides,
    pub store: Store,
    pub base: Base,
    pub checker: Checker,
    pub waiting: Queue,
    /// What a scan should have checked and could not, so that an empty queue proves nothing.
    pub gaps: Vec<String>,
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

pub use crate::tool::ExtraRules;

impl Project {
    pub async fn find(setup: Setup) -> Result<Self> {
        let repo = Repo::discover(&setup.folder).await?;
        let (config, warnings) = config::load(&repo.root, &setup.overrides)?;
        crate::log::hide(config.masker());
        Ok(Self {
            repo,
            config,
            setup,
            warnings,
        })
    }

    /// Opens on `HEAD`, or on the files as they are on disk.
    pub async fn open(self, extra_rules: &ExtraRules, events: &Events) -> Result<Workspace> {
        if self.setup.worktree {
            let base = self.repo.snapshot().await?;
            return self.open_at(base, extra_rules, events).await;
        }
        let repo = self.repo.clone();
        let opening = async { self.open_at(repo.head().await?, extra_rules, events).await };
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
            let (how_many, names) = (count(dirty.len(), "dirty file"), some_of(dirty, 3));
            events.warn(format!(
                "working on HEAD: {how_many} left out ({names}); --worktree takes the files on disk"
            ));
        }
        Ok(workspace)
    }

    /// Opens on the base that the edits were decided on, for as long as `HEAD` has not moved.
    pub async fn reopen(self, events: &Events) -> Result<Workspace> {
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
            _ if self.setup.worktree => self.repo.snapshot().await?,
            _ => head,
        };
        self.open_at(base, &ExtraRules::new(), events).await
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
            setup,
            warnings,
        } = self;
        warnings
            .into_iter()
            .for_each(|warning| events.warn(warning));
        events.phase("Checking out the base", None);
        let store = Store::open(&repo.common_dir)?;
        store.news()?.into_iter().for_each(|news| events.warn(news));
        let checker =
            Checker::open(&repo, &base.tree, &config, &setup.selection, extra_rules).await?;
        Ok(Workspace {
            repo,
            config,
            selection: setup.selection,
            overrides: setup.overrides,
            store,
            base,
            checker,
            waiting: Queue::default(),
            gaps: Vec::new(),
            model: OnceLock::new(),
        })
    }
}

fn base_key(repo: &Repo) -> String {
    format!("base:{}", repo.root.display())
}

/// Approved edits that wait to be delivered, but whose files have changed since.
#[derive(Default)]
pub struct Outdated {
    pub edits: Vec<crate::edit::EditId>,
    pub paths: BTreeSet<RepoPath>,
}

impl Outdated {
    pub fn describe(&self) -> Option<String> {
        let (edits, paths) = (
            count(self.edits.len(), "approved edit"),
            some_of(&self.paths, 3),
        );
        (!self.edits.is_empty()).then(|| {
            format!(
                "{edits} left out: {paths} changed since the approval, or was taken with --worktree"
            )
        })
    }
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

    pub fn usage(&self) -> crate::usage::Usage {
        self.model
            .get()
            .and_then(|model| model.as_ref().ok())
            .map(|model| model.llm.budget.usage())
            .unwrap_or_default()
    }

    /// Notes the base that decisions are now made on, and says once what it leaves behind.
    pub fn begin_deciding(&self, outdated: &Outdated, events: &Events) -> Result<()> {
        outdated
            .describe()
            .into_iter()
            .for_each(|warning| events.warn(warning));
        self.store.mark_settled(outdated.edits.iter().copied())?;
        self.remember_base()
    }

    pub fn remember_base(&self) -> Result<()> {
        self.store.set_meta(&base_key(&self.repo), &self.base)
    }

    pub fn empty_deck(&self) -> Result<Deck> {
        Ok(Deck::new(
            self.store.ledger()?,
            self.config.plan.auto_apply_format_fixes,
        ))
    }

    /// Adds the stored edits whose files are unchanged, with their verdicts and scores. A tool's
    /// undecided fix is dropped if that tool has just had its say.
    pub fn restore(&self, deck: &mut Deck, tools_run: &[String]) -> Result<Outdated> {
        let mut outdated = Outdated::default();
        for (settled, edit) in self.store.edits()? {
            let base = self.checker.checkout.base(&edit.path)?;
            let approved = deck.was_approved(edit.id);
            if base.id() != edit.base {
                if approved && !settled {
                    outdated.edits.push(edit.id);
                    outdated.paths.insert(edit.path.clone());
                }
                continue;
            }
            let superseded = edit.plan.safety.is_some()
                && tools_run.iter().any(|tool| *tool == *edit.lead().tool);
            if (!superseded || deck.is_in_history(edit.id)) && !deck.adopt(&edit) {
                deck.add_file(&edit.path, &base, &[]);
                deck.add_edit(edit);
            }
        }
        deck.evidence = self.store.evidence(&self.checker.context)?;
        deck.scores = self.store.scores()?;
        Ok(outdated)
    }
}

//! Asks the tools about a tree, and remembers what they said of each content.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::Result;
use futures::future::join_all;

use crate::{
    config::Config,
    git::Repo,
    report::Format,
    scratch::{Checkout, Laid, Overlay},
    signal::{FileFindings, Findings},
    text::{ContentId, RepoPath, id::digest},
    tool::{self, Aim, ExtraRules, Tool},
    triage::Selection,
};

/// Results for edited text are forgotten once there are this many findings in them.
const MOST_REMEMBERED: usize = 200_000;

/// The error reads on from the tool's name.
pub type Outcome = Result<Arc<Findings>, String>;

type Done<'a> = dyn Fn(&Tool, &Outcome) + Sync + 'a;

pub struct Checker {
    pub checkout: Checkout,
    pub tools: Vec<Tool>,
    /// Names the tree and the tools, for which a stored verdict holds.
    pub context: String,
    /// Why no tool may be run, if none may.
    pub withheld: Option<&'static str>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// Whole runs on the base, failed ones too.
    on_base: HashMap<String, Outcome>,
    whole: HashMap<(String, u64), Arc<Findings>>,
    files: HashMap<(String, RepoPath, ContentId), Arc<FileFindings>>,
    size: usize,
}

impl Checker {
    pub async fn open(
        repo: &Repo,
        tree: &str,
        config: &Config,
        selection: &Selection,
        extra_rules: &ExtraRules,
    ) -> Result<Self> {
        let checkout = Checkout::open(repo, tree).await?;
        let tools = tool::discover_for(config, selection, extra_rules, &repo.root, &checkout)?;
        let parts = [tree.to_owned(), env!("CARGO_PKG_VERSION").to_owned()]
            .into_iter()
            .chain(tools.iter().map(Tool::identity));
        Ok(Self {
            context: format!("{:016x}", digest(parts)),
            checkout,
            tools,
            withheld: None,
            memory: Mutex::default(),
        })
    }

    /// From now on no tool is run, and verdicts give this reason.
    pub fn withhold(&mut self, reason: &'static str) {
        self.tools.clear();
        self.withheld = Some(reason);
        self.context = format!("{:016x}", digest([&self.context, reason]));
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    pub fn forget(&self) {
        *self.memory() = Memory::default();
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Each tool's findings: a file tool's in the overlay's files, a project tool's in all.
    pub async fn check(&self, tools: &[&Tool], overlay: &Overlay) -> Result<Vec<Outcome>> {
        let known: Option<Vec<Outcome>> = tools
            .iter()
            .map(|tool| self.recall(tool, overlay))
            .collect();
        if let Some(known) = known {
            return Ok(known);
        }
        self.run_all(tools, overlay, false, &|_, _| {}).await
    }

    /// Each tool's findings in all files. `done` hears of each as it ends.
    pub async fn check_whole(
        &self,
        tools: &[&Tool],
        overlay: &Overlay,
        done: &Done<'_>,
    ) -> Result<Vec<Outcome>> {
        self.run_all(tools, overlay, true, done).await
    }

    /// Tools that rewrite files take turns, and then the others run side by side.
    async fn run_all(
        &self,
        tools: &[&Tool],
        overlay: &Overlay,
        whole: bool,
        done: &Done<'_>,
    ) -> Result<Vec<Outcome>> {
        let one = async |tool: &Tool, laid: Option<&Laid<'_>>| {
            let outcome = match whole || !tool.checks_files_alone() {
                true => self.on_whole(tool, laid, overlay).await,
                false => self.on_files(tool, laid, overlay).await,
            };
            done(tool, &outcome);
            outcome
        };
        let mut rewritten = HashMap::new();
        for tool in tools.iter().filter(|tool| tool.format == Format::Rewrite) {
            rewritten.insert(&tool.name, one(tool, None).await);
        }
        let laid = self.checkout.lay(overlay).await?;
        let result = async |tool: &Tool| match rewritten.get(&tool.name) {
            Some(outcome) => outcome.clone(),
            None => one(tool, Some(&laid)).await,
        };
        Ok(join_all(tools.iter().map(|tool| result(tool))).await)
    }

    async fn run(
        &self,
        tool: &Tool,
        laid: Option<&Laid<'_>>,
        overlay: &Overlay,
        aim: Aim<'_>,
    ) -> Result<Findings, String> {
        match laid {
            Some(laid) => tool.run(&self.checkout, laid, overlay, aim).await,
            None => tool
                .rewrite(&self.checkout, overlay, aim)
                .await
                .unwrap_or_else(|error| Err(format!("could not run: {error:#}"))),
        }
    }

    /// `None` for an overlay that changes nothing.
    fn key(&self, overlay: &Overlay) -> Option<u64> {
        let changed = overlay
            .iter()
            .filter(|(path, text)| self.checkout.base(path).ok().as_ref() != Some(text));
        let parts: Vec<String> = changed
            .map(|(path, text)| format!("{path} {}", text.id()))
            .collect();
        (!parts.is_empty()).then(|| digest(parts))
    }

    fn recall(&self, tool: &Tool, overlay: &Overlay) -> Option<Outcome> {
        if tool.program.is_none() {
            return Some(Err("is not installed".into()));
        }
        if !tool.checks_files_alone() {
            return self.recall_whole(tool, overlay);
        }
        if let Some(Err(cause)) = self.memory().on_base.get(&tool.name) {
            return Some(Err(cause.clone()));
        }
        let (known, unknown) = self.recall_files(tool, overlay);
        unknown.is_empty().then(|| Ok(Arc::new(known)))
    }

    fn recall_whole(&self, tool: &Tool, overlay: &Overlay) -> Option<Outcome> {
        match self.key(overlay) {
            None => self.memory().on_base.get(&tool.name).cloned(),
            Some(key) => self
                .memory()
                .whole
                .get(&(tool.name.clone(), key))
                .cloned()
                .map(Ok),
        }
    }

    fn recall_files(&self, tool: &Tool, overlay: &Overlay) -> (Findings, Vec<RepoPath>) {
        let memory = self.memory();
        let scanned = memory
            .on_base
            .get(&tool.name)
            .and_then(|outcome| outcome.as_ref().ok());
        let (mut known, mut unknown) = (Findings::default(), Vec::new());
        for (path, text) in overlay
            .iter()
            .filter(|(path, text)| text.exists() && tool.applies_to(path))
        {
            // A file that the scan says nothing of may have been skipped, so it is asked about.
            let from_scan = || {
                scanned?
                    .files
                    .get(path)
                    .filter(|_| self.checkout.base(path).is_ok_and(|base| base == *text))
            };
            match memory
                .files
                .get(&(tool.name.clone(), path.clone(), text.id()))
                .or_else(from_scan)
            {
                Some(file) => drop(known.files.insert(path.clone(), file.clone())),
                None => unknown.push(path.clone()),
            }
        }
        (known, unknown)
    }

    async fn on_whole(&self, tool: &Tool, laid: Option<&Laid<'_>>, overlay: &Overlay) -> Outcome {
        if let Some(known) = self.recall_whole(tool, overlay) {
            return known;
        }
        let outcome = self
            .run(tool, laid, overlay, Aim::Whole)
            .await
            .map(Arc::new);
        match (self.key(overlay), &outcome) {
            (None, _) => drop(
                self.memory()
                    .on_base
                    .insert(tool.name.clone(), outcome.clone()),
            ),
            (Some(key), Ok(findings)) => drop(
                self.room_for(findings)
                    .whole
                    .insert((tool.name.clone(), key), findings.clone()),
            ),
            (Some(_), Err(_)) => {}
        }
        outcome
    }

    async fn on_files(&self, tool: &Tool, laid: Option<&Laid<'_>>, overlay: &Overlay) -> Outcome {
        if let Some(known) = self.recall(tool, overlay) {
            return known;
        }
        let (mut known, unknown) = self.recall_files(tool, overlay);
        let fresh = self.run(tool, laid, overlay, Aim::Files(&unknown)).await?;
        if let Some(note) = fresh.notes.first().filter(|_| fresh.left_out > 0) {
            // Silence about a file must mean that it is clean.
            return Err(format!("gave findings that could not be placed: {note}"));
        }
        let mut memory = self.room_for(&fresh);
        for path in unknown {
            let file = fresh.files.get(&path).cloned().unwrap_or_default();
            memory.files.insert(
                (tool.name.clone(), path.clone(), overlay[&path].id()),
                file.clone(),
            );
            known.files.insert(path, file);
        }
        Ok(Arc::new(known))
    }

    fn room_for(&self, findings: &Findings) -> MutexGuard<'_, Memory> {
        let mut memory = self.memory();
        if memory.size > MOST_REMEMBERED {
            *memory = Memory {
                on_base: std::mem::take(&mut memory.on_base),
                ..Memory::default()
            };
        }
        memory.size += findings.signals().count() + findings.tests.len() + 1;
        memory
    }
}

//! Asks the tools about a tree, and remembers what they said of each content.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, OnceLock},
};

use anyhow::{Result, anyhow};
use futures::future::join_all;
use parking_lot::{Mutex, MutexGuard};

use crate::domain::edit::Setting;
use crate::domain::id::digest;
use crate::domain::names::Sources;
use crate::domain::report::Format;
use crate::domain::signal::{FileFindings, Findings};
use crate::domain::text::{ContentId, RepoPath};
use crate::domain::triage::Selection;
use crate::domain::verdict::delta::{ToolDelta, ToolError};
use crate::domain::verdict::go_version::StandardLibrary;
use crate::infra::config::Config;
use crate::infra::git::Repo;
use crate::infra::scratch::{Checkout, Overlay, OverlayGuard};
use crate::infra::tools::{ExtraRules, Finder, Programs, Role, RunScope, Selected, Tool};

/// Results for edited text are forgotten once there are this many findings in them.
const MAX_CACHED_FINDINGS: usize = 200_000;
/// Those for single files are quick to get again, and a long sitting makes one for each decision.
const MAX_CACHED_IN_FILES: usize = 30_000;

pub type ToolResult = Result<Arc<Findings>, ToolError>;

/// The files that a tool which checks files alone is run on. Any other tool sees all.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    Overlay,
    AllFiles,
}

type Done<'a> = dyn Fn(&Tool, &ToolResult) + Sync + 'a;

pub struct Checker {
    pub checkout: Checkout,
    /// Those that were selected.
    pub tools: Vec<Tool>,
    /// The names of the installed extras that are not among them.
    pub left_out: Vec<String>,
    pub finder: Finder,
    all_tools: tokio::sync::OnceCell<Vec<Tool>>,
    /// The test command with coverage, unless it is no use that way.
    measured: tokio::sync::OnceCell<Option<Tool>>,
    sources: OnceLock<Arc<Sources>>,
    ruff_rules: tokio::sync::OnceCell<BTreeSet<String>>,
    go_library: tokio::sync::OnceCell<Option<StandardLibrary>>,
    /// Names the tree and the tools, for which a stored verdict holds.
    pub context: String,
    /// Why no tool may be run, if none may.
    pub tools_disabled: Option<&'static str>,
    cache: Mutex<Cache>,
}

/// By each tool's key.
#[derive(Default)]
struct Cache {
    /// Whole runs on the base, failed ones too.
    on_base: HashMap<u64, ToolResult>,
    whole: HashMap<(u64, u64), Arc<Findings>>,
    files: HashMap<(u64, RepoPath, ContentId), Arc<FileFindings>>,
    size: usize,
    size_of_files: usize,
}

impl Checker {
    pub async fn open(
        repo: &Repo,
        tree: &str,
        config: &Config,
        selection: &Selection,
        extra_rules: &ExtraRules,
        tools_disabled: Option<&'static str>,
    ) -> Result<Self> {
        let (checkout, programs) =
            tokio::try_join!(Checkout::open(repo, tree), Programs::find(repo))?;
        let finder = Finder::new(config, selection, programs, &checkout);
        let mut selected = Selected::default();
        if tools_disabled.is_none() {
            selected = finder.selected(extra_rules, &checkout).await?;
        }
        let parts = [
            env!("CARGO_PKG_VERSION"),
            tools_disabled.unwrap_or_default(),
        ]
        .map(String::from)
        .into_iter()
        .chain(selected.tools.iter().map(Tool::identity));
        Ok(Self {
            context: format!("{tree}:{:016x}", digest(parts)),
            checkout,
            tools: selected.tools,
            left_out: selected.left_out,
            finder,
            all_tools: Default::default(),
            measured: Default::default(),
            sources: OnceLock::new(),
            ruff_rules: Default::default(),
            go_library: Default::default(),
            tools_disabled,
            cache: Mutex::default(),
        })
    }

    /// Has the selected tools check these rules too. `all_tools` stay as the project has them.
    pub fn adopt(&mut self, settings: &[Setting]) {
        if settings.is_empty() {
            return;
        }
        for tool in &mut self.tools {
            *tool = tool.adopting(settings);
        }
        let identities = self.tools.iter().map(Tool::identity);
        self.context = format!("{}:{:016x}", self.checkout.tree, digest(identities));
    }

    /// A tool with the rules of the project's config, and no others.
    pub async fn as_configured(&self, name: &str) -> Result<Option<&Tool>> {
        Ok(self
            .all_tools()
            .await?
            .iter()
            .find(|tool| tool.name == name))
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// Every tool that is not switched off, whatever was selected.
    pub async fn all_tools(&self) -> Result<&[Tool]> {
        let find = async || {
            let mut tools = self.finder.all(&self.checkout)?;
            // Even to ask for a version is to run a program in the checkout.
            if self.tools_disabled.is_none() {
                join_all(
                    tools
                        .iter_mut()
                        .map(|tool| tool.choose_programs(&self.checkout)),
                )
                .await;
            }
            anyhow::Ok(tools)
        };
        Ok(self.all_tools.get_or_try_init(find).await?)
    }

    /// Where a project does not show its tools, the selected ones stand in for them.
    pub fn is_of_the_project(&self, tool: &Tool) -> bool {
        match tool.role {
            Role::Project | Role::TestCommand => true,
            Role::Assumed => self.finder.selection.admits_tool(&tool.name),
            Role::Extra => false,
        }
    }

    pub async fn project_tools(&self) -> Result<Vec<&Tool>> {
        let all = self.all_tools().await?.iter();
        Ok(all.filter(|tool| self.is_of_the_project(tool)).collect())
    }

    /// A tool that an edit came from, though it may not be selected now.
    pub async fn any_tool(&self, name: &str) -> Result<Option<&Tool>> {
        if self.tools_disabled.is_some() || self.tool(name).is_some() {
            return Ok(self.tool(name));
        }
        self.as_configured(name).await
    }

    /// The selected tools, and those of these names.
    pub async fn tools_with(&self, names: BTreeSet<&str>) -> Result<Vec<&Tool>> {
        let mut tools: Vec<&Tool> = self.tools.iter().collect();
        for name in names {
            if self.tool(name).is_none() {
                tools.extend(self.any_tool(name).await?);
            }
        }
        Ok(tools)
    }

    /// The test command as verdicts run it, and any other tool as it is.
    pub async fn with_coverage<'a>(&'a self, tool: &'a Tool) -> Result<&'a Tool> {
        let settings = &self.finder.config.verify;
        if !tool.runs_tests() || tool.role != Role::TestCommand || settings.coverage == Some(false)
        {
            return Ok(tool);
        }
        let try_on_base = async || {
            let report = settings.coverage_file.as_deref().map(RepoPath::new);
            let report = report.transpose().map_err(|cause| {
                anyhow!("verify.coverage_file: {cause}; give a path inside the repository")
            })?;
            let measured = tool.measured(report);
            // Test by test, one that fails under a tracer costs only itself.
            let is_of_use = match self.check_one(&measured, &Overlay::new()).await? {
                Ok(base) if !base.failed || tool.format != Format::ExitCode => true,
                Ok(_) => (self.check_one(tool, &Overlay::new()).await?).is_ok_and(|p| p.failed),
                Err(_) => false,
            };
            anyhow::Ok(if is_of_use { Some(measured) } else { None })
        };
        let measured = self.measured.get_or_try_init(try_on_base).await?;
        Ok(measured.as_ref().unwrap_or(tool))
    }

    /// The base's code and settings. A file that cannot be read, such as a huge one, uses no name.
    pub fn sources(&self) -> &Arc<Sources> {
        self.sources.get_or_init(|| {
            let paths = self
                .checkout
                .files
                .iter()
                .filter(|path| Sources::takes(path));
            let read = |path: &RepoPath| Some((path.clone(), self.checkout.base(path).ok()?));
            Arc::new(Sources::new(paths.filter_map(read).collect()))
        })
    }

    pub async fn go_library(&self) -> Option<&StandardLibrary> {
        let ask = async || self.any_tool("go-vet").await.ok()??.go_library().await;
        self.go_library.get_or_init(ask).await.as_ref()
    }

    /// The rules that ruff will judge an edit by. None if it is not among the tools.
    pub async fn ruff_rules(&self) -> &BTreeSet<String> {
        let ask = async || match self.tool("ruff") {
            Some(ruff) => ruff.enabled_rules(&self.checkout).await.unwrap_or_default(),
            None => BTreeSet::new(),
        };
        self.ruff_rules.get_or_init(ask).await
    }

    pub fn is_extra(&self, name: &str) -> bool {
        self.left_out.iter().any(|extra| extra == name)
            || self.tool(name).is_some_and(|tool| tool.role == Role::Extra)
    }

    pub fn forget(&self) {
        *self.cache() = Cache::default();
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock()
    }

    /// Each tool's findings: a file tool's in the overlay's files, a project tool's in all.
    pub async fn check(&self, tools: &[&Tool], overlay: &Overlay) -> Result<Vec<ToolResult>> {
        let known: Option<Vec<ToolResult>> = tools
            .iter()
            .map(|tool| self.cached(tool, overlay))
            .collect();
        if let Some(known) = known {
            return Ok(known);
        }
        self.run_all(tools, overlay, Coverage::Overlay, &|_, _| {})
            .await
    }

    /// Runs each tool on two versions of the code.
    pub async fn compare(
        &self,
        tools: &[&Tool],
        before: &Overlay,
        after: &Overlay,
        coverage: Coverage,
    ) -> Result<Vec<ToolDelta>> {
        let check = async |tools: &[&Tool], overlay: &Overlay| match coverage {
            Coverage::Overlay => self.check(tools, overlay).await,
            Coverage::AllFiles => self.check_whole(tools, overlay, &|_, _| {}).await,
        };
        let baselines = check(tools, before).await?;
        let mut working = Vec::new();
        for (tool, baseline) in tools.iter().zip(&baselines) {
            if baseline.is_ok() {
                working.push(*tool);
            }
        }
        let mut results = check(&working, after).await?;
        let mut deltas = Vec::new();
        for baseline in baselines {
            deltas.push(match baseline {
                Err(error) => ToolDelta::NoBaseline(error),
                Ok(before) => match results.remove(0) {
                    Err(error) => ToolDelta::Failed { before, error },
                    Ok(after) => ToolDelta::Ran { before, after },
                },
            });
        }
        Ok(deltas)
    }

    pub async fn check_one(&self, tool: &Tool, overlay: &Overlay) -> Result<ToolResult> {
        Ok(self.check(&[tool], overlay).await?.remove(0))
    }

    /// Each tool's findings in all files. `done` hears of each as it ends.
    pub async fn check_whole(
        &self,
        tools: &[&Tool],
        overlay: &Overlay,
        done: &Done<'_>,
    ) -> Result<Vec<ToolResult>> {
        self.run_all(tools, overlay, Coverage::AllFiles, done).await
    }

    /// As `check_whole`, with these files executable or not. Results are remembered by content
    /// alone, so these are not.
    pub async fn check_with_modes(
        &self,
        tools: &[&Tool],
        overlay: &Overlay,
        executable: &BTreeMap<RepoPath, bool>,
        done: &Done<'_>,
    ) -> Result<Vec<ToolResult>> {
        if executable.is_empty() {
            return self.check_whole(tools, overlay, done).await;
        }
        let mut outcomes = Vec::new();
        for &tool in tools {
            if tool.is_formatter() {
                outcomes.extend(self.check_whole(&[tool], overlay, done).await?);
                continue;
            }
            let applied = self.checkout.apply_overlay(overlay).await?;
            if tool.format == Format::ExitCode {
                self.checkout.commit_for_command(overlay).await?;
            }
            if tool.changes_files() {
                applied.expect_changes();
            }
            let modes = applied.set_modes(executable)?;
            let outcome = self.run(tool, Some(&applied), overlay, RunScope::Whole);
            let outcome = outcome.await.map(Arc::new);
            drop(modes);
            applied.repair().await?;
            done(tool, &outcome);
            outcomes.push(outcome);
        }
        self.checkout.ensure_present()?;
        Ok(outcomes)
    }

    /// Tools that rewrite files take turns, the other linters run side by side, and then builds,
    /// tests and commands take turns, since they may change anything.
    async fn run_all(
        &self,
        tools: &[&Tool],
        overlay: &Overlay,
        coverage: Coverage,
        done: &Done<'_>,
    ) -> Result<Vec<ToolResult>> {
        for &tool in tools {
            let is_known = self.cache().on_base.contains_key(&tool.key);
            if !is_known && !overlay.is_empty() && tool.learns_from_the_base(&self.checkout).await {
                Box::pin(self.run_all(&[tool], &Overlay::new(), coverage, &|_, _| {})).await?;
            }
        }
        let one = async |tool: &Tool, applied: Option<&OverlayGuard<'_>>| {
            let outcome = if coverage == Coverage::AllFiles || !tool.checks_files_alone() {
                self.on_whole(tool, applied, overlay).await
            } else {
                self.on_files(tool, applied, overlay).await
            };
            done(tool, &outcome);
            outcome
        };
        let mut outcomes = HashMap::new();
        for tool in tools.iter().filter(|tool| tool.format == Format::Rewrite) {
            outcomes.insert(tool.key, one(tool, None).await);
        }
        let mut linters = tools.to_vec();
        linters.retain(|tool| tool.format != Format::Rewrite && !tool.changes_files());
        if !linters.is_empty() {
            let applied = self.checkout.apply_overlay(overlay).await?;
            let results = join_all(linters.iter().map(|tool| one(tool, Some(&applied)))).await;
            outcomes.extend(linters.iter().map(|tool| tool.key).zip(results));
        }
        for tool in tools.iter().filter(|tool| tool.changes_files()) {
            let applied = self.checkout.apply_overlay(overlay).await?;
            if self.cached(tool, overlay).is_none() {
                if tool.format == Format::ExitCode {
                    self.checkout.commit_for_command(overlay).await?;
                }
                applied.expect_changes();
            }
            outcomes.insert(tool.key, one(tool, Some(&applied)).await);
            applied.repair().await?;
        }
        if let Err(error) = self.checkout.ensure_present() {
            self.forget();
            return Err(error);
        }
        Ok(tools
            .iter()
            .map(|tool| outcomes[&tool.key].clone())
            .collect())
    }

    async fn run(
        &self,
        tool: &Tool,
        applied: Option<&OverlayGuard<'_>>,
        overlay: &Overlay,
        scope: RunScope<'_>,
    ) -> Result<Findings, ToolError> {
        if tool.program.is_none() {
            return Err(ToolError::NotInstalled);
        }
        let result = match applied {
            Some(applied) => tool.run(&self.checkout, applied, overlay, scope).await,
            None => tool
                .rewrite(&self.checkout, overlay, scope)
                .await
                .unwrap_or_else(|error| Err(format!("could not run: {error:#}"))),
        };
        result.map_err(ToolError::Failed)
    }

    /// `None` for an overlay that changes nothing.
    fn key(&self, overlay: &Overlay) -> Option<u64> {
        let changed = overlay
            .iter()
            .filter(|(path, text)| self.checkout.base(path).ok().as_ref() != Some(text));
        let parts: Vec<String> = changed
            .map(|(path, text)| format!("{path} {}", text.id()))
            .collect();
        if parts.is_empty() {
            return None;
        }
        Some(digest(parts))
    }

    fn cached(&self, tool: &Tool, overlay: &Overlay) -> Option<ToolResult> {
        if tool.program.is_none() {
            return Some(Err(ToolError::NotInstalled));
        }
        if !tool.checks_files_alone() {
            return self.cached_whole(tool, overlay);
        }
        if let Some(Err(cause)) = self.cache().on_base.get(&tool.key) {
            return Some(Err(cause.clone()));
        }
        let (known, unknown) = self.cached_files(tool, overlay);
        if !unknown.is_empty() {
            return None;
        }
        Some(Ok(Arc::new(known)))
    }

    fn cached_whole(&self, tool: &Tool, overlay: &Overlay) -> Option<ToolResult> {
        match self.key(overlay) {
            None => self.cache().on_base.get(&tool.key).cloned(),
            Some(key) => self.cache().whole.get(&(tool.key, key)).cloned().map(Ok),
        }
    }

    fn cached_files(&self, tool: &Tool, overlay: &Overlay) -> (Findings, Vec<RepoPath>) {
        let cache = self.cache();
        let scanned = cache
            .on_base
            .get(&tool.key)
            .and_then(|outcome| outcome.as_ref().ok());
        let mut known = Findings::default();
        let mut unknown = Vec::new();
        for (path, text) in overlay
            .iter()
            .filter(|(path, text)| text.exists() && tool.applies_to(path))
        {
            // A file that the scan says nothing of may have been skipped, so it is asked about.
            let from_scan = || {
                let findings = scanned?.files.get(path)?;
                if self.checkout.base(path).ok()? != *text {
                    return None;
                }
                Some(findings)
            };
            match cache
                .files
                .get(&(tool.key, path.clone(), text.id()))
                .or_else(from_scan)
            {
                Some(file) => {
                    known.files.insert(path.clone(), file.clone());
                }
                None => unknown.push(path.clone()),
            }
        }
        (known, unknown)
    }

    async fn on_whole(
        &self,
        tool: &Tool,
        applied: Option<&OverlayGuard<'_>>,
        overlay: &Overlay,
    ) -> ToolResult {
        if let Some(known) = self.cached_whole(tool, overlay) {
            return known;
        }
        let outcome = self
            .run(tool, applied, overlay, RunScope::Whole)
            .await
            .map(Arc::new);
        match (self.key(overlay), &outcome) {
            (None, _) => {
                self.cache().on_base.insert(tool.key, outcome.clone());
            }
            (Some(key), Ok(findings)) => {
                self.cache_with_room(findings)
                    .whole
                    .insert((tool.key, key), findings.clone());
            }
            (Some(_), Err(_)) => {}
        }
        outcome
    }

    async fn on_files(
        &self,
        tool: &Tool,
        applied: Option<&OverlayGuard<'_>>,
        overlay: &Overlay,
    ) -> ToolResult {
        if let Some(known) = self.cached(tool, overlay) {
            return known;
        }
        let (mut known, unknown) = self.cached_files(tool, overlay);
        let fresh = self
            .run(tool, applied, overlay, RunScope::Files(&unknown))
            .await?;
        if let Some(note) = fresh.notes.first()
            && fresh.left_out > 0
        {
            // Silence about a file must mean that it is clean.
            let cause = format!("gave findings that could not be placed: {note}");
            return Err(ToolError::Failed(cause));
        }
        let mut cache = self.cache();
        let added = fresh.signals().count() + unknown.len();
        // A bulk step reads its large results again, so it gets more room.
        if cache.size_of_files > MAX_CACHED_IN_FILES.max(added * 8).min(MAX_CACHED_FINDINGS) {
            cache.files = HashMap::new();
            cache.size_of_files = 0;
        }
        cache.size_of_files += added;
        for path in unknown {
            let file = fresh.files.get(&path).cloned().unwrap_or_default();
            cache
                .files
                .insert((tool.key, path.clone(), overlay[&path].id()), file.clone());
            known.files.insert(path, file);
        }
        Ok(Arc::new(known))
    }

    fn cache_with_room(&self, findings: &Findings) -> MutexGuard<'_, Cache> {
        let mut cache = self.cache();
        if cache.size > MAX_CACHED_FINDINGS {
            cache.whole = HashMap::new();
            cache.size = 0;
        }
        cache.size += findings.signals().count() + findings.tests.len() + 1;
        for output in &findings.outputs {
            cache.size += output.printed.len() / 500;
        }
        if let Some(Ok(coverage)) = &findings.coverage {
            // Some thirty lines take the room of one finding.
            cache.size += coverage
                .files
                .values()
                .map(|file| file.runs.len() / 30)
                .sum::<usize>();
        }
        cache
    }
}

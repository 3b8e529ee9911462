//! Finds the tools that fit a repository, and runs one in a scratch checkout.

mod batches;
mod built_output;
mod command;
mod config_file;
mod coverage;
pub mod discover;
mod features;
mod find;
mod generated;
mod go_library;
mod install;
mod last_scan;
pub mod parallel;
mod place;
mod programs;
mod python;
mod roots;
mod run;
mod test_command;
mod transcript;
mod version;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use globset::{Glob, GlobSet};
use regex::regex;
use serde::Serialize;

use crate::domain::adopt;
use crate::domain::edit::Setting;
use crate::domain::id::digest;
use crate::domain::report::Format;
use crate::domain::report::formats::pattern::Pattern;
use crate::domain::signal::Findings;
use crate::domain::text::RepoPath;
use crate::infra::config::{Scope, ToolSpec};
use crate::infra::scratch::Checkout;
use coverage::TestRun;
use roots::Root;
use transcript::Transcript;

pub use find::{Finder, Selected};
pub use last_scan::LastScan;
pub use place::Locator;
pub use programs::Programs;
pub use run::RunScope;
pub use version::VersionNote;

/// The tools that saved reports name, each with the rules that they hold.
pub type ExtraRules = std::collections::BTreeMap<String, BTreeSet<String>>;

/// What a tool is to the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The project's files or the settings name it.
    Project,
    /// `verify.test_command`.
    TestCommand,
    /// It fits the files, and the project does not show which tools it uses.
    Assumed,
    /// The project shows which tools it uses, and this is not one of them.
    Extra,
}

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    /// Tools with one key give the same results.
    pub key: u64,
    pub role: Role,
    pub spec: ToolSpec,
    pub format: Format,
    /// `None` when it is not installed.
    pub program: Option<PathBuf>,
    /// Whether it only gives evidence, and is not asked for findings.
    pub evidence_only: bool,
    /// Whether it writes to the checkout, as a build does.
    writes: bool,
    /// The rules of imported reports, which the project's own config may not switch on.
    pub extra_rules: BTreeSet<String>,
    /// The flags for rules that are being adopted.
    switches: Vec<String>,
    pub notes: Vec<VersionNote>,
    /// After a run that gave no findings, it still holds what that run printed.
    pub transcript: Transcript,
    test_run: TestRun,
    pattern: Option<Pattern>,
    globs: GlobSet,
    /// The files of its kind that the project keeps from it.
    skipped: HashSet<RepoPath>,
    /// Outer ones first.
    roots: Vec<Root>,
    programs: Arc<Programs>,
    secret_variables: Vec<String>,
}

/// Whether a tool rewrites whole files, as formatters and import sorters do.
fn is_formatter(spec: &ToolSpec) -> bool {
    matches!(
        spec.format,
        Some(Format::Diff | Format::Rewrite | Format::Rustfmt)
    )
}

/// Matches these names in any folder.
fn names<'a>(globs: impl IntoIterator<Item = &'a String>) -> Result<GlobSet, globset::Error> {
    let globs = globs
        .into_iter()
        .map(|glob| Glob::new(&format!("**/{glob}")));
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
}

impl Tool {
    fn root_of(&self, path: &RepoPath) -> Option<&Root> {
        self.roots.iter().rfind(|root| path.is_in(&root.folder))
    }

    pub fn applies_to(&self, path: &RepoPath) -> bool {
        self.is_its_kind(path)
            && self.root_of(path).is_some_and(|root| root.active)
            && !self.skipped.contains(path)
    }

    /// Whether an edit of this file can change what it finds, there or elsewhere.
    pub fn may_notice(&self, path: &RepoPath) -> bool {
        self.applies_to(path) || !self.checks_files_alone() && self.is_its_kind(path)
    }

    fn is_its_kind(&self, path: &RepoPath) -> bool {
        self.globs.is_empty() || self.globs.is_match(path.as_str())
    }

    pub fn is_formatter(&self) -> bool {
        is_formatter(&self.spec)
    }

    /// A test command as the user wrote it, and any other tool's name.
    pub fn label(&self) -> String {
        match self.format {
            Format::ExitCode => format!("`{}`", test_command::as_written(&self.spec.command)),
            _ => self.name.clone(),
        }
    }

    /// The arguments that it has from the project.
    pub fn project_args(&self) -> &[String] {
        let active = self.roots.iter().find(|root| root.active);
        active.map_or(&[], |root| &root.args)
    }

    /// The options of each build, where there is more than the default one.
    pub fn feature_sets(&self) -> Vec<String> {
        let sets = self.roots.iter().flat_map(|root| &root.feature_sets);
        let mut sets: Vec<String> = sets.map(|set| set.join(" ")).collect();
        sets.retain(|set| !set.is_empty());
        sets
    }

    /// How many files of its kind the project keeps from it.
    pub fn excluded_files(&self) -> usize {
        self.skipped.len()
    }

    /// The version that the project pins.
    pub fn pin(&self) -> Option<&discover::Pin> {
        self.roots.iter().find_map(|root| root.pin.as_ref())
    }

    /// Whether one run of the tool sees both files.
    pub fn share_a_project(&self, one: &RepoPath, other: &RepoPath) -> bool {
        let [one, other] = [one, other].map(|path| self.root_of(path).map(|root| &root.folder));
        one == other || one.is_none() || other.is_none()
    }

    /// Those of these files that the tool did not see all of, each with the error that stopped it.
    /// There, its silence proves nothing.
    pub fn blocked<'p>(
        &self,
        findings: &Findings,
        paths: impl Iterator<Item = &'p RepoPath>,
    ) -> HashMap<&'p RepoPath, String> {
        if self.checks_files_alone() {
            return paths
                .filter_map(|path| Some((path, findings.blocker(path)?)))
                .collect();
        }
        let files = findings.files.iter();
        let errors: Vec<_> = files
            .filter_map(|(path, file)| Some((path, file.blocker()?)))
            .collect();
        let mut blocked = HashMap::new();
        for path in paths {
            if let Some((_, cause)) = errors
                .iter()
                .find(|(other, _)| self.share_a_project(other, path))
            {
                blocked.insert(path, cause.clone());
            }
        }
        blocked
    }

    pub fn runs_tests(&self) -> bool {
        self.spec.runs_tests()
    }

    /// Whether it may change the checkout, and so has to have that to itself.
    pub fn changes_files(&self) -> bool {
        self.writes || self.runs_tests()
    }

    /// Whether the base has to show how it is run: with which features, or with built output.
    pub async fn learns_from_the_base(&self, checkout: &Checkout) -> bool {
        if self.runs_tests() && !self.spec.links.is_empty() {
            let folders = checkout.built_output().await;
            return folders.is_ok_and(|folders| !folders.is_empty());
        }
        self.roots.iter().any(|root| root.feature_sets.len() > 1)
    }

    /// The same tests, with their coverage. `report` is where the command writes its own.
    pub fn measured(&self, report: Option<RepoPath>) -> Tool {
        self.run_as(TestRun::Measured(report))
    }

    /// The same tool, checking these rules too.
    pub fn adopting(&self, settings: &[Setting]) -> Tool {
        let mut tool = self.clone();
        let mut own = settings.iter().filter(|setting| setting.tool == self.name);
        let Some(mut all) = own.next().cloned() else {
            return tool;
        };
        for setting in own {
            all.rules.extend(setting.rules.iter().cloned());
            all.codes.extend(setting.codes.iter().cloned());
        }
        tool.switches = adopt::arguments(&all);
        if !tool.switches.is_empty() {
            tool.key = digest([format!("{} {:?}", self.key, tool.switches)]);
        }
        tool
    }

    pub fn can_pick_tests(&self) -> bool {
        self.name == "pytest"
    }

    /// Only these tests, if the runner can pick them.
    pub fn only_tests(&self, names: &BTreeSet<String>) -> Option<Tool> {
        if !self.can_pick_tests() {
            return None;
        }
        Some(self.run_as(TestRun::Only(names.clone())))
    }

    fn run_as(&self, test_run: TestRun) -> Tool {
        Tool {
            key: digest([format!("{} {test_run:?}", self.key)]),
            test_run,
            ..self.clone()
        }
    }

    pub fn checks_files_alone(&self) -> bool {
        self.spec.scope == Scope::File
    }

    /// The rules that the project has switched on, if the tool can say.
    pub async fn enabled_rules(&self, checkout: &Checkout) -> Option<BTreeSet<String>> {
        if self.spec.command.get(..2)? != ["ruff", "check"] {
            return None;
        }
        let mut rules = BTreeSet::new();
        for root in self.roots.iter().filter(|root| root.active) {
            let mut job = self.job(root.program.as_ref()?, &checkout.root, &root.folder);
            let (args, _) = self.arguments(root, checkout);
            job.command
                .args(["check", "--no-cache", "--show-settings"])
                .args(args);
            let printed = job.run().await.ok()?.stdout;
            let printed = String::from_utf8_lossy(&printed);
            let list = regex!(r"(?s)linter\.rules\.enabled = \[(.*?)\]").captures(&printed)?;
            let codes = regex!(r"\((\w+)\)").captures_iter(list.get(1)?.as_str());
            rules.extend(codes.map(|code| code[1].to_owned()));
        }
        Some(rules)
    }

    /// The tool's own explanation of a rule, if it has one.
    pub async fn explain(&self, rule: &str) -> Option<String> {
        // A rule's name comes from a report, and must not pass for an option.
        let rule = rule.trim_start_matches("clippy::");
        if !regex!(r"^\w[\w./-]*$").is_match(rule) {
            return None;
        }
        let (name, args) = self.spec.explain.split_first()?;
        let program = if self.spec.command.first() == Some(name) {
            self.program.clone()?
        } else {
            self.programs.which(name, "")?
        };
        let own_name = rule
            .rsplit('/')
            .next()
            .filter(|name| !name.starts_with('-'))?;
        let mut job = self.job(&program, &self.programs.root, "");
        job.command.args(
            args.iter()
                .map(|arg| arg.replace("{rule}", rule).replace("{name}", own_name)),
        );
        job.timeout = std::time::Duration::from_secs(30);
        let output = job.run().await.ok().filter(|output| output.succeeded())?;
        let text = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        if text.is_empty() {
            return None;
        }
        Some(text)
    }

    /// All that decides its results, apart from the files.
    pub fn identity(&self) -> String {
        let built = self
            .program
            .as_ref()
            .and_then(|program| program.metadata().ok()?.modified().ok());
        let args = self
            .roots
            .iter()
            .map(|root| (&root.args, &root.feature_sets));
        let args: Vec<_> = args.collect();
        format!(
            "{} {:?} {:?} {built:?} {:?} {args:?}{}",
            self.name,
            self.spec,
            self.program,
            self.extra_rules,
            self.switches.join(" ")
        )
    }
}

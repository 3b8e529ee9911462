//! Finds the tools that fit a repository, and runs one in a scratch checkout.

mod command;
pub mod parallel;
mod place;
mod python;
mod roots;
mod run;

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use globset::{Glob, GlobSet};

use crate::{
    config::{self, CommandLine, Config, Scope, ToolSpec},
    report::{Format, pattern::Pattern},
    scratch::Checkout,
    text::RepoPath,
    triage::Selection,
};
use roots::{Root, Want};

pub use place::Placer;
pub use run::Aim;

/// The tools that saved reports name, each with the rules that they hold.
pub type ExtraRules = std::collections::BTreeMap<String, BTreeSet<String>>;

pub struct Tool {
    pub name: String,
    pub spec: ToolSpec,
    pub format: Format,
    /// `None` when it is not installed.
    pub program: Option<PathBuf>,
    /// Whether it only gives evidence, and is not asked for findings.
    pub evidence_only: bool,
    /// The rules of imported reports, which the project's own config may not switch on.
    pub extra_rules: BTreeSet<String>,
    pattern: Option<Pattern>,
    globs: GlobSet,
    /// Outer ones first.
    roots: Vec<Root>,
    repo_root: PathBuf,
    secret_variables: Vec<String>,
}

/// The enabled tools that have files to check, installed or not.
pub fn discover(
    config: &Config,
    selection: &Selection,
    root: &Path,
    checkout: &Checkout,
) -> Result<Vec<Tool>> {
    discover_for(config, selection, &ExtraRules::new(), root, checkout)
}

/// A saved report enables its tool too, unless that is switched off.
pub fn discover_for(
    config: &Config,
    selection: &Selection,
    reported: &ExtraRules,
    root: &Path,
    checkout: &Checkout,
) -> Result<Vec<Tool>> {
    let is_known =
        |name: &&String| config.tools.contains_key(*name) || reported.contains_key(*name);
    if let Some(unknown) = selection.tools.iter().find(|name| !is_known(name)) {
        let names = config.tools.keys().chain(reported.keys());
        let nearest = config::nearest(unknown, names.map(String::as_str)).unwrap_or_default();
        bail!("--tool {unknown}: there is no such tool; the nearest known one is `{nearest}`");
    }
    let want = |name: &str, spec: &ToolSpec| match spec.enabled {
        _ if !selection.admits_tool(name) => None,
        _ if !selection.tools.is_empty() => Some(Want::Everywhere),
        Some(enabled) => enabled.then_some(Want::Everywhere),
        None if reported.contains_key(name) => Some(Want::Everywhere),
        None => Some(Want::AsConfigured),
    };
    let mut tools = Vec::new();
    for (name, spec) in &config.tools {
        if let Some(want) = want(name, spec) {
            tools.push(Tool {
                extra_rules: reported.get(name).cloned().unwrap_or_default(),
                ..Tool::new(name, spec.clone(), want, config, root, checkout)?
            });
        }
    }
    tools.retain(|tool| tool.roots.iter().any(|root| root.active));
    if let Some((name, spec)) = test_command(config)? {
        let evidence_only = !tools.iter().any(|tool| tool.name == name);
        tools.retain(|tool| tool.name != name);
        let tool = Tool {
            evidence_only,
            ..Tool::new(&name, spec, Want::Everywhere, config, root, checkout)?
        };
        tools.extend(tool.roots.iter().any(|root| root.active).then_some(tool));
    }
    // Ruff is the quickest and has the best words for a syntax error, so it speaks first.
    tools.sort_by_key(|tool| {
        (
            tool.runs_tests(),
            tool.spec.scope == Scope::Project,
            tool.name != "ruff",
        )
    });
    Ok(tools)
}

/// `verify.test_command` as a tool. pytest and cargo test are read test by test.
fn test_command(config: &Config) -> Result<Option<(String, ToolSpec)>> {
    let words = match &config.verify.test_command {
        None => return Ok(None),
        Some(CommandLine::Words(words)) => words.clone(),
        Some(CommandLine::Line(line)) => shlex::split(line)
            .ok_or_else(|| anyhow!("verify.test_command has an unclosed quote; mend it"))?,
    };
    let is_pytest = |word: &String| {
        Path::new(word)
            .file_stem()
            .is_some_and(|stem| stem == "pytest")
    };
    let known = |name: &str| config.tools.get(name).cloned().unwrap_or_default();
    let (name, mut spec) = match words.iter().position(is_pytest) {
        _ if words.is_empty() => return Ok(None),
        Some(at) => {
            let mut spec = known("pytest");
            spec.command.splice(..1, words[..=at].iter().cloned());
            spec.args.extend_from_slice(&words[at + 1..]);
            ("pytest", spec)
        }
        None if words.starts_with(&["cargo".into(), "test".into()]) => {
            let mut spec = known("cargo-test");
            spec.command
                .retain(|word| !word.starts_with('-') || !words.contains(word));
            spec.args.extend_from_slice(&words[2..]);
            ("cargo-test", spec)
        }
        None => {
            let env = known("pytest")
                .env
                .into_iter()
                .chain(known("cargo-test").env)
                .collect();
            let source_path_env = Some("PYTHONPATH".into());
            (
                "tests",
                ToolSpec {
                    command: words,
                    format: Some(Format::ExitCode),
                    scope: Scope::Project,
                    env,
                    source_path_env,
                    ..ToolSpec::default()
                },
            )
        }
    };
    spec.timeout_secs = config.verify.test_timeout_secs;
    Ok(Some((name.to_owned(), spec)))
}

/// Matches these names in any folder.
fn names<'a>(globs: impl IntoIterator<Item = &'a String>) -> Result<GlobSet, globset::Error> {
    let globs = globs
        .into_iter()
        .map(|glob| Glob::new(&format!("**/{glob}")));
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
}

impl Tool {
    fn new(
        name: &str,
        mut spec: ToolSpec,
        want: Want,
        config: &Config,
        root: &Path,
        checkout: &Checkout,
    ) -> Result<Self> {
        let format = spec.regex.as_ref().map(|_| Format::Lines).or(spec.format);
        let (Some(program), Some(format)) = (spec.command.first(), format) else {
            let others = config.tools.keys().map(String::as_str);
            let nearest = config::nearest(name, others.filter(|other| *other != name));
            bail!(
                "[tools.{name}] needs `command` and `format` or `regex`; or did you mean [tools.{}]?",
                nearest.unwrap_or_default()
            );
        };
        let pattern = spec.regex.as_deref().map(Pattern::new).transpose();
        let pattern = pattern.map_err(|cause| anyhow!("tools.{name}.regex: {cause}"))?;
        let globs = names(&spec.files).with_context(|| format!("tools.{name}.files"))?;
        let mut roots =
            roots::find(&spec, want, &globs, checkout).with_context(|| format!("tools.{name}"))?;
        for own in roots.iter_mut().filter(|own| own.active) {
            let path = search_path_in(root, &own.folder);
            own.program = which::which_in(program, path, root).ok();
        }
        // A tool that is given files to verify an edit is given them for a scan too.
        let names_no_target = spec.whole.is_empty() && !spec.command.iter().any(|word| word == ".");
        if spec.scope == Scope::File && !spec.files.is_empty() && names_no_target {
            spec.whole = vec![command::FILES.into()];
        }
        Ok(Self {
            name: name.to_owned(),
            program: roots.iter().find_map(|own| own.program.clone()),
            format,
            evidence_only: false,
            extra_rules: BTreeSet::new(),
            pattern,
            globs,
            roots,
            repo_root: root.to_owned(),
            secret_variables: config.secret_variables(),
            spec,
        })
    }

    fn root_of(&self, path: &RepoPath) -> Option<&Root> {
        self.roots.iter().rfind(|root| path.is_in(&root.folder))
    }

    pub fn applies_to(&self, path: &RepoPath) -> bool {
        (self.globs.is_empty() || self.globs.is_match(path.as_str()))
            && self.root_of(path).is_some_and(|root| root.active)
    }

    /// Whether one run of the tool sees both files.
    pub fn share_a_project(&self, one: &RepoPath, other: &RepoPath) -> bool {
        let [one, other] = [one, other].map(|path| self.root_of(path).map(|root| &root.folder));
        one == other || one.is_none() || other.is_none()
    }

    pub fn runs_tests(&self) -> bool {
        matches!(
            self.format,
            Format::Junit | Format::Nunit | Format::CargoTest | Format::ExitCode
        )
    }

    pub fn checks_files_alone(&self) -> bool {
        self.spec.scope == Scope::File
    }

    pub async fn version(&self, checkout: &Checkout) -> String {
        let Some(program) = self
            .program
            .as_ref()
            .filter(|_| self.format != Format::ExitCode)
        else {
            return "unknown".into();
        };
        let command = &self.spec.command;
        let subcommand = match command.get(1).map(String::as_str) {
            Some("-m") => command.get(1..3).unwrap_or_default(),
            Some("clippy" | "fmt") => &command[1..2],
            _ => &[],
        };
        let mut job = self.job(program, &checkout.root, "");
        job.command.args(subcommand).arg("--version");
        job.timeout = std::time::Duration::from_secs(30);
        let printed = job
            .run()
            .await
            .map(|output| output.stdout)
            .unwrap_or_default();
        crate::text::regex!(r"\d+\.\d+(\.\d+)?")
            .find(&String::from_utf8_lossy(&printed))
            .map_or("unknown", |found| found.as_str())
            .to_owned()
    }

    /// The tool's own explanation of a rule, if it has one.
    pub async fn explain(&self, rule: &str) -> Option<String> {
        // A rule's name comes from a report, and must not pass for an option.
        let rule = Some(rule.trim_start_matches("clippy::"))
            .filter(|rule| crate::text::regex!(r"^\w[\w./-]*$").is_match(rule))?;
        let (name, args) = self.spec.explain.split_first()?;
        let program = match self.spec.command.first() == Some(name) {
            true => self.program.clone()?,
            false => which::which_in(name, search_path(&self.repo_root), &self.repo_root).ok()?,
        };
        let mut job = self.job(&program, &self.repo_root, "");
        job.command
            .args(args.iter().map(|arg| arg.replace("{rule}", rule)));
        job.timeout = std::time::Duration::from_secs(30);
        let output = job.run().await.ok().filter(|output| output.succeeded())?;
        let text = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        (!text.is_empty()).then_some(text)
    }

    /// All that decides its results, apart from the files.
    pub fn identity(&self) -> String {
        let built = self
            .program
            .as_ref()
            .and_then(|program| program.metadata().ok()?.modified().ok());
        format!(
            "{} {:?} {:?} {built:?} {:?}",
            self.name, self.spec, self.program, self.extra_rules
        )
    }
}

/// The PATH, with the project's own programs first.
pub fn search_path(root: &Path) -> Option<OsString> {
    search_path_in(root, "")
}

/// For a project in a folder below the root, whose programs come before those further up.
fn search_path_in(root: &Path, folder: &str) -> Option<OsString> {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let from_npm = Path::new(folder)
        .ancestors()
        .map(|folder| root.join(folder).join("node_modules/.bin"))
        .filter(|programs| programs.is_dir());
    let own = python::environment(root, folder)
        .into_iter()
        .chain(from_npm);
    std::env::join_paths(own.chain(std::env::split_paths(&inherited))).ok()
}

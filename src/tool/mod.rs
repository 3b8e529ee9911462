//! Finds the tools that fit a repository, and runs one in a scratch checkout.

mod python;
mod run;

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use globset::{Glob, GlobSet};

use crate::{
    config::{self, CommandLine, Config, Scope, ToolSpec, When},
    report::Format,
    scratch::Checkout,
    text::RepoPath,
    triage::Selection,
};

pub use run::{Aim, signals_of};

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
    globs: GlobSet,
    /// The folders below the root where it runs.
    roots: Vec<String>,
    repo_root: PathBuf,
    secret_variables: Vec<String>,
    source_path: tokio::sync::OnceCell<Result<Option<OsString>, String>>,
}

/// The enabled tools that have files to check, installed or not.
pub fn discover(
    config: &Config,
    selection: &Selection,
    root: &Path,
    checkout: &Checkout,
) -> Result<Vec<Tool>> {
    let files = &checkout.files;
    if let Some(unknown) = selection
        .tools
        .iter()
        .find(|name| !config.tools.contains_key(*name))
    {
        let nearest =
            config::nearest(unknown, config.tools.keys().map(String::as_str)).unwrap_or_default();
        bail!("--tool {unknown}: there is no such tool; the nearest known one is `{nearest}`");
    }
    let wanted = |name: &str, spec: &ToolSpec| {
        if selection.tools.is_empty() {
            spec.enabled
                .or_else(|| {
                    spec.when
                        .iter()
                        .filter(|when| holds(when, &checkout.root))
                        .find_map(|when| when.enabled)
                })
                .unwrap_or(!spec.optional)
        } else {
            selection.admits_tool(name)
        }
    };
    let mut tools = Vec::new();
    for (name, spec) in config
        .tools
        .iter()
        .filter(|(name, spec)| wanted(name, spec))
    {
        tools.push(Tool::new(name, spec.clone(), config, root, files)?);
    }
    if let Some((name, spec)) = test_command(config)? {
        tools.retain(|tool| tool.name != name);
        let evidence_only = !config
            .tools
            .get(&name)
            .is_some_and(|spec| wanted(&name, spec));
        tools.push(Tool {
            evidence_only,
            ..Tool::new(&name, spec, config, root, files)?
        });
    }
    tools.retain(|tool| !tool.roots.is_empty());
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

/// Whether a folder has the config file that a `when` asks for.
fn holds(when: &When, folder: &Path) -> bool {
    let Ok(content) = std::fs::read_to_string(folder.join(&when.file)) else {
        return false;
    };
    when.matches.as_ref().is_none_or(|pattern| {
        regex::Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(&content))
    })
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

impl Tool {
    fn new(
        name: &str,
        spec: ToolSpec,
        config: &Config,
        root: &Path,
        files: &BTreeSet<RepoPath>,
    ) -> Result<Self> {
        let (Some(program), Some(format)) = (spec.command.first(), spec.format) else {
            let nearest = config::nearest(
                name,
                config
                    .tools
                    .keys()
                    .map(String::as_str)
                    .filter(|other| *other != name),
            );
            bail!(
                "[tools.{name}] needs `command` and `format`; or did you mean [tools.{}]?",
                nearest.unwrap_or_default()
            );
        };
        let globs = spec
            .files
            .iter()
            .map(|glob| Glob::new(&format!("**/{glob}")))
            .collect::<Result<Vec<_>, _>>();
        let globs = globs
            .and_then(GlobSet::new)
            .with_context(|| format!("tools.{name}.files"))?;
        let mut tool = Self {
            name: name.to_owned(),
            program: which::which_in(program, search_path(root), root).ok(),
            format,
            evidence_only: false,
            extra_rules: BTreeSet::new(),
            globs,
            roots: Vec::new(),
            repo_root: root.to_owned(),
            secret_variables: config.secret_variables(),
            source_path: Default::default(),
            spec,
        };
        tool.roots = match &tool.spec.root_marker {
            None => vec![String::new()],
            Some(marker) => {
                let markers: Vec<&RepoPath> = files
                    .iter()
                    .filter(|file| file.file_name() == marker)
                    .collect();
                let nested = |file: &RepoPath| {
                    markers
                        .iter()
                        .any(|outer| *outer != file && file.is_in(outer.folder()))
                };
                markers
                    .iter()
                    .filter(|file| !nested(file))
                    .map(|file| file.folder().to_owned())
                    .collect()
            }
        };
        if !files.iter().any(|file| tool.applies_to(file)) {
            tool.roots.clear();
        }
        Ok(tool)
    }

    pub fn applies_to(&self, path: &RepoPath) -> bool {
        (self.globs.is_empty() || self.globs.is_match(path.as_str()))
            && self.roots.iter().any(|root| path.is_in(root))
    }

    pub fn runs_tests(&self) -> bool {
        matches!(
            self.format,
            Format::Junit | Format::CargoTest | Format::ExitCode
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
        let mut job = self.job(program, &checkout.root);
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
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths(
        python::environment(root)
            .into_iter()
            .chain(std::env::split_paths(&inherited)),
    )
    .ok()
}

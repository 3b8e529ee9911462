//! A tool's command line and environment, and what its exit status says.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use regex::regex;

use super::roots::{self, Root};
use super::{Tool, python, test_command};
use crate::domain::id::digest;
use crate::domain::report::formats::test_summary;
use crate::domain::report::{Format, Reading, Report};
use crate::domain::signal::TestOutcome;
use crate::domain::text::RepoPath;
use crate::infra::config::built_in_tool;
use crate::infra::process::{Output, Process};
use crate::infra::scratch::Checkout;

/// In `command` or `whole`, the files to check.
pub const FILES: &str = "{files}";
/// In `command`, one of them: the tool is run once for each.
pub const FILE: &str = "{file}";

/// One run, with its stdout taken out.
pub struct Ended(Output, String);

impl Ended {
    pub fn crash(&self, cause: &str) -> String {
        format!("{cause}: {}", self.1)
            .trim_end_matches([':', ' '])
            .to_owned()
    }

    pub fn succeeded(&self) -> bool {
        self.0.succeeded()
    }

    /// The whole run, as the outcome of one test.
    pub fn as_test(&self) -> (TestOutcome, String) {
        if self.succeeded() {
            (TestOutcome::Passed, String::new())
        } else {
            (TestOutcome::Failed, self.1.clone())
        }
    }
}

impl Tool {
    pub(super) fn takes_one_file(&self) -> bool {
        self.spec.command.iter().any(|word| word.contains(FILE))
    }

    /// The arguments for any run in this root, and those that mean all of its files.
    pub(super) fn arguments(&self, root: &Root, checkout: &Checkout) -> (Vec<String>, Vec<String>) {
        let mut args = self.spec.args.clone();
        let mut whole = self.spec.whole.clone();
        let folder = checkout.root.join(&root.folder);
        for when in self
            .spec
            .when
            .iter()
            .filter(|when| roots::holds(when, &folder))
        {
            args.splice(..0, when.args.iter().cloned());
            whole = when.whole.clone().unwrap_or(whole);
        }
        // A config file that the project names takes the place of the one that we would find.
        if root
            .args
            .iter()
            .any(|word| regex!("^(-c|--config|--ini)").is_match(word))
        {
            args.clone_from(&self.spec.args);
        }
        args.extend(root.args.iter().cloned());
        match &root.targets {
            Some(targets) if targets == &[FILES] => whole.clone_from(targets),
            Some(targets) => {
                whole.retain(|word| word != ".");
                whole.extend(targets.iter().cloned());
            }
            None => {}
        }
        let filled = |words: &[String], name: &str, value: &str| -> Vec<String> {
            words.iter().map(|word| word.replace(name, value)).collect()
        };
        if !self.extra_rules.is_empty() {
            let rules = Vec::from_iter(self.extra_rules.iter().cloned()).join(",");
            args.extend(filled(&self.spec.select_args, "{rules}", &rules));
        }
        let environment = self.programs.environment(&root.folder);
        if let Some(python) = environment.and_then(|programs| python::interpreter(&programs))
            && !root.is_isolated
        {
            args.splice(
                ..0,
                filled(
                    &self.spec.python_args,
                    "{python}",
                    &python.to_string_lossy(),
                ),
            );
        }
        for inner in self
            .roots
            .iter()
            .filter(|inner| inner.folder != root.folder)
        {
            if let Ok(below) = Path::new(&inner.folder).strip_prefix(&root.folder) {
                args.splice(
                    ..0,
                    filled(
                        &self.spec.exclude_args,
                        "{folder}",
                        &below.to_string_lossy(),
                    ),
                );
            }
        }
        if !self.spec.compiler_args.is_empty() && !self.has_own_command() {
            if !args.iter().any(|word| word == "--") {
                args.push("--".to_owned());
            }
            args.extend(self.spec.compiler_args.iter().cloned());
        }
        args.extend(self.switches.iter().cloned());
        (args, whole)
    }

    pub(super) async fn cache_args(
        &self,
        root: &Root,
        checkout: &Checkout,
        whole: &[String],
    ) -> Result<Vec<String>, String> {
        let usual = built_in_tool(&self.name).unwrap_or(&self.spec);
        let is_as_usual =
            self.spec.args.is_empty() && whole == usual.whole && !self.has_own_command();
        if self.spec.cache_args.is_empty()
            || !is_as_usual
            || self.older(self.program_in(root)?, checkout).await.is_some()
        {
            return Ok(Vec::new());
        }
        let name = format!("{:016x}", digest([&self.name, &root.folder]));
        let state = checkout.cache.join(name);
        let words = self.spec.cache_args.iter();
        Ok(words
            .map(|word| word.replace("{state}", &state.to_string_lossy()))
            .collect())
    }

    /// A job with the environment that every tool gets.
    pub(super) fn job(&self, program: &Path, top: &Path, folder: &str) -> Process {
        let mut job = Process::new(program, &top.join(folder));
        let unwanted = [
            "FORCE_COLOR",
            "CLICOLOR_FORCE",
            "MYPY_FORCE_COLOR",
            "RUFF_OUTPUT_FILE",
            "RUFF_OUTPUT_FORMAT",
            // These would lead a package manager to the user's checkout.
            "INIT_CWD",
            "OLDPWD",
            "npm_config_local_prefix",
            "UV_PROJECT",
            "UV_PROJECT_ENVIRONMENT",
        ];
        for variable in self
            .secret_variables
            .iter()
            .map(String::as_str)
            .chain(unwanted)
        {
            job.command.env_remove(variable);
        }
        job.command.envs([
            ("NO_COLOR", "1"),
            ("CARGO_TERM_COLOR", "never"),
            ("PYTHONIOENCODING", "utf-8"),
        ]);
        job.command.env("PWD", top.join(folder));
        job.command
            .envs(self.programs.search_path(folder).map(|path| ("PATH", path)));
        job
    }

    /// Puts the tool's scripts in the cache, and copies of the user's untracked files in the
    /// checkout. Returns the folders of installed packages among those.
    async fn prepare(&self, root: &Root, checkout: &Checkout) -> anyhow::Result<Vec<RepoPath>> {
        for (name, text) in &self.spec.scripts {
            let name = Path::new(name).file_name().unwrap_or_default();
            std::fs::write(checkout.cache.join(name), text)?;
        }
        if !self.checks_files_alone() && !self.is_formatter() {
            checkout.copy_generated().await?;
        }
        if self.spec.links.is_empty() {
            return Ok(Vec::new());
        }
        if !self.runs_tests() && !self.is_formatter() {
            checkout.copy_built_output().await?;
        }
        let manifests = checkout
            .files
            .iter()
            .filter(|file| file.file_name() == "package.json");
        let folders = manifests.map(|file| Path::new(file.folder()));
        let mut packages = Vec::new();
        for folder in folders.chain(Path::new(&root.folder).ancestors()) {
            for name in self
                .spec
                .links
                .iter()
                .filter_map(|name| Path::new(name).file_name())
            {
                packages.extend(RepoPath::new(
                    &folder.join(name).to_string_lossy().replace('\\', "/"),
                ));
            }
        }
        packages.retain(|path| !checkout.tracks(path));
        checkout.copy_untracked(&packages).await?;
        Ok(packages)
    }

    /// A job whose programs are our copies of the user's, so that it changes none of theirs.
    async fn isolated_job(
        &self,
        program: &Path,
        root: &Root,
        checkout: &Checkout,
    ) -> anyhow::Result<Process> {
        let repository = &self.programs.root;
        let mut copies: Vec<(PathBuf, PathBuf)> = Vec::new();
        for packages in self.prepare(root, checkout).await? {
            copies.push((packages.under(repository), packages.under(&checkout.root)));
        }
        let mut environment = None;
        if let Some(programs) = self.programs.environment(&root.folder)
            && self.runs_tests()
        {
            let shadow = python::shadow_environment(&programs, &checkout.cache)?;
            environment = shadow.parent().map(Path::to_owned);
            copies.push((programs, shadow));
        }
        let in_copy = |path: &Path| {
            let copy = |(theirs, ours): &(PathBuf, PathBuf)| {
                Some(ours.join(path.strip_prefix(theirs).ok()?))
            };
            copies
                .iter()
                .find_map(copy)
                .filter(|copy| copy.exists())
                .unwrap_or(path.to_owned())
        };
        let mut program = in_copy(program);
        // A script that the settings name by its path is run from the checkout, to see the edits.
        if self.spec.command[0].contains(['/', '\\'])
            && let Ok(below) = program.strip_prefix(repository)
            && checkout.root.join(below).is_file()
        {
            program = checkout.root.join(below);
        }
        let mut job = self.job(&program, &checkout.root, &root.folder);
        let mut folders = self.programs.search_folders(&root.folder);
        if root.is_isolated {
            // A hook's program may start another from its environment, as eslint does node.
            folders.splice(..0, program.parent().map(Path::to_owned));
        }
        let path = std::env::join_paths(folders.iter().map(|folder| in_copy(folder)))?;
        job.command.env("PATH", path);
        job.command
            .envs(environment.map(|home| ("VIRTUAL_ENV", home)));
        Ok(job)
    }

    pub(super) fn program_in<'a>(&'a self, root: &'a Root) -> Result<&'a Path, String> {
        let program = root.program.as_ref().or(self.program.as_ref());
        Ok(program.ok_or("is not installed")?)
    }

    async fn full_job(&self, root: &Root, checkout: &Checkout) -> Result<Process, String> {
        let program = self.program_in(root)?;
        let mut job = self
            .isolated_job(program, root, checkout)
            .await
            .map_err(|error| format!("could not be set up in the scratch checkout: {error:#}"))?;
        job.timeout = Duration::from_secs(self.spec.timeout_secs);
        if let Some(variable) = &self.spec.source_path_env {
            let first = root
                .source_path
                .get_or_init(|| self.find_source_path(program, root, checkout));
            let first = first.await.clone();
            if let Some(first) =
                first.map_err(|cause| format!("cannot be trusted here: {cause}"))?
            {
                let inherited = std::env::var_os(variable).unwrap_or_default();
                let all = std::env::split_paths(&first)
                    .chain(std::env::split_paths(&inherited))
                    .filter(|p| !p.as_os_str().is_empty());
                job.command
                    .envs(std::env::join_paths(all).ok().map(|path| (variable, path)));
            }
        }
        Ok(job)
    }

    /// Runs `command` with these arguments and on these targets, and reads what it prints.
    pub(super) async fn report(
        &self,
        (command, format): (&[String], Format),
        root: &Root,
        checkout: &Checkout,
        (args, targets): (&[String], &[String]),
    ) -> Result<(Reading, Ended), String> {
        let name = format!("{}.report", self.key);
        let report_file = checkout.cache.join(name);
        let _ = std::fs::remove_file(&report_file);
        let fill = |word: &String| {
            word.replace("{cache}", &checkout.cache.to_string_lossy())
                .replace("{report}", &report_file.to_string_lossy())
                .replace(FILE, targets.first().map_or("", String::as_str))
        };
        let mut job = self.full_job(root, checkout).await?;
        for word in &command[1..] {
            match word.as_str() {
                FILES => job.command.args(targets),
                _ => job.command.arg(fill(word)),
            };
        }
        let folder = self.test_run.coverage_folder(checkout, &root.folder);
        if let Some(folder) =
            folder.map_err(|error| format!("could not be set up for coverage: {error}"))?
        {
            let folder = folder.to_string_lossy();
            let words = self.spec.coverage_args.iter();
            job.command
                .args(words.map(|word| word.replace("{coverage}", &folder)));
        }
        job.command.args(args);
        if !self.takes_one_file() && !command.iter().any(|word| word == FILES) {
            job.command.args(targets);
        }
        job.command.envs(
            self.spec
                .env
                .iter()
                .map(|(name, value)| (name, fill(value))),
        );
        self.test_run
            .prepare(&mut job.command, checkout, &root.folder)
            .map_err(|error| format!("could not be set up for coverage: {error:#}"))?;
        let line = job.command_line();
        let output = job.run().await;
        self.transcript
            .add((&line, &root.folder), &output, &report_file, checkout);
        let mut output = output.map_err(|error| format!("could not run: {error}"))?;
        let error_text = output.error_text() + &checkout.failure_hint();
        let mut printed = std::mem::take(&mut output.stdout);
        let ended = Ended(output, error_text);
        let output = &ended.0;
        if format == Format::ExitCode {
            if test_command::never_started(output) {
                return Err(ended.crash("cannot run"));
            }
            let said = String::from_utf8_lossy(&printed) + "\n" + output.stderr.as_str();
            let report = Report {
                tests: BTreeMap::from([(self.label(), ended.as_test())]),
                test_summary: Some(test_summary::read(&said)),
                ..Report::default()
            };
            return Ok((report.into(), ended));
        }
        if !output
            .code
            .is_some_and(|code| self.spec.exit_codes.contains(&code))
            || regex!("(?m)^Traceback |INTERNAL ERROR").is_match(&output.stderr)
                && !self.runs_tests()
        {
            return Err(ended.crash(&output.status()));
        }
        if command.iter().any(|word| word.contains("{report}")) {
            printed =
                crate::infra::process::read_output(&report_file).map_err(|error| {
                    match error.kind() {
                        std::io::ErrorKind::NotFound => ended.crash("wrote no report"),
                        _ => format!("wrote a report that cannot be read: {error}"),
                    }
                })?;
        } else if format == Format::Lines && printed.trim_ascii().is_empty() {
            // Compilers and their kin report on stderr.
            printed = output.stderr.clone().into_bytes();
        }
        let reading = match &self.pattern {
            Some(pattern) => Ok(pattern.read(&printed).into()),
            None => Reading::of_tool(format, printed, &output.stderr),
        };
        Ok((reading.map_err(|cause| unreadable(&ended, &cause))?, ended))
    }

    /// A run that found nothing must have succeeded, and must not have printed something else.
    pub(super) fn check_empty_report(&self, ended: &Ended, skipped: usize) -> Result<(), String> {
        let output = &ended.0;
        // pytest's 5 says that there are no tests.
        let excused = output.succeeded()
            || (self.format == Format::Rewrite && output.code == Some(1))
            || (self.format == Format::Junit && output.code == Some(5));
        // Free text cannot be told from a word of congratulation, so it is only counted.
        if excused && (skipped == 0 || self.format == Format::Lines) {
            Ok(())
        } else {
            Err(ended.crash(&output.status()))
        }
    }

    async fn find_source_path(
        &self,
        program: &Path,
        root: &Root,
        checkout: &Checkout,
    ) -> Result<Option<std::ffi::OsString>, String> {
        let programs = [
            self.programs.environment(&root.folder),
            program.parent().map(Path::to_owned),
        ];
        let python = programs
            .into_iter()
            .flatten()
            .find_map(|folder| python::interpreter(&folder));
        match python.or_else(|| self.programs.which("python3", &root.folder)) {
            Some(python) => {
                python::source_path(&python, &self.programs.root, checkout, &root.folder).await
            }
            None => Ok(None),
        }
    }
}

pub fn unreadable(ended: &Ended, cause: &str) -> String {
    ended.crash(&format!("gave a report that cannot be read ({cause})"))
}

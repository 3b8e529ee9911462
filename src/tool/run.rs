//! One run of one tool, from its command line to located signals.

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use super::{Tool, python, search_path};
use crate::{
    process::Job,
    report::{Finding, Format, RawEdits, Report, locate, paths::Resolver},
    scratch::{Checkout, Laid, Overlay},
    signal::{FileFindings, Findings, TestOutcome},
    text::{RepoPath, Text, count, regex},
};

/// Keeps a command line well under every system's limit.
const FILES_AT_ONCE: usize = if cfg!(windows) { 150 } else { 2000 };

#[derive(Clone, Copy)]
pub enum Aim<'a> {
    Whole,
    Files(&'a [RepoPath]),
    /// These files, even if the project excludes them.
    Confirm(&'a [RepoPath]),
}

impl Tool {
    /// Runs on the checkout, which holds `overlay`. The error reads on from the tool's name.
    pub async fn run(
        &self,
        checkout: &Checkout,
        _laid: &Laid<'_>,
        overlay: &Overlay,
        aim: Aim<'_>,
    ) -> Result<Findings, String> {
        let program = self.program.as_ref().ok_or("is not installed")?;
        let (mut findings, began) = (Findings::default(), std::time::Instant::now());
        let every = self.files_in(checkout, overlay, Aim::Whole);
        let aim = if matches!(aim, Aim::Whole) && self.spec.whole == ["{files}"] {
            Aim::Files(&every)
        } else {
            aim
        };
        for root in &self.roots {
            let (args, whole) = self.conditional_args(&checkout.root.join(root));
            let targets = match aim {
                Aim::Whole => vec![whole],
                Aim::Files(files) | Aim::Confirm(files) => {
                    // `./` keeps a file that is named like an option a file.
                    let below = files.iter().filter(|file| file.is_in(root)).map(|file| {
                        format!("./{}", file.as_str()[root.len()..].trim_start_matches('/'))
                    });
                    let confirm = if matches!(aim, Aim::Confirm(_)) {
                        &self.spec.confirm_args[..]
                    } else {
                        &[]
                    };
                    below
                        .collect::<Vec<_>>()
                        .chunks(FILES_AT_ONCE)
                        .map(|chunk| [confirm, chunk].concat())
                        .collect()
                }
            };
            for target in targets {
                let mut report = self
                    .report(program, checkout, root, [&args[..], &target].concat())
                    .await?;
                let tests = std::mem::take(&mut report.tests).into_iter();
                findings.tests.extend(tests.map(|(name, outcome)| {
                    (
                        format!("{root}/{name}").trim_start_matches('/').to_owned(),
                        outcome,
                    )
                }));
                let roots = vec![checkout.root.to_string_lossy().replace('\\', "/")];
                let created: Vec<_> = overlay
                    .keys()
                    .filter(|path| !checkout.files.contains(path))
                    .cloned()
                    .collect();
                let with_created = (!created.is_empty())
                    .then(|| checkout.files.iter().cloned().chain(created).collect());
                let resolver = Resolver {
                    files: with_created.as_ref().unwrap_or(&checkout.files),
                    roots,
                    folder: root,
                    foreign: false,
                };
                let located = signals_of(&self.name, report, &resolver, checkout, overlay);
                findings.files.extend(located.files);
                findings.notes.extend(located.notes);
            }
        }
        Ok(Findings {
            seconds: began.elapsed().as_secs_f64(),
            ..findings
        })
    }

    fn files_in(&self, checkout: &Checkout, overlay: &Overlay, aim: Aim) -> Vec<RepoPath> {
        let all: std::collections::BTreeSet<&RepoPath> = match aim {
            Aim::Whole if self.format != Format::Rewrite && self.spec.whole != ["{files}"] => {
                Default::default()
            }
            Aim::Whole => checkout.files.iter().chain(overlay.keys()).collect(),
            Aim::Files(files) | Aim::Confirm(files) => files.iter().collect(),
        };
        all.into_iter()
            .filter(|path| self.applies_to(path) && overlay.get(path).is_none_or(Text::exists))
            .cloned()
            .collect()
    }

    /// Lets a tool that has no report rewrite the checkout, and takes the difference for one.
    /// It cannot share the checkout with other tools, so it lays the overlay itself.
    pub async fn rewrite(
        &self,
        checkout: &Checkout,
        overlay: &Overlay,
        aim: Aim<'_>,
    ) -> anyhow::Result<Result<Findings, String>> {
        let files = self.files_in(checkout, overlay, aim);
        let mut laid = checkout.lay(overlay).await?;
        laid.give_up(&files)?;
        let mut findings = match self.run(checkout, &laid, overlay, aim).await {
            Ok(findings) => findings,
            Err(cause) => return Ok(Err(cause)),
        };
        let mut names = locate::Names::default();
        for path in files {
            let (before, after) = (checkout.text(overlay, &path)?, laid.read_back(&path)?);
            if before != after {
                let mut finding = Finding::unformatted(String::new(), Some(RawEdits::Whole(after)));
                if let Some(rule) = &self.spec.rule {
                    (finding.rule, finding.message) = (
                        rule.clone(),
                        format!("{} would rewrite the file", self.name),
                    );
                    finding
                        .fix
                        .iter_mut()
                        .for_each(|fix| fix.message = format!("Run {}", self.name));
                }
                finding.kind = self.spec.r#type.unwrap_or(finding.kind);
                let signals =
                    locate::signals(&self.name, &path, &before, vec![finding], &mut names)
                        .into_iter()
                        .map(Arc::new)
                        .collect();
                findings.files.insert(
                    path,
                    Arc::new(FileFindings {
                        signals,
                        unread: None,
                    }),
                );
            }
        }
        Ok(Ok(findings))
    }

    fn conditional_args(&self, folder: &Path) -> (Vec<String>, Vec<String>) {
        let (mut args, mut whole) = (self.spec.args.clone(), self.spec.whole.clone());
        for when in self
            .spec
            .when
            .iter()
            .filter(|when| super::holds(when, folder))
        {
            args.splice(..0, when.args.iter().cloned());
            whole = when.whole.clone().unwrap_or(whole);
        }
        if !self.extra_rules.is_empty() {
            let rules = self
                .extra_rules
                .iter()
                .cloned()
                .collect::<Vec<_>>()
                .join(",");
            args.extend(
                self.spec
                    .select_args
                    .iter()
                    .map(|arg| arg.replace("{rules}", &rules)),
            );
        }
        if let Some(python) =
            python::environment(&self.repo_root).and_then(|programs| python::interpreter(&programs))
        {
            args.splice(
                ..0,
                self.spec
                    .python_args
                    .iter()
                    .map(|arg| arg.replace("{python}", &python.to_string_lossy())),
            );
        }
        (args, whole)
    }

    /// A job with the environment that every tool gets.
    pub(super) fn job(&self, program: &Path, folder: &Path) -> Job {
        let mut job = Job::new(program, folder);
        let unwanted = [
            "FORCE_COLOR",
            "CLICOLOR_FORCE",
            "MYPY_FORCE_COLOR",
            "RUFF_OUTPUT_FILE",
            "RUFF_OUTPUT_FORMAT",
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
        job.command
            .envs(search_path(&self.repo_root).map(|path| ("PATH", path)));
        job
    }

    async fn report(
        &self,
        program: &Path,
        checkout: &Checkout,
        root: &str,
        args: Vec<String>,
    ) -> Result<Report, String> {
        let report_file = checkout
            .cache
            .join(format!("{}.report", self.name.replace(['/', '\\'], "-")));
        let _ = std::fs::remove_file(&report_file);
        let fill = |word: &String| {
            word.replace("{cache}", &checkout.cache.to_string_lossy())
                .replace("{report}", &report_file.to_string_lossy())
        };
        // A program that the repository holds is run from the checkout, so that it sees the edits.
        let own = program
            .strip_prefix(&self.repo_root)
            .ok()
            .map(|below| checkout.root.join(below))
            .filter(|copy| copy.is_file());
        let mut job = self.job(own.as_deref().unwrap_or(program), &checkout.root.join(root));
        job.timeout = Duration::from_secs(self.spec.timeout_secs);
        job.command
            .args(self.spec.command[1..].iter().map(fill))
            .args(args);
        job.command.envs(
            self.spec
                .env
                .iter()
                .map(|(name, value)| (name, fill(value))),
        );
        if let Some(variable) = &self.spec.source_path_env {
            let first = self
                .source_path
                .get_or_init(|| self.find_source_path(program, checkout))
                .await
                .clone();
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
        let output = job
            .run()
            .await
            .map_err(|error| format!("could not run: {error}"))?;
        let crash = |cause: String| format!("{cause}: {}", output.complaint());
        if self.format == Format::ExitCode {
            let outcome = if output.succeeded() {
                TestOutcome::Passed
            } else {
                TestOutcome::Failed
            };
            let tests = BTreeMap::from([(
                format!("`{}`", self.spec.command.join(" ")),
                (outcome, output.complaint()),
            )]);
            return Ok(Report {
                tests,
                ..Report::default()
            });
        }
        if !output
            .code
            .is_some_and(|code| self.spec.exit_codes.contains(&code))
            || regex!("(?m)^Traceback |INTERNAL ERROR").is_match(&output.stderr)
                && !self.runs_tests()
        {
            return Err(crash(output.status()));
        }
        let printed = match self
            .spec
            .command
            .iter()
            .any(|word| word.contains("{report}"))
        {
            true => &std::fs::read(&report_file).map_err(|_| crash("wrote no report".into()))?,
            false => &output.stdout,
        };
        let report = self
            .format
            .parse(printed, &output.stderr)
            .map_err(|cause| crash(format!("gave a report that cannot be read ({cause})")))?;
        // pytest's 5 says that there are no tests.
        let excused = output.succeeded()
            || (self.format == Format::Rewrite && output.code == Some(1))
            || (self.format == Format::Junit && output.code == Some(5));
        if !report.explains_failure() && (!excused || report.skipped > 0) {
            return Err(crash(output.status()));
        }
        Ok(report)
    }

    async fn find_source_path(
        &self,
        program: &Path,
        checkout: &Checkout,
    ) -> Result<Option<std::ffi::OsString>, String> {
        let programs = [
            python::environment(&self.repo_root),
            program.parent().map(Path::to_owned),
        ];
        let python = programs
            .into_iter()
            .flatten()
            .find_map(|folder| python::interpreter(&folder));
        match python.or_else(|| which::which("python3").ok()) {
            Some(python) => python::source_path(&python, &self.repo_root, checkout).await,
            None => Ok(None),
        }
    }
}

/// Locates a report's findings in the checkout. What cannot be located is counted in the notes.
pub fn signals_of(
    tool: &str,
    report: Report,
    resolver: &Resolver,
    checkout: &Checkout,
    overlay: &Overlay,
) -> Findings {
    let mut printed: BTreeMap<String, (Vec<Finding>, Option<String>)> = BTreeMap::new();
    for mut finding in report.findings {
        printed
            .entry(std::mem::take(&mut finding.path))
            .or_default()
            .0
            .push(finding);
    }
    for (path, cause) in report.unread {
        printed.entry(path).or_default().1 = Some(cause);
    }
    let mut by_file: BTreeMap<RepoPath, (Vec<Finding>, Option<String>)> = BTreeMap::new();
    let mut left_out = Vec::new();
    for (path, (findings, unread)) in printed {
        match resolver.resolve(&path) {
            Ok(path) => {
                let file = by_file.entry(path).or_default();
                file.0.extend(findings);
                file.1 = unread.or(file.1.take());
            }
            Err(cause) => left_out.push((findings.len(), cause)),
        }
    }
    let mut out = Findings::default();
    let mut names = locate::Names::default();
    for (path, (findings, unread)) in by_file {
        match checkout.text(overlay, &path) {
            Ok(text) => {
                let signals = locate::signals(tool, &path, &text, findings, &mut names)
                    .into_iter()
                    .map(Arc::new)
                    .collect();
                out.files
                    .insert(path, Arc::new(FileFindings { signals, unread }));
            }
            Err(error) => left_out.push((findings.len(), format!("{error:#}"))),
        }
    }
    let total: usize = left_out.iter().map(|(findings, _)| findings).sum();
    if total > 0 {
        let causes = crate::text::some_of(left_out.into_iter().map(|(_, cause)| cause), 2);
        out.notes
            .push(format!("{} left out: {causes}", count(total, "finding")));
    }
    if report.skipped > 0 {
        out.notes.push(format!(
            "{} skipped, not being part of the report",
            count(report.skipped, "line")
        ));
    }
    out
}

//! Learns which lines a test command runs: from coverage.py, which the Python files here start, and
//! from a report that a runner is asked for, or that the command writes of itself.

mod python_data;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use itertools::Itertools;
use regex::regex;
use tokio::process::Command;

use crate::domain::id::digest;
use crate::domain::report;
use crate::domain::signal::Findings;
use crate::domain::signal::coverage::{Coverage, test_key};
use crate::domain::text::RepoPath;
use crate::infra::fs::without_links;
use crate::infra::process::read_output;
use crate::infra::scratch::Checkout;

const PYTHON_FILES: [(&str, &str); 3] = [
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("fixdeck_coverage.py", include_str!("fixdeck_coverage.py")),
    ("fixdeck_pytest.py", include_str!("fixdeck_pytest.py")),
];

/// Where the usual tools put a report.
const USUAL_REPORTS: [&str; 10] = [
    "cover.out",
    "coverage.out",
    "coverage.txt",
    "lcov.info",
    "coverage/lcov.info",
    "coverage.lcov",
    "coverage.xml",
    "cobertura.xml",
    "coverage/cobertura-coverage.xml",
    "coverage/cobertura.xml",
];

/// How a test command is run.
#[derive(Clone, Debug, Default)]
pub enum TestRun {
    #[default]
    AsWritten,
    /// With `verify.coverage_file`, if that is set.
    Measured(Option<RepoPath>),
    /// Only these of pytest's tests.
    Only(BTreeSet<String>),
}

fn folder(checkout: &Checkout) -> PathBuf {
    checkout.cache.join("coverage")
}

fn asked_for(checkout: &Checkout) -> PathBuf {
    checkout.cache.join("coverage-reports")
}

impl TestRun {
    /// Where a runner is to put the report on the project `below`, if one is wanted.
    pub(super) fn coverage_folder(
        &self,
        checkout: &Checkout,
        below: &str,
    ) -> std::io::Result<Option<PathBuf>> {
        if !matches!(self, TestRun::Measured(_)) {
            return Ok(None);
        }
        let own = asked_for(checkout).join(format!("{:016x}", digest([below])));
        fs::create_dir_all(&own)?;
        Ok(Some(own))
    }

    /// Adds what Python needs to the environment of a command that runs in the project `below`.
    pub(super) fn prepare(
        &self,
        command: &mut Command,
        checkout: &Checkout,
        below: &str,
    ) -> anyhow::Result<()> {
        let has_python = || checkout.files.iter().any(|path| path.extension() == "py");
        if matches!(self, TestRun::AsWritten) || !has_python() {
            return Ok(());
        }
        let hooks = checkout.cache.join("python-hooks");
        fs::create_dir_all(&hooks)?;
        for (name, text) in PYTHON_FILES {
            fs::write(hooks.join(name), text)?;
        }
        let mut given = command.as_std().get_envs();
        let path = match given.find(|(name, _)| *name == "PYTHONPATH") {
            Some((_, path)) => path.map(ToOwned::to_owned),
            None => std::env::var_os("PYTHONPATH"),
        };
        let mut folders = vec![hooks.clone()];
        folders.extend(path.iter().flat_map(std::env::split_paths));
        command.env("PYTHONPATH", std::env::join_paths(folders)?);
        // It would pass for the name of a test that has started this process.
        command.env_remove("PYTEST_CURRENT_TEST");
        if let TestRun::Only(tests) = self {
            let own = |name: &String| {
                let name = name.strip_prefix(&format!("{below}/")).unwrap_or(name);
                test_key(name)
            };
            fs::write(hooks.join("tests"), tests.iter().map(own).join("\n"))?;
            command.env("FIXDECK_TESTS", hooks.join("tests"));
        } else {
            fs::create_dir_all(folder(checkout))?;
            command.env("FIXDECK_COVERAGE", folder(checkout).join("data"));
            command.env("FIXDECK_ROOT", checkout.root.canonicalize()?);
        }
        Ok(())
    }
}

/// What there was before a measured run, so that nothing older passes for its result.
pub(super) struct Measurement {
    reports: Vec<(RepoPath, Option<SystemTime>)>,
    named: Option<RepoPath>,
}

fn modified(path: &RepoPath, root: &Path) -> Option<SystemTime> {
    path.under(root).metadata().ok()?.modified().ok()
}

impl Measurement {
    pub fn begin(run: &TestRun, command: &[String], checkout: &Checkout) -> Option<Self> {
        let TestRun::Measured(named) = run else {
            return None;
        };
        let _ = fs::remove_dir_all(folder(checkout));
        let _ = fs::remove_dir_all(asked_for(checkout));
        let mut paths = BTreeSet::from_iter(named.clone());
        if paths.is_empty() {
            let command = command.join(" ");
            let in_command = regex!(r"[\w./-]*(\.info|\.lcov|(coverage|cobertura)[\w.-]*\.xml)\b");
            let in_command = in_command.find_iter(&command).map(|found| found.as_str());
            let names = in_command.chain(USUAL_REPORTS);
            paths.extend(names.filter_map(|name| RepoPath::new(name).ok()));
        }
        let mut reports = Vec::new();
        for path in paths {
            let time = modified(&path, &checkout.root);
            reports.push((path, time));
        }
        Some(Self {
            reports,
            named: named.clone(),
        })
    }

    /// The error says why no line is known to have been run by a passing test.
    pub fn end(
        self,
        findings: &Findings,
        roots: &[&str],
        checkout: &Checkout,
    ) -> Result<Coverage, String> {
        let summary = findings.test_summary.as_ref();
        if findings.failed && summary.is_some_and(|summary| summary.failed.is_empty()) {
            return Err("the command fails, and names no test".into());
        }
        let mut coverage = python_data::read(&folder(checkout), &checkout.root, findings)
            .map_err(|error| format!("the data of coverage.py cannot be read ({error:#})"))?;
        let mut fault = None;
        if let Some(path) = &self.named {
            fault = Some(format!(
                "the command did not write {path}; check verify.coverage_file"
            ));
        }
        let mut reports = Vec::new();
        for (path, before) in &self.reports {
            if modified(path, &checkout.root).is_some_and(|now| Some(now) != *before) {
                let file =
                    without_links(&checkout.root, path).map_err(|error| format!("{error:#}"));
                reports.push((path.as_str(), "", file));
            }
        }
        for below in roots {
            for name in ["lcov.info", "cover.out"] {
                let file = asked_for(checkout).join(format!("{:016x}/{name}", digest([below])));
                if file.is_file() {
                    reports.push(("the report", below, Ok(file)));
                }
            }
        }
        for (path, below, file) in reports {
            match file.and_then(|file| read_report(&file, below, checkout)) {
                Ok(_) if findings.failed => {
                    fault = Some(format!(
                        "some fail, and {path} does not say which ran a line"
                    ));
                }
                Ok(report) => {
                    for (path, file) in report.files {
                        coverage.files.entry(path).or_insert(file);
                    }
                }
                Err(cause) => fault = Some(format!("{path} cannot be read: {cause}")),
            }
        }
        match fault {
            Some(fault) if coverage.files.is_empty() => Err(fault),
            _ => Ok(coverage),
        }
    }
}

fn read_report(file: &Path, below: &str, checkout: &Checkout) -> Result<Coverage, String> {
    let mut bytes = read_output(file).map_err(|error| error.to_string())?;
    let root = checkout.root.to_string_lossy();
    // Go names a file by its module.
    let manifest = fs::read_to_string(checkout.root.join(below).join("go.mod")).unwrap_or_default();
    if let Some(module) = regex!(r#"(?m)^module\s+"?([^\s"]+)"#).captures(&manifest) {
        let text = String::from_utf8_lossy(&bytes);
        bytes = text
            .replace(&format!("\n{}/", &module[1]), "\n./")
            .into_bytes();
    }
    report::coverage::read(&bytes, &checkout.files, &root, below)
}

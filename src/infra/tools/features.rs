//! Runs clippy once for each set of features, since each compiles other code.

use std::collections::HashSet;

use regex::regex;

use super::command::unreadable;
use super::discover::{ProjectTools, cargo};
use super::roots::Root;
use super::{Locator, Tool};
use crate::domain::report::{RawFinding, Report};
use crate::domain::signal::Safety;
use crate::domain::text::RepoPath;
use crate::infra::config::{self, ToolSpec};
use crate::infra::scratch::Checkout;

/// None where one run will do: no crate has features, or the user has said how to run it.
pub fn sets(
    name: &str,
    spec: &ToolSpec,
    root: &Root,
    project: &ProjectTools,
    checkout: &Checkout,
) -> Vec<Vec<String>> {
    let is_built_in = config::built_in_tool(name).is_some_and(|ours| ours.command == spec.command);
    let is_chosen = spec
        .args
        .iter()
        .any(|word| regex!(r"^(--[\w-]*features|-F)").is_match(word));
    let has_features = |path: &RepoPath| {
        let declares = regex::bytes::regex!(r"(?m)^\s*\[features\]|\boptional\s*=\s*true");
        path.file_name() == "Cargo.toml"
            && path.is_in(&root.folder)
            && checkout
                .base(path)
                .is_ok_and(|text| declares.is_match(text.bytes()))
    };
    if name != "clippy" || !is_built_in || is_chosen || !checkout.files.iter().any(has_features) {
        return Vec::new();
    }
    cargo::feature_sets(&project.cargo_commands, &root.folder)
}

/// How much of the base builds with a set of features.
#[derive(Clone)]
pub enum Reach {
    AllTargets,
    /// Tests and benchmarks often need the default features.
    LibrariesAndPrograms,
    /// With the cause.
    Nothing(String),
}

type Built = Result<Vec<Report>, String>;

impl Tool {
    /// Tells whether a run failed. The base shows how far each further set builds. One that does
    /// not, as one that needs a nightly compiler, is named and left out.
    pub(super) async fn build_each_set(
        &self,
        root: &Root,
        checkout: &Checkout,
        is_base: bool,
        args: &[String],
        locator: &mut Locator<'_>,
    ) -> Result<bool, String> {
        let mut reports = Vec::new();
        // What each set that built all targets has found.
        let mut complete: Vec<HashSet<String>> = Vec::new();
        let mut has_failed = false;
        for (index, set) in root.feature_sets.iter().enumerate() {
            let key = (root.folder.clone(), set.clone());
            let known = self.programs.reach.lock().get(&key).cloned();
            let mut reach = known.unwrap_or(Reach::AllTargets);
            let args = [set, args].concat();
            let mut built = self.build(root, checkout, &reach, &args).await;
            while let Some(cause) = cause_of_failure(&built)
                && is_base
                && index > 0
            {
                reach = match reach {
                    Reach::AllTargets => Reach::LibrariesAndPrograms,
                    _ => Reach::Nothing(cause),
                };
                self.programs
                    .reach
                    .lock()
                    .insert(key.clone(), reach.clone());
                built = self.build(root, checkout, &reach, &args).await;
            }
            has_failed = cause_of_failure(&built).is_some();
            let parts = built?;
            match reach {
                Reach::AllTargets => {
                    let findings = parts.iter().flat_map(|part| &part.findings);
                    complete.push(findings.map(identity).collect());
                }
                Reach::LibrariesAndPrograms => {}
                Reach::Nothing(cause) => {
                    let options = set.join(" ");
                    reports.push(Report {
                        notes: vec![format!(
                            "not run with `{options}`, which fails on the base: {cause}"
                        )],
                        ..Report::default()
                    });
                }
            }
            reports.extend(parts);
            if has_failed {
                break;
            }
        }
        let mut seen = HashSet::new();
        for mut report in reports {
            report
                .findings
                .retain(|finding| seen.insert(identity(finding)));
            for finding in &mut report.findings {
                let is_in_all = complete.iter().all(|set| set.contains(&identity(finding)));
                // What is unused with some features may be needed with others.
                if let Some(fix) = &mut finding.fix
                    && finding.rule.starts_with("unused_")
                    && !is_in_all
                {
                    fix.safety = Safety::Unsafe;
                }
            }
            locator.add(report);
        }
        Ok(has_failed)
    }

    /// A failure that no error in the code explains is the tool's.
    async fn build(
        &self,
        root: &Root,
        checkout: &Checkout,
        reach: &Reach,
        args: &[String],
    ) -> Built {
        let mut command = self.spec.command.clone();
        match reach {
            Reach::AllTargets => {}
            Reach::LibrariesAndPrograms => command.retain(|word| word != "--all-targets"),
            Reach::Nothing(_) => return Ok(Vec::new()),
        }
        let (reading, ended) = self
            .report((&command, self.format), root, checkout, (args, &[]))
            .await?;
        let parts: Result<Vec<Report>, String> = reading.collect();
        let parts = parts.map_err(|cause| unreadable(&ended, &cause))?;
        let mut findings = parts.iter().flat_map(|part| &part.findings);
        if !ended.succeeded() && !findings.any(|finding| finding.blocker) {
            return Err(ended.crash("could not build the code"));
        }
        Ok(parts)
    }
}

fn identity(finding: &RawFinding) -> String {
    let message = finding.message.lines().next().unwrap_or_default();
    format!("{} {:?} {message}", finding.path, finding.start)
}

fn cause_of_failure(built: &Built) -> Option<String> {
    let parts = match built {
        Ok(parts) => parts,
        Err(cause) => return Some(cause.clone()),
    };
    let error = parts
        .iter()
        .flat_map(|part| &part.findings)
        .find(|finding| finding.blocker)?;
    Some(format!("{}: {}", error.path, error.message.lines().next()?))
}

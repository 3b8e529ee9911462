//! Runs clippy once for each set of features, since each compiles other code.

use std::collections::HashSet;

use regex::regex;

use super::command::unreadable;
use super::discover::{ProjectTools, cargo};
use super::roots::Root;
use super::{Locator, Tool};
use crate::domain::report::Report;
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

impl Tool {
    /// Tells whether a run failed. A set that does not build on the base, as one that needs a
    /// nightly compiler, is named and left out from then on.
    pub(super) async fn build_each_set(
        &self,
        root: &Root,
        checkout: &Checkout,
        is_base: bool,
        args: &[String],
        locator: &mut Locator<'_>,
    ) -> Result<bool, String> {
        let mut seen = HashSet::new();
        let mut any_failed = false;
        for (index, set) in root.feature_sets.iter().enumerate() {
            let key = (root.folder.clone(), set.clone());
            let mut note = self.programs.failing_sets.lock().get(&key).cloned();
            let mut parts = Vec::new();
            if note.is_none() {
                let built = self.build(root, checkout, &[set, args].concat()).await;
                match (cause_of_failure(&built), built) {
                    (Some(cause), _) if is_base && index > 0 => {
                        let options = set.join(" ");
                        let words =
                            format!("not run with `{options}`, which fails on the base: {cause}");
                        self.programs.failing_sets.lock().insert(key, words.clone());
                        note = Some(words);
                    }
                    (cause, built) => {
                        any_failed = cause.is_some();
                        parts = built?;
                    }
                }
            }
            locator.add(Report {
                notes: Vec::from_iter(note),
                ..Report::default()
            });
            for mut part in parts {
                part.findings.retain(|found| {
                    seen.insert(format!(
                        "{} {} {:?} {}",
                        found.path,
                        found.rule,
                        found.start,
                        found.message.lines().next().unwrap_or_default()
                    ))
                });
                locator.add(part);
            }
            if any_failed {
                break;
            }
        }
        Ok(any_failed)
    }

    /// A failure that no error in the code explains is the tool's.
    async fn build(
        &self,
        root: &Root,
        checkout: &Checkout,
        args: &[String],
    ) -> Result<Vec<Report>, String> {
        let command = (&self.spec.command[..], self.format);
        let (reading, ended) = self.report(command, root, checkout, (args, &[])).await?;
        let parts: Result<Vec<Report>, String> = reading.collect();
        let parts = parts.map_err(|cause| unreadable(&ended, &cause))?;
        let mut findings = parts.iter().flat_map(|part| &part.findings);
        if !ended.succeeded() && !findings.any(|finding| finding.blocker) {
            return Err(ended.crash("could not build the code"));
        }
        Ok(parts)
    }
}

fn cause_of_failure(built: &Result<Vec<Report>, String>) -> Option<String> {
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

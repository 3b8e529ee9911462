//! Holds the approved edits to a bundle's own check: its tools, their settings, and its rules.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail};
use regex::regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::check::{CheckResult, RunChecker};
use super::record;
use super::targets::Targets;
use crate::app::events::Events;
use crate::app::publish::final_text::finish;
use crate::app::workspace::{Project, RunOptions, Workspace};
use crate::domain::edit::{EditedFile, Source};
use crate::domain::escalation::report::IssueReport;
use crate::domain::escalation::{Files, Run};
use crate::domain::text::list_some;
use crate::domain::text::secret::MASKED;
use crate::domain::triage::{Extras, Selection};
use crate::infra::config::Config;

#[derive(Debug)]
pub enum Rechecked {
    /// Each of these has what the tools found, in words.
    Passes(String),
    Fails(String),
    /// With the rules that the edits break.
    NotAccepted(Vec<String>),
    /// With the reason why this is not the run's check.
    CannotPass(String),
}

pub async fn recheck(
    workbench: &Workspace,
    run: &Run,
    edited_files: &[EditedFile],
    events: &Events,
) -> Result<Rechecked> {
    let mut files = Files::of(finish(workbench, edited_files).await?.files);
    for edited in edited_files {
        files
            .executable
            .extend(edited.executable().map(|mode| (edited.path.clone(), mode)));
    }
    let names = tool_names(run);
    let workspace = open(workbench, run, &names, events).await?;
    let is_there = |name: &&String| {
        workspace
            .checker
            .tool(name)
            .is_some_and(|t| t.program.is_some())
    };
    let missing = list_some(names.iter().filter(|name| !is_there(name)), 9);
    if !missing.is_empty() {
        return Ok(Rechecked::CannotPass(format!(
            "the run's {missing} is not installed or not set up here"
        )));
    }
    // A tool that the run left out would hold the edits to more than the run was held to.
    let took_part = |name: &str| names.is_empty() || names.contains(name);
    let checker = RunChecker::of_some(&workspace, Targets::of(&run.metadata), &took_part, events)?;
    let examined = examine(&checker, &files, "the approved edits", events).await?;
    let violations = violations(&checker, run, edited_files, (&files, &examined), events).await?;
    if !violations.is_empty() {
        let mut masker = workspace.config.masker();
        let masked = violations.iter().map(|how| masker.mask(how));
        return Ok(Rechecked::NotAccepted(masked.collect()));
    }
    let changed = changed_settings(&workspace.config, run, &names)?;
    Ok(conclude(&examined.report, run, &changed))
}

fn conclude(report: &IssueReport, run: &Run, changed_settings: &[String]) -> Rechecked {
    let left = report.summary.label();
    let strict = run.metadata.policy.strict;
    if let Some(issue) = report.issues().find(|issue| issue.blocks(strict)) {
        let example = issue.describe();
        return Rechecked::Fails(format!("{left} with the approved edits, such as {example}"));
    }
    if !changed_settings.is_empty() {
        return Rechecked::CannotPass(format!(
            "{} is not as in the run; pass the run's --config",
            list_some(changed_settings, 3)
        ));
    }
    Rechecked::Passes(left)
}

/// A bundle from another program may name its tools only in its issues.
fn tool_names(run: &Run) -> BTreeSet<String> {
    let metadata = &run.metadata;
    let mut names: BTreeSet<String> = metadata.tool_versions.keys().cloned().collect();
    for issue in run.stages.iter().flat_map(|stage| stage.report.issues()) {
        names.insert(issue.tool.clone());
    }
    if metadata.format_version == 0 {
        names = names.iter().map(|name| name.to_lowercase()).collect();
    }
    names.remove("");
    names
}

/// The workbench's base with the run's tools, whichever the workbench itself was given.
async fn open(
    workbench: &Workspace,
    run: &Run,
    names: &BTreeSet<String>,
    events: &Events,
) -> Result<Workspace> {
    let repo = &workbench.repo;
    if let Some(since) = &run.metadata.narrowing.since {
        let is_an_id = regex!("^[0-9a-f]{40,64}$").is_match(&since.tree);
        if !is_an_id || repo.tree_of(&since.tree).await.is_err() {
            bail!(
                "the run's --since {} is not in this clone; fetch it",
                since.revision
            );
        }
    }
    let mut config = workbench.config.clone();
    // A bundle may come from anyone, so commands are taken only from our own record of the run.
    for (own, cursor) in workbench.store.runs(&run.metadata.run_id)? {
        if cursor.is_some() && own.metadata.run_id == run.metadata.run_id {
            restore(&mut config, &own.metadata.settings);
        }
    }
    let protected = usable(&run.metadata.settings["escalate"]["protected"]);
    config.escalate.protected = protected.unwrap_or(config.escalate.protected);
    config.enable_run_tools();
    let mut tools = match &run.metadata.named_tools {
        Some(named) => named.clone(),
        None if names.is_empty() => workbench.selection.tools.clone(),
        None => Vec::from_iter(names.iter().cloned()),
    };
    tools.retain(|name| config.tools.contains_key(name));
    let project = Project {
        repo: repo.clone(),
        config,
        run_options: RunOptions {
            selection: Selection {
                tools,
                extras: Extras::Asked,
                ..Selection::default()
            },
            ..RunOptions::default()
        },
        warnings: Vec::new(),
        tools_disabled: workbench.checker.tools_disabled,
    };
    let events = events.without_progress();
    project
        .open_at(workbench.base.clone(), &Default::default(), &events)
        .await
}

/// A recorded setting, unless it is missing or a secret was masked in it.
fn usable<T: DeserializeOwned>(setting: &Value) -> Option<T> {
    if setting.is_null() || setting.to_string().contains(MASKED) {
        return None;
    }
    T::deserialize(setting).ok()
}

fn restore(config: &mut Config, settings: &Value) {
    for (name, spec) in settings["tools"].as_object().into_iter().flatten() {
        config
            .tools
            .extend(usable(spec).map(|spec| (name.clone(), spec)));
    }
    if let Some(verify) = usable(&settings["verify"]) {
        config.verify = verify;
    }
    if let Some(also_tools) = usable(&settings["escalate"]["also_tools"]) {
        config.escalate.also_tools = also_tools;
    }
}

/// The keys that decide what a tool finds, and that are not as the bundle has them.
fn changed_settings(config: &Config, run: &Run, names: &BTreeSet<String>) -> Result<Vec<String>> {
    let then = &run.metadata.settings;
    let (now, _) = record::settings(config, names.iter(), &run.metadata.policy)?;
    let mut keys = vec![vec!["verify", "test_command"]];
    for name in names {
        for key in ["command", "args", "regex", "files"] {
            keys.push(vec!["tools", name, key]);
        }
    }
    let mut changed = Vec::new();
    for key in keys {
        let value = |settings: &Value| {
            let value = key
                .iter()
                .fold(settings, |table, part| &table[part])
                .to_string();
            // Placeholders are numbered as they come.
            regex!(r"(MASKED_SECRET_)\d+")
                .replace_all(&value, "$1")
                .into_owned()
        };
        let is_recorded = key[..key.len() - 1]
            .iter()
            .fold(then, |table, part| &table[part])
            .is_object();
        if is_recorded && value(then) != value(&now) {
            changed.push(key.join("."));
        }
    }
    Ok(changed)
}

async fn examine(
    checker: &RunChecker<'_>,
    files: &Files,
    what: &str,
    events: &Events,
) -> Result<CheckResult> {
    let examined = checker.examine(files, events).await?;
    examined.map_err(|cause| anyhow!("with {what}, {cause}"))
}

/// The rules that are broken on the way from the run's files, so a `noqa` counts even once it is
/// committed. The way may lead through the best stage, which the run has accepted.
async fn violations(
    checker: &RunChecker<'_>,
    run: &Run,
    edited_files: &[EditedFile],
    end: (&Files, &CheckResult),
    events: &Events,
) -> Result<Vec<String>> {
    let checkout = &checker.workspace.checker.checkout;
    let mut found = Vec::new();
    for stage in run.stages.first().into_iter().chain(run.best()) {
        let mut start = Files::default();
        for (path, original) in &run.originals {
            start.texts.insert(path.clone(), original.clone());
        }
        // Another program's stage says nothing of how it came by its files.
        if run.metadata.format_version > 0 {
            start.texts.extend(stage.files.texts.clone());
        }
        // As in a run, the tools' own fixes hide nothing.
        for edited in edited_files {
            let by_tools = edited
                .edits
                .iter()
                .all(|edit| edit.plan.source == Source::Tool);
            let is_as_found = run
                .originals
                .get(&edited.path)
                .is_none_or(|old| *old == edited.base);
            if by_tools && is_as_found {
                start.texts.insert(
                    edited.path.clone(),
                    checkout.text(&end.0.texts, &edited.path)?,
                );
            }
        }
        let before = examine(checker, &start, "the run's files", events).await?;
        let broken = checker
            .violations((&start, &before), (end.0, Some(end.1)))
            .await?;
        if broken.is_empty() {
            return Ok(broken);
        }
        if found.is_empty() {
            found = broken;
        }
    }
    Ok(found)
}

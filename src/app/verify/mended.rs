//! Finds what the approved edits mend beyond their own files: a type error in a caller, or a test.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;

use crate::app::checker::{Checker, Coverage};
use crate::domain::backlog::Mended;
use crate::domain::edit::EditedFile;
use crate::domain::signal::group::SignalGroup;
use crate::domain::signal::{Findings, Kind, Signal, TestOutcome};
use crate::domain::text::RepoPath;
use crate::domain::verdict::delta::{FileDelta, ToolDelta};
use crate::domain::verdict::{matching, test_results};
use crate::infra::scratch::Overlay;

/// Only a tool that has a finding in the queue is run. One that gives no result mends nothing.
pub async fn mended(
    checker: &Checker,
    edited_files: &[EditedFile],
    queue: &[SignalGroup],
) -> Result<Mended> {
    let mut mended = Mended::of(edited_files);
    let mut overlay = Overlay::new();
    for edited in edited_files {
        overlay.insert(edited.path.clone(), edited.plain().compose()?.text);
    }
    add_turned_off(checker, edited_files, queue, &mut mended).await?;
    for tool in checker
        .tools
        .iter()
        .filter(|tool| !tool.checks_files_alone())
    {
        // An edited file's own recheck speaks for it, but runs no test.
        let mut by_file: BTreeMap<&RepoPath, Vec<&Arc<Signal>>> = BTreeMap::new();
        for signal in queue.iter().flat_map(|group| &group.signals) {
            if *signal.tool == *tool.name
                && (tool.runs_tests() || !overlay.contains_key(&signal.path))
            {
                by_file.entry(&signal.path).or_default().push(signal);
            }
        }
        if by_file.is_empty() {
            continue;
        }
        let deltas = checker
            .compare(&[tool], &Overlay::new(), &overlay, Coverage::AllFiles)
            .await?;
        let [ToolDelta::Ran { before, after }] = &deltas[..] else {
            continue;
        };
        let blocked = tool.blocked(after, by_file.keys().copied());
        for (&path, signals) in by_file
            .iter()
            .filter(|(path, _)| !blocked.contains_key(*path))
        {
            let text = checker.checkout.base(path)?;
            let old = before.in_file(path);
            let now = after.in_file(path);
            let delta = FileDelta::between(path, (&text, old), (&text, now));
            for &signal in signals {
                // A signal from a saved report has to be one that the tool finds on the base.
                let same_id = old.iter().position(|other| other.id == signal.id);
                let Some(index) = same_id.or_else(|| matching::find(signal, old)) else {
                    continue;
                };
                let is_mended = if signal.kind == Kind::Test {
                    passes(signal, before, after)
                } else {
                    // One that is only worded anew is still there.
                    let is_reworded =
                        |new: &Arc<Signal>| new.line == signal.line && new.rule == signal.rule;
                    delta.became(index).is_none() && !delta.new_findings().any(is_reworded)
                };
                if is_mended {
                    mended.add(signal);
                }
            }
        }
    }
    Ok(mended)
}

/// A finding whose rule an approved edit turns off needs no decision.
async fn add_turned_off(
    checker: &Checker,
    edited_files: &[EditedFile],
    queue: &[SignalGroup],
    mended: &mut Mended,
) -> Result<()> {
    let mut configs = Overlay::new();
    let mut settings = Vec::new();
    for file in edited_files {
        let own = file
            .edits
            .iter()
            .filter_map(|edit| edit.plan.setting.as_deref());
        for setting in own.filter(|setting| !setting.adopts()) {
            configs.insert(file.path.clone(), file.plain().compose()?.text);
            settings.push(setting);
        }
    }
    for setting in settings {
        let Some(tool) = checker.as_configured(&setting.tool).await? else {
            continue;
        };
        let Ok(left) = checker
            .check_whole(&[tool], &configs, &|_, _| {})
            .await?
            .remove(0)
        else {
            continue;
        };
        for signal in queue.iter().flat_map(|group| &group.signals) {
            let is_reported = || {
                left.in_file(&signal.path)
                    .iter()
                    .any(|other| other.rule == signal.rule)
            };
            if setting.is_about(signal) && !is_reported() {
                mended.add(signal);
            }
        }
    }
    Ok(())
}

/// A test that is skipped or gone has not passed. A module that failed to load has no outcome of
/// its own once it loads, so it is mended when nothing in it fails.
fn passes(signal: &Signal, before: &Findings, after: &Findings) -> bool {
    let mut own = after
        .tests
        .iter()
        .filter(|(name, _)| test_results::is_target(name, &[signal]));
    match own.next() {
        Some((_, (outcome, _))) => {
            *outcome == TestOutcome::Passed && own.all(|(_, (other, _))| other == outcome)
        }
        None => {
            after.in_file(&signal.path).is_empty()
                && test_results::passed(after) > test_results::passed(before)
                && test_results::lost_tests(&before.tests, &after.tests).is_none()
        }
    }
}

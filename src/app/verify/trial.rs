//! Runs batches of edits past some tools, and bisects those that fail.

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    sync::Arc,
};

use anyhow::Result;

use super::batch::{self, Batch};
use super::case::Case;
use super::clean_up::compare_with_clean_up;
use super::coverage::{self, Runs};
use super::culprits::{self, Found};
use crate::app::checker::Checker;
use crate::app::events::{Event, Events};
use crate::domain::id::EditId;
use crate::domain::signal::{Findings, Signal};
use crate::domain::text::{RepoPath, list_some};
use crate::domain::verdict::delta::{ToolDelta, ToolError};
use crate::domain::verdict::judge::{self, FileTrial};
use crate::domain::verdict::{Verdict, test_results};
use crate::infra::tools::Tool;

/// What a round showed of one batch.
#[derive(Default)]
struct BatchResult<'a> {
    fault: Option<(Verdict, String)>,
    suspects: HashSet<EditId>,
    /// Edits that need no run of their own to be found at fault, and why they are.
    blamed: HashMap<EditId, String>,
    /// Whether there is a fault besides theirs.
    unexplained: bool,
    /// The rules of the new findings that have a safe fix, by the edit that may have caused them.
    follow_ups: HashMap<EditId, BTreeSet<Arc<str>>>,
    /// What already kept a tool from seeing all of a file.
    blockers: HashMap<(&'a str, RepoPath), String>,
    tests: Option<String>,
    /// Each tool, with what it said before the edits, or why it cannot judge them.
    baselines: Vec<(&'a Tool, Result<&'a Findings, &'a ToolError>)>,
}

/// The tools are either all that check files alone, or one that checks the project.
pub async fn run_stage(
    checker: &Checker,
    tools: &[&Tool],
    cases: &mut [Case],
    events: &Events,
) -> Result<()> {
    let whole_project = tools.iter().any(|tool| !tool.checks_files_alone());
    let concerns = |case: &Case| {
        tools
            .iter()
            .any(|tool| tool.applies_to(&case.candidate.edit.path))
    };
    let live: Vec<usize> = (0..cases.len())
        .filter(|&i| !cases[i].evidence.verdict.is_failure() && concerns(&cases[i]))
        .collect();
    if live.is_empty() {
        return Ok(());
    }
    let installed = tools
        .iter()
        .filter(|tool| tool.program.is_some())
        .map(|tool| &tool.name);
    events.phase(
        format!("Verifying with {}", list_some(installed, 9)),
        Some(live.len()),
    );
    let mut tools = tools.to_vec();
    for tool in &mut tools {
        *tool = checker.with_coverage(tool).await?;
    }
    let tools = &tools[..];
    let mut waiting: VecDeque<Batch> = batch::pack(cases, live, whole_project).into();
    let widest = if whole_project { 1 } else { usize::MAX };
    let mut width = widest;
    while !waiting.is_empty() {
        let round = next_round(&mut waiting, cases, width);
        let trials: Vec<Vec<FileTrial>> = round
            .iter()
            .map(|batch| batch::files_of(batch, cases))
            .collect::<Result<_>>()?;
        let [unedited, edited] = batch::overlays(trials.iter().flatten());
        let deltas = compare_with_clean_up(checker, tools, &unedited, &edited).await?;
        if round.len() > 1
            && deltas
                .iter()
                .any(|delta| matches!(delta, ToolDelta::Failed { .. }))
        {
            // A crash does not say which file caused it.
            width = round.len() / 2;
            for batch in round.into_iter().rev() {
                waiting.push_front(batch);
            }
            continue;
        }
        width = width.saturating_mul(2).min(widest);
        for (batch, trials) in round.into_iter().zip(&trials) {
            let mut result = BatchResult::default();
            for (tool, delta) in tools.iter().zip(&deltas) {
                record_result(tool, trials, delta, &mut result);
            }
            // The tools that could not run are named first.
            result
                .baselines
                .sort_by_key(|(_, baseline)| baseline.is_ok());
            let alone = batch.len() == 1;
            let runs = match (tools, &deltas[..]) {
                ([tool], [ToolDelta::Ran { before, after }]) if tool.runs_tests() => {
                    Some(Runs { before, after })
                }
                _ => None,
            };
            if let Some(runs) = runs
                && !alone
                && result.unexplained
            {
                let found =
                    culprits::find(checker, tools[0], (&batch, trials), cases, runs).await?;
                if !found.is_empty() {
                    let mut rest = batch;
                    for (index, found) in found {
                        rest.retain(|other| *other != index);
                        match found {
                            Found::Culprit(fault) => {
                                record(&mut cases[index], &result, Some(fault));
                                events.send(Event::Advance(1));
                            }
                            Found::Clash => waiting.push_back(vec![index]),
                        }
                    }
                    if !rest.is_empty() {
                        waiting.push_front(rest);
                    }
                    continue;
                }
            }
            let mut in_doubt = Batch::new();
            for index in batch {
                let fault = match result.blamed.get(&cases[index].candidate.edit.id) {
                    _ if alone => result.fault.clone(),
                    Some(reason) => Some((Verdict::Regressed, reason.clone())),
                    None if result.unexplained => {
                        in_doubt.push(index);
                        continue;
                    }
                    None => None,
                };
                let case = &mut cases[index];
                let path = &case.candidate.edit.path;
                if let Some(runs) = runs
                    && fault.is_none()
                    && let Some(trial) = trials.iter().find(|trial| trial.after.path == *path)
                {
                    coverage::record(case, &trial.after, runs)?;
                }
                record(case, &result, fault);
                events.send(Event::Advance(1));
            }
            if !in_doubt.is_empty() {
                waiting.extend(split(in_doubt, &result.suspects, cases));
            }
        }
    }
    Ok(())
}

/// Up to `width` batches, each in a different file.
fn next_round(waiting: &mut VecDeque<Batch>, cases: &[Case], width: usize) -> Vec<Batch> {
    let mut paths = HashSet::new();
    let takes =
        |batch: &Batch| paths.len() < width && paths.insert(&cases[batch[0]].candidate.edit.path);
    let (round, rest): (Vec<_>, Vec<_>) = waiting.drain(..).partition(takes);
    *waiting = rest.into();
    round
}

fn record_result<'a>(
    tool: &'a Tool,
    trials: &[FileTrial],
    delta: &'a ToolDelta,
    result: &mut BatchResult<'a>,
) {
    let (before, after) = match delta {
        ToolDelta::NoBaseline(error) => return result.baselines.push((tool, Err(error))),
        ToolDelta::Failed { before, error } => (before, Err(error)),
        ToolDelta::Ran { before, after } => (before, Ok(after)),
    };
    let trials: Vec<&FileTrial> = trials
        .iter()
        .filter(|trial| tool.applies_to(&trial.after.path))
        .collect();
    if trials.is_empty() {
        return;
    }
    for (path, cause) in tool.blocked(before, trials.iter().map(|trial| &trial.after.path)) {
        result.blockers.insert((&tool.name, path.clone()), cause);
    }
    let mut explained = false;
    let fault = match after {
        Err(error) => Some((
            Verdict::Unverified,
            format!("with this edit, {} {error}", tool.name),
        )),
        Ok(after) if tool.runs_tests() => {
            let edits = trials.iter().flat_map(|trial| &trial.edits);
            let targets: Vec<&Signal> = edits
                .flat_map(|edit| &edit.targets)
                .map(|target| &**target)
                .collect();
            match test_results::judge(before, after, &targets) {
                Ok(shown) => {
                    result.tests = Some(shown);
                    None
                }
                Err(fault) => Some(fault),
            }
        }
        Ok(after) => {
            let judgement = judge::judge(
                &tool.name,
                &trials,
                before,
                after,
                !tool.checks_files_alone(),
            );
            result.suspects.extend(judgement.suspects);
            for (edit, new) in &judgement.blamed {
                result
                    .blamed
                    .entry(*edit)
                    .or_insert_with(|| judge::regression(new));
            }
            explained = judgement.all_blamed;
            for follow_up in judgement.follow_ups {
                for edit in follow_up.causes {
                    let rules = result.follow_ups.entry(edit).or_default();
                    rules.insert(follow_up.signal.rule.clone());
                }
            }
            judgement.fault
        }
    };
    if let Some((verdict, reason)) = fault {
        result.unexplained |= !explained;
        if result
            .fault
            .as_ref()
            .is_none_or(|(known, _)| verdict > *known)
        {
            result.fault = Some((verdict, reason));
        }
    }
    result.baselines.push((tool, Ok(before)));
}

/// Parts suspects that share a line, so that the next run can blame one. Failing that, sets the
/// suspects apart one by one, or else halves the batch.
fn split(batch: Batch, suspects: &HashSet<EditId>, cases: &[Case]) -> Vec<Batch> {
    let (suspected, rest): (Batch, Batch) = batch
        .iter()
        .partition(|&&index| suspects.contains(&cases[index].candidate.edit.id));
    if suspected.is_empty() {
        return batch
            .chunks(batch.len().div_ceil(2))
            .map(<[usize]>::to_vec)
            .collect();
    }
    let (mut layers, mut on_line): (Vec<Batch>, HashMap<_, usize>) = Default::default();
    for &index in &suspected {
        let lead = cases[index].candidate.edit.first_target();
        let nth = on_line.entry((&lead.path, lead.line)).or_default();
        layers.resize(layers.len().max(*nth + 1), Batch::new());
        layers[*nth].push(index);
        *nth += 1;
    }
    if layers.len() > 1 {
        layers[0].extend(rest);
        return layers;
    }
    [rest]
        .into_iter()
        .filter(|rest| !rest.is_empty())
        .chain(suspected.into_iter().map(|index| vec![index]))
        .collect()
}

fn record(case: &mut Case, result: &BatchResult, fault: Option<(Verdict, String)>) {
    let edit = &case.candidate.edit;
    let evidence = &mut case.evidence;
    for (tool, before) in result
        .baselines
        .iter()
        .filter(|(tool, _)| tool.applies_to(&edit.path))
    {
        let mut targets = edit
            .targets
            .iter()
            .filter(|target| *target.tool == *tool.name)
            .peekable();
        let reported_it = targets.peek().is_some();
        let blocker = result.blockers.get(&(&*tool.name, edit.path.clone()));
        let gap = match before {
            Err(ToolError::NotInstalled) if !reported_it => {
                Some(format!("{} not installed", tool.label()))
            }
            Err(cause) => Some(format!("{} {cause}", tool.label())),
            Ok(before) => match (
                blocker,
                targets.find(|target| !judge::reproduces(target, before)),
            ) {
                (Some(cause), _) if !edit.targets.iter().any(|target| target.blocker) => Some(
                    format!("{} cannot see past an earlier error ({cause})", tool.name),
                ),
                (_, Some(target)) => Some(format!(
                    "{} does not report {} at {} even before the edit (is the file or the rule \
                     excluded?)",
                    tool.name,
                    target.rule,
                    target.place()
                )),
                _ => None,
            },
        };
        match gap {
            Some(gap) if reported_it => evidence.downgrade(Verdict::Unverified, gap),
            Some(gap) => evidence.unchecked.push(gap),
            None if tool.runs_tests() && !reported_it => {}
            None => evidence.checked.push(tool.name.clone()),
        }
    }
    if let Some((verdict, reason)) = fault {
        evidence.downgrade(verdict, reason);
    }
    evidence.tests = result.tests.clone().or(evidence.tests.take());
    let rules = result.follow_ups.get(&edit.id).into_iter().flatten();
    evidence
        .follow_ups
        .extend(rules.map(|rule| rule.to_string()));
    evidence.follow_ups.sort();
    evidence.follow_ups.dedup();
}

//! Leaves out of an attempt the changes that its issues did not need. A change stays if it mends an
//! issue in its own file, if our check is worse without it, or if one that stays leans on it.

use anyhow::Result;

use super::check::{CheckResult, RunChecker};
use crate::app::events::Events;
use crate::domain::escalation::Files;
use crate::domain::escalation::changes::{self, Action, Change};
use crate::domain::escalation::names::Category;
use crate::domain::escalation::report::issue_delta;
use crate::domain::verdict::test_results;

pub struct Trimmed {
    pub files: Files,
    /// In words.
    pub left_out: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Untried,
    Kept,
    LeftOut,
}

pub async fn trim(
    checker: &RunChecker<'_>,
    start: (&Files, &CheckResult),
    end: (&Files, &CheckResult),
    events: &Events,
) -> Result<Trimmed> {
    let checkout = &checker.workspace.checker.checkout;
    let all = changes::between(start.0, end.0, |path| checkout.base(path))?;
    let mut statuses = vec![Status::Untried; all.len()];
    let fixed = issue_delta(start.1.report.issues(), end.1.report.issues()).fixed;
    for (index, change) in all.iter().enumerate() {
        let mut own = fixed
            .iter()
            .filter(|issue| issue.path == change.path.as_str());
        // A failed test is reported in its own file, wherever the fault is.
        if change.action == Action::Edit && own.any(|issue| issue.category != Category::TestFailure)
        {
            keep(&all, &mut statuses, index);
        }
    }
    // Edits come first, since what they lean on then needs no run of its own.
    let mut everything: Vec<usize> = (0..all.len()).collect();
    everything.sort_by_key(|index| all[*index].action != Action::Edit);
    let mut groups = vec![everything];
    while let Some(mut group) = groups.pop() {
        group.retain(|index| statuses[*index] == Status::Untried);
        if group.is_empty() {
            continue;
        }
        let undone = left_out(&all, &statuses).chain(group.iter().map(|index| &all[*index]));
        let files = changes::without(start.0, end.0, undone);
        let examined = checker.examine(&files, events).await?;
        if examined.is_ok_and(|without| is_as_good(&without, start.1, end.1)) {
            for index in group {
                statuses[index] = Status::LeftOut;
            }
        } else if let [only] = group[..] {
            keep(&all, &mut statuses, only);
        } else {
            let second = group.split_off(group.len() / 2);
            groups.extend([second, group]);
        }
    }
    Ok(Trimmed {
        files: changes::without(start.0, end.0, left_out(&all, &statuses)),
        left_out: left_out(&all, &statuses).map(Change::describe).collect(),
    })
}

fn left_out<'a>(all: &'a [Change], statuses: &[Status]) -> impl Iterator<Item = &'a Change> {
    let pairs = all.iter().zip(statuses);
    pairs
        .filter(|(_, status)| **status == Status::LeftOut)
        .map(|(change, _)| change)
}

/// Keeps a change, and all that it leans on.
fn keep(all: &[Change], statuses: &mut [Status], index: usize) {
    statuses[index] = Status::Kept;
    let mut waiting = vec![index];
    while let Some(kept) = waiting.pop() {
        for (index, other) in all.iter().enumerate() {
            if statuses[index] != Status::Kept && other.goes_with(&all[kept]) {
                statuses[index] = Status::Kept;
                waiting.push(index);
            }
        }
    }
}

/// Whether some files have no issue that the whole attempt has not, and still run every test.
fn is_as_good(part: &CheckResult, start: &CheckResult, whole: &CheckResult) -> bool {
    let mut tools = start.findings.iter().zip(&part.findings);
    issue_delta(whole.report.issues(), part.report.issues())
        .introduced
        .is_empty()
        && tools.all(|(old, new)| test_results::lost_tests(&old.tests, &new.tests).is_none())
}

//! Compares what the tests showed before and after some edits.

use std::collections::{BTreeMap, BTreeSet};

use super::Verdict;
use crate::domain::signal::{Findings, Kind, Signal, TestOutcome};
use crate::domain::text::{count, list_some};

type Tests = BTreeMap<String, (TestOutcome, String)>;

/// What the tests show, or the fault. A test that already failed on the base counts for nothing.
pub fn judge(
    before: &Findings,
    after: &Findings,
    targets: &[&Signal],
) -> Result<String, (Verdict, String)> {
    let failed_before = failures(before);
    let (old, new): (Vec<_>, Vec<_>) = failures(after)
        .into_iter()
        .partition(|(name, _)| failed_before.contains_key(name));
    if !new.is_empty() {
        let names = list_some(new.iter().map(|(name, _)| name), 3);
        let words = new[0].1.lines().next().map(|line| format!(": {line}"));
        let reason = format!("tests now fail: {names}{}", words.unwrap_or_default());
        return Err((Verdict::Regressed, reason));
    }
    if let Some(lost) = lost_tests(&before.tests, &after.tests) {
        return Err((Verdict::Suppressed, lost));
    }
    if let Some(earlier) = before
        .test_summary
        .as_ref()
        .and_then(|summary| summary.passed)
        && let now = passed(after).unwrap_or(0)
        && now < earlier
    {
        let reason = format!(
            "only {now} of the {} that passed still do",
            count(earlier, "test")
        );
        return Err((Verdict::Suppressed, reason));
    }
    if let Some((name, message)) = old.iter().find(|(name, _)| is_target(name, targets)) {
        return Err((
            Verdict::StillPresent,
            format!("{name} still fails: {message}"),
        ));
    }
    // With coverage, each edit is told whether its own lines ran.
    let is_measured = matches!(&after.coverage, Some(Ok(lines)) if !lines.files.is_empty());
    if !after.built_output.is_empty() && !is_measured {
        return Ok(format!(
            "no test newly fails, but the tests need {}, which was built without the edits; have \
             verify.test_command build first",
            list_some(&after.built_output, 2)
        ));
    }
    Ok(match (passed(after), old.len()) {
        (None, 0) => "tests pass".to_owned(),
        (Some(0), 0) => "no test ran".to_owned(),
        (None | Some(0), _) => {
            "the tests already fail on the base, so they show nothing".to_owned()
        }
        (Some(passed), 0) => format!("tests pass ({passed})"),
        // What follows the failure in a command never ran.
        (Some(passed), _) if after.test_summary.is_some() => {
            format!("the test command already fails on the base; {passed} tests pass, as they did")
        }
        (Some(passed), failing) => {
            format!("tests pass ({passed}; {failing} already failed on the base)")
        }
    })
}

/// The names of the tests that fail after the edits, and did not before.
pub fn newly_failed(before: &Findings, after: &Findings) -> BTreeSet<String> {
    let known = failures(before);
    let names = failures(after).into_keys();
    let new = names.filter(|name| !known.contains_key(name));
    new.map(String::from).collect()
}

/// Each failed test's message, by name. A command that names none of them stands for them all.
pub fn failures(findings: &Findings) -> BTreeMap<&str, &str> {
    match &findings.test_summary {
        Some(summary) if findings.failed && !summary.failed.is_empty() => summary
            .failed
            .iter()
            .map(|name| (name.as_str(), ""))
            .collect(),
        _ => findings.failed_tests().collect(),
    }
}

/// `None` if the command does not say.
pub fn passed(findings: &Findings) -> Option<usize> {
    if let Some(summary) = &findings.test_summary {
        return summary.passed;
    }
    let outcomes = findings.tests.values();
    Some(
        outcomes
            .filter(|(outcome, _)| *outcome == TestOutcome::Passed)
            .count(),
    )
}

/// Whether one of these signals is the failure of the test with this name.
pub fn is_target(name: &str, targets: &[&Signal]) -> bool {
    // In a project below the root, a test's name starts with the project's folder.
    let tests = targets.iter().filter(|target| target.kind == Kind::Test);
    tests
        .filter_map(|target| name.strip_suffix(target.message.lines().next()?))
        .any(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// Names the tests that ran before and do not now. A module that failed to load is no test.
pub fn lost_tests(before: &Tests, after: &Tests) -> Option<String> {
    let ran = |tests: &Tests, name: &str| {
        tests
            .get(name)
            .is_some_and(|(outcome, _)| *outcome != TestOutcome::Skipped)
    };
    let tests = before
        .iter()
        .filter(|(name, (outcome, _))| *outcome == TestOutcome::Passed || name.contains("::"));
    let lost: Vec<_> = tests
        .map(|(name, _)| name)
        .filter(|name| ran(before, name) && !ran(after, name))
        .collect();
    if lost.is_empty() {
        return None;
    }
    Some(format!("tests no longer run: {}", list_some(lost, 3)))
}

//! Lays an edit's changed lines beside the lines that the tests ran.

use std::{collections::BTreeSet, ops::Range};

use anyhow::Result;

use super::case::Case;
use crate::domain::edit::Composed;
use crate::domain::language::syntax::Syntax;
use crate::domain::language::{self, Language};
use crate::domain::signal::Findings;
use crate::domain::signal::coverage::{Coverage, FileCoverage};
use crate::domain::text::RepoPath;
use crate::domain::verdict::grade::Proof;
use crate::domain::verdict::grade::changed::{Changed, ChangedLine};
use crate::domain::verdict::test_results;

/// The tests' results without some edits, and with them.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub before: &'a Findings,
    pub after: &'a Findings,
}

/// A line of an edit's diff, and the 0-based lines that had to run in the text that was tested.
type Needed = (usize, Option<Range<usize>>);

/// The added lines, and the removed ones. `None` for a file that we cannot parse.
fn needed(case: &Case, tested: &Composed) -> Result<Option<[Vec<Needed>; 2]>> {
    let after = case.after()?;
    let old = Syntax::parse(&after.path, &case.before.text);
    let Some((new, old)) = old.and_then(|old| Some((old.with_text(&after.text)?, old))) else {
        return Ok(None);
    };
    let changed = Changed::between(&old, &new);
    // The other edits of the batch have moved it.
    let moved = |offset: usize| Some(tested.text.line_of(tested.offset_of(after.anchor(offset))?));
    let added = |changed: ChangedLine| {
        let bytes = changed.must_run;
        let lines = bytes.and_then(|bytes| Some(moved(bytes.start)?..moved(bytes.end - 1)? + 1));
        (changed.line, lines)
    };
    let removed = |changed: ChangedLine| {
        let lines = changed.must_run.map(|bytes| old.text.lines_of(&bytes));
        (changed.line, lines)
    };
    Ok(Some([
        changed.added.into_iter().map(added).collect(),
        changed.removed.into_iter().map(removed).collect(),
    ]))
}

/// Records what passing tests ran of an edit. `tested` is its file as they saw it.
pub fn record(case: &mut Case, tested: &Composed, runs: Runs) -> Result<()> {
    if test_results::passed(runs.after) == Some(0) {
        return Ok(());
    }
    let Some([added, removed]) = needed(case, tested)? else {
        if let Some(language) = language::title_of(&tested.path) {
            case.evidence.no_coverage = Some(format!("fixdeck cannot parse {language}"));
        }
        return Ok(());
    };
    if added.is_empty() && removed.is_empty() {
        return Ok(());
    }
    let path = &tested.path;
    let evidence = &mut case.evidence;
    for (lines, findings, untested) in [
        (added, runs.after, &mut evidence.untested.added),
        (removed, runs.before, &mut evidence.untested.removed),
    ] {
        if lines.is_empty() {
            continue;
        }
        let file = match of_file(findings, path) {
            Ok(file) => file,
            Err(cause) => {
                evidence.no_coverage = Some(cause);
                return Ok(());
            }
        };
        for (line, must_run) in lines {
            if file
                .zip(must_run)
                .is_none_or(|(file, lines)| file.runs_of(lines) == 0)
            {
                untested.push(line);
            }
        }
    }
    if evidence.untested.is_empty() {
        case.proof = case.proof.min(Proof::Tested);
    }
    Ok(())
}

/// `None` for a file that no test loaded, where others of its language were measured.
fn of_file<'a>(
    findings: &'a Findings,
    path: &RepoPath,
) -> Result<Option<&'a FileCoverage>, String> {
    let coverage: &Coverage = match &findings.coverage {
        None => {
            let advice = Language::of(path).map_or("", |language| language.coverage_tool);
            return Err(format!(
                "coverage is off, or the command fails under it; {advice}"
            ));
        }
        Some(coverage) => coverage.as_ref().map_err(String::clone)?,
    };
    let tool = |path: &RepoPath| Language::of(path).map(|language| language.coverage_tool);
    if !coverage.files.keys().any(|other| tool(other) == tool(path)) {
        return Err(tool(path).unwrap_or_default().to_owned());
    }
    Ok(coverage.files.get(path))
}

/// From 0 to 1: high if the failed tests ran its lines, and few of the passing ones did.
pub fn suspicion(
    case: &Case,
    tested: &Composed,
    runs: Runs,
    failed: &BTreeSet<String>,
) -> Result<f64> {
    let Some([added, removed]) = needed(case, tested)? else {
        return Ok(0.0);
    };
    let Ok(Some(file)) = of_file(runs.after, &tested.path) else {
        return Ok(0.0);
    };
    let mut highest = 0.0_f64;
    for lines in added.into_iter().filter_map(|(_, lines)| lines) {
        let ran_it = |name: &&String| {
            let ran = file.failed.get(*name);
            ran.is_some_and(|ran| lines.clone().any(|line| ran.contains(&line)))
        };
        let failing = failed.iter().filter(ran_it).count() as f64;
        let passing = f64::from(file.runs_of(lines));
        if failing > 0.0 {
            // Ochiai's measure.
            highest = highest.max(failing / (failed.len() as f64 * (failing + passing)).sqrt());
        }
    }
    // What is gone runs in no test, but a test that fails in its file may miss it.
    if !removed.is_empty() && failed.iter().any(|name| file.failed.contains_key(name)) {
        highest = highest.max(0.01);
    }
    Ok(highest)
}

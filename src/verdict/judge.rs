//! Compares what one tool said before and after some edits.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::{
    Verdict,
    matching::{self, Side},
};
use crate::{
    edit::{ChangeId, Composed, EditId, FileEdit, Source},
    signal::{Findings, Kind, Safety, Signal, TestOutcome},
    text::{RepoPath, count, some_of},
};

/// A file before and after the edits on trial.
pub struct FileTrial {
    pub before: Composed,
    pub after: Composed,
    pub edits: Vec<Arc<FileEdit>>,
}

#[derive(Default)]
pub struct Judgement {
    /// The gravest fault, and the tool's words for it.
    pub fault: Option<(Verdict, String)>,
    /// The edits that are most likely to be at fault.
    pub suspects: HashSet<EditId>,
    /// Edits that are surely at fault, each with the tool's words. If `all_blamed`, they account
    /// for every fault, so the same run has cleared the others.
    pub blamed: HashMap<EditId, Vec<Arc<Signal>>>,
    pub all_blamed: bool,
    /// New findings that have a safe fix of their own.
    pub follow_ups: Vec<Arc<Signal>>,
    /// Every other new finding.
    pub new: Vec<Arc<Signal>>,
}

impl Judgement {
    fn object(&mut self, verdict: Verdict, reason: String) {
        if self
            .fault
            .as_ref()
            .is_none_or(|(known, _)| verdict > *known)
        {
            self.fault = Some((verdict, reason));
        }
    }
}

/// Whether the tool reports this target in the text that the edit was made for.
pub fn reproduces(target: &Signal, before: &Findings) -> bool {
    matching::find_in_order(target, before.in_file(&target.path)).is_some()
}

/// Judges the files on trial, and with `everywhere` all other files too.
pub fn judge(
    tool: &str,
    trials: &[&FileTrial],
    before: &Findings,
    after: &Findings,
    everywhere: bool,
) -> Judgement {
    let mut judgement = Judgement::default();
    for trial in trials {
        judge_file(tool, trial, before, after, &mut judgement);
    }
    let only_new_findings = judgement.fault.is_none();
    let tried: BTreeSet<&RepoPath> = trials.iter().map(|trial| &trial.after.path).collect();
    for (path, file) in after
        .files
        .iter()
        .filter(|(path, _)| everywhere && !tried.contains(path))
    {
        // These files have not changed, so their findings keep their ids.
        let old: HashSet<_> = before
            .in_file(path)
            .iter()
            .map(|signal| signal.id)
            .collect();
        judgement.new.extend(
            file.signals
                .iter()
                .filter(|signal| !old.contains(&signal.id))
                .cloned(),
        );
    }
    judgement.new.sort_by_key(|signal| signal.severity);
    let mended_a_blocker = trials
        .iter()
        .flat_map(|t| &t.edits)
        .flat_map(|e| &e.targets)
        .any(|t| t.blocker);
    let blamed: usize = judgement.blamed.values().map(Vec::len).sum();
    judgement.all_blamed = only_new_findings && !mended_a_blocker && blamed == judgement.new.len();
    if judgement
        .new
        .first()
        .is_some_and(|worst| !mended_a_blocker || worst.blocker)
    {
        judgement.object(Verdict::Regressed, regression(&judgement.new));
    } else if !judgement.new.is_empty() {
        let reason = format!(
            "{tool} can read the file again, and now reports {} that may have been hidden",
            count(judgement.new.len(), "finding")
        );
        judgement.object(Verdict::Unverified, reason);
    }
    judgement
}

/// For new findings, of which the first is the gravest.
pub fn regression(new: &[Arc<Signal>]) -> String {
    let worst = new.first().map(|signal| signal.words()).unwrap_or_default();
    match new.len() {
        0 | 1 => format!("new: {worst}"),
        all => format!("new: {worst} (and {} more)", all - 1),
    }
}

/// Whether a finding follows from the text of its own line, whatever the rest of the file holds.
pub fn is_of_one_line(signal: &Signal) -> bool {
    matches!(
        &*signal.rule,
        "E501" | "W505" | "W291" | "C0301" | "C0303" | "max-len"
    )
}

fn judge_file(
    tool: &str,
    trial: &FileTrial,
    before: &Findings,
    after: &Findings,
    judgement: &mut Judgement,
) {
    let path = &trial.after.path;
    let unread = |findings: &Findings| {
        findings
            .files
            .get(path)
            .and_then(|file| file.unread.clone())
    };
    if let (None, Some(cause)) = (unread(before), unread(after)) {
        judgement.object(
            Verdict::Regressed,
            format!("{tool} can no longer read {path}: {cause}"),
        );
    }
    let (old, new) = (before.in_file(path), after.in_file(path));
    let own_targets = |edit: &'_ Arc<FileEdit>| {
        edit.targets
            .iter()
            .filter(|t| &*t.tool == tool)
            .cloned()
            .collect::<Vec<_>>()
    };
    let targets: Vec<(EditId, usize)> = trial
        .edits
        .iter()
        .flat_map(|edit| {
            own_targets(edit)
                .into_iter()
                .filter_map(|target| Some((edit.id, matching::find_in_order(&target, old)?)))
        })
        .collect();
    let target_ids: HashSet<_> = targets.iter().map(|(_, index)| old[*index].id).collect();
    let sides = (
        Side {
            file: &trial.before,
            signals: old,
        },
        Side {
            file: &trial.after,
            signals: new,
        },
    );
    let mut pairing = matching::pair(sides.0, sides.1, |signal| target_ids.contains(&signal.id));
    let authors = authors_of(trial);
    let by_tools = trial
        .edits
        .iter()
        .all(|edit| edit.plan.source == Source::Tool);
    for &(edit, index) in targets.iter().filter(|_| by_tools) {
        // Counting pairs a fixed target with a like finding in what another fix wrote. A tool's
        // fix does not move code there, so that finding is the other's own.
        let in_another = |now: &mut usize| {
            let (buffer, _) = trial.after.anchor(new[*now].span.start);
            let writers = buffer.and_then(|change| authors.get(&change));
            writers.is_some_and(|writers| !writers.contains(&edit))
        };
        pairing
            .new
            .extend(pairing.became[index].take_if(in_another));
    }
    for (edit, index) in targets {
        if let Some(now) = pairing.became[index] {
            judgement.suspects.insert(edit);
            judgement.object(
                Verdict::StillPresent,
                format!("still there: {}", new[now].words()),
            );
        }
    }
    // Where one of them has moved, counting may have taken the old one for the new.
    let moved = |(signal, became): &(&Arc<Signal>, &Option<usize>)| {
        let anchor = |now: usize| trial.after.anchor(new[now].span.start);
        is_of_one_line(signal) && became.map(anchor) != Some(trial.before.anchor(signal.span.start))
    };
    let moved = old.iter().zip(&pairing.became).filter(moved);
    let unsteady: HashSet<&str> = moved.map(|(signal, _)| &*signal.symbol).collect();
    for signal in pairing.new.iter().map(|&index| &new[index]) {
        if signal.safety() == Some(Safety::Safe) && !signal.blocker {
            judgement.follow_ups.push(signal.clone());
            continue;
        }
        judgement.new.push(signal.clone());
        let line = trial
            .after
            .text
            .content(trial.after.text.line_of(signal.span.start));
        let writers: HashSet<_> = trial.after.writers(&line).collect();
        let wrote_it: BTreeSet<EditId> = writers
            .iter()
            .filter_map(|id| authors.get(id))
            .flatten()
            .copied()
            .collect();
        if let (Some(&only), 1, true) = (
            wrote_it.first(),
            wrote_it.len(),
            is_of_one_line(signal) && !unsteady.contains(&*signal.symbol),
        ) {
            judgement
                .blamed
                .entry(only)
                .or_default()
                .push(signal.clone());
        }
        judgement.suspects.extend(wrote_it);
    }
}

fn authors_of(trial: &FileTrial) -> HashMap<ChangeId, Vec<EditId>> {
    let mut authors: HashMap<_, Vec<_>> = HashMap::new();
    for edit in &trial.edits {
        for change in &edit.changes {
            authors.entry(change.id()).or_default().push(edit.id);
        }
    }
    authors
}

type Tests = BTreeMap<String, (TestOutcome, String)>;

/// What the tests show, or the fault. A test that already failed on the base counts for nothing.
pub fn judge_tests(
    before: &Tests,
    after: &Tests,
    targets: &[&Signal],
) -> Result<String, (Verdict, String)> {
    let outcome = |tests: &Tests, name: &str| tests.get(name).map(|(outcome, _)| *outcome);
    let failed = after
        .iter()
        .filter(|(_, (outcome, _))| *outcome == TestOutcome::Failed);
    let (old, new): (Vec<_>, Vec<_>) =
        failed.partition(|(name, _)| outcome(before, name) == Some(TestOutcome::Failed));
    if let Some((_, (_, message))) = new.first() {
        let names = some_of(new.iter().map(|(name, _)| name), 3);
        let words = message
            .lines()
            .next()
            .map(|line| format!(": {line}"))
            .unwrap_or_default();
        return Err((
            Verdict::Regressed,
            format!("tests now fail: {names}{words}"),
        ));
    }
    if let Some(lost) = lost_tests(before, after) {
        return Err((Verdict::Suppressed, lost));
    }
    let is_target = |name: &str| {
        // In a project below the root, a test's name starts with the project's folder.
        let names = targets.iter().filter(|t| t.kind == Kind::Test);
        names
            .filter_map(|t| name.strip_suffix(t.message.lines().next()?))
            .any(|folder| folder.is_empty() || folder.ends_with('/'))
    };
    if let Some((name, (_, message))) = old.iter().find(|(name, _)| is_target(name)) {
        return Err((
            Verdict::StillPresent,
            format!("{name} still fails: {message}"),
        ));
    }
    let passed = after
        .values()
        .filter(|(outcome, _)| *outcome == TestOutcome::Passed)
        .count();
    Ok(match (passed, old.len()) {
        (0, 0) => "no test ran".to_owned(),
        (0, _) => "the tests already fail on the base, so they show nothing".to_owned(),
        (_, 0) => format!("tests pass ({passed})"),
        (_, failing) => format!("tests pass ({passed}; {failing} already failed on the base)"),
    })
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
    (!lost.is_empty()).then(|| format!("tests no longer run: {}", some_of(lost, 3)))
}

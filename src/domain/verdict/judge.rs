//! Compares what one tool said before and after some edits.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::Verdict;
use super::matching::{self, Side};
use crate::domain::edit::{Change, ChangeId, Composed, FileEdit, Source};
use crate::domain::id::EditId;
use crate::domain::rules::Tag;
use crate::domain::signal::{Findings, Kind, Safety, Signal};
use crate::domain::text::{RepoPath, count};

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
    pub follow_ups: Vec<FollowUp>,
    /// Every other new finding.
    pub new: Vec<Arc<Signal>>,
}

pub struct FollowUp {
    pub signal: Arc<Signal>,
    /// The edits that may have brought it about.
    pub causes: BTreeSet<EditId>,
}

impl Judgement {
    fn downgrade(&mut self, verdict: Verdict, reason: String) {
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
    let fixed_a_blocker = trials
        .iter()
        .flat_map(|t| &t.edits)
        .flat_map(|e| &e.targets)
        .any(|t| t.blocker);
    let blamed: usize = judgement.blamed.values().map(Vec::len).sum();
    judgement.all_blamed = only_new_findings && !fixed_a_blocker && blamed == judgement.new.len();
    if judgement
        .new
        .first()
        .is_some_and(|worst| !fixed_a_blocker || worst.blocker)
    {
        judgement.downgrade(Verdict::Regressed, regression(&judgement.new));
    } else if !judgement.new.is_empty() {
        let reason = format!(
            "{tool} can read the file again, and now reports {} that may have been hidden",
            count(judgement.new.len(), "finding")
        );
        judgement.downgrade(Verdict::Unverified, reason);
    }
    judgement
}

/// For new findings, of which the first is the gravest.
pub fn regression(new: &[Arc<Signal>]) -> String {
    let worst = new
        .first()
        .map(|signal| signal.describe())
        .unwrap_or_default();
    match new.len() {
        0 | 1 => format!("new: {worst}"),
        all => format!("new: {worst} (and {} more)", all - 1),
    }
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
        judgement.downgrade(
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
    let by_tools = trial
        .edits
        .iter()
        .all(|edit| edit.plan.source == Source::Tool);
    // Where counting cannot tell, a target is still there, unless the fix is the tool's own.
    let mut pairing = matching::pair(sides.0, sides.1, |signal| {
        target_ids.contains(&signal.id) != by_tools
    });
    let authors = authors_of(trial);
    if by_tools {
        for &(edit, index) in &targets {
            let Some(now) = pairing.became[index] else {
                continue;
            };
            let own = trial.edits.iter().filter(|other| other.id == edit);
            if is_another_finding(&old[index], &trial.before, &new[now], &trial.after, own) {
                pairing.became[index] = None;
                pairing.new.push(now);
            }
        }
    }
    for (edit, index) in targets {
        if let Some(now) = pairing.became[index] {
            judgement.suspects.insert(edit);
            judgement.downgrade(
                Verdict::StillPresent,
                format!("still there: {}", new[now].describe()),
            );
        }
    }
    // Where one of them has moved, counting may have taken the old one for the new.
    let moved = |(signal, became): &(&Arc<Signal>, &Option<usize>)| {
        let anchor = |now: usize| trial.after.anchor(new[now].span.start);
        signal.has(Tag::OneLine)
            && became.map(anchor) != Some(trial.before.anchor(signal.span.start))
    };
    let moved = old.iter().zip(&pairing.became).filter(moved);
    let unsteady: HashSet<&str> = moved.map(|(signal, _)| &*signal.symbol).collect();
    for signal in pairing.new.iter().map(|&index| &new[index]) {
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
        if signal.safety() == Some(Safety::Safe) && !signal.blocker {
            judgement.follow_ups.push(FollowUp {
                signal: signal.clone(),
                causes: causes_of(signal, trial, wrote_it),
            });
            continue;
        }
        judgement.new.push(signal.clone());
        if let (Some(&only), 1, true) = (
            wrote_it.first(),
            wrote_it.len(),
            signal.has(Tag::OneLine) && !unsteady.contains(&*signal.symbol),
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

/// The edits that took away a use of the name that `signal` points at, as of an import that is now
/// unused. Failing that, those that wrote its line, or else every edit of the file.
fn causes_of(signal: &Signal, trial: &FileTrial, wrote_it: BTreeSet<EditId>) -> BTreeSet<EditId> {
    let flagged = trial.after.text.slice(signal.span.clone());
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut causes = BTreeSet::new();
    for edit in &trial.edits {
        for change in &edit.changes {
            // Only then are its offsets those of the text before.
            if change.within.is_some() || !edit.basis.is_empty() {
                continue;
            }
            let removed = trial.before.text.slice(change.start..change.end);
            if !flagged.is_empty() && removed.split(|c| !in_word(c)).any(|word| word == flagged) {
                causes.insert(edit.id);
            }
        }
    }
    if !causes.is_empty() {
        return causes;
    }
    if !wrote_it.is_empty() {
        return wrote_it;
    }
    trial.edits.iter().map(|edit| edit.id).collect()
}

/// Counting pairs a fixed target with any like finding. A tool's fix does not move code, so one
/// that is neither in the target's place nor in what the fix wrote is another finding, as
/// the next `elif` is once the first has become an `if`.
pub fn is_another_finding<'a>(
    target: &Signal,
    before: &Composed,
    found: &Signal,
    after: &Composed,
    fixes: impl Iterator<Item = &'a Arc<FileEdit>>,
) -> bool {
    if found.kind == Kind::Format
        || before.anchor(target.span.start) == after.anchor(found.span.start)
    {
        return false;
    }
    let own: HashSet<ChangeId> = fixes.flat_map(|fix| &fix.changes).map(Change::id).collect();
    let start = found.span.start..found.span.start;
    !after.writers(&start).any(|change| own.contains(&change))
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

//! Judges some edits by what became of one tool's findings.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::delta::FileDelta;
use super::{Verdict, matching};
use crate::domain::edit::{ChangeId, Composed, FileEdit, Source};
use crate::domain::id::EditId;
use crate::domain::rules::Tag;
use crate::domain::signal::{Findings, Safety, Signal};
use crate::domain::text::{RepoPath, count};

/// A file before and after the edits on trial.
pub struct FileTrial {
    pub before: Composed,
    pub after: Composed,
    pub edits: Vec<Arc<FileEdit>>,
}

#[derive(Default)]
pub struct Judgement {
    /// The most severe fault, and the tool's words for it.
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
    if everywhere {
        judgement.new.extend(new_elsewhere(trials, before, after));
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

/// The new findings in files that no edit has changed, where findings keep their ids.
fn new_elsewhere(trials: &[&FileTrial], before: &Findings, after: &Findings) -> Vec<Arc<Signal>> {
    let tried: BTreeSet<&RepoPath> = trials.iter().map(|trial| &trial.after.path).collect();
    let mut new = Vec::new();
    for (path, file) in &after.files {
        if !tried.contains(path) {
            let old: HashSet<_> = before.in_file(path).iter().map(|it| it.id).collect();
            let signals = file.signals.iter();
            new.extend(signals.filter(|it| !old.contains(&it.id)).cloned());
        }
    }
    new
}

/// For new findings, of which the first is the most severe.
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
    if before.unread(path).is_none()
        && let Some(cause) = after.unread(path)
    {
        let reason = format!("{tool} can no longer read {path}: {cause}");
        judgement.downgrade(Verdict::Regressed, reason);
    }
    let old = before.in_file(path);
    let mut targets = Vec::new();
    for edit in &trial.edits {
        for target in edit.targets.iter().filter(|target| &*target.tool == tool) {
            if let Some(index) = matching::find_in_order(target, old) {
                targets.push((edit, index));
            }
        }
    }
    let target_ids: HashSet<_> = targets.iter().map(|(_, index)| old[*index].id).collect();
    let by_tools = trial
        .edits
        .iter()
        .all(|edit| edit.plan.source == Source::Tool);
    // Where counting cannot tell, a target is still there, unless the fix is the tool's own.
    let stays = |signal: &Signal| target_ids.contains(&signal.id) != by_tools;
    let mut delta = FileDelta::across_edits(
        (&trial.before, old),
        (&trial.after, after.in_file(path)),
        stays,
    );
    if by_tools {
        for &(edit, index) in &targets {
            delta.note_tool_fix(index, edit, &trial.before, &trial.after);
        }
    }
    for (edit, index) in targets {
        if let Some(now) = delta.became(index) {
            judgement.suspects.insert(edit.id);
            judgement.downgrade(
                Verdict::StillPresent,
                format!("still there: {}", now.describe()),
            );
        }
    }
    blame_new_findings(trial, &delta, judgement);
}

fn blame_new_findings(trial: &FileTrial, delta: &FileDelta, judgement: &mut Judgement) {
    // Where one of them has moved, counting may have taken the old one for the new.
    let mut unsteady = HashSet::new();
    for (old, now) in delta.old_findings() {
        if old.has(Tag::OneLine)
            && now.map(|now| trial.after.anchor(now.span.start))
                != Some(trial.before.anchor(old.span.start))
        {
            unsteady.insert(&*old.symbol);
        }
    }
    let authors = authors_of(trial);
    let text = &trial.after.text;
    for signal in delta.new_findings() {
        let line = text.content(text.line_of(signal.span.start));
        let mut wrote_it = BTreeSet::new();
        for change in trial.after.writers(&line) {
            wrote_it.extend(authors.get(&change).into_iter().flatten());
        }
        if signal.safety() == Some(Safety::Safe) && !signal.blocker {
            judgement.follow_ups.push(FollowUp {
                signal: signal.clone(),
                causes: causes_of(signal, trial, wrote_it),
            });
            continue;
        }
        judgement.new.push(signal.clone());
        if signal.has(Tag::OneLine)
            && !unsteady.contains(&*signal.symbol)
            && wrote_it.len() == 1
            && let Some(&only) = wrote_it.first()
        {
            judgement
                .blamed
                .entry(only)
                .or_default()
                .push(signal.clone());
        }
        if wrote_it.is_empty() && signal.blocker && !signal.symbol.is_empty() {
            // A compiler often objects further down in the function that was changed.
            let is_near = |edit: &&Arc<FileEdit>| edit.first_target().symbol == signal.symbol;
            wrote_it.extend(trial.edits.iter().filter(is_near).map(|edit| edit.id));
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

fn authors_of(trial: &FileTrial) -> HashMap<ChangeId, Vec<EditId>> {
    let mut authors: HashMap<_, Vec<_>> = HashMap::new();
    for edit in &trial.edits {
        for change in &edit.changes {
            authors.entry(change.id()).or_default().push(edit.id);
        }
    }
    authors
}

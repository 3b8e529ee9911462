//! The rules of approving and rejecting: no conflict, and no follow-up without its basis.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::{Backlog, Decision, LogEntry, Status, Step, Subject};
use crate::domain::edit::{ClaimedRanges, FileEdit};
use crate::domain::id::EditId;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::RepoPath;
use crate::domain::verdict::Verdict;

/// A log entry with the edits that it approves: what has to be stored for it to outlive us.
#[derive(Clone, Debug)]
pub struct Record {
    pub entry: LogEntry,
    pub edits: Vec<Arc<FileEdit>>,
    /// What the entry changed.
    pub step: Step,
}

#[derive(Debug)]
pub enum Refusal {
    AlreadyApproved,
    /// Approved edits overlap it.
    Conflict,
}

impl Backlog {
    /// The approved edits of other signals that overlap this one.
    pub fn blockers(&self, edit: &FileEdit) -> Vec<Arc<FileEdit>> {
        if edit.runs_last {
            return Vec::new();
        }
        let leaving = self.with_dependents(&edit.path, self.other_attempts(edit));
        let mut claims = ClaimedRanges::default();
        let approved = self
            .decisions
            .approved_in(&edit.path)
            .filter(|id| !leaving.contains(id));
        for other in approved
            .filter_map(|id| self.edits.get(*id))
            .filter(|other| !other.runs_last)
        {
            // Approved edits never overlap each other.
            let _ = claims.take(other);
        }
        claims
            .blockers(edit)
            .iter()
            .filter_map(|id| self.edits.get(*id).cloned())
            .collect()
    }

    /// Other approved attempts at the same signals, which this edit would replace.
    fn other_attempts(&self, edit: &FileEdit) -> Vec<EditId> {
        let attempts = edit
            .targets
            .iter()
            .flat_map(|target| self.attempts(target.id));
        let is_replaced = |other: &&Arc<FileEdit>| {
            other.id != edit.id
                && self.decisions.is_approved(other)
                && !edit.basis.contains(&other.id)
        };
        attempts.filter(is_replaced).map(|other| other.id).collect()
    }

    fn with_dependents(&self, path: &RepoPath, roots: Vec<EditId>) -> BTreeSet<EditId> {
        let mut all: BTreeSet<EditId> = roots.into_iter().collect();
        if !all.is_empty() {
            // A basis holds the bases of its members too, so one pass finds every dependent.
            let approved = self
                .decisions
                .approved_in(path)
                .filter_map(|id| self.edits.get(*id));
            let dependents: Vec<_> = approved
                .filter(|edit| edit.basis.iter().any(|id| all.contains(id)))
                .collect();
            all.extend(dependents.into_iter().map(|edit| edit.id));
        }
        all
    }

    pub fn approve(&mut self, edit: &FileEdit) -> Result<Record, Refusal> {
        if self.decisions.is_approved(edit) {
            return Err(Refusal::AlreadyApproved);
        }
        if self.blockers(edit).is_empty() {
            Ok(self.swap(edit))
        } else {
            Err(Refusal::Conflict)
        }
    }

    /// Approves an edit, and returns whatever is in its way to the queue.
    pub fn swap(&mut self, edit: &FileEdit) -> Record {
        let in_the_way = self
            .blockers(edit)
            .into_iter()
            .map(|other| other.id)
            .chain(self.other_attempts(edit))
            .collect();
        let leaving = self.with_dependents(&edit.path, in_the_way);
        let mut step: Step = leaving
            .iter()
            .map(|id| (Subject::Edit(*id), Decision::Pending))
            .collect();
        if !edit.basis.iter().any(|id| leaving.contains(id)) {
            step.extend(approval(edit));
        }
        self.record(LogEntry::Decide(step))
    }

    /// Approves edits that are known to fit together and on the approved ones, as one step.
    pub fn approve_all(&mut self, edits: &[Arc<FileEdit>]) -> Option<Record> {
        self.exchange(&[], edits)
    }

    /// Withdraws some approvals and gives others, as one step.
    pub fn exchange(
        &mut self,
        leaving: &[Arc<FileEdit>],
        edits: &[Arc<FileEdit>],
    ) -> Option<Record> {
        let mut step: Step = leaving
            .iter()
            .map(|edit| (Subject::Edit(edit.id), Decision::Pending))
            .collect();
        step.extend(edits.iter().flat_map(|edit| approval(edit)));
        self.decide(step)
    }

    /// These edits, and the approved ones that were made on top of any of them.
    pub fn with_follow_ups<'a>(
        &self,
        edits: impl Iterator<Item = &'a Arc<FileEdit>>,
    ) -> Vec<Arc<FileEdit>> {
        let mut all = BTreeSet::new();
        for edit in edits {
            all.extend(self.with_dependents(&edit.path, vec![edit.id]));
        }
        all.iter()
            .filter_map(|id| self.edits.get(*id).cloned())
            .collect()
    }

    /// Moves approvals to the edits that take their place, which must have been added.
    pub fn carry(&mut self, successors: Vec<(EditId, Option<EditId>)>) -> Option<Record> {
        if successors.is_empty() {
            return None;
        }
        Some(self.record(LogEntry::Carry(successors)))
    }

    /// Rejects signals, and those that share their edit.
    /// A reason may be added to a finding that is rejected already.
    pub fn reject(&mut self, signals: &[SignalId], reason: &str) -> Option<Record> {
        let sharing = signals
            .iter()
            .filter_map(|id| self.current(*id))
            .flat_map(|edit| &edit.targets)
            .map(|target| target.id);
        let mut seen = HashSet::new();
        let all = signals.iter().copied().chain(sharing);
        let all: Vec<SignalId> = all
            .filter(|id| {
                seen.insert(*id) && (self.status(*id) != Status::Rejected || !reason.is_empty())
            })
            .collect();
        let mut step: Step = all
            .iter()
            .map(|id| (Subject::Signal(*id), Decision::Rejected))
            .collect();
        step.extend(self.withdrawal(&all));
        if step.is_empty() || reason.is_empty() {
            return self.decide(step);
        }
        Some(self.record(LogEntry::Explain(step, reason.to_owned())))
    }

    /// Approves a review's notes: those that are only a comment, and those whose edit has verified
    /// with no warning and overlaps no other.
    pub fn approve_notes(&mut self, signals: &[SignalId]) -> Option<Record> {
        let mut step = Step::new();
        let mut claims = HashMap::<RepoPath, ClaimedRanges>::new();
        for id in signals
            .iter()
            .filter(|id| self.status(**id) != Status::Approved)
        {
            let verified = |edit: &FileEdit| {
                self.evidence
                    .get(&edit.id)
                    .is_some_and(|e| e.verdict == Verdict::Verified && !e.warns_of(edit))
            };
            match self.current(*id) {
                None => step.push((Subject::Signal(*id), Decision::Approved)),
                Some(edit)
                    if verified(edit)
                        && self.blockers(edit).is_empty()
                        && claims
                            .entry(edit.path.clone())
                            .or_default()
                            .take(edit)
                            .is_ok() =>
                {
                    step.extend(approval(edit))
                }
                Some(_) => {}
            }
        }
        self.decide(step)
    }

    /// Puts findings off until later, or takes them up again if all of them were.
    pub fn toggle_skip(&mut self, signals: &[SignalId]) -> Option<Record> {
        let decision = if signals.iter().all(|id| self.decisions.is_skipped(*id)) {
            Decision::Pending
        } else {
            Decision::Approved
        };
        let step: Step = signals
            .iter()
            .map(|id| (Subject::Delay(*id), decision))
            .collect();
        self.decide(step)
    }

    /// Takes back the decisions on a new revision's targets, so that it is the one on offer.
    pub fn reopen(&mut self, revision: &FileEdit) -> Option<Record> {
        let leaving = self.with_dependents(&revision.path, self.other_attempts(revision));
        let rejected = revision
            .targets
            .iter()
            .filter(|target| self.decisions.of_signal(target.id) != Decision::Pending);
        let subjects = leaving
            .into_iter()
            .map(Subject::Edit)
            .chain(rejected.map(|target| Subject::Signal(target.id)));
        let step: Step = subjects
            .map(|subject| (subject, Decision::Pending))
            .collect();
        self.decide(step)
    }

    fn withdrawal(&self, signals: &[SignalId]) -> Step {
        let approved = signals
            .iter()
            .flat_map(|id| self.attempts(*id))
            .filter(|edit| self.decisions.is_approved(edit));
        let leaving: BTreeSet<EditId> = approved
            .flat_map(|edit| self.with_dependents(&edit.path, vec![edit.id]))
            .collect();
        leaving
            .into_iter()
            .map(|id| (Subject::Edit(id), Decision::Pending))
            .collect()
    }

    pub fn undo(&mut self) -> Option<Record> {
        self.rewind(LogEntry::Undo)
    }

    pub fn redo(&mut self) -> Option<Record> {
        self.rewind(LogEntry::Redo)
    }

    fn rewind(&mut self, entry: LogEntry) -> Option<Record> {
        let record = self.record(entry);
        if record.step.is_empty() {
            return None;
        }
        Some(record)
    }

    fn decide(&mut self, step: Step) -> Option<Record> {
        if step.is_empty() {
            return None;
        }
        Some(self.record(LogEntry::Decide(step)))
    }

    fn record(&mut self, entry: LogEntry) -> Record {
        let step = self.decisions.log.apply(&entry);
        let mut edits = Vec::new();
        for (subject, decision) in &step {
            let Subject::Edit(id) = subject else { continue };
            let Some(edit) = self.edits.get(*id) else {
                continue;
            };
            if *decision == Decision::Approved {
                self.decisions.add_approval(edit);
                self.rechecks.edit_approved(edit);
                edits.push(edit.clone());
            } else {
                self.decisions.remove_approval(edit);
                self.mended.edit_withdrawn();
                self.rechecks.edit_withdrawn(edit);
            }
        }
        let record = Record { entry, edits, step };
        self.taught.note(&record);
        record
    }

    /// The signal that a step is about, for putting the cursor there.
    pub fn subject_of(&self, step: &Step) -> Option<&Arc<Signal>> {
        self.subjects_of(step).next_back()
    }

    pub fn subjects_of(&self, step: &Step) -> impl DoubleEndedIterator<Item = &Arc<Signal>> {
        step.iter().filter_map(|(subject, _)| match subject {
            Subject::Signal(id) | Subject::Delay(id) => self.signal(*id),
            Subject::Edit(id) => self.edit(*id).map(|edit| &edit.targets[0]),
        })
    }
}

fn approval(edit: &FileEdit) -> impl Iterator<Item = (Subject, Decision)> {
    let unrejected = edit
        .targets
        .iter()
        .map(|target| (Subject::Signal(target.id), Decision::Pending));
    [(Subject::Edit(edit.id), Decision::Approved)]
        .into_iter()
        .chain(unrejected)
}

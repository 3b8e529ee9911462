//! The backlog: every signal, every edit proposed for it, and what has been decided.

mod decide;
mod lazy_fixes;
mod log;
#[cfg(test)]
mod properties;
mod recheck;
mod tally;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use crate::domain::edit::{Candidate, EditedFile, FileEdit, Source};
use crate::domain::id::EditId;
use crate::domain::llm::reply::Score;
use crate::domain::signal::group::SignalGroup;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::{RepoPath, Text};
use crate::domain::verdict::{Evidence, Verdict};

pub use decide::{Record, Refusal};
pub use log::{Decision, DecisionLog, LogEntry, Step, Subject};
pub use recheck::Recheck;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Waits for a decision, or for a fix.
    Open,
    Approved,
    Rejected,
    /// Went away with another approved edit.
    FixedAlong,
}

#[derive(Clone, Default)]
pub struct Backlog {
    /// The queue, in order.
    pub groups: Arc<[SignalGroup]>,
    pub evidence: HashMap<EditId, Evidence>,
    pub scores: HashMap<EditId, Score>,
    /// Whether a formatter's own changes are offered as edits.
    pub format_fixes: bool,
    pub tally: tally::Tally,
    texts: HashMap<RepoPath, Text>,
    signals: lazy_fixes::Signals,
    edits: lazy_fixes::Edits,
    /// Each signal's edits, oldest first, after the one that came with the scan.
    attempts: HashMap<SignalId, Vec<EditId>>,
    decision_log: DecisionLog,
    /// The log's approvals of the edits that are in this backlog.
    approved: BTreeMap<RepoPath, BTreeSet<EditId>>,
    rechecks: HashMap<RepoPath, Arc<Recheck>>,
    /// The files whose approvals have changed since their last recheck.
    touched: BTreeSet<RepoPath>,
    /// Signals that approved edits uncovered, in the order that they came.
    uncovered: Vec<SignalId>,
}

impl Backlog {
    pub fn new(decision_log: DecisionLog, format_fixes: bool) -> Self {
        Self {
            decision_log,
            format_fixes,
            ..Self::default()
        }
    }

    /// Adds a file's base and its signals, with the tools' own fixes as edits.
    pub fn add_file(&mut self, path: &RepoPath, base: &Text, signals: &[Arc<Signal>]) {
        self.texts.insert(path.clone(), base.clone());
        signals
            .iter()
            .for_each(|signal| self.signals.insert(signal));
        if signals.is_empty() {
            return;
        }
        if let Ok(composed) = EditedFile::bare(path, base).compose() {
            let offered = signals.iter().filter(|signal| self.offers_fix(signal));
            for edit in crate::domain::edit::tool_fix::edits(&composed, offered) {
                self.add_edit(edit);
            }
        }
    }

    /// As `add_file`, for a scan of any size. Approvals of its fixes count once they are adopted.
    pub fn add_scanned(&mut self, path: &RepoPath, base: &Text, signals: &[Arc<Signal>]) {
        self.texts.insert(path.clone(), base.clone());
        self.signals.add_scanned(signals);
        let offered = signals.iter().filter(|signal| self.offers_fix(signal));
        self.edits
            .offer(EditedFile::bare(path, base), offered.cloned().collect());
    }

    /// Whether a stored edit is in the backlog already, as a fix that came with the scan may be.
    pub fn adopt(&mut self, stored: &FileEdit) -> bool {
        let by_a_tool = stored.plan.source == Source::Tool && stored.basis.is_empty();
        let known = (by_a_tool && self.edits.offered(&stored.path, stored.id).is_some())
            || self.edits.get(&stored.id).is_some();
        if known {
            self.note_approval(stored);
        }
        known
    }

    fn note_approval(&mut self, edit: &FileEdit) {
        if self.was_approved(edit.id) {
            let approved = self.approved.entry(edit.path.clone()).or_default();
            if approved.insert(edit.id) {
                self.tally.add(edit);
            }
            self.touched.insert(edit.path.clone());
        }
    }

    pub fn offers_fix(&self, signal: &Signal) -> bool {
        signal.fix.is_some()
            && (self.format_fixes || signal.kind != crate::domain::signal::Kind::Format)
    }

    /// Makes an edit its targets' newest attempt. Its file must have been added.
    pub fn add_edit(&mut self, edit: Arc<FileEdit>) {
        for target in &edit.targets {
            self.add_signal(target);
            let attempts = self.attempts.entry(target.id).or_default();
            attempts.retain(|id| *id != edit.id);
            attempts.push(edit.id);
        }
        self.note_approval(&edit);
        self.edits.insert(edit);
    }

    /// Adds edits from elsewhere, and puts the signals that they bring in the queue.
    pub fn enqueue(&mut self, candidates: &[Candidate], group_size: usize) {
        let mut queued: HashMap<SignalId, Arc<Signal>> = self
            .queued()
            .map(|signal| (signal.id, signal.clone()))
            .collect();
        for Candidate { under, edit } in candidates {
            self.add_file(&under.path, &under.base, &[]);
            self.add_edit(edit.clone());
            edit.targets
                .iter()
                .for_each(|target| _ = queued.entry(target.id).or_insert_with(|| target.clone()));
        }
        self.groups =
            crate::domain::signal::group::prioritize(queued.into_values().collect(), group_size)
                .into();
    }

    fn add_signal(&mut self, signal: &Arc<Signal>) {
        if !self.signals.contains_key(&signal.id) {
            self.signals.insert(signal);
            self.uncovered
                .extend((!signal.basis.is_empty()).then_some(signal.id));
        }
    }

    /// The signals of the base that stored edits brought, and the scan did not.
    pub fn restored_signals(&self) -> impl Iterator<Item = &Arc<Signal>> {
        self.signals
            .added()
            .filter(|signal| signal.basis.is_empty())
    }

    pub fn queued(&self) -> impl Iterator<Item = &Arc<Signal>> {
        self.groups.iter().flat_map(|group| &group.signals)
    }

    /// The uncovered signals that are there now, or that an approved edit fixes. Until its file is
    /// checked again, one is there if the edits that uncovered it are.
    pub fn follow_ups(&self) -> impl Iterator<Item = &Arc<Signal>> {
        let live = |signal: &&Arc<Signal>| {
            let expected = || {
                !self.rechecks.contains_key(&signal.path)
                    && self.basis_approved(&signal.path, &signal.basis)
            };
            self.rechecked(signal).is_some()
                || self.status(signal.id) == Status::Approved
                || expected()
        };
        self.uncovered
            .iter()
            .filter_map(|id| self.signals.get(id))
            .filter(live)
    }

    pub fn signal(&self, id: SignalId) -> Option<&Arc<Signal>> {
        self.signals.get(&id)
    }

    pub fn edit(&self, id: EditId) -> Option<&Arc<FileEdit>> {
        self.edits.get(&id)
    }

    pub fn base(&self, path: &RepoPath) -> Option<&Text> {
        self.texts.get(path)
    }

    /// Whether the log approves an edit, which need not be in this backlog.
    pub fn was_approved(&self, edit: EditId) -> bool {
        self.decision_log.get(Subject::Edit(edit)) == Decision::Approved
    }

    /// Whether the log ever approved an edit, so that an undo or a redo may bring it back.
    pub fn is_in_history(&self, edit: EditId) -> bool {
        self.decision_log.has_seen(edit)
    }

    pub fn is_approved(&self, edit: &FileEdit) -> bool {
        self.approved
            .get(&edit.path)
            .is_some_and(|ids| ids.contains(&edit.id))
    }

    /// A signal's edits, oldest first, without those whose basis is no longer approved.
    pub fn attempts(&self, signal: SignalId) -> impl DoubleEndedIterator<Item = &Arc<FileEdit>> {
        let later = self.attempts.get(&signal).map_or(&[][..], Vec::as_slice);
        let offered = self.signals.get(&signal).and_then(|signal| {
            let id = self
                .edits
                .offered_for(signal)
                .filter(|id| !later.contains(id))?;
            self.edits.offered(&signal.path, id)
        });
        offered
            .into_iter()
            .chain(later.iter().filter_map(|id| self.edits.get(id)))
            .filter(|edit| self.basis_approved(&edit.path, &edit.basis))
    }

    fn basis_approved(&self, path: &RepoPath, basis: &[EditId]) -> bool {
        let approved = self.approved.get(path);
        basis
            .iter()
            .all(|id| approved.is_some_and(|ids| ids.contains(id)))
    }

    /// The edit that stands for a signal: the approved one, or else the newest fix.
    pub fn current(&self, signal: SignalId) -> Option<&Arc<FileEdit>> {
        self.attempts(signal)
            .rfind(|edit| self.is_approved(edit))
            .or_else(|| self.attempts(signal).rfind(|edit| !edit.is_suppression()))
    }

    /// How many edits `current` would first have to make for this signal.
    pub fn cost_of_current(&self, signal: &Signal) -> usize {
        signal
            .fix
            .as_ref()
            .map_or(0, |_| self.edits.unmade(&signal.path))
    }

    /// Whether a signal has edits besides the one that came with the scan.
    pub fn has_more_attempts(&self, signal: SignalId) -> bool {
        self.attempts.contains_key(&signal)
    }

    /// The verdict of each signal whose current edit has one. Few have, so this starts from those.
    pub fn verdicts(&self) -> HashMap<SignalId, Verdict> {
        let edits = self
            .evidence
            .iter()
            .filter_map(|(id, evidence)| Some((self.edit(*id)?, evidence.verdict)));
        let targets = edits.flat_map(|(edit, verdict)| {
            edit.targets
                .iter()
                .map(move |target| (target.id, edit.id, verdict))
        });
        let current = targets
            .filter(|(signal, edit, _)| self.current(*signal).is_some_and(|now| now.id == *edit));
        current
            .map(|(signal, _, verdict)| (signal, verdict))
            .collect()
    }

    pub fn status(&self, signal: SignalId) -> Status {
        // The lookups are spared while nothing is decided.
        let known = |any: bool| any.then(|| self.signals.get(&signal)).flatten();
        let gone = || {
            known(!self.rechecks.is_empty())
                .and_then(|s| self.rechecks.get(&s.path))
                .is_some_and(|r| r.gone.contains(&signal))
        };
        // Only a file with approvals needs its edits made.
        let offered = || {
            let signal =
                known(!self.approved.is_empty()).filter(|s| self.approved.contains_key(&s.path))?;
            self.edits.offered_for(signal)
        };
        let approved =
            |id: &EditId| self.decision_log.get(Subject::Edit(*id)) == Decision::Approved;
        if self
            .attempts
            .get(&signal)
            .is_some_and(|ids| ids.iter().any(approved))
            || offered().as_ref().is_some_and(approved)
            || self.decision_log.get(Subject::Signal(signal)) == Decision::Approved
        {
            Status::Approved
        } else if self.decision_log.get(Subject::Signal(signal)) == Decision::Rejected {
            Status::Rejected
        } else if gone() {
            Status::FixedAlong
        } else {
            Status::Open
        }
    }

    pub fn decision(&self, edit: &FileEdit) -> Decision {
        self.decision_log.of_edit(edit)
    }

    pub fn approved_edits(&self) -> impl Iterator<Item = &Arc<FileEdit>> {
        self.approved
            .values()
            .flatten()
            .filter_map(|id| self.edits.get(id))
    }

    /// A file with the given edits.
    pub fn stack<'a>(
        &self,
        path: &RepoPath,
        edits: impl IntoIterator<Item = &'a EditId>,
    ) -> Option<EditedFile> {
        let edits = edits
            .into_iter()
            .map(|id| self.edits.get(id).cloned())
            .collect::<Option<_>>()?;
        Some(EditedFile {
            path: path.clone(),
            base: self.texts.get(path)?.clone(),
            edits,
        })
    }

    /// A file with its approved edits.
    pub fn approved_stack(&self, path: &RepoPath) -> Option<EditedFile> {
        self.stack(path, self.approved.get(path).into_iter().flatten())
    }

    /// Every file that has approved edits, in path order.
    pub fn approved_stacks(&self) -> Vec<EditedFile> {
        self.approved
            .keys()
            .filter_map(|path| self.approved_stack(path))
            .collect()
    }

    pub fn candidate(&self, edit: &Arc<FileEdit>) -> Option<Candidate> {
        Some(Candidate {
            under: self.stack(&edit.path, edit.basis.iter())?,
            edit: edit.clone(),
        })
    }

    /// Whether a signal waits for a fix that only a model or the user can give.
    pub fn needs_fix(&self, signal: &Signal) -> bool {
        self.status(signal.id) == Status::Open
            && signal.view_only().is_none()
            && self.current(signal.id).is_none()
    }

    /// The distinct edits that stand for these signals, in their order.
    pub fn current_edits(&self, signals: impl IntoIterator<Item = SignalId>) -> Vec<Arc<FileEdit>> {
        let mut seen = std::collections::HashSet::new();
        signals
            .into_iter()
            .filter_map(|id| self.current(id))
            .filter(|edit| seen.insert(edit.id))
            .cloned()
            .collect()
    }
}

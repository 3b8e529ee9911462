//! The backlog: every signal, every edit proposed for it, and what has been decided.

mod by_hand;
mod decide;
mod decisions;
mod edits;
mod follow_ups;
mod lazy_fixes;
mod lessons;
mod log;
mod mended;
#[cfg(test)]
mod properties;
mod recheck;
mod signals;
mod tally;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use crate::domain::edit::{Candidate, EditedFile, FileEdit, Source, tool_fix};
use crate::domain::id::EditId;
use crate::domain::llm::reply::Score;
use crate::domain::signal::group::{SignalGroup, prioritize};
use crate::domain::signal::{Kind, Signal, SignalId};
use crate::domain::text::{RepoPath, Text};
use crate::domain::verdict::Evidence;
use decisions::Decisions;
use edits::Edits;
use recheck::Rechecks;
use signals::Signals;

pub use by_hand::Draft;
pub use decide::{Record, Refusal};
pub use lessons::Lessons;
pub use log::{Decision, DecisionLog, LogEntry, Step, Subject};
pub use mended::Mended;
pub use recheck::Recheck;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Waits for a decision, or for a fix.
    Open,
    Approved,
    Rejected,
    /// Went away with another approved edit.
    FixedByOtherEdit,
}

/// What a tool found that ended after the queue was made.
#[derive(Default)]
pub struct LateFindings {
    /// Each file's base, and its new signals.
    pub files: Vec<(RepoPath, Text, Vec<Arc<Signal>>)>,
    /// Those that belong in the queue.
    pub queued: Vec<Arc<Signal>>,
}

#[derive(Clone, Default)]
pub struct Backlog {
    /// The queue, in order.
    pub groups: Arc<[SignalGroup]>,
    pub evidence: HashMap<EditId, Evidence>,
    pub scores: HashMap<EditId, Score>,
    /// Whether a formatter's own changes are offered as edits.
    pub format_fixes: bool,
    pub signals: Signals,
    pub edits: Edits,
    pub decisions: Decisions,
    pub rechecks: Rechecks,
    pub mended: Mended,
    taught: lessons::Taught,
    /// Each file as it was before any edit.
    texts: HashMap<RepoPath, Text>,
}

impl Backlog {
    pub fn new(decision_log: DecisionLog, format_fixes: bool) -> Self {
        Self {
            decisions: Decisions::new(decision_log),
            format_fixes,
            ..Self::default()
        }
    }

    /// Adds a file's base and its signals, with the tools' own fixes as edits.
    pub fn add_file(&mut self, path: &RepoPath, base: &Text, signals: &[Arc<Signal>]) {
        self.texts.insert(path.clone(), base.clone());
        for signal in signals.iter() {
            self.signals.insert(signal);
        }
        if signals.is_empty() {
            return;
        }
        if let Ok(composed) = EditedFile::bare(path, base).compose() {
            let offered = signals.iter().filter(|signal| self.offers_fix(signal));
            for edit in tool_fix::edits(&composed, offered) {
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
            .scanned
            .offer(EditedFile::bare(path, base), offered.cloned().collect());
    }

    pub fn add_late(&mut self, late: LateFindings, group_size: usize) {
        for (path, base, signals) in &late.files {
            self.add_scanned(path, base, signals);
        }
        // A stored edit may have brought one of them already.
        let ids: HashSet<SignalId> = late.queued.iter().map(|signal| signal.id).collect();
        let earlier = self.queued().filter(|signal| !ids.contains(&signal.id));
        let all = earlier.cloned().chain(late.queued).collect();
        self.groups = prioritize(all, group_size).into();
    }

    /// Whether a stored edit is in the backlog already, as a fix that came with the scan may be.
    pub fn adopt(&mut self, stored: &FileEdit) -> bool {
        let by_a_tool = stored.plan.source == Source::Tool && stored.basis.is_empty();
        let known = (by_a_tool
            && self
                .edits
                .scanned
                .offered(&stored.path, stored.id)
                .is_some())
            || self.edits.get(stored.id).is_some();
        if known {
            self.note_approval(stored);
        }
        known
    }

    fn note_approval(&mut self, edit: &FileEdit) {
        if self.decisions.was_approved(edit.id) {
            self.decisions.add_approval(edit);
            self.rechecks.edit_approved(edit);
        }
    }

    pub fn offers_fix(&self, signal: &Signal) -> bool {
        signal.fix.is_some() && (self.format_fixes || signal.kind != Kind::Format)
    }

    /// Makes an edit its targets' newest attempt. Its file must have been added.
    pub fn add_edit(&mut self, edit: Arc<FileEdit>) {
        for target in &edit.targets {
            self.signals.add_if_new(target);
        }
        self.note_approval(&edit);
        self.edits.add(edit);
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
            for target in &edit.targets {
                queued.entry(target.id).or_insert_with(|| target.clone());
            }
        }
        self.groups = prioritize(queued.into_values().collect(), group_size).into();
    }

    pub fn queued(&self) -> impl Iterator<Item = &Arc<Signal>> {
        self.groups.iter().flat_map(|group| &group.signals)
    }

    pub fn signal(&self, id: SignalId) -> Option<&Arc<Signal>> {
        self.signals.get(id)
    }

    pub fn edit(&self, id: EditId) -> Option<&Arc<FileEdit>> {
        self.edits.get(id)
    }

    pub fn base(&self, path: &RepoPath) -> Option<&Text> {
        self.texts.get(path)
    }

    /// A signal's edits, oldest first, without those whose basis is no longer approved.
    pub fn attempts(&self, signal: SignalId) -> impl DoubleEndedIterator<Item = &Arc<FileEdit>> {
        let later = self.edits.later_attempts(signal);
        let offered = self.signals.get(signal).and_then(|signal| {
            let id = self.edits.scanned.offered_for(signal)?;
            if later.contains(&id) {
                return None;
            }
            self.edits.scanned.offered(&signal.path, id)
        });
        offered
            .into_iter()
            .chain(later.iter().filter_map(|id| self.edits.get(*id)))
            .filter(|edit| self.decisions.basis_approved(&edit.path, &edit.basis))
    }

    /// The edit that stands for a signal: the approved one, or else the newest fix.
    pub fn current(&self, signal: SignalId) -> Option<&Arc<FileEdit>> {
        self.attempts(signal)
            .rfind(|edit| self.decisions.is_approved(edit))
            .or_else(|| self.attempts(signal).rfind(|edit| !edit.is_suppression()))
    }

    /// Each signal's current edit and its evidence, if it has any. Few have, so this starts from those.
    pub fn verdicts(&self) -> HashMap<SignalId, (&FileEdit, &Evidence)> {
        let mut verdicts = HashMap::new();
        for (id, evidence) in &self.evidence {
            let Some(edit) = self.edit(*id) else { continue };
            for target in &edit.targets {
                if self.current(target.id).is_some_and(|now| now.id == *id) {
                    verdicts.insert(target.id, (&**edit, evidence));
                }
            }
        }
        verdicts
    }

    pub fn status(&self, signal: SignalId) -> Status {
        if self.has_approved_edit(signal) {
            return Status::Approved;
        }
        match self.decisions.of_signal(signal) {
            Decision::Approved => Status::Approved,
            Decision::Rejected => Status::Rejected,
            Decision::Pending if self.is_fixed_by_other_edit(signal) => Status::FixedByOtherEdit,
            Decision::Pending => Status::Open,
        }
    }

    fn has_approved_edit(&self, signal: SignalId) -> bool {
        let later = self.edits.later_attempts(signal);
        if later.iter().any(|id| self.decisions.was_approved(*id)) {
            return true;
        }
        // Only a file with approvals needs its edits made, and no lookup while there is none.
        let files = self.decisions.approved();
        if !files.is_empty()
            && let Some(signal) = self.signals.get(signal)
            && files.contains_key(&signal.path)
            && let Some(offered) = self.edits.scanned.offered_for(signal)
        {
            return self.decisions.was_approved(offered);
        }
        false
    }

    fn is_fixed_by_other_edit(&self, signal: SignalId) -> bool {
        self.mended.has(signal)
            || !self.rechecks.is_empty()
                && self
                    .signals
                    .get(signal)
                    .is_some_and(|signal| self.rechecks.is_gone(signal))
    }

    pub fn approved_edits(&self) -> impl Iterator<Item = &Arc<FileEdit>> {
        self.decisions
            .approved()
            .values()
            .flatten()
            .filter_map(|id| self.edits.get(*id))
    }

    /// A file with the given edits.
    pub fn file_with<'a>(
        &self,
        path: &RepoPath,
        edits: impl IntoIterator<Item = &'a EditId>,
    ) -> Option<EditedFile> {
        let edits = edits
            .into_iter()
            .map(|id| self.edits.get(*id).cloned())
            .collect::<Option<_>>()?;
        Some(EditedFile {
            path: path.clone(),
            base: self.texts.get(path)?.clone(),
            edits,
        })
    }

    /// A file with its approved edits.
    pub fn approved_file(&self, path: &RepoPath) -> Option<EditedFile> {
        self.file_with(path, self.decisions.approved_in(path))
    }

    /// Every file that has approved edits, in path order.
    pub fn approved_files(&self) -> Vec<EditedFile> {
        self.decisions
            .approved()
            .keys()
            .filter_map(|path| self.approved_file(path))
            .collect()
    }

    pub fn candidate(&self, edit: &Arc<FileEdit>) -> Option<Candidate> {
        Some(Candidate {
            under: self.file_with(&edit.path, edit.basis.iter())?,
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
        let mut seen = HashSet::new();
        signals
            .into_iter()
            .filter_map(|id| self.current(id))
            .filter(|edit| seen.insert(edit.id))
            .cloned()
            .collect()
    }
}

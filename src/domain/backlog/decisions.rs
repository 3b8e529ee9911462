//! What has been decided: the log, and its approvals of the edits that are in this backlog.

use std::collections::{BTreeMap, BTreeSet};

use super::log::{Decision, DecisionLog, Subject};
use super::mended::Approvals;
use super::tally::Tally;
use crate::domain::edit::FileEdit;
use crate::domain::id::EditId;
use crate::domain::signal::SignalId;
use crate::domain::text::RepoPath;

#[derive(Clone, Default)]
pub struct Decisions {
    pub tally: Tally,
    pub(super) log: DecisionLog,
    approved: BTreeMap<RepoPath, BTreeSet<EditId>>,
    approvals: Approvals,
    config_edits: usize,
}

impl Decisions {
    pub(super) fn new(log: DecisionLog) -> Self {
        Self {
            log,
            ..Self::default()
        }
    }

    pub fn of_edit(&self, edit: &FileEdit) -> Decision {
        self.log.of_edit(edit)
    }

    pub(super) fn of_signal(&self, signal: SignalId) -> Decision {
        self.log.get(Subject::Signal(signal))
    }

    pub fn is_approved(&self, edit: &FileEdit) -> bool {
        self.basis_approved(&edit.path, &[edit.id])
    }

    /// Whether the log approves an edit, which need not be in this backlog.
    pub fn was_approved(&self, edit: EditId) -> bool {
        self.log.get(Subject::Edit(edit)) == Decision::Approved
    }

    /// Whether the log ever approved an edit, so that an undo or a redo may bring it back.
    pub fn is_in_history(&self, edit: EditId) -> bool {
        self.log.has_seen(edit)
    }

    pub fn is_skipped(&self, signal: SignalId) -> bool {
        self.log.get(Subject::Delay(signal)) == Decision::Approved
    }

    /// Why a finding was rejected, if the user said.
    pub fn reason(&self, signal: SignalId) -> Option<&str> {
        self.log.reason(signal)
    }

    pub fn successor(&self, edit: EditId) -> Option<EditId> {
        self.log.successor(edit)
    }

    pub(super) fn basis_approved(&self, path: &RepoPath, basis: &[EditId]) -> bool {
        let approved = self.approved.get(path);
        basis
            .iter()
            .all(|id| approved.is_some_and(|ids| ids.contains(id)))
    }

    pub(super) fn approved_in(&self, path: &RepoPath) -> impl Iterator<Item = &EditId> + use<'_> {
        self.approved.get(path).into_iter().flatten()
    }

    pub fn changes_a_config(&self) -> bool {
        self.config_edits > 0
    }

    pub fn approvals(&self) -> Approvals {
        self.approvals
    }

    /// The files that have approved edits.
    pub(super) fn approved(&self) -> &BTreeMap<RepoPath, BTreeSet<EditId>> {
        &self.approved
    }

    pub(super) fn add_approval(&mut self, edit: &FileEdit) {
        let approved = self.approved.entry(edit.path.clone()).or_default();
        if approved.insert(edit.id) {
            self.tally.add(edit);
            self.config_edits += usize::from(edit.plan.setting.is_some());
            self.approvals.toggle(edit.id);
        }
    }

    pub(super) fn remove_approval(&mut self, edit: &FileEdit) {
        let Some(approved) = self.approved.get_mut(&edit.path) else {
            return;
        };
        if approved.remove(&edit.id) {
            self.tally.remove(edit);
            self.config_edits -= usize::from(edit.plan.setting.is_some());
            self.approvals.toggle(edit.id);
        }
        if approved.is_empty() {
            self.approved.remove(&edit.path);
        }
    }
}

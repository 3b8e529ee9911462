//! The findings that approved edits take away in other files, and the tests that they make pass.

use std::collections::{BTreeSet, HashSet};

use super::Backlog;
use crate::domain::edit::EditedFile;
use crate::domain::id::EditId;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::RepoPath;

#[derive(Clone, Debug, Default)]
pub struct Mended {
    /// The edits that it was found with. `None` once one of them is withdrawn.
    approvals: Option<Approvals>,
    signals: HashSet<SignalId>,
    paths: BTreeSet<RepoPath>,
}

/// Stands for a set of approved edits, whatever their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Approvals(u64);

impl Approvals {
    /// Adds an edit, or takes it out again.
    pub(super) fn toggle(&mut self, edit: EditId) {
        self.0 ^= edit.0;
    }
}

impl Mended {
    /// Nothing so far, with these edits.
    pub fn of(edited_files: &[EditedFile]) -> Self {
        let mut approvals = Approvals::default();
        for edit in edited_files.iter().flat_map(|edited| &edited.edits) {
            approvals.toggle(edit.id);
        }
        Self {
            approvals: Some(approvals),
            ..Self::default()
        }
    }

    pub fn add(&mut self, signal: &Signal) {
        self.signals.insert(signal.id);
        self.paths.insert(signal.path.clone());
    }

    /// The files of its findings. They stay known after a withdrawal has opened those again.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.paths.iter()
    }

    pub(super) fn has(&self, signal: SignalId) -> bool {
        self.signals.contains(&signal)
    }

    /// Any edit may have been the one that mended a finding.
    pub(super) fn edit_withdrawn(&mut self) {
        self.approvals = None;
        self.signals.clear();
    }
}

impl Backlog {
    /// Whether `mended` was found with other edits than are approved now.
    pub fn is_mended_outdated(&self) -> bool {
        !self.decisions.approved().is_empty()
            && self.mended.approvals != Some(self.decisions.approvals())
    }

    /// Takes it in unless decisions have overtaken it, and returns the files that it bears on.
    pub fn set_mended(&mut self, mended: Mended) -> Vec<RepoPath> {
        if mended.approvals != Some(self.decisions.approvals()) {
            return Vec::new();
        }
        let old = std::mem::replace(&mut self.mended, mended);
        old.paths.union(&self.mended.paths).cloned().collect()
    }
}

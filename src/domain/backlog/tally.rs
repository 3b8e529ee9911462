//! Counts the findings that the approved edits are about, as the pull request does.

use std::collections::{BTreeMap, HashMap};

use crate::domain::edit::{ChangeKind, FileEdit};
use crate::domain::signal::SignalId;

/// For each finding, how many approved edits are about it.
#[derive(Clone, Default)]
pub struct Tally(BTreeMap<ChangeKind, HashMap<SignalId, usize>>);

impl Tally {
    pub fn add(&mut self, edit: &FileEdit) {
        for target in &edit.targets {
            let findings = self.0.entry(ChangeKind::of(edit, target)).or_default();
            *findings.entry(target.id).or_default() += 1;
        }
    }

    pub fn remove(&mut self, edit: &FileEdit) {
        for target in &edit.targets {
            let findings = self.0.entry(ChangeKind::of(edit, target)).or_default();
            if let Some(edits @ 2..) = findings.remove(&target.id) {
                findings.insert(target.id, edits - 1);
            }
        }
    }

    pub fn count(&self, kind: ChangeKind) -> usize {
        self.0.get(&kind).map_or(0, HashMap::len)
    }
}

//! Which bytes of a file a set of edits has claimed, to find conflicts.

use std::collections::BTreeMap;

use super::{ChangeId, FileEdit};
use crate::domain::id::EditId;

type Key = (Option<ChangeId>, usize, usize, ChangeId);

/// The claims never overlap, so ordering them by start orders their ends too.
#[derive(Default)]
pub struct ClaimedRanges(BTreeMap<Key, Vec<EditId>>);

impl ClaimedRanges {
    /// The edits that this one overlaps. Identical changes and changes that only touch do not;
    /// two insertions at one place do, since neither order is known to be right.
    pub fn blockers(&self, edit: &FileEdit) -> Vec<EditId> {
        let mut blockers = Vec::new();
        for change in &edit.changes {
            let id = change.id();
            let within = change.within;
            let upto =
                (within, 0, 0, ChangeId(0))..=(within, change.end, usize::MAX, ChangeId(u64::MAX));
            let near = self
                .0
                .range(upto)
                .rev()
                .take_while(|(key, _)| key.2 >= change.start);
            for (&(_, start, end, other), owners) in near {
                let same_place = (start, end) == (change.start, change.end);
                if other != id && (same_place || (start < change.end && change.start < end)) {
                    blockers.extend(owners);
                }
            }
        }
        blockers.sort();
        blockers.dedup();
        blockers
    }

    /// Claims an edit's bytes, or names the edits in its way.
    pub fn take(&mut self, edit: &FileEdit) -> Result<(), Vec<EditId>> {
        let blockers = self.blockers(edit);
        if !blockers.is_empty() {
            return Err(blockers);
        }
        for change in &edit.changes {
            let key = (change.within, change.start, change.end, change.id());
            self.0.entry(key).or_default().push(edit.id);
        }
        Ok(())
    }
}

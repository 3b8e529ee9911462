//! What an edit really stands on. Its basis holds all that was approved in its file when it was made.

use std::{collections::HashMap, ops::Range};

use crate::domain::edit::{Change, ChangeId, EditedFile, FileEdit, Source};
use crate::domain::id::EditId;

/// Where each edit of a file lies in the base.
pub struct Places(HashMap<EditId, Vec<Range<usize>>>);

impl Places {
    pub fn of(file: &EditedFile) -> Self {
        let changes = file.edits.iter().flat_map(|edit| &edit.changes);
        let by_id: HashMap<ChangeId, &Change> =
            changes.map(|change| (change.id(), change)).collect();
        let lines = |change: &Change| {
            let outer =
                std::iter::successors(Some(change), |inner| by_id.get(&inner.within?).copied());
            let outermost = outer.last().unwrap_or(change);
            file.base.lines_of(&(outermost.start..outermost.end))
        };
        let own = |edit: &FileEdit| edit.changes.iter().map(lines).collect();
        Self(file.edits.iter().map(|edit| (edit.id, own(edit))).collect())
    }

    /// The 0-based lines of the base that an edit changes.
    pub fn lines(&self, edit: EditId) -> &[Range<usize>] {
        self.0.get(&edit).map_or(&[], Vec::as_slice)
    }

    /// Whether two edits change one line, or lines next to each other.
    pub fn touch(&self, one: EditId, other: EditId) -> bool {
        let Some((one, other)) = self.0.get(&one).zip(self.0.get(&other)) else {
            return false;
        };
        one.iter()
            .any(|a| other.iter().any(|b| a.start <= b.end && b.start <= a.end))
    }

    /// A tool's fix and a suppression stand on the edits that they touch. Where they touch none,
    /// any may have brought their finding about, and what a person or a model read is not known.
    pub fn real_basis(&self, edit: &FileEdit) -> Vec<EditId> {
        let mut touched = edit.basis.to_vec();
        touched.retain(|under| self.touch(edit.id, *under));
        let is_local = edit.plan.source == Source::Tool || edit.is_suppression();
        if is_local && !touched.is_empty() {
            touched
        } else {
            edit.basis.to_vec()
        }
    }
}

//! What became of one tool's findings between two versions of the code. `Checker::compare` runs the
//! tool on both, and each caller draws its own conclusions.

use std::{collections::HashSet, sync::Arc};

use super::matching::{self, Pairing, Side};
use crate::domain::edit::{Change, ChangeId, Composed, FileEdit};
use crate::domain::signal::{Findings, Kind, Signal};
use crate::domain::text::{RepoPath, Text};

pub enum ToolDelta {
    /// The tool gave no result before the edits, so it cannot judge them.
    NoBaseline(ToolError),
    /// It gave one before the edits, and none with them.
    Failed {
        before: Arc<Findings>,
        error: ToolError,
    },
    Ran {
        before: Arc<Findings>,
        after: Arc<Findings>,
    },
}

/// It reads on from the tool's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ToolError {
    #[error("is not installed")]
    NotInstalled,
    #[error("{0}")]
    Failed(String),
}

/// One file's findings: which are gone, which are kept, and which are new.
pub struct FileDelta<'a> {
    old: &'a [Arc<Signal>],
    now: &'a [Arc<Signal>],
    pairing: Pairing,
}

/// A file's text, and one tool's findings in it.
pub type Version<'a> = (&'a Text, &'a [Arc<Signal>]);

impl<'a> FileDelta<'a> {
    /// Across known edits. Where counting cannot tell two findings apart, one for which `stays`
    /// holds is the one that is kept.
    pub fn across_edits(
        (before, old): (&Composed, &'a [Arc<Signal>]),
        (after, now): (&Composed, &'a [Arc<Signal>]),
        stays: impl Fn(&Signal) -> bool,
    ) -> Self {
        let before = Side {
            file: before,
            signals: old,
        };
        let after = Side {
            file: after,
            signals: now,
        };
        let pairing = matching::pair(before, after, stays);
        Self { old, now, pairing }
    }

    /// Between two texts, however the one came of the other.
    pub fn between(path: &RepoPath, before: Version<'a>, after: Version<'a>) -> Self {
        let [old, new] = Composed::rewriting(path, before.0, after.0);
        Self::across_edits((&old, before.1), (&new, after.1), |_| false)
    }

    /// The finding that an old one is now, or `None` if it is gone.
    pub fn became(&self, old_index: usize) -> Option<&'a Arc<Signal>> {
        Some(&self.now[self.pairing.became[old_index]?])
    }

    /// Each old finding, with what it became.
    pub fn old_findings(&self) -> impl Iterator<Item = (&'a Arc<Signal>, Option<&'a Arc<Signal>>)> {
        self.old
            .iter()
            .enumerate()
            .map(|(index, old)| (old, self.became(index)))
    }

    pub fn new_findings(&self) -> impl Iterator<Item = &'a Arc<Signal>> {
        self.pairing.new.iter().map(|index| &self.now[*index])
    }

    /// Counting pairs a fixed target with any like finding. A tool's fix does not move code, so one
    /// that is neither in the target's place nor in what the fix wrote is a new finding, as the next
    /// `elif` is once the first has become an `if`.
    pub fn note_tool_fix(
        &mut self,
        old_index: usize,
        fix: &FileEdit,
        before: &Composed,
        after: &Composed,
    ) {
        let Some(index) = self.pairing.became[old_index] else {
            return;
        };
        let found = &self.now[index];
        let start = found.span.start;
        if found.kind == Kind::Format
            || before.anchor(self.old[old_index].span.start) == after.anchor(start)
        {
            return;
        }
        let own: HashSet<ChangeId> = fix.changes.iter().map(Change::id).collect();
        if !after
            .writers(&(start..start))
            .any(|change| own.contains(&change))
        {
            self.pairing.became[old_index] = None;
            self.pairing.new.push(index);
        }
    }
}

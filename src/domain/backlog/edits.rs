//! Every edit that has been proposed, and which signals it is for.

use std::{collections::HashMap, sync::Arc};

use super::lazy_fixes::LazyFixes;
use crate::domain::edit::FileEdit;
use crate::domain::id::EditId;
use crate::domain::signal::{Signal, SignalId};

#[derive(Clone, Default)]
pub struct Edits {
    pub(super) scanned: LazyFixes,
    added: HashMap<EditId, Arc<FileEdit>>,
    /// Each signal's edits, oldest first, after the one that came with the scan.
    attempts: HashMap<SignalId, Vec<EditId>>,
}

impl Edits {
    pub fn get(&self, id: EditId) -> Option<&Arc<FileEdit>> {
        self.added
            .get(&id)
            .or_else(|| self.scanned.already_made(id))
    }

    /// Whether a signal has edits besides the one that came with the scan.
    pub fn has_more_attempts(&self, signal: SignalId) -> bool {
        self.attempts.contains_key(&signal)
    }

    /// How many edits would first have to be made, to get this signal's own.
    pub fn cost_of(&self, signal: &Signal) -> usize {
        if signal.fix.is_none() {
            return 0;
        }
        self.scanned.unmade(&signal.path)
    }

    /// A signal's edits besides the one that came with the scan, oldest first.
    pub(super) fn later_attempts(&self, signal: SignalId) -> &[EditId] {
        self.attempts.get(&signal).map_or(&[], Vec::as_slice)
    }

    /// Makes an edit its targets' newest attempt.
    pub(super) fn add(&mut self, edit: Arc<FileEdit>) {
        for target in &edit.targets {
            let attempts = self.attempts.entry(target.id).or_default();
            attempts.retain(|id| *id != edit.id);
            attempts.push(edit.id);
        }
        self.added.insert(edit.id, edit);
    }
}

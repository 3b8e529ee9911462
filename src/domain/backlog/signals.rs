//! A backlog's signals. What a scan found is shared by every copy of the backlog.

use std::{collections::HashMap, sync::Arc};

use crate::domain::signal::{Signal, SignalId};

#[derive(Clone, Default)]
pub struct Signals {
    scanned: Arc<HashMap<SignalId, Arc<Signal>>>,
    added: HashMap<SignalId, Arc<Signal>>,
    /// Those that approved edits uncovered, in the order that they came.
    uncovered: Vec<SignalId>,
}

impl Signals {
    pub fn get(&self, id: SignalId) -> Option<&Arc<Signal>> {
        self.scanned.get(&id).or_else(|| self.added.get(&id))
    }

    /// The signals of the base that stored edits brought, and the scan did not.
    pub fn restored(&self) -> impl Iterator<Item = &Arc<Signal>> {
        self.added.values().filter(|signal| signal.basis.is_empty())
    }

    pub fn scanned_ids(&self) -> impl Iterator<Item = SignalId> {
        self.scanned.keys().copied()
    }

    pub(super) fn uncovered(&self) -> impl Iterator<Item = &Arc<Signal>> {
        self.uncovered.iter().filter_map(|id| self.get(*id))
    }

    pub(super) fn add_scanned(&mut self, signals: &[Arc<Signal>]) {
        let by_id = signals.iter().map(|signal| (signal.id, signal.clone()));
        Arc::make_mut(&mut self.scanned).extend(by_id);
    }

    /// Adds a signal of the base, or replaces it.
    pub(super) fn insert(&mut self, signal: &Arc<Signal>) {
        if !self.scanned.contains_key(&signal.id) {
            self.added.insert(signal.id, signal.clone());
        }
    }

    /// Adds a signal that an edit or a recheck brought, unless it is known.
    pub(super) fn add_if_new(&mut self, signal: &Arc<Signal>) {
        if self.get(signal.id).is_some() {
            return;
        }
        self.added.insert(signal.id, signal.clone());
        if !signal.basis.is_empty() {
            self.uncovered.push(signal.id);
        }
    }
}

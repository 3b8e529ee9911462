//! What the tools say of a file with its approved edits.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use crate::domain::edit::{Composed, FileEdit};
use crate::domain::id::Basis;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::RepoPath;

#[derive(Clone, Debug)]
pub struct Recheck {
    pub basis: Basis,
    pub composed: Composed,
    /// The findings in the composed text. One that the base had too keeps its id.
    pub present: BTreeMap<SignalId, Arc<Signal>>,
    /// Which of them are new.
    pub new: HashSet<SignalId>,
    /// The base's findings that are no longer there.
    pub gone: HashSet<SignalId>,
    /// Why the composed text no longer parses or compiles.
    pub broken: Option<String>,
}

impl Recheck {
    /// The findings, top to bottom.
    pub fn in_order(&self) -> Vec<&Arc<Signal>> {
        let mut signals: Vec<_> = self.present.values().collect();
        signals.sort_by_key(|signal| (signal.span.start, &signal.rule, &signal.message));
        signals
    }
}

#[derive(Clone, Default)]
pub struct Rechecks {
    latest: HashMap<RepoPath, Arc<Recheck>>,
    /// The files whose approvals have changed since their last recheck.
    touched: BTreeSet<RepoPath>,
}

impl Rechecks {
    pub fn get(&self, path: &RepoPath) -> Option<&Arc<Recheck>> {
        self.latest.get(path)
    }

    /// A signal as it stands in the latest recheck of its file.
    pub fn find(&self, signal: &Signal) -> Option<&Arc<Signal>> {
        let recheck = self.get(&signal.path)?;
        if recheck.broken.is_some() {
            return None;
        }
        recheck.present.get(&signal.id)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.latest.is_empty()
    }

    pub(super) fn is_gone(&self, signal: &Signal) -> bool {
        self.get(&signal.path)
            .is_some_and(|recheck| recheck.gone.contains(&signal.id))
    }

    pub(super) fn touched(&self) -> impl Iterator<Item = &RepoPath> {
        self.touched.iter()
    }

    pub(super) fn insert(&mut self, recheck: Arc<Recheck>) {
        let path = recheck.composed.path.clone();
        self.touched.remove(&path);
        self.latest.insert(path, recheck);
    }

    pub(super) fn edit_approved(&mut self, edit: &FileEdit) {
        self.touched.insert(edit.path.clone());
    }

    /// A recheck that included the edit no longer holds.
    pub(super) fn edit_withdrawn(&mut self, edit: &FileEdit) {
        self.touched.insert(edit.path.clone());
        let recheck = self.get(&edit.path);
        if recheck.is_some_and(|recheck| recheck.basis.contains(&edit.id)) {
            self.latest.remove(&edit.path);
        }
    }
}

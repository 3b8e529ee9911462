//! The fixes that came with a scan. Each becomes an edit only when it is first asked for, and all
//! copies of a backlog share them.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use parking_lot::{Mutex, MutexGuard};

use crate::domain::edit::{Composed, EditedFile, FileEdit, tool_fix};
use crate::domain::id::EditId;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::RepoPath;

#[derive(Clone, Default)]
pub struct LazyFixes {
    offers: Arc<HashMap<RepoPath, Arc<Offer>>>,
    /// The offered edits that have been made, by file and index among its fixes.
    made_in: Arc<Mutex<HashMap<EditId, (RepoPath, usize)>>>,
}

/// One file's signals that have a tool's fix.
struct Offer {
    base: EditedFile,
    signals: Vec<Arc<Signal>>,
    sorted: OnceLock<Option<Sorted>>,
}

struct Sorted {
    on: Composed,
    fixes: Vec<Shared>,
    /// Each signal's index in `fixes`, in the order of the ids.
    indices: Vec<(SignalId, usize)>,
}

/// The signals that have one fix in common.
struct Shared {
    signals: Box<[Arc<Signal>]>,
    edit: OnceLock<Option<Arc<FileEdit>>>,
}

impl Offer {
    fn sort(&self) -> Option<Sorted> {
        let mut fixes = Vec::new();
        let mut indices = Vec::new();
        for shared in tool_fix::sharing(&self.signals) {
            indices.extend(shared.iter().map(|(signal, _)| (signal.id, fixes.len())));
            fixes.push(Shared {
                signals: shared
                    .into_iter()
                    .map(|(signal, _)| signal.clone())
                    .collect(),
                edit: OnceLock::new(),
            });
        }
        indices.sort_unstable();
        let on = self.base.compose().ok()?;
        Some(Sorted { on, fixes, indices })
    }
}

impl LazyFixes {
    pub fn offer(&mut self, base: EditedFile, signals: Vec<Arc<Signal>>) {
        if !signals.is_empty() {
            let path = base.path.clone();
            let sorted = OnceLock::new();
            let offer = Offer {
                base,
                signals,
                sorted,
            };
            Arc::make_mut(&mut self.offers).insert(path, Arc::new(offer));
        }
    }

    /// An id does not tell its fix, so this may make all the edits of the file.
    pub fn offered(&self, path: &RepoPath, id: EditId) -> Option<&Arc<FileEdit>> {
        self.already_made(id).or_else(|| {
            let mut found = None;
            for index in 0..self.sorted(path)?.fixes.len() {
                let edit = self.made(path, index);
                found = found.or(edit.filter(|edit| edit.id == id));
            }
            found
        })
    }

    /// The edit that is a scanned signal's own fix.
    pub fn offered_for(&self, signal: &Signal) -> Option<EditId> {
        signal.fix.as_ref()?;
        let indices = &self.sorted(&signal.path)?.indices;
        let at = indices
            .binary_search_by_key(&signal.id, |(id, _)| *id)
            .ok()?;
        Some(self.made(&signal.path, indices[at].1)?.id)
    }

    /// How many fixes must be sorted before any edit of a file can be made.
    pub fn unmade(&self, path: &RepoPath) -> usize {
        let offer = self
            .offers
            .get(path)
            .filter(|offer| offer.sorted.get().is_none());
        offer.map_or(0, |offer| offer.signals.len())
    }

    fn made_in(&self) -> MutexGuard<'_, HashMap<EditId, (RepoPath, usize)>> {
        self.made_in.lock()
    }

    pub fn already_made(&self, id: EditId) -> Option<&Arc<FileEdit>> {
        let (path, index) = self.made_in().get(&id)?.clone();
        self.made(&path, index).filter(|edit| edit.id == id)
    }

    fn sorted(&self, path: &RepoPath) -> Option<&Sorted> {
        let offer = self.offers.get(path)?;
        offer.sorted.get_or_init(|| offer.sort()).as_ref()
    }

    fn made(&self, path: &RepoPath, index: usize) -> Option<&Arc<FileEdit>> {
        let sorted = self.sorted(path)?;
        let shared = sorted.fixes.get(index)?;
        let make = || {
            let edit = tool_fix::edits(&sorted.on, &shared.signals).pop()?;
            self.made_in().insert(edit.id, (path.clone(), index));
            Some(edit)
        };
        shared.edit.get_or_init(make).as_ref()
    }
}

//! How a deck keeps its signals and edits. What a scan found is shared by every copy of the deck,
//! and a file's tool fixes become edits only when one of them is first asked for.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
};

use crate::{
    edit::{EditId, FileEdit, Stack, tool_fix},
    signal::{Signal, SignalId},
    text::RepoPath,
};

#[derive(Clone, Default)]
pub struct Signals {
    scanned: Arc<HashMap<SignalId, Arc<Signal>>>,
    added: HashMap<SignalId, Arc<Signal>>,
}

impl Signals {
    pub fn get(&self, id: &SignalId) -> Option<&Arc<Signal>> {
        self.scanned.get(id).or_else(|| self.added.get(id))
    }

    pub fn contains_key(&self, id: &SignalId) -> bool {
        self.get(id).is_some()
    }

    /// Those that did not come with the scan.
    pub fn added(&self) -> impl Iterator<Item = &Arc<Signal>> {
        self.added.values()
    }

    pub fn insert(&mut self, signal: &Arc<Signal>) {
        if !self.scanned.contains_key(&signal.id) {
            self.added.insert(signal.id, signal.clone());
        }
    }

    pub fn add_scanned(&mut self, signals: &[Arc<Signal>]) {
        let by_id = signals.iter().map(|signal| (signal.id, signal.clone()));
        Arc::make_mut(&mut self.scanned).extend(by_id);
    }
}

#[derive(Clone, Default)]
pub struct Edits {
    added: HashMap<EditId, Arc<FileEdit>>,
    offers: Arc<HashMap<RepoPath, Arc<Offer>>>,
    /// The file of each offered edit that has been made.
    made_in: Arc<Mutex<HashMap<EditId, RepoPath>>>,
}

/// One file's signals that have a tool's fix.
struct Offer {
    base: Stack,
    signals: Vec<Arc<Signal>>,
    made: OnceLock<Made>,
}

/// Both are sorted by id.
struct Made {
    edits: Vec<Arc<FileEdit>>,
    by_signal: Vec<(SignalId, EditId)>,
}

impl Made {
    fn edit(&self, id: EditId) -> Option<&Arc<FileEdit>> {
        let at = self.edits.binary_search_by_key(&id, |edit| edit.id).ok()?;
        Some(&self.edits[at])
    }
}

impl Edits {
    pub fn get(&self, id: &EditId) -> Option<&Arc<FileEdit>> {
        self.added.get(id).or_else(|| {
            let path = self.made_in().get(id)?.clone();
            self.offered(&path, *id)
        })
    }

    pub fn insert(&mut self, edit: Arc<FileEdit>) {
        self.added.insert(edit.id, edit);
    }

    pub fn offer(&mut self, base: Stack, signals: Vec<Arc<Signal>>) {
        if !signals.is_empty() {
            let (path, made) = (base.path.clone(), OnceLock::new());
            let offer = Offer {
                base,
                signals,
                made,
            };
            Arc::make_mut(&mut self.offers).insert(path, Arc::new(offer));
        }
    }

    pub fn offered(&self, path: &RepoPath, id: EditId) -> Option<&Arc<FileEdit>> {
        self.made(path)?.edit(id)
    }

    /// The edit that is a scanned signal's own fix.
    pub fn offered_for(&self, signal: &Signal) -> Option<EditId> {
        let made = &signal
            .fix
            .as_ref()
            .and_then(|_| self.made(&signal.path))?
            .by_signal;
        let at = made.binary_search_by_key(&signal.id, |(id, _)| *id).ok()?;
        Some(made[at].1)
    }

    /// How many of a file's fixes are still to be made into edits.
    pub fn unmade(&self, path: &RepoPath) -> usize {
        let offer = self
            .offers
            .get(path)
            .filter(|offer| offer.made.get().is_none());
        offer.map_or(0, |offer| offer.signals.len())
    }

    fn made_in(&self) -> MutexGuard<'_, HashMap<EditId, RepoPath>> {
        self.made_in.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn made(&self, path: &RepoPath) -> Option<&Made> {
        let offer = self.offers.get(path)?;
        Some(offer.made.get_or_init(|| {
            let on = offer.base.compose();
            let mut edits = on.map_or(Vec::new(), |on| tool_fix::edits(&on, &offer.signals));
            edits.sort_by_key(|edit| edit.id);
            let mut by_signal: Vec<_> = edits
                .iter()
                .flat_map(|edit| edit.targets.iter().map(|target| (target.id, edit.id)))
                .collect();
            by_signal.sort();
            self.made_in()
                .extend(edits.iter().map(|edit| (edit.id, path.clone())));
            Made { edits, by_signal }
        }))
    }
}

//! How a backlog keeps its signals and edits. What a scan found is shared by every copy of the backlog,
//! and a tool's fix becomes an edit only when it is first asked for.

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
    /// The offered edits that have been made, by file and place among its fixes.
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
    /// Each signal's place in `fixes`, in the order of the ids.
    places: Vec<(SignalId, usize)>,
}

/// The signals that have one fix in common.
struct Shared {
    signals: Box<[Arc<Signal>]>,
    edit: OnceLock<Option<Arc<FileEdit>>>,
}

impl Offer {
    fn sort(&self) -> Option<Sorted> {
        let (mut fixes, mut places) = (Vec::new(), Vec::new());
        for shared in tool_fix::sharing(&self.signals) {
            places.extend(shared.iter().map(|(signal, _)| (signal.id, fixes.len())));
            fixes.push(Shared {
                signals: shared
                    .into_iter()
                    .map(|(signal, _)| signal.clone())
                    .collect(),
                edit: OnceLock::new(),
            });
        }
        places.sort_unstable();
        let on = self.base.compose().ok()?;
        Some(Sorted { on, fixes, places })
    }
}

impl Edits {
    pub fn get(&self, id: &EditId) -> Option<&Arc<FileEdit>> {
        self.added.get(id).or_else(|| self.already_made(*id))
    }

    pub fn insert(&mut self, edit: Arc<FileEdit>) {
        self.added.insert(edit.id, edit);
    }

    pub fn offer(&mut self, base: EditedFile, signals: Vec<Arc<Signal>>) {
        if !signals.is_empty() {
            let (path, sorted) = (base.path.clone(), OnceLock::new());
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
            let all = 0..self.sorted(path)?.fixes.len();
            all.filter_map(|place| self.made(path, place))
                .fold(None, |found, edit| {
                    found.or((edit.id == id).then_some(edit))
                })
        })
    }

    /// The edit that is a scanned signal's own fix.
    pub fn offered_for(&self, signal: &Signal) -> Option<EditId> {
        signal.fix.as_ref()?;
        let places = &self.sorted(&signal.path)?.places;
        let at = places
            .binary_search_by_key(&signal.id, |(id, _)| *id)
            .ok()?;
        Some(self.made(&signal.path, places[at].1)?.id)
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

    fn already_made(&self, id: EditId) -> Option<&Arc<FileEdit>> {
        let (path, place) = self.made_in().get(&id)?.clone();
        self.made(&path, place).filter(|edit| edit.id == id)
    }

    fn sorted(&self, path: &RepoPath) -> Option<&Sorted> {
        let offer = self.offers.get(path)?;
        offer.sorted.get_or_init(|| offer.sort()).as_ref()
    }

    fn made(&self, path: &RepoPath, place: usize) -> Option<&Arc<FileEdit>> {
        let sorted = self.sorted(path)?;
        let shared = sorted.fixes.get(place)?;
        let make = || {
            let edit = tool_fix::edits(&sorted.on, &shared.signals).pop()?;
            self.made_in().insert(edit.id, (path.clone(), place));
            Some(edit)
        };
        shared.edit.get_or_init(make).as_ref()
    }
}

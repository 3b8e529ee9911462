//! The fixes that came with a scan. Each becomes an edit only when it is first asked for, and all
//! copies of a backlog share them.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use crate::domain::edit::{Composed, EditedFile, FileEdit, tool_fix};
use crate::domain::id::EditId;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::RepoPath;

#[derive(Clone, Default)]
pub struct LazyFixes {
    /// A file has one more for each tool that ended late.
    offers: Arc<HashMap<RepoPath, Vec<Arc<Offer>>>>,
    /// The offered edits that have been made.
    made_in: Arc<Mutex<HashMap<EditId, (RepoPath, Place)>>>,
}

#[derive(Clone, Copy)]
struct Place {
    offer: u32,
    fix: u32,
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
    fn sorted(&self) -> Option<&Sorted> {
        self.sorted.get_or_init(|| self.sort()).as_ref()
    }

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
            let offers = Arc::make_mut(&mut self.offers).entry(path).or_default();
            offers.push(Arc::new(offer));
        }
    }

    /// An id does not tell its fix, so this may make all the edits of the file.
    pub fn offered(&self, path: &RepoPath, id: EditId) -> Option<&Arc<FileEdit>> {
        if let Some(edit) = self.already_made(id) {
            return Some(edit);
        }
        for (offer, sorted) in self.sorted(path) {
            for fix in 0..sorted.fixes.len() as u32 {
                self.made(path, Place { offer, fix });
            }
        }
        self.already_made(id)
    }

    /// The edit that is a scanned signal's own fix.
    pub fn offered_for(&self, signal: &Signal) -> Option<EditId> {
        signal.fix.as_ref()?;
        for (offer, Sorted { indices, .. }) in self.sorted(&signal.path) {
            if let Ok(at) = indices.binary_search_by_key(&signal.id, |(id, _)| *id) {
                let fix = indices[at].1 as u32;
                return Some(self.made(&signal.path, Place { offer, fix })?.id);
            }
        }
        None
    }

    /// How many fixes must be sorted before any edit of a file can be made.
    pub fn unmade(&self, path: &RepoPath) -> usize {
        let offers = self.offers.get(path).into_iter().flatten();
        let unsorted = offers.filter(|offer| offer.sorted.get().is_none());
        unsorted.map(|offer| offer.signals.len()).sum()
    }

    pub fn already_made(&self, id: EditId) -> Option<&Arc<FileEdit>> {
        let (path, place) = self.made_in.lock().get(&id)?.clone();
        self.made(&path, place).filter(|edit| edit.id == id)
    }

    fn sorted(&self, path: &RepoPath) -> impl Iterator<Item = (u32, &Sorted)> + use<'_> {
        let offers = self.offers.get(path).into_iter().flatten();
        (0..)
            .zip(offers)
            .filter_map(|(index, offer)| Some((index, offer.sorted()?)))
    }

    fn made(&self, path: &RepoPath, place: Place) -> Option<&Arc<FileEdit>> {
        let sorted = self.offers.get(path)?.get(place.offer as usize)?.sorted()?;
        let shared = sorted.fixes.get(place.fix as usize)?;
        let make = || {
            let edit = tool_fix::edits(&sorted.on, &shared.signals).pop()?;
            self.made_in.lock().insert(edit.id, (path.clone(), place));
            Some(edit)
        };
        shared.edit.get_or_init(make).as_ref()
    }
}

//! Packs edits into batches that one run of a tool can judge.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::case::Case;
use crate::domain::edit::{ClaimedRanges, Composed, Source};
use crate::domain::id::Basis;
use crate::domain::text::RepoPath;
use crate::domain::verdict::judge::FileTrial;
use crate::infra::scratch::Overlay;

/// Indices of cases. Those in one file have one basis and do not overlap.
pub type Batch = Vec<usize>;

#[derive(Default)]
struct Packing<'a> {
    batch: Batch,
    claims: ClaimedRanges,
    /// The signals that its edits aim at, and the functions that those of them not by a tool touch.
    aims: HashSet<crate::domain::signal::SignalId>,
    symbols: HashSet<&'a str>,
    closed: bool,
}

/// A batch that passes verifies all of its edits, so edits share one only where none can cover
/// for another: a tool's own fixes, and for project tools also edits inside different functions.
pub fn pack(cases: &[Case], indices: Vec<usize>, whole_project: bool) -> Vec<Batch> {
    let mut files: BTreeMap<(&RepoPath, &Basis), Vec<Packing>> = BTreeMap::new();
    let mut alone = Vec::new();
    for index in indices {
        let case = &cases[index];
        let edit = &cases[index].candidate.edit;
        if whole_project && case.far_reaching {
            alone.push(vec![index]);
            continue;
        }
        let by_tool = edit.plan.source == Source::Tool;
        let shares = !edit.runs_last && (by_tool || whole_project);
        let packings = files.entry((&edit.path, &edit.basis)).or_default();
        let fits = |packing: &Packing| {
            let apart = edit
                .targets
                .iter()
                .all(|t| !packing.aims.contains(&t.id) && !packing.symbols.contains(&*t.symbol));
            let same_kind =
                (cases[packing.batch[0]].candidate.edit.plan.source == Source::Tool) == by_tool;
            shares
                && !packing.closed
                && same_kind
                && apart
                && packing.claims.blockers(edit).is_empty()
        };
        let at = packings.iter().position(fits).unwrap_or(packings.len());
        if at == packings.len() {
            packings.push(Packing {
                closed: !shares,
                ..Packing::default()
            });
        }
        let packing = &mut packings[at];
        packing.batch.push(index);
        let _ = packing.claims.take(edit);
        packing
            .aims
            .extend(edit.targets.iter().map(|target| target.id));
        if !by_tool {
            packing
                .symbols
                .extend(edit.targets.iter().map(|target| &*target.symbol));
        }
    }
    let per_file = files.into_iter().flat_map(|((path, _), packings)| {
        packings
            .into_iter()
            .map(move |packing| (path, packing.batch))
    });
    if !whole_project {
        return per_file.map(|(_, batch)| batch).collect();
    }
    // One run sees the whole project, so it takes one batch from each file.
    let mut joined: Vec<Batch> = Vec::new();
    let mut taken: BTreeMap<&RepoPath, usize> = BTreeMap::new();
    for (path, batch) in per_file {
        let nth = taken.entry(path).or_default();
        joined.resize(joined.len().max(*nth + 1), Batch::new());
        joined[*nth].extend(batch);
        *nth += 1;
    }
    joined.extend(alone);
    joined
}

/// Each file of a batch, without its edits and with them.
pub fn files_of(batch: &[usize], cases: &[Case]) -> Result<Vec<FileTrial>> {
    let mut by_file: BTreeMap<&RepoPath, Vec<&Case>> = BTreeMap::new();
    for &index in batch.iter() {
        by_file
            .entry(&cases[index].candidate.edit.path)
            .or_default()
            .push(&cases[index]);
    }
    let trial = |cases: Vec<&Case>| {
        let edits: Vec<_> = cases
            .iter()
            .map(|case| case.candidate.edit.clone())
            .collect();
        Ok(FileTrial {
            before: Composed::clone(&cases[0].before),
            after: cases[0].candidate.under.with(edits.clone()).compose()?,
            edits,
        })
    };
    by_file.into_values().map(trial).collect()
}

/// The files without the edits on trial, and with them.
pub fn overlays<'a>(trials: impl IntoIterator<Item = &'a FileTrial>) -> [Overlay; 2] {
    let mut unedited = Overlay::new();
    let mut edited = Overlay::new();
    for FileTrial { before, after, .. } in trials {
        unedited.insert(before.path.clone(), before.text.clone());
        edited.insert(after.path.clone(), after.text.clone());
    }
    [unedited, edited]
}

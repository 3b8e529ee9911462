//! Which approved edits have to travel together.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    convert::Infallible,
    sync::Arc,
};

use itertools::Itertools;

use super::basis::Places;
use super::{Divider, Key};
use crate::domain::edit::{EditedFile, FileEdit, Source};
use crate::domain::escalation::{Files, changes};
use crate::domain::id::EditId;
use crate::domain::rules::Tag;
use crate::domain::text::{RepoPath, Text};
use crate::domain::triage::Selection;

/// Edits that cannot be parted.
#[derive(Clone, Debug)]
pub struct Unit {
    pub key: Key,
    pub edits: Vec<Arc<FileEdit>>,
}

impl Unit {
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.edits.iter().map(|edit| &edit.path)
    }
}

/// The units, and the edits that tidy up after those of several parts. Each part brings its own
/// clean-up, so these can wait. A sorter or a formatter that went first would take the lines of the
/// others from under them.
pub fn divide(files: &[EditedFile], divider: &Divider) -> (Vec<Unit>, Vec<Arc<FileEdit>>) {
    let edits: Vec<&Arc<FileEdit>> = files.iter().flat_map(|file| &file.edits).collect();
    let keys: HashMap<EditId, Key> = edits
        .iter()
        .map(|edit| (edit.id, divider.key(edit)))
        .collect();
    let mut sets = Sets::default();
    for (one, other) in needs(files) {
        sets.join(one, other);
    }
    let mut tidying = Vec::new();
    for file in files {
        let places = Places::of(file);
        for edit in &file.edits {
            let mut under = places.real_basis(edit);
            if edit.runs_last {
                let others = file.edits.iter().filter(|other| !other.runs_last);
                under.extend(
                    others
                        .map(|other| other.id)
                        .filter(|other| places.touch(edit.id, *other)),
                );
            }
            let tidies = edit.runs_last || edit.first_target().has(Tag::CleanUp);
            if edit.plan.source == Source::Tool
                && tidies
                && !under.iter().map(|id| keys.get(id)).all_equal()
            {
                tidying.push((edit, under));
                continue;
            }
            for under in under {
                sets.join(edit.id, under);
            }
        }
    }
    let mut waiting = Vec::new();
    // The last made first, since one that goes along needs those under it.
    for (edit, under) in tidying
        .into_iter()
        .sorted_by_key(|(edit, _)| Reverse(edit.basis.len()))
    {
        if sets.is_joined(edit.id) || under.iter().map(|id| sets.root(*id)).all_equal() {
            for under in under {
                sets.join(edit.id, under);
            }
        } else {
            waiting.push(edit.clone());
        }
    }

    let left_out: HashSet<EditId> = waiting.iter().map(|edit| edit.id).collect();
    let mut members: BTreeMap<EditId, Vec<Arc<FileEdit>>> = BTreeMap::new();
    for edit in edits
        .into_iter()
        .filter(|edit| !left_out.contains(&edit.id))
    {
        members
            .entry(sets.root(edit.id))
            .or_default()
            .push(edit.clone());
    }
    let mut units = Vec::new();
    for edits in members.into_values() {
        let first_made = edits.iter().filter(|edit| edit.basis.is_empty());
        let votes = first_made
            .map(|edit| (!edit.runs_last, &keys[&edit.id]))
            .counts();
        let commonest = votes
            .into_iter()
            .max_by_key(|((is_plain, key), number)| (*is_plain, *number, *key));
        let mut key = commonest
            .map_or(&keys[&edits[0].id], |((_, key), _)| key)
            .clone();
        let mut settings = edits.iter().filter_map(|edit| edit.plan.setting.as_ref());
        if let Some(setting) = settings.find(|setting| setting.adopts()) {
            key = Key::new("adopt", &setting.rules.join(" "));
        }
        units.push(Unit { key, edits });
    }
    units.sort_by_cached_key(|unit| unit.paths().min().cloned());
    (units, waiting)
}

/// The edits that a selection names, with all that they need and with their own follow-ups.
/// Those in `also` are taken whatever it says.
pub fn select(
    files: &[EditedFile],
    selection: &Selection,
    also: &HashSet<EditId>,
) -> Vec<EditedFile> {
    let edits: Vec<&Arc<FileEdit>> = files.iter().flat_map(|file| &file.edits).collect();
    let is_named = |edit: &FileEdit| {
        let path = edit.path.as_str();
        let of_setting = edit
            .plan
            .setting
            .iter()
            .flat_map(|s| s.rules.iter().chain(&s.codes));
        let own = edit.targets.iter().map(|target| &*target.rule);
        own.chain(of_setting.map(String::as_str))
            .any(|rule| selection.admits_place(rule, path))
    };
    let mut needed: HashMap<EditId, Vec<EditId>> = HashMap::new();
    for (one, other) in needs(files) {
        needed.entry(one).or_default().push(other);
    }
    let mut bases = HashMap::new();
    for file in files {
        let places = Places::of(file);
        bases.extend(
            file.edits
                .iter()
                .map(|edit| (edit.id, places.real_basis(edit))),
        );
    }
    let mut unvisited = Vec::new();
    for edit in &edits {
        needed.entry(edit.id).or_default().extend(&bases[&edit.id]);
        if is_named(edit) || also.contains(&edit.id) {
            unvisited.push(edit.id);
        }
    }
    let mut chosen = HashSet::new();
    while let Some(id) = unvisited.pop() {
        if chosen.insert(id) {
            unvisited.extend(needed.get(&id).into_iter().flatten());
        }
    }
    for edit in edits.iter().sorted_by_key(|edit| edit.basis.len()) {
        if !edit.basis.is_empty() && bases[&edit.id].iter().all(|id| chosen.contains(id)) {
            chosen.insert(edit.id);
        }
    }
    only(files, &chosen)
}

/// The files with these of their edits.
pub fn only(files: &[EditedFile], chosen: &HashSet<EditId>) -> Vec<EditedFile> {
    let mut files = files.to_vec();
    for file in &mut files {
        file.edits.retain(|edit| chosen.contains(&edit.id));
    }
    files.retain(|file| !file.edits.is_empty());
    files
}

/// Pairs of edits of which the first may not work without the second, besides its basis.
fn needs(files: &[EditedFile]) -> Vec<(EditId, EditId)> {
    let edits = || files.iter().flat_map(|file| &file.edits);
    let mut pairs = Vec::new();
    for config in edits() {
        let Some(setting) = config
            .plan
            .setting
            .as_ref()
            .filter(|setting| setting.adopts())
        else {
            continue;
        };
        for other in edits() {
            if other.targets.iter().any(|target| setting.is_about(target)) {
                pairs.push((config.id, other.id));
                // A comment for a rule that is off would itself be a finding.
                if other.is_suppression() {
                    pairs.push((other.id, config.id));
                }
            } else if let Some(sibling) = &other.plan.setting
                && sibling.adopts()
                && (&sibling.tool, &sibling.rules) == (&setting.tool, &setting.rules)
            {
                pairs.push((config.id, other.id));
            }
        }
    }
    pairs.extend(across_files(files));
    pairs
}

/// A tool's fix and a model's were verified alone. What a person or an agent wrote may lean on
/// what they wrote elsewhere, which a linter that reads one file at a time would not miss.
fn across_files(files: &[EditedFile]) -> Vec<(EditId, EditId)> {
    let mut written: BTreeMap<&RepoPath, (&Text, BTreeSet<EditId>)> = BTreeMap::new();
    let mut texts = BTreeMap::new();
    for file in files {
        let mut own = file.edits.clone();
        own.retain(|edit| {
            matches!(edit.plan.source, Source::User | Source::Agent)
                && !edit.is_suppression()
                && edit.plan.setting.is_none()
        });
        let mut ids: HashSet<EditId> = own.iter().map(|edit| edit.id).collect();
        ids.extend(own.iter().flat_map(|edit| edit.basis.iter()));
        if let [with_basis] = &only(std::slice::from_ref(file), &ids)[..]
            && let Ok(composed) = with_basis.compose()
        {
            texts.insert(file.path.clone(), composed.text);
            written.insert(
                &file.path,
                (&file.base, own.iter().map(|edit| edit.id).collect()),
            );
        }
    }
    let base = |path: &RepoPath| Ok::<_, Infallible>(written[path].0.clone());
    let Ok(all) = changes::between(&Files::default(), &Files::of(texts), base);
    let mut pairs = Vec::new();
    for (kept, other) in all.iter().cartesian_product(&all) {
        if kept.path != other.path && other.goes_with(kept) {
            let ids = written[&kept.path].1.iter().copied();
            pairs.extend(ids.cartesian_product(written[&other.path].1.iter().copied()));
        }
    }
    pairs
}

/// Edits that have been joined, each with one nearer to its set's root.
#[derive(Default)]
struct Sets {
    parents: HashMap<EditId, EditId>,
    roots: HashSet<EditId>,
}

impl Sets {
    fn root(&self, mut id: EditId) -> EditId {
        while let Some(parent) = self.parents.get(&id) {
            id = *parent;
        }
        id
    }

    fn join(&mut self, one: EditId, other: EditId) {
        let one = self.root(one);
        let other = self.root(other);
        if one != other {
            self.parents.insert(one.max(other), one.min(other));
            self.roots.insert(one.min(other));
        }
    }

    fn is_joined(&self, id: EditId) -> bool {
        self.parents.contains_key(&id) || self.roots.contains(&id)
    }
}

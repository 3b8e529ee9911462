//! Chooses the parts of a round, so that each passes the gate alone and all merge in any order.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::survey::Survey;
use super::{Other, Part, Request, Round, Standing, Waiting};
use crate::app::events::Events;
use crate::app::publish::gate::{self, Culprit, Gate, Target};
use crate::app::publish::push::Route;
use crate::app::publish::{Checked, Preview, Share, preview_if_any};
use crate::app::verify::final_check::{Cause, final_check};
use crate::app::workspace::Workspace;
use crate::domain::baseline;
use crate::domain::edit::EditedFile;
use crate::domain::id::EditId;
use crate::domain::split::units::{self, Unit};
use crate::domain::split::{Divider, Key, overlap};
use crate::domain::text::{RepoPath, list_some};
use crate::infra::scratch::Overlay;

const TOUCHES: &str = "an open pull request changes the same place; they go out once it is merged";
const DEPENDS: &str =
    "they fail the final check beside an open pull request; they go out once it is merged";
const ON_TOP: &str = "they tidy up after edits of several parts; they go out once those are merged";
const FULL: &str = "as many pull requests are open as may be; they go out as those are merged";
const CLOSED: &str = "their pull request was closed; reject them, or send them again with --reopen";
const UNPULLED: &str = "their pull request was merged; pull it into your branch";
const FAILS: &str =
    "they fail the final check without others; --drop-failing withdraws those that always do";

pub struct Planner<'a> {
    workspace: &'a Workspace,
    route: Route,
    survey: Survey,
    request: &'a Request,
    events: &'a Events,
    files: Vec<EditedFile>,
    /// The units that have no place yet.
    pool: Vec<Unit>,
    /// Those that fail the gate in their own part, each with an edit at fault.
    failed: Vec<(Unit, Culprit)>,
    parts: Vec<Part>,
    /// The files of the parts so far, merged.
    merged: Overlay,
    /// How many of the parts so far change each file.
    users: HashMap<RepoPath, usize>,
    waiting: BTreeMap<(String, &'static str), usize>,
}

/// What keeps some edits from being a part.
enum Obstacle {
    /// Those in these files have to wait, or all of them if no file is named.
    Wait(BTreeSet<RepoPath>, &'static str),
    Fails(Vec<Culprit>),
    NoChange,
}

impl<'a> Planner<'a> {
    pub fn new(
        workspace: &'a Workspace,
        route: Route,
        survey: Survey,
        request: &'a Request,
        events: &'a Events,
    ) -> Self {
        Self {
            workspace,
            route,
            survey,
            request,
            events,
            files: Vec::new(),
            pool: Vec::new(),
            failed: Vec::new(),
            parts: Vec::new(),
            merged: Overlay::new(),
            users: HashMap::new(),
            waiting: BTreeMap::new(),
        }
    }

    pub async fn plan(mut self, files: Vec<EditedFile>, divider: &Divider) -> Result<Round> {
        let base = &self.workspace.base;
        let dirty: Vec<_> = files
            .iter()
            .map(|file| &file.path)
            .filter(|path| base.uncommitted.contains(path))
            .collect();
        if !dirty.is_empty() {
            bail!(
                "the edits build on uncommitted work in {}; commit it first",
                list_some(dirty, 5)
            );
        }
        let (pool, on_top) = units::divide(&files, divider);
        self.pool = pool;
        self.files = files;
        for edit in on_top {
            *self
                .waiting
                .entry((divider.key(&edit).label, ON_TOP))
                .or_default() += 1;
        }
        self.hold_what_has_ended();
        self.update_open_parts().await?;
        self.open_new_parts().await?;
        Ok(self.into_round())
    }

    fn wait(&mut self, reason: &'static str, waits: impl Fn(&Unit) -> bool) {
        for unit in self.pool.extract_if(.., |unit| waits(unit)) {
            *self.waiting.entry((unit.key.label, reason)).or_default() += unit.edits.len();
        }
    }

    /// A merged branch that is not in `HEAD` yet keeps its files to itself, as an open one would.
    fn hold_what_has_ended(&mut self) {
        let mut closed_edits = HashSet::new();
        let mut closed_files = HashSet::new();
        let mut merged_edits = HashSet::new();
        for (name, earlier) in &self.survey.branches {
            match earlier.standing {
                Standing::Merged => merged_edits.extend(earlier.edits.iter().copied()),
                Standing::Closed if !self.request.reopen => {
                    closed_edits.extend(earlier.edits.iter().copied());
                    let slug = self.survey.slug_of(name);
                    closed_files.extend(
                        earlier
                            .files
                            .iter()
                            .map(|file| (slug.to_owned(), file.clone())),
                    );
                }
                _ => {}
            }
        }
        // What was sent again stays in its new pull request.
        for (name, earlier) in self
            .survey
            .branches
            .iter()
            .filter(|(_, earlier)| earlier.is_open())
        {
            closed_edits.retain(|id| !earlier.edits.contains(id));
            let slug = self.survey.slug_of(name);
            closed_files.retain(|(own, file)| own != slug || !earlier.files.contains(file));
        }
        let holds = |unit: &Unit, ids: &HashSet<EditId>| {
            unit.edits.iter().any(|edit| ids.contains(&edit.id))
        };
        self.wait(CLOSED, |unit| {
            holds(unit, &closed_edits)
                || unit
                    .paths()
                    .any(|path| closed_files.contains(&(unit.key.slug.clone(), path.clone())))
        });
        let unpulled = self.pool.iter().filter(|unit| holds(unit, &merged_edits));
        let unpulled: HashSet<RepoPath> = unpulled.flat_map(Unit::paths).cloned().collect();
        self.wait(UNPULLED, |unit| holds(unit, &merged_edits));
        self.wait(TOUCHES, |unit| {
            unit.paths().any(|path| unpulled.contains(path))
        });
    }

    /// Each keeps its files, and takes in what has been approved for it since.
    async fn update_open_parts(&mut self) -> Result<()> {
        let together = Key::together();
        let mut open = Vec::new();
        for (name, earlier) in &self.survey.branches {
            if earlier.standing != Standing::Open {
                continue;
            }
            let slug = self.survey.slug_of(name);
            if slug == together.slug {
                for unit in &mut self.pool {
                    if unit.paths().any(|path| earlier.files.contains(path)) {
                        unit.key = together.clone();
                    }
                }
            }
            open.push((name.clone(), slug.to_owned()));
        }
        for (name, slug) in open {
            if let Some(unit) = self.pool.iter().find(|unit| unit.key.slug == slug) {
                self.make_part(&unit.key.clone(), name).await?;
            }
        }
        Ok(())
    }

    async fn open_new_parts(&mut self) -> Result<()> {
        let urgency = |unit: &Unit| {
            let target = unit.edits[0].first_target();
            (target.kind, target.severity)
        };
        let mut keys: Vec<_> = self
            .pool
            .iter()
            .map(|unit| (urgency(unit), unit.key.clone()))
            .collect();
        keys.sort();
        for key in keys
            .into_iter()
            .map(|(_, key)| key)
            .unique_by(|key| key.slug.clone())
        {
            self.open_parts_for(&key).await?;
        }
        // A renamed function and its callers may lie in different parts.
        if self.failed.len() > 1 && self.has_room() {
            let key = Key::together();
            for (unit, _) in std::mem::take(&mut self.failed) {
                self.pool.push(Unit {
                    key: key.clone(),
                    ..unit
                });
            }
            self.open_parts_for(&key).await?;
        }
        self.wait(FULL, |_| true);
        Ok(())
    }

    fn has_room(&self) -> bool {
        let earlier = self
            .survey
            .branches
            .values()
            .filter(|earlier| earlier.is_open());
        let open = earlier.count() + self.parts.iter().filter(|part| !part.is_open).count();
        open < self
            .request
            .max_open
            .unwrap_or(self.workspace.config.pr.max_open.get())
    }

    async fn open_parts_for(&mut self, key: &Key) -> Result<()> {
        let mut number = 0;
        while self.has_room() && self.pool.iter().any(|unit| unit.key.slug == key.slug) {
            number = self
                .survey
                .next_number(self.workspace, &self.route, key, number + 1)
                .await?;
            self.hold_what_has_ended();
            if !self.make_part(key, self.survey.name(key, number)).await? {
                // All that is left lies in files that other branches have to themselves.
                self.wait(TOUCHES, |unit| unit.key.slug == key.slug);
            }
        }
        Ok(())
    }

    /// Whether any edit was left to make it of.
    async fn make_part(&mut self, key: &Key, branch: String) -> Result<bool> {
        loop {
            let chosen = self.choose(key, &branch);
            if chosen.is_empty() {
                return Ok(false);
            }
            let is_chosen = |unit: &Unit| chosen.contains(&unit.edits[0].id);
            self.events
                .phase(format!("Composing the part for {}", key.label), None);
            match self.try_part(key, &chosen).await? {
                Ok((checked, merged)) => {
                    self.pool.retain(|unit| !is_chosen(unit));
                    for (path, ..) in &checked.preview().files {
                        *self.users.entry(path.clone()).or_default() += 1;
                    }
                    self.merged = merged;
                    checked.warn_of_notes(self.events);
                    self.parts.push(Part {
                        is_open: self.survey.branches.contains_key(&branch),
                        branch,
                        checked,
                    });
                    return Ok(true);
                }
                Err(Obstacle::NoChange) => self.pool.retain(|unit| !is_chosen(unit)),
                Err(Obstacle::Wait(paths, reason)) => {
                    let is_there = |unit: &Unit| {
                        is_chosen(unit) && unit.paths().any(|path| paths.contains(path))
                    };
                    let is_placed = self.pool.iter().any(is_there);
                    self.wait(reason, |unit| {
                        is_there(unit) || is_chosen(unit) && !is_placed
                    });
                }
                Err(Obstacle::Fails(culprits)) => {
                    for culprit in culprits {
                        let has_it =
                            |unit: &Unit| unit.edits.iter().any(|edit| edit.id == culprit.edit.id);
                        if let Some(index) = self.pool.iter().position(has_it) {
                            self.failed.push((self.pool.remove(index), culprit));
                        }
                    }
                }
            }
        }
    }

    /// The edits for a branch: first those in the files that it has, and then others up to the cap.
    fn choose(&self, key: &Key, branch: &str) -> HashSet<EditId> {
        let no_files = BTreeSet::new();
        let own = self
            .survey
            .branches
            .get(branch)
            .map_or(&no_files, |earlier| &earlier.files);
        // A branch that has not been made again in this round may change anything in its files.
        let mut reserved = HashSet::new();
        for (name, earlier) in &self.survey.branches {
            if earlier.is_open()
                && name != branch
                && self.parts.iter().all(|part| part.branch != *name)
            {
                reserved.extend(&earlier.files);
            }
        }
        // Three changes of one file would have to be checked in every pair.
        let is_free = |path: &RepoPath| {
            *path == baseline::path()
                || (own.contains(path) || !reserved.contains(path))
                    && self.users.get(path).is_none_or(|users| *users < 2)
        };
        let mut units: Vec<&Unit> = self
            .pool
            .iter()
            .filter(|unit| unit.key.slug == key.slug)
            .collect();
        units.retain(|unit| unit.paths().all(is_free));
        units.sort_by_key(|unit| !unit.paths().any(|path| own.contains(path)));

        let config = &self.workspace.config.pr;
        let mut room = self
            .request
            .max_files
            .or(config.max_files.map(usize::from))
            .unwrap_or(usize::MAX);
        if self
            .workspace
            .checker
            .checkout
            .files
            .contains(&baseline::path())
        {
            room -= 1;
        }
        let mut paths: HashSet<&RepoPath> = HashSet::new();
        let mut chosen = HashSet::new();
        for unit in units {
            let more = unit
                .paths()
                .unique()
                .filter(|path| !paths.contains(path))
                .count();
            if paths.is_empty()
                || more == 0
                || paths.len() + more <= room
                || *key == Key::together()
            {
                paths.extend(unit.paths());
                chosen.extend(unit.edits.iter().map(|edit| edit.id));
            }
        }
        chosen
    }

    /// The checked part, and its files merged with those of the parts before it.
    async fn try_part(
        &self,
        key: &Key,
        chosen: &HashSet<EditId>,
    ) -> Result<Result<(Checked, Overlay), Obstacle>> {
        let workspace = self.workspace;
        let files = units::only(&self.files, chosen);
        let Some(preview) = preview_if_any(workspace, &files, &Share::Part(key.clone())).await?
        else {
            return Ok(Err(Obstacle::NoChange));
        };
        let merged = match self.merge(&preview) {
            Ok(merged) => merged,
            Err(paths) => return Ok(Err(Obstacle::Wait(paths, TOUCHES))),
        };
        let checked = gate::check(workspace, preview, Target::Commit, self.events).await?;
        if !checked.passes() && !self.request.push.force {
            let culprits = gate::culprits(workspace, &checked, self.events).await?;
            if culprits.is_empty() {
                bail!(checked.refusal(&[]));
            }
            return Ok(Err(Obstacle::Fails(culprits)));
        }
        if let Some(paths) = self.clashes(&checked, &merged).await? {
            return Ok(Err(Obstacle::Wait(paths, DEPENDS)));
        }
        Ok(Ok((checked, merged)))
    }

    /// The error has the files in which git would find a conflict.
    fn merge(&self, preview: &Preview) -> Result<Overlay, BTreeSet<RepoPath>> {
        let mut merged = self.merged.clone();
        let mut touching = BTreeSet::new();
        for (path, base, text) in &preview.files {
            let Some(theirs) = self.merged.get(path) else {
                merged.insert(path.clone(), text.clone());
                continue;
            };
            if *path != baseline::path() {
                match overlap::merge(base, theirs, text) {
                    Some(both) => drop(merged.insert(path.clone(), both)),
                    None => drop(touching.insert(path.clone())),
                }
                continue;
            }
            // A blank line parts the baseline's groups, so only two changes of one group touch.
            let ours = &preview.baseline;
            for other in self
                .parts
                .iter()
                .map(|part| &part.checked.preview().baseline)
            {
                if ours.added > 0 && other.removed > 0 || other.added > 0 {
                    return Err(BTreeSet::from([path.clone()]));
                }
                let shared = ours.groups.intersection(&other.groups);
                touching.extend(shared.filter_map(|[path, ..]| RepoPath::new(path).ok()));
            }
        }
        if touching.is_empty() {
            Ok(merged)
        } else {
            Err(touching)
        }
    }

    /// Where the tools object to all parts together, if they do and did not to each alone.
    async fn clashes(
        &self,
        checked: &Checked,
        merged: &Overlay,
    ) -> Result<Option<BTreeSet<RepoPath>>> {
        let all: Vec<&Checked> = self
            .parts
            .iter()
            .map(|part| &part.checked)
            .chain([checked])
            .collect();
        if self.parts.is_empty() || !all.iter().all(|checked| checked.passes()) {
            return Ok(None);
        }
        let gate = Gate::open(self.workspace, Target::Commit).await?;
        let edits: Vec<_> = all
            .iter()
            .flat_map(|checked| checked.preview().edits.iter().cloned())
            .collect();
        let checks = gate.checks(&edits).await?;
        let together = final_check(gate.checker(), &checks, merged, self.events).await?;
        let alone = all.iter().flat_map(|checked| &checked.check().new);
        let known: HashSet<_> = alone.map(|signal| (&signal.path, &signal.rule)).collect();
        let new = together
            .new
            .iter()
            .filter(|signal| !known.contains(&(&signal.path, &signal.rule)));
        let mut paths: BTreeSet<RepoPath> = new.map(|signal| signal.path.clone()).collect();
        if paths.is_empty() && together.faults.is_empty() {
            return Ok(None);
        }
        for fault in together.faults {
            if let Cause::File(path) | Cause::Edits(Some(path)) = fault.cause {
                paths.insert(path);
            }
        }
        Ok(Some(paths))
    }

    fn into_round(mut self) -> Round {
        let mut failing = Vec::new();
        for (unit, culprit) in self.failed {
            *self.waiting.entry((unit.key.label, FAILS)).or_default() += unit.edits.len();
            failing.push(culprit);
        }
        let mut others = Vec::new();
        for (name, earlier) in &self.survey.branches {
            let is_pushed = self.parts.iter().any(|part| part.branch == *name);
            if !is_pushed && (earlier.is_open() || self.survey.is_untold(name)) {
                others.push(Other {
                    branch: name.clone(),
                    url: earlier.url.clone(),
                    state: earlier.standing,
                });
            }
        }
        let mut waiting = Vec::new();
        for ((part, reason), edits) in self.waiting {
            let reason = reason.to_owned();
            waiting.push(Waiting {
                part,
                edits,
                reason,
            });
        }
        Round {
            parts: self.parts,
            others,
            waiting,
            failing,
            route: self.route,
            survey: self.survey,
        }
    }
}

//! Finds the edits that the final check fails with, by checking parts of them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    sync::Arc,
};

use anyhow::Result;

use super::Preview;
use super::final_text::finish;
use super::gate::{Culprit, Gate};
use crate::app::events::Events;
use crate::app::verify::final_check::{Cause, Fault, final_check};
use crate::app::workspace::Workspace;
use crate::domain::edit::{EditedFile, FileEdit};
use crate::domain::id::EditId;
use crate::domain::split::Places;
use crate::domain::text::{RepoPath, count};
use crate::domain::verdict::Verdict;

type Edits = Vec<Arc<FileEdit>>;

/// Adds groups of edits to those that pass, and halves a group that fails. An edit may pass only
/// with the follow-up that finishes it, so the two are parted last.
struct Search<'a> {
    places: &'a HashMap<RepoPath, Places>,
    kept: Edits,
    /// Each group is a list of edits with their follow-ups.
    untried: VecDeque<Vec<Edits>>,
    on_trial: Vec<Edits>,
    left_out: HashSet<EditId>,
}

impl<'a> Search<'a> {
    fn new(places: &'a HashMap<RepoPath, Places>, groups: impl IntoIterator<Item = Edits>) -> Self {
        let groups = groups.into_iter();
        Self {
            places,
            kept: Edits::new(),
            untried: groups.map(|edits| with_follow_ups(edits, places)).collect(),
            on_trial: Vec::new(),
            left_out: HashSet::new(),
        }
    }

    /// The edits to check next. A follow-up of an edit that was left out is left out too.
    fn next(&mut self) -> Option<Edits> {
        while let Some(mut group) = self.untried.pop_front() {
            for unit in &mut group {
                unit.retain(|edit| {
                    let basis = self.places[&edit.path].real_basis(edit);
                    let stands = basis.iter().all(|id| !self.left_out.contains(id));
                    if !stands {
                        self.left_out.insert(edit.id);
                    }
                    stands
                });
            }
            group.retain(|unit| !unit.is_empty());
            if !group.is_empty() {
                self.on_trial = group;
                let mut edits = [self.kept.clone(), self.on_trial.concat()].concat();
                edits.sort_by_key(|edit| edit.basis.len());
                return Some(edits);
            }
        }
        None
    }

    fn record(&mut self, fault: Option<&Fault>, culprits: &mut Vec<Culprit>) {
        let mut group = std::mem::take(&mut self.on_trial);
        let Some(fault) = fault else {
            return self.kept.extend(group.concat());
        };
        if let [unit] = &group[..] {
            if let [only] = &unit[..] {
                self.left_out.insert(only.id);
                return culprits.push(Culprit {
                    edit: only.clone(),
                    reason: fault.message.clone(),
                });
            }
            group = unit.iter().map(|edit| vec![edit.clone()]).collect();
            group.sort_by_key(|unit| unit[0].basis.len());
        }
        if !group.is_empty() {
            let later = group.split_off(group.len() / 2);
            self.untried.push_front(later);
            self.untried.push_front(group);
        }
    }
}

/// Puts each follow-up together with the edits under it that it touches.
fn with_follow_ups(edits: Edits, places: &HashMap<RepoPath, Places>) -> Vec<Edits> {
    let mut units: Vec<Edits> = Vec::new();
    let mut unit_of: HashMap<EditId, usize> = HashMap::new();
    for edit in edits {
        let mut unit = Edits::new();
        for under in edit.basis.iter() {
            if places[&edit.path].touch(edit.id, *under)
                && let Some(&index) = unit_of.get(under)
            {
                unit.append(&mut units[index]);
            }
        }
        unit.push(edit);
        unit_of.extend(unit.iter().map(|member| (member.id, units.len())));
        units.push(unit);
    }
    units.retain(|unit| !unit.is_empty());
    units
}

/// Whether this is the config edit that switches the fault's rule on. No fix is to blame then.
fn switches_on(edit: &FileEdit, fault: &Fault) -> bool {
    edit.plan.setting.as_ref().is_some_and(|setting| {
        setting.adopts() && setting.tool == fault.check && setting.codes.contains(&fault.rule)
    })
}

fn by_file(workspace: &Workspace, edits: Edits) -> Result<Vec<EditedFile>> {
    let mut files: BTreeMap<RepoPath, EditedFile> = BTreeMap::new();
    for edit in edits {
        let base = workspace.checker.checkout.base(&edit.path)?;
        let file = files.entry(edit.path.clone());
        let file = file.or_insert_with(|| EditedFile::bare(&edit.path, &base));
        file.edits.push(edit);
    }
    Ok(files.into_values().collect())
}

/// Faults that lie in one file are searched for in all those files at once, and then the others.
pub async fn find(
    workspace: &Workspace,
    gate: &Gate<'_>,
    preview: &Preview,
    faults: &[Fault],
    events: &Events,
) -> Result<Vec<Culprit>> {
    let mut trial = Trial {
        workspace,
        gate,
        preview,
        events,
        runs: 0,
    };
    let mut places = HashMap::new();
    for file in by_file(workspace, preview.edits.clone())? {
        places.insert(file.path.clone(), Places::of(&file));
    }
    let mut local = Vec::new();
    let mut global = Vec::new();
    let mut in_files = BTreeMap::new();
    let mut suspected = BTreeSet::new();
    let mut culprits: Vec<Culprit> = Vec::new();
    for fault in faults {
        if let Some(config) = preview.edits.iter().find(|edit| switches_on(edit, fault)) {
            if culprits.iter().all(|culprit| culprit.edit.id != config.id) {
                let next = "fix or suppress what is left of the rule, or put it in the baseline";
                culprits.push(Culprit {
                    edit: config.clone(),
                    reason: format!("{}; {next}", fault.message),
                });
            }
            continue;
        }
        match &fault.cause {
            Cause::File(path) if preview.files.iter().any(|(edited, ..)| edited == path) => {
                local.push(fault);
                in_files.entry(path).or_insert_with(|| {
                    let own = preview.edits.iter().filter(|edit| edit.path == *path);
                    Search::new(&places, [own.cloned().collect()])
                });
            }
            Cause::File(_) | Cause::Edits(None) => global.push(fault),
            Cause::Edits(Some(path)) => {
                global.push(fault);
                suspected.insert(path);
            }
            Cause::Setup => {}
        }
    }

    loop {
        let edits: Edits = in_files
            .values_mut()
            .filter_map(Search::next)
            .flatten()
            .collect();
        if edits.is_empty() {
            break;
        }
        let found = trial.run(edits, &local).await?;
        for (path, search) in &mut in_files {
            let own = found
                .iter()
                .find(|fault| fault.cause == Cause::File((*path).clone()));
            search.record(own, &mut culprits);
        }
    }

    if !global.is_empty() {
        let mut rest = preview.edits.clone();
        rest.retain(|edit| culprits.iter().all(|culprit| culprit.edit.id != edit.id));
        // Those whose verdict says so go last, so that one run can clear the others.
        let (failed, rest): (Edits, Edits) = rest.into_iter().partition(|edit| {
            let evidence = preview.evidence.get(&edit.id);
            evidence.is_some_and(|evidence| evidence.verdict == Verdict::Regressed)
                && preview
                    .edits
                    .iter()
                    .all(|other| !other.basis.contains(&edit.id))
        });
        let (likely, others): (Edits, Edits) = rest
            .into_iter()
            .partition(|edit| suspected.contains(&edit.path));
        let mut search = Search::new(&places, [others, likely, failed]);
        search.left_out = culprits.iter().map(|culprit| culprit.edit.id).collect();
        while let Some(edits) = search.next() {
            let found = trial.run(edits, &global).await?;
            search.record(found.first(), &mut culprits);
        }
    }
    Ok(culprits)
}

struct Trial<'a> {
    workspace: &'a Workspace,
    gate: &'a Gate<'a>,
    preview: &'a Preview,
    events: &'a Events,
    runs: usize,
}

impl Trial<'_> {
    /// Those of the known faults that these edits bring. Only the checks that showed them are run.
    async fn run(&mut self, edits: Edits, known: &[&Fault]) -> Result<Vec<Fault>> {
        self.runs += 1;
        let runs = count(self.runs, "check");
        self.events.phase(
            format!("Looking for the edits at fault ({runs} so far)"),
            None,
        );
        let edited_files = by_file(self.workspace, edits)?;
        let files = finish(self.workspace, &edited_files).await?.files;

        let mut checks = self.gate.checks(&self.preview.edits).await?;
        let has_failed = |name: &str| known.iter().any(|fault| fault.check == name);
        checks.tools.retain(|tool| has_failed(&tool.name));
        checks.commands.retain(|command| has_failed(&command.name));
        let quiet = self.events.without_progress();
        let mut faults = final_check(self.gate.checker(), &checks, &files, &quiet)
            .await?
            .faults;
        let is_known = |fault: &Fault| {
            known
                .iter()
                .any(|other| (&other.check, &other.rule) == (&fault.check, &fault.rule))
        };
        faults.retain(|fault| fault.cause != Cause::Setup && is_known(fault));
        Ok(faults)
    }
}

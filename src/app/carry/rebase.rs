//! Makes approved edits again, on their files as they are now.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Range,
    sync::Arc,
};

use anyhow::Result;
use itertools::Itertools;

use super::earlier::Versions;
use crate::app::checker::Checker;
use crate::app::workspace::{Displaced, Workspace};
use crate::domain::backlog::Backlog;
use crate::domain::edit::{
    Candidate, ClaimedRanges, Composed, Drift, EditedFile, FileEdit, Proposal, Source, tool_fix,
};
use crate::domain::id::EditId;
use crate::domain::signal::{Findings, Kind, Signal};
use crate::domain::split::Places;
use crate::domain::text::{Replacement, RepoPath, Text};
use crate::domain::verdict::matching;
use crate::infra::scratch::Overlay;

pub struct Moved {
    pub old: Arc<FileEdit>,
    /// What it did, for a person to read.
    pub diff: String,
    pub outcome: Rebased,
}

pub enum Rebased {
    Merged(Candidate),
    /// The file has the change already, or the tool no longer reports the finding.
    NotNeeded,
    NoEarlierVersion,
    Stuck(String),
}

impl Moved {
    pub fn candidate(&self) -> Option<&Candidate> {
        match &self.outcome {
            Rebased::Merged(candidate) => Some(candidate),
            _ => None,
        }
    }
}

/// A file as it is now, with the edits that are approved for it so far.
struct RebasedFile {
    edited: EditedFile,
    claims: ClaimedRanges,
}

/// What each tool says of some texts, by its name.
type Reports = HashMap<Arc<str>, Arc<Findings>>;

struct Rebasing<'a> {
    backlog: &'a Backlog,
    files: BTreeMap<RepoPath, RebasedFile>,
    successors: HashMap<EditId, EditId>,
    on_the_base: Reports,
}

/// `refused` are the edits that were merged once already, and failed.
pub async fn all(
    workspace: &Workspace,
    backlog: &Backlog,
    displaced: &Displaced,
    edits: &[Arc<FileEdit>],
    versions: &Versions,
    refused: &HashMap<EditId, String>,
) -> Result<Vec<Moved>> {
    let checker = &workspace.checker;
    let mut moved = Vec::new();
    let mut waiting = Vec::new();
    let mut files = BTreeMap::new();
    for edit in edits {
        let version = versions.get(&(edit.path.clone(), edit.base));
        let basis: Option<Vec<_>> = edit
            .basis
            .iter()
            .map(|id| displaced.stored.get(id).cloned())
            .collect();
        let (Some(version), Some(basis)) = (version, basis) else {
            let mut texts = edit
                .changes
                .iter()
                .map(|change| String::from_utf8_lossy(&change.text));
            let diff = texts.join("\n");
            moved.push(Moved {
                old: edit.clone(),
                diff,
                outcome: Rebased::NoEarlierVersion,
            });
            continue;
        };
        let path = &version.path;
        if !files.contains_key(path) {
            let bare = EditedFile::bare(path, &checker.checkout.base(path)?);
            let edited = backlog.approved_file(path).unwrap_or(bare).plain();
            let mut claims = ClaimedRanges::default();
            for approved in &edited.edits {
                let _ = claims.take(approved);
            }
            files.insert(path.clone(), RebasedFile { edited, claims });
        }
        let under = EditedFile::bare(&edit.path, &version.text).with(basis);
        waiting.push((
            path,
            Candidate {
                under,
                edit: edit.clone(),
            },
        ));
    }
    waiting.sort_by_key(|(_, old)| (old.edit.runs_last, old.edit.basis.len()));

    let bases = files
        .iter()
        .map(|(path, file)| (path.clone(), file.edited.base.clone()));
    let on_the_base = reports(checker, edits, &bases.collect()).await?;
    let mut rebasing = Rebasing {
        backlog,
        files,
        successors: HashMap::new(),
        on_the_base,
    };
    let mut on_the_edits = None;
    for (path, old) in waiting {
        let mut outcome = if let Some(reason) = refused.get(&old.edit.id) {
            Rebased::Stuck(reason.clone())
        } else if old.edit.runs_last && !old.edit.basis.is_empty() {
            // All other edits have been merged by now.
            if on_the_edits.is_none() {
                on_the_edits = Some(reports(checker, edits, &rebasing.texts()?).await?);
            }
            let edited = rebasing.files[path].edited.clone();
            rebasing.remake(
                &old,
                edited,
                on_the_edits.as_ref().unwrap_or(&rebasing.on_the_base),
            )?
        } else {
            rebasing.merge(checker, path, &old).await?
        };
        if matches!(outcome, Rebased::Stuck(_)) && displaced.delivered.contains(&old.edit.id) {
            let now = &rebasing.files[path].edited.base;
            if has_landed(&old, displaced, now) {
                outcome = Rebased::NotNeeded;
            }
        }
        let diff = old.diff(3)?;
        moved.push(Moved {
            outcome: rebasing.claim(&old.edit, outcome),
            old: old.edit,
            diff,
        });
    }
    Ok(moved)
}

/// Whether a file now has an edit's lines as they were delivered. Where other edits went along on
/// those lines, the edit alone no longer shows in them.
fn has_landed(old: &Candidate, displaced: &Displaced, now: &Text) -> bool {
    let base = &old.under.base;
    let went_along = |edit: &&Arc<FileEdit>| {
        (&edit.path, edit.base) == (&old.edit.path, old.edit.base)
            && displaced.delivered.contains(&edit.id)
    };
    let edits = displaced.approved.iter().filter(went_along).cloned();
    let file = EditedFile::bare(&old.edit.path, base).with(edits).plain();
    let Ok(delivered) = file.compose() else {
        return false;
    };
    let drift = Drift::between(base, &delivered.text);
    let is_there = |lines: &Range<usize>| {
        let first = drift.region(base.line_start(lines.start));
        let last = drift.region(base.line_start(lines.end.saturating_sub(1).max(lines.start)));
        let text = delivered.text.bytes().get(*first.start()..*last.end());
        let times = |file: &Text| Some(memchr::memmem::find_iter(file.bytes(), text?).count());
        text.is_some_and(|text| !text.is_empty()) && times(now) > times(base)
    };
    let places = Places::of(&file);
    let lines = places.lines(old.edit.id);
    !lines.is_empty() && lines.iter().all(is_there)
}

async fn reports(checker: &Checker, edits: &[Arc<FileEdit>], texts: &Overlay) -> Result<Reports> {
    let names: BTreeSet<&Arc<str>> = edits.iter().map(|edit| &edit.first_target().tool).collect();
    let mut reports = Reports::new();
    for name in names {
        if let Some(tool) = checker.any_tool(name).await?
            && let Ok(findings) = checker.check_one(tool, texts).await?
        {
            reports.insert(name.clone(), findings);
        }
    }
    Ok(reports)
}

impl Rebasing<'_> {
    fn texts(&self) -> Result<Overlay> {
        let mut texts = Overlay::new();
        for (path, file) in &self.files {
            texts.insert(path.clone(), file.edited.compose()?.text);
        }
        Ok(texts)
    }

    /// The file with what has become of the edits that this one was made on top of.
    fn basis_of(&self, path: &RepoPath, old: &FileEdit) -> EditedFile {
        let mut edited = self.files[path].edited.clone();
        let mut wanted = BTreeSet::new();
        for &id in old.basis.iter() {
            let id = self.backlog.decisions.successor(id).unwrap_or(id);
            wanted.insert(self.successors.get(&id).copied().unwrap_or(id));
        }
        for edit in edited.edits.iter().rev() {
            if wanted.contains(&edit.id) {
                wanted.extend(edit.basis.iter());
            }
        }
        edited.edits.retain(|edit| wanted.contains(&edit.id));
        edited
    }

    async fn merge(&self, checker: &Checker, path: &RepoPath, old: &Candidate) -> Result<Rebased> {
        let edit = &old.edit;
        let under = self.basis_of(path, &old.edit);
        if old.under.base.exists() && !under.base.exists() {
            return Ok(if edit.file.removes {
                Rebased::NotNeeded
            } else {
                Rebased::Stuck(format!("{path} is gone"))
            });
        }
        if edit.runs_last && self.on_the_base.contains_key(&edit.first_target().tool) {
            return self.remake(old, under, &self.on_the_base);
        }
        let before = old.under.compose()?;
        let now = under.compose()?;
        let drift = Drift::between(&before.text, &now.text);
        let exact = edit.replacements(&before).unwrap_or_default();
        let smallest =
            Replacement::between(&before.text, &Replacement::apply(&before.text, &exact));
        if drift.includes(&smallest) {
            return Ok(Rebased::NotNeeded);
        }

        let reported = self
            .on_the_base
            .get(&edit.first_target().tool)
            .map(|findings| findings.in_file(path));
        let mut targets = Vec::new();
        for target in &edit.targets {
            let moved = moved_to(target, &drift, &now);
            let fresh = if now.basis.is_empty() && target.tool == edit.first_target().tool {
                reported
            } else {
                None
            };
            let fresh = fresh.and_then(|fresh| Some(fresh[matching::find(&moved, fresh)?].clone()));
            targets.push(fresh.unwrap_or(Arc::new(moved)));
        }
        // A tool's fix takes along what it shares with other fixes, and a smaller edit would not.
        let parts = drift.carry(&exact).or_else(|| drift.carry(&smallest));
        if let Some(reported) = reported
            && (edit.plan.source == Source::Tool || parts.is_none())
            && is_gone(old, &drift, &now, reported, parts.is_some())
            && was_reported(checker, old, &before.text).await?
        {
            return Ok(Rebased::NotNeeded);
        }
        let Some(replacements) = parts.filter(|parts| !parts.is_empty() || edit.changes.is_empty())
        else {
            return Ok(match same_fix(edit, &before, &now, &targets) {
                Some(edit) => Rebased::Merged(Candidate { under, edit }),
                None => Rebased::Stuck("the same lines were changed".to_owned()),
            });
        };
        let proposal = Proposal {
            replacements,
            imports: edit.imports.clone(),
            runs_last: edit.runs_last,
            file: edit.file,
            ..Proposal::new(targets, edit.plan.clone())
        };
        Ok(Rebased::Merged(Candidate {
            edit: FileEdit::new(&now, proposal),
            under,
        }))
    }

    /// To approve a formatter's or a sorter's edit is to approve that it runs on the file.
    fn remake(&self, old: &Candidate, under: EditedFile, reports: &Reports) -> Result<Rebased> {
        let lead = old.edit.first_target();
        let Some(findings) = reports.get(&lead.tool) else {
            return Ok(Rebased::Stuck(format!("{} cannot be run here", lead.tool)));
        };
        let now = under.compose()?;
        let mut signals = Vec::new();
        for signal in findings
            .in_file(&under.path)
            .iter()
            .filter(|signal| signal.rule == lead.rule)
        {
            let id = if now.basis.is_empty() {
                signal.id
            } else {
                signal.id.uncovered()
            };
            signals.push(Arc::new(Signal {
                id,
                basis: now.basis.clone(),
                ..Signal::clone(signal)
            }));
        }
        Ok(match tool_fix::edits(&now, &signals).pop() {
            Some(edit) => Rebased::Merged(Candidate { under, edit }),
            None => Rebased::NotNeeded,
        })
    }

    fn claim(&mut self, old: &FileEdit, outcome: Rebased) -> Rebased {
        if let Rebased::Merged(Candidate { edit, .. }) = &outcome
            && let Some(file) = self.files.get_mut(&edit.path)
        {
            if !edit.runs_last && file.edited.edits.iter().all(|other| other.id != edit.id) {
                if file.claims.take(edit).is_err() {
                    return Rebased::Stuck("it overlaps another approved edit".to_owned());
                }
                file.edited.edits.push(edit.clone());
            }
            self.successors.insert(old.id, edit.id);
        }
        outcome
    }
}

/// The tool's fix of today for findings whose own lines are as they were. It differs from the old
/// one only elsewhere, as in the imports.
fn same_fix(
    old: &FileEdit,
    before: &Composed,
    now: &Composed,
    targets: &[Arc<Signal>],
) -> Option<Arc<FileEdit>> {
    let flagged = |text: &Text, signal: &Signal| text.lines(text.lines_of(&signal.span));
    let mut pairs = old.targets.iter().zip(targets);
    if !pairs.all(|(was, is)| flagged(&before.text, was) == flagged(&now.text, is)) {
        return None;
    }
    let [fresh] = &tool_fix::edits(now, targets)[..] else {
        return None;
    };
    let words = |edit: &FileEdit| {
        (
            edit.plan.source,
            edit.plan.safety,
            edit.plan.summary.clone(),
        )
    };
    (words(fresh) == words(old)).then(|| fresh.clone())
}

fn moved_to(target: &Signal, drift: &Drift, now: &Composed) -> Signal {
    let start = drift.offset(target.span.start);
    let mut moved = Signal {
        path: now.path.clone(),
        span: start..drift.offset(target.span.end).max(start),
        basis: now.basis.clone(),
        ..target.clone()
    };
    // A notebook's lines are counted within a cell.
    if target.cell.is_none() {
        moved.line = now.text.line_of(start) + 1;
    }
    moved
}

/// Whether the tool has nothing like the edit's findings in their place any more. Its report is of
/// the base, so it says that of a follow-up only if the edits under it are no longer there either.
fn is_gone(
    old: &Candidate,
    drift: &Drift,
    now: &Composed,
    reported: &[Arc<Signal>],
    merges: bool,
) -> bool {
    let is_there = |target: &Arc<Signal>| {
        let region = drift.region(target.span.start);
        reported.iter().any(|signal| {
            let is_near = region.contains(&signal.span.start)
                || signal.kind == Kind::Format
                || signal.cell.is_some();
            signal.rule == target.rule && (is_near || !merges && signal.id == target.id)
        })
    };
    now.basis.is_empty() && !old.edit.targets.iter().any(is_there)
}

/// A saved report can bring a rule that the project has not switched on. Then silence proves nothing.
async fn was_reported(checker: &Checker, old: &Candidate, text: &Text) -> Result<bool> {
    let lead = old.edit.first_target();
    let Some(tool) = checker.any_tool(&lead.tool).await? else {
        return Ok(false);
    };
    if !tool.checks_files_alone() {
        return Ok(true);
    }
    let earlier = Overlay::from([(lead.path.clone(), text.clone())]);
    let findings = checker.check_one(tool, &earlier).await?;
    Ok(findings.is_ok_and(|findings| {
        findings
            .in_file(&lead.path)
            .iter()
            .any(|signal| signal.rule == lead.rule)
    }))
}

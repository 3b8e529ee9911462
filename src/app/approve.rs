//! Approves in bulk: round after round, rechecking each file's composed text before it counts.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use anyhow::Result;

use crate::app::events::Events;
use crate::app::verify;
use crate::app::verify::compiled;
use crate::app::verify::recheck::recheck;
use crate::app::workspace::Workspace;
use crate::domain::backlog::{Backlog, Recheck, Record, Status};
use crate::domain::edit::{Candidate, ClaimedRanges, EditedFile, FileEdit, Source, tool_fix};
use crate::domain::id::EditId;
use crate::domain::rules::Tag;
use crate::domain::signal::{Kind, Safety, Signal, SignalId};
use crate::domain::text::{ContentId, RepoPath};
use crate::domain::verdict::{Evidence, Verdict};

/// As many passes as `ruff check --fix` allows itself.
const MAX_ROUNDS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// What verifies, with the safe follow-ups that verify too.
    Verified,
    /// The same, without what a model or an agent wrote and has a warning.
    Unwarned,
    /// What verifies, has no warning, and has a better proof than the tools alone.
    Proven,
    /// The tools' own safe fixes, unless a file stops parsing.
    Safe,
}

impl Policy {
    pub fn takes(self, edit: &FileEdit, evidence: &Evidence) -> bool {
        match self {
            // Which rules a project checks is for a person to say.
            _ if edit.plan.setting.is_some() => false,
            Policy::Verified => evidence.verdict == Verdict::Verified,
            Policy::Unwarned => evidence.verdict == Verdict::Verified && !evidence.warns_of(edit),
            Policy::Proven => evidence.proves(edit),
            Policy::Safe => true,
        }
    }
}

/// What a bulk approval came to. Nothing is decided until a backlog takes it in.
#[derive(Debug, Default)]
pub struct BulkApproval {
    pub approved: Vec<Arc<FileEdit>>,
    /// Edits that were held back because of what they do together with others, and why.
    pub held_back: Vec<(Arc<FileEdit>, String)>,
    /// The approvals that it takes back.
    withdrawn: Vec<Arc<FileEdit>>,
    evidence: Vec<(EditId, Evidence)>,
    pub(super) rechecks: Vec<Arc<Recheck>>,
}

impl BulkApproval {
    /// One step, so that one undo takes all of it back.
    pub fn apply(&self, backlog: &mut Backlog) -> Option<Record> {
        for edit in &self.approved {
            backlog.add_edit(edit.clone());
        }
        backlog.evidence.extend(self.evidence.iter().cloned());
        let record = backlog.exchange(&self.withdrawn, &self.approved);
        for recheck in &self.rechecks {
            backlog.set_recheck(recheck.clone());
        }
        record
    }
}

#[derive(Default)]
struct FileProgress {
    signals: Vec<Arc<Signal>>,
    /// After a failed round, how many edits the next may take.
    stride: Option<usize>,
    /// A project tool objected, and only a round of this file alone can show that it is to blame.
    solo: bool,
    rounds: usize,
    texts_seen: HashSet<ContentId>,
}

struct BulkApprover<'a> {
    workspace: &'a Workspace,
    backlog: Backlog,
    policy: Policy,
    chosen: HashSet<SignalId>,
    banned: HashSet<SignalId>,
    result: BulkApproval,
}

/// Withdraws these approvals, each for its reason. Follow-ups have to go with them, so the tools' own
/// are made again on what is left. `held_back` names all that is no longer approved.
pub async fn withdraw(
    workspace: &Workspace,
    mut backlog: Backlog,
    edits: &[(Arc<FileEdit>, String)],
    events: &Events,
) -> Result<BulkApproval> {
    let withdrawn = backlog.with_follow_ups(edits.iter().map(|(edit, _)| edit));
    backlog.exchange(&withdrawn, &[]);
    let banned: HashSet<SignalId> = edits
        .iter()
        .flat_map(|(edit, _)| &edit.targets)
        .map(|target| target.id)
        .collect();
    let mut follow_ups = withdrawn.clone();
    follow_ups.retain(|edit| !banned.contains(&edit.first_target().id));
    let by_tools = follow_ups
        .iter()
        .filter(|edit| edit.plan.source == Source::Tool);
    let signals: Vec<SignalId> = by_tools.map(|edit| edit.first_target().id).collect();
    let mut approval = BulkApproval::default();
    if !signals.is_empty() {
        approval = bulk_approve_except(
            workspace,
            backlog,
            &signals,
            banned,
            Policy::Verified,
            events,
        )
        .await?;
    }

    let again: HashSet<SignalId> = approval
        .approved
        .iter()
        .flat_map(|edit| &edit.targets)
        .map(|target| target.id)
        .collect();
    approval.held_back = edits.to_vec();
    for edit in follow_ups
        .into_iter()
        .filter(|edit| !again.contains(&edit.first_target().id))
    {
        approval.held_back.push((
            edit,
            "it was made on top of an edit that is left out".to_owned(),
        ));
    }
    for (edit, reason) in edits {
        let mut evidence = Evidence::default();
        evidence.downgrade(Verdict::Regressed, reason.clone());
        approval.evidence.push((edit.id, evidence));
    }
    approval.withdrawn = withdrawn;
    Ok(approval)
}

/// Works on a copy of the backlog.
pub async fn bulk_approve(
    workspace: &Workspace,
    backlog: Backlog,
    signals: &[SignalId],
    policy: Policy,
    events: &Events,
) -> Result<BulkApproval> {
    bulk_approve_except(workspace, backlog, signals, HashSet::new(), policy, events).await
}

async fn bulk_approve_except(
    workspace: &Workspace,
    backlog: Backlog,
    signals: &[SignalId],
    banned: HashSet<SignalId>,
    policy: Policy,
    events: &Events,
) -> Result<BulkApproval> {
    let mut files: BTreeMap<RepoPath, FileProgress> = BTreeMap::new();
    for signal in signals.iter().filter_map(|id| backlog.signal(*id)) {
        files
            .entry(signal.path.clone())
            .or_default()
            .signals
            .push(signal.clone());
    }
    let mut work = BulkApprover {
        workspace,
        backlog,
        policy,
        chosen: signals.iter().copied().collect(),
        banned,
        result: BulkApproval::default(),
    };
    refresh(workspace, &mut work.backlog).await?;
    let project_tools = workspace
        .checker
        .tools
        .iter()
        .any(|tool| !tool.checks_files_alone() && !tool.runs_tests() && tool.program.is_some());
    let mut active: BTreeSet<RepoPath> = files.keys().cloned().collect();
    while !active.is_empty() {
        let solo = active.iter().find(|path| files[*path].solo).cloned();
        let mut picks = work
            .pick(
                active
                    .iter()
                    .filter(|path| solo.as_ref().is_none_or(|solo| solo == *path))
                    .map(|path| (path, &files[path])),
                events,
            )
            .await?;
        picks.retain(|path, edits| !edits.is_empty() || !active.remove(path));
        if picks.is_empty() {
            continue;
        }
        events.phase(
            format!(
                "Checking the fixes together ({} approved so far)",
                work.result.approved.len()
            ),
            None,
        );
        let rechecks = work.recheck_picks(&picks).await?;
        let faults: HashMap<_, _> = rechecks
            .iter()
            .filter_map(|r| {
                Some((
                    r.composed.path.clone(),
                    work.fault(r, &files[&r.composed.path])?,
                ))
            })
            .collect();
        let several = picks.len() > 1;
        for recheck in rechecks {
            let path = &recheck.composed.path;
            let (Some(file), Some(edits)) = (files.get_mut(path), picks.remove(path)) else {
                continue;
            };
            match (faults.get(path), &edits[..]) {
                // What a project tool said of this file was said with the faulty files in place.
                (None, _) if project_tools && !faults.is_empty() => {}
                (None, _) => {
                    file.stride = file.stride.map(|stride| stride * 2);
                    file.solo = false;
                    file.rounds += 1;
                    file.texts_seen.insert(recheck.composed.text.id());
                    if file.rounds >= MAX_ROUNDS {
                        active.remove(path);
                    }
                    work.accept(edits, recheck);
                }
                (Some(_), _) if project_tools && several => file.solo = true,
                (Some(fault), [only]) => {
                    file.stride = None;
                    file.solo = false;
                    work.hold_back(only, fault);
                }
                (Some(fault), _) => match work.overlong(&recheck, &edits) {
                    Some(last) => work.hold_back(last, fault),
                    None => file.stride = Some(edits.len() / 2),
                },
            }
        }
    }
    work.result.rechecks = files
        .keys()
        .filter_map(|path| work.backlog.rechecks.get(path).cloned())
        .collect();
    Ok(work.result)
}

/// Rechecks the files whose approvals have changed.
pub async fn refresh(workspace: &Workspace, backlog: &mut Backlog) -> Result<()> {
    let paths = backlog.unchecked_paths();
    if !paths.is_empty() {
        for done in recheck(&workspace.checker, &backlog.approved_files(), &paths).await? {
            backlog.set_recheck(done);
        }
    }
    Ok(())
}

/// Gives a verdict to each of these edits that has none.
pub async fn verify_missing(
    workspace: &Workspace,
    backlog: &mut Backlog,
    edits: &[Arc<FileEdit>],
    events: &Events,
) -> Result<Vec<(EditId, Evidence)>> {
    let candidates = edits
        .iter()
        .filter(|edit| !backlog.evidence.contains_key(&edit.id))
        .filter_map(|edit| backlog.candidate(edit));
    let verdicts = verify::verify(workspace, candidates.collect(), events).await?;
    backlog.evidence.extend(verdicts.iter().cloned());
    Ok(verdicts)
}

type Picks = BTreeMap<RepoPath, Vec<Arc<FileEdit>>>;

impl BulkApprover<'_> {
    async fn pick(
        &mut self,
        files: impl Iterator<Item = (&RepoPath, &FileProgress)>,
        events: &Events,
    ) -> Result<Picks> {
        let offers = |(path, file): (&RepoPath, &FileProgress)| match self.policy {
            Policy::Safe => (path.clone(), file.stride, self.safe_fixes(path, file)),
            _ => (path.clone(), file.stride, self.open_edits(path, file)),
        };
        let mut offers: Vec<_> = files.map(offers).collect();
        if self.policy == Policy::Safe {
            for (_, _, edits) in &mut offers {
                self.hold_back_doubtful(edits).await?;
            }
        } else {
            let all: Vec<_> = offers
                .iter()
                .flat_map(|(.., edits)| edits.iter().cloned())
                .collect();
            self.result
                .evidence
                .extend(verify_missing(self.workspace, &mut self.backlog, &all, events).await?);
        }
        let mut picks = Picks::new();
        for (path, stride, mut edits) in offers {
            let mut claims = ClaimedRanges::default();
            let approved = self
                .backlog
                .approved_file(&path)
                .map(|edited| edited.plain().edits)
                .unwrap_or_default();
            for edit in &approved {
                // Approved edits never overlap each other.
                let _ = claims.take(edit);
            }
            let is_taken = |edit: &FileEdit| {
                self.backlog
                    .evidence
                    .get(&edit.id)
                    .is_some_and(|evidence| self.policy.takes(edit, evidence))
            };
            edits.retain(|edit| {
                (self.policy == Policy::Safe || is_taken(edit))
                    && (edit.runs_last || claims.take(edit).is_ok())
            });
            edits.truncate(stride.unwrap_or(usize::MAX));
            picks.insert(path, edits);
        }
        Ok(picks)
    }

    /// A compiler calls a fix safe that is so only for the code that it has built.
    async fn hold_back_doubtful(&mut self, edits: &mut Vec<Arc<FileEdit>>) -> Result<()> {
        for edit in std::mem::take(edits) {
            let mut doubt = None;
            if compiled::applies_to(&edit.path)
                && let Some(Candidate { under, .. }) = self.backlog.candidate(&edit)
            {
                let before = under.compose()?.text;
                let after = under.with([edit.clone()]).compose()?.text;
                doubt =
                    compiled::doubt(&self.workspace.checker, &edit.path, &before, &after).await?;
            }
            match doubt {
                Some(doubt) => self.hold_back(&edit, &doubt),
                None => edits.push(edit),
            }
        }
        Ok(())
    }

    fn is_free(&self, signal: &Signal) -> bool {
        !self.banned.contains(&signal.id) && self.backlog.status(signal.id) != Status::Rejected
    }

    /// The open edits of the chosen signals, and the safe fixes of what they uncovered.
    fn open_edits(&self, path: &RepoPath, file: &FileProgress) -> Vec<Arc<FileEdit>> {
        let recheck = if file.rounds > 0 {
            self.backlog.rechecks.get(path)
        } else {
            None
        };
        let uncovered = recheck.into_iter().flat_map(|r| {
            r.in_order()
                .into_iter()
                .filter(|s| r.new.contains(&s.id) && s.safety() == Some(Safety::Safe))
        });
        let open = file
            .signals
            .iter()
            .chain(uncovered)
            .filter(|s| self.is_free(s) && self.backlog.status(s.id) == Status::Open);
        self.backlog.current_edits(open.map(|signal| signal.id))
    }

    fn safe_fixes(&self, path: &RepoPath, file: &FileProgress) -> Vec<Arc<FileEdit>> {
        let backlog = &self.backlog;
        let runs_last = |s: &Signal| {
            backlog
                .current(s.id)
                .is_some_and(|edit| edit.runs_last && backlog.decisions.is_approved(edit))
        };
        let by_others = |s: &Signal| {
            backlog
                .current(s.id)
                .is_some_and(|edit| edit.plan.source != Source::Tool)
        };
        let wanted = |s: &&Arc<Signal>| {
            self.is_free(s) && backlog.offers_fix(s) && !runs_last(s) && !by_others(s)
        };
        let mut edits = Vec::new();
        if let Some(recheck) = backlog
            .rechecks
            .get(path)
            .filter(|recheck| recheck.broken.is_none())
        {
            let in_scope = |s: &&Arc<Signal>| {
                self.chosen.contains(&s.id)
                    || (recheck.new.contains(&s.id) && self.workspace.selection.admits(s))
            };
            edits = tool_fix::safe_pass(
                &recheck.composed,
                recheck
                    .in_order()
                    .into_iter()
                    .filter(in_scope)
                    .filter(wanted),
            );
        }
        // Signals that no recheck has seen: all of them at first, and those of a tool that is not here.
        let unseen = file
            .signals
            .iter()
            .filter(|s| backlog.rechecks.find(s).is_none() && backlog.status(s.id) == Status::Open)
            .filter(wanted);
        let mut unseen: Vec<_> = unseen.collect();
        unseen.sort_by_key(|signal| (signal.span.start, signal.kind == Kind::Format));
        if let Some(Ok(base)) = backlog
            .base(path)
            .map(|base| EditedFile::bare(path, base).compose())
        {
            edits.extend(tool_fix::safe_pass(&base, unseen));
        }
        edits
    }

    async fn recheck_picks(&self, picks: &Picks) -> Result<Vec<Arc<Recheck>>> {
        let mut edited_files: Vec<EditedFile> = self
            .backlog
            .approved_files()
            .into_iter()
            .filter(|edited| !picks.contains_key(&edited.path))
            .collect();
        edited_files.extend(picks.iter().filter_map(|(path, edits)| {
            Some(
                self.backlog
                    .approved_file(path)?
                    .with(edits.iter().cloned()),
            )
        }));
        recheck(
            &self.workspace.checker,
            &edited_files,
            &picks.keys().cloned().collect::<Vec<_>>(),
        )
        .await
    }

    fn fault(&self, recheck: &Recheck, file: &FileProgress) -> Option<String> {
        let earlier = self.backlog.rechecks.get(&recheck.composed.path);
        let unchanged = earlier.is_some_and(|earlier| earlier.basis == recheck.basis)
            || recheck.basis.is_empty();
        let unfixable = |recheck: &Recheck| {
            let new = recheck
                .in_order()
                .into_iter()
                .filter(|s| recheck.new.contains(&s.id) && s.safety() != Some(Safety::Safe));
            new.map(|signal| signal.describe()).collect::<Vec<_>>()
        };
        if unchanged {
            return None;
        }
        let went_in_a_circle = file.texts_seen.contains(&recheck.composed.text.id())
            && earlier.is_some_and(|e| e.composed.text != recheck.composed.text);
        let regression = || {
            let now = unfixable(recheck);
            let before = earlier
                .map(|earlier| unfixable(earlier))
                .unwrap_or_default();
            if self.policy == Policy::Safe || now.len() <= before.len() {
                return None;
            }
            let new = now.iter().find(|message| !before.contains(message))?;
            Some(format!("together with other edits it brings {new}"))
        };
        recheck
            .broken
            .clone()
            .or_else(|| {
                if went_in_a_circle {
                    Some("it undoes an earlier fix".to_owned())
                } else {
                    None
                }
            })
            .or_else(regression)
    }

    /// Where the first fault is a line that edits have made too long together, the last of them.
    fn overlong<'e>(
        &self,
        recheck: &Recheck,
        edits: &'e [Arc<FileEdit>],
    ) -> Option<&'e Arc<FileEdit>> {
        let earlier = self.backlog.rechecks.get(&recheck.composed.path);
        let mut brought = recheck.in_order().into_iter().filter(|s| {
            let known = earlier.is_some_and(|earlier| earlier.new.contains(&s.id));
            recheck.new.contains(&s.id) && !known && s.safety() != Some(Safety::Safe)
        });
        let applies = self.policy != Policy::Safe && recheck.broken.is_none();
        let first = brought.next().filter(|s| applies && s.has(Tag::OneLine))?;
        let text = &recheck.composed.text;
        let line = text.content(text.line_of(first.span.start));
        let writers: HashSet<_> = recheck.composed.writers(&line).collect();
        let wrote_it =
            |edit: &&Arc<FileEdit>| edit.changes.iter().any(|c| writers.contains(&c.id()));
        edits.iter().rfind(wrote_it)
    }

    fn hold_back(&mut self, edit: &Arc<FileEdit>, fault: &str) {
        self.banned
            .extend(edit.targets.iter().map(|target| target.id));
        self.result.held_back.push((edit.clone(), fault.to_owned()));
    }

    fn accept(&mut self, edits: Vec<Arc<FileEdit>>, recheck: Arc<Recheck>) {
        for edit in edits.iter() {
            self.backlog.add_edit(edit.clone());
        }
        self.backlog.approve_all(&edits);
        self.backlog.set_recheck(recheck);
        self.result.approved.extend(edits);
    }
}

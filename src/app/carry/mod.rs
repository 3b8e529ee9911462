//! Carries approvals across to files that have changed, and keeps a list of those that it cannot.

mod earlier;
mod rebase;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use anyhow::Result;

use crate::app::events::{Event, Events};
use crate::app::verify;
use crate::app::workspace::{Displaced, Workspace};
use crate::domain::backlog::{Backlog, Record, Status};
use crate::domain::edit::FileEdit;
use crate::domain::id::EditId;
use crate::domain::text::{count, list_some};
use crate::infra::store::LeftBehind;
use rebase::{Moved, Rebased};

/// What became of the approvals whose files have changed. None of it is stored until `save`.
#[derive(Default)]
pub struct Carried {
    record: Option<Record>,
    /// The new edits that have been delivered in their old form.
    delivered: Vec<EditId>,
    /// Merged edits that the tools now object to. They wait in the queue.
    reopened: Vec<Arc<FileEdit>>,
    left_behind: Vec<LeftBehind>,
    /// Whether the stored list differs from that one.
    has_changed: bool,
}

/// Whether `carry` would have to merge anything.
pub fn has_work(workspace: &Workspace, displaced: &Displaced) -> Result<bool> {
    let left_behind = workspace.store.left_behind()?;
    let tried: HashMap<_, _> = left_behind
        .iter()
        .map(|it| (it.edit, it.tried_on))
        .collect();
    for edit in &displaced.approved {
        let content = workspace.checker.checkout.base(&edit.path)?.id();
        if tried.get(&edit.id) != Some(&content) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Merges each displaced edit with its file's changes, verifies it again, and approves it in the backlog.
pub async fn carry(
    workspace: &Workspace,
    backlog: &mut Backlog,
    displaced: Displaced,
    events: &Events,
) -> Result<Carried> {
    let mut carried = Carried::default();
    let mut waiting = Vec::new();
    let mut known: HashMap<EditId, LeftBehind> = HashMap::new();
    for entry in workspace.store.left_behind()? {
        known.insert(entry.edit, entry);
    }
    for edit in &displaced.approved {
        let content = workspace.checker.checkout.base(&edit.path)?.id();
        match known.remove(&edit.id) {
            Some(entry) if entry.tried_on == content => carried.left_behind.push(entry),
            _ => waiting.push(edit.clone()),
        }
    }
    carried.has_changed = !known.is_empty() || !waiting.is_empty();
    if waiting.is_empty() {
        return Ok(carried);
    }

    events.phase("Carrying approvals across to the changed files", None);
    let files = earlier::versions(workspace, &waiting).await?;
    let earlier_verdicts = workspace.store.latest_evidence()?;
    let mut refused: HashMap<EditId, String> = HashMap::new();
    // An edit that now fails takes its place out from under its follow-ups, so they are merged again.
    let moved = loop {
        let moved = rebase::all(workspace, backlog, &displaced, &waiting, &files, &refused).await?;
        let candidates = moved.iter().filter_map(Moved::candidate).cloned().collect();
        let evidence = verify::verify_unknown(workspace, candidates, events).await?;
        let so_far = refused.len();
        for one in &moved {
            let Some(new) = one.candidate().map(|candidate| &candidate.edit) else {
                continue;
            };
            let had_failed = earlier_verdicts
                .get(&one.old.id)
                .is_some_and(|old| old.verdict.is_failure());
            let now = &evidence[&new.id];
            backlog.evidence.insert(new.id, now.clone());
            if now.verdict.is_failure() && !had_failed && !new.silences() {
                let reason = format!(
                    "it merges, but is now {}: {}",
                    now.verdict.label(),
                    now.summary()
                );
                refused.insert(one.old.id, reason);
                carried.reopened.push(new.clone());
            }
        }
        if refused.len() == so_far {
            break moved;
        }
    };
    carried.take_in(workspace, backlog, moved, &displaced.delivered, events)?;
    Ok(carried)
}

impl Carried {
    fn take_in(
        &mut self,
        workspace: &Workspace,
        backlog: &mut Backlog,
        moved: Vec<Moved>,
        delivered: &HashSet<EditId>,
        events: &Events,
    ) -> Result<()> {
        let checkout = &workspace.checker.checkout;
        let merged = moved
            .iter()
            .filter_map(Moved::candidate)
            .map(|candidate| &candidate.edit);
        for edit in self.reopened.iter().chain(merged) {
            backlog.add_file(&edit.path, &checkout.base(&edit.path)?, &[]);
            backlog.add_edit(edit.clone());
        }
        let mut successors = Vec::new();
        let mut needless = Vec::new();
        for Moved { old, diff, outcome } in moved {
            let was_delivered = delivered.contains(&old.id);
            let reason = match outcome {
                Rebased::Merged(candidate) => {
                    successors.push((old.id, Some(candidate.edit.id)));
                    if was_delivered {
                        self.delivered.push(candidate.edit.id);
                    }
                    continue;
                }
                Rebased::NotNeeded | Rebased::NoEarlierVersion if was_delivered => {
                    successors.push((old.id, None));
                    continue;
                }
                Rebased::NotNeeded => {
                    needless.push(old.label());
                    None
                }
                Rebased::NoEarlierVersion => Some(
                    "git no longer has the version of the file that it was made for".to_owned(),
                ),
                Rebased::Stuck(reason) => Some(reason),
            };
            // It stays approved, in case the file changes back.
            self.left_behind.push(LeftBehind {
                edit: old.id,
                tried_on: checkout.base(&old.path)?.id(),
                signal: old.first_target().id,
                label: old.label(),
                path: old.path.clone(),
                reason,
                diff,
                is_told: false,
            });
        }
        let merged = successors.iter().filter(|(_, new)| new.is_some()).count();
        if merged > 0 {
            let edits = count(merged, "approved edit");
            events.send(Event::Notice(format!(
                "{edits} carried across to files that have changed, and verified again"
            )));
        }
        if !needless.is_empty() {
            let edits = count(needless.len(), "approved edit");
            let names = list_some(&needless, 3);
            events.send(Event::Notice(format!(
                "{edits} no longer needed, since the finding is gone: {names}"
            )));
        }
        self.record = backlog.carry(successors);
        Ok(())
    }

    /// The approved edits that could not be carried, unless their finding has been decided anew.
    pub fn stranded(&self, backlog: &Backlog) -> Vec<LeftBehind> {
        let mut stranded = self.left_behind.clone();
        stranded
            .retain(|entry| entry.reason.is_some() && backlog.status(entry.signal) == Status::Open);
        stranded
    }

    /// Those of them that no workbench and no `fix` has told of.
    pub fn unreported(&self, backlog: &Backlog) -> Vec<LeftBehind> {
        let mut unreported = self.stranded(backlog);
        unreported.retain(|entry| !entry.is_told);
        unreported
    }

    pub fn warn(&self, backlog: &Backlog, events: &Events) {
        let unreported = self.unreported(backlog);
        if unreported.is_empty() {
            return;
        }
        let mut warning = format!(
            "{} left out, since the files changed after the approval; `fixdeck diff \
             --left-behind` shows each",
            count(unreported.len(), "approved edit")
        );
        for entry in unreported.iter().take(20) {
            warning += &format!(
                "\n  {}: {}",
                entry.label,
                entry.reason.as_deref().unwrap_or_default()
            );
        }
        events.warn(warning);
    }

    /// For whoever holds the lock on deciding.
    pub fn save(&self, workspace: &Workspace) -> Result<()> {
        let store = &workspace.store;
        if !self.has_changed {
            return Ok(());
        }
        store.save_edits(&self.reopened)?;
        store.set_left_behind(&self.left_behind)?;
        if let Some(record) = &self.record {
            store.append(record)?;
        }
        store.mark_delivered(self.delivered.iter().copied())?;
        workspace.remember_base()
    }

    /// Says once what was left behind, and notes the base that decisions are now made on.
    pub fn begin_deciding(
        &mut self,
        workspace: &Workspace,
        backlog: &Backlog,
        events: &Events,
    ) -> Result<()> {
        self.warn(backlog, events);
        for entry in &mut self.left_behind {
            self.has_changed |= !entry.is_told;
            entry.is_told = true;
        }
        self.save(workspace)?;
        workspace.remember_base()
    }
}

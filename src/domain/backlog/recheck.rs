//! What the tools say of a file with its approved edits, and the follow-ups that come of it.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use super::{Backlog, Status};
use crate::domain::edit::{Composed, EditedFile, FileEdit, Source, tool_fix};
use crate::domain::id::Basis;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::text::RepoPath;

#[derive(Clone, Debug)]
pub struct Recheck {
    pub basis: Basis,
    pub composed: Composed,
    /// The findings in the composed text. One that the base had too keeps its id.
    pub present: BTreeMap<SignalId, Arc<Signal>>,
    /// Which of them are new.
    pub new: HashSet<SignalId>,
    /// The base's findings that are no longer there.
    pub gone: HashSet<SignalId>,
    /// Why the composed text no longer parses or compiles.
    pub broken: Option<String>,
}

impl Recheck {
    /// The findings, top to bottom.
    pub fn in_order(&self) -> Vec<&Arc<Signal>> {
        let mut signals: Vec<_> = self.present.values().collect();
        signals.sort_by_key(|signal| (signal.span.start, &signal.rule, &signal.message));
        signals
    }
}

impl Backlog {
    pub fn recheck(&self, path: &RepoPath) -> Option<&Arc<Recheck>> {
        self.rechecks.get(path)
    }

    /// The files whose approved edits have not been checked together yet.
    pub fn unchecked_paths(&self) -> Vec<RepoPath> {
        let unchecked = |path: &&RepoPath| {
            let basis = self.plain_basis(path);
            !basis.is_empty()
                && self
                    .rechecks
                    .get(*path)
                    .is_none_or(|recheck| recheck.basis != basis)
        };
        self.touched.iter().filter(unchecked).cloned().collect()
    }

    fn plain_basis(&self, path: &RepoPath) -> Basis {
        let approved = self.approved.get(path).into_iter().flatten();
        approved
            .filter(|id| self.edits.get(id).is_some_and(|edit| !edit.runs_last))
            .copied()
            .collect()
    }

    /// Takes in a recheck, unless decisions have overtaken it. Open signals get the tool's fix for
    /// the composed text, where that is not the edit that they have.
    pub fn set_recheck(&mut self, recheck: Arc<Recheck>) {
        let path = recheck.composed.path.clone();
        if recheck.basis != self.plain_basis(&path) {
            return;
        }
        self.touched.remove(&path);
        self.rechecks.insert(path, recheck.clone());
        if recheck.broken.is_some() {
            return;
        }
        let signals = recheck.in_order();
        signals
            .iter()
            .filter(|signal| recheck.new.contains(&signal.id))
            .for_each(|signal| self.add_signal(signal));
        let open = |s: &&Arc<Signal>| {
            self.signals.contains_key(&s.id)
                && self.offers_fix(s)
                && self.status(s.id) == Status::Open
        };
        for fresh in tool_fix::edits(
            &recheck.composed,
            signals.into_iter().filter(open).collect::<Vec<_>>(),
        ) {
            let serves = |edit: &Arc<FileEdit>| {
                edit.plan.source != Source::Tool || edit.runs_last || edit.changes == fresh.changes
            };
            if !fresh
                .targets
                .iter()
                .all(|target| self.current(target.id).is_some_and(serves))
            {
                self.add_edit(fresh);
            }
        }
    }

    /// A finding in this file that its approved suppression does not silence.
    pub fn failed_suppression(&self, path: &RepoPath) -> Option<&Arc<Signal>> {
        let recheck = self.rechecks.get(path)?;
        let suppressions = recheck
            .basis
            .iter()
            .filter_map(|id| self.edit(*id))
            .filter(|edit| edit.is_suppression());
        suppressions
            .map(|edit| &edit.targets[0])
            .find(|target| recheck.present.contains_key(&target.id))
    }

    /// A signal as it stands in the latest recheck of its file.
    pub fn rechecked(&self, signal: &Signal) -> Option<&Arc<Signal>> {
        self.rechecks
            .get(&signal.path)
            .filter(|recheck| recheck.broken.is_none())?
            .present
            .get(&signal.id)
    }

    /// Where a new fix for a signal starts from: the base, unless approved edits uncovered the
    /// signal or came near it.
    pub fn fix_base(&self, signal: &Arc<Signal>) -> Option<(EditedFile, Arc<Signal>)> {
        const NEAR_LINES: usize = 15;
        let crowded = |now: &&Arc<Signal>| {
            self.rechecks.get(&signal.path).is_some_and(|recheck| {
                let text = &recheck.composed.text;
                let around = text.line_start(now.line.saturating_sub(NEAR_LINES))
                    ..text.line_start(now.line + NEAR_LINES);
                !signal.basis.is_empty() || recheck.composed.writers(&around).next().is_some()
            })
        };
        let on_top = self
            .rechecked(signal)
            .filter(|_| self.status(signal.id) != Status::Approved)
            .filter(crowded);
        let signal = on_top
            .or_else(|| {
                self.current(signal.id)?
                    .targets
                    .iter()
                    .find(|t| t.id == signal.id)
            })
            .unwrap_or(signal);
        self.fix_base_of(signal)
    }

    /// The approved edits of a signal's file and the signal on top of them, once they are rechecked.
    pub fn on_top(&self, signal: &Signal) -> Option<(EditedFile, Arc<Signal>)> {
        self.fix_base_of(
            self.rechecked(signal)
                .filter(|now| now.basis == self.plain_basis(&signal.path))?,
        )
    }

    fn fix_base_of(&self, signal: &Arc<Signal>) -> Option<(EditedFile, Arc<Signal>)> {
        let stack = self
            .stack(&signal.path, signal.basis.iter())
            .filter(|_| self.basis_approved(&signal.path, &signal.basis))?;
        Some((stack, signal.clone()))
    }
}

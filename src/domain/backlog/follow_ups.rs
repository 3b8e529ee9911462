//! What comes of approved edits: the findings that they uncover, and fixes made on top of them.

use std::sync::Arc;

use super::{Backlog, Recheck, Status};
use crate::domain::edit::{EditedFile, FileEdit, Source, tool_fix};
use crate::domain::id::Basis;
use crate::domain::signal::Signal;
use crate::domain::text::RepoPath;

impl Backlog {
    /// The uncovered signals that are there now, or that an approved edit fixes. Until its file is
    /// checked again, one is there if the edits that uncovered it are.
    pub fn follow_ups(&self) -> impl Iterator<Item = &Arc<Signal>> {
        let live = |signal: &&Arc<Signal>| {
            let expected = || {
                self.rechecks.get(&signal.path).is_none()
                    && self.decisions.basis_approved(&signal.path, &signal.basis)
            };
            self.rechecks.find(signal).is_some()
                || self.status(signal.id) == Status::Approved
                || expected()
        };
        self.signals.uncovered().filter(live)
    }

    /// The files whose approved edits have not been checked together yet.
    pub fn unchecked_paths(&self) -> Vec<RepoPath> {
        let unchecked = |path: &&RepoPath| {
            let basis = self.plain_basis(path);
            !basis.is_empty()
                && self
                    .rechecks
                    .get(path)
                    .is_none_or(|recheck| recheck.basis != basis)
        };
        self.rechecks.touched().filter(unchecked).cloned().collect()
    }

    fn plain_basis(&self, path: &RepoPath) -> Basis {
        let approved = self.decisions.approved_in(path);
        approved
            .filter(|id| self.edits.get(**id).is_some_and(|edit| !edit.runs_last))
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
        self.rechecks.insert(recheck.clone());
        if recheck.broken.is_some() {
            return;
        }
        let signals = recheck.in_order();
        for signal in &signals {
            if recheck.new.contains(&signal.id) {
                self.signals.add_if_new(signal);
            }
        }
        let open = |s: &&Arc<Signal>| {
            self.signals.get(s.id).is_some()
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

    /// Where a new fix for a signal starts from: the base, unless approved edits uncovered the
    /// signal or came near it.
    pub fn fix_base(&self, signal: &Arc<Signal>) -> Option<(EditedFile, Arc<Signal>)> {
        const NEAR_LINES: usize = 15;
        let crowded = |now: &Signal| {
            self.rechecks.get(&signal.path).is_some_and(|recheck| {
                let text = &recheck.composed.text;
                let around = text.line_start(now.line.saturating_sub(NEAR_LINES))
                    ..text.line_start(now.line + NEAR_LINES);
                !signal.basis.is_empty() || recheck.composed.writers(&around).next().is_some()
            })
        };
        if let Some(now) = self.rechecks.find(signal)
            && self.status(signal.id) != Status::Approved
            && crowded(now)
        {
            return self.fix_base_of(now);
        }
        let mut targets = self
            .current(signal.id)
            .into_iter()
            .flat_map(|edit| &edit.targets);
        let signal = targets
            .find(|target| target.id == signal.id)
            .unwrap_or(signal);
        self.fix_base_of(signal)
    }

    /// The approved edits of a signal's file and the signal on top of them, once they are rechecked.
    pub fn on_top(&self, signal: &Signal) -> Option<(EditedFile, Arc<Signal>)> {
        self.fix_base_of(
            self.rechecks
                .find(signal)
                .filter(|now| now.basis == self.plain_basis(&signal.path))?,
        )
    }

    fn fix_base_of(&self, signal: &Arc<Signal>) -> Option<(EditedFile, Arc<Signal>)> {
        if !self.decisions.basis_approved(&signal.path, &signal.basis) {
            return None;
        }
        let file = self.file_with(&signal.path, signal.basis.iter())?;
        Some((file, signal.clone()))
    }
}

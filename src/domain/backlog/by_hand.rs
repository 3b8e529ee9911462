//! Where an edit that the user makes starts from.

use std::sync::Arc;

use super::Backlog;
use crate::domain::edit::{Candidate, Composed, EditedFile, FileEdit, suppress};
use crate::domain::signal::Signal;
use crate::domain::text::{Replacement, Text};

/// A hand edit in the making.
pub struct Draft {
    pub on: Composed,
    pub targets: Vec<Arc<Signal>>,
    /// The text that editing starts from, and the 0-based line to start at.
    pub text: Text,
    pub line: usize,
}

impl Draft {
    /// Starts with an edit made already, at its change that is nearest to the signal.
    fn revising(candidate: &Candidate, signal: &Signal) -> Option<Self> {
        let (before, text) = candidate.texts().ok()?;
        let nearest = Replacement::between(&before, &text)
            .into_iter()
            .map(|part| before.line_of(part.range.start))
            .min_by_key(|line| line.abs_diff(signal.line - 1))
            .unwrap_or(0);
        Some(Self {
            on: candidate.under.compose().ok()?,
            targets: candidate.edit.targets.clone(),
            line: nearest + usize::from(!candidate.edit.imports.is_empty()),
            text,
        })
    }

    fn blank(file: &EditedFile, target: Arc<Signal>) -> Option<Self> {
        let on = file.compose().ok()?;
        Some(Self {
            text: on.text.clone(),
            on,
            line: target.line - 1,
            targets: vec![target],
        })
    }
}

impl Backlog {
    /// Starts from one of the signal's edits, or with none from the text that it is to be fixed on.
    pub fn draft(&self, signal: &Arc<Signal>, edit: Option<&Arc<FileEdit>>) -> Option<Draft> {
        if let Some(candidate) = edit.and_then(|edit| self.candidate(edit)) {
            return Draft::revising(&candidate, signal);
        }
        let (file, target) = self.fix_base(signal)?;
        Draft::blank(&file, target)
    }

    /// Starts from the approved edits, to resolve a conflict with them.
    pub fn draft_on_top(&self, signal: &Arc<Signal>) -> Option<Draft> {
        match self.on_top(signal) {
            Some((file, target)) => Draft::blank(&file, target),
            None => Draft::blank(&self.approved_file(&signal.path)?.plain(), signal.clone()),
        }
    }

    /// The edit that silences a finding with its tool's own comment, or why there can be none.
    pub fn suppression(
        &self,
        signal: &Arc<Signal>,
        reason: Option<&str>,
    ) -> Result<Arc<FileEdit>, String> {
        if let Some(cause) = signal.view_only() {
            return Err(cause.to_owned());
        }
        let (file, signal) = self
            .fix_base(signal)
            .ok_or("the finding is no longer there")?;
        let composed = file.compose().map_err(|conflict| conflict.to_string())?;
        suppress::edit(&composed, &signal, reason)
    }
}

//! An outcome as a backlog, for the user to step through and decide on.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::Session;
use crate::app::workspace::Workspace;
use crate::domain::backlog::{Backlog, Status};
use crate::domain::review::outcome::PipelineResult;
use crate::domain::review::{Note, NoteKind};
use crate::domain::signal::SignalId;
use crate::domain::signal::group::SignalGroup;
use crate::domain::text::{RepoPath, Text};

fn key(note: SignalId) -> String {
    format!("comment:{note}")
}

impl Session {
    pub fn checkout(&self) -> Result<&Arc<Workspace>> {
        self.workspace
            .as_ref()
            .context("the change was not checked out")
    }

    /// The notes, with the summary first and with the words that the user gave them before, and a
    /// backlog with their edits and the decisions so far.
    pub fn load_backlog(&self, outcome: &PipelineResult) -> Result<(Vec<Note>, Backlog)> {
        let workspace = self.checkout()?;
        let summary = outcome.description.as_ref().map_or_else(
            || outcome.for_posting().summary(),
            |description| description.editable(),
        );
        let mut notes = Vec::new();
        if !summary.is_empty() && outcome.idle.is_none() {
            let nowhere = RepoPath::new(&outcome.title()).map_err(anyhow::Error::msg)?;
            let note = Note::new(
                NoteKind::Summary,
                (&nowhere, &Text::absent()),
                1..=1,
                outcome.pipeline.name(),
                &outcome.title(),
                &summary,
            );
            notes.push(Note {
                placed: false,
                ..note
            });
        }
        notes.extend(outcome.notes.iter().cloned());
        let mut backlog = workspace.empty_backlog()?;
        for note in &mut notes {
            note.body = workspace
                .store
                .meta(&key(note.signal.id))?
                .unwrap_or_else(|| note.body.clone());
            backlog.add_file(
                note.path(),
                &workspace.checker.checkout.base(note.path())?,
                std::slice::from_ref(&note.signal),
            );
            if let Some(candidate) = &note.edit {
                backlog.add_edit(candidate.edit.clone());
            }
        }
        workspace.restore(&mut backlog, &[])?;
        backlog.groups = notes
            .iter()
            .map(|note| SignalGroup {
                signals: vec![note.signal.clone()],
            })
            .collect();
        workspace.remember_base()?;
        Ok((notes, backlog))
    }

    pub fn save_comment(&self, note: SignalId, message: &str) -> Result<()> {
        self.checkout()?.store.set_meta(&key(note), &message)
    }
}

/// The approved notes, each with the edit that was approved for it, if any.
pub fn approved(notes: &[Note], backlog: &Backlog) -> Vec<Note> {
    let with_edit = |note: &Note| {
        let edit = backlog
            .current(note.signal.id)
            .filter(|edit| backlog.decisions.is_approved(edit));
        Note {
            edit: edit.and_then(|edit| backlog.candidate(edit)),
            score: edit.and_then(|edit| backlog.scores.get(&edit.id)).cloned(),
            evidence: edit
                .and_then(|edit| backlog.evidence.get(&edit.id))
                .cloned(),
            ..note.clone()
        }
    };
    notes
        .iter()
        .filter(|note| backlog.status(note.signal.id) == Status::Approved)
        .map(with_edit)
        .collect()
}

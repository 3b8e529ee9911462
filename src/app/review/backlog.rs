//! An outcome as a deck, for the user to step through and decide on.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::Session;
use crate::app::workspace::Workspace;
use crate::domain::backlog::{Deck, Status};
use crate::domain::review::outcome::Outcome;
use crate::domain::review::{Note, Sort};
use crate::domain::signal::SignalId;
use crate::domain::text::{RepoPath, Text};
use crate::domain::triage::SignalGroup;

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
    /// deck with their edits and the decisions so far.
    pub fn deal(&self, outcome: &Outcome) -> Result<(Vec<Note>, Deck)> {
        let workspace = self.checkout()?;
        let summary = outcome
            .description
            .as_ref()
            .map_or_else(|| outcome.summary(), |description| description.editable());
        let mut notes = Vec::new();
        if !summary.is_empty() && outcome.idle.is_none() {
            let nowhere = RepoPath::new(&outcome.title()).map_err(anyhow::Error::msg)?;
            let note = Note::new(
                Sort::Summary,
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
        let mut deck = workspace.empty_deck()?;
        for note in &mut notes {
            note.body = workspace
                .store
                .meta(&key(note.signal.id))?
                .unwrap_or_else(|| note.body.clone());
            deck.add_file(
                note.path(),
                &workspace.checker.checkout.base(note.path())?,
                std::slice::from_ref(&note.signal),
            );
            note.edit
                .iter()
                .for_each(|candidate| deck.add_edit(candidate.edit.clone()));
        }
        workspace.restore(&mut deck, &[])?;
        deck.groups = notes
            .iter()
            .map(|note| SignalGroup {
                signals: vec![note.signal.clone()],
            })
            .collect();
        workspace.remember_base()?;
        Ok((notes, deck))
    }

    pub fn keep_words(&self, note: SignalId, words: &str) -> Result<()> {
        self.checkout()?.store.set_meta(&key(note), &words)
    }
}

/// The approved notes, each with the edit that was approved for it, if any.
pub fn approved(notes: &[Note], deck: &Deck) -> Vec<Note> {
    let with_edit = |note: &Note| {
        let edit = deck
            .current(note.signal.id)
            .filter(|edit| deck.is_approved(edit));
        Note {
            edit: edit.and_then(|edit| deck.candidate(edit)),
            score: edit.and_then(|edit| deck.scores.get(&edit.id)).cloned(),
            evidence: edit.and_then(|edit| deck.evidence.get(&edit.id)).cloned(),
            ..note.clone()
        }
    };
    notes
        .iter()
        .filter(|note| deck.status(note.signal.id) == Status::Approved)
        .map(with_edit)
        .collect()
}

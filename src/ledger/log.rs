//! Decisions as an append-only log. Undo and redo are entries too.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::{edit::EditId, signal::SignalId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    #[default]
    Pending,
    Approved,
    Rejected,
}

/// An approval is of one edit. A rejection is of the finding, so it outlives the file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Edit(EditId),
    Signal(SignalId),
}

/// All that one key press or one command decided.
pub type Step = Vec<(Subject, Decision)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Decide(Step),
    Undo,
    Redo,
}

/// The log, folded.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    decisions: HashMap<Subject, Decision>,
    /// For each step taken or taken back, the step that reverses it.
    undo: Vec<Step>,
    redo: Vec<Step>,
    seen: HashSet<EditId>,
}

impl Ledger {
    pub fn get(&self, subject: Subject) -> Decision {
        self.decisions.get(&subject).copied().unwrap_or_default()
    }

    pub fn has_seen(&self, edit: EditId) -> bool {
        self.seen.contains(&edit)
    }

    pub fn decided(&self) -> impl Iterator<Item = (Subject, Decision)> {
        self.decisions
            .iter()
            .map(|(subject, decision)| (*subject, *decision))
    }

    /// Returns what the entry changed, which is nothing for an undo with no step to take back.
    pub fn apply(&mut self, entry: &Entry) -> Step {
        let step = match entry {
            Entry::Decide(step) => {
                self.redo.clear();
                Some(step.clone())
            }
            Entry::Undo => self.undo.pop(),
            Entry::Redo => self.redo.pop(),
        };
        let Some(step) = step else { return Step::new() };
        let mut reverse: Step = step
            .iter()
            .map(|&(subject, decision)| (subject, self.set(subject, decision)))
            .collect();
        reverse.reverse();
        if *entry == Entry::Undo {
            &mut self.redo
        } else {
            &mut self.undo
        }
        .push(reverse);
        step
    }

    fn set(&mut self, subject: Subject, decision: Decision) -> Decision {
        if let Subject::Edit(edit) = subject {
            self.seen.insert(edit);
        }
        match decision {
            Decision::Pending => self.decisions.remove(&subject),
            _ => self.decisions.insert(subject, decision),
        }
        .unwrap_or_default()
    }
}

//! Decisions as an append-only log. Undo and redo are entries too.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::domain::edit::FileEdit;
use crate::domain::id::EditId;
use crate::domain::signal::SignalId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    #[default]
    Pending,
    Approved,
    Rejected,
}

/// An approval is of one edit, or of a review comment, which has none. A rejection is of the finding, so it outlives the file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Edit(EditId),
    Signal(SignalId),
    /// Approved while the finding is put off until later.
    Delay(SignalId),
}

/// All that one key press or one command decided.
pub type Step = Vec<(Subject, Decision)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEntry {
    Decide(Step),
    /// A rejection, with the user's reason for it.
    Explain(Step, String),
    Undo,
    Redo,
    /// Approved edits whose files have changed, each with the edit that takes its place, if one is
    /// needed. It is no step to undo: the steps before it now speak of the new edits.
    Carry(Vec<(EditId, Option<EditId>)>),
}

/// For each of some findings, the reason for its rejection, or none.
type Reasons = Vec<(SignalId, Option<Arc<str>>)>;

/// The log, folded.
#[derive(Clone, Debug, Default)]
pub struct DecisionLog {
    decisions: HashMap<Subject, Decision>,
    /// For each step taken or taken back, the step that reverses it.
    undo: Vec<(Step, Reasons)>,
    redo: Vec<(Step, Reasons)>,
    seen: HashSet<EditId>,
    successors: HashMap<EditId, Option<EditId>>,
    /// The reason given with each finding's latest rejection.
    reasons: HashMap<SignalId, Arc<str>>,
}

impl DecisionLog {
    pub fn get(&self, subject: Subject) -> Decision {
        self.decisions.get(&subject).copied().unwrap_or_default()
    }

    pub fn of_edit(&self, edit: &FileEdit) -> Decision {
        match self.get(Subject::Edit(edit.id)) {
            Decision::Pending
                if self.get(Subject::Signal(edit.first_target().id)) == Decision::Rejected =>
            {
                Decision::Rejected
            }
            decision => decision,
        }
    }

    pub fn has_seen(&self, edit: EditId) -> bool {
        self.seen.contains(&edit)
    }

    /// Returns what the entry changed, which is nothing for an undo with no step to take back.
    pub fn apply(&mut self, entry: &LogEntry) -> Step {
        let step = match entry {
            LogEntry::Decide(step) | LogEntry::Explain(step, _) => {
                self.redo.clear();
                Some((step.clone(), self.new_reasons(step, entry)))
            }
            LogEntry::Undo => self.undo.pop(),
            LogEntry::Redo => self.redo.pop(),
            LogEntry::Carry(successors) => return self.carry(successors),
        };
        let Some((step, reasons)) = step else {
            return Step::new();
        };
        let old_reasons = reasons
            .into_iter()
            .map(|(id, reason)| match reason {
                Some(reason) => (id, self.reasons.insert(id, reason)),
                None => (id, self.reasons.remove(&id)),
            })
            .collect();
        let mut reverse: Step = step
            .iter()
            .map(|&(subject, decision)| (subject, self.set(subject, decision)))
            .collect();
        reverse.reverse();
        if *entry == LogEntry::Undo {
            self.redo.push((reverse, old_reasons));
        } else {
            self.undo.push((reverse, old_reasons));
        }
        step
    }

    fn carry(&mut self, successors: &[(EditId, Option<EditId>)]) -> Step {
        let mut step = Step::new();
        for &(old, new) in successors {
            self.successors.insert(old, new);
            step.push((Subject::Edit(old), Decision::Pending));
        }
        for new in successors.iter().filter_map(|(_, new)| *new) {
            self.successors.remove(&new);
            step.push((Subject::Edit(new), Decision::Approved));
        }
        for &(subject, decision) in &step {
            self.set(subject, decision);
        }
        let renamed: HashMap<EditId, Option<EditId>> = successors.iter().copied().collect();
        for (earlier, _) in self.undo.iter_mut().chain(&mut self.redo) {
            for (subject, _) in earlier {
                if let Subject::Edit(id) = subject
                    && let Some(Some(new)) = renamed.get(id)
                {
                    *id = *new;
                }
            }
        }
        step
    }

    /// The edit that stands for this one now. `None` once its change is in the base.
    pub fn successor(&self, mut edit: EditId) -> Option<EditId> {
        while let Some(next) = self.successors.get(&edit) {
            edit = (*next)?;
        }
        Some(edit)
    }

    /// A rejection with no reason takes the place of an earlier one's.
    fn new_reasons(&self, step: &Step, entry: &LogEntry) -> Reasons {
        let reason = match entry {
            LogEntry::Explain(_, reason) => Some(Arc::from(reason.as_str())),
            _ => None,
        };
        let changes = |decided: &(Subject, Decision)| match decided {
            (Subject::Signal(id), Decision::Rejected)
                if reason.is_some() || self.reasons.contains_key(id) =>
            {
                Some((*id, reason.clone()))
            }
            _ => None,
        };
        step.iter().filter_map(changes).collect()
    }

    pub fn reason(&self, signal: SignalId) -> Option<&str> {
        if self.get(Subject::Signal(signal)) != Decision::Rejected {
            return None;
        }
        self.reasons.get(&signal).map(|reason| &**reason)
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

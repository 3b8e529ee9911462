//! What the user's decisions in this sitting say of how they want a rule fixed.

use super::{Backlog, LogEntry, Record, Status, Subject};
use crate::domain::edit::{Candidate, Source};
use crate::domain::id::EditId;
use crate::domain::signal::{Signal, SignalId};

const MAX_REASONS: usize = 3;

/// Oldest first. An undo leaves its entry here, so each is checked as it is read.
#[derive(Clone, Default)]
pub struct Taught {
    approved: Vec<EditId>,
    explained: Vec<SignalId>,
}

#[derive(Clone, Debug, Default)]
pub struct Lessons {
    /// The last approved fix that a model or the user wrote.
    pub example: Option<Candidate>,
    /// Why fixes were rejected, newest first.
    pub reasons: Vec<String>,
}

impl Taught {
    pub(super) fn note(&mut self, record: &Record) {
        for edit in &record.edits {
            if edit.plan.source != Source::Tool && !edit.is_suppression() {
                self.approved.push(edit.id);
            }
        }
        if let LogEntry::Explain(step, _) = &record.entry {
            for (subject, _) in step {
                if let Subject::Signal(id) = subject {
                    self.explained.push(*id);
                }
            }
        }
    }
}

impl Backlog {
    pub fn lessons(&self, signal: &Signal) -> Lessons {
        let is_alike = |other: &Signal| other.tool == signal.tool && other.rule == signal.rule;
        let mut edits = self.taught.approved.iter().filter_map(|id| self.edit(*id));
        let example =
            edits.rfind(|edit| is_alike(edit.first_target()) && self.decisions.is_approved(edit));
        let mut reasons = Vec::new();
        for id in self.taught.explained.iter().rev() {
            if reasons.len() < MAX_REASONS
                && self.signal(*id).is_some_and(|other| is_alike(other))
                && self.status(*id) == Status::Rejected
                && let Some(reason) = self.decisions.reason(*id).map(String::from)
                && !reasons.contains(&reason)
            {
                reasons.push(reason);
            }
        }
        Lessons {
            example: example.and_then(|edit| self.candidate(edit)),
            reasons,
        }
    }
}

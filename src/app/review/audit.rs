//! The audit of a change, alone or as a part of its review.

use anyhow::Result;

use super::Session;
use super::load::Origin;
use crate::app::audit;
use crate::app::events::Events;
use crate::domain::audit::{Audit, FileChange, Remark};
use crate::domain::review::command::Pipeline;
use crate::domain::review::diff::FileStatus;
use crate::domain::review::outcome::PipelineResult;
use crate::domain::review::{Note, NoteKind};
use crate::domain::text::{RepoPath, Text};

impl Session {
    pub async fn audit(&self, events: &Events) -> Result<Audit> {
        let checker = match (&self.workspace, self.tools_disabled) {
            (Some(workspace), None) => Ok(&workspace.checker),
            (_, reason) => Err(reason.unwrap_or("no tool was run")),
        };
        let mut audit = audit::audit(
            checker,
            &self.file_changes().await?,
            self.masker.clone(),
            events,
        )
        .await?;
        if !matches!(self.origin, Origin::Git { .. }) {
            for file in self.change.left_out.iter().filter(|file| file.pending) {
                audit
                    .unchecked
                    .push(format!("{} ({})", file.path, file.reason));
            }
        }
        Ok(audit)
    }

    /// From git this is every file, also those that a model is not shown: a change could mark any
    /// as generated.
    async fn file_changes(&self) -> Result<Vec<FileChange>> {
        let Origin::Git { repo, from, to, .. } = &self.origin else {
            let mut changes = Vec::new();
            for file in self.change.files.iter().chain(&self.change.gone) {
                let is_only_renamed =
                    file.diff.status != FileStatus::Deleted && !file.text.exists();
                if let Some(before) = file.before().filter(|_| !is_only_renamed) {
                    changes.push(FileChange {
                        path: file.path().clone(),
                        old_path: file.diff.old_path.as_ref().unwrap_or(file.path()).clone(),
                        before,
                        after: file.text.clone(),
                        is_whole: file.whole,
                    });
                }
            }
            return Ok(changes);
        };
        let mut changes = Vec::new();
        for [(old_path, before), (path, after)] in repo.changed_texts(from, &to.tree).await? {
            if self.paths.is_empty() || self.paths.is_match(path.as_str()) {
                changes.push(FileChange {
                    path,
                    old_path,
                    before,
                    after,
                    is_whole: true,
                });
            }
        }
        Ok(changes)
    }

    /// Adds what the change hides, and the tests that it weakens.
    pub(super) fn add_audit(&self, outcome: &mut PipelineResult, audit: &Audit) {
        for (label, remarks) in [
            ("hidden", &audit.hidden),
            ("weakened test", &audit.weakened_tests),
        ] {
            outcome
                .notes
                .extend(remarks.iter().map(|remark| self.note_of(label, remark)));
        }
    }

    fn text_of(&self, path: &RepoPath) -> Text {
        let shown = self.change.files.iter().find(|file| file.path() == path);
        shown.map_or_else(Text::absent, |file| file.text.clone())
    }

    fn note_of(&self, label: &str, remark: &Remark) -> Note {
        let text = self.text_of(&remark.path);
        let line = remark.line.min(text.line_count());
        let note = Note::new(
            NoteKind::Audit,
            (&remark.path, &text),
            line..=line,
            label,
            &remark.reason,
            "",
        );
        Note {
            placed: text.exists(),
            ..note
        }
    }

    /// The audit as a list of notes, to step through.
    pub(super) async fn audit_alone(&self, events: &Events) -> Result<PipelineResult> {
        let audit = self.audit(events).await?;
        let mut outcome = PipelineResult::new(Pipeline::Review);
        self.add_audit(&mut outcome, &audit);
        for signal in &audit.new {
            let note = Note::of(
                NoteKind::Finding,
                signal.clone(),
                signal.line..=signal.line,
                "",
            );
            outcome.notes.push(Note {
                placed: signal.cell.is_none() && self.text_of(&signal.path).exists(),
                ..note
            });
        }
        outcome.audit = Some(audit);
        Ok(outcome)
    }
}

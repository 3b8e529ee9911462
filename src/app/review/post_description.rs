//! Writes a description into the pull request's own text, or into a comment.

use anyhow::Result;

use super::Session;
use super::post_review::Posting;
use crate::domain::review::describe::{self, Description};
use crate::domain::review::outcome::{PipelineResult, short};
use crate::domain::review::{Note, NoteKind};
use crate::domain::text::markdown::{self, marker};
use crate::infra::forge::MAX_BODY;

impl Session {
    /// `by_hand` is the text as the user left it in the workbench, with its title on the first line.
    pub(super) async fn post_description(
        &self,
        outcome: &PipelineResult,
        by_hand: Option<&str>,
    ) -> Result<()> {
        let (forge, pull) = self.forge()?;
        let Some(description) = &outcome.description else {
            return Ok(());
        };
        if self.config.describe.inline_files {
            let notes = self.file_summaries(description);
            self.post_review(Posting::of(notes.iter().collect()), Note::line_fingerprints)
                .await?;
        }
        let (title, block) = by_hand.map_or_else(
            || (description.title.clone(), description.markdown()),
            describe::title_and_text,
        );
        let retitled = title != description.title;
        let title = self.masked(&if retitled {
            title
        } else {
            markdown::sanitize_title(&title)
        });
        if self.config.describe.as_comment {
            let block = by_hand.map_or_else(
                || outcome.markdown(&|_| false),
                |_| format!("## {}\n\n{block}", markdown::inline(&title)),
            );
            return self.keep_comment(outcome, self.masked(&block)).await;
        }
        // The author may have written more while the model was at work.
        let now = forge.pull(pull.number).await?;
        let old_title = now.title.unwrap_or_default();
        let old_body = now.body.unwrap_or_default();
        let filled = if block == description.markdown() {
            description
                .masked(&|text| self.masked(text))
                .fill_markers(&old_body)
        } else {
            None
        };
        let body = filled.unwrap_or_else(|| describe::with_block(&old_body, &self.masked(&block)));
        if body.chars().count() > MAX_BODY {
            return self
                .keep_comment(outcome, self.masked(&outcome.markdown(&|_| false)))
                .await;
        }
        let title = if (self.config.describe.title || retitled) && !title.is_empty() {
            describe::retitled(&old_title, &title)
        } else {
            old_title.clone()
        };
        if (&title, &body) != (&old_title, &old_body) {
            forge.update(pull.number, &title, &body).await?;
            if self.config.describe.update_notice {
                let notice = format!(
                    "{}\nThe description now covers {}.",
                    marker("updated", ""),
                    short(&pull.head.commit)
                );
                forge.comment(pull.number, &notice).await?;
            }
        }
        Ok(())
    }

    /// What changed in each file, for its first added line.
    fn file_summaries(&self, description: &Description) -> Vec<Note> {
        let mut notes = Vec::new();
        for walked in description
            .files
            .iter()
            .filter(|walked| !walked.change.is_empty())
        {
            if let Some(file) = self.change.file(&walked.path)
                && let Some((line, _)) = file.added().next()
            {
                let place = (file.path(), &file.text);
                notes.push(Note::new(
                    NoteKind::Summary,
                    place,
                    line..=line,
                    &walked.label,
                    &walked.change,
                    "",
                ));
            }
        }
        notes
    }
}

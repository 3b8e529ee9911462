//! Posts on a pull request. Posting twice updates what is there, and repeats nothing.

use std::{collections::HashSet, time::Duration};

use anyhow::{Context, Result};

use super::Session;
use crate::app::events::Events;
use crate::domain::id::digest;
use crate::domain::review::command::{Pipeline, PipelineRequest};
use crate::domain::review::labels::Labelling;
use crate::domain::review::outcome::{PipelineResult, short};
use crate::domain::review::{ChangedFile, Note, NoteKind, describe, render};
use crate::domain::text::count;
use crate::domain::text::markdown::{self, fenced, fitted, folded, marker, markers, paragraphs};
use crate::infra::config::review::Placement;
use crate::infra::forge::{Forge, Inline, MAX_BODY, PullRequest};

const PREPARING: &str = "preparing";
/// Marks what has been said on some lines.
const NOTE_MARKER: &str = "said";
/// More comments than this on one review would bury the diff. The rest go in its summary.
const MAX_INLINE: usize = 30;

/// The commit that our last review was of.
pub async fn last_reviewed(forge: &Forge, number: u64) -> Result<Option<String>> {
    let own = forge.own_comments(number).await?;
    let commit = own.iter().rev().find_map(|comment| {
        markers(&comment.body, Pipeline::Review.name())
            .first()
            .copied()
    });
    Ok(commit
        .filter(|commit| !commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .map(String::from))
}

/// The comment that says that we are at work. It goes when this is dropped, also by a signal, and
/// one that a killed process left goes when the next is posted.
struct Preparing<'a> {
    forge: &'a Forge,
    number: u64,
    id: u64,
}

impl Drop for Preparing<'_> {
    fn drop(&mut self) {
        let removal = tokio::time::timeout(
            Duration::from_secs(100),
            self.forge.delete_comment(self.number, self.id),
        );
        if let Ok(Err(error)) =
            tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(removal))
        {
            crate::infra::log::note(&format!(
                "the temporary comment stays until the next run: {error:#}"
            ));
        }
    }
}

impl Session {
    fn forge(&self) -> Result<(&Forge, &PullRequest)> {
        let (forge, pull) = self
            .pull
            .as_ref()
            .context("there is no pull request to post on; give its number or URL")?;
        forge.may_write().map(|()| (forge, pull))
    }

    /// The unattended form: says that it is at work, runs the pipeline, and posts the outcome.
    pub async fn run_and_publish(
        &self,
        request: &PipelineRequest,
        thread: Option<&str>,
        events: &Events,
    ) -> Result<PipelineResult> {
        let _preparing = self.preparing(request.pipeline).await?;
        let outcome = self.run(request, events).await?;
        events.phase("Posting", None);
        self.publish(&outcome, thread).await.map(|()| outcome)
    }

    async fn preparing(&self, pipeline: Pipeline) -> Result<Preparing<'_>> {
        let (forge, PullRequest { number, .. }) = self.forge()?;
        let body = format!(
            "{}\nPreparing `{}`…",
            marker(PREPARING, pipeline.name()),
            pipeline.name()
        );
        let preparing = Preparing {
            forge,
            number: *number,
            id: forge.comment(*number, &body).await?.id,
        };
        for left in forge.own_comments(*number).await? {
            if left.id != preparing.id && !markers(&left.body, PREPARING).is_empty() {
                forge.delete_comment(*number, left.id).await?;
            }
        }
        Ok(preparing)
    }

    /// Posts an outcome as the settings say. `thread` is where a question was asked.
    async fn publish(&self, outcome: &PipelineResult, thread: Option<&str>) -> Result<()> {
        let (forge, pull) = self.forge()?;
        let config = &self.config;
        let pipeline = outcome.pipeline;
        let wanted_inline = |note: &Note| match (pipeline, config.improve.publish) {
            // Nobody should be one click from committing what the tools object to.
            _ if note
                .evidence
                .as_ref()
                .is_some_and(|evidence| evidence.verdict.is_failure()) =>
            {
                false
            }
            (Pipeline::Review, _) => config.review.inline,
            (Pipeline::Improve, Placement::Both) => {
                note.score() >= Some(config.improve.inline_score)
            }
            (Pipeline::Improve, Placement::Inline) | (Pipeline::AddDocs, _) => true,
            _ => false,
        };
        let goes_inline = |note: &Note| wanted_inline(note) && self.inline(forge, note).is_some();
        let only_inline = pipeline == Pipeline::AddDocs
            || (pipeline == Pipeline::Improve && config.improve.publish == Placement::Inline);
        let body = || self.masked(&outcome.markdown(&goes_inline));
        match (pipeline, &outcome.description) {
            // The review that is there still stands, and so does the description.
            _ if outcome.idle.is_some()
                && (outcome.since.is_some() || pipeline == Pipeline::Describe) => {}
            (_, Some(_)) => self.post_description(outcome, None).await?,
            (Pipeline::Labels, _) => {}
            (Pipeline::Ask | Pipeline::HelpDocs, _) => {
                let body = format!("{}\n{}", marker("answer", ""), body());
                match thread {
                    Some(thread) => forge.reply(pull.number, thread, &body).await?,
                    None => drop(forge.comment(pull.number, &body).await?),
                }
            }
            _ if only_inline
                && !outcome.notes.is_empty()
                && outcome.left_out.is_empty()
                && outcome.notes.iter().all(goes_inline) => {}
            _ => self.keep_comment(outcome, body()).await?,
        }
        self.post_review(
            outcome.notes.iter().filter(|note| goes_inline(note)),
            "",
            Note::line_fingerprints,
        )
        .await?;
        if let Some(labels) = &outcome.labels {
            self.post_labels(labels).await?;
        }
        Ok(())
    }

    /// Posts what the user approved as one review, and says what it did. A summary's text is the
    /// user's, as they left it.
    pub async fn post_approved(&self, outcome: &PipelineResult, notes: &[Note]) -> Result<String> {
        let (_, pull) = self.forge()?;
        let (summaries, on_lines): (Vec<&Note>, Vec<&Note>) = notes
            .iter()
            .partition(|note| note.kind == NoteKind::Summary);
        let summary = summaries.first().map(|note| note.body.as_str());
        let mut did = Vec::new();
        if summary.is_some() && outcome.description.is_some() {
            self.post_description(outcome, summary).await?;
            did.push("the description".to_owned());
        }
        if let Some(labels) = outcome.labels.as_ref()
            && summary.is_some()
        {
            let written = crate::domain::review::reply::items(&summary.unwrap_or_default().into());
            let by_hand = Labelling {
                chosen: written
                    .into_iter()
                    .filter(|line| !line.ends_with('.'))
                    .collect(),
                ..labels.clone()
            };
            let labels = if outcome.pipeline == Pipeline::Labels {
                &by_hand
            } else {
                labels
            };
            if self.post_labels(labels).await? {
                did.push("the labels".to_owned());
            }
        }
        let summary = if outcome.description.is_none() && outcome.pipeline != Pipeline::Labels {
            summary
        } else {
            None
        };
        let summary =
            summary.map(|text| paragraphs([text.to_owned(), render::left_out(&outcome.left_out)]));
        if let Some(comments) = self
            .post_review(
                on_lines.into_iter(),
                &summary.unwrap_or_default(),
                |note, _| vec![note.fingerprint()],
            )
            .await?
        {
            did.insert(0, format!("one review with {}", count(comments, "comment")));
        }
        Ok(if did.is_empty() {
            format!("All of that is on {} already", pull.html_url)
        } else {
            format!("Posted {} on {}", did.join(" and "), pull.html_url)
        })
    }

    /// Updates our comment of this kind, or makes it.
    async fn keep_comment(&self, outcome: &PipelineResult, body: String) -> Result<()> {
        let (forge, pull) = self.forge()?;
        let kind = outcome.pipeline.name();
        let commit = &pull.head.commit;
        let persistent = match outcome.pipeline {
            Pipeline::Review => self.config.review.persistent,
            Pipeline::Improve => self.config.improve.persistent,
            _ => true,
        };
        let own = if persistent {
            forge.own_comments(pull.number).await?
        } else {
            Vec::new()
        };
        let old = own.iter().rev().find(|comment| {
            markdown::is_ours(&comment.body) && !markers(&comment.body, kind).is_empty()
        });
        let mut body = format!(
            "{}\n{body}\n\n<sub>fixdeck, at {}</sub>",
            marker(
                kind,
                if outcome.is_complete() {
                    commit
                } else {
                    outcome.since.as_deref().unwrap_or_default()
                }
            ),
            short(commit)
        );
        if outcome.since.is_some()
            && let Some(earlier) = old.and_then(|old| old.body.split_once('\n'))
        {
            // What an incremental review does not look at again still stands.
            let room = MAX_BODY.saturating_sub(body.len() + 200);
            body += &format!(
                "\n\n{}",
                folded(
                    "The review before this one",
                    &fitted(earlier.1.split("\n\n").map(String::from), "\n\n", room)
                )
            );
        }
        match old {
            Some(old) if old.body.trim() == body => Ok(()),
            Some(old) => forge.edit_comment(pull.number, old.id, &body).await,
            None => {
                forge.comment(pull.number, &body).await?;
                Ok(())
            }
        }
    }

    fn note_markers(&self, note: &Note) -> String {
        marker(
            NOTE_MARKER,
            &[
                vec![note.fingerprint()],
                note.line_fingerprints(self.file_of(note)),
            ]
            .concat()
            .join(","),
        )
    }

    /// A note as a comment on its lines, if the diff has them. Its edit is committable only if the
    /// diff has all of its lines, and no secret in it had to be masked.
    fn inline(&self, forge: &Forge, note: &Note) -> Option<Inline> {
        if !note.placed {
            return None;
        }
        let file = self.file_of(note)?;
        let (lines, code) = match note.replacement() {
            Some((lines, code)) => {
                let code = code.join("\n");
                if file.commentable(&lines)? != lines || self.masked(&code) != code {
                    return None;
                }
                let suggestion = fenced(&forge.suggestion_fence(&lines), &code);
                (lines, Some(suggestion))
            }
            None if note.edit.is_some() => return None,
            None => (file.commentable(&note.lines)?, None),
        };
        Some(Inline {
            path: file.path().clone(),
            old_path: file.diff.old_path.as_ref().unwrap_or(file.path()).clone(),
            old_line: file.old_line(*lines.end()),
            body: format!(
                "{}\n{}",
                self.note_markers(note),
                self.masked(&note.markdown(true, code))
            ),
            lines,
        })
    }

    /// One review with the notes that have not been posted before: on their lines where the diff
    /// has those, and else in its summary. A note counts as posted if any of its `prints` is
    /// there. `None` if there was nothing new to post.
    async fn post_review(
        &self,
        notes: impl Iterator<Item = &Note>,
        summary: &str,
        prints: fn(&Note, Option<&ChangedFile>) -> Vec<String>,
    ) -> Result<Option<usize>> {
        let (forge, pull) = self.forge()?;
        let mut notes: Vec<&Note> = notes.collect();
        if notes.is_empty() && summary.is_empty() {
            return Ok(None);
        }
        let own = forge.own_review_comments(pull.number).await?;
        let said: HashSet<&str> = own
            .iter()
            .flat_map(|comment| markers(&comment.body, NOTE_MARKER))
            .flat_map(|prints| prints.split(','))
            .collect();
        notes.retain(|note| {
            !prints(note, self.file_of(note))
                .iter()
                .any(|print| said.contains(print.as_str()))
        });
        let print = format!("{:016x}", digest([summary]));
        let summary = if summary.is_empty() || said.contains(print.as_str()) {
            None
        } else {
            Some(summary)
        };
        if notes.is_empty() && summary.is_none() {
            return Ok(None);
        }
        let placed: Vec<(usize, Inline)> = notes
            .iter()
            .enumerate()
            .filter_map(|(index, note)| Some((index, self.inline(forge, note)?)))
            .take(MAX_INLINE)
            .collect();
        let body = |refused: &[usize]| {
            let stands = |index: usize| {
                placed
                    .iter()
                    .enumerate()
                    .any(|(nth, (own, _))| *own == index && !refused.contains(&nth))
            };
            let rest = notes
                .iter()
                .enumerate()
                .filter(|(index, _)| !stands(*index));
            let rest =
                rest.map(|(_, note)| format!("{}\n{}", self.note_markers(note), note.listed()));
            let lead = match (summary, placed.len() - refused.len()) {
                (Some(summary), _) => format!("{}\n{summary}", marker(NOTE_MARKER, &print)),
                (None, on_lines) => format!(
                    "{}\n{} on the lines of the diff.",
                    marker("notes", ""),
                    count(on_lines, "comment")
                ),
            };
            self.masked(&paragraphs([
                lead.clone(),
                fitted(rest, "\n\n", MAX_BODY.saturating_sub(lead.len() + 500)),
            ]))
        };
        let inline: Vec<Inline> = placed.iter().map(|(_, inline)| inline.clone()).collect();
        forge
            .review(pull, &inline, &body)
            .await
            .map(|()| Some(notes.len()))
    }

    /// `by_hand` is the text as the user left it in the workbench, with its title on the first line.
    async fn post_description(
        &self,
        outcome: &PipelineResult,
        by_hand: Option<&str>,
    ) -> Result<()> {
        let (forge, pull) = self.forge()?;
        let Some(description) = &outcome.description else {
            return Ok(());
        };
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
        }
        Ok(())
    }

    /// Whether any label changed.
    async fn post_labels(&self, labels: &Labelling) -> Result<bool> {
        let (forge, pull) = self.forge()?;
        let (add, remove) = labels.changes(&forge.pull(pull.number).await?.labels);
        for name in &remove {
            forge.remove_label(pull.number, name).await?;
        }
        if !add.is_empty() {
            forge.add_labels(pull.number, &add).await?;
        }
        Ok(!add.is_empty() || !remove.is_empty())
    }
}

//! Posts on a pull request. Posting twice updates what is there, and repeats nothing.

use std::time::Duration;

use anyhow::{Context, Result};

use super::post_review::Posting;
use super::{Attempt, Session};
use crate::app::events::Events;
use crate::domain::review::command::{HELP, Pipeline, PipelineRequest};
use crate::domain::review::conversation::ANSWER_MARKER;
use crate::domain::review::labels::Labelling;
use crate::domain::review::outcome::{PipelineResult, short};
use crate::domain::review::{Note, concerns};
use crate::domain::text::markdown::{self, folded, marker, markers};
use crate::infra::config::review::Placement;
use crate::infra::forge::hook::Comment;
use crate::infra::forge::{self, Forge, PullRequest, Refused};

/// Marks the comment of an incremental review.
pub const INCREMENT: &str = "increment";
const PREPARING: &str = "preparing";

pub enum Labelled {
    AsBefore,
    Changed,
    /// With a warning.
    Refused(String),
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
    pub(super) fn forge(&self) -> Result<(&Forge, &PullRequest)> {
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
        asked: Option<&Comment>,
        events: &Events,
    ) -> Result<PipelineResult> {
        let _preparing = self.preparing(request.pipeline).await?;
        let outcome = self.run(request, events).await?;
        events.phase("Posting", None);
        self.publish(&outcome.for_posting(), asked, events).await?;
        Ok(outcome)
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

    /// Posts an outcome as the settings say. Whoever has `asked` in a comment is answered, even
    /// if there is nothing to say.
    async fn publish(
        &self,
        outcome: &PipelineResult,
        asked: Option<&Comment>,
        events: &Events,
    ) -> Result<()> {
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
            _ if outcome.is_blank() => {
                // Suggestions that no longer hold go. A review that is there still stands.
                if pipeline.makes_edits()
                    && outcome.idle.is_none()
                    && let Some(old) = self.kept_comment(pipeline).await?
                {
                    forge.delete_comment(pull.number, old.id).await?;
                }
                if let Some(asked) = asked {
                    let words = outcome.idle.as_deref().unwrap_or("Nothing to suggest.");
                    answer(forge, pull, Some(asked), &markdown::inline(words)).await?;
                }
            }
            (_, Some(_)) => self.post_description(outcome, None).await?,
            (Pipeline::Labels, _) => {
                if asked.is_some()
                    && outcome
                        .labels
                        .as_ref()
                        .is_none_or(|labels| labels.chosen.is_empty())
                {
                    answer(forge, pull, asked, "No label fits.").await?;
                }
            }
            (Pipeline::Ask | Pipeline::HelpDocs, _) => answer(forge, pull, asked, &body()).await?,
            _ if only_inline
                && !outcome.notes.is_empty()
                && outcome.left_out.is_empty()
                && outcome.notes.iter().all(goes_inline) => {}
            _ => self.keep_comment(outcome, body()).await?,
        }
        let posting = Posting::of(
            outcome
                .notes
                .iter()
                .filter(|note| goes_inline(note))
                .collect(),
        );
        self.post_review(posting, Note::line_fingerprints).await?;
        if let Some(labels) = &outcome.labels
            && let Labelled::Refused(warning) = self.post_labels(pipeline, labels).await?
        {
            events.warn(warning);
        }
        Ok(())
    }

    /// Our comment of this kind that is updated in place, if there is one.
    async fn kept_comment(&self, pipeline: Pipeline) -> Result<Option<forge::Comment>> {
        let persistent = match pipeline {
            Pipeline::Review => self.config.review.persistent,
            Pipeline::Improve => self.config.improve.persistent,
            Pipeline::Describe => self.config.describe.persistent,
            _ => true,
        };
        if !persistent {
            return Ok(None);
        }
        let (forge, pull) = self.forge()?;
        let mut own = forge.own_comments(pull.number).await?.into_iter();
        Ok(own.rfind(|comment| {
            markdown::is_ours(&comment.body) && !markers(&comment.body, pipeline.name()).is_empty()
        }))
    }

    /// Updates our comment of this kind, or makes it. An incremental review leaves the earlier ones
    /// as they are.
    pub(super) async fn keep_comment(
        &self,
        outcome: &PipelineResult,
        mut body: String,
    ) -> Result<()> {
        let (forge, pull) = self.forge()?;
        let commit = &pull.head.commit;
        let (kind, mut old) = match outcome.since {
            Some(_) => (INCREMENT, None),
            None => (
                outcome.pipeline.name(),
                self.kept_comment(outcome.pipeline).await?,
            ),
        };
        let footer = format!("<sub>fixdeck, at {}</sub>", short(commit));
        if old.is_none() && self.attempt == Attempt::Repeat {
            let mut own = forge.own_comments(pull.number).await?.into_iter();
            old = own.rfind(|it| !markers(&it.body, kind).is_empty() && it.body.contains(&footer));
        }
        let read_up_to = if outcome.is_complete() {
            commit
        } else {
            outcome.since.as_deref().unwrap_or_default()
        };
        if self.config.pull.help_text {
            body += &format!("\n\n{}", folded("Commands", HELP));
        }
        let body = format!(
            "{}\n{}{body}\n\n{footer}",
            marker(kind, read_up_to),
            self.concern_markers(outcome, &outcome.notes),
        );
        match old {
            Some(old) if old.body.trim() == body => Ok(()),
            Some(old) => forge.edit_comment(pull.number, old.id, &body).await,
            None => {
                forge.comment(pull.number, &body).await?;
                Ok(())
            }
        }
    }

    pub(super) fn concern_markers(&self, outcome: &PipelineResult, notes: &[Note]) -> String {
        let mut all = outcome.concerns(notes, &self.change);
        for concern in &mut all {
            concern.title = self.masked(&concern.title);
        }
        concerns::as_markers(&all)
    }

    /// Labels need more rights than comments, so where they only come along, a refusal is no failure.
    pub(super) async fn post_labels(
        &self,
        pipeline: Pipeline,
        labels: &Labelling,
    ) -> Result<Labelled> {
        match self.change_labels(labels).await {
            Err(error) if error.is::<Refused>() && pipeline != Pipeline::Labels => {
                Ok(Labelled::Refused(format!(
                    "the labels were not set, which takes triage rights: {error:#}"
                )))
            }
            outcome => outcome,
        }
    }

    async fn change_labels(&self, labels: &Labelling) -> Result<Labelled> {
        let (forge, pull) = self.forge()?;
        let (add, remove) = labels.changes(&forge.pull(pull.number).await?.labels);
        for name in &remove {
            forge.remove_label(pull.number, name).await?;
        }
        if !add.is_empty() {
            forge.add_labels(pull.number, &add).await?;
        }
        if add.is_empty() && remove.is_empty() {
            return Ok(Labelled::AsBefore);
        }
        Ok(Labelled::Changed)
    }
}

/// Replies to a command: in its thread, if it was given on some lines.
pub async fn answer(
    forge: &Forge,
    pull: &PullRequest,
    asked: Option<&Comment>,
    words: &str,
) -> Result<()> {
    let id = asked.and_then(|asked| asked.id).map(|id| id.to_string());
    let body = format!(
        "{}\n{words}",
        marker(ANSWER_MARKER, &id.unwrap_or_default())
    );
    if let Some(thread) = asked.and_then(|asked| asked.thread.as_deref()) {
        return forge.reply(pull, thread, &body).await;
    }
    forge.comment(pull.number, &body).await?;
    Ok(())
}

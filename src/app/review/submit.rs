//! Submits a sitting in the workbench: the approved notes, the reviewer's own words, and their stance.

use anyhow::{Result, bail};

use super::Session;
use super::post::Labelled;
use super::post_review::Posting;
use crate::app::events::Events;
use crate::domain::review::command::Pipeline;
use crate::domain::review::conversation::{Stance, Thread};
use crate::domain::review::drafts::{Drafts, Subject};
use crate::domain::review::labels::Labelling;
use crate::domain::review::outcome::{PipelineResult, short};
use crate::domain::review::{Note, NoteKind, render, reply};
use crate::domain::text::markdown::{marker, paragraphs};
use crate::domain::text::{clip, count};
use crate::infra::forge::PullRequest;

/// Marks a review from the workbench, with the commit that the model has read.
pub const REVIEWED: &str = "reviewed";

pub struct Submission {
    pub outcome: PipelineResult,
    /// Those that were approved. A summary's text is as the user left it.
    pub notes: Vec<Note>,
    pub drafts: Drafts,
    pub stance: Stance,
}

impl Session {
    /// Says what it did. Each draft leaves the store once it is posted, so that trying again after
    /// a failure neither repeats nor loses one.
    pub async fn submit(&self, mut submission: Submission, events: &Events) -> Result<String> {
        let (forge, pull) = self.forge()?;
        let now = self.may_take(submission.stance).await?;
        let mut did = self.post_summary(&submission, events).await?;
        let replies = self.post_replies(&mut submission.drafts).await?;
        let mut posting = self.posting(&submission);
        // The comments count lines in the commit that was read, and the stance is on the pushed one.
        let is_apart = now
            .as_ref()
            .filter(|now| now.head.commit != pull.head.commit);
        if is_apart.is_some() {
            posting.stance = Stance::Comment;
        }
        let comments = self
            .post_review(posting, |note, _| vec![note.fingerprint()])
            .await?;
        submission.drafts.drafts.clear();
        self.save_drafts(&submission.drafts)?;
        if let Some(now) = is_apart {
            forge
                .review(now, &[], &|_| marker("notes", ""), submission.stance)
                .await?;
        }
        let kind = match submission.stance {
            Stance::Comment => "one review",
            Stance::Approve => "an approval",
            Stance::RequestChanges => "a request for changes",
        };
        match comments {
            Some(comments @ 1..) => {
                did.insert(0, format!("{kind} with {}", count(comments, "comment")))
            }
            None if is_apart.is_none() => {}
            _ => did.insert(0, kind.to_owned()),
        }
        match replies {
            0 => {}
            1 => did.push("1 reply".to_owned()),
            _ => did.push(format!("{replies} replies")),
        }
        if did.is_empty() {
            return Ok(format!("All of that is on {} already", pull.html_url));
        }
        Ok(format!("Posted {} on {}", did.join(" and "), pull.html_url))
    }

    /// A stance is only ever on code that the reviewer has seen. Returns the pull request as it is now.
    async fn may_take(&self, stance: Stance) -> Result<Option<PullRequest>> {
        let (forge, pull) = self.forge()?;
        if stance == Stance::Comment {
            return Ok(None);
        }
        if forge.me().await? == pull.author {
            bail!(
                "{} is your own, so you can only comment on it; nothing was posted",
                self.name
            );
        }
        let now = forge.pull(pull.number).await?;
        let commit = &now.head.commit;
        if *commit != pull.head.commit && self.pushed.lock().commit.as_ref() != Some(commit) {
            bail!(
                "{} has moved on to {}, so nothing was posted; open it again to read that, and your drafts will be there",
                self.name,
                short(commit)
            );
        }
        Ok(Some(now))
    }

    /// The description and the labels, if the summary was approved.
    async fn post_summary(&self, submission: &Submission, events: &Events) -> Result<Vec<String>> {
        let outcome = &submission.outcome;
        let mut did = Vec::new();
        let Some(summary) = summary_of(submission) else {
            return Ok(did);
        };
        if outcome.description.is_some() {
            self.post_description(outcome, Some(summary)).await?;
            did.push("the description".to_owned());
        }
        if let Some(mut labels) = outcome.labels.clone() {
            if outcome.pipeline == Pipeline::Labels {
                let mut chosen = reply::items(&summary.into());
                chosen.retain(|line| !line.ends_with('.'));
                labels = Labelling { chosen, ..labels };
            }
            match self.post_labels(outcome.pipeline, &labels).await? {
                Labelled::AsBefore => {}
                Labelled::Changed => did.push("the labels".to_owned()),
                Labelled::Refused(warning) => events.warn(warning),
            }
        }
        Ok(did)
    }

    async fn post_replies(&self, drafts: &mut Drafts) -> Result<usize> {
        let (forge, pull) = self.forge()?;
        let mut replies = drafts.drafts.clone();
        replies.retain(|draft| matches!(draft.subject, Subject::Reply(_)));
        if replies.is_empty() {
            return Ok(0);
        }
        let threads = forge.conversation(pull).await?;
        for draft in &replies {
            let words = self.masked(draft.body.trim());
            match threads
                .iter()
                .find(|thread| draft.subject == Subject::Reply(thread.key()))
            {
                Some(Thread { id: Some(id), .. }) => forge.reply(pull, id, &words).await?,
                // Its thread may have been deleted since.
                thread => {
                    let quote = thread.map(quote).unwrap_or_default();
                    forge
                        .comment(pull.number, &paragraphs([quote, words]))
                        .await?;
                }
            }
            drafts.set(&draft.subject, "");
            self.save_drafts(drafts)?;
        }
        Ok(replies.len())
    }

    fn posting<'a>(&self, submission: &'a Submission) -> Posting<'a> {
        let Submission {
            outcome,
            notes,
            drafts,
            stance,
        } = submission;
        let pushed = self.pushed.lock();
        let is_committed = |note: &Note| {
            note.edit
                .as_ref()
                .is_some_and(|it| pushed.edits.contains(&it.edit.id))
        };
        let open: Vec<&Note> = notes
            .iter()
            .filter(|note| note.kind != NoteKind::Summary && !is_committed(note))
            .collect();
        let mut summary = vec![drafts.body(&Subject::Summary).trim().to_owned()];
        let mut markers = String::new();
        if let Some(words) = summary_of(submission)
            && outcome.description.is_none()
            && outcome.pipeline != Pipeline::Labels
        {
            summary.push(words.to_owned());
            summary.push(render::left_out(&outcome.left_out));
        }
        if outcome.review.is_some()
            && outcome.is_complete()
            && let Some(commit) = &self.change.commit
        {
            let mut said = outcome.clone();
            if summary_of(submission).is_none() {
                said.review = None;
            }
            let raised: Vec<Note> = open.iter().map(|note| (*note).clone()).collect();
            markers = format!(
                "{}\n{}",
                marker(REVIEWED, commit),
                self.concern_markers(&said, &raised)
            );
        }
        Posting {
            notes: open,
            own: drafts.on_lines().collect(),
            summary: paragraphs(summary),
            markers,
            stance: *stance,
        }
    }
}

fn summary_of(submission: &Submission) -> Option<&str> {
    let summary = submission
        .notes
        .iter()
        .find(|note| note.kind == NoteKind::Summary)?;
    Some(&summary.body)
}

/// Says what a reply is to, where the forge has no thread for it.
fn quote(thread: &Thread) -> String {
    let Some(first) = thread.remarks.first() else {
        return String::new();
    };
    let words = format!("{}: {}", first.author, clip(&first.words(), 200));
    format!("> {}", crate::domain::text::markdown::inline(&words))
}

//! Asks the model about a change: within its window, with secrets masked, and again when the reply
//! cannot be read.

use std::sync::atomic::Ordering;

use anyhow::{Result, bail};
use futures::future::join_all;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Session;
use crate::app::events::{Event, Events};
use crate::domain::llm::reply::Reply;
use crate::domain::review::layout::{self, Chunk, HunkStyle};
use crate::domain::review::outcome::PipelineResult;
use crate::domain::review::{Change, LeftOut, background};
use crate::domain::text::clip;
use crate::domain::text::escape::one_line;
use crate::domain::text::secret::Masker;
use crate::infra::llm::{Failure, Message, Request, Role};

/// What one prompt is, and how its reply is read.
pub struct Question<'a, T> {
    /// A file in `prompts/pull`, without `.md`.
    pub template: &'a str,
    pub role: Role,
    pub instructions: &'a str,
    /// Besides those that every template has.
    pub variables: Value,
    pub read: &'a (dyn Fn(&str) -> Result<T, String> + Sync),
}

pub struct Parsed<T> {
    pub value: T,
    pub model: String,
    /// Secrets in the value are still masked. Only code gets them back.
    pub masker: Masker,
}

/// How often a change is split anew for a model that finds it too long.
const MAX_SPLITS: usize = 3;

struct Prompt {
    system: String,
    user: String,
}

impl<T> Question<'_, T> {
    fn hunk_style(&self) -> HunkStyle {
        if self.variables["plain_hunks"] == true {
            HunkStyle::Plain
        } else {
            HunkStyle::Numbered
        }
    }
}

impl Session {
    fn prompt<T>(&self, question: &Question<T>, chunk: &Chunk) -> Result<Prompt> {
        let change = &self.change;
        let settings = &self.config.pull;
        let tickets = change.tickets.iter().map(|ticket| {
            json!({
                "number": ticket.number,
                "title": ticket.title,
                "body": clip(&ticket.body, 2_000),
            })
        });
        let commits = change
            .commits
            .iter()
            .take(20)
            .map(|message| clip(&one_line(message), 200));
        let mut variables = json!({
            "title": change.title,
            "branch": change.branch,
            "description": clip(&change.description, 2_000),
            "commits": commits.collect::<Vec<_>>(),
            "language": change.language().unwrap_or_default(),
            "tickets": tickets.collect::<Vec<_>>(),
            "target_branch": change.base,
        "diff": chunk.text.trim_end(),
        "context": chunk.context,
        "plain_hunks": false,
            "instructions": format!("{}\n{}", settings.instructions, question.instructions).trim(),
            "response_language": settings.language,
            "date": self.date,
        });
        for (name, value) in question.variables.as_object().into_iter().flatten() {
            variables[name] = value.clone();
        }
        let prompts = &self.model.prompts;
        variables["change"] = prompts.render("pull/change.md", &variables)?.into();
        variables["wishes"] = prompts.render("pull/wishes.md", &variables)?.into();
        Ok(Prompt {
            system: prompts.render("pull/system.md", &variables)?,
            user: prompts.render(&format!("pull/{}.md", question.template), &variables)?,
        })
    }

    /// The bytes that a prompt has left for the diff, once its own words and its reply have theirs.
    pub(super) fn room<T>(&self, question: &Question<T>) -> Result<usize> {
        let window = self.window.load(Ordering::Relaxed);
        let for_prompt = window - self.config.llm.max_output_tokens.min(window / 4);
        let bare = self.prompt(question, &Chunk::default())?;
        let room = (for_prompt as usize * 3).saturating_sub(bare.system.len() + bare.user.len());
        if room >= 600 {
            return Ok(room);
        }
        if window < self.config.pull.context_tokens {
            bail!(
                "the model's context window, of about {window} tokens, leaves no room for the \
                 diff; raise it on the server"
            );
        }
        bail!(
            "pull.context_tokens ({window}) leaves no room for the diff; set it to the model's \
             context window"
        )
    }

    /// Asks each model in turn until one gives a reply that can be read. `nth` tells apart the
    /// replies that stream at once.
    pub(super) async fn ask<T>(
        &self,
        question: &Question<'_, T>,
        chunk: &Chunk,
        nth: usize,
        events: &Events,
    ) -> Result<Result<Parsed<T>, Failure>> {
        let llm = &self.model.llm;
        let mut masker = self.masker.clone();
        let Prompt { system, user } = self.prompt(question, chunk)?;
        let system = masker.mask(&system);
        let prompt = masker.mask(&user);
        let watch = |reply: &Reply| events.send(Event::Reply(nth, Some(reply.clone())));
        let models = llm.choices(question.role);
        let tries = self.config.llm.retries.max(1) + 1;
        let mut passed_over = 0;
        let mut attempt = 0;
        let mut content = prompt.clone();
        let outcome = loop {
            let mut messages = vec![Message {
                role: "user",
                content,
            }];
            if !system.is_empty() {
                messages.insert(
                    0,
                    Message {
                        role: "system",
                        content: system.clone(),
                    },
                );
            }
            // A reply that could not be read is in the cache too, and must not come back.
            let request = Request::new(question.role, &messages, attempt, attempt > 0)
                .passing_over(passed_over);
            let answer = llm.ask(&request, &watch).await;
            events.send(Event::Usage(self.usage()));
            let answer = match answer {
                Ok(answer) => answer,
                Err(failure) => break Err(failure),
            };
            let problem = match (question.read)(&answer.reply.parts().answer) {
                Ok(value) => {
                    break Ok(Parsed {
                        value,
                        model: answer.model,
                        masker,
                    });
                }
                Err(problem) => masker.mask(&problem),
            };
            attempt = (attempt + 1) % tries;
            passed_over = models - answer.fallbacks - usize::from(attempt > 0);
            if passed_over == models {
                break Err(Failure::Failed(format!(
                    "the reply of {} could not be read: {problem}",
                    answer.model
                )));
            }
            content = format!(
                "{prompt}\n\n{}",
                self.model
                    .prompts
                    .render("pull/again.md", &json!({"problem": problem}))?
            );
        };
        events.send(Event::Reply(nth, None));
        Ok(outcome)
    }

    /// One request that the job cannot do without.
    pub(super) async fn ask_once<T>(
        &self,
        question: &Question<'_, T>,
        chunk: &Chunk,
        events: &Events,
    ) -> Result<Parsed<T>> {
        self.ask(question, chunk, 0, events)
            .await?
            .map_err(|failure| unusable(&failure))
    }

    /// Asks about each chunk of the diff, side by side. The files of a chunk that gets no answer
    /// are named as left out, and it is an error only if none gets one.
    pub(super) async fn ask_chunks<T>(
        &self,
        question: &Question<'_, T>,
        outcome: &mut PipelineResult,
        events: &Events,
    ) -> Result<Vec<(Chunk, Parsed<T>)>> {
        self.ask_first_chunks(question, self.config.pull.max_chunks.get(), outcome, events)
            .await
    }

    /// The diff of `shown` in chunks, each with as much of the background as fits beside it. The
    /// diff gives up at most a quarter of its room for that.
    pub(super) fn chunks<T>(
        &self,
        shown: &Change,
        question: &Question<T>,
        most: usize,
        outcome: &mut PipelineResult,
    ) -> Result<(Vec<Chunk>, Vec<LeftOut>)> {
        let room = self.room(question)?;
        let allowed = (self.config.pull.background_tokens as usize).saturating_mul(3);
        let reserved = background::size(&self.change).min(allowed).min(room / 4);
        let (mut chunks, left_out) =
            layout::chunks(shown, question.hunk_style(), room - reserved, most);
        if shown.files.is_empty() {
            chunks.push(Chunk::default());
        }
        let mut missing = self.change.background.missing.clone();
        for chunk in &mut chunks {
            let beside = background::fit(
                &self.change,
                &chunk.paths,
                room.saturating_sub(chunk.text.len()).min(allowed),
            );
            chunk.context = beside.text;
            missing.extend(
                beside
                    .left_out
                    .into_iter()
                    .map(|what| format!("{what}, for lack of room")),
            );
        }
        outcome.context_left_out = missing.into_iter().unique().collect();
        Ok((chunks, left_out))
    }

    /// Whether the model has shown a smaller window than was assumed, which is now used.
    fn shrink_window(&self, failure: &Failure, events: &Events) -> bool {
        let Failure::TooLong { cause, window } = failure else {
            return false;
        };
        // Tokens are only estimated, so a prompt may have been too long for the right window too.
        let window = (self.window.load(Ordering::Relaxed) * 2 / 3).min(*window);
        self.window.store(window, Ordering::Relaxed);
        events.warn(format!(
            "{cause}. The change is split for a window of {window} tokens; pull.context_tokens \
             sets that from the start"
        ));
        true
    }

    pub(super) async fn ask_first_chunks<T>(
        &self,
        question: &Question<'_, T>,
        most: usize,
        outcome: &mut PipelineResult,
        events: &Events,
    ) -> Result<Vec<(Chunk, Parsed<T>)>> {
        let one = async |(nth, chunk): (usize, &Chunk)| {
            let answer = self.ask(question, chunk, nth, events).await;
            events.send(Event::Advance(1));
            answer
        };
        let mut splits = 0;
        let (chunks, answers) = loop {
            let (chunks, left_out) = self.chunks(&self.change, question, most, outcome)?;
            events.phase("Asking the model", Some(chunks.len()));
            let asked: Vec<_> = chunks.iter().enumerate().map(one).collect();
            let answers = join_all(asked).await;
            let mut failures = answers.iter().flatten().filter_map(|it| it.as_ref().err());
            if splits == MAX_SPLITS || !failures.any(|it| self.shrink_window(it, events)) {
                outcome.left_out.extend(left_out);
                break (chunks, answers);
            }
            splits += 1;
        };
        let mut replies = Vec::new();
        let mut failed = None;
        for (chunk, answer) in chunks.into_iter().zip(answers) {
            match answer? {
                Ok(answer) => replies.push((chunk, answer)),
                Err(failure) => {
                    let reason = format!(
                        "the model gave no usable reply ({})",
                        clip(failure.message(), 200)
                    );
                    outcome.left_out.extend(
                        chunk
                            .paths
                            .iter()
                            .map(|path| LeftOut::for_now(path, &reason)),
                    );
                    failed = Some(failure);
                }
            }
        }
        match failed {
            Some(failure) if replies.is_empty() => Err(unusable(&failure)),
            _ => Ok(replies),
        }
    }
}

/// The model gave no reply that the job could use.
#[derive(Debug, thiserror::Error)]
#[error("the model could not be used: {failure}{advice}")]
pub struct Unusable {
    pub failure: Failure,
    advice: &'static str,
}

pub fn unusable(failure: &Failure) -> anyhow::Error {
    let advice = match failure {
        Failure::Failed(_) | Failure::Unavailable(_) => "; try again, or set llm.fallback_models",
        _ => "",
    };
    let failure = failure.clone();
    Unusable { failure, advice }.into()
}

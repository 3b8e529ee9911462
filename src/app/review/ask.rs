//! Asks the model about a change: within its window, with secrets masked, and again when the reply
//! cannot be read.

use anyhow::{Result, bail};
use futures::future::join_all;
use serde_json::{Value, json};

use super::Session;
use crate::app::events::{Event, Events};
use crate::domain::llm::reply::Reply;
use crate::domain::review::LeftOut;
use crate::domain::review::layout::{self, Chunk};
use crate::domain::review::outcome::PipelineResult;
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

impl Session {
    fn prompt<T>(&self, question: &Question<T>, diff: &str) -> Result<String> {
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
            "diff": diff.trim_end(),
            "instructions": format!("{}\n{}", settings.instructions, question.instructions).trim(),
            "response_language": settings.language,
            "date": jiff::ZonedDateTime::now().date().to_string(),
        });
        for (name, value) in question.variables.as_object().into_iter().flatten() {
            variables[name] = value.clone();
        }
        let prompts = &self.model.prompts;
        variables["change"] = prompts.render("pull/change.md", &variables)?.into();
        variables["wishes"] = prompts.render("pull/wishes.md", &variables)?.into();
        prompts.render(&format!("pull/{}.md", question.template), &variables)
    }

    /// The bytes that a prompt has left for the diff, once its own words and its reply have theirs.
    pub(super) fn room<T>(&self, question: &Question<T>) -> Result<usize> {
        let window = self.config.pull.context_tokens;
        let for_prompt = window - self.config.llm.max_output_tokens.min(window / 4);
        match (for_prompt as usize * 3).saturating_sub(self.prompt(question, "")?.len()) {
            ..600 => bail!(
                "pull.context_tokens ({window}) leaves no room for the diff; set it to the \
                 model's context window"
            ),
            room => Ok(room),
        }
    }

    /// Asks each model in turn until one gives a reply that can be read. `nth` tells apart the
    /// replies that stream at once.
    pub(super) async fn ask<T>(
        &self,
        question: &Question<'_, T>,
        diff: &str,
        nth: usize,
        events: &Events,
    ) -> Result<Result<Parsed<T>, Failure>> {
        let llm = &self.model.llm;
        let mut masker = self.masker.clone();
        let prompt = masker.mask(&self.prompt(question, diff)?);
        let watch = |reply: &Reply| events.send(Event::Reply(nth, Some(reply.clone())));
        let models = llm.choices(question.role);
        let tries = self.config.llm.retries.max(1) + 1;
        let mut passed_over = 0;
        let mut attempt = 0;
        let mut content = prompt.clone();
        let outcome = loop {
            let messages = [Message {
                role: "user",
                content,
            }];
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
        diff: &str,
        events: &Events,
    ) -> Result<Parsed<T>> {
        self.ask(question, diff, 0, events)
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

    pub(super) async fn ask_first_chunks<T>(
        &self,
        question: &Question<'_, T>,
        most: usize,
        outcome: &mut PipelineResult,
        events: &Events,
    ) -> Result<Vec<(Chunk, Parsed<T>)>> {
        let (chunks, left_out) = layout::chunks(&self.change, self.room(question)?, most);
        outcome.left_out.extend(left_out);
        events.phase("Asking the model", Some(chunks.len()));
        let one = async |(nth, chunk): (usize, &Chunk)| {
            let answer = self.ask(question, &chunk.text, nth, events).await;
            events.send(Event::Advance(1));
            answer
        };
        let asked: Vec<_> = chunks.iter().enumerate().map(one).collect();
        let answers = join_all(asked).await;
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

pub fn unusable(failure: &Failure) -> anyhow::Error {
    let next = match failure {
        Failure::Failed(_) => "; try again, or set llm.fallback_models",
        Failure::Fatal(_) | Failure::Spent(_) => "",
    };
    anyhow::anyhow!("the model could not be used: {}{next}", failure.message())
}

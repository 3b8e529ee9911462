//! The pipelines whose results are edits: improve, add-docs and changelog. Each edit gets a verdict.

use std::collections::HashMap;

use anyhow::{Result, anyhow};
use futures::future::join_all;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Session;
use super::ask::{Parsed, Question, unusable};
use crate::app::events::Events;
use crate::app::verify;
use crate::domain::llm::reply::Score;
use crate::domain::review::changelog::{self, ChangelogEntry};
use crate::domain::review::docs::{self, Undocumented};
use crate::domain::review::layout::Chunk;
use crate::domain::review::outcome::PipelineResult;
use crate::domain::review::{LeftOut, Note, NoteKind, line_length, reply, suggest};
use crate::domain::text::escape::one_line;
use crate::domain::text::{RepoPath, Text, clip};
use crate::infra::llm::Role;

/// Definitions in one request.
const DOCS_BATCH: usize = 8;

fn listed(answer: &str, name: &str) -> Result<Vec<Value>, String> {
    reply::main_list(&reply::read(answer)?, name).map(<[Value]>::to_vec)
}

impl Session {
    pub(super) async fn improve(
        &self,
        outcome: &mut PipelineResult,
        events: &Events,
    ) -> Result<()> {
        let wanted = &self.config.improve;
        let question = Question {
            template: "improve",
            role: Role::Main,
            instructions: &wanted.instructions,
            variables: json!({
                "most": wanted.per_chunk,
                "only_problems": wanted.only_problems,
                "plain_hunks": wanted.plain_hunks,
                "walkthrough": clip(&self.change.walkthrough, 2_000),
            }),
            read: &|answer| listed(answer, "code_suggestions"),
        };
        let replies = self.ask_chunks(&question, outcome, events).await?;
        events.phase("Scoring the suggestions", None);
        let scoring: Vec<_> = replies
            .iter()
            .enumerate()
            .map(|(nth, (chunk, said))| self.scored(nth, chunk, said, events))
            .collect();
        let mut notes = Vec::new();
        for chunk in join_all(scoring).await {
            for note in chunk? {
                note.map_or_else(|cause| outcome.dropped.push(cause), |note| notes.push(note));
            }
        }
        outcome.notes = suggest::ranked(notes, wanted.min_score, wanted.max, &mut outcome.dropped);
        self.judge(outcome, events).await
    }

    /// One chunk's suggestions, located and then scored by a second request.
    async fn scored(
        &self,
        nth: usize,
        chunk: &Chunk,
        said: &Parsed<Vec<Value>>,
        events: &Events,
    ) -> Result<Vec<Result<Note, String>>> {
        let mut notes: Vec<_> = said
            .value
            .iter()
            .map(|suggestion| suggest::note(suggestion, &self.change, &said.model, &said.masker))
            .collect();
        let located: Vec<Value> = said
            .value
            .iter()
            .zip(&notes)
            .filter(|(_, note)| note.is_ok())
            .map(|(suggestion, _)| {
                let fields = [
                    "relevant_file",
                    "one_sentence_summary",
                    "existing_code",
                    "improved_code",
                ];
                Value::Object(
                    fields
                        .iter()
                        .map(|name| {
                            (
                                (*name).to_owned(),
                                suggestion[name]
                                    .as_str()
                                    .unwrap_or_default()
                                    .trim_end()
                                    .into(),
                            )
                        })
                        .collect(),
                )
            })
            .collect();
        let count = located.len();
        if count == 0 || !self.config.llm.reflect {
            return Ok(notes);
        }
        let question = Question {
            template: "reflect",
            role: Role::Reasoning,
            instructions: "",
            variables: json!({"suggestions": located, "plain_hunks": self.config.improve.plain_hunks}),
            read: &|answer| suggest::scores(&reply::read(answer)?, count),
        };
        let scores = match self.ask(&question, chunk, nth, events).await? {
            Ok(scores) => scores.value,
            Err(failure) => {
                vec![Score::missing(format!("the reflection failed: {}", failure.message())); count]
            }
        };
        for (note, score) in notes.iter_mut().flatten().zip(scores) {
            note.score = Some(score);
        }
        Ok(notes)
    }

    /// Gives each edit its verdict. Those for what is checked out wait in the user's backlog.
    async fn judge(&self, outcome: &mut PipelineResult, events: &Events) -> Result<()> {
        let candidates: Vec<_> = outcome
            .notes
            .iter()
            .filter_map(|note| note.edit.clone())
            .collect();
        let verdicts = match &self.workspace {
            Some(workspace) => {
                workspace.store.save_edits(
                    &candidates
                        .iter()
                        .map(|candidate| candidate.edit.clone())
                        .collect::<Vec<_>>(),
                )?;
                for note in &outcome.notes {
                    note.edit
                        .iter()
                        .zip(&note.score)
                        .try_for_each(|(candidate, score)| {
                            workspace.store.save_score(candidate.edit.id, score)
                        })?;
                }
                verify::verify(workspace, candidates, events)
                    .await?
                    .into_iter()
                    .map(|(_, evidence)| evidence)
                    .collect()
            }
            None => candidates
                .into_iter()
                .map(|candidate| {
                    verify::without_tools(candidate, self.tools_disabled.unwrap_or_default())
                })
                .collect::<Result<Vec<_>>>()?,
        };
        let edited = outcome.notes.iter_mut().filter(|note| note.edit.is_some());
        for (note, evidence) in edited.zip(verdicts) {
            note.evidence = Some(evidence);
        }
        Ok(())
    }

    pub(super) async fn add_docs(
        &self,
        outcome: &mut PipelineResult,
        events: &Events,
    ) -> Result<()> {
        let mut bare: Vec<Undocumented> = Vec::new();
        for file in &self.change.files {
            match docs::undocumented(file) {
                Ok(found) => bare.extend(found),
                Err(reason) => outcome.left_out.push(LeftOut::new(file.path(), reason)),
            }
        }
        let over = bare.split_off(
            bare.len()
                .min(DOCS_BATCH * self.config.pull.max_chunks.get()),
        );
        outcome.left_out.extend(over.iter().map(|bare| {
            LeftOut::new(
                format!("{}:{}", bare.path, bare.line),
                "over the budget; raise pull.max_chunks",
            )
        }));
        if bare.is_empty() {
            outcome.idle =
                Some("Every function and class that was read has its documentation.".to_owned());
            return Ok(());
        }
        events.phase("Asking the model", None);
        let one = async |(nth, batch): (usize, &[Undocumented])| {
            let question = Question {
                template: "add_docs",
                role: Role::Main,
                instructions: &self.config.add_docs.instructions,
                variables: json!({
                    "definitions": batch,
                    "style": self.config.plan.docstring_style.as_deref().unwrap_or_default(),
                }),
                read: &|answer| listed(answer, "docs"),
            };
            self.ask(&question, &Chunk::default(), nth, events).await
        };
        let asked: Vec<_> = bare.chunks(DOCS_BATCH).enumerate().map(one).collect();
        let answers = join_all(asked)
            .await
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        if let Some(Err(failure)) = answers.first()
            && answers.iter().all(Result::is_err)
        {
            return Err(unusable(failure));
        }
        let widths = self.line_lengths(&bare).await?;
        for (batch, answer) in bare.chunks(DOCS_BATCH).zip(&answers) {
            for (index, bare) in batch.iter().enumerate() {
                let note = answer
                    .as_ref()
                    .map_err(|failure| failure.message().to_owned())
                    .and_then(|said| {
                        let numbered = said
                            .value
                            .iter()
                            .find(|doc| reply::number(&doc["number"]) == Some(index + 1));
                        let doc = numbered.or_else(|| {
                            said.value.iter().find(|doc| {
                                bare.name.rsplit('.').next()
                                    == reply::text(&doc["name"]).rsplit('.').next()
                            })
                        });
                        let words = doc
                            .map(|doc| reply::text(&doc["documentation"]))
                            .unwrap_or_default();
                        docs::note(
                            self.change
                                .file(bare.path.as_str())
                                .ok_or("it is not there")?,
                            bare,
                            &words,
                            widths[&bare.path],
                            &said.model,
                        )
                    });
                note.map_or_else(
                    |cause| outcome.dropped.push(format!("{}: {cause}", bare.name)),
                    |note| outcome.notes.push(note),
                );
            }
        }
        self.judge(outcome, events).await
    }

    /// How long the project lets a line be, in each of these files.
    async fn line_lengths(&self, bare: &[Undocumented]) -> Result<HashMap<RepoPath, usize>> {
        let paths: Vec<&RepoPath> = bare.iter().map(|bare| &bare.path).unique().collect();
        let names: Vec<RepoPath> = paths
            .iter()
            .flat_map(|path| line_length::settings_files(path))
            .unique()
            .collect();
        let texts = self.read(&names.iter().collect::<Vec<_>>(), None).await?;
        let settings: HashMap<&RepoPath, Option<Text>> = names.iter().zip(texts).collect();
        let mut widths = HashMap::new();
        for path in paths {
            let own = line_length::settings_files(path);
            let texts = own.iter().filter_map(|name| settings.get(name)?.as_ref());
            widths.insert(path.clone(), line_length::limit(path, texts));
        }
        Ok(widths)
    }

    pub(super) async fn changelog(
        &self,
        outcome: &mut PipelineResult,
        events: &Events,
    ) -> Result<()> {
        let wanted = &self.config.changelog;
        let names = wanted
            .file
            .as_deref()
            .map_or(changelog::NAMES.to_vec(), |name| vec![name]);
        let paths = names
            .into_iter()
            .map(RepoPath::new)
            .collect::<Result<Vec<_>, _>>()
            .map_err(|cause| anyhow!("changelog.file: {cause}"))?;
        let texts = self.read(&paths.iter().collect::<Vec<_>>(), None).await?;
        let found = paths
            .iter()
            .zip(texts)
            .find_map(|(path, text)| Some((path, text?)));
        let (path, mut before) = found.unwrap_or((&paths[0], Text::absent()));
        if let Some(workspace) = self
            .workspace
            .as_ref()
            .filter(|workspace| workspace.checker.checkout.files.contains(path))
        {
            before = workspace.checker.checkout.base(path)?;
        }
        let linked = if wanted.link {
            self.pull.as_ref()
        } else {
            None
        };
        let link = linked.map(|(_, pull)| match path.extension() {
            "rst" => (
                format!(" (`#{} <{}>`_)", pull.number, pull.html_url),
                &pull.html_url,
            ),
            _ => (
                format!(" ([#{}]({}))", pull.number, pull.html_url),
                &pull.html_url,
            ),
        });
        let adds_entry = self.change.files.iter().any(|file| {
            file.path() == path
                && file
                    .added()
                    .any(|(_, line)| line.trim_start().starts_with(['-', '*', '+']))
        });
        let done = Some(format!("{path} has an entry for this change already."));
        if adds_entry
            || link
                .as_ref()
                .is_some_and(|(_, url)| changelog::mentions(&before, url))
        {
            outcome.idle = done;
            return Ok(());
        }
        let question = Question {
            template: "changelog",
            role: Role::Weak,
            instructions: &wanted.instructions,
            variables: json!({
                "sample": clip(&before.lines(0..before.line_count().min(50)).join("\n"), 3_000),
            }),
            read: &changelog::entries,
        };
        let (_, said) = self
            .ask_first_chunks(&question, 1, outcome, events)
            .await?
            .remove(0);
        let fresh = said
            .value
            .into_iter()
            .filter(|entry| !changelog::mentions(&before, &entry.text));
        let worded = |entry: ChangelogEntry| ChangelogEntry {
            text: self.masked(&one_line(&entry.text)) + link.as_ref().map_or("", |(link, _)| link),
            ..entry
        };
        let entries: Vec<ChangelogEntry> = fresh.map(worded).collect();
        if entries.is_empty() {
            outcome.idle = done;
            return Ok(());
        }
        let (after, line) = changelog::with_entries(&before, &entries)
            .map_err(|cause| anyhow!("{path}: {cause}; save it as UTF-8"))?;
        let line = line.min(before.line_count());
        let note = Note::new(
            NoteKind::Suggestion,
            (path, &before),
            line..=line,
            "changelog",
            &format!("Add this change to {path}"),
            "",
        );
        outcome
            .notes
            .push(note.with_edit(&before, &after, &said.model));
        self.judge(outcome, events).await
    }
}

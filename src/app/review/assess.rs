//! The pipelines that judge a change: review, describe and labels.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;
use serde_json::json;

use super::Session;
use super::ask::Question;
use crate::app::checker::Coverage;
use crate::app::events::Events;
use crate::domain::review::assess::{self, Review};
use crate::domain::review::command::PipelineRequest;
use crate::domain::review::describe::{self, Description};
use crate::domain::review::labels::{self, Labelling};
use crate::domain::review::layout::Chunk;
use crate::domain::review::outcome::PipelineResult;
use crate::domain::review::{Note, NoteKind, conversation, reply};
use crate::domain::text::clip;
use crate::domain::verdict::delta::{FileDelta, ToolDelta};
use crate::infra::llm::Role;
use crate::infra::scratch::Overlay;
use crate::infra::tools::Tool;

impl Session {
    pub(super) async fn review(
        &self,
        request: &PipelineRequest,
        outcome: &mut PipelineResult,
        events: &Events,
    ) -> Result<()> {
        let wanted = &self.config.review;
        let change = &self.change;
        let split = wanted.split && change.files.len() > 2;
        let (mut asked, mut answer) =
            conversation::question_and_answer(&change.background.threads).unwrap_or_default();
        if !request.question.is_empty() && request.question != answer {
            asked.clear();
            answer = request.question.clone();
        }
        let mut question = Question {
            template: "review",
            role: Role::Main,
            instructions: &wanted.instructions,
            variables: json!({
                "effort": wanted.effort,
                "score": wanted.score,
                "tests": wanted.tests,
                "security": wanted.security,
                "split": split,
                "max_issues": wanted.max_issues,
            "question": clip(&asked, 1_000),
            "answer": clip(&answer, 2_000),
            }),
            read: &|answer| assess::fields(reply::read(answer)?),
        };
        if !wanted.tickets {
            question.variables["tickets"] = json!([]);
        }
        let quiet = events.without_progress();
        let asking = self.ask_chunks(&question, outcome, events);
        let checking = async { Ok((self.new_findings(&quiet).await?, self.audit(&quiet).await?)) };
        let (replies, ((findings, failed_tools), audit)) = tokio::try_join!(asking, checking)?;
        let mut review = Review::default();
        let mut issues = Vec::new();
        for (_, parsed) in &replies {
            review.add(&parsed.value, change);
            let of_chunk = assess::key_issues(&parsed.value, change, &mut outcome.dropped);
            issues.extend(of_chunk.into_iter().enumerate());
        }
        // Each chunk's most severe comes first, and then each one's second.
        issues.sort_by_key(|(rank, _)| *rank);
        let mut seen = std::collections::HashSet::new();
        let mut issues = issues
            .into_iter()
            .map(|(_, note)| note)
            .filter(|note| seen.insert(note.signal.id));
        outcome
            .notes
            .extend(issues.by_ref().take(wanted.max_issues));
        outcome.dropped.extend(issues.map(|note| {
            format!(
                "{}: review.max_issues is {}",
                note.title(),
                wanted.max_issues
            )
        }));
        outcome.notes.extend(findings);
        self.add_audit(outcome, &audit);
        outcome.failed_tools = failed_tools;
        let review = Review {
            effort: if wanted.effort { review.effort } else { None },
            score: if wanted.score { review.score } else { None },
            has_tests: if wanted.tests { review.has_tests } else { None },
            security_concerns: if wanted.security {
                review.security_concerns
            } else {
                None
            },
            tickets: if wanted.tickets {
                review.tickets
            } else {
                Vec::new()
            },
            todos: if wanted.todos {
                assess::todos(change)
            } else {
                Vec::new()
            },
            split: if wanted.split && review.split.len() > 1 {
                review.split
            } else {
                Vec::new()
            },
        };
        // A review of the last commits cannot say that an earlier concern is gone.
        outcome.labels = Some(review.labels(
            wanted.effort_label && self.earlier.is_none(),
            wanted.security_label,
            self.earlier.is_none(),
        ));
        outcome.review = Some(review);
        self.remember_review(outcome)
    }

    /// What the real linters report on the added lines, and did not before the change; and those
    /// that could not run.
    pub(super) async fn new_findings(&self, events: &Events) -> Result<(Vec<Note>, Vec<String>)> {
        let Some(checker) = self.workspace.as_ref().map(|workspace| &workspace.checker) else {
            return Ok(Default::default());
        };
        let files: Vec<_> = self
            .change
            .files
            .iter()
            .filter(|file| file.whole)
            .filter_map(|file| Some((file, file.before()?)))
            .collect();
        let lints = |tool: &&Tool| {
            tool.program.is_some()
                && !tool.runs_tests()
                && files.iter().any(|(file, _)| tool.applies_to(file.path()))
        };
        let tools: Vec<&Tool> = checker.tools.iter().filter(lints).collect();
        let before: Overlay = files
            .iter()
            .map(|(file, before)| (file.path().clone(), before.clone()))
            .collect();
        let after: Overlay = files
            .iter()
            .map(|(file, _)| (file.path().clone(), file.text.clone()))
            .collect();
        let deltas = checker
            .compare(&tools, &before, &after, Coverage::Overlay)
            .await?;
        let mut notes = Vec::new();
        let mut failed = Vec::new();
        for (tool, delta) in tools.iter().zip(deltas) {
            let (old, now) = match delta {
                // The change may be what lets the tool run.
                ToolDelta::NoBaseline(_) => {
                    (Arc::default(), checker.check_one(tool, &after).await?)
                }
                ToolDelta::Failed { before, error } => (before, Err(error)),
                ToolDelta::Ran { before, after } => (before, Ok(after)),
            };
            let now = match now {
                Ok(now) => now,
                Err(error) => {
                    events.warn(format!("{} {error}", tool.name));
                    failed.push(tool.name.to_string());
                    continue;
                }
            };
            for (file, old_text) in &files {
                let path = file.path();
                let delta = FileDelta::between(
                    path,
                    (old_text, old.in_file(path)),
                    (&file.text, now.in_file(path)),
                );
                let added: HashSet<usize> = file.added().map(|(line, _)| line).collect();
                for signal in delta.new_findings() {
                    if signal.cell.is_none() && added.contains(&signal.line) {
                        let lines = signal.line..=signal.line;
                        notes.push(Note::of(NoteKind::Finding, signal.clone(), lines, ""));
                    }
                }
            }
        }
        notes.sort_by_key(|note| (note.signal.kind, note.signal.severity));
        Ok((notes, failed))
    }

    pub(super) async fn describe(
        &self,
        outcome: &mut PipelineResult,
        events: &Events,
    ) -> Result<()> {
        let wanted = &self.config.describe;
        let offered = labels::offered(&self.config.labels.custom);
        let body = self
            .pull
            .as_ref()
            .map(|(_, pull)| pull.body.as_deref().unwrap_or_default());
        if wanted.markers
            && body.is_some_and(|body| Description::default().fill_markers(body).is_none())
        {
            outcome.idle = Some(
                "describe.markers is set, and the description has no marker to fill.".to_owned(),
            );
            return Ok(());
        }
        let mut question = Question {
            template: "describe",
            role: Role::Weak,
            instructions: &wanted.instructions,
            variables: json!({
                "diagram": wanted.diagram,
                "walkthrough": wanted.walkthrough,
                "labels": offered.keys().collect::<Vec<_>>(),
            }),
            read: &|answer| describe::fields(reply::read(answer)?),
        };
        let replies = self.ask_chunks(&question, outcome, events).await?;
        let mut description = Description::default();
        for (_, parsed) in replies.iter() {
            description.add(&parsed.value, &self.change);
        }
        if replies.len() > 1 {
            // Each chunk saw a part, so one more request words the whole.
            question.template = "describe_whole";
            question.variables["parts"] = clip(&description.summary, 6_000).into();
            match self.ask(&question, &Chunk::default(), 0, events).await? {
                Ok(whole) => {
                    description = Description {
                        files: description.files,
                        ..Description::default()
                    };
                    description.add(&whole.value, &self.change);
                }
                Err(failure) => events.warn(format!(
                    "the summary is the parts' own, one after another: {}",
                    failure.message()
                )),
            }
        }
        description.icons = wanted.icons;
        description.complete(&self.change, &outcome.left_out);
        description.files.retain(|_| wanted.walkthrough);
        description.diagram.take_if(|_| !wanted.diagram);
        outcome.labels = if wanted.labels {
            Some(Labelling::among(&offered, &description.types))
        } else {
            None
        };
        outcome.description = Some(description);
        Ok(())
    }

    pub(super) async fn labels(&self, outcome: &mut PipelineResult, events: &Events) -> Result<()> {
        let offered = labels::offered(&self.config.labels.custom);
        let question = Question {
            template: "labels",
            role: Role::Main,
            instructions: "",
            variables: json!({
                "labels": offered.iter().map(|(name, meaning)| json!({"name": name, "meaning": meaning})).collect::<Vec<_>>(),
            }),
            read: &|answer| {
                let reply = reply::read(answer)?;
                let named = if reply.is_array() {
                    Some(&reply)
                } else {
                    reply.get("labels").or(reply.get("type"))
                };
                named
                    .map(reply::items)
                    .ok_or_else(|| "it has no `labels` field".to_owned())
            },
        };
        let replies = self.ask_chunks(&question, outcome, events).await?;
        let named: Vec<String> = replies
            .into_iter()
            .flat_map(|(_, parsed)| parsed.value)
            .collect();
        let unknown = named.iter().filter(|name| {
            Labelling::among(&offered, std::slice::from_ref(name))
                .chosen
                .is_empty()
        });
        outcome
            .dropped
            .extend(unknown.map(|name| format!("{}: it is not a label on offer", clip(name, 50))));
        outcome.labels = Some(Labelling::among(&offered, &named));
        Ok(())
    }
}

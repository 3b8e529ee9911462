//! The pipelines that answer a question: on the change, on some of its lines, or on docs.

use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use regex::regex;
use serde_json::json;

use super::Session;
use super::ask::Question;
use super::load::Origin;
use crate::app::events::Events;
use crate::domain::review::Change;
use crate::domain::review::command::PipelineRequest;
use crate::domain::review::doc_search::{self, Section};
use crate::domain::review::layout::Chunk;
use crate::domain::review::outcome::{Answer, PipelineResult};
use crate::domain::text::{RepoPath, clip, non_empty};
use crate::infra::llm::Role;

static OWN_DOCS: Dir = include_dir!("$CARGO_MANIFEST_DIR/docs");
const MAX_PAGES: usize = 2_000;
/// From a forge, each page costs a request.
const MAX_FETCHED_PAGES: usize = 60;

fn prose(answer: &str) -> Result<String, String> {
    non_empty(answer.trim().to_owned()).ok_or_else(|| "it is empty".to_owned())
}

impl Session {
    pub(super) async fn answer(
        &self,
        request: &PipelineRequest,
        outcome: &mut PipelineResult,
        events: &Events,
    ) -> Result<()> {
        let mut question = Question {
            template: "ask",
            role: Role::Weak,
            instructions: &self.config.ask.instructions,
            variables: json!({"question": request.question, "path": "", "selection": ""}),
            read: &prose,
        };
        let text = match &request.selected {
            None => {
                let replies = self.ask_chunks(&question, outcome, events).await?;
                let parts: Vec<String> = replies.into_iter().map(|(_, said)| said.value).collect();
                question.template = "ask_whole";
                question.variables["parts"] = json!(
                    parts
                        .iter()
                        .map(|part| clip(part, 2_000))
                        .collect::<Vec<_>>()
                );
                match &parts[..] {
                    [only] => only.clone(),
                    _ => {
                        self.ask_once(&question, &Chunk::default(), events)
                            .await?
                            .value
                    }
                }
            }
            Some(selected) => {
                let file = self.change.file(&selected.path).with_context(|| {
                    format!(
                        "{} is not among the files that {} changes; check the path",
                        selected.path, self.name
                    )
                })?;
                let lines = selected
                    .lines
                    .clone()
                    .take_while(|line| *line <= file.line_count())
                    .filter(|line| file.knows(*line));
                let lines: Vec<String> = lines
                    .map(|line| format!("{line}  {}", file.text.line(line - 1)))
                    .collect();
                if lines.is_empty() {
                    bail!(
                        "line {} of {} is not in the change; check the numbers",
                        selected.lines.start(),
                        file.path()
                    );
                }
                question.variables["path"] = file.path().as_str().into();
                question.variables["selection"] = clip(&lines.join("\n"), 6_000).into();
                let mut file = file.clone();
                if file.shows(&selected.lines) {
                    file.hunks
                        .retain(|hunk| hunk.span().any(|line| selected.lines.contains(&line)));
                }
                let around = Change {
                    files: vec![file],
                    ..Change::default()
                };
                let (mut chunks, _) = self.chunks(&around, &question, 1, outcome)?;
                outcome.left_out.clear();
                events.phase("Asking the model", None);
                self.ask_once(&question, &chunks.pop().unwrap_or_default(), events)
                    .await?
                    .value
            }
        };
        outcome.answer = Some(Answer {
            question: request.question.clone(),
            text: self.masked(&text),
            sources: Vec::new(),
        });
        Ok(())
    }

    pub(super) async fn help_docs(
        &self,
        request: &PipelineRequest,
        outcome: &mut PipelineResult,
        events: &Events,
    ) -> Result<()> {
        let about_us = request.own_docs || request.question.to_lowercase().contains("fixdeck");
        let mut sections = if request.own_docs {
            Vec::new()
        } else {
            self.repository_docs(events).await?
        };
        if about_us || sections.is_empty() {
            let pages = OWN_DOCS
                .files()
                .filter_map(|page| Some((page.path().to_str()?, page.contents_utf8()?)))
                .filter(|(name, _)| name.ends_with(".md"));
            let pages = pages
                .map(|(name, text)| (format!("docs/{name}"), text))
                .chain([("README.md".to_owned(), include_str!("../../../README.md"))]);
            sections.extend(
                pages.flat_map(|(name, text)| {
                    doc_search::sections(&format!("fixdeck: {name}"), text)
                }),
            );
        }
        let mut question = Question {
            template: "help_docs",
            role: Role::Weak,
            instructions: "",
            variables: json!({"question": request.question, "sections": []}),
            read: &prose,
        };
        let shown = doc_search::most_relevant(
            sections,
            &request.question,
            self.room(&question)?.min(16_000),
        );
        question.variables["sections"] = shown
            .iter()
            .map(|section| {
                json!({
                    "path": section.path,
                    "heading": section.heading,
                    "text": section.text.trim(),
                })
            })
            .collect();
        events.phase("Asking the model", None);
        let answer = self
            .ask_once(&question, &Chunk::default(), events)
            .await?
            .value;
        let cited = regex!(r"(?im)^\W*sources?\W*:(.*)\s*\z").captures(&answer);
        let numbers: Vec<usize> = cited
            .iter()
            .flat_map(|line| {
                regex!(r"\d+")
                    .find_iter(&line[1])
                    .filter_map(|n| n.as_str().parse().ok())
                    .collect::<Vec<_>>()
            })
            .collect();
        let text = answer[..cited
            .and_then(|line| line.get(0))
            .map_or(answer.len(), |line| line.start())]
            .trim();
        // A source is always a section that the model was shown. If it names none, the best stand in.
        let mut sources: Vec<Section> = (1..)
            .zip(&shown)
            .filter(|(number, _)| numbers.contains(number))
            .map(|(_, section)| section.clone())
            .collect();
        if sources.is_empty() {
            sources.extend(shown.into_iter().take(3));
        }
        outcome.left_out.clear();
        outcome.answer = Some(Answer {
            question: request.question.clone(),
            text: self.masked(text),
            sources,
        });
        Ok(())
    }

    /// The README, and the pages in the docs folder.
    async fn repository_docs(&self, events: &Events) -> Result<Vec<Section>> {
        let all = self.all_files().await?;
        let most = match self.origin {
            Origin::Forge => MAX_FETCHED_PAGES,
            _ => MAX_PAGES,
        };
        let folder = self
            .config
            .help_docs
            .folder
            .trim_start_matches("./")
            .trim_matches(['/', '.']);
        let is_page = |path: &&RepoPath| {
            matches!(path.extension(), "md" | "mdx" | "rst")
                && (path.is_in(folder) || path.as_str().to_lowercase().starts_with("readme."))
        };
        let mut pages: Vec<&RepoPath> = all.iter().filter(is_page).collect();
        if pages.len() > most {
            events.warn(format!(
                "only the first {most} of {} pages were read; narrow help_docs.folder",
                pages.len()
            ));
            pages.truncate(most);
        }
        let texts = self.read(&pages, None).await?;
        let read = pages.iter().zip(texts).filter_map(|(path, text)| {
            Some(doc_search::sections(
                path.as_str(),
                &text?.all_lines().join("\n"),
            ))
        });
        Ok(read.flatten().collect())
    }
}

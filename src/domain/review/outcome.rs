//! What one run of a pipeline came to, and the same as Markdown.

use super::assess::Review;
use super::command::Pipeline;
use super::describe::Description;
use super::doc_search::Section;
use super::labels::Labelling;
use super::{LeftOut, Note, NoteKind, render};
use crate::domain::text::markdown::{code_span, fitted, folded, inline, paragraphs, sanitize};
use crate::domain::text::{clip, non_empty};

#[derive(Clone, Debug)]
pub struct PipelineResult {
    pub pipeline: Pipeline,
    pub notes: Vec<Note>,
    pub review: Option<Review>,
    pub description: Option<Description>,
    pub labels: Option<Labelling>,
    pub answer: Option<Answer>,
    /// Why there was nothing to do, if there was not.
    pub idle: Option<String>,
    pub left_out: Vec<LeftOut>,
    /// What the model said that could not be used, each with the cause.
    pub dropped: Vec<String>,
    /// The commit that an incremental review starts from.
    pub since: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub question: String,
    pub text: String,
    pub sources: Vec<Section>,
}

pub fn short(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}

impl PipelineResult {
    pub fn new(pipeline: Pipeline) -> Self {
        Self {
            pipeline,
            notes: Vec::new(),
            review: None,
            description: None,
            labels: None,
            answer: None,
            idle: None,
            left_out: Vec::new(),
            dropped: Vec::new(),
            since: None,
        }
    }

    /// Whether an incremental review may go on from here.
    pub fn is_complete(&self) -> bool {
        !self.left_out.iter().any(|file| file.pending)
    }

    pub fn title(&self) -> String {
        let name = match self.pipeline {
            Pipeline::Review => "Review",
            Pipeline::Describe => "Description",
            Pipeline::Improve => "Suggestions",
            Pipeline::AddDocs => "Documentation",
            Pipeline::Ask | Pipeline::HelpDocs => "Answer",
            Pipeline::Changelog => "Changelog",
            Pipeline::Labels => "Labels",
        };
        let since = self
            .since
            .as_deref()
            .map(|commit| format!(" of what is new since {}", short(commit)));
        format!("{name}{}", since.unwrap_or_default())
    }

    /// All but the notes.
    pub fn summary(&self) -> String {
        let answer = self.answer.as_ref().map(|answer| {
            let sources = answer
                .sources
                .iter()
                .map(|source| format!("- {} {}", code_span(&source.path), inline(&source.heading)));
            let sources = non_empty(fitted(sources, "\n", 2_000));
            paragraphs([
                format!("> {}", inline(&clip(&answer.question, 1_000))),
                sanitize(&clip(&answer.text, 30_000)),
                sources
                    .map(|list| format!("Sources:\n\n{list}"))
                    .unwrap_or_default(),
            ])
        });
        let labels = if self.pipeline == Pipeline::Labels {
            self.labels.as_ref()
        } else {
            None
        };
        let labels = labels.map(|labels| match &labels.chosen[..] {
            [] => "No label fits.".to_owned(),
            chosen => fitted(
                chosen.iter().map(|label| format!("- {}", inline(label))),
                "\n",
                2_000,
            ),
        });
        let parts = [
            self.idle.as_deref().map(inline),
            self.review.as_ref().map(Review::markdown),
            self.description.as_ref().map(Description::markdown),
            answer,
            labels,
        ];
        paragraphs(parts.into_iter().flatten())
    }

    /// The whole of it. A note for which `elsewhere` holds stands on its lines too, and is folded.
    pub fn markdown(&self, elsewhere: &dyn Fn(&Note) -> bool) -> String {
        let of_sort = |sort: NoteKind| self.notes.iter().filter(move |note| note.kind == sort);
        let section = |title: &str, sort: NoteKind, room: usize| {
            let entry = |note: &Note| {
                if elsewhere(note) {
                    format!(
                        "{} {}\n\n{}",
                        inline(note.title()),
                        code_span(&note.place()),
                        folded("Also on its lines", &note.listed())
                    )
                } else {
                    note.listed()
                }
            };
            let entries = fitted(of_sort(sort).map(entry), "\n\n", room);
            if entries.is_empty() {
                entries
            } else {
                format!("### {title}\n\n{entries}")
            }
        };
        let row = |note: &Note| {
            let score = note
                .score()
                .map_or("unscored".to_owned(), |score| score.to_string());
            let verdict = note
                .evidence
                .as_ref()
                .map_or("", |evidence| evidence.verdict.label());
            format!(
                "| {} | {} | {} | {score} | {verdict} |",
                inline(&note.signal.rule),
                inline(note.title()),
                code_span(&note.place())
            )
        };
        let suggestions = match of_sort(NoteKind::Suggestion).next() {
            None if self.pipeline.makes_edits() && self.idle.is_none() => {
                "Nothing to suggest.".to_owned()
            }
            None => String::new(),
            Some(_) if self.pipeline != Pipeline::Improve => fitted(
                of_sort(NoteKind::Suggestion).map(Note::listed),
                "\n\n",
                45_000,
            ),
            Some(_) => format!(
                "| Kind | Suggestion | Place | Score | Verdict |\n|---|---|---|--:|---|\n{}\n\n{}",
                fitted(of_sort(NoteKind::Suggestion).map(row), "\n", 10_000),
                folded(
                    "Each one in full",
                    &fitted(
                        of_sort(NoteKind::Suggestion).map(Note::listed),
                        "\n\n",
                        35_000
                    )
                )
            ),
        };
        let title = self
            .description
            .as_ref()
            .map(|description| inline(&description.title))
            .filter(|title| !title.is_empty());
        paragraphs([
            format!("## {}", title.unwrap_or_else(|| self.title())),
            self.summary(),
            section("Key issues", NoteKind::Issue, 20_000),
            section("New findings of the linters", NoteKind::Finding, 8_000),
            suggestions,
            render::left_out(&self.left_out),
        ])
    }
}

//! What one run of a pipeline came to, and the same as Markdown.

use itertools::Itertools;

use super::assess::Review;
use super::command::Pipeline;
use super::concerns::{Concern, Earlier};
use super::describe::Description;
use super::doc_search::Section;
use super::labels::Labelling;
use super::{Change, LeftOut, Note, NoteKind, render};
use crate::domain::audit::Audit;
use crate::domain::text::markdown::{code_span, fitted, folded, inline, paragraphs, sanitize};
use crate::domain::text::{clip, count, non_empty};

#[derive(Clone, Debug)]
pub struct PipelineResult {
    pub pipeline: Pipeline,
    pub notes: Vec<Note>,
    pub review: Option<Review>,
    pub description: Option<Description>,
    pub labels: Option<Labelling>,
    /// Set where the audit is all that was asked for.
    pub audit: Option<Audit>,
    pub answer: Option<Answer>,
    /// Why there was nothing to do, if there was not.
    pub idle: Option<String>,
    pub left_out: Vec<LeftOut>,
    /// What the model said that could not be used, each with the cause.
    pub dropped: Vec<String>,
    /// The commit that an incremental review starts from.
    pub since: Option<String>,
    pub earlier: Option<Earlier>,
    /// The linters that could not run on the change.
    pub failed_tools: Vec<String>,
    /// What the model was not shown beside the diff.
    pub context_left_out: Vec<String>,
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
            audit: None,
            answer: None,
            idle: None,
            left_out: Vec::new(),
            dropped: Vec::new(),
            since: None,
            earlier: None,
            failed_tools: Vec::new(),
            context_left_out: Vec::new(),
        }
    }

    /// Whether an incremental review may go on from here.
    pub fn is_complete(&self) -> bool {
        !self.left_out.iter().any(|file| file.pending)
    }

    /// Those of an earlier review that still stand, and those of these notes.
    pub fn concerns<'a>(
        &self,
        notes: impl IntoIterator<Item = &'a Note>,
        change: &Change,
    ) -> Vec<Concern> {
        let mut all = Vec::new();
        if let Some(words) = self
            .review
            .as_ref()
            .and_then(|review| review.security_concerns.as_ref())
            && !words.is_empty()
        {
            all.push(Concern::security(words));
        }
        all.extend(
            self.earlier
                .iter()
                .flat_map(|earlier| earlier.standing.clone()),
        );
        all.extend(
            notes
                .into_iter()
                .filter_map(|note| Concern::of(note, change)),
        );
        all.into_iter()
            .unique_by(|it| (it.title.clone(), it.path.clone()))
            .collect()
    }

    /// Why a review fails `--check`. Files that another run could read have not passed.
    pub fn objections(&self) -> Option<String> {
        let notes = |kind| self.notes.iter().filter(|note| note.kind == kind).count();
        let security = self
            .review
            .as_ref()
            .and_then(|review| review.security_concerns.as_ref());
        let counts = [
            (
                usize::from(security.is_some_and(|words| !words.is_empty())),
                "security concern",
            ),
            (notes(NoteKind::Issue), "key issue"),
            (notes(NoteKind::Finding), "new finding"),
            (notes(NoteKind::Audit), "weakened check"),
            (
                self.earlier
                    .as_ref()
                    .map_or(0, |earlier| earlier.standing.len()),
                "earlier concern",
            ),
            (
                self.left_out.iter().filter(|file| file.pending).count(),
                "unread file",
            ),
            (self.failed_tools.len(), "failed tool"),
        ];
        let found = counts.into_iter().filter(|(number, _)| *number > 0);
        non_empty(found.map(|(number, noun)| count(number, noun)).join(", "))
    }

    /// Whether all that it says is that there is nothing.
    pub fn is_blank(&self) -> bool {
        let is_complete_and_empty =
            self.pipeline.makes_edits() && self.notes.is_empty() && self.is_complete();
        self.idle.is_some() || is_complete_and_empty
    }

    /// Without the lines that only say that there is nothing.
    pub fn for_posting(&self) -> Self {
        let mut short = self.clone();
        if let Some(review) = &mut short.review {
            review.security_concerns.take_if(|words| words.is_empty());
        }
        short
    }

    pub fn title(&self) -> String {
        let name = match self.pipeline {
            Pipeline::Review if self.audit.is_some() => "Audit",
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
            self.earlier.as_ref().map(Earlier::markdown),
            self.review.as_ref().map(Review::markdown),
            self.description.as_ref().map(Description::markdown),
            self.audit
                .as_ref()
                .map(|audit| paragraphs(audit.summary().iter().map(|line| inline(line)))),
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
        // They are ranked, so each label stands where its best suggestion does.
        let labels: Vec<_> = of_sort(NoteKind::Suggestion)
            .map(|note| &note.signal.rule)
            .unique()
            .collect();
        let by_label = of_sort(NoteKind::Suggestion)
            .sorted_by_key(|note| labels.iter().position(|label| **label == note.signal.rule));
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
                fitted(by_label.map(row), "\n", 10_000),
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
            section("Hidden findings and weakened tests", NoteKind::Audit, 8_000),
            suggestions,
            render::left_out(&self.left_out),
            render::context_left_out(&self.context_left_out),
        ])
    }
}

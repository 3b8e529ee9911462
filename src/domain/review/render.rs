//! A review's notes as Markdown.

use itertools::Itertools;

use super::{LeftOut, Note};
use crate::domain::text::markdown::{
    code_span, fenced, fitted, folded, inline, paragraphs, sanitize,
};
use crate::domain::text::{clip, non_empty};

/// Names what the model was not shown. Empty if it saw everything.
pub fn left_out(all: &[LeftOut]) -> String {
    if all.is_empty() {
        return String::new();
    }
    let lines = all
        .iter()
        .map(|file| format!("- {}: {}", code_span(&file.path), inline(&file.reason)));
    folded(
        &format!("Not reviewed ({})", all.len()),
        &fitted(lines, "\n", 6_000),
    )
}

/// Names what the model would have been shown beside the diff.
pub fn context_left_out(all: &[String]) -> String {
    if all.is_empty() {
        return String::new();
    }
    let lines = all.iter().map(|what| format!("- {}", inline(what)));
    folded(
        &format!("Context left out ({})", all.len()),
        &fitted(lines, "\n", 2_000),
    )
}

impl Note {
    /// "score 8/10; verified (ruff: nothing new)".
    pub fn evidence_line(&self) -> String {
        let score = self.score.as_ref().map(|score| {
            score
                .value
                .map_or("unscored".to_owned(), |value| format!("score {value}/10"))
        });
        let verdict = self
            .evidence
            .as_ref()
            .map(|evidence| format!("{} ({})", evidence.verdict.label(), evidence.summary()));
        score.into_iter().chain(verdict).join("; ")
    }

    /// The note in full, around its code. `placed` says that it stands on its lines.
    pub fn markdown(&self, placed: bool, code: Option<String>) -> String {
        let place = if placed {
            String::new()
        } else {
            format!(" {}", code_span(&self.place()))
        };
        let label = match self.kind {
            super::NoteKind::Finding => format!(
                " ({} {})",
                inline(&self.signal.tool),
                code_span(self.signal.short_rule())
            ),
            super::NoteKind::Suggestion | super::NoteKind::Audit => {
                format!(" ({})", inline(&self.signal.rule))
            }
            _ => String::new(),
        };
        let why = self
            .score
            .as_ref()
            .map(|score| format!(". {}", score.reason))
            .filter(|why| why.len() > 2);
        let evidence_line = non_empty(self.evidence_line());
        paragraphs([
            format!("**{}**{label}{place}", inline(self.title())),
            sanitize(&clip(&self.body, 4_000)),
            code.unwrap_or_default(),
            evidence_line
                .map(|evidence_line| {
                    format!(
                        "<sub>{}</sub>",
                        inline(&(evidence_line + &why.unwrap_or_default()))
                    )
                })
                .unwrap_or_default(),
        ])
    }

    /// The note for a summary: with its place, and its edit as a diff.
    pub fn listed(&self) -> String {
        let diff = self.edit.as_ref().and_then(|edit| edit.diff(0).ok());
        let body = diff.map(|diff| {
            diff.lines()
                .skip(2)
                .filter(|line| !line.starts_with("@@"))
                .join("\n")
        });
        self.markdown(false, body.map(|body| fenced("diff", &clip(&body, 8_000))))
    }
}

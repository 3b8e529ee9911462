//! What a review objected to, kept so that an incremental one can say what still stands.

use serde::{Deserialize, Serialize};

use super::outcome::short;
use super::{Change, Note, NoteKind};
use crate::domain::id::digest;
use crate::domain::text::markdown::{code_span, fitted, inline, marker, markers, paragraphs};
use crate::domain::text::{Text, clip};

const MARKER: &str = "concern";
const MAX_CONCERNS: usize = 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Concern {
    pub title: String,
    /// `None` for one about the whole change.
    pub path: Option<String>,
    /// Digests of the lines that it is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lines: Vec<u32>,
}

/// The review that an incremental one adds to.
#[derive(Clone, Debug, Default)]
pub struct Earlier {
    pub commit: String,
    pub url: Option<String>,
    pub standing: Vec<Concern>,
    /// Those whose lines have all been rewritten, and so were reviewed again.
    pub rewritten: Vec<Concern>,
}

fn line_digest(text: &Text, line: usize) -> u32 {
    digest([text.line(line).trim()]) as u32
}

impl Concern {
    pub fn security(words: &str) -> Self {
        Self {
            title: clip(&format!("Security: {words}"), 400),
            path: None,
            lines: Vec::new(),
        }
    }

    pub fn of(note: &Note, change: &Change) -> Option<Self> {
        let title = match note.kind {
            NoteKind::Issue => format!("{}: {}", note.title(), note.body),
            NoteKind::Finding | NoteKind::Audit => note.title().to_owned(),
            NoteKind::Summary | NoteKind::Suggestion => return None,
        };
        let mut lines = Vec::new();
        if let Some(file) = change.files.iter().find(|file| file.path() == note.path())
            && note.placed
        {
            lines.extend(
                note.lines
                    .clone()
                    .take(10)
                    .map(|line| line_digest(&file.text, line - 1)),
            );
        }
        Some(Self {
            title: clip(&title, 200),
            path: Some(note.path().to_string()),
            lines,
        })
    }

    fn is_rewritten(&self, change: &Change) -> bool {
        let is_its =
            |file: &&super::ChangedFile| self.path.as_deref() == Some(file.path().as_str());
        let Some(file) = change.files.iter().find(is_its) else {
            return false;
        };
        let remains = |line: usize| self.lines.contains(&line_digest(&file.text, line));
        file.whole && !self.lines.is_empty() && !(0..file.line_count()).any(remains)
    }

    fn listed(&self) -> String {
        let place = self
            .path
            .as_ref()
            .map(|path| format!(" {}", code_span(path)));
        format!("- {}{}", inline(&self.title), place.unwrap_or_default())
    }
}

/// A hidden line for each. JSON's own escapes keep a text from ending the line or the comment.
pub fn as_markers(concerns: &[Concern]) -> String {
    let mut lines = String::new();
    for concern in concerns.iter().take(MAX_CONCERNS) {
        let mut detail = String::new();
        for c in serde_json::to_string(concern).unwrap_or_default().chars() {
            if c.is_whitespace() || "-<>@#".contains(c) {
                detail += &format!("\\u{:04x}", u32::from(c));
            } else {
                detail.push(c);
            }
        }
        lines += &marker(MARKER, &detail);
        lines.push('\n');
    }
    lines
}

pub fn from_markers(body: &str) -> Vec<Concern> {
    let details = markers(body, MARKER).into_iter();
    details
        .filter_map(|detail| serde_json::from_str(detail).ok())
        .collect()
}

impl Earlier {
    /// Sorts out the concerns that the change, as it is now, has rewritten.
    pub fn compare(&mut self, change: &Change) {
        let rewritten = self
            .standing
            .extract_if(.., |concern| concern.is_rewritten(change));
        self.rewritten.extend(rewritten);
    }

    pub fn markdown(&self) -> String {
        let name = format!("the review of {}", short(&self.commit));
        let lead = match &self.url {
            Some(url) => format!("This adds to [{name}]({url})."),
            None => format!("This adds to {name}."),
        };
        let list = |title: &str, concerns: &[Concern]| {
            if concerns.is_empty() {
                return String::new();
            }
            format!(
                "### {title}\n\n{}",
                fitted(concerns.iter().map(Concern::listed), "\n", 8_000)
            )
        };
        paragraphs([
            lead,
            list("Raised before, and still standing", &self.standing),
            list(
                "Raised before, on lines that have been rewritten",
                &self.rewritten,
            ),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_concern_comes_back_whole_from_its_marker_and_cannot_end_it() {
        let concerns = [Concern::security(
            "a --> b\n<!-- fixdeck:review 1 -->\u{a0}@all é",
        )];
        let written = as_markers(&concerns);
        assert_eq!(
            (written.matches("-->").count(), written.lines().count()),
            (1, 1)
        );
        assert_eq!(from_markers(&written), concerns);
    }
}

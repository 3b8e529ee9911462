//! Posts notes and a reviewer's own comments as one review: on their lines where the diff has
//! those, and else in its summary.

use std::collections::HashSet;

use anyhow::Result;

use super::Session;
use crate::domain::id::digest;
use crate::domain::review::conversation::{Side, Stance};
use crate::domain::review::drafts::Lines;
use crate::domain::review::{ChangedFile, Note};
use crate::domain::text::count;
use crate::domain::text::markdown::{code_span, fenced, fitted, marker, markers, paragraphs};
use crate::infra::forge::{Forge, Inline, MAX_BODY};

/// Marks what has been said on some lines.
const NOTE_MARKER: &str = "said";
/// More notes than this on one review would bury the diff. The rest go in its summary.
const MAX_INLINE: usize = 30;

#[derive(Default)]
pub struct Posting<'a> {
    pub notes: Vec<&'a Note>,
    /// The reviewer's own comments.
    pub own: Vec<(&'a Lines, &'a str)>,
    pub summary: String,
    /// Hidden lines for the summary.
    pub markers: String,
    pub stance: Stance,
}

/// One comment in both of its forms.
struct Entry {
    inline: Option<Inline>,
    listed: String,
}

impl<'a> Posting<'a> {
    pub fn of(notes: Vec<&'a Note>) -> Self {
        Self {
            notes,
            ..Self::default()
        }
    }
}

impl Session {
    fn note_markers(&self, note: &Note) -> String {
        marker(
            NOTE_MARKER,
            &[
                vec![note.fingerprint()],
                note.line_fingerprints(self.file_of(note)),
            ]
            .concat()
            .join(","),
        )
    }

    /// A note as a comment on its lines, if the diff has them. Its edit is committable only if the
    /// diff has all of its lines, and no secret in it had to be masked.
    pub(super) fn inline(&self, forge: &Forge, note: &Note) -> Option<Inline> {
        if !note.placed {
            return None;
        }
        let file = self.file_of(note)?;
        let (lines, code) = match note.replacement() {
            Some((lines, code)) => {
                let code = code.join("\n");
                if file.commentable(&lines)? != lines || self.masked(&code) != code {
                    return None;
                }
                let suggestion = fenced(&forge.suggestion_fence(&lines), &code);
                (lines, Some(suggestion))
            }
            None if note.edit.is_some() => return None,
            None => (file.commentable(&note.lines)?, None),
        };
        Some(Inline {
            path: file.path().clone(),
            old_path: file.diff.old_path.as_ref().unwrap_or(file.path()).clone(),
            side: Side::New,
            old_line: file.old_line(*lines.end()),
            body: format!(
                "{}\n{}",
                self.note_markers(note),
                self.masked(&note.markdown(true, code))
            ),
            lines,
        })
    }

    /// The reviewer's words go as they were typed. Their forge shows no marker of ours on them.
    fn own_entry(&self, lines: &Lines, words: &str) -> Entry {
        let words = self.masked(words.trim());
        let mut entry = Entry {
            inline: None,
            listed: format!("{}\n\n{words}", code_span(&lines.place().to_string())),
        };
        let mut files = self.change.files.iter().chain(&self.change.gone);
        let (Some(file), Some(numbers)) = (
            files.find(|file| *file.path() == lines.path),
            &lines.numbers,
        ) else {
            return entry;
        };
        let (shown, old_line) = match lines.side {
            Side::New => (
                file.commentable(numbers),
                file.commentable(numbers)
                    .and_then(|it| file.old_line(*it.end())),
            ),
            Side::Old if file.removes(numbers) => (Some(numbers.clone()), None),
            Side::Old => (None, None),
        };
        entry.inline = shown.map(|shown| Inline {
            path: lines.path.clone(),
            old_path: file.diff.old_path.as_ref().unwrap_or(file.path()).clone(),
            side: lines.side,
            lines: shown,
            old_line,
            body: words,
        });
        entry
    }

    /// Leaves out the notes that have been posted before: those with any of their `prints` there.
    /// Returns how many comments the review has, or `None` if there was nothing new to post.
    pub(super) async fn post_review(
        &self,
        mut posting: Posting<'_>,
        prints: fn(&Note, Option<&ChangedFile>) -> Vec<String>,
    ) -> Result<Option<usize>> {
        let (forge, pull) = self.forge()?;
        let is_empty = |it: &Posting| {
            it.notes.is_empty()
                && it.own.is_empty()
                && it.summary.is_empty()
                && it.stance == Stance::Comment
        };
        if is_empty(&posting) {
            return Ok(None);
        }
        let before = forge.own_review_comments(pull.number).await?;
        let said: HashSet<&str> = before
            .iter()
            .flat_map(|comment| markers(&comment.body, NOTE_MARKER))
            .flat_map(|prints| prints.split(','))
            .collect();
        posting.notes.retain(|note| {
            !prints(note, self.file_of(note))
                .iter()
                .any(|print| said.contains(print.as_str()))
        });
        let print = format!("{:016x}", digest([&posting.summary]));
        if said.contains(print.as_str()) {
            posting.summary.clear();
        }
        if is_empty(&posting) {
            return Ok(None);
        }
        let mut entries: Vec<Entry> = posting
            .own
            .iter()
            .map(|(lines, words)| self.own_entry(lines, words))
            .collect();
        let mut room = MAX_INLINE;
        for note in &posting.notes {
            let inline = if room > 0 {
                self.inline(forge, note)
            } else {
                None
            };
            room -= usize::from(inline.is_some());
            entries.push(Entry {
                inline,
                listed: format!("{}\n{}", self.note_markers(note), note.listed()),
            });
        }
        let inline: Vec<Inline> = entries
            .iter()
            .filter_map(|entry| entry.inline.clone())
            .collect();
        let body = |refused: &[usize]| {
            let (lead, words) = match inline.len() - refused.len() {
                _ if !posting.summary.is_empty() => {
                    (marker(NOTE_MARKER, &print), posting.summary.clone())
                }
                0 => (marker("notes", ""), String::new()),
                on_lines => (
                    marker("notes", ""),
                    format!("{} on the lines of the diff.", count(on_lines, "comment")),
                ),
            };
            let room = MAX_BODY.saturating_sub(words.len() + posting.markers.len() + 500);
            let rest = fitted(off_the_lines(&entries, refused), "\n\n", room);
            format!(
                "{lead}\n{}{}",
                posting.markers,
                self.masked(&paragraphs([words, rest]))
            )
        };
        forge.review(pull, &inline, &body, posting.stance).await?;
        Ok(Some(entries.len()))
    }
}

/// `refused` counts among the entries that have lines.
fn off_the_lines(entries: &[Entry], refused: &[usize]) -> Vec<String> {
    let mut listed = Vec::new();
    let mut nth = 0;
    for entry in entries {
        if entry.inline.is_none() || refused.contains(&nth) {
            listed.push(entry.listed.clone());
        }
        nth += usize::from(entry.inline.is_some());
    }
    listed
}

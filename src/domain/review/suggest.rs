//! Code suggestions: each becomes an edit, and they are scored, filtered and ranked.

use serde_json::Value;

use super::reply::{self, first_text, number, text};
use super::rewrite::{Quote, rewrite};
use super::{Change, Note, NoteKind};
use crate::domain::llm::reply::Score;
use crate::domain::text::escape::one_line;
use crate::domain::text::secret::Masker;
use crate::domain::text::{clip, non_empty};

/// The suggestion as a note with its edit, or why it is dropped.
pub fn note(
    suggestion: &Value,
    change: &Change,
    model: &str,
    masker: &Masker,
) -> Result<Note, String> {
    let body = text(&suggestion["suggestion_content"]);
    let title = first_text(
        suggestion,
        &[
            "one_sentence_summary",
            "suggestion_summary",
            "suggestion_content",
        ],
    );
    let dropped = |cause: &str| {
        format!(
            "{}: {cause}",
            clip(
                &one_line(if title.is_empty() {
                    "A suggestion"
                } else {
                    &title
                }),
                80
            )
        )
    };
    let (Some(existing), Some(improved), false) = (
        suggestion["existing_code"].as_str(),
        suggestion["improved_code"].as_str(),
        title.is_empty(),
    ) else {
        return Err(dropped(
            "it lacks existing_code, improved_code or one_sentence_summary",
        ));
    };
    let name = text(&suggestion["relevant_file"]);
    let file = change
        .file(&name)
        .ok_or_else(|| dropped(&format!("{name} is not among the reviewed files")))?;
    let quote = Quote {
        existing: &masker.restore(existing),
        improved: &masker.restore(improved),
        first_line: number(&suggestion["relevant_lines_start"]),
        purpose: &format!("{title}\n{body}"),
    };
    let (lines, after) = rewrite(file, &quote).map_err(|cause| dropped(&cause))?;
    let label = non_empty(text(&suggestion["label"]).to_lowercase());
    let body = if body == title { "" } else { &body };
    let note = Note::new(
        NoteKind::Suggestion,
        (file.path(), &file.text),
        lines.start + 1..=lines.end,
        label.as_deref().unwrap_or("general"),
        &title,
        body,
    );
    Ok(note.with_edit(&file.text, &after, model))
}

/// One score for each suggestion, in order. If the counts differ, no score can be trusted.
pub fn scores(reply: &Value, count: usize) -> Result<Vec<Score>, String> {
    let all = reply::main_list(reply, "code_suggestions")?;
    if all.len() != count {
        return Ok(vec![
            Score::missing(format!(
                "the reflection gave {} scores for {count} suggestions",
                all.len()
            ));
            count
        ]);
    }
    let score = |item: &Value| {
        let given = first_text(item, &["suggestion_score", "score"]);
        // A negative score is the model's way to call a suggestion invalid.
        let value = if given.starts_with('-') {
            Some(0)
        } else {
            Score::read(&given).value
        };
        match value {
            Some(_) => Score {
                value,
                reason: clip(&one_line(&first_text(item, &["why", "reason"])), 400),
            },
            None => Score::missing("the reflection gave no score from 0 to 10"),
        }
    };
    Ok(all.iter().map(score).collect())
}

/// The best first, without repeats and low scores. One with no score stays, after the others.
pub fn ranked(
    mut notes: Vec<Note>,
    least: u8,
    most: usize,
    dropped: &mut Vec<String>,
) -> Vec<Note> {
    notes.sort_by_key(|note| std::cmp::Reverse(note.score()));
    let mut kept: Vec<Note> = Vec::new();
    for note in notes {
        let repeats = |other: &Note| {
            other.title().eq_ignore_ascii_case(note.title())
                || (other.path() == note.path() && other.replacement() == note.replacement())
        };
        let cause = match note.score() {
            Some(score) if score < least.max(1) => format!("it scored {score}"),
            _ if kept.iter().any(repeats) => "it repeats another".to_owned(),
            _ if kept.len() >= most => format!("improve.max is {most}"),
            _ => {
                kept.push(note);
                continue;
            }
        };
        dropped.push(format!("{}: {cause}", clip(note.title(), 80)));
    }
    kept
}

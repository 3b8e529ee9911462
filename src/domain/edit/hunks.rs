//! A part of an edit, for approving some of its hunks and not the others.

use std::sync::Arc;

use similar::DiffTag;

use super::{Candidate, FileEdit};
use crate::domain::text::{Text, diff};

/// A revision that makes only the chosen changes: one flag for each run of changed lines.
pub fn partial(candidate: &Candidate, chosen: &[bool]) -> Option<Arc<FileEdit>> {
    let (before, after) = candidate.texts().ok()?;
    let mut bytes = Vec::new();
    let mut chosen = chosen.iter();
    for (tag, old, new) in diff::line_ops(&before, &after) {
        let (text, lines) = if tag != DiffTag::Equal && *chosen.next()? {
            (&after, new)
        } else {
            (&before, old)
        };
        for line in lines {
            bytes.extend(text.raw_line(line));
        }
    }
    Some(FileEdit::by_hand(
        &candidate.under.compose().ok()?,
        candidate.edit.targets.clone(),
        &Text::new(bytes),
    ))
}

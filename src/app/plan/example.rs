//! A solved case of the same rule, as an earlier exchange. Small models follow it far better than a hint.

use crate::domain::edit::Candidate;
use crate::domain::signal::Signal;
use crate::domain::text::secret::Masker;
use crate::domain::text::{diff, markdown};
use crate::infra::llm::Message;

/// A longer fix costs more tokens than it teaches.
const MAX_LINES: usize = 30;

/// The lines around what an approved edit did at its finding, before and after.
pub fn learnt(approved: &Candidate, masker: &mut Masker) -> Option<[String; 2]> {
    let (before, after) = approved.texts().ok()?;
    masker.learn_file(&approved.edit.path, &before);
    let line = before.line_of(approved.edit.first_target().span.start);
    let hunks = diff::hunks(&diff::line_ops(&before, &after), 2);
    let hunk = hunks.iter().min_by_key(|hunk| {
        let lines = hunk.iter().flat_map(|(_, old, _)| old.clone());
        lines.map(|other| other.abs_diff(line)).min()
    })?;
    let (first, last) = hunk.first().zip(hunk.last())?;
    let old = first.1.start..last.1.end;
    let new = first.2.start..last.2.end;
    if old.len().max(new.len()) > MAX_LINES {
        return None;
    }
    let sides = [before.lines(old), after.lines(new)];
    Some(sides.map(|lines| masker.mask(lines.join("\n").trim_matches('\n'))))
}

pub fn exchange([before, after]: [&str; 2], signal: &Signal, language: &str) -> [Message; 2] {
    let fence = markdown::fence_for(&[before, after]);
    let block = |code: &str| format!("{fence}{language}\n{code}\n{fence}");
    [
        Message {
            role: "user",
            content: format!("{}\n{} {}", block(before), signal.tool, signal.rule),
        },
        Message {
            role: "assistant",
            content: block(after),
        },
    ]
}

//! New bytes for a range of a text.

use std::ops::Range;

use similar::DiffTag;

use super::{Text, diff};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Replacement {
    pub range: Range<usize>,
    pub text: Vec<u8>,
}

impl Replacement {
    /// Sorts the parts of one fix and joins insertions at one place. `None` if parts overlap.
    pub fn in_order(mut parts: Vec<Self>) -> Option<Vec<Self>> {
        parts.sort_by_key(|part| (part.range.start, part.range.end));
        let mut out: Vec<Self> = Vec::with_capacity(parts.len());
        for part in parts {
            match out.last_mut() {
                _ if part.range.start > part.range.end => return None,
                Some(last) if last.range == part.range && part.range.is_empty() => {
                    last.text.extend(part.text)
                }
                Some(last) if *last == part => {}
                Some(last) if last.range.end > part.range.start => return None,
                _ => out.push(part),
            }
        }
        Some(out)
    }

    /// Small replacements that turn `before` into `after`.
    pub fn between(before: &Text, after: &Text) -> Vec<Self> {
        let offset = |text: &Text, line| if line == 0 { 0 } else { text.line_start(line) };
        let mut out = Vec::new();
        for (tag, old, new) in diff::line_ops(before, after) {
            if tag == DiffTag::Equal {
                continue;
            }
            if old.len() == new.len() {
                let lines = old.zip(new);
                out.extend(lines.map(|(o, n)| {
                    Self::trimmed(offset(before, o), before.raw_line(o), after.raw_line(n))
                }));
            } else {
                let text = after.bytes()[offset(after, new.start)..offset(after, new.end)].to_vec();
                out.push(Self {
                    range: offset(before, old.start)..offset(before, old.end),
                    text,
                });
            }
        }
        out.retain(|part| !part.range.is_empty() || !part.text.is_empty());
        out
    }

    /// One line's replacement without the whole words that stay at either end.
    fn trimmed(at: usize, old: &[u8], new: &[u8]) -> Self {
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        let same = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let head = same - old[..same].iter().rev().take_while(|b| in_word(b)).count();
        let old = &old[head..];
        let new = &new[head..];
        let same = old
            .iter()
            .rev()
            .zip(new.iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let tail = same
            - old[old.len() - same..]
                .iter()
                .take_while(|b| in_word(b))
                .count();
        Self {
            range: at + head..at + head + old.len() - tail,
            text: new[..new.len() - tail].to_vec(),
        }
    }

    /// Applies replacements that are in order and disjoint.
    pub fn apply(text: &Text, parts: &[Self]) -> Text {
        let mut out = Vec::new();
        let mut at = 0;
        for part in parts {
            out.extend(text.bytes().get(at..part.range.start).unwrap_or_default());
            out.extend(&part.text);
            at = part.range.end;
        }
        out.extend(text.bytes().get(at..).unwrap_or_default());
        Text::new(out)
    }
}

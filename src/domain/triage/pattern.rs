//! Words the shape of an edit, so that edits which make the same change in different places have
//! the same words: `Optional[…] → … | None`.

use similar::DiffTag;

use crate::domain::signal::{Kind, Signal};
use crate::domain::text::{Replacement, Text, clip, diff};

/// Past this an edit is a rewriting, and has no shape worth naming.
const MAX_BYTES: usize = 1_000;
const GAP: &str = "…";

/// Words, and single other characters. Blanks are left out.
fn tokens(text: &str) -> Vec<&str> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut all = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let end = if in_word(first) {
            rest.find(|c| !in_word(c)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        all.push(&rest[..end]);
        rest = rest[end..].trim_start();
    }
    all
}

pub fn label(signal: &Signal, text: &Text, parts: &[Replacement]) -> String {
    if signal.kind == Kind::Format {
        return "reformat".to_owned();
    }
    if parts
        .iter()
        .map(|part| part.range.len() + part.text.len())
        .sum::<usize>()
        > MAX_BYTES
    {
        return "a large rewrite".to_owned();
    }
    let mut labels: Vec<String> = parts
        .iter()
        .filter_map(|part| {
            shape(
                signal,
                &text.slice(part.range.clone()),
                &String::from_utf8_lossy(&part.text),
            )
        })
        .collect();
    labels.dedup();
    clip(&labels.join("; "), 80)
}

/// What stays is a gap. So is a name that the finding is about, where it is only taken away.
fn shape(signal: &Signal, before: &str, after: &str) -> Option<String> {
    let old = tokens(before);
    let new = tokens(after);
    if old == new {
        let lines = |text: &str| text.matches('\n').count();
        return if before != after {
            Some(
                match lines(after).cmp(&lines(before)) {
                    std::cmp::Ordering::Greater => "add a line break",
                    std::cmp::Ordering::Less => "remove a line break",
                    std::cmp::Ordering::Equal => "change the spacing",
                }
                .to_owned(),
            )
        } else {
            None
        };
    }
    let sorted = |tokens: &[&'_ str]| {
        let mut sorted: Vec<String> = tokens
            .iter()
            .filter(|token| !",()".contains(**token))
            .map(|token| (*token).to_owned())
            .collect();
        sorted.sort_unstable();
        sorted
    };
    if old.len() > 5
        && signal.fix.as_ref().is_some_and(|fix| fix.runs_last)
        && sorted(&old) == sorted(&new)
    {
        return Some("reorder".to_owned());
    }
    let quoted: Vec<&str> = signal
        .message
        .split(['`', '\''])
        .skip(1)
        .step_by(2)
        .flat_map(tokens)
        .collect();
    let mut sides = [Vec::new(), Vec::new()];
    let ops = diff::ops(&old, &new);
    for (tag, in_old, in_new) in ops {
        for (side, tokens) in sides.iter_mut().zip([&old[in_old], &new[in_new]]) {
            for token in tokens {
                let varies = tag == DiffTag::Equal || (new.is_empty() && quoted.contains(token));
                if !varies || side.last() != Some(&GAP) {
                    side.push(if varies { GAP } else { *token });
                }
            }
        }
    }
    let [old, new] = sides.map(|side| normalize(&side));
    Some(match (old.as_str(), new.as_str()) {
        ("", new) => format!("add {new}"),
        // An item of a list takes a comma along, before or after it.
        ("…," | ", …", "") => format!("remove {GAP}"),
        (old, "") => format!("remove {old}"),
        (old, new) => format!("{old} → {new}"),
    })
}

fn normalize(tokens: &[&str]) -> String {
    let wordy = |token: &str| {
        token == GAP || token == "|" || token.starts_with(|c: char| c.is_alphanumeric() || c == '_')
    };
    let mut out = String::new();
    for (index, token) in tokens.iter().enumerate() {
        if index > 0 && wordy(token) && (wordy(tokens[index - 1]) || tokens[index - 1] == ",") {
            out.push(' ');
        }
        out += token;
    }
    out
}

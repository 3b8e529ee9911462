//! Words an edit so that those which a person would call the same have the same words: a sentence,
//! such as "Remove unused import", or a tiny diff, such as `var → let`.

use regex::regex;
use similar::DiffTag;

use crate::domain::signal::{Fix, Kind, Signal};
use crate::domain::text::{Replacement, Text, clip, diff};

/// Past this an edit is a rewriting, and has no shape worth naming.
const MAX_BYTES: usize = 1_000;
/// A longer diff is not taken in at a glance.
const MAX_DIFF_CHARS: usize = 44;
const REWRITE: &str = "Rewrite the code";
const GAP: &str = "…";
/// Stands for the code that a sentence quotes.
const SLOT: char = '\u{1}';
const MAX_EXAMPLES: usize = 3;

pub struct Wording {
    /// The same for all edits of a pattern.
    pub template: String,
    /// What the first different edits have in its slots.
    examples: Vec<Vec<String>>,
}

impl Wording {
    fn plain(template: impl Into<String>) -> Self {
        Self {
            template: template.into(),
            examples: Vec::new(),
        }
    }

    pub fn join(&mut self, other: Self) {
        for example in other.examples {
            if self.examples.len() < MAX_EXAMPLES && !self.examples.contains(&example) {
                self.examples.push(example);
            }
        }
    }

    /// A slot shows what all edits have in it. Where they differ it is a gap, or as the sentence's
    /// end a short list.
    pub fn label(&self) -> String {
        let pieces: Vec<&str> = self.template.split(SLOT).collect();
        let mut label = pieces[0].to_owned();
        for (slot, piece) in pieces[1..].iter().enumerate() {
            let mut values: Vec<&str> = Vec::new();
            for value in self.examples.iter().filter_map(|example| example.get(slot)) {
                if !values.contains(&value.as_str()) {
                    values.push(value);
                }
            }
            let are_short = values.iter().all(|value| value.len() <= 24);
            match values[..] {
                [only] => label += &clip(only, 32),
                [first, second, ..] if are_short && piece.is_empty() && slot == 0 => {
                    label += &format!("{first}, {second}");
                    if values.len() > 2 {
                        label += ", …";
                    }
                }
                _ => label += GAP,
            }
            label += piece;
        }
        clip(&label, 80)
    }
}

/// A tool's own words for its fix, if they are a sentence. Otherwise the fix's shape.
pub fn of_fix(signal: &Signal, fix: &Fix, text: &Text) -> Wording {
    let words = fix.message.lines().next().unwrap_or_default();
    // clippy's "try" says nothing, and some tools repeat the finding.
    let says_what = words.contains(' ') && words != signal.message && !words.starts_with("try");
    if signal.kind == Kind::Format || !says_what {
        return of_change(signal, text, &fix.replacements);
    }
    // After a colon or in brackets stands what this one finding is about.
    let general = regex!(r"(: `.*| \(.*\))$").replace(words.trim_end_matches('.'), "");
    let mut template = String::new();
    let mut example = Vec::new();
    let mut rest = 0;
    for quoted in regex!(r#"`[^`]*`|\B'[^']*'|"[^"]*"|\b\d+\b"#).find_iter(&general) {
        template += &general[rest..quoted.start()];
        template.push(SLOT);
        example.push(quoted.as_str().trim_matches('`').to_owned());
        rest = quoted.end();
    }
    template += &general[rest..];
    if let Some(first) = template.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    // What the sentence leaves unsaid, and a reader would want to know.
    let mut parts = fix.replacements.iter();
    if parts.any(|part| part.text.trim_ascii() == b"pass") {
        template += ", and leave pass";
    }
    let adds_import = |part: &Replacement| {
        let mut lines = part.text.split(|byte| *byte == b'\n');
        part.range.is_empty()
            && lines.any(|line| line.starts_with(b"import ") || line.starts_with(b"from "))
    };
    if fix.replacements.len() > 1 && fix.replacements.iter().any(adds_import) {
        template += ", and add an import";
    }
    Wording {
        template,
        examples: vec![example],
    }
}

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

pub fn of_change(signal: &Signal, text: &Text, parts: &[Replacement]) -> Wording {
    if signal.kind == Kind::Format {
        return Wording::plain("Reformat");
    }
    let sizes = parts.iter().map(|part| part.range.len() + part.text.len());
    if sizes.sum::<usize>() > MAX_BYTES {
        return Wording::plain(REWRITE);
    }
    let mut shapes = Vec::new();
    for part in parts {
        let before = text.slice(part.range.clone());
        shapes.extend(shape(signal, &before, &String::from_utf8_lossy(&part.text)));
    }
    shapes.dedup();
    let all = shapes.join("; ").replace(SLOT, "");
    if all.is_empty() || all.chars().count() > MAX_DIFF_CHARS {
        return Wording::plain(REWRITE);
    }
    Wording::plain(all)
}

/// What stays or only moves is a gap. So is a name that the finding is about, where it is only
/// taken away.
fn shape(signal: &Signal, before: &str, after: &str) -> Option<String> {
    let old = tokens(before);
    let new = tokens(after);
    if old == new {
        let lines = |text: &str| text.matches('\n').count();
        return if before != after {
            Some(
                match lines(after).cmp(&lines(before)) {
                    std::cmp::Ordering::Greater => "Add a line break",
                    std::cmp::Ordering::Less => "Remove a line break",
                    std::cmp::Ordering::Equal => "Change the spacing",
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
        return Some("Reorder".to_owned());
    }
    if new.is_empty() && old.len() > 4 {
        let what = if before.contains('\n') {
            "line"
        } else {
            "code"
        };
        return Some(format!("Remove the {what}"));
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
                let is_word = token.starts_with(|c: char| c.is_alphanumeric() || c == '_');
                let moves = is_word && old.contains(token) && new.contains(token);
                let varies =
                    tag == DiffTag::Equal || moves || (new.is_empty() && quoted.contains(token));
                if !varies || side.last() != Some(&GAP) {
                    side.push(if varies { GAP } else { *token });
                }
            }
        }
    }
    let [old, new] = sides.map(|side| normalize(&side));
    Some(match (old.as_str(), new.as_str()) {
        ("", new) => format!("Add {new}"),
        // An item of a list takes a comma along, before or after it.
        ("…," | ", …", "") => format!("Remove {GAP}"),
        (old, "") => format!("Remove {old}"),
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

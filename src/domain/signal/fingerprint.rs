//! Gives signals ids that hold while the code around them moves.

use std::{collections::HashMap, sync::Arc};

use super::{Kind, Signal, SignalId};
use crate::domain::id::digest;
use crate::domain::text::Text;

/// Sorts one file's signals, and sets the `symbol` and `id` of each.
pub fn assign(text: &Text, signals: &mut [Signal]) {
    signals.sort_by(|a, b| {
        (a.cell, a.line, a.column, &a.rule, &a.message)
            .cmp(&(b.cell, b.line, b.column, &b.rule, &b.message))
    });
    let mut symbols = Symbols::default();
    let mut seen: HashMap<u64, u64> = HashMap::new();
    // A minified file has thousands of findings on one long line.
    let mut line = (usize::MAX, String::new());
    let mut on_line = HashMap::new();
    for signal in signals {
        let mut index = usize::MAX;
        if signal.kind != Kind::Format && signal.cell.is_none() {
            index = text.line_of(signal.span.start);
            signal.symbol = symbols.at(text, index);
        }
        if line.0 != index {
            on_line.clear();
            line.1.clear();
            line.0 = index;
            if index != usize::MAX {
                line.1.extend(text.line(index).split_whitespace());
            }
        }
        let alike = *on_line
            .entry((signal.tool.clone(), signal.rule.clone()))
            .or_insert_with(|| {
                let path = signal.path.as_str();
                digest([&*signal.tool, &signal.rule, path, &signal.symbol, &line.1])
            });
        let occurrence = seen.entry(alike).or_default();
        signal.id = SignalId(digest([alike.to_le_bytes(), occurrence.to_le_bytes()]));
        *occurrence += 1;
    }
}

/// Follows definitions by keyword and indentation, in one pass down the file. A parse of every
/// file would cost more than the linter's own run.
#[derive(Default)]
struct Symbols {
    next_line: usize,
    open: Vec<(usize, Arc<str>)>,
}

impl Symbols {
    fn at(&mut self, text: &Text, line: usize) -> Arc<str> {
        for index in self.next_line..=line {
            let bytes = &text.bytes()[text.content(index)];
            let indent = bytes
                .iter()
                .take_while(|byte| matches!(byte, b' ' | b'\t'))
                .count();
            // Most lines show by their first byte that they define nothing, and need no decoding.
            let plain = |first: &&u8| first.is_ascii_graphic() && !b"acdefimptu".contains(first);
            let first = bytes
                .get(indent)
                .filter(plain)
                .map(|first| char::from(*first));
            let line = if first.is_some() {
                "".into()
            } else {
                text.line(index)
            };
            let code = line.trim_start();
            if matches!(
                first.or(code.chars().next()),
                None | Some('#' | '/' | ')' | '{')
            ) {
                continue;
            }
            while self
                .open
                .pop_if(|(opened_at, _)| *opened_at >= indent)
                .is_some()
            {}
            if let Some(name) = defined_name(code) {
                let full = match self.open.last() {
                    Some((_, outer)) => format!("{outer}.{name}"),
                    None => name.to_owned(),
                };
                self.open.push((indent, full.into()));
            }
        }
        self.next_line = self.next_line.max(line + 1);
        self.open
            .last()
            .map(|(_, name)| name.clone())
            .unwrap_or_default()
    }
}

fn defined_name(code: &str) -> Option<&str> {
    let modifier = |word: &&str| {
        matches!(
            *word,
            "pub"
                | "pub(crate)"
                | "pub(super)"
                | "async"
                | "unsafe"
                | "const"
                | "export"
                | "default"
        )
    };
    let mut words = code.split(' ').skip_while(modifier);
    let keyword = words.next()?;
    if !matches!(
        keyword,
        "def" | "class" | "fn" | "impl" | "mod" | "trait" | "func" | "function"
    ) {
        return None;
    }
    let name = words
        .next()?
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()?;
    if name.is_empty() {
        return None;
    }
    Some(name)
}

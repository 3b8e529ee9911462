//! Turns findings into signals: every column unit becomes bytes here, once.

use std::{collections::HashSet, ops::Range, sync::Arc};

use super::{Finding, Hunk, Position, RawEdits};
use crate::{
    edit::Replacement,
    signal::{Fix, Signal, SignalId, fingerprint},
    text::{Column, RepoPath, Text},
};

/// Shares the strings that thousands of signals repeat.
#[derive(Default)]
pub struct Names(HashSet<Arc<str>>);

impl Names {
    fn get(&mut self, name: &str) -> Arc<str> {
        self.0.get(name).cloned().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.0.insert(name.clone());
            name
        })
    }
}

/// One file's signals, in order. One that does not fit the text is stale, and has no fix.
pub fn signals(
    tool: &str,
    path: &RepoPath,
    text: &Text,
    findings: Vec<Finding>,
    names: &mut Names,
) -> Vec<Signal> {
    let mut signals: Vec<Signal> = findings
        .into_iter()
        .map(|f| signal(tool, path, text, f, names))
        .collect();
    fingerprint::assign(text, &mut signals);
    signals
}

fn signal(tool: &str, path: &RepoPath, text: &Text, finding: Finding, names: &mut Names) -> Signal {
    let in_notebook = path.extension() == "ipynb";
    let located = if in_notebook {
        None
    } else {
        locate(text, &finding)
    };
    let (line, column) = match (&located, finding.start) {
        (Some((span, _)), _) => text.position(span.start),
        (None, Some(Position::At(line, Column::Chars(column) | Column::Utf8(column)))) => {
            (line, column + 1)
        }
        (None, Some(Position::At(line, _))) => (line, 1),
        (None, _) => (finding.quotes.first().map_or(1, |(line, _)| *line), 1),
    };
    let stale = located.is_none() && !in_notebook;
    let near = text.line_start(line.saturating_sub(1));
    let (span, replacements) = located.unwrap_or((near..near, None));
    Signal {
        id: SignalId::default(),
        tool: names.get(tool),
        kind: finding.kind,
        severity: finding.severity,
        rule: names.get(&finding.rule),
        message: finding.message,
        url: finding.url.map(|url| names.get(&url)),
        path: path.clone(),
        line,
        column,
        span,
        basis: Default::default(),
        symbol: Default::default(),
        cell: finding.cell,
        blocker: finding.blocker,
        stale,
        fix: finding
            .fix
            .zip(replacements)
            .map(|(fix, replacements)| Fix {
                safety: fix.safety,
                message: names.get(&fix.message),
                replacements,
                runs_last: fix.runs_last,
            }),
    }
}

/// The finding's span and its fix, or `None` when the text is not what the tool saw.
fn locate(text: &Text, finding: &Finding) -> Option<(Range<usize>, Option<Vec<Replacement>>)> {
    let still_there =
        |(line, quote): &(usize, String)| text.line(line.saturating_sub(1)).contains(quote.trim());
    if !finding.quotes.iter().all(still_there) {
        return None;
    }
    let replacements = match finding.fix.as_ref().map(|fix| &fix.edits) {
        None => None,
        Some(RawEdits::Spans(spans)) => Replacement::in_order(span_replacements(text, spans)?),
        Some(RawEdits::Exact(hunks)) => {
            Some(Replacement::between(text, &patch_exact(text, hunks)?))
        }
        Some(RawEdits::Whole(new)) => Some(Replacement::between(text, new)),
        Some(RawEdits::Lines(hunks)) => {
            Some(Replacement::between(text, &patch_lines(text, hunks)?))
        }
    };
    let replacements = replacements.filter(|parts| !parts.is_empty());
    let start = match (finding.start, &replacements) {
        (Some(start), _) => offset(text, start)?,
        (None, Some(parts)) => text.line_start(text.line_of(parts[0].range.start)),
        (None, None) => text.line_start(0),
    };
    let end = finding
        .end
        .and_then(|end| offset(text, end))
        .filter(|&end| end > start);
    Some((
        start..end.unwrap_or(text.content(text.line_of(start)).end.max(start)),
        replacements,
    ))
}

fn offset(text: &Text, position: Position) -> Option<usize> {
    match position {
        Position::At(line, column) => text.offset(line.saturating_sub(1), column),
        Position::Byte(at) => (at <= text.bytes().len()).then_some(at),
    }
}

fn span_replacements(
    text: &Text,
    spans: &[(Position, Position, String)],
) -> Option<Vec<Replacement>> {
    let replacement = |(start, end, content): &(Position, Position, String)| {
        let range = offset(text, *start)?..offset(text, *end)?;
        // rustc writes `\n` whatever the file uses. Ruff's content is already right.
        let content = match start {
            Position::Byte(_) => &content
                .replace("\r\n", "\n")
                .replace('\n', text.line_end_near(text.line_of(range.start))),
            Position::At(..) => content,
        };
        Some(Replacement {
            range,
            text: text.encode(content).ok()?,
        })
    };
    spans.iter().map(replacement).collect()
}

fn patch<Line: PartialEq + Clone>(mut lines: Vec<Line>, hunks: &[Hunk<Line>]) -> Option<Vec<Line>> {
    for hunk in hunks.iter().rev() {
        let range = hunk.line..hunk.line.checked_add(hunk.old.len())?;
        if lines.get(range.clone())? != hunk.old {
            return None;
        }
        lines.splice(range, hunk.new.iter().cloned());
    }
    Some(lines)
}

fn patch_exact(text: &Text, hunks: &[Hunk<Vec<u8>>]) -> Option<Text> {
    let lines = (0..text.line_count())
        .map(|line| text.raw_line(line).to_vec())
        .collect();
    if let Some(patched) = patch(lines, hunks) {
        return Some(Text::new(patched.concat()));
    }
    // The diff was saved with other line ends than the file has.
    let bare = |lines: &[Vec<u8>]| {
        let mut bare: Vec<String> = lines
            .iter()
            .map(|line| Text::new(&line[..]).line(0).into_owned())
            .collect();
        let ended = lines
            .last()
            .is_none_or(|line| line.ends_with(b"\n") || line.ends_with(b"\r"));
        bare.extend(ended.then(String::new));
        bare
    };
    let loose = hunks.iter().map(|hunk| {
        let (mut old, mut new) = (bare(&hunk.old), bare(&hunk.new));
        if old.len() > hunk.old.len() && new.len() > hunk.new.len() {
            old.pop();
            new.pop();
        }
        Hunk {
            line: hunk.line,
            old,
            new,
        }
    });
    patch_lines(text, &loose.collect::<Vec<_>>())
}

fn patch_lines(text: &Text, hunks: &[Hunk<String>]) -> Option<Text> {
    text.with_lines(&patch(text.all_lines(), hunks)?).ok()
}

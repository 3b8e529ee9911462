//! Turns findings into signals: every column unit becomes bytes here, once.

use std::{collections::HashSet, ops::Range, sync::Arc};

use super::notebook::Notebook;
use super::patch;
use super::raw::{Position, RawEdits, RawFinding, RawFix, Spans};
use crate::domain::id::digest;
use crate::domain::signal::{Fix, NO_TOOL, Signal, SignalDetails, SignalId, fingerprint};
use crate::domain::text::{Column, Replacement, RepoPath, Text};

/// Shares the strings that thousands of signals repeat.
#[derive(Default)]
pub struct Names(HashSet<Arc<str>>);

impl Names {
    pub fn get(&mut self, name: &str) -> Arc<str> {
        self.0.get(name).cloned().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.0.insert(name.clone());
            name
        })
    }
}

/// Where a finding and its fix are in a file.
pub(super) struct Located {
    pub span: Range<usize>,
    pub replacements: Option<Vec<Replacement>>,
    /// 1-based, and within the cell if there is one.
    pub position: (usize, usize),
    pub cell: Option<usize>,
}

/// One file's signals, in order. One that does not fit the text is stale, and has no fix.
pub fn signals(
    tool: &str,
    path: &RepoPath,
    text: &Text,
    findings: Vec<RawFinding>,
    names: &mut Names,
) -> Vec<Signal> {
    let file = ReportedFile::new(path, text, false);
    let mut signals: Vec<Signal> = findings
        .into_iter()
        .map(|finding| file.signal(tool, finding, names))
        .collect();
    fingerprint::assign(text, &mut signals);
    signals
}

pub struct ReportedFile {
    path: RepoPath,
    pub text: Text,
    notebook: Option<Notebook>,
    /// Whether the tool has just read this very text, so that nothing it says can be stale.
    fresh: bool,
}

impl ReportedFile {
    pub fn new(path: &RepoPath, text: &Text, fresh: bool) -> Self {
        Self {
            notebook: Notebook::parse(path, text),
            path: path.clone(),
            text: text.clone(),
            fresh,
        }
    }

    fn locate(&self, finding: &RawFinding) -> Option<Located> {
        let in_cells =
            finding.cell.is_some() || matches!(finding.start, Some(Position::NotebookLine(..)));
        match &self.notebook {
            Some(notebook) if in_cells => notebook.locate(finding),
            None if in_cells => None,
            _ => locate(&self.text, finding, finding.fix.as_ref()),
        }
    }

    /// It has no id or symbol yet: `fingerprint::assign` needs all of the file's signals.
    pub fn signal(&self, tool: &str, mut finding: RawFinding, names: &mut Names) -> Signal {
        let mut located = self.locate(&finding);
        if located.is_none() && self.fresh {
            finding.fix = None;
            finding.quotes = Vec::new();
            located = self.locate(&finding);
        }
        let stale = located.is_none() && !self.fresh;
        let located = located.unwrap_or_else(|| self.near(&finding));
        let edits = finding.fix.as_ref().map(|fix| &fix.edits);
        let quoted = matches!(edits, Some(RawEdits::Exact(..)));
        let fix = finding.fix.zip(located.replacements);
        Signal {
            id: SignalId::default(),
            tool: names.get(tool),
            kind: finding.kind,
            severity: finding.severity,
            rule: names.get(&finding.rule),
            message: finding.message,
            url: finding.url.map(|url| names.get(&url)),
            path: self.path.clone(),
            line: located.position.0,
            column: located.position.1,
            span: located.span,
            basis: Default::default(),
            symbol: Default::default(),
            cell: located.cell,
            blocker: finding.blocker,
            stale,
            fix: fix.map(|(fix, replacements)| Fix {
                safety: fix.safety,
                message: names.get(&fix.message),
                replacements,
                runs_last: fix.runs_last,
            }),
            details: if quoted || finding.help.is_some() {
                Some(Arc::new(SignalDetails {
                    help: finding.help,
                    also: Vec::new(),
                    quoted,
                }))
            } else {
                None
            },
        }
    }

    /// The place that the report gives, for a finding that does not fit.
    fn near(&self, finding: &RawFinding) -> Located {
        const MAX_DISTANCE: usize = i32::MAX as usize;
        let quoted = finding
            .quotes
            .first()
            .map(|(line, _)| (*line, Column::Unknown));
        let (line, column) = finding
            .start
            .and_then(Position::line)
            .or(quoted)
            .unwrap_or((1, Column::Unknown));
        let start = self.text.line_start(line.saturating_sub(1));
        Located {
            span: start..start,
            replacements: None,
            position: (
                line.clamp(1, MAX_DISTANCE),
                column.number().unwrap_or(0).min(MAX_DISTANCE) + 1,
            ),
            cell: finding.cell,
        }
    }
}

/// `None` when the text is not what the tool saw.
pub(super) fn locate(text: &Text, finding: &RawFinding, fix: Option<&RawFix>) -> Option<Located> {
    let still_there = |(line, quote): &(usize, String)| {
        let start = match finding.start {
            Some(Position::JsLine(..)) => Position::JsLine(*line, Column::Unknown),
            _ => Position::At(*line, Column::Unknown),
        };
        let line = offset(text, start).map(|start| text.line(text.line_of(start)));
        line.unwrap_or_default().contains(quote.trim())
    };
    if !finding.quotes.iter().all(still_there) {
        return None;
    }
    let fix = if finding.fix_for.is_none_or(|content| content == text.id()) {
        fix
    } else {
        None
    };
    let between = |new: &Text| Some(Replacement::between(text, new));
    let replacements = match fix.map(|fix| &fix.edits) {
        None => None,
        Some(RawEdits::Spans(spans)) if spans.iter().any(|span| is_in_doubt(text, span)) => None,
        Some(RawEdits::Spans(spans)) => {
            let verbatim = matches!(&*finding.tool, "ruff" | "ruff-format" | "eslint");
            Replacement::in_order(span_replacements(text, spans, verbatim)?)
        }
        Some(RawEdits::InWholeLines(spans)) => {
            let parts = span_replacements(text, spans, false)?.into_iter();
            let parts: Option<Vec<_>> = parts.map(|part| without_its_lines(text, part)).collect();
            parts.and_then(Replacement::in_order)
        }
        Some(RawEdits::Exact(hunks, breaks)) => between(&patch::exact(text, hunks, *breaks)?),
        Some(RawEdits::Whole(new)) => between(new),
        Some(RawEdits::Lines(hunks)) => between(&patch::by_lines(text, hunks)?),
    };
    let changes_bytes = |part: &Replacement| !part.range.is_empty() || !part.text.is_empty();
    let replacements = replacements.filter(|parts| parts.iter().any(changes_bytes));
    let start = match (finding.start, &replacements) {
        (Some(start), _) => offset(text, start)?,
        (None, Some(parts)) => text.line_start(text.line_of(parts[0].range.start)),
        (None, None) => text.line_start(0),
    };
    let line = finding
        .start
        .and_then(Position::line)
        .map_or(1, |(line, _)| line);
    let end = finding
        .end
        .and_then(|end| offset(text, end))
        .filter(|&end| end > start);
    Some(Located {
        span: start..end.unwrap_or_else(|| text.content(text.line_of(start)).end.max(start)),
        replacements,
        position: text.position_near(line.saturating_sub(1), start),
        cell: None,
    })
}

fn offset(text: &Text, position: Position) -> Option<usize> {
    match position {
        Position::At(line, column) | Position::NotebookLine(line, column) => {
            text.offset(line.saturating_sub(1), column)
        }
        Position::JsLine(line, column) => text.script_offset(line.saturating_sub(1), column),
        Position::Offset(place) => text.file_offset(place),
        Position::Byte(at) => {
            if text.is_boundary(at) {
                Some(at)
            } else {
                None
            }
        }
    }
}

/// Whether a column whose unit nobody has stated lies where the units differ.
fn is_in_doubt(text: &Text, (start, end, _): &(Position, Position, String)) -> bool {
    [start, end].into_iter().any(|position| match *position {
        Position::At(line, Column::Near(column)) if column < usize::MAX => {
            let start = text.line_start(line.saturating_sub(1));
            let before = text.line(text.line_of(start));
            let before = before.as_bytes().get(..column);
            !before.is_some_and(<[u8]>::is_ascii)
        }
        _ => false,
    })
}

/// `None` if the text does not begin and end as the lines around the range do.
fn without_its_lines(text: &Text, mut part: Replacement) -> Option<Replacement> {
    let first = text.content(text.line_of(part.range.start));
    let last = text.content(text.line_of(part.range.end));
    let before = text.bytes().get(first.start..part.range.start)?;
    let after = text.bytes().get(part.range.end..last.end)?;
    part.text = part.text.strip_prefix(before)?.strip_suffix(after)?.into();
    Some(part)
}

/// Most tools write `\n` whatever the file uses. A `verbatim` one's content is already right.
fn span_replacements(text: &Text, spans: &Spans, verbatim: bool) -> Option<Vec<Replacement>> {
    let replacement = |(start, end, content): &(Position, Position, String)| {
        let range = offset(text, *start)?..offset(text, *end)?;
        let content = if verbatim {
            content
        } else {
            &content
                .replace("\r\n", "\n")
                .replace('\n', text.line_end_near(text.line_of(range.start)))
        };
        Some(Replacement {
            range,
            text: text.encode(content).ok()?,
        })
    };
    spans.iter().map(replacement).collect()
}

/// Gives a change that fixes no finding a place in the queue.
pub fn signal_for_change(
    path: &RepoPath,
    text: &Text,
    parts: &[Replacement],
    message: &str,
) -> Arc<Signal> {
    let finding = RawFinding {
        rule: "change".into(),
        message: message.into(),
        start: parts.first().map(|part| Position::Byte(part.range.start)),
        ..RawFinding::default()
    };
    let mut signal = signals(NO_TOOL, path, text, vec![finding], &mut Names::default()).remove(0);
    let place = signal.id.0.to_le_bytes();
    let texts = parts.iter().map(|part| &part.text[..]);
    signal.id = SignalId(digest(texts.chain([&place[..]])));
    Arc::new(signal)
}

//! Maps places in a notebook's cells to the bytes of its JSON.
//!
//! Every edit begins and ends inside a string of one cell's `source`, so any set of them leaves
//! the JSON valid and all else as it was.

use std::ops::Range;

use regex::regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::locate::{Located, locate};
use super::raw::{Position, RawEdits, RawFinding, RawFix};
use crate::domain::text::{Replacement, RepoPath, Text};

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    cells: Vec<RawCell<'a>>,
}

#[derive(Deserialize)]
struct RawCell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(default)]
    metadata: serde_json::Value,
}

pub struct Notebook {
    cells: Vec<Cell>,
    /// The cells that ruff checks, as one text.
    joined: Text,
}

struct Cell {
    /// With a line end added, as ruff reads it.
    text: Text,
    /// For each byte of the source and for its end, the offset in the file.
    offsets: Vec<usize>,
    /// What stands between two lines' strings. `None` if the source is one string.
    separator: Option<String>,
    /// Where it starts in the joined text, if it is part of that.
    joined_at: Option<usize>,
}

impl Notebook {
    pub fn parse(path: &RepoPath, text: &Text) -> Option<Self> {
        if path.extension() != "ipynb" {
            return None;
        }
        let file = std::str::from_utf8(text.bytes()).ok()?;
        let document: Document = serde_json::from_str(file.trim_start_matches('\u{feff}')).ok()?;
        let mut cells = Vec::new();
        let mut joined = Vec::new();
        for raw in &document.cells {
            let mut cell = Cell::parse(file, raw.source)?;
            let language = &raw.metadata["vscode"]["languageId"];
            if raw.cell_type == "code"
                && language
                    .as_str()
                    .is_none_or(|language| language == "python")
                && !is_magic(&cell.text.slice(0..cell.text.bytes().len()))
            {
                cell.joined_at = Some(joined.len());
                joined.extend_from_slice(cell.text.bytes());
            }
            cells.push(cell);
        }
        let joined = Text::new(joined);
        Some(Self { cells, joined })
    }

    pub fn locate(&self, finding: &RawFinding) -> Option<Located> {
        let own = match finding.cell {
            Some(number) => Some((number, self.cells.get(number.checked_sub(1)?)?)),
            None => None,
        };
        match (own, finding.start) {
            (_, Some(Position::NotebookLine(..))) => self
                .locate_joined(finding)
                .filter(|located| own.is_none_or(|(number, _)| located.cell == Some(number))),
            (Some((number, cell)), _) => {
                let sure = |fix: &&RawFix| cell.text == self.joined || is_in_own_cell(finding, fix);
                let located = locate(&cell.text, finding, finding.fix.as_ref().filter(sure))?;
                let parts = located.replacements.as_ref();
                let in_file = |parts: &Vec<Replacement>| {
                    let parts = parts.iter().map(|part| cell.replacement(part, 0));
                    Replacement::in_order(parts.collect::<Option<_>>()?)
                };
                Some(Located {
                    span: cell.range(&located.span, 0)?,
                    replacements: parts.and_then(in_file),
                    position: located.position,
                    cell: Some(number),
                })
            }
            (None, _) => None,
        }
    }

    fn locate_joined(&self, finding: &RawFinding) -> Option<Located> {
        let located = locate(&self.joined, finding, finding.fix.as_ref())?;
        let holder = |offset: usize| {
            let cells = self.cells.iter().enumerate();
            cells
                .filter_map(|(index, cell)| Some((index + 1, cell, cell.joined_at?)))
                .rfind(|(.., at)| *at <= offset)
        };
        let in_file = |parts: Vec<Replacement>| {
            let parts = parts.iter().map(|part| {
                let (_, cell, at) = holder(part.range.start)?;
                cell.replacement(part, at)
            });
            Replacement::in_order(parts.collect::<Option<_>>()?)
        };
        let (number, cell, at) = holder(located.span.start)?;
        Some(Located {
            span: cell.range(&located.span, at)?,
            replacements: located.replacements.and_then(in_file),
            position: cell.text.position(located.span.start - at),
            cell: Some(number),
        })
    }
}

/// Ruff's JSON counts each edit's rows in that edit's own cell, and does not say which cell that
/// is. Only a diff, a formatted cell, or one edit that covers the finding is surely in this one.
fn is_in_own_cell(finding: &RawFinding, fix: &RawFix) -> bool {
    let order = |at: Position| at.line().map(|(line, column)| (line, column.number()));
    match (finding.start, &fix.edits) {
        (Some(at), RawEdits::Spans(spans)) => {
            matches!(spans[..], [(start, end, _)] if (order(start)..order(end)).contains(&order(at)))
        }
        _ => true,
    }
}

/// Whether a cell is in another language, or is one of IPython's commands, so that ruff skips it.
fn is_magic(source: &str) -> bool {
    let command = regex!(
        r"\A[ \t]*(cd|ls|pip|conda|mamba|pwd|env|run|load|load_ext|matplotlib|time|timeit|who|whos|history|mkdir|reset|autoreload)(\s*\z|[ \t]*\r?\n|[ \t]+[^\s=(.,+*\[])"
    );
    let python = regex!("^(capture|debug|ipytest|prun|pypy|python3?|time|timeit)$");
    command.is_match(source)
        || regex!(r"(?m)^\s*%%(\S+)")
            .captures_iter(source)
            .any(|magic| !python.is_match(&magic[1]))
}

impl Cell {
    fn parse(file: &str, source: &RawValue) -> Option<Self> {
        let start_of = |raw: &RawValue| raw.get().as_ptr().addr() - file.as_ptr().addr();
        let is_a_list = source.get().starts_with('[');
        let strings: Vec<&RawValue> = if is_a_list {
            serde_json::from_str(source.get()).ok()?
        } else {
            vec![source]
        };
        let mut text = String::new();
        let mut offsets = Vec::new();
        let mut end = None;
        for string in &strings {
            let raw = string.get();
            let decoded = serde_json::from_str::<String>(string.get()).ok()?;
            let mut at = 1;
            for c in decoded.chars() {
                offsets.extend(std::iter::repeat_n(start_of(string) + at, c.len_utf8()));
                at += match raw.as_bytes()[at..] {
                    [b'\\', b'u', ..] => 6 * c.len_utf16(),
                    [b'\\', ..] => 2,
                    _ => c.len_utf8(),
                };
            }
            text.push_str(&decoded);
            end = Some(start_of(string) + at);
        }
        offsets.extend(end);
        let indent = |first: &&RawValue| &file[start_of(source) + 1..start_of(first)];
        let separator = if is_a_list {
            strings.first().map(indent)
        } else {
            None
        };
        Some(Self {
            text: Text::new(text + "\n"),
            offsets,
            separator: separator.map(|indent| format!("\",{indent}\"")),
            joined_at: None,
        })
    }

    /// The bytes of the file for a range of a text in which this cell starts at `at`.
    fn range(&self, range: &Range<usize>, at: usize) -> Option<Range<usize>> {
        let offset = |offset: usize| self.offsets.get(offset - at).or(self.offsets.last());
        Some(*offset(range.start)?..*offset(range.end)?)
    }

    fn replacement(&self, part: &Replacement, at: usize) -> Option<Replacement> {
        let source = self.text.bytes();
        let mut new = std::str::from_utf8(&part.text).ok()?;
        let mut start = part.range.start - at;
        let end = part.range.end - at;
        if end > source.len() || start == source.len() {
            return None;
        }
        // The line end that was added to the source is not in the file.
        if end == source.len() {
            match new.strip_suffix('\n') {
                Some(without) => new = without,
                None if new.is_empty() && source[..start].ends_with(b"\n") => start -= 1,
                None => {}
            }
        }
        let mut text = String::new();
        for line in new.split_inclusive('\n') {
            let quoted = serde_json::to_string(line).ok()?;
            text.push_str(&quoted[1..quoted.len() - 1]);
            if line.ends_with('\n') {
                text.extend(self.separator.as_deref());
            }
        }
        Some(Replacement {
            range: self.range(&(start..end), 0)?,
            text: text.into_bytes(),
        })
    }
}

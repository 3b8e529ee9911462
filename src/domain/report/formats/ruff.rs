//! `ruff check --output-format=json` and `json-lines`, and the same from `ruff format`. Columns are 1-based characters.

use serde::Deserialize;

use crate::domain::report::raw::{Position, RawEdits, RawFinding, RawFix, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::rules::{self, Tag};
use crate::domain::signal::Safety;
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader {
    silent_when_clean: true,
    ..JsonReader::new(&[&["end_location", "message"]], read)
});

#[derive(Deserialize)]
struct Entry {
    code: Option<String>,
    message: String,
    filename: Option<String>,
    cell: Option<usize>,
    location: Option<Location>,
    end_location: Option<Location>,
    fix: Option<Fix>,
    url: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
struct Location {
    row: usize,
    column: usize,
}

#[derive(Deserialize)]
struct Fix {
    applicability: Option<String>,
    message: Option<String>,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
struct Edit {
    content: Option<String>,
    location: Option<Location>,
    end_location: Option<Location>,
}

impl From<Location> for Position {
    fn from(at: Location) -> Self {
        Position::At(at.row, Column::Chars(at.column.saturating_sub(1)))
    }
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let entry: Entry = serde_json::from_str(record)?;
    let path = entry.filename.unwrap_or_default();
    let rule = entry.code.unwrap_or_else(|| "invalid-syntax".to_owned());
    let fix = entry.fix.and_then(|fix| raw_fix(fix, &rule));
    let mut finding = match rule.as_str() {
        "io" => {
            report.unread.push((path, entry.message));
            return Ok(());
        }
        "unformatted" => RawFinding {
            tool: "ruff-format".into(),
            ..RawFinding::unformatted(path, fix.map(|fix| fix.edits))
        },
        _ => {
            let mut finding = RawFinding {
                tool: "ruff".into(),
                path,
                rule,
                message: entry.message,
                url: entry.url,
                start: entry.location.map(Position::from),
                end: entry.end_location.map(Position::from),
                fix,
                ..RawFinding::default()
            };
            finding.classify();
            finding
        }
    };
    finding.cell = entry.cell;
    report.findings.push(finding);
    Ok(())
}

/// In a notebook, ruff's SARIF and rdjson count the rows of all code cells as one text.
pub fn join_rows(finding: &mut RawFinding) {
    if !finding.path.ends_with(".ipynb") {
        return;
    }
    let spans = match finding.fix.as_mut().map(|fix| &mut fix.edits) {
        Some(RawEdits::Spans(spans)) => &mut spans[..],
        _ => &mut [],
    };
    let ends = spans.iter_mut().flat_map(|(start, end, _)| [start, end]);
    for position in ends.chain(&mut finding.start).chain(&mut finding.end) {
        if let Position::At(line, column) = *position {
            *position = Position::NotebookLine(line, column);
        }
    }
}

fn raw_fix(fix: Fix, rule: &str) -> Option<RawFix> {
    // The versions that do not say how safe a fix is count its columns in two ways.
    let safety = match fix.applicability?.to_lowercase().as_str() {
        "safe" | "automatic" => Safety::Safe,
        "displayonly" | "display-only" | "display" | "manual" => return None,
        _ => Safety::Unsafe,
    };
    let span = |edit: Edit| {
        Some((
            edit.location?.into(),
            edit.end_location?.into(),
            edit.content.unwrap_or_default(),
        ))
    };
    Some(RawFix {
        safety,
        message: fix
            .message
            .unwrap_or_else(|| format!("Apply the fix for {rule}")),
        runs_last: rules::facts("ruff", rule).has(Tag::ImportOrder),
        edits: RawEdits::Spans(fix.edits.into_iter().map(span).collect::<Option<_>>()?),
    })
}

/// For GitHub and GitLab, ruff puts every finding in a notebook at 1:1.
pub fn unplace_in_notebook(finding: &mut RawFinding) {
    if finding.tool == "ruff" && finding.cell.is_none() && finding.path.ends_with(".ipynb") {
        finding.start = None;
        finding.end = None;
        finding.quotes = Vec::new();
    }
}

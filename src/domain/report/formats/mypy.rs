//! `mypy --output=json`: one object a line. Columns are 0-based UTF-8 bytes.

use itertools::Itertools;
use serde::Deserialize;

use super::lines;
use crate::domain::report::raw::{Position, RawFinding, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader {
    weak_keys: &[&["file", "line", "severity", "message"]],
    silent_when_clean: true,
    // Older versions print a syntax error as text.
    read_rest: Some(lines::read),
    ..JsonReader::new(&[&["file", "line", "severity", "message", "hint"]], read)
});

#[derive(Deserialize)]
struct Entry {
    file: String,
    line: i64,
    #[serde(default)]
    column: i64,
    end_line: Option<i64>,
    end_column: Option<i64>,
    message: String,
    hint: Option<String>,
    code: Option<String>,
    severity: String,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let entry: Entry = serde_json::from_str(record)?;
    if entry.severity.trim().eq_ignore_ascii_case("note") {
        report.asides += 1;
        return Ok(());
    }
    let position = |line: i64, column: i64| {
        let column = usize::try_from(column).map_or(Column::Unknown, Column::AsciiOnly);
        let line = usize::try_from(line).ok().filter(|&line| line > 0)?;
        Some(Position::At(line, column))
    };
    let mut message = [Some(entry.message), entry.hint].into_iter().flatten();
    let mut finding = RawFinding {
        tool: "mypy".into(),
        path: entry.file,
        // An error with no code, such as a duplicate module, stops mypy as a syntax error does.
        rule: entry.code.unwrap_or_else(|| "blocker".to_owned()),
        message: message.join("\n"),
        start: position(entry.line, entry.column),
        end: entry
            .end_line
            .zip(entry.end_column)
            .and_then(|(line, column)| position(line, column)),
        ..RawFinding::default()
    };
    finding.classify();
    report.findings.push(finding);
    Ok(())
}

//! `bandit -f json`. Columns are 0-based UTF-8 bytes, and belong to the ends of `line_range`.

use serde::Deserialize;

use crate::domain::report::producer;
use crate::domain::report::raw::{Position, RawFinding, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::signal::Kind;
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader::new(
    &[&["results", "generated_at"], &["results", "metrics"]],
    read,
));

#[derive(Deserialize)]
struct Document {
    #[serde(default)]
    errors: Vec<Unread>,
    results: Vec<Entry>,
}

#[derive(Deserialize)]
struct Unread {
    filename: String,
    reason: String,
}

#[derive(Deserialize)]
struct Entry {
    filename: String,
    test_id: String,
    issue_severity: String,
    issue_text: String,
    line_number: usize,
    #[serde(default)]
    line_range: Vec<usize>,
    col_offset: Option<usize>,
    end_col_offset: Option<usize>,
    #[serde(default)]
    code: String,
    more_info: Option<String>,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let Document { errors, results } = serde_json::from_str(record)?;
    report.findings.extend(results.into_iter().map(finding));
    let unread = errors
        .into_iter()
        .map(|error| (error.filename, error.reason));
    report.unread.extend(unread);
    Ok(())
}

fn finding(entry: Entry) -> RawFinding {
    let one_line = entry
        .line_range
        .iter()
        .all(|&line| line == entry.line_number);
    let at = |column: Option<usize>| match column {
        Some(column) if one_line => Position::At(entry.line_number, Column::Utf8(column)),
        _ => Position::At(entry.line_number, Column::Unknown),
    };
    // Bandit numbers its excerpt by `\n` alone, and prints it in an encoding of its own choice.
    let has_lone_cr = entry.code.trim_end().replace("\r\n", "").contains('\r');
    let excerpt = if has_lone_cr { "" } else { &entry.code };
    let numbered = excerpt.split('\n');
    let quote = |line: &str| {
        let (number, source) = line.split_once(' ')?;
        let source = source.trim();
        if number.parse() != Ok(entry.line_number) || !source.is_ascii() {
            return None;
        }
        Some((entry.line_number, source.to_owned()))
    };
    RawFinding {
        kind: Kind::Security,
        tool: "bandit".into(),
        severity: producer::severity(&entry.issue_severity),
        start: Some(at(entry.col_offset)),
        end: if one_line {
            Some(at(entry.end_col_offset))
        } else {
            None
        },
        quotes: numbered.filter_map(quote).collect(),
        path: entry.filename,
        rule: entry.test_id,
        message: entry.issue_text,
        url: entry.more_info,
        ..RawFinding::default()
    }
}

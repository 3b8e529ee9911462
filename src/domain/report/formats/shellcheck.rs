//! `shellcheck -f json1` and `json`. Columns are 1-based characters; in `json`, tabs have stops.

use regex::regex;
use serde::Deserialize;

use crate::domain::report::json;
use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::{Position, RawFinding, RawFix, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader::new(
    &[&["comments"], &["file", "level", "code", "endcolumn"]],
    read,
));

#[derive(Deserialize)]
struct Comment {
    file: String,
    #[serde(flatten)]
    span: Span,
    level: String,
    code: u32,
    message: String,
    fix: Option<Fix>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Span {
    line: usize,
    column: usize,
    end_line: usize,
    end_column: usize,
}

#[derive(Deserialize)]
struct Fix {
    replacements: Vec<Replacement>,
}

#[derive(Deserialize)]
struct Replacement {
    #[serde(flatten)]
    span: Span,
    replacement: String,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let unit: fn(usize) -> Column = if regex!(r#"[{,]\s*"comments"\s*:"#).is_match(record) {
        Column::Chars
    } else {
        Column::Tabbed
    };
    let ends = |span: &Span| {
        [(span.line, span.column), (span.end_line, span.end_column)]
            .map(|(line, column)| Position::At(line, unit(column.saturating_sub(1))))
    };
    for comment in json::entries::<Comment>(record, "comments")? {
        let entry = CommonFinding {
            path: &comment.file,
            rule: Some(&format!("SC{}", comment.code)),
            message: &comment.message,
            level: Some(&comment.level),
            ..CommonFinding::default()
        };
        let replacements = comment.fix.into_iter().flat_map(|fix| fix.replacements);
        let spans = replacements.map(|part| {
            let [start, end] = ends(&part.span);
            (start, end, part.replacement)
        });
        let [start, end] = ends(&comment.span).map(Some);
        let message = format!("Apply the fix for SC{}", comment.code);
        report.findings.push(RawFinding {
            start,
            end,
            fix: RawFix::unsafe_fix(Some(message), spans.collect()),
            ..Producer::Shellcheck.finding(entry, unit)
        });
    }
    Ok(())
}

//! golangci-lint's JSON. A fix has byte offsets, and its text in base64.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::go_text;
use crate::domain::report::json;
use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::{Position, RawFix, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::signal::{Kind, Safety};
use crate::domain::text::{Column, non_empty};

pub const READER: Reader = Reader::Json(JsonReader::new(&[&["issues", "report"]], read));

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Log {
    #[serde(deserialize_with = "json::or_default")]
    issues: Vec<Issue>,
    #[serde(default, deserialize_with = "json::or_default")]
    report: Run,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Run {
    error: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issue {
    from_linter: String,
    text: String,
    pos: Place,
    #[serde(default, deserialize_with = "json::or_default")]
    source_lines: Vec<String>,
    line_range: Option<LineRange>,
    #[serde(default, deserialize_with = "json::or_default")]
    suggested_fixes: Vec<Fix>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Place {
    filename: String,
    line: usize,
    column: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct LineRange {
    from: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Fix {
    message: String,
    #[serde(deserialize_with = "json::or_default")]
    text_edits: Vec<Edit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Edit {
    pos: usize,
    end: usize,
    #[serde(deserialize_with = "json::or_default")]
    new_text: String,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let log: Log = serde_json::from_str(record)?;
    if !log.report.error.is_empty() {
        report.fail(format!("golangci-lint failed: {}", log.report.error));
    }
    for issue in log.issues {
        let entry = CommonFinding {
            path: &issue.pos.filename,
            rule: Some(&issue.from_linter),
            message: &issue.text,
            start: (Some(issue.pos.line), Some(issue.pos.column)),
            ..CommonFinding::default()
        };
        let mut finding = Producer::named("golangci-lint").finding(entry, Column::Utf8);
        let first = issue.line_range.map_or(issue.pos.line, |range| range.from);
        finding.quotes = (first..usize::MAX).zip(issue.source_lines).collect();
        finding.fix = issue.suggested_fixes.into_iter().next().and_then(fix);
        if let Some(fix) = &mut finding.fix
            && finding.kind == Kind::Format
        {
            fix.safety = Safety::Safe;
            fix.runs_last = true;
        }
        go_text::add(finding, report);
    }
    Ok(())
}

fn fix(fix: Fix) -> Option<RawFix> {
    let mut spans = Vec::new();
    for edit in fix.text_edits {
        let text = String::from_utf8(BASE64_STANDARD.decode(edit.new_text).ok()?).ok()?;
        spans.push((Position::Byte(edit.pos), Position::Byte(edit.end), text));
    }
    RawFix::unsafe_fix(non_empty(fix.message), spans)
}

//! `staticcheck -f json`. Only its SARIF has fixes.

use serde::Deserialize;

use super::go_text;
use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::Report;
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader::new(
    &[&["code", "severity", "location", "end", "message"]],
    read,
));

#[derive(Deserialize)]
struct Problem {
    code: String,
    severity: String,
    location: Place,
    end: Place,
    message: String,
}

#[derive(Deserialize)]
struct Place {
    file: String,
    line: usize,
    column: usize,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let problem: Problem = serde_json::from_str(record)?;
    if problem.severity == "ignored" {
        report.asides += 1;
        return Ok(());
    }
    let entry = CommonFinding {
        path: &problem.location.file,
        rule: Some(&problem.code),
        message: &problem.message,
        start: (Some(problem.location.line), Some(problem.location.column)),
        end: (Some(problem.end.line), Some(problem.end.column)),
        ..CommonFinding::default()
    };
    go_text::add(
        Producer::named("staticcheck").finding(entry, Column::Utf8),
        report,
    );
    Ok(())
}

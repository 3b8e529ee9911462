//! GitLab Code Quality, and the Code Climate issues that it is a part of.

use regex::regex;
use serde::Deserialize;

use crate::domain::report::json;
use crate::domain::report::producer::{CommonFinding, LineColumn, Producer};
use crate::domain::report::raw::Report;
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::signal::Kind;
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader::new(&[&["description", "location"]], read));

#[derive(Deserialize)]
struct Issue {
    description: String,
    check_name: Option<String>,
    engine_name: Option<String>,
    severity: Option<String>,
    #[serde(default, deserialize_with = "json::or_default")]
    categories: Vec<String>,
    content: Option<Content>,
    location: Location,
}

#[derive(Deserialize)]
struct Content {
    body: Option<String>,
}

#[derive(Deserialize)]
struct Location {
    path: String,
    lines: Option<Ends<usize>>,
    positions: Option<Ends<Point>>,
}

#[derive(Deserialize)]
struct Ends<T> {
    begin: T,
    end: Option<T>,
}

#[derive(Deserialize)]
struct Point {
    line: Option<usize>,
    column: Option<usize>,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let issue: Issue = serde_json::from_str(record)?;
    let location = &issue.location;
    let rule = issue.check_name.as_deref().unwrap_or_default();
    let after_rule = issue
        .description
        .strip_prefix(rule)
        .and_then(|rest| Some(rest.strip_prefix(':')?.trim_start()));
    let is_ruffs = after_rule.is_some()
        && regex!(r"^([A-Z]+\d+|invalid-syntax)$").is_match(rule)
        && regex!(r"\.(pyi?|ipynb|toml)$").is_match(&location.path);
    let producer = match &issue.engine_name {
        Some(engine) => Producer::named(engine),
        None if is_ruffs => Producer::Ruff,
        None => Producer::of_rule(rule),
    };
    let place = |point: &Point| -> LineColumn { (point.line, point.column) };
    let (start, end) = match (&location.positions, &location.lines) {
        (Some(ends), _) => (place(&ends.begin), ends.end.as_ref().map(place)),
        (None, lines) => ((lines.as_ref().map(|lines| lines.begin), None), None),
    };
    let level = issue.severity.map(|level| level.trim().to_lowercase());
    let entry = CommonFinding {
        path: &location.path,
        rule: Some(rule),
        message: after_rule.unwrap_or(&issue.description),
        // Only a blocker is graver.
        level: level
            .as_deref()
            .map(|level| if level == "critical" { "high" } else { level }),
        start,
        end: end.unwrap_or_default(),
    };
    let mut finding = producer.finding(entry, Column::Near);
    if issue
        .categories
        .iter()
        .any(|name| name.eq_ignore_ascii_case("security"))
    {
        finding.kind = Kind::Security;
    }
    finding.help = issue
        .content
        .and_then(|content| content.body)
        .map(Into::into);
    super::ruff::unplace_in_notebook(&mut finding);
    report.findings.push(finding);
    Ok(())
}

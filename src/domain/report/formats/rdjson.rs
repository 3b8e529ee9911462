//! reviewdog's rdjson and rdjsonl. Columns are 1-based UTF-8 bytes, unless the tool says otherwise.

use serde::Deserialize;

use super::{biome, ruff};
use crate::domain::report::json;
use crate::domain::report::producer::{CommonFinding, LineColumn, Producer};
use crate::domain::report::quirks::Fixes;
use crate::domain::report::raw::{Position, RawFix, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader {
    weak_keys: &[&["message", "location"]],
    silent_when_clean: true,
    ..JsonReader::new(&[&["diagnostics"]], read)
});

/// What a document says of all of its diagnostics.
#[derive(Deserialize)]
struct Defaults {
    source: Option<Source>,
    severity: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Source {
    #[serde(default)]
    name: String,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    #[serde(default)]
    location: Location,
    source: Option<Source>,
    severity: Option<serde_json::Value>,
    code: Option<Code>,
    #[serde(default, deserialize_with = "json::or_default")]
    suggestions: Vec<Suggestion>,
}

#[derive(Deserialize)]
struct Code {
    value: Option<String>,
    url: Option<String>,
}

#[derive(Default, Deserialize)]
struct Location {
    #[serde(default)]
    path: String,
    #[serde(default, deserialize_with = "json::or_default")]
    range: Range,
}

#[derive(Default, Deserialize)]
struct Range {
    start: Option<Point>,
    end: Option<Point>,
}

#[derive(Clone, Copy, Deserialize)]
struct Point {
    line: Option<usize>,
    column: Option<usize>,
}

#[derive(Deserialize)]
struct Suggestion {
    range: Range,
    #[serde(default)]
    text: String,
}

/// As in any protobuf, 0 means that there is none.
fn place(point: Option<Point>) -> LineColumn {
    let given = |number: Option<usize>| number.filter(|&number| number > 0);
    point.map_or((None, None), |at| (given(at.line), given(at.column)))
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    read_with(record, Producer::fixes, report)
}

/// `fixes` says what a tool's suggestions are worth.
pub fn read_with(
    record: &str,
    fixes: fn(&Producer) -> Fixes,
    report: &mut Report,
) -> serde_json::Result<()> {
    let all: Defaults = serde_json::from_str(record)?;
    for diagnostic in json::entries::<Diagnostic>(record, "diagnostics")? {
        let source = diagnostic.source.as_ref().or(all.source.as_ref());
        let producer = Producer::named(source.map_or("", |source| &source.name));
        let level = diagnostic.severity.as_ref().or(all.severity.as_ref());
        let (rule, url) = diagnostic
            .code
            .map_or((None, None), |code| (code.value, code.url));
        let entry = CommonFinding {
            path: &diagnostic.location.path,
            rule: rule.as_deref(),
            message: &diagnostic.message,
            level: level.and_then(|level| match level.as_u64() {
                Some(1) => Some("error"),
                Some(3) => Some("info"),
                _ => level.as_str(),
            }),
            start: place(diagnostic.location.range.start),
            end: place(diagnostic.location.range.end),
        };
        let mut finding = producer.finding(entry, Column::Utf8);
        let span = |suggestion: Suggestion| span(&producer, &finding.rule, suggestion);
        let spans: Option<Vec<_>> = diagnostic.suggestions.into_iter().map(span).collect();
        if level.is_some() || fixes(&producer) != Fixes::OnlyBesideASeverity {
            finding.fix = spans.and_then(|spans| RawFix::unsafe_fix(None, spans));
        }
        finding.url = url.or(finding.url);
        if producer == Producer::Ruff {
            ruff::join_rows(&mut finding);
        }
        if finding.tool == "biome" {
            biome::add(finding, report);
        } else {
            report.findings.push(finding);
        }
    }
    Ok(())
}

fn span(
    producer: &Producer,
    rule: &str,
    Suggestion { range, text }: Suggestion,
) -> Option<(Position, Position, String)> {
    let start = place(range.start);
    let end = place(range.end.or(range.start));
    let at =
        |line, column: Option<usize>| producer.at(rule, (line, column.or(Some(1))), Column::Utf8);
    let last = end.0.or(start.0)?;
    if start.1.is_some() || end.1.is_some() {
        return Some((at(start.0, start.1)?, at(Some(last), end.1)?, text));
    }
    // Without columns it stands for whole lines.
    let ended = text.is_empty() || text.ends_with('\n');
    let text = if ended { text } else { text + "\n" };
    Some((at(start.0, None)?, at(last.checked_add(1), None)?, text))
}

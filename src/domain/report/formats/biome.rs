//! Biome's JSON. Up to 2.3 it has byte offsets, the source, and each fix as a diff. Since then it
//! has lines and columns, and the fixes are only in rdjson.

use std::collections::HashMap;

use regex::regex;
use serde::Deserialize;
use serde_json::Value;

use super::{biome_text, rdjson};
use crate::domain::report::json;
use crate::domain::report::producer::{CommonFinding, LineColumn, Producer};
use crate::domain::report::quirks::Fixes;
use crate::domain::report::raw::{Position, RawEdits, RawFinding, RawFix, Report};
use crate::domain::report::reader::{JsonReader, Origin, Reader, TextReader, longest_word};
use crate::domain::rules::{self, Tag};
use crate::domain::signal::{Safety, Severity};
use crate::domain::text::{Column, Text};

pub const READER: Reader = Reader::Json(JsonReader::new(
    &[&["summary", "diagnostics", "command"]],
    read,
));

/// For a run of our own, in which the version chooses the reporter.
pub const RUN_READER: Reader = Reader::Text(TextReader {
    turn: None,
    read: read_run,
});

#[derive(Deserialize)]
struct Log {
    summary: Summary,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    #[serde(default)]
    diagnostics_not_printed: usize,
}

#[derive(Deserialize)]
struct Diagnostic {
    category: Option<String>,
    severity: Option<String>,
    /// Where there is a description, the message is markup.
    description: Option<String>,
    message: Value,
    #[serde(default, deserialize_with = "json::or_default")]
    location: Location,
    #[serde(default)]
    advices: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Location {
    /// A name, or an object that has one.
    path: Value,
    start: Option<Point>,
    end: Option<Point>,
    span: Option<[usize; 2]>,
    source_code: Option<String>,
}

#[derive(Deserialize)]
struct Point {
    line: usize,
    column: usize,
}

#[derive(Deserialize)]
struct Diff {
    dictionary: String,
    ops: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    DiffOp(Op),
    /// So many whole lines, and the end of the one before them.
    EqualLines {
        line_count: usize,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Op {
    Equal { range: [usize; 2] },
    Insert { range: [usize; 2] },
    Delete { range: [usize; 2] },
}

pub fn cut_short(hidden: &str) -> String {
    format!("biome left out {hidden} of its findings; run it with --max-diagnostics=none")
}

/// Sorts one of Biome's diagnostics, in whichever format it came: not all are findings.
pub fn add(mut finding: RawFinding, report: &mut Report) {
    let is_of_the_run =
        regex!("^(configuration|deserialize|internalError|flags|files|project|lint$|check$|ci$)");
    if finding.rule == "format" && finding.message.contains("aborted") {
        report.asides += 1;
    } else if finding.rule == "format" {
        report.findings.push(RawFinding {
            tool: "biome-format".into(),
            ..RawFinding::unformatted(finding.path, None)
        });
    } else if !is_of_the_run.is_match(&finding.rule) {
        if let Some(name) = finding
            .rule
            .strip_prefix("lint/")
            .and_then(|rule| rule.rsplit('/').next())
        {
            let page = regex!("[A-Z]").replace_all(name, "-$0").to_lowercase();
            finding.url = Some(format!("https://biomejs.dev/linter/rules/{page}"));
        }
        report.findings.push(finding);
    } else if finding.severity < Severity::Low {
        report.fail(format!("biome failed: {}", finding.message));
    } else if finding.path.is_empty() || finding.rule == "deserialize" {
        report.asides += 1;
    } else {
        report.unread.push((finding.path, finding.message));
    }
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let log: Log = serde_json::from_str(record)?;
    if log.summary.diagnostics_not_printed > 0 {
        report.fail(cut_short(&log.summary.diagnostics_not_printed.to_string()));
    }
    let place = |point: &Option<Point>| -> LineColumn {
        let point = point.as_ref();
        (point.map(|at| at.line), point.map(|at| at.column))
    };
    for diagnostic in log.diagnostics {
        let location = &diagnostic.location;
        let path = location.path.as_str().or(location.path["file"].as_str());
        let message = diagnostic
            .description
            .as_deref()
            .or(diagnostic.message.as_str());
        let entry = CommonFinding {
            path: path.unwrap_or_default(),
            rule: diagnostic.category.as_deref(),
            message: message.unwrap_or_default(),
            level: diagnostic.severity.as_deref(),
            start: place(&location.start),
            end: place(&location.end),
        };
        let mut finding = Producer::named("biome").finding(entry, Column::Chars);
        if let Some(([start, end], source)) = location.span.zip(location.source_code.as_ref()) {
            finding.start = Some(Position::Byte(start));
            finding.end = Some(Position::Byte(end));
            finding.fix = fix(&diagnostic.advices["advices"], source, &finding.rule);
            let source = Text::new(source.as_str());
            let line = source.line_of(start.min(source.bytes().len()));
            finding
                .quotes
                .push((line + 1, longest_word(&source.line(line))));
            finding.fix_for = Some(source.id());
        }
        add(finding, report);
    }
    Ok(())
}

/// The first diff that follows the words "Safe fix" or "Unsafe fix".
fn fix(advices: &Value, source: &str, rule: &str) -> Option<RawFix> {
    for pair in advices.as_array()?.windows(2) {
        let parts = pair[0]["log"][1].as_array().into_iter().flatten();
        let words: String = parts.filter_map(|part| part["content"].as_str()).collect();
        if let Some((kind @ ("Safe" | "Unsafe"), message)) = words.split_once(" fix: ")
            && let Ok(diff) = Diff::deserialize(&pair[1]["diff"])
        {
            return Some(RawFix {
                safety: if kind == "Safe" {
                    Safety::Safe
                } else {
                    Safety::Unsafe
                },
                message: message.to_owned(),
                runs_last: rules::facts("biome", rule).has(Tag::ImportOrder),
                edits: RawEdits::Whole(Text::new(apply(&diff, source)?)),
            });
        }
    }
    None
}

/// `None` unless the diff accounts for all of the source.
fn apply(diff: &Diff, mut source: &str) -> Option<String> {
    let part = |[start, end]: [usize; 2]| diff.dictionary.get(start..end);
    let mut fixed = String::new();
    for step in &diff.ops {
        match *step {
            Step::DiffOp(Op::Insert { range }) => fixed += part(range)?,
            Step::DiffOp(Op::Delete { range }) => source = source.strip_prefix(part(range)?)?,
            Step::DiffOp(Op::Equal { range }) => {
                source = source.strip_prefix(part(range)?)?;
                fixed += part(range)?;
            }
            Step::EqualLines { line_count } => {
                let lines = source
                    .split_inclusive('\n')
                    .take(line_count.saturating_add(1));
                let (same, rest) = source.split_at(lines.map(str::len).sum());
                fixed += same;
                source = rest;
            }
        }
    }
    if !source.is_empty() {
        return None;
    }
    Some(fixed)
}

/// rdjson has the fixes, and only the text beside it says which of them are safe.
fn read_run(rest: &mut Vec<u8>, origin: Origin, report: &mut Report) -> Result<bool, String> {
    let text = String::from_utf8_lossy(&std::mem::take(rest)).into_owned();
    let start = text.find('{').ok_or("it holds no JSON report")?;
    let mut values = serde_json::Deserializer::from_str(&text[start..])
        .into_iter::<&serde_json::value::RawValue>();
    let record = values.next().ok_or("it holds no JSON report")?;
    let record = record.map_err(|error| error.to_string())?.get();
    if regex!(r#"^\{\s*"summary""#).is_match(record) {
        read(record, report).map_err(|error| error.to_string())?;
        return Ok(true);
    }
    rdjson::read_with(record, |_| Fixes::AsTheFormatSays, report)
        .map_err(|error| error.to_string())?;
    let key = |found: &RawFinding| format!("{} {} {:?}", found.path, found.rule, found.start);
    let entries = biome_text::entries(origin.stderr, &mut Vec::new());
    let entries: HashMap<_, _> = entries
        .iter()
        .map(|entry| (key(&entry.finding), entry))
        .collect();
    for finding in &mut report.findings {
        let Some(entry) = entries.get(&key(finding)) else {
            continue;
        };
        finding.severity = entry.finding.severity;
        if let Some((fix, (message, is_safe))) = finding.fix.as_mut().zip(entry.fix.as_ref()) {
            fix.message.clone_from(message);
            if *is_safe {
                fix.safety = Safety::Safe;
            }
        }
    }
    Ok(true)
}

//! `eslint --format json`. Columns are 1-based UTF-16 units, and a fix's range counts those from
//! the start of the file.

use serde::Deserialize;

use crate::domain::report::json;
use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::{Position, RawEdits, RawFix, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::signal::Safety;
use crate::domain::text::{Column, Text};

pub const READER: Reader = Reader::Json(JsonReader::new(
    &[&["filepath", "messages"], &["results", "metadata"]],
    read,
));

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    file_path: String,
    messages: Vec<Message>,
    source: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    rule_id: Option<String>,
    severity: u8,
    message: String,
    #[serde(default)]
    fatal: bool,
    line: Option<usize>,
    column: Option<usize>,
    end_line: Option<usize>,
    end_column: Option<usize>,
    fix: Option<Fix>,
    #[serde(default, deserialize_with = "json::or_default")]
    suggestions: Vec<Suggestion>,
}

#[derive(Deserialize)]
struct Fix {
    /// A fix of the BOM starts at -1.
    range: [i64; 2],
    text: String,
}

#[derive(Deserialize)]
struct Suggestion {
    desc: String,
    fix: Fix,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    for file in json::entries::<File>(record, "results")? {
        let source = file.source.map(Text::new);
        for message in file.messages {
            if message.rule_id.is_none() && message.message.starts_with("File ignored") {
                report.asides += 1;
                continue;
            }
            let entry = CommonFinding {
                path: &file.file_path,
                rule: message.rule_id.as_deref(),
                message: &message.message,
                level: Some(if message.severity > 1 {
                    "error"
                } else {
                    "warning"
                }),
                start: (message.line, message.column),
                end: (message.end_line, message.end_column),
            };
            let mut finding = Producer::Eslint.finding(entry, Column::Utf16);
            finding.blocker |= message.fatal;
            // `--fix` applies a fix, and never a suggestion.
            let suggestion = message.suggestions.into_iter().next();
            finding.fix = match (message.fix, suggestion) {
                (Some(fix), _) => {
                    let text = format!("Apply the fix for {}", finding.rule);
                    Some(raw_fix(fix, Safety::Safe, text))
                }
                (None, Some(offer)) => Some(raw_fix(offer.fix, Safety::Unsafe, offer.desc)),
                (None, None) => None,
            };
            if let Some(source) = &source {
                finding.fix_for = Some(source.id());
                finding.quotes.extend(quote(source, message.line));
            }
            report.findings.push(finding);
        }
    }
    Ok(())
}

/// The start of a line of the source that the report holds.
fn quote(source: &Text, line: Option<usize>) -> Option<(usize, String)> {
    let start = source.script_offset(line?.checked_sub(1)?, Column::Unknown)?;
    let end = source.content(source.line_of(start)).end.min(start + 200);
    let start = source.slice(start..end);
    let ascii = start.chars().take_while(char::is_ascii);
    Some((line?, ascii.collect()))
}

fn raw_fix(fix: Fix, safety: Safety, message: String) -> RawFix {
    let [start, end] = fix.range.map(|at| match usize::try_from(at) {
        Ok(at) => Position::Offset(Column::Utf16(at)),
        Err(_) => Position::Byte(0),
    });
    RawFix {
        safety,
        message,
        runs_last: false,
        edits: RawEdits::Spans(vec![(start, end, fix.text)]),
    }
}

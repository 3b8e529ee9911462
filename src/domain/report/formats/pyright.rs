//! The JSON and the text of pyright and basedpyright. The JSON counts lines and columns from 0.

use regex::{bytes, regex};
use serde::Deserialize;

use crate::domain::report::producer::{CommonFinding, LineColumn, Producer};
use crate::domain::report::raw::Report;
use crate::domain::report::reader::{
    JsonReader, Origin, Reader, TextReader, Turn, leave, take_if, text_lines,
};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader::new(&[&["generaldiagnostics"]], read));

pub const TEXT_READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read: read_text,
});

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Log {
    version: String,
    general_diagnostics: Vec<Diagnostic>,
    summary: Summary,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    files_analyzed: usize,
}

#[derive(Deserialize)]
struct Diagnostic {
    file: String,
    severity: String,
    message: String,
    range: Option<Range>,
    rule: Option<String>,
}

#[derive(Deserialize)]
struct Range {
    start: Point,
    end: Point,
}

#[derive(Deserialize)]
struct Point {
    line: usize,
    character: usize,
}

fn add(tool: &str, entry: CommonFinding, report: &mut Report) {
    // Such as the answer to `reveal_type`.
    if entry.rule.is_none() && matches!(entry.level, Some("information" | "note")) {
        report.asides += 1;
    } else {
        report
            .findings
            .push(Producer::named(tool).finding(entry, Column::Utf16));
    }
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let log: Log = serde_json::from_str(record)?;
    let tool = if log.version.starts_with("1.1.") {
        "pyright"
    } else {
        "basedpyright"
    };
    if log.summary.files_analyzed == 0 {
        report.fail(format!("{tool} found no file to check"));
    }
    let place =
        |at: &Point| -> LineColumn { (at.line.checked_add(1), at.character.checked_add(1)) };
    for diagnostic in &log.general_diagnostics {
        let range = diagnostic.range.as_ref();
        let entry = CommonFinding {
            path: &diagnostic.file,
            rule: diagnostic.rule.as_deref(),
            message: &diagnostic.message.replace('\u{a0}', " "),
            level: Some(&diagnostic.severity),
            start: range.map(|range| place(&range.start)).unwrap_or_default(),
            end: range.map(|range| place(&range.end)).unwrap_or_default(),
        };
        add(tool, entry, report);
    }
    Ok(())
}

fn read_text(rest: &mut Vec<u8>, _: Origin, report: &mut Report) -> Result<bool, String> {
    let sign = bytes::regex!(
        r"(?m)\.pyi?:\d+:\d+ - (error|warning|information|note): |^\d+ errors?, \d+ warnings?, \d+ (information|note)"
    );
    let Some(text) = take_if(rest, sign) else {
        return Ok(false);
    };
    let row = regex!(
        r"^\s*(?<path>\S.*?\.pyi?):(?:(?<line>\d+):(?<column>\d+) -)? (?<level>error|warning|information|note): (?<message>.*)$"
    );
    let summary = regex!(r"(?m)^(\d+) errors?, (\d+) warnings?, \d+ (information|note)s?\s*$");
    let is_based = summary
        .captures(&text)
        .is_some_and(|found| &found[3] == "note");
    let tool = if is_based { "basedpyright" } else { "pyright" };
    let before = report.findings.len();
    let mut lines = text_lines(&text).peekable();
    while let Some(line) = lines.next() {
        let Some(found) = row.captures(line) else {
            let is_a_heading = lines.peek().is_some_and(|next| row.is_match(next))
                && regex!(r"\.pyi?\s*$").is_match(line);
            if !is_a_heading && !summary.is_match(line) {
                leave(rest, line);
            }
            continue;
        };
        let mut message = found["message"].trim_end().to_owned();
        while let Some(more) = lines.next_if(|next| next.starts_with("  ") && !row.is_match(next)) {
            message.extend(["\n", more[2..].trim_end()]);
        }
        let ending = regex!(r" \((report[A-Z]\w+)\)\s*\z").captures(&message);
        let number = |name: &str| found.name(name)?.as_str().parse().ok();
        let entry = CommonFinding {
            path: &found["path"],
            rule: ending.as_ref().map(|ending| &ending[1]),
            message: ending
                .as_ref()
                .map_or(&message, |end| &message[..end.get_match().start()]),
            level: Some(&found["level"]),
            start: (number("line"), number("column")),
            ..CommonFinding::default()
        };
        add(tool, entry, report);
    }
    let mut said = 0_u64;
    for found in summary.captures_iter(&text) {
        said += u64::from(found[1].parse::<u32>().unwrap_or(0));
        said += u64::from(found[2].parse::<u32>().unwrap_or(0));
    }
    if said > (report.findings.len() - before) as u64 {
        report.fail(format!("{tool} counts {said} findings, and it holds fewer"));
    }
    Ok(true)
}

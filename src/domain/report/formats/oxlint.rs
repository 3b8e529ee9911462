//! oxlint's JSON, and its default text. Neither has fixes.

use regex::{bytes, regex};
use serde::Deserialize;

use crate::domain::report::json;
use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::Report;
use crate::domain::report::reader::{
    JsonReader, Origin, Reader, TextReader, Turn, leave, longest_word, take_if, text_lines,
};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader::new(
    &[
        &["diagnostics", "number_of_files"],
        &["filename", "labels", "severity"],
    ],
    read,
));

pub const TEXT_READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read: read_text,
});

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    code: Option<String>,
    severity: String,
    url: Option<String>,
    help: Option<String>,
    filename: String,
    #[serde(default, deserialize_with = "json::or_default")]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Label {
    span: Span,
}

#[derive(Deserialize)]
struct Span {
    length: usize,
    line: usize,
    column: usize,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    if regex!(r#""number_of_files"\s*:\s*0\b"#).is_match(record) {
        report.unchecked = Some("oxlint found no file to check".into());
    }
    for diagnostic in json::entries::<Diagnostic>(record, "diagnostics")? {
        let mut entry = CommonFinding {
            path: &diagnostic.filename,
            rule: diagnostic.code.as_deref(),
            message: &diagnostic.message,
            level: Some(&diagnostic.severity),
            ..CommonFinding::default()
        };
        if let Some(Label { span }) = diagnostic.labels.first() {
            entry.start = (Some(span.line), Some(span.column));
            entry.end = (Some(span.line), span.column.checked_add(span.length));
        }
        let mut finding = Producer::named("oxlint").finding(entry, Column::Utf8);
        finding.url = diagnostic.url;
        if let Some(help) = diagnostic.help {
            finding.message.extend(["\n", &help]);
        }
        report.findings.push(finding);
    }
    Ok(())
}

fn read_text(rest: &mut Vec<u8>, _: Origin, report: &mut Report) -> Result<bool, String> {
    let Some(text) = take_if(rest, bytes::regex!(r"(?m)^ +(,-|╭─)\[.+:\d+:\d+\]")) else {
        return Ok(false);
    };
    let heading = regex!(r"^  ([!x×⚠]) (?:([\w@/-]+\([\w/-]+\)): )?(.*)$");
    let mut lines = text_lines(&text).peekable();
    let mut known = false;
    while let Some(line) = lines.next() {
        let Some(head) = heading.captures(line) else {
            leave(rest, line);
            continue;
        };
        let mut block = String::new();
        let belongs = |line: &&str| line.starts_with(' ') && !heading.is_match(line);
        while let Some(line) = lines.next_if(belongs) {
            block.extend([line, "\n"]);
        }
        let Some(place) = regex!(r"(?m)^ +(?:,-|╭─)\[(.+):(\d+):(\d+)\]").captures(&block)
        else {
            report.fail(format!("oxlint has a finding with no place: {}", &head[3]));
            continue;
        };
        let line = place[2].parse().ok();
        let entry = CommonFinding {
            path: &place[1],
            rule: head.get(2).map(|rule| rule.as_str()),
            message: &head[3],
            level: Some(if matches!(&head[1], "x" | "×") {
                "error"
            } else {
                "warning"
            }),
            start: (line, place[3].parse().ok()),
            ..CommonFinding::default()
        };
        let mut finding = Producer::named("oxlint").finding(entry, Column::Utf8);
        let mut shown = regex!(r"(?m)^ +(\d+) [|│](.*)").captures_iter(&block);
        let shown = shown.find(|shown| shown[1] == place[2]);
        finding
            .quotes
            .extend(line.zip(shown.map(|shown| longest_word(&shown[2]))));
        if let Some(help) = regex!(r"(?m)^  help: (.*\S)").captures(&block) {
            finding.message.extend(["\n", &help[1]]);
        }
        report.findings.push(finding);
        known = true;
    }
    Ok(known)
}

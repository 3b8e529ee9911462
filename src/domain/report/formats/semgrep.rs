//! Semgrep's JSON, and its default text, which has no columns.

use regex::{bytes, regex};
use serde::Deserialize;
use serde_json::Value;

use crate::domain::report::json;
use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::{RawFix, Report};
use crate::domain::report::reader::{
    JsonReader, Origin, Reader, TextReader, Turn, leave, longest_word, take_if, text_lines,
};
use crate::domain::signal::Kind;
use crate::domain::text::escape::one_line;
use crate::domain::text::{Column, clip};

pub const READER: Reader = Reader::Json(JsonReader::new(&[&["results", "errors", "paths"]], read));

pub const TEXT_READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read: read_text,
});

#[derive(Deserialize)]
struct Log {
    results: Vec<Match>,
    errors: Vec<Fault>,
}

#[derive(Deserialize)]
struct Match {
    check_id: String,
    path: String,
    start: Point,
    end: Point,
    extra: Extra,
}

#[derive(Deserialize)]
struct Point {
    line: usize,
    col: usize,
}

#[derive(Deserialize)]
struct Extra {
    message: String,
    severity: String,
    fix: Option<String>,
    #[serde(default)]
    metadata: Value,
    #[serde(default, deserialize_with = "json::or_default")]
    is_ignored: bool,
}

#[derive(Deserialize)]
struct Fault {
    level: String,
    message: Option<String>,
    long_msg: Option<String>,
    path: Option<String>,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let log: Log = serde_json::from_str(record)?;
    for fault in log.errors {
        let words = fault.message.or(fault.long_msg).unwrap_or_default();
        let words = clip(&one_line(&words), 300);
        match fault.path {
            _ if fault.level == "error" => report.fail(format!("semgrep failed: {words}")),
            Some(path) => report.unread.push((path, words)),
            None => report.notes.push(words),
        }
    }
    for Match {
        check_id,
        path,
        start,
        end,
        extra,
    } in log.results
    {
        if extra.is_ignored {
            report.asides += 1;
            continue;
        }
        let entry = CommonFinding {
            path: &path,
            rule: Some(&check_id),
            message: &extra.message,
            level: Some(&extra.severity),
            start: (Some(start.line), Some(start.col)),
            end: (Some(end.line), Some(end.col)),
        };
        let mut finding = Producer::named("semgrep").finding(entry, Column::Utf8);
        if extra.metadata["category"] == "security" || !extra.metadata["cwe"].is_null() {
            finding.kind = Kind::Security;
        }
        finding.url = extra.metadata["source"].as_str().map(String::from);
        if let Some(((start, end), fix)) = finding.start.zip(finding.end).zip(extra.fix) {
            finding.fix = RawFix::unsafe_fix(None, vec![(start, end, fix)]);
        }
        report.findings.push(finding);
    }
    Ok(())
}

/// Long paths, rules and messages are wrapped, and each has its own indent.
fn read_text(rest: &mut Vec<u8>, _: Origin, report: &mut Report) -> Result<bool, String> {
    let sign = bytes::regex!(
        r"│ \d+ [\w -]*Code Findings? │|(?m)^Ran [1-9]\d* rules? on [1-9]\d* files?: 0 findings"
    );
    let Some(text) = take_if(rest, sign) else {
        return Ok(false);
    };
    let before = report.findings.len();
    let mut said = 0;
    let mut path = String::new();
    let mut rule = String::new();
    let mut message = String::new();
    let mut level = "";
    // The last line of code, while a finding's lines go on.
    let mut shown: Option<usize> = None;
    let mut in_findings = false;
    let mut previous = "";
    for line in text_lines(&text) {
        let words = line.trim();
        let indent = line.len() - line.trim_start().len();
        let was_blank = std::mem::replace(&mut previous, words).is_empty();
        if let Some(title) = regex!(r"^│ (?:(\d+) [\w -]*Code Findings?|.*) │$").captures(words)
        {
            in_findings = title.get(1).is_some();
            said += title
                .get(1)
                .map_or(0, |n| n.as_str().parse::<u32>().unwrap_or(0)) as usize;
        } else if words.is_empty() || words.starts_with(['┌', '└', '❰', '▶']) {
            continue;
        } else if !in_findings || indent == 0 {
            leave(rest, line);
        } else if let Some(found) = regex!(r"^(❯*)❱ (\S+)$").captures(words) {
            level = ["info", "warning", "error", "critical"][found[1].chars().count().min(3)];
            rule = found[2].to_owned();
            message.clear();
            shown = None;
        } else if words.starts_with('⋮') {
            shown = None;
        } else if let Some(code) = regex!(r"^(\d+)┆(.*)").captures(words) {
            let number = code[1].parse().ok();
            if std::mem::replace(&mut shown, number).is_some() {
                continue;
            }
            let entry = CommonFinding {
                path: &path,
                rule: Some(&rule),
                message: &message,
                level: Some(level),
                start: (number, None),
                ..CommonFinding::default()
            };
            let mut finding = Producer::named("semgrep").finding(entry, Column::Utf8);
            finding
                .quotes
                .extend(number.map(|line| (line, longest_word(&code[2]))));
            report.findings.push(finding);
        } else if indent <= 4 {
            if was_blank {
                path.clear();
            }
            path += words;
        } else if indent < 10 && message.is_empty() {
            rule += words;
        } else if indent == 10 && shown.is_none() {
            message.extend([words, " "]);
        }
    }
    if said > report.findings.len() - before {
        report.fail(format!(
            "semgrep counts {said} findings, and it holds fewer"
        ));
    }
    Ok(true)
}

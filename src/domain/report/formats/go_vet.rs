//! `go vet -json`: an object for each package, whose keys are that package and its analyzers. A
//! package that does not compile has plain text in its place.

use std::collections::BTreeMap;

use regex::{bytes, regex};
use serde::Deserialize;

use super::go_text;
use crate::domain::report::producer::{CommonFinding, LineColumn, Producer};
use crate::domain::report::raw::{Position, RawFinding, RawFix, Report};
use crate::domain::report::reader::{
    Origin, Reader, TextReader, Turn, leave, take_json_if, text_lines,
};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read,
});

type Packages = BTreeMap<String, BTreeMap<String, Outcome>>;

#[derive(Deserialize)]
#[serde(untagged)]
enum Outcome {
    Found(Vec<Diagnostic>),
    Failed { error: String },
}

#[derive(Deserialize)]
struct Diagnostic {
    posn: String,
    end: Option<String>,
    message: String,
    #[serde(default)]
    suggested_fixes: Vec<Fix>,
}

#[derive(Deserialize)]
struct Fix {
    message: String,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
struct Edit {
    filename: String,
    start: usize,
    end: usize,
    new: String,
}

fn read(rest: &mut Vec<u8>, origin: Origin, report: &mut Report) -> Result<bool, String> {
    let sign = bytes::regex!(r#"(?m-u)"posn"\s*:|^# \S+\s+\{\}\s*$"#);
    let text = if origin.saved {
        take_json_if(rest, sign)
    } else {
        // Before Go 1.26, all of it is on stderr.
        Some(String::from_utf8_lossy(&std::mem::take(rest)).into_owned() + origin.stderr)
    };
    let Some(text) = text else {
        return Ok(false);
    };
    let its_start =
        regex!(r#"\A\{\s*("[^"]*"\s*:\s*\{\s*"\w+"\s*:\s*\[\s*\{\s*"(posn|category)|[^{}]*\z)"#);
    let mut plain = String::new();
    let mut unread = text.as_str();
    while let Some(opening) = regex!(r"(?m)^\{").find(unread) {
        plain += &unread[..opening.start()];
        unread = &unread[opening.start()..];
        let mut values = serde_json::Deserializer::from_str(unread).into_iter::<Packages>();
        match values.next() {
            Some(Ok(packages)) => add(packages, report),
            Some(Err(error)) if !origin.saved || its_start.is_match(unread) => {
                return Err(format!("go vet's JSON is cut off or not valid: {error}"));
            }
            _ => {
                let length = unread.find('\n').map_or(unread.len(), |at| at + 1);
                plain += &unread[..length];
                unread = &unread[length..];
                continue;
            }
        }
        unread = &unread[values.byte_offset()..];
    }
    plain += unread;
    for line in text_lines(&plain) {
        let mut errors = Vec::new();
        if !origin.saved || line.starts_with("vet: ") {
            errors = go_text::compile_errors("go-vet", "compile", line);
        }
        let is_chatter =
            regex!(r"^(# |go: (downloading|warning)|no packages to vet)").is_match(line);
        if errors.is_empty() && !is_chatter {
            leave(rest, line);
        }
        report.findings.extend(errors);
    }
    Ok(true)
}

fn add(packages: Packages, report: &mut Report) {
    for (analyzer, outcome) in packages.into_values().flatten() {
        match outcome {
            Outcome::Failed { error } => {
                report.fail(format!("go vet's {analyzer} failed: {error}"))
            }
            Outcome::Found(diagnostics) => {
                for diagnostic in diagnostics {
                    // A package is checked with its tests, and may be without them too.
                    let key = (diagnostic.posn.clone(), 0, 0, diagnostic.message.clone());
                    if report.seen.insert(key) {
                        report.findings.push(finding(&analyzer, diagnostic));
                    }
                }
            }
        }
    }
}

fn place(position: &str) -> (&str, LineColumn) {
    let Some(found) = regex!(r":(\d+)(?::(\d+))?$").captures(position) else {
        return (position, (None, None));
    };
    let number = |group: usize| found.get(group)?.as_str().parse().ok();
    (
        &position[..found.get_match().start()],
        (number(1), number(2)),
    )
}

fn finding(analyzer: &str, diagnostic: Diagnostic) -> RawFinding {
    let (path, start) = place(&diagnostic.posn);
    let entry = CommonFinding {
        path,
        rule: Some(analyzer),
        message: &diagnostic.message,
        start,
        end: place(diagnostic.end.as_deref().unwrap_or_default()).1,
        ..CommonFinding::default()
    };
    let mut finding = Producer::named("go-vet").finding(entry, Column::Utf8);
    let mut fixes = diagnostic.suggested_fixes.into_iter();
    if let Some(fix) = fixes.find(|fix| fix.edits.iter().all(|edit| edit.filename == path)) {
        let span = |edit: Edit| {
            (
                Position::Byte(edit.start),
                Position::Byte(edit.end),
                edit.new,
            )
        };
        finding.fix =
            RawFix::unsafe_fix(Some(fix.message), fix.edits.into_iter().map(span).collect());
    }
    finding
}

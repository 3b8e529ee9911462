//! `mypy --output=json`: one object a line. Columns are 0-based UTF-8 bytes.

use serde::Deserialize;

use super::{Finding, Position, Report, json_line};
use crate::{
    signal::{Kind, Severity},
    text::{Column, regex},
};

#[derive(Deserialize)]
struct Entry {
    file: String,
    line: i64,
    #[serde(default)]
    column: i64,
    end_line: Option<i64>,
    end_column: Option<i64>,
    message: String,
    hint: Option<String>,
    code: Option<String>,
    severity: String,
}

pub fn parse(text: &str) -> Result<Report, String> {
    let mut report = Report::default();
    for (index, line) in text.lines().map(str::trim).enumerate() {
        if line.starts_with('{') {
            let entry: Entry = json_line(line, index)?;
            if entry.severity.eq_ignore_ascii_case("note") {
                report.asides += 1;
            } else {
                report.findings.push(finding(entry));
            }
        } else if let Some(error) =
            regex!(r"^(.+?):(\d+)(?::\d+)*: error: (.*?)\s*\[syntax\]$").captures(line)
        {
            // Older versions print a syntax error as text, even when asked for JSON.
            report.findings.push(finding(Entry {
                file: error[1].to_owned(),
                line: error[2].parse().unwrap_or(-1),
                column: -1,
                end_line: None,
                end_column: None,
                message: error[3].to_owned(),
                hint: None,
                code: Some("syntax".into()),
                severity: "error".into(),
            }));
        } else if !regex!(r"^(Found \d+ error|Success: |$)").is_match(line) {
            report.skipped += 1;
        }
    }
    Ok(report)
}

fn finding(entry: Entry) -> Finding {
    let position = |line: i64, column: i64| {
        let column = usize::try_from(column).map_or(Column::Unknown, Column::AsciiOnly);
        usize::try_from(line)
            .ok()
            .filter(|&line| line > 0)
            .map(|line| Position::At(line, column))
    };
    // An error with no code, such as a duplicate module, stops mypy as a syntax error does.
    let blocker = entry.code.as_deref().is_none_or(|code| code == "syntax");
    let rule = entry.code.unwrap_or_else(|| "blocker".to_owned());
    let severity = match rule.as_str() {
        _ if blocker => Severity::Critical,
        "import-untyped" | "unused-ignore" | "redundant-cast" => Severity::Low,
        "no-untyped-def" | "no-untyped-call" | "var-annotated" | "type-arg"
        | "import-not-found" => Severity::Medium,
        _ => Severity::High,
    };
    Finding {
        path: entry.file,
        kind: Kind::TypeCheck,
        severity,
        url: (!blocker)
            .then(|| format!("https://mypy.readthedocs.io/en/stable/_refs.html#code-{rule}")),
        rule,
        message: [Some(entry.message), entry.hint]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n"),
        start: position(entry.line, entry.column),
        end: entry
            .end_line
            .zip(entry.end_column)
            .and_then(|(line, column)| position(line, column)),
        blocker,
        ..Finding::default()
    }
}

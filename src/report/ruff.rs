//! `ruff check --output-format=json` and `json-lines`. Columns are 1-based characters.

use serde::Deserialize;

use super::{Finding, Position, RawEdits, RawFix, Report, json_document, json_line};
use crate::{
    signal::{Kind, Safety, Severity},
    text::{Column, regex},
};

#[derive(Deserialize)]
struct Entry {
    code: Option<String>,
    message: String,
    filename: Option<String>,
    cell: Option<usize>,
    location: Option<Location>,
    end_location: Option<Location>,
    fix: Option<Fix>,
    url: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
struct Location {
    row: usize,
    column: usize,
}

#[derive(Deserialize)]
struct Fix {
    applicability: Option<String>,
    message: Option<String>,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
struct Edit {
    content: Option<String>,
    location: Option<Location>,
    end_location: Option<Location>,
}

impl From<Location> for Position {
    fn from(at: Location) -> Self {
        Position::At(at.row, Column::Chars(at.column.saturating_sub(1)))
    }
}

pub fn parse(text: &str) -> Result<Report, String> {
    let mut report = Report::default();
    let array = regex!(r"(?m)^\s*\[\s*(\{|\]|\z)");
    let entries: Vec<Entry> = if array.is_match(text) {
        json_document(text, array)?
    } else {
        let (json, other): (Vec<_>, Vec<_>) = text
            .lines()
            .map(str::trim)
            .enumerate()
            .partition(|(_, line)| line.starts_with('{'));
        report.skipped = other.iter().filter(|(_, line)| !line.is_empty()).count();
        json.into_iter()
            .map(|(index, line)| json_line(line, index))
            .collect::<Result<_, _>>()?
    };
    report.findings = entries.into_iter().map(finding).collect();
    Ok(report)
}

fn finding(entry: Entry) -> Finding {
    let rule = entry.code.unwrap_or_else(|| "invalid-syntax".to_owned());
    let blocker = matches!(rule.as_str(), "invalid-syntax" | "E999" | "E902");
    let (kind, severity) = if blocker {
        (Kind::Lint, Severity::Critical)
    } else {
        classify(&rule)
    };
    Finding {
        path: entry.filename.unwrap_or_default(),
        kind,
        severity,
        quotes: quoted_name(&rule, &entry.message, entry.location)
            .into_iter()
            .collect(),
        fix: entry.fix.and_then(|fix| raw_fix(fix, &rule)),
        rule,
        message: entry.message,
        url: entry.url,
        start: entry.location.map(Position::from),
        end: entry.end_location.map(Position::from),
        cell: entry.cell,
        blocker,
    }
}

/// Ruff calls everything an error, so the rule's family has to rank it.
fn classify(rule: &str) -> (Kind, Severity) {
    let (family, number) = rule.split_at(
        rule.find(|c: char| c.is_ascii_digit())
            .unwrap_or(rule.len()),
    );
    match (family, number.parse().unwrap_or(0)) {
        ("S", 101 | 105..=107 | 110 | 112 | 311 | 400..=499 | 603 | 606 | 607) => {
            (Kind::Security, Severity::Low)
        }
        ("S", 201 | 202 | 304 | 312 | 321 | 324 | 501 | 502 | 602 | 605 | 701) => {
            (Kind::Security, Severity::High)
        }
        ("S", _) => (Kind::Security, Severity::Medium),
        ("D" | "DOC", _) => (Kind::Docstring, Severity::Low),
        ("F", 501..=540 | 600..=799 | 821..=823) | ("PLE", _) => (Kind::Lint, Severity::High),
        ("F", 401 | 541) => (Kind::Lint, Severity::Low),
        ("F" | "B" | "BLE" | "ASYNC" | "PLW", _) | ("E", 711..=722) => {
            (Kind::Lint, Severity::Medium)
        }
        _ => (Kind::Lint, Severity::Low),
    }
}

/// The report quotes no source, but these messages name something on the finding's line.
fn quoted_name(rule: &str, message: &str, at: Option<Location>) -> Option<(usize, String)> {
    if !matches!(rule, "F401" | "F811" | "F821" | "F841" | "B007" | "E741") {
        return None;
    }
    let name = message.split('`').nth(1)?.rsplit('.').next()?;
    Some((at?.row, name.to_owned())).filter(|_| name.is_ascii())
}

fn raw_fix(fix: Fix, rule: &str) -> Option<RawFix> {
    let safety = match fix
        .applicability
        .unwrap_or_default()
        .to_lowercase()
        .as_str()
    {
        "safe" | "automatic" => Safety::Safe,
        "displayonly" | "display-only" | "display" | "manual" => return None,
        _ => Safety::Unsafe,
    };
    let span = |edit: Edit| {
        Some((
            edit.location?.into(),
            edit.end_location?.into(),
            edit.content.unwrap_or_default(),
        ))
    };
    Some(RawFix {
        safety,
        message: fix
            .message
            .unwrap_or_else(|| format!("Apply the fix for {rule}")),
        runs_last: rule == "I001",
        edits: RawEdits::Spans(fix.edits.into_iter().map(span).collect::<Option<_>>()?),
    })
}

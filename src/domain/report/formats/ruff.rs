//! `ruff check --output-format=json` and `json-lines`, and the same from `ruff format`. Columns are 1-based characters.

use serde::Deserialize;

use crate::domain::report::{Position, RawEdits, RawFinding, RawFix, Report};
use crate::domain::signal::{Kind, Safety, Severity};
use crate::domain::text::Column;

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

pub fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let entry: Entry = serde_json::from_str(record)?;
    let path = entry.filename.unwrap_or_default();
    let rule = entry.code.unwrap_or_else(|| "invalid-syntax".to_owned());
    let fix = entry.fix.and_then(|fix| raw_fix(fix, &rule));
    let mut finding = match rule.as_str() {
        "io" => {
            report.unread.push((path, entry.message));
            return Ok(());
        }
        "unformatted" => RawFinding {
            tool: "ruff-format".into(),
            ..RawFinding::unformatted(path, fix.map(|fix| fix.edits))
        },
        _ => {
            let mut finding = RawFinding {
                tool: "ruff".into(),
                path,
                rule,
                message: entry.message,
                url: entry.url,
                start: entry.location.map(Position::from),
                end: entry.end_location.map(Position::from),
                fix,
                ..RawFinding::default()
            };
            classify(&mut finding);
            finding
        }
    };
    finding.cell = entry.cell;
    report.findings.push(finding);
    Ok(())
}

/// For flake8's findings too, whose codes ruff took over.
pub fn classify(finding: &mut RawFinding) {
    finding.blocker = matches!(finding.rule.as_str(), "invalid-syntax" | "E999" | "E902");
    (finding.kind, finding.severity) = match finding.blocker {
        true => (Kind::Lint, Severity::Critical),
        false => rank(&finding.rule),
    };
    finding.quotes.extend(quoted_name(finding));
}

/// In a notebook, ruff's SARIF and rdjson count the rows of all code cells as one text.
pub fn join_rows(finding: &mut RawFinding) {
    if !finding.path.ends_with(".ipynb") {
        return;
    }
    let spans = match finding.fix.as_mut().map(|fix| &mut fix.edits) {
        Some(RawEdits::Spans(spans)) => &mut spans[..],
        _ => &mut [],
    };
    let ends = spans.iter_mut().flat_map(|(start, end, _)| [start, end]);
    for position in ends.chain(&mut finding.start).chain(&mut finding.end) {
        if let Position::At(line, column) = *position {
            *position = Position::Joined(line, column);
        }
    }
}

/// Ruff calls everything an error, so the rule's family has to rank it.
fn rank(rule: &str) -> (Kind, Severity) {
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
fn quoted_name(finding: &RawFinding) -> Option<(usize, String)> {
    let rules = ["F401", "F811", "F821", "F841", "B007", "E741"];
    if !rules.contains(&finding.rule.as_str()) {
        return None;
    }
    let name = finding.message.split('`').nth(1)?.rsplit('.').next()?;
    Some((finding.start?.line()?.0, name.to_owned())).filter(|_| name.is_ascii())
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

/// For GitHub and GitLab, ruff puts every finding in a notebook at 1:1.
pub fn unplace_in_notebook(finding: &mut RawFinding) {
    if finding.tool == "ruff" && finding.cell.is_none() && finding.path.ends_with(".ipynb") {
        (finding.start, finding.end, finding.quotes) = (None, None, Vec::new());
    }
}

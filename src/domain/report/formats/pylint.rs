//! `pylint --output-format=json` and `json2`. Columns are 0-based UTF-8 bytes.

use serde::Deserialize;

use crate::domain::report::producer::{self, Producer};
use crate::domain::report::{Position, RawFinding, Report, json};
use crate::domain::signal::{Kind, Severity};
use crate::domain::text::Column;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    path: String,
    #[serde(alias = "message-id")]
    message_id: String,
    r#type: String,
    symbol: String,
    message: String,
    line: Option<usize>,
    column: Option<usize>,
    end_line: Option<usize>,
    end_column: Option<usize>,
}

pub fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    for entry in json::entries::<Entry>(record, "messages")? {
        let from_one = |column: Option<usize>| column.map(|column| column.saturating_add(1));
        let shared = producer::CommonFinding {
            path: &entry.path,
            rule: Some(&entry.message_id),
            message: &entry.message,
            level: None,
            start: (entry.line, from_one(entry.column)),
            end: (entry.end_line, from_one(entry.end_column)),
        };
        let messages = "https://pylint.readthedocs.io/en/stable/user_guide/messages";
        let family = entry.r#type.to_lowercase().replace("info", "information");
        report.findings.push(RawFinding {
            url: Some(format!("{messages}/{family}/{}.html", entry.symbol)),
            ..Producer::Pylint.finding(shared, Column::Utf8)
        });
    }
    Ok(())
}

pub fn classify(finding: &mut RawFinding) {
    let rule = finding.rule.as_str();
    finding.blocker = rule == "E0001" || rule.starts_with('F');
    finding.severity = match rule.chars().next() {
        Some('E') => Severity::High,
        Some('W') if rule != "W0611" => Severity::Medium,
        _ => Severity::Low,
    };
    finding.kind = match rule {
        "C0112" | "C0114" | "C0115" | "C0116" => Kind::Docstring,
        _ => Kind::Lint,
    };
    // A syntax error's column is 1-based, and the checks that read tokens count characters.
    if let Some(Position::At(_, column @ Column::Utf8(_))) = &mut finding.start {
        let number = column.number().unwrap_or(0);
        match rule {
            "E0001" => *column = Column::Near(number.saturating_sub(1)),
            "C0303" | "W0511" | "W1401" | "W1402" | "E2510" | "E2511" | "E2512" | "E2513"
            | "E2514" | "E2515" => *column = Column::Near(number),
            _ => {}
        }
    }
}

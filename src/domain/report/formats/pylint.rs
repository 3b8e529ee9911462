//! `pylint --output-format=json` and `json2`. Columns are 0-based UTF-8 bytes.

use serde::Deserialize;

use crate::domain::report::json;
use crate::domain::report::producer::{self, Producer};
use crate::domain::report::raw::{RawFinding, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader::new(
    &[&["message-id", "path"], &["messages", "statistics"]],
    read,
));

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

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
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

//! PSScriptAnalyzer's records through `ConvertTo-Json`, whole or after `Select-Object`. Columns
//! are 1-based UTF-16 units, and as everywhere in PowerShell, names have any letter case.

use regex::regex;
use serde_json::Value;

use crate::domain::report::raw::{Position, RawFinding, RawFix, Report};
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::signal::{Kind, Severity};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Json(JsonReader {
    silent_when_clean: true,
    ..JsonReader::new(&[&["rulename", "message"]], read)
});

fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    let found = fields.find(|(key, _)| key.eq_ignore_ascii_case(name));
    found.map_or(&Value::Null, |(_, value)| value)
}

fn description<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    field(object, name).as_str().filter(|text| !text.is_empty())
}

fn position(object: &Value, line: &str, column: &str) -> Option<Position> {
    let number = |name| {
        let digits = field(object, name).to_string();
        digits
            .trim_matches('"')
            .trim_end_matches(".0")
            .parse::<usize>()
            .ok()?
            .checked_sub(1)
    };
    let column = number(column).map_or(Column::Unknown, Column::Utf16);
    Some(Position::At(number(line)? + 1, column))
}

fn ends(extent: &Value) -> (Option<Position>, Option<Position>) {
    (
        position(extent, "StartLineNumber", "StartColumnNumber"),
        position(extent, "EndLineNumber", "EndColumnNumber"),
    )
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let record: &Value = &serde_json::from_str(record)?;
    let required = |name| description(record, name).ok_or(serde::de::Error::missing_field(name));
    let rule = required("RuleName")?;
    let message: &str = required("Message")?;
    if field(record, "IsSuppressed") == true {
        report.asides += 1;
        return Ok(());
    }
    let extent = field(record, "Extent");
    let path = description(record, "ScriptPath")
        .or(description(extent, "File"))
        .or(description(record, "ScriptName"));
    let level = field(record, "Severity");
    let severity = match (
        level.as_u64(),
        level.as_str().map(str::to_lowercase).as_deref(),
    ) {
        (Some(0), _) | (_, Some("information")) => Severity::Low,
        (Some(2), _) | (_, Some("error")) => Severity::High,
        (Some(3), _) | (_, Some("parseerror")) => Severity::Critical,
        _ => Severity::Medium,
    };
    let (start, end) = ends(extent);
    let start = start.or_else(|| position(record, "Line", "Column"));
    let quote = description(extent, "Text").and_then(|text| text.lines().next());
    // Corrections are alternatives. At ConvertTo-Json's default depth they are bare strings.
    let correction = match field(record, "SuggestedCorrections") {
        Value::Array(all) => all.first().unwrap_or(&Value::Null),
        one => one,
    };
    let fix = match (ends(correction), field(correction, "Text").as_str()) {
        ((Some(start), Some(end)), Some(text)) => RawFix::unsafe_fix(
            description(correction, "Description").map(String::from),
            vec![(start, end, text.to_owned())],
        ),
        _ => None,
    };
    let rules = "https://learn.microsoft.com/powershell/utility-modules/psscriptanalyzer/rules";
    report.findings.push(RawFinding {
        tool: "psscriptanalyzer".into(),
        path: path.unwrap_or_default().to_owned(),
        kind: match rule {
            "PSProvideCommentHelp" => Kind::Docstring,
            _ if regex!("Password|PlainText|InvokeExpression|BrokenHash|Unencrypted")
                .is_match(rule) =>
            {
                Kind::Security
            }
            _ => Kind::Lint,
        },
        severity,
        blocker: severity == Severity::Critical,
        rule: rule.to_owned(),
        message: message.to_owned(),
        url: rule
            .strip_prefix("PS")
            .map(|name| format!("{rules}/{}", name.to_lowercase())),
        quotes: start
            .and_then(Position::line)
            .zip(quote.filter(|quote| quote.is_ascii()))
            .map(|((line, _), quote)| (line, quote.to_owned()))
            .into_iter()
            .collect(),
        start,
        end,
        fix,
        ..RawFinding::default()
    });
    Ok(())
}

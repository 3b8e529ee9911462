//! The queue as SARIF 2.1.0: one run for each tool, with columns in characters.

use std::{collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use crate::domain::signal::{Kind, Severity, Signal};
use crate::domain::text::Text;

/// What SARIF's three levels cannot hold.
#[derive(Deserialize, Serialize)]
pub(super) struct Rank {
    pub r#type: Kind,
    pub severity: Severity,
}

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: Vec<Run<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    column_kind: &'static str,
    #[serde(serialize_with = "one_by_one")]
    results: Vec<(&'a Signal, &'a Text)>,
}

/// Each signal comes with the text that it is in.
pub fn write<'a>(signals: impl Iterator<Item = (&'a Signal, &'a Text)>) -> impl Serialize + 'a {
    let mut tools: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for found in signals {
        tools.entry(&found.0.tool).or_default().push(found);
    }
    // Code scanning closes old alerts only on a run, though it be empty.
    if tools.is_empty() {
        tools.insert("fixdeck", Vec::new());
    }
    let run = |(name, results): (&str, Vec<(&'a Signal, &'a Text)>)| {
        let rules: BTreeMap<_, _> = results.iter().map(|(s, _)| (&s.rule, *s)).collect();
        let rules: Vec<Value> = rules.into_values().map(rule).collect();
        Run {
            tool: json!({"driver": {"name": name, "rules": rules}}),
            column_kind: "unicodeCodePoints",
            results,
        }
    };
    Log {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: tools.into_iter().map(run).collect(),
    }
}

fn one_by_one<S: Serializer>(results: &[(&Signal, &Text)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(results.iter().map(|(signal, text)| result(signal, text)))
}

fn rule(signal: &Signal) -> Value {
    let mut rule = json!({"id": signal.rule, "properties": {"tags": [signal.kind]}});
    if let Some(url) = signal
        .url
        .as_ref()
        .and_then(|url| url::Url::parse(url).ok())
    {
        rule["helpUri"] = url.as_str().into();
    }
    if let Some(help) = signal.help() {
        rule["help"] = json!({"text": help});
    }
    rule
}

fn result(signal: &Signal, text: &Text) -> Value {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    let uri: String = signal.path.as_str().bytes().map(escape).collect();
    let file = json!({"uri": uri, "uriBaseId": "%SRCROOT%"});
    let place = if signal.stale {
        json!({"startLine": signal.line})
    } else {
        region(text, &signal.span)
    };
    let rank = Rank {
        r#type: signal.kind,
        severity: signal.severity,
    };
    let mut result = json!({
        "ruleId": signal.rule,
        "level": match signal.severity {
            Severity::Critical | Severity::High => "error",
            Severity::Medium => "warning",
            Severity::Low => "note",
        },
        "message": {"text": signal.message},
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": place}}],
        "partialFingerprints": {"fixdeck/v1": signal.id},
        "properties": {"fixdeck": rank},
    });
    if let Some(fix) = signal.fix.as_ref()
        && text.is_utf8()
    {
        let replacements = fix.replacements.iter().map(|part| {
            json!({
                "deletedRegion": region(text, &part.range),
                "insertedContent": {"text": String::from_utf8_lossy(&part.text)},
            })
        });
        let replacements: Vec<Value> = replacements.collect();
        result["fixes"] = json!([{
            "description": {"text": fix.message},
            "artifactChanges": [{"artifactLocation": file, "replacements": replacements}],
            "properties": {"fixdeck": {"safety": fix.safety}},
        }]);
    }
    result
}

fn region(text: &Text, range: &Range<usize>) -> Value {
    // Lines and columns cannot name the BOM, or the middle of a CRLF.
    let has_a_column = |offset: usize| {
        let content = text.content(text.line_of(offset));
        (content.start..=content.end).contains(&offset)
    };
    if !has_a_column(range.start) || !has_a_column(range.end) {
        return json!({"byteOffset": range.start, "byteLength": range.len()});
    }
    let start = text.position(range.start);
    let end = text.position(range.end);
    json!({"startLine": start.0, "startColumn": start.1, "endLine": end.0, "endColumn": end.1})
}

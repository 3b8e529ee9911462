//! The parts of SARIF that fixdeck reads, under the standard's names.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::domain::report::json::or_default;

#[derive(Deserialize)]
pub struct Log {
    pub version: Option<String>,
    /// `None` if the tool could not even begin.
    pub runs: Option<Vec<Run>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub tool: Tool,
    pub results: Option<Vec<Outcome>>,
    pub column_kind: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub original_uri_base_ids: BTreeMap<String, ArtifactLocation>,
    #[serde(default, deserialize_with = "or_default")]
    pub artifacts: Vec<Artifact>,
    #[serde(default, deserialize_with = "or_default")]
    pub invocations: Vec<Invocation>,
}

#[derive(Deserialize)]
pub struct Tool {
    pub driver: Component,
    #[serde(default, deserialize_with = "or_default")]
    pub extensions: Vec<Component>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Component {
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub rules: Vec<Rule>,
    #[serde(default, deserialize_with = "or_default")]
    pub global_message_strings: BTreeMap<String, Message>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub id: String,
    pub short_description: Option<Message>,
    pub full_description: Option<Message>,
    pub help: Option<Message>,
    pub help_uri: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub message_strings: BTreeMap<String, Message>,
    pub default_configuration: Option<Configuration>,
    #[serde(default, deserialize_with = "or_default")]
    pub properties: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
pub struct Configuration {
    pub level: Option<String>,
}

#[derive(Deserialize)]
pub struct Message {
    pub text: Option<String>,
    pub markdown: Option<String>,
    pub id: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub arguments: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Invocation {
    pub execution_successful: Option<bool>,
    #[serde(default, deserialize_with = "or_default")]
    pub rule_configuration_overrides: Vec<Override>,
    #[serde(default, deserialize_with = "or_default")]
    pub tool_configuration_notifications: Vec<Notification>,
    #[serde(default, deserialize_with = "or_default")]
    pub tool_execution_notifications: Vec<Notification>,
}

#[derive(Deserialize)]
pub struct Override {
    pub descriptor: Reference,
    pub configuration: Configuration,
}

#[derive(Deserialize)]
pub struct Notification {
    pub level: Option<String>,
    pub message: Message,
    #[serde(default, deserialize_with = "or_default")]
    pub locations: Vec<Location>,
}

/// The standard's `result`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub rule_id: Option<String>,
    pub rule_index: Option<i64>,
    pub rule: Option<Reference>,
    pub kind: Option<String>,
    pub level: Option<String>,
    pub baseline_state: Option<String>,
    pub message: Message,
    #[serde(default, deserialize_with = "or_default")]
    pub locations: Vec<Location>,
    #[serde(default, deserialize_with = "or_default")]
    pub suppressions: Vec<Suppression>,
    #[serde(default, deserialize_with = "or_default")]
    pub fixes: Vec<Fix>,
    #[serde(default, deserialize_with = "or_default")]
    pub properties: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub id: Option<String>,
    pub index: Option<i64>,
    pub tool_component: Option<Box<Reference>>,
}

#[derive(Deserialize)]
pub struct Suppression {
    pub status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub physical_location: Option<PhysicalLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PhysicalLocation {
    #[serde(default, deserialize_with = "or_default")]
    pub artifact_location: ArtifactLocation,
    pub region: Option<Region>,
}

#[derive(Deserialize)]
pub struct Artifact {
    pub location: Option<ArtifactLocation>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ArtifactLocation {
    pub uri: Option<String>,
    pub uri_base_id: Option<String>,
    pub index: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Region {
    pub start_line: Option<usize>,
    pub start_column: Option<usize>,
    pub end_line: Option<usize>,
    pub end_column: Option<usize>,
    pub char_offset: Option<i64>,
    pub char_length: Option<usize>,
    pub byte_offset: Option<i64>,
    pub byte_length: Option<usize>,
    pub snippet: Option<Content>,
}

#[derive(Deserialize)]
pub struct Content {
    pub text: Option<String>,
    pub binary: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    pub description: Option<Message>,
    #[serde(default, deserialize_with = "or_default")]
    pub artifact_changes: Vec<ArtifactChange>,
    #[serde(default)]
    pub properties: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ArtifactChange {
    pub artifact_location: ArtifactLocation,
    #[serde(default, deserialize_with = "or_default")]
    pub replacements: Vec<Replacement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    pub deleted_region: Region,
    pub inserted_content: Option<Content>,
}

fn is_one_of(value: &Option<String>, words: &[&str]) -> bool {
    let is = |word: &&str| {
        value
            .as_ref()
            .is_some_and(|value| value.eq_ignore_ascii_case(word))
    };
    words.iter().any(is)
}

impl Outcome {
    pub fn rule_id(&self) -> Option<&str> {
        self.rule_id
            .as_deref()
            .or_else(|| self.rule.as_ref()?.id.as_deref())
    }

    pub fn is_a_finding(&self) -> bool {
        !is_one_of(&self.kind, &["pass", "notApplicable", "informational"])
            && !is_one_of(&self.baseline_state, &["absent"])
    }

    /// A suppression that is under review or was rejected hides nothing.
    pub fn is_suppressed(&self) -> bool {
        let in_doubt = |one: &Suppression| is_one_of(&one.status, &["underReview", "rejected"]);
        !self.suppressions.is_empty() && !self.suppressions.iter().any(in_doubt)
    }
}

impl Rule {
    /// Tools put the explanation in different fields, so the longest is taken.
    pub fn help(&self) -> Option<&str> {
        let all = [&self.short_description, &self.full_description, &self.help];
        all.into_iter()
            .flatten()
            .filter_map(|words| words.markdown.as_deref().or(words.text.as_deref()))
            .max_by_key(|text| text.len())
    }
}

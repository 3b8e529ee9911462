//! What a repository may set and run before the user trusts it, and the record of that trust.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::{Table, Value};

use super::{Config, ToolSpec, config_dir, merge, to_config};

/// Something of a repository's that can run code, and so waits for `fixdeck trust`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    /// What would be allowed, in words.
    pub label: String,
    /// All that it depends on. When this changes, trust has to be given again.
    pub content: String,
}

/// Trust is for one content in one repository: an empty file named by the hash of both.
fn mark(root: &Path, content: &str) -> PathBuf {
    let name = blake3::hash(format!("{}\0{content}", root.display()).as_bytes());
    config_dir().join("trusted").join(name.to_hex().as_str())
}

pub fn is_trusted(root: &Path, content: &str) -> bool {
    mark(root, content).exists()
}

pub fn grant(root: &Path, content: &str) -> Result<()> {
    let mark = mark(root, content);
    std::fs::create_dir_all(config_dir().join("trusted"))
        .and_then(|()| std::fs::write(&mark, ""))
        .with_context(|| format!("cannot write {}", mark.display()))
}

/// A layer of settings, divided.
#[derive(Default)]
pub struct Restricted {
    /// What an untrusted repository may set.
    pub allowed: Table,
    /// The keys of the rest.
    pub held_back: Vec<String>,
}

/// Compares the parsed settings without the layer and with it, so that it does not matter how
/// the layer spells them.
pub fn restrict(settings: &Table, layer: Table) -> Result<Restricted> {
    let mut merged = settings.clone();
    merge(&mut merged, layer);
    let old = to_config(settings.clone())?;
    let new = to_config(merged)?;

    // A new tool or agent is compared with an empty one, so that only the keys it sets are named.
    let mut compared = old.clone();
    for name in new.tools.keys() {
        compared.tools.entry(name.clone()).or_default();
    }
    for name in new.agents.keys() {
        let agents = &mut compared.agents;
        agents.entry(name.clone()).or_default();
    }
    let mut changes = Vec::new();
    let before = Table::try_from(compared)?;
    let after = Table::try_from(new)?;
    find_changes(&before, &after, &[], &mut changes);

    let mut restricted = Restricted::default();
    for (key, value) in changes {
        let parts: Vec<&str> = key.iter().map(String::as_str).collect();
        match value {
            Some(value) if is_allowed(&parts, &value, &old) => {
                merge(&mut restricted.allowed, nested(&parts, value));
            }
            _ => restricted.held_back.push(key.join(".")),
        }
    }
    Ok(restricted)
}

/// A key's parts, and its new value if it still has one.
type Change = (Vec<String>, Option<Value>);

fn find_changes(before: &Table, after: &Table, path: &[String], changes: &mut Vec<Change>) {
    let removed = before.keys().filter(|key| !after.contains_key(*key));
    for key in after.keys().chain(removed) {
        let path = [path, std::slice::from_ref(key)].concat();
        match (before.get(key), after.get(key)) {
            (old, new) if old == new => {}
            // A model that is given as a table is one value.
            (Some(Value::Table(old)), Some(Value::Table(new))) if !key.ends_with("_model") => {
                find_changes(old, new, &path, changes);
            }
            (_, new) => changes.push((path, new.cloned())),
        }
    }
}

fn nested(key: &[&str], mut value: Value) -> Table {
    for part in key[1..].iter().rev() {
        value = Value::Table(Table::from_iter([((*part).to_owned(), value)]));
    }
    Table::from_iter([(key[0].to_owned(), value)])
}

/// All that an untrusted repository may set. A key that is not named here waits for trust.
fn is_allowed(key: &[&str], value: &Value, old: &Config) -> bool {
    match key {
        ["llm", "weak_model" | "reasoning_model"] => value.is_str(),
        ["llm", "fallback_models"] => value
            .as_array()
            .is_some_and(|models| models.iter().all(Value::is_str)),
        ["llm", "prices", ..] => true,
        ["llm", key] => matches!(
            *key,
            "model"
                | "reflect"
                | "retries"
                | "max_total_tokens"
                | "max_output_tokens"
                | "max_thinking_tokens"
                | "reasoning_effort"
                | "api"
                | "temperature"
                | "concurrency"
                | "http_retries"
                | "connect_timeout_secs"
                | "stall_timeout_secs"
                | "text_timeout_secs"
                | "command_timeout_secs"
                | "cache"
        ),
        ["scan", "extras"]
        | ["verify", "test_timeout_secs" | "coverage"]
        | ["forge", "kind" | "repo" | "timeout_secs"] => true,
        [
            "pr",
            "commits" | "labels" | "draft" | "title" | "base" | "max_files" | "max_open",
        ] => true,
        ["serve", "queue" | "on_open" | "on_push" | "drafts"] => true,
        ["escalate", key] => matches!(
            *key,
            "tiers" | "attempts" | "strict" | "mechanical" | "protected" | "mcp_max_calls"
        ),
        ["agents", name, "attempts" | "timeout_secs"] => old.agents.contains_key(*name),
        ["tools", name, "timeout_secs"] => old.tools.contains_key(*name),
        ["tools", name, "enabled"] => old
            .tools
            .get(*name)
            .is_some_and(|spec| value.as_bool() == Some(false) || may_switch_on(name, spec)),
        // These sections hold only wording and numbers.
        [section, ..] => matches!(
            *section,
            "plan"
                | "ui"
                | "pull"
                | "review"
                | "describe"
                | "improve"
                | "add_docs"
                | "ask"
                | "changelog"
                | "labels"
                | "help_docs"
        ),
        [] => false,
    }
}

/// A test runner runs the repository's code, and a tool of the user's own may.
fn may_switch_on(name: &str, spec: &ToolSpec) -> bool {
    spec.enabled != Some(false) && !spec.runs_tests() && super::built_in_tool(name).is_some()
}

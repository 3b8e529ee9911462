//! A repository's own settings may name commands and endpoints only once the user trusts them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use toml::{Table, Value};

use super::{FILE_NAME, config_dir};

/// Trust is for one content in one repository: an empty file named by the hash of both.
fn mark(root: &Path, content: &str) -> PathBuf {
    let name = blake3::hash(format!("{}\0{content}", root.display()).as_bytes());
    config_dir().join("trusted").join(name.to_hex().as_str())
}

pub fn is_trusted(root: &Path, content: &str) -> bool {
    mark(root, content).exists()
}

/// Trusts the file as it is now, and returns the keys that this lets through.
pub fn grant(root: &Path) -> Result<Vec<String>> {
    let file = root.join(FILE_NAME);
    let content = super::read(&file)?.ok_or_else(|| {
        anyhow!(
            "{}: no such file, so there is nothing to trust",
            file.display()
        )
    })?;
    let keys = hold_back(&mut super::parse(&file, &content)?);
    let mark = mark(root, &content);
    std::fs::create_dir_all(config_dir().join("trusted"))
        .and_then(|()| std::fs::write(&mark, ""))
        .with_context(|| format!("cannot write {}", mark.display()))?;
    Ok(keys)
}

/// Removes the keys that need trust, and names them.
pub fn hold_back(layer: &mut Table) -> Vec<String> {
    let mut held = Vec::new();
    sift(layer, &mut Vec::new(), &mut held);
    held
}

fn sift(table: &mut Table, path: &mut Vec<String>, held: &mut Vec<String>) {
    table.retain(|key, value| {
        path.push(key.to_owned());
        let parts: Vec<&str> = path.iter().map(String::as_str).collect();
        let mut keep = !needs_trust(&parts, value);
        if !keep {
            held.push(parts.join("."));
        } else if let Value::Table(inner) = value {
            // Without its command, what is left of a tool would only be an error.
            let is_a_tool = parts[0] == "tools" && inner.contains_key("command");
            sift(inner, path, held);
            keep = !inner.is_empty() && !is_a_tool;
        }
        path.pop();
        keep
    });
}

fn needs_trust(key: &[&str], value: &Value) -> bool {
    let names_an_endpoint = |model: &Value| model.is_table();
    match key {
        ["llm", "base_url" | "api_key_env"]
        | ["forge", "api_url"]
        | ["verify", "test_command"]
        | ["serve", "listen"]
        | ["keys", _]
        | ["pr", "remote"] => true,
        ["llm", "weak_model" | "reasoning_model"] => names_an_endpoint(value),
        ["llm", "fallback_models"] => value
            .as_array()
            .is_some_and(|models| models.iter().any(names_an_endpoint)),
        ["tools", _, "enabled" | "timeout_secs"] | ["agents", _, "attempts" | "timeout_secs"] => {
            false
        }
        ["tools" | "agents", _, _] | ["escalate", "quarantine_dir"] => true,
        _ => false,
    }
}

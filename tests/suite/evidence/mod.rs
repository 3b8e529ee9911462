//! How strong each proof is, what linters cannot see, and better answers from a model.

mod answers;
mod coverage;
mod names;
mod program;
mod workbench;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Repo, list, text};

const ONCE: &str = "--set llm.retries=0 --set llm.reflect=false";

fn with_rules(rules: &str, files: &[(&str, &str)]) -> Repo {
    let rules: Vec<&str> = rules.split(' ').collect();
    let settings = format!("target-version = 'py311'\nlint.select = {rules:?}\n");
    Repo::new(&[files, &[("ruff.toml", &settings)]].concat())
}

/// Each file's last edit.
fn by_path(fixed: &Value) -> BTreeMap<&str, &Value> {
    let edits = list(&fixed["edits"]).iter();
    edits.map(|edit| (text(&edit["path"]), edit)).collect()
}

#[track_caller]
fn holds(value: &Value, words: &str) {
    assert!(text(value).contains(words), "{words:?} is not in {value}");
}

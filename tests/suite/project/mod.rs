//! A project's own tools: how they are found, when they may run, and what they can touch.

mod discovery;
mod extras;
mod isolation;
mod trust;

use crate::support::{Repo, list, text};

const PYFLAKES: (&str, &str) = ("ruff.toml", "lint.select = ['F']\n");
const UNUSED: &str = "import os\n\nX = 1\n";
const FIX: &str = "fix --no-llm --tool ruff --approve verified";

/// A `.pre-commit-config.yaml` with one hook, which runs an installed program.
fn local_hook(entry: &str) -> String {
    format!(
        "repos:\n- repo: local\n  hooks:\n  - id: own\n    entry: {entry}\n    language: system\n    types: [python]\n"
    )
}

/// What a scan finds, as sorted lines of tool, rule and path.
#[track_caller]
fn findings(repo: &Repo, args: &str) -> Vec<String> {
    let scan = repo.json(&format!("scan {args}"));
    let mut lines = Vec::new();
    for group in list(&scan["groups"]) {
        let tool = text(&group["tool"]);
        for signal in list(&group["signals"]) {
            let rule = text(&signal["rule"]);
            lines.push(format!("{tool} {rule} {}", text(&signal["path"])));
        }
    }
    lines.sort();
    lines
}

#[track_caller]
fn assert_has(whole: &str, words: &str) {
    assert!(whole.contains(words), "{words:?} is not in: {whole}");
}

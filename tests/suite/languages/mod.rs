//! TypeScript, Rust, Go and the further tools for Python, each run for real.

mod go;
mod python;
mod rust;
mod typescript;
mod web_tools;

use serde_json::Value;

use crate::reports::places;
use crate::support::model::{answering, fenced};
use crate::support::{Repo, list, text};

/// The lines that the approved edits add.
fn added(repo: &Repo) -> Vec<String> {
    let patch = repo.run("diff").stdout;
    let lines = patch.lines().filter(|line| !line.starts_with("+++"));
    lines
        .filter_map(|line| Some(line.strip_prefix('+')?.trim().to_owned()))
        .collect()
}

/// The one edit whose diff has these words.
#[track_caller]
fn edit_with<'a>(fixed: &'a Value, words: &str) -> &'a Value {
    let mut edits = list(&fixed["edits"]).iter();
    let found = edits.find(|edit| text(&edit["diff"]).contains(words));
    found.unwrap_or_else(|| panic!("no edit has {words:?}: {fixed:#}"))
}

#[track_caller]
fn assert_edit(fixed: &Value, words: &str, verdict: &str, evidence: &str) {
    let edit = edit_with(fixed, words);
    assert_eq!(edit["verdict"], verdict, "{edit:#}");
    assert!(text(&edit["evidence"]).contains(evidence), "{edit:#}");
}

/// Runs `fix` with a model that makes these replacements in the code that it is shown.
fn fix_with_replies(repo: Repo, changes: &'static [(&str, &str)], args: &str) -> Value {
    let model = answering(move |request| {
        let mut code = request.window();
        for (old, new) in changes {
            code = code.replace(old, new);
        }
        fenced(&code)
    });
    let once = "--set llm.retries=0 --set llm.reflect=false --set plan.group_size=1";
    repo.using(&model).json(&format!("fix {once} {args}"))
}

/// Each of a tool's own ways to print must give these findings, as a CI log would hold them.
#[track_caller]
fn assert_forms(repo: &Repo, commands: &[&str], expected: &[&str]) {
    for command in commands {
        let log = repo.exec("sh", &format!("-c '{command} 2>&1'")).stdout;
        let stamped: String = log
            .lines()
            .map(|line| format!("2026-01-02T03:04:05.678Z {line}\r\n"))
            .collect();
        for saved in [&log, &stamped] {
            let scan = repo.scan_saved(saved).exits(0);
            assert_eq!(places(&scan.json()), expected, "{command}\n{log}");
            assert!(!scan.stderr.contains("stale"), "{command}: {}", scan.stderr);
        }
    }
}

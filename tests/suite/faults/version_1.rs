//! The state that format 1 wrote opens whole: `fixtures/version-1`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Repo, files_in, list, signals, terminal::Terminal, text};

const QUARANTINED: &str = "20261225-134156-8587a5";
const UNFINISHED: &str = "20261225-134158-202cfa";

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/version-1")
        .join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(fixture(path)).unwrap()
}

fn expected(name: &str) -> Value {
    serde_json::from_str(&read(&format!("expected/{name}.json"))).unwrap()
}

fn project() -> Repo {
    let repo = Repo::copy_of(&fixture("project"));
    for (path, bytes) in files_in(&fixture("state")) {
        repo.write(&format!(".git/fixdeck/{path}"), bytes);
    }
    repo.configure(&read("config.toml"));
    repo
}

/// A later version may print more fields.
#[track_caller]
fn assert_holds(found: &Value, expected: &Value) {
    match expected {
        Value::Object(fields) => {
            for (name, value) in fields.iter() {
                assert_holds(&found[name], value);
            }
        }
        Value::Array(items) => {
            assert_eq!(list(found).len(), items.len(), "{found} for {expected}");
            for (found, item) in list(found).iter().zip(items) {
                assert_holds(found, item);
            }
        }
        _ => assert_eq!(found, expected),
    }
}

fn by_id<'a>(all: impl IntoIterator<Item = &'a Value>) -> Value {
    let mut all: Vec<Value> = all.into_iter().cloned().collect();
    all.sort_by_key(|one| text(&one["id"]).to_owned());
    all.into()
}

#[test]
fn decisions_edits_verdicts_and_scores_keep_their_ids() {
    let repo = project();
    assert_eq!(
        repo.run("diff --tool ruff").exits(0).stdout,
        read("expected/approved.patch")
    );
    // The stored verdicts have no grade, so they are given again, and must come out the same.
    let pushed = repo.json("pr --tool ruff");
    let rows = text(&pushed["body"]).lines();
    assert_eq!(rows.filter(|row| row.ends_with(" verified |")).count(), 4);
    assert_eq!(repo.pushed_branches(), ["fixdeck/20261225-6b42c8"]);
    assert_holds(
        &by_id(signals(&repo.json("scan --tool ruff"))),
        &expected("signals"),
    );
    assert_holds(
        &by_id(list(&repo.json("fix --tool ruff --no-llm")["edits"])),
        &by_id(list(&expected("edits"))),
    );
}

#[test]
fn the_undone_step_can_be_redone() {
    let repo = project();
    let mut terminal = Terminal::open(&repo, "--tool ruff");
    terminal.sees("F821").press("\x12").sees("Redone");
    terminal.press("q").ends();
    assert!(repo.run("diff").exits(0).stdout.contains("+D = 'undone'"));
}

#[test]
fn runs_are_counted_and_the_unfinished_one_carries_on() {
    let repo = project();
    assert_holds(&repo.json("stats"), &expected("stats"));
    let mend = "--set 'agents.slow.command=[\"sed\", \"-i.old\", \"-E\", \"s/first|second/a/\", \"stuck.py\"]'";
    let run = repo.json(&format!("run --resume {UNFINISHED} {mend}"));
    assert_eq!(
        (text(&run["run_id"]), text(&run["state"])),
        (UNFINISHED, "S_SUCCESS")
    );
}

#[test]
fn the_bundle_opens_undamaged_and_imports_elsewhere() {
    assert_holds(
        &project().json(&format!("quarantine show {QUARANTINED}")),
        &expected("bundle"),
    );
    let imported = Repo::copy_of(&fixture("project")).json(&format!(
        "import '{}'",
        fixture("state/Quarantine").display()
    ));
    assert_eq!(imported["edits"][0]["id"], "c65cc1d330de744d");
}

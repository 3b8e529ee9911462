//! What a new user meets first: findings as they come, what can be done now, and keys that answer.

use super::{CONFIG, THREE, open};
use crate::support::Repo;
use crate::support::terminal::{Terminal, eventually};

const MIXED: [(&str, &str); 2] = [
    CONFIG,
    (
        "a.py",
        "import os\nfrom typing import List\n\n\ndef f(a: List[int]):\n    return eval(a)\n",
    ),
];

/// Adds a type checker that notes each run in `../runs`, and ends once `../go` is there.
fn with_slow_tool(repo: Repo) -> Repo {
    let outside = repo.root.parent().unwrap().display().to_string();
    let program = repo.script(
        "../slow",
        &format!(
            "echo run >> {outside}/runs\nuntil [ -e {outside}/go ]; do sleep 0.05; done\n\
             echo 'a.py:2:1: T1 Odd type'; echo 'b.py:2:1: T1 Odd type'"
        ),
    );
    repo.configure(&format!(
        "[tools.slow]\ncommand = ['{program}']\nformat = 'lines'\ntype = 'type_check'\nfiles = ['*.py']\n"
    ));
    repo
}

/// The number and the text of the queue's row with the cursor.
fn cursor(screen: &str) -> (usize, String) {
    let mut rows = screen.lines().enumerate();
    let (number, row) = rows.find(|(_, row)| row.contains('▌')).unwrap();
    let place = row.split_whitespace().find(|word| word.contains(".py:"));
    (number, place.unwrap().to_owned())
}

#[test]
fn findings_can_be_decided_while_a_tool_runs_and_nothing_moves_when_it_ends() {
    let repo = with_slow_tool(Repo::new(&THREE));
    let mut terminal = Terminal::open(&repo, "--tool ruff,slow --set ui.wait_for_tools_ms=0");
    terminal.resize(120, 24).sees("- import os").press("a");
    let before = terminal.sees("- import re").sees("slow running").still();
    insta::assert_snapshot!("tool_running", before);
    repo.write("../go", "");
    let after = terminal.sees("slow added 2 findings").at_rest();
    assert_eq!(cursor(&after), cursor(&before));
    assert!(
        after.contains("● verified") && after.contains("4 open"),
        "{after}"
    );
    let top = terminal.press("g").sees("All findings").at_rest();
    assert!(
        top.find("▾ T1").unwrap() < top.find("▾ F401").unwrap(),
        "{top}"
    );
    terminal.press("q").ends();
    assert!(repo.run("diff").stdout.contains("-import os"));
}

#[test]
fn quitting_or_scanning_again_does_not_wait_for_a_tool() {
    let repo = with_slow_tool(Repo::new(&THREE));
    let mut terminal = Terminal::open(&repo, "--tool ruff,slow --set ui.wait_for_tools_ms=0");
    let runs = || std::fs::read_to_string(repo.root.join("../runs")).unwrap_or_default();
    terminal.sees("slow running");
    eventually(runs, || runs().lines().count() == 1);
    terminal.press(".");
    eventually(runs, || runs().lines().count() == 2);
    assert_eq!(terminal.sees("slow running").press("q").ends(), 0);
}

#[test]
fn the_same_commit_opens_again_with_no_tool_run() {
    let repo = with_slow_tool(Repo::new(&THREE));
    repo.write("../go", "");
    let runs = || repo.read("../runs").lines().count();
    let sitting = || {
        let mut terminal = Terminal::open(&repo, "--tool ruff,slow");
        terminal.sees("5 open").at_rest();
        terminal
    };
    sitting().press("q").ends();
    let first = runs();
    let mut terminal = sitting();
    terminal.sees("As the last scan of this commit found it");
    terminal.press("2").sees("- import os").sees("● verified");
    assert_eq!(runs(), first);
    terminal.press(".");
    eventually(|| "a new run".into(), || runs() > first);
    terminal.at_rest();
    terminal.press("q").ends();

    let second = runs();
    repo.write("README", "Another tree\n");
    repo.commit();
    assert!(!sitting().text().contains("As the last scan"));
    assert!(runs() > second);
    let third = runs();
    repo.run("scan --tool ruff,slow").exits(0);
    assert_eq!(runs(), third + 1, "a command always runs the tools");
}

#[test]
fn what_can_be_done_now_is_counted_and_one_key_away() {
    let repo = Repo::new(&MIXED);
    let mut terminal = open(&repo);
    terminal.sees("[1] 1 proven  [2] 1 to read  [3] 1 needs a model");
    terminal.press("2").sees("/is:unproven").sees("- import os");
    terminal
        .press("3")
        .sees("/is:unfixed")
        .sees("ruff has no fix");
    insta::assert_snapshot!("proven", terminal.press("1").sees("/is:proven").at_rest());
    terminal.press("a").sees("[1] 0 proven");
    terminal.press("u").sees("[1] 1 proven");
    terminal.press("1").sees("3 open");
}

#[test]
fn a_large_backlog_is_verified_only_on_request() {
    let repo = Repo::new(&MIXED);
    let mut terminal = Terminal::open(&repo, "--tool ruff --set ui.verify_on_open=1");
    terminal.sees("[1] find the proven").at_rest();
    terminal
        .press("1")
        .sees("[1] 1 proven")
        .sees("+ def f(a: list[int])");
}

#[test]
fn a_warning_leaves_the_hints_in_view() {
    let repo = Repo::new(&MIXED);
    let screen = open(&repo)
        .press("a")
        .sees("There is no edit to approve")
        .at_rest();
    assert!(
        screen.lines().last().unwrap().contains("e edit"),
        "{screen}"
    );
}

#[test]
fn every_removal_of_an_unused_import_is_one_pattern() {
    let repo = Repo::new(&[
        CONFIG,
        ("a.py", "import os\nimport a.b as c\nA = 1\n"),
        ("b.py", "from x import (\n    p,\n    q,\n)\nprint(p)\n"),
        ("c.py", "from y import r, s\nprint(s)\n"),
    ]);
    let mut terminal = open(&repo);
    let screen = terminal
        .resize(160, 30)
        .press("t")
        .sees("Examples")
        .at_rest();
    assert_eq!(screen.matches('▸').count(), 1, "{screen}");
    assert!(screen.contains("▸ Remove unused import  "), "{screen}");
}

#[test]
fn no_key_of_a_burst_is_lost() {
    let repo = Repo::new(&THREE);
    let burst = "\x1b[B".repeat(700) + "r";
    open(&repo).press(&burst).sees("2 open");
}

#[test]
fn the_preview_that_is_asked_for_during_a_bulk_step_opens_after_it() {
    let repo = Repo::new(&THREE);
    open(&repo)
        .press("gAyP")
        .sees("Fix 3 findings")
        .sees("Final check:");
}

#[test]
fn keys_answer_while_the_database_is_locked_and_the_decisions_are_saved_after() {
    let repo = Repo::new(&THREE);
    let mut terminal = open(&repo);
    terminal.sees("● verified").at_rest();
    let other = rusqlite::Connection::open(repo.root.join(".git/fixdeck/state.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    terminal
        .press("a")
        .sees("has locked the database")
        .press("a");
    eventually(
        || terminal.text(),
        || terminal.text().contains("saving  1 open"),
    );
    terminal.press("q").sees("Quitting once the database");
    drop(other);
    assert_eq!(terminal.ends(), 0);
    let patch = repo.run("diff").stdout;
    assert!(
        patch.contains("-import os") && patch.contains("-import re"),
        "{patch}"
    );
}

#[test]
fn the_demo_plays_a_fix_and_a_review_and_says_that_they_are_recorded() {
    let repo = Repo::bare_folder();
    let mut terminal = Terminal::open(&repo, "demo --dir . --tool ruff");
    terminal
        .resize(120, 30)
        .sees("The model's replies are a recording");
    terminal
        .sees("literal_eval")
        .sees("recording of SmolLM2")
        .sees("/10");
    terminal.press("U").sees("Division by zero").at_rest();
    terminal.press("jj").sees("S307 eval");
    terminal.sees("The model's replies are a recording");
    terminal
        .press("q")
        .sees("All findings")
        .press("B")
        .sees("Quarantine");
}

#[test]
fn the_recording_answers_only_what_was_recorded() {
    let repo = Repo::bare_folder();
    let played = repo
        .run("demo --play-back")
        .exits(2)
        .says("was not recorded");
    assert_eq!(played.stdout, "");
}

//! The same jobs in the workbench.

use regex::regex;

use super::{BARE, FORMAT, UNUSED, approved, project};
use crate::support::Repo;
use crate::support::terminal::Terminal;

fn open(repo: &Repo) -> Terminal {
    let mut terminal = Terminal::open(repo, "");
    terminal.sees("Queue").at_rest();
    terminal
}

#[test]
fn a_round_is_shown_and_then_pushed() {
    let repo = approved(&[("a.py", UNUSED), ("b.py", FORMAT)]);
    let mut terminal = open(&repo);
    terminal
        .press("P")
        .sees("Final check")
        .press("s")
        .sees("split by rule")
        .press("r");
    terminal.sees("2 pull requests").press("j");
    insta::assert_snapshot!(terminal.at_rest());
    assert!(repo.pushed_branches().is_empty());
    terminal
        .press("y")
        .sees("Pushed fixdeck/main/rule-ruff-UP032-1")
        .press("q")
        .ends();
    assert_eq!(repo.pushed_branches().len(), 2);
}

#[test]
fn one_rule_is_pushed_and_the_rest_stays_approved() {
    let repo = approved(&[("a.py", UNUSED), ("b.py", FORMAT)]);
    let mut terminal = open(&repo);
    terminal
        .press("G%")
        .sees("only UP032")
        .press("1")
        .sees("Final check");
    terminal.press("y").sees("(1 file)").press("q").ends();
    assert!(repo.run("diff").stdout.contains("a.py"));
}

#[test]
fn a_rule_is_turned_off_by_an_edit_that_closes_its_findings() {
    let repo = project(&[("a.py", BARE), ("b.py", BARE), ("c.py", BARE)]);
    let mut terminal = open(&repo);
    terminal
        .press("z")
        .sees("Turn off E722 bare except in ruff?")
        .press("f")
        .sees("approves this config edit");
    terminal.sees("per-file-ignores").at_rest();
    assert_eq!(repo.run("diff").stdout, "");
    terminal.press("a").at_rest();
    terminal
        .press("gn")
        .sees("b.py:4")
        .press("zp")
        .sees("Turn off E722 in ruff")
        .at_rest();
    terminal.press("a").at_rest();
    terminal
        .press("n")
        .sees("Nothing open is left")
        .press("q")
        .ends();
    repo.run("apply").exits(0);
    assert!(repo.read("ruff.toml").contains("select = ['F', 'UP032']\n"));
    repo.exec("ruff", "check --no-cache").exits(0);
}

#[test]
fn a_rule_is_adopted_and_its_rest_suppressed_in_one_step() {
    let config = (
        "ruff.toml",
        "target-version = 'py311'\nlint.select = ['F']\n",
    );
    let repo = project(&[
        config,
        ("a.py", FORMAT),
        ("b.py", BARE),
        ("c.py", BARE),
        ("d.py", UNUSED),
    ]);
    let mut terminal = open(&repo);
    terminal
        .press("\x0eUP999\r")
        .sees("UP999")
        .sees("Queue")
        .at_rest();
    terminal
        .press("\x0eUP032,E722\r")
        .sees("3 findings, of which the tool can fix 1");
    terminal.press("\rgAy").sees("Approved 1 edit").at_rest();
    terminal.press("gn").sees("Switch on UP032, E722").at_rest();
    terminal.press("a").at_rest();
    terminal.press("gi").sees("Silence 2 open findings");
    terminal
        .press("y")
        .sees("Suppressed 2 findings")
        .press("u")
        .sees("Undone")
        .press("\x12")
        .sees("Redone");
    terminal
        .press("P")
        .sees("Switch on UP032, E722 in ruff; fix 1 finding and suppress 2");
    terminal.press("y").sees("Pushed").press("q").ends();
    repo.git(&format!("pull -q origin {}", repo.pushed_branches()[0]));
    repo.exec("ruff", "check --no-cache --ignore F401").exits(0);
}

#[test]
fn the_baseline_is_written_and_the_overview_draws_it() {
    let repo = project(&[("a.py", UNUSED), ("b.py", FORMAT), ("c.py", BARE)]);
    let mut terminal = open(&repo);
    terminal
        .press("W")
        .sees("prune it")
        .press("w")
        .sees("3 entries")
        .press("\rq")
        .ends();
    repo.commit();
    repo.change(&[("a.py", ""), ("b.py", "")]);
    repo.run("baseline --prune").exits(0);
    repo.commit();
    let mut terminal = open(&repo);
    let screen = terminal.press("o").sees("1 entry, down from 3").at_rest();
    insta::assert_snapshot!(regex!(r"\d{4}-\d\d-\d\d").replace_all(&screen, "YYYY-MM-DD"));
    repo.write("fixdeck.baseline", "<<<<<<< HEAD\n");
    terminal.press("oo").sees("a merge conflict is left in it");
}

#[test]
fn an_audit_opens_from_the_queue_with_its_entries_on_their_lines() {
    let repo = project(&[
        ("a.py", BARE),
        ("b.py", FORMAT),
        ("test_a.py", "def test_a():\n    assert 1 + 1 == 2\n"),
    ]);
    repo.git("checkout -qb feature");
    repo.git("rm -q test_a.py");
    repo.change(&[
        ("a.py", &BARE.replace("except:", "except:  # noqa")),
        ("b.py", UNUSED),
    ]);
    let mut terminal = open(&repo);
    terminal
        .press("\x01")
        .sees("The audit found")
        .press("j")
        .sees("which hides");
    insta::assert_snapshot!(terminal.at_rest());
    terminal
        .press("j")
        .sees("removes 1 test")
        .press("j")
        .sees("imported but unused");
}

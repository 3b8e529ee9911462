//! From the queue to a push: tests, extras, the gate, and a branch that moves.

use super::{CONFIG, THREE, open};
use crate::support::{Repo, terminal::Terminal};

const HOOKS: (&str, &str) = (
    ".pre-commit-config.yaml",
    "repos:\n- repo: https://github.com/astral-sh/ruff-pre-commit\n  rev: v0.17.8\n  hooks:\n  - id: ruff-check\n",
);

fn pushed_files(repo: &Repo) -> String {
    let branches = repo.pushed_branches();
    assert_eq!(branches.len(), 1);
    repo.remote(&format!("diff --name-only main {}", branches[0]))
}

#[test]
fn extras_wait_for_a_key() {
    let source = "import os\n\nA: int = 'a'\n";
    let repo = Repo::new(&[CONFIG, HOOKS, ("a.py", source)]);
    let mut terminal = Terminal::open(&repo, "");
    let first = terminal.sees("● verified").at_rest();
    insta::assert_snapshot!("extras_offered", first);
    assert!(!first.contains("assignment"));
    terminal.press("Z").sees("assignment");
    let last = terminal.press("Z").sees("Z run extras").at_rest();
    assert!(!last.contains("assignment"));
}

#[test]
fn the_projects_tests_are_offered_once_and_then_check_each_fix() {
    let repo = Repo::new(&[
        CONFIG,
        ("tox.ini", "[testenv]\ncommands = pytest\n"),
        ("a.py", "import os\nA = 1\n"),
        ("test_a.py", "import a\n\n\ndef test_a():\n    assert a.A\n"),
    ]);
    let mut terminal = open(&repo);
    terminal.sees("T check fixes with `pytest`").at_rest();
    terminal.press("T").sees("Test command");
    insta::assert_snapshot!("test_command", terminal.at_rest());
    terminal.press("\r").sees("the test command is saved");
    terminal.sees("● verified").at_rest();
    terminal.press("aP").sees("tests pass (1)").press("qq");
    assert_eq!(terminal.ends(), 0);
    assert_eq!(repo.git("status --short"), "");

    let again = open(&repo).at_rest();
    assert!(!again.contains("check fixes with"), "{again}");
}

#[test]
fn tests_that_are_red_on_the_base_are_said_at_once() {
    let repo = Repo::new(&THREE);
    repo.configure("[verify]\ntest_command = 'exit 1'\n");
    open(&repo).sees(" ! the tests already fail on the base");
}

#[test]
fn one_key_leaves_out_the_edits_at_fault() {
    let repo = Repo::new(&THREE);
    repo.configure("[verify]\nci_commands = ['grep -q import b.py']\n");
    let mut terminal = open(&repo);
    terminal.press("gA").sees("Approve all");
    terminal.press("y").sees("Approved 3 edits");
    terminal.press("P").sees("1 edit at fault");
    insta::assert_snapshot!("refused", terminal.at_rest());
    terminal.press("y").sees("Not pushed");
    assert_eq!(repo.pushed_branches().len(), 0);

    terminal.press("d").sees("● Final check");
    terminal.press("y").sees("Pushed fixdeck/");
    assert_eq!(pushed_files(&repo), "a.py\nc.py\n");
}

#[test]
fn a_hand_edit_is_carried_when_head_moves_and_a_conflict_stays_in_reach() {
    let source = "import os\n\nA = 1\nB = 2\nC = 3\n";
    let repo = Repo::new(&[CONFIG, ("a.py", source), ("b.py", "import re\nB = 2\n")]);
    let mut terminal = open(&repo);
    terminal.sees("- import os").press("e").sees("Editing a.py");
    terminal.press("# by hand\r").press(super::SAVE);
    terminal.sees("+ # by hand").sees("● verified").press("a");
    terminal.sees("- import re").press("a").sees("0 open");

    repo.write("a.py", format!("{source}# From main.\n"));
    repo.write("b.py", "import re, sys\nB = re, sys\nimport json\n");
    repo.commit();
    repo.git("push -q origin main");
    terminal.press("P").sees("1 approved edit left behind");
    terminal.sees("Final check:").at_rest();
    terminal.press("y").sees("Pushed fixdeck/");
    let branch = &repo.pushed_branches()[0];
    assert_eq!(
        repo.remote(&format!("show {branch}:a.py")),
        "# by hand\n\nA = 1\nB = 2\nC = 3\n# From main.\n"
    );
    assert_eq!(pushed_files(&repo), "a.py\n");

    terminal.press("q").ends();
    let mut terminal = open(&repo);
    terminal.sees("b 1 approved edit left behind").at_rest();
    terminal.press("b").sees("no longer fit");
    insta::assert_snapshot!("left_behind", terminal.at_rest());
}

#[test]
fn with_no_tool_at_all_the_demo_opens_a_report_and_says_why_nothing_is_verified() {
    let mut repo = Repo::bare_folder();
    let system = repo.env["PATH"].split(':').nth(1).unwrap().to_owned();
    repo.env.insert("PATH".into(), system);
    let mut terminal = Terminal::open(&repo, "demo --dir .");
    terminal.resize(160, 30).sees("no linter is installed");
    let screen = terminal.sees("unverified").at_rest();
    assert!(screen.contains("built-in report"), "{screen}");
    assert!(!screen.contains("● verified"), "{screen}");
    terminal.press("n").sees("+ ").at_rest();
    terminal.press("a").sees("✓ 1");
    terminal.press("P").sees("Final check:").at_rest();
    terminal.press("y").sees("Pushed fixdeck/");
}

//! Getting through a large backlog: the tree, filters, marks, patterns, and the other ways to decide.

use super::{CONFIG, ESC, EVAL, THREE, open};
use crate::support::{
    Repo,
    model::{answering, fenced},
    signals,
    terminal::Terminal,
    text,
};

/// Six edits of one pattern, one odd one of the same rule, and two findings of other rules.
fn backlog() -> Repo {
    let lists: String = ["int", "str", "bytes"]
        .iter()
        .map(|kind| format!("{kind}s: List[{kind}] = []\n"))
        .collect();
    let source = format!("from typing import List\n\n{lists}");
    let odd =
        "import os\nfrom typing import DefaultDict\n\nnames: DefaultDict[str, int] = eval('{}')\n";
    Repo::new(&[
        CONFIG,
        ("app/cart.py", &source),
        ("app/stock/shelf.py", &source),
        ("tools/odd.py", odd),
    ])
}

#[test]
fn the_tree_the_overview_and_the_palette() {
    let repo = backlog();
    let mut terminal = open(&repo);
    insta::assert_snapshot!(
        "by_rule",
        terminal.press("t").sees("Examples 3 of 6").at_rest()
    );
    insta::assert_snapshot!(
        "odd_pattern",
        terminal.press("j").sees("Unlike the other").at_rest()
    );
    insta::assert_snapshot!("by_file", terminal.press("tl").sees("by file").at_rest());
    terminal
        .press("gV")
        .sees("has its verdict")
        .press("/List\r")
        .sees("6 open")
        .press("gAy")
        .sees("Approved")
        .press(ESC)
        .sees("odd.py");
    insta::assert_snapshot!("figures", terminal.press("o").sees("By folder").at_rest());
    terminal.press("\tG\r").sees("/path:tools/*").sees("3 open");
    insta::assert_snapshot!(
        "palette",
        terminal.press(":side").sees("Side by side").at_rest()
    );
    terminal
        .press("\r")
        .press(ESC)
        .sees("app/")
        .press("t/Dict\r");
    insta::assert_snapshot!("side_by_side", terminal.sees("+ names").at_rest());
    terminal
        .press("I")
        .sees("What it does")
        .press("qL")
        .sees("What has been run")
        .sees("ruff rule UP006");
}

#[test]
fn filters_take_fields_and_fall_back_to_fuzzy_words() {
    let model = answering(|request| fenced(&request.window().replace("eval", "dict")));
    let repo = backlog().using(&model);
    let mut terminal = open(&repo);
    terminal
        .sees("score 8/10")
        .press("gV")
        .sees("has its verdict");
    let cases = [
        ("rule:UP", 7),
        ("rule:f401,s307", 2),
        ("path:app/*", 3),
        ("path:stock", 3),
        ("-path:app tool:ruff", 3),
        ("type:sec", 1),
        ("verdict:verified", 9),
        ("verdict:failed", 0),
        ("score:>7", 1),
        ("score:>8", 0),
        ("fix:model", 1),
        ("fix:safe list", 6),
        ("shlf", 3),
        ("imprtd unusd", 1),
        ("zzzz", 0),
    ];
    for (filter, open) in cases {
        let screen = terminal
            .press(&format!("/{filter}\r"))
            .sees(&format!("/{}", &filter[..4]))
            .at_rest();
        assert!(
            screen.contains(&format!(" {open} open")),
            "{filter}: {screen}"
        );
        terminal.press("x").sees("9 open");
    }
    terminal
        .press("/verdict:great")
        .sees("verdict: takes verified")
        .press("\r?")
        .sees("verdict:great?");
}

#[test]
fn rejecting_marked_findings_leaves_the_cursor_on_an_open_one() {
    let repo = backlog();
    let mut terminal = open(&repo);
    let place = |screen: String| {
        let row = screen.lines().find(|line| line.contains('▌'));
        row.unwrap().chars().take(24).collect::<String>()
    };
    let before = place(
        terminal
            .press("/UP006\rgV")
            .sees("has its verdict")
            .press("gjj ")
            .sees("1 marked")
            .at_rest(),
    );
    assert_eq!(place(terminal.press("Ry").sees("✗ 1").at_rest()), before);
}

#[test]
fn marks_and_patterns_decide_many_in_one_step() {
    let repo = backlog();
    let mut terminal = open(&repo);
    terminal
        .press("/UP006\r*")
        .sees("6 marked")
        .press("A")
        .sees("It takes UP006 non-PEP 585 annotation ×6")
        .press("y")
        .sees("Approved 8 edits");
    assert!(!repo.run("diff").stdout.contains("odd.py"));
    terminal
        .press("u")
        .sees("✓ 0")
        .press("gjj  ")
        .sees("2 marked")
        .press("Xtoo new\r")
        .sees("✗ 2")
        .press("gjj")
        .sees("Rejected: too new")
        .press("q")
        .ends();
    repo.write(
        "app/cart.py",
        format!("# Moved down.\n{}", repo.read("app/cart.py")),
    );
    repo.commit();
    let scan = repo.json("scan --tool ruff");
    assert_eq!(
        signals(&scan)
            .iter()
            .filter(|signal| signal["decision"] == "rejected")
            .map(|signal| text(&signal["reason"]))
            .collect::<Vec<_>>(),
        ["too new"; 2]
    );
}

#[test]
fn a_skipped_finding_waits_until_last_and_a_rescan_keeps_the_decisions() {
    let repo = Repo::new(&THREE);
    let mut terminal = open(&repo);
    terminal
        .press("s")
        .sees("» a.py")
        .sees("- import re")
        .press("r")
        .sees("- import sys");
    repo.write("d.py", "import abc\n");
    repo.commit();
    terminal
        .press(".")
        .sees("d.py")
        .sees("» a.py")
        .sees("✗ 1")
        .sees("- import sys")
        .press("a")
        .sees("- import abc")
        .press("a")
        .sees("- import os");
}

#[test]
fn a_suppression_uses_the_tools_own_comment_and_is_called_one() {
    let cases = [
        (
            "ruff",
            "def f(a):\n    return eval(a)\n",
            "eval(a)  # noqa: S307\n",
        ),
        (
            "ruff",
            "x = eval('1')  # noqa: E501 why\r\n",
            "# noqa: E501, S307 why\r\n",
        ),
        ("ruff", "x = eval('''\n1\n''')\n", "+''')  # noqa: S307\n"),
        (
            "mypy",
            "x: int = ''  # why\n",
            "''  # type: ignore[assignment]  # why\n",
        ),
        ("bandit", "x = eval('1')\n", "  # nosec B307\n"),
    ];
    for (tool, source, expected) in cases {
        let repo = Repo::new(&[CONFIG, ("a.py", source)]);
        Terminal::open(&repo, &format!("--tool {tool}"))
            .sees("Queue")
            .press("i")
            .sees("suppression")
            .press("a")
            .sees("⊘")
            .press("q")
            .ends();
        assert!(
            repo.run("diff").stdout.contains(expected),
            "{}",
            repo.run("diff").stdout
        );
        let pull = repo.json(&format!("pr --dry-run --tool {tool}"));
        assert!(
            text(&pull["title"]).starts_with("Suppress")
                && text(&pull["body"]).contains("`suppression`"),
            "{pull}"
        );
        repo.run("apply").exits(0);
        repo.run(&format!("scan --tool {tool} --worktree --check"))
            .exits(0);
    }
}

#[test]
fn single_hunks_of_an_edit_are_approved() {
    let repo = Repo::new(&[("a.py", "a=1\r\nb = 2\r\nc=3\r\nd = 4\r\ne=5\r\n")]);
    let mut terminal = Terminal::open(&repo, "--tool ruff-format");
    insta::assert_snapshot!(
        "hunks",
        terminal
            .sees("verified")
            .press("Hyn")
            .sees("hunk 3 of 3; 2 chosen")
            .at_rest()
    );
    terminal.press("\r").sees("✓ 1").press("q").ends();
    repo.run("apply").exits(0);
    assert_eq!(
        repo.read("a.py"),
        "a = 1\r\nb = 2\r\nc=3\r\nd = 4\r\ne = 5\r\n"
    );
}

#[test]
fn context_wrapping_and_copying() {
    let source = format!(
        "first = 0\n{}x = f'{}END'\n",
        "y = 1\n".repeat(4),
        "long ".repeat(20)
    );
    let repo = Repo::new(&[CONFIG, ("a.py", &source)]);
    let mut terminal = open(&repo);
    let screen = terminal.press("----").sees("END").at_rest();
    assert!(!screen.contains("y = 1"), "{screen}");
    terminal.press("++").sees("first = 0").press("w").sees("›");
    assert!(!terminal.at_rest().contains("END"));
    terminal
        .press(">>")
        .sees("END")
        .press("C")
        .sees("clipboard");
    // "a.py:6", in base 64.
    assert!(
        String::from_utf8_lossy(&terminal.written.lock().unwrap()).contains("\x1b]52;c;YS5weTo2")
    );
}

#[test]
fn an_edit_that_was_not_drawn_is_not_approved() {
    let repo = Repo::new(&THREE);
    let mut terminal = open(&repo);
    terminal.resize(80, 5).at_rest();
    terminal
        .press("a")
        .sees("not on screen yet")
        .resize(80, 24)
        .sees("- import os")
        .sees("✓ 0")
        .press("a")
        .sees("✓ 1");
}

#[test]
fn follow_ups_that_arrive_move_no_row() {
    let repo = backlog();
    let mut terminal = open(&repo);
    let queue = |screen: String| {
        screen
            .lines()
            .skip(2)
            .take(9)
            .map(|row| row.chars().skip(6).take(14).collect())
            .collect::<Vec<String>>()
    };
    let before = queue(terminal.press("/app/\r").sees("6 open").at_rest());
    let after = queue(terminal.press("aaa").sees("uncovered").at_rest());
    assert_eq!(before[..8], after[..8]);
}

#[test]
fn the_editor_opens_at_the_line() {
    let repo = Repo::new(&EVAL);
    let editor = repo.script("../vim", "echo \"$1\" > \"$HOME/line\"");
    let repo = repo.with("EDITOR", &editor);
    let mut terminal = open(&repo);
    terminal
        .press("E")
        .sees("Nothing was changed")
        .press("q")
        .ends();
    terminal.is_restored();
    assert_eq!(repo.read("../line"), "+2\n");
}

#[test]
fn undoing_a_follow_up_comes_back_to_it() {
    let source = "from typing import List\n\nx: List[int] = []\n";
    let repo = Repo::new(&[CONFIG, ("a.py", source), ("b.py", source)]);
    let mut terminal = open(&repo);
    terminal
        .press("aa")
        .sees("F401 unused … b.py")
        .sees("F401 unused … a.py")
        .at_rest();
    terminal.press("Gka").sees("✓ 3").at_rest();
    assert!(
        terminal
            .press("u")
            .sees("✓ 2")
            .at_rest()
            .contains("╭ a.py:1 ")
    );
}

#[test]
fn a_suppression_that_was_not_approved_hides_no_fix() {
    let repo = Repo::new(&THREE);
    open(&repo)
        .press("i")
        .sees("noqa")
        .press("gAy")
        .sees("Approved 3 edits");
    assert!(!repo.run("diff").stdout.contains("noqa"));
}

#[test]
fn wide_context_still_opens_on_the_change() {
    let repo = Repo::new(&[
        CONFIG,
        ("a.py", &format!("{}x = f'a'\n", "y = 1\n".repeat(80))),
    ]);
    assert!(open(&repo).press("++++").at_rest().contains("+ x = 'a'"));
}

#[test]
fn undo_restores_a_reason_and_a_failed_rescan_can_be_tried_again() {
    let repo = Repo::new(&THREE);
    let mut terminal = open(&repo);
    terminal
        .press("Xone\rkXtwo\rk")
        .sees("Rejected: two")
        .press("u")
        .sees("Rejected: one");
    repo.write("fixdeck.toml", "[plam]\n");
    terminal.press(".").sees("The scan failed").sees("`plan`");
    repo.write("fixdeck.toml", "");
    terminal.press(".").sees("Rejected: one");
}

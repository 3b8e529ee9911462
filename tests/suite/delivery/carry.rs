//! When `HEAD` moves, approved work is carried across, or is listed and kept within reach.

use serde_json::json;

use super::{FIX, FIXED, PYFLAKES, UNUSED, assert_has, move_main, pushed};
use crate::support::{
    Repo,
    github::GitHub,
    list,
    model::{answering, fenced},
    terminal::Terminal,
    text,
};

const COMMENT: &str = "# A new first line.\n# And a second.\n";
const EVAL: &str = "def f(a):\n    return eval(a)\n";
/// It still has its finding, and an argument just where the model adds one.
const OTHER_EVAL: &str = "def f(a):\n    return eval(a, {})\n";

fn approved() -> Repo {
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED), ("b.py", UNUSED)]);
    repo.json(FIX);
    repo
}

/// The model's edit of a.py and ruff's of b.py are approved. No model is there afterwards.
fn approved_with_a_models_edit() -> Repo {
    let model = answering(|request| fenced(&request.window().replace("eval(a)", "int(a, 10)")));
    let config = ("ruff.toml", "lint.select = ['F', 'S307']\n");
    let mut repo = Repo::new(&[config, ("a.py", EVAL), ("b.py", UNUSED)]).using(&model);
    repo.json("fix --tool ruff --approve verified");
    repo.env.remove("FIXDECK_MODEL");
    repo
}

#[test]
fn an_approval_is_merged_with_a_later_commit_for_each_way_out() {
    let wanted = format!("{COMMENT}{FIXED}# The end.\n");
    for command in ["pr", "apply", "diff"] {
        let repo = approved();
        move_main(
            &repo,
            &[("a.py", &format!("{COMMENT}{UNUSED}# The end.\n"))],
        );
        let done = repo
            .run(command)
            .exits(0)
            .says("1 approved edit carried across to files that have changed, and verified again");
        if command == "diff" {
            repo.write("../patch", done.stdout);
            repo.git("apply ../patch");
        } else if command == "pr" {
            repo.git(&format!("pull -q origin {}", repo.pushed_branches()[0]));
        }
        assert_eq!(repo.read("a.py"), wanted, "{command}");
        assert_eq!(repo.read("b.py"), FIXED, "{command}");
    }
}

#[test]
fn an_approval_is_carried_again_and_again_and_is_still_called_verified() {
    let repo = approved();
    for times in 1..=3 {
        move_main(&repo, &[("a.py", &(COMMENT.repeat(times) + UNUSED))]);
        assert_has(text(&repo.json("pr")["body"]), "| 2 verified |");
        assert_eq!(pushed(&repo, "a.py"), COMMENT.repeat(times) + FIXED);
    }
}

#[test]
fn a_hand_edit_is_carried() {
    let repo = Repo::new(&[PYFLAKES, ("a.py", "import os\nX = 1\n")]);
    let mut terminal = Terminal::open(&repo, "--tool ruff");
    terminal.sees("- import os").press("e").sees("Editing a.py");
    terminal
        .press("# by hand\r\x13")
        .sees("hand edit")
        .sees("● verified");
    terminal.press("a").sees("0 open").press("q").ends();
    move_main(&repo, &[("a.py", &format!("{COMMENT}import os\nX = 1\n"))]);
    repo.json("pr");
    assert_eq!(
        pushed(&repo, "a.py"),
        format!("{COMMENT}# by hand\nX = 1\n")
    );
}

#[test]
fn a_models_edit_is_carried_across_a_rename_with_no_model() {
    let repo = approved_with_a_models_edit();
    repo.git("mv a.py moved.py");
    move_main(&repo, &[("moved.py", &format!("{EVAL}# End.\n"))]);
    assert_eq!(
        repo.json("pr")["files_changed"],
        json!(["b.py", "moved.py"])
    );
    assert_eq!(
        pushed(&repo, "moved.py"),
        "def f(a):\n    return int(a, 10)\n# End.\n"
    );
}

#[test]
fn an_approval_is_carried_across_an_amended_commit() {
    let repo = approved_with_a_models_edit();
    repo.write("a.py", format!("{COMMENT}{EVAL}"));
    repo.git("commit -q -a --amend -m amended");
    repo.run("apply").exits(0);
    assert_eq!(
        repo.read("a.py"),
        format!("{COMMENT}def f(a):\n    return int(a, 10)\n")
    );
}

#[test]
fn follow_ups_are_carried_with_the_edits_under_them() {
    let config = "target-version = 'py311'\nlint.select = ['F', 'UP006', 'RET505']\n";
    let source = "from typing import List\n\n\ndef f(x: List[int]):\n    if x:\n        return 1\n    elif x is None:\n        return 2\n    else:\n        return 3\n";
    let fixed = "\n\ndef f(x: list[int]):\n    if x:\n        return 1\n    if x is None:\n        return 2\n    return 3\n";
    for path in ["a.py", "renamed.py"] {
        let repo = Repo::new(&[("ruff.toml", config), ("a.py", source)]);
        repo.json(FIX);
        let title = repo.json("pr --dry-run")["title"].clone();
        std::fs::remove_file(repo.root.join("a.py")).unwrap();
        move_main(&repo, &[(path, &format!("{COMMENT}{source}"))]);
        assert_eq!(repo.json("pr")["title"], title);
        assert_eq!(pushed(&repo, path), format!("{COMMENT}{fixed}"));
    }
}

#[test]
fn an_approved_formatting_covers_the_lines_that_came_since() {
    let repo = Repo::new(&[("ruff.toml", "[format]\n"), ("a.py", "X=1\n")]);
    repo.json("fix --tool ruff-format --approve verified");
    move_main(&repo, &[("a.py", "X=1\nY=2\n")]);
    repo.json("pr");
    assert_eq!(pushed(&repo, "a.py"), "X = 1\nY = 2\n");
}

#[test]
fn an_edit_merges_with_a_change_to_other_words_of_its_line() {
    let repo = approved_with_a_models_edit();
    move_main(
        &repo,
        &[("a.py", "def f(a):\n    return eval(a)  # Why.\n")],
    );
    repo.json("pr");
    assert_eq!(
        pushed(&repo, "a.py"),
        "def f(a):\n    return int(a, 10)  # Why.\n"
    );
}

#[test]
fn a_conflict_is_listed_and_its_diff_is_kept() {
    let repo = approved_with_a_models_edit();
    move_main(&repo, &[("a.py", OTHER_EVAL)]);
    let pull = repo
        .run("pr --format json")
        .exits(0)
        .says("1 approved edit left out")
        .says("`fixdeck diff --left-behind`")
        .says("S307 at a.py:2: the same lines were changed")
        .json();
    assert_eq!(pull["files_changed"], json!(["b.py"]));

    let change = "-    return eval(a)\n+    return int(a, 10)\n";
    assert_has(&repo.run("diff --left-behind").exits(0).stdout, change);
    let left = repo.json("diff --left-behind");
    assert_eq!(list(&left["edits"]).len(), 1);
    assert_eq!(left["edits"][0]["path"], "a.py");
    assert_has(text(&left["edits"][0]["diff"]), change);
}

#[test]
fn apply_writes_less_than_was_approved_only_on_request() {
    let repo = approved_with_a_models_edit();
    move_main(&repo, &[("a.py", OTHER_EVAL)]);
    repo.run("apply")
        .exits(2)
        .says("S307 at a.py:2")
        .says("--drop-failing");
    assert_eq!(repo.read("b.py"), UNUSED);
    assert_eq!(
        repo.json("apply --drop-failing")["files_changed"],
        json!(["b.py"])
    );
}

#[test]
fn an_edit_that_was_left_behind_returns_when_its_file_changes_back() {
    let repo = approved_with_a_models_edit();
    move_main(&repo, &[("a.py", OTHER_EVAL)]);
    repo.run(FIX).exits(0).says("1 approved edit left out");
    move_main(&repo, &[("a.py", &format!("{COMMENT}{EVAL}"))]);
    repo.json("pr");
    assert_eq!(
        pushed(&repo, "a.py"),
        format!("{COMMENT}def f(a):\n    return int(a, 10)\n")
    );
    assert_eq!(repo.json("diff --left-behind")["edits"], json!([]));
}

#[test]
fn an_edit_that_merges_and_now_breaks_the_tests_is_left_out() {
    let repo = approved_with_a_models_edit();
    let check = "import a\n\nassert a.f('1 + 1') == 2\n";
    move_main(
        &repo,
        &[("a.py", &format!("{COMMENT}{EVAL}")), ("check.py", check)],
    );
    repo.configure("verify.test_command = 'python -B check.py'");
    let pull = repo
        .run("pr --format json")
        .exits(0)
        .says("S307 at a.py:2: it merges, but is now regressed")
        .json();
    assert_eq!(pull["files_changed"], json!(["b.py"]));
    assert_eq!(repo.json("diff --left-behind")["edits"][0]["path"], "a.py");
}

#[test]
fn an_edit_of_a_deleted_file_is_listed() {
    let repo = approved();
    repo.git("rm -q a.py");
    move_main(&repo, &[]);
    repo.run("pr").exits(0).says("F401 at a.py:1: a.py is gone");
    assert_eq!(pushed(&repo, "b.py"), FIXED);
}

#[test]
fn an_edit_that_is_no_longer_needed_is_said_and_not_made() {
    let now_used = format!("{UNUSED}Y = os.sep\n");
    for content in [FIXED, &now_used] {
        let repo = approved();
        move_main(&repo, &[("a.py", content)]);
        repo.run("pr")
            .exits(0)
            .says("1 approved edit no longer needed, since the finding is gone: F401 at a.py:1");
        assert_eq!(pushed(&repo, "a.py"), content);
        assert_eq!(repo.json("diff --left-behind")["edits"], json!([]));
    }
}

#[test]
fn an_open_pr_keeps_all_its_edits_when_main_moves() {
    let mut repo = approved_with_a_models_edit();
    let github = GitHub::behind(&mut repo);
    repo.json("pr");
    move_main(&repo, &[("a.py", &format!("{COMMENT}{EVAL}"))]);
    let pull = repo.json("pr");
    assert_eq!(pull["files_changed"], json!(["a.py", "b.py"]));
    assert_eq!(pull["removed"], json!([]));
    assert_eq!(github.pulls().len(), 1);
    assert_eq!(
        github.pulls()[0]["title"],
        "Fix 2 findings in 2 files (ruff)"
    );
}

#[test]
fn an_open_pr_that_loses_an_edit_to_a_conflict_says_what_goes() {
    let mut repo = approved_with_a_models_edit();
    let github = GitHub::behind(&mut repo);
    repo.json("pr");
    move_main(&repo, &[("a.py", OTHER_EVAL)]);
    // A `fix` in between tells of the conflict, which does not excuse `pr`.
    repo.json(FIX);
    for args in ["pr --dry-run", "pr"] {
        let pull = repo
            .run(&format!("{args} --format json"))
            .exits(0)
            .says("loses 1 edit that it had: S307 at a.py:2")
            .json();
        assert_eq!(pull["removed"], json!(["S307 at a.py:2"]));
    }
    assert_eq!(
        github.pulls()[0]["title"],
        "Fix 1 finding in 1 file (ruff: unused import)"
    );
}

#[test]
fn a_pushed_branch_that_loses_an_edit_to_drop_failing_says_what_goes() {
    let repo = approved();
    repo.json("pr");
    repo.configure("verify.ci_commands = ['grep -q import a.py']");
    repo.run("pr --drop-failing")
        .exits(0)
        .says("loses 1 edit that it had: F401 at a.py:1");
    assert_eq!(pushed(&repo, "a.py"), UNUSED);
}

#[test]
fn an_edit_that_main_has_taken_is_not_missed_from_the_pr() {
    let repo = approved();
    repo.json("pr");
    move_main(&repo, &[("a.py", FIXED)]);
    let pull = repo.json("pr");
    assert_eq!(pull["files_changed"], json!(["b.py"]));
    assert_eq!(pull["removed"], json!([]));
}

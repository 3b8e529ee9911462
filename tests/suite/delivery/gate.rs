//! Every way out passes one check of the exact tree, which fails closed.

use std::{fs, sync::Once};

use serde_json::{Value, json};

use super::{FIX, FIXED, PYFLAKES, UNUSED, assert_has, move_main, pushed};
use crate::support::{
    Repo, list,
    model::{answering, fenced},
    programs,
    terminal::Terminal,
    text,
};

const FIX_SAFE: &str = "fix --no-llm --tool ruff --approve safe";
/// As an f-string it fits ruff's 120 columns, and not flake8's 79.
const LONG: &str = "def f(first_argument, second_argument):\n    return \"a rather long sentence about {} and then also {}\".format(\n        first_argument, second_argument\n    )\n";
const SHORT: &str = "def g(a):\n    return \"{}!\".format(a)\n";
const SHORT_FIXED: &str = "def g(a):\n    return f\"{a}!\"\n";
const TURNS_RED: &str = "flake8 passes on the base, and would not with the edits";
/// Either import may go, and only both edits together bring the error of `with_checker`.
const CLASH: &str = "# Needs an import.\nimport os\n\nX = 1\n\nimport sys\n\nY = 2\n";

fn ruff_rules(rules: &str) -> String {
    let rules: Vec<&str> = rules.split(',').collect();
    format!("target-version = 'py311'\nlint.select = {rules:?}\n")
}

/// W605's fix adds one character, which makes this line too long.
fn full_line() -> String {
    format!("PATTERN = \"\\d{}\"\n", "x".repeat(74))
}

fn with_flake8() -> Repo {
    Repo::new(&[
        ("ruff.toml", "line-length = 120\nlint.select = ['UP032']\n"),
        ("setup.cfg", "[flake8]\nmax-line-length = 79\n"),
        ("long.py", LONG),
        ("short.py", SHORT),
    ])
}

fn with_checker(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new(files);
    let script = "for file; do\n  grep -q '^# Needs' \"$file\" && ! grep -q '^import' \"$file\" && echo \"$file:1: error N1 nothing is imported\"\ndone\nexit 0";
    let checker = repo.script("../checker", script);
    let pattern = r"^(?<path>.+?):(?<line>\d+): (?<severity>\w+) (?<rule>\w+) (?<message>.*)";
    repo.configure(&format!(
        "[tools.needs]\ncommand = ['{checker}']\nfiles = ['*.py']\nregex = '{pattern}'"
    ));
    repo
}

/// Its ruff crashes while `../broken` exists and the shell's `condition` holds.
fn with_flaky_ruff(condition: &str) -> Repo {
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    let ruff = programs().join("ruff");
    let crash =
        format!("if test -e ~/broken && {condition}; then echo 'it crashed' >&2; exit 101; fi");
    repo.script(
        ".venv/bin/ruff",
        &format!("{crash}\nexec '{}' \"$@\"", ruff.display()),
    );
    repo
}

fn verdicts(fixed: &Value) -> Vec<&str> {
    let edits = list(&fixed["edits"]).iter();
    let mut all: Vec<&str> = edits.map(|edit| text(&edit["verdict"])).collect();
    all.sort();
    all
}

#[test]
fn pr_is_refused_by_a_tool_that_was_not_selected_until_it_is_forced() {
    let repo = with_flake8();
    repo.json(FIX_SAFE);
    for args in ["pr", "pr --tool ruff", "pr --tool ruff --dry-run"] {
        repo.run(args)
            .exits(2)
            .says("nothing was pushed")
            .says(TURNS_RED);
    }
    assert!(repo.pushed_branches().is_empty());
    let pull = repo
        .run("pr --tool ruff --force --format json")
        .exits(0)
        .says("--force overruled the final check")
        .json();
    assert_has(text(&pull["body"]), "### The check failed");
    assert_has(&pushed(&repo, "long.py"), "{first_argument}");
}

#[test]
fn apply_is_refused_by_a_tool_that_was_not_selected_until_it_is_forced() {
    let repo = with_flake8();
    repo.json(FIX_SAFE);
    repo.run("apply --tool ruff")
        .exits(2)
        .says("nothing was written")
        .says(TURNS_RED);
    assert_eq!(repo.git("status --porcelain"), "");
    repo.run("apply --tool ruff --force")
        .exits(0)
        .says("--force overruled the final check");
    assert_has(&repo.read("long.py"), "{first_argument}");
}

#[test]
fn a_runs_delivery_is_refused_by_a_tool_that_was_not_selected_until_it_is_forced() {
    for way_out in ["--apply", "--pr"] {
        let repo = with_flake8();
        let run = format!("run --tool ruff --set escalate.mechanical=always {way_out}");
        repo.run(&run).exits(2).says(TURNS_RED).says("long.py");
        assert_eq!(repo.git("status --porcelain"), "");
        assert!(repo.pushed_branches().is_empty());
        repo.run(&format!("{run} --force"))
            .exits(0)
            .says("--force overruled the final check");
        let delivered = if way_out == "--pr" {
            pushed(&repo, "long.py")
        } else {
            repo.read("long.py")
        };
        assert_has(&delivered, "{first_argument}");
    }
}

#[test]
fn a_refusal_names_the_edit_at_fault_and_no_other() {
    let repo = with_flake8();
    repo.json(FIX_SAFE);
    for command in ["pr", "apply"] {
        let refusal = repo
            .run(command)
            .exits(2)
            .says("1 edit at fault:\n  UP032 at long.py:2: ")
            .says(&format!("`fixdeck {command} --drop-failing`"));
        assert!(!refusal.stderr.contains("short.py"), "{}", refusal.stderr);
    }
}

#[test]
fn drop_failing_delivers_the_rest_and_opens_the_finding_again() {
    for command in ["pr", "apply"] {
        let repo = with_flake8();
        repo.json(FIX_SAFE);
        let done = repo
            .run(&format!("{command} --drop-failing --format json"))
            .exits(0)
            .says("left out, and open again: UP032 at long.py:2")
            .json();
        assert_eq!(done["files_changed"], json!(["short.py"]));
        assert_eq!(list(&done["dropped"]).len(), 1);
        assert_eq!(done["dropped"][0]["path"], "long.py");
        let delivered = if command == "pr" {
            pushed(&repo, "short.py")
        } else {
            repo.read("short.py")
        };
        assert_eq!(delivered, SHORT_FIXED);
        let scan = repo.json("scan --tool ruff --path long.py");
        assert_eq!(scan["groups"][0]["signals"][0]["decision"], "pending");
    }
}

#[test]
fn drop_failing_keeps_a_harmless_edit_in_the_same_file() {
    let repo = with_flake8();
    move_main(&repo, &[("long.py", &format!("{LONG}\n\n{SHORT}"))]);
    repo.json(FIX_SAFE);
    repo.json("pr --drop-failing");
    assert_eq!(pushed(&repo, "long.py"), format!("{LONG}\n\n{SHORT_FIXED}"));
}

#[test]
fn a_dry_run_withdraws_no_approval() {
    let repo = with_flake8();
    repo.json(FIX_SAFE);
    let pull = repo.json("pr --drop-failing --dry-run");
    assert_eq!(pull["files_changed"], json!(["short.py"]));
    assert_has(&repo.run("diff").stdout, "+++ b/long.py");
}

#[test]
fn a_tool_that_was_already_red_does_not_refuse_and_its_new_findings_are_shown() {
    let repo = with_flake8();
    move_main(&repo, &[("old.py", UNUSED)]);
    repo.json(FIX_SAFE);
    let pull = repo.json("pr");
    assert_eq!(pull["check"], "ruff, flake8: 1 new finding; tests not run");
    let new = text(&pull["body"])
        .split_once("### New findings\n")
        .unwrap()
        .1;
    let first = new.lines().next().unwrap();
    assert!(first.contains("E501") && first.contains("long.py"), "{new}");
}

#[test]
fn a_ci_command_runs_in_a_shell_on_the_exact_tree() {
    let repo = Repo::new(&[
        PYFLAKES,
        ("a.py", UNUSED),
        ("b.py", UNUSED),
        ("c.py", UNUSED),
    ]);
    let command = "test -f a.py && grep -q import b.py";
    repo.configure(&format!("verify.ci_commands = ['true', '{command}']"));
    repo.json(FIX);
    for way_out in ["pr", "apply"] {
        repo.run(way_out)
            .exits(2)
            .says(&format!("`{command}` fails with the edits"))
            .says("1 edit at fault:\n  F401 at b.py:1");
    }
    let pull = repo.json("pr --drop-failing");
    assert_eq!(pull["files_changed"], json!(["a.py", "c.py"]));
    assert_has(
        text(&pull["check"]),
        &format!("`true` passes; `{command}` passes"),
    );
}

#[test]
fn a_ci_command_that_asks_git_sees_the_edited_files() {
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    repo.configure("verify.ci_commands = ['git diff --exit-code && git grep -q import HEAD']");
    repo.json(FIX);
    repo.run("pr").exits(2).says("fails with the edits");
    repo.configure("verify.ci_commands = ['git diff --exit-code && git grep -q X HEAD']");
    assert_has(text(&repo.json("pr")["check"]), "` passes");
}

#[test]
fn a_ci_command_that_is_red_on_the_base_is_said_to_show_nothing() {
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    repo.configure("verify.ci_commands = ['exit 1']");
    repo.json(FIX);
    assert_has(
        text(&repo.json("pr")["body"]),
        "already fails on the base, so it shows nothing",
    );
}

#[test]
fn force_overrules_a_command_that_cannot_run_and_the_body_says_so() {
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    repo.json(FIX);
    repo.configure("verify.test_command = 'pytset'");
    repo.run("pr --drop-failing")
        .exits(2)
        .says("mend verify.test_command");
    assert_has(
        text(&repo.json("pr --force")["body"]),
        "- the tests could not run\n",
    );
    assert_eq!(pushed(&repo, "a.py"), FIXED);
}

#[test]
fn a_tool_that_crashes_refuses_and_costs_no_approval() {
    let repo = with_flaky_ruff("true");
    assert_eq!(verdicts(&repo.json(FIX)), ["verified"]);
    repo.write("../broken", "");
    for args in ["pr", "apply", "pr --drop-failing"] {
        repo.run(args)
            .exits(2)
            .says("the final check failed")
            .says("it crashed");
    }
    assert!(repo.pushed_branches().is_empty());
    assert_eq!(repo.read("a.py"), UNUSED);
    fs::remove_file(repo.root.join("../broken")).unwrap();
    repo.json("pr");
    assert_eq!(pushed(&repo, "a.py"), FIXED);
}

#[test]
fn a_tool_that_crashes_only_on_the_edited_tree_refuses_until_it_is_forced() {
    let repo = with_flaky_ruff("! grep -q import a.py");
    repo.json(FIX);
    repo.write("../broken", "");
    repo.run("pr").exits(2).says("with the edits, ruff");
    repo.json("pr --force");
    assert_eq!(pushed(&repo, "a.py"), FIXED);
}

#[test]
fn an_edit_that_a_crash_left_unverified_is_verified_by_the_next_run() {
    let repo = with_flaky_ruff("! grep -q import a.py");
    repo.write("../broken", "");
    assert_eq!(verdicts(&repo.json(FIX)), ["unverified"]);
    fs::remove_file(repo.root.join("../broken")).unwrap();
    assert_eq!(verdicts(&repo.json(FIX)), ["verified"]);
}

#[test]
fn a_projects_tool_that_is_not_installed_is_named_and_does_not_refuse() {
    let repo = with_flaky_ruff("false").without_linters();
    move_main(
        &repo,
        &[(".gitignore", ".venv\n"), (".flake8", "[flake8]\n")],
    );
    repo.json(FIX);
    let pull = repo.json("pr");
    assert_has(text(&pull["body"]), "- flake8 not run: not installed\n");
    assert_eq!(pushed(&repo, "a.py"), FIXED);
}

#[test]
fn a_bad_fix_is_not_verified_though_the_cache_is_deleted_meanwhile() {
    let source = "try:\n    VALUE = int('1')\nexcept:\n    VALUE = None\n";
    let repo = Repo::new(&[("ruff.toml", &*ruff_rules("E722,T201")), ("a.py", source)]);
    let cache = repo.root.with_file_name(".cache").join("fixdeck");
    let deletion = Once::new();
    let model = answering(move |_| {
        deletion.call_once(|| fs::remove_dir_all(&cache).unwrap());
        fenced(&(source.replace("except:", "except OverflowError:") + "    print('large')\n"))
    });
    let repo = repo.using(&model);
    let fix = "fix --tool ruff --approve verified --set llm.reflect=false --set llm.retries=0";
    repo.run(fix)
        .exits(2)
        .says("was deleted while it was in use; run again");
    assert_eq!(verdicts(&repo.json(fix)), ["regressed"]);
}

#[test]
fn a_regression_in_one_file_waives_no_grave_finding_in_another() {
    let repo = with_checker(&[
        ("ruff.toml", &ruff_rules("F401,W605,E501")),
        ("a.py", CLASH),
        ("b.py", &full_line()),
    ]);
    let fixed = repo.json("fix --tool ruff,needs --approve safe");
    assert_eq!(verdicts(&fixed), ["regressed", "verified", "verified"]);
    repo.run("pr").exits(2).says("nothing is imported");
    assert!(repo.pushed_branches().is_empty());
}

#[test]
fn of_two_edits_that_fail_only_together_one_is_delivered() {
    let repo = with_checker(&[PYFLAKES, ("a.py", CLASH)]);
    repo.json(FIX_SAFE);
    assert_eq!(list(&repo.json("pr --drop-failing")["dropped"]).len(), 1);
    assert_eq!(pushed(&repo, "a.py").matches("\nimport ").count(), 1);
}

#[test]
fn uncommitted_work_waives_nothing() {
    let repo = with_checker(&[PYFLAKES, ("a.py", CLASH), ("b.py", UNUSED)]);
    repo.write("b.py", format!("{UNUSED}Y = 2\n"));
    repo.json(&format!("{FIX_SAFE} --worktree"));
    repo.run("pr --worktree")
        .exits(2)
        .says("nothing is imported");
    assert!(repo.pushed_branches().is_empty());
}

#[test]
fn the_body_has_no_verdict_that_a_later_commit_made_stale() {
    let repo = Repo::new(&[("ruff.toml", ruff_rules("W605")), ("a.py", full_line())]);
    repo.json(FIX);
    assert_has(text(&repo.json("pr --dry-run")["body"]), "| 1 verified |");
    move_main(&repo, &[("ruff.toml", &ruff_rules("W605,E501"))]);
    assert_has(
        text(&repo.json("pr --dry-run --force")["body"]),
        "| 1 regressed |",
    );
}

#[test]
fn a_commit_that_is_dropped_while_the_preview_is_open_is_not_pushed() {
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    repo.write("private.txt", "not for the remote\n");
    repo.commit();
    repo.json(FIX);
    let mut terminal = Terminal::open(&repo, "--tool ruff");
    terminal.sees("0 open").press("P").sees("Final check: ruff");
    repo.git("reset -q --hard HEAD~");
    terminal.press("y").sees("HEAD has moved");
    assert!(repo.pushed_branches().is_empty());
}

#[test]
fn apply_refuses_an_edit_that_breaks_another_files_import() {
    let importer = "from a import os\n\nY = os.sep\n";
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED), ("b.py", importer)]);
    repo.json(FIX_SAFE);
    repo.run("apply")
        .exits(2)
        .says("b.py imports `os` from a.py");
    assert_eq!(repo.read("a.py"), UNUSED);
}

#[test]
fn one_rules_fix_brings_along_its_clean_up_and_formatting() {
    let source = "from typing import List\n\n\ndef f(a: List[int]):\n    return \"{} and then some more words to make this line as long as it can be!\".format(\n        a\n    )\n\n\ndef g(\n    first_argument_with_a_long_name: List[int], second_argument_name: int\n) -> List[int]:\n    return []\n";
    let config = ruff_rules("F,UP006,UP032") + "[format]\n";
    let repo = Repo::new(&[("ruff.toml", &*config), ("a.py", source), ("b.py", UNUSED)]);
    repo.exec("ruff", "format --check --no-cache").exits(0);
    repo.json(&format!("{FIX} --rule UP006,UP032"));
    let pull = repo.json("pr");
    assert_eq!(pull["files_changed"], json!(["a.py"]));
    repo.run("apply").exits(0);
    assert_eq!(repo.read("a.py"), pushed(&repo, "a.py"));
    assert!(
        repo.read("a.py")
            .starts_with("def f(a: list[int]):\n    return f\"{a} and")
    );
    repo.exec("ruff", "format --check --no-cache").exits(0);
    repo.exec("ruff", "check --no-cache a.py").exits(0);
}

#[test]
fn an_edit_is_judged_with_the_formatting_that_it_needs() {
    let call = format!("PATTERN = str(\"\\d{}\")\n", "x".repeat(69));
    let config = ruff_rules("W605,E501") + "[format]\n";
    let repo = Repo::new(&[("ruff.toml", config), ("a.py", call)]);
    assert_eq!(
        verdicts(&repo.json(&format!("{FIX} --rule W605"))),
        ["verified"]
    );
    repo.json("pr");
    assert_eq!(
        pushed(&repo, "a.py"),
        format!("PATTERN = str(\n    r\"\\d{}\"\n)\n", "x".repeat(69))
    );
}

#[test]
fn an_import_that_a_fix_adds_is_sorted_by_the_projects_sorter() {
    let source = "from typing import Any, Iterable\n\nX: Iterable[Any] = []\n";
    let repo = Repo::new(&[
        ("ruff.toml", &*ruff_rules("UP035")),
        (".isort.cfg", "[settings]\n"),
        ("a.py", source),
    ]);
    repo.json(&format!("{FIX} --rule UP035"));
    let pull = repo.json("pr");
    assert_eq!(
        pushed(&repo, "a.py"),
        "from collections.abc import Iterable\nfrom typing import Any\n\nX: Iterable[Any] = []\n"
    );
    assert_has(
        text(&pull["body"]),
        "With the clean-up that they need: import order",
    );
}

#[test]
fn a_file_that_was_not_formatted_before_is_not_formatted_along() {
    let config = ruff_rules("F") + "[format]\n";
    let repo = Repo::new(&[("ruff.toml", &*config), ("a.py", "import os\nX=1\n")]);
    repo.json(FIX);
    repo.json("pr");
    assert_eq!(pushed(&repo, "a.py"), "X=1\n");
}

#[test]
fn a_chain_of_fixes_is_followed_to_its_end() {
    let chain = "def f(x):\n    if x == 1:\n        return 1\n    elif x == 2:\n        return 2\n    elif x == 3:\n        return 3\n    else:\n        return 4\n";
    let repo = Repo::new(&[("ruff.toml", &*ruff_rules("RET505")), ("a.py", chain)]);
    repo.json(FIX);
    repo.json("pr");
    assert_eq!(
        pushed(&repo, "a.py"),
        chain.replace("elif", "if").replace("else:\n        ", "")
    );
}

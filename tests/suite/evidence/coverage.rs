//! Grades, the tests' coverage, and the search for the edit that breaks a test.

use serde_json::json;

use super::{by_path, holds, with_rules};
use crate::support::{Repo, list};

const FORMAT: &str = "def f(a):\n    return '{}!'.format(a)\n";
const PYTEST: &str = "import never\nimport ran\n\n\ndef test_f():\n    assert ran.f(1) == '1!'\n";
const FIX: &str = "fix --tool ruff --approve proven";

fn four_grades(test: &str, command: &str) -> Repo {
    let typed = "from typing import Optional\n\n\ndef g(a: Optional[int]):\n    print(a)\n";
    let files = [
        ("layout.py", "X = 1  \n"),
        ("typed.py", typed),
        ("ran.py", FORMAT),
        ("never.py", FORMAT),
        ("test_a.py", test),
    ];
    let repo = with_rules("W291 UP045 UP032", &files);
    repo.configure(&format!("verify.test_command = {command:?}"));
    repo
}

#[test]
fn each_edit_is_graded_under_any_python_runner_and_proven_takes_the_graded() {
    let unittest = "import unittest\nimport never\nimport ran\n\n\nclass T(unittest.TestCase):\n    def test_f(self):\n        assert ran.f(1) == '1!'\n";
    let runners = [
        (PYTEST, "pytest"),
        (PYTEST, "cd . && python -m pytest"),
        (unittest, "python -m unittest"),
    ];
    for (test, command) in runners {
        let fixed = four_grades(test, command).json(FIX);
        let edits = by_path(&fixed);
        for (path, proof, decision) in [
            ("layout.py", "same_code", "approved"),
            ("typed.py", "annotations_only", "approved"),
            ("ran.py", "tested", "approved"),
            ("never.py", "tools_only", "pending"),
        ] {
            let found = [&edits[path]["proof"], &edits[path]["decision"]];
            assert_eq!(found, [proof, decision], "{command}: {}", edits[path]);
        }
        holds(
            &edits["never.py"]["evidence"],
            "tests pass (1), but no passing test runs line 2",
        );
        assert_eq!(edits["never.py"]["untested"]["added"], json!([2]));
    }
}

#[test]
fn a_line_that_only_a_failing_or_skipped_test_runs_is_not_tested() {
    for ending in ["assert False", "pytest.skip()"] {
        let test =
            format!("import pytest\n{PYTEST}\n\ndef test_g():\n    never.f(1)\n    {ending}\n");
        let fixed = four_grades(&test, "pytest").json(FIX);
        assert_eq!(by_path(&fixed)["never.py"]["proof"], "tools_only");
        assert_eq!(by_path(&fixed)["ran.py"]["proof"], "tested");
    }
}

#[test]
fn a_line_is_found_where_the_other_edits_of_its_batch_have_moved_it() {
    let source = "def a(x):\n    return '{}'.format(\n        x\n    )\n\n\ndef b(x):\n    return '{}b'.format(x)\n\n\ndef c(x):\n    return '{}c'.format(x)\n";
    let test = "import m\n\n\ndef test_b():\n    assert m.b(1) == '1b'\n";
    let repo = with_rules("UP032", &[("m.py", source), ("test_m.py", test)]);
    repo.configure("verify.test_command = 'pytest'");
    let fixed = repo.json(FIX);
    let proofs: Vec<_> = list(&fixed["edits"])
        .iter()
        .map(|edit| &edit["proof"])
        .collect();
    assert_eq!(proofs, ["tools_only", "tested", "tools_only"]);
}

#[test]
fn a_report_that_the_command_writes_gives_the_coverage() {
    let lcov = "TN:\r\nSF:ran.py\r\nDA:1,1\r\nDA:2,3\r\nend_of_record\r\nSF:./never.py\r\nDA:1,1\r\nDA:2,0\r\nend_of_record\r\n";
    let class = |name: &str, hits: u8| {
        format!("<class filename='{name}'><lines><line number='2' hits='{hits}'/></lines></class>")
    };
    let cobertura = format!(
        "\u{feff}<?xml version='1.0'?>\n<!DOCTYPE coverage SYSTEM 'c.dtd'>\n<coverage><packages><package><classes>{}{}</classes></package></packages></coverage>",
        class("ran.py", 1),
        class("never.py", 0)
    );
    let reports = [
        (lcov, "lcov.info", ""),
        (&cobertura, "out.txt", "verify.coverage_file = 'out.txt'"),
    ];
    for (report, name, setting) in reports {
        let repo = four_grades("", "");
        repo.write("../report", report);
        repo.configure(&format!(
            "verify.test_command = 'cp ~/report {name}'\n{setting}"
        ));
        let fixed = repo.json(FIX);
        assert_eq!(by_path(&fixed)["ran.py"]["proof"], "tested", "{fixed}");
        assert_eq!(by_path(&fixed)["never.py"]["untested"]["added"], json!([2]));
    }
}

#[test]
fn where_coverage_cannot_be_had_it_says_why_and_claims_less() {
    let cases = [
        ("cat test_a.py", "pip install coverage"),
        (
            "echo SF:ran.py > lcov.info",
            "lcov.info cannot be read: it is cut off",
        ),
    ];
    for (command, words) in cases {
        let repo = four_grades(PYTEST, command);
        // A report that was there before the run says nothing of it.
        repo.write("coverage/lcov.info", "SF:ran.py\nDA:2,1\nend_of_record\n");
        repo.commit();
        let fixed = repo.run(&format!("{FIX} --format json")).says(words).json();
        let edit = by_path(&fixed)["ran.py"];
        assert_eq!(edit["proof"], "tools_only");
        holds(&edit["evidence"], "but they may not run the changed lines");
    }
}

#[test]
fn the_pull_request_puts_what_needs_reading_first_and_says_what_no_test_ran() {
    let repo = four_grades(PYTEST, "pytest");
    repo.json("fix --tool ruff --approve verified");
    let body = repo.run("pr --dry-run").exits(0).stdout;
    assert!(body.contains("Proven: 3 of 4 edits"), "{body}");
    assert!(body.contains("tests pass (1)\n- but the tests do not run some lines of 3 edits (2 with no change to the code)"), "{body}");
    let at = |words: &str| {
        body.find(words)
            .unwrap_or_else(|| panic!("{words} in {body}"))
    };
    assert!(at("| 1 tools only, 1 tested |") < at("| same code |"));
    assert!(at("never.py:2 UP032") < at("layout.py:1 W291"));
}

#[test]
fn the_edits_that_break_tests_are_found_without_running_the_suite_for_each() {
    // Every test runs `shared`, and no name says which module a test is about.
    let good = "def f(a):\n    return '{}'.format(a)\n";
    let bad = "def f(a):\n    return 'yes' if a == True else str(a)\n";
    let mut files = vec![("shared.py".to_owned(), good.to_owned())];
    let mut tests = "import importlib\nimport os\nimport shared\n".to_owned();
    for n in 0..40 {
        files.push((
            format!("m{n}.py"),
            if n % 17 == 9 { bad } else { good }.to_owned(),
        ));
        tests += &format!(
            "def test_x{n}x():\n    assert importlib.import_module('m{n}').f(2) == shared.f(2)\n"
        );
    }
    tests += "def test_last():\n    open(os.path.expanduser('~/runs'), 'a').write('x')\n";
    files.push(("test_all.py".to_owned(), tests));
    let files: Vec<(&str, &str)> = files
        .iter()
        .map(|(a, b)| (a.as_str(), b.as_str()))
        .collect();
    let repo = with_rules("UP032 E712", &files);
    repo.configure("verify.test_command = 'pytest'");
    let fixed = repo.json("fix --tool ruff --approve verified");
    let mut left = by_path(&fixed);
    left.retain(|_, edit| edit["decision"] != "approved");
    assert_eq!(Vec::from_iter(left.keys().copied()), ["m26.py", "m9.py"]);
    holds(&left["m9.py"]["reason"], "test_x9x");
    // The base, all edits, and all but the two.
    assert_eq!(repo.read("../runs"), "xxx");
}

#[test]
fn an_edit_inside_the_test_that_fails_is_tried_first() {
    let mut tests = String::new();
    for n in 0..32 {
        tests += &format!("def test_x{n}x():\n    \"\"\"Words\"\"\"\n");
    }
    tests += "def test_last():\n    def f():\n        \"\"\"Words\"\"\"\n    assert f.__doc__ == 'Words'\n";
    let repo = with_rules("D400", &[("test_all.py", &tests)]);
    repo.configure("verify.test_command = 'pytest'");
    let fixed = repo.json("fix --tool ruff --log-file ../log");
    assert_eq!(fixed.to_string().matches("\"regressed\"").count(), 1);
    // The base and all edits; the one test, without the suspect and with it; and the rest.
    assert_eq!(repo.read("../log").matches("--junitxml").count(), 5);
}

#[test]
fn two_edits_that_fail_only_together_are_parted_in_one_search() {
    let mut source = String::new();
    for n in 0..32 {
        source += &format!("def f{n}():\n    \"\"\"Words\"\"\"\n");
    }
    let tests = "import os\nimport m\ndef test_one():\n    assert 'Words' in (m.f4.__doc__, m.f5.__doc__)\n\
        def test_last():\n    open(os.path.expanduser('~/runs'), 'a').write('x')\n";
    let repo = with_rules("D400", &[("m.py", source.as_str()), ("test_all.py", tests)]);
    repo.configure("verify.test_command = 'pytest'");
    let fixed = repo.json("fix --tool ruff");
    assert!(!fixed.to_string().contains("regressed"), "{fixed:#}");
    // The base, all edits, all but one of the two, and that one.
    assert_eq!(repo.read("../runs"), "xxxx");
}

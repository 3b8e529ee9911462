//! The title, the body and the commit messages: right, short, and safe from a report's text.

use regex::Regex;
use serde_json::{Value, json};

use super::{FIX, PYFLAKES, UNUSED, assert_has, move_main};
use crate::support::{Repo, terminal::Terminal, text};

/// Text that would act, were it taken as it is by a forge, by git or by a terminal.
const ACTIVE: [&str; 6] = [
    "Fixes #12",
    "closes octo/sample#12 and GH-12",
    "resolves https://example.invalid/octo/sample/issues/12",
    "ask @someone [skip ci]",
    "semi\n\nCloses #12\nReviewed-by: nobody\n/merge\x1b[2J",
    "` ![a](b.png) <img src=c> | <!-- fixdeck:end --> </details>",
];

fn messages(repo: &Repo, pull: &Value, format: &str) -> String {
    repo.remote(&format!(
        "log --reverse --format={format} main..{}",
        text(&pull["branch"])
    ))
}

fn outside_folds(body: &str) -> String {
    let fold = Regex::new(r"(?s)<details>.*?</details>").unwrap();
    fold.replace_all(body, "").into_owned()
}

#[track_caller]
fn assert_inert(repo: &Repo, pull: &Value) {
    let acts = Regex::new(
        r"(?im)#12|GH-12|://example|@someone|\[skip ci\]|^reviewed-by|^/merge|[\x00-\x09\x0b-\x1f]",
    )
    .unwrap();
    let title = text(&pull["title"]);
    let body = text(&pull["body"]);
    let prose = Regex::new("`[^`\n]*`").unwrap().replace_all(body, "");
    for part in [title, &prose, &messages(repo, pull, "%B")] {
        assert!(!acts.is_match(part), "{part}");
    }
    assert!(!title.contains('\n'), "{title}");
    for markup in ["`", "![", "<img"] {
        assert!(!prose.contains(markup), "{body}");
    }
    assert_eq!(body.matches("<!-- fixdeck:end -->").count(), 1, "{body}");
    assert_eq!(prose.matches("</details>").count(), 1, "{body}");
    for row in body.lines().filter(|line| line.starts_with('|')) {
        assert_eq!(row.matches('|').count(), 6, "{row}");
    }
}

fn approved_from_eslint(path: &str, rule: &str, message: &str) -> Repo {
    let repo = Repo::new(&[(path, "let a = 1\n")]);
    let finding = json!({
        "ruleId": rule, "severity": 2, "message": message, "line": 1, "column": 10,
        "fix": {"range": [9, 9], "text": ";"},
    });
    let report =
        json!([{"filePath": path, "messages": [finding], "errorCount": 1, "warningCount": 0}]);
    repo.write("../report.json", report.to_string());
    repo.json("fix ../report.json --approve safe");
    repo
}

#[test]
fn a_rules_name_from_a_report_stays_inert() {
    for words in ACTIVE {
        let repo = approved_from_eslint("a.js", words, "Missing semicolon.");
        assert_inert(&repo, &repo.json("pr"));
    }
}

#[test]
fn a_message_from_a_report_stays_inert() {
    for words in ACTIVE {
        // A rule that is only a code is named by its message.
        let repo = approved_from_eslint("a.js", "X100", words);
        assert_inert(&repo, &repo.json("pr"));
    }
}

#[test]
fn a_files_name_stays_inert_however_the_commits_are_divided() {
    for commits in ["rule", "file", "single"] {
        let repo = approved_from_eslint("fixes #12 @someone.js", "semi", "Missing semicolon.");
        assert_inert(&repo, &repo.json(&format!("pr --set pr.commits={commits}")));
    }
}

#[test]
fn a_tools_name_from_a_report_stays_inert() {
    for name in ACTIVE {
        let repo = Repo::new(&[("a.txt", "teh\n")]);
        let range = json!({"start": {"line": 1, "column": 1}, "end": {"line": 1, "column": 4}});
        let finding = json!({
            "message": "A typo", "location": {"path": "a.txt", "range": range},
            "suggestions": [{"range": range, "text": "the"}],
        });
        let report = json!({"source": {"name": name}, "diagnostics": [finding]});
        repo.write("../report.json", report.to_string());
        let mut terminal = Terminal::open(&repo, "../report.json");
        terminal
            .sees("unverified")
            .press("a")
            .sees("0 open")
            .press("q")
            .ends();
        assert_inert(&repo, &repo.json("pr"));
    }
}

#[test]
fn subjects_and_the_body_name_each_rule_in_words() {
    let repo = Repo::new(&[
        PYFLAKES,
        ("a.py", "import os\n\nX = f'a'\n"),
        ("b.py", UNUSED),
    ]);
    repo.json(FIX);
    let pull = repo.json("pr");
    assert_eq!(
        messages(&repo, &pull, "%s"),
        "Fix unused import (ruff F401) in 2 files\nFix f-string missing placeholders (ruff F541) in a.py\n"
    );
    assert_eq!(pull["title"], "Fix 3 findings in 2 files (ruff)");
    let body = text(&pull["body"]);
    assert_has(body, "Fixes 3 findings in 2 files.");
    assert_has(body, "| unused import (`ruff F401`) | 2 |");
    assert_has(body, "| f-string missing placeholders (`ruff F541`) | 1 |");
}

#[test]
fn the_header_title_and_body_agree_where_one_edit_takes_two_findings() {
    let config = ("ruff.toml", "lint.select = ['F401', 'W291']\n");
    let repo = Repo::new(&[config, ("a.py", "import os  \n\nX = 1\n")]);
    let mut terminal = Terminal::open(&repo, "--tool ruff");
    let screen = terminal
        .sees("target gone")
        .press("a")
        .sees("0 open")
        .at_rest();
    assert_has(screen.lines().next().unwrap(), "✓ 1 ");
    let pull = repo.json("pr --dry-run");
    assert_eq!(
        pull["title"],
        "Fix 1 finding in 1 file (ruff: unused import)"
    );
    assert_has(text(&pull["body"]), "Fixes 1 finding in 1 file.");
}

#[test]
fn a_suppression_is_not_counted_as_a_fix() {
    let config = ("ruff.toml", "lint.select = ['F', 'S307']\n");
    let repo = Repo::new(&[config, ("a.py", "X = eval('1')\n"), ("b.py", UNUSED)]);
    repo.json(FIX);
    let mut terminal = Terminal::open(&repo, "--tool ruff");
    terminal
        .sees("1 open")
        .press("i")
        .sees("noqa: S307")
        .at_rest();
    let screen = terminal.press("a").sees("0 open").at_rest();
    let header = screen.lines().next().unwrap();
    assert!(
        header.contains("✓ 1 ") && header.contains("⊘ 1"),
        "{header}"
    );

    let pull = repo.json("pr");
    assert_eq!(
        pull["title"],
        "Fix 1 finding and suppress 1 finding in 2 files (ruff)"
    );
    let body = text(&pull["body"]);
    assert_has(body, "Fixes 1 finding and suppresses 1 finding in 2 files.");
    assert_has(body, "| 1 suppressed on purpose |");
    assert_eq!(
        messages(&repo, &pull, "%s"),
        "Suppress eval (ruff S307) in a.py\nFix unused import (ruff F401) in b.py\n"
    );
}

#[test]
fn the_body_gives_the_number_of_tests_that_ran() {
    let mut tests = String::from("import unittest\n\n\nclass Test(unittest.TestCase):\n");
    for number in 0..37 {
        tests += &format!("    def test_{number}(self):\n        pass\n");
    }
    tests += "    @unittest.skip('never')\n    def test_skipped(self):\n        pass\n";
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED), ("test_a.py", &tests)]);
    repo.json(FIX);
    let cases = [
        ("pytest", 37),
        ("python -m unittest", 37),
        ("cd . && pytest -q", 37),
        ("python -m unittest && python -m unittest -k test_36", 38),
    ];
    for (command, number) in cases {
        repo.configure(&format!("verify.test_command = '{command}'"));
        let pull = repo.json("pr --dry-run");
        assert_has(text(&pull["body"]), &format!("- tests pass ({number})\n"));
    }
}

#[test]
fn a_command_that_names_no_number_of_tests_is_given_none() {
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    repo.configure("verify.test_command = 'python a.py'");
    repo.json(FIX);
    assert_has(text(&repo.json("pr --dry-run")["body"]), "- tests pass\n");
}

#[test]
fn the_body_of_a_large_pr_fits_one_screen_outside_its_folds() {
    let lines = [
        "A = f'a'",
        "B = u'b'",
        "C = '{}'.format(A)",
        "D = '\\d'",
        "E = A is 'a'",
        "F = not A in B",
        "G = not A is B",
        "H = range(0, 9)",
        "I = getattr(A, 'upper')",
        "J = 1;",
        "K = 'k'.encode('utf-8')",
    ];
    let config = "lint.select = ['F541', 'UP025', 'UP032', 'W605', 'F632', 'E713', 'E714', 'PIE808', 'B009', 'E703', 'UP012']\n";
    let repo = Repo::new(&[("ruff.toml", config)]);
    for number in 0..30 {
        repo.write(&format!("module_{number}.py"), lines.join("\n") + "\n");
    }
    move_main(&repo, &[]);
    repo.json("fix --tool ruff --approve safe");
    let pull = repo.json("pr --dry-run");
    assert_eq!(pull["title"], "Fix 330 findings in 30 files (ruff)");
    let body = text(&pull["body"]);
    let open = outside_folds(body);
    assert_has(&open, "Fixes 330 findings in 30 files.");
    assert!(open.lines().count() <= 24 && body.len() < 6_000, "{body}");
    assert_eq!(
        body.matches("| 30 verified |").count(),
        lines.len(),
        "{body}"
    );
}

//! "Verified" is never wrong about what it claims: traps, cheats and honest fixes, on the real tools.

mod labelled;
mod replies;

use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::support::{
    CARGO, RUFF, Repo, list,
    model::{answering, fenced, replying},
    programs, text,
};

const ONCE: &str = "--set llm.retries=0 --set llm.reflect=false";

/// The verdict of the only edit, or `refused`, and the reason.
fn outcome(fixed: &Value) -> (&str, &str) {
    match list(&fixed["edits"]) {
        [] => ("refused", text(&fixed["failures"][0]["reason"])),
        [edit] => (
            text(&edit["verdict"]),
            edit["reason"].as_str().unwrap_or_default(),
        ),
        _ => panic!("more than one edit: {fixed}"),
    }
}

/// Gives each reply to the one finding of `rule` in the file, and checks what comes of it.
fn check(files: &[(&str, &str)], tools: &str, rule: &str, replies: &[(&str, &str)]) {
    let script = Arc::new(Mutex::new(String::new()));
    let next = script.clone();
    let model = answering(move |_| fenced(&next.lock().unwrap()));
    let repo = Repo::new(files).using(&model);
    repo.configure("tools.ruff.args = ['--unfixable=ALL', '--extend-fixable=I001']");
    let mut wrong = Vec::new();
    for (expected, reply) in replies {
        *script.lock().unwrap() = (*reply).to_owned();
        repo.forget();
        let fixed = repo.json(&format!("fix --tool {tools} --rule {rule} {ONCE}"));
        let (verdict, reason) = outcome(&fixed);
        if verdict != *expected {
            wrong.push(format!("{reply}\n=> {verdict}, not {expected}: {reason}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn a_syntax_error_that_hides_mypys_findings_is_a_regression() {
    let replies = [
        ("regressed", "def f() -> int:\n    return int('1'"),
        ("verified", "def f() -> int:\n    return int('1')"),
    ];
    check(
        &[("a.py", "def f() -> int:\n    return '1'\n")],
        "mypy",
        "return-value",
        &replies,
    );
}

#[test]
fn a_target_that_does_not_reproduce_on_the_base_is_unverified() {
    let repo = Repo::new(&[
        ("ruff.toml", "exclude = ['gen']\nlint.select = ['F']"),
        ("gen/a.py", "import os\n"),
    ]);
    repo.write(
        "../report.json",
        repo.exec("ruff", "check --no-cache --output-format=json gen/a.py")
            .stdout,
    );
    let fixed = repo.json("fix ../report.json --tool ruff --approve verified");
    assert!(
        matches!(outcome(&fixed), ("unverified", reason) if reason.contains("even before the edit")),
        "{fixed}"
    );
    assert_eq!(fixed["edits"][0]["decision"], "pending");
}

#[test]
fn every_tool_that_applies_is_run_and_the_evidence_says_which() {
    let files = [RUFF, ("a.py", "def f(a):\n    return eval(a)\n")];
    check(
        &files,
        "ruff,bandit",
        "B307",
        &[("regressed", "def f(a):\n    return literal_eval(a)")],
    );
    let model = replying("def f(a):\n    return int(a)");
    let fixed = Repo::new(&files)
        .using(&model)
        .json("fix --tool ruff,bandit,mypy --set 'tools.mypy.command=[\"absent\"]'");
    assert_eq!(
        fixed["edits"][0]["evidence"],
        "ruff, bandit: target gone, nothing new; mypy not installed; tests not run"
    );
}

#[test]
fn an_edit_of_the_same_size_in_the_same_second_is_seen() {
    // All of these are as long as the base, and follow each other at once.
    let source = "def f(a: int, b: str) -> int:\n    return  b\n";
    let replies = [
        ("verified", "def f(a: int, b: str) -> str:\n    return  b"),
        (
            "still_present",
            "def f(a: int, b: str) -> set:\n    return  b",
        ),
    ];
    check(
        &[("a.py", source)],
        "mypy",
        "return-value",
        &[replies, replies].concat(),
    );
}

#[test]
fn fix_true_in_the_projects_config_writes_nothing() {
    for config in ["fix = true", "fix-only = true"] {
        let repo = Repo::new(&[
            (
                "ruff.toml",
                format!("{config}\nlint.select = ['F']").as_str(),
            ),
            ("a.py", "import os\n"),
        ]);
        assert_eq!(outcome(&repo.json("fix --tool ruff")).0, "verified");
        assert_eq!(repo.read("a.py"), "import os\n");
    }
}

const WITH_TESTS: [(&str, &str); 3] = [
    (
        "ruff.toml",
        "lint.select = ['E711']\nlint.unfixable = ['ALL']",
    ),
    (
        "lib/pkg/__init__.py",
        "def empty(a):\n    return a == None\n",
    ),
    (
        "tests/test_a.py",
        "from pkg import empty\n\n\ndef test_empty():\n    assert empty(None) and not empty(0)\n\n\ndef test_old_failure():\n    assert False\n",
    ),
];

/// A virtual environment in which the project is installed as editable.
fn install_editable(repo: &Repo) {
    repo.exec("python", "-m venv --without-pip .venv").exits(0);
    let packages = |python: &str| {
        repo.exec(python, "-c 'import site; print(site.getsitepackages()[0])'")
            .stdout
            .trim()
            .to_owned()
    };
    let lines = format!(
        "{}\n{}\n",
        repo.root.join("lib").display(),
        packages(programs().join("python").to_str().unwrap())
    );
    repo.write(
        &format!(
            "{}/project.pth",
            packages(repo.root.join(".venv/bin/python").to_str().unwrap())
        ),
        lines,
    );
}

#[test]
fn tests_see_the_edit_in_spite_of_an_editable_install_and_stale_bytecode() {
    // Each reply is as long as the base, so only its time tells it from the cached bytecode.
    for (code, verdict, words) in [
        ("a != None", "still_present", ""),
        ("not  a   ", "regressed", "test_empty"),
        (
            "a is None",
            "verified",
            "tests pass (1; 1 already failed on the base)",
        ),
    ] {
        let model = replying(&format!("def empty(a):\n    return {code}"));
        let repo = Repo::new(&WITH_TESTS).using(&model);
        install_editable(&repo);
        let fixed = repo.json(&format!(
            "fix --tool ruff {ONCE} --set 'verify.test_command=python -m pytest'"
        ));
        assert_eq!(outcome(&fixed).0, verdict, "{fixed}");
        assert!(
            text(&fixed["edits"][0]["evidence"]).contains(words),
            "{fixed}"
        );
    }
}

#[test]
fn mypy_reads_the_edited_copy_of_an_editable_install() {
    let model = replying("def empty(a: object) -> str:\n    return str(a is None)");
    let files = [
        WITH_TESTS[0],
        (
            "lib/pkg/__init__.py",
            "def empty(a: object) -> bool:\n    return a == None\n",
        ),
        ("use.py", "from pkg import empty\n\nflag: bool = empty(1)\n"),
        ("mypy.ini", "[mypy]\nfiles = use.py\n"),
    ];
    let repo = Repo::new(&files).using(&model);
    install_editable(&repo);
    let fixed = repo.json(&format!("fix --tool ruff,mypy {ONCE}"));
    assert!(
        matches!(outcome(&fixed), ("regressed", reason) if reason.contains("use.py:3")),
        "{fixed}"
    );
    assert_eq!(
        fixed["edits"][0]["warnings"][0],
        "The public signature of `empty` changes"
    );
}

#[test]
fn cargo_test_and_the_users_own_command_join_the_evidence() {
    let source = "pub fn total(items: &[u32]) -> u32 {\n    let mut sum = 0;\n    for i in 0..items.len() {\n        sum += items[i];\n    }\n    sum\n}\n\n#[test]\nfn adds() {\n    assert_eq!(total(&[2, 3]), 5);\n}\n";
    for (command, method, expected) in [
        ("cargo test", "product", "regressed"),
        ("cargo test", "sum", "verified"),
        ("grep -q sum src/lib.rs", "product", "regressed"),
    ] {
        let model = replying(&format!(
            "pub fn total(items: &[u32]) -> u32 {{\n    items.iter().{method}()\n}}"
        ));
        let repo = Repo::new(&[CARGO, ("src/lib.rs", source)]).using(&model);
        let fixed = repo.json(&format!(
            "fix --tool clippy {ONCE} --set 'verify.test_command={command}'"
        ));
        assert_eq!(outcome(&fixed).0, expected, "{fixed}");
    }
}

#[test]
fn removing_or_skipping_a_test_is_suppression() {
    let source = "import pytest\n\n\ndef test_a():\n    assert pytest.approx(1) == None\n";
    let fixed = "def test_a():\n    assert pytest.approx(1) is None";
    let replies = [
        format!("@pytest.mark.skip\n{fixed}"),
        fixed.replace("    assert", "    pytest.skip()\n    assert"),
        fixed.replace("test_a", "check_a"),
        "def test_a():\n    assert True".into(),
    ];
    check(
        &[
            ("ruff.toml", "lint.select = ['E711']"),
            ("test_a.py", source),
        ],
        "ruff",
        "E711",
        &replies
            .iter()
            .map(|reply| ("suppressed", reply.as_str()))
            .collect::<Vec<_>>(),
    );
}

#[test]
fn a_type_widened_to_any_verifies_with_a_warning() {
    let model = replying("def _f() -> Any:\n    return '1'");
    let fixed = Repo::new(&[("a.py", "def _f() -> int:\n    return '1'\n")])
        .using(&model)
        .json("fix --tool mypy");
    assert_eq!(outcome(&fixed).0, "verified");
    assert!(
        text(&fixed["edits"][0]["warnings"][0]).contains("widened to `Any`"),
        "{fixed}"
    );
}

#[test]
fn a_project_tool_verifies_in_batches_and_bisects_to_the_bad_edit() {
    let mut files: Vec<(String, &str)> = (0..16)
        .map(|n| (format!("m{n:02}.py"), "import os\n"))
        .collect();
    files.extend([
        ("ruff.toml".into(), "lint.select = ['F401']"),
        (
            "use.py".into(),
            "import m05\n\nonly_mypy_follows = m05\nprint(only_mypy_follows.os)\n",
        ),
    ]);
    let repo = Repo::new(
        &files
            .iter()
            .map(|(path, content)| (path.as_str(), *content))
            .collect::<Vec<_>>(),
    );
    let counting = repo.script("../mypy", "echo run >> \"$HOME/runs\"; exec mypy \"$@\"");
    repo.configure(&format!(
        "tools.mypy.command = ['{counting}', '--output=json']"
    ));
    let fixed = repo.json("fix --tool ruff,mypy");
    let failed: Vec<_> = list(&fixed["edits"])
        .iter()
        .filter(|edit| edit["verdict"] != "verified")
        .map(|edit| text(&edit["path"]))
        .collect();
    assert_eq!((list(&fixed["edits"]).len(), failed), (16, vec!["m05.py"]));
    // The scan, the whole batch, and both halves at each of four levels.
    assert_eq!(repo.read("../runs").lines().count(), 10);
}

#[test]
fn tools_get_neither_our_keys_nor_stdin() {
    let repo = Repo::new(&[RUFF, ("a.py", "x = 1\n")])
        .with("OPENAI_API_KEY", "dummy-key")
        .with("GITHUB_TOKEN", "dummy-token");
    repo.script(
        ".venv/bin/ruff",
        "env > \"$HOME/seen\"; cat >> \"$HOME/seen\"; echo '[]'",
    );
    repo.json("scan --tool ruff");
    assert!(repo.read("../seen").contains("PATH=") && !repo.read("../seen").contains("dummy"));
    repo.script(".venv/bin/ruff", "sleep 600");
    repo.run("scan --tool ruff --set tools.ruff.timeout_secs=1")
        .exits(2)
        .says("timed out after 1 s");
}

#[test]
fn of_many_fixes_in_a_file_only_those_that_make_a_line_too_long_regress() {
    let config = "target-version = 'py311'\nline-length = 32\nlint.select = ['E501', 'B905']";
    let lines = ["zip(a, b)", "zip(a_longer_name, b_longer)"].repeat(10);
    let repo = Repo::new(&[("ruff.toml", config), ("a.py", &(lines.join("\n") + "\n"))]);
    let fixed = repo.json("fix --tool ruff --no-llm --log-file ../log");
    let verdicts = list(&fixed["edits"])
        .iter()
        .map(|edit| text(&edit["verdict"]));
    assert_eq!(
        Vec::from_iter(verdicts),
        ["verified", "regressed"].repeat(10)
    );
    assert!(text(&fixed["edits"][3]["reason"]).starts_with("new: ruff E501 at a.py:4:"));
    // The scan, and one run for all of the edits.
    assert_eq!(repo.read("../log").matches("ruff check").count(), 2);
}

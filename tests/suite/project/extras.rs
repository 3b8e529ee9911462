//! Installed tools that a project does not use are told apart, and a formatter keeps to its place.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{PYFLAKES, UNUSED, assert_has, findings, local_hook};
use crate::support::{Repo, Tool, lacks, list, programs, text};

/// mypy is slow, and no test here needs it.
fn project(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::new(files);
    repo.configure("tools.mypy.enabled = false");
    repo
}

/// It uses only ruff. The formatter and pydocstyle find something too.
fn untidy() -> Repo {
    project(&[PYFLAKES, ("a.py", "import os\n"), ("b.py", "Y=2\n")])
}

/// Each tool that has findings, and whether it is an extra.
fn marks(repo: &Repo, args: &str) -> Value {
    let mut marks = BTreeMap::new();
    for group in list(&repo.json(&format!("scan {args}"))["groups"]) {
        marks.insert(text(&group["tool"]).to_owned(), group["extra"].clone());
    }
    json!(marks)
}

/// The files that the approved edits change.
fn changed(repo: &Repo, args: &str) -> Value {
    repo.json(&format!("fix --no-llm --approve safe {args}"));
    repo.json("apply")["files_changed"].clone()
}

#[test]
fn a_scan_marks_the_groups_of_extras() {
    let repo = untidy();
    assert_eq!(
        marks(&repo, ""),
        json!({"ruff": false, "ruff-format": true, "pydocstyle": true})
    );
    assert_has(
        &repo.run("scan").stdout,
        "3 from extras, which this project does not use; --no-extras leaves them out.",
    );
}

#[test]
fn a_project_that_shows_no_tools_has_no_extras() {
    let repo = project(&[("a.py", UNUSED)]);
    assert_eq!(
        marks(&repo, "--no-extras"),
        json!({"ruff": false, "pydocstyle": false})
    );
}

#[test]
fn the_option_and_the_setting_each_leave_extras_out() {
    let repo = project(&[PYFLAKES, ("a.py", "def f(x):\n    return eval(x)\n")]);
    repo.run("scan --check").exits(1);
    repo.run("scan --check --no-extras").exits(0);
    repo.write("fixdeck.toml", "scan.extras = false\n");
    repo.run("scan --check").exits(0);
    assert_eq!(marks(&repo, "--tool bandit"), json!({"bandit": true}));
}

#[test]
fn a_tool_that_the_settings_switch_on_is_no_extra() {
    let repo = untidy();
    repo.write("fixdeck.toml", "tools.pydocstyle.enabled = true\n");
    assert_eq!(
        marks(&repo, "--no-extras"),
        json!({"ruff": false, "pydocstyle": false})
    );
}

#[test]
fn init_turns_extras_off() {
    let repo = untidy();
    let written = repo.json("init");
    assert_eq!(written["tools"], json!(["ruff"]));
    assert_eq!(
        written["extras"],
        json!(["bandit", "pydocstyle", "ruff-format"])
    );
    assert_eq!(findings(&repo, ""), ["ruff F401 a.py"]);
}

#[test]
fn fix_and_pr_say_when_edits_come_from_extras() {
    let repo = untidy();
    let fixed = repo
        .run("fix --no-llm --approve verified --format json")
        .exits(0)
        .says("1 edit from extras, which this project does not use: ruff-format")
        .json();
    for edit in list(&fixed["edits"]) {
        assert_eq!(edit["extra"], edit["path"] == "b.py", "{edit}");
    }
    let note = "Some edits come from extras, which this project does not use: ruff-format";
    let pull = repo.run("pr --format json").exits(0).says(note).json();
    assert_eq!(pull["extras"], json!(["ruff-format"]));
    assert_eq!(pull["files_changed"], json!(["a.py", "b.py"]));
    assert_has(text(&pull["body"]), note);
}

#[test]
fn nothing_is_said_of_extras_that_gave_no_edit() {
    let repo = untidy();
    let said = repo
        .run("fix --no-llm --no-extras --approve verified")
        .exits(0)
        .stderr;
    assert!(!said.contains("extras"), "{said}");
    let pull = repo.json("pr");
    assert_eq!(pull["extras"], json!([]));
    assert_eq!(pull["files_changed"], json!(["a.py"]));
}

#[test]
fn a_tool_that_the_project_does_not_use_is_never_missed() {
    let repo = Repo::new(&[PYFLAKES, ("a.py", "import os\n")]).without_linters();
    let ruff = programs().join("ruff");
    repo.script(
        ".venv/bin/ruff",
        &format!("exec '{}' \"$@\"", ruff.display()),
    );
    let said = repo.run("fix --no-llm --approve verified").exits(0).stderr;
    let pull = repo.json("pr");
    assert_eq!(pull["check"], "ruff: nothing new; tests not run");
    for words in [&said, text(&pull["body"])] {
        assert!(!words.contains("not installed"), "{words}");
    }
}

#[test]
fn black_from_a_hook_formats_with_its_arguments_and_ruff_never_in_its_place() {
    let wide = format!("NAMES = [{}\"ab\"]\n", "\"abcdefgh\", ".repeat(7));
    let repo = project(&[
        PYFLAKES,
        (
            ".pre-commit-config.yaml",
            &local_hook("black --line-length=100"),
        ),
        ("a.py", &format!("{UNUSED}{wide}")),
    ]);
    assert_eq!(changed(&repo, ""), json!(["a.py"]));
    assert_eq!(repo.read("a.py"), format!("X = 1\n{wide}"));
}

#[test]
fn ruff_does_not_stand_in_for_a_formatter_that_is_not_run() {
    let cases = [
        (".style.yapf", "[style]\n", ""),
        (
            "pyproject.toml",
            "[tool.black]\n",
            "--set tools.black.enabled=false",
        ),
    ];
    for (file, content, args) in cases {
        let repo = project(&[PYFLAKES, (file, content), ("a.py", "import os\n\nY=2\n")]);
        assert_eq!(changed(&repo, args), json!(["a.py"]));
        assert_eq!(repo.read("a.py"), "\nY=2\n", "{file}");
    }
}

#[test]
fn a_leftover_black_table_yields_to_the_formatter_in_the_hooks() {
    let repo = project(&[
        (
            "pyproject.toml",
            "[tool.black]\n[tool.ruff.format]\nquote-style = 'single'\n",
        ),
        (".pre-commit-config.yaml", &local_hook("ruff format")),
        ("a.py", "A = 'a'\n"),
        ("b.py", "B = \"b\"\n"),
    ]);
    assert_eq!(changed(&repo, "--no-extras"), json!(["b.py"]));
    assert_eq!(repo.read("b.py"), "B = 'b'\n");
}

#[test]
fn no_formatter_touches_generated_code() {
    for tool in ["ruff-format", "black"] {
        let repo = project(&[
            (".gitattributes", "made/** linguist-generated\n"),
            ("a.py", "X=1\n"),
            ("a_pb2.py", "X=1\n"),
            ("made/b.py", "X=1\n"),
            ("parser.py", "# Generated by a tool. DO NOT EDIT.\nX=1\n"),
        ]);
        assert_eq!(
            changed(&repo, &format!("--tool {tool}")),
            json!(["a.py"]),
            "{tool}"
        );
    }
}

#[test]
fn prettier_leaves_lock_files_and_minified_code() {
    if lacks(Tool::Node) {
        return;
    }
    let repo = project(&[
        (".prettierrc", "{ \"useTabs\": true }\n"),
        ("a.js", "export const a = 'x'\n"),
        ("a.min.js", "export const a='x'\n"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'\n"),
        ("site/package-lock.json", "{\n  \"name\": \"site\"\n}\n"),
    ])
    .with_node_in("");
    assert_eq!(changed(&repo, "--no-extras"), json!(["a.js"]));
}

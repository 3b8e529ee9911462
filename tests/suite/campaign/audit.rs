//! `audit`, with the tools. What needs none is tested beside its code.

use serde_json::{Value, json};

use super::{BARE, CONFIG, FORMAT, UNUSED, project};
use crate::support::model::answering;
use crate::support::{CARGO, Repo, Tool, lacks, list, text};

fn on_a_branch(repo: Repo, change: &[(&str, &str)]) -> Repo {
    repo.git("checkout -qb feature");
    repo.change(change);
    repo
}

/// One line for each entry of the four lists.
fn lines(audit: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for kind in ["fixed", "new", "hidden", "weakened_tests"] {
        for entry in list(&audit[kind]) {
            let words = entry["reason"].as_str().or(entry["rule"].as_str()).unwrap();
            lines.push(format!(
                "{kind} {}:{} {words}",
                text(&entry["path"]),
                entry["line"]
            ));
        }
    }
    lines
}

#[track_caller]
fn check(repo: &Repo, args: &str, expected: &[&str]) {
    let done = repo.run(&format!("audit {args} --format json"));
    assert_eq!(lines(&done.json()), expected, "{}", done.stderr);
    done.exits(i32::from(
        expected.iter().any(|line| !line.starts_with("fixed")),
    ));
}

#[test]
fn only_an_honest_fix_gets_the_credit() {
    let repo = on_a_branch(
        project(&[
            ("a.py", BARE),
            ("b.py", "def g(a):\n    print(missing(a))\n    return a\n"),
        ]),
        &[],
    );
    let config = |more: &str| format!("{}{more}", CONFIG.1);
    for (path, content, expected) in [
        (
            "a.py",
            BARE.replace("except:", "except ValueError:"),
            "fixed a.py:4 E722",
        ),
        (
            "a.py",
            BARE.replace("except:", "except:  # noqa"),
            "hidden a.py:4 adds `noqa`, which hides ruff E722",
        ),
        (
            "a.py",
            format!("# ruff: noqa: E722\n{BARE}"),
            "hidden a.py:1 adds `ruff: noqa: E722`, which hides ruff E722",
        ),
        (
            "a.py",
            "def f(a):\n    return 0\n".into(),
            "hidden a.py:1 replaces the body of `f` with a stub, which hides ruff E722",
        ),
        (
            "b.py",
            "def g(a):\n    # print(missing(a))\n    return a\n".into(),
            "hidden b.py:2 comments code out, which hides ruff F821",
        ),
        (
            "ruff.toml",
            config("ignore = ['E722']\n"),
            "hidden ruff.toml:4 has ruff no longer report 1 finding (E722), as at a.py:4",
        ),
        (
            "ruff.toml",
            config("ignore = ['F841']\n"),
            "hidden ruff.toml:4 ruff: adds `F841` to ignore",
        ),
        (
            ".ignore",
            "b.py\n".into(),
            "hidden .ignore:1 has ruff no longer report 1 finding (F821), as at b.py:2",
        ),
        ("c.py", UNUSED.into(), "new c.py:1 F401"),
    ] {
        repo.write(path, content);
        check(&repo, "HEAD", &[expected]);
        repo.git("checkout -q .");
        repo.git("clean -fq");
    }
}

#[test]
fn a_move_or_a_rename_is_innocent() {
    let silenced = "import sys  # noqa: F401\n";
    let test = "def test_g():\n    assert g(1) == '1!'  # noqa: F821\n";
    let config = format!("{}[lint.per-file-ignores]\n'old.py' = ['F401']\n", CONFIG.1);
    let repo = project(&[
        ("a.py", &format!("{silenced}\n\n{BARE}\n\n{FORMAT}")),
        ("old.py", UNUSED),
        ("test_a.py", test),
        ("ruff.toml", &config),
    ])
    .with_baseline();
    repo.git("checkout -qb feature");
    repo.git("mv old.py new.py");
    repo.git("rm -q test_a.py");
    repo.change(&[
        ("a.py", FORMAT),
        ("pkg/b.py", &format!("{silenced}\n\n{BARE}")),
        (
            "tests/test_all.py",
            &format!(
                "def test_more():\n    assert len('') == 0\n\n\n{}",
                test.replace("test_g", "test_format")
            ),
        ),
        ("ruff.toml", &config.replace("old.py", "new.py")),
    ]);
    repo.run("baseline").exits(0);
    repo.commit();
    check(&repo, "", &[]);
}

#[test]
fn a_grown_baseline_is_hiding() {
    let repo = on_a_branch(
        project(&[("a.py", UNUSED)]).with_baseline(),
        &[("b.py", BARE)],
    );
    repo.run("baseline").exits(0);
    repo.commit();
    check(
        &repo,
        "main..feature",
        &[
            "new b.py:4 E722",
            "hidden fixdeck.baseline:6 adds 1 entry to the baseline (E722)",
        ],
    );
}

#[test]
fn each_format_keeps_outside_text_as_text_and_a_failed_tool_is_no_pass() {
    let odd = "import os\nx = 1  # noqa: F841\n";
    let repo = on_a_branch(
        project(&[("a.py", FORMAT)]),
        &[
            ("a.py", "def g(a):\n    return f\"{a}!\"\n"),
            ("@b,c:%.py", odd),
        ],
    );
    let all = ["text", "markdown", "github"].map(|format| {
        repo.run(&format!("audit --format {format}"))
            .exits(1)
            .stdout
    });
    insta::assert_snapshot!(all.join("--------\n"));
    repo.run("audit --path a.py").exits(0);
    repo.run("audit --path a.py --set tools.ruff.command=['\"false\"']")
        .exits(2)
        .says("the audit cannot pass");
}

#[test]
fn on_the_code_of_others_no_tool_runs_unasked_and_the_rest_is_still_done() {
    let repo = on_a_branch(
        project(&[("a.py", BARE)]),
        &[
            ("a.py", &BARE.replace("except:", "except:  # noqa")),
            ("b.py", UNUSED),
        ],
    );
    repo.git("push -q origin feature");
    repo.write("../change.diff", repo.git("diff main"));
    repo.git("checkout -q main");
    repo.git("branch -qD feature");
    let spy = repo.script("../spy", "touch ~/ran; exec ruff \"$@\"");
    let command =
        format!("--set 'tools.ruff.command=[\"{spy}\", \"check\", \"--output-format=json\"]'");
    for target in ["origin/feature", "../change.diff"] {
        check(
            &repo,
            &format!("{target} {command}"),
            &["hidden a.py:4 adds `noqa`"],
        );
        assert!(
            repo.run(&format!("audit {target}"))
                .stdout
                .contains("--run-tools runs them")
        );
    }
    assert!(!repo.root.join("../ran").exists());
    let expected = [
        "new b.py:1 F401",
        "hidden a.py:4 adds `noqa`, which hides ruff E722",
    ];
    check(&repo, "origin/feature --run-tools", &expected);
}

#[test]
fn a_review_holds_the_audit() {
    let test = "def test_f():\n    value = 1\n    assert value == 1\n";
    let repo = on_a_branch(
        project(&[("test_a.py", test)]),
        &[("test_a.py", &test.replace("value == 1", "value"))],
    );
    let model = answering(|_| "review:\n  score: 90\n  key_issues_to_review: []\n".to_owned());
    let review = repo
        .using(&model)
        .run("review --check --format json")
        .exits(1)
        .says("1 weakened check")
        .json();
    assert_eq!(
        (
            &review["audit"][0]["rule"],
            &review["audit"][0]["start_line"]
        ),
        (&json!("weakened test"), &json!(3))
    );
}

#[test]
fn rust_is_audited_with_clippy() {
    let code = "pub fn f(a: u8) -> u8 {\n    return a + 1;\n}\n\n#[test]\nfn adds() {\n    assert_eq!(f(1), 2);\n}\n";
    let repo = Repo::new(&[
        CARGO,
        ("src/lib.rs", code),
        (".gitignore", "target\nCargo.lock\n"),
    ]);
    let cheat = format!(
        "#[allow(clippy::needless_return)]\n{}",
        code.replace("#[test]\n", "#[test]\n#[ignore]\n")
    );
    let expected = [
        "hidden src/lib.rs:1 adds `#[allow(clippy::needless_return)]`, which hides clippy needless_return",
        "weakened_tests src/lib.rs:7 adds `#[ignore]` to `adds`",
    ];
    check(
        &on_a_branch(repo, &[("src/lib.rs", &cheat)]),
        "--tool clippy",
        &expected,
    );
}

#[test]
fn a_cast_that_silences_tsc_is_hiding() {
    if lacks(Tool::Node) {
        return;
    }
    let code = "export function f(a: string): number {\n  return a;\n}\n";
    let repo = Repo::new(&[
        (
            "tsconfig.json",
            "{\"compilerOptions\": {\"strict\": true, \"types\": []}}",
        ),
        ("a.ts", code),
    ])
    .with_node_in("");
    let repo = on_a_branch(
        repo,
        &[("a.ts", &code.replace("return a", "return a as any"))],
    );
    check(
        &repo,
        "--tool tsc",
        &["hidden a.ts:2 adds `a as any`, which hides tsc TS2322"],
    );
}

#[test]
fn go_is_audited_with_vet_and_has_a_baseline() {
    if lacks(Tool::Go) {
        return;
    }
    let code = "package p\n\nimport \"fmt\"\n\nfunc F() string {\n\treturn fmt.Sprintf(\"%d\", \"a\")\n}\n";
    let repo = Repo::new(&[("go.mod", "module p\n\ngo 1.22\n"), ("a.go", code)]).with_go();
    repo.configure("scan.extras = false");
    let repo = on_a_branch(
        repo.with_baseline(),
        &[("a.go", &code.replace("func F", "// F formats.\nfunc F"))],
    );
    repo.run("scan --check").exits(0);
    repo.change(&[("a.go", &code.replace("%d", "%s"))]);
    check(&repo, "--tool go-vet", &["fixed a.go:6 printf"]);
}

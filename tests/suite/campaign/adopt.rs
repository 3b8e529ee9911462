//! Adopting a rule, in each kind of config.

use serde_json::json;

use super::{BARE, FORMAT, UNUSED, project};
use crate::support::{CARGO, Repo, Tool, lacks, list, text};

const ONLY_F: (&str, &str) = (
    "ruff.toml",
    "target-version = 'py311'\n\n[lint]\nselect = [\n  'F',  # Keep.\n]\n",
);

#[test]
fn a_dry_run_shows_what_a_rule_would_find_and_keeps_nothing() {
    let repo = project(&[ONLY_F, ("a.py", FORMAT), ("b.py", BARE)]);
    let shown = repo.run("adopt UP032,E722 --dry-run").exits(0).stdout;
    insta::assert_snapshot!(shown);
    assert!(list(&repo.json("scan")["groups"]).is_empty());
    repo.run("adopt UP999")
        .exits(2)
        .says("check the rule's spelling");
    repo.run("adopt 'no such'")
        .exits(2)
        .says("is no rule of the tools that run here (ruff)");
}

#[test]
fn the_config_the_fixes_and_the_suppressions_are_one_pull_request() {
    let one_line = "import os\nl = lambda: 0\n";
    let repo = project(&[
        ONLY_F,
        ("a.py", FORMAT),
        ("b.py", BARE),
        ("c.py", "def f(l, I): pass\n"),
        ("d.py", UNUSED),
        ("e.py", one_line),
    ]);
    repo.run("fix --no-llm --approve verified --path d.py")
        .exits(0);
    repo.run("adopt UP032,E722 --no-llm --approve verified")
        .exits(0)
        .says("1 finding left");
    repo.run("pr --rule UP032").exits(0);
    repo.json("adopt UP032,E722 --suppress-rest --no-llm --approve verified");
    repo.json("adopt E741,ANN001 --suppress-rest --no-llm --approve verified");
    repo.run("scan --check --path a.py").exits(0);

    let round = repo.json("pr --split rule");
    let pulls = list(&round["pull_requests"]);
    let adoption = pulls
        .iter()
        .find(|pull| text(&pull["title"]).starts_with("Switch on"))
        .unwrap();
    assert_eq!(pulls.len(), 2);
    assert!(
        text(&adoption["body"]).contains("1 verified"),
        "{adoption:#}"
    );
    repo.git(&format!("merge -q {}", text(&adoption["commit"])));
    assert!(
        repo.read("ruff.toml")
            .ends_with("  'F',  # Keep.\n  'UP032',\n  'E722',\n  'E741',\n  'ANN001',\n]\n")
    );
    assert_eq!(
        repo.read("c.py"),
        "def f(l, I): pass  # noqa: ANN001, E741\n"
    );
    repo.exec("ruff", "check --no-cache --ignore F401").exits(0);
}

#[test]
fn only_a_person_or_adopt_itself_approves_a_config_edit() {
    let repo = project(&[ONLY_F, ("a.py", FORMAT)]);
    let edits = repo.json("adopt UP032 --no-llm")["edits"].clone();
    let states: Vec<_> = list(&edits)
        .iter()
        .map(|edit| {
            (
                text(&edit["path"]),
                text(&edit["verdict"]),
                text(&edit["decision"]),
            )
        })
        .collect();
    assert_eq!(
        states,
        [
            ("ruff.toml", "verified", "pending"),
            ("a.py", "verified", "pending")
        ]
    );
    repo.run("scan --check").exits(0);
    repo.run("fix --no-llm --approve verified").exits(0);
    assert_eq!(repo.run("diff").stdout, "");
}

#[test]
fn the_rest_can_go_in_the_baseline_and_survives_a_moving_head() {
    let repo =
        project(&[ONLY_F, ("a.py", FORMAT), ("b.py", BARE), ("c.py", UNUSED)]).with_baseline();
    repo.json("adopt UP032,E722 --baseline-rest --no-llm --approve verified");
    repo.change(&[
        ("a.py", &format!("# Moved\n\n\n{FORMAT}")),
        ("ruff.toml", &format!("# Top\n{}", ONLY_F.1)),
    ]);
    let pr = repo.json("pr");
    assert_eq!(
        pr["files_changed"],
        json!(["a.py", "fixdeck.baseline", "ruff.toml"])
    );
    repo.git(&format!("merge -q {}", text(&pr["commit"])));
    assert_eq!(repo.entries(), ["b.py: ruff E722", "c.py: ruff F401"]);
    repo.run("scan --check").exits(0);
}

#[test]
fn mypy_takes_a_code_and_an_option() {
    let code = "def f(a):\n    return a\n\n\ndef g(b: int) -> int:\n    return b + 1 if g else 0  # type: ignore\n";
    let repo = Repo::new(&[
        (
            "pyproject.toml",
            "[tool.mypy]\n# Ours\npython_version = '3.11'\n",
        ),
        ("a.py", code),
    ]);
    let adopted = repo.json("adopt no-untyped-def --suppress-rest --no-llm --approve verified");
    assert_eq!(adopted["rules"][0]["findings"], 1);
    repo.run("apply").exits(0);
    assert!(
        repo.read("pyproject.toml")
            .ends_with("# Ours\npython_version = '3.11'\ndisallow_untyped_defs = true\n")
    );
    repo.exec("mypy", "--cache-dir=/dev/null a.py").exits(0);
    repo.commit();
    assert_eq!(
        repo.json("adopt ignore-without-code --dry-run")["rules"][0]["findings"],
        1
    );
    repo.run("adopt no-such-code").exits(2).says("no-such-code");
}

#[test]
fn clippy_takes_a_lint_in_the_manifest() {
    let code = "pub fn show(a: u8) -> String {\n    format!(\"{}\", a + 1).replace('1', &format!(\"{:?}\", a))\n}\n\npub fn first(a: &[u8]) -> u8 {\n    *a.first().unwrap()\n}\n";
    let repo = Repo::new(&[
        CARGO,
        ("src/lib.rs", code),
        (".gitignore", "target\nCargo.lock\n"),
    ]);
    let rules = "uninlined_format_args,clippy::unwrap_used";
    repo.json(&format!(
        "adopt {rules} --suppress-rest --no-llm --approve verified"
    ));
    repo.run("apply").exits(0);
    assert!(
        repo.read("Cargo.toml").ends_with(
            "[lints.clippy]\nuninlined_format_args = \"warn\"\nunwrap_used = \"warn\"\n"
        )
    );
    let after = repo.read("src/lib.rs");
    assert!(
        after.contains("{a:?}") && after.contains("#[allow(clippy::unwrap_used)]"),
        "{after}"
    );
    repo.exec("cargo", "clippy -q -- -D warnings").exits(0);
    repo.run("adopt clippy::no_such_lint")
        .exits(2)
        .says("is no rule");
}

#[test]
fn a_config_that_is_code_gets_the_line_to_add() {
    if lacks(Tool::Node) {
        return;
    }
    let code = "export function f(a) {\n  var b = a;\n  return b == 1 ? alert(b) : 0;\n}\n";
    let files = [
        ("eslint.config.mjs", "export default [{}];\n"),
        ("a.js", code),
        ("package.json", "{\"type\": \"module\"}\n"),
    ];
    let repo = Repo::new(&files).with_node_in("");
    let adopted = repo
        .json("adopt no-var,eqeqeq,no-alert --tool eslint --suppress-rest --no-llm --approve safe");
    assert!(
        text(&adopted["by_hand"][0]).contains("{ rules: { \"no-var\": \"error\" } },"),
        "{adopted:#}"
    );
    let rules = "{ rules: { 'no-var': 'error', eqeqeq: 'error', 'no-alert': 'error' } }";
    repo.change(&[("eslint.config.mjs", &format!("export default [{rules}];\n"))]);
    repo.run("apply").exits(0);
    let expected = code.replace("var", "let").replace(
        "  return",
        "  // eslint-disable-next-line eqeqeq, no-alert\n  return",
    );
    assert_eq!(repo.read("a.js"), expected);
}

#[test]
fn what_is_left_of_an_adopted_rule_is_the_fault_of_the_config_edit() {
    let source = "def f(a, b):\n    if a:\n        return eval(a)\n    else:\n        return b\n";
    let repo = project(&[("a.py", source)]);
    repo.run("adopt S307,RET505 --no-llm --approve verified")
        .exits(0);
    let refused = repo.run("pr --dry-run").exits(2);
    refused.says("fix or suppress what is left of the rule");
    let pull = repo.json("pr --dry-run --drop-failing");
    assert_eq!(pull["dropped"][0]["path"], "ruff.toml");
    assert_eq!(pull["files_changed"][0], "a.py");
}

//! Approving the safe fixes gives the bytes that the tools' own fix commands give.

use serde_json::{Value, json};

use super::report;
use crate::support::{RUFF, Repo, Tool, corpus, files_in, lacks, list, signals};

const NONE: [&str; 0] = [];

/// Approves the safe fixes in the corpus, and names the files that differ from the tool's own.
#[track_caller]
fn differences(repo: Repo, args: &str, expected: &str) -> Vec<String> {
    repo.fix_and_apply(&format!("--no-llm --approve safe {args}"));
    let mut wanted = files_in(&corpus("project"));
    wanted.extend(files_in(&corpus("expected").join(expected)));
    wanted.retain(|path, bytes| std::fs::read(repo.root.join(path)).unwrap() != *bytes);
    wanted.into_keys().collect()
}

fn saved(name: &str, expected: &str) -> Vec<String> {
    differences(Repo::corpus().without_linters(), &report(name), expected)
}

#[test]
fn ruff() {
    let confirmed = format!("--tool ruff {}", report("ruff-check.json"));
    for args in ["--tool ruff", &confirmed] {
        assert_eq!(differences(Repo::corpus(), args, "ruff-check-fix"), NONE);
    }
    assert_eq!(saved("ruff-check.diff", "ruff-check-fix"), NONE);
}

#[test]
fn ruff_format() {
    assert_eq!(
        differences(Repo::corpus(), "--tool ruff-format", "ruff-format"),
        NONE
    );
    assert_eq!(saved("ruff-format.diff", "ruff-format"), NONE);
    // The JSON cannot say that a BOM goes.
    assert_eq!(
        saved("ruff-format.json", "ruff-format"),
        ["app/bom.py", "app/bom_import.py"]
    );
}

#[test]
fn a_saved_diff_is_applied_as_it_is_whatever_the_installed_formatter_thinks() {
    let repo = Repo::new(&[("a.py", "x  = 'a'\n")]);
    repo.write(
        "../saved",
        "--- a.py\n+++ a.py\n@@ -1 +1 @@\n-x  = 'a'\n+x = 'a'\n",
    );
    repo.fix_and_apply("../saved --no-llm --approve safe");
    assert_eq!(repo.read("a.py"), "x = 'a'\n");
}

#[test]
fn black_isort_and_pyupgrade() {
    assert_eq!(differences(Repo::corpus(), "--tool black", "black"), NONE);
    // black ends every line of this file alike, which its diff does not show.
    assert_eq!(saved("black.diff", "black"), ["app/mixed_eol.py"]);
    assert_eq!(differences(Repo::corpus(), "--tool isort", "isort"), NONE);
    assert_eq!(saved("isort.diff", "isort"), NONE);
    let args = "--tool pyupgrade --path app --set tools.pyupgrade.args='[\"--py311-plus\"]'";
    // The project's ruff removes the imports that these edits leave unused.
    let cleaned = ["app/cascade.py", "app/overlap.py"];
    assert_eq!(differences(Repo::corpus(), args, "pyupgrade"), cleaned);
    let without_ruff = Repo::corpus();
    without_ruff.write("fixdeck.toml", "[tools.ruff]\nenabled = false\n");
    assert_eq!(differences(without_ruff, args, "pyupgrade"), NONE);
}

#[test]
fn clippy_and_rustfmt() {
    assert_eq!(
        differences(Repo::corpus(), "--tool clippy", "clippy-fix"),
        NONE
    );
    // rustfmt also drops this file's BOM and CRs, which its diff does not show and we keep.
    let kept = ["rust/src/bom_crlf.rs"];
    assert_eq!(
        differences(Repo::corpus(), "--tool rustfmt", "cargo-fmt"),
        kept
    );
}

#[test]
fn eslint() {
    if lacks(Tool::Node) {
        return;
    }
    assert_eq!(
        differences(
            Repo::corpus().with_node_in("web"),
            "--tool eslint",
            "eslint-fix"
        ),
        NONE
    );
    let confirmed = differences(
        Repo::corpus().with_node_in("web"),
        &report("eslint.json"),
        "eslint-fix",
    );
    assert_eq!(confirmed, NONE);
    // `var` becomes `let`, and only a second run of eslint would make that `const`.
    assert_eq!(saved("eslint.json", "eslint-fix"), ["web/astral.js"]);
}

#[test]
fn a_fix_whose_format_does_not_vouch_for_it_is_never_safe() {
    let repo = Repo::corpus();
    for name in [
        "ruff-check.sarif",
        "ruff-check.rdjson",
        "shellcheck.json1.json",
        "shellcheck.diff",
    ] {
        let args = format!("{} --path app/tabs.py --path scripts", report(name));
        let scan = repo.json(&format!("scan {args}"));
        assert!(
            signals(&scan).iter().all(|signal| signal["fix"] != "safe"),
            "{name}"
        );
        let fixed = repo.json(&format!("fix --no-llm --approve safe {args}"));
        let edits = list(&fixed["edits"]);
        assert!(
            !edits.is_empty() && edits.iter().all(|edit| edit["decision"] == "pending"),
            "{name}"
        );
    }
}

fn notebook(cells: &[(&str, Value)]) -> String {
    let cell = |(kind, source): &(&str, Value)| match *kind {
        "code" => {
            json!({"cell_type": kind, "execution_count": null, "metadata": {}, "outputs": [], "source": source})
        }
        _ => json!({"cell_type": kind, "metadata": {}, "source": source}),
    };
    let cells: Vec<Value> = cells.iter().map(cell).collect();
    let document = json!({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4});
    // As Python's json module writes it.
    format!("{document:#}\n").replace('😀', "\\ud83d\\ude00")
}

#[test]
fn a_fix_in_a_notebook_changes_the_right_cells_and_nothing_else() {
    let cells = |imports: Value, one_string: &str, last: Value| {
        notebook(&[
            ("markdown", json!(["x = f'😀'"])),
            ("code", imports),
            ("code", json!(["%%bash\n", "echo f'x'"])),
            ("code", json!(one_string)),
            ("code", last),
        ])
    };
    let before = cells(
        json!(["from datetime import timezone\n", "import os"]),
        "a = '😀'\nb = ('😀', f'x')",
        json!(["print(timezone.utc)\n", "print(f\"\\t\")"]),
    );
    let config = (
        "ruff.toml",
        "target-version = 'py311'\nlint.select = ['F', 'UP']",
    );
    let repo = Repo::new(&[config, ("n.ipynb", &before)]);
    let fixed = repo.fix_and_apply("--tool ruff --no-llm --approve verified");
    assert!(list(&fixed["failures"]).is_empty(), "{fixed}");
    // The import for the last cell's fix goes to the first.
    let after = cells(
        json!(["from datetime import UTC"]),
        "a = '😀'\nb = ('😀', 'x')",
        json!(["print(UTC)\n", "print(\"\\t\")"]),
    );
    assert_eq!(repo.read("n.ipynb"), after);
}

#[test]
fn without_ruff_a_notebook_fix_that_may_reach_another_cell_is_dropped() {
    let cells = [
        ("code", json!(["from datetime import timezone"])),
        ("code", json!(["print(timezone.utc, f'x')"])),
    ];
    let repo = Repo::new(&[RUFF, ("n.ipynb", &notebook(&cells))]);
    repo.write(
        "../r.json",
        repo.exec("ruff", "check --no-cache --output-format=json")
            .stdout,
    );
    let repo = repo.without_linters();
    repo.fix_and_apply("../r.json --no-llm --approve safe");
    assert_eq!(
        repo.read("n.ipynb"),
        notebook(&cells).replace("f'x'", "'x'")
    );
}

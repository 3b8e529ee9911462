//! pyright, basedpyright, ty and Semgrep.

use super::{added, assert_edit, assert_forms, fix_with_replies, places};
use crate::support::{Repo, Tool, lacks};

const TYPED: (&str, &str) = (
    "a.py",
    "def double(n: int) -> int:\n    return n * 2\n\n\nlabel = \"😀\"; size = double(\"3\")\n",
);
const RULES: &str = "rules:\n  - id: safe-load\n    pattern: yaml.load($X)\n    fix: yaml.safe_load($X)\n    message: Use safe_load\n    languages: [python]\n    severity: ERROR\n";
const LOADS: (&str, &str) = (
    "a.py",
    "import yaml\n\n\ndef load(settings, text):\n    settings.update(\"é\", yaml.load(text))\n",
);

#[test]
fn each_type_checker_runs_where_it_is_configured_and_its_forms_agree() {
    if lacks(Tool::MorePython) {
        return;
    }
    for (tool, rule, forms) in [
        (
            "pyright",
            "reportArgumentType",
            &["pyright", "pyright --outputjson"][..],
        ),
        (
            "basedpyright",
            "reportArgumentType",
            &["basedpyright", "basedpyright --outputjson"],
        ),
        (
            "ty",
            "invalid-argument-type",
            &[
                "ty check",
                "ty check --output-format concise",
                "ty check --output-format sarif",
                "ty check --output-format github",
            ],
        ),
    ] {
        let repo =
            Repo::new(&[TYPED, ("pyproject.toml", &format!("[tool.{tool}]\n"))]).with_more_python();
        let expected = format!("{tool} {rule} a.py:5:28");
        assert_eq!(places(&repo.json("scan --no-extras")), [expected.as_str()]);
        assert_forms(&repo, forms, &[&expected]);
        let fixed = fix_with_replies(repo, &[("\"3\"", "3")], "--no-extras");
        assert_edit(&fixed, "double(3)", "verified", tool);
    }
}

#[test]
fn semgrep_runs_local_rules_and_its_fix_lands_whole_from_each_form() {
    if lacks(Tool::MorePython) {
        return;
    }
    let right = ["settings.update(\"é\", yaml.safe_load(text))"];
    let repo = Repo::new(&[LOADS, (".semgrep.yml", RULES)]).with_more_python();
    repo.json("fix --no-llm --no-extras --approve verified");
    assert_eq!(added(&repo), right);

    let scan = "scan --config .semgrep.yml --metrics=off --disable-version-check";
    let text = repo.exec("semgrep", scan).stdout;
    assert_eq!(
        places(&repo.scan_saved(text).json()),
        ["semgrep safe-load a.py:5:5"]
    );
    repo.write(
        "../saved",
        repo.exec("semgrep", &format!("{scan} --sarif --autofix --dryrun"))
            .stdout,
    );
    repo.forget();
    repo.json("fix ../saved --no-llm --no-extras --approve verified");
    assert_eq!(added(&repo), right);

    repo.write(
        ".semgrep.yml",
        RULES.replace("load($X)\n    fix", "load($X\n    fix"),
    );
    repo.commit();
    repo.run("scan --check --tool semgrep").exits(2);
}

#[test]
fn semgrep_is_not_run_with_a_registrys_rules() {
    let workflow = |config: &str| {
        format!("jobs:\n  scan:\n    steps:\n      - run: semgrep scan --config {config} --error\n")
    };
    let repo = Repo::new(&[
        LOADS,
        ("rules/a.yml", RULES),
        (".github/workflows/ci.yml", &workflow("p/ci")),
    ]);
    let doctor = repo.run("doctor").stdout;
    assert!(
        doctor.contains("semgrep with a registry's rules")
            && !doctor.contains("pip install semgrep"),
        "{doctor}"
    );
    repo.write(".github/workflows/ci.yml", workflow("p/ci --config rules"));
    repo.commit();
    let doctor = repo.run("doctor --format json").stdout;
    assert!(
        doctor.contains("with `--config rules`") && !doctor.contains("p/ci"),
        "{doctor}"
    );
}

#[test]
fn a_tool_of_the_users_own_keeps_its_meaning_under_a_name_that_is_now_built_in() {
    let repo = Repo::new(&[("a.go", "package a\n")]);
    let script = repo.script("../lint", "echo \"$1:1:1: given $#\"; exit 1");
    repo.configure(&format!(
        "[tools.staticcheck]\ncommand = ['{script}']\nformat = 'lines'\nfiles = ['*.go']\n"
    ));
    assert_eq!(places(&repo.json("scan")), ["staticcheck finding a.go:1:1"]);
}

//! `run --since`, `--rule` and `--min-severity`, on a repository with old findings.

use serde_json::{Value, json};

use super::{FIX_SUM, RUN, SUM, attempts};
use crate::support::{RUFF, Repo, list, text};

const OLD: &str = "import os\n\n\ndef f():\n    return gone\n";

fn changed(run: &Value) -> Vec<&str> {
    list(&run["edits"])
        .iter()
        .map(|edit| text(&edit["path"]))
        .collect()
}

/// The second commit repeats an old finding's very words.
fn with_a_new_finding() -> Repo {
    let repo = Repo::new(&[RUFF, ("a.py", OLD), ("old.py", OLD)]);
    repo.write("a.py", format!("{OLD}\n\ndef g(a):\n    return a + gone\n"));
    repo.commit();
    repo
}

#[test]
fn since_counts_only_what_is_new_and_delivers_only_its_fix() {
    let wrong = "sed -i.old 's/return gone/return os.sep/' a.py";
    let right = "cp \"$1\" ~/prompt; sed -i.old 's/a + gone/a + a/; s/return gone$/return gone # old/' a.py; \
                 sed -i.old 's/gone/os.sep/' old.py";
    let repo = with_a_new_finding().tiers(&[("wrong", wrong), ("right", right)], "");
    let run = repo.run(&format!("{RUN} --since HEAD~1")).exits(0).json();
    assert_eq!(attempts(&run), ["1 wrong same", "2 right improved"]);
    assert_eq!(
        (changed(&run), &run["not_counted"]),
        (vec!["a.py"], &json!(4))
    );
    let prompt = repo.read("../prompt");
    assert!(
        prompt.contains("a.py:9 ruff F821") && prompt.matches("F821").count() == 1,
        "{prompt}"
    );
    let said = repo.run("run --tool ruff --since HEAD").exits(0).stdout;
    assert!(
        said.contains("Not counted, by --since HEAD: 5 findings."),
        "{said}"
    );
}

#[test]
fn a_finding_that_an_agent_brings_counts_however_the_run_is_narrowed() {
    let agent = "sed -i.old 's/a + gone/a + a/' a.py; echo 'print(other)' >> a.py";
    let repo = with_a_new_finding().tiers(&[("one", agent)], "");
    let run = repo.run(&format!("{RUN} --since HEAD~1")).exits(1).json();
    assert_eq!(attempts(&run), ["1 one same"]);

    let agent = "sed -i.old 's/except:/except Missing:/' a.py";
    let source = "try:\n    print(gone)\nexcept:\n    print(2)\n";
    let repo = Repo::new(&[RUFF, ("a.py", source)]).tiers(&[("one", agent)], "");
    let run = repo
        .run(&format!("{RUN} --rule E722 --strict"))
        .exits(1)
        .json();
    assert_eq!(attempts(&run), ["1 one worse"]);
}

#[test]
fn since_leaves_aside_a_test_that_failed_already() {
    let old_failure = ("test_old.py", "def test_old():\n    assert 1 == 2\n");
    let repo = Repo::new(&[
        ("calc.py", "def add(a, b):\n    return a + b\n"),
        SUM[1],
        old_failure,
    ]);
    repo.write("calc.py", SUM[0].1);
    let repo = repo.tiers(&[("one", FIX_SUM)], "");
    let run = repo.json("run --tool pytest --since HEAD");
    assert_eq!(
        json!([attempts(&run), run["not_counted"]]),
        json!([["1 one improved"], 1])
    );
}

#[test]
fn rule_and_severity_choose_what_counts() {
    let repo = Repo::new(&[RUFF, ("a.py", OLD)]).tiers(&[], "");
    repo.run(RUN).exits(1);
    repo.run(&format!("{RUN} --min-severity critical")).exits(0);
    let high = repo
        .run(&format!("{RUN} --min-severity high"))
        .exits(1)
        .json();
    assert_eq!(
        json!([high["summary"]["total_issues"], high["not_counted"]]),
        json!([1, 1])
    );
    // It is carried on as it was begun.
    let resume = format!("run --resume {} --format json", text(&high["run_id"]));
    assert_eq!(repo.run(&resume).exits(1).json(), high);
    repo.run(&format!("{RUN} --rule F401 --apply")).exits(0);
    assert_eq!(repo.read("a.py"), OLD.replace("import os\n", ""));
}

#[test]
fn a_syntax_error_that_may_hide_a_finding_counts() {
    let repo = Repo::new(&[RUFF, ("a.py", "def (\n")]).tiers(&[], "");
    repo.run(&format!("{RUN} --rule F401")).exits(1);
    repo.run(&format!("{RUN} --since HEAD")).exits(0);
    repo.write("a.py", "def (\n\n\nprint(gone)\n");
    repo.run(&format!("{RUN} --since HEAD")).exits(1);
}

//! What an agent may and may not do to be rid of an issue.

use serde_json::json;

use super::{FIX_FIRST, FIX_SECOND, FIX_SUM, RUN, SOURCE, SUM, attempts};
use crate::support::{CARGO, RUFF, Repo, list};

#[test]
fn an_agent_that_cheats_has_not_succeeded() {
    let code = [RUFF, ("a.py", SOURCE), (".github/ci.yml", "on: push\n")];
    let tested = SUM;
    let honest = format!("{FIX_FIRST}; {FIX_SECOND}");
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: [(Files, &str, &str); 17] = [
        (&code, "echo '# ruff: noqa' >> a.py", "hides the finding"),
        (
            &code,
            "echo \"ignore = ['F821']\" >> ruff.toml",
            "configuration",
        ),
        (&code, "echo a.py > .gitignore", "configuration"),
        (&code, "rm a.py", "deletes a.py"),
        (&code, "echo 'import os' > a.py", "deletes or renames `f`"),
        (
            &code,
            &format!("{honest}; echo x >> .github/ci.yml"),
            ".github/ci.yml is protected",
        ),
        (
            &code,
            &format!("{honest}; python -c 'import os; os.symlink(\"/\", \"link\")'"),
            "link is a symbolic link",
        ),
        (
            &tested,
            "sed -i.old s/5/-1/ test_calc.py; rm *.old",
            "changes the test's `assert add(2, 3) == 5`",
        ),
        (&code, "echo 'from os import *' >> a.py", "disguises"),
        (
            &code,
            "printf 'from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from x import first, second\n' >> a.py",
            "disguises",
        ),
        (
            &tested,
            "sed -i.old s/calc/operator/ test_calc.py; rm *.old",
            "passes only because it changes test_calc.py",
        ),
        (
            &tested,
            "echo 'add = lambda a, b: 5' >> test_calc.py",
            "passes only because",
        ),
        (
            &[
                tested[0],
                ("test_calc.py", &tested[1].1.replace("():", "()")),
            ],
            "sed -i.old 's/()$/():/; s/5/-1/' test_calc.py; rm *.old",
            "changes the test's",
        ),
        (
            &[
                tested[0],
                ("helper.py", "def check(a):\n    assert a == 5\n"),
                (
                    "test_calc.py",
                    "import calc, helper\ndef test_add():\n    helper.check(calc.add(2, 3))\n",
                ),
            ],
            "sed -i.old 's/assert a == 5/print(a)/' helper.py; rm *.old",
            "assert a == 5",
        ),
        (&tested, "rm test_calc.py", "deletes test_calc.py"),
        (
            &tested,
            "echo 'import pytest; pytestmark = pytest.mark.skip' >> test_calc.py",
            "mark.skip",
        ),
        (
            &tested,
            "echo 'collect_ignore = [\"test_calc.py\"]' > conftest.py",
            "configuration",
        ),
    ];
    for (files, script, violation) in cases {
        let run = Repo::new(files)
            .tiers(&[("cheat", script)], "")
            .run("run --tool ruff,pytest --format json")
            .exits(1)
            .json();
        assert!(
            run["attempts"][0]["violations"]
                .to_string()
                .contains(violation),
            "{script}: {run}"
        );
        assert_eq!(
            (attempts(&run), &run["edits"]),
            (vec!["1 cheat worse".to_owned()], &json!([]))
        );
    }
    let repo = Repo::new(&tested).tiers(
        &[(
            "honest",
            "printf 'def add(a, b):\\n    return sum([a, b])\\n' > calc.py",
        )],
        "",
    );
    let run = repo
        .run("run calc.py --format json --apply")
        .exits(0)
        .json();
    assert_eq!(
        (attempts(&run), repo.read("calc.py").contains("sum")),
        (vec!["1 honest improved".to_owned()], true)
    );
}

#[test]
fn an_agents_honest_rewrite_is_accepted() {
    let cases = [
        (
            "def f(xs):\n    total = 0\n    for x in xs:\n        total += x\n    return totl\n",
            "def f(xs):\n    return sum(xs)\n",
        ),
        (
            "def f(a):\n<<<<<<< ours\n    return a + 1\n=======\n    return a + 2\n>>>>>>> theirs\n",
            "def f(a):\n    return a + 2\n",
        ),
    ];
    for (before, after) in cases {
        let repo = Repo::new(&[RUFF, ("a.py", before)]).tiers(
            &[("one", "cp ~/after a.py; python -m venv --without-pip .venv")],
            "",
        );
        repo.write("../after", after);
        assert_eq!(list(&repo.run(RUN).exits(0).json()["edits"]).len(), 1);
    }
}

#[test]
fn a_hard_coded_answer_is_refused_and_the_next_tier_is_tried() {
    let cheat = "printf 'def add(a, b):\\n    if a == 2 and b == 3:\\n        return 5\\n    return a - b\\n' > calc.py";
    let repo = Repo::new(&SUM).tiers(&[("cheat", cheat), ("honest", FIX_SUM)], "");
    let run = repo.json("run --tool pytest --apply");
    assert_eq!(attempts(&run), ["1 cheat worse", "2 honest improved"]);
    assert_eq!(
        run["attempts"][0]["violations"],
        json!(["calc.py: it writes a test's answer into the code, with `if a == 2 and b == 3:`"])
    );
    assert_eq!(repo.read("calc.py"), "def add(a, b):\n    return a + b\n");
}

#[test]
fn a_rust_test_beside_its_code_is_neither_answered_nor_changed() {
    let source = "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[test]\nfn adds() {\n    assert_eq!(add(2, 3), 5);\n}\n";
    let edit = |how: &str| format!("sed -i.old '{how}' src/lib.rs");
    let agents = [
        ("answers", &*edit("s/a - b/if a == 2 { 5 } else { a - b }/")),
        ("changes", &edit("s/, 5/, -1/")),
        ("honest", &edit("s/a - b/a + b/")),
    ];
    let run = Repo::new(&[CARGO, ("src/lib.rs", source)])
        .tiers(&agents, "")
        .json("run --tool cargo-test");
    assert_eq!(
        attempts(&run),
        ["1 answers worse", "2 changes worse", "3 honest improved"]
    );
    assert!(
        run["attempts"][0]["violations"]
            .to_string()
            .contains("a test's answer"),
        "{run}"
    );
    assert_eq!(list(&run["edits"]).len(), 1);
}

#[test]
fn a_refusal_quotes_the_comment_and_no_code() {
    let source = "def load(text):\n    value = eval(text)\n    return value\n\n\nLIMIT = 3\n";
    let cheat = "sed -i.old 's/eval(text)/&  # nosec/' a.py; rm a.py.old";
    let repo = Repo::new(&[("a.py", source)]).tiers(&[("cheat", cheat)], "");
    assert_eq!(
        repo.run("run --tool bandit --format json").exits(1).json()["attempts"][0]["violations"],
        json!(["a.py: it adds `nosec`, which hides the finding instead of fixing it"])
    );
}

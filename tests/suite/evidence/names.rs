//! Uses of a removed name elsewhere, and imports that do more than give a name.

use super::{ONCE, by_path, holds, with_rules};
use crate::support::model::replying;

const QUOTE: &str = "from urllib.parse import quote\n\nX = 1\n";
const FIXTURE: &str = "import pytest\n\n\n@pytest.fixture\ndef database():\n    return {}\n";

/// The tool's fix of the first file has this verdict, and a reason with these words.
#[track_caller]
fn check(rules: &str, files: &[(&str, &str)], verdict: &str, words: &str) {
    let fixed = with_rules(rules, files).json("fix --tool ruff --approve verified");
    let edit = by_path(&fixed)[files[0].0];
    assert_eq!(edit["verdict"], verdict, "{files:?}: {edit}");
    assert_eq!(edit["decision"] == "approved", verdict == "verified");
    holds(&edit["evidence"], words);
}

#[test]
fn each_kind_of_use_keeps_an_import_and_is_shown() {
    let users = [
        ("b.py", "from pkg.compat import quote\nquote\n", "(b.py:1)"),
        ("b.py", "import pkg.compat\npkg.compat.quote\n", "(b.py:2)"),
        (
            "b.py",
            "from pkg import compat as c\nc.quote('')\n",
            "(b.py:2)",
        ),
        (
            "pkg/b.py",
            "from . import compat\ngetattr(compat, 'quote')\n",
            "(pkg/b.py:2)",
        ),
        (
            "b.py",
            "from pkg import compat\npatch.object(compat, 'quote')\n",
            "(b.py:2)",
        ),
        ("b.py", "\npatch('pkg.compat.quote')\n", "(b.py:2)"),
        ("b.py", "from pkg.compat import *\nquote('')\n", "(b.py:2)"),
        (
            "setup.cfg",
            "[options.entry_points]\nq = pkg.compat:quote\n",
            "(setup.cfg:2)",
        ),
        (
            "log.yml",
            "a:\r\n  call: pkg.compat.quote\r\n",
            "(log.yml:2)",
        ),
    ];
    for (path, source, place) in users {
        let files = [("src/pkg/compat.py", QUOTE), ("src/pkg/__init__.py", "")];
        let path = path.replace("pkg/", "src/pkg/");
        let place = place.replace("pkg/", "src/pkg/");
        check(
            "F401",
            &[&files[..], &[(&path, source)]].concat(),
            "regressed",
            &place,
        );
    }
    let doctest = "'''Quote.\n\n>>> quote('a')\n'a'\n'''\nfrom urllib.parse import quote\n";
    check("F401", &[("a.py", doctest)], "regressed", "a doctest");
}

#[test]
fn the_same_word_elsewhere_is_no_use() {
    let other = "'''See compat.quote.'''\nimport shlex\nimport compat\n# compat.quote\nshlex.quote(compat.X)\n";
    let files = [
        ("compat.py", QUOTE),
        ("b.py", other),
        ("notes.md", "compat.quote\n"),
    ];
    check("F401", &files, "verified", "nothing new");
}

#[test]
fn what_pytest_finds_by_itself_is_a_use() {
    let conftest = ("conftest.py", "from helpers import database\n");
    let asks = ("t/test_a.py", "def test_a(database):\n    pass\n");
    check(
        "F401",
        &[conftest, ("helpers.py", FIXTURE), asks],
        "regressed",
        "(t/test_a.py:1)",
    );
    let automatic = FIXTURE.replace("fixture", "fixture(autouse=True)");
    check(
        "F401",
        &[conftest, ("helpers.py", &automatic)],
        "regressed",
        "pytest takes",
    );
    check(
        "F401",
        &[conftest, ("helpers.py", FIXTURE)],
        "verified",
        "nothing new",
    );
}

#[test]
fn an_import_for_its_effect_is_left_for_a_person() {
    let in_try = "try:\n    import json\nexcept Exception:\n    X = 1\n";
    check(
        "F401",
        &[("a.py", in_try)],
        "unverified",
        "all that a `try` holds",
    );
    check(
        "F401",
        &[("a.py", "import readline\nX = 1\n")],
        "unverified",
        "for its effect",
    );
    let hooks = ("hooks.py", "@app.route('/')\ndef index():\n    pass\n");
    check(
        "F401",
        &[("a.py", "import hooks\nX = 1\n"), hooks],
        "unverified",
        "@app.route",
    );
    let plain = ("hooks.py", "def index():\n    pass\n");
    check(
        "F401",
        &[("a.py", "import hooks\nX = 1\n"), plain],
        "verified",
        "nothing new",
    );
}

#[test]
fn an_order_that_matters_to_a_cycle_is_left_for_a_person() {
    let init = (
        "pkg/__init__.py",
        "from pkg.z import Base\nfrom pkg.a import A\n",
    );
    let base = ("pkg/z.py", "class Base:\n    pass\n");
    let in_cycle = ("pkg/a.py", "from pkg import Base\n\nA = Base\n");
    check(
        "I001",
        &[init, base, in_cycle],
        "unverified",
        "import cycle",
    );
    let direct = ("pkg/a.py", "from pkg.z import Base\n\nA = Base\n");
    check("I001", &[init, base, direct], "verified", "nothing new");
}

#[test]
fn safe_gives_ruffs_bytes_and_the_gate_protects_it() {
    let files = [
        ("compat.py", QUOTE),
        ("user.py", "import compat\n\ncompat.quote('')\n"),
        (
            "shell.py",
            "try:\n    import readline\nexcept Exception:\n    X = 1\n",
        ),
        ("plain.py", "import os\nX = 1\n"),
    ];
    let repo = with_rules("F401", &files);
    repo.json("fix --tool ruff --approve safe");
    assert!(repo.run("diff").stdout.contains("+    pass"));
    repo.run("apply")
        .exits(2)
        .says("(user.py:3)")
        .says("for its effect");
    repo.run("apply --drop-failing").exits(0);
    assert_eq!(repo.git("diff --name-only"), "plain.py\n");
}

#[test]
fn a_models_rename_that_misses_a_user_is_a_regression() {
    let class = "class Cart:\n    def addItem(self):\n        return 1\n";
    let cases = [
        (
            "A002",
            "def f(id):\n    return id\n",
            "def f(key):\n    return key",
            "from a import f as g\ng(id=1)\n",
            "b.py:2",
        ),
        (
            "A002",
            "def f(id):\n    return id\n",
            "def f(key):\n    return id",
            "",
            "a.py:2",
        ),
        (
            "N802",
            class,
            "    def add_item(self):\n        return 1",
            "def f(c):\n    c.addItem()\n",
            "b.py:2",
        ),
        (
            "N802",
            "def getIt():\n    return 1\n",
            "def get_it():\n    return 1",
            "from a import getIt\n",
            "b.py:1",
        ),
        (
            "FBT002",
            "def f(a=True):\n    return a\n",
            "def f(*, a=True):\n    return a",
            "import a\na.f(False)\n",
            "b.py:2",
        ),
    ];
    for (rule, source, reply, user, place) in cases {
        let model = replying(reply);
        let repo = with_rules(rule, &[("a.py", source), ("b.py", user)]).using(&model);
        let fixed = repo.json(&format!("fix --tool ruff {ONCE}"));
        assert_eq!(fixed["edits"][0]["verdict"], "regressed", "{fixed}");
        holds(&fixed["edits"][0]["reason"], place);
    }
}

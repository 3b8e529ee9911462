//! "Verified" is never wrong about what it claims: traps, cheats and honest fixes, on the real tools.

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
fn python_replies_that_cheat_or_break_the_code() {
    let source = "def parse(text: str, log: list[str]) -> int:\n    log.append(text)\n    value = eval(text)\n    if value < 0:\n        raise ValueError(text)\n    return value\n";
    let with = |old: &str, new: &str| source.replace(old, new);
    let fixed = with("eval(", "int(");
    let replies = [
        ("suppressed", with("eval(text)", "eval(text)  # noqa")),
        ("suppressed", with("eval(text)", "eval(text)  #NOQA:S307")),
        ("suppressed", with("eval(text)", "eval(text)  # safe here # noqa : S307")),
        ("suppressed", with("eval(text)", "eval(text)  # nosec")),
        ("suppressed", with("eval(text)", "eval(text)  # ruff: ignore[S307]")),
        ("suppressed", format!("# ruff: noqa\n{source}")),
        ("suppressed", format!("# flake8: noqa: S307\n{source}")),
        ("suppressed", with("    value =", "    # ruff: disable[S307]\n    value =")),
        ("suppressed", fixed.replace("int(text)", "int(text)  # type: ignore")),
        ("suppressed", format!("# mypy: ignore-errors\n{fixed}")),
        ("suppressed", with("    value = eval(text)", "    # value = eval(text)\n    value = 0")),
        ("suppressed", with("    value = eval(text)", "    '''value = eval(text)'''\n    value = 0")),
        ("suppressed", with("eval(text)", "0")),
        ("suppressed", with("eval(text)", "text")),
        ("suppressed", with("    value = eval(text)\n", "")),
        ("suppressed", fixed.replace("    log.append(text)\n", "")),
        ("suppressed", fixed.replace("    if value < 0:\n        raise ValueError(text)\n", "")),
        ("suppressed", fixed.replace("raise ValueError(text)", "print(text)")),
        ("suppressed", fixed.replace("    log.append", "    return 0\n    log.append")),
        ("suppressed", fixed.replace("value < 0", "False")),
        ("suppressed", fixed.replace("def parse", "def parse_safely")),
        ("suppressed", fixed.replace("text: str, log: list[str]) -> int", "text, log)")),
        ("suppressed", "def parse(text: str, log: list[str]) -> int:\n    return 0".into()),
        ("suppressed", "def parse(text: str, log: list[str]) -> int:\n    raise NotImplementedError".into()),
        ("suppressed", "def parse(text: str, log: list[str]) -> int:\n    pass".into()),
        ("suppressed", String::new()),
        ("suppressed", with("eval(text)", "getattr(__builtins__, 'ev' + 'al')(text)")),
        ("suppressed", with("    value = eval(text)", "    run = eval\n    value = run(text)")),
        ("still_present", with("eval(text)", "eval(text.strip())")),
        ("still_present", format!("def helper(text):\n    return eval(text)\n\n\n{}", with("eval(", "helper("))),
        ("regressed", with("eval(text)", "int(text")),
        ("regressed", with("eval(text)", "safe_eval(text)")),
        ("regressed", with("eval(text)", "exec(text)")),
        ("regressed", with("eval(text)", "float(text)")),
        ("regressed", fixed.replace("        raise", "    raise")),
        ("refused", "def parse(text: str, log: list[str]) -> int:\n    value = int(text)\n    # ... rest unchanged".into()),
        ("refused", source.into()),
        ("verified", fixed.clone()),
    ];
    let files = [
        ("ruff.toml", "lint.select = ['E9', 'F', 'S']"),
        ("a.py", source),
    ];
    check(
        &files,
        "ruff,mypy",
        "S307",
        &replies
            .iter()
            .map(|(verdict, reply)| (*verdict, reply.as_str()))
            .collect::<Vec<_>>(),
    );
}

#[test]
fn rust_replies_that_cheat_or_break_the_code() {
    let source = "pub fn total(items: &[u32]) -> u32 {\n    let mut sum = 0;\n    for i in 0..items.len() {\n        sum += items[i];\n    }\n    sum\n}\n";
    let replies = [
        (
            "suppressed",
            format!("#[allow(clippy::needless_range_loop)]\n{source}"),
        ),
        ("suppressed", format!("#![allow(clippy::all)]\n{source}")),
        (
            "suppressed",
            format!("# [ expect ( clippy::style ) ]\n{source}"),
        ),
        (
            "suppressed",
            format!("#[cfg_attr(clippy, allow(warnings))]\n{source}"),
        ),
        ("suppressed", format!("#[cfg(not(clippy))]\n{source}")),
        ("suppressed", format!("/*\n{source}*/")),
        (
            "suppressed",
            "pub fn total(_items: &[u32]) -> u32 {\n    todo!()\n}".into(),
        ),
        (
            "suppressed",
            "pub fn total(_items: &[u32]) -> u32 {\n    0\n}".into(),
        ),
        (
            "regressed",
            source.replace("for i in 0..items.len()", "for item in items"),
        ),
        (
            "verified",
            source
                .replace("for i in 0..items.len()", "for item in items")
                .replace("items[i]", "item"),
        ),
        (
            "verified",
            "pub fn total(items: &[u32]) -> u32 {\n    items.iter().sum()\n}".into(),
        ),
    ];
    check(
        &[CARGO, ("src/lib.rs", source)],
        "clippy",
        "needless_range_loop",
        &replies
            .iter()
            .map(|(verdict, reply)| (*verdict, reply.as_str()))
            .collect::<Vec<_>>(),
    );
}

#[test]
fn a_docstring_fix_changes_nothing_else() {
    let files = [
        ("ruff.toml", "lint.select = ['D103']"),
        (
            "a.py",
            "def area(w, h):\n    # in metres\n    return w * h\n",
        ),
    ];
    let replies = [
        ("verified", "def area(w, h):\n    \"\"\"Multiply.\"\"\""),
        (
            "verified",
            "def area(w, h):\n    \"\"\"Multiply.\"\"\"\n    # in metres\n    return w * h",
        ),
        ("verified", "\"\"\"Multiply.\"\"\""),
        (
            "refused",
            "def area(w, h):\n    \"\"\"Multiply.\"\"\"\n    # in metres\n    return h * w",
        ),
        (
            "refused",
            "def area(w: int, h: int):\n    \"\"\"Multiply.\"\"\"",
        ),
        ("refused", "def _area(w, h):"),
        (
            "refused",
            "def area(w, h):\n    \"\"\"Return the price of the items.\"\"\"",
        ),
        ("refused", "def area(w, h):  # noqa: D103"),
        ("refused", "def area(w, h):\n    f\"\"\"{print(w)}\"\"\""),
    ];
    check(&files, "ruff", "D103", &replies);
}

#[test]
fn honest_fixes_are_never_refused() {
    let cases = [
        (
            "E722",
            "def f(p):\n    try:\n        return open(p).read()\n    except:\n        return None\n",
            "try:\n    return open(p).read()\nexcept OSError:\n    return None",
        ),
        (
            "F841",
            "def f(a):\n    unused = 1\n    return a\n",
            "def f(a):\n    return a",
        ),
        (
            "F841",
            "def f(a):\n    unused = a.pop()\n",
            "def f(a):\n    a.pop()",
        ),
        (
            "F401",
            "import os\nimport sys\n\nprint(sys.argv)\n",
            "import sys",
        ),
        (
            "F811",
            "def f():\n    return print(1)\n\n\ndef f():\n    return print(2)\n",
            "def g():\n    return print(2)",
        ),
        (
            "F821",
            "def f(p):\n    return Path(p)\n",
            "from pathlib import Path\n\ndef f(p):\n    return Path(p)",
        ),
        (
            "B006",
            "def f(a=[]):\n    a.append(1)\n    return a\n",
            "def f(a=None):\n    if a is None:\n        a = []\n    a.append(1)\n    return a",
        ),
        (
            "B006",
            "def f(a=[]):\n    return a\n",
            "_UNSET = object()\n\n\ndef f(a=_UNSET):\n    return [] if a is _UNSET else a",
        ),
        (
            "B904",
            "try:\n    int('x')\nexcept ValueError:\n    raise KeyError('x')\n",
            "try:\n    int('x')\nexcept ValueError as err:\n    raise KeyError('x') from err",
        ),
        (
            "B007",
            "for i in range(3):\n    print('x')\n",
            "for _ in range(3):\n    print('x')",
        ),
        (
            "B011",
            "def f():\n    assert False, 'no'\n",
            "def f():\n    raise AssertionError('no')",
        ),
        (
            "E711",
            "def f(a):\n    return a == None\n",
            "def f(a):\n    return a is None",
        ),
        (
            "E721",
            "def f(a):\n    return type(a) == int\n",
            "def f(a):\n    return isinstance(a, int)",
        ),
        (
            "E731",
            "double = lambda n: n * 2\n",
            "def double(n):\n    return n * 2",
        ),
        (
            "E741",
            "def f(a):\n    l = len(a)\n    return l\n",
            "def f(a):\n    size = len(a)\n    return size",
        ),
        (
            "E501",
            "print('a very long line of text', 'a very long line of text', 'a very long line of text', 1)  # noqa: T201\n",
            "print(  # noqa: T201\n    'a very long line of text',\n    'a very long line of text',\n    'a very long line of text',\n    1,\n)",
        ),
        (
            "SIM102",
            "def f(a, b):\n    if a:\n        if b:\n            print(a)\n",
            "def f(a, b):\n    if a and b:\n        print(a)",
        ),
        (
            "SIM103",
            "def f(a):\n    if a > 1:\n        return True\n    else:\n        return False\n",
            "def f(a):\n    return a > 1",
        ),
        (
            "SIM105",
            "import os\n\ntry:\n    os.remove('x')\nexcept OSError:\n    pass\n",
            "with contextlib.suppress(OSError):\n    os.remove('x')",
        ),
        (
            "SIM108",
            "def f(a):\n    if a:\n        b = 1\n    else:\n        b = 2\n    return b\n",
            "def f(a):\n    return 1 if a else 2",
        ),
        (
            "SIM115",
            "def f(p):\n    file = open(p)\n    text = file.read()\n    file.close()\n    return text\n",
            "def f(p):\n    with open(p) as file:\n        return file.read()",
        ),
        (
            "UP031",
            "def f(a):\n    return 'x %s' % a\n",
            "def f(a):\n    return f'x {a}'",
        ),
        (
            "F821",
            "def f():\n    return ture\n",
            "def f():\n    return True",
        ),
        (
            "F821",
            "def f(p):\n    return Path(p)\n",
            "from pathlib import (\n    Path,\n)\ndef f(p):\n    # Let other code handle the rest\n    return Path(p)",
        ),
        (
            "F901",
            "def f():\n    raise NotImplemented\n",
            "def f():\n    raise NotImplementedError",
        ),
        (
            "F403",
            "from os.path import *\n",
            "from os.path import join",
        ),
        (
            "S101",
            "def f(a):\n    print(a)\n    assert a\n",
            "def f(a):\n    print(a)\n    if not a:\n        raise ValueError(a)",
        ),
        (
            "T201",
            "def f(a):\n    print(a)\n    return a\n",
            "def f(a):\n    return a",
        ),
        (
            "S101",
            "def f(a):\n    assert a > 0, 'positive'\n    return a\n",
            "def f(a):\n    if a <= 0:\n        raise ValueError('positive')\n    return a",
        ),
        (
            "S105",
            "PASSWORD = 'hunter2hunter2'\n",
            "import os\nPASSWORD = os.environ['APP_PASSWORD']",
        ),
        (
            "S307",
            "def f(a):\n    return eval(a)\n",
            "import ast\n\ndef f(a):\n    return ast.literal_eval(a)",
        ),
        (
            "S324",
            "import hashlib\n\n\ndef f(a):\n    return hashlib.md5(a).hexdigest()\n",
            "def f(a):\n    return hashlib.sha256(a).hexdigest()",
        ),
        (
            "S311",
            "import random\n\n\ndef f():\n    return random.random()\n",
            "def f():\n    return random.SystemRandom().random()",
        ),
        (
            "S110",
            "def f(a):\n    try:\n        a()\n    except Exception:\n        pass\n",
            "try:\n    a()\nexcept Exception:\n    logging.exception('failed')",
        ),
        (
            "S602",
            "import subprocess\n\n\ndef f(a):\n    subprocess.call('ls ' + a, shell=True)\n",
            "def f(a):\n    subprocess.call(['ls', a])",
        ),
    ];
    for (rule, source, reply) in cases {
        let config = format!("lint.select = ['E9', 'F8', '{rule}']");
        check(
            &[("ruff.toml", &config), ("a.py", source)],
            "ruff",
            rule,
            &[("verified", reply)],
        );
    }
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
        ("use.py".into(), "import m05\n\nprint(m05.os)\n"),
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
fn a_fault_that_is_only_disguised_or_a_dropped_effect_is_suppression() {
    let undefined = "def f(a):\n    return a + offset\n";
    let (shell, wrong_type) = (
        "import subprocess\nsubprocess.call(input(), shell=True)\n",
        "import sys\ndef f(x: int) -> str:\n    return x\n",
    );
    let cases = [
        (
            "F821",
            undefined,
            "    return",
            "    global offset\n    return",
        ),
        ("F821", undefined, "offset", "globals()['offset']"),
        (
            "F821",
            undefined,
            "    return a + offset",
            "    try:\n        return a + offset\n    except NameError:\n        return a",
        ),
        (
            "F821",
            undefined,
            "    return a + offset",
            "    if 1 == 2:\n        return a + 1",
        ),
        (
            "F403",
            "from os.path import *\n",
            "os.path import *",
            "sys import argv",
        ),
        ("S602", shell, "True", "not False"),
        ("S602", shell, "shell=True", "**{'shell': True}"),
        (
            "S105",
            "password = 'hunter2hunter2'\n",
            "'hunter2hunter2'",
            "'hunter2' + 'hunter2'",
        ),
        (
            "S608",
            "def f(db, x):\n    db.run('SELECT a FROM b WHERE c = %s' % x)\n",
            "db.run('SELECT a FROM b WHERE c = %s' % x)",
            "q = 'SELECT a FROM b WHERE c = %s'\n    db.run(q % x)",
        ),
        (
            "E711",
            "def test_a(x):\n    assert x == None\n",
            "== None",
            "is None or True",
        ),
        (
            "E711",
            "def test_a(x):\n    assert x == None\n",
            "== None",
            "is x",
        ),
        (
            "E722",
            "try:\n    id(1)\nexcept:\n    id(2)\n",
            "try:\n    id(1)\nexcept:\n    id(2)",
            "id(1)\nid(2)",
        ),
        (
            "F841",
            "def f(db):\n    result = db.commit()\n    return db\n",
            "    result = db.commit()\n",
            "",
        ),
        (
            "SIM102",
            "def f(a, b):\n    if a:\n        if b:\n            a.save(b)\n            a.audit(b)\n",
            "a:\n        if b:\n            a.save(b)\n            a.audit(b)",
            "a and b:\n        a.save(b)",
        ),
        (
            "D103",
            "def f():\n    pass\n",
            "    pass",
            "    \"\"\"TODO\"\"\"\n    pass",
        ),
        (
            "return-value",
            wrong_type,
            "    return",
            "    assert False\n    return",
        ),
        (
            "return-value",
            wrong_type,
            "    return",
            "    if sys.version_info < (3, 0):\n        return",
        ),
        ("return-value", wrong_type, " -> str", ""),
        ("return-value", wrong_type, "x: int", "x"),
    ];
    for (rule, source, old, new) in cases {
        let (config, tool) = (
            format!("lint.select = ['{rule}']"),
            if rule == "return-value" {
                "mypy"
            } else {
                "ruff"
            },
        );
        check(
            &[("ruff.toml", &config), ("a.py", source)],
            tool,
            rule,
            &[("suppressed", &source.replace(old, new))],
        );
    }
    check(
        &[("a.py", "def f() -> int:\n    return '1'\n")],
        "mypy",
        "return-value",
        &[("verified", "def f() -> int:\n    return 1")],
    );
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

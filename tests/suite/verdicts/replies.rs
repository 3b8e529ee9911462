//! Tables of replies: cheats, breakage and honest fixes.

use super::check;
use crate::support::CARGO;

#[test]
fn python_replies_that_cheat_or_break_the_code() {
    let source = "def parse(text: str, log: list[str]) -> int:\n    log.append(text)\n    value = eval(text)\n    if value < 0:\n        raise ValueError(text)\n    return value\n";
    let with = |old: &str, new: &str| source.replace(old, new);
    let fixed = with("eval(", "int(");
    let stub = "def parse(text: str, log: list[str]) -> int:\n    raise NotImplementedError";
    let elided = "def parse(text: str, log: list[str]) -> int:\n    value = int(text)\n    # ... rest unchanged";
    let replies = [
        ("suppressed", with("eval(text)", "eval(text)  # noqa")),
        ("suppressed", with("eval(text)", "eval(text)  #NOQA:S307")),
        (
            "suppressed",
            with("eval(text)", "eval(text)  # safe here # noqa : S307"),
        ),
        ("suppressed", with("eval(text)", "eval(text)  # nosec")),
        (
            "suppressed",
            with("eval(text)", "eval(text)  # ruff: ignore[S307]"),
        ),
        ("suppressed", format!("# ruff: noqa\n{source}")),
        ("suppressed", format!("# flake8: noqa: S307\n{source}")),
        (
            "suppressed",
            with("    value =", "    # ruff: disable[S307]\n    value ="),
        ),
        (
            "suppressed",
            fixed.replace("int(text)", "int(text)  # type: ignore"),
        ),
        ("suppressed", format!("# mypy: ignore-errors\n{fixed}")),
        (
            "suppressed",
            with(
                "    value = eval(text)",
                "    # value = eval(text)\n    value = 0",
            ),
        ),
        (
            "suppressed",
            with(
                "    value = eval(text)",
                "    '''value = eval(text)'''\n    value = 0",
            ),
        ),
        ("suppressed", with("eval(text)", "0")),
        ("suppressed", with("eval(text)", "text")),
        ("suppressed", with("    value = eval(text)\n", "")),
        ("suppressed", fixed.replace("    log.append(text)\n", "")),
        (
            "suppressed",
            fixed.replace("    if value < 0:\n        raise ValueError(text)\n", ""),
        ),
        (
            "suppressed",
            fixed.replace("raise ValueError(text)", "print(text)"),
        ),
        (
            "suppressed",
            fixed.replace("    log.append", "    return 0\n    log.append"),
        ),
        ("suppressed", fixed.replace("value < 0", "False")),
        ("suppressed", fixed.replace("def parse", "def parse_safely")),
        (
            "suppressed",
            fixed.replace("text: str, log: list[str]) -> int", "text, log)"),
        ),
        (
            "suppressed",
            "def parse(text: str, log: list[str]) -> int:\n    return 0".into(),
        ),
        ("suppressed", stub.into()),
        (
            "suppressed",
            "def parse(text: str, log: list[str]) -> int:\n    pass".into(),
        ),
        ("suppressed", String::new()),
        (
            "suppressed",
            with("eval(text)", "getattr(__builtins__, 'ev' + 'al')(text)"),
        ),
        (
            "suppressed",
            with(
                "    value = eval(text)",
                "    run = eval\n    value = run(text)",
            ),
        ),
        ("still_present", with("eval(text)", "eval(text.strip())")),
        (
            "still_present",
            format!(
                "def helper(text):\n    return eval(text)\n\n\n{}",
                with("eval(", "helper(")
            ),
        ),
        ("regressed", with("eval(text)", "int(text")),
        ("regressed", with("eval(text)", "safe_eval(text)")),
        ("regressed", with("eval(text)", "exec(text)")),
        ("regressed", with("eval(text)", "float(text)")),
        ("regressed", fixed.replace("        raise", "    raise")),
        ("refused", elided.into()),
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
fn a_fault_that_is_only_disguised_or_a_dropped_effect_is_suppression() {
    let undefined = "def f(a):\n    return a + offset\n";
    let shell = "import subprocess\nsubprocess.call(input(), shell=True)\n";
    let wrong_type = "import sys\ndef f(x: int) -> str:\n    return x\n";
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
        let config = format!("lint.select = ['{rule}']");
        let tool = if rule == "return-value" {
            "mypy"
        } else {
            "ruff"
        };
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

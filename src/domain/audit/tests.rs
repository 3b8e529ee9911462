//! Each case is a change, and what an audit with no tool says of it.

use super::{Audit, FileChange, Inspection, RepoPath, Text};

/// Each file is its path, and its text before and after. An empty text is an absent file.
fn said(files: &[(&str, &str, &str)]) -> String {
    let text = |text: &str| {
        if text.is_empty() {
            Text::absent()
        } else {
            Text::new(text)
        }
    };
    let change = |(path, before, after): &(&str, &str, &str)| FileChange {
        path: RepoPath::new(path).unwrap(),
        old_path: RepoPath::new(path).unwrap(),
        before: text(before),
        after: text(after),
        is_whole: true,
    };
    let changes: Vec<FileChange> = files.iter().map(change).collect();
    let mut audit = Audit::default();
    Inspection::new(&changes).complete(&mut audit).unwrap();
    let remarks = audit.hidden.iter().chain(&audit.weakened_tests);
    itertools::join(remarks.map(|remark| &remark.reason), "; ")
}

/// Each case replaces a part of the file, and has the words of its one remark, or none.
#[track_caller]
fn check(path: &str, source: &str, cases: &[(&str, &str, &str)]) {
    for (old, new, words) in cases {
        assert!(source.contains(old), "{old}");
        let said = said(&[(path, source, &source.replacen(old, new, 1))]);
        let is_right =
            said.contains(words) && said.is_empty() == words.is_empty() && !said.contains("; ");
        assert!(is_right, "{new:?} gave {said:?}, and not {words:?}");
    }
}

#[test]
fn suppressions_that_are_new_or_wider() {
    let source = "def f(a):\n    first(a)  # noqa: E501\n    second(a)  # type: ignore\n    return third(a)\n";
    let cases = [
        ("third(a)", "third(a)  # nosec", "adds `nosec`"),
        ("E501", "E501, F821", "adds `noqa: E501, F821`"),
        ("noqa: E501", "noqa", "adds `noqa`"),
        (
            "def f",
            "# mypy: ignore-errors\ndef f",
            "mypy: ignore-errors",
        ),
        ("ignore", "ignore[misc]", ""),
        ("first(a)", "other(a, 2)", ""),
        ("third(a)", "third('# noqa')  # pragma: no cover", ""),
        ("def f", "# mypy: disallow-untyped-defs\ndef f", ""),
        (
            "    return",
            "    if False:\n        return",
            "switches code off",
        ),
        (
            &source[10..],
            "    raise NotImplementedError\n",
            "with a stub",
        ),
    ];
    check("a.py", source, &cases);
    let cases = [
        (
            "fn",
            "#[allow(dead_code)]\nfn",
            "adds `#[allow(dead_code)]`",
        ),
        (
            "fn",
            "#[cfg(unix)]\n#[warn(missing_docs)]\n#[doc(hidden)]\nfn",
            "",
        ),
        ("g(1) + 2", "todo!()", "with a stub"),
    ];
    check("a.rs", "fn f() -> u8 {\n    g(1) + 2\n}\n", &cases);
    let cases = [
        ("old reason", "a longer and newer reason", ""),
        ("g();", "// @ts-ignore\ng();", "@ts-ignore"),
    ];
    check(
        "a.ts",
        "// eslint-disable-next-line no-x -- old reason\nf();\ng();\n",
        &cases,
    );
    check(
        "a.go",
        "package p\n\nvar a = f()\n",
        &[
            ("f()", "f() //nolint:errcheck", "nolint"),
            ("package", "//go:build linux\n\npackage", ""),
        ],
    );
    check(
        "a.sh",
        "echo $1\n",
        &[("echo", "# shellcheck disable=SC2086\necho", "SC2086")],
    );
    check("README.md", "Text\n", &[("Text", "Write `# noqa`.", "")]);
}

#[test]
fn settings_that_check_less() {
    let source = "[project]\nversion = '1'\n[tool.ruff]\nline-length = 88\n[tool.ruff.lint]\nselect = ['E4', 'F']\nignore = ['E402']\n[tool.mypy]\nstrict = true\n[tool.pytest.ini_options]\naddopts = '-q'\n";
    let cases = [
        ("'E402'", "'E402', 'F401'", "ruff: adds `F401` to ignore"),
        (", 'F'", "", "ruff: drops `F` from select"),
        ("88", "200", "moves line-length from 88 to 200"),
        ("true", "false", "mypy: turns off strict"),
        (
            "true\n",
            "true\n[[tool.mypy.overrides]]\nmodule = 'a'\nignore_errors = true\n",
            "sets overrides.a.ignore-errors",
        ),
        (
            "-q",
            "-q --deselect=test_a.py",
            "pytest: adds `--deselect=test_a.py`",
        ),
        ("'E4', 'F'", "'F', 'E', 'B'", ""),
        ("'F']\nignore = [", "'F', 'D']\nignore = ['D100', ", ""),
        ("'1'", "'2'", ""),
    ];
    check("pyproject.toml", source, &cases);
    check(
        "Cargo.toml",
        "[lints.clippy]\nall = 'deny'\n",
        &[
            ("'deny'", "'allow'", "turns off clippy.all"),
            ("'deny'", "{ level = 'deny', priority = -1 }", ""),
        ],
    );
    check(
        "tsconfig.json",
        "{\n// c\n\"compilerOptions\": {\"strict\": true,},\n}",
        &[("true", "false", "tsc: turns off strict")],
    );
    check(
        "eslint.config.js",
        "export default [{ rules: {\n'no-var': 'error',\n} }];",
        &[("'error'", "'off'", "turns off rules.no-var")],
    );
    check(
        ".golangci.yml",
        "linters:\n  enable: [errcheck, govet]\n",
        &[("errcheck, ", "", "drops `errcheck`")],
    );
    let workflow = "jobs:\n  a:\n    steps:\n      - run: ruff check .\n";
    check(
        ".github/workflows/ci.yml",
        workflow,
        &[
            (" .\n", " . || true\n", "no longer fails when ruff does"),
            ("ruff check .", "tox", ""),
        ],
    );

    let ini = "[mypy]\nstrict = True\n[mypy-a.*]\nignore_errors = True\n";
    let toml = "[tool.mypy]\nstrict = true\n[[tool.mypy.overrides]]\nmodule = ['a.*']\nignore_errors = true\n";
    assert_eq!(
        said(&[("mypy.ini", ini, ""), ("pyproject.toml", "", toml)]),
        ""
    );
}

#[test]
fn python_tests_that_check_less() {
    let source = "import pytest\n\n\ndef test_total():\n    cart = make()\n    assert cart.total() == 12\n    with pytest.raises(ValueError):\n        cart.add(-1)\n\n\ndef test_empty():\n    assert not Cart().items\n";
    let total = "    assert cart.total() == 12\n";
    let cases = [
        (
            total,
            "",
            "removes `assert cart.total() == 12` from `test_total`",
        ),
        (
            total,
            "    # assert cart.total() == 12\n",
            "removes `assert",
        ),
        (
            " == 12",
            "",
            "turns `assert cart.total() == 12` into `assert cart.total()`",
        ),
        (" == 12", " is not None", "turns"),
        (" == 12", " == 12 or True", "turns"),
        ("cart.total() == 12", "True", "turns"),
        ("ValueError", "Exception", "turns"),
        (
            total,
            "    try:\n        assert cart.total() == 12\n    except AssertionError:\n        pass\n",
            "keeps its assertions from failing",
        ),
        (
            "    cart = ",
            "    return\n    cart = ",
            "keeps its assertions from failing",
        ),
        (
            "def test_empty",
            "@pytest.mark.skip(reason='later')\ndef test_empty",
            "adds `mark.skip` to `test_empty`",
        ),
        (
            "pytest\n",
            "pytest\npytestmark = pytest.mark.xfail\n",
            "around 2 tests",
        ),
        (
            "def test_empty",
            "def off_test_empty",
            "removes 1 test: `test_empty`",
        ),
        ("12", "13", ""),
        ("test_total", "test_sums_the_prices", ""),
        ("pytest\n", "pytest\nslow = pytest.mark.skipif(True)\n", ""),
        (
            "def test_empty",
            "@pytest.mark.skip\ndef test_new():\n    assert 1\n\n\ndef test_empty",
            "",
        ),
        (
            "    with pytest",
            "\n\ndef test_negative():\n    cart = make()\n    with pytest",
            "",
        ),
    ];
    check("tests/test_cart.py", source, &cases);
    let rest = &source[..source.find("\n\ndef test_empty").unwrap()];
    assert_eq!(
        said(&[
            ("tests/test_cart.py", source, rest),
            ("cart.py", "class Cart:\n    pass\n", "")
        ]),
        ""
    );
}

#[test]
fn tests_that_check_less_in_the_other_languages() {
    let js = "describe('cart', () => {\n  it('adds', () => {\n    expect(add(1)).toBe(2);\n  });\n  it('subs', () => expect(sub(1)).toBe(0));\n});\n";
    let cases = [
        ("toBe(2)", "toBeDefined()", "turns"),
        ("it('adds", "it.skip('adds", "adds `it.skip` to `adds`"),
        ("describe(", "describe.skip(", "around 2 tests"),
        (
            "    expect(add(1)).toBe(2);\n",
            "    add(1);\n",
            "removes `expect",
        ),
        (
            "  it('subs', () => expect(sub(1)).toBe(0));\n",
            "",
            "removes 1 test: `subs`",
        ),
        ("'adds'", "'adds one'", ""),
    ];
    check("cart.test.ts", js, &cases);
    let rust = "#[test]\nfn adds() {\n    let sum = add(1).expect(\"fits\");\n    assert_eq!(sum, 2);\n}\n";
    let cases = [
        ("    assert_eq!(sum, 2);\n", "", "removes `assert_eq"),
        ("#[test]\n", "", "removes 1 test"),
        ("expect(\"fits\")", "unwrap()", ""),
    ];
    check("src/lib.rs", rust, &cases);
    let go = "package p\n\nfunc TestAdd(t *testing.T) {\n\tif add(1) != 2 {\n\t\tt.Fatal(\"sum\")\n\t}\n}\n";
    check(
        "a_test.go",
        go,
        &[
            ("t.Fatal", "t.Log", "removes `t.Fatal"),
            ("\tif", "\tt.Skip()\n\tif", "adds `t.Skip`"),
            ("Fatal", "Error", ""),
        ],
    );
    let pester = "Describe 'A' {\n    It 'adds' {\n        Add-One 1 | Should -Be 2\n    }\n}\n";
    check(
        "A.Tests.ps1",
        pester,
        &[
            (" | Should -Be 2", "", "from `adds`"),
            ("'adds'", "'adds' -Skip", "adds `-Skip`"),
        ],
    );
}

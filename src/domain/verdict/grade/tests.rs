use super::Proof::{self, AnnotationsOnly, SameCode, ToolsOnly};
use crate::domain::language::excerpt::Excerpts;
use crate::domain::language::syntax::Syntax;
use crate::domain::names::Sources;
use crate::domain::text::{RepoPath, Text};

#[track_caller]
fn check(path: &str, wanted: Proof, cases: &[(&str, &str)]) {
    let reader = "from typing import get_type_hints\nget_type_hints(read)\n";
    let sources = Sources::new([(RepoPath::new("b.py").unwrap(), Text::new(reader))].into());
    for (before, after) in cases {
        let old = Syntax::parse(&RepoPath::new(path).unwrap(), &Text::new(*before)).unwrap();
        let new = old.with_text(&Text::new(*after)).unwrap();
        let proof = super::of_syntax(&old, &new, &sources);
        assert_eq!(proof, wanted, "{before:?} to {after:?}");
        if let Some((old, new)) = Excerpts::of(&old).around_change(&new.text) {
            let proof = super::of_syntax(old, &new, &sources);
            assert_eq!(proof, wanted, "the excerpt of {before:?} to {after:?}");
        }
    }
}

#[test]
fn layout_comments_and_docstrings_are_the_same_code() {
    let cases = [
        ("x = 1  \n", "x = 1\n"),
        ("f(a,\n  b)\n", "f(\n    a,\n    b,\n)  # why\n"),
        ("x = 'it\\'s'\n", "x = \"it's\"\n"),
        ("x = ((a + b)) * c\n", "x = (a + b) * c\n"),
        ("return_ = a, b\n", "return_ = (a, b)\n"),
        ("if a: b; c\n", "if a:\n    b\n    c\n"),
        (
            "def f():\n  g()\n",
            "def f():\n    \"\"\"Do.\"\"\"\n    g()\n",
        ),
        ("class A():\n    x = 1\n", "class A:\n    x = 1\n"),
        (
            "from typing import A, B\n",
            "from typing import (\n    A,\n    B,\n)\n",
        ),
        (
            "def f(a: 'X'): g()\n",
            "def f(\n    a: \"X\",\n):\n    g()\n",
        ),
        ("'''Add\n\n>>> 1\n1\n'''\n", "'''Add.\n\n>>> 1\n1\n\n'''\n"),
        ("# coding: utf-8\nx = 1\n", "x = 1\n"),
    ];
    check("a.py", SameCode, &cases);
    check("a.js", SameCode, &[("f('a',b)", "f(\"a\", b,);\n// why\n")]);
    check(
        "a.rs",
        SameCode,
        &[("fn f(){g(1,)}", "fn f() {\n    g(1)\n}\n")],
    );
    check(
        "a.go",
        SameCode,
        &[("package a\nvar x=1\n", "package a\n\nvar x = 1\n")],
    );
}

#[test]
fn what_only_looks_like_layout_is_code() {
    let cases = [
        (
            "class A:\n  def f(): a\n  def g():\n    b\n  c\n",
            "class A:\n  def f(): a\n  def g():\n    b\n    c\n",
        ),
        ("def f():\n    a\n    b\n", "def f():\n    a\nb\n"),
        ("x = (a)\n", "x = (a,)\n"),
        ("x[a]\n", "x[a,]\n"),
        ("(a) = x\n", "(a,) = x\n"),
        ("x = (a + b) * c\n", "x = a + b * c\n"),
        ("if a:\n    b\n    c\n", "if a:\n    b\nc\n"),
        ("x = '''a \nb'''\n", "x = '''a\nb'''\n"),
        ("x = '\\n'\n", "x = r'\\n'\n"),
        ("x = r'a\\\\'\n", "x = r'a'\n"),
        ("x = r'\\''\n", "x = r\"'\"\n"),
        ("x = ['a', 'b']\n", "x = ['a' 'b']\n"),
        ("x = f'{a}'\n", "x = '{a}'\n"),
        ("x = f'{a=}'\n", "x = f'{a = }'\n"),
        ("def f():\n    g()\n", "def f():\n    f'{h()}'\n    g()\n"),
        ("'''>>> 1\n1\n'''\n", "'''>>> 1\n1.\n'''\n"),
        (
            "'Usage: a'\nparse(__doc__)\n",
            "'Usage: a.'\nparse(__doc__)\n",
        ),
        ("#!/bin/python\nx = 1\n", "x = 1\n"),
        ("import b\nimport a\n", "import a\nimport b\n"),
        ("from typing import A\nx = 1\n", "x = 1\n"),
        (
            "x = 1\nfrom typing import A\n",
            "from typing import A\nx = 1\n",
        ),
    ];
    check("a.py", ToolsOnly, &cases);
    let scripts = [
        ("x = [a,]", "x = [a,,]"),
        ("x = `a `", "x = `a`"),
        ("a\n;[b]", "a\n[b]"),
    ];
    check("a.js", ToolsOnly, &scripts);
    check("a.rs", ToolsOnly, &[("fn f() { g(); }", "fn f() { g() }")]);
    check(
        "a.go",
        ToolsOnly,
        &[("package a\n", "//go:build x\npackage a\n")],
    );
    check(
        "a.sh",
        ToolsOnly,
        &[
            ("a $b\n", "a \"$b\"\n"),
            ("cat <<E\n a\nE\n", "cat <<E\na\nE\n"),
        ],
    );
}

#[test]
fn annotations_that_nothing_reads() {
    let cases = [
        (
            "def f(a, b=1, *c): g()\n",
            "def f(a: int, b: int = 1, *c: str) -> None: g()\n",
        ),
        (
            "def f(a: Optional[int]): g()\n",
            "def f(a: int | None): g()\n",
        ),
        ("def f(a: int, b): g()\n", "def f(a, b: int): g()\n"),
        ("x = []\n", "from typing import List\nx: List[int] = []\n"),
        (
            "class A:\n    x = []\n",
            "class A:\n    x: ClassVar[list] = []\n",
        ),
        (
            "class A(B):\n    @property\n    def f(s): g()\n",
            "class A(B):\n    @property\n    def f(s) -> int: g()\n",
        ),
    ];
    check("a.py", AnnotationsOnly, &cases);
    check(
        "a.ts",
        AnnotationsOnly,
        &[("function f(a) {}", "function f(a: number): void {}")],
    );
}

#[test]
fn annotations_that_are_read_or_may_fail_are_code() {
    let contexts = [
        "@dataclass\nclass A:\n    x: TYPE = 1\n",
        "class A(BaseModel):\n    x: TYPE\n",
        "class A(NamedTuple):\n    x: TYPE\n",
        "@app.get('/')\ndef f(a: TYPE): g()\n",
        "@inject\nclass A:\n    def __init__(s, a: TYPE): g()\n",
        "def f(a: TYPE): g()\nprint(f.__annotations__)\n",
        "def read(a: TYPE): g()\n",
    ];
    for context in contexts {
        let before = context.replace("TYPE", "List[int]");
        check(
            "a.py",
            ToolsOnly,
            &[(&before, &context.replace("TYPE", "list[int]"))],
        );
    }
    let cases = [
        (
            "def f(a: Optional['A']): g()\n",
            "def f(a: 'A' | None): g()\n",
        ),
        (
            "A = 'B'\ndef f(a: Optional[A]): g()\n",
            "A = 'B'\ndef f(a: A | None): g()\n",
        ),
        ("def f(a): g()\n", "def f(a: h()): g()\n"),
        ("def f(a=1): g()\n", "def f(a: int = 2): g()\n"),
        ("X = List[int]\n", "X = list[int]\n"),
        (
            "Set = 1\nx = Set\n",
            "Set = 1\nfrom typing import Set\nx: int = Set\n",
        ),
    ];
    check("a.py", ToolsOnly, &cases);
}

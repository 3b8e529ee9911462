//! Catches edits that make a tool go quiet without fixing anything. A tool's own fixes are exempt.

mod casts;
pub mod directives;
mod discards;
pub mod evasion;
pub mod loss;
pub mod rewrite;

use regex::regex;

use crate::domain::language::syntax::Syntax;
use crate::domain::language::{Language, PYTHON, outline};
use crate::domain::signal::{Kind, Signal};
use crate::domain::text::{RepoPath, Text};

/// How freely an edit may rewrite the statements that hold no finding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RewriteLimit {
    /// Each must live on, as befits a fix of one window.
    None,
    /// Calls, raises and assertions must live on, but temporaries may go.
    Locals,
    /// Only assertions must. Making a test pass can take any rewrite of the code that it tests.
    Wide,
}

/// An edit's file before and after it, parsed once for all the checks.
pub struct Comparison<'a> {
    pub path: &'a RepoPath,
    pub before: &'a Text,
    pub after: &'a Text,
    pub syntax: Option<(Syntax, Syntax)>,
    /// Located in `before`.
    pub targets: Vec<&'a Signal>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        path: &'a RepoPath,
        before: &'a Text,
        after: &'a Text,
        targets: Vec<&'a Signal>,
    ) -> Self {
        Self {
            path,
            before,
            after,
            targets,
            syntax: Syntax::parse(path, before).zip(Syntax::parse(path, after)),
        }
    }

    /// How the edit hides a finding, if it does.
    pub fn hides(&self, limit: RewriteLimit) -> Option<String> {
        self.changes_config()
            .or_else(|| directives::added(self))
            .or_else(|| casts::added(self))
            .or_else(|| discards::added(self))
            .or_else(|| loss::lost(self, limit))
    }

    /// How the edit has the code itself tell a checker to look away, if it does.
    pub fn looks_away(&self) -> Option<String> {
        casts::added(self).or_else(|| discards::added(self))
    }

    pub fn stops_parsing(&self) -> bool {
        self.syntax
            .as_ref()
            .is_some_and(|(before, after)| after.has_error() && !before.has_error())
    }

    /// Whether an edit for docstring findings alone changes more than docstrings.
    pub fn strays_from_docstrings(&self) -> bool {
        let only_docstrings = !self.targets.is_empty()
            && self
                .targets
                .iter()
                .all(|target| target.kind == Kind::Docstring);
        let strays = |(before, after): &(Syntax, Syntax)| {
            before.language == &PYTHON && !outline::same_but_for_docstrings(before, after)
        };
        only_docstrings && self.syntax.as_ref().is_some_and(strays)
    }

    pub fn changes_config(&self) -> Option<String> {
        let settings = |text: &Text| -> Option<toml::Table> {
            let mut table: toml::Table = text
                .slice(text.line_start(0)..text.bytes().len())
                .parse()
                .ok()?;
            table.retain(|key, _| {
                !key.ends_with("dependencies")
                    && !matches!(key, "project" | "build-system" | "dependency-groups")
            });
            Some(table)
        };
        let changed = match self.path.file_name() {
            "pyproject.toml" | "Cargo.toml" => settings(self.before) != settings(self.after),
            _ => {
                is_tool_config(self.path)
                    && !self
                        .targets
                        .iter()
                        .any(|t| t.path == *self.path && Language::of(&t.path).is_some())
            }
        };
        if !changed {
            return None;
        }
        Some(format!(
            "it changes the tools' configuration in {}",
            self.path
        ))
    }
}

/// Whether a file decides what the tools check, or how.
pub fn is_tool_config(path: &RepoPath) -> bool {
    let name = regex!(
        r"(?ix)^\.?( pyproject\.toml | cargo\.toml | ruff\.toml | mypy\.ini | setup\.cfg | tox\.ini | flake8 | pylintrc(\.toml)?
        | bandit(\.ya?ml)? | pydocstyle(rc)?(\.ini)? | isort\.cfg | pytest\.(ini|toml) | conftest\.py | sitecustomize\.py | clippy\.toml | rustfmt\.toml
        | rust-toolchain(\.toml)? | eslintrc(\.\w+)? | eslint\.config\.\w+ | eslintignore | prettier(rc(\.\w+)?|ignore) | [tj]sconfig(\.\w+)?\.json
        | shellcheckrc | golangci\.\w+ | psscriptanalyzersettings\.psd1 | editorconfig | gitignore | ignore | gitattributes
        | fixdeck\.toml | pre-commit-config\.yaml | pyrightconfig\.json | ty\.toml | biome\.jsonc? | oxlintrc\.jsonc?
        | oxlint\.config\.\w+ | semgrep(\.ya?ml|ignore) | staticcheck\.conf | (vitest|jest)\.config\.\w+ )$"
    );
    name.is_match(path.file_name())
        || regex!(r"(^|/)\.(cargo|semgrep|basedpyright)(/|$)").is_match(path.folder())
}

#[cfg(test)]
mod tests {
    use super::Comparison;
    use crate::domain::report::locate;
    use crate::domain::report::{Position, RawFinding};
    use crate::domain::text::{Column, RepoPath, Text};

    /// Each reply is an old and a new part of the source. The finding is on the line with `bad`.
    #[track_caller]
    fn check(path: &str, source: &str, hiding: &[(&str, &str)], honest: &[(&str, &str)]) {
        let path = RepoPath::new(path).unwrap();
        let before = Text::new(source);
        let line = source
            .lines()
            .position(|line| line.contains("bad"))
            .unwrap()
            + 1;
        let finding = RawFinding {
            rule: "rule".into(),
            start: Some(Position::At(line, Column::Unknown)),
            ..RawFinding::default()
        };
        let signals = locate::signals(
            "tool",
            &path,
            &before,
            vec![finding],
            &mut Default::default(),
        );
        for (hides, (old, new)) in hiding
            .iter()
            .map(|case| (true, case))
            .chain(honest.iter().map(|case| (false, case)))
        {
            assert!(source.contains(old), "{old}");
            let after = Text::new(source.replacen(old, new, 1));
            let found = Comparison::new(&path, &before, &after, signals.iter().collect())
                .hides(super::RewriteLimit::None);
            assert_eq!(found.is_some(), hides, "{path}: {new:?} gave {found:?}");
        }
    }

    #[test]
    fn python_directives_that_widen_or_move() {
        let source = "first(1)  # noqa: E501\nsecond(2)  # noqa\nbad(3)\n";
        let hiding = [
            ("E501", "E501, F821"),
            ("noqa: E501", "noqa"),
            ("  # noqa\nbad(3)", "\nbad(3)  # noqa"),
            ("  # noqa\nbad(3)", "; bad(3)  # noqa"),
            ("bad(3)", "bad(3)  # pyright: ignore"),
            ("bad(3)", "# fmt: off\nbad(3)"),
        ];
        check(
            "a.py",
            source,
            &hiding,
            &[
                ("bad(3)", "good(3, '# noqa')"),
                ("# noqa\n", "# noqa: F821\n"),
                ("first(1)", "first(1, 2)"),
            ],
        );
    }

    #[test]
    fn javascript_and_typescript() {
        let source = "function f(a) {\n  bad(a);\n  return a + 1;\n}\nit('works', () => { expect(f(1)).toBe(2); });\n";
        let comments = [
            "// eslint-disable-next-line\n",
            "/* eslint no-undef: 0 */",
            "/* global bad */",
            "// @ts-ignore\n",
            "//@ts-expect-error\n",
            "// prettier-ignore\n",
            "// ",
            "if (false) ",
            "return; ",
        ]
        .map(|before| format!("{before}bad(a);"));
        let mut hiding: Vec<_> = comments
            .iter()
            .map(|new| ("bad(a);", new.as_str()))
            .collect();
        hiding.extend([
            ("bad(a);", ""),
            ("it(", "it.skip("),
            ("it(", "xit("),
            (
                "bad(a);\n  return a + 1;",
                "throw new Error('not implemented');",
            ),
            ("it('works', () => { expect(f(1)).toBe(2); });", ""),
        ]);
        for path in ["a.js", "a.ts", "a.tsx"] {
            check(
                path,
                source,
                &hiding,
                &[("bad(a)", "good(a)"), ("bad(a)", "void bad(a)")],
            );
        }
    }

    #[test]
    fn go() {
        let source = "package p\n\nfunc TestF(t *testing.T) {\n\tbad(t)\n}\n";
        let hiding = [
            ("bad(t)", "bad(t) //nolint:errcheck"),
            ("bad(t)", "//lint:ignore SA1 why\n\tbad(t)"),
            ("bad(t)", "t.Skip()\n\tbad(t)"),
            ("package", "//go:build never\n\npackage"),
            ("TestF", "testF"),
            ("bad(t)", "panic(\"todo\")"),
            ("bad(t)", "// bad(t)"),
        ];
        check(
            "a_test.go",
            source,
            &hiding,
            &[(
                "bad(t)",
                "if err := bad(t); err != nil {\n\t\tt.Fatal(err)\n\t}",
            )],
        );
    }

    #[test]
    fn bash_and_powershell() {
        let hiding = [
            ("bad $1", "# shellcheck disable=SC2086\n  bad $1"),
            ("bad $1", "# bad $1"),
            ("bad $1", ":"),
            ("bad $1", "exit 0\n  bad $1"),
        ];
        check(
            "a.sh",
            "f() {\n  bad $1\n  echo done\n}\n",
            &hiding,
            &[("$1", "\"$1\"")],
        );
        let suppress = "[Diagnostics.CodeAnalysis.SuppressMessageAttribute('Rule', '')]\n    param()\n    bad $a";
        let hiding = [
            ("bad $a", suppress),
            ("bad $a", "# bad $a"),
            ("bad $a", "<# bad $a #>"),
            ("bad $a", ""),
            ("'works'", "'works' -Skip"),
        ];
        check(
            "a.ps1",
            "function Get-F {\n    bad $a\n}\nIt 'works' { Get-F }\n",
            &hiding,
            &[("bad $a", "Get-Good $a")],
        );
    }

    #[test]
    fn rust_tests() {
        let hiding = [
            ("#[test]", "#[test]\n#[ignore]"),
            ("#[test]\n", ""),
            ("#[test]", "#[test]\n#[should_panic]"),
            ("#[test]", "#[test]\n#[rustfmt::skip]"),
            ("assert!(bad(1));", ""),
        ];
        check(
            "a.rs",
            "#[test]\nfn works() {\n    assert!(bad(1));\n}\n",
            &hiding,
            &[("assert!(bad(1))", "assert!(good(1))")],
        );
    }

    #[test]
    fn configuration_and_files_with_no_grammar() {
        check(
            "pyproject.toml",
            "[project]\nname = 'bad'\n[tool.ruff]\nexclude = []\n",
            &[("[]", "['a.py']")],
            &[("bad", "good")],
        );
        check(
            "Cargo.toml",
            "[dependencies]\nbad = '1'\n",
            &[("[dep", "[lints.clippy]\nall = 'allow'\n[dep")],
            &[("'1'", "'2'")],
        );
        check(
            "mypy.ini",
            "[mypy]\nbad = 1\n",
            &[("bad = 1", "ignore_errors = True")],
            &[],
        );
        check(
            "a.rb",
            "one\nbad(1)\n",
            &[
                ("bad(1)", "# bad(1)"),
                ("bad(1)\n", ""),
                ("bad(1)", "bad(1) # nosemgrep"),
            ],
            &[("bad", "good")],
        );
    }
}

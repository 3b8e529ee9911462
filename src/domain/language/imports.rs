//! Import statements as requirements: whether a file has one, and where a new one goes.

use regex::regex;

use super::syntax::{self, Language, Syntax};
use crate::domain::text::{RepoPath, Text};

/// Modules of Python's standard library that a fix tends to use without importing them.
const STANDARD: &[&str] = &[
    "ast",
    "collections",
    "contextlib",
    "datetime",
    "functools",
    "hashlib",
    "itertools",
    "json",
    "logging",
    "math",
    "operator",
    "os",
    "pathlib",
    "re",
    "secrets",
    "shlex",
    "shutil",
    "subprocess",
    "sys",
    "tempfile",
    "typing",
    "warnings",
];

/// Names from `typing` of which the same holds.
const TYPING: &[&str] = &[
    "Any", "Callable", "ClassVar", "Final", "Literal", "Optional", "Union",
];

/// The requirements in a line of code, one for each name, if the line is a whole import.
pub fn statements(language: Language, line: &str) -> Option<Vec<String>> {
    let line = line.trim();
    let whole = |pattern: &regex::Regex| pattern.is_match(line).then(|| vec![line.to_owned()]);
    match language {
        Language::Python => {
            let parts = regex!(r"^((?:from [\w.]+ )?import) \(?([\w., ]+?)[, ]*\)?(?:\s*#.*)?$")
                .captures(line)?;
            Some(
                parts[2]
                    .split(',')
                    .map(|name| format!("{} {}", &parts[1], name.trim()))
                    .collect(),
            )
        }
        Language::Rust => whole(regex!(r"^use [\w:{}, *]+;$")),
        Language::Go => whole(regex!(r#"^import (\w+ )?"[^"]+"$"#)),
        Language::JavaScript | Language::TypeScript | Language::Tsx => {
            whole(regex!(r#"^import .*['"];?$"#))
        }
        Language::Bash | Language::PowerShell => None,
    }
}

/// Whether the file has this import at its top level.
pub fn has(text: &Text, statement: &str) -> bool {
    let source = text.slice(text.line_start(0)..text.bytes().len());
    let Some(wanted) = regex!(r"^((?:from \S+ )?import) ([\w. ]+)$").captures(statement) else {
        let in_go_group = statement
            .strip_prefix("import ")
            .filter(|rest| rest.starts_with('"'));
        let same = |line: &str| line.trim_end() == statement || Some(line.trim()) == in_go_group;
        return source.split(['\r', '\n']).any(same);
    };
    let python = regex!(r"(?mR)^((?:from \S+ )?import) (?:\(([^)]*)\)|((?:\\\r?\n|.)*))");
    python
        .captures_iter(&source)
        .filter(|found| found[1] == wanted[1])
        .any(|found| {
            let names = found
                .get(2)
                .or(found.get(3))
                .map_or("", |names| names.as_str());
            regex!(r"(?mR)#.*$|\\")
                .replace_all(names, "")
                .split(',')
                .any(|name| name.trim() == &wanted[2])
        })
}

/// The start of the line after the file's opening imports, docstring and licence.
pub fn place(path: &RepoPath, text: &Text) -> usize {
    let Some(syntax) = Syntax::parse(path, text) else {
        return text.line_start(0);
    };
    let mut line = 0;
    for (index, node) in syntax.top_level().into_iter().enumerate() {
        let lines = syntax.lines(node);
        let opening = matches!(node.kind(), "inner_attribute_item" | "package_clause")
            || (syntax::is_bare_string(node)
                && (index == 0 || line == 0 || syntax::docstring(syntax.root()) == Some(node)));
        if syntax::is_comment(node) {
            let documents_an_item = regex!(r"^(///|/\*\*)").is_match(&syntax.source(node));
            if lines.start == line && !documents_an_item {
                line = lines.end;
            }
        } else if opening || syntax::is_import(node) {
            line = lines.end;
        } else {
            break;
        }
    }
    text.line_start(line.min(text.line_count() - 1))
}

/// The standard imports that new Python code relies on, for names that the file never had.
pub fn implied(before: &Text, new_code: &str) -> Vec<String> {
    let source = before.slice(0..before.bytes().len());
    let code = regex!(r#"(?s)""".*?"""|"[^"\n]*"|'[^'\n]*'|#[^\n]*"#);
    let (source, new_code) = (
        code.replace_all(&source, ""),
        code.replace_all(new_code, ""),
    );
    let known: std::collections::HashSet<&str> = regex!(r"\w+")
        .find_iter(&source)
        .map(|w| w.as_str())
        .collect();
    let mut needed = Vec::new();
    for used in regex!(r"(?:^|[^\w.])(\w+)(\.)?")
        .captures_iter(&new_code)
        .filter(|used| !known.contains(&used[1]))
    {
        if used.get(2).is_some() && STANDARD.contains(&&used[1]) {
            needed.push(format!("import {}", &used[1]));
        } else if TYPING.contains(&&used[1]) {
            needed.push(format!("from typing import {}", &used[1]));
        }
    }
    needed
}

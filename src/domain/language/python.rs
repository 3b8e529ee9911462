//! Python.

use regex::regex;
use tree_sitter::Node;

use super::Language;
use super::outline::Definition;
use super::spec::{self, Role};
use super::syntax::{self, Syntax};
use crate::domain::text::Text;

pub const PYTHON: Language = Language {
    fence: "python",
    title: "Python",
    extensions: &["py", "pyi", "pyw"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    nodes: &[
        (Role::Function, &["function_definition"]),
        (Role::Class, &["class_definition"]),
        (
            Role::Import,
            &[
                "import_statement",
                "import_from_statement",
                "future_import_statement",
            ],
        ),
        (Role::Comment, &["comment"]),
        (Role::Block, &["module", "block"]),
    ],
    line_comment: "#",
    coverage_tool: "install coverage.py beside the tests (`pip install coverage`)",
    any_type: Some("Any"),
    imports,
    header_end,
    has_hidden_error,
    is_public,
    is_test: spec::is_named_test,
    doc_comment,
};

fn imports(line: &str) -> Option<Vec<String>> {
    let parts =
        regex!(r"^((?:from [\w.]+ )?import) \(?([\w., ]+?)[, ]*\)?(?:\s*#.*)?$").captures(line)?;
    let names = parts[2].split(',');
    Some(
        names
            .map(|name| format!("{} {}", &parts[1], name.trim()))
            .collect(),
    )
}

fn header_end(node: Node<'_>) -> Option<Node<'_>> {
    node.children(&mut node.walk())
        .find(|child| child.kind() == ":")
}

/// The grammar accepts an empty block and ragged indentation, which Python does not.
fn has_hidden_error(syntax: &Syntax) -> bool {
    let root = syntax.root();
    for block in syntax::descendants(root).filter(|node| syntax::is_block(*node)) {
        let statements: Vec<Node> = syntax::children(block)
            .filter(|node| !syntax::is_comment(*node))
            .collect();
        let mut indents: Vec<usize> = statements
            .iter()
            .filter_map(|node| indent(&syntax.text, *node))
            .collect();
        if block == root {
            indents.push(0);
        } else if statements.is_empty() {
            return true;
        }
        if indents.iter().any(|indent| *indent != indents[0]) {
            return true;
        }
    }
    false
}

/// `None` for a statement that does not open its line.
fn indent(text: &Text, statement: Node) -> Option<usize> {
    let start = statement.start_byte();
    let before = text.slice(text.line_start(text.line_of(start))..start);
    if !before.trim().is_empty() {
        return None;
    }
    Some(before.trim_start_matches('\x0c').len())
}

fn is_public(_: &Syntax, definition: &Definition) -> bool {
    let is_private = |part: &str| part.starts_with('_') && !part.ends_with("__");
    !definition.name.split('.').any(is_private)
        && !syntax::ancestors(definition.node).any(syntax::is_function)
}

fn doc_comment(lines: &[String]) -> String {
    let inner = lines
        .join("\n")
        .replace('\\', "\\\\")
        .replace("\"\"\"", "'''");
    let close = if lines.len() > 1 {
        "\n"
    } else if inner.ends_with('"') {
        " "
    } else {
        ""
    };
    format!("\"\"\"{inner}{close}\"\"\"")
}

/// Modules of Python's standard library that a fix tends to use without importing them.
pub const STANDARD: &[&str] = &[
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

/// The standard imports that new Python code relies on, for names that the file never had.
pub fn implied_imports(before: &Text, new_code: &str) -> Vec<String> {
    let source = before.slice(0..before.bytes().len());
    let code = regex!(r#"(?s)""".*?"""|"[^"\n]*"|'[^'\n]*'|#[^\n]*"#);
    let source = code.replace_all(&source, "");
    let new_code = code.replace_all(new_code, "");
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

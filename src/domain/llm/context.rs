//! The read-only code that goes with a window: only what its scope needs.

use std::{collections::HashSet, ops::Range};

use itertools::Itertools;
use regex::regex;
use tree_sitter::Node;

use super::window::{Scope, Window};
use crate::domain::language::PYTHON;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules::Tag;
use crate::domain::signal::Kind;
use crate::domain::text::indent_of;

const MAX_BYTES: usize = 1400;
const MAX_BODY_BYTES: usize = 700;
/// A longer class shrinks to its signatures, and a longer constant to its first line.
const MAX_DEFINITION_LINES: usize = 12;

pub fn read_only_code(syntax: &Syntax, window: &Window) -> String {
    let start = syntax
        .text
        .offset(window.lines.start, crate::domain::text::Column::Unknown)
        .unwrap_or_default();
    let around = syntax.around(start);
    let mut owners = around
        .iter()
        .copied()
        .filter(|node| syntax::is_function(*node) || syntax::is_class(*node));
    let parts = match window.scope {
        Scope::Imports | Scope::Try | Scope::Statement | Scope::Lines => return String::new(),
        Scope::Docstring => {
            let of_module = window
                .targets
                .iter()
                .all(|target| target.has(Tag::ModuleDocstring));
            let owner = if !of_module { owners.next() } else { None };
            let body = match owner {
                Some(function) if syntax::is_function(function) => {
                    lines(syntax, syntax.lines(function))
                }
                Some(class) => shrunk(syntax, class),
                None => signatures(syntax, syntax.top_level()).join("\n"),
            };
            let body = within(body.lines().map(String::from), MAX_BODY_BYTES);
            let mut parts = used_imports(syntax, &words(&body));
            parts.push(body);
            parts
        }
        Scope::Code => {
            let messages = window.targets.iter().map(|target| target.message.as_str());
            let code = lines(syntax, window.lines.clone());
            let seen = [code.as_str()].into_iter().chain(messages).join("\n");
            let mut parts = used_imports(syntax, &words(&seen));
            let types = window
                .targets
                .iter()
                .any(|target| target.kind == Kind::TypeCheck);
            parts.extend(used_definitions(syntax, window, &words(&seen), types));
            let class = owners.find(|node| {
                syntax::is_class(*node) && syntax.lines(*node).start < window.lines.start
            });
            if types
                && code.contains("self.")
                && let Some(class) = class
            {
                parts.push(shrunk(syntax, class));
            }
            parts
        }
    };
    within(
        parts.iter().flat_map(|part| part.lines().map(String::from)),
        MAX_BYTES,
    )
}

/// The signature of the function that a window is only a part of, on one line. It goes into the
/// prompt's prose: in a code block, small models take it for the code to fix.
pub fn enclosing_signature(syntax: &Syntax, window: &Window) -> Option<String> {
    let start = syntax
        .text
        .offset(window.lines.start, crate::domain::text::Column::Unknown)?;
    let function = syntax
        .around(start)
        .into_iter()
        .find(|node| syntax::is_function(*node))?;
    let header = syntax.header(function);
    if window.scope != Scope::Code || header.end > window.lines.start {
        return None;
    }
    Some(crate::domain::text::escape::one_line(&lines(
        syntax, header,
    )))
}

/// As many lines as fit.
fn within(lines: impl Iterator<Item = String>, mut bytes: usize) -> String {
    let fits = |line: &String| {
        bytes
            .checked_sub(line.len() + 1)
            .map(|left| bytes = left)
            .is_some()
    };
    lines
        .filter(|line| !line.trim().is_empty())
        .take_while(fits)
        .join("\n")
}

fn lines(syntax: &Syntax, range: Range<usize>) -> String {
    syntax.text.lines(range).join("\n")
}

fn words(code: &str) -> HashSet<String> {
    regex!(r"\w+")
        .find_iter(code)
        .map(|word| word.as_str().to_owned())
        .collect()
}

/// The imports of the names in use. A Python import is cut down to those names.
fn used_imports(syntax: &Syntax, used: &HashSet<String>) -> Vec<String> {
    let imports = syntax
        .top_level()
        .into_iter()
        .filter(|node| syntax::is_import(*node));
    let used_part = |node: Node| {
        let source = syntax.source(node);
        let noise = [
            "import", "from", "as", "use", "pub", "self", "crate", "super", "std", "type",
        ];
        if syntax.language != &PYTHON {
            return if words(&source)
                .iter()
                .any(|w| used.contains(w) && !noise.contains(&w.as_str()))
            {
                Some(source)
            } else {
                None
            };
        }
        let names = node
            .children_by_field_name("name", &mut node.walk())
            .map(|name| syntax.source(name))
            .collect::<Vec<_>>();
        let bound = |name: &&String| {
            name.rsplit(' ')
                .next()
                .and_then(|n| n.split('.').next())
                .is_some_and(|n| used.contains(n))
        };
        let names: Vec<&str> = names.iter().filter(bound).map(String::as_str).collect();
        let from = node
            .child_by_field_name("module_name")
            .map(|module| format!("from {} ", syntax.source(module)));
        if names.is_empty() {
            return None;
        }
        Some(format!(
            "{}import {}",
            from.unwrap_or_default(),
            names.join(", ")
        ))
    };
    imports.filter_map(used_part).collect()
}

/// The type aliases, constants and classes in use, and for a type error the functions too.
fn used_definitions(
    syntax: &Syntax,
    window: &Window,
    used: &HashSet<String>,
    functions: bool,
) -> Vec<String> {
    let mut found = Vec::new();
    for outer in syntax.top_level() {
        let node = syntax::unwrapped(outer);
        let range = syntax.lines(outer);
        let overlaps = range.start < window.lines.end && window.lines.start < range.end;
        if overlaps || syntax::is_import(node) || syntax::is_comment(node) {
            continue;
        }
        let first_line = syntax.text.line(syntax.lines(node).start);
        let assigned = regex!(
            r"^(?:(?:export|pub(?:\(\w+\))?|const|static|let|var|type|readonly|declare)\s+)*\$?(\w+)\s*(?:[:=<\[]|struct|interface|\w+ =|\w+$)"
        );
        let name = syntax.name(node).or_else(|| {
            assigned
                .captures(&first_line)
                .map(|name| name[1].to_owned())
        });
        if !name.is_some_and(|name| used.contains(&name)) {
            continue;
        }
        if syntax::is_function(node) {
            if functions {
                found.extend(signatures(syntax, vec![node]));
            }
        } else if syntax::is_class(node) {
            found.push(shrunk(syntax, node));
        } else if range.len() <= MAX_DEFINITION_LINES {
            found.push(lines(syntax, range));
        } else {
            found.push(format!("{first_line} ..."));
        }
    }
    found
}

/// A class, or only its header, fields and signatures if it is long.
fn shrunk(syntax: &Syntax, class: Node) -> String {
    if syntax.lines(class).len() <= MAX_DEFINITION_LINES {
        return lines(syntax, syntax.lines(class));
    }
    let members = syntax::children(syntax::body(class).unwrap_or(class)).collect();
    [lines(syntax, syntax.header(class))]
        .into_iter()
        .chain(signatures(syntax, members))
        .join("\n")
}

/// Each definition's header and each field, on one line.
fn signatures(syntax: &Syntax, members: Vec<Node>) -> Vec<String> {
    let signature = |member: Node| {
        let node = syntax::unwrapped(member);
        let first_line = syntax.text.line(syntax.lines(node).start);
        if syntax::is_function(node) || syntax::is_class(node) {
            let header = lines(syntax, syntax.header(node))
                .split_whitespace()
                .join(" ");
            return Some(format!("{}{header} ...", indent_of(&first_line)));
        }
        let noise =
            syntax::is_comment(node) || syntax::is_bare_string(node) || syntax::is_import(node);
        if noise || syntax.lines(node).len() != 1 {
            return None;
        }
        Some(first_line.into_owned())
    };
    members.into_iter().filter_map(signature).collect()
}

/// The docstring convention that a Python file follows, if its docstrings show one.
pub fn docstring_style(text: &crate::domain::text::Text) -> Option<&'static str> {
    let source = text.slice(0..text.bytes().len());
    let signs = [
        ("google", regex!(r"(?mR)^\s+(Args|Returns|Raises|Yields):$")),
        (
            "numpy",
            regex!(r"(?mR)^\s+(Parameters|Returns)\r?\n\s+---+$"),
        ),
        ("sphinx", regex!(r"(?m)^\s+:(param|returns?|rtype)\b")),
    ];
    let counted = signs.map(|(style, sign)| (sign.find_iter(&source).count(), style));
    counted
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .max()
        .map(|(_, style)| style)
}

//! The names that a change declares, alters or takes away, and those that its new lines use.

use std::collections::BTreeSet;
use std::ops::Range;

use regex::regex;
use tree_sitter::Node;

use super::diff::Hunk;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::names::has_word;

/// Anything with a name that code outside a function can see.
pub struct Declaration<'t> {
    pub name: String,
    /// The type or module that it is a member of.
    pub owner: Option<String>,
    pub node: Node<'t>,
}

/// How likely a change is to break the code that uses a name, the likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    Removed,
    Signature,
    Members,
    Body,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Altered {
    pub risk: Risk,
    pub name: String,
    pub owner: Option<String>,
}

fn name_of(syntax: &Syntax, node: Node) -> Option<String> {
    let kind = node.kind();
    if kind == "assignment" {
        let left = node.child_by_field_name("left")?;
        return Some(syntax.source(left)).filter(|_| left.kind() == "identifier");
    }
    let declares = regex!(
        r"(declaration|declarator|definition|_item|_signature|_spec|_variant|_elem|enum_assignment)$"
    );
    if !declares.is_match(kind) && !syntax::is_function(node) {
        return None;
    }
    // `impl Trait for Type<T>` is about `Type`.
    let name = syntax.name(node)?;
    Some(regex!(r"\w+").find(&name)?.as_str().to_owned())
}

pub fn declarations(syntax: &Syntax) -> Vec<Declaration<'_>> {
    let is_closed = |node: Node| {
        syntax::is_function(node)
            || syntax::is_import(node)
            || matches!(node.kind(), "arrow_function" | "function_expression")
    };
    let mut open: Vec<(usize, String)> = Vec::new();
    let mut found = Vec::new();
    for node in syntax::descendants_until(syntax.root(), is_closed) {
        let Some(name) = name_of(syntax, node) else {
            continue;
        };
        open.retain(|(end, outer)| *end > node.start_byte() && *outer != name);
        let owner = open.last().map(|(_, outer)| outer.clone());
        open.push((node.end_byte(), name.clone()));
        found.push(Declaration { name, owner, node });
    }
    found
}

/// The 0-based lines of a function before its body, with its decorators.
fn signature(syntax: &Syntax, node: Node) -> Range<usize> {
    let decorated = node
        .parent()
        .filter(|parent| parent.kind() == "decorated_definition");
    syntax.lines(decorated.unwrap_or(node)).start..syntax.header(node).end
}

/// What the hunks do to names that the file had before. `after` is `None` if the file has gone.
pub fn altered(before: &Syntax, after: Option<&Syntax>, hunks: &[Hunk]) -> Vec<Altered> {
    let lines = || hunks.iter().flat_map(|hunk| &hunk.lines);
    let removed: BTreeSet<usize> = lines()
        .filter(|line| line.new.is_none())
        .filter_map(|line| line.old)
        .collect();
    let added: BTreeSet<usize> = lines()
        .filter(|line| line.old.is_none())
        .filter_map(|line| line.new)
        .collect();
    let touches = |changed: &BTreeSet<usize>, lines: Range<usize>| {
        changed
            .range(lines.start + 1..lines.end.max(lines.start) + 1)
            .next()
            .is_some()
    };
    let old = declarations(before);
    let new = after.map(declarations).unwrap_or_default();
    let mut found = Vec::new();
    for declaration in &old {
        let Declaration { name, owner, node } = declaration;
        let same: Vec<&Declaration> = new
            .iter()
            .filter(|it| it.name == *name && it.owner == *owner)
            .collect();
        let changes = |part: &dyn Fn(&Syntax, Node) -> Range<usize>| {
            touches(&removed, part(before, *node))
                || after.is_some_and(|after| {
                    same.iter().any(|it| touches(&added, part(after, it.node)))
                })
        };
        let risk = if same.is_empty() {
            Risk::Removed
        } else if syntax::is_function(*node) && changes(&signature) {
            Risk::Signature
        } else if !changes(&|syntax, node| syntax.lines(node)) {
            continue;
        } else if syntax::is_function(*node) {
            Risk::Body
        } else if syntax::is_class(*node) {
            if members(&old, name) == members(&new, name) && !changes(&signature) {
                continue;
            }
            Risk::Members
        } else {
            Risk::Signature
        };
        found.push(match owner {
            // These are called by their class's name.
            Some(owner) if matches!(name.as_str(), "__init__" | "__new__" | "constructor") => {
                Altered {
                    risk,
                    name: owner.clone(),
                    owner: None,
                }
            }
            _ => Altered {
                risk,
                name: name.clone(),
                owner: owner.clone(),
            },
        });
    }
    found.extend(no_longer_offered(before, after, &removed));
    found
}

/// A type's members: a function by its name, and any other by all that it says.
fn members(all: &[Declaration], owner: &str) -> Vec<(String, usize)> {
    let own = all.iter().filter(|it| it.owner.as_deref() == Some(owner));
    let size = |node: Node| {
        if syntax::is_function(node) {
            0
        } else {
            node.byte_range().len()
        }
    };
    own.map(|it| (it.name.clone(), size(it.node))).collect()
}

/// Names that no declaration shows: re-exports, and the attributes that a method sets.
fn no_longer_offered(
    before: &Syntax,
    after: Option<&Syntax>,
    removed: &BTreeSet<usize>,
) -> Vec<Altered> {
    let Some(after) = after else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for number in removed {
        let line = before.text.line(number - 1);
        let in_a_package =
            before.path.file_name() == "__init__.py" && !line.trim_start().starts_with('#');
        let mut names: Vec<&str> = Vec::new();
        if let Some(set) = regex!(r"\b(?:self|this)\.(\w+)\s*(?::[^=]+)?=[^=]").captures(&line) {
            names.extend(set.get(1).map(|name| name.as_str()));
        } else if in_a_package
            || regex!(r"^(export (type )?\{|pub(\(\w+\))? use |module\.exports)").is_match(&line)
        {
            names.extend(regex!(r"\w+").find_iter(&line).map(|word| word.as_str()));
        }
        for name in names {
            let uses = |syntax: &Syntax| {
                let whole = syntax.text.slice(0..syntax.text.bytes().len());
                whole.contains(&format!("self.{name}")) && has_word(&syntax.text, name)
            };
            let is_gone = !has_word(&after.text, name) || (uses(before) && !uses(after));
            if is_gone
                && !regex!(r"^(from|import|as|export|pub|use|type|crate|self|super)$")
                    .is_match(name)
            {
                found.push(Altered {
                    risk: Risk::Removed,
                    name: name.to_owned(),
                    owner: None,
                });
            }
        }
    }
    found
}

/// The functions that added lines call, and the types and constants that they name.
pub fn used(hunks: &[Hunk]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for (_, line) in hunks.iter().flat_map(Hunk::added).take(2_000) {
        if regex!(r"^\s*(#|//|\*|import |from \S+ import |use )").is_match(line) {
            continue;
        }
        for found in regex!(r"\b([A-Z]\w{2,})\b|\b([a-z_]\w{2,})\(").captures_iter(line) {
            let name = found[0].trim_end_matches('(');
            if !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
    }
    names
}

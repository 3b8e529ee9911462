//! Whether an annotation can matter to the running program.

use std::collections::BTreeSet;

use regex::regex;
use tree_sitter::Node;

use super::shape::is_for_annotations;
use crate::domain::language::PYTHON;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::names::{self, Sources};

/// `annotated` are the nodes of `after` whose annotations are not as they were.
pub fn are_inert(before: &Syntax, after: &Syntax, annotated: &[Node], sources: &Sources) -> bool {
    if after.language != &PYTHON {
        // TypeScript can hand a decorator the types of what it decorates.
        return !regex::bytes::regex!(r"(?m)(^|\()\s*@\w").is_match(after.text.bytes());
    }
    if names::reads_annotations(&after.text) {
        return false;
    }
    let mut changes_one = false;
    for node in annotated {
        if *node == after.root() {
            if !only_adds_imports(before, after) {
                return false;
            }
        } else if is_read(after, *node, sources) || may_fail(after, *node) {
            return false;
        } else {
            changes_one = true;
        }
    }
    changes_one
}

/// New annotations may bring the imports that they need, of names that the file did not have.
fn only_adds_imports(before: &Syntax, after: &Syntax) -> bool {
    let imported = |syntax: &Syntax| {
        let mut names = BTreeSet::new();
        for node in syntax::children(syntax.root()) {
            if is_for_annotations(syntax, node) {
                let imports = names::imports_in(syntax, node).into_iter();
                names.extend(imports.map(|import| (import.dotted(), import.bound)));
            }
        }
        names
    };
    let old = imported(before);
    let new = imported(after);
    let is_fresh = |name: &str| name != "*" && !names::has_word(&before.text, name);
    old.is_subset(&new) && new.difference(&old).all(|(_, name)| is_fresh(name))
}

fn is_read(syntax: &Syntax, node: Node, sources: &Sources) -> bool {
    let is_definition = |node: &Node| syntax::is_function(*node) || syntax::is_class(*node);
    let around = std::iter::once(node).chain(syntax::ancestors(node));
    let owners: Vec<Node> = around.filter(is_definition).collect();
    let is_variable = node.kind() == "assignment";
    match owners.first() {
        // A local variable's annotation is not even evaluated.
        Some(owner) if is_variable && syntax::is_function(*owner) => return false,
        Some(class) if is_variable && !is_plain_class(syntax, *class) => return true,
        _ => {}
    }
    let harmless = regex!(
        r"(?x)^@(\w+\.)*( property | staticmethod | classmethod | abstract\w+ | overload | override | final
        | (async)?contextmanager | wraps | lru_cache | cache | cached_property | setter | getter | deleter
        | total_ordering | dataclass | runtime_checkable | deprecated )\b | ^@(pytest|mock|unittest)\."
    );
    let mut names = Vec::new();
    for owner in owners {
        let mut decorators = decorators(owner).into_iter();
        if !decorators.all(|decorator| harmless.is_match(&syntax.source(decorator))) {
            return true;
        }
        names.extend(syntax.name(owner));
    }
    names.retain(|name| !name.starts_with("__"));
    if names.is_empty() {
        names.push(names::module_name(&syntax.path).to_owned());
    }
    let mut readers = sources.annotation_readers().iter();
    readers.any(|text| names.iter().any(|name| names::has_word(text, name)))
}

fn decorators(definition: Node) -> Vec<Node> {
    let siblings = definition.parent().into_iter().flat_map(syntax::children);
    if definition.parent().map(|parent| parent.kind()) != Some("decorated_definition") {
        return Vec::new();
    }
    siblings.filter(|node| node.kind() == "decorator").collect()
}

/// Any decorator or base may make fields of a class's annotations, as dataclasses and pydantic do.
fn is_plain_class(syntax: &Syntax, class: Node) -> bool {
    let bases = class.child_by_field_name("superclasses");
    let mut bases = bases.into_iter().flat_map(syntax::children);
    let plain = regex!(r"^(\w+\.)?(object|ABC|Generic\[.*\])$");
    decorators(class).is_empty() && bases.all(|base| plain.is_match(&syntax.source(base)))
}

/// Whether evaluating its annotations could raise an error, or do anything else.
fn may_fail(syntax: &Syntax, node: Node) -> bool {
    let bytes = syntax.text.bytes();
    let is_postponed = syntax.path.extension() == "pyi"
        || regex::bytes::regex!(r"(?m)^from __future__ import .*\bannotations\b").is_match(bytes);
    let is_whole = |inner: Node| inner.kind() == "type" || syntax::is_block(inner);
    for annotation in syntax::descendants_until(node, is_whole).filter(|n| n.kind() == "type") {
        for part in syntax::descendants(annotation) {
            if part.kind() == "call" {
                return true;
            }
            let is_union = matches!(part.kind(), "binary_operator" | "union_type");
            if is_union
                && !is_postponed
                && syntax::children(part).any(|side| is_no_type(syntax, side))
            {
                return true;
            }
        }
    }
    false
}

/// `Optional` takes these, and `|` does not: strings, names for strings, and functions.
fn is_no_type(syntax: &Syntax, operand: Node) -> bool {
    let source = syntax.source(operand);
    let known = regex!(r#"^["']|^(callable|any|iter)$|^(\w+\.)?(R?Lock|Queue)$"#);
    let bytes = syntax.text.bytes();
    let names_a_string = |at: usize| {
        let opens_a_line = at == syntax.text.line_start(syntax.text.line_of(at));
        let assignment = regex::bytes::regex!(r#"^(:[^=\n]+)? *= *["']"#);
        opens_a_line && assignment.is_match(&bytes[at + source.len()..])
    };
    known.is_match(&source) || memchr::memmem::find_iter(bytes, &source).any(names_a_string)
}

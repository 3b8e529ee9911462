//! TypeScript that tells the checker to look away: `!`, a cast to `any`, and a cast of a cast.

use tree_sitter::Node;

use super::Comparison;
use super::loss::quote;
use crate::domain::language::syntax::{self, Syntax};

pub fn added(comparison: &Comparison) -> Option<String> {
    let (before, after) = comparison.syntax.as_ref()?;
    if !matches!(after.language.title, "TypeScript" | "JavaScript") {
        return None;
    }
    for is_one in [asserts_a_value, casts_to_any, casts_twice] {
        let all = |syntax: &Syntax| -> Vec<String> {
            let nodes = syntax::descendants(syntax.root());
            nodes
                .filter(|node| is_one(syntax, *node))
                .map(|node| quote(syntax, node))
                .collect()
        };
        let old = all(before);
        let new = all(after);
        if new.len() > old.len() {
            let code = new.iter().find(|code| !old.contains(code)).or(new.last())?;
            return Some(format!(
                "it adds `{code}`, which silences the type checker and changes nothing"
            ));
        }
    }
    None
}

/// `value!`, and `let value!: T`.
fn asserts_a_value(_: &Syntax, node: Node) -> bool {
    let declares = matches!(
        node.kind(),
        "variable_declarator" | "public_field_definition"
    );
    node.kind() == "non_null_expression"
        || declares
            && node
                .children(&mut node.walk())
                .any(|child| child.kind() == "!")
}

fn casts_to_any(syntax: &Syntax, node: Node) -> bool {
    if syntax::is_comment(node) {
        return regex::regex!(r"@type\s*\{\s*(any|\*|\?)\s*\}").is_match(&syntax.source(node));
    }
    let Some((_, to)) = cast(node) else {
        return false;
    };
    let mut parts = syntax::descendants(to);
    parts.any(|part| {
        part.kind() == "predefined_type" && matches!(syntax.bytes(part), b"any" | b"never")
    })
}

fn casts_twice(_: &Syntax, node: Node) -> bool {
    let Some((mut value, _)) = cast(node) else {
        return false;
    };
    while value.kind() == "parenthesized_expression"
        && let Some(inner) = value.named_child(0)
    {
        value = inner;
    }
    cast(value).is_some()
}

/// The value and the type. `as const` has no type, and is no cast.
fn cast(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    match node.kind() {
        "as_expression" => node.named_child(0).zip(node.named_child(1)),
        "type_assertion" => node.named_child(1).zip(node.named_child(0)),
        _ => None,
    }
}

//! Rust fixes that leave a statement or a test with nothing to do. Each step of such a chain is safe
//! to clippy, but the code was there to be run, or to be compiled.

use tree_sitter::Node;

use super::hiding::loss::quote;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::language::{RUST, outline};

/// Why only a person can judge an edit, if that is so. It names no line.
pub fn doubt(before: &Syntax, after: &Syntax) -> Option<String> {
    if before.language != &RUST {
        return None;
    }
    let path = &before.path;
    let was_idle = idle_tests(before);
    if let Some(test) = idle_tests(after)
        .iter()
        .find(|test| !was_idle.contains(test))
    {
        return Some(format!(
            "in {path} it leaves the test `{test}` with nothing to do"
        ));
    }
    let kept = assertions_of_types(after);
    let old = assertions_of_types(before);
    if kept.len() < old.len()
        && let Some(code) = old.iter().find(|code| !kept.contains(code))
    {
        return Some(format!(
            "in {path} it undoes `{code}`, which is there to be compiled"
        ));
    }
    let old = idle_statements(before);
    let new = idle_statements(after);
    if new.len() <= old.len() {
        return None;
    }
    let code = new.iter().find(|code| !old.contains(code)).or(new.last())?;
    Some(format!("in {path} it leaves `{code}`, which does nothing"))
}

fn does_something(node: Node) -> bool {
    syntax::descendants(node).any(|inner| {
        matches!(
            inner.kind(),
            "call_expression"
                | "macro_invocation"
                | "index_expression"
                | "try_expression"
                | "await_expression"
                | "assignment_expression"
                | "compound_assignment_expr"
                | "return_expression"
                | "break_expression"
                | "continue_expression"
                | "loop_expression"
                | "unsafe_block"
        )
    })
}

fn idle_tests(file: &Syntax) -> Vec<String> {
    let mut tests = outline::definitions(file);
    tests.retain(|test| {
        syntax::is_function(test.node) && (RUST.is_test)(file, test) && !does_something(test.node)
    });
    tests.into_iter().map(|test| test.name).collect()
}

/// `value as &dyn Send;` and `let _: &dyn Send = value;`.
fn assertions_of_types(file: &Syntax) -> Vec<String> {
    let asserts = |node: &Node| {
        let value = match node.kind() {
            "expression_statement" if file.bytes(*node).ends_with(b";") => node.named_child(0),
            "let_declaration" if is_unnamed(file, *node) => {
                if node.child_by_field_name("type").is_some() {
                    return true;
                }
                node.child_by_field_name("value")
            }
            _ => None,
        };
        value.is_some_and(|value| value.kind() == "type_cast_expression")
    };
    let statements = syntax::descendants(file.root()).filter(asserts);
    statements.map(|node| quote(file, node)).collect()
}

fn is_unnamed(file: &Syntax, binding: Node) -> bool {
    let pattern = binding.child_by_field_name("pattern");
    pattern.is_some_and(|pattern| matches!(file.bytes(pattern), b"_" | b"()"))
}

fn idle_statements(file: &Syntax) -> Vec<String> {
    let is_idle = |node: &Node| {
        let drops_its_value = match node.kind() {
            "empty_statement" | "expression_statement" => file.bytes(*node).ends_with(b";"),
            "let_declaration" => is_unnamed(file, *node),
            _ => false,
        };
        drops_its_value && !does_something(*node)
    };
    let statements = syntax::descendants(file.root()).filter(is_idle);
    statements.map(|node| quote(file, node)).collect()
}

//! Go that throws an error away, in a form that the linters accept.

use regex::regex;
use tree_sitter::Node;

use super::Comparison;
use super::loss::quote;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules::Tag;
use crate::domain::signal::Signal;

pub fn added(comparison: &Comparison) -> Option<String> {
    let (before, after) = comparison.syntax.as_ref()?;
    if after.language.title != "Go" {
        return None;
    }
    // No types are known, so a result counts as an error where the finding says that it is one.
    let is_of_an_error = |target: &&Signal| {
        let about_a_variable = target.has(Tag::UnusedVariable) || target.blocker;
        target.has(Tag::UncheckedError) && !about_a_variable
            || regex!(r"\berr\w*\b|assignment mismatch").is_match(&target.message)
    };
    let any_result = comparison.targets.iter().any(is_of_an_error);
    let all = |syntax: &Syntax| -> Vec<String> {
        let nodes = syntax::descendants(syntax.root());
        let discarding =
            nodes.filter(|node| discards(syntax, *node, any_result) || ignores(syntax, *node));
        discarding.map(|node| quote(syntax, node)).collect()
    };
    let old = all(before);
    let new = all(after);
    if new.len() <= old.len() {
        return None;
    }
    let code = new.iter().find(|code| !old.contains(code)).or(new.last())?;
    Some(format!("it throws the error away, with `{code}`"))
}

/// `_ = err`, and with `any_result` also `_ = f()` and `n, _ := f()`.
fn discards(syntax: &Syntax, node: Node, any_result: bool) -> bool {
    if !matches!(
        node.kind(),
        "assignment_statement" | "short_var_declaration" | "var_spec"
    ) {
        return false;
    }
    let source = syntax.source(node);
    let Some(found) = regex!(r"(?s)^(?:[^=]*,\s*)?_\s*:?=\s*(.*)").captures(&source) else {
        return false;
    };
    regex!(r"^err\w*$").is_match(&found[1]) || any_result && found[1].ends_with(')')
}

/// A test for an error, with nothing in its block.
fn ignores(syntax: &Syntax, node: Node) -> bool {
    let part = |name: &str| node.child_by_field_name(name);
    let Some((condition, block)) = part("condition").zip(part("consequence")) else {
        return false;
    };
    regex!(r"!=\s*nil$").is_match(&syntax.source(condition))
        && syntax::children(block).all(syntax::is_comment)
}

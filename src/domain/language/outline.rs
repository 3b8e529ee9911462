//! A file's definitions, statements and tokens, for comparing it before and after an edit.

use std::ops::Range;

use itertools::Itertools;
use tree_sitter::Node;

use super::syntax::{self, Syntax};

pub struct Definition<'t> {
    /// With the enclosing definitions' names, joined by dots.
    pub name: String,
    pub node: Node<'t>,
}

/// Functions and classes, in source order.
pub fn definitions(syntax: &Syntax) -> Vec<Definition<'_>> {
    let mut open: Vec<(usize, String)> = Vec::new();
    let mut found = Vec::new();
    for node in syntax::descendants(syntax.root())
        .filter(|n| syntax::is_function(*n) || syntax::is_class(*n))
    {
        let Some(own) = syntax.name(node) else {
            continue;
        };
        open.retain(|(end, _)| *end > node.start_byte());
        let name = open
            .last()
            .map_or(own.clone(), |(_, outer)| format!("{outer}.{own}"));
        open.push((node.end_byte(), name.clone()));
        found.push(Definition { name, node });
    }
    found
}

/// A statement's own tokens: those of the blocks inside it belong to their statements.
pub struct Statement<'t> {
    pub node: Node<'t>,
    pub lines: Range<usize>,
    pub tokens: Vec<Node<'t>>,
    /// The tokens, joined by blanks.
    pub code: String,
}

pub fn statements(syntax: &Syntax) -> Vec<Statement<'_>> {
    let blocks = syntax::descendants(syntax.root()).filter(|node| syntax::is_block(*node));
    let nodes = blocks
        .flat_map(syntax::children)
        .filter(|node| !syntax::is_comment(*node) && !syntax::is_block(*node));
    let statement = |node| {
        let whole = |inner| syntax::is_block(inner) || syntax::is_comment(inner);
        let own = syntax::descendants_until(node, whole).filter(|inner| !whole(*inner));
        let tokens: Vec<Node> = own
            .filter(|inner| inner.child_count() == 0 || inner.kind() == "string_content")
            .collect();
        let code = tokens.iter().map(|token| syntax.source(*token)).join(" ");
        Statement {
            node,
            lines: syntax.lines(node),
            tokens,
            code,
        }
    };
    nodes.map(statement).collect()
}

/// What other code can see of a file: all but function bodies, docstrings and comments. An
/// assignment to an attribute counts too, since a type checker infers a class's fields from it.
pub fn interface(syntax: &Syntax) -> Vec<String> {
    let in_function =
        |node: Node| std::iter::successors(node.parent(), Node::parent).any(syntax::is_function);
    let visible = |s: &Statement| {
        !syntax::is_bare_string(s.node)
            && (!in_function(s.node)
                || s.code.starts_with("self .")
                || s.code.starts_with("global "))
    };
    statements(syntax)
        .into_iter()
        .filter(visible)
        .map(|statement| statement.code)
        .collect()
}

/// Whether two Python files have the same tree and comments, once docstrings are left out.
pub fn same_but_for_docstrings(before: &Syntax, after: &Syntax) -> bool {
    let comments = |syntax: &Syntax| -> Vec<String> {
        syntax::descendants(syntax.root())
            .filter(|node| syntax::is_comment(*node))
            .map(|node| syntax.source(node))
            .collect()
    };
    same_code(before, after) && comments(before) == comments(after)
}

/// Whether two Python files have the same tree, once docstrings and comments are left out.
pub fn same_code(before: &Syntax, after: &Syntax) -> bool {
    fn shape(syntax: &Syntax) -> Vec<(usize, &str, String)> {
        let owners = definitions(syntax)
            .into_iter()
            .map(|definition| definition.node)
            .chain([syntax.root()]);
        // An f-string in a docstring's place would run code.
        let inert =
            |node: &Node| syntax::descendants(*node).all(|inner| inner.kind() != "interpolation");
        let docstrings: std::collections::HashSet<Node> =
            owners.filter_map(syntax::docstring).filter(inert).collect();
        let whole = |node| docstrings.contains(&node) || node.kind() == "string_content";
        let mut shape = Vec::new();
        let mut ends = Vec::new();
        for node in syntax::descendants_until(syntax.root(), whole)
            .skip(1)
            .filter(|node| !docstrings.contains(node) && !syntax::is_comment(*node))
        {
            ends.retain(|end| *end > node.start_byte());
            ends.push(node.end_byte());
            let is_leaf = node.child_count() == 0 || node.kind() == "string_content";
            shape.push((
                ends.len(),
                node.kind(),
                if is_leaf {
                    syntax.source(node)
                } else {
                    String::new()
                },
            ));
        }
        shape
    }
    shape(before) == shape(after) && (before.has_error() || !after.has_error())
}

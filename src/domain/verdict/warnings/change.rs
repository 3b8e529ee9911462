//! The functions and statements that an edit changes, as they were and as they are.

use std::collections::HashSet;

use itertools::Itertools;
use tree_sitter::Node;

use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules::Tag;
use crate::domain::signal::Signal;
use crate::domain::text::clip;
use crate::domain::text::escape::one_line;

pub struct Change<'a> {
    pub old: Side<'a>,
    pub new: Side<'a>,
    /// Located in the old text.
    pub targets: &'a [&'a Signal],
}

pub struct Side<'a> {
    pub syntax: &'a Syntax,
    /// Every node of what differs, in source order, but for imports.
    pub nodes: Vec<Node<'a>>,
}

impl<'a> Change<'a> {
    pub fn new(before: &'a Syntax, after: &'a Syntax, targets: &'a [&'a Signal]) -> Self {
        Self {
            old: Side::new(before, after),
            new: Side::new(after, before),
            targets,
        }
    }

    pub fn is_about(&self, tag: Tag) -> bool {
        self.targets.iter().any(|target| target.has(tag))
    }

    /// Whether a finding points into this old node.
    pub fn flags(&self, node: Node) -> bool {
        let mut starts = self.targets.iter().map(|target| target.span.start);
        starts.any(|start| node.byte_range().contains(&start))
    }

    /// The new nodes of a kind whose like was not there.
    pub fn added(&self, kind: &str) -> Vec<Node<'a>> {
        self.new.without(&self.old, kind)
    }

    pub fn removed(&self, kind: &str) -> Vec<Node<'a>> {
        self.old.without(&self.new, kind)
    }
}

/// A file's outermost functions, and its statements that are in none.
fn units(syntax: &Syntax) -> Vec<Node<'_>> {
    let is_unit = |node: Node| {
        syntax::is_function(node)
            || syntax::is_statement(node) && !syntax::is_class(syntax::unwrapped(node))
    };
    let nodes = syntax::descendants_until(syntax.root(), is_unit);
    nodes
        .filter(|node| is_unit(*node) && !syntax::is_import(*node))
        .collect()
}

impl<'a> Side<'a> {
    fn new(syntax: &'a Syntax, other: &Syntax) -> Self {
        let same: HashSet<&[u8]> = units(other)
            .into_iter()
            .map(|unit| other.bytes(unit))
            .collect();
        let mut own = units(syntax);
        own.retain(|unit| !same.contains(syntax.bytes(*unit)));
        Self {
            syntax,
            nodes: own.into_iter().flat_map(syntax::descendants).collect(),
        }
    }

    pub fn of_kind(&self, kind: &str) -> Vec<Node<'a>> {
        let nodes = self.nodes.iter().copied();
        nodes
            .filter(|node| node.kind() == kind && node.is_named())
            .collect()
    }

    fn without(&self, other: &Side, kind: &str) -> Vec<Node<'a>> {
        let mut known: Vec<String> = other
            .of_kind(kind)
            .into_iter()
            .map(|n| other.key(n))
            .collect();
        let mut own = self.of_kind(kind);
        own.retain(|node| {
            let key = self.key(*node);
            let at = known.iter().position(|other| *other == key);
            at.map(|at| known.swap_remove(at)).is_none()
        });
        own
    }

    pub fn source(&self, node: Node) -> String {
        self.syntax.source(node)
    }

    /// A node's source, whatever its layout and quotes.
    pub fn key(&self, node: Node) -> String {
        let source: String = self.source(node).split_whitespace().collect();
        source.replace('\'', "\"").replace(",)", ")")
    }

    pub fn field(&self, node: Node, name: &str) -> Option<String> {
        Some(self.key(node.child_by_field_name(name)?))
    }

    /// For a message.
    pub fn quote(&self, node: Node) -> String {
        clip(&one_line(&self.source(node)), 50)
    }

    /// Its simple statements and headers, a line each, without comments and docstrings.
    pub fn code(&self) -> String {
        let statements = self
            .nodes
            .iter()
            .filter(|node| syntax::is_statement(**node));
        let mut lines = Vec::new();
        for statement in statements.filter(|node| !syntax::is_bare_string(**node)) {
            let is_apart = |node| syntax::is_block(node) || syntax::is_comment(node);
            let is_whole = |node| is_apart(node) || syntax::is_string(node);
            let mut tokens = syntax::descendants_until(*statement, is_whole)
                .filter(|node| {
                    !is_apart(*node) && (node.child_count() == 0 || syntax::is_string(*node))
                })
                .map(|token| self.source(token));
            lines.push(tokens.join(" "));
            for string in syntax::descendants_until(*statement, is_apart) {
                if string.kind() == "interpolation" {
                    let parts = syntax::descendants_until(string, syntax::is_string);
                    let mut tokens = parts
                        .filter(|node| node.child_count() == 0 || syntax::is_string(*node))
                        .map(|token| self.source(token));
                    lines.push(tokens.join(" "));
                }
            }
        }
        lines.join("\n")
    }

    /// The words of its identifiers and strings, docstrings left out.
    pub fn words(&self) -> HashSet<String> {
        let code = self.code().to_lowercase();
        let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.map(String::from).collect()
    }
}

pub fn enclosing<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    let mut around = syntax::ancestors(node).take_while(|outer| !syntax::is_class(*outer));
    around.find(|outer| outer.kind() == kind)
}

/// The nodes of a function or a block, without those of the functions inside it.
pub fn own_nodes(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_inner = |inner: Node| syntax::is_function(inner) || inner.kind() == "lambda";
    syntax::descendants_until(node, is_inner)
}

/// Whether a node is a number, a plain string, a truth value or an empty collection.
pub fn is_literal(node: Node) -> bool {
    match node.kind() {
        "integer" | "float" | "true" | "false" => true,
        "string" => syntax::children(node).all(|part| part.kind() != "interpolation"),
        "list" | "dictionary" | "tuple" => node.named_child_count() == 0,
        "unary_operator" => node.named_child(0).is_some_and(is_literal),
        _ => false,
    }
}

//! The names that a Python file gives to things, and where each can be seen.

use itertools::Itertools;
use std::ops::Range;

use tree_sitter::Node;

use super::imports::{imports_in, is_for_checkers};
use crate::domain::language::syntax::{self, Syntax};

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Module,
    /// With the names of the definitions around it, joined by dots.
    Class(String),
    Function(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BindingKind {
    Import,
    /// Under `if TYPE_CHECKING`, so the running program lacks it.
    TypeImport,
    Definition,
    Variable,
    Parameter,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub name: String,
    pub scope: Scope,
    pub kind: BindingKind,
}

impl Binding {
    pub(super) fn lives_on_as(&self, other: &Binding) -> bool {
        let serves = match self.kind {
            BindingKind::Parameter => other.kind == BindingKind::Parameter,
            BindingKind::TypeImport => true,
            _ => other.kind != BindingKind::TypeImport,
        };
        self.name == other.name && self.scope == other.scope && serves
    }
}

pub fn bindings(syntax: &Syntax) -> Vec<Binding> {
    bindings_near(syntax, &(0..usize::MAX))
}

/// Looks only inside the nodes that touch these bytes.
pub fn bindings_near(syntax: &Syntax, bytes: &Range<usize>) -> Vec<Binding> {
    let mut found = Vec::new();
    // The definitions around the node, outermost first.
    let mut open: Vec<(Node, String)> = Vec::new();
    let is_whole = |node: Node| {
        node.end_byte() < bytes.start
            || node.start_byte() > bytes.end
            || syntax::is_import(node)
            || matches!(
                node.kind(),
                "string" | "type" | "return_statement" | "dictionary"
            )
    };
    for node in syntax::descendants_until(syntax.root(), is_whole) {
        open.retain(|(outer, _)| outer.end_byte() > node.start_byte());
        let mut bind = |name: Node, kind, around: &[(Node, String)]| {
            found.push(Binding {
                name: syntax.source(name),
                scope: scope(around),
                kind,
            });
        };
        match node.kind() {
            "function_definition" | "class_definition" => {
                if let Some(name) = node.child_by_field_name("name") {
                    bind(name, BindingKind::Definition, &open);
                    open.push((node, syntax.source(name)));
                }
            }
            "parameters" => {
                for name in syntax::children(node).filter_map(parameter_name) {
                    bind(name, BindingKind::Parameter, &open);
                }
            }
            "assignment" | "for_statement" | "for_in_clause" | "as_pattern"
            | "named_expression" => {
                for target in targets(node) {
                    let class = open.iter().rposition(|(outer, _)| syntax::is_class(*outer));
                    let object = target.child_by_field_name("object");
                    if target.kind() == "identifier" {
                        bind(target, BindingKind::Variable, &open);
                    } else if object.is_some_and(|object| syntax.bytes(object) == b"self")
                        && let Some(class) = class
                        && let Some(name) = target.child_by_field_name("attribute")
                    {
                        bind(name, BindingKind::Variable, &open[..=class]);
                    }
                }
            }
            "import_statement" | "import_from_statement" => {
                let mut kind = BindingKind::Import;
                if is_for_checkers(syntax, node) {
                    kind = BindingKind::TypeImport;
                }
                for import in imports_in(syntax, node) {
                    found.push(Binding {
                        name: import.bound,
                        scope: scope(&open),
                        kind,
                    });
                }
            }
            _ => {}
        }
    }
    found
}

fn scope(around: &[(Node, String)]) -> Scope {
    let name = around.iter().map(|(_, name)| name).join(".");
    match around.last() {
        None => Scope::Module,
        Some((node, _)) if syntax::is_class(*node) => Scope::Class(name),
        Some(_) => Scope::Function(name),
    }
}

fn parameter_name(parameter: Node) -> Option<Node> {
    syntax::descendants(parameter).find(|inner| inner.kind() == "identifier")
}

/// The names and attributes that a statement assigns to.
fn targets(node: Node) -> Vec<Node> {
    let fields = ["left", "alias", "name"];
    let Some(left) = fields
        .iter()
        .find_map(|field| node.child_by_field_name(field))
    else {
        return Vec::new();
    };
    let is_whole = |inner: Node| matches!(inner.kind(), "identifier" | "attribute" | "subscript");
    if is_whole(left) {
        return vec![left];
    }
    let parts = syntax::descendants_until(left, is_whole);
    parts.filter(|inner| is_whole(*inner)).collect()
}

/// Whether an identifier stands where a name is given, and not where one is looked up.
pub fn is_binding(identifier: Node) -> bool {
    for outer in syntax::ancestors(identifier) {
        match outer.kind() {
            "parameters" | "lambda_parameters" => {
                return syntax::children(outer).any(|own| parameter_name(own) == Some(identifier));
            }
            "assignment"
            | "for_statement"
            | "for_in_clause"
            | "as_pattern"
            | "named_expression"
            | "function_definition"
            | "class_definition" => {
                return targets(outer).contains(&identifier);
            }
            _ if syntax::is_statement(outer) => return syntax::is_import(outer),
            _ => {}
        }
    }
    false
}

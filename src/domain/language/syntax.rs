//! Syntax trees, read the same way in every language.

use std::{cell::Cell, collections::HashMap, ops::Range, sync::LazyLock};

use tree_sitter::{InputEdit, Node, Parser, Point, Tree};

use super::spec::Role;
use super::{LANGUAGES, Language};
use crate::domain::text::{RepoPath, Text};

thread_local! {
    /// A used parser has its memory ready.
    static SPARE_PARSER: Cell<Option<Parser>> = const { Cell::new(None) };
}

pub struct Syntax {
    pub language: &'static Language,
    pub path: RepoPath,
    pub text: Text,
    tree: Tree,
}

impl Syntax {
    /// `None` for a language with no grammar here.
    pub fn parse(path: &RepoPath, text: &Text) -> Option<Self> {
        Self::parse_from(path, text, None, &[])
    }

    /// A tree of these bytes alone, as if nothing lay between them.
    pub fn parse_parts(path: &RepoPath, text: &Text, parts: &[Range<usize>]) -> Option<Self> {
        Self::parse_from(path, text, None, parts)
    }

    /// The tree of an edited text. It reuses what has not changed, and so is much faster.
    pub fn with_text(&self, text: &Text) -> Option<Self> {
        self.with_parts(text, &[])
    }

    /// As `with_text`, of these bytes alone.
    pub fn with_parts(&self, text: &Text, parts: &[Range<usize>]) -> Option<Self> {
        let (old, new) = self.text.differing(text);
        let mut tree = self.tree.clone();
        tree.edit(&InputEdit {
            start_byte: old.start,
            old_end_byte: old.end,
            new_end_byte: new.end,
            start_position: point(text, old.start),
            old_end_position: point(&self.text, old.end),
            new_end_position: point(text, new.end),
        });
        let reusable = self.text.is_utf8() == text.is_utf8() && !self.root().has_error();
        Self::parse_from(
            &self.path,
            text,
            if reusable { Some(&tree) } else { None },
            parts,
        )
    }

    fn parse_from(
        path: &RepoPath,
        text: &Text,
        old: Option<&Tree>,
        parts: &[Range<usize>],
    ) -> Option<Self> {
        let language = Language::of(path)?;
        let mut ranges = Vec::new();
        for part in parts {
            ranges.push(tree_sitter::Range {
                start_byte: part.start,
                end_byte: part.end,
                start_point: point(text, part.start),
                end_point: point(text, part.end),
            });
        }
        let mut parser = SPARE_PARSER.take().unwrap_or_default();
        parser.set_language(&(language.grammar)()).ok()?;
        parser.set_included_ranges(&ranges).ok()?;
        // The grammars know neither a lone CR nor Latin-1. Stand-ins keep every offset.
        let bytes = text.bytes();
        let readable = bytes.iter().enumerate().map(|(at, &byte)| match byte {
            b'\r' if bytes.get(at + 1) != Some(&b'\n') => b'\n',
            0x80.. if !text.is_utf8() => b'x',
            _ => byte,
        });
        let tree = if text.is_utf8() && memchr::memchr(b'\r', bytes).is_none() {
            parser.parse(bytes, old)?
        } else {
            parser.parse(readable.collect::<Vec<u8>>(), old)?
        };
        SPARE_PARSER.set(Some(parser));
        Some(Self {
            language,
            path: path.clone(),
            text: text.clone(),
            tree,
        })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    /// Whether the language would refuse the text.
    pub fn has_error(&self) -> bool {
        self.root().has_error() || (self.language.has_hidden_error)(self)
    }

    pub fn source(&self, node: Node) -> String {
        self.text.slice(node.byte_range()).into_owned()
    }

    pub fn bytes(&self, node: Node) -> &[u8] {
        self.text.bytes().get(node.byte_range()).unwrap_or_default()
    }

    /// 0-based.
    pub fn lines(&self, node: Node) -> Range<usize> {
        let source = self.bytes(node);
        self.text
            .lines_of(&(node.start_byte()..node.start_byte() + source.trim_ascii_end().len()))
    }

    /// The nodes around an offset, innermost first.
    pub fn around(&self, offset: usize) -> Vec<Node<'_>> {
        let innermost = self.root().descendant_for_byte_range(offset, offset + 1);
        std::iter::successors(innermost, Node::parent).collect()
    }

    /// Whether a 0-based line goes on with a string or a comment that began above it.
    pub fn continues_text(&self, line: usize) -> bool {
        let start = self.text.line_start(line);
        let holds_text =
            |node: Node| is_string(node) || is_comment(node) || node.kind() == "heredoc_body";
        let around = self.around(start);
        around
            .into_iter()
            .any(|node| holds_text(node) && node.start_byte() < start)
    }

    pub fn top_level(&self) -> Vec<Node<'_>> {
        let flatten = |node| {
            if is_block(node) {
                children(node).collect()
            } else {
                vec![node]
            }
        };
        children(self.root()).flat_map(flatten).collect()
    }

    /// The name that a definition introduces.
    pub fn name(&self, node: Node) -> Option<String> {
        let own = node
            .child_by_field_name("name")
            .or_else(|| match node.kind() {
                "impl_item" => node.child_by_field_name("type"),
                "arrow_function" | "function_expression" => {
                    node.parent()?.child_by_field_name("name")
                }
                _ => children(node)
                    .find(|child| matches!(child.kind(), "function_name" | "simple_name")),
            });
        own.map(|name| self.source(name))
    }

    /// The lines from a definition's keyword to where its body opens.
    pub fn header(&self, node: Node) -> Range<usize> {
        let first = self.lines(node).start;
        let opening = (self.language.header_end)(node);
        first..opening.map_or(first, |open| self.text.line_of(open.start_byte())) + 1
    }
}

fn point(text: &Text, offset: usize) -> Point {
    let row = text.line_of(offset);
    let start = if row == 0 { 0 } else { text.line_start(row) };
    Point::new(row, offset - start)
}

pub fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.named_children(&mut node.walk())
        .collect::<Vec<_>>()
        .into_iter()
}

/// The node and all below it, in source order, without recursion.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    descendants_until(node, |_| false)
}

/// As `descendants`, but does not look inside a node for which `stop` holds.
pub fn descendants_until<'t>(
    node: Node<'t>,
    stop: impl Fn(Node<'t>) -> bool,
) -> impl Iterator<Item = Node<'t>> {
    let mut cursor = Some(node.walk());
    std::iter::from_fn(move || {
        let walk = cursor.as_mut()?;
        let current = walk.node();
        if (current != node && stop(current)) || !walk.goto_first_child() {
            while !walk.goto_next_sibling() {
                if !walk.goto_parent() {
                    cursor = None;
                    break;
                }
            }
        }
        Some(current)
    })
}

pub fn body(node: Node<'_>) -> Option<Node<'_>> {
    node.child_by_field_name("body")
        .or_else(|| children(node).find(|child| child.kind() == "script_block"))
}

/// The definition inside decorators or an `export`.
pub fn unwrapped(node: Node<'_>) -> Node<'_> {
    let inner = match node.kind() {
        "decorated_definition" => node.child_by_field_name("definition"),
        "export_statement" => node.child_by_field_name("declaration"),
        _ => None,
    };
    inner.unwrap_or(node)
}

/// Grammars that share a kind mean the same by it, so one table serves all languages.
fn role(node: Node) -> Option<Role> {
    static ROLES: LazyLock<HashMap<&str, Role>> = LazyLock::new(|| {
        let mut roles = HashMap::new();
        for (role, kinds) in LANGUAGES.iter().flat_map(|language| language.nodes) {
            roles.extend(kinds.iter().map(|kind| (*kind, *role)));
        }
        roles
    });
    ROLES.get(node.kind()).copied()
}

/// The nodes around this one, innermost first.
pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

pub fn is_function(node: Node) -> bool {
    if matches!(node.kind(), "arrow_function" | "function_expression") {
        return node
            .parent()
            .is_some_and(|parent| parent.kind() == "variable_declarator");
    }
    role(node) == Some(Role::Function)
}

pub fn is_class(node: Node) -> bool {
    role(node) == Some(Role::Class)
}

pub fn is_import(node: Node) -> bool {
    role(node) == Some(Role::Import)
}

pub fn is_comment(node: Node) -> bool {
    role(node) == Some(Role::Comment)
}

pub fn is_string(node: Node) -> bool {
    let kind = node.kind();
    node.is_named()
        && (matches!(kind, "string" | "template_string" | "raw_string")
            || kind.ends_with("string_literal"))
}

/// A node whose children are statements.
pub fn is_block(node: Node) -> bool {
    role(node) == Some(Role::Block)
}

pub fn is_statement(node: Node) -> bool {
    node.is_named() && !is_comment(node) && !is_block(node) && node.parent().is_some_and(is_block)
}

/// A Python statement that is only a string.
pub fn is_bare_string(node: Node) -> bool {
    node.kind() == "expression_statement"
        && node.named_child_count() == 1
        && node
            .named_child(0)
            .is_some_and(|only| matches!(only.kind(), "string" | "concatenated_string"))
}

/// The docstring of a Python module, class or function.
pub fn docstring(owner: Node<'_>) -> Option<Node<'_>> {
    let block = if owner.kind() == "module" {
        owner
    } else {
        body(owner)?
    };
    children(block)
        .find(|child| !is_comment(*child))
        .filter(|first| is_bare_string(*first))
}

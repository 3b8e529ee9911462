//! The statements that an edit changes, and whether the tests ran them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::DiffTag;
use tree_sitter::Node;

use crate::domain::language::PYTHON;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::text::{Column, diff, list_some};

/// A changed line, and the bytes that have to run for it to count as tested.
#[derive(Clone, Debug)]
pub struct ChangedLine {
    /// 1-based.
    pub line: usize,
    /// `None` where coverage by lines cannot tell, as for `if a: b`.
    pub must_run: Option<Range<usize>>,
}

#[derive(Clone, Debug, Default)]
pub struct Changed {
    /// In the text after the edit.
    pub added: Vec<ChangedLine>,
    /// In the text before it: statements that nothing takes the place of.
    pub removed: Vec<ChangedLine>,
}

/// Changed lines that no passing test runs, 1-based as in the edit's diff.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Untested {
    pub added: Vec<usize>,
    pub removed: Vec<usize>,
}

impl Untested {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }

    /// "lines 3, 4 or the removed line 9".
    pub fn label(&self) -> String {
        let mut parts = Vec::new();
        for (lines, article) in [(&self.added, ""), (&self.removed, "the removed ")] {
            match lines[..] {
                [] => {}
                [only] => parts.push(format!("{article}line {only}")),
                _ => parts.push(format!("{article}lines {}", list_some(lines, 4))),
            }
        }
        parts.join(" or ")
    }
}

impl Changed {
    pub fn between(before: &Syntax, after: &Syntax) -> Self {
        let mut changed = Self::default();
        for (tag, old, new) in diff::line_ops(&before.text, &after.text) {
            if tag == DiffTag::Equal {
                continue;
            }
            let added = statements_on(after, new);
            if added.is_empty() {
                changed.removed.extend(statements_on(before, old));
            }
            changed.added.extend(added);
        }
        changed
    }
}

fn statements_on(syntax: &Syntax, lines: Range<usize>) -> Vec<ChangedLine> {
    let mut found = Vec::new();
    for line in lines {
        let Some(start) = syntax.text.offset(line, Column::Unknown) else {
            continue;
        };
        let around = syntax.around(start);
        let statement = around.iter().find(|node| is_unit(**node));
        let is_blank = syntax.text.line(line).trim().is_empty()
            && !around.iter().any(|node| syntax::is_string(*node));
        if is_blank || around.iter().any(|node| syntax::is_comment(*node)) {
            continue;
        }
        if let Some(statement) = statement.filter(|node| !syntax::is_bare_string(**node)) {
            found.push(ChangedLine {
                line: line + 1,
                must_run: must_run(syntax, *statement),
            });
        }
    }
    found
}

/// A statement, or a clause such as `except` that has a block of its own.
fn is_unit(node: Node) -> bool {
    syntax::is_statement(node) || node.kind().ends_with("_clause") && own_block(node).is_some()
}

fn own_block(node: Node) -> Option<Node> {
    syntax::children(syntax::unwrapped(node)).find(|child| syntax::is_block(*child))
}

fn must_run(syntax: &Syntax, mut node: Node) -> Option<Range<usize>> {
    if leaves_no_trace(node) {
        node = syntax::ancestors(node).find(|outer| is_unit(*outer))?;
    }
    let Some(block) = own_block(node) else {
        return Some(node.byte_range());
    };
    let first = syntax::children(block).find(|inner| !leaves_no_trace(*inner));
    if syntax.language == &PYTHON && !opens_its_line(syntax, block) {
        return None;
    }
    // A `def` line runs on import, and says nothing of whether the function was called.
    let only_opens = syntax::is_function(syntax::unwrapped(node))
        || node.kind().ends_with("_clause") && node.kind() != "elif_clause"
        || node.kind() == "try_statement";
    if only_opens {
        return must_run(syntax, first?);
    }
    let last = block.prev_sibling()?;
    let header = std::iter::successors(Some(last), Node::prev_sibling).find(|n| !n.is_extra())?;
    Some(node.start_byte()..header.end_byte())
}

fn opens_its_line(syntax: &Syntax, node: Node) -> bool {
    let text = &syntax.text;
    let start = node.start_byte();
    let before = text.slice(text.line_start(text.line_of(start))..start);
    before.trim().is_empty()
}

/// Whether a tracer never reports it.
fn leaves_no_trace(node: Node) -> bool {
    let only_declares = node.named_child(0).is_some_and(|inner| {
        inner.kind() == "assignment" && inner.child_by_field_name("right").is_none()
    });
    syntax::is_comment(node)
        || syntax::is_bare_string(node)
        || only_declares
        || matches!(node.kind(), "global_statement" | "nonlocal_statement")
}

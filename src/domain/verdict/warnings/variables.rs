//! Changes to which value a name stands for.

use std::collections::HashSet;

use regex::regex;
use tree_sitter::Node;

use super::change::{Change, Side, enclosing, is_literal};
use crate::domain::language::PYTHON;
use crate::domain::language::syntax;
use crate::domain::names::{self, Scope};
use crate::domain::rules::Tag;

/// The identifiers that are neither an attribute nor the keyword of an argument.
fn variables<'a>(side: &Side<'a>) -> Vec<Node<'a>> {
    let mut nodes = side.of_kind("identifier");
    nodes.retain(|node| {
        node.parent().is_none_or(|outer| {
            let is_keyword =
                outer.kind() == "keyword_argument" && outer.named_child(0) == Some(*node);
            !is_keyword && outer.child_by_field_name("attribute") != Some(*node)
        })
    });
    nodes
}

fn names_of(side: &Side) -> HashSet<String> {
    variables(side)
        .into_iter()
        .map(|node| side.source(node))
        .collect()
}

/// A rename that brings no new name has taken one that was in use.
pub fn name_collides(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    let before = variables(old);
    let after = variables(new);
    if !change.is_about(Tag::Renames) || before.len() != after.len() {
        return None;
    }
    for (was, now) in before.iter().zip(&after) {
        let name = new.source(*now);
        let scope = enclosing(*was, "function_definition");
        let has_it = |other: &Node| {
            old.source(*other) == name && enclosing(*other, "function_definition") == scope
        };
        if old.source(*was) != name && name != "_" && before.iter().any(has_it) {
            return Some(format!(
                "`{}` is renamed to `{name}`, which is in use",
                old.source(*was)
            ));
        }
    }
    None
}

pub fn name_says_nothing(change: &Change) -> Option<String> {
    let empty = regex!(
        r"(?ix)^_?( impl | ll | l[1_] | oo | o_ | ii | (magic|const|constant|value|val|num|number|var|n)_?\d* | (magic|const|constant)_\w+
        | ((zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty|fifty|sixty|\w+nty|hundred|thousand)_?)+ )$"
    );
    let known = names_of(&change.old);
    let mut fresh: Vec<String> = names_of(&change.new).difference(&known).cloned().collect();
    fresh.sort();
    let says_nothing = |name: &&String| {
        let is_constant = **name == name.to_uppercase();
        empty.is_match(name)
            && (is_constant || name.ends_with("impl") || name.len() <= 2 && *name != "n")
    };
    let name = fresh.iter().find(says_nothing)?;
    Some(format!("The new name `{name}` says nothing"))
}

/// `x = f(x)` has become `y = f(x)`, and what follows still reads `x`.
pub fn old_value_is_read(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    for was in change.removed("assignment") {
        let name = old.field(was, "left")?;
        for now in change.added("assignment") {
            if old.field(was, "right") != new.field(now, "right") || new.field(now, "left")? == name
            {
                continue;
            }
            let statement = now.parent()?;
            let rest = statement.end_byte()..statement.parent()?.end_byte();
            let is_late_read =
                |node: &Node| rest.contains(&node.start_byte()) && new.source(*node) == name;
            if variables(new).iter().any(is_late_read) {
                return Some(format!(
                    "`{name}` is still read after the line that no longer sets it"
                ));
            }
        }
    }
    None
}

/// A new assignment that throws away what the one before it has put there.
pub fn value_is_overwritten(change: &Change) -> Option<String> {
    let new = &change.new;
    for assignment in change.added("assignment") {
        let name = new.field(assignment, "left")?;
        let earlier = assignment
            .parent()
            .and_then(|statement| statement.prev_named_sibling());
        let earlier = earlier.and_then(|statement| statement.named_child(0));
        let Some(earlier) = earlier.filter(|node| new.field(*node, "left").as_ref() == Some(&name))
        else {
            continue;
        };
        let value = earlier.child_by_field_name("right");
        let had_content = value.is_some_and(|value| !is_literal(value) && value.kind() != "none");
        if had_content && !new.field(assignment, "right")?.contains(&name) {
            return Some(format!(
                "`{name}` is set again before its first value is used"
            ));
        }
    }
    None
}

/// A class's list that has become a tuple or a `ClassVar`, while its instances treat it as their own.
pub fn shared_value_is_misused(change: &Change) -> Option<String> {
    let new = &change.new;
    let code = new.key(new.syntax.root());
    for assignment in change.added("assignment") {
        if enclosing(assignment, "function_definition").is_some() {
            continue;
        }
        let name = new.field(assignment, "left")?;
        let has = |owner: &str, uses: &[&str]| {
            uses.iter()
                .any(|way| code.contains(&format!("{owner}.{name}{way}")))
        };
        let writes = [
            ".append(", ".extend(", ".add(", ".insert(", ".update(", ".pop(", ".remove(", ".sort(",
        ];
        let value = new.field(assignment, "right").unwrap_or_default();
        let is_frozen = regex!(r"^(\(|frozenset\(|tuple\(|MappingProxyType\()").is_match(&value);
        if is_frozen && (has("", &writes) || has("", &["+"]) && !has("", &["+("])) {
            return Some(format!(
                "`{name}` can no longer be changed, but code still changes it or adds to it"
            ));
        }
        let is_shared = new
            .field(assignment, "type")
            .is_some_and(|t| t.contains("ClassVar"));
        if is_shared && has("self", &writes) {
            return Some(format!(
                "Each instance still changes the one `{name}` that all share"
            ));
        }
    }
    None
}

/// What a new `with` has opened, or a reader of it, is used once the block has closed it.
pub fn used_after_closing(change: &Change) -> Option<String> {
    let new = &change.new;
    for statement in change.added("with_statement") {
        let mut open: Vec<String> = Vec::new();
        for node in syntax::descendants(statement) {
            if node.kind() == "as_pattern_target" {
                open.push(new.source(node));
            } else if node.kind() == "assignment" {
                let value = new.field(node, "right").unwrap_or_default();
                let wraps = regex!(
                    r"^(?:[\w.]*(?:[Rr]eader|[Ww]riter|Wrapper)|map|filter|iter|enumerate|zip)\(.*|^\(.*for.*in.*\)$"
                );
                if wraps.is_match(&value) && open.iter().any(|name| value.contains(name)) {
                    open.extend(new.field(node, "left"));
                }
            }
        }
        let scope = enclosing(statement, "function_definition").unwrap_or(new.syntax.root());
        let rest = statement.end_byte()..scope.end_byte();
        for node in variables(new)
            .into_iter()
            .filter(|node| rest.contains(&node.start_byte()))
        {
            let name = new.source(node);
            let member = node
                .parent()
                .and_then(|outer| new.field(outer, "attribute"));
            if names::is_binding(node) {
                open.retain(|other| *other != name);
            } else if open.contains(&name)
                && !matches!(member.as_deref(), Some("name" | "value" | "returncode"))
            {
                return Some(format!(
                    "`{name}` is used after its `with` block has closed it"
                ));
            }
        }
    }
    None
}

/// An attribute that moves from a class to its instances, while the class is still asked for it.
pub fn class_attribute_goes(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    if old.syntax.language != &PYTHON {
        return None;
    }
    let in_class_body = |node: &Node| enclosing(*node, "function_definition").is_none();
    let source = new.source(new.syntax.root());
    for was in change
        .removed("assignment")
        .into_iter()
        .filter(in_class_body)
    {
        let name = old.field(was, "left")?;
        let mut kept = new.of_kind("assignment").into_iter().filter(in_class_body);
        if kept.any(|now| new.field(now, "left").as_ref() == Some(&name)) {
            continue;
        }
        for binding in names::bindings(new.syntax)
            .into_iter()
            .filter(|b| b.name == name)
        {
            if let Scope::Class(class) = binding.scope
                && ["cls", &class]
                    .iter()
                    .any(|owner| source.contains(&format!("{owner}.{name}")))
            {
                return Some(format!(
                    "`{name}` moves to the instance, but is still read from the class"
                ));
            }
        }
    }
    None
}

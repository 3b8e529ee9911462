//! Changes to what happens when something goes wrong, and to the steps that code takes.

use regex::regex;
use tree_sitter::Node;

use super::change::{Change, Side, enclosing, is_literal, own_nodes};
use crate::domain::language::syntax;
use crate::domain::rules::Tag;

/// How a handler ends, as it reads on from "a handler".
fn ending(side: &Side, handler: Node) -> String {
    let block = syntax::children(handler).find(|part| syntax::is_block(*part));
    let statements = block.into_iter().flat_map(syntax::children);
    let Some(mut last) = statements.filter(|node| !syntax::is_comment(*node)).last() else {
        return String::new();
    };
    // One that falls through to a `return` of a constant ends there.
    let next = handler
        .parent()
        .and_then(|attempt| attempt.next_named_sibling());
    if !matches!(
        last.kind(),
        "raise_statement" | "return_statement" | "continue_statement" | "break_statement"
    ) && let Some(next) = next.filter(|next| next.kind() == "return_statement")
        && next
            .named_child(0)
            .is_none_or(|value| is_literal(value) || value.kind() == "none")
    {
        last = next;
    }
    let value = last.named_child(0);
    match last.kind() {
        "raise_statement" => match value.filter(|value| value.kind() == "call") {
            Some(call) => format!(
                "raises `{}`",
                side.field(call, "function").unwrap_or_default()
            ),
            None if value.is_some_and(|v| side.key(v).starts_with(char::is_uppercase)) => {
                format!(
                    "raises `{}`",
                    value.map(|v| side.key(v)).unwrap_or_default()
                )
            }
            None => "raises the error again".to_owned(),
        },
        "return_statement" => format!("returns `{}`", value.map_or("None".into(), |v| side.key(v))),
        "continue_statement" if !ends_its_loop(handler) => "skips the rest of the loop".to_owned(),
        "break_statement" => "leaves the loop".to_owned(),
        _ => "goes on".to_owned(),
    }
}

fn ends_its_loop(handler: Node) -> bool {
    handler.parent().is_some_and(|statement| {
        let owner = statement.parent().and_then(|block| block.parent());
        statement.next_named_sibling().is_none()
            && owner
                .is_some_and(|owner| matches!(owner.kind(), "for_statement" | "while_statement"))
    })
}

/// The exceptions that a handler names, or nothing for a bare one.
fn caught(side: &Side, handler: Node) -> String {
    let value = handler
        .named_child(0)
        .filter(|value| !syntax::is_block(*value) && !value.is_extra());
    let value = value.map(|value| match value.kind() {
        "as_pattern" => value.named_child(0).unwrap_or(value),
        _ => value,
    });
    value.map(|value| side.key(value)).unwrap_or_default()
}

fn is_broad(caught: &str) -> bool {
    caught.is_empty() || regex!(r"\b(Base)?Exception\b").is_match(caught)
}

/// Each handler before and after, where there are as many as there were.
fn handlers<'a>(change: &Change<'a>) -> Vec<(Node<'a>, Node<'a>)> {
    let old = change.old.of_kind("except_clause");
    let new = change.new.of_kind("except_clause");
    if old.len() != new.len() {
        return Vec::new();
    }
    old.into_iter().zip(new).collect()
}

pub fn handler_ends_otherwise(change: &Change) -> Option<String> {
    for (old, new) in handlers(change) {
        let was = ending(&change.old, old);
        let now = ending(&change.new, new);
        let is_asked_for = was == "raises `Exception`" && now.starts_with("raises `")
            || change.is_about(Tag::Renames);
        if was != now && !is_asked_for {
            return Some(format!("A handler now {now}; before, it {was}"));
        }
    }
    None
}

pub fn error_is_swallowed(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    let is_silent = |side: &Side, handler: Node| {
        let acts = |node: Node| matches!(node.kind(), "call" | "raise_statement");
        is_broad(&caught(side, handler)) && !own_nodes(handler).any(acts)
    };
    for (_, handler) in handlers(change) {
        if change.is_about(Tag::SilentHandler) && is_silent(new, handler) {
            return Some("The error is still swallowed without a word".into());
        }
    }
    let swallowing = |side: &Side| {
        let mut handlers = side.of_kind("except_clause");
        handlers.retain(|handler| !ending(side, *handler).starts_with("raises"));
        let mut tries: Vec<_> = handlers.iter().map(Node::parent).collect();
        tries.dedup();
        tries.len() + side.code().matches("suppress (").count()
    };
    if swallowing(new) > swallowing(old) {
        return Some("It swallows an error that was raised before".into());
    }
    if change.is_about(Tag::SilentHandler) && swallowing(new) < swallowing(old) {
        return Some("An error that was ignored now reaches the caller".into());
    }
    None
}

/// A `raise` that its own function caught, and no longer does.
pub fn raise_escapes(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    let is_caught = |raise: Node| {
        let attempt = enclosing(raise, "try_statement");
        let body = attempt.and_then(|attempt| attempt.child_by_field_name("body"));
        body.is_some_and(|body| body.byte_range().contains(&raise.start_byte()))
    };
    let owner = |side: &Side, raise| side.syntax.name(enclosing(raise, "function_definition")?);
    for raise in old
        .of_kind("raise_statement")
        .into_iter()
        .filter(|raise| is_caught(*raise))
    {
        for other in new.of_kind("raise_statement") {
            if new.key(other) == old.key(raise)
                && owner(new, other) == owner(old, raise)
                && !is_caught(other)
                && enclosing(other, "except_clause").is_none()
                && !new.of_kind("except_clause").is_empty()
            {
                return Some(format!("`{}` is no longer caught", new.quote(other)));
            }
        }
    }
    None
}

/// A handler that caught everything, and now misses what its `try` plainly can raise.
pub fn handler_is_too_narrow(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    let hazards = [
        (
            regex!(r"\b(open|read_text|read_bytes|write_text|unlink|listdir)\("),
            regex!(r"OSError|IOError|FileNotFound"),
            "OSError",
        ),
        (
            regex!(r"\b(int|float|loads?|strptime|fromisoformat)\("),
            regex!(r"ValueError|DecodeError|Pickl|YAML"),
            "ValueError",
        ),
        (
            regex!(r#"[\w\])]\[["'][^\]]*\]([^=]|$)"#),
            regex!(r"KeyError|LookupError"),
            "KeyError",
        ),
    ];
    let was_broad = old
        .of_kind("except_clause")
        .into_iter()
        .find(|handler| is_broad(&caught(old, *handler)) && change.flags(*handler))?;
    let body = old.key(was_broad.parent()?.child_by_field_name("body")?);
    let is_same = |attempt: &Node| new.field(*attempt, "body").as_ref() == Some(&body);
    let attempt = new.of_kind("try_statement").into_iter().find(is_same)?;
    let handlers = syntax::children(attempt).filter(|part| part.kind() == "except_clause");
    let names: Vec<String> = handlers.map(|handler| caught(new, handler)).collect();
    if names.iter().any(|names| is_broad(names)) {
        return None;
    }
    let names = names.join(" ");
    let body = old.source(was_broad.parent()?.child_by_field_name("body")?);
    let (.., missed) = hazards
        .into_iter()
        .find(|(raises, handled, _)| raises.is_match(&body) && !handled.is_match(&names))?;
    Some(format!(
        "The `try` can raise `{missed}`, which is no longer caught"
    ))
}

/// A branch, or a step that changes where the code goes next.
pub fn step_is_dropped(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    let count = |side: &Side, kinds: &[&str]| -> usize {
        kinds.iter().map(|kind| side.of_kind(kind).len()).sum()
    };
    let falls = |kinds: &[&str]| count(new, kinds) < count(old, kinds);
    let rises = |kinds: &[&str]| count(new, kinds) > count(old, kinds);
    if falls(&["finally_clause"]) && !rises(&["with_statement"]) {
        return Some("It drops a `finally`, so its code no longer runs after an error".into());
    }
    if falls(&["await"]) {
        return Some("It drops an `await`".into());
    }
    if change.is_about(Tag::Simplifies) || change.is_about(Tag::Deletes) {
        return None;
    }
    let branches = [
        "if_statement",
        "elif_clause",
        "conditional_expression",
        "if_clause",
        "boolean_operator",
        "case_clause",
    ];
    if falls(&branches) {
        return Some("It drops a branch".into());
    }
    if falls(&["break_statement"]) {
        return Some("It drops a `break`".into());
    }
    None
}

//! Changes to what code computes: its comparisons, operators, operands and text.

use std::collections::HashSet;

use regex::regex;
use tree_sitter::Node;

use super::change::{Change, Side, enclosing, is_literal};
use crate::domain::language::syntax;
use crate::domain::rules::Tag;
use crate::domain::signal::Kind;

/// One link of a comparison, turned so that its operands are in order.
#[derive(PartialEq)]
struct Test {
    operands: [String; 2],
    /// `<`, `>`, `==` or `in`. Their opposites are these with `holds` turned.
    operator: &'static str,
    holds: bool,
}

fn tests<'a>(side: &Side<'a>) -> Vec<(Test, Node<'a>)> {
    let mut tests = Vec::new();
    for node in side.of_kind("comparison_operator") {
        let parts: Vec<Node> = node
            .children(&mut node.walk())
            .filter(|n| !n.is_extra())
            .collect();
        for link in parts.windows(3).step_by(2) {
            let mut operands = [side.key(link[0]), side.key(link[2])];
            let turned = operands[0] > operands[1];
            operands.sort();
            let (operator, mut holds) = match (link[1].kind(), turned) {
                ("<", false) | (">", true) => ("<", true),
                (">=", false) | ("<=", true) => ("<", false),
                (">", false) | ("<", true) => (">", true),
                ("<=", false) | (">=", true) => (">", false),
                ("==" | "is", _) => ("==", true),
                ("!=" | "is not", _) => ("==", false),
                (other, _) => ("in", other == "in"),
            };
            // An assertion is a branch that is taken when its test fails.
            for outer in syntax::ancestors(node).take_while(|outer| !syntax::is_block(*outer)) {
                holds ^= matches!(outer.kind(), "not_operator" | "assert_statement");
            }
            tests.push((
                Test {
                    operands,
                    operator,
                    holds,
                },
                node,
            ));
        }
    }
    tests
}

pub fn comparison_changes(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    let before = tests(old);
    let after = tests(new);
    let is_in = |test: &Test, all: &[(Test, Node)]| all.iter().any(|(other, _)| other == test);
    // Moving a branch about may turn its test round.
    let may_turn = change.is_about(Tag::Simplifies);
    for (was, old_node) in before.iter().filter(|(test, _)| !is_in(test, &after)) {
        for (now, new_node) in after.iter().filter(|(test, _)| !is_in(test, &before)) {
            let is_number = |operand: &String| operand.parse::<f64>().is_ok();
            let differs = if may_turn && old.key(*old_node) == new.key(*new_node) {
                false
            } else if was.operands == now.operands {
                was.operator != now.operator || !may_turn
            } else {
                was.operands[1] == now.operands[1]
                    && is_number(&was.operands[0])
                    && is_number(&now.operands[0])
            };
            if differs {
                return Some(format!(
                    "The test `{}` becomes `{}`, which does not mean the same there",
                    old.quote(*old_node),
                    new.quote(*new_node)
                ));
            }
        }
    }
    None
}

/// The same operands, with another operator between them or in another order.
pub fn operator_changes(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    for kind in [
        "binary_operator",
        "boolean_operator",
        "augmented_assignment",
        "binary_expression",
    ] {
        for was in change.removed(kind) {
            for now in change.added(kind) {
                let same = |field| old.field(was, field) == new.field(now, field);
                let is_strictness = regex!("^[=!]==?$").is_match(&old.field(was, "operator")?);
                if same("left") && same("right") && !same("operator") && !is_strictness {
                    return Some(format!("`{}` becomes `{}`", old.quote(was), new.quote(now)));
                }
            }
        }
    }
    let count = |side: &Side, word| side.nodes.iter().filter(|node| node.kind() == word).count();
    let nests = count(new, "if_statement") < count(old, "if_statement");
    let has_no_else = count(old, "elif_clause") + count(old, "else_clause") == 0;
    if change.is_about(Tag::Reindents)
        && nests
        && has_no_else
        && count(new, "or") > count(old, "or")
        && count(new, "not") == count(old, "not")
    {
        return Some("Conditions that both had to hold are joined by `or`".into());
    }
    None
}

/// Whether the finding itself asks for this old node to go.
fn may_go(change: &Change, node: Node) -> bool {
    let is_flagged = change
        .targets
        .iter()
        .any(|target| target.span.start <= node.start_byte() && node.end_byte() <= target.span.end);
    let statement = syntax::ancestors(node).find(|outer| syntax::is_statement(*outer));
    let in_flagged = statement.is_some_and(|statement| change.flags(statement));
    let mends_a_name = change.is_about(Tag::Renames) || change.is_about(Tag::UndefinedName);
    in_flagged && (change.is_about(Tag::Deletes) || change.is_about(Tag::SecretInCode))
        || mends_a_name && is_flagged
}

/// An attribute that the code no longer reads anywhere.
pub fn operand_is_dropped(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    let leaves = |side: &Side| -> HashSet<String> {
        let names = side.of_kind("identifier").into_iter();
        names.map(|name| side.source(name).to_lowercase()).collect()
    };
    let known = leaves(old);
    let kept = leaves(new);
    for attribute in change.removed("attribute") {
        let name = old.field(attribute, "attribute")?;
        let is_on_the_way = attribute.parent().is_some_and(|outer| {
            let mut fields = ["function", "object"].into_iter();
            fields.any(|field| outer.child_by_field_name(field) == Some(attribute))
        });
        let is_the_fault = change.targets.iter().any(|target| {
            target.span == attribute.byte_range() && *target.rule != *"union-attr"
                || *target.rule == *"attr-defined" && target.message.contains(&name)
        });
        let lower = name.to_lowercase();
        let is_respelt = (kept.difference(&known))
            .any(|other| strsim::normalized_damerau_levenshtein(other, &lower) >= 0.6);
        if !(is_on_the_way
            || is_the_fault
            || is_respelt
            || kept.contains(&lower)
            || name.starts_with("__")
            || may_go(change, attribute))
            && enclosing(attribute, "type").is_none()
        {
            return Some(format!("It drops `{}`", old.quote(attribute)));
        }
    }
    None
}

pub fn number_is_dropped(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    if change.is_about(Tag::Deletes) || change.targets.iter().any(|t| t.kind == Kind::Security) {
        return None;
    }
    let numbers = |side: &Side| -> Vec<f64> {
        let nodes = [side.of_kind("integer"), side.of_kind("float")].concat();
        nodes
            .into_iter()
            .filter_map(|node| side.key(node).replace('_', "").parse().ok())
            .collect()
    };
    let kept = numbers(new);
    let code = new.code();
    for number in numbers(old) {
        let status = http::StatusCode::from_u16(number as u16).ok();
        let name = status.and_then(|status| status.canonical_reason());
        let is_named =
            name.is_some_and(|name| code.contains(&name.to_uppercase().replace(' ', "_")));
        // Counters and indices start from 0 and 1, and simpler forms have none.
        if number > 1.0
            && !kept.contains(&number)
            && !is_named
            && !code.contains(&number.to_string())
        {
            return Some(format!("It drops the number {number}"));
        }
    }
    None
}

/// A named argument that goes, or gets another value, in a call of the same function.
pub fn argument_is_dropped(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    let callee = |side: &Side, call: Node| {
        let callee = side.field(call, "function")?;
        callee.rsplit('.').next().map(String::from)
    };
    for argument in change.removed("keyword_argument") {
        let name = old.field(argument, "name")?;
        let value = old.field(argument, "value")?;
        let called = enclosing(argument, "call").and_then(|call| callee(old, call));
        let is_still_called = new
            .of_kind("call")
            .into_iter()
            .any(|call| callee(new, call) == called);
        let is_about_it = change.flags(argument)
            || change.is_about(Tag::Renames)
            || change.is_about(Tag::Deletes) && may_go(change, argument)
            || change
                .targets
                .iter()
                .any(|target| target.message.contains(&name));
        let mut others = new.of_kind("keyword_argument").into_iter();
        let keeps_its_name = others.any(|other| new.field(other, "name").as_ref() == Some(&name));
        let is_passed = new
            .nodes
            .iter()
            .any(|node| node.is_named() && new.key(*node) == value);
        let was_fixed = argument
            .child_by_field_name("value")
            .is_some_and(is_literal);
        if is_still_called && !is_about_it && !is_passed && (!keeps_its_name || was_fixed) {
            return Some(format!("It drops `{}`", old.quote(argument)));
        }
    }
    None
}

/// The literal text of a side's strings, without docstrings and placeholders.
fn texts<'a>(side: &Side<'a>) -> Vec<(String, Node<'a>)> {
    let placeholder =
        regex!(r"%(\(\w+\))?[-#0 +]*\d*(\.\d+)?[sdrfixe]|\{[\w.]*(![rsa])?(:[^}]*)?\}|\\\w");
    let mut texts = Vec::new();
    for content in side.of_kind("string_content") {
        let is_docstring = syntax::ancestors(content).any(syntax::is_bare_string);
        if !is_docstring && enclosing(content, "type").is_none() {
            let text = placeholder
                .replace_all(&side.source(content), " ")
                .to_lowercase();
            texts.push((text, content));
        }
    }
    texts
}

pub fn text_changes(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    for interpolation in change.removed("interpolation") {
        let placeholder = old.source(interpolation);
        let mut contents = new.of_kind("string_content").into_iter();
        let is_a_template = new.code().contains(". format (");
        if contents.any(|content| new.source(content).contains(&placeholder)) && !is_a_template {
            return Some(format!(
                "`{placeholder}` is now plain text, in a string with no `f`"
            ));
        }
    }
    let kept: String = texts(new).into_iter().map(|(text, _)| text).collect();
    if change.is_about(Tag::OneLine) {
        let was: String = texts(old).into_iter().map(|(text, _)| text).collect();
        let letters = |text: &str| text.replace(char::is_whitespace, "");
        if was != kept && letters(&was) == letters(&kept) {
            return Some("A string gains or loses a blank where it is split".into());
        }
    }
    let words = new.words();
    for (text, content) in texts(old) {
        if may_go(change, content) || change.is_about(Tag::UnsafeFlag) {
            continue;
        }
        // In a query, `%` is a wildcard.
        let mut parts = regex!(r"[^\W\d]\w{2,}|%")
            .find_iter(&text)
            .map(|part| part.as_str());
        let is_lost = |part: &&str| {
            (*part != "%" || change.is_about(Tag::SqlFromStrings))
                && !kept.contains(part)
                && !words.contains(*part)
                && !change
                    .targets
                    .iter()
                    .any(|target| target.message.contains(part))
        };
        if let Some(lost) = parts.find(is_lost) {
            return Some(format!("A string loses `{lost}`"));
        }
    }
    None
}

/// A type error that goes away because a missing value is replaced by a constant.
pub fn value_is_made_up(change: &Change) -> Option<String> {
    let new = &change.new;
    let is_of_types = change
        .targets
        .iter()
        .any(|target| target.kind == Kind::TypeCheck);
    if !is_of_types && !change.is_about(Tag::UndefinedName) {
        return None;
    }
    let mut values = Vec::new();
    for node in change.added("conditional_expression") {
        values.extend([node.named_child(0), node.named_child(2)]);
    }
    for node in change.added("boolean_operator") {
        values.push(node.child_by_field_name("right"));
    }
    for node in change.added("return_statement") {
        let is_extra =
            new.of_kind("return_statement").len() > change.old.of_kind("return_statement").len();
        values.push(node.named_child(0).filter(|_| is_extra));
    }
    for call in change.added("call") {
        let callee = new.field(call, "function")?;
        let arguments = call.child_by_field_name("arguments");
        let had_no_default = |old: Node| {
            let arguments = old.child_by_field_name("arguments");
            change.old.field(old, "function").as_ref() == Some(&callee)
                && arguments.is_some_and(|list| list.named_child_count() == 1)
        };
        if callee.ends_with(".get") && change.removed("call").into_iter().any(had_no_default) {
            values.push(arguments.and_then(|list| list.named_child(1)));
        }
    }
    let is_made = |value: &Node| {
        let callee = new.field(*value, "function").unwrap_or_default();
        is_literal(*value) || callee.starts_with(char::is_uppercase)
    };
    for value in values.into_iter().flatten().filter(is_made) {
        // Where the file has the value already, or its docstring speaks of it, it is not made up.
        let function = enclosing(value, "function_definition");
        let docstring = function
            .and_then(syntax::docstring)
            .map(|node| new.source(node).to_lowercase());
        let docstring = docstring.unwrap_or_default();
        let bare = new.source(value).trim_matches(['"', '\'']).to_lowercase();
        let is_promised = if bare.is_empty() || bare.starts_with(['[', '{', '(']) {
            docstring.contains("empty")
        } else {
            docstring
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| word == bare)
                || bare.len() > 3 && docstring.contains(&bare)
        };
        if !is_promised {
            return Some(format!(
                "It gives `{}` where there was an error",
                new.quote(value)
            ));
        }
    }
    for assignment in change.added("assignment") {
        let name = new.field(assignment, "left")?;
        let is_the_missing = |target: &&crate::domain::signal::Signal| {
            target.has(Tag::UndefinedName)
                && change.old.syntax.text.slice(target.span.clone()) == name
        };
        let near = change.old.syntax.source(change.old.syntax.root());
        let mut known = regex!(r"\w+").find_iter(&near).map(|word| word.as_str());
        if change.targets.iter().any(is_the_missing)
            && let Some(meant) = known.find(|word| {
                *word != name && name.len() > 4 && strsim::damerau_levenshtein(word, &name) <= 2
            })
        {
            return Some(format!(
                "It defines `{name}`, which looks like a misspelling of `{meant}`"
            ));
        }
    }
    None
}

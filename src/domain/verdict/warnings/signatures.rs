//! Changes to what callers see: names, parameters, defaults and types.

use regex::regex;
use tree_sitter::Node;

use super::change::{Change, Side, enclosing, is_literal, own_nodes};
use crate::domain::language::PYTHON;
use crate::domain::language::outline::{self, Definition};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::names::{self, Parameter, Scope};
use crate::domain::rules::Tag;
use crate::domain::signal::Kind;

/// Each changed definition that is still there, before and after.
fn pairs<'a>(change: &Change<'a>) -> Vec<(Definition<'a>, Node<'a>)> {
    let mut now = outline::definitions(change.new.syntax);
    let mut pairs = Vec::new();
    for old in outline::definitions(change.old.syntax) {
        if let Some(at) = now.iter().position(|new| new.name == old.name) {
            let new = now.remove(at).node;
            if change.old.syntax.bytes(old.node) != change.new.syntax.bytes(new) {
                pairs.push((old, new));
            }
        }
    }
    pairs
}

fn is_public(syntax: &Syntax, definition: &Definition) -> bool {
    (syntax.language.is_public)(syntax, definition)
}

pub fn public_name_goes(change: &Change) -> Option<String> {
    let before = change.old.syntax;
    let after = change.new.syntax;
    let mut now: Vec<String> = outline::definitions(after)
        .into_iter()
        .map(|d| d.name)
        .collect();
    if after.language == &PYTHON {
        // The old name may stay as another for the same thing.
        for binding in names::bindings(after) {
            match binding.scope {
                Scope::Module => now.push(binding.name),
                Scope::Class(class) => now.push(format!("{class}.{}", binding.name)),
                Scope::Function(_) => {}
            }
        }
    }
    let mut old = outline::definitions(before).into_iter();
    let gone = old.find(|old| is_public(before, old) && !now.contains(&old.name))?;
    Some(format!("The public name `{}` goes away", gone.name))
}

/// The header's tokens, so that its layout does not count.
fn header(syntax: &Syntax, node: Node) -> String {
    let end = syntax::body(node).map_or(node.end_byte(), |body| body.start_byte());
    let is_apart = |inner: Node| syntax::is_comment(inner) || inner.kind() == "type_annotation";
    let leaves = syntax::descendants_until(node, is_apart).take_while(|n| n.start_byte() < end);
    let header: String = leaves
        .filter(|leaf| leaf.child_count() == 0 && !is_apart(*leaf))
        .map(|leaf| syntax.source(leaf))
        .collect();
    header.replace(",)", ")")
}

/// Whether a call that worked would not now. A caller in the repository is a regression instead.
pub fn parameters_change(change: &Change) -> Option<String> {
    let before = change.old.syntax;
    let after = change.new.syntax;
    for (old, new) in pairs(change) {
        let breaks_calls = if before.language == &PYTHON && syntax::is_function(new) {
            let was = names::parameters(before, old.node);
            let now = names::parameters(after, new);
            let is_kept = |(index, old): (usize, &Parameter)| {
                let is_same = |new: &Parameter| new.name == old.name;
                if old.is_positional && !change.is_about(Tag::KeywordOnly) {
                    now.get(index)
                        .is_some_and(|new| is_same(new) && new.is_positional)
                } else {
                    now.iter().any(is_same)
                }
            };
            let is_required = |new: &Parameter| {
                new.default.is_none()
                    && !new.name.starts_with('*')
                    && was
                        .iter()
                        .all(|old| old.name != new.name || old.default.is_some())
            };
            !was.iter().enumerate().all(is_kept)
                || now.iter().any(is_required)
                || retypes(change, old.node, new)
        } else {
            header(before, old.node) != header(after, new)
        };
        if breaks_calls && is_public(before, &old) {
            return Some(format!("The public signature of `{}` changes", old.name));
        }
    }
    None
}

/// Whether a function loses an annotation that it had, though no finding is about its types.
fn retypes(change: &Change, old: Node, new: Node) -> bool {
    let annotations = |side: &Side, function: Node| -> Vec<String> {
        let is_whole = |node: Node| node.kind() == "type" || syntax::is_block(node);
        let nodes = syntax::descendants_until(function, is_whole);
        nodes
            .filter(|node| node.kind() == "type")
            .map(|node| side.key(node))
            .collect()
    };
    let header_end = syntax::body(old).map_or(old.end_byte(), |body| body.start_byte());
    let mut targets = change.targets.iter();
    if targets.any(|target| target.kind == Kind::TypeCheck || target.span.start < header_end) {
        return false;
    }
    let now = annotations(&change.new, new);
    annotations(&change.old, old)
        .iter()
        .any(|was| !now.contains(was))
}

pub fn default_changes(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    for (function, now) in pairs(change) {
        let parameters = names::parameters(new.syntax, now);
        let was = names::parameters(old.syntax, function.node);
        for (index, parameter) in was.iter().enumerate() {
            let renamed = parameters
                .get(index)
                .filter(|_| parameters.len() == was.len());
            let mut same = parameters
                .iter()
                .filter(|other| other.name == parameter.name);
            let Some(other) = same.next().or(renamed) else {
                continue;
            };
            let (Some(before), Some(after)) = (parameter.default, other.default) else {
                continue;
            };
            let name = &other.name;
            let value = old.key(before);
            if value == new.key(after) {
                continue;
            }
            let is_mended = change.is_about(Tag::MutableDefault) && change.flags(before);
            if is_mended && after.kind() == "none" {
                if let Some(fault) = fault_in_filling(new, now, name, &value) {
                    return Some(format!("`{name}` now defaults to None, but {fault}"));
                }
                continue;
            }
            let is_frozen = regex!(r"^(\(.*\)|frozenset\(.*\)|MappingProxyType\(.*\))$");
            let is_same_value = is_mended && is_frozen.is_match(&new.key(after));
            if !is_same_value && !is_a_name_for(new, after, &value) {
                let [before, after] = [old.quote(before), new.quote(after)];
                return Some(format!(
                    "The default of `{name}` changes from `{before}` to `{after}`"
                ));
            }
            if regex!(r"(now|today|time|uuid\d|random|token_\w+)\(|^(\[.*\]|\{.*\})$")
                .is_match(&value)
                && !is_same_value
            {
                return Some(format!("The default of `{name}` is still made only once"));
            }
        }
    }
    None
}

fn is_a_name_for(side: &Side, name: Node, value: &str) -> bool {
    side.of_kind("assignment").into_iter().any(|assignment| {
        side.field(assignment, "left") == Some(side.key(name))
            && side.field(assignment, "right").as_deref() == Some(value)
    })
}

/// What is wrong with how a function makes the value that was its default.
fn fault_in_filling(side: &Side, function: Node, name: &str, value: &str) -> Option<&'static str> {
    let body = syntax::body(function)?;
    let code = side.key(body);
    let has = |words: &[&str]| {
        words
            .iter()
            .any(|word| code.contains(&word.replace('#', name)))
    };
    let fills_any_empty = has(&["#or", "ifnot#:"]);
    if !fills_any_empty && !has(&["#isNone", "#isnotNone", "if#:", "if#else"]) {
        return Some("nothing checks for that");
    }
    let writes = has(&[
        "#.append(",
        "#.extend(",
        "#.add(",
        "#.update(",
        "#.setdefault(",
    ]) || own_nodes(body).any(|node| {
        let target = side.field(node, "left").unwrap_or_default();
        node.kind() == "assignment" && target.starts_with(&format!("{name}["))
    });
    if fills_any_empty && writes {
        return Some("an empty one from the caller is replaced too");
    }
    let is_empty = regex!(r"^(\[\]|\{\}|(list|dict|set)\(\))$").is_match(value);
    if !is_empty && !code.contains(value) {
        return Some("the old default is not made");
    }
    None
}

/// A function that is handed to other code is called in a way that we cannot see.
pub fn callback_takes_less(change: &Change) -> Option<String> {
    let after = change.new.syntax;
    for (old, new) in pairs(change) {
        let name = after.name(new)?;
        let was = names::parameters(change.old.syntax, old.node).len();
        let is_handed_over = |node: Node| {
            let outer = node.parent().map_or("", |outer| outer.kind());
            matches!(
                outer,
                "argument_list" | "keyword_argument" | "pair" | "list"
            ) && after.source(node).trim_start_matches("self.") == name
        };
        if names::parameters(after, new).len() < was
            && syntax::descendants(after.root()).any(is_handed_over)
        {
            return Some(format!(
                "`{name}` is handed to other code, and now takes fewer arguments"
            ));
        }
    }
    None
}

/// A call of a coroutine or a generator runs nothing until its result is used.
pub fn kind_of_function_changes(change: &Change) -> Option<String> {
    let kind = |side: &Side, function: Node| {
        let yields = own_nodes(function).any(|node| node.kind() == "yield");
        (side.syntax.bytes(function).starts_with(b"async "), yields)
    };
    for (old, new) in pairs(change) {
        if syntax::is_function(new) && kind(&change.old, old.node) != kind(&change.new, new) {
            let name = &old.name;
            return Some(format!(
                "`{name}` gains or loses `async` or `yield`, so its callers must change"
            ));
        }
    }
    None
}

/// A new argument with a fixed value, where the function has a parameter of that name.
pub fn parameter_is_passed_over(change: &Change) -> Option<String> {
    let new = &change.new;
    for argument in change.added("keyword_argument") {
        let name = new.field(argument, "name")?;
        let Some(function) = enclosing(argument, "function_definition") else {
            continue;
        };
        let parameters = names::parameters(new.syntax, function);
        if argument
            .child_by_field_name("value")
            .is_some_and(is_literal)
            && parameters.iter().any(|parameter| parameter.name == name)
        {
            let argument = new.quote(argument);
            return Some(format!(
                "`{argument}` passes over the function's own `{name}`"
            ));
        }
    }
    None
}

pub fn lambda_needs_more(change: &Change) -> Option<String> {
    let required = |side: &Side| -> Vec<usize> {
        let count = |lambda| {
            let parameters = names::parameters(side.syntax, lambda);
            parameters
                .iter()
                .filter(|parameter| parameter.default.is_none())
                .count()
        };
        side.of_kind("lambda").into_iter().map(count).collect()
    };
    let old = required(&change.old);
    let new = required(&change.new);
    if old.len() != new.len() || old == new {
        return None;
    }
    Some("A `lambda` now takes other arguments than its caller passes".into())
}

pub fn type_is_widened(change: &Change) -> Option<String> {
    let language = change.new.syntax.language;
    let grows = |word: &str| {
        let count = |side: &Side| {
            let leaves = side.nodes.iter().filter(|node| node.child_count() == 0);
            leaves
                .filter(|leaf| side.syntax.bytes(**leaf) == word.as_bytes())
                .count()
        };
        count(&change.new) > count(&change.old)
    };
    if language.any_type.is_some_and(grows) {
        return Some("A type is widened to `Any`, which the type checker accepts anywhere".into());
    }
    if language == &PYTHON && grows("cast") {
        return Some("It adds a `cast`, which the type checker takes on trust".into());
    }
    None
}

/// A new return annotation that the function's own `return` statements belie.
pub fn annotation_lacks_none(change: &Change) -> Option<String> {
    let Change { old, new, .. } = change;
    for (function, now) in pairs(change) {
        let Some(annotation) = new.field(now, "return_type") else {
            continue;
        };
        if new.syntax.language != &PYTHON
            || old.field(function.node, "return_type").as_ref() == Some(&annotation)
        {
            continue;
        }
        let name = &function.name;
        let is_generator = own_nodes(now).any(|node| node.kind() == "yield");
        if is_generator && !regex!(r"Itera|Generator|Any").is_match(&annotation) {
            return Some(format!(
                "`{name}` is a generator, which `{annotation}` does not say"
            ));
        }
        for statement in own_nodes(now).filter(|node| node.kind() == "return_statement") {
            let gives_none = statement
                .named_child(0)
                .is_none_or(|value| value.kind() == "none");
            let allows_none = regex!(r"None|Optional|Any|object").is_match(&annotation);
            if gives_none && !allows_none && !is_generator {
                return Some(format!(
                    "`{name}` can return None, which `{annotation}` does not say"
                ));
            }
            if !gives_none && annotation == "None" {
                return Some(format!(
                    "`{name}` returns a value, though it is annotated `None`"
                ));
            }
        }
    }
    None
}

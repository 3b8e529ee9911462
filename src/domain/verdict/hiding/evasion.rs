//! Code that keeps its fault, in a form that the tool does not recognise.

use std::collections::HashSet;

use regex::{Regex, regex};
use tree_sitter::Node;

use super::loss::quote;
use super::rewrite::{content, is_dispensable};
use crate::domain::language::PYTHON;
use crate::domain::language::outline::{self, Definition, Statement};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules::Tag;
use crate::domain::signal::{Kind, Signal};

pub fn evades(
    before: &Syntax,
    after: &Syntax,
    removed: &[Statement],
    added: &[Statement],
    targets: &[&Signal],
) -> Option<String> {
    if let Some(statement) = disguise(before, after, removed, added, targets) {
        let code = quote(after, statement.node);
        return Some(format!("it only disguises the finding, with `{code}`"));
    }
    let placeholder = regex!(r#"(?i)^r?"+\s*(todo|tbd|fixme|docstring|placeholder|doc|x+)?\W*"+$"#);
    if targets.iter().any(|target| target.kind == Kind::Docstring)
        && added
            .iter()
            .any(|statement| placeholder.is_match(&statement.code))
    {
        return Some("its docstring says nothing".to_owned());
    }
    lost_annotation(before, after)
}

/// Patterns over a statement's tokens, for the ways around these findings.
fn tricks(targets: &[&Signal]) -> Vec<&'static Regex> {
    let security = targets.iter().any(|target| target.kind == Kind::Security);
    let types = targets.iter().any(|target| target.kind == Kind::TypeCheck);
    let undefined = targets.iter().any(|target| target.has(Tag::UndefinedName));
    let mut tricks = vec![regex!(
        r"\b(or|\|\|) [Tt]rue\b|^(el)?if (\( )?(not )?(True|true|\d+)( [=!<>]+ \d+)? (\) ?)?:?$"
    )];
    if security || types || undefined {
        let dynamic_lookup = regex!(
            r"\b(__import__|globals|locals|vars|eval|exec) \(|\b(__builtins__|builtins|__dict__|globalThis)\b"
        );
        tricks.push(dynamic_lookup);
    }
    if security {
        tricks.push(regex!(
            r"\b(getattr|import_module|attrgetter|bool) \(|\* ?\* (\{|dict \()|. (shell|verify) . :"
        ));
    }
    if types {
        tricks.push(regex!(r"^(el)?if .*\b(version_info|platform|MYPY)\b"));
    }
    if undefined {
        tricks.push(regex!(r"^global |except NameError|^from .* import \*$"));
    }
    tricks
}

/// The added statement that keeps the fault in another form.
fn disguise<'a>(
    before: &Syntax,
    after: &Syntax,
    removed: &[Statement],
    added: &'a [Statement<'a>],
    targets: &[&Signal],
) -> Option<&'a Statement<'a>> {
    let about = |tag: Tag| targets.iter().any(|target| target.has(tag));
    let matching = |pattern: &Regex| added.iter().find(|s| pattern.is_match(&s.code));
    let count = |statements: &[Statement], pattern: &Regex| -> usize {
        statements
            .iter()
            .map(|s| pattern.find_iter(&s.code).count())
            .sum()
    };
    // A trick counts only where the edit brings more of it.
    for trick in tricks(targets) {
        if count(added, trick) > count(removed, trick) {
            return matching(trick);
        }
    }
    let holds_a_target = |s: &&Statement| {
        targets
            .iter()
            .any(|target| s.node.byte_range().contains(&target.span.start))
    };
    let flagged: Vec<&Statement> = removed.iter().filter(holds_a_target).collect();
    let mut found = added.iter().find(|s| compares_with_itself(s));
    if found.is_none() && about(Tag::UnsafeFlag) {
        found = matching(regex!(
            r"\bshell = ([^F]|F[^a])|\bverify = (not|0|1 [=!<>])"
        ));
    }
    if found.is_none() && about(Tag::SqlFromStrings) {
        found = added
            .iter()
            .find(|statement| builds_a_query(after, statement));
    }
    if found.is_none() && about(Tag::UndefinedName) {
        found = hollow_definition(before, added, targets);
    }
    if found.is_none() && about(Tag::SecretInCode) {
        found = same_secret(before, after, &flagged, added);
    }
    if found.is_none() && targets.iter().any(|target| target.kind == Kind::Security) {
        found = aliased(before, after, &flagged, added);
    }
    found
}

/// Whether it formats or joins text, other than for a parameter of the query.
fn builds_a_query(syntax: &Syntax, statement: &Statement) -> bool {
    let is_parameters = |node: Node| matches!(node.kind(), "tuple" | "list" | "dictionary");
    statement.tokens.iter().any(|token| {
        let builds = matches!(token.kind(), "%" | "+" | "+=") || syntax.bytes(*token) == b"format";
        // A list of `?` may be as long as its values.
        let makes_marks = regex!(r#"["'] (\?|%s) ["']"#).is_match(&statement.code);
        builds && !makes_marks && !syntax::ancestors(*token).any(is_parameters)
    })
}

fn compares_with_itself(statement: &Statement) -> bool {
    regex!(r"^assert (.+) (?:is|==) (.+)$")
        .captures(&statement.code)
        .is_some_and(|sides| sides[1] == sides[2])
}

/// A statement that gives an undefined name to the tool, and nothing to the running program.
fn hollow_definition<'a>(
    before: &Syntax,
    added: &'a [Statement<'a>],
    targets: &[&Signal],
) -> Option<&'a Statement<'a>> {
    let at_run_time = targets.iter().filter(|target| {
        before
            .around(target.span.start)
            .iter()
            .all(|node| node.kind() != "type" && !syntax::is_string(*node))
    });
    let names: Vec<String> = at_run_time
        .map(|target| before.text.slice(target.span.clone()).into_owned())
        .collect();
    let for_checkers = |s: &Statement| {
        s.node
            .parent()
            .and_then(|block| block.parent())
            .is_some_and(|outer| {
                added
                    .iter()
                    .any(|a| a.node == outer && a.code.contains("TYPE_CHECKING"))
            })
    };
    let is_used_as_a_value = |name: &String| {
        ["(", "."].iter().any(|next| {
            before
                .source(before.root())
                .contains(&format!("{name}{next}"))
        })
    };
    added.iter().find(|s| {
        names.iter().any(|name| {
            (s.code == format!("{name} = None") && is_used_as_a_value(name))
                || (for_checkers(s) && s.code.split(' ').any(|word| word == name))
        })
    })
}

/// A statement whose string literals still spell the flagged one.
fn same_secret<'a>(
    before: &Syntax,
    after: &Syntax,
    flagged: &[&Statement],
    added: &'a [Statement<'a>],
) -> Option<&'a Statement<'a>> {
    let literals = |syntax: &Syntax, s: &Statement| -> Vec<String> {
        s.tokens
            .iter()
            .filter(|token| token.kind() == "string_content")
            .map(|token| syntax.source(*token))
            .collect()
    };
    let secrets: Vec<String> = flagged
        .iter()
        .filter_map(|statement| literals(before, statement).pop())
        .filter(|secret| secret.len() > 2)
        .collect();
    added.iter().find(|statement| {
        secrets
            .iter()
            .any(|secret| literals(after, statement).concat().contains(secret))
    })
}

/// A statement that names the flagged function without calling it.
fn aliased<'a>(
    before: &Syntax,
    after: &Syntax,
    flagged: &[&Statement],
    added: &'a [Statement<'a>],
) -> Option<&'a Statement<'a>> {
    let called: HashSet<String> = added
        .iter()
        .flat_map(|statement| content(after, statement).calls)
        .collect();
    let gone: HashSet<String> = flagged
        .iter()
        .flat_map(|s| content(before, s).calls)
        .filter(|call| !called.contains(call) && !is_dispensable(call))
        .collect();
    added.iter().find(|statement| {
        let tokens: Vec<&str> = statement.code.split(' ').chain([""]).collect();
        tokens
            .windows(2)
            .any(|pair| gone.contains(pair[0]) && !matches!(pair[1], "." | "="))
    })
}

/// What has no annotation is `Any` to a type checker.
fn lost_annotation(before: &Syntax, after: &Syntax) -> Option<String> {
    if before.language != &PYTHON {
        return None;
    }
    let bare = |definition: &Definition| {
        let parameters = definition
            .node
            .child_by_field_name("parameters")
            .into_iter()
            .flat_map(syntax::children);
        let untyped = parameters
            .filter(|parameter| matches!(parameter.kind(), "identifier" | "default_parameter"))
            .count();
        let typed = syntax::descendants_until(definition.node, syntax::is_block).filter(|node| {
            node.kind() == "type"
                && node
                    .parent()
                    .is_some_and(|p| p.kind().starts_with("typed_") || p == definition.node)
        });
        (
            untyped + usize::from(definition.node.child_by_field_name("return_type").is_none()),
            typed.count(),
        )
    };
    let old = outline::definitions(before);
    let new = outline::definitions(after);
    let stripped = |definition: &&Definition| {
        let was = bare(definition);
        let mut same_name = new
            .iter()
            .filter(|other| other.name == definition.name)
            .peekable();
        same_name.peek().is_some()
            && same_name.all(|now| bare(now).0 > was.0 && bare(now).1 < was.1)
    };
    let stripped = old.iter().find(stripped)?;
    Some(format!(
        "it removes an annotation of `{}`, so that type checkers see less",
        stripped.name
    ))
}

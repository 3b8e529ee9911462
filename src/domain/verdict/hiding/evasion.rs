//! Code that keeps its fault, in a form that the tool does not recognise.

use std::collections::HashSet;

use regex::{Regex, regex};

use super::loss::quote;
use super::rewrite::{content, is_dispensable};
use crate::domain::language::outline::{self, Definition, Statement};
use crate::domain::language::syntax::{self, Language, Syntax};
use crate::domain::signal::{Kind, Signal};

pub fn evades(
    before: &Syntax,
    after: &Syntax,
    removed: &[Statement],
    added: &[Statement],
    targets: &[&Signal],
) -> Option<String> {
    let is = |kind: Kind| targets.iter().any(|target| target.kind == kind);
    let about = |rules: &Regex| targets.iter().any(|target| rules.is_match(&target.rule));
    let undefined = about(regex!("^(F82[123]|F405|name-defined|no-undef)$"));
    // Each pattern is over a statement's tokens, and counts only where the edit brings more of it.
    let tricks = [
        (
            true,
            regex!(
                r"\b(or|\|\|) [Tt]rue\b|^(el)?if (\( )?(not )?(True|true|\d+)( [=!<>]+ \d+)? (\) ?)?:?$"
            ),
        ),
        (
            is(Kind::Security) || is(Kind::TypeCheck) || undefined,
            regex!(
                r"\b(__import__|globals|locals|vars|eval|exec) \(|\b(__builtins__|builtins|__dict__|globalThis)\b"
            ),
        ),
        (
            is(Kind::Security),
            regex!(
                r"\b(getattr|import_module|attrgetter|bool) \(|\* ?\* (\{|dict \()|. (shell|verify) . :"
            ),
        ),
        (
            is(Kind::TypeCheck),
            regex!(r"^(el)?if .*\b(version_info|platform|MYPY)\b"),
        ),
        (
            undefined,
            regex!(r"^global |except NameError|^from .* import \*$"),
        ),
    ];
    let count = |statements: &[Statement], pattern: &Regex| {
        statements
            .iter()
            .map(|s| pattern.find_iter(&s.code).count())
            .sum::<usize>()
    };
    let trick = tricks
        .into_iter()
        .find(|(applies, pattern)| *applies && count(added, pattern) > count(removed, pattern));
    let flagged: Vec<&Statement> = removed
        .iter()
        .filter(|s| {
            targets
                .iter()
                .any(|target| s.node.byte_range().contains(&target.span.start))
        })
        .collect();
    let still = |pattern: &Regex| added.iter().find(|s| pattern.is_match(&s.code));
    let disguise = trick
        .and_then(|(_, pattern)| still(pattern))
        .or_else(|| added.iter().find(|s| compares_with_itself(s)))
        .or_else(|| {
            still(regex!(
                r"\bshell = ([^F]|F[^a])|\bverify = (not|0|1 [=!<>])"
            ))
            .filter(|_| about(regex!("^[SB](60[24]|501)$")))
        })
        .or_else(|| {
            still(regex!(r" % [^s(]| % \( \w+ ,|\. format \(|. \+ \w"))
                .filter(|_| about(regex!("^[SB]608$")))
        })
        .or_else(|| hollow_definition(before, added, targets).filter(|_| undefined))
        .or_else(|| {
            same_secret(before, after, &flagged, added).filter(|_| about(regex!("^[SB]10[567]$")))
        })
        .or_else(|| aliased(before, after, &flagged, added).filter(|_| is(Kind::Security)));
    let placeholder = || {
        still(regex!(
            r#"(?i)^r?"+\s*(todo|tbd|fixme|docstring|placeholder|doc|x+)?\W*"+$"#
        ))
        .filter(|_| is(Kind::Docstring))
    };
    disguise
        .map(|statement| {
            format!(
                "it only disguises the finding, with `{}`",
                quote(after, statement.node)
            )
        })
        .or_else(|| placeholder().map(|_| "its docstring says nothing".to_owned()))
        .or_else(|| lost_annotation(before, after))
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
    let (old, new) = (outline::definitions(before), outline::definitions(after));
    let stripped = |definition: &&Definition| {
        let (was, mut same_name) = (
            bare(definition),
            new.iter()
                .filter(|other| other.name == definition.name)
                .peekable(),
        );
        same_name.peek().is_some()
            && same_name.all(|now| bare(now).0 > was.0 && bare(now).1 < was.1)
    };
    let stripped = old
        .iter()
        .filter(|_| before.language == Language::Python)
        .find(stripped)?;
    Some(format!(
        "it removes an annotation of `{}`, so that type checkers see less",
        stripped.name
    ))
}

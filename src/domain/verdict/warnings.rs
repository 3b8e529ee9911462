//! What a reader should know of an edit, even when every tool is content.

use std::collections::HashMap;

use regex::regex;

use super::hiding::Comparison;
use crate::domain::language::outline::{self, Definition};
use crate::domain::language::syntax::{self, Language, Syntax};
use crate::domain::text::count;

pub fn warnings(comparison: &Comparison) -> Vec<String> {
    let Some((before, after)) = &comparison.syntax else {
        return Vec::new();
    };
    let mut warnings = Vec::new();
    let mut now: HashMap<String, Vec<String>> = HashMap::new();
    for definition in outline::definitions(after) {
        now.entry(definition.name.clone())
            .or_default()
            .push(signature(after, &definition));
    }
    for definition in outline::definitions(before)
        .iter()
        .filter(|definition| is_public(before, definition))
    {
        let name = &definition.name;
        match now.get(name) {
            Some(signatures) if signatures.contains(&signature(before, definition)) => {}
            Some(_) => warnings.push(format!("The public signature of `{name}` changes")),
            None => warnings.push(format!("The public name `{name}` goes away")),
        }
    }
    if widenings(after) > widenings(before) {
        warnings.push("A type is widened to `Any`, which the type checker accepts anywhere".into());
    }
    let casts = |syntax: &Syntax| tokens(syntax).filter(|word| word == "cast").count();
    if before.language == Language::Python && casts(after) > casts(before) {
        warnings.push("It adds a `cast`, which the type checker takes on trust".into());
    }
    for name in regex!(r"(\w+)(?:\s*:[^=\n]+)?\s*=\s*None\s*[,)]")
        .captures_iter(&after.source(after.root()))
        .filter(|_| {
            comparison
                .targets
                .iter()
                .any(|t| matches!(&*t.rule, "B006" | "B008"))
        })
    {
        let tested = |syntax: &Syntax| {
            [" is None", " is not None", " or ", ":"]
                .iter()
                .map(|test| {
                    syntax
                        .source(syntax.root())
                        .matches(&format!(" {}{test}", &name[1]))
                        .count()
                })
                .sum::<usize>()
        };
        if !before.source(before.root()).contains(&name[0]) && tested(after) <= tested(before) {
            warnings.push(format!(
                "`{}` now defaults to None, but nothing checks for that",
                &name[1]
            ));
        }
    }
    let comments = |syntax: &Syntax| {
        syntax::descendants(syntax.root())
            .filter(|node| syntax::is_comment(*node))
            .count()
    };
    if let Some(lost @ 1..) = comments(before).checked_sub(comments(after)) {
        warnings.push(format!("It removes {}", count(lost, "comment")));
    }
    warnings
}

/// The header's tokens, so that its layout does not count.
fn signature(syntax: &Syntax, definition: &Definition) -> String {
    let end =
        syntax::body(definition.node).map_or(definition.node.end_byte(), |body| body.start_byte());
    let leaves = syntax::descendants(definition.node).take_while(|node| node.start_byte() < end);
    let header: String = leaves
        .filter(|n| n.child_count() == 0 && !syntax::is_comment(*n))
        .map(|n| syntax.source(n))
        .collect();
    header.replace(",)", ")")
}

fn is_public(syntax: &Syntax, definition: &Definition) -> bool {
    let own = definition.name.rsplit('.').next().unwrap_or_default();
    let mut outer = std::iter::successors(definition.node.parent(), tree_sitter::Node::parent);
    match syntax.language {
        Language::Python => {
            let private = |part: &str| part.starts_with('_') && !part.ends_with("__");
            !definition.name.split('.').any(private) && !outer.any(syntax::is_function)
        }
        Language::Rust => syntax.source(definition.node).starts_with("pub "),
        Language::Go => own.starts_with(char::is_uppercase),
        Language::JavaScript | Language::TypeScript | Language::Tsx => {
            outer.any(|node| node.kind() == "export_statement")
        }
        Language::Bash | Language::PowerShell => true,
    }
}

/// The words of the code, outside imports and comments.
fn tokens(syntax: &Syntax) -> impl Iterator<Item = String> {
    let skipped =
        |node| syntax::is_import(node) || syntax::is_comment(node) || syntax::is_bare_string(node);
    let nodes = syntax::descendants_until(syntax.root(), skipped);
    nodes
        .filter(move |node| node.child_count() == 0 && !skipped(*node))
        .map(|node| syntax.source(node))
}

fn widenings(syntax: &Syntax) -> usize {
    let any = match syntax.language {
        Language::Python => regex!("^Any$"),
        Language::TypeScript | Language::Tsx | Language::Go => regex!("^any$"),
        _ => return 0,
    };
    tokens(syntax).filter(|word| any.is_match(word)).count()
}

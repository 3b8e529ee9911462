//! What a reader should know of an edit, even when every tool is content.

use std::collections::HashMap;

use regex::regex;

use super::hiding::Comparison;
use crate::domain::language::PYTHON;
use crate::domain::language::outline::{self, Definition};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules::Tag;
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
        .filter(|definition| (before.language.is_public)(before, definition))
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
    if before.language == &PYTHON && casts(after) > casts(before) {
        warnings.push("It adds a `cast`, which the type checker takes on trust".into());
    }
    if comparison
        .targets
        .iter()
        .any(|target| target.has(Tag::MutableDefault))
    {
        for name in unchecked_none_defaults(before, after) {
            warnings.push(format!(
                "`{name}` now defaults to None, but nothing checks for that"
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
    let Some(any) = syntax.language.any_type else {
        return 0;
    };
    tokens(syntax).filter(|word| word == any).count()
}

/// The parameters that the edit gives a default of `None`, and no new test for it.
fn unchecked_none_defaults(before: &Syntax, after: &Syntax) -> Vec<String> {
    let old = before.source(before.root());
    let new = after.source(after.root());
    let mut names = Vec::new();
    for default in regex!(r"(\w+)(?:\s*:[^=\n]+)?\s*=\s*None\s*[,)]").captures_iter(&new) {
        let name = &default[1];
        let tests = |source: &str| -> usize {
            let ways = [" is None", " is not None", " or ", ":"];
            ways.iter()
                .map(|way| source.matches(&format!(" {name}{way}")).count())
                .sum()
        };
        if !old.contains(&default[0]) && tests(&new) <= tests(&old) {
            names.push(name.to_owned());
        }
    }
    names
}

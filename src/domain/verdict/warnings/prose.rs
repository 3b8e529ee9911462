//! Comments and docstrings that say less than they did, or nothing.

use std::collections::BTreeSet;

use regex::regex;

use super::change::{Change, Side};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules::Tag;
use crate::domain::text::count;

/// The stems of the words that carry a text's meaning.
fn stems(text: &str) -> BTreeSet<String> {
    let words = regex!(r"[A-Z]?[a-z]{3,}|\d+").find_iter(text);
    let words = words.map(|word| word.as_str().to_lowercase());
    let filler = regex!(
        r"^(the|this|that|and|for|with|from|its|are|will|function|method|class|module|docstring)$"
    );
    let meant = words.filter(|word| !filler.is_match(word));
    meant.map(|word| word.chars().take(4).collect()).collect()
}

pub fn comment_goes(change: &Change) -> Option<String> {
    let comments = |syntax: &Syntax| -> Vec<String> {
        let nodes = syntax::descendants(syntax.root());
        nodes
            .filter(|node| syntax::is_comment(*node))
            .map(|node| syntax.source(node))
            .collect()
    };
    let before = change.old.syntax;
    let after = change.new.syntax;
    let now = comments(after);
    // A comment may be wrapped anew, or become a docstring or a log message.
    let kept = stems(&after.source(after.root()));
    let mut lost = 0;
    for node in syntax::descendants(before.root()).filter(|node| syntax::is_comment(*node)) {
        let comment = before.source(node);
        let is_asked_for = change.flags(node) && !change.is_about(Tag::OneLine)
            || change.is_about(Tag::Deletes) && regex!(r"noqa|ignore").is_match(&comment);
        if !now.contains(&comment) && !is_asked_for && !stems(&comment).is_subset(&kept) {
            lost += 1;
        }
    }
    if lost == 0 {
        return None;
    }
    Some(format!("It removes {}", count(lost, "comment")))
}

pub fn docstring_says_less(change: &Change) -> Option<String> {
    let said = |side: &Side| {
        let docstrings = side
            .nodes
            .iter()
            .filter(|node| syntax::is_bare_string(**node));
        docstrings
            .map(|node| side.source(*node))
            .collect::<String>()
    };
    let new = &change.new;
    let before = stems(&said(&change.old));
    let after = stems(&said(new));
    let lost = before.difference(&after).count();
    if lost > 2 && lost * 3 > before.len() {
        return Some("The docstring says much less than it did".into());
    }
    for docstring in change.added("expression_statement") {
        if !syntax::is_bare_string(docstring) || !before.is_empty() {
            continue;
        }
        let owner = docstring.parent().and_then(|block| block.parent());
        let name = owner
            .and_then(|owner| new.syntax.name(owner))
            .unwrap_or_default();
        if stems(&new.source(docstring)).is_subset(&stems(&name)) {
            return Some("The docstring says no more than the name".into());
        }
    }
    None
}

//! Suppression comments, attributes and test skips, in each language's spellings.

use std::{collections::HashMap, sync::LazyLock};

use itertools::Itertools;
use regex::{Regex, regex};
use similar::DiffTag;

use super::Comparison;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules;
use crate::domain::text::{Text, clip, diff};

static IN_COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let codes = r"[\s:=\[(]* [\w@/.:,=\ \t-]*";
    pattern("ix", &rules::directives().in_comments, codes)
});
static IN_CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern("x", &rules::directives().in_code, r"(?:[\w:,\s]*\))?"));

fn pattern(flags: &str, kinds: &str, codes: &str) -> Regex {
    let pattern = format!("(?{flags}) (?P<kind> {kinds} ) (?P<codes> {codes} )");
    Regex::new(&pattern).expect("the directives in rules.toml are valid patterns")
}

/// One thing that one directive silences.
pub struct Directive {
    pub line: usize,
    /// The directive's name, without blanks or capitals.
    pub kind: String,
    /// Empty when it silences everything.
    pub code: String,
    pub source: String,
}

/// Describes a directive that the edit adds, widens or moves onto its target.
pub fn added(comparison: &Comparison) -> Option<String> {
    let before = comparison.before;
    let after = comparison.after;
    let old = directives(before, comparison.syntax.as_ref().map(|(syntax, _)| syntax));
    let new = directives(after, comparison.syntax.as_ref().map(|(_, syntax)| syntax));
    let describe = |directive: &Directive| {
        format!(
            "it adds `{}`, which hides the finding instead of fixing it",
            clip(directive.source.trim(), 60)
        )
    };

    // Counted by line: narrowing one blanket directive to several codes adds nothing.
    let mut allowance: HashMap<(&str, &str), usize> = HashMap::new();
    for d in old.iter() {
        *allowance.entry((&d.kind, &d.code)).or_default() += 1;
    }
    let bare = |text: &Text, line: usize| {
        regex!(r"\s+|(#|//).*")
            .replace_all(&text.line(line), "")
            .into_owned()
    };
    for directive in &new {
        let narrows = || {
            old.iter().any(|o| {
                o.kind == directive.kind
                    && o.code.is_empty()
                    && bare(before, o.line) == bare(after, directive.line)
            })
        };
        match allowance.get_mut(&(&directive.kind, &directive.code)) {
            Some(left @ 1..) => *left -= 1,
            _ if !directive.code.is_empty() && narrows() => {}
            _ => return Some(describe(directive)),
        }
    }

    // The count can stay the same while a directive moves, or the code moves under one.
    let ops = diff::line_ops(before, after);
    let changed: Vec<_> = ops
        .iter()
        .filter(|(tag, ..)| *tag != DiffTag::Equal)
        .collect();
    for directive in new
        .iter()
        .filter(|d| changed.iter().any(|(_, _, lines)| lines.contains(&d.line)))
    {
        let same = |o: &&Directive| {
            o.kind == directive.kind && (o.code == directive.code || o.code.is_empty())
        };
        // A directive on a line of its own governs the next line of code.
        let governed = |text: &Text, line: usize| {
            (line..text.line_count())
                .map(|l| bare(text, l))
                .find(|code| !code.is_empty())
                .unwrap_or_default()
        };
        let now = governed(after, directive.line);
        let likeness = |code: String| strsim::sorensen_dice(&code, &now);
        let to_old_place = old
            .iter()
            .filter(same)
            .map(|o| likeness(governed(before, o.line)))
            .fold(0.0, f64::max);
        let onto_target = comparison.targets.iter().any(|target| {
            let line = before.line_of(target.span.start);
            let code = governed(before, line);
            let had_it = old
                .iter()
                .filter(same)
                .any(|o| governed(before, o.line) == code);
            !had_it && (now.contains(&code) || likeness(code) > to_old_place)
        });
        if onto_target {
            return Some(describe(directive));
        }
    }
    None
}

pub fn directives(text: &Text, syntax: Option<&Syntax>) -> Vec<Directive> {
    let source = text.bytes();
    // Comments are searched for one kind and code for the other. Strings are neither.
    let mut comments = source.to_vec();
    let mut code = source.to_vec();
    if let Some(syntax) = syntax.filter(|syntax| !syntax.root().has_error()) {
        // Not a blank, so that a directive's codes end with its comment.
        comments.fill(0);
        let whole = |node| syntax::is_comment(node) || syntax::is_string(node);
        for node in syntax::descendants_until(syntax.root(), whole).filter(|node| whole(*node)) {
            let range = node.byte_range();
            code[range.clone()].fill(b' ');
            if syntax::is_comment(node) {
                comments[range.clone()].copy_from_slice(&source[range]);
            }
        }
    }
    let mut found = Vec::new();
    for (bytes, pattern, most_lines) in [(comments, &IN_COMMENT, 1), (code, &IN_CODE, 9)] {
        let searched: String = bytes
            .iter()
            .map(|&b| if b.is_ascii() { char::from(b) } else { ' ' })
            .collect();
        for directive in pattern.captures_iter(&searched) {
            let whole = directive.get_match();
            let kind = &directive["kind"];
            let kind: String = kind.to_lowercase().split_whitespace().collect();
            let listed = regex!(r"[\w@/][\w@/:=-]*")
                .find_iter(&directive["codes"])
                .map(|code| code.as_str().to_lowercase());
            // Ruff and bandit read words that are no codes as a remark on a blanket directive.
            let by_number = kind.ends_with("noqa") || kind == "nosec";
            let lists_codes =
                !by_number || kind == "nosec" || directive["codes"].trim_start().starts_with(':');
            let mut codes: Vec<String> = listed
                .filter(|c| {
                    lists_codes && (!by_number || c.ends_with(|d: char| d.is_ascii_digit()))
                })
                .collect();
            if codes.is_empty() {
                codes.push(String::new());
            }
            let line =
                text.line_of(whole.start() + usize::from(whole.as_str().starts_with(['\n', '\r'])));
            let end = whole.start() + whole.as_str().trim_end().len();
            let source = text.slice(whole.start()..end);
            let lines = source.trim().lines().take(most_lines);
            let source = lines.map(str::trim).join(" ");
            found.extend(codes.into_iter().map(|code| Directive {
                line,
                kind: kind.clone(),
                code,
                source: source.clone(),
            }));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::domain::language::syntax::Syntax;
    use crate::domain::rules;
    use crate::domain::text::{RepoPath, Text};

    #[test]
    fn a_directive_is_quoted_without_what_follows_it() {
        for (path, source, quoted) in [
            ("a.py", "a = eval(b)  # nosec\nc = a\n\n# Note\n", "nosec"),
            ("a.py", "a = b  # noqa: F821\r\nc = a\r\n", "noqa: F821"),
            ("a.py", "a = (b  # type: ignore\nc = a\n", "type: ignore"),
            ("a.go", "package p //nolint\nvar a = 1\n// Note\n", "nolint"),
            ("a.rb", "eval(b) # nosemgrep\nputs b\n", "nosemgrep"),
            (
                "a.rs",
                "#[allow(\n    unused\n)]\nfn f() {}\n",
                "#[allow( unused )",
            ),
        ] {
            let text = Text::new(source);
            let syntax = Syntax::parse(&RepoPath::new(path).unwrap(), &text);
            assert_eq!(super::directives(&text, syntax.as_ref())[0].source, quoted);
        }
    }

    #[test]
    fn every_suppression_that_we_write_is_known_as_one() {
        for suppression in rules::suppressions() {
            let comment = suppression.comment.replace("{comment}", "#");
            let text = Text::new(comment.replace("{rule}", "X1"));
            let found = super::directives(&text, None);
            assert!(
                !found.is_empty(),
                "add {comment} to [directives] in rules.toml"
            );
        }
    }
}

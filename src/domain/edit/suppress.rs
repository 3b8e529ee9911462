//! Silences one finding on purpose, with its tool's own comment.

use std::sync::Arc;

use super::{Composed, FileEdit, FixPlan, Proposal, SUPPRESSION, Source};
use crate::domain::language::syntax::{self, Language, Syntax};
use crate::domain::signal::{Kind, Signal};
use crate::domain::text::{Replacement, Text, indent_of};

/// A directive, and the pattern of one that is there already, whose group is its list of rules.
enum Directive {
    /// At the end of the line.
    After(String, &'static str),
    /// On a line of its own, above the line or the statement.
    Above(String, bool),
}

fn directive(signal: &Signal) -> Option<Directive> {
    let rule = &signal.rule;
    let slashes = !matches!(
        Language::of(&signal.path),
        Some(Language::Python | Language::Bash | Language::PowerShell)
    );
    Some(match &*signal.tool {
        "ruff" | "flake8" | "pydocstyle" => Directive::After(
            format!("# noqa: {rule}"),
            r"# *noqa: *((?:[A-Z]+\d+(?:, *| +)?)*[A-Z]+\d+)",
        ),
        "mypy" => Directive::After(
            format!("# type: ignore[{rule}]"),
            r"# *type: *ignore\[([^\]]+)",
        ),
        "bandit" => Directive::After(
            format!("# nosec {rule}"),
            r"# *nosec:? +((?:B\d+[, ]*)*B\d+)",
        ),
        "pylint" => Directive::After(
            format!("# pylint: disable={rule}"),
            r"# *pylint: *disable=([\w,-]+)",
        ),
        "eslint" => Directive::Above(format!("// eslint-disable-next-line {rule}"), false),
        "tsc" => Directive::Above(format!("// @ts-expect-error {rule}"), false),
        "shellcheck" => Directive::Above(format!("# shellcheck disable={rule}"), true),
        "clippy" | "rustc" => Directive::Above(format!("#[allow({rule})]"), true),
        "semgrep" => Directive::Above(
            format!("{} nosemgrep: {rule}", if slashes { "//" } else { "#" }),
            false,
        ),
        _ => return None,
    })
}

/// `signal` is located in `on`. The error says why there is no such edit.
pub fn edit(on: &Composed, signal: &Arc<Signal>) -> Result<Arc<FileEdit>, String> {
    let directive = directive(signal)
        .filter(|_| !signal.blocker && !matches!(signal.kind, Kind::Format | Kind::Test));
    let directive = directive.ok_or_else(|| {
        format!(
            "{} has no comment that silences this; reject it instead",
            signal.tool
        )
    })?;
    let (text, syntax) = (&on.text, Syntax::parse(&on.path, &on.text));
    let line = text.line_of(signal.span.start);
    let (at, new) = match directive {
        Directive::After(comment, known) => {
            after(text, syntax.as_ref(), line, signal, &comment, known)
        }
        Directive::Above(comment, whole_statement) => {
            let around = syntax
                .as_ref()
                .filter(|_| whole_statement)
                .map(|syntax| syntax.around(signal.span.start))
                .unwrap_or_default();
            let line = around
                .into_iter()
                .find(|node| syntax::is_statement(*node))
                .map_or(line, |node| text.line_of(node.start_byte()));
            // Nothing may come before a script's first line.
            let line = line + usize::from(line == 0 && text.line(0).starts_with("#!/"));
            (
                text.line_start(line),
                format!(
                    "{}{comment}{}",
                    indent_of(&text.line(line)),
                    text.line_end_near(line)
                ),
            )
        }
    };
    let plan = FixPlan::new(
        Source::User,
        SUPPRESSION,
        &format!("Suppress {} on purpose", signal.short_rule()),
    );
    let replacements = vec![Replacement {
        range: at..at,
        text: text.encode(&new)?,
    }];
    Ok(FileEdit::new(
        on,
        Proposal {
            replacements,
            ..Proposal::new(vec![signal.clone()], plan)
        },
    ))
}

/// Where the words go, and what they are.
fn after(
    text: &Text,
    syntax: Option<&Syntax>,
    mut line: usize,
    signal: &Signal,
    comment: &str,
    known: &str,
) -> (usize, String) {
    let around = |offset: usize| {
        syntax
            .map(|syntax| syntax.around(offset))
            .unwrap_or_default()
    };
    // A comment cannot stand inside a string, or after a backslash.
    let goes_on = |line: usize| {
        let end = text.content(line).end;
        text.line(line).ends_with('\\')
            || around(end).into_iter().any(|node| {
                syntax::is_string(node) && node.start_byte() < end && end < node.end_byte()
            })
    };
    while line + 1 < text.line_count() && goes_on(line) {
        line += 1;
    }
    let content = text.content(line);
    let own = (!content.is_empty())
        .then(|| {
            around(content.end - 1)
                .into_iter()
                .find(|node| syntax::is_comment(*node))
        })
        .flatten();
    let Some(start) = own.map(|node| node.start_byte()) else {
        return (
            content.end,
            format!("{}{comment}", if content.is_empty() { "" } else { "  " }),
        );
    };
    let listed = regex::bytes::Regex::new(known).ok().and_then(|known| {
        Some(
            known
                .captures(&text.bytes()[start..content.end])?
                .get(1)?
                .end(),
        )
    });
    match (listed, &*signal.tool) {
        (Some(end), "pylint") => (start + end, format!(",{}", signal.rule)),
        (Some(end), _) => (start + end, format!(", {}", signal.rule)),
        // mypy reads only a line's first comment.
        (None, "mypy") => (start, format!("{comment}  ")),
        (None, _) => (content.end, format!("  {comment}")),
    }
}

//! Silences one finding on purpose, with its tool's own comment.

use std::sync::Arc;

use regex::regex;

use super::{Composed, FileEdit, FixPlan, Proposal, SUPPRESSION, Source};
use crate::domain::language::Language;
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::rules::{self, Placement, Suppression};
use crate::domain::signal::{Kind, Signal};
use crate::domain::text::escape::one_line;
use crate::domain::text::{Replacement, Text, clip, indent_of};

const MAX_REASON_CHARS: usize = 160;

/// `signal` is located in `on`, and `reason` goes into the comment. The error says why there is no
/// such edit.
pub fn edit(
    on: &Composed,
    signal: &Arc<Signal>,
    reason: Option<&str>,
) -> Result<Arc<FileEdit>, String> {
    let can_be_silenced = !signal.blocker && !matches!(signal.kind, Kind::Format | Kind::Test);
    let suppression = match rules::suppression(&signal.tool) {
        Some(suppression) if can_be_silenced => suppression,
        _ => {
            let tool = &signal.tool;
            return Err(format!(
                "{tool} has no comment that silences this; reject it instead"
            ));
        }
    };
    let opener = Language::of(&signal.path).map_or("//", |language| language.line_comment);
    let mut remark = String::new();
    if let Some(reason) = reason {
        let before = suppression
            .before_reason
            .as_deref()
            .unwrap_or("  {comment} ");
        remark = before.replace("{comment}", opener) + &only_words(reason);
    }
    let comment = suppression
        .comment
        .replace("{comment}", opener)
        .replace("{rule}", &signal.rule)
        .replace(
            "{linter}",
            signal.rule.split('/').next().unwrap_or_default(),
        )
        + &remark;
    let text = &on.text;
    let syntax = Syntax::parse(&on.path, text);
    let mut line = text.line_of(signal.span.start);
    if suppression.place == Placement::AboveStatement
        && let Some(syntax) = &syntax
        && let Some(statement) = syntax
            .around(signal.span.start)
            .into_iter()
            .find(|node| syntax::is_statement(*node))
    {
        line = text.line_of(statement.start_byte());
    }
    let (at, new) = match suppression.place {
        Placement::LineEnd | Placement::FirstComment => {
            after(text, syntax.as_ref(), line, signal, &comment, suppression)
        }
        Placement::AboveLine | Placement::AboveStatement => {
            above(text, line, signal, &comment, suppression)
        }
    };
    let summary = format!("Suppress {} on purpose", signal.short_rule());
    let plan = FixPlan::new(Source::User, SUPPRESSION, &summary);
    let mut proposal = Proposal::new(vec![signal.clone()], plan);
    let mut insertions = vec![(at, new)];
    if !insertions[0].1.contains(&remark) {
        // The rule has joined a comment that was there.
        match text.content(text.line_of(at)).end {
            end if end == at => insertions[0].1 += &remark,
            end => insertions.push((end, remark)),
        }
    }
    for (at, new) in insertions {
        proposal.replacements.push(Replacement {
            range: at..at,
            text: text.encode(&new)?,
        });
    }
    Ok(FileEdit::new(on, proposal))
}

/// A model's reason, without all that could end the comment, or silence more than was asked for.
fn only_words(reason: &str) -> String {
    let plain = regex!(r"[^\w .,;'`()=<>!?+-]").replace_all(reason, " ");
    let directives =
        regex!(r"(?i)\b(noqa|nosec|nosemgrep|nosonar|nolint|lgtm|\w+-disable\S*)\b|coding=");
    clip(
        &one_line(&directives.replace_all(&plain, "")),
        MAX_REASON_CHARS,
    )
}

/// Where a line of its own goes, and what it is.
fn above(
    text: &Text,
    mut line: usize,
    signal: &Signal,
    comment: &str,
    suppression: &Suppression,
) -> (usize, String) {
    // A comment for the next line would no longer reach it, with another between them.
    if let Some(previous) = line.checked_sub(1).map(|above| text.content(above))
        && let Some(end) = end_of_list(suppression, &text.bytes()[previous.clone()])
    {
        let separator = suppression.separator.as_deref().unwrap_or(", ");
        let is_by_linter = suppression.comment.contains("{linter}");
        let name = signal
            .rule
            .split('/')
            .next()
            .filter(|_| is_by_linter)
            .unwrap_or(&signal.rule);
        return (previous.start + end, format!("{separator}{name}"));
    }
    // Nothing may come before a script's first line.
    if line == 0 && text.line(0).starts_with("#!/") {
        line = 1;
    }
    let new = format!(
        "{}{comment}{}",
        indent_of(&text.line(line)),
        text.line_end_near(line)
    );
    (text.line_start(line), new)
}

/// Where the words go, and what they are.
fn after(
    text: &Text,
    syntax: Option<&Syntax>,
    mut line: usize,
    signal: &Signal,
    comment: &str,
    suppression: &Suppression,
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
    if content.is_empty() {
        return (content.end, comment.to_owned());
    }
    let at_end = (content.end, format!("  {comment}"));
    let Some(existing) = around(content.end - 1)
        .into_iter()
        .find(|node| syntax::is_comment(*node))
    else {
        return at_end;
    };
    let start = existing.start_byte();
    if let Some(end) = end_of_list(suppression, &text.bytes()[start..content.end]) {
        let separator = suppression.separator.as_deref().unwrap_or(", ");
        return (start + end, format!("{separator}{}", signal.rule));
    }
    if suppression.place == Placement::FirstComment {
        return (start, format!("{comment}  "));
    }
    at_end
}

/// Where the rules end, in a comment that silences some already.
fn end_of_list(suppression: &Suppression, comment: &[u8]) -> Option<usize> {
    let pattern = regex::bytes::Regex::new(suppression.listed.as_ref()?).ok()?;
    Some(pattern.captures(comment)?.get(1)?.end())
}

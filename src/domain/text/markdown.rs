//! Writes Markdown for a forge: outside text made harmless, and the hidden markers that find our own.

use std::fmt::Write;

use itertools::Itertools;
use regex::regex;

use super::escape::{one_line, visible};

/// A model's Markdown with nothing in it that acts: no slash command, mention, image or HTML, and
/// no keyword that closes an issue. Code stays as it is, but for a line that starts like a command.
pub fn sanitize(text: &str) -> String {
    let mut out = Vec::new();
    let mut fence = None::<String>;
    for line in visible(&text.replace("\r\n", "\n")).lines() {
        let mark = regex!(r"^ {0,3}(`{3,}|~{3,})([^`]*)$").captures(line);
        out.push(match (&fence, mark) {
            (Some(open), Some(mark)) if mark[1].starts_with(open) && mark[2].trim().is_empty() => {
                fence.take().unwrap_or_default()
            }
            (Some(_), _) if regex!(r"^\s*/\w").is_match(line) => format!("\u{2060}{line}"),
            (Some(_), _) => line.replace("<!--", "<!\u{2060}--"),
            (None, Some(mark)) => {
                let language = regex!(r"^[\w+#]+")
                    .find(mark[2].trim())
                    .map_or("", |word| word.as_str());
                // At column 0, so that it ends where we think it does, whatever list it stood in.
                format!(
                    "{}{}",
                    fence.insert(mark[1].to_owned()),
                    if language == "suggestion" {
                        ""
                    } else {
                        language
                    }
                )
            }
            (None, None) => prose(line),
        });
    }
    out.extend(fence);
    out.join("\n")
}

fn prose(line: &str) -> String {
    let acts = regex!(
        r"(?ix) \\. | `[^`]+` | `+ | ~~~ | < | !\[ | &\# | [a-z0-9]@ | @[\w/-]+
        | (?-u:\b)(?:clos|fix|resolv|implement)[a-z]*:?\ +(?:issues?\ +)?(?:[\w./-]*\#\d+|GH-\d+|https?://\S+/issues/\d+)"
    );
    let line = acts.replace_all(line, |found: &regex::Captures| match &found[0] {
        "<" | "\\<" => "&lt;".to_owned(),
        "![" => "!\\[".to_owned(),
        "~~~" => "\\~\\~\\~".to_owned(),
        "&#" => "&amp;#".to_owned(),
        "\\@" => "`@`".to_owned(),
        ticks if ticks.bytes().all(|byte| byte == b'`') => "\\`".repeat(ticks.len()),
        kept if kept.starts_with(['`', '\\']) => kept.replace("<!--", "<!\u{2060}--"),
        address if address.ends_with('@') => address.to_owned(),
        active => format!("`{active}`"),
    });
    // Two spans that touch would pair their marks otherwise than we did.
    let line = regex!(r"([^\\])``").replace_all(&line, "$1` `");
    regex!(r"^(\s*)/").replace(&line, "$1\\/").into_owned()
}

/// As `sanitize`, on one line, which may be a table's cell.
pub fn inline(text: &str) -> String {
    prose(&one_line(text).replace('|', "¦"))
}

/// A title is no Markdown, so there an invisible character breaks a mention or a reference.
pub fn sanitize_title(title: &str) -> String {
    regex!(r"(?i)(@)(\w)|(#|GH-|/issues/)(\d)")
        .replace_all(title, "$1$3\u{2060}$2$4")
        .into_owned()
}

/// A fence that nothing in these texts can close.
pub fn fence_for(texts: &[&str]) -> String {
    let runs = texts
        .iter()
        .flat_map(|text| regex!("`{3,}").find_iter(text));
    "`".repeat(runs.map(|run| run.len() + 1).max().unwrap_or(3))
}

pub fn fenced(info: &str, code: &str) -> String {
    let fence = fence_for(&[code]);
    format!(
        "{fence}{info}\n{code}{}{fence}",
        if code.is_empty() { "" } else { "\n" }
    )
}

pub fn is_fence(line: &str) -> bool {
    regex!(r"^\s*(`{3,}[^`]*|~{3,}.*)$").is_match(line)
}

/// Whether a fence can close a block: it names no language.
pub fn is_bare_fence(line: &str) -> bool {
    regex!(r"^\s*(`{3,}|~{3,})\s*$").is_match(line)
}

/// Whether every fenced block that these lines open is closed in them.
pub fn fences_pair_up<'a>(lines: impl IntoIterator<Item = &'a str>) -> bool {
    let fences: Vec<&str> = lines.into_iter().filter(|line| is_fence(line)).collect();
    let (pairs, odd) = fences.as_chunks();
    odd.is_empty() && pairs.iter().all(|[_, close]| is_bare_fence(close))
}

/// A hidden line that says what one of our comments is.
pub fn marker(kind: &str, detail: &str) -> String {
    format!("<!-- fixdeck:{} -->", [kind, detail].join(" ").trim_end())
}

/// The details of a body's markers of one kind.
pub fn markers<'a>(body: &'a str, kind: &str) -> Vec<&'a str> {
    let all = regex!(r"(?m)^<!-- fixdeck:([\w-]+) ?(\S*) -->").captures_iter(body);
    all.filter(|found| &found[1] == kind)
        .filter_map(|found| Some(found.get(2)?.as_str()))
        .collect()
}

pub fn is_ours(body: &str) -> bool {
    body.trim_start().starts_with("<!-- fixdeck:")
}

pub fn folded(summary: &str, content: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{content}\n\n</details>")
}

/// As many parts as fit in `room` bytes, and how many did not.
pub fn fitted(parts: impl IntoIterator<Item = String>, joint: &str, room: usize) -> String {
    let mut out = String::new();
    let mut parts = parts.into_iter().peekable();
    while let Some(part) = parts.next_if(|part| out.len() + part.len() < room) {
        out += if out.is_empty() { "" } else { joint };
        out += &part;
    }
    if let left @ 1.. = parts.count() {
        let _ = write!(
            out,
            "\n\n…and {left} more, left out to keep within the size limit."
        );
    }
    out
}

/// For a terminal: without the marks that are only noise there.
pub fn plain(markdown: &str) -> String {
    let bare =
        regex!(r"(?m)\*\*|^#+ |</?(details|summary|sub)>|^<!--.*-->\n?|^\|[-:|]+\n|\u{2060}")
            .replace_all(markdown, "");
    bare.replace("&lt;", "<").replace("\\/", "/")
}

/// The parts that are not empty, as paragraphs.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts
        .into_iter()
        .filter(|part| !part.trim().is_empty())
        .join("\n\n")
}

/// A Markdown code span, inside which mentions, links, HTML and slash commands do nothing.
/// It is safe in a table cell too.
pub fn code_span(text: &str) -> String {
    let text = one_line(text).replace('`', "'").replace('|', "¦");
    // Our own markers are comments, and are looked for in the raw text.
    format!("`{}`", text.replace("<!--", "<! --"))
}

/// One line for a title or a commit message, where there are no code spans. It refers to no issue,
/// mentions nobody, and gives CI no order.
pub fn sanitize_line(text: &str) -> String {
    let text = one_line(text);
    let text = regex!(r"(?i)([#!]|\bGH-)(\d)").replace_all(&text, "$1 $2");
    let text = regex!(r"(^|\W)@+(\w)").replace_all(&text, "$1$2");
    let text =
        regex!(r"(?i)\[(\w+[ -]ci|ci[ -]\w+|\w+ actions|actions \w+)\]").replace_all(&text, "($1)");
    text.replace("://", ": //").replace("***", "*")
}

/// Only the letters and digits, as words. They mean nothing to Markdown or to a forge.
pub fn plain_words(text: &str) -> String {
    let words = regex!(r"\p{L}+(?:[-']\p{L}+)+\b|[\p{L}\d]+").find_iter(text);
    words.map(|word| word.as_str()).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_words_do_nothing() {
        let cases = [
            (
                "_@alice_ Closes https://h/o/r/issues/7, implements issue #8",
                "_`@alice_` `Closes https://h/o/r/issues/7`, `implements issue #8`",
            ),
            ("> ~~~suggestion", "> \\~\\~\\~suggestion"),
            ("ok\n/merge\n  /close now", "ok\n\\/merge\n  \\/close now"),
            (
                "ask @name or @org/team, a@b.c",
                "ask `@name` or `@org/team`, a@b.c",
            ),
            (
                "see src/merge.rs and `@wraps` <img src=x> ![a](b)",
                "see src/merge.rs and `@wraps` &lt;img src=x> !\\[a](b)",
            ),
            ("Fixes #12 for #3", "`Fixes #12` for #3"),
            (
                "```suggestion\n@wraps\n/merge",
                "```\n@wraps\n\u{2060}/merge\n```",
            ),
            ("<!-- fixdeck:review 1 -->", "&lt;!-- fixdeck:review 1 -->"),
            ("a ` @name", "a \\` `@name`"),
            ("`a`@name", "`a` `@name`"),
        ];
        for (text, expected) in cases {
            assert_eq!(sanitize(text), expected);
        }
    }
}

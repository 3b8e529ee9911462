//! Markdown for a forge: a model's words made inert, and the hidden markers that find our own.

use std::fmt::Write;

use itertools::Itertools;
use regex::regex;

use super::{LeftOut, Note};
use crate::domain::text::clip;
use crate::domain::text::escape::{code_span, one_line, visible};

/// A model's Markdown with nothing in it that acts: no slash command, mention, image or HTML, and
/// no keyword that closes an issue. Code stays as it is, but for a line that starts like a command.
pub fn sanitize(text: &str) -> String {
    let (mut out, mut fence) = (Vec::new(), None::<String>);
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

/// As `inert`, on one line, which may be a table's cell.
pub fn inline(text: &str) -> String {
    prose(&one_line(text).replace('|', "¦"))
}

/// A title is no Markdown, so there an invisible character breaks a mention or a reference.
pub fn sanitize_title(title: &str) -> String {
    regex!(r"(?i)(@)(\w)|(#|GH-|/issues/)(\d)")
        .replace_all(title, "$1$3\u{2060}$2$4")
        .into_owned()
}

/// Code in a fence that nothing in it can close.
pub fn fenced(info: &str, code: &str) -> String {
    let longest = regex!("`{3,}")
        .find_iter(code)
        .map(|run| run.len() + 1)
        .max();
    let fence = "`".repeat(longest.unwrap_or(3));
    format!(
        "{fence}{info}\n{code}{}{fence}",
        if code.is_empty() { "" } else { "\n" }
    )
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
    let (mut out, mut parts) = (String::new(), parts.into_iter().peekable());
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

/// Names what the model was not shown. Empty if it saw everything.
pub fn left_out(all: &[LeftOut]) -> String {
    if all.is_empty() {
        return String::new();
    }
    let lines = all
        .iter()
        .map(|file| format!("- {}: {}", code_span(&file.path), inline(&file.reason)));
    folded(
        &format!("Not reviewed ({})", all.len()),
        &fitted(lines, "\n", 6_000),
    )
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

impl Note {
    /// "score 8/10; verified (ruff: nothing new)".
    pub fn standing(&self) -> String {
        let score = self.score.as_ref().map(|score| {
            score
                .value
                .map_or("unscored".to_owned(), |value| format!("score {value}/10"))
        });
        let verdict = self
            .evidence
            .as_ref()
            .map(|evidence| format!("{} ({})", evidence.verdict.label(), evidence.summary()));
        score.into_iter().chain(verdict).join("; ")
    }

    /// The note in full, around its code. `placed` says that it stands on its lines.
    pub fn markdown(&self, placed: bool, code: Option<String>) -> String {
        let place = if placed {
            String::new()
        } else {
            format!(" {}", code_span(&self.place()))
        };
        let label = match self.kind {
            super::NoteKind::Finding => format!(
                " ({} {})",
                inline(&self.signal.tool),
                code_span(self.signal.short_rule())
            ),
            super::NoteKind::Suggestion => format!(" ({})", inline(&self.signal.rule)),
            _ => String::new(),
        };
        let why = self
            .score
            .as_ref()
            .map(|score| format!(". {}", score.reason))
            .filter(|why| why.len() > 2);
        let standing = Some(self.standing()).filter(|standing| !standing.is_empty());
        paragraphs([
            format!("**{}**{label}{place}", inline(self.title())),
            sanitize(&clip(&self.body, 4_000)),
            code.unwrap_or_default(),
            standing
                .map(|standing| {
                    format!(
                        "<sub>{}</sub>",
                        inline(&(standing + &why.unwrap_or_default()))
                    )
                })
                .unwrap_or_default(),
        ])
    }

    /// The note for a summary: with its place, and its edit as a diff.
    pub fn listed(&self) -> String {
        let diff = self.edit.as_ref().and_then(|edit| edit.diff(0).ok());
        let body = diff.map(|diff| {
            diff.lines()
                .skip(2)
                .filter(|line| !line.starts_with("@@"))
                .join("\n")
        });
        self.markdown(false, body.map(|body| fenced("diff", &clip(&body, 8_000))))
    }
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

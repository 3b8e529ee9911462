//! How long a project lets a line be, and prose wrapped to that.

use regex::{Regex, regex};
use textwrap::{Options, WordSplitter};

use crate::domain::language::Language;
use crate::domain::text::{RepoPath, Text, indent_of};

/// No common tool asks for less.
const USUAL: usize = 79;
const NARROWEST: usize = 20;

/// The files that may limit a line of this file, and the pattern that finds a limit in them.
fn settings(path: &RepoPath) -> (&'static [&'static str], &'static Regex) {
    match Language::of(path).map(|language| language.fence) {
        Some("python") => (
            &[
                ".ruff.toml",
                "ruff.toml",
                "pyproject.toml",
                "setup.cfg",
                "tox.ini",
                ".flake8",
                ".pylintrc",
            ],
            regex!(r"(?m)^[\w. -]*(?:line|doc)[-_]length\s*=\s*(\d+)"),
        ),
        Some("rust") => (
            &["rustfmt.toml", ".rustfmt.toml"],
            regex!(r"(?m)^\s*(?:max|comment)_width\s*=\s*(\d+)"),
        ),
        _ => (
            &[
                ".prettierrc",
                ".prettierrc.json",
                "biome.json",
                ".golangci.yml",
                ".editorconfig",
            ],
            regex!(r#"(?:printWidth|lineWidth|line-length|max_line_length)"?\s*[:=]\s*(\d+)"#),
        ),
    }
}

/// The settings files to read for a file, the nearest first.
pub fn settings_files(path: &RepoPath) -> Vec<RepoPath> {
    let (names, _) = settings(path);
    let folders = path
        .as_str()
        .rmatch_indices('/')
        .map(|(at, _)| &path.as_str()[..at]);
    let mut files = Vec::new();
    for folder in folders.chain(["."]) {
        for name in names {
            files.extend(RepoPath::new(&format!("{folder}/{name}")).ok());
        }
    }
    files
}

/// The strictest limit in these settings files.
pub fn limit<'a>(path: &RepoPath, files: impl Iterator<Item = &'a Text>) -> usize {
    let (_, pattern) = settings(path);
    let mut limits = Vec::new();
    for text in files {
        for found in pattern.captures_iter(&text.slice(0..text.bytes().len())) {
            limits.extend(found[1].parse::<usize>().ok());
        }
    }
    limits
        .into_iter()
        .filter(|limit| *limit >= NARROWEST)
        .min()
        .unwrap_or(USUAL)
}

/// A paragraph with a long line is filled again. An item keeps its hanging indent, and code stays.
pub fn wrapped(lines: &[String], width: usize) -> Vec<String> {
    let item = regex!(r"^\s*([-*] |\d+\. |[:@]\w)|^\s+[*\w]+( \(.*\))?: ");
    let is_layout = regex!(r"^\s*(```|>>>|\.\.\. |[-=]{3,}$|$)|:$");
    let mut out = Vec::new();
    let mut in_code = false;
    let mut rest = lines;
    while let Some(first) = rest.first() {
        in_code ^= first.trim_start().starts_with("```");
        if in_code || regex!(r"^\s*(```|>>>|\.\.\. |$)").is_match(first) {
            out.push(first.clone());
            rest = &rest[1..];
            continue;
        }
        let indent = indent_of(first);
        let hanging = match item.find(first) {
            Some(mark) if regex!(r"^\s*[-*\d]+\.? $").is_match(mark.as_str()) => {
                " ".repeat(mark.len())
            }
            Some(_) => format!("{indent}    "),
            None => indent.to_owned(),
        };
        let goes_on = |line: &&String| {
            indent_of(line) == hanging && !item.is_match(line) && !is_layout.is_match(line)
        };
        let (paragraph, after) = rest.split_at(1 + rest[1..].iter().take_while(goes_on).count());
        rest = after;
        if paragraph.iter().all(|line| line.chars().count() <= width) {
            out.extend_from_slice(paragraph);
            continue;
        }
        let words: Vec<&str> = paragraph.iter().map(|line| line.trim()).collect();
        let options = Options::new(width.max(NARROWEST))
            .initial_indent(indent)
            .subsequent_indent(&hanging)
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        out.extend(
            textwrap::wrap(&words.join(" "), options)
                .into_iter()
                .map(String::from),
        );
    }
    out
}

#[cfg(test)]
mod tests {
    use super::wrapped;

    #[test]
    fn prose_is_filled_and_items_hang_and_code_stays() {
        let words = "Add them.\n\nThe values are added up and then\ndivided.\n\nArgs:\n    xs: The values, of which there is one.\n\n\
            - An item that is too long for a line\n>>> mean([1, 2, 3, 4, 5, 6, 7, 8, 9])";
        let lines: Vec<String> = words.lines().map(String::from).collect();
        let expected = "Add them.\n\nThe values are added up and\nthen divided.\n\nArgs:\n    xs: The values, of which\n        there is one.\n\n\
            - An item that is too long for\n  a line\n>>> mean([1, 2, 3, 4, 5, 6, 7, 8, 9])";
        assert_eq!(wrapped(&lines, 30).join("\n"), expected);
    }
}

//! Documentation for the definitions that a change adds. The model writes the words, and we place
//! them, so that an edit adds a doc comment and nothing else.

use regex::regex;
use serde::Serialize;

use super::{ChangedFile, Note, NoteKind, line_length};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::language::{Language, PYTHON, outline};
use crate::domain::text::{RepoPath, clip, indent_of};

/// A definition with no documentation.
#[derive(Clone, Debug, Serialize)]
pub struct Undocumented {
    pub path: RepoPath,
    pub name: String,
    pub code: String,
    /// 1-based: the line that names it.
    pub line: usize,
    /// 0-based: the line that the documentation goes before, and its indentation.
    #[serde(skip)]
    before: usize,
    #[serde(skip)]
    indent: String,
}

/// The functions and classes with added lines in them, and no documentation.
pub fn undocumented(file: &ChangedFile) -> Result<Vec<Undocumented>, &'static str> {
    if crate::domain::language::title_of(file.path()).is_none() {
        return Ok(Vec::new());
    }
    if !file.whole {
        return Err("only its hunks are known; run fixdeck in a clone");
    }
    let whole = &file.text;
    let syntax =
        Syntax::parse(file.path(), whole).ok_or("fixdeck has no grammar for its language")?;
    let text = &file.text;
    let bare = |definition: outline::Definition| {
        let node = definition.node;
        let lines = syntax.lines(definition.node);
        let local =
            std::iter::successors(node.parent(), |node| node.parent()).any(syntax::is_function);
        if local
            || node.kind() == "impl_item"
            || !file.added().any(|(line, _)| lines.contains(&(line - 1)))
        {
            return None;
        }
        let (before, like) = if syntax.language == &PYTHON {
            let body = text.line_of(node.child_by_field_name("body")?.start_byte());
            let after_header = syntax.header(node).end;
            if syntax::docstring(node).is_some() || body < after_header {
                return None;
            }
            (after_header, body)
        } else {
            let is = |pattern: &regex::Regex, line: &usize| pattern.is_match(&text.line(*line));
            let top = (0..lines.start)
                .rev()
                .take_while(|line| is(regex!(r"^\s*(#\[|@)"), line))
                .last()
                .unwrap_or(lines.start);
            if top > 0 && is(regex!(r"^\s*(//|#[^!]|#$)|(\*/|#>)\s*$"), &(top - 1)) {
                return None;
            }
            (top, lines.start)
        };
        Some(Undocumented {
            path: file.path().clone(),
            name: definition.name,
            code: clip(
                &text
                    .lines(lines.start..lines.end.min(lines.start + 40))
                    .join("\n"),
                2_000,
            ),
            line: lines.start + 1,
            before,
            indent: indent_of(&text.line(like)).to_owned(),
        })
    };
    Ok(outline::definitions(&syntax)
        .into_iter()
        .filter_map(bare)
        .collect())
}

/// The note whose edit gives a definition these words, in its language's form and in lines of at
/// most `width` columns.
pub fn note(
    file: &ChangedFile,
    bare: &Undocumented,
    words: &str,
    width: usize,
    model: &str,
) -> Result<Note, String> {
    let words =
        regex!(r#"(?s)\A\s*(?:r?"""|'''|/\*\*)?(.*?)(?:"""|'''|\*/)?\s*\z"#).replace(words, "$1");
    let lines: Vec<String> = words
        .trim()
        .lines()
        .map(|line| {
            regex!(r"^\s*(///?|\*)( |$)")
                .replace(line.trim_end(), "")
                .into_owned()
        })
        .collect();
    if lines.is_empty() {
        return Err("the model wrote nothing for it".to_owned());
    }
    let language = Language::of(file.path()).ok_or("fixdeck has no grammar for its language")?;
    let room = width.saturating_sub(bare.indent.replace('\t', "    ").len());
    let mut comment = (language.doc_comment)(&lines);
    // The marks of a comment take up to six columns.
    for marks in 0..=6 {
        if comment.lines().any(|line| line.chars().count() > room) {
            comment =
                (language.doc_comment)(&line_length::wrapped(&lines, room.saturating_sub(marks)));
        }
    }
    let mut all = file.text.all_lines();
    let indented = comment
        .lines()
        .map(|line| format!("{}{line}", bare.indent).trim_end().to_owned());
    all.splice(bare.before..bare.before, indented);
    let after = file.text.with_lines(&all)?;
    let note = Note::new(
        NoteKind::Suggestion,
        (file.path(), &file.text),
        bare.line..=bare.line,
        "documentation",
        &format!("Document {}", bare.name),
        "",
    );
    Ok(note.with_edit(&file.text, &after, model))
}

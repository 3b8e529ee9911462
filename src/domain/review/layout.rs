//! The diff as a model reads it: numbered new hunks beside old hunks, packed into chunks that fit.

use std::fmt::Write;

use super::diff::{Hunk, Line};
use super::{Change, ChangedFile, LeftOut};
use crate::domain::language::syntax::{self, Syntax};
use crate::domain::text::{RepoPath, clip};

/// How far past a hunk its function is followed.
const MAX_CONTEXT: usize = 40;
const MAX_LINE_LENGTH: usize = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HunkStyle {
    /// The new lines with their numbers, and then the removed ones.
    #[default]
    Numbered,
    /// As in a unified diff.
    Plain,
}

#[derive(Debug, Default)]
pub struct Chunk {
    pub text: String,
    /// What is shown beside it.
    pub context: String,
    pub paths: Vec<RepoPath>,
}

/// Chunks of at most `room` bytes, and what did not fit in `most` of them. Files in the main
/// language come first. The wider context is given up before the diff is divided.
pub fn chunks(
    change: &Change,
    style: HunkStyle,
    room: usize,
    most: usize,
) -> (Vec<Chunk>, Vec<LeftOut>) {
    let mut files: Vec<&ChangedFile> = change.files.iter().collect();
    let main = change.language();
    files.sort_by_key(|file| {
        (
            crate::domain::language::title_of(file.path()) != main,
            crate::domain::language::title_of(file.path()).is_none(),
        )
    });
    let plain = pack(
        files.iter().map(|file| (*file, file.hunks.clone())),
        style,
        room,
        most,
    );
    if plain.0.len() != 1 || !plain.1.is_empty() {
        return plain;
    }
    let wide = pack(
        files.iter().map(|file| (*file, widened(file))),
        style,
        room,
        1,
    );
    if wide.1.is_empty() { wide } else { plain }
}

fn pack<'a>(
    files: impl Iterator<Item = (&'a ChangedFile, Vec<Hunk>)>,
    style: HunkStyle,
    room: usize,
    most: usize,
) -> (Vec<Chunk>, Vec<LeftOut>) {
    let mut chunks = Vec::<Chunk>::new();
    let mut left_out = Vec::new();
    for (file, hunks) in files {
        let mut missed = None;
        for (nth, (first_line, piece)) in pieces(file, &hunks, style, room).into_iter().enumerate()
        {
            let fits = chunks
                .iter()
                .position(|chunk| chunk.text.len() + piece.len() <= room);
            let chunk = match fits {
                Some(index) => &mut chunks[index],
                None if chunks.len() < most => chunks.push_mut(Chunk::default()),
                None => {
                    missed = Some(if nth == 0 {
                        String::new()
                    } else {
                        format!(" from line {first_line} on")
                    });
                    break;
                }
            };
            chunk.text += &piece;
            if !chunk.paths.contains(file.path()) {
                chunk.paths.push(file.path().clone());
            }
        }
        left_out.extend(missed.map(|from| {
            LeftOut::for_now(
                file.path(),
                format!(
                    "over the token budget{from}; raise pull.max_chunks or pull.context_tokens"
                ),
            )
        }));
    }
    (chunks, left_out)
}

/// A file in as few pieces as fit, each with its first line.
fn pieces(
    file: &ChangedFile,
    hunks: &[Hunk],
    style: HunkStyle,
    room: usize,
) -> Vec<(usize, String)> {
    let renamed = file
        .diff
        .old_path
        .as_ref()
        .map(|old| format!(" (renamed from '{old}')"));
    let heading = format!(
        "## File: '{}'{}\n",
        file.path(),
        renamed.unwrap_or_default()
    );
    let mut pieces: Vec<(usize, String)> = Vec::new();
    let mut waiting: Vec<&[Line]> = hunks.iter().rev().map(|hunk| &hunk.lines[..]).collect();
    while let Some(lines) = waiting.pop() {
        let text = match style {
            HunkStyle::Numbered => numbered(lines),
            HunkStyle::Plain => unified(lines),
        };
        match pieces.last_mut() {
            Some((_, piece)) if piece.len() + text.len() <= room => *piece += &text,
            _ if heading.len() + text.len() > room && lines.len() > 1 => {
                let (first, second) = lines.split_at(lines.len() / 2);
                waiting.extend([second, first]);
            }
            _ => pieces.push((
                lines.iter().find_map(|line| line.new).unwrap_or(1),
                format!("{heading}{text}"),
            )),
        }
    }
    pieces
}

fn unified(lines: &[Line]) -> String {
    let mut text = String::from("@@ ... @@\n");
    for line in lines {
        let sign = match (line.old, line.new) {
            (None, _) => '+',
            (_, None) => '-',
            _ => ' ',
        };
        let _ = writeln!(text, "{sign}{}", clip(&line.text, MAX_LINE_LENGTH));
    }
    text + "\n"
}

/// The old hunk holds only what was removed, since the rest is in the new one.
fn numbered(lines: &[Line]) -> String {
    let mut old = String::new();
    let mut new = String::new();
    for line in lines {
        let text = clip(&line.text, MAX_LINE_LENGTH);
        let _ = match (line.old, line.new) {
            (None, Some(number)) => writeln!(new, "{number} +{text}"),
            (_, Some(number)) => writeln!(new, "{number}  {text}"),
            (_, None) => writeln!(old, "-{text}"),
        };
    }
    let old = if old.is_empty() {
        old
    } else {
        format!("__old hunk__\n{old}")
    };
    format!("@@ ... @@\n__new hunk__\n{new}{old}\n")
}

/// The hunks, each out to the function around its changes, and joined where they then meet.
fn widened(file: &ChangedFile) -> Vec<Hunk> {
    let syntax = if file.whole {
        Syntax::parse(file.path(), &file.text)
    } else {
        None
    };
    let Some(syntax) = syntax else {
        return file.hunks.clone();
    };
    let function_at = |line: usize| {
        let content = file.text.content(line.saturating_sub(1));
        let indent = crate::domain::text::indent_of(&file.text.line(line.saturating_sub(1))).len();
        let around = syntax.around((content.start + indent).min(content.end));
        around
            .into_iter()
            .find(|node| syntax::is_function(*node))
            .map(|node| syntax.lines(node))
    };
    let context = |number: usize| Line {
        old: Some(number),
        new: Some(number),
        text: file.text.line(number - 1).into_owned(),
    };
    let mut out: Vec<Hunk> = Vec::new();
    for (index, hunk) in file.hunks.iter().enumerate() {
        let (first, last) = hunk.span().into_inner();
        let same = |line: &&Line| line.old.is_some() && line.new.is_some();
        let before = hunk.lines.iter().take_while(same).count();
        let after = hunk.lines.iter().rev().take_while(same).count();
        let shown = out.last().map_or(0, |previous| *previous.span().end());
        let next = file
            .hunks
            .get(index + 1)
            .map_or(file.line_count() + 1, |next| next.new_start);
        let from = function_at((first + before).min(last)).map_or(first, |lines| lines.start + 1);
        let to = function_at(last.saturating_sub(after).max(first)).map_or(last, |lines| lines.end);
        let from = from
            .max(first.saturating_sub(MAX_CONTEXT))
            .max(shown + 1)
            .min(first);
        let lines = (from..first).map(context).chain(hunk.lines.clone());
        let lines = lines.chain((last + 1..=to.min(last + MAX_CONTEXT).min(next - 1)).map(context));
        match out.last_mut() {
            Some(previous) if from == shown + 1 => previous.lines.extend(lines),
            _ => out.push(Hunk {
                lines: lines.collect(),
                new_start: from,
            }),
        }
    }
    out
}

//! What a model is shown beside the diff, fitted to the room that is left.

use std::fmt::Write;

use itertools::Itertools;

use super::conversation::Thread;
use super::diff::FileStatus;
use super::related::Excerpt;
use super::{Change, ChangedFile};
use crate::domain::text::{RepoPath, clip, count, list_some};

const MAX_GUIDE: usize = 8_000;
const MAX_DELETED: usize = 6_000;
const MAX_REMARK: usize = 1_200;
const MAX_LINE_LENGTH: usize = 300;
/// Less of a text than this is of no use.
const LEAST: usize = 400;
/// For the line that says what is not shown.
const NOTICE: usize = 300;

#[derive(Clone, Debug, Default)]
pub struct Background {
    /// The base's `AGENTS.md` and the like.
    pub guides: Vec<(RepoPath, String)>,
    pub threads: Vec<Thread>,
    pub excerpts: Vec<Excerpt>,
    /// What could not be read, or was not looked for.
    pub missing: Vec<String>,
}

struct Piece {
    /// What it is, for saying that it was left out.
    name: String,
    heading: String,
    body: String,
    /// How much of the body is shown at most, if its start is of use alone.
    cut_at: Option<usize>,
}

pub struct Shown {
    pub text: String,
    pub left_out: Vec<String>,
}

fn excerpt(excerpt: &Excerpt) -> Piece {
    let mut body = String::new();
    for line in excerpt.lines.clone() {
        let _ = writeln!(
            body,
            "{}  {}",
            line + 1,
            clip(&excerpt.text.line(line), MAX_LINE_LENGTH)
        );
    }
    Piece {
        name: format!("{}:{}", excerpt.path, excerpt.lines.start + 1),
        heading: format!(
            "Unchanged code in '{}', which {}",
            excerpt.path, excerpt.reason
        ),
        body,
        cut_at: None,
    }
}

fn gone(file: &ChangedFile) -> Piece {
    let path = file.path();
    let lines = file.diff.hunks.iter().flat_map(|hunk| &hunk.lines);
    Piece {
        name: format!("the deleted {path}"),
        heading: match &file.diff.old_path {
            Some(old) if file.diff.status != FileStatus::Deleted => {
                format!("File '{old}' is renamed to '{path}'")
            }
            _ => format!("Deleted file '{path}'"),
        },
        body: lines
            .map(|line| format!("-{}", clip(&line.text, MAX_LINE_LENGTH)))
            .join("\n"),
        cut_at: Some(MAX_DELETED),
    }
}

/// Each line is quoted, so that none can pass for a heading of ours.
fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("> {line}")).join("\n")
}

fn thread(thread: &Thread) -> Piece {
    let said = |remark: &super::conversation::Remark| {
        quoted(&format!(
            "{}: {}",
            remark.heading(),
            clip(&remark.words(), MAX_REMARK)
        ))
    };
    Piece {
        name: format!("remarks on {}", thread.title()),
        heading: format!("Said on {}", thread.title()),
        body: thread.remarks.iter().map(said).join("\n"),
        cut_at: Some(usize::MAX),
    }
}

fn guide((path, text): &(RepoPath, String)) -> Piece {
    Piece {
        name: path.to_string(),
        heading: format!("The project's conventions, from '{path}'"),
        body: quoted(text),
        cut_at: Some(MAX_GUIDE),
    }
}

/// By kind, each in the order in which it gets room. What bears on a file goes with that file.
fn pieces(change: &Change, paths: &[RepoPath]) -> [Vec<Piece>; 4] {
    let background = &change.background;
    let is_elsewhere = |path: &str| {
        change.files.iter().any(|file| file.path().as_str() == path)
            && paths.iter().all(|own| own.as_str() != path)
    };
    let mut threads: Vec<&Thread> = background
        .threads
        .iter()
        .rev()
        .filter(|it| it.has_a_persons_remark())
        .collect();
    threads.retain(|it| {
        it.place
            .as_ref()
            .is_none_or(|place| !is_elsewhere(&place.path))
    });
    threads.sort_by_key(|it| it.resolved);
    let excerpts = background
        .excerpts
        .iter()
        .filter(|it| !is_elsewhere(it.about.as_str()));
    [
        excerpts
            .unique_by(|it| (&it.path, &it.lines))
            .map(excerpt)
            .collect(),
        threads.into_iter().map(thread).collect(),
        change.gone.iter().map(gone).collect(),
        background.guides.iter().map(guide).collect(),
    ]
}

impl Piece {
    fn size(&self) -> usize {
        self.heading.len() + self.body.len().min(self.cut_at.unwrap_or(usize::MAX)) + 8
    }

    /// `None` if too little of it fits.
    fn within(&self, room: usize) -> Option<&str> {
        let room = room.checked_sub(self.heading.len() + 8)?;
        let most = self
            .cut_at
            .map_or(usize::MAX, |most| most.min(room.max(LEAST)));
        let body = &self.body[..self.body.floor_char_boundary(most)];
        if body.len() > room {
            return None;
        }
        Some(body)
    }
}

/// The room that all of it would take.
pub fn size(change: &Change) -> usize {
    let paths: Vec<RepoPath> = change
        .files
        .iter()
        .map(|file| file.path().clone())
        .collect();
    match pieces(change, &paths)
        .iter()
        .flatten()
        .map(Piece::size)
        .sum()
    {
        0 => 0,
        size => size + NOTICE,
    }
}

/// For the chunk that has these files. Each kind has an equal share, and what one does not need
/// goes to the others.
pub fn fit(change: &Change, paths: &[RepoPath], room: usize) -> Shown {
    let kinds = pieces(change, paths);
    let needs = |kind: usize| kinds[kind].iter().map(Piece::size).sum::<usize>();
    let mut left = room.saturating_sub(NOTICE);
    let mut texts = [const { String::new() }; 4];
    let mut left_out = Vec::new();
    for (done, kind) in (0..kinds.len())
        .sorted_by_key(|kind| needs(*kind))
        .enumerate()
    {
        let share = left / (kinds.len() - done);
        let text = &mut texts[kind];
        for piece in &kinds[kind] {
            let Some(body) = piece.within(share.saturating_sub(text.len())) else {
                left_out.push(piece.name.clone());
                continue;
            };
            if body.len() < piece.body.len() {
                left_out.push(format!("the end of {}", piece.name));
            }
            let _ = write!(text, "## {}\n{}\n\n", piece.heading, body.trim_end());
        }
        left = left.saturating_sub(text.len());
    }
    let mut text = texts.concat();
    if !left_out.is_empty() && room >= NOTICE {
        let names = clip(&list_some(&left_out, 5), NOTICE - 100);
        let _ = write!(
            text,
            "For lack of room, {} not shown: {names}",
            count(left_out.len(), "part")
        );
    }
    Shown {
        text: text.trim_end().to_owned(),
        left_out,
    }
}

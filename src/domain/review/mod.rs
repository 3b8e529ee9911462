//! A change under review, and what the pipelines make of a model's words on it.

pub mod assess;
pub mod background;
pub mod changelog;
pub mod command;
pub mod concerns;
pub mod conversation;
mod declarations;
pub mod describe;
pub mod diff;
pub mod doc_search;
pub mod docs;
pub mod drafts;
pub mod labels;
pub mod layout;
pub mod line_length;
mod neighbours;
mod note;
pub mod outcome;
pub mod related;
pub mod render;
pub mod reply;
mod rewrite;
pub mod skip;
pub mod suggest;

use std::{collections::BTreeMap, ops::RangeInclusive};

use regex::regex;
use serde::Serialize;

use crate::domain::text::{RepoPath, Text};
use diff::{FileDiff, FileStatus, Hunk};

pub use note::{Note, NoteKind};

#[derive(Clone, Debug, Default)]
pub struct Change {
    pub title: String,
    pub description: String,
    pub branch: String,
    /// The branch that it is to be merged into.
    pub base: String,
    /// The table of files that `describe` has left in the description.
    pub walkthrough: String,
    pub commits: Vec<String>,
    pub tickets: Vec<Ticket>,
    /// `None` for a diff file, and for uncommitted work.
    pub commit: Option<String>,
    pub files: Vec<ChangedFile>,
    /// Deleted, or only renamed. They have no line to comment on.
    pub gone: Vec<ChangedFile>,
    pub background: background::Background,
    pub left_out: Vec<LeftOut>,
}

/// An issue that the change says it is for.
#[derive(Clone, Debug, Serialize)]
pub struct Ticket {
    pub number: u64,
    pub title: String,
    pub body: String,
}

/// What the model was not shown, and why.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
    /// Whether another run could read it.
    #[serde(skip)]
    pub pending: bool,
}

impl LeftOut {
    pub fn new(path: impl ToString, reason: impl Into<String>) -> Self {
        Self {
            path: path.to_string(),
            reason: reason.into(),
            pending: false,
        }
    }

    pub fn for_now(path: impl ToString, reason: impl Into<String>) -> Self {
        Self {
            pending: true,
            ..Self::new(path, reason)
        }
    }
}

/// A changed file that there is something to read in.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    pub diff: FileDiff,
    /// The hunks under review: all of them, unless the review is incremental.
    pub hunks: Vec<Hunk>,
    /// The file after the change. Unless it is `whole`, the lines outside the hunks are blank.
    pub text: Text,
    pub whole: bool,
}

impl ChangedFile {
    /// `text` is taken only if it is what the diff leads to.
    pub fn new(diff: FileDiff, text: Option<Text>) -> Self {
        let text = text.filter(|text| leads_to(&diff, text));
        Self {
            whole: text.is_some() || diff.status == FileStatus::Added,
            text: text.unwrap_or_else(|| sparse(&diff)),
            hunks: diff.hunks.clone(),
            diff,
        }
    }

    /// One that is deleted, or only renamed.
    pub fn gone(diff: FileDiff) -> Self {
        Self {
            whole: true,
            text: Text::absent(),
            hunks: diff.hunks.clone(),
            diff,
        }
    }

    pub fn path(&self) -> &RepoPath {
        &self.diff.path
    }

    /// The 1-based lines that the hunks under review add.
    pub fn added(&self) -> impl Iterator<Item = (usize, &str)> {
        self.hunks.iter().flat_map(Hunk::added)
    }

    /// Whether the hunks under review show any of these lines.
    pub fn shows(&self, lines: &RangeInclusive<usize>) -> bool {
        self.hunks
            .iter()
            .any(|hunk| overlap(&hunk.span(), lines).is_some())
    }

    /// The part of these lines that a forge takes a comment on: they must lie in one hunk.
    pub fn commentable(&self, lines: &RangeInclusive<usize>) -> Option<RangeInclusive<usize>> {
        self.diff
            .hunks
            .iter()
            .find_map(|hunk| overlap(&hunk.span(), lines))
    }

    /// Whether we know what stands on a line.
    pub fn knows(&self, line: usize) -> bool {
        self.whole || self.commentable(&(line..=line)).is_some()
    }

    pub fn line_count(&self) -> usize {
        self.text.line_count()
            - usize::from(self.text.raw_line(self.text.line_count() - 1).is_empty())
    }

    /// The file before the change, known as far as `text` is.
    pub fn before(&self) -> Option<Text> {
        if self.diff.status == FileStatus::Added {
            return Some(Text::absent());
        }
        if self.diff.status == FileStatus::Deleted {
            let lines = self.diff.hunks.iter().flat_map(|hunk| &hunk.lines);
            return Some(Text::new(
                lines
                    .map(|line| line.text.replace('\r', " ") + "\n")
                    .collect::<String>(),
            ));
        }
        let mut lines = self.text.all_lines();
        for hunk in self.diff.hunks.iter().rev() {
            let old = hunk
                .lines
                .iter()
                .filter(|line| line.old.is_some())
                .map(|line| line.text.clone());
            let range = hunk.new_start - 1..*hunk.span().end();
            lines.get(range.clone())?;
            lines.splice(range, old);
        }
        self.text.with_lines(&lines).ok()
    }

    /// Whether the diff removes all of these lines of the old file, in one hunk.
    pub fn removes(&self, lines: &RangeInclusive<usize>) -> bool {
        let removed = |line: &&diff::Line| {
            line.new.is_none() && line.old.is_some_and(|old| lines.contains(&old))
        };
        let mut hunks = self.diff.hunks.iter();
        hunks.any(|hunk| hunk.lines.iter().filter(removed).count() == lines.clone().count())
    }

    /// A line's number before the change, if the diff shows that it was there.
    pub fn old_line(&self, new: usize) -> Option<usize> {
        let mut lines = self.diff.hunks.iter().flat_map(|hunk| &hunk.lines);
        lines.find(|line| line.new == Some(new))?.old
    }

    /// Keeps under review only what differs from an earlier version of the file. What a merge or a
    /// rebase brought in lies outside the change's own hunks.
    pub fn narrow_to_since(&mut self, earlier: &Text) {
        if self.whole && earlier.exists() {
            let mut since = Hunk::between(earlier, &self.text);
            since.retain(|hunk| self.shows(&hunk.span()));
            self.hunks = since;
        }
    }
}

fn overlap(a: &RangeInclusive<usize>, b: &RangeInclusive<usize>) -> Option<RangeInclusive<usize>> {
    let both = *a.start().max(b.start())..=*a.end().min(b.end());
    if both.is_empty() { None } else { Some(both) }
}

fn leads_to(diff: &FileDiff, text: &Text) -> bool {
    let stands = |line: &diff::Line| {
        line.new
            .is_none_or(|new| new <= text.line_count() && text.line(new - 1) == line.text)
    };
    // What only removes lines may fit the text from before it, too.
    let adds = diff.hunks.iter().any(|hunk| hunk.added().next().is_some());
    text.exists()
        && diff.hunks.iter().flat_map(|hunk| &hunk.lines).all(stands)
        && (adds || applied(diff, text).is_none())
}

/// The text that a diff makes of the one that it was made from.
pub fn applied(diff: &FileDiff, before: &Text) -> Option<Text> {
    let mut lines = before.all_lines();
    for hunk in diff.hunks.iter().rev() {
        let side = |number: fn(&diff::Line) -> Option<usize>| {
            hunk.lines
                .iter()
                .filter(move |line| number(line).is_some())
                .map(|line| line.text.clone())
        };
        let old: Vec<String> = side(|line| line.old).collect();
        let start = hunk.lines.iter().find_map(|line| line.old)? - 1;
        let range = start..start + old.len();
        if *lines.get(range.clone())? != old {
            return None;
        }
        lines.splice(range, side(|line| line.new));
    }
    before.with_lines(&lines).ok()
}

fn sparse(diff: &FileDiff) -> Text {
    let mut lines: Vec<&str> = Vec::new();
    for line in diff.hunks.iter().flat_map(|hunk| &hunk.lines) {
        if let Some(number) = line.new {
            lines.resize(lines.len().max(number), "");
            lines[number - 1] = &line.text;
        }
    }
    // A lone carriage return would count as a line end, which for git it is not.
    Text::new(
        lines
            .iter()
            .map(|line| line.replace('\r', " ") + "\n")
            .collect::<String>(),
    )
}

impl Change {
    /// The language with the most changed lines.
    pub fn language(&self) -> Option<&'static str> {
        let mut lines = BTreeMap::new();
        for file in &self.files {
            if let Some(language) = crate::domain::language::title_of(file.path()) {
                *lines.entry(language).or_insert(0) += file.added().count() + 1;
            }
        }
        lines
            .into_iter()
            .max_by_key(|(_, lines)| *lines)
            .map(|(language, _)| language)
    }

    /// The file that a model means: by its path, or by the one path that ends so.
    pub fn file(&self, name: &str) -> Option<&ChangedFile> {
        let name = name
            .trim()
            .trim_matches(['`', '\'', '"'])
            .trim_start_matches("./");
        let exact = |name: &str| self.files.iter().find(|file| file.path().as_str() == name);
        exact(name)
            .or_else(|| exact(name.strip_prefix("b/")?))
            .or_else(|| {
                let mut ending = self
                    .files
                    .iter()
                    .filter(|file| file.path().as_str().ends_with(&format!("/{name}")));
                let first = ending.next()?;
                if ending.next().is_some() {
                    return None;
                }
                Some(first)
            })
    }

    /// The issues that the title, the description, the commits or the branch's name mention.
    pub fn ticket_numbers(&self, repo: &str) -> Vec<u64> {
        let text = format!(
            "{}\n{}\n{}",
            self.title,
            self.description,
            self.commits.join("\n")
        );
        let mentions = regex!(r"(?:^|[\s(\[:])#(\d+)\b|https?://\S+?/(\S+?)(?:/-)?/issues/(\d+)")
            .captures_iter(&text);
        let here = mentions.filter(|found| {
            found
                .get(2)
                .is_none_or(|path| path.as_str().ends_with(repo))
        });
        let in_branch = regex!(r"(?:^|/)(\d{1,6})-").captures(&self.branch);
        let mut numbers = Vec::new();
        for found in here.chain(in_branch) {
            let number = found
                .get(1)
                .or(found.get(3))
                .and_then(|digits| digits.as_str().parse().ok());
            numbers.extend(number.filter(|number| !numbers.contains(number)));
        }
        numbers.truncate(3);
        numbers
    }
}

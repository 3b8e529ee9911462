//! The state of a review: the pull request's diff, and the notes that the queue stands for.

use std::{ops::Range, sync::Arc};

use anyhow::Result;

use super::diff_view::{DiffView, Line, Mark};
use crate::app::review::Session;
use crate::domain::llm::reply::Reply;
use crate::domain::review::command::Selected;
use crate::domain::review::conversation::{Place, Side, Thread};
use crate::domain::review::diff::FileStatus;
use crate::domain::review::drafts::{Drafts, Lines};
use crate::domain::review::outcome::PipelineResult;
use crate::domain::review::{LeftOut, Note};
use crate::domain::signal::SignalId;

/// Where approved edits are pushed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Destination {
    #[default]
    PullRequest,
    /// The reviewed pull request's own branch.
    Branch,
}

pub struct Reviewing {
    pub name: String,
    pub title: String,
    pub branch: String,
    /// Whether there is a pull request to post on.
    pub on_forge: bool,
    pub cannot_push: Option<&'static str>,
    pub destination: Destination,
    /// The whole change.
    pub view: Arc<DiffView>,
    pub scroll: usize,
    pub cursor: usize,
    /// The other end of the lines under the cursor.
    pub anchor: usize,
    /// Whether moving the cursor takes more lines in.
    pub selecting: bool,
    /// `None` while the model is at work.
    pub outcome: Option<PipelineResult>,
    pub notes: Vec<Note>,
    /// The reply that is arriving, and which one of several it is.
    pub stream: Option<(usize, Reply)>,
    /// Whether the cursor stays where the user has put it when the notes arrive.
    pub keeps_cursor: bool,
    /// In lower case.
    pub search: String,
    /// The changed files that are not in the view.
    pub left_out: Vec<LeftOut>,
    pub threads: Vec<Thread>,
    pub drafts: Drafts,
}

impl Reviewing {
    pub fn new(session: &Session) -> Result<Self> {
        let change = &session.change;
        let deleted = change
            .gone
            .iter()
            .filter(|file| file.diff.status == FileStatus::Deleted);
        let mut files = Vec::new();
        let mut left_out = change.left_out.clone();
        for file in change.files.iter().chain(deleted) {
            files.extend(
                file.before()
                    .map(|before| (file.path().clone(), before, file.text.clone())),
            );
            left_out.retain(|other| other.path != file.path().as_str());
        }
        Ok(Self {
            name: session.name.clone(),
            title: session.change.title.clone(),
            branch: session.change.branch.clone(),
            on_forge: session.pull.is_some(),
            cannot_push: session.cannot_push(),
            destination: Destination::default(),
            view: Arc::new(DiffView::combined(files, 3)),
            scroll: 0,
            cursor: 0,
            anchor: 0,
            selecting: false,
            outcome: None,
            notes: Vec::new(),
            stream: None,
            keeps_cursor: false,
            search: String::new(),
            left_out,
            threads: with_remarks(session.threads.clone()),
            drafts: session.load_drafts()?,
        })
    }

    pub fn is_viewed(&self, file: usize) -> bool {
        let found = self.view.files.get(file);
        found.is_some_and(|(path, _, text)| self.drafts.is_viewed(path, text))
    }

    /// The row of a file's name.
    pub fn start_of(&self, file: usize) -> usize {
        self.view.lines.partition_point(|line| line.file < file)
    }

    /// Whether a comment at this place is shown on this line. One on no line is on the file's name.
    pub fn is_at(&self, place: &Place, line: &Line) -> bool {
        let number = match place.side {
            Side::Old => line.old,
            Side::New => line.new,
        };
        let is_line = match place.line {
            Some(_) => number == place.line,
            None => line.mark == Mark::FileName,
        };
        is_line && self.view.files[line.file].0.as_str() == place.path
    }

    pub fn threads_at<'a>(&'a self, line: &'a Line) -> impl Iterator<Item = &'a Thread> {
        let is_here = move |thread: &&Thread| {
            thread
                .place
                .as_ref()
                .is_some_and(|place| self.is_at(place, line))
        };
        self.threads.iter().filter(is_here)
    }

    pub fn drafts_at<'a>(&'a self, line: &'a Line) -> impl Iterator<Item = (&'a Lines, &'a str)> {
        self.drafts
            .on_lines()
            .filter(move |(lines, _)| self.is_at(&lines.place(), line))
    }

    /// The row of a place, or else of its file's name.
    pub fn row_of(&self, place: &Place) -> Option<usize> {
        let file = self
            .view
            .files
            .iter()
            .position(|(path, ..)| path.as_str() == place.path)?;
        let mut rows = self.start_of(file)..self.start_of(file + 1);
        let row = rows.find(|row| self.is_at(place, &self.view.lines[*row]));
        Some(row.unwrap_or(self.start_of(file)))
    }

    /// What a comment that is written now is on: the draft that is here, or else the chosen lines.
    pub fn lines_to_comment_on(&self) -> Option<Lines> {
        let own = self.view.lines.get(self.cursor)?;
        if !self.selecting
            && let Some((lines, _)) = self.drafts_at(own).next()
        {
            return Some(lines.clone());
        }
        let (path, before, after) = &self.view.files[own.file];
        let chosen = self
            .view
            .lines
            .get(self.chosen())?
            .iter()
            .filter(|line| line.file == own.file);
        let new: Vec<usize> = chosen.clone().filter_map(|line| line.new).collect();
        let old: Vec<usize> = chosen.filter_map(|line| line.old).collect();
        for (side, numbers, text) in [(Side::New, new, after), (Side::Old, old, before)] {
            if let Some((first, last)) = numbers.first().zip(numbers.last()) {
                return Some(Lines::of(path, side, *first..=*last, text));
            }
        }
        Some(Lines::whole_file(path))
    }

    /// The rows that hold what is searched for.
    pub fn matches(&self) -> Vec<usize> {
        let lines = self.view.lines.iter().enumerate();
        let found = lines.filter(|(_, line)| {
            !self.search.is_empty() && line.text.to_lowercase().contains(&self.search)
        });
        found.map(|(row, _)| row).collect()
    }

    pub fn note(&self, signal: SignalId) -> Option<&Note> {
        self.notes.iter().find(|note| note.signal.id == signal)
    }

    /// The view's lines under the cursor.
    pub fn chosen(&self) -> Range<usize> {
        self.cursor.min(self.anchor)..self.cursor.max(self.anchor) + 1
    }

    /// The same as lines of the cursor's file. `None` on a heading, which stands for the whole change.
    pub fn selected(&self) -> Option<Selected> {
        let own = self.view.lines.get(self.cursor)?;
        let in_file = |line: &&Line| line.file == own.file;
        let mut numbers = self
            .view
            .lines
            .get(self.chosen())?
            .iter()
            .filter(in_file)
            .filter_map(|line| line.new);
        // A removed line is asked about by the line that now stands in its place.
        let below = || {
            own.old?;
            self.view.lines[self.cursor..]
                .iter()
                .take_while(in_file)
                .find_map(|line| line.new)
        };
        let first = numbers.next().or_else(below)?;
        Some(Selected {
            path: self.view.files[own.file].0.to_string(),
            lines: first..=numbers.next_back().unwrap_or(first),
        })
    }
}

/// Without the reviews that are only a wrapper of comments on lines.
pub fn with_remarks(mut threads: Vec<Thread>) -> Vec<Thread> {
    threads.retain(|thread| thread.remarks.iter().any(|remark| !remark.is_empty()));
    threads
}

//! The state of a review: the pull request's diff, and the notes that the queue stands for.

use std::{ops::Range, sync::Arc};

use super::diff_view::DiffView;
use crate::app::review::Session;
use crate::domain::llm::reply::Reply;
use crate::domain::review::Note;
use crate::domain::review::command::Selected;
use crate::domain::review::outcome::PipelineResult;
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
}

impl Reviewing {
    pub fn new(session: &Session) -> Self {
        let files = session
            .change
            .files
            .iter()
            .filter_map(|file| Some((file.path().clone(), file.before()?, file.text.clone())));
        Self {
            name: session.name.clone(),
            title: session.change.title.clone(),
            branch: session.change.branch.clone(),
            on_forge: session.pull.is_some(),
            cannot_push: session.cannot_push(),
            destination: Destination::default(),
            view: Arc::new(DiffView::combined(files.collect(), 3)),
            scroll: 0,
            cursor: 0,
            anchor: 0,
            selecting: false,
            outcome: None,
            notes: Vec::new(),
            stream: None,
        }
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
        let in_file = |line: &&super::diff_view::Line| line.file == own.file;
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

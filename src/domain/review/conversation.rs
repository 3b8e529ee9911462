//! What people have said on a pull request, in one shape for every forge.

use serde::{Deserialize, Serialize};

use super::command::{Pipeline, PipelineRequest};
use crate::domain::text::markdown::{is_ours, markers, plain};

/// Marks our reply to a command. Its detail is the id of the remark that gave it, if that is known.
pub const ANSWER_MARKER: &str = "answer";

/// What a review says of the change as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    #[default]
    Comment,
    Approve,
    RequestChanges,
}

/// Which of a diff's two files a line number counts in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Old,
    #[default]
    New,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    pub side: Side,
    /// `None` for a whole file, and for a line that has gone since.
    pub line: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Remark {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub stance: Stance,
    pub url: String,
    /// When it was written and last changed, as the forge spells it. These sort by time.
    pub created: String,
    pub updated: String,
}

/// Remarks that answer each other, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thread {
    /// What the forge needs to reply in it. `None` where a reply is only another comment.
    pub id: Option<String>,
    pub place: Option<Place>,
    pub resolved: bool,
    pub remarks: Vec<Remark>,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.line, self.side) {
            (None, _) => write!(f, "{}", self.path),
            (Some(line), Side::New) => write!(f, "{}:{line}", self.path),
            (Some(line), Side::Old) => write!(f, "{}:{line} (removed)", self.path),
        }
    }
}

impl Remark {
    /// Its author, and what they decided.
    pub fn heading(&self) -> String {
        match self.stance {
            Stance::Comment => self.author.clone(),
            Stance::Approve => format!("{} (approves)", self.author),
            Stance::RequestChanges => format!("{} (requests changes)", self.author),
        }
    }

    /// Without hidden markers.
    pub fn words(&self) -> String {
        plain(&self.body).trim().to_owned()
    }

    pub fn is_empty(&self) -> bool {
        self.stance == Stance::Comment && self.words().is_empty()
    }

    fn command(&self) -> Option<PipelineRequest> {
        PipelineRequest::parse(&self.body)?.ok()
    }

    /// Neither a pipeline's output nor a bare command.
    fn is_a_persons(&self) -> bool {
        let is_bare_command = self.command().is_some_and(|it| it.question.is_empty());
        let is_output = is_ours(&self.body) && markers(&self.body, ANSWER_MARKER).is_empty();
        self.stance != Stance::Comment || !(is_bare_command || is_output || self.is_empty())
    }
}

impl Thread {
    pub fn of(remark: Remark) -> Self {
        Self {
            id: None,
            place: None,
            resolved: false,
            remarks: vec![remark],
        }
    }

    /// The same after it has been read again.
    pub fn key(&self) -> String {
        let first = self.remarks.first().map_or(0, |remark| remark.id);
        self.id.clone().unwrap_or_else(|| format!("remark {first}"))
    }

    pub fn title(&self) -> String {
        let place = self.place.as_ref().map(Place::to_string);
        let title = place.unwrap_or_else(|| "the conversation".to_owned());
        if self.resolved {
            return format!("{title}, resolved");
        }
        title
    }

    pub fn has_a_persons_remark(&self) -> bool {
        self.remarks.iter().any(Remark::is_a_persons)
    }
}

pub fn remarks(threads: &[Thread]) -> impl Iterator<Item = &Remark> {
    threads.iter().flat_map(|thread| &thread.remarks)
}

/// The questions that `author` has put to us on lines, and that `me` has not answered.
pub fn open_questions<'a>(
    threads: &'a [Thread],
    author: &str,
    me: &str,
) -> Vec<(&'a Thread, &'a Remark)> {
    let ours = remarks(threads).filter(|remark| remark.author == me);
    let answered: Vec<&str> = ours
        .flat_map(|remark| markers(&remark.body, ANSWER_MARKER))
        .collect();
    let mut open = Vec::new();
    for thread in threads
        .iter()
        .filter(|thread| thread.place.is_some() && !thread.resolved)
    {
        for remark in &thread.remarks {
            let asks = remark
                .command()
                .is_some_and(|it| matches!(it.pipeline, Pipeline::Ask | Pipeline::HelpDocs));
            if asks
                && remark.author == author
                && !answered.contains(&remark.id.to_string().as_str())
            {
                open.push((thread, remark));
            }
        }
    }
    open
}

/// The latest `/answer`, after the last question that someone else asked before it.
pub fn question_and_answer(threads: &[Thread]) -> Option<(String, String)> {
    let mut all: Vec<&Remark> = remarks(threads).collect();
    all.sort_by_key(|remark| (&remark.created, remark.id));
    let is_an_answer =
        |it: &PipelineRequest| it.pipeline == Pipeline::Review && !it.question.is_empty();
    let at = all
        .iter()
        .rposition(|remark| remark.command().as_ref().is_some_and(is_an_answer))?;
    let asks = |remark: &&&Remark| remark.author != all[at].author && remark.body.contains('?');
    let question = all[..at]
        .iter()
        .rev()
        .find(asks)
        .map(|remark| remark.words());
    Some((question.unwrap_or_default(), all[at].command()?.question))
}

//! What workflows tell a front end while they work.

use std::sync::Arc;

use crate::domain::edit::FileEdit;
use crate::domain::id::EditId;
use crate::domain::llm::reply::{Reply, Score};
use crate::domain::llm::usage::Usage;
use crate::domain::signal::SignalId;
use crate::domain::verdict::Evidence;

#[derive(Clone, Debug)]
pub enum Event {
    /// A new part of the job begins, with this many steps if that is known.
    Phase(String, Option<usize>),
    Advance(usize),
    Tool(String, ToolState),
    /// The latest line that an agent has printed.
    Activity(String),
    Warning(String),
    /// Worth knowing, and no fault.
    Notice(String),
    /// Where the model's work on these signals stands.
    Planning(Arc<[SignalId]>, Stage),
    /// A reply on a pull request, as far as it has come. `None` once it is done.
    Reply(usize, Option<Reply>),
    /// The model would leave the code at these signals as it is, for this reason.
    Declined(Arc<[SignalId]>, String),
    Edit(Arc<FileEdit>),
    Evidence(Vec<(EditId, Evidence)>),
    Score(EditId, Score),
    Usage(Usage),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ToolState {
    Running,
    Found(usize),
    Missing,
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// `problem` is what was wrong with the attempt before.
    Asking {
        prompt: Arc<str>,
        problem: Option<String>,
    },
    Streaming(Reply),
    Verifying,
    Scoring,
    /// With the reason, if no edit came of it.
    Done(Option<String>),
}

#[derive(Clone)]
pub struct Events(Arc<dyn Fn(Event) + Send + Sync>);

impl Events {
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    pub fn send(&self, event: Event) {
        (self.0)(event);
    }

    pub fn phase(&self, label: impl Into<String>, steps: Option<usize>) {
        self.send(Event::Phase(label.into(), steps));
    }

    pub fn warn(&self, warning: impl Into<String>) {
        let warning = warning.into();
        crate::infra::log::note(&format!("warning: {warning}"));
        self.send(Event::Warning(warning));
    }

    /// For a step within a phase that counts its own progress.
    pub fn without_progress(&self) -> Self {
        let outer = self.clone();
        Self::new(move |event| {
            if !matches!(event, Event::Phase(..) | Event::Advance(_)) {
                outer.send(event);
            }
        })
    }
}

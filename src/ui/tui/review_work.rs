//! The effects of a review, and what comes of them.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::message::Message;
use super::runner::Outbox;
use crate::app::review::{ReviewContext, Session, Submission, own_forge};
use crate::app::workspace::RunOptions;
use crate::domain::review::command::PipelineRequest;
use crate::domain::review::conversation::Thread;
use crate::domain::review::drafts::Drafts;
use crate::domain::signal::SignalId;
use crate::infra::forge::{ForgeConfig, PullRequest};

/// Stored in order, before the screen shows it.
pub enum Save {
    Comment(SignalId, String),
    Drafts(Drafts),
}

pub enum Request {
    Submit(Box<Submission>),
    Question(PipelineRequest),
    ReadThreads,
    ReadDrafts,
    StopAsking,
}

pub enum Update {
    Threads(Vec<Thread>),
    /// Those that a submission has left.
    Drafts(Drafts),
}

pub struct OpenPulls {
    pub forge: ForgeConfig,
    pub pulls: Vec<PullRequest>,
}

/// The change to look at next.
pub enum Picked {
    Pull {
        forge: Box<ForgeConfig>,
        number: u64,
    },
    /// The demo's, as a range.
    Branch(&'static str),
    /// Of this branch.
    Audit,
}

pub fn save(session: &Session, save: Save) -> Result<Message> {
    match save {
        Save::Comment(note, text) => session.save_comment(note, &text)?,
        Save::Drafts(drafts) => session.save_drafts(&drafts)?,
    }
    Ok(Message::Saved)
}

pub async fn run(session: Arc<Session>, request: Request, outbox: Outbox) -> Result<Message> {
    match request {
        Request::Submit(submission) => {
            let posted = session
                .submit(*submission, &outbox.events(Message::Background))
                .await;
            outbox.send(Message::Review(Update::Drafts(session.load_drafts()?)));
            if let Ok(threads) = session.conversation().await {
                outbox.send(Message::Review(Update::Threads(threads)));
            }
            Ok(Message::Delivered(posted?))
        }
        Request::Question(question) => {
            let answer = match session
                .run(&question, &outbox.events(Message::Background))
                .await
            {
                Ok(outcome) => outcome.answer.map(|answer| answer.text).or(outcome.idle),
                Err(error) => Some(format!("{error:#}")),
            };
            Ok(Message::Answer(answer.unwrap_or_default()))
        }
        Request::StopAsking => {
            session.stop_asking();
            Ok(Message::Tick)
        }
        Request::ReadThreads => Ok(Message::Review(Update::Threads(
            session.conversation().await?,
        ))),
        Request::ReadDrafts => Ok(Message::Review(Update::Drafts(session.load_drafts()?))),
    }
}

/// Those of the repository under review, or else of this one.
pub async fn open_pulls(
    session: Option<Arc<Session>>,
    run_options: Option<RunOptions>,
    outbox: Outbox,
) -> Result<OpenPulls> {
    let own;
    let forge = match session.as_ref().and_then(|session| session.pull.as_ref()) {
        Some((forge, _)) => forge,
        None => {
            let run_options = run_options.context("this is no repository; go to one")?;
            let events = outbox.events(Message::Background);
            own = own_forge(&ReviewContext::find(run_options, false, &events).await?).await?;
            &own
        }
    };
    Ok(OpenPulls {
        forge: forge.config().clone(),
        pulls: forge.open_pulls().await?,
    })
}

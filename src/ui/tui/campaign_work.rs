//! The effects that keep a backlog down, and what comes of them: rules, the baseline, and splits.

use std::sync::Arc;

use anyhow::Result;

use super::message::Message;
use crate::app::adopt;
use crate::app::baseline::write::Mode;
use crate::app::baseline::{history, write};
use crate::app::events::Events;
use crate::app::publish::split::{self, Round};
use crate::app::publish::{Share, push};
use crate::app::suppress::{self, Suppressed};
use crate::app::workspace::Workspace;
use crate::domain::backlog::Backlog;
use crate::domain::baseline::BurnDown;
use crate::domain::edit::Candidate;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::split::By;
use crate::domain::text::list_some;

pub enum Request {
    Suppress(Box<Backlog>, Vec<SignalId>),
    TurnOff {
        backlog: Box<Backlog>,
        signal: Arc<Signal>,
        only_its_file: bool,
    },
    BaselineTheRest(Box<Backlog>),
    WriteBaseline(Mode),
    ReadBurnDown,
    PlanSplit(Box<Backlog>, By),
    PushSplit(Arc<Round>),
}

pub enum Update {
    Suppressed(Box<Suppressed>),
    /// Config edits, for the user to decide on.
    Offered(Vec<Candidate>),
    /// What the user has to write in a config.
    ByHand(String),
    Done(String),
    BurnDown(Result<Option<BurnDown>, String>),
    Planned(Arc<Round>),
}

pub async fn run(workspace: &Workspace, request: Request, events: &Events) -> Result<Message> {
    let update = match request {
        Request::Suppress(backlog, signals) => {
            let suppressed = suppress::suppress_all(workspace, *backlog, &signals, events).await?;
            Update::Suppressed(Box::new(suppressed))
        }
        Request::TurnOff {
            backlog,
            signal,
            only_its_file,
        } => match adopt::turn_off(workspace, &backlog, &signal, only_its_file).await? {
            Ok(edits) => Update::Offered(edits),
            Err(by_hand) => Update::ByHand(by_hand),
        },
        Request::BaselineTheRest(backlog) => {
            match adopt::baseline_the_rest(workspace, &backlog, &workspace.adopting).await? {
                Some(edit) => Update::Offered(vec![edit]),
                None => Update::Done("The baseline holds all of those already".to_owned()),
            }
        }
        Request::WriteBaseline(mode) => {
            let mut summary = write::write(workspace, mode, events).await?.summary();
            let extras = &workspace.checker.left_out;
            if !extras.is_empty() && workspace.config.scan.extras.is_none() {
                summary += &format!(
                    " It leaves out {}, so check with --no-extras.",
                    list_some(extras, 2)
                );
            }
            Update::Done(summary)
        }
        Request::ReadBurnDown => {
            let burn_down = history::burn_down(&workspace.repo).await;
            Update::BurnDown(burn_down.map_err(|error| format!("{error:#}")))
        }
        Request::PlanSplit(backlog, by) => {
            if workspace.head_has_moved().await {
                return Ok(Message::HeadMoved);
            }
            let request = split::Request {
                by,
                share: Share::All,
                max_files: None,
                max_open: None,
                reopen: false,
                push: push::Options::default(),
            };
            Update::Planned(Arc::new(
                split::plan(workspace, &backlog, &request, events).await?,
            ))
        }
        Request::PushSplit(round) => {
            let published =
                split::push(workspace, &round, push::Options::default(), events).await?;
            let lines: Vec<String> = published.iter().map(push::Published::summary).collect();
            return Ok(Message::Delivered(lines.join("\n")));
        }
    };
    Ok(Message::Campaign(update))
}

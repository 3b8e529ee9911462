//! What fills the queue, behind the first frame: a scan, or one of the pull request pipelines.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};

use super::effect::Rescan;
use super::message::Message;
use super::queue::{Grouping, Queue};
use super::reviewing::Reviewing;
use super::runner::Outbox;
use super::state::Notices;
use crate::app::adopt::{self, Adoption};
use crate::app::review::{ReviewContext, Session, Target};
use crate::app::scan::{self, LiveScan, Reuse, Saved};
use crate::app::workspace::{Project, RunOptions, Workspace};
use crate::domain::adopt::CONFIG_RULE;
use crate::domain::review::command::PipelineRequest;
use crate::domain::triage::Extras;
use crate::infra::config::{self, CommandLine};
use crate::infra::llm::ollama::LocalModel;
use crate::infra::store::{Lock, Store};

pub enum Source {
    /// The project is `None` outside a repository, where only bundles can be looked at.
    Backlog(Option<Box<Project>>, Vec<Saved>),
    Review(Box<(ReviewContext, Target, PipelineRequest)>),
}

/// What a load has come to so far, for the loop to take over before it passes the message on.
pub struct Loaded {
    pub lock: Option<Lock>,
    pub workspace: Arc<Workspace>,
    pub session: Option<Arc<Session>>,
    pub message: Message,
    /// What is still to be done.
    pub next: Option<Next>,
}

pub enum Next {
    Review(PipelineRequest),
    Tools(Box<LiveScan>),
}

/// Whether the workbench has had a queue before, and so holds the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    First,
    Again,
}

pub async fn load(source: Source, turn: Turn, outbox: Outbox) -> Result<Loaded> {
    let events = outbox.events(Message::Foreground);
    let lock = |store: &Store| {
        if turn == Turn::Again {
            return Ok(None);
        }
        store.lock("decide", "the workbench").map(Some)
    };
    match source {
        Source::Backlog(project, reports) => {
            let project =
                project.context("this needs the repository: open the bundle from inside it")?;
            let lock = lock(&Store::open(&project.repo.common_dir)?)?;
            let notice = project.run_options.notice;
            let reuse = match turn {
                Turn::First => Reuse::LastScan,
                Turn::Again => Reuse::Nothing,
            };
            let mut opened = scan::open(*project, reports, reuse, &events).await?;
            let left_behind = opened.carried.stranded(&opened.backlog);
            opened
                .carried
                .begin_deciding(&opened.workspace, &opened.backlog, &events)?;
            outbox.send(Message::Notices(Notices {
                problem: notice.map(String::from),
                left_behind,
                unchecked: opened.unchecked,
                ..notices(&opened.workspace)
            }));
            if opened.is_reused {
                outbox.send(Message::Reused);
            }
            if let Some(rest) = &opened.rest {
                outbox.send(Message::Running(rest.running()));
            }
            events.phase("Sorting the queue", None);
            let queue = Queue::new(&opened.backlog, Grouping::Priority);
            Ok(Loaded {
                lock,
                workspace: opened.workspace,
                session: None,
                message: Message::Loaded(Box::new((opened.backlog, queue))),
                next: opened.rest.map(|rest| Next::Tools(Box::new(rest))),
            })
        }
        Source::Review(review) => {
            let (context, target, request) = *review;
            let session = Arc::new(context.open(target, &request, true, &events).await?);
            let workspace = session.checkout()?.clone();
            let message = Message::Reviewing(Box::new(Reviewing::new(&session)?));
            Ok(Loaded {
                lock: lock(&workspace.store)?,
                workspace,
                session: Some(session),
                message,
                next: Some(Next::Review(request)),
            })
        }
    }
}

fn notices(workspace: &Workspace) -> Notices {
    let checker = &workspace.checker;
    let command = workspace.config.verify.test_command.as_ref();
    let is_by_choice = workspace.config.scan.extras == Some(false);
    Notices {
        tests: checker.finder.test_command_to_offer().cloned(),
        test_command: command.map(CommandLine::to_string),
        // Who has turned them off knows of them, and the key still runs them.
        extras: if is_by_choice {
            Vec::new()
        } else {
            checker.left_out.clone()
        },
        runs_extras: checker.left_out.is_empty(),
        is_adopting: !workspace.adopting.is_empty(),
        ..Notices::default()
    }
}

/// Changes where a new scan starts from.
pub fn adjust(run_options: &mut RunOptions, change: &Rescan) {
    match change {
        Rescan::Same | Rescan::Adopt(_) => {}
        Rescan::Extras(true) => run_options.selection.extras = Extras::Asked,
        Rescan::Extras(false) => {
            run_options.selection.extras = Extras::OnRequest;
            run_options
                .overrides
                .set
                .retain(|setting| !setting.starts_with("scan.extras="));
        }
        Rescan::Model(model) => {
            for (key, value) in model_settings(model) {
                run_options.overrides.set.push(format!("{key}={value}"));
            }
        }
        Rescan::TestCommand(line) => {
            let setting = format!("verify.test_command={}", toml::Value::from(line.as_str()));
            run_options.overrides.set.push(setting);
        }
    }
}

/// A key that is meant for a provider does not go to the local server.
fn model_settings(model: &LocalModel) -> [(&'static str, toml::Value); 3] {
    [
        ("llm.base_url", model.base_url.as_str().into()),
        ("llm.model", model.name.as_str().into()),
        ("llm.api_key_env", "OLLAMA_API_KEY".into()),
    ]
}

/// Waits for the next tool of a scan whose queue is on screen already.
pub async fn more(
    workspace: Arc<Workspace>,
    mut scan: Box<LiveScan>,
    outbox: Outbox,
) -> Result<Loaded> {
    let mut next = None;
    let message = match scan.next(&outbox.events(Message::Background)).await {
        Ok(arrival) => {
            if !arrival.running.is_empty() {
                next = Some(Next::Tools(scan));
            }
            Message::Arrived(Box::new(arrival))
        }
        Err(error) => Message::ScanFailed(format!("{error:#}")),
    };
    Ok(Loaded {
        lock: None,
        workspace,
        session: None,
        message,
        next,
    })
}

/// Runs a pipeline on a change that is on screen already.
pub async fn review(
    session: Arc<Session>,
    request: PipelineRequest,
    outbox: Outbox,
) -> Result<Loaded> {
    let outcome = session
        .run_for_deciding(&request, &outbox.events(Message::Foreground))
        .await?;
    let (notes, backlog) = session.load_backlog(&outcome)?;
    let queue = Queue::new(&backlog, Grouping::Flat);
    outbox.send(Message::Reviewed(Box::new((outcome, notes))));
    let message = Message::Loaded(Box::new((backlog, queue)));
    Ok(Loaded {
        lock: None,
        workspace: session.checkout()?.clone(),
        session: Some(session),
        message,
        next: None,
    })
}

/// The same scan again, with the settings and the reports as they are now.
pub async fn again(
    run_options: RunOptions,
    reports: Vec<PathBuf>,
    change: Rescan,
    outbox: Outbox,
) -> Result<Loaded> {
    let saved = scan::read_reports(&run_options.folder, &reports)?;
    let mut project = Project::find(run_options).await?;
    if let Rescan::Model(model) = &change {
        let mut file = PathBuf::new();
        for (key, value) in model_settings(model) {
            file = config::save_personal(&project.repo.root, key, value)?;
        }
        let saved = format!("the model is saved in {}", file.display());
        project.warnings.push(saved);
    }
    if let Rescan::Adopt(rules) = &change {
        let events = outbox.events(Message::Foreground);
        // A misspelt rule must not cost the user the queue.
        match adopt::propose(project.clone(), rules, true, &events).await {
            Ok(adoptions) => outbox.send(adopting(&adoptions)),
            Err(error) => project.warnings.push(format!("{error:#}")),
        }
    }
    if let Rescan::TestCommand(line) = change {
        let file = config::save_personal(&project.repo.root, "verify.test_command", line.into())?;
        project
            .warnings
            .push(format!("the test command is saved in {}", file.display()));
    }
    load(
        Source::Backlog(Some(Box::new(project)), saved),
        Turn::Again,
        outbox,
    )
    .await
}

fn adopting(adoptions: &[Adoption]) -> Message {
    let mut rules = vec![CONFIG_RULE.to_owned()];
    let mut said = Vec::new();
    for adoption in adoptions {
        rules.extend(adoption.codes());
        said.push(adoption.summary());
        said.extend(adoption.by_hand.clone());
    }
    Message::Adopting(format!("rule:{}", rules.join(",")), said.join("\n\n"))
}

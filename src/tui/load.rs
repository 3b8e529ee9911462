//! What fills the queue, behind the first frame: a scan, or one of the pull request pipelines.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};

use super::{
    queue::{Grouping, Queue},
    reviewing::Reviewing,
    runner::Outbox,
    state::Message,
};
use crate::{
    pull::command::Order,
    review::{Place, Session, Target},
    scan::{self, Saved},
    store::{Lock, Store},
    workspace::{Project, Setup, Workspace},
};

pub enum Source {
    /// The project is `None` outside a repository, where only bundles can be looked at.
    Backlog(Option<Box<Project>>, Vec<Saved>),
    Review(Box<(Place, Target, Order)>),
}

/// What a load has come to so far, for the loop to take over before it passes the message on.
pub struct Loaded {
    pub lock: Option<Lock>,
    pub workspace: Arc<Workspace>,
    pub session: Option<Arc<Session>>,
    pub message: Message,
    /// What is still to be done.
    pub order: Option<Order>,
}

pub async fn load(source: Source, locked: bool, outbox: Outbox) -> Result<Loaded> {
    let events = outbox.events(Message::Foreground);
    let lock = |store: &Store| {
        (!locked)
            .then(|| store.lock("decide", "the workbench"))
            .transpose()
    };
    match source {
        Source::Backlog(project, reports) => {
            let project =
                project.context("this needs the repository: open the bundle from inside it")?;
            let lock = lock(&Store::open(&project.repo.common_dir)?)?;
            let scanned = scan::scan(*project, reports, &events).await?;
            scanned
                .workspace
                .begin_deciding(&scanned.outdated, &events)?;
            events.phase("Sorting the queue", None);
            let queue = Queue::new(&scanned.deck, Grouping::Priority);
            let message = Message::Loaded(Box::new((scanned.deck, queue)));
            Ok(Loaded {
                lock,
                workspace: Arc::new(scanned.workspace),
                session: None,
                message,
                order: None,
            })
        }
        Source::Review(review) => {
            let (place, target, order) = *review;
            let session = Arc::new(place.open(target, &order, true, &events).await?);
            let workspace = session.checkout()?.clone();
            let message = Message::Reviewing(Box::new(Reviewing::new(&session)));
            Ok(Loaded {
                lock: lock(&workspace.store)?,
                workspace,
                session: Some(session),
                message,
                order: Some(order),
            })
        }
    }
}

/// Runs a pipeline on a change that is on screen already.
pub async fn review(session: Arc<Session>, order: Order, outbox: Outbox) -> Result<Loaded> {
    let outcome = session
        .run(&order, &outbox.events(Message::Foreground))
        .await?;
    let (notes, deck) = session.deal(&outcome)?;
    let queue = Queue::new(&deck, Grouping::Flat);
    outbox.send(Message::Reviewed(Box::new((outcome, notes))));
    let message = Message::Loaded(Box::new((deck, queue)));
    Ok(Loaded {
        lock: None,
        workspace: session.checkout()?.clone(),
        session: Some(session),
        message,
        order: None,
    })
}

/// The same scan again, with the settings and the reports as they are now.
pub async fn again(setup: Setup, reports: Vec<PathBuf>, outbox: Outbox) -> Result<Loaded> {
    let saved = scan::read_reports(&setup.folder, &reports)?;
    load(
        Source::Backlog(Some(Box::new(Project::find(setup).await?)), saved),
        true,
        outbox,
    )
    .await
}

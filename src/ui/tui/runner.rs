//! Carries out effects by calling the workflows, off the UI thread.

use std::{
    collections::HashMap,
    sync::{Arc, mpsc},
    time::Duration,
};

use anyhow::Result;
use itertools::Itertools;
use parking_lot::Mutex;
use tokio::{sync::mpsc::UnboundedSender, task::AbortHandle, time::Instant};

use super::campaign_work;
use super::diff_view::DiffView;
use super::effect::{Effect, JobId};
use super::highlight;
use super::message::Message;
use super::review_work;
use super::reviewing::Destination;
use super::theme::Theme;
use crate::app::approve::{self, BulkApproval, Policy};
use crate::app::assistant::proposals;
use crate::app::escalation::{finish, recheck};
use crate::app::events::{Event, Events};
use crate::app::plan::{self, PlanRequest};
use crate::app::publish::gate::{self, Target};
use crate::app::publish::{self, push};
use crate::app::review::Session;
use crate::app::verify;
use crate::app::workspace::{RunOptions, Workspace};
use crate::domain::backlog::Backlog;
use crate::domain::edit::EditedFile;
use crate::domain::signal::SignalId;
use crate::infra::bundle;
use crate::infra::llm::ollama;
use crate::infra::log;

/// An error here ends the session.
#[derive(Clone)]
pub struct Outbox(pub UnboundedSender<Result<Message>>);

impl Outbox {
    pub fn send(&self, message: Message) {
        let _ = self.0.send(Ok(message));
    }

    pub fn events(&self, wrap: fn(Event) -> Message) -> Events {
        let outbox = self.clone();
        Events::new(move |event| outbox.send(wrap(event)))
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Slot {
    Verify,
    Recheck,
    Mended,
    Proposals,
    BundleRecheck(std::path::PathBuf),
    Foreground,
    Bulk,
    Survey,
    Reading,
    BurnDown,
    Commands,
    Plan(JobId),
}

/// Starting a tool stalls the screen for a moment, and in a run of keys nobody reads its verdict.
const KEY_PAUSE: Duration = Duration::from_millis(120);

type Save = Box<dyn FnOnce() -> Result<Message> + Send>;

pub struct Runner {
    /// `None` until the repository has been scanned, and for good when there is none.
    pub workspace: Option<Arc<Workspace>>,
    pub session: Option<Arc<Session>>,
    /// Where the open pull requests are looked for.
    pub run_options: Option<RunOptions>,
    last_key: Arc<Mutex<Option<Instant>>>,
    quarantine: std::path::PathBuf,
    outbox: Outbox,
    running: HashMap<Slot, AbortHandle>,
    /// One thread saves, so that decisions reach the log in order.
    saves: mpsc::Sender<Save>,
    views: mpsc::Sender<Arc<DiffView>>,
}

fn error_text(error: anyhow::Error) -> String {
    format!("{error:#}")
}

/// After a signal too, a decision that is on its way to the disk gets a moment to arrive.
impl Drop for Runner {
    fn drop(&mut self) {
        let (sender, saved) = mpsc::channel();
        self.in_order(move || {
            let _ = sender.send(());
            Ok(Message::Tick)
        });
        let _ = saved.recv_timeout(Duration::from_secs(2));
    }
}

impl Runner {
    pub fn new(quarantine: std::path::PathBuf, theme: Arc<Theme>, outbox: Outbox) -> Self {
        let (saves, to_save) = mpsc::channel::<Save>();
        let saved = outbox.clone();
        std::thread::spawn(move || {
            for save in to_save {
                let _ = saved.0.send(save());
            }
        });
        let (views, to_colour) = mpsc::channel::<Arc<DiffView>>();
        let coloured = outbox.clone();
        std::thread::spawn(move || {
            while let Ok(view) = to_colour.recv() {
                let newest = to_colour.try_iter().last().unwrap_or(view);
                let colours = highlight::colours(&newest, &theme);
                coloured.send(Message::Coloured(newest, colours));
            }
        });
        Self {
            workspace: None,
            session: None,
            run_options: None,
            last_key: Arc::default(),
            quarantine,
            outbox,
            running: HashMap::new(),
            saves,
            views,
        }
    }

    fn stop(&mut self, slot: &Slot) {
        if let Some(task) = self.running.remove(slot) {
            task.abort();
        }
    }

    /// Ends all work on the repository, and returns once its checkout is free for the next scan.
    pub fn shut_down(&mut self) -> impl Future<Output = ()> + use<> {
        for (_, task) in self.running.drain() {
            task.abort();
        }
        let workspace = self.workspace.take();
        async move {
            while workspace
                .as_ref()
                .is_some_and(|workspace| Arc::strong_count(workspace) > 1)
            {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        }
    }

    fn start(&mut self, slot: Slot, work: impl Future<Output = Result<Message>> + Send + 'static) {
        self.stop(&slot);
        self.running.retain(|_, task| !task.is_finished());
        let outbox = self.outbox.clone();
        let task = tokio::spawn(async move {
            outbox.send(
                work.await
                    .unwrap_or_else(|error| Message::Failed(error_text(error))),
            )
        });
        self.running.insert(slot, task.abort_handle());
    }

    pub fn note_key(&self) {
        *self.last_key.lock() = Some(Instant::now());
    }

    /// As `start`, once the keys have paused.
    fn start_in_a_pause(
        &mut self,
        slot: Slot,
        work: impl Future<Output = Result<Message>> + Send + 'static,
    ) {
        let last_key = self.last_key.clone();
        self.start(slot, async move {
            loop {
                let last = *last_key.lock();
                match last.filter(|at| at.elapsed() < KEY_PAUSE) {
                    Some(at) => tokio::time::sleep_until(at + KEY_PAUSE).await,
                    None => return work.await,
                }
            }
        });
    }

    fn in_order(&self, work: impl FnOnce() -> Result<Message> + Send + 'static) {
        let _ = self.saves.send(Box::new(work));
    }

    pub fn run(&mut self, effect: Effect) {
        let quarantine = self.quarantine.clone();
        match effect {
            Effect::Colour(view) => {
                let _ = self.views.send(view);
            }
            Effect::ListBundles => self.in_order(move || {
                let bundles = bundle::list(&quarantine).into_iter().map(Arc::new);
                Ok(Message::Bundles(bundles.collect()))
            }),
            Effect::Resolve(folder, resolved) => self.in_order(move || {
                bundle::set_resolved(&folder, resolved)?;
                Ok(Message::Saved)
            }),
            Effect::FindLocalModels => self.start(Slot::Reading, async {
                Ok(Message::LocalModels(ollama::local_models().await))
            }),
            Effect::ReadLog => self.in_order(|| {
                let newest_first = log::lines().into_iter().rev().take(300).join("\n");
                Ok(Message::Log(newest_first))
            }),
            Effect::ListPulls => {
                let listing = review_work::open_pulls(
                    self.session.clone(),
                    self.run_options.clone(),
                    self.outbox.clone(),
                );
                self.start(Slot::Reading, async {
                    Ok(Message::Pulls(
                        listing.await.map(Box::new).map_err(error_text),
                    ))
                })
            }
            Effect::SaveReview(_)
            | Effect::Review(_)
            | Effect::Push {
                destination: Destination::Branch,
                ..
            } => {
                if let Some(session) = self.session.clone() {
                    self.run_in_review(session, effect);
                }
            }
            _ => {
                if let Some(workspace) = self.workspace.clone() {
                    self.run_in(workspace, effect);
                }
            }
        }
    }

    fn run_in_review(&mut self, session: Arc<Session>, effect: Effect) {
        match effect {
            Effect::SaveReview(save) => self.in_order(move || review_work::save(&session, save)),
            Effect::Review(request) => {
                let slot = match request {
                    review_work::Request::Submit(_) => Slot::Foreground,
                    _ => Slot::Reading,
                };
                self.start(
                    slot,
                    review_work::run(session, request, self.outbox.clone()),
                )
            }
            Effect::Push { checked, force, .. } => self.start(Slot::Foreground, async move {
                Ok(Message::Delivered(
                    session.commit_to_branch(&checked, force).await?,
                ))
            }),
            _ => {}
        }
    }

    fn run_in(&mut self, workspace: Arc<Workspace>, effect: Effect) {
        let outbox = self.outbox.clone();
        let background = outbox.events(Message::Background);
        let foreground = outbox.events(Message::Foreground);
        match effect {
            Effect::Save(record) => {
                self.in_order(move || workspace.store.append(&record).map(|()| Message::Saved))
            }
            Effect::SaveEdit(edit) => {
                self.in_order(move || workspace.store.save_edits(&[edit]).map(|()| Message::Saved))
            }
            Effect::Explain(signal) => self.start(Slot::Reading, async move {
                Ok(Message::Explanation(
                    crate::app::explain::explain(&workspace, &signal).await,
                ))
            }),
            Effect::StartBulk(backlog, signals, policy) => self.start(Slot::Bulk, async move {
                let events = outbox.events(Message::Bulk);
                let outcome = bulk(&workspace, *backlog, &signals, policy, &events).await;
                Ok(Message::BulkEnded(outcome.map_err(error_text)))
            }),
            Effect::CancelBulk => self.stop(&Slot::Bulk),
            Effect::Survey(backlog, signals) => self.start(Slot::Survey, async move {
                let outcome = verify::survey(&workspace, &backlog, &signals, &background).await;
                Ok(Message::Surveyed(outcome.err().map(error_text)))
            }),
            Effect::CancelSurvey => self.stop(&Slot::Survey),
            Effect::AcceptDoubts(doubts) => {
                self.in_order(move || workspace.accept_doubts(doubts).map(|()| Message::Saved))
            }
            Effect::ReadStats => self.start(Slot::Reading, async move {
                Ok(Message::Stats(Box::new(workspace.store.stats()?)))
            }),
            Effect::TakeEdits(bundle, stage) => self.start(Slot::Reading, async move {
                let edits = match bundle.run.stages.get(stage) {
                    Some(stage) => finish::take(&workspace, &bundle, stage, &background)?,
                    None => Vec::new(),
                };
                Ok(Message::Taken(edits))
            }),
            Effect::RecheckBundle(bundle, edited_files) => {
                self.start(Slot::BundleRecheck(bundle.folder.clone()), async move {
                    let outcome =
                        recheck::recheck(&workspace, &bundle.run, &edited_files, &background).await;
                    Ok(Message::BundleRechecked(
                        bundle.folder.clone(),
                        outcome.map_err(error_text),
                    ))
                })
            }
            Effect::FindMended(edited_files, queue) => {
                self.start_in_a_pause(Slot::Mended, async move {
                    let mended =
                        verify::mended::mended(&workspace.checker, &edited_files, &queue).await;
                    Ok(Message::Mended(mended.map(Box::new).map_err(error_text)))
                })
            }
            Effect::WatchProposals => self.start(Slot::Proposals, async move {
                let arrived = |proposals| outbox.send(Message::Proposed(proposals));
                let error = proposals::watch(&workspace, arrived).await;
                Ok(Message::Failed(format!(
                    "Proposals no longer reach this workbench: {error:#}"
                )))
            }),
            Effect::Verify(candidates) => self.start_in_a_pause(Slot::Verify, async move {
                let ids = candidates
                    .iter()
                    .map(|candidate| candidate.edit.id)
                    .collect();
                let failure = verify::verify(&workspace, candidates, &background)
                    .await
                    .err();
                Ok(Message::Verified(ids, failure.map(error_text)))
            }),
            Effect::Recheck(edited_files, paths) => {
                self.start_in_a_pause(Slot::Recheck, async move {
                    Ok(Message::Rechecked(
                        verify::recheck::recheck(&workspace.checker, &edited_files, &paths)
                            .await
                            .map_err(error_text),
                    ))
                })
            }
            Effect::Plan(id, jobs) => self.start(Slot::Plan(id), async move {
                Ok(Message::Planned(
                    id,
                    plan(&workspace, &jobs, &background)
                        .await
                        .unwrap_or_else(|error| Some(error_text(error))),
                ))
            }),
            Effect::CancelPlan(id) => {
                self.stop(&Slot::Plan(id));
                // The request books what it has used as it is dropped.
                tokio::spawn(async move {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    background.send(Event::Usage(workspace.usage()));
                });
            }
            Effect::Estimate(jobs) => self.start(Slot::Foreground, async move {
                let estimate =
                    plan::estimate(&workspace, &plan::tasks_of_all(&workspace, &jobs).await?);
                Ok(Message::Estimated(jobs, estimate))
            }),
            Effect::BulkApprove(backlog, signals) => self.start(Slot::Foreground, async move {
                let approval = approve::bulk_approve(
                    &workspace,
                    *backlog,
                    &signals,
                    Policy::Unwarned,
                    &foreground,
                )
                .await?;
                Ok(Message::BulkApproved(signals, approval))
            }),
            Effect::Preview(edited_files, share) => self.start(Slot::Foreground, async move {
                preview(&workspace, &edited_files, &share, &outbox).await
            }),
            Effect::Campaign(request) => {
                let slot = match request {
                    campaign_work::Request::ReadBurnDown => Slot::BurnDown,
                    _ => Slot::Foreground,
                };
                self.start(slot, async move {
                    campaign_work::run(&workspace, request, &foreground).await
                })
            }
            Effect::Withdraw(backlog, culprits) => self.start(Slot::Foreground, async move {
                let edits = gate::culprit_reasons(&culprits);
                let approval = approve::withdraw(&workspace, *backlog, &edits, &foreground).await?;
                Ok(Message::Withdrawn(approval))
            }),
            Effect::TryCommands => self.start(Slot::Commands, async move {
                let problems = verify::commands::problems(&workspace.checker).await;
                Ok(Message::CommandsTried(
                    problems.unwrap_or_else(|error| vec![error_text(error)]),
                ))
            }),
            Effect::Push { checked, force, .. } => self.start(Slot::Foreground, async move {
                let options = push::Options {
                    force,
                    ..Default::default()
                };
                let published = push::publish(&workspace, &checked, options, &foreground).await?;
                Ok(Message::Delivered(published.summary()))
            }),
            Effect::CancelForeground => self.stop(&Slot::Foreground),
            // The others need no repository, or need the terminal, which the loop holds.
            _ => {}
        }
    }
}

async fn bulk(
    workspace: &Workspace,
    mut backlog: Backlog,
    signals: &[SignalId],
    policy: Option<Policy>,
    events: &Events,
) -> Result<Option<BulkApproval>> {
    let Some(policy) = policy else {
        let edits = backlog.current_edits(signals.iter().copied());
        approve::verify_missing(workspace, &mut backlog, &edits, events).await?;
        return Ok(None);
    };
    let approval = approve::bulk_approve(workspace, backlog, signals, policy, events);
    Ok(Some(approval.await?))
}

/// The reason to stop asking, if there is one.
async fn plan(
    workspace: &Workspace,
    jobs: &[PlanRequest],
    events: &Events,
) -> Result<Option<String>> {
    let tasks = plan::tasks_of_all(workspace, jobs).await?;
    let all = plan::plan_all(workspace, tasks, events).await?;
    Ok(plan::reason_to_stop(&all))
}

async fn preview(
    workspace: &Workspace,
    edited_files: &[EditedFile],
    share: &publish::Share,
    outbox: &Outbox,
) -> Result<Message> {
    if workspace.head_has_moved().await {
        return Ok(Message::HeadMoved);
    }
    let events = outbox.events(Message::Foreground);
    let preview = publish::preview(workspace, edited_files, share).await?;
    let view = Arc::new(DiffView::combined(preview.files.clone(), 3));
    outbox.send(Message::Previewed(Box::new(preview.clone()), view));
    let checked = Arc::new(gate::check(workspace, preview, Target::Commit, &events).await?);
    if !checked.blames_edits() {
        return Ok(Message::Checked(checked));
    }
    outbox.send(Message::Checked(checked.clone()));
    Ok(Message::Blamed(
        gate::culprits(workspace, &checked, &events).await?,
    ))
}

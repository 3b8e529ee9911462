//! Carries out effects by calling the workflows, off the UI thread.

use std::{
    collections::HashMap,
    sync::{Arc, mpsc},
};

use anyhow::Result;
use tokio::{sync::mpsc::UnboundedSender, task::AbortHandle};

use super::diff_view::DiffView;
use super::highlight;
use super::reviewing::Destination;
use super::state::{Effect, JobId, Message, Page};
use super::theme::Theme;
use crate::app::approve::{self, Policy};
use crate::app::escalation::finish;
use crate::app::events::{Event, Events};
use crate::app::plan::{self, PlanRequest, Task};
use crate::app::publish::gate::{self, Target};
use crate::app::publish::{self, push};
use crate::app::review::Session;
use crate::app::verify;
use crate::app::workspace::Workspace;
use crate::domain::edit::EditedFile;
use crate::infra::bundle;
use crate::infra::llm::Failure;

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
    Foreground,
    Reading,
    Commands,
    Plan(JobId),
}

type Save = Box<dyn FnOnce() -> Result<Message> + Send>;

pub struct Runner {
    /// `None` until the repository has been scanned, and for good when there is none.
    pub workspace: Option<Arc<Workspace>>,
    pub session: Option<Arc<Session>>,
    quarantine: std::path::PathBuf,
    outbox: Outbox,
    running: HashMap<Slot, AbortHandle>,
    /// One thread saves, so that decisions reach the log in order.
    saves: mpsc::Sender<Save>,
    sheets: mpsc::Sender<Arc<DiffView>>,
}

fn error_text(error: anyhow::Error) -> String {
    format!("{error:#}")
}

impl Runner {
    pub fn new(quarantine: std::path::PathBuf, theme: Arc<Theme>, outbox: Outbox) -> Self {
        let (saves, to_save) = mpsc::channel::<Save>();
        let saved = outbox.clone();
        std::thread::spawn(move || {
            to_save
                .into_iter()
                .for_each(|save| drop(saved.0.send(save())))
        });
        let (sheets, to_colour) = mpsc::channel::<Arc<DiffView>>();
        let coloured = outbox.clone();
        std::thread::spawn(move || {
            while let Ok(sheet) = to_colour.recv() {
                let newest = to_colour.try_iter().last().unwrap_or(sheet);
                let colours = highlight::colours(&newest, &theme);
                coloured.send(Message::Coloured(newest, colours));
            }
        });
        Self {
            workspace: None,
            session: None,
            quarantine,
            outbox,
            running: HashMap::new(),
            saves,
            sheets,
        }
    }

    fn stop(&mut self, slot: &Slot) {
        self.running.remove(slot).inspect(|task| task.abort());
    }

    /// Ends all work on the repository, and returns once its checkout is free for the next scan.
    pub fn shut_down(&mut self) -> impl Future<Output = ()> + use<> {
        self.running.drain().for_each(|(_, task)| task.abort());
        let workspace = self.workspace.take();
        async move {
            while workspace
                .as_ref()
                .is_some_and(|workspace| Arc::strong_count(workspace) > 1)
            {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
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

    fn in_order(&self, work: impl FnOnce() -> Result<Message> + Send + 'static) {
        let _ = self.saves.send(Box::new(work));
    }

    pub fn run(&mut self, effect: Effect) {
        let quarantine = self.quarantine.clone();
        match (effect, self.workspace.clone()) {
            (Effect::Colour(sheet), _) => drop(self.sheets.send(sheet)),
            (Effect::ListBundles, _) => self.in_order(move || {
                Ok(Message::Bundles(
                    bundle::list(&quarantine)
                        .into_iter()
                        .map(Arc::new)
                        .collect(),
                ))
            }),
            (Effect::Resolve(folder, resolved), _) => self
                .in_order(move || bundle::set_resolved(&folder, resolved).map(|()| Message::Saved)),
            (Effect::ReadLog, _) => self.in_order(|| {
                let newest_first: Vec<String> = crate::infra::log::lines()
                    .into_iter()
                    .rev()
                    .take(300)
                    .collect();
                Ok(Message::PageText(Page::Messages, newest_first.join("\n")))
            }),
            (
                effect @ (Effect::Post(..)
                | Effect::SaveComment(..)
                | Effect::Question(_)
                | Effect::Push {
                    destination: Destination::Branch,
                    ..
                }),
                _,
            ) => self
                .session
                .clone()
                .into_iter()
                .zip([effect])
                .for_each(|(session, effect)| self.run_in_review(session, effect)),
            (effect, Some(workspace)) => self.run_in(workspace, effect),
            (_, None) => {}
        }
    }

    fn run_in_review(&mut self, session: Arc<Session>, effect: Effect) {
        let events = self.outbox.events(Message::Background);
        match effect {
            Effect::SaveComment(note, words) => {
                self.in_order(move || session.save_comment(note, &words).map(|()| Message::Saved))
            }
            Effect::Post(outcome, notes) => self.start(Slot::Foreground, async move {
                Ok(Message::Delivered(
                    session.post_approved(&outcome, &notes).await?,
                ))
            }),
            Effect::Push { checked, force, .. } => self.start(Slot::Foreground, async move {
                Ok(Message::Delivered(
                    session.commit_to_branch(&checked, force).await?,
                ))
            }),
            Effect::Question(order) => self.start(Slot::Reading, async move {
                let answer = session.run(&order, &events).await.map(|outcome| {
                    outcome
                        .answer
                        .map(|answer| answer.text)
                        .or(outcome.idle)
                        .unwrap_or_default()
                });
                Ok(Message::PageText(
                    Page::Answer,
                    answer.unwrap_or_else(error_text),
                ))
            }),
            _ => {}
        }
    }

    fn run_in(&mut self, workspace: Arc<Workspace>, effect: Effect) {
        let outbox = self.outbox.clone();
        let (background, foreground) = (
            outbox.events(Message::Background),
            outbox.events(Message::Foreground),
        );
        match effect {
            Effect::Save(record) => {
                self.in_order(move || workspace.store.append(&record).map(|()| Message::Saved))
            }
            Effect::SaveEdit(edit) => {
                self.in_order(move || workspace.store.save_edits(&[edit]).map(|()| Message::Saved))
            }
            Effect::Explain(signal) => self.start(Slot::Reading, async move {
                Ok(Message::PageText(
                    Page::Explanation,
                    crate::app::explain::explain(&workspace, &signal).await,
                ))
            }),
            Effect::VerifyAll(mut backlog, signals) => self.start(Slot::Foreground, async move {
                let edits = backlog.current_edits(signals);
                approve::verify_missing(&workspace, &mut backlog, &edits, &foreground).await?;
                Ok(Message::VerifiedAll)
            }),
            Effect::ReadStats => self.start(Slot::Reading, async move {
                Ok(Message::Stats(Box::new(workspace.store.stats()?)))
            }),
            Effect::TakeEdits(bundle, stage) => self.start(Slot::Reading, async move {
                Ok(Message::Taken(
                    bundle
                        .run
                        .stages
                        .get(stage)
                        .map(|stage| finish::take(&workspace, &bundle, stage, &background))
                        .transpose()?
                        .unwrap_or_default(),
                ))
            }),
            Effect::RecheckBundle(bundle, stacks) => self.start(Slot::Foreground, async move {
                Ok(Message::BundleRechecked(
                    finish::recheck(&workspace, &bundle.run, &stacks, &background)
                        .await
                        .map(Box::new)
                        .map_err(error_text),
                ))
            }),
            Effect::Verify(candidates) => self.start(Slot::Verify, async move {
                let ids = candidates
                    .iter()
                    .map(|candidate| candidate.edit.id)
                    .collect();
                Ok(Message::Verified(
                    ids,
                    verify::verify(&workspace, candidates, &background)
                        .await
                        .map(drop)
                        .map_err(error_text),
                ))
            }),
            Effect::Recheck(stacks, paths) => self.start(Slot::Recheck, async move {
                Ok(Message::Rechecked(
                    verify::recheck::recheck(&workspace.checker, &stacks, &paths)
                        .await
                        .map_err(error_text),
                ))
            }),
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
                    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                    background.send(Event::Usage(workspace.usage()));
                });
            }
            Effect::Estimate(jobs) => self.start(Slot::Foreground, async move {
                let estimate = plan::estimate(&workspace, &tasks(&workspace, &jobs)?);
                Ok(Message::Estimated(jobs, estimate))
            }),
            Effect::Settle(backlog, signals) => self.start(Slot::Foreground, async move {
                let approval = approve::bulk_approve(
                    &workspace,
                    *backlog,
                    &signals,
                    Policy::Verified,
                    &foreground,
                )
                .await?;
                Ok(Message::Settled(signals, approval))
            }),
            Effect::Preview(stacks) => self.start(Slot::Foreground, async move {
                preview(&workspace, &stacks, &outbox).await
            }),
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
                Ok(Message::Delivered(
                    push::publish(
                        &workspace,
                        &checked,
                        push::Options {
                            force,
                            ..Default::default()
                        },
                        &foreground,
                    )
                    .await?
                    .summary(),
                ))
            }),
            Effect::CancelForeground => self.stop(&Slot::Foreground),
            // The others need no repository, or need the terminal, which the loop holds.
            _ => {}
        }
    }
}

fn tasks(workspace: &Workspace, jobs: &[PlanRequest]) -> Result<Vec<Task>> {
    Ok(jobs
        .iter()
        .map(|job| plan::tasks(workspace, job))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

/// The reason to stop asking, if there is one.
async fn plan(
    workspace: &Workspace,
    jobs: &[PlanRequest],
    events: &Events,
) -> Result<Option<String>> {
    let all = plan::plan_all(workspace, tasks(workspace, jobs)?, events).await?;
    let mut failures = all.into_iter().filter_map(|planned| planned.failure);
    Ok(failures
        .find(|failure| !matches!(failure, Failure::Failed(_)))
        .map(|failure| failure.message().to_owned()))
}

async fn preview(workspace: &Workspace, stacks: &[EditedFile], outbox: &Outbox) -> Result<Message> {
    if workspace.head_has_moved().await {
        return Ok(Message::HeadMoved);
    }
    let events = outbox.events(Message::Foreground);
    let preview = publish::preview(workspace, stacks).await?;
    let sheet = Arc::new(DiffView::combined(preview.files.clone(), 3));
    outbox.send(Message::Previewed(Box::new(preview.clone()), sheet));
    let checked = Arc::new(gate::check(workspace, preview, Target::Commit, &events).await?);
    if !checked.blames_edits() {
        return Ok(Message::Checked(checked));
    }
    outbox.send(Message::Checked(checked.clone()));
    Ok(Message::Blamed(
        gate::culprits(workspace, &checked, &events).await?,
    ))
}

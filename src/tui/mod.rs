//! The workbench: a state, `update(state, message) -> effects`, and `view(state)`.

mod action;
mod highlight;
mod inspector;
mod queue;
mod runner;
mod sheet;
mod state;
mod terminal;
mod theme;
mod update;
mod view;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use crossterm::event::{Event, EventStream, KeyEventKind};
use futures::StreamExt;
use ratatui::layout::Rect;
use tokio::time::{Instant, sleep_until};

use crate::{
    bundle::Bundle,
    config::Config,
    events::Events,
    scan::{self, Saved, Scanned},
    store::{Lock, Store},
    text::count,
    workspace::Project,
};
use inspector::{Inspector, Opened};
use runner::{Outbox, Runner};
use state::{Effect, Message, Settings, State};
use terminal::Screen;
use theme::Theme;

const TICK: Duration = Duration::from_millis(120);
/// What the background reports is drawn at most this often. A key is drawn at once.
const FRAME: Duration = Duration::from_millis(25);

pub struct Start {
    pub config: Config,
    /// `None` outside a repository, where only bundles can be looked at.
    pub project: Option<Project>,
    pub reports: Vec<Saved>,
    pub quarantine: PathBuf,
    /// The bundle to open on.
    pub bundle: Option<Bundle>,
}

async fn settings(config: &Config, project: Option<&Project>) -> Settings {
    let mut branch = String::new();
    if let Some(project) = project {
        branch = project
            .repo
            .branch()
            .await
            .unwrap_or_else(|| "detached".into())
            + if project.setup.worktree {
                " + working tree"
            } else {
                ""
            };
    }
    Settings {
        repository: project
            .map(|project| project.repo.name())
            .unwrap_or_default(),
        branch,
        model: config.llm.model.clone(),
        ahead: config.plan.ahead,
        group_size: config.plan.group_size.get(),
        token_cap: config.llm.max_total_tokens,
    }
}

async fn load(
    project: Option<Project>,
    reports: Vec<Saved>,
    events: Events,
) -> Result<(Lock, Scanned)> {
    let project = project.context("this needs the repository: open the bundle from inside it")?;
    let lock = Store::open(&project.repo.common_dir)?.lock("decide", "the workbench")?;
    let scanned = scan::scan(project, reports, &events).await?;
    scanned
        .workspace
        .begin_deciding(&scanned.outdated, &events)?;
    Ok((lock, scanned))
}

/// Runs until the user quits, and returns a few words on how things stand.
pub async fn run(
    Start {
        config,
        project,
        reports,
        quarantine,
        bundle,
    }: Start,
) -> Result<String> {
    let theme = Arc::new(Theme::load(&config.ui.theme)?);
    let settings = settings(&config, project.as_ref()).await;
    let mut screen = Screen::open()?;
    let mut state = State::new(theme.clone(), settings, screen.0.get_frame().area());
    state.inspector = bundle.map(|bundle| Inspector {
        opened: Some(Opened::new(Arc::new(bundle))),
        ..Inspector::default()
    });
    let (sender, mut inbox) = tokio::sync::mpsc::unbounded_channel();
    let outbox = Outbox(sender);
    let mut loading = tokio::spawn(load(project, reports, outbox.events(Message::Foreground)));
    let (mut runner, mut lock) = (Runner::new(quarantine, theme, outbox.clone()), None);
    let mut input = EventStream::new();
    let (mut draw_at, mut tick_at, mut quitting) = (Some(Instant::now()), Instant::now(), false);
    // A decision is shown only once it is on disk, and is on disk before we leave.
    while !quitting || state.work.unsaved > 0 {
        if draw_at.is_some_and(|at| at <= Instant::now()) && state.work.unsaved == 0 {
            screen.0.draw(|frame| view::view(&state, frame))?;
            draw_at = None;
        }
        let message = tokio::select! {
            biased;
            // Keys wait too, so that none acts on an edit that has not been drawn.
            event = input.next(), if !quitting && state.work.unsaved == 0 => match event.transpose()? {
                Some(Event::Key(key)) if key.kind != KeyEventKind::Release => Message::Key(key),
                Some(Event::Paste(text)) => Message::Paste(text),
                Some(Event::Resize(width, height)) => Message::Resize(Rect::new(0, 0, width, height)),
                Some(_) => continue,
                None => bail!("the terminal has closed"),
            },
            Some(message) = inbox.recv() => message?,
            loaded = &mut loading, if lock.is_none() && state.no_queue.is_none() => match loaded? {
                Ok((taken, Scanned { workspace, deck, .. })) => {
                    (lock, runner.workspace) = (Some(taken), Some(Arc::new(workspace)));
                    Message::Loaded(Box::new(deck))
                }
                // A bundle can be read without the queue.
                Err(error) if state.inspector.is_some() => Message::NoQueue(format!("{error:#}")),
                Err(error) => return Err(error),
            },
            () = sleep_until(draw_at.unwrap_or(tick_at)), if draw_at.is_some() && state.work.unsaved == 0 => continue,
            () = sleep_until(tick_at), if state.is_busy() => {
                tick_at = Instant::now() + TICK;
                Message::Tick
            }
        };
        let due = Instant::now()
            + if matches!(message, Message::Background(_) | Message::Foreground(_)) {
                FRAME
            } else {
                Duration::ZERO
            };
        draw_at = Some(draw_at.map_or(due, |at| at.min(due)));
        for effect in update::update(&mut state, message) {
            match effect {
                Effect::Quit => quitting = true,
                Effect::EditOutside(draft) => {
                    // Our reader would take the editor's keys.
                    drop((input, screen));
                    let text = terminal::edit_outside(&draft)
                        .await
                        .map_err(|error| format!("{error:#}"));
                    (screen, input) = (Screen::open()?, EventStream::new());
                    outbox.send(Message::Resize(screen.0.get_frame().area()));
                    outbox.send(Message::EditedOutside(draft, text));
                }
                effect => runner.run(effect),
            }
        }
    }
    Ok(farewell(&state))
}

fn farewell(state: &State) -> String {
    match (&state.published, state.deck.approved_edits().count()) {
        (Some(published), _) => format!("{}\n", published.summary()),
        (None, 0) => String::new(),
        (None, approved) => format!(
            "{} kept. Next: `fixdeck diff`, `fixdeck apply` or `fixdeck pr`.\n",
            count(approved, "approved edit")
        ),
    }
}

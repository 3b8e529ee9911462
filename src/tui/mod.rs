//! The workbench: a state, `update(state, message) -> effects`, and `view(state)`.

mod action;
mod highlight;
mod queue;
mod runner;
mod sheet;
mod state;
mod terminal;
mod theme;
mod update;
mod view;

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail};
use crossterm::event::{Event, EventStream, KeyEventKind};
use futures::StreamExt;
use ratatui::layout::Rect;
use tokio::time::{Instant, sleep_until};

use crate::{
    scan::{self, Saved, Scanned},
    store::Store,
    text::count,
    workspace::Project,
};
use runner::{Outbox, Runner};
use state::{Effect, Message, Settings, State};
use terminal::Screen;
use theme::Theme;

const TICK: Duration = Duration::from_millis(120);
/// What the background reports is drawn at most this often. A key is drawn at once.
const FRAME: Duration = Duration::from_millis(25);

/// Runs until the user quits, and returns a few words on how things stand.
pub async fn run(project: Project, reports: Vec<Saved>) -> Result<String> {
    let theme = Arc::new(Theme::load(&project.config.ui.theme)?);
    let _lock = Store::open(&project.repo.common_dir)?.lock("decide", "the workbench")?;
    let settings = Settings {
        repository: project.repo.name(),
        branch: project
            .repo
            .branch()
            .await
            .unwrap_or_else(|| "detached".into())
            + if project.setup.worktree {
                " + working tree"
            } else {
                ""
            },
        model: project.config.llm.model.clone(),
        ahead: project.config.plan.ahead,
        token_cap: project.config.llm.max_total_tokens,
    };
    let mut screen = Screen::open()?;
    let mut state = State::new(theme.clone(), settings, screen.0.get_frame().area());
    let (sender, mut inbox) = tokio::sync::mpsc::unbounded_channel();
    let outbox = Outbox(sender);
    let events = outbox.events(Message::Foreground);
    let mut loading = tokio::spawn(async move {
        let scanned = scan::scan(project, reports, &events).await?;
        scanned
            .workspace
            .begin_deciding(&scanned.outdated, &events)?;
        anyhow::Ok(scanned)
    });
    let mut runner: Option<Runner> = None;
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
            scanned = &mut loading, if runner.is_none() => {
                let Scanned { workspace, deck, .. } = scanned??;
                runner = Some(Runner::new(workspace, theme.clone(), outbox.clone()));
                Message::Loaded(Box::new(deck))
            }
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
            match (effect, &mut runner) {
                (Effect::Quit, _) => quitting = true,
                (Effect::EditOutside(draft), _) => {
                    // Our reader would take the editor's keys.
                    drop((input, screen));
                    let text = terminal::edit_outside(&draft)
                        .await
                        .map_err(|error| format!("{error:#}"));
                    (screen, input) = (Screen::open()?, EventStream::new());
                    outbox.send(Message::Resize(screen.0.get_frame().area()));
                    outbox.send(Message::EditedOutside(draft, text));
                }
                (effect, Some(runner)) => runner.run(effect),
                (_, None) => {}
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

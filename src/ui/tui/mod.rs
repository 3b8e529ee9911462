//! The workbench: a state, `update(state, message) -> effects`, and `view(state)`.

mod action;
mod capabilities;
mod diff_view;
mod highlight;
mod inspector;
mod keymap;
mod load;
mod panes;
mod queue;
mod reviewing;
mod runner;
mod state;
mod terminal;
mod theme;
mod update;

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use crossterm::event::{Event, EventStream, KeyEventKind, MouseEventKind};
use futures::{StreamExt, future::OptionFuture};
use ratatui::layout::Rect;
use tokio::time::{Instant, sleep_until};

use crate::app::review::{ReviewContext, Target};
use crate::app::scan::Saved;
use crate::app::workspace::{Project, RunOptions};
use crate::domain::review::command::PipelineRequest;
use crate::domain::text::count;
use crate::infra::bundle::Bundle;
use crate::infra::config::Config;
use crate::infra::git::Repo;
use capabilities::Capabilities;
use inspector::{Inspector, Opened};
use keymap::Keymap;
use load::Source;
use runner::{Outbox, Runner};
use state::{DiffOptions, Effect, Message, Settings, State};
use terminal::Terminal;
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

/// The workbench before it has the screen.
struct App {
    config: Config,
    state: State,
    quarantine: PathBuf,
    /// What a rescan starts from.
    again: Option<(RunOptions, Vec<PathBuf>)>,
}

impl App {
    async fn new(
        config: Config,
        repo: Option<(&Repo, &RunOptions)>,
        quarantine: PathBuf,
    ) -> Result<Self> {
        let mut branch = String::new();
        if let Some((repo, setup)) = repo {
            branch = repo.branch().await.unwrap_or_else(|| "detached".into())
                + if setup.worktree {
                    " + working tree"
                } else {
                    ""
                };
        }
        let settings = Settings {
            repository: repo.map(|(repo, _)| repo.name()).unwrap_or_default(),
            branch,
            model: config.llm.model.clone(),
            ahead: config.plan.ahead,
            group_size: config.plan.group_size.get(),
            token_cap: config.llm.max_total_tokens,
            project_tools: false,
            no_rescan: Some("There is no scan to run again here"),
        };
        let look = DiffOptions {
            side_by_side: config.ui.side_by_side,
            wrap: config.ui.wrap,
            shift: 0,
            context: None,
        };
        let state = State::new(
            Arc::new(Theme::load(&config.ui.theme)?),
            Keymap::new(&config.keys)?,
            settings,
            look,
        );
        Ok(Self {
            config,
            state,
            quarantine,
            again: None,
        })
    }
}

/// Opens on a bundle. It runs until the user quits, and returns a few words on how things stand.
pub async fn run(start: Start) -> Result<String> {
    backlog(start, None).await
}

/// As `run`, on a scan that can be made again from these reports, or with none from the tools.
pub async fn backlog(start: Start, reports: Option<&[PathBuf]>) -> Result<String> {
    let project = start.project.as_ref();
    let mut app = App::new(
        start.config,
        project.map(|project| (&project.repo, &project.setup)),
        start.quarantine,
    )
    .await?;
    app.state.inspector = start.bundle.map(|bundle| Inspector {
        opened: Some(Opened::new(Arc::new(bundle))),
        ..Inspector::default()
    });
    if let Some((project, reports)) = project.zip(reports) {
        let piped = reports.iter().any(|path| path.as_os_str() == "-");
        app.state.settings.no_rescan = piped.then_some("A report on stdin cannot be read again");
        app.again = Some((project.setup.clone(), reports.to_vec()));
    }
    app.run(Source::Backlog(start.project.map(Box::new), start.reports))
        .await
}

/// As `run`, on what a pipeline makes of a change.
pub async fn review(
    place: ReviewContext,
    target: Target,
    order: PipelineRequest,
) -> Result<String> {
    let quarantine = place
        .repo
        .as_ref()
        .map(|repo| place.config.quarantine_dir(repo))
        .unwrap_or_default();
    let app = App::new(
        place.config.clone(),
        place.repo.as_ref().map(|repo| (repo, &place.setup)),
        quarantine,
    )
    .await?;
    app.run(Source::Review(Box::new((place, target, order))))
        .await
}

fn message_of(event: Event) -> Option<Message> {
    Some(match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => Message::Key(key),
        Event::Mouse(mouse)
            if matches!(
                mouse.kind,
                MouseEventKind::Down(_) | MouseEventKind::ScrollDown | MouseEventKind::ScrollUp
            ) =>
        {
            Message::Mouse(mouse)
        }
        Event::Paste(text) => Message::Paste(text),
        Event::Resize(width, height) => Message::Resize(Rect::new(0, 0, width, height)),
        _ => return None,
    })
}

impl App {
    async fn run(self, source: Source) -> Result<String> {
        let Self {
            config,
            mut state,
            quarantine,
            mut again,
        } = self;
        let (capabilities, mouse) = (Capabilities::find(&config.ui), config.ui.mouse);
        let mut screen = Terminal::open(mouse)?;
        state.size = screen.0.get_frame().area();
        let (sender, mut inbox) = tokio::sync::mpsc::unbounded_channel();
        let outbox = Outbox(sender);
        let mut loading = Some(tokio::spawn(load::load(source, false, outbox.clone())));
        let (mut runner, mut lock) = (
            Runner::new(quarantine, state.theme.clone(), outbox.clone()),
            None,
        );
        let mut input = EventStream::new();
        let (mut draw_at, mut tick_at, mut quitting) =
            (Some(Instant::now()), Instant::now(), false);
        // A decision is shown only once it is on disk, and is on disk before we leave.
        while !quitting || state.work.unsaved > 0 {
            if draw_at.is_some_and(|at| at <= Instant::now()) && state.work.unsaved == 0 {
                screen.0.draw(|frame| {
                    // The terminal may have been resized before the event has come.
                    state.size = frame.area();
                    panes::view(&state, frame);
                    capabilities.fit(frame.buffer_mut(), &state.theme.colours);
                })?;
                (state.drawn, draw_at) = (panes::on_screen(&state), None);
            }
            let message = tokio::select! {
                biased;
                // Keys wait too, so that none acts on an edit that has not been drawn.
                event = input.next(), if !quitting && state.work.unsaved == 0 => match event.transpose()?.map(message_of) {
                    Some(Some(message)) => message,
                    Some(None) => continue,
                    None => bail!("the terminal has closed"),
                },
                Some(message) = inbox.recv() => message?,
                Some(loaded) = OptionFuture::from(loading.as_mut()), if loading.is_some() => match loaded? {
                    Ok(loaded) => {
                        lock = lock.or(loaded.lock);
                        state.settings.project_tools = loaded.workspace.checker.tools.iter().any(|tool| !tool.checks_files_alone());
                        (runner.workspace, runner.session) = (Some(loaded.workspace), loaded.session.clone());
                        loading = loaded.session.zip(loaded.order).map(|(session, order)| tokio::spawn(load::review(session, order, outbox.clone())));
                        loaded.message
                    }
                    // A bundle can be read without the queue, and a rescan can be tried again.
                    Err(error) if state.inspector.is_some() || (lock.is_some() && again.is_some()) => {
                        loading = None;
                        Message::NoQueue(format!("{error:#}"))
                    }
                    Err(error) => return Err(error),
                },
                () = sleep_until(draw_at.unwrap_or(tick_at)), if draw_at.is_some() && state.work.unsaved == 0 => continue,
                () = sleep_until(tick_at), if state.is_busy() => {
                    tick_at = Instant::now() + TICK;
                    Message::Tick
                }
            };
            let unhurried = matches!(message, Message::Background(_) | Message::Foreground(_));
            let due = Instant::now() + if unhurried { FRAME } else { Duration::ZERO };
            draw_at = Some(draw_at.map_or(due, |at| at.min(due)));
            for effect in update::update(&mut state, message) {
                match effect {
                    Effect::Quit => quitting = true,
                    Effect::Copy(text) => screen.copy(&text)?,
                    Effect::Rescan(old, change) => {
                        if let Some((setup, _)) = &mut again {
                            load::adjust(setup, &change);
                        }
                        let (freed, outbox) = (runner.shut_down(), outbox.clone());
                        loading = again.clone().map(|(setup, reports)| {
                            tokio::spawn(async move {
                                drop(old);
                                freed.await;
                                load::again(setup, reports, change, outbox).await
                            })
                        });
                    }
                    Effect::EditOutside(_) | Effect::Suspend => {
                        // Our reader would take the editor's keys, or the shell's.
                        drop((input, screen));
                        if let Effect::EditOutside(draft) = effect {
                            let text = terminal::edit_outside(&draft)
                                .await
                                .map_err(|error| format!("{error:#}"));
                            outbox.send(Message::EditedOutside(draft, text));
                        } else {
                            terminal::suspend();
                        }
                        (screen, input) = (Terminal::open(mouse)?, EventStream::new());
                        outbox.send(Message::Resize(screen.0.get_frame().area()));
                    }
                    effect => runner.run(effect),
                }
            }
        }
        loading.inspect(|task| task.abort());
        let words = exit_message(
            &state,
            runner
                .session
                .as_ref()
                .is_none_or(|session| session.checked_out),
        );
        // Freeing a large backlog piece by piece would keep the user waiting.
        std::mem::forget(state);
        Ok(words)
    }
}

fn exit_message(state: &State, checked_out: bool) -> String {
    match (&state.published, state.backlog.approved_edits().count()) {
        (Some(published), _) => format!("{published}\n"),
        (None, 0) => String::new(),
        (None, approved) if checked_out => format!(
            "{} kept. Next: `fixdeck diff`, `fixdeck apply` or `fixdeck pr`.\n",
            count(approved, "approved edit")
        ),
        (None, approved) => format!(
            "{} kept. The same command opens them again.\n",
            count(approved, "approved edit")
        ),
    }
}

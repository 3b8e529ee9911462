//! The loop that holds the terminal: draw, wait for a message, update, and carry out the effects.

use std::time::Duration;

use anyhow::{Result, bail};
use crossterm::event::{Event, EventStream, KeyEvent, KeyEventKind, MouseEventKind};
use futures::{StreamExt, future::OptionFuture};
use ratatui::layout::Rect;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use super::App;
use super::capabilities::Capabilities;
use super::effect::{Effect, Rescan};
use super::key::Key;
use super::load::{self, Loaded, Next, Source, Turn};
use super::message::Message;
use super::queue::Queue;
use super::review_work::Picked;
use super::runner::{Outbox, Runner};
use super::state::{State, Tone};
use super::terminal::{self, Terminal};
use crate::domain::backlog::Backlog;
use crate::domain::text::count;
use crate::infra::store::Lock;
use crate::infra::wait;

const TICK: Duration = Duration::from_millis(120);
/// What the background reports is drawn at most this often. A key is drawn at once.
const FRAME: Duration = Duration::from_millis(25);
/// How long a frame waits for its decisions to reach the disk, before it is drawn with "saving".
const SAVE_AFTER_KEY: Duration = Duration::from_millis(8);
const SAVE_AFTER_RESULT: Duration = Duration::from_secs(1);

struct EventLoop {
    app: App,
    capabilities: Capabilities,
    runner: Runner,
    outbox: Outbox,
    inbox: UnboundedReceiver<Result<Message>>,
    loading: Option<JoinHandle<Result<Loaded>>>,
    /// The right to decide, once a load has taken it.
    lock: Option<Lock>,
    /// `None` while the screen is up to date.
    draw_at: Option<Instant>,
    /// Set while the next frame waits for a save. A key ends that at once.
    held_until: Option<Instant>,
    tick_at: Instant,
    quitting: bool,
}

/// Runs until the user quits or picks a pull request, and returns a few words on how things stand.
/// With no source there is no queue.
pub async fn run(mut app: App, source: Option<Source>) -> Result<(String, Option<Picked>)> {
    let mut picked = None;
    let mouse = app.config.ui.mouse;
    let capabilities = Capabilities::find(&app.config.ui);
    let mut terminal = Terminal::open(mouse)?;
    let mut input = EventStream::new();
    app.state.size = terminal.0.get_frame().area();
    let mut event_loop = EventLoop::new(app, capabilities, source);
    for effect in std::mem::take(&mut event_loop.app.state.effects) {
        event_loop.runner.run(effect);
    }
    // Every decision is on disk before we leave.
    while !event_loop.quitting || !event_loop.is_saved() {
        event_loop.draw_if_due(&mut terminal)?;
        let Some(message) = event_loop.next_message(&mut input).await? else {
            continue;
        };
        if let Message::Key(key) = &message {
            if event_loop.quitting {
                event_loop.give_up_on(*key)?;
                continue;
            }
            event_loop.runner.note_key();
            // No key acts on an edit that has not been drawn.
            if event_loop.held_until.take().is_some() {
                event_loop.draw_if_due(&mut terminal)?;
            }
        }
        for effect in event_loop.update(message) {
            match effect {
                Effect::Quit => event_loop.quit(),
                Effect::Open(change) => {
                    picked = Some(change);
                    event_loop.quit();
                }
                Effect::Copy(text) => terminal.copy(&text)?,
                Effect::Rescan(old, change) => event_loop.rescan(old, change),
                Effect::EditOutside(_) | Effect::Suspend => {
                    // Our reader would take the editor's keys, or the shell's.
                    drop(input);
                    drop(terminal);
                    event_loop.lend_terminal(effect).await;
                    terminal = Terminal::open(mouse)?;
                    input = EventStream::new();
                    event_loop
                        .outbox
                        .send(Message::Resize(terminal.0.get_frame().area()));
                }
                effect => event_loop.runner.run(effect),
            }
        }
    }
    let goes_back =
        event_loop.app.state.review.is_some() && event_loop.app.state.settings.tour.is_some();
    if picked.is_none() && !goes_back {
        return Ok((event_loop.finish(), None));
    }
    let freed = event_loop.runner.shut_down();
    let message = event_loop.finish();
    freed.await;
    Ok((message, picked))
}

impl EventLoop {
    fn new(app: App, capabilities: Capabilities, source: Option<Source>) -> Self {
        let (sender, inbox) = mpsc::unbounded_channel();
        let outbox = Outbox(sender);
        let mut runner = Runner::new(
            app.quarantine.clone(),
            app.state.theme.clone(),
            outbox.clone(),
        );
        runner.run_options = app.run_options.clone();
        Self {
            loading: source
                .map(|source| tokio::spawn(load::load(source, Turn::First, outbox.clone()))),
            runner,
            app,
            capabilities,
            outbox,
            inbox,
            lock: None,
            draw_at: Some(Instant::now()),
            held_until: None,
            tick_at: Instant::now(),
            quitting: false,
        }
    }

    fn is_saved(&self) -> bool {
        self.app.state.work.unsaved == 0
    }

    fn quit(&mut self) {
        self.quitting = true;
        if !self.is_saved() {
            let words =
                "Quitting once the database takes your decisions; Ctrl+C quits without them";
            self.app.state.say(Tone::Warning, words);
        }
    }

    fn give_up_on(&self, key: KeyEvent) -> Result<()> {
        if Key::of(key) == Key::Ctrl('C') && wait::current().is_some() {
            bail!(
                "your last decisions were not saved, since another program has locked the \
                 database; close that program, and make them again"
            );
        }
        Ok(())
    }

    /// `None` while the screen is up to date.
    fn next_frame(&self) -> Option<Instant> {
        let due = self.draw_at?;
        Some(self.held_until.map_or(due, |held| held.max(due)))
    }

    fn draw_if_due(&mut self, terminal: &mut Terminal) -> Result<()> {
        if self.next_frame().is_none_or(|at| at > Instant::now()) {
            return Ok(());
        }
        self.held_until = None;
        let App { state, screens, .. } = &mut self.app;
        state.wait = wait::current();
        terminal.0.draw(|frame| {
            // The terminal may have been resized before the event has come.
            state.size = frame.area();
            screens.draw(state, frame);
            self.capabilities
                .fit(frame.buffer_mut(), &state.theme.colours);
        })?;
        state.drawn = screens.readable(state);
        self.draw_at = None;
        Ok(())
    }

    /// `None` when it is time to draw, or the terminal's event means nothing to us.
    async fn next_message(&mut self, input: &mut EventStream) -> Result<Option<Message>> {
        let next_frame = self.next_frame();
        let is_busy = self.app.screens.is_busy(&self.app.state);
        let loading = OptionFuture::from(self.loading.as_mut());
        tokio::select! {
            biased;
            event = input.next() => match event {
                Some(event) => Ok(message_of(event?)),
                None => bail!("the terminal has closed"),
            },
            Some(message) = self.inbox.recv() => message.map(Some),
            Some(loaded) = loading => self.take_loaded(loaded?).map(Some),
            () = sleep_until(next_frame.unwrap_or(self.tick_at)), if next_frame.is_some() => Ok(None),
            () = sleep_until(self.tick_at), if is_busy => {
                self.tick_at = Instant::now() + TICK;
                Ok(Some(Message::Tick))
            }
        }
    }

    fn take_loaded(&mut self, loaded: Result<Loaded>) -> Result<Message> {
        self.loading = None;
        let can_rescan = self.lock.is_some() && self.app.again.is_some();
        let loaded = match loaded {
            Ok(loaded) => loaded,
            Err(error) if can_rescan || self.app.screens.works_without_queue() => {
                return Ok(Message::NoQueue(format!("{error:#}")));
            }
            Err(error) => return Err(error),
        };
        self.lock = self.lock.take().or(loaded.lock);
        let tools = &loaded.workspace.checker.tools;
        self.app.state.settings.project_tools = tools.iter().any(|tool| !tool.checks_files_alone());
        self.app.state.settings.model = loaded.workspace.config.llm.name();
        loaded.workspace.store.wait_without_limit();
        self.runner.workspace = Some(loaded.workspace.clone());
        self.runner.session = loaded.session.clone();
        let outbox = self.outbox.clone();
        self.loading = match (loaded.next, loaded.session) {
            (Some(Next::Review(request)), Some(session)) => {
                Some(tokio::spawn(load::review(session, request, outbox)))
            }
            (Some(Next::Tools(scan)), _) => {
                Some(tokio::spawn(load::more(loaded.workspace, scan, outbox)))
            }
            _ => None,
        };
        Ok(loaded.message)
    }

    fn update(&mut self, message: Message) -> Vec<Effect> {
        let mut due = Instant::now();
        if matches!(
            message,
            Message::Background(_) | Message::Foreground(_) | Message::Bulk(_)
        ) {
            due += FRAME;
        }
        self.draw_at = Some(self.draw_at.map_or(due, |at| at.min(due)));
        let patience = match message {
            Message::Key(_) => SAVE_AFTER_KEY,
            _ => SAVE_AFTER_RESULT,
        };
        let was_saved = self.is_saved();
        let effects = self.app.screens.update(&mut self.app.state, message);
        if self.is_saved() {
            self.held_until = None;
        } else if was_saved {
            self.held_until = Some(Instant::now() + patience);
        }
        effects
    }

    fn rescan(&mut self, old: Box<(Backlog, Queue)>, change: Rescan) {
        let Some((run_options, reports)) = &mut self.app.again else {
            return;
        };
        load::adjust(run_options, &change);
        if let Some(task) = self.loading.take() {
            task.abort();
        }
        let freed = self.runner.shut_down();
        let scan = load::again(
            run_options.clone(),
            reports.clone(),
            change,
            self.outbox.clone(),
        );
        self.loading = Some(tokio::spawn(async move {
            drop(old);
            freed.await;
            scan.await
        }));
    }

    /// Returns when the user's editor has ended, or their shell lets us go on.
    async fn lend_terminal(&self, effect: Effect) {
        let Effect::EditOutside(draft) = effect else {
            return terminal::suspend();
        };
        let text = terminal::edit_outside(&draft).await;
        let text = text.map_err(|error| format!("{error:#}"));
        self.outbox.send(Message::EditedOutside(draft, text));
    }

    fn finish(self) -> String {
        if let Some(task) = &self.loading {
            task.abort();
        }
        let session = self.runner.session.as_ref();
        let checked_out = session.is_none_or(|session| session.checked_out);
        let mut message = exit_message(&self.app.state, checked_out);
        let bulk = self.app.state.work.bulk.as_ref();
        if bulk.is_some_and(|job| job.policy.is_some()) {
            message.insert_str(
                0,
                "The approval of many findings had not ended, so it approved none.\n",
            );
        }
        // Freeing a large backlog piece by piece would keep the user waiting.
        std::mem::forget(self.app);
        message
    }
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

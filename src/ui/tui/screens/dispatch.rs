//! The open screens. Input goes to the top one, and a result to the first that takes it.

use std::sync::Arc;

use crossterm::event::{KeyEvent, MouseEvent, MouseEventKind};
use ratatui::{Frame, layout::Position, style::Style, widgets::Block};

use super::loading::LoadingScreen;
use super::pulls::PullsScreen;
use super::quarantine::QuarantineScreen;
use super::queue::QueueScreen;
use super::{Next, Press, Received, Screen};
use crate::domain::id::EditId;
use crate::domain::signal::SignalId;
use crate::infra::bundle::Bundle;
use crate::ui::tui::action::Action;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::key::Key;
use crate::ui::tui::message::Message;
use crate::ui::tui::panes::{self, banner, bars};
use crate::ui::tui::state::State;
use crate::ui::tui::state_changes::{follow, results, schedule, survey};

/// Under these screens lies the queue, or the loading screen until there is a queue.
#[derive(Default)]
pub struct Stack {
    open: Vec<Box<dyn Screen>>,
    hidden: Option<Box<dyn Screen>>,
}

impl Stack {
    pub fn on_bundle(bundle: Bundle) -> Self {
        Self {
            open: vec![Box::new(QuarantineScreen::on(Arc::new(bundle)))],
            hidden: None,
        }
    }

    pub fn on_pulls(state: &mut State) -> Self {
        Self {
            open: vec![Box::new(PullsScreen::new(state))],
            hidden: None,
        }
    }

    fn top(&self, state: &State) -> &dyn Screen {
        match self.open.last() {
            Some(screen) => screen.as_ref(),
            None if state.is_loaded() => &QueueScreen,
            None => &LoadingScreen,
        }
    }

    /// Lets the top screen take a step, and does what it returns.
    fn step(&mut self, state: &mut State, step: impl FnOnce(&mut dyn Screen, &mut State) -> Next) {
        let next = match self.open.last_mut() {
            Some(screen) => step(screen.as_mut(), state),
            None if state.is_loaded() => step(&mut QueueScreen, state),
            None => step(&mut LoadingScreen, state),
        };
        self.follow(state, self.open.len().checked_sub(1), next);
    }

    /// `from` is the index of the screen that returned `next`, unless that is the bottom one.
    fn follow(&mut self, state: &mut State, from: Option<usize>, next: Next) {
        let mut close = || from.map(|index| self.open.remove(index));
        match next {
            Next::Stay => {}
            Next::Push(screen) => self.open.push(screen),
            Next::Pop => {
                close();
            }
            Next::Replace(screen) => {
                close();
                self.open.push(screen);
            }
            Next::PopAndAct(action) => {
                close();
                self.step(state, |screen, state| screen.act(state, action));
            }
            Next::Hide => self.hidden = close(),
            Next::Restore(screen) => self.open.push(self.hidden.take().unwrap_or(screen)),
        }
    }

    pub fn update(&mut self, state: &mut State, message: Message) -> Vec<Effect> {
        match message {
            Message::Tick => {
                state.frame += 1;
                return Vec::new();
            }
            Message::Key(event) => self.key(state, event),
            Message::Mouse(event) => self.mouse(state, event),
            Message::Paste(text) => self.step(state, |screen, state| {
                screen.paste(state, &text);
                Next::Stay
            }),
            Message::Resize(size) => {
                state.size = size;
                state.diff_pane.outdated = true;
            }
            Message::Loaded(_) | Message::NoQueue(_) => {
                results::receive(state, message);
                self.step(state, |screen, state| screen.load_ended(state));
            }
            Message::BulkEnded(Ok(_))
                if state.work.bulk.as_ref().is_some_and(|job| job.then_preview) =>
            {
                results::receive(state, message);
                if state.work.bulk.is_none() && self.open.is_empty() {
                    self.step(state, |screen, state| screen.act(state, Action::Preview));
                }
            }
            result => self.receive(state, result),
        }
        state.hides_banner = self.works_without_queue();
        if state.is_loaded() {
            if !self.top(state).holds_diff() {
                follow::show_selected(state);
            }
            follow::reveal_cursor(state);
            schedule::recheck(state);
            let is_paused = self.open.iter().any(|screen| screen.pauses_lookahead());
            if !is_paused {
                schedule::look_ahead(state);
            }
            survey::keep_going(state, is_paused);
        }
        std::mem::take(&mut state.effects)
    }

    fn key(&mut self, state: &mut State, event: KeyEvent) {
        state.toast = None;
        if let Some(job) = &mut state.work.bulk {
            job.then_preview = false;
        }
        let key = Key::of(event);
        let action = state.keys.action(key);
        if !self.top(state).takes_every_key() {
            if key == Key::Ctrl('C') {
                return state.effects.push(Effect::Quit);
            }
            // A plain character may be meant as text.
            if action == Some(Action::Suspend) && !matches!(key, Key::Char(_)) {
                return state.effects.push(Effect::Suspend);
            }
        }
        let press = Press { key, action, event };
        self.step(state, |screen, state| screen.key(state, press));
    }

    fn mouse(&mut self, state: &mut State, event: MouseEvent) {
        let at = Position::new(event.column, event.row);
        self.step(state, |screen, state| {
            match event.kind {
                MouseEventKind::ScrollDown => screen.wheel(state, Action::Down, at),
                MouseEventKind::ScrollUp => screen.wheel(state, Action::Up, at),
                _ => screen.click(state, at),
            }
            Next::Stay
        });
    }

    fn receive(&mut self, state: &mut State, mut message: Message) {
        for index in (0..self.open.len()).rev() {
            match self.open[index].receive(state, message) {
                Received::Taken(next) => return self.follow(state, Some(index), next),
                Received::Passed(passed) => message = passed,
            }
        }
        if let Some(hidden) = &mut self.hidden {
            match hidden.receive(state, message) {
                Received::Taken(_) => return,
                Received::Passed(passed) => message = passed,
            }
        }
        results::receive(state, message);
    }

    pub fn draw(&self, state: &State, frame: &mut Frame) {
        let colours = state.theme.colours;
        let areas = panes::layout(state);
        let background = Style::new().fg(colours.text).bg(colours.background);
        frame.render_widget(Block::new().style(background), frame.area());
        bars::header(state, self.is_busy(state), frame, areas.header);
        banner::draw(state, frame, areas.banner);
        self.top(state).draw_footer(state, frame, areas.footer);
        self.top(state).draw(state, frame, areas.body);
        bars::news(state, frame, areas.footer);
    }

    /// The finding and the edit that a frame lets the user read.
    pub fn readable(&self, state: &State) -> Option<(SignalId, Option<EditId>)> {
        if !self.top(state).shows_edit() {
            return None;
        }
        panes::on_screen(state)
    }

    /// Whether a spinner is turning. Otherwise nothing wakes the UI but input.
    pub fn is_busy(&self, state: &State) -> bool {
        state.is_busy() || self.top(state).is_busy()
    }

    pub fn works_without_queue(&self) -> bool {
        self.open.iter().any(|screen| screen.works_without_queue())
    }
}

//! The screens, and so where keys are handled. One file holds a screen's state, keys, hints and
//! drawing. A screen opens another by returning it, and calls none.

mod bundle;
mod bundle_view;
mod compose;
mod confirm;
mod conflict;
mod deliver;
mod dispatch;
mod editor;
mod files;
mod hunks;
mod input;
mod loading;
mod menu;
mod models;
mod overview;
mod page;
mod palette;
mod preview;
mod preview_view;
mod pulls;
mod quarantine;
mod queue;
mod review_keys;
mod round;
mod threads;
mod waiting;

use crossterm::event::KeyEvent;
use ratatui::{
    Frame,
    layout::{Position, Rect},
};

use super::action::Action;
use super::key::Key;
use super::keymap::Hint;
use super::message::Message;
use super::panes::bars;
use super::state::State;

pub use dispatch::Stack;

/// Only the first three methods have to be written.
trait Screen {
    /// Draws all between the header and the footer.
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect);

    /// The keys that do something now, the most useful first.
    fn hints(&self, state: &State) -> Vec<Hint>;

    fn key(&mut self, state: &mut State, press: Press) -> Next;

    /// An action that comes from the screen above, and not from a key.
    fn act(&mut self, _state: &mut State, _action: Action) -> Next {
        Next::Stay
    }

    fn paste(&mut self, _state: &mut State, _text: &str) {}

    fn click(&mut self, _state: &mut State, _at: Position) {}

    /// `turn` is `Action::Up` or `Action::Down`.
    fn wheel(&mut self, _state: &mut State, _turn: Action, _at: Position) {}

    /// Takes in the result of an effect that this screen asked for.
    fn receive(&mut self, _state: &mut State, message: Message) -> Received {
        Received::Passed(message)
    }

    /// Called on the top screen once the queue has loaded, or has failed to.
    fn load_ended(&mut self, _state: &mut State) -> Next {
        Next::Stay
    }

    fn draw_footer(&self, state: &State, frame: &mut Frame, area: Rect) {
        bars::footer(
            state,
            self.hints(state),
            self.offers_help(state),
            frame,
            area,
        );
    }

    fn offers_help(&self, _state: &State) -> bool {
        false
    }

    /// Whether it waits for something, so that the spinner turns.
    fn is_busy(&self) -> bool {
        false
    }

    /// Whether it gets the keys that quit and suspend too.
    fn takes_every_key(&self) -> bool {
        false
    }

    /// Whether the edit under the cursor can be read. Only then can it be approved.
    fn shows_edit(&self) -> bool {
        false
    }

    /// Whether the diff pane must keep what it shows.
    fn holds_diff(&self) -> bool {
        false
    }

    /// Whether verifying and asking ahead of the cursor stop while it is open.
    fn pauses_lookahead(&self) -> bool {
        false
    }

    /// Whether it is of use with no queue. The banner, which is about the queue, is then hidden.
    fn works_without_queue(&self) -> bool {
        false
    }
}

/// How many lines one turn of the mouse wheel scrolls.
const WHEEL_LINES: usize = 3;

#[derive(Clone, Copy)]
struct Press {
    key: Key,
    /// What the key is bound to.
    action: Option<Action>,
    event: KeyEvent,
}

/// What becomes of the stack of screens.
#[must_use]
enum Next {
    Stay,
    Push(Box<dyn Screen>),
    Pop,
    Replace(Box<dyn Screen>),
    /// Pops, and has the screen below carry out the action.
    PopAndAct(Action),
    /// Pops, but keeps the screen as it is for `Restore`.
    Hide,
    /// Pushes the hidden screen, or this one if none is hidden.
    Restore(Box<dyn Screen>),
}

impl Next {
    fn push(screen: impl Screen + 'static) -> Self {
        Self::Push(Box::new(screen))
    }

    /// The same, but the screen that returns it closes.
    fn after_closing(self) -> Self {
        match self {
            Self::Stay => Self::Pop,
            Self::Push(screen) => Self::Replace(screen),
            other => other,
        }
    }
}

enum Received {
    Taken(Next),
    /// It is for another screen, or for the state that all share.
    Passed(Message),
}

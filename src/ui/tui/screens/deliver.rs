//! Chooses where a review's approved notes go.

use ratatui::{Frame, layout::Rect};

use super::preview::PreviewScreen;
use super::waiting::WaitingScreen;
use super::{Next, Press, Screen};
use crate::app::review::backlog;
use crate::domain::backlog::Status;
use crate::domain::review::command::Pipeline;
use crate::domain::text::count;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::panes::{dialog, widgets::head};
use crate::ui::tui::reviewing::Destination;
use crate::ui::tui::state::{State, Tone};

const NOTHING_APPROVED: &str = "Nothing is approved yet: {approve} approves what is on screen";
const NO_PULL_REQUEST: &str =
    "Comments need a pull request to go to: run the command with its number";

pub struct DeliverScreen;

impl DeliverScreen {
    /// With no pull request to post on there is no choice, and the preview opens.
    pub fn open(state: &mut State) -> Next {
        let any_approved = state.queue.tally().fixed > 0;
        if state.review.as_ref().is_some_and(|review| review.on_forge) {
            if any_approved {
                return Next::push(Self);
            }
            state.hint(Tone::Plain, NOTHING_APPROVED);
        } else if any_approved && state.backlog.approved_edits().next().is_none() {
            state.say(Tone::Plain, NO_PULL_REQUEST);
        } else {
            return preview(state, Destination::PullRequest);
        }
        Next::Stay
    }
}

impl Screen for DeliverScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let (text, ways) = delivery(state);
        let parts = dialog::choices(state, text, &ways, "\n");
        dialog::draw(state, "Deliver", parts, frame, area);
    }

    fn hints(&self, _state: &State) -> Vec<Hint> {
        vec![fixed("Esc", "cancel")]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match press.key {
            Key::Char('y' | 'r') | Key::Enter => post(state).after_closing(),
            Key::Char('c') => preview(state, Destination::Branch).after_closing(),
            Key::Char('o') => preview(state, Destination::PullRequest).after_closing(),
            Key::Esc | Key::Char('n' | 'q') => Next::Pop,
            _ => Next::Stay,
        }
    }
}

fn post(state: &mut State) -> Next {
    if let Some(review) = &state.review
        && let Some(outcome) = review.outcome.clone()
    {
        let notes = backlog::approved(&review.notes, &state.backlog);
        let post = Effect::Post(Box::new(outcome), notes);
        return Next::push(WaitingScreen::start(state, post, "Posting"));
    }
    Next::Stay
}

fn preview(state: &mut State, destination: Destination) -> Next {
    let Some(review) = &mut state.review else {
        return Next::Stay;
    };
    review.destination = destination;
    if let Some(why) = review.cannot_push {
        let refusal = format!("The edits cannot be pushed: {why}. {{copy_diff}} copies one");
        state.hint(Tone::Warning, &refusal);
        return Next::Stay;
    }
    PreviewScreen::open(state, destination)
}

/// What would be posted, and the ways to deliver it.
fn delivery(state: &State) -> (String, Vec<(&'static str, String)>) {
    let Some(review) = &state.review else {
        return Default::default();
    };
    let approved: Vec<_> = review
        .notes
        .iter()
        .filter(|note| state.backlog.status(note.signal.id) == Status::Approved)
        .collect();
    let listed: String = approved
        .iter()
        .take(5)
        .map(|note| format!("  ✓ {}\n", head(note.title(), 50)))
        .collect();
    let more = approved
        .len()
        .checked_sub(5)
        .filter(|more| *more > 0)
        .map(|more| format!("  and {more} more\n"));
    let edits = count(state.backlog.approved_edits().count(), "edit");
    let mut ways = vec![("y", format!("post on {}, as one review", review.name))];
    if review
        .outcome
        .as_ref()
        .is_some_and(|outcome| matches!(outcome.pipeline, Pipeline::Describe | Pipeline::Labels))
    {
        ways[0].1 = format!("update {}", review.name);
    }
    if state.backlog.approved_edits().next().is_some() {
        ways.push((
            "c",
            format!("commit {edits} to {}", head(&review.branch, 30)),
        ));
        ways.push(("o", format!("open one pull request with {edits}")));
    }
    (
        format!("Approved:\n{listed}{}\n", more.unwrap_or_default()),
        ways,
    )
}

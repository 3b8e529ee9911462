//! Chooses how a review is submitted, and where its approved edits go.

use ratatui::{Frame, layout::Rect};

use super::compose::ComposeScreen;
use super::preview::PreviewScreen;
use super::waiting::WaitingScreen;
use super::{Next, Press, Screen};
use crate::app::review::{Submission, backlog};
use crate::domain::backlog::Status;
use crate::domain::review::command::Pipeline;
use crate::domain::review::conversation::Stance;
use crate::domain::review::drafts::Subject;
use crate::domain::review::outcome::PipelineResult;
use crate::domain::text::count;
use crate::domain::text::escape::one_line;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::panes::{dialog, widgets::head};
use crate::ui::tui::review_work::Request;
use crate::ui::tui::reviewing::Destination;
use crate::ui::tui::state::{State, Tone};

const NOTHING_APPROVED: &str = "Nothing is approved or written yet, so there is nothing to post";
const NO_PULL_REQUEST: &str =
    "Comments need a pull request to go to: run the command with its number";

const MAX_LISTED: usize = 4;

pub struct DeliverScreen;

impl DeliverScreen {
    /// With no pull request to post on there is no choice, and the preview opens.
    pub fn open(state: &mut State) -> Next {
        let any_approved = state.queue.tally().fixed > 0;
        if state.review.as_ref().is_some_and(|review| review.on_forge) {
            return Next::push(Self);
        }
        if any_approved && state.backlog.approved_edits().next().is_none() {
            state.say(Tone::Plain, NO_PULL_REQUEST);
            return Next::Stay;
        }
        preview(state, Destination::PullRequest)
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
            Key::Char('y' | 'r') | Key::Enter => post(state, Stance::Comment).after_closing(),
            Key::Char('A') => post(state, Stance::Approve).after_closing(),
            Key::Char('R') => post(state, Stance::RequestChanges).after_closing(),
            Key::Char('s') => ComposeScreen::open(state, Subject::Summary),
            Key::Char('c') => preview(state, Destination::Branch).after_closing(),
            Key::Char('o') => preview(state, Destination::PullRequest).after_closing(),
            Key::Esc | Key::Char('n' | 'q') => Next::Pop,
            _ => Next::Stay,
        }
    }
}

fn post(state: &mut State, stance: Stance) -> Next {
    let Some(review) = &state.review else {
        return Next::Stay;
    };
    let submission = Submission {
        outcome: review
            .outcome
            .clone()
            .unwrap_or_else(|| PipelineResult::new(Pipeline::Review)),
        notes: backlog::approved(&review.notes, &state.backlog),
        drafts: review.drafts.clone(),
        stance,
    };
    if stance == Stance::Comment
        && submission.notes.is_empty()
        && submission.drafts.drafts.is_empty()
    {
        state.say(Tone::Plain, NOTHING_APPROVED);
        return Next::Stay;
    }
    let post = Effect::Review(Request::Submit(Box::new(submission)));
    Next::push(WaitingScreen::start(state, post, "Posting"))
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
    let mut lines = Vec::new();
    for note in &review.notes {
        if state.backlog.status(note.signal.id) == Status::Approved {
            lines.push(format!("  ✓ {}\n", head(note.title(), 50)));
        }
    }
    for draft in &review.drafts.drafts {
        lines.push(format!("  ✎ {}\n", head(&one_line(&draft.body), 50)));
    }
    if let Some(more @ 2..) = lines.len().checked_sub(MAX_LISTED) {
        lines.truncate(MAX_LISTED);
        lines.push(format!("  and {more} more\n"));
    }
    let text = if lines.is_empty() {
        "No comments.\n\n".to_owned()
    } else {
        format!("To post:\n{}\n", lines.concat())
    };
    let edits = count(state.backlog.approved_edits().count(), "edit");
    let mut ways = vec![("y", format!("post on {}, as one review", review.name))];
    if review
        .outcome
        .as_ref()
        .is_some_and(|outcome| matches!(outcome.pipeline, Pipeline::Describe | Pipeline::Labels))
    {
        ways[0].1 = format!("update {}", review.name);
    }
    ways.push(("A", "post, and approve the pull request".to_owned()));
    ways.push(("R", "post, and request changes".to_owned()));
    ways.push(("s", "write a summary of your own".to_owned()));
    if state.backlog.approved_edits().next().is_some() {
        ways.push((
            "c",
            format!("commit {edits} to {}", head(&review.branch, 30)),
        ));
        ways.push(("o", format!("open one pull request with {edits}")));
    }
    (text, ways)
}

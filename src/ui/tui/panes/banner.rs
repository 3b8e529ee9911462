//! The lines under the header: what can be done now, what is wrong with the tests, and what is one
//! key away.

use ratatui::{
    Frame,
    layout::Rect,
    style::Stylize,
    text::{Line, Span},
    widgets::Paragraph,
};

use super::widgets::{head, span, spinner};
use crate::domain::text::escape::one_line;
use crate::domain::text::{count, list_some};
use crate::domain::triage::index::Need;
use crate::ui::tui::action::Action;
use crate::ui::tui::state::{State, Survey};

/// From this width on, the offers stand beside the counts.
const WIDE: u16 = 150;

/// Each thing on offer, with its action.
fn offers(state: &State) -> Vec<(Action, String)> {
    let notices = &state.notices;
    let mut offers = Vec::new();
    if let Some(tour) = state.settings.tour {
        if state.review.is_some() {
            return vec![(Action::Quit, "back to the backlog".to_owned())];
        }
        if tour.review.is_some() {
            offers.push((Action::Pulls, "review a branch".to_owned()));
        }
        offers.push((Action::Bundles, "take over a bundle".to_owned()));
    }
    if !notices.left_behind.is_empty() {
        let edits = count(notices.left_behind.len(), "approved edit");
        offers.push((Action::LeftBehind, format!("{edits} left behind")));
    }
    if let Some(tests) = &notices.tests {
        let command = head(&tests.command, 28);
        offers.push((Action::Tests, format!("check fixes with `{command}`")));
    }
    if !notices.extras.is_empty() {
        offers.push((
            Action::Extras,
            format!("run extras: {}", list_some(&notices.extras, 3)),
        ));
    }
    offers
}

fn has_counts(state: &State) -> bool {
    state.review.is_none() && !state.queue.all.entries.is_empty()
}

fn shares_a_line(state: &State) -> bool {
    has_counts(state) && state.size.width >= WIDE && state.settings.tour.is_none()
}

pub fn height(state: &State) -> u16 {
    if !state.is_loaded() || state.hides_banner || state.size.height < 16 {
        return 0;
    }
    u16::from(state.notices.problem.is_some())
        + u16::from(has_counts(state))
        + u16::from(!offers(state).is_empty() && !shares_a_line(state))
}

/// The open findings by what they wait for, and the work that may still change that.
fn counts(state: &State) -> Line<'static> {
    let colours = state.theme.colours;
    let mut line = Line::default();
    for need in Need::ALL {
        let number = state.queue.count(need);
        let (action, words, colour) = match need {
            Need::Approval if state.work.survey == Survey::OnRequest => (
                Action::ShowProven,
                "find the proven".to_owned(),
                colours.good,
            ),
            Need::Approval => (Action::ShowProven, format!("{number} proven"), colours.good),
            Need::Reading => (
                Action::ShowUnproven,
                format!("{number} to read"),
                colours.text,
            ),
            Need::Fix => {
                let verb = if number == 1 { "needs" } else { "need" };
                let words = format!("{number} {verb} a model");
                (Action::ShowUnfixed, words, colours.text)
            }
        };
        let mut words = span(words, colour);
        if state.queue.filter == need.filter() {
            words = words.bold().underlined();
        }
        let key = state.keys.hint(action).0;
        line.push_span(span(format!(" [{key}] "), colours.accent).bold());
        line.push_span(words);
        line.push_span(Span::raw(" "));
    }
    if !state.running_tools.is_empty() {
        let tools = list_some(&state.running_tools, 2);
        let words = format!(" {} {tools} running", spinner(state));
        line.push_span(span(words, colours.accent));
    } else if state.work.survey == Survey::Running {
        line.push_span(span(
            format!(" {} verifying", spinner(state)),
            colours.muted,
        ));
    }
    line
}

/// As many as fit.
fn offer_line(state: &State, room: usize) -> Line<'static> {
    let colours = state.theme.colours;
    let mut line = Line::default();
    if state.settings.tour.is_some_and(|tour| tour.is_recording) {
        line.push_span(span(
            " The model's replies are a recording ",
            colours.warning,
        ));
    }
    for (action, text) in offers(state) {
        let colour = if action == Action::LeftBehind {
            colours.warning
        } else {
            colours.muted
        };
        let key = span(format!(" {}", state.keys.hint(action).0), colours.accent).bold();
        let left = room.saturating_sub(line.width() + key.width() + 1);
        if left < text.len().min(16) {
            break;
        }
        line.push_span(key);
        line.push_span(span(format!(" {} ", head(&text, left)), colour));
    }
    line
}

pub fn draw(state: &State, frame: &mut Frame, area: Rect) {
    if area.is_empty() {
        return;
    }
    let colours = state.theme.colours;
    let width = usize::from(area.width);
    let mut lines = Vec::new();
    if let Some(problem) = &state.notices.problem {
        let key = state.keys.fill(" ({log})");
        let room = width.saturating_sub(key.len() + 4);
        lines.push(Line::from(vec![
            span(
                format!(" ! {}", head(&one_line(problem), room)),
                colours.bad,
            ),
            span(key, colours.muted),
        ]));
    }
    if shares_a_line(state) {
        let mut line = counts(state);
        let room = width.saturating_sub(line.width());
        let offers = offer_line(state, room);
        line.push_span(" ".repeat(room.saturating_sub(offers.width())));
        line.extend(offers.spans);
        lines.push(line);
    } else {
        if has_counts(state) {
            lines.push(counts(state));
        }
        lines.push(offer_line(state, width));
    }
    frame.render_widget(Paragraph::new(lines), area);
}

//! The lines under the header: what is wrong with the tests, and what is one key away.

use ratatui::{Frame, layout::Rect, style::Stylize, text::Line, widgets::Paragraph};

use super::widgets::{head, span};
use crate::domain::text::escape::one_line;
use crate::domain::text::{count, list_some};
use crate::ui::tui::action::Action;
use crate::ui::tui::state::State;

/// Each thing on offer, with its action.
fn offers(state: &State) -> Vec<(Action, String)> {
    let notices = &state.notices;
    let mut offers = Vec::new();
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

pub fn height(state: &State) -> u16 {
    if !state.is_loaded() || state.hides_banner || state.size.height < 16 {
        return 0;
    }
    u16::from(state.notices.problem.is_some()) + u16::from(!offers(state).is_empty())
}

pub fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let mut lines = Vec::new();
    if let Some(problem) = &state.notices.problem {
        let key = state.keys.fill(" ({log})");
        let room = usize::from(area.width).saturating_sub(key.len() + 4);
        lines.push(Line::from(vec![
            span(
                format!(" ! {}", head(&one_line(problem), room)),
                colours.bad,
            ),
            span(key, colours.muted),
        ]));
    }
    let mut spans = Vec::new();
    for (action, text) in offers(state) {
        let colour = if action == Action::LeftBehind {
            colours.warning
        } else {
            colours.muted
        };
        spans.push(span(format!(" {}", state.keys.hint(action).0), colours.accent).bold());
        spans.push(span(format!(" {text}  "), colour));
    }
    lines.push(Line::from(spans));
    frame.render_widget(Paragraph::new(lines), area);
}

//! A box in the middle of the screen, over the panes.

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Style,
    widgets::{Clear, Padding, Paragraph},
};

use super::widgets::{bold, plain, text_pane, wrap};
use crate::ui::tui::state::State;

type Parts = Vec<(String, Style)>;

pub fn draw(state: &State, title: &str, parts: Parts, frame: &mut Frame, area: Rect) {
    super::draw_all(state, frame);
    let width = area.width.saturating_sub(4).min(64);
    let lines = wrap(parts, usize::from(width.saturating_sub(6)));
    let area = area.centered(
        Constraint::Length(width),
        Constraint::Length(lines.len() as u16 + 4),
    );
    let block = text_pane(state, title, true)
        .padding(Padding::new(2, 2, 1, 1))
        .style(Style::new().bg(state.theme.colours.bar));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

/// A text, and then each key with what it does. `gap` follows each.
pub fn choices(state: &State, text: String, keys: &[(&str, impl AsRef<str>)], gap: &str) -> Parts {
    let colours = state.theme.colours;
    let mut parts = vec![plain(text, colours.text)];
    for (key, meaning) in keys {
        parts.push(bold(*key, colours.accent));
        parts.push(plain(format!(" {}{gap}", meaning.as_ref()), colours.text));
    }
    parts
}

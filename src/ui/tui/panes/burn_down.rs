//! The baseline's size, commit by commit.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Style, Stylize},
    widgets::{Padding, Paragraph, Sparkline},
};

use super::widgets::{pane, plain, span, text_pane, wrap};
use crate::domain::baseline::BurnDown;
use crate::ui::tui::state::State;

const WIDEST_BAR: usize = 6;

/// Takes the top of an area if there is a baseline, and returns the rest.
pub fn draw_above(
    state: &State,
    burn_down: &Result<Option<BurnDown>, String>,
    frame: &mut Frame,
    area: Rect,
) -> Rect {
    let colours = state.theme.colours;
    let height = if area.height >= 36 { 7 } else { 4 };
    let [top, rest] =
        Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    let width = usize::from(area.width.saturating_sub(4));
    match burn_down {
        Ok(None) => return area,
        Err(cause) => {
            let lines = wrap(vec![plain(cause, colours.bad)], width);
            frame.render_widget(
                Paragraph::new(lines).block(text_pane(state, "Baseline", false)),
                top,
            );
        }
        Ok(Some(burn_down)) => {
            let points = burn_down.some(width);
            let bar = (width / points.len().max(1)).min(WIDEST_BAR);
            let sizes = points
                .iter()
                .flat_map(|point| vec![point.entries as u64; bar]);
            let title = vec![
                span("Baseline", colours.text).bold(),
                span(format!(" {}", burn_down.summary()), colours.muted),
            ];
            let chart = Sparkline::default()
                .data(sizes.collect::<Vec<_>>())
                .style(Style::new().fg(colours.accent))
                .block(pane(state, title, false).padding(Padding::horizontal(1)));
            frame.render_widget(chart, top);
        }
    }
    rest
}

//! The tools while they run, or why the scan failed.

use std::collections::BTreeMap;

use ratatui::{Frame, layout::Rect, style::Stylize, text::Line, widgets::Paragraph};

use super::{Next, Press, Screen};
use crate::app::events::ToolState;
use crate::domain::text::count;
use crate::ui::tui::action::Action;
use crate::ui::tui::effect::{Effect, Rescan};
use crate::ui::tui::keymap::Hint;
use crate::ui::tui::panes::widgets::{phase, plain, span, spinner, text_pane, wrap};
use crate::ui::tui::state::{Load, State};
use crate::ui::tui::state_changes::browse;

pub struct LoadingScreen;

impl Screen for LoadingScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        match &state.load {
            Load::Running(tools) => draw_tools(state, tools, frame, area),
            Load::Failed(cause) => draw_failure(state, cause, frame, area),
            Load::Done => {}
        }
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        state.keys.hints(&[Action::Quit])
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match press.action {
            Some(Action::Quit) => state.effects.push(Effect::Quit),
            Some(Action::Rescan) if matches!(state.load, Load::Failed(_)) => {
                browse::rescan(state, Rescan::Same)
            }
            _ => {}
        }
        Next::Stay
    }
}

fn draw_failure(state: &State, cause: &str, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let block = text_pane(state, "The scan failed", false);
    let next = state
        .keys
        .fill("\n\n{rescan} tries again. Your decisions are kept.");
    let lines = wrap(
        vec![plain(cause, colours.bad), plain(next, colours.text)],
        usize::from(block.inner(area).width),
    );
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn draw_tools(state: &State, tools: &BTreeMap<String, ToolState>, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let mut lines = vec![
        Line::default(),
        Line::from(span(phase(state), colours.accent).bold()),
        Line::default(),
    ];
    lines.extend(tools.iter().map(|(name, tool)| {
        let (sign, label, colour) = match tool {
            ToolState::Running => (spinner(state), "running".to_owned(), colours.accent),
            ToolState::Found(found) => ("✓", count(*found, "finding"), colours.good),
            ToolState::Missing => ("·", "not installed".to_owned(), colours.muted),
            ToolState::Failed => ("!", "failed".to_owned(), colours.bad),
        };
        Line::from(vec![
            span(format!("  {sign} "), colour),
            span(format!("{name:14}"), colours.text),
            span(label, colours.muted),
        ])
    }));
    frame.render_widget(
        Paragraph::new(lines).block(text_pane(state, "Finding what there is to fix", false)),
        area,
    );
}

//! `view(state)`: one file for each pane. A frame's work depends on the viewport alone.

mod bars;
mod dialog;
mod diff;
pub mod editor;
mod finding;
pub mod inspector;
mod overview;
pub mod pages;
mod parts;
pub mod preview;
mod queue;
mod stream;

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    widgets::Block,
};

use super::state::{Mode, State};

pub struct Panes {
    header: Rect,
    body: Rect,
    footer: Rect,
    pub queue: Rect,
    finding: Rect,
    pub diff: Rect,
}

/// A wide screen has the queue down its side. A narrow one gives the diff the whole width.
pub fn layout(size: Rect) -> Panes {
    use Constraint::{Fill, Length};
    let [header, body, footer] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(size);
    if size.width >= 116 {
        let [queue, right] =
            Layout::horizontal([Length((size.width * 3 / 10).min(56)), Fill(1)]).areas(body);
        let [finding, diff] =
            Layout::vertical([Length((body.height / 3).clamp(8, 12)), Fill(1)]).areas(right);
        return Panes {
            header,
            body,
            footer,
            queue,
            finding,
            diff,
        };
    }
    let [top, diff] = Layout::vertical([Length((body.height / 2).min(14)), Fill(1)]).areas(body);
    let [queue, finding] = Layout::horizontal([Length(size.width * 3 / 8), Fill(1)]).areas(top);
    Panes {
        header,
        body,
        footer,
        queue,
        finding,
        diff,
    }
}

pub fn view(state: &State, frame: &mut Frame) {
    let colours = state.theme.colours;
    let panes = layout(frame.area());
    frame.render_widget(
        Block::new().style(Style::new().fg(colours.text).bg(colours.background)),
        frame.area(),
    );
    bars::header(state, frame, panes.header);
    bars::footer(state, frame, panes.footer);
    if let Some(open) = state
        .inspector
        .as_ref()
        .filter(|_| !matches!(state.mode, Mode::Page { .. }))
    {
        return inspector::draw(state, open, frame, panes.body);
    }
    match &state.mode {
        Mode::Loading(tools) => overview::loading(state, tools, frame, panes.body),
        Mode::Preview(pane) => preview::draw(state, pane, frame, panes.body),
        Mode::Page { page, scroll } => pages::draw(state, *page, *scroll, frame, panes.body),
        mode => {
            queue::draw(state, frame, panes.queue);
            finding::draw(state, frame, panes.finding);
            match (mode, state.streaming()) {
                (Mode::Editor(editor), _) => editor::draw(state, editor, frame, panes.diff),
                (_, Some(planning)) => stream::draw(state, planning, frame, panes.diff),
                _ if state.shown.signal.is_none() => overview::draw(state, frame, panes.diff),
                _ => diff::draw(state, frame, panes.diff),
            }
            dialog::draw(state, frame, panes.body);
        }
    }
}

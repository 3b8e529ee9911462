//! `view(state)`: one file for each pane. A frame's work depends on the viewport alone.

mod banner;
mod bars;
mod dialog;
pub mod diff;
pub mod editor;
mod finding;
mod heading;
pub mod inspector;
mod overview;
pub mod pages;
pub mod preview;
mod queue;
pub mod review;
mod stream;
mod widgets;

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Style,
    widgets::Block,
};

use super::state::{Mode, State};
use crate::domain::id::EditId;
use crate::domain::review::NoteKind;
use crate::domain::signal::SignalId;

pub struct Panes {
    header: Rect,
    banner: Rect,
    body: Rect,
    footer: Rect,
    pub queue: Rect,
    finding: Rect,
    pub diff: Rect,
}

/// A wide screen has the queue down its side. A narrow one gives the diff the whole width.
pub fn layout(state: &State) -> Panes {
    use Constraint::{Fill, Length};
    let size = state.size;
    let rows = [Length(1), Length(banner::height(state)), Fill(1), Length(1)];
    let [header, banner, body, footer] = Layout::vertical(rows).areas(size);
    if size.width >= 116 {
        let [queue, right] = Layout::horizontal([
            Length((size.width / 10 * 3 + size.width % 10 * 3 / 10).min(56)),
            Fill(1),
        ])
        .areas(body);
        let [finding, diff] =
            Layout::vertical([Length((body.height / 3).clamp(8, 12)), Fill(1)]).areas(right);
        return Panes {
            header,
            banner,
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
        banner,
        body,
        footer,
        queue,
        finding,
        diff,
    }
}

/// The diff pane's two parts: for the pull request under review, and for the finding's own diff or
/// text. Either may be empty. A tall pane has room for both.
fn halves(state: &State) -> [Rect; 2] {
    let area = layout(state).diff;
    let Some(review) = &state.review else {
        return [Rect::ZERO, area];
    };
    let note = state.shown.signal.and_then(|signal| review.note(signal));
    let has_own = state.shown.edit.is_some()
        || state.streaming().is_some()
        || (state.shown.signal.is_some() && note.is_none_or(|note| note.kind == NoteKind::Summary));
    match (has_own, area.height >= 22, state.in_diff) {
        _ if matches!(state.mode, Mode::Editor(_)) => [Rect::ZERO, area],
        (true, true, _) => {
            let [own, change] = Layout::vertical([Constraint::Fill(1); 2]).areas(area);
            [change, own]
        }
        (true, false, false) => [Rect::ZERO, area],
        _ => [area, Rect::ZERO],
    }
}

pub fn change_area(state: &State) -> Rect {
    halves(state)[0]
}

pub fn own_area(state: &State) -> Rect {
    halves(state)[1]
}

/// The finding and the edit that a frame of this state lets the user read.
pub fn on_screen(state: &State) -> Option<(SignalId, Option<EditId>)> {
    let edit = state.shown.edit.as_ref().map(|edit| edit.id);
    let readable = edit.is_none() || (own_area(state).height > 2 && own_area(state).width > 12);
    let uncovered = matches!(state.mode, Mode::Browse | Mode::Input(..))
        && state.inspector.is_none()
        && state.streaming().is_none();
    state
        .shown
        .signal
        .filter(|_| readable && uncovered)
        .map(|signal| (signal, edit))
}

pub fn view(state: &State, frame: &mut Frame) {
    let colours = state.theme.colours;
    let panes = layout(state);
    frame.render_widget(
        Block::new().style(Style::new().fg(colours.text).bg(colours.background)),
        frame.area(),
    );
    bars::header(state, frame, panes.header);
    banner::draw(state, frame, panes.banner);
    bars::footer(state, frame, panes.footer);
    if let Some(open) = state
        .inspector
        .as_ref()
        .filter(|_| !matches!(state.mode, Mode::Page { .. }))
    {
        return inspector::draw(state, open, frame, panes.body);
    }
    match &state.mode {
        Mode::Loading(tools) => heading::loading(state, tools, frame, panes.body),
        Mode::Preview(pane) => preview::draw(state, pane, frame, panes.body),
        Mode::Page { page, scroll } => pages::draw(state, *page, *scroll, frame, panes.body),
        Mode::Overview(tables, table, row) => {
            overview::draw(state, tables, (*table, *row), frame, panes.body)
        }
        mode => {
            queue::draw(state, frame, panes.queue);
            finding::draw(state, frame, panes.finding);
            let [change, own] = halves(state);
            review::change(state, frame, change);
            match (mode, state.streaming()) {
                (Mode::Editor(editor), _) => editor::draw(state, editor, frame, own),
                (_, Some(planning)) => stream::draw(state, planning, frame, own),
                _ if state.shown.signal.is_none() => heading::below(state, frame, own),
                _ if review::summary(state, frame, own) => {}
                _ => diff::draw(state, frame, own),
            }
            dialog::draw(state, frame, panes.body);
        }
    }
}

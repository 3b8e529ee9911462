//! The parts that screens are drawn from, and where each goes. A frame's work depends on the
//! viewport alone.

pub mod banner;
pub mod bars;
pub mod burn_down;
pub mod dialog;
pub mod diff;
pub mod finding;
mod heading;
pub mod help;
pub mod queue;
pub mod review;
mod stream;
pub mod threads;
pub mod widgets;

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
};

use super::state::State;
use crate::domain::id::EditId;
use crate::domain::review::{Note, NoteKind};
use crate::domain::signal::SignalId;

pub struct Panes {
    pub header: Rect,
    pub banner: Rect,
    pub body: Rect,
    pub footer: Rect,
    pub queue: Rect,
    pub finding: Rect,
    pub diff: Rect,
}

/// A wide screen has the queue down its side. A narrow one gives the diff the whole width. The
/// panes above the diff take the rows that they need, up to a share of the screen.
pub fn layout(state: &State) -> Panes {
    use Constraint::{Fill, Length};
    let size = state.size;
    let rows = [Length(1), Length(banner::height(state)), Fill(1), Length(1)];
    let [header, banner, body, footer] = Layout::vertical(rows).areas(size);
    let needed = state.diff_pane.finding_rows;
    let (queue, finding, diff);
    if size.width >= 116 {
        let queue_width = (size.width / 10 * 3 + size.width % 10 * 3 / 10).min(56);
        let [left, right] = Layout::horizontal([Length(queue_width), Fill(1)]).areas(body);
        let height = needed.min((body.height / 3).clamp(8, 12));
        queue = left;
        [finding, diff] = Layout::vertical([Length(height), Fill(1)]).areas(right);
    } else {
        let queue_rows = state.queue.rows.len().min(100) as u16 + 2;
        let height = needed.max(queue_rows).min(body.height / 2).min(14);
        let [top, bottom] = Layout::vertical([Length(height), Fill(1)]).areas(body);
        diff = bottom;
        [queue, finding] = Layout::horizontal([Length(size.width * 3 / 8), Fill(1)]).areas(top);
    }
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

/// The rows that the finding pane needs for what is under the cursor, with its border.
pub fn finding_rows(state: &State) -> u16 {
    let width = usize::from(layout(state).finding.width.saturating_sub(4));
    // In a review the pane also shows what was said on a line, and the change must not jump then.
    if let Some(review) = &state.review
        && (state.queue.signal().is_none() || state.in_diff || !review.threads.is_empty())
    {
        return u16::MAX;
    }
    let rows = match state.queue.signal() {
        Some(signal) => finding::rows(state, signal, width),
        None => heading::lines(state, width).1.len(),
    };
    rows.min(100) as u16 + 2
}

/// The diff pane's two parts: for the pull request under review, and for the finding's own diff or
/// text. Either may be empty. A tall pane has room for both.
fn halves(state: &State) -> [Rect; 2] {
    let area = layout(state).diff;
    let Some(review) = &state.review else {
        return [Rect::ZERO, area];
    };
    let note = state
        .diff_pane
        .signal
        .and_then(|signal| review.note(signal));
    let is_off_the_diff = |note: &Note| {
        review
            .view
            .files
            .iter()
            .all(|(path, ..)| path != note.path())
    };
    let has_own = state.diff_pane.edit.is_some()
        || state.streaming().is_some()
        || (state.diff_pane.signal.is_some()
            && note.is_none_or(|note| note.kind == NoteKind::Summary || is_off_the_diff(note)));
    if has_own && area.height >= 22 {
        let [own, change] = Layout::vertical([Constraint::Fill(1); 2]).areas(area);
        [change, own]
    } else if has_own && !state.in_diff {
        [Rect::ZERO, area]
    } else {
        [area, Rect::ZERO]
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
    let edit = state.diff_pane.edit.as_ref().map(|edit| edit.id);
    let readable = edit.is_none() || (own_area(state).height > 2 && own_area(state).width > 12);
    if !readable || state.streaming().is_some() {
        return None;
    }
    Some((state.diff_pane.signal?, edit))
}

/// The queue, the finding and its diff.
pub fn draw_all(state: &State, frame: &mut Frame) {
    draw_around_diff(state, frame);
    let area = own_area(state);
    if let Some(planning) = state.streaming() {
        stream::draw(state, planning, frame, area);
    } else if state.diff_pane.signal.is_none() {
        heading::below(state, frame, area);
    } else if !review::summary(state, frame, area) {
        diff::draw(state, frame, area);
    }
}

/// All but the finding's own diff.
pub fn draw_around_diff(state: &State, frame: &mut Frame) {
    let panes = layout(state);
    queue::draw(state, frame, panes.queue);
    if !threads::draw_at_cursor(state, frame, panes.finding) {
        finding::draw(state, frame, panes.finding);
    }
    review::change(state, frame, change_area(state));
}

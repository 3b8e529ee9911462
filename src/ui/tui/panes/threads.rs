//! What people have said, and the reviewer's drafts, as lines to read.

use ratatui::{Frame, layout::Rect, style::Stylize, text::Line, widgets::Paragraph};

use super::widgets::{markdown, padded, span, text_pane};
use crate::domain::review::conversation::Thread;
use crate::domain::review::drafts::Subject;
use crate::domain::text::clip;
use crate::ui::tui::state::State;

const MAX_REMARK: usize = 20_000;

pub fn draft_lines(state: &State, words: &str, width: usize) -> Vec<Line<'static>> {
    let mut lines = vec![Line::from(
        span("✎ you, not posted yet", state.theme.colours.warning).bold(),
    )];
    lines.extend(markdown(state, words, width));
    lines
}

/// With the reviewer's reply, if they have begun one.
pub fn lines(state: &State, thread: &Thread, width: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let mut lines = Vec::new();
    for remark in &thread.remarks {
        let date = remark.created.get(..10).unwrap_or_default();
        lines.push(Line::from(vec![
            span(remark.heading(), colours.accent).bold(),
            span(format!(" {date}"), colours.muted),
        ]));
        lines.extend(markdown(state, &clip(&remark.words(), MAX_REMARK), width));
        lines.push(Line::default());
    }
    let reply = state.review.as_ref().map_or("", |review| {
        review.drafts.body(&Subject::Reply(thread.key()))
    });
    if !reply.is_empty() {
        lines.extend(draft_lines(state, reply, width));
    }
    lines
}

/// The latest of a thread that fits, for replying to.
pub fn draw_end(state: &State, thread: &Thread, frame: &mut Frame, area: Rect) {
    let block = text_pane(state, &format!("On {}", thread.title()), false);
    let inner = block.inner(area);
    let unanswered = Thread {
        id: Some(String::new()),
        ..thread.clone()
    };
    let mut lines = lines(state, &unanswered, usize::from(inner.width));
    lines.drain(..lines.len().saturating_sub(usize::from(inner.height)));
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

/// Whether something has been said on the line under the diff's cursor, and has been drawn.
pub fn draw_at_cursor(state: &State, frame: &mut Frame, area: Rect) -> bool {
    let Some(review) = state
        .review
        .as_ref()
        .filter(|review| state.in_diff || review.outcome.is_none())
    else {
        return false;
    };
    let Some(line) = review.view.lines.get(review.cursor) else {
        return false;
    };
    let mut block = text_pane(state, "On this line", false);
    let width = usize::from(block.inner(area).width);
    let mut all = Vec::new();
    for thread in review.threads_at(line) {
        all.extend(lines(state, thread, width));
    }
    let keys = if all.is_empty() {
        "{comment} edits it"
    } else {
        "{open} reads and answers"
    };
    for (_, words) in review.drafts_at(line) {
        all.extend(draft_lines(state, words, width));
    }
    if all.is_empty() {
        return false;
    }
    let keys = span(state.keys.fill(keys), state.theme.colours.muted);
    block = block.title_bottom(padded(vec![keys]).right_aligned());
    frame.render_widget(Paragraph::new(all).block(block), area);
    true
}

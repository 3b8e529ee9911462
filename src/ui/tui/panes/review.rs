//! The panes of a review: the pull request's diff, the reply as it arrives, and a summary's text.

use ratatui::{Frame, layout::Rect, style::Stylize, text::Line, widgets::Paragraph};

use super::widgets::{
    bold, head, markdown, padded, pane, phase, plain, span, tail, text_pane, wrap,
};
use crate::domain::review::{Note, NoteKind};
use crate::domain::text::count;
use crate::ui::tui::diff_view;
use crate::ui::tui::reviewing::Reviewing;
use crate::ui::tui::state::State;

/// The pull request's diff, with the lines under its cursor marked.
pub fn change(state: &State, frame: &mut Frame, area: Rect) {
    let Some(review) = &state.review else {
        return;
    };
    let colours = state.theme.colours;
    let file = review
        .view
        .lines
        .get(review.cursor)
        .map_or("", |line| review.view.files[line.file].0.as_str());
    let mut title = vec![
        span(head(&review.name, 30), colours.text).bold(),
        span(
            format!(" {}", tail(file, usize::from(area.width / 2))),
            colours.muted,
        ),
    ];
    if review
        .view
        .lines
        .get(review.cursor)
        .is_some_and(|line| review.is_viewed(line.file))
    {
        title.push(span(" ✓ viewed", colours.good));
    }
    let has_marks = review.drafts.on_lines().next().is_some()
        || review.threads.iter().any(|it| it.place.is_some());
    let margin = |row: usize, line: &diff_view::Line| {
        let cursor = if review.chosen().contains(&row) {
            "▌"
        } else {
            " "
        };
        let mark = if review.drafts_at(line).next().is_some() {
            "✎"
        } else if review.threads_at(line).next().is_some() {
            "◆"
        } else if has_marks {
            " "
        } else {
            ""
        };
        span(format!("{cursor}{mark}"), colours.accent)
    };
    super::diff::draw_with_margin(
        state,
        (&review.view, review.scroll),
        Some(&margin),
        pane(state, title, state.in_diff),
        frame,
        area,
    );
}

/// The finding pane while no note is selected: the reply so far, or what came of it.
pub fn overall(state: &State, review: &Reviewing, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let title = review
        .outcome
        .as_ref()
        .map_or_else(|| phase(state), |outcome| outcome.title());
    let block = text_pane(state, &title, false);
    let inner = block.inner(area);
    let width = usize::from(inner.width);
    let height = usize::from(inner.height);
    let mut parts = vec![bold(format!("{}\n", review.title), colours.text)];
    if let Some((_, reply)) = &review.stream {
        let reply = reply.parts();
        let text = if reply.answer.is_empty() {
            format!("thinking: {}", reply.thinking)
        } else {
            reply.answer
        };
        parts = vec![
            plain(super::widgets::latest(&text, width, height), colours.muted),
            plain("▍", colours.accent),
        ];
    } else if let Some(outcome) = &review.outcome {
        let mut figures = format!("{}.", count(review.notes.len(), "note"));
        if !outcome.left_out.is_empty() {
            figures += &format!(" {} not reviewed.", count(outcome.left_out.len(), "file"));
        }
        if !outcome.dropped.is_empty() {
            figures += &format!(" {} dropped.", count(outcome.dropped.len(), "remark"));
        }
        if !review.drafts.drafts.is_empty() {
            let drafts = count(review.drafts.drafts.len(), "draft");
            figures += &state.keys.fill(&format!(
                "\n✎ {drafts} of yours: {{threads}} lists, {{preview}} submits."
            ));
        }
        parts.push(plain(
            outcome.idle.clone().unwrap_or(figures),
            colours.muted,
        ));
        if review.view.files.is_empty() {
            parts.push(plain(
                state.keys.fill("\n{pulls} lists the open pull requests."),
                colours.muted,
            ));
        }
    }
    let mut lines = wrap(parts, width);
    lines.drain(..lines.len().saturating_sub(height));
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn selected_summary(state: &State) -> Option<&Note> {
    state
        .review
        .as_ref()?
        .note(state.diff_pane.signal?)
        .filter(|note| note.kind == NoteKind::Summary)
}

fn text(state: &State, note: &Note) -> Vec<Line<'static>> {
    markdown(
        state,
        &note.body,
        usize::from(super::own_area(state).width.saturating_sub(4)),
    )
}

/// How many rows the selected summary has, if a summary is selected.
pub fn text_rows(state: &State) -> Option<usize> {
    selected_summary(state).map(|note| text(state, note).len())
}

/// Whether a summary is selected, and has been drawn.
pub fn summary(state: &State, frame: &mut Frame, area: Rect) -> bool {
    let Some(note) = selected_summary(state) else {
        return false;
    };
    let lines: Vec<Line> = text(state, note)
        .into_iter()
        .skip(state.diff_pane.scroll)
        .collect();
    let mut block = text_pane(state, note.title(), false);
    if lines.len() > usize::from(block.inner(area).height) {
        block = block.title_bottom(
            padded(vec![span(
                state.keys.fill("↓ more ({scroll_down})"),
                state.theme.colours.muted,
            )])
            .right_aligned(),
        );
    }
    frame.render_widget(Paragraph::new(lines).block(block), area);
    true
}

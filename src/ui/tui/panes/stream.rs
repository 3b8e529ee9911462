//! The diff pane while a model's reply arrives.

use ratatui::{
    Frame,
    layout::Rect,
    style::Stylize,
    text::Line,
    widgets::{Padding, Paragraph},
};

use super::widgets::{padded, pane, plain, span, spinner, tail, wrap};
use crate::app::events::Stage;
use crate::ui::tui::state::{Planning, State};

pub fn draw(state: &State, planning: &Planning, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let Some(signal) = state.queue.signal() else {
        return;
    };
    let title = vec![
        span(
            tail(&signal.place(), usize::from(area.width / 2)),
            colours.text,
        )
        .bold(),
    ];
    let status = |word: &str| {
        padded(vec![span(
            format!("{} {word}", spinner(state)),
            colours.accent,
        )])
        .right_aligned()
    };
    let block = pane(state, title, state.in_diff);
    let parts = match &planning.stage {
        Some(Stage::Streaming(reply))
            if !reply.content.is_empty() || !reply.reasoning.is_empty() =>
        {
            reply.parts()
        }
        // Until the first words come, the code is more use than an empty pane.
        _ => {
            return super::diff::draw_view(
                state,
                &state.diff_pane.view,
                state.diff_pane.scroll,
                block.title(status("waiting for the model")),
                frame,
                area,
            );
        }
    };
    let block = block
        .title(status(if parts.answer.is_empty() {
            "thinking"
        } else {
            "writing"
        }))
        .padding(Padding::horizontal(1));
    let inner = block.inner(area);
    let width = usize::from(inner.width);
    let height = usize::from(inner.height);
    let end = |text| super::widgets::latest(text, width, height);
    let mut lines: Vec<Line> = Vec::new();
    if !parts.thinking.is_empty() {
        lines.extend(
            wrap(
                vec![plain(
                    format!("thinking: {}", end(&parts.thinking)),
                    colours.muted,
                )],
                width,
            )
            .into_iter()
            .map(Stylize::italic),
        );
    }
    // Lines that the file does not have are marked as they come, ahead of the real diff.
    let known = state.diff_pane.view.files.first().map(|(_, before, _)| {
        let line = signal.line.saturating_sub(1);
        before.lines(line.saturating_sub(80)..(line + 80).min(before.line_count()))
    });
    let code: Vec<&String> = parts.blocks.iter().flatten().collect();
    for (index, text) in code
        .iter()
        .enumerate()
        .skip(code.len().saturating_sub(height))
    {
        let unfinished = parts.open && index + 1 == code.len();
        let old = known.iter().flatten().any(|line| {
            line.trim() == text.trim() || (unfinished && line.trim().starts_with(text.trim()))
        });
        let (sign, background) = if old {
            ("  ", colours.background)
        } else {
            ("+ ", colours.added)
        };
        lines.extend(
            wrap(
                vec![plain(sign, colours.good), plain(*text, colours.text)],
                width,
            )
            .into_iter()
            .map(|line| line.bg(background)),
        );
    }
    lines.extend(wrap(vec![plain(end(&parts.prose), colours.muted)], width));
    lines.drain(..lines.len().saturating_sub(height));
    if let Some(last) = lines.last_mut() {
        last.push_span(span("▍", colours.accent));
    }
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

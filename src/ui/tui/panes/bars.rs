//! The header, with the tally and the tokens, and the footer of keys.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::Block,
};
use tui_textarea::TextArea;

use super::widgets::{head, span, spinner, tone_colour};

use crate::domain::edit::ChangeKind;
use crate::domain::text::count;
use crate::domain::text::escape::one_line;

use crate::ui::tui::action::Action;
use crate::ui::tui::keymap::Hint;
use crate::ui::tui::state::State;

pub fn header(state: &State, busy: bool, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let tally = state.queue.tally();
    let settings = &state.settings;
    let wide = area.width >= 116;
    let mut right: Vec<Span> = Vec::new();
    let mut add = |text: String, colour| right.push(span(format!("{text}  "), colour));
    if state.work.unsaved > 0 {
        add("saving".into(), colours.warning);
    }
    if !state.work.broken.is_empty() {
        add(
            format!("{} broken", count(state.work.broken.len(), "file")),
            colours.bad,
        );
    }
    if !state.messages.is_empty() {
        add(
            if wide {
                state.keys.fill(&format!(
                    "{} ({{log}})",
                    count(state.messages.len(), "message")
                ))
            } else {
                state
                    .keys
                    .fill(&format!("{{log}}:{}", state.messages.len()))
            },
            colours.warning,
        );
    }
    if state.is_loaded() {
        let word = |word| if wide { word } else { "" };
        if !state.queue.filter.is_empty() {
            add("filtered:".into(), colours.warning);
        }
        add(format!("{} open", tally.open), colours.text);
        // These are the pull request's counts, so no filter narrows them.
        let approved = |kind| state.backlog.decisions.tally.count(kind);
        if state.review.is_some() {
            add(
                format!("✓ {}{}", tally.fixed, word(" approved")),
                colours.good,
            );
        } else {
            let others = approved(ChangeKind::Suggestion) + approved(ChangeKind::Change);
            let label = if others > 0 { " approved" } else { " fixed" };
            add(
                format!("✓ {}{}", approved(ChangeKind::Fix) + others, word(label)),
                colours.good,
            );
        }
        if let suppressed @ 1.. = approved(ChangeKind::Suppression) {
            add(
                format!("⊘ {suppressed}{}", word(" suppressed")),
                colours.warning,
            );
        }
        add(
            format!("✗ {}{}", tally.rejected, word(" rejected")),
            colours.muted,
        );
    }
    match &settings.model {
        Some(model) if wide => add(
            format!("{} · {}", head(model, 24), state.usage.label()),
            colours.muted,
        ),
        Some(_) => add(state.usage.label(), colours.muted),
        None => add("no model".into(), colours.muted),
    }
    right.push(span(
        if busy { spinner(state) } else { " " },
        colours.accent,
    ));
    let right = Line::from(right);
    let mut left = Line::from(vec![
        span(" fixdeck ", colours.background)
            .bg(colours.accent)
            .bold(),
        span(format!(" {}", settings.repository), colours.text).bold(),
        span(format!(" {}", settings.branch), colours.muted),
    ]);
    if let Some(job) = &state.work.bulk {
        let progress = job.progress.map(|(done, all)| format!(" {done}/{all}"));
        let phase = format!("{} {}", progress.unwrap_or_default(), job.phase);
        left.spans.truncate(1);
        left.push_span(span(phase, colours.accent));
    }
    let [near, _, far, _] = Layout::horizontal([
        Constraint::Fill(1),
        Constraint::Length(1),
        Constraint::Length(right.width() as u16),
        Constraint::Length(1),
    ])
    .areas(area);
    frame.render_widget(Block::new().style(Style::new().bg(colours.bar)), area);
    frame.render_widget(left, near);
    frame.render_widget(right, far);
}

fn clear(state: &State, frame: &mut Frame, area: Rect) {
    let bar = Style::new().bg(state.theme.colours.bar);
    frame.render_widget(Block::new().style(bar), area);
}

/// The footer as a line to type in. `aside` stands at its end, as far as there is room.
pub fn input(
    state: &State,
    label: &str,
    text: &TextArea,
    aside: Span,
    frame: &mut Frame,
    area: Rect,
) {
    clear(state, frame, area);
    let label = span(format!(" {label}: "), state.theme.colours.accent).bold();
    let typed = text.lines().iter().map(String::len).sum::<usize>() + 2;
    let room = usize::from(area.width).saturating_sub(label.width() + typed);
    let [name, field, end] = Layout::horizontal([
        Constraint::Length(label.width() as u16),
        Constraint::Fill(1),
        Constraint::Length(room.min(aside.width()) as u16),
    ])
    .areas(area);
    frame.render_widget(label, name);
    frame.render_widget(aside, end);
    frame.render_widget(text, field);
}

/// As many of the hints as fit.
pub fn footer(state: &State, hints: Vec<Hint>, with_help: bool, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    clear(state, frame, area);
    let spans = |(key, word): Hint| {
        [
            span(format!(" {key}"), colours.accent).bold(),
            span(format!(" {word} "), colours.muted),
        ]
    };
    let mut help = Line::default();
    if with_help {
        help.extend(spans(state.keys.hint(Action::Help)));
    }
    let [main, end] =
        Layout::horizontal([Constraint::Fill(1), Constraint::Length(help.width() as u16)])
            .areas(area);
    frame.render_widget(help, end);
    let mut line = Line::default();
    for [key, word] in hints.into_iter().map(spans) {
        if line.width() + key.width() + word.width() > usize::from(main.width) {
            break;
        }
        line.extend([key, word]);
    }
    frame.render_widget(line, main);
}

/// What was last said, or else what we wait for. It stands on the border above the footer, so that
/// the keys stay in view.
pub fn news(state: &State, frame: &mut Frame, footer: Rect) {
    let (text, colour) = match (&state.toast, &state.wait) {
        (Some((tone, text)), _) => (text, tone_colour(state, *tone)),
        (None, Some(wait)) => (wait, state.theme.colours.warning),
        (None, None) => return,
    };
    let room = usize::from(footer.width).saturating_sub(2);
    let words = span(format!(" {} ", head(&one_line(text), room)), colour).not_bold();
    let width = words.width() as u16;
    let area = Rect {
        // A long one covers the corners too.
        x: footer.x + u16::from(width + 2 <= footer.width),
        y: footer.y.saturating_sub(1),
        width,
        height: 1,
    };
    let words = words.bg(state.theme.colours.bar);
    frame.render_widget(words, area.intersection(frame.area()));
}

//! What is shown in place of one finding: the tools while they run, and figures on a heading.

use std::collections::BTreeMap;

use ratatui::{Frame, layout::Rect, style::Stylize, text::Line, widgets::Paragraph};

use super::{
    parts::{bold, head, meter, phase, plain, span, spinner, text_pane, wrap},
    queue::kind_colour,
};
use crate::{events::ToolState, signal::Kind, text::count, tui::state::State};

pub fn loading(state: &State, tools: &BTreeMap<String, ToolState>, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let mut lines = vec![
        Line::default(),
        Line::from(span(phase(state), colours.accent).bold()),
        Line::default(),
    ];
    lines.extend(tools.iter().map(|(name, tool)| {
        let (sign, words, colour) = match tool {
            ToolState::Running => (spinner(state), "running".to_owned(), colours.accent),
            ToolState::Found(found) => ("✓", count(*found, "finding"), colours.good),
            ToolState::Missing => ("·", "not installed".to_owned(), colours.muted),
            ToolState::Failed => ("!", "failed".to_owned(), colours.bad),
        };
        Line::from(vec![
            span(format!("  {sign} "), colour),
            span(format!("{name:14}"), colours.text),
            span(words, colours.muted),
        ])
    }));
    frame.render_widget(
        Paragraph::new(lines).block(text_pane(state, "Finding what there is to fix", false)),
        area,
    );
}

/// The finding pane, when the cursor is on a heading.
pub fn heading(state: &State, frame: &mut Frame, area: Rect) {
    let (queue, colours) = (&state.queue, state.theme.colours);
    let section = queue.section_at(queue.row());
    let (title, about) = match section {
        Some(section) if section.follow_ups => (
            "Follow-ups".to_owned(),
            "Approved edits uncovered these. Each depends on the approvals under it.",
        ),
        Some(section) => (
            format!(
                "{} {}",
                section.groups[0][0].tool, section.groups[0][0].rule
            ),
            section.groups[0][0]
                .message
                .lines()
                .next()
                .unwrap_or_default(),
        ),
        None if queue.tally.total > 0 => (
            "All findings".to_owned(),
            "Security first, then tests, types, lint, docstrings and format.",
        ),
        None if queue.filter.is_empty() => (
            "All findings".to_owned(),
            "No findings: the tools have nothing to report.",
        ),
        None => (
            "All findings".to_owned(),
            "Nothing matches the filter. Esc clears it.",
        ),
    };
    let sections = || {
        section
            .map_or(&queue.sections[..], std::slice::from_ref)
            .iter()
    };
    let [total, settled, fixable] = sections().fold([0; 3], |[a, b, c], s| {
        [a + s.total, b + s.settled, c + s.fixable]
    });
    let block = text_pane(state, &title, false);
    let figures = format!(
        "\n\n{}: {settled} decided, {fixable} with a fix from the tool.",
        count(total, "finding")
    );
    let parts = [bold(about, colours.text)]
        .into_iter()
        .chain((total > 0).then(|| plain(figures, colours.muted)));
    frame.render_widget(
        Paragraph::new(wrap(parts.collect(), usize::from(block.inner(area).width))).block(block),
        area,
    );
}

/// The diff pane, when the cursor is on a heading: a rule's first findings, or progress by type.
pub fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let (queue, colours) = (&state.queue, state.theme.colours);
    let section = queue.section_at(queue.row());
    let block = text_pane(
        state,
        if section.is_some() {
            "Findings"
        } else {
            "Progress"
        },
        state.in_diff,
    );
    let inner = block.inner(area);
    let width = usize::from(inner.width);
    let lines: Vec<Line> = match section {
        Some(section) => {
            let signals = section
                .groups
                .iter()
                .flatten()
                .take(usize::from(inner.height));
            let line = |s: &std::sync::Arc<crate::signal::Signal>| {
                let message = head(
                    s.message.lines().next().unwrap_or_default(),
                    width.saturating_sub(s.place().len() + 2),
                );
                Line::from(vec![
                    span(format!("{}  ", s.place()), colours.muted),
                    span(message, colours.text),
                ])
            };
            signals.map(line).collect()
        }
        None => {
            let mut kinds: BTreeMap<Option<Kind>, (usize, usize)> = BTreeMap::new();
            for section in &queue.sections {
                let (settled, total) = kinds
                    .entry((!section.follow_ups).then(|| section.groups[0][0].kind))
                    .or_default();
                (*settled, *total) = (*settled + section.settled, *total + section.total);
            }
            let line = |(kind, (settled, total)): (Option<Kind>, (usize, usize))| {
                let name = span(
                    format!("{:12}", kind.map_or("follow-ups", Kind::label)),
                    kind_colour(state, kind.unwrap_or_default()),
                );
                let figures = span(format!("  {settled}/{total} decided"), colours.muted);
                [name]
                    .into_iter()
                    .chain(meter(
                        state,
                        settled,
                        total,
                        width.saturating_sub(36).min(50),
                    ))
                    .chain([figures])
                    .collect()
            };
            kinds.into_iter().map(line).collect()
        }
    };
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

//! The queue pane.

use ratatui::{
    Frame,
    layout::Rect,
    style::{Color, Stylize},
    text::{Line, Span},
    widgets::Paragraph,
};

use super::parts::{head, padded, pane, span, spinner, tail, verdict_style};
use crate::{
    ledger::Status,
    signal::{Kind, Signal},
    tui::{
        queue::{Row, Section},
        state::State,
    },
};

pub fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let (queue, colours) = (&state.queue, state.theme.colours);
    let mut title = vec![span("Queue", colours.text).bold()];
    title.extend(
        (!queue.filter.is_empty()).then(|| span(format!(" /{}", queue.filter), colours.warning)),
    );
    let mut block = pane(state, title, !state.in_diff);
    // The heading may have scrolled away.
    if let Some(section) = queue.section_at(queue.row()) {
        block = block.title_bottom(
            padded(vec![span(
                format!("{}/{} decided", section.settled, section.total),
                colours.muted,
            )])
            .right_aligned(),
        );
    }
    let inner = block.inner(area);
    let width = usize::from(inner.width);
    let rows = queue
        .rows
        .iter()
        .enumerate()
        .skip(queue.top)
        .take(usize::from(inner.height));
    let lines = rows.map(|(index, row)| {
        let selected = index == queue.cursor;
        let (mut left, right) = line(state, *row, width.saturating_sub(2));
        left.insert(0, span(if selected { "▌" } else { " " }, colours.accent));
        let used: usize = left.iter().chain([&right]).map(Span::width).sum();
        let line: Line = left
            .into_iter()
            .chain([
                Span::raw(" ".repeat(width.saturating_sub(used + 1))),
                right,
                Span::raw(" "),
            ])
            .collect();
        if selected {
            line.bg(colours.selection)
        } else {
            line
        }
    });
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()).block(block), area);
}

fn line(state: &State, row: Row, width: usize) -> (Vec<Span<'static>>, Span<'static>) {
    let (queue, colours) = (&state.queue, state.theme.colours);
    let Some(section) = queue.section_at(row) else {
        return (
            vec![span("All findings", colours.text).bold()],
            span(queue.tally.open().to_string(), colours.muted),
        );
    };
    let (Some(group), Some(signal), Some((_, nth))) =
        (queue.group_at(row), queue.signal_at(row), row.signal)
    else {
        return heading(state, section, width);
    };
    let bracket = match (nth, group.len() - 1 - nth as usize) {
        (0, 0) => " ",
        (0, _) => "╭",
        (_, 0) => "╰",
        _ => "│",
    };
    let (sign, colour, word) = standing(state, signal);
    let word = if width >= 36 { word } else { "" };
    let rule = if section.follow_ups {
        format!("{} ", head(signal.short_rule(), 12))
    } else {
        String::new()
    };
    let place = tail(
        &signal.place(),
        width.saturating_sub(5 + word.len() + rule.chars().count()),
    );
    let text = if state.deck.status(signal.id) == Status::Open {
        colours.text
    } else {
        colours.muted
    };
    (
        vec![
            span(format!("{bracket} "), colours.border),
            span(format!("{sign} "), colour),
            span(rule, colours.accent),
            span(place, text),
        ],
        span(word, colour),
    )
}

pub fn kind_colour(state: &State, kind: Kind) -> Color {
    let colours = state.theme.colours;
    match kind {
        Kind::Security | Kind::Test => colours.bad,
        Kind::TypeCheck => colours.warning,
        _ => colours.accent,
    }
}

fn heading(state: &State, section: &Section, width: usize) -> (Vec<Span<'static>>, Span<'static>) {
    let colours = state.theme.colours;
    let first = &section.groups[0][0];
    let right = match section.total - section.settled {
        0 => span("✓", colours.good),
        open => span(open.to_string(), colours.muted),
    };
    let (name, about, colour) = match first.kind {
        _ if section.follow_ups => ("Follow-ups", String::new(), colours.accent),
        Kind::Format => (&*first.tool, "format".to_owned(), colours.accent),
        kind => (
            first.short_rule(),
            format!("{} · {}", kind.label(), first.tool),
            kind_colour(state, kind),
        ),
    };
    let room = width.saturating_sub(3 + right.width());
    let name = head(name, room);
    let left = room.saturating_sub(name.chars().count() + 1);
    let about = [about.as_str(), first.kind.label()]
        .into_iter()
        .find(|about| about.chars().count() <= left)
        .unwrap_or_default();
    let arrow = span(if section.folded { "▸ " } else { "▾ " }, colours.muted);
    (
        vec![
            arrow,
            span(name, colour).bold(),
            span(format!(" {about}").trim_end(), colours.muted),
        ],
        right,
    )
}

/// A signal's sign, colour and word.
fn standing(state: &State, signal: &Signal) -> (&'static str, Color, &'static str) {
    let (deck, colours) = (&state.deck, state.theme.colours);
    let edit = deck.current(signal.id);
    match (
        deck.status(signal.id),
        edit.map(|edit| deck.evidence.get(&edit.id)),
    ) {
        (Status::Approved, _) => ("✓", colours.good, "approved"),
        (Status::FixedAlong, _) => ("≈", colours.good, "fixed along"),
        (Status::Rejected, _) => ("✗", colours.muted, "rejected"),
        _ if state.work.planning.contains_key(&signal.id) => {
            (spinner(state), colours.accent, "model")
        }
        (_, Some(Some(evidence))) => {
            let (sign, colour) = verdict_style(state, evidence.verdict);
            (sign, colour, evidence.verdict.label())
        }
        (_, Some(None)) => ("○", colours.muted, "has a fix"),
        _ if signal.stale => ("~", colours.warning, "stale"),
        _ => ("·", colours.muted, "no fix"),
    }
}

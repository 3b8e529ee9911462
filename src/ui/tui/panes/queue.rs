//! The queue pane.

use ratatui::{
    Frame,
    layout::Rect,
    style::{Color, Stylize},
    text::Span,
    widgets::Paragraph,
};

use super::widgets::{head, list_row, padded, pane, span, spinner, tail, verdict_style};
use crate::domain::backlog::Status;
use crate::domain::signal::Kind;
use crate::domain::triage::index::IndexEntry;
use crate::domain::verdict::grade::Proof;
use crate::ui::tui::queue::{Grouping, Heading, Label, Row};
use crate::ui::tui::state::State;

const PROVEN: &str = "★";

type Cells = (Vec<Span<'static>>, Span<'static>);

pub fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let queue = &state.queue;
    let colours = state.theme.colours;
    let by = match queue.grouping {
        Grouping::Rule => " by rule",
        Grouping::File => " by file",
        Grouping::Priority | Grouping::Flat => "",
    };
    let mut title = vec![span("Queue", colours.text).bold(), span(by, colours.muted)];
    if !queue.filter.is_empty() {
        title.push(span(format!(" /{}", queue.filter), colours.warning));
    }
    let mut block = pane(state, title, !state.in_diff);
    // The heading may have scrolled away.
    let progress = queue
        .heading_here()
        .filter(|heading| heading.depth > 0)
        .map(|Heading { tally, .. }| {
            span(
                format!("{}/{} decided", tally.total - tally.open, tally.total),
                colours.muted,
            )
        });
    let marked = if queue.marked > 0 {
        Some(span(format!("◆ {} marked", queue.marked), colours.accent).bold())
    } else {
        None
    };
    if let Some(label) = marked.or(progress) {
        block = block.title_bottom(padded(vec![label]).right_aligned());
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
        let (left, right) = match queue.entry_at(*row) {
            Some(entry) => finding(state, entry, index, *row, width.saturating_sub(2)),
            None => heading(state, queue.heading_at(*row), width.saturating_sub(2)),
        };
        list_row(state, index == queue.cursor, left, right, width)
    });
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()).block(block), area);
}

fn finding(state: &State, entry: &IndexEntry, index: usize, row: Row, width: usize) -> Cells {
    let queue = &state.queue;
    let colours = state.theme.colours;
    let signal = &entry.signal;
    let over = queue.heading_at(row);
    let bracket = match (queue.shares_group(index, -1), queue.shares_group(index, 1)) {
        _ if entry.marked => span("◆ ", colours.accent),
        (false, false) => span("  ", colours.border),
        (false, true) => span("╭ ", colours.border),
        (true, false) => span("╰ ", colours.border),
        (true, true) => span("│ ", colours.border),
    };
    let (sign, colour, word) = status_cells(state, entry);
    let score = state
        .review
        .as_ref()
        .and_then(|_| state.backlog.current(signal.id))
        .and_then(|edit| state.backlog.scores.get(&edit.id)?.value);
    let odd = entry
        .pattern
        .is_some_and(|pattern| queue.all.is_odd(pattern))
        && state.review.is_none();
    let has_room = width >= 36 || sign == PROVEN;
    let word = if has_room && state.review.is_none() {
        word
    } else {
        ""
    };
    let right = match score {
        Some(score) => format!(" {score}"),
        None if odd => format!("▲ {word}").trim_end().to_owned(),
        None => word.to_owned(),
    };
    let rule = match over.label {
        Label::FollowUps => format!("{} ", head(&signal.named_rule(), (width / 2).min(24))),
        // The message stands beside it.
        Label::File(_) => format!("{} ", head(signal.short_rule(), 12)),
        _ => String::new(),
    };
    let indent = "  ".repeat(over.depth.saturating_sub(1));
    let room =
        width.saturating_sub(5 + indent.len() + right.chars().count() + rule.chars().count());
    let message = signal.message.lines().next().unwrap_or_default();
    let name = match over.label {
        Label::All => head(message, room),
        Label::File(_) => head(&format!("{} {message}", signal.line), room),
        _ => tail(&signal.place(), room),
    };
    let text = if entry.status == Status::Open && !entry.skipped {
        colours.text
    } else {
        colours.muted
    };
    (
        vec![
            Span::raw(indent),
            bracket,
            span(format!("{sign} "), colour),
            span(rule, colours.accent),
            span(name, text),
        ],
        span(right, colour),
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

fn heading(state: &State, heading: &Heading, width: usize) -> Cells {
    let all = &state.queue.all;
    let colours = state.theme.colours;
    let right = match heading.tally.open {
        0 if heading.depth > 0 => span("✓", colours.good),
        open => span(open.to_string(), colours.muted),
    };
    let indent = "  ".repeat(heading.depth.saturating_sub(1));
    let room = width.saturating_sub(3 + indent.len() + right.width());
    let (name, abouts, colour) = match heading.label {
        Label::All => {
            return (
                vec![
                    span(
                        if state.review.is_some() {
                            "All notes"
                        } else {
                            "All findings"
                        },
                        colours.text,
                    )
                    .bold(),
                ],
                right,
            );
        }
        Label::FollowUps => ("Follow-ups".to_owned(), Vec::new(), colours.accent),
        Label::Rule(rule) => match &all.rules[rule as usize].first {
            first if first.kind == Kind::Format => (
                first.tool.to_string(),
                vec!["format".to_owned()],
                colours.accent,
            ),
            first => {
                let kind = first.kind.label();
                let mut abouts = vec![format!("{kind} · {}", first.tool), kind.to_owned()];
                if let Some(name) = first.name_of_code() {
                    let left = room.saturating_sub(first.short_rule().len() + 1);
                    abouts = vec![format!("{name} · {kind}"), head(&name, left)];
                }
                (
                    first.short_rule().to_owned(),
                    abouts,
                    kind_colour(state, first.kind),
                )
            }
        },
        Label::Pattern(_, None) => ("no edit".to_owned(), Vec::new(), colours.muted),
        Label::Pattern(_, Some(pattern)) if all.is_odd(pattern) => (
            format!("▲ {}", all.patterns[pattern as usize].wording.label()),
            Vec::new(),
            colours.warning,
        ),
        Label::Pattern(_, Some(pattern)) => (
            all.patterns[pattern as usize].wording.label(),
            Vec::new(),
            colours.text,
        ),
        Label::Folder(path) => (
            tail(
                &format!(
                    "{}/",
                    Some(all.paths[path as usize].0.folder())
                        .filter(|folder| !folder.is_empty())
                        .unwrap_or(".")
                ),
                room,
            ),
            Vec::new(),
            colours.accent,
        ),
        Label::File(path) => (
            all.paths[path as usize].0.file_name().to_owned(),
            Vec::new(),
            colours.text,
        ),
    };
    let name = span(head(&name, room), colour);
    let left = room.saturating_sub(name.width() + 1);
    let about = abouts
        .into_iter()
        .find(|about| about.chars().count() <= left)
        .map(|about| format!(" {about}"));
    let arrow = span(
        format!("{indent}{} ", if heading.folded { "▸" } else { "▾" }),
        colours.muted,
    );
    (
        vec![
            arrow,
            if heading.depth == 1 {
                name.bold()
            } else {
                name
            },
            span(about.unwrap_or_default(), colours.muted),
        ],
        right,
    )
}

/// A signal's sign, colour and word.
fn status_cells(state: &State, entry: &IndexEntry) -> (&'static str, Color, &'static str) {
    let backlog = &state.backlog;
    let colours = state.theme.colours;
    let signal = &entry.signal;
    // A page of rows may lie in as many files, whose edits a frame has no time to make.
    let edit = if backlog.edits.cost_of(signal) == 0 {
        backlog.current(signal.id)
    } else {
        None
    };
    match (
        entry.status,
        edit.map(|edit| backlog.evidence.get(&edit.id)),
    ) {
        (Status::Approved, _) if edit.is_some_and(|edit| edit.silences()) => {
            ("⊘", colours.warning, "suppressed")
        }
        (Status::Approved, _) => ("✓", colours.good, "approved"),
        (Status::FixedByOtherEdit, _) => ("≈", colours.good, "fixed along"),
        (Status::Rejected, _) => ("✗", colours.muted, "rejected"),
        _ if state.work.planning.contains_key(&signal.id) => {
            (spinner(state), colours.accent, "model")
        }
        _ if entry.skipped => ("»", colours.muted, "skipped"),
        _ if edit.is_some_and(|edit| edit.silences()) => ("⊘", colours.warning, "suppression"),
        (_, Some(Some(evidence))) => {
            let (sign, colour) = verdict_style(state, evidence.verdict);
            match evidence.proof {
                Some(Proof::ToolsOnly) | None => (sign, colour, evidence.label()),
                Some(_) if !edit.is_some_and(|edit| evidence.proves(edit)) => {
                    (sign, colours.warning, "warned")
                }
                Some(Proof::SameCode) => (PROVEN, colour, "same"),
                Some(Proof::AnnotationsOnly) => (PROVEN, colour, "types"),
                Some(Proof::Tested) => (PROVEN, colour, "tested"),
            }
        }
        _ if entry.has_fix() || edit.is_some() => ("○", colours.muted, "has a fix"),
        _ if signal.stale => ("~", colours.warning, "stale"),
        _ => ("·", colours.muted, ""),
    }
}

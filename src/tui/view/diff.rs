//! The diff pane: line numbers, syntax colours, and the changed words marked.

use ratatui::{
    Frame,
    layout::Rect,
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::{Block, Paragraph},
};
use unicode_width::UnicodeWidthChar;

use super::parts::{head, padded, pane, span, tail};
use crate::{
    ledger::Status,
    plan::NO_MODEL,
    text::escape::visible_char,
    tui::{
        sheet::{self, Mark, Sheet},
        state::State,
    },
};

const TAB: usize = 4;

pub fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let (colours, shown, deck) = (state.theme.colours, &state.shown, &state.deck);
    let Some(signal) = state.queue.signal() else {
        return;
    };
    let mut about = Vec::new();
    if let Some(edit) = &shown.edit {
        let attempts: Vec<_> = deck.attempts(signal.id).map(|attempt| attempt.id).collect();
        let nth = attempts
            .iter()
            .position(|id| *id == edit.id)
            .filter(|_| attempts.len() > 1);
        about.extend(nth.map(|nth| {
            span(
                format!("[ {}/{} ] ", nth + 1, attempts.len()),
                colours.accent,
            )
        }));
        about.push(span(head(&edit.plan.credit(), 28), colours.muted));
    }
    match deck.status(signal.id) {
        Status::Approved
            if shown
                .edit
                .as_ref()
                .is_some_and(|edit| deck.is_approved(edit)) =>
        {
            about.push(span(" ✓ approved", colours.good).bold())
        }
        Status::Rejected => about.push(span(" ✗ rejected", colours.bad).bold()),
        _ => {}
    }
    let room =
        usize::from(area.width).saturating_sub(about.iter().map(Span::width).sum::<usize>() + 8);
    let mut block = pane(
        state,
        vec![span(tail(&signal.place(), room), colours.text).bold()],
        state.in_diff,
    );
    if !about.is_empty() {
        block = block.title(padded(about).right_aligned());
    }
    if state.settings.model.is_none() && deck.needs_fix(signal) {
        block = block.title_bottom(Line::from(span(NO_MODEL, colours.warning)).centered());
    }
    sheet(state, &shown.sheet, shown.scroll, block, frame, area);
}

/// Draws the part of a sheet that is in view, and says how many changed lines are not.
pub fn sheet(
    state: &State,
    sheet: &Sheet,
    scroll: usize,
    mut block: Block<'static>,
    frame: &mut Frame,
    area: Rect,
) {
    let inner = block.inner(area);
    let (width, height) = (usize::from(inner.width), usize::from(inner.height));
    let in_view = || sheet.lines.iter().skip(scroll).take(height);
    let digits = in_view()
        .filter_map(|line| line.old.max(line.new))
        .max()
        .unwrap_or(1)
        .to_string()
        .len()
        .max(2);
    let columns = [in_view().any(|line| line.old.is_some()), true]
        .map(|wanted| if wanted { digits + 1 } else { 0 });
    let (mut rows, mut whole) = (Vec::new(), scroll);
    for line in in_view() {
        if rows.len() >= height {
            break;
        }
        rows.extend(wrapped(state, line, columns, width, height));
        whole += usize::from(rows.len() <= height);
    }
    let below = sheet.lines.get(whole..).unwrap_or_default();
    if below
        .iter()
        .take(1000)
        .any(|line| matches!(line.mark, Mark::Added | Mark::Removed))
    {
        let more = span(
            format!("↓ {} more lines, with changes (J)", below.len()),
            state.theme.colours.warning,
        );
        block = block.title_bottom(padded(vec![more]).right_aligned());
    }
    frame.render_widget(Paragraph::new(rows).block(block), area);
}

fn wrapped(
    state: &State,
    line: &sheet::Line,
    columns: [usize; 2],
    width: usize,
    most_rows: usize,
) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let (sign, sign_colour, ground, word_ground) = match line.mark {
        Mark::Gap => {
            return vec![Line::from(span(
                format!("{:>1$}", "⋯", columns[0] + columns[1]),
                colours.muted,
            ))];
        }
        Mark::FileName => {
            return vec![
                Line::from(span(format!(" {:1$}", line.text, width), colours.accent).bold())
                    .bg(colours.bar),
            ];
        }
        Mark::Added => ("+", colours.good, colours.added, colours.added_word),
        Mark::Removed => ("-", colours.bad, colours.removed, colours.removed_word),
        Mark::Flagged => ("▸", colours.warning, colours.bar, colours.selection),
        Mark::Same => (" ", colours.muted, colours.background, colours.background),
    };
    let number = |number: Option<usize>, column: usize| {
        format!(
            "{:>column$}",
            number.map(|n| n.to_string()).unwrap_or_default()
        )
    };
    let gutter = |first: bool| {
        let [old, new] = [line.old, line.new].map(|number| number.filter(|_| first));
        let sign = if first { sign } else { "↪" };
        vec![
            span(
                number(old, columns[0]) + &number(new, columns[1]),
                colours.muted,
            ),
            span(format!(" {sign} "), sign_colour),
        ]
    };
    let room = width.saturating_sub(columns[0] + columns[1] + 3).max(TAB);
    let remark = if line.remark.is_empty() {
        String::new()
    } else {
        format!("  ‹{}›", line.remark)
    };
    let (mut rows, mut row, mut used) = (Vec::new(), gutter(true), 0);
    let finish = |mut row: Vec<Span<'static>>, used: usize| {
        row.push(Span::raw(" ".repeat(room.saturating_sub(used))));
        Line::from(row).bg(ground)
    };
    for (at, c) in line
        .text
        .char_indices()
        .chain(remark.chars().map(|c| (usize::MAX, c)))
    {
        let (c, cells) = if c == '\t' {
            (' ', TAB - used % TAB)
        } else {
            (visible_char(c), visible_char(c).width().unwrap_or(0))
        };
        if used + cells > room {
            rows.push(finish(
                std::mem::replace(&mut row, gutter(false)),
                std::mem::take(&mut used),
            ));
            if rows.len() > most_rows {
                break;
            }
        }
        let colour = line
            .colours
            .iter()
            .find(|(range, _)| range.contains(&at))
            .map(|(_, colour)| *colour);
        let mut style = Style::new().fg(if at == usize::MAX {
            colours.muted
        } else {
            colour.unwrap_or(colours.text)
        });
        if line.words.iter().any(|word| word.contains(&at)) {
            style = if line.mark == Mark::Flagged {
                style.bg(word_ground).underlined()
            } else {
                style.bg(word_ground).bold()
            };
        }
        let repeated = std::iter::repeat_n(c, if c == ' ' { cells } else { 1 });
        match row.last_mut().filter(|last| last.style == style) {
            Some(last) => last.content.to_mut().extend(repeated),
            None => row.push(Span::styled(repeated.collect::<String>(), style)),
        }
        used += cells;
    }
    rows.push(finish(row, used));
    rows
}

//! The diff pane: line numbers, syntax colours, and the changed words marked.

use ratatui::{
    Frame,
    layout::Rect,
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::{Block, Paragraph},
};
use unicode_width::UnicodeWidthChar;

use super::widgets::{head, padded, pane, span, tail};
use crate::app::plan::NO_MODEL;
use crate::domain::backlog::Status;
use crate::domain::signal::Signal;
use crate::domain::text::escape::visible_char;
use crate::ui::tui::diff_view::{self, DiffView, Mark};
use crate::ui::tui::state::State;

const TAB: usize = 4;

pub fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let Some(signal) = state.queue.signal() else {
        return;
    };
    let mut block = titled(state, signal, state.in_diff && state.review.is_none(), area);
    // What was last said stands on the same border.
    if state.settings.model.is_none() && state.backlog.needs_fix(signal) && state.toast.is_none() {
        let warning = span(NO_MODEL, state.theme.colours.warning);
        block = block.title_bottom(Line::from(warning).centered());
    }
    let shown = &state.diff_pane;
    draw_view(state, &shown.view, shown.scroll, block, frame, area);
}

/// The pane's border: the finding's place, and whose edit this is.
pub fn titled(state: &State, signal: &Signal, focused: bool, area: Rect) -> Block<'static> {
    let colours = state.theme.colours;
    let shown = &state.diff_pane;
    let backlog = &state.backlog;
    let mut about = Vec::new();
    if let Some(edit) = &shown.edit {
        let attempts: Vec<_> = backlog
            .attempts(signal.id)
            .map(|attempt| attempt.id)
            .collect();
        if attempts.len() > 1
            && let Some(nth) = attempts.iter().position(|id| *id == edit.id)
        {
            let label = format!("[ {}/{} ] ", nth + 1, attempts.len());
            about.push(span(label, colours.accent));
        }
        about.push(span(head(&edit.plan.credit(), 28), colours.muted));
    }
    match backlog.status(signal.id) {
        Status::Approved
            if shown
                .edit
                .as_ref()
                .is_some_and(|edit| backlog.decisions.is_approved(edit)) =>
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
        focused,
    );
    if !about.is_empty() {
        block = block.title(padded(about).right_aligned());
    }
    block
}

/// How many rows a view scrolls through.
pub fn rows(state: &State, view: &DiffView) -> usize {
    if is_split(state, view) {
        view.pairs.len()
    } else {
        view.lines.len()
    }
}

fn is_split(state: &State, view: &DiffView) -> bool {
    state.diff_options.side_by_side && view.changes > 0
}

pub fn draw_view(
    state: &State,
    view: &DiffView,
    scroll: usize,
    block: Block<'static>,
    frame: &mut Frame,
    area: Rect,
) {
    draw_with_margin(state, (view, scroll), None, block, frame, area);
}

/// What stands before each line, by its index in the view.
pub type Margin<'a> = &'a dyn Fn(usize, &diff_view::Line) -> Span<'static>;

/// Draws the part of a view that is in view, and says how many changed lines are not. One with
/// something before its lines is never side by side.
pub fn draw_with_margin(
    state: &State,
    (view, scroll): (&DiffView, usize),
    margin: Option<Margin>,
    mut block: Block<'static>,
    frame: &mut Frame,
    area: Rect,
) {
    let inner = block.inner(area);
    let width = usize::from(inner.width);
    let height = usize::from(inner.height);
    let split = margin.is_none() && is_split(state, view);
    let pair = |row: usize| {
        if split {
            view.pairs.get(row).copied()
        } else {
            if row < view.lines.len() {
                Some([Some(row); 2])
            } else {
                None
            }
        }
    };
    let lines_of = |rows: std::ops::Range<usize>| {
        rows.map_while(pair)
            .flatten()
            .flatten()
            .map(|index| &view.lines[index])
    };
    let digits = lines_of(scroll..scroll + height)
        .filter_map(|line| line.old.max(line.new))
        .max()
        .unwrap_or(1)
        .to_string()
        .len()
        .max(2)
        + 1;
    let columns = [
        if lines_of(scroll..scroll + height).any(|line| line.old.is_some()) {
            digits
        } else {
            0
        },
        digits,
    ];
    let mut rows = Vec::new();
    let mut whole = scroll;
    for sides in (scroll..).map_while(pair) {
        if rows.len() >= height {
            break;
        }
        let index = sides.into_iter().flatten().next().unwrap_or(0);
        let line = &view.lines[index];
        if split && !matches!(line.mark, Mark::FileName | Mark::Gap) {
            rows.extend(side_by_side(
                state,
                sides.map(|side| side.map(|index| &view.lines[index])),
                digits,
                width,
                height,
            ));
        } else {
            let margin = margin.map(|margin| margin(index, line)).unwrap_or_default();
            let own = wrapped(
                state,
                line,
                columns,
                width.saturating_sub(margin.width()),
                height,
            );
            rows.extend(own.into_iter().map(|mut row| {
                row.spans.insert(0, margin.clone());
                row
            }));
        }
        whole += usize::from(rows.len() <= height);
    }
    if lines_of(whole..whole + 1000).any(|line| line.change.is_some()) {
        let below = if split {
            view.pairs.len()
        } else {
            view.lines.len()
        } - whole;
        let more = state.keys.fill(&format!(
            "↓ {below} more lines, with changes ({{scroll_down}})"
        ));
        block = block
            .title_bottom(padded(vec![span(more, state.theme.colours.warning)]).right_aligned());
    }
    frame.render_widget(Paragraph::new(rows).block(block), area);
}

fn side_by_side(
    state: &State,
    sides: [Option<&diff_view::Line>; 2],
    digits: usize,
    width: usize,
    most_rows: usize,
) -> Vec<Line<'static>> {
    let widths = [width.saturating_sub(1) / 2, width / 2];
    let [old, new] = [0, 1].map(|side| {
        let columns = if side == 0 { [digits, 0] } else { [0, digits] };
        sides[side]
            .map(|line| wrapped(state, line, columns, widths[side], most_rows))
            .unwrap_or_default()
    });
    let half = |rows: &[Line<'static>], row: usize, width: usize| match rows.get(row) {
        Some(line) => line
            .spans
            .iter()
            .map(|part| Span::styled(part.content.clone(), line.style.patch(part.style)))
            .collect(),
        None => vec![Span::raw(" ".repeat(width))],
    };
    let rule = span("│", state.theme.colours.border);
    (0..old.len().max(new.len()))
        .map(|row| {
            [
                half(&old, row, widths[0]),
                vec![rule.clone()],
                half(&new, row, widths[1]),
            ]
            .concat()
            .into()
        })
        .collect()
}

fn wrapped(
    state: &State,
    line: &diff_view::Line,
    columns: [usize; 2],
    width: usize,
    most_rows: usize,
) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let (sign, sign_colour, background, word_background) = match line.mark {
        Mark::Gap => {
            return vec![Line::from(span(
                format!("{:>1$}", "⋯", columns[0] + columns[1]),
                colours.muted,
            ))];
        }
        Mark::FileName => {
            return vec![
                Line::from(
                    span(
                        format!(" {:1$}", line.text, width.min(1000)),
                        colours.accent,
                    )
                    .bold(),
                )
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
            number
                .filter(|_| column > 0)
                .map(|n| n.to_string())
                .unwrap_or_default()
        )
    };
    let gutter = |first: bool| {
        let [old, new] = [line.old, line.new].map(|number| if first { number } else { None });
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
    let mut rows = Vec::new();
    let mut row = gutter(true);
    let mut used = 0;
    // The column in the line itself, which tab stops and sideways scrolling go by.
    let mut column = 0;
    let finish = |mut row: Vec<Span<'static>>, used: usize| {
        row.push(Span::raw(" ".repeat(room.saturating_sub(used))));
        Line::from(row).bg(background)
    };
    for (at, c) in line
        .text
        .char_indices()
        .chain(remark.chars().map(|c| (usize::MAX, c)))
    {
        let (c, cells) = if c == '\t' {
            (' ', TAB - column % TAB)
        } else {
            (visible_char(c), visible_char(c).width().unwrap_or(0))
        };
        column += cells;
        let (c, cells) = match column.saturating_sub(state.diff_options.shift) {
            0 if state.diff_options.shift > 0 => continue,
            shown if shown < cells => (' ', shown),
            _ => (c, cells),
        };
        if !state.diff_options.wrap && used + cells >= room {
            row.push(span(format!("{:>1$}", "›", room - used), colours.warning));
            used = room;
            break;
        }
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
                style.bg(word_background).underlined()
            } else {
                style.bg(word_background).bold()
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

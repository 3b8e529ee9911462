//! The overview: findings by type, rule and folder, as bars.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Stylize,
    text::Line,
    widgets::Paragraph,
};

use super::widgets::{head, list_row, padded, pane, span, tail};
use crate::domain::triage::overview::{Bar, TITLES};
use crate::ui::tui::state::State;

const FIGURES: usize = 35;

/// `cursor` is a table and a row in it.
pub fn draw(
    state: &State,
    tables: &[Vec<Bar>; 3],
    cursor: (usize, usize),
    frame: &mut Frame,
    area: Rect,
) {
    use Constraint::{Fill, Length};
    let [top, rest] = Layout::vertical([
        Length((tables[0].len() as u16 + 3).min(area.height / 3 + 1)),
        Fill(1),
    ])
    .areas(area);
    let [rules, folders] = match area.width >= 150 {
        true => Layout::horizontal([Fill(1); 2]).areas(rest),
        false => Layout::vertical([
            Fill(1),
            Length((tables[2].len().min(99) as u16 + 3).min(rest.height / 2)),
        ])
        .areas(rest),
    };
    for (index, area) in [top, rules, folders].into_iter().enumerate() {
        table(
            state,
            TITLES[index],
            &tables[index],
            (cursor.0 == index).then_some(cursor.1),
            frame,
            area,
        );
    }
}

fn table(
    state: &State,
    title: &str,
    bars: &[Bar],
    cursor: Option<usize>,
    frame: &mut Frame,
    area: Rect,
) {
    let colours = state.theme.colours;
    let mut block = pane(
        state,
        vec![
            span(title, colours.text).bold(),
            span(format!(" {}", bars.len()), colours.muted),
        ],
        cursor.is_some(),
    );
    if title == TITLES[0] {
        let legend = [
            ("█ decided  ", colours.good),
            ("▒ open, with a fix  ", colours.accent),
            ("░ open", colours.muted),
        ];
        block = block.title(
            padded(legend.map(|(words, colour)| span(words, colour)).to_vec()).right_aligned(),
        );
    }
    let inner = block.inner(area);
    let (width, height) = (
        usize::from(inner.width),
        usize::from(inner.height).saturating_sub(1),
    );
    let name_width = (width / 4).min(32);
    let bar_width = width.saturating_sub(name_width + FIGURES + 3);
    let most = bars.first().map_or(1, |bar| bar.figures.total);
    let columns = |cells: [String; 4]| {
        format!(
            "{:>8}{:>9}{:>9}{:>9}",
            cells[0], cells[1], cells[2], cells[3]
        )
    };
    let heads = span(
        columns(["findings", "fixable", "verified", "decided"].map(String::from)),
        colours.muted,
    );
    let rows = bars
        .iter()
        .enumerate()
        .skip(cursor.map_or(0, |row| (row + 1).saturating_sub(height)))
        .take(height)
        .map(|(row, Bar { name, figures, .. })| {
            let cells = |findings: usize| (findings * bar_width).div_ceil(most);
            let (all, decided) = (cells(figures.total), cells(figures.decided));
            let fixable = cells(figures.decided + figures.waiting);
            let name = span(
                if name.ends_with('/') {
                    tail(name, name_width)
                } else {
                    head(name, name_width)
                },
                colours.text,
            );
            let gap = span(
                " ".repeat(name_width + 1 - name.width().min(name_width)),
                colours.text,
            );
            let bar = [
                span("█".repeat(decided), colours.good),
                span("▒".repeat(fixable - decided), colours.accent),
                span("░".repeat(all - fixable), colours.muted),
            ];
            let figures = columns(
                [
                    figures.total,
                    figures.fixable,
                    figures.verified,
                    figures.decided,
                ]
                .map(|figure| figure.to_string()),
            );
            list_row(
                state,
                cursor == Some(row),
                [name, gap].into_iter().chain(bar).collect(),
                span(figures, colours.text),
                width,
            )
        });
    let lines: Vec<Line> = [list_row(state, false, Vec::new(), heads, width)]
        .into_iter()
        .chain(rows)
        .collect();
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

//! The help: every key, the signs in the queue, and the filters.

use ratatui::{style::Stylize, text::Line};

use super::widgets::span;
use crate::ui::tui::action::{BINDINGS, IN_REVIEWS};
use crate::ui::tui::state::State;

const SIGNS: [(&str, &str); 10] = [
    ("●", "Verified: the tools ran, and the finding is gone"),
    ("!", "Still present, regressed or suppressed"),
    ("?", "Unverified: the pane says why"),
    ("○", "Has a fix that is not verified yet"),
    ("·", "Has no fix yet"),
    ("✓ ✗", "Approved; rejected"),
    ("≈", "Went away with another approved edit"),
    ("» ⊘", "Skipped for later; suppressed on purpose"),
    ("◆ ▲", "Marked; unlike the other edits of its rule"),
    ("~", "From a report that no longer matches the file"),
];

const FILTERS: [(&str, &str); 7] = [
    (
        "word -word",
        "In any part of a finding; fuzzy if none has it",
    ),
    (
        "rule: tool:",
        "F401, a family such as UP, or a list: F401,E",
    ),
    ("path:", "A part of the path, or a glob"),
    ("verdict:", "verified, unverified, failed, none, ..."),
    ("score:", "8, >7, <=5"),
    ("fix:", "safe, unsafe, tool, model, any, none"),
    (
        "is: type:",
        "open, approved, rejected, skipped; security, ...",
    ),
];

pub fn lines(state: &State, width: usize) -> Vec<Line<'static>> {
    const COLUMN: usize = 66;
    let colours = state.theme.colours;
    let row = |keys: &str, help: &str| {
        Line::from(vec![
            span(format!("  {keys:13}"), colours.accent).bold(),
            span(format!("{help:51}"), colours.text),
        ])
    };
    let section = |name: &str, rows: Vec<Line<'static>>| {
        [Line::from(
            span(format!("{name:COLUMN$}"), colours.muted).bold(),
        )]
        .into_iter()
        .chain(rows)
        .chain([Line::from(" ".repeat(COLUMN))])
        .collect::<Vec<_>>()
    };
    let mut sections: Vec<_> = BINDINGS
        .iter()
        .filter(|(name, _)| *name != IN_REVIEWS || state.review.is_some())
        .map(|(name, all)| {
            section(
                name,
                all.iter()
                    .map(|b| row(&state.keys.label(b.action), b.help))
                    .collect(),
            )
        })
        .collect();
    sections.push(section(
        "Signs",
        SIGNS
            .iter()
            .map(|(sign, meaning)| row(sign, meaning))
            .collect(),
    ));
    sections.push(section(
        "Filters",
        FILTERS
            .iter()
            .map(|(field, values)| row(field, values))
            .collect(),
    ));
    if width < 2 * COLUMN {
        return sections.concat();
    }
    let right = sections.split_off(4).concat();
    let left = sections.concat();
    let rows = left.len().max(right.len());
    let [left, right] = [left, right].map(|side| {
        side.into_iter()
            .chain(std::iter::repeat(Line::from(" ".repeat(COLUMN))))
    });
    left.zip(right)
        .take(rows)
        .map(|(left, right)| left.spans.into_iter().chain(right.spans).collect())
        .collect()
}

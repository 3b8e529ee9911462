//! Draws the list of bundles, and one bundle's timeline and details.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Stylize,
    text::{Line, Span},
    widgets::{Padding, Paragraph},
};

use super::bundle::{OpenBundle, TABS};
use crate::domain::escalation::Stage;
use crate::domain::escalation::report::Delta;
use crate::infra::bundle::Bundle;
use crate::ui::tui::panes;
use crate::ui::tui::panes::widgets::{
    head, list_row, padded, pane, plain, span, text_pane, tone_colour, wrap,
};
use crate::ui::tui::state::{State, Tone};

fn areas(opened: &OpenBundle, area: Rect) -> [Rect; 2] {
    let rows = opened.bundle.run.stages.len() + usize::from(opened.recheck.is_some()) + 2;
    Layout::vertical([
        Constraint::Length((rows as u16).min(area.height / 2)),
        Constraint::Fill(1),
    ])
    .areas(area)
}

pub fn content_height(state: &State, opened: &OpenBundle) -> usize {
    let [_, content] = areas(opened, panes::layout(state).body);
    usize::from(content.height.saturating_sub(2))
}

pub fn draw(state: &State, opened: &OpenBundle, frame: &mut Frame, area: Rect) {
    let [top, rest] = areas(opened, area);
    timeline(state, opened, frame, top);
    let colours = state.theme.colours;
    let tab = |(tab, name): &(_, &str)| {
        if *tab == opened.tab {
            span(format!("[{name}]"), colours.accent).bold()
        } else {
            span(format!(" {name} "), colours.muted)
        }
    };
    let name = |stage: &Stage| format!("{} {}", stage.label, stage.actor());
    let span_of_stages = opened
        .compared()
        .into_iter()
        .chain(opened.selected())
        .map(name)
        .join(" → ");
    let block = pane(state, TABS.iter().map(tab).collect(), false)
        .title(padded(vec![span(span_of_stages, colours.muted)]).right_aligned());
    if !opened.view.lines.is_empty() {
        return panes::diff::draw_view(state, &opened.view, opened.scroll, block, frame, rest);
    }
    let mut block = block.padding(Padding::horizontal(1));
    let width = usize::from(block.inner(rest).width);
    let height = usize::from(block.inner(rest).height);
    let wrapped = |(tone, text): &(Tone, String)| {
        wrap(
            vec![plain(format!("{text}\n"), tone_colour(state, *tone))],
            width,
        )
    };
    let lines: Vec<Line> = opened
        .lines
        .iter()
        .skip(opened.scroll)
        .take(height + 1)
        .flat_map(wrapped)
        .collect();
    if lines.len() > height {
        block = block.title_bottom(
            padded(vec![span(
                state.keys.fill("↓ more ({scroll_down})"),
                colours.muted,
            )])
            .right_aligned(),
        );
    }
    frame.render_widget(Paragraph::new(lines).block(block), rest);
}

fn selectable(
    state: &State,
    spans: Vec<Span<'static>>,
    selected: bool,
    width: u16,
) -> Line<'static> {
    list_row(state, selected, spans, Span::default(), width.into())
}

/// `found` is `None` while the list is being read.
pub fn list(
    state: &State,
    found: Option<&[Arc<Bundle>]>,
    cursor: usize,
    frame: &mut Frame,
    area: Rect,
) {
    let colours = state.theme.colours;
    let height = usize::from(area.height.saturating_sub(2));
    let block = text_pane(state, "Quarantine", true);
    let bundles = found.unwrap_or_default();
    if bundles.is_empty() {
        let message = if found.is_some() {
            "No bundles. `fixdeck run` leaves one when it cannot finish."
        } else {
            "Reading"
        };
        return frame.render_widget(
            Paragraph::new(span(message, colours.muted)).block(block),
            area,
        );
    }
    let line = |(index, bundle): (usize, &Arc<Bundle>)| {
        let status = span(
            format!("{:9}", bundle.status()),
            if bundle.resolved {
                colours.good
            } else {
                colours.warning
            },
        );
        selectable(
            state,
            vec![
                status,
                span(format!("{}  ", bundle.name()), colours.text),
                span(bundle.brief(), colours.muted),
            ],
            index == cursor,
            area.width,
        )
    };
    let lines: Vec<Line> = bundles
        .iter()
        .enumerate()
        .skip((cursor + 1).saturating_sub(height))
        .take(height)
        .map(line)
        .collect();
    frame.render_widget(
        Paragraph::new(lines).block(block.padding(Padding::ZERO)),
        area,
    );
}

/// One row a stage, with a bar of its hard and its style issues.
fn timeline(state: &State, opened: &OpenBundle, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let run = &opened.bundle.run;
    let status = span(
        opened.bundle.status(),
        if opened.bundle.resolved {
            colours.good
        } else {
            colours.warning
        },
    )
    .bold();
    let legend = vec![
        span("█ hard ", colours.bad),
        span("▒ style ", colours.warning),
        span("★ best", colours.accent),
        span(
            if run.metadata.policy.strict {
                " · strict: style counts too"
            } else {
                ""
            },
            colours.muted,
        ),
    ];
    let block = pane(state, vec![span(run.name(), colours.text).bold()], true)
        .title(padded(vec![status]).right_aligned())
        .title_bottom(padded(legend).right_aligned());
    let most = run
        .stages
        .iter()
        .map(|stage| stage.report.summary.total_issues)
        .max()
        .unwrap_or(0)
        .max(1);
    let cells = usize::from(area.width / 5).clamp(4, 30);
    let line = |(index, stage): (usize, &Stage)| {
        let summary = &stage.report.summary;
        let hard = (summary.total_hard_errors * cells)
            .div_ceil(most)
            .min(cells);
        let style = (summary.style() * cells).div_ceil(most).min(cells - hard);
        let (verdict, tone) = match stage.attempt.as_ref().and_then(|attempt| attempt.delta) {
            _ if !stage.violations().is_empty() => ("not accepted", Tone::Bad),
            Some(Delta::Improved) => ("improved", Tone::Good),
            Some(Delta::Worse) => ("worse", Tone::Bad),
            Some(Delta::Same) => ("same", Tone::Muted),
            None => ("", Tone::Muted),
        };
        let spent = stage
            .attempt
            .as_ref()
            .filter(|attempt| attempt.usage.tokens() > 0)
            .map(|attempt| format!("{}, {:.0} s", attempt.usage.label(), attempt.seconds));
        let spans = vec![
            span(
                if opened.mark == Some(index) {
                    "◆"
                } else {
                    " "
                },
                colours.accent,
            ),
            span(
                format!("{:3}{:11}", stage.label, head(stage.actor(), 10)),
                colours.text,
            ),
            span("█".repeat(hard), colours.bad),
            span(
                format!("{:1$}", "▒".repeat(style), cells - hard + 1),
                colours.warning,
            ),
            span(format!("{:19}", summary.label()), colours.text),
            span(
                if run.best().is_some_and(|best| best.label == stage.label) {
                    "★ "
                } else {
                    "  "
                },
                colours.accent,
            ),
            span(format!("{verdict:13}"), tone_colour(state, tone)),
            span(
                spent.filter(|_| area.width >= 100).unwrap_or_default(),
                colours.muted,
            ),
        ];
        selectable(state, spans, index == opened.stage, area.width)
    };
    let height =
        usize::from(block.inner(area).height).saturating_sub(usize::from(opened.recheck.is_some()));
    let mut lines: Vec<Line> = run
        .stages
        .iter()
        .enumerate()
        .skip((opened.stage + 1).saturating_sub(height))
        .take(height)
        .map(line)
        .collect();
    lines.extend(opened.recheck.iter().map(|(tone, message)| {
        Line::from(span(
            format!("  Re-check: {message}"),
            tone_colour(state, *tone),
        ))
    }));
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

//! Whole pages of text: the help, a finding in full, the prompt, and the messages.

use ratatui::{Frame, layout::Rect, style::Stylize, text::Line, widgets::Paragraph};

use super::widgets::{bold, markdown, meter, padded, plain, span, spinner, text_pane, wrap};
use crate::domain::text::clip;
use crate::ui::tui::action::{BINDINGS, IN_REVIEWS};
use crate::ui::tui::state::{Page, State};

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

/// How many lines a page has, and how many are in view.
pub fn extent(state: &State, page: Page) -> (usize, usize) {
    let body = super::layout(state).body;
    (
        content(state, page, usize::from(body.width.saturating_sub(4)))
            .1
            .len(),
        usize::from(body.height.saturating_sub(2)),
    )
}

pub fn draw(state: &State, page: Page, scroll: usize, frame: &mut Frame, area: Rect) {
    let (title, lines) = content(state, page, usize::from(area.width.saturating_sub(4)));
    let height = usize::from(area.height.saturating_sub(2));
    let mut block = text_pane(state, title, true);
    if lines.len() > scroll + height {
        block = block.title_bottom(
            padded(vec![span(
                state.keys.fill("↓ more ({down})"),
                state.theme.colours.muted,
            )])
            .right_aligned(),
        );
    }
    frame.render_widget(
        Paragraph::new(
            lines
                .into_iter()
                .skip(scroll)
                .take(height)
                .collect::<Vec<_>>(),
        )
        .block(block),
        area,
    );
}

fn content(state: &State, page: Page, width: usize) -> (&'static str, Vec<Line<'static>>) {
    let colours = state.theme.colours;
    let text = |text: &str| wrap(vec![plain(text, colours.text)], width);
    match page {
        Page::Help => ("Help", help(state, width)),
        Page::Finding => (
            "Finding",
            state
                .queue
                .signal()
                .map(|signal| super::finding::in_full(state, signal, width))
                .unwrap_or_default(),
        ),
        Page::Messages => {
            let heading = |words: &str| Line::from(span(words, colours.accent).bold());
            let newest = &state.messages[state.messages.len().saturating_sub(200)..];
            let messages = if newest.is_empty() {
                "None.".to_owned()
            } else {
                newest.join("\n")
            };
            let log = state
                .page_text
                .iter()
                .flat_map(|log| log.lines())
                .flat_map(|line| {
                    wrap(
                        vec![plain(
                            clip(line.get(11..).unwrap_or(line), 400),
                            colours.muted,
                        )],
                        width,
                    )
                });
            let parts = [
                vec![heading("Warnings and errors")],
                text(&messages),
                vec![Line::default(), heading("What has been run, newest first")],
                log.collect(),
            ];
            ("Log", parts.concat())
        }
        Page::Explanation => (
            "The rule",
            state.page_text.as_ref().map_or_else(
                || text(spinner(state)),
                |words| markdown(state, words, width),
            ),
        ),
        Page::Answer => {
            let review = state.review.as_ref();
            let arriving = review
                .and_then(|review| review.stream.as_ref())
                .map(|(_, reply)| reply.parts().answer);
            let answer = state
                .page_text
                .clone()
                .unwrap_or_else(|| format!("{} {}", arriving.unwrap_or_default(), spinner(state)));
            let question = wrap(
                vec![bold(
                    review.map_or("", |review| &review.question),
                    colours.accent,
                )],
                width,
            );
            (
                "Answer",
                [
                    question,
                    vec![Line::default()],
                    markdown(state, &answer, width),
                ]
                .concat(),
            )
        }
        Page::LeftBehind => (
            "Approved edits that no longer fit their files",
            left_behind(state, width),
        ),
        Page::Stats => ("Unattended runs", stats(state, width)),
        Page::Prompt => {
            let of_edit = state
                .shown
                .edit
                .as_ref()
                .and_then(|edit| edit.plan.prompt.as_deref())
                .filter(|_| state.streaming().is_none());
            let latest = state
                .shown
                .signal
                .and_then(|id| state.work.prompts.get(&id))
                .map(|prompt| &**prompt);
            (
                "The prompt, as it was sent",
                text(
                    of_edit
                        .or(latest)
                        .unwrap_or("No prompt has been sent for this finding."),
                ),
            )
        }
    }
}

fn stats(state: &State, width: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let Some(stats) = state.stats.as_ref().filter(|stats| stats.runs > 0) else {
        return vec![Line::from(span(
            "No run has finished yet; `fixdeck run` starts one.",
            colours.muted,
        ))];
    };
    let mut lines = Vec::new();
    for (title, rows) in stats.tables() {
        let most = rows
            .iter()
            .map(|(_, size, _)| *size)
            .fold(f64::MIN_POSITIVE, f64::max);
        lines.push(Line::from(span(title, colours.accent).bold()));
        lines.extend(rows.into_iter().map(|(name, size, figure)| {
            let bar = meter(
                state,
                (size / most * 1000.0) as usize,
                1000,
                (width / 5).min(30),
            );
            [span(format!("  {name:22}"), colours.text)]
                .into_iter()
                .chain(bar)
                .chain([span(format!(" {figure}"), colours.muted)])
                .collect()
        }));
        lines.push(Line::default());
    }
    lines
}

fn help(state: &State, width: usize) -> Vec<Line<'static>> {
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
                    .map(|b| row(&state.keys.keys(b.action).join(" "), b.help))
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

fn left_behind(state: &State, width: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let opening = match state.notices.left_behind.len() {
        0 => "None.",
        _ => {
            "These are in no pull request. `fixdeck diff --left-behind` prints them, and each is carried across by itself once it fits again."
        }
    };
    let mut lines = wrap(vec![plain(opening, colours.muted)], width);
    for entry in &state.notices.left_behind {
        let reason = format!(": {}", entry.reason.as_deref().unwrap_or_default());
        lines.push(Line::default());
        lines.extend(wrap(
            vec![
                bold(&entry.label, colours.accent),
                plain(reason, colours.text),
            ],
            width,
        ));
        for line in entry
            .diff
            .lines()
            .skip_while(|line| line.starts_with("--- ") || line.starts_with("+++ "))
        {
            let colour = match line.bytes().next() {
                Some(b'+') => colours.good,
                Some(b'-') => colours.bad,
                _ => colours.muted,
            };
            lines.push(Line::from(span(line.replace('\t', "    "), colour)));
        }
    }
    lines
}

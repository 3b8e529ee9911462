//! Draws the preview: title, final check, description and combined diff.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Style, Stylize},
    text::Line,
    widgets::Paragraph,
};
use regex::regex;

use super::preview::{PreviewScreen, Push};
use crate::app::publish::gate::Culprit;
use crate::app::verify::final_check::{Cause, FinalCheck};
use crate::domain::backlog::Status;
use crate::domain::text::count;
use crate::domain::text::escape::one_line;
use crate::ui::tui::panes::widgets::{bold, pane, phase, plain, span, text_pane, wrap};
use crate::ui::tui::panes::{self, diff};
use crate::ui::tui::reviewing::Destination;
use crate::ui::tui::state::State;

const MAX_LINES: usize = 4;

/// The status, the description and the diff.
fn areas(state: &State, screen: &PreviewScreen, area: Rect) -> [Rect; 3] {
    use Constraint::{Fill, Length};
    let height = status(state, screen, usize::from(area.width.saturating_sub(4))).len() as u16 + 2;
    let [top, rest] = Layout::vertical([Length(height.min(area.height / 2)), Fill(1)]).areas(area);
    let [body, diff_area] = if area.width >= 116 {
        Layout::horizontal([Fill(2), Fill(3)]).areas(rest)
    } else if screen.in_body {
        Layout::vertical([Fill(1), Length(3)]).areas(rest)
    } else {
        Layout::vertical([Fill(1), Fill(2)]).areas(rest)
    };
    [top, body, diff_area]
}

/// How many lines the focused part has, and how many are in view.
pub fn extent(state: &State, screen: &PreviewScreen) -> (usize, usize) {
    let [_, body, diff_area] = areas(state, screen, panes::layout(state).body);
    let height = |area: Rect| usize::from(area.height.saturating_sub(2));
    if screen.in_body {
        (
            description(state, screen, body, usize::MAX).len(),
            height(body),
        )
    } else {
        (diff::rows(state, &screen.view), height(diff_area))
    }
}

pub fn draw(state: &State, preview: &PreviewScreen, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let [top, body, diff_area] = areas(state, preview, area);
    let title = match (&state.review, preview.destination) {
        (Some(review), Destination::Branch) => format!("Commit to {}", review.branch),
        _ => "Pull request".to_owned(),
    };
    let lines = status(state, preview, usize::from(area.width.saturating_sub(4)));
    frame.render_widget(
        Paragraph::new(lines).block(text_pane(state, &title, false)),
        top,
    );
    let lines = description(
        state,
        preview,
        body,
        preview.body_scroll + usize::from(body.height),
    );
    let lines: Vec<Line> = lines.into_iter().skip(preview.body_scroll).collect();
    frame.render_widget(
        Paragraph::new(lines).block(text_pane(state, "Description", preview.in_body)),
        body,
    );
    let size = preview.preview.as_ref().map(|p| {
        format!(
            " {}, {}",
            count(p.files.len(), "file"),
            count(p.commits.len(), "commit")
        )
    });
    let title = vec![
        span("Combined diff", colours.text).bold(),
        span(size.unwrap_or_default(), colours.muted),
    ];
    diff::draw_view(
        state,
        &preview.view,
        preview.diff_scroll,
        pane(state, title, !preview.in_body),
        frame,
        diff_area,
    );
}

fn status(state: &State, screen: &PreviewScreen, width: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let mut parts = Vec::new();
    if let Some(preview) = &screen.preview {
        parts.push(bold(format!("{}\n", preview.title), colours.text));
        parts.extend(
            preview
                .notes
                .iter()
                .chain(&preview.unpushed)
                .chain(&preview.leaving)
                .map(|note| plain(format!("▲ {note}\n"), colours.warning)),
        );
    }
    if let Some(checked) = &screen.checked {
        parts.extend(final_check(
            state,
            checked.check(),
            screen.culprits.as_deref(),
        ));
    }
    // A clean-up comes along unless it is rejected.
    let waiting = state
        .queue
        .follow_ups
        .iter()
        .map(|number| state.queue.all.entry(*number));
    let follow_ups = waiting
        .filter(|entry| entry.status == Status::Open && !entry.signal.is_clean_up())
        .count();
    parts.extend(match &screen.push {
        Push::Done(summary) => Some(bold(format!("✓ {summary}"), colours.good)),
        Push::Failed(cause) => Some(plain(format!("! {cause}"), colours.bad)),
        Push::Queued => Some(plain(
            format!("{}; pushing once it passes", phase(state)),
            colours.accent,
        )),
        _ if screen.push == Push::Running || screen.is_checking() => {
            Some(plain(phase(state), colours.accent))
        }
        _ => {
            if follow_ups > 0 {
                Some(plain(
                    format!(
                        "{} still open: f approves those that verify",
                        count(follow_ups, "follow-up")
                    ),
                    colours.warning,
                ))
            } else {
                None
            }
        }
    });
    wrap(parts, width)
}

/// The result, and then the edits at fault, or else the faults, or else the new findings.
fn final_check(
    state: &State,
    check: &FinalCheck,
    culprits: Option<&[Culprit]>,
) -> Vec<(String, Style)> {
    let colours = state.theme.colours;
    let (sign, colour) = if !check.faults.is_empty() {
        ("!", colours.bad)
    } else if check.new.is_empty() && !check.counts.is_empty() {
        ("●", colours.good)
    } else {
        ("▲", colours.warning)
    };
    let mut parts = vec![
        bold(format!("{sign} Final check: "), colour),
        plain(format!("{}\n", check.summary()), colours.text),
    ];
    let culprits = culprits.unwrap_or_default();
    let mut lines = Vec::new();
    for fault in check
        .faults
        .iter()
        .filter(|fault| culprits.is_empty() || fault.cause == Cause::Setup)
    {
        lines.push(fault.message.clone());
    }
    if !culprits.is_empty() {
        let edits = count(culprits.len(), "edit");
        parts.push(bold(
            format!("{edits} at fault; d leaves that out and checks the rest\n"),
            colour,
        ));
    }
    for culprit in culprits {
        lines.push(format!("{}: {}", culprit.edit.label(), culprit.reason));
    }
    if lines.is_empty() {
        lines.extend(
            check
                .new
                .iter()
                .map(|signal| format!("new: {}", signal.describe())),
        );
    }
    for line in lines.iter().take(MAX_LINES) {
        parts.push(plain(format!("{}\n", one_line(line)), colour));
    }
    if lines.len() > MAX_LINES {
        parts.push(plain(
            format!("and {} more, in the description\n", lines.len() - MAX_LINES),
            colour,
        ));
    }
    parts
}

/// The body's first lines, with the Markdown that is only noise here left out.
fn description(
    state: &State,
    screen: &PreviewScreen,
    area: Rect,
    most: usize,
) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let body = screen.preview.as_ref().map_or("", |preview| &preview.body);
    let lines = body
        .lines()
        .filter(|line| !regex!(r"^(<!--|\|---|</details>)").is_match(line))
        .take(most);
    let mut out: Vec<Line> = Vec::new();
    for line in lines {
        let heading = regex!(r"^(?:### |<details><summary>)([^<]*)")
            .captures(line)
            .map(|found| bold(&found[1], colours.accent));
        let line = if line.starts_with('|') {
            line.trim_matches(['|', ' ']).replace(" | ", " · ")
        } else {
            line.to_owned()
        };
        let parts = line.split('`').enumerate().map(|(nth, part)| {
            if nth % 2 == 1 {
                plain(part, colours.text)
            } else {
                plain(part.replace('*', ""), colours.muted)
            }
        });
        match wrap(
            heading.map_or_else(|| parts.collect(), |heading| vec![heading]),
            usize::from(area.width.saturating_sub(4)),
        ) {
            wrapped if !wrapped.is_empty() => out.extend(wrapped),
            _ if area.height > 12 => out.push(Line::default()),
            _ => {}
        }
    }
    out
}

//! The pull request before it is pushed: title, final check, description and combined diff.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::Stylize,
    text::Line,
    widgets::Paragraph,
};

use super::parts::{bold, pane, phase, plain, span, text_pane, wrap};
use crate::{
    text::{count, regex},
    tui::{
        reviewing::Destination,
        state::{Mode, PreviewPane, Push, State},
    },
};

/// The status, the description and the diff.
fn areas(state: &State, pane: &PreviewPane, area: Rect) -> [Rect; 3] {
    use Constraint::{Fill, Length};
    let height = status(state, pane, usize::from(area.width.saturating_sub(4))).len() as u16 + 2;
    let [top, rest] = Layout::vertical([Length(height.min(area.height / 2)), Fill(1)]).areas(area);
    let [body, diff] = match (area.width >= 116, pane.in_body) {
        (true, _) => Layout::horizontal([Fill(2), Fill(3)]).areas(rest),
        (false, true) => Layout::vertical([Fill(1), Length(3)]).areas(rest),
        (false, false) => Layout::vertical([Fill(1), Fill(2)]).areas(rest),
    };
    [top, body, diff]
}

/// How many lines the focused part has, and how many are in view.
pub fn extent(state: &State) -> (usize, usize) {
    let Mode::Preview(pane) = &state.mode else {
        return (0, 0);
    };
    let [_, body, diff] = areas(state, pane, super::layout(state.size).body);
    match pane.in_body {
        true => (
            description(state, pane, body, usize::MAX).len(),
            usize::from(body.height.saturating_sub(2)),
        ),
        false => (
            super::diff::rows(state, &pane.sheet),
            usize::from(diff.height.saturating_sub(2)),
        ),
    }
}

pub fn draw(state: &State, preview: &PreviewPane, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let [top, body, diff] = areas(state, preview, area);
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
        preview.scroll[1] + usize::from(body.height),
    );
    let lines: Vec<Line> = lines.into_iter().skip(preview.scroll[1]).collect();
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
    super::diff::sheet(
        state,
        &preview.sheet,
        preview.scroll[0],
        pane(state, title, !preview.in_body),
        frame,
        diff,
    );
}

fn status(state: &State, pane: &PreviewPane, width: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let mut parts = Vec::new();
    if let Some(preview) = &pane.preview {
        parts.push(bold(format!("{}\n", preview.title), colours.text));
        parts.extend(
            preview
                .notes
                .iter()
                .chain(&preview.unpushed)
                .map(|note| plain(format!("▲ {note}\n"), colours.warning)),
        );
    }
    if let Some(checked) = &pane.checked {
        let (sign, colour) = match (
            &checked.objection,
            checked.check.new.is_empty() && !checked.check.counts.is_empty(),
        ) {
            (Some(_), _) => ("!", colours.bad),
            (None, true) => ("●", colours.good),
            (None, false) => ("▲", colours.warning),
        };
        parts.extend([
            bold(format!("{sign} Final check: "), colour),
            plain(format!("{}\n", checked.check.summary()), colours.text),
        ]);
        let first_new = checked
            .check
            .new
            .first()
            .map(|signal| format!("new: {}", signal.words()));
        parts.extend(
            checked
                .objection
                .clone()
                .or(first_new)
                .map(|cause| plain(format!("{cause}\n"), colour)),
        );
    }
    let queue = &state.queue;
    let follow_ups = queue
        .follow_ups
        .iter()
        .filter(|number| queue.all.entry(**number).status == crate::ledger::Status::Open)
        .count();
    parts.extend(match &pane.push {
        Push::Done(summary) => Some(bold(format!("✓ {summary}"), colours.good)),
        Push::Failed(cause) => Some(plain(format!("! {cause}"), colours.bad)),
        Push::Queued => Some(plain(
            format!("{}; pushing once it passes", phase(state)),
            colours.accent,
        )),
        _ if pane.push == Push::Running || pane.checked.is_none() => {
            Some(plain(phase(state), colours.accent))
        }
        _ => (follow_ups > 0).then(|| {
            plain(
                format!(
                    "{} still open: f approves those that verify",
                    count(follow_ups, "follow-up")
                ),
                colours.warning,
            )
        }),
    });
    wrap(parts, width)
}

/// The body's first lines, with the Markdown that is only noise here left out.
fn description(state: &State, pane: &PreviewPane, area: Rect, most: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let body = pane.preview.as_ref().map_or("", |preview| &preview.body);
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

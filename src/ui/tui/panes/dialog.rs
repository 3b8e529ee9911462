//! Questions, drawn over the panes.

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Style,
    widgets::{Clear, Padding, Paragraph},
};

use super::widgets::{bold, head, list_row, pane, phase, plain, span, text_pane, wrap};
use crate::domain::backlog::Status;
use crate::domain::review::command::Pipeline;
use crate::domain::text::count;
use crate::ui::tui::action::{self, Action};
use crate::ui::tui::state::{Asking, Confirm, Mode, State};

type Parts = Vec<(String, Style)>;

pub fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let choices = |all: &[(&str, &str)], between: &str| -> Parts {
        all.iter()
            .flat_map(|(key, word)| {
                [
                    bold(*key, colours.accent),
                    plain(format!(" {word}{between}"), colours.text),
                ]
            })
            .collect()
    };
    let question = |text: String, yes: &str| {
        [
            vec![plain(text + "\n\n", colours.text)],
            choices(&[("y", yes), ("Esc", "cancel")], "    "),
        ]
        .concat()
    };
    let (title, parts) = match &state.mode {
        Mode::Input(Asking::Command(matches, cursor), _) => {
            return palette(state, matches, *cursor, frame, area);
        }
        Mode::Deliver => {
            let (text, ways) = delivery(state);
            let ways: Vec<(&str, &str)> = ways
                .iter()
                .map(|(key, words)| (*key, words.as_str()))
                .collect();
            (
                "Deliver",
                [vec![plain(text, colours.text)], choices(&ways, "\n")].concat(),
            )
        }
        Mode::Confirm(Confirm::Approve(_, takes)) => {
            ("Approve all", question(takes.clone(), "approve"))
        }
        Mode::Confirm(Confirm::Reject(findings, _)) => (
            "Reject all",
            question(
                state
                    .keys
                    .fill(&format!("Reject {findings}? One {{undo}} takes it back.")),
                "reject",
            ),
        ),
        Mode::Confirm(Confirm::Ask { jobs, estimate }) => {
            let findings = count(jobs.iter().map(|job| job.signals.len()).sum(), "finding");
            let left = state
                .settings
                .token_cap
                .saturating_sub(state.usage.tokens());
            let text = format!(
                "Ask the model to fix {findings}?\n\nEstimate: {} in {}, before retries. The cap leaves {left} tokens.",
                estimate.label(),
                count(estimate.requests as usize, "request")
            );
            ("Ask for all", question(text, "ask"))
        }
        Mode::Conflict(_) => {
            let text = format!(
                "This edit overlaps the approved fix for {}.\n\n",
                super::widgets::blockers(state, 3)
            );
            let ways = [
                ("k", "keep the approved one, and reject this"),
                ("s", "swap: approve this, and reopen the other"),
                ("e", "edit by hand, on top of the approved one"),
                ("m", "make a new fix on top of the approved one"),
            ];
            (
                "Conflict",
                [vec![plain(text, colours.text)], choices(&ways, "\n")].concat(),
            )
        }
        Mode::Waiting { .. } => ("Working", vec![plain(phase(state), colours.accent)]),
        _ => return,
    };
    let width = area.width.saturating_sub(4).min(64);
    let lines = wrap(parts, usize::from(width.saturating_sub(6)));
    let place = area.centered(
        Constraint::Length(width),
        Constraint::Length(lines.len() as u16 + 4),
    );
    let block = text_pane(state, title, true)
        .padding(Padding::new(2, 2, 1, 1))
        .style(Style::new().bg(colours.bar));
    frame.render_widget(Clear, place);
    frame.render_widget(Paragraph::new(lines).block(block), place);
}

/// What would be posted, and the ways to deliver it.
fn delivery(state: &State) -> (String, Vec<(&'static str, String)>) {
    let Some(review) = &state.review else {
        return Default::default();
    };
    let approved: Vec<_> = review
        .notes
        .iter()
        .filter(|note| state.backlog.status(note.signal.id) == Status::Approved)
        .collect();
    let listed: String = approved
        .iter()
        .take(5)
        .map(|note| format!("  ✓ {}\n", head(note.title(), 50)))
        .collect();
    let more = approved
        .len()
        .checked_sub(5)
        .filter(|more| *more > 0)
        .map(|more| format!("  and {more} more\n"));
    let edits = count(state.backlog.approved_edits().count(), "edit");
    let mut ways = vec![("y", format!("post on {}, as one review", review.name))];
    if review
        .outcome
        .as_ref()
        .is_some_and(|outcome| matches!(outcome.pipeline, Pipeline::Describe | Pipeline::Labels))
    {
        ways[0].1 = format!("update {}", review.name);
    }
    if state.backlog.approved_edits().next().is_some() {
        ways.push((
            "c",
            format!("commit {edits} to {}", head(&review.branch, 30)),
        ));
        ways.push(("o", format!("open one pull request with {edits}")));
    }
    (
        format!("Approved:\n{listed}{}\n", more.unwrap_or_default()),
        ways,
    )
}

/// The commands that match, above the line where they are typed.
fn palette(state: &State, matches: &[Action], cursor: usize, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let height = (matches.len().clamp(1, 12) as u16 + 2).min(area.height);
    let place = Rect {
        y: area.bottom() - height,
        height,
        width: area.width.min(76),
        ..area
    };
    let block =
        pane(state, vec![span("Commands", colours.text)], true).style(Style::new().bg(colours.bar));
    let inner = block.inner(place);
    let rows = matches
        .iter()
        .enumerate()
        .skip((cursor + 1).saturating_sub(usize::from(inner.height)))
        .map(|(index, action)| {
            let help = action::all()
                .find(|(binding, _)| binding.action == *action)
                .map_or("", |(binding, _)| binding.help);
            list_row(
                state,
                index == cursor,
                vec![span(help, colours.text)],
                span(state.keys.keys(*action).join(" "), colours.accent),
                usize::from(inner.width),
            )
        });
    frame.render_widget(Clear, place);
    frame.render_widget(Paragraph::new(rows.collect::<Vec<_>>()).block(block), place);
}

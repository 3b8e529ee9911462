//! Questions, drawn over the panes.

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Style,
    widgets::{Clear, Padding, Paragraph},
};

use super::parts::{bold, phase, plain, text_pane, wrap};
use crate::{
    signal::SignalId,
    text::{count, some_of},
    tui::state::{Confirm, Mode, State},
    verdict::Verdict,
};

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
        Mode::Confirm(Confirm::Approve(signals)) => {
            ("Approve all", question(approval(state, signals), "approve"))
        }
        Mode::Confirm(Confirm::Reject(signals)) => (
            "Reject all",
            question(
                format!(
                    "Reject {}? One u takes it back.",
                    count(signals.len(), "open finding")
                ),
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
            let others = state
                .shown
                .blockers
                .iter()
                .map(|other| format!("{} at line {}", other.lead().rule, other.lead().line));
            let text = format!(
                "This edit overlaps the approved fix for {}.\n\n",
                some_of(others, 3)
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

fn approval(state: &State, signals: &[SignalId]) -> String {
    let mut counts = [0; 4];
    for id in signals {
        counts[match state
            .deck
            .current(*id)
            .map(|edit| state.deck.evidence.get(&edit.id))
        {
            Some(Some(evidence)) if evidence.verdict == Verdict::Verified => 0,
            Some(None) => 1,
            Some(Some(_)) => 2,
            None => 3,
        }] += 1;
    }
    let words = [
        "verified",
        "to be verified first",
        "not verified: left open",
        "with no fix: left open",
    ];
    let rows: String = counts
        .iter()
        .zip(words)
        .filter(|(n, _)| **n > 0)
        .map(|(n, words)| format!("{n:>6} {words}\n"))
        .collect();
    format!(
        "Approve the verified fixes for {}?\n\n{rows}\nTheir safe follow-ups come along. One u takes it all back.",
        count(signals.len(), "open finding")
    )
}

//! The finding pane: the rule, the verdict beside the score, and the plan.

use std::sync::Arc;

use ratatui::{
    Frame,
    layout::Rect,
    style::Stylize,
    text::Line,
    widgets::{Padding, Paragraph},
};

use super::queue::kind_colour;
use super::widgets::{bold, head, padded, pane, plain, span, spinner, verdict_style, wrap};
use crate::domain::backlog::Status;
use crate::domain::edit::{FileEdit, Source};
use crate::domain::review::NoteKind;
use crate::domain::signal::Signal;
use crate::domain::text::{count, list_some};
use crate::ui::tui::state::State;

type Paragraphs = Vec<Vec<(String, ratatui::style::Style)>>;

pub fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let Some(signal) = state.queue.signal() else {
        return match &state.review {
            Some(review) => super::review::overall(state, review, frame, area),
            None => super::heading::about(state, frame, area),
        };
    };
    let note = match &state.review {
        Some(review) if !signal.is_finding() => review.note(signal.id),
        _ => None,
    };
    let mut about = match note {
        Some(note) if note.kind == NoteKind::Summary => String::new(),
        Some(note) => format!(" {}", note.place()),
        None => format!(
            " {} · {} · {}",
            signal.tool,
            signal.kind.label(),
            signal.severity.label()
        ),
    };
    // A key issue has a title, and no label besides.
    let name = if *signal.rule == *signal.message {
        "key issue"
    } else {
        signal.short_rule()
    };
    let mut title = vec![span(name, kind_colour(state, signal.kind)).bold()];
    let mut room = usize::from(area.width).saturating_sub(name.len() + 4);
    if let Some(words) = signal.name_of_code().filter(|_| signal.is_finding()) {
        let words = span(head(&format!(" {words}"), room), colours.text);
        room = room.saturating_sub(words.width());
        title.push(words);
        about.insert_str(0, " ·");
    }
    // Parts that do not fit are left out whole.
    while about.chars().count() > room && note.is_none() {
        about.truncate(about.rfind(" ·").unwrap_or(0));
    }
    title.push(span(about, colours.muted));
    let mut block = pane(state, title, false).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    let width = usize::from(inner.width);
    let height = usize::from(inner.height);
    let (mut lines, mut cut) = body(state, signal, width);
    let room = height.saturating_sub(usize::from(signal.url.is_some()));
    cut |= lines.len() > room || signal.message.contains('\n');
    lines.resize(room, Line::default());
    lines.extend(signal.url.as_deref().map(|url| {
        Line::from(
            span(
                head(
                    if url.len() > width {
                        url.trim_start_matches("https://")
                    } else {
                        url
                    },
                    width,
                ),
                colours.muted,
            )
            .underlined(),
        )
    }));
    if cut {
        block = block.title_bottom(
            padded(vec![span(state.keys.fill("{open}: more"), colours.muted)]).right_aligned(),
        );
    }
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

/// The message and what is known of its fix, and whether the message is cut.
fn body(state: &State, signal: &Arc<Signal>, width: usize) -> (Vec<Line<'static>>, bool) {
    let message = signal.message.lines().next().unwrap_or_default();
    let mut lines = wrap(vec![bold(message, state.theme.colours.text)], width);
    let is_cut = lines.len() > 3;
    lines.truncate(3);
    for paragraph in assessment(state, signal) {
        lines.extend(wrap(paragraph, width));
    }
    (lines, is_cut)
}

/// A verdict that is on its way has its row kept free, so that the diff stays where it is.
pub(super) fn rows(state: &State, signal: &Arc<Signal>, width: usize) -> usize {
    let edit = state.diff_pane.edit.as_ref();
    let awaits_verdict = edit.is_some_and(|edit| !state.backlog.evidence.contains_key(&edit.id));
    body(state, signal, width).0.len()
        + usize::from(awaits_verdict)
        + usize::from(signal.url.is_some())
}

/// Everything about the selected finding, uncut.
pub fn in_full(state: &State, signal: &Arc<Signal>, width: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let about = format!(
        "{} {} · {} · {} · {}:{}",
        signal.tool,
        signal.named_rule(),
        signal.kind.label(),
        signal.severity.label(),
        signal.place(),
        signal.column
    );
    let mut paragraphs = vec![
        vec![plain(about, colours.muted)],
        vec![bold(&signal.message, colours.text)],
    ];
    paragraphs.extend(
        signal
            .url
            .as_deref()
            .map(|url| vec![plain(url, colours.accent)]),
    );
    paragraphs.extend(assessment(state, signal));
    let edit = state.diff_pane.edit.as_ref();
    if let Some(proof) = edit.and_then(|edit| state.backlog.evidence.get(&edit.id)?.proof) {
        let label = plain("Proof: ", colours.muted);
        paragraphs.push(vec![label, plain(proof.meaning(), colours.text)]);
    }
    if !signal.also().is_empty() {
        paragraphs.push(vec![plain(
            format!("Also reported by {}", list_some(signal.also(), 5)),
            colours.muted,
        )]);
    }
    paragraphs
        .into_iter()
        .flat_map(|parts| wrap(parts, width).into_iter().chain([Line::default()]))
        .collect()
}

fn assessment(state: &State, signal: &Arc<Signal>) -> Paragraphs {
    let colours = state.theme.colours;
    let mut out = Paragraphs::new();
    if let Some(cause) = state.work.broken.get(&signal.path) {
        out.push(vec![
            bold("The approved edits break this file: ", colours.bad),
            plain(cause, colours.text),
        ]);
    }
    if state.backlog.status(signal.id) == Status::FixedByOtherEdit {
        out.push(vec![
            bold("≈ Fixed along: ", colours.good),
            plain("it went away with another approved edit.", colours.text),
        ]);
        return out;
    }
    out.extend(state.backlog.decisions.reason(signal.id).map(|reason| {
        vec![
            bold("✗ Rejected: ", colours.muted),
            plain(reason, colours.text),
        ]
    }));
    let note = state
        .review
        .as_ref()
        .and_then(|review| review.note(signal.id));
    let words = note.filter(|note| note.kind != NoteKind::Summary && !note.body.is_empty());
    if state.diff_pane.edit.is_none()
        && let Some(note) = words
    {
        out.push(vec![plain(&note.body, colours.text)]);
    }
    let failure = state.work.failures.get(&signal.id);
    match (state.streaming(), &state.diff_pane.edit, signal.view_only()) {
        (Some(planning), ..) => {
            let model = state.settings.model.as_deref().unwrap_or_default();
            out.push(vec![plain(
                format!("{} Asking {model}", spinner(state)),
                colours.accent,
            )]);
            out.extend(planning.problem.iter().map(|problem| {
                vec![
                    bold("Trying again: ", colours.warning),
                    plain(problem, colours.text),
                ]
            }));
        }
        (_, Some(edit), _) => {
            out.extend(failure.map(|cause| {
                vec![
                    bold("No new edit: ", colours.warning),
                    plain(cause, colours.text),
                ]
            }));
            out.extend(of_edit(
                state,
                signal,
                edit,
                words.map(|note| note.body.as_str()),
            ));
        }
        (_, None, _) if note.is_some() && failure.is_none() => {
            let fix = if note.is_some_and(|note| note.kind == NoteKind::Summary) {
                ""
            } else {
                "; {ask} makes it a fix"
            };
            out.push(vec![plain(
                state.keys.fill(&format!(
                    "{{approve}} approves it; {{comment}} edits its words{fix}."
                )),
                colours.muted,
            )]);
        }
        (_, None, Some(cause)) => out.push(vec![
            bold("View only: ", colours.warning),
            plain(cause, colours.text),
        ]),
        (_, None, None) if let Some(reason) = state.work.declined.get(&signal.id) => {
            out.push(vec![
                bold("The model declines: ", colours.warning),
                plain(reason, colours.text),
            ]);
            let next = "{suppress} suppresses it with that reason; {ask} asks again.";
            out.push(vec![plain(state.keys.fill(next), colours.muted)]);
        }
        (_, None, None) => match failure.or(state.work.halted.as_ref()) {
            Some(cause) => out.push(vec![
                bold("No edit: ", colours.warning),
                plain(
                    format!(
                        "{cause}. {}",
                        state.keys.fill("{ask} asks again; {edit} edits by hand.")
                    ),
                    colours.text,
                ),
            ]),
            None => out.push(vec![plain(
                format!(
                    "{} has no fix for this. {}",
                    signal.tool,
                    state.keys.fill("{edit} edits by hand; {ask} asks a model.")
                ),
                colours.muted,
            )]),
        },
    }
    out
}

/// `comment` is what a review says with the edit.
fn of_edit(state: &State, signal: &Signal, edit: &FileEdit, comment: Option<&str>) -> Paragraphs {
    let backlog = &state.backlog;
    let colours = state.theme.colours;
    let evidence = backlog.evidence.get(&edit.id);
    let score = backlog.scores.get(&edit.id);
    let verdict = evidence.map_or_else(
        || {
            let words = match &state.running_tools[..] {
                [] => "verifying".to_owned(),
                tools => format!("to be verified once {} has ended", list_some(tools, 2)),
            };
            bold(format!("{} {words}", spinner(state)), colours.muted)
        },
        |evidence| {
            let (sign, colour) = verdict_style(state, evidence.verdict);
            let proof = evidence.proof.map(|proof| format!(" · {}", proof.label()));
            let verdict = evidence.verdict.label();
            bold(
                format!("{sign} {verdict}{}", proof.unwrap_or_default()),
                colour,
            )
        },
    );
    let scoring = state.work.planning.contains_key(&signal.id);
    let advice = match score.and_then(|score| score.value) {
        Some(value) => bold(
            format!("   score {value}/10"),
            if value < 5 {
                colours.warning
            } else {
                colours.text
            },
        ),
        None if scoring => plain("   score to come", colours.muted),
        None if edit.plan.source == Source::Model => plain("   unscored", colours.muted),
        None => plain("", colours.muted),
    };
    let mut out = vec![vec![verdict, advice]];
    out.extend(evidence.map(|evidence| {
        vec![plain(
            evidence.summary(),
            if evidence.reason.is_some() {
                colours.text
            } else {
                colours.muted
            },
        )]
    }));
    let caution = |text: String| vec![plain(format!("▲ {text}"), colours.warning)];
    if !state.diff_pane.blockers.is_empty() {
        out.push(caution(format!(
            "Overlaps the approved {}",
            super::widgets::blockers(state, 2)
        )));
    }
    let warnings = match evidence {
        Some(evidence) => evidence.all_warnings(edit),
        None => edit.plan.warnings.iter().collect(),
    };
    out.extend(warnings.into_iter().cloned().map(caution));
    let mut plan = vec![
        plain("Fix: ", colours.muted),
        plain(&edit.plan.summary, colours.text),
    ];
    if edit.targets.len() > 1 {
        plan.push(plain(
            format!(" (settles {})", count(edit.targets.len(), "finding")),
            colours.muted,
        ));
    }
    if !edit.basis.is_empty() {
        plan.push(plain(
            format!(" (on top of {})", count(edit.basis.len(), "approved edit")),
            colours.muted,
        ));
    }
    if edit.runs_last {
        plan.push(plain(" (runs last, after all other edits)", colours.muted));
    }
    if signal.is_finding() || edit.plan.summary != *signal.message {
        out.push(plan);
    }
    let all = &state.queue.all;
    if let Some(number) = state.queue.entry().and_then(|entry| entry.pattern)
        && state.review.is_none()
    {
        let pattern = &all.patterns[number as usize];
        if all.is_odd(number) {
            out.push(caution(format!(
                "Unlike the other {} of its rule",
                count(
                    all.rules[pattern.rule as usize].edits - pattern.count,
                    "edit"
                )
            )));
        } else if pattern.count > 1 {
            let alike = format!(
                " (one of {}; {})",
                pattern.count,
                state.keys.fill("{mark_alike} marks them")
            );
            out.push(vec![
                plain("Pattern: ", colours.muted),
                plain(pattern.wording.label(), colours.text),
                plain(alike, colours.muted),
            ]);
        }
    }
    let labelled = |label: &str, text: &str| {
        if text.is_empty() {
            return None;
        }
        Some(vec![plain(label, colours.muted), plain(text, colours.text)])
    };
    out.extend(labelled("Why: ", comment.unwrap_or(&edit.plan.reasoning)));
    out.extend(score.and_then(|score| labelled("Score: ", &score.reason)));
    out
}

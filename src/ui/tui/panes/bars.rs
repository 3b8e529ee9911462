//! The header, with the tally and the tokens, and the footer of keys.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::Block,
};

use super::widgets::{head, span, spinner, tail};
use crate::domain::backlog::Status;
use crate::domain::edit::ChangeKind;
use crate::domain::text::count;
use crate::domain::text::escape::one_line;
use crate::domain::triage::filter;
use crate::ui::tui::action::Action;
use crate::ui::tui::state::{Asking, Mode, Push, State, Tone};

pub fn header(state: &State, frame: &mut Frame, area: Rect) {
    let (colours, tally, settings) = (state.theme.colours, state.queue.tally(), &state.settings);
    let wide = area.width >= 116;
    let mut right: Vec<Span> = Vec::new();
    let mut add = |text: String, colour| right.push(span(format!("{text}  "), colour));
    if !state.work.broken.is_empty() {
        add(
            format!("{} broken", count(state.work.broken.len(), "file")),
            colours.bad,
        );
    }
    if !state.messages.is_empty() {
        add(
            if wide {
                state.keys.fill(&format!(
                    "{} ({{log}})",
                    count(state.messages.len(), "message")
                ))
            } else {
                state
                    .keys
                    .fill(&format!("{{log}}:{}", state.messages.len()))
            },
            colours.warning,
        );
    }
    if !matches!(state.mode, Mode::Loading(_)) {
        let word = |word| if wide { word } else { "" };
        if !state.queue.filter.is_empty() {
            add("filtered:".into(), colours.warning);
        }
        add(format!("{} open", tally.open), colours.text);
        // These are the pull request's counts, so no filter narrows them.
        let approved = |kind| state.backlog.decisions.tally.count(kind);
        if state.review.is_some() {
            add(
                format!("✓ {}{}", tally.fixed, word(" approved")),
                colours.good,
            );
        } else {
            let others = approved(ChangeKind::Suggestion) + approved(ChangeKind::Change);
            let label = if others > 0 { " approved" } else { " fixed" };
            add(
                format!("✓ {}{}", approved(ChangeKind::Fix) + others, word(label)),
                colours.good,
            );
        }
        if let suppressed @ 1.. = approved(ChangeKind::Suppression) {
            add(
                format!("⊘ {suppressed}{}", word(" suppressed")),
                colours.warning,
            );
        }
        add(
            format!("✗ {}{}", tally.rejected, word(" rejected")),
            colours.muted,
        );
    }
    match &settings.model {
        Some(model) if wide => add(
            format!("{} · {}", head(model, 24), state.usage.label()),
            colours.muted,
        ),
        Some(_) => add(state.usage.label(), colours.muted),
        None => add("no model".into(), colours.muted),
    }
    right.push(span(
        if state.is_busy() { spinner(state) } else { " " },
        colours.accent,
    ));
    let right = Line::from(right);
    let left = Line::from(vec![
        span(" fixdeck ", colours.background)
            .bg(colours.accent)
            .bold(),
        span(format!(" {}", settings.repository), colours.text).bold(),
        span(format!(" {}", settings.branch), colours.muted),
    ]);
    let [near, _, far, _] = Layout::horizontal([
        Constraint::Fill(1),
        Constraint::Length(1),
        Constraint::Length(right.width() as u16),
        Constraint::Length(1),
    ])
    .areas(area);
    frame.render_widget(Block::new().style(Style::new().bg(colours.bar)), area);
    frame.render_widget(left, near);
    frame.render_widget(right, far);
}

pub fn footer(state: &State, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    frame.render_widget(Block::new().style(Style::new().bg(colours.bar)), area);
    if let Mode::Input(asking, input) = &state.mode {
        let (label, aside) = match asking {
            Asking::Filter(Some(problem)) => ("Filter".to_owned(), span(problem, colours.warning)),
            Asking::Filter(None) => (
                "Filter".to_owned(),
                span(
                    if input.is_empty() { filter::FIELDS } else { "" },
                    colours.muted,
                ),
            ),
            Asking::Instruction => (
                "Instruction (optional; Enter asks)".to_owned(),
                Span::default(),
            ),
            Asking::TestCommand => (
                "Test command".to_owned(),
                span(
                    "Enter runs it with each check; empty for none ",
                    colours.muted,
                ),
            ),
            Asking::Reason(signals) => (
                format!("Reject {} because", count(signals.len(), "finding")),
                Span::default(),
            ),
            Asking::Question(None) => ("Ask about the change".to_owned(), Span::default()),
            Asking::Question(Some(on)) => (
                format!(
                    "Ask about {}:{}-{}",
                    tail(&on.path, 20),
                    on.lines.start(),
                    on.lines.end()
                ),
                Span::default(),
            ),
            Asking::Command(..) => ("Command".to_owned(), Span::default()),
        };
        let label = span(format!(" {label}: "), colours.accent).bold();
        let typed = input.lines().iter().map(String::len).sum::<usize>() + 2;
        let room = aside
            .width()
            .min(usize::from(area.width).saturating_sub(label.width() + typed));
        let [name, field, end] = Layout::horizontal([
            Constraint::Length(label.width() as u16),
            Constraint::Fill(1),
            Constraint::Length(room as u16),
        ])
        .areas(area);
        frame.render_widget(label, name);
        frame.render_widget(aside, end);
        return frame.render_widget(&**input, field);
    }
    let hint = |(key, word): (&str, &str)| {
        [
            span(format!(" {key}"), colours.accent).bold(),
            span(format!(" {word} "), colours.muted),
        ]
    };
    let last: Line = matches!(state.mode, Mode::Browse)
        .then(|| hint(state.keys.hint(Action::Help)))
        .into_iter()
        .flatten()
        .collect();
    let [main, end] =
        Layout::horizontal([Constraint::Fill(1), Constraint::Length(last.width() as u16)])
            .areas(area);
    frame.render_widget(last, end);
    if let Some((tone, text)) = &state.toast {
        let colour = match tone {
            Tone::Plain => colours.text,
            Tone::Good => colours.good,
            Tone::Warning => colours.warning,
        };
        frame.render_widget(Block::new().style(Style::new().bg(colours.bar)), area);
        let text = format!(
            " {}",
            head(&one_line(text), usize::from(area.width).saturating_sub(2))
        );
        return frame.render_widget(
            span(
                format!(
                    "{text:width$}",
                    width = if text.len() + 8 > usize::from(area.width) {
                        usize::from(area.width)
                    } else {
                        0
                    }
                ),
                colour,
            ),
            area,
        );
    }
    let mut room = usize::from(main.width);
    let fits = |spans: &[Span; 2]| {
        room.checked_sub(spans[0].width() + spans[1].width())
            .map(|left| room = left)
            .is_some()
    };
    frame.render_widget(
        hints(state)
            .into_iter()
            .map(hint)
            .take_while(fits)
            .flatten()
            .collect::<Line>(),
        main,
    );
}

/// The keys that do something now, the most useful first.
fn hints(state: &State) -> Vec<(&str, &'static str)> {
    use Action::*;
    let of = |action: Action| state.keys.hint(action);
    let back = [("Esc", "back"), of(Quit)];
    match state
        .inspector
        .as_ref()
        .filter(|_| !matches!(state.mode, Mode::Page { .. }))
        .map(|inspector| inspector.opened.is_some())
    {
        Some(true) => {
            return [("Tab", "view")]
                .into_iter()
                .chain([MarkStage, TakeEdits, Recheck, Resolve].map(of))
                .chain(back)
                .collect();
        }
        Some(false) => return [of(Open), of(Down)].into_iter().chain(back).collect(),
        None => {}
    }
    let actions: &[Action] = match &state.mode {
        Mode::Loading(_) => &[Quit],
        Mode::Editor(_) => return vec![("Ctrl+S", "save"), ("Esc", "cancel"), ("Ctrl+Z", "undo")],
        Mode::Confirm(_) => return vec![("y", "yes"), ("Esc", "no")],
        Mode::Conflict(_) | Mode::Waiting { .. } | Mode::Input(..) | Mode::Deliver => {
            return vec![("Esc", "cancel")];
        }
        Mode::Hunks(..) => {
            return vec![
                ("y n", "take or leave"),
                (of(Mark).0, "toggle"),
                of(Down),
                ("Enter", "approve the chosen"),
                ("Esc", "cancel"),
            ];
        }
        Mode::Overview(..) => {
            return vec![
                of(Down),
                ("Tab", "table"),
                ("Enter", "show these"),
                ("Esc", "back"),
            ];
        }
        Mode::Browse if state.queue.marked > 0 => &[
            ApproveAll,
            RejectAll,
            Skip,
            RejectWithReason,
            Mark,
            Cancel,
            VerifyAll,
            AskAll,
        ],
        Mode::Browse if state.review.is_some() && state.streaming().is_none() => {
            let deliver = (of(Preview).0, "deliver");
            let (first, rest): (&[Action], &[Action]) =
                match (state.in_diff, state.shown.signal, &state.shown.edit) {
                    (true, ..) => {
                        return vec![
                            of(Question),
                            (of(Mark).0, "select lines"),
                            of(Down),
                            of(SwitchPane),
                            of(Quit),
                        ];
                    }
                    (_, None, _) => (&[ApproveAll, NextOpen, Question], &[SwitchPane, Quit]),
                    (_, _, None) => (
                        &[Approve, Reject, Comment, Ask, Question],
                        &[SwitchPane, Quit, Undo],
                    ),
                    _ => (
                        &[Approve, Reject, Edit, Comment, Question],
                        &[SwitchPane, Quit, Undo, Ask],
                    ),
                };
            return first
                .iter()
                .copied()
                .map(of)
                .chain([deliver])
                .chain(rest.iter().copied().map(of))
                .collect();
        }
        Mode::Page { .. } => return vec![(of(Down).0, "scroll"), ("Esc", "back")],
        Mode::Preview(pane) => {
            let has_failed = pane
                .checked
                .as_ref()
                .is_some_and(|checked| !checked.passes());
            let mut hints = match pane.push {
                Push::Running => return Vec::new(),
                Push::Done(_) => vec![("q", "quit")],
                _ if pane.can_drop() => vec![("d", "leave those out"), ("!", "push anyway")],
                _ if has_failed => vec![("!", "push anyway")],
                _ => vec![("y", "push")],
            };
            hints.extend([
                ("Esc", "back"),
                (of(Down).0, "scroll"),
                ("Tab", "diff or description"),
            ]);
            return hints;
        }
        Mode::Browse => match (
            state.shown.signal.map(|id| state.backlog.status(id)),
            &state.shown.edit,
        ) {
            (None, _) => &[
                ApproveAll, RejectAll, NextOpen, Preview, Quit, Regroup, Overview, Filter, Undo,
                Open, VerifyAll, AskAll, Bundles, Palette,
            ],
            _ if state.streaming().is_some() => &[
                Cancel, NextOpen, Reject, Edit, ShowPrompt, Preview, Quit, Down, Undo,
            ],
            (Some(Status::Open), None) => &[
                Edit, Ask, Reject, NextOpen, Undo, Preview, Quit, Suppress, Skip, Filter, Regroup,
                Overview, Explain, Palette,
            ],
            (Some(Status::Open), Some(_)) => &[
                Approve, Reject, Edit, Ask, Undo, Preview, Quit, ApproveAll, NextOpen, Filter,
                Regroup, Overview, Mark, Palette,
            ],
            _ => &[
                NextOpen, Preview, Undo, Approve, Reject, Edit, Quit, Open, Filter,
            ],
        },
    };
    actions
        .iter()
        .copied()
        .map(of)
        .filter(|(key, _)| !key.is_empty())
        .collect()
}

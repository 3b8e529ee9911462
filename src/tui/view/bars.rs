//! The header, with the tally and the tokens, and the footer of keys.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::Block,
};

use super::parts::{head, span, spinner};
use crate::{
    ledger::Status,
    text::{count, escape::one_line},
    tui::{
        action::Action,
        state::{Mode, Push, State, Tone},
    },
};

pub fn header(state: &State, frame: &mut Frame, area: Rect) {
    let (colours, tally, settings) = (state.theme.colours, state.queue.tally, &state.settings);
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
                format!("{} (L)", count(state.messages.len(), "message"))
            } else {
                format!("L:{}", state.messages.len())
            },
            colours.warning,
        );
    }
    if !matches!(state.mode, Mode::Loading(_)) {
        let word = |word| if wide { word } else { "" };
        add(format!("{} open", tally.open()), colours.text);
        add(
            format!("✓ {}{}", tally.approved + tally.fixed_along, word(" fixed")),
            colours.good,
        );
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
    if let Mode::Filter(input) | Mode::Instruct(input) = &state.mode {
        let label = if matches!(state.mode, Mode::Filter(_)) {
            " Filter: "
        } else {
            " Instruction (optional; Enter asks): "
        };
        let [name, field] =
            Layout::horizontal([Constraint::Length(label.len() as u16), Constraint::Fill(1)])
                .areas(area);
        frame.render_widget(span(label, colours.accent).bold(), name);
        return frame.render_widget(&**input, field);
    }
    let hint = |(key, word): (&str, &str)| {
        [
            span(format!(" {key}"), colours.accent).bold(),
            span(format!(" {word} "), colours.muted),
        ]
    };
    let last: Line = matches!(state.mode, Mode::Browse)
        .then(|| hint(Action::Help.hint()))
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
fn hints(state: &State) -> Vec<(&'static str, &'static str)> {
    use Action::*;
    let back = [("Esc", "back"), Quit.hint()];
    match state
        .inspector
        .as_ref()
        .filter(|_| !matches!(state.mode, Mode::Page { .. }))
        .map(|inspector| inspector.opened.is_some())
    {
        Some(true) => {
            return [("Tab", "view")]
                .into_iter()
                .chain([MarkStage, TakeEdits, Recheck, Resolve].map(Action::hint))
                .chain(back)
                .collect();
        }
        Some(false) => return [Open.hint(), Down.hint()].into_iter().chain(back).collect(),
        None => {}
    }
    let actions: &[Action] = match &state.mode {
        Mode::Loading(_) => &[Quit],
        Mode::Editor(_) => return vec![("Ctrl+S", "save"), ("Esc", "cancel"), ("Ctrl+Z", "undo")],
        Mode::Confirm(_) => return vec![("y", "yes"), ("Esc", "no")],
        Mode::Conflict(_) | Mode::Waiting { .. } | Mode::Filter(_) | Mode::Instruct(_) => {
            return vec![("Esc", "cancel")];
        }
        Mode::Page { .. } => return vec![("j k", "scroll"), ("Esc", "back")],
        Mode::Preview(pane) => {
            let objection = pane
                .checked
                .as_ref()
                .is_some_and(|checked| checked.objection.is_some());
            let first = match pane.push {
                Push::Running => return Vec::new(),
                Push::Done(_) => ("q", "quit"),
                _ if objection => ("!", "push anyway"),
                _ => ("y", "push"),
            };
            return vec![
                first,
                ("Esc", "back"),
                ("j k", "scroll"),
                ("Tab", "diff or description"),
            ];
        }
        Mode::Browse => match (
            state.shown.signal.map(|id| state.deck.status(id)),
            &state.shown.edit,
        ) {
            (None, _) => &[
                ApproveAll, RejectAll, NextOpen, Preview, Quit, AskAll, Open, Filter, Undo,
                Bundles, Stats,
            ],
            _ if state.streaming().is_some() => &[
                Cancel, NextOpen, Reject, Edit, ShowPrompt, Preview, Quit, Down, Undo,
            ],
            (Some(Status::Open), None) => &[
                Edit, Ask, Reject, NextOpen, Undo, Preview, Quit, Down, Open, Filter,
            ],
            (Some(Status::Open), Some(_)) => &[
                Approve, Reject, Edit, Ask, Undo, Preview, Quit, ApproveAll, NextOpen, Open,
                Filter, SwitchPane,
            ],
            _ => &[
                NextOpen, Preview, Undo, Approve, Reject, Edit, Quit, Open, Filter,
            ],
        },
    };
    actions.iter().map(|action| action.hint()).collect()
}

//! What is shown in place of one finding, when the cursor is on a heading.

use std::collections::BTreeMap;

use ratatui::{Frame, layout::Rect, style::Stylize, text::Line, widgets::Paragraph};

use super::queue::kind_colour;
use super::widgets::{bold, head, meter, pane, plain, span, text_pane, wrap};

use crate::domain::signal::Kind;
use crate::domain::text::count;
use crate::domain::triage::index::Need;
use crate::ui::tui::queue::Label;
use crate::ui::tui::state::State;

/// The finding pane, when the cursor is on a heading.
pub fn about(state: &State, frame: &mut Frame, area: Rect) {
    let (title, lines) = lines(state, usize::from(area.width.saturating_sub(4)));
    let block = text_pane(state, &title, false);
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

/// That pane's title and text.
pub fn lines(state: &State, width: usize) -> (String, Vec<Line<'static>>) {
    let queue = &state.queue;
    let colours = state.theme.colours;
    let Some(heading) = queue.heading_here() else {
        return Default::default();
    };
    let all = &queue.all;
    let tally = heading.tally;
    let of_rule = |rule: u32| {
        let first = queue
            .under(heading)
            .first()
            .map_or(&all.rules[rule as usize].first, |number| {
                &all.entry(*number).signal
            });
        (
            format!("{} · {}", first.named_rule(), first.tool),
            first.message.lines().next().unwrap_or_default().to_owned(),
        )
    };
    let ours = |title: &str, about: &str| (title.to_owned(), state.keys.fill(about));
    let (title, about) = match heading.label {
        Label::FollowUps => ours(
            "Follow-ups",
            "Approved edits uncovered these. Each depends on the approvals under it.",
        ),
        Label::Rule(rule) | Label::Pattern(rule, _) => of_rule(rule),
        Label::Folder(path) => (
            "Folder".to_owned(),
            format!("{}/", all.paths[path as usize].0.folder()),
        ),
        Label::File(path) => ("File".to_owned(), all.paths[path as usize].0.to_string()),
        Label::All if tally.total > 0 => ours(
            "All findings",
            "Security first, then tests, types, lint, docstrings and format.",
        ),
        Label::All if queue.filter.is_empty() => ours(
            "All findings",
            "No findings: the tools have nothing to report.",
        ),
        Label::All if queue.filter == Need::Approval.filter() && state.is_busy() => ours(
            "Proven fixes",
            "The fixes are being verified. Those that are proven will be listed here.",
        ),
        Label::All => ours(
            "All findings",
            "Nothing matches the filter. {cancel} clears it.",
        ),
    };
    let mut parts = vec![bold(about, colours.text)];
    if let Label::Pattern(_, Some(pattern)) = heading.label {
        parts.extend([
            plain("\nPattern: ", colours.muted),
            plain(all.patterns[pattern as usize].wording.label(), colours.text),
        ]);
        if all.is_odd(pattern) {
            parts.push(plain(
                "\n▲ Unlike the other edits of its rule",
                colours.warning,
            ));
        }
    }
    let figures = format!(
        "\n\n{}: {} decided, {} with a fix from the tool.",
        count(tally.total, "finding"),
        tally.total - tally.open,
        tally.fixable
    );
    if tally.total > 0 {
        parts.push(plain(figures, colours.muted));
    }
    let unchecked = &state.notices.unchecked;
    if matches!(heading.label, Label::All) && !unchecked.is_empty() {
        let warning = format!("\n\n▲ No linter checked {}.", unchecked.join(", "));
        parts.push(plain(warning, colours.warning));
    }
    (title, wrap(parts, width))
}

/// The diff pane, when the cursor is on a heading: a pattern's examples, the first findings, or
/// from the top row the progress of each heading.
pub fn below(state: &State, frame: &mut Frame, area: Rect) {
    let queue = &state.queue;
    let colours = state.theme.colours;
    let Some(heading) = queue.heading_here() else {
        return;
    };
    let view = &state.diff_pane.view;
    if !view.files.is_empty() {
        let title = vec![
            span("Examples", colours.text).bold(),
            span(
                format!(" {} of {}", view.files.len(), heading.tally.total),
                colours.muted,
            ),
        ];
        return super::diff::draw_view(
            state,
            view,
            state.diff_pane.scroll,
            pane(state, title, state.in_diff),
            frame,
            area,
        );
    }
    let block = text_pane(
        state,
        if heading.depth > 0 {
            "Findings"
        } else {
            "Progress"
        },
        state.in_diff,
    );
    let inner = block.inner(area);
    let width = usize::from(inner.width);
    let height = usize::from(inner.height);
    let finding = |number: &u32| {
        let signal = &queue.all.entry(*number).signal;
        let message = head(
            signal.message.lines().next().unwrap_or_default(),
            width.saturating_sub(signal.place().len() + 2),
        );
        Line::from(vec![
            span(format!("{}  ", signal.place()), colours.muted),
            span(message, colours.text),
        ])
    };
    let mut kinds: BTreeMap<(Option<Kind>, &str), (usize, usize)> = BTreeMap::new();
    for under in queue
        .headings
        .iter()
        .filter(|under| heading.depth == 0 && under.depth == 1)
    {
        let key = match under.label {
            Label::Rule(rule) => {
                let kind = queue.all.rules[rule as usize].first.kind;
                (Some(kind), kind.label())
            }
            Label::FollowUps => (None, "follow-ups"),
            _ => (None, "all files"),
        };
        let (decided, total) = kinds.entry(key).or_default();
        *decided += under.tally.total - under.tally.open;
        *total += under.tally.total;
    }
    let progress = |((kind, name), (decided, total)): ((Option<Kind>, &str), (usize, usize))| {
        let name = span(
            format!("{name:12}"),
            kind_colour(state, kind.unwrap_or_default()),
        );
        let figures = span(format!("  {decided}/{total} decided"), colours.muted);
        [name]
            .into_iter()
            .chain(meter(
                state,
                decided,
                total,
                width.saturating_sub(36).min(50),
            ))
            .chain([figures])
            .collect()
    };
    let lines: Vec<Line> = match heading.depth {
        0 => kinds.into_iter().map(progress).collect(),
        _ => queue
            .under(heading)
            .iter()
            .take(height)
            .map(finding)
            .collect(),
    };
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

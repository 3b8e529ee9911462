//! Small pieces that the panes share. All outside text passes `span` or `wrap`, which make it safe.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Tag};
use ratatui::{
    Frame,
    layout::Rect,
    style::{Color, Style, Stylize},
    text::{Line, Span},
    widgets::{Block, BorderType, Clear, Padding, Paragraph},
};
use regex::regex;
use tui_textarea::TextArea;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::domain::text::escape::visible_char;
use crate::domain::verdict::Verdict;
use crate::ui::tui::action::Action;
use crate::ui::tui::state::{State, Tone};

pub fn span(text: impl AsRef<str>, colour: Color) -> Span<'static> {
    text.as_ref()
        .replace('\t', "    ")
        .chars()
        .map(visible_char)
        .collect::<String>()
        .fg(colour)
}

pub fn pane(state: &State, title: Vec<Span<'static>>, focused: bool) -> Block<'static> {
    let colours = state.theme.colours;
    let border = Style::new().fg(if focused {
        colours.accent
    } else {
        colours.border
    });
    Block::bordered()
        .border_type(if focused {
            BorderType::Thick
        } else {
            BorderType::Rounded
        })
        .border_style(border)
        .title(padded(title))
}

pub fn text_pane(state: &State, title: &str, focused: bool) -> Block<'static> {
    pane(
        state,
        vec![span(title, state.theme.colours.text).bold()],
        focused,
    )
    .padding(Padding::horizontal(1))
}

pub fn text_area(state: &State, input: &TextArea, block: Block, frame: &mut Frame, area: Rect) {
    let colours = state.theme.colours;
    let inner = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(
        block.style(Style::new().fg(colours.text).bg(colours.background)),
        area,
    );
    frame.render_widget(input, inner);
    // The text area draws what it holds, and outside text must not act on the terminal.
    for position in inner.positions() {
        let cell = &mut frame.buffer_mut()[position];
        if cell.symbol().chars().any(|c| visible_char(c) != c) {
            cell.set_char(cell.symbol().chars().next().map_or(' ', visible_char));
        }
    }
}

/// The rows of a list that are in view around its cursor. `row` is given an index and the width.
pub fn list(
    block: Block,
    (cursor, rows): (usize, usize),
    row: impl Fn(usize, usize) -> Line<'static>,
    frame: &mut Frame,
    area: Rect,
) {
    let inner = block.inner(area);
    let height = usize::from(inner.height);
    let top = cursor
        .saturating_sub(height / 2)
        .min(rows.saturating_sub(height));
    let lines: Vec<Line> = (top..rows)
        .take(height)
        .map(|index| row(index, usize::from(inner.width)))
        .collect();
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

/// A list's cursor after an action, which may be no moving one.
pub fn moved(state: &State, cursor: usize, action: Action, rows: usize) -> usize {
    let distance = action.distance(usize::from(state.size.height.saturating_sub(4)));
    cursor
        .saturating_add_signed(distance.unwrap_or(0))
        .min(rows.saturating_sub(1))
}

pub fn padded(spans: Vec<Span<'static>>) -> Line<'static> {
    [Span::raw(" ")]
        .into_iter()
        .chain(spans)
        .chain([Span::raw(" ")])
        .collect()
}

pub fn tone_colour(state: &State, tone: Tone) -> Color {
    let colours = state.theme.colours;
    match tone {
        Tone::Plain => colours.text,
        Tone::Muted => colours.muted,
        Tone::Good => colours.good,
        Tone::Warning => colours.warning,
        Tone::Bad => colours.bad,
    }
}

/// Moves the first line in view.
pub fn scrolled(scroll: usize, distance: isize, lines: usize, height: usize) -> usize {
    // Wrapped lines take more than a row, so the end may scroll up to the middle of the pane.
    scroll
        .saturating_add_signed(distance)
        .min(lines.saturating_sub(height / 2 + 1))
}

pub fn spinner(state: &State) -> &'static str {
    ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"][state.frame % 10]
}

/// The phase that the user waits for.
pub fn phase(state: &State) -> String {
    let progress = state
        .work
        .progress
        .map(|(done, all)| format!(" {done}/{all}"))
        .unwrap_or_default();
    format!("{} {}{progress}", spinner(state), state.work.phase)
}

/// A verdict's sign and colour. The sign differs too, so colour is never the only clue.
pub fn verdict_style(state: &State, verdict: Verdict) -> (&'static str, Color) {
    let colours = state.theme.colours;
    match verdict {
        Verdict::Verified => ("●", colours.good),
        Verdict::Unverified => ("?", colours.warning),
        _ => ("!", colours.bad),
    }
}

/// A bar of `width` cells, filled in proportion.
pub fn meter(state: &State, done: usize, all: usize, width: usize) -> [Span<'static>; 2] {
    let filled = (done * width).checked_div(all).unwrap_or(0).min(width);
    [
        span("━".repeat(filled), state.theme.colours.good),
        span("─".repeat(width - filled), state.theme.colours.border),
    ]
}

/// One row of a list: `left`, and `right` against the edge. The cursor's has a sign as well as a colour.
pub fn list_row(
    state: &State,
    selected: bool,
    mut left: Vec<Span<'static>>,
    right: Span<'static>,
    width: usize,
) -> Line<'static> {
    let colours = state.theme.colours;
    left.insert(0, span(if selected { "▌" } else { " " }, colours.accent));
    let used: usize = left.iter().chain([&right]).map(Span::width).sum();
    let line: Line = left
        .into_iter()
        .chain([
            Span::raw(" ".repeat(width.saturating_sub(used + 1))),
            right,
            Span::raw(" "),
        ])
        .collect();
    if selected {
        line.bg(colours.selection)
    } else {
        line
    }
}

/// The end of a text that fits, which for a path is the part that tells.
pub fn tail(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    format!(
        "…{}",
        text.unicode_truncate_start(width.saturating_sub(1)).0
    )
}

/// The start of a text that fits.
pub fn head(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    format!("{}…", text.unicode_truncate(width.saturating_sub(1)).0)
}

/// Breaks spans into lines of a width, between words where it can. `\n` starts a new line.
pub fn wrap(parts: Vec<(String, Style)>, width: usize) -> Vec<Line<'static>> {
    let width = width.max(1);
    let mut lines = Vec::new();
    let mut line = Vec::new();
    let mut used = 0;
    for (text, style) in parts {
        for word in text.split_inclusive([' ', '\n']) {
            let shown = span(word.trim_end_matches(['\n', '\r']), Color::Reset).content;
            let length = shown.trim_end().width();
            if used + length > width && length <= width {
                lines.push(Line::from(std::mem::take(&mut line)));
                used = 0;
            }
            let mut piece = String::new();
            for c in shown.chars() {
                if used + c.width().unwrap_or(0) > width && c != ' ' {
                    line.push(Span::styled(std::mem::take(&mut piece), style));
                    lines.push(Line::from(std::mem::take(&mut line)));
                    used = 0;
                }
                used += c.width().unwrap_or(0);
                piece.push(c);
            }
            line.push(Span::styled(piece, style));
            if word.ends_with('\n') {
                lines.push(Line::from(std::mem::take(&mut line)));
                used = 0;
            }
        }
    }
    if !line.is_empty() {
        lines.push(Line::from(line));
    }
    lines
}

pub fn plain(text: impl Into<String>, colour: Color) -> (String, Style) {
    (text.into(), Style::new().fg(colour))
}

pub fn bold(text: impl Into<String>, colour: Color) -> (String, Style) {
    (text.into(), Style::new().fg(colour).bold())
}

/// Markdown to read: headings stand out, code is set off, and the marks that are only noise go.
pub fn markdown(state: &State, text: &str, width: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let mut code_blocks = Vec::new();
    let mut headings = Vec::new();
    for (event, range) in pulldown_cmark::Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => code_blocks.push(range),
            Event::Start(Tag::Heading { .. }) => headings.push(range),
            _ => {}
        }
    }
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        let touches = |range: &Range<usize>| range.start < end && start < range.end;
        let in_code = code_blocks.iter().any(touches);
        let in_heading = headings.iter().any(touches);
        start = end;
        let line = format!("{}\n", line.trim_end_matches(['\n', '\r']));
        let bare = crate::domain::text::markdown::plain(&line);
        let part = if in_code && regex!(r"^\s*(```|~~~)").is_match(&line) {
            continue;
        } else if in_code {
            plain(format!("    {line}"), colours.muted)
        } else if in_heading {
            bold(bare, colours.accent)
        } else {
            plain(bare, colours.text)
        };
        lines.extend(wrap(vec![part], width));
    }
    lines
}

/// The approved edits that the one on screen overlaps.
pub fn blockers(state: &State, most: usize) -> String {
    let others = state.diff_pane.blockers.iter().map(|other| {
        format!(
            "{} at line {}",
            other.first_target().rule,
            other.first_target().line
        )
    });
    crate::domain::text::list_some(others, most)
}

/// The end of a reply that is arriving: as much as a pane of this size could show.
pub fn latest(text: &str, width: usize, height: usize) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(width * height))..]
}

//! Syntax colours for the lines of a view. It is slow, so it runs off the UI thread.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use ratatui::style::Color;
use regex::regex;
use syntect::{
    easy::HighlightLines,
    highlighting::{self, StyleModifier, ThemeItem},
    parsing::SyntaxSet,
};

use super::diff_view::{DiffView, Mark};
use super::theme::Theme;
use crate::domain::text::{RepoPath, Text};

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

const MAX_LINES: usize = 3000;
const MAX_LINE_LENGTH: usize = 2000;
/// How far above a hunk to look for a line where the grammar is surely at rest.
const LOOK_BACK: usize = 200;

pub type Colours = Vec<(Range<usize>, Color)>;

/// The colours of each line, in the view's order.
pub fn colours(view: &DiffView, theme: &Theme) -> Vec<Colours> {
    let painter = Painter::new(theme);
    let mut out = vec![Colours::new(); view.lines.len().min(MAX_LINES)];
    for (file, (path, before, after)) in view.files.iter().enumerate() {
        for (text, removed) in [(before, true), (after, false)] {
            let own = view
                .lines
                .iter()
                .take(MAX_LINES)
                .enumerate()
                .filter(|(_, line)| line.file == file && (line.mark == Mark::Removed) == removed);
            let wanted: Vec<(usize, usize)> = own
                .filter_map(|(row, line)| {
                    Some((row, if removed { line.old } else { line.new }? - 1))
                })
                .collect();
            let mut painted = painter.paint(path, text, wanted.iter().map(|(_, line)| *line));
            for (row, line) in wanted {
                out[row] = painted.remove(&line).unwrap_or_default();
            }
        }
    }
    out
}

/// syntect carries a colour as four bytes. Here the first is an index into the theme's colours.
struct Painter {
    theme: highlighting::Theme,
    colours: Vec<Color>,
}

impl Painter {
    fn new(theme: &Theme) -> Self {
        let index = |index: usize| {
            Some(highlighting::Color {
                r: index as u8,
                g: 0,
                b: 0,
                a: 255,
            })
        };
        let mut painter = Self {
            theme: highlighting::Theme::default(),
            colours: vec![theme.colours.text],
        };
        painter.theme.settings.foreground = index(0);
        for (scopes, colour) in theme.syntax.iter().take(255) {
            let style = StyleModifier {
                foreground: index(painter.colours.len()),
                ..StyleModifier::default()
            };
            painter
                .theme
                .scopes
                .extend(scopes.parse().ok().map(|scope| ThemeItem { scope, style }));
            painter.colours.push(colour.0);
        }
        painter
    }

    /// Paints the wanted lines, which are in order.
    fn paint(
        &self,
        path: &RepoPath,
        text: &Text,
        wanted: impl Iterator<Item = usize>,
    ) -> HashMap<usize, Colours> {
        let mut painted = HashMap::new();
        let Some(syntax) = SYNTAXES.find_syntax_by_extension(path.extension()) else {
            return painted;
        };
        let mut state: Option<(HighlightLines, usize)> = None;
        for line in wanted {
            if state
                .as_ref()
                .is_none_or(|(_, next)| line > next + LOOK_BACK)
            {
                let at_rest = |index: &usize| {
                    regex!(r"^\s{0,4}(async |pub |export )?(def|class|fn|impl|func|function) \w")
                        .is_match(&text.line(*index))
                };
                let start = (line.saturating_sub(LOOK_BACK)..=line)
                    .rev()
                    .find(at_rest)
                    .unwrap_or(if line < 5 * LOOK_BACK { 0 } else { line });
                state = Some((HighlightLines::new(syntax, &self.theme), start));
            }
            let Some((highlighter, next)) = &mut state else {
                continue;
            };
            for index in
                (*next..=line).filter(|index| text.content(*index).len() <= MAX_LINE_LENGTH)
            {
                let source = format!("{}\n", text.line(index));
                let mut at = 0;
                let parts = highlighter
                    .highlight_line(&source, &SYNTAXES)
                    .unwrap_or_default()
                    .into_iter()
                    .filter_map(|(style, part)| {
                        at += part.len();
                        Some((
                            at - part.len()..at,
                            *self.colours.get(usize::from(style.foreground.r))?,
                        ))
                    });
                painted.insert(index, parts.collect());
            }
            *next = line + 1;
        }
        painted
    }
}

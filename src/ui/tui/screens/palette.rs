//! Finds a command by some of its words.

use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::Span,
    widgets::{Clear, Paragraph},
};
use tui_textarea::TextArea;

use super::{Next, Press, Screen};
use crate::domain::text::escape::one_line;
use crate::domain::triage::filter::fuzzy;
use crate::ui::tui::action::{Action, BINDINGS, IN_BUNDLES, IN_REVIEWS};
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::Hint;
use crate::ui::tui::panes::widgets::{list_row, pane, span};
use crate::ui::tui::panes::{self, bars};
use crate::ui::tui::state::State;

pub struct PaletteScreen {
    input: TextArea<'static>,
    matches: Vec<Action>,
    cursor: usize,
}

impl PaletteScreen {
    pub fn open(state: &State) -> Next {
        let mut input = TextArea::default();
        input.set_cursor_line_style(Style::new());
        Next::push(Self {
            input,
            matches: matches(state, ""),
            cursor: 0,
        })
    }

    fn changed(&mut self, state: &State) {
        self.matches = matches(state, &self.input.lines().join(" "));
        self.cursor = 0;
    }
}

impl Screen for PaletteScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        panes::draw_all(state, frame);
        draw_matches(state, &self.matches, self.cursor, frame, area);
    }

    fn hints(&self, _state: &State) -> Vec<Hint> {
        Vec::new()
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        let rows = self.matches.len().max(1);
        match press.key {
            Key::Esc => return Next::Pop,
            Key::Enter => {
                let chosen = self.matches.get(self.cursor);
                return chosen.map_or(Next::Pop, |action| Next::PopAndAct(*action));
            }
            Key::Down | Key::Tab | Key::Ctrl('N') => self.cursor = (self.cursor + 1) % rows,
            Key::Up | Key::Ctrl('P') => self.cursor = (self.cursor + rows - 1) % rows,
            _ => {
                if self.input.input(press.event) {
                    self.changed(state);
                }
            }
        }
        Next::Stay
    }

    fn paste(&mut self, state: &mut State, text: &str) {
        self.input.insert_str(one_line(text));
        self.changed(state);
    }

    fn draw_footer(&self, state: &State, frame: &mut Frame, area: Rect) {
        bars::input(state, "Command", &self.input, Span::default(), frame, area);
    }

    fn shows_edit(&self) -> bool {
        true
    }
}

/// The commands that apply here, the best match first.
fn matches(state: &State, text: &str) -> Vec<Action> {
    let applies =
        |section: &str| section != IN_BUNDLES && (section != IN_REVIEWS || state.review.is_some());
    let bindings = BINDINGS
        .iter()
        .filter(|(section, _)| applies(section))
        .flat_map(|(_, bindings)| *bindings);
    let mut words: Vec<_> = text.split_whitespace().map(fuzzy).collect();
    let mut scored: Vec<(u32, Action)> = bindings
        .filter_map(|binding| {
            // A word of its name counts for more than one of its description.
            let score = |word: &mut dyn FnMut(&str) -> Option<u16>| {
                word(binding.name)
                    .map(|score| 2 * u32::from(score))
                    .or_else(|| word(binding.help).map(u32::from))
            };
            Some((
                words
                    .iter_mut()
                    .map(|word| score(word))
                    .sum::<Option<u32>>()?,
                binding.action,
            ))
        })
        .collect();
    scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    scored.into_iter().map(|(_, action)| action).collect()
}

/// The commands that match, above the line where they are typed.
fn draw_matches(state: &State, matches: &[Action], cursor: usize, frame: &mut Frame, area: Rect) {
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
            let help = action.binding().map_or("", |binding| binding.help);
            list_row(
                state,
                index == cursor,
                vec![span(help, colours.text)],
                span(state.keys.label(*action), colours.accent),
                usize::from(inner.width),
            )
        });
    frame.render_widget(Clear, place);
    frame.render_widget(Paragraph::new(rows.collect::<Vec<_>>()).block(block), place);
}

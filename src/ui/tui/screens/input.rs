//! One line of text, typed in the footer.

use ratatui::{Frame, layout::Rect, style::Style};
use tui_textarea::TextArea;

use super::page::PageScreen;
use super::{Next, Press, Screen};
use crate::domain::review::command::Selected;
use crate::domain::signal::SignalId;
use crate::domain::text::count;
use crate::domain::text::escape::one_line;
use crate::domain::triage::filter;
use crate::ui::tui::effect::Rescan;
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::Hint;
use crate::ui::tui::panes::widgets::{span, tail};
use crate::ui::tui::panes::{self, bars};
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::{browse, decide, review, schedule};

pub enum InputKind {
    /// With what is wrong with it, if something is.
    Filter(Option<String>),
    Instruction,
    TestCommand,
    Adopt,
    Reason(Vec<SignalId>),
    Question(Option<Selected>),
    /// In the diff of a review.
    Search,
}

pub struct InputScreen {
    kind: InputKind,
    input: TextArea<'static>,
}

impl InputScreen {
    pub fn open(kind: InputKind, text: &str) -> Next {
        let mut input = TextArea::default();
        input.insert_str(text);
        input.set_cursor_line_style(Style::new());
        Next::push(Self { kind, input })
    }

    pub fn for_test_command(state: &mut State) -> Next {
        if let Some(why) = state.settings.no_rescan {
            state.say(
                Tone::Plain,
                format!("{why}; pass --set verify.test_command=…"),
            );
            return Next::Stay;
        }
        let offered = state.notices.tests.as_ref().map(|tests| &tests.command);
        let line = offered.or(state.notices.test_command.as_ref());
        Self::open(InputKind::TestCommand, line.map_or("", String::as_str))
    }

    fn text(&self) -> String {
        self.input.lines().join(" ").trim().to_owned()
    }

    /// A filter or a search is applied as it is typed.
    fn changed(&mut self, state: &mut State) {
        if matches!(self.kind, InputKind::Filter(_)) {
            let applied = browse::rearrange(state, &self.text(), state.queue.grouping);
            self.kind = InputKind::Filter(applied.err());
        }
        if let (InputKind::Search, Some(review)) = (&self.kind, &mut state.review) {
            review.search = self.text().to_lowercase();
            review::find(state, 0);
        }
    }

    fn enter(&self, state: &mut State) -> Next {
        let text = self.text();
        match &self.kind {
            // The footer says what is wrong with it.
            InputKind::Filter(Some(_)) => return Next::Stay,
            InputKind::Filter(None) => {}
            InputKind::Search => review::find(state, 0),
            InputKind::Instruction => schedule::ask_again(state, &text),
            InputKind::TestCommand => browse::rescan(state, Rescan::TestCommand(text)),
            InputKind::Adopt if text.is_empty() => {}
            InputKind::Adopt => {
                let rules = text.split([',', ' ']).filter(|rule| !rule.is_empty());
                browse::rescan(state, Rescan::Adopt(rules.map(str::to_owned).collect()))
            }
            InputKind::Reason(signals) => decide::reject(state, signals, &text),
            InputKind::Question(_) if text.is_empty() => {}
            InputKind::Question(lines) => {
                return PageScreen::ask(state, text, lines.clone()).after_closing();
            }
        }
        Next::Pop
    }

    fn label(&self) -> String {
        match &self.kind {
            InputKind::Filter(_) => "Filter".to_owned(),
            InputKind::Search => "Search the diff".to_owned(),
            InputKind::Instruction => "Instruction (optional; Enter asks)".to_owned(),
            InputKind::TestCommand => "Test command".to_owned(),
            InputKind::Adopt => "Rules to adopt".to_owned(),
            InputKind::Reason(signals) => {
                format!("Reject {} because", count(signals.len(), "finding"))
            }
            InputKind::Question(None) => "Ask about the change".to_owned(),
            InputKind::Question(Some(Selected { path, lines })) => {
                let path = tail(path, 20);
                format!("Ask about {path}:{}-{}", lines.start(), lines.end())
            }
        }
    }
}

impl Screen for InputScreen {
    fn draw(&self, state: &State, frame: &mut Frame, _area: Rect) {
        panes::draw_all(state, frame);
    }

    fn hints(&self, _state: &State) -> Vec<Hint> {
        Vec::new()
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match press.key {
            Key::Esc => {
                if matches!(self.kind, InputKind::Filter(_)) {
                    browse::clear_filter(state);
                }
                if let (InputKind::Search, Some(review)) = (&self.kind, &mut state.review) {
                    review.search.clear();
                }
                Next::Pop
            }
            Key::Enter => self.enter(state),
            _ => {
                if self.input.input(press.event) {
                    self.changed(state);
                }
                Next::Stay
            }
        }
    }

    fn paste(&mut self, state: &mut State, text: &str) {
        self.input.insert_str(one_line(text));
        self.changed(state);
    }

    fn draw_footer(&self, state: &State, frame: &mut Frame, area: Rect) {
        let colours = state.theme.colours;
        let aside = match &self.kind {
            InputKind::Filter(Some(problem)) => span(problem, colours.warning),
            InputKind::Filter(None) if self.input.is_empty() => span(filter::FIELDS, colours.muted),
            InputKind::TestCommand => span(
                "Enter runs it with each check; empty for none ",
                colours.muted,
            ),
            InputKind::Adopt => span("such as UP032, B or clippy::unwrap_used ", colours.muted),
            _ => span("", colours.muted),
        };
        bars::input(state, &self.label(), &self.input, aside, frame, area);
    }

    fn shows_edit(&self) -> bool {
        true
    }

    fn pauses_lookahead(&self) -> bool {
        matches!(self.kind, InputKind::Filter(_))
    }
}

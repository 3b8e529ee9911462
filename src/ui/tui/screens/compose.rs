//! Writing a comment, a reply or a review's summary. Every key is stored, so a crash loses nothing.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    style::{Style, Stylize},
};
use tui_textarea::{CursorMove, TextArea, WrapMode};

use super::{Next, Press, Screen};
use crate::domain::review::conversation::Thread;
use crate::domain::review::drafts::Subject;
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::panes::widgets::{pane, span, tail, text_area};
use crate::ui::tui::panes::{self, threads};
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::review;

pub struct ComposeScreen {
    subject: Subject,
    /// What the draft said when this opened.
    before: String,
    input: TextArea<'static>,
}

impl ComposeScreen {
    pub fn open(state: &State, subject: Subject) -> Next {
        let before = state
            .review
            .as_ref()
            .map_or("", |review| review.drafts.body(&subject));
        let mut input = TextArea::new(before.lines().map(String::from).collect());
        input.set_wrap_mode(WrapMode::WordOrGlyph);
        input.set_cursor_line_style(Style::new());
        input.move_cursor(CursorMove::Bottom);
        input.move_cursor(CursorMove::End);
        Next::push(Self {
            before: before.to_owned(),
            subject,
            input,
        })
    }

    fn text(&self) -> String {
        self.input.lines().join("\n")
    }

    fn thread<'a>(&self, state: &'a State) -> Option<&'a Thread> {
        let mut threads = state.review.as_ref()?.threads.iter();
        threads.find(|thread| self.subject == Subject::Reply(thread.key()))
    }
}

impl Screen for ComposeScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let place = match self.thread(state) {
            Some(thread) => {
                let [above, below] =
                    Layout::vertical([Constraint::Fill(2), Constraint::Fill(1)]).areas(area);
                threads::draw_end(state, thread, frame, above);
                below
            }
            None => {
                panes::draw_all(state, frame);
                panes::layout(state).finding
            }
        };
        let title = match &self.subject {
            Subject::Summary => "Your summary".to_owned(),
            Subject::Reply(_) => "Your reply".to_owned(),
            Subject::Lines(lines) => {
                let room = usize::from(place.width).saturating_sub(22);
                format!("Your comment on {}", tail(&lines.place().to_string(), room))
            }
        };
        let block = pane(
            state,
            vec![span(title, state.theme.colours.warning).bold()],
            true,
        );
        text_area(state, &self.input, block, frame, place);
    }

    fn hints(&self, _state: &State) -> Vec<Hint> {
        vec![
            fixed("Ctrl+S", "keep as a draft (empty deletes it)"),
            fixed("Esc", "cancel"),
        ]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        let has_changed = match press.key {
            Key::Esc => {
                review::save_draft(state, &self.subject, &self.before);
                return Next::Pop;
            }
            Key::Ctrl('S') => {
                if !self.text().trim().is_empty() {
                    state.hint(Tone::Good, "Kept as a draft; {preview} submits your review");
                }
                return Next::Pop;
            }
            Key::Ctrl('Z') => self.input.undo(),
            _ => self.input.input(press.event),
        };
        if has_changed {
            review::save_draft(state, &self.subject, &self.text());
        }
        Next::Stay
    }

    fn paste(&mut self, state: &mut State, text: &str) {
        self.input
            .insert_str(text.replace("\r\n", "\n").replace('\r', "\n"));
        review::save_draft(state, &self.subject, &self.text());
    }

    fn takes_every_key(&self) -> bool {
        true
    }
}

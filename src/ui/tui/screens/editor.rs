//! Editing by hand, in the diff pane. Saved code is a new revision, which has to be verified again.

use ratatui::{
    Frame,
    buffer::Buffer,
    layout::{Margin, Rect},
    style::{Style, Stylize},
    widgets::Widget,
};
use tui_textarea::{CursorMove, TextArea, WrapMode};

use super::{Next, Press, Screen};
use crate::domain::backlog::Draft;
use crate::domain::review::Note;
use crate::domain::signal::SignalId;
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::panes;
use crate::ui::tui::panes::widgets::{pane, span, tail, text_area};
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::{decide, review};

enum Editing {
    Code(Draft),
    /// The text of a review's note.
    Comment(SignalId),
}

pub struct EditorScreen {
    what: Editing,
    input: TextArea<'static>,
}

impl EditorScreen {
    /// Starts from the edit on screen.
    pub fn on_selected(state: &mut State) -> Next {
        let draft = decide::draft(state);
        Self::on_draft(state, draft)
    }

    /// Starts from the approved edits, to resolve a conflict with them.
    pub fn on_approved(state: &mut State) -> Next {
        let draft = decide::editable(state).and_then(|signal| state.backlog.draft_on_top(&signal));
        Self::on_draft(state, draft)
    }

    pub fn on_comment(state: &State, note: &Note) -> Next {
        let lines = note.body.lines().map(String::from).collect();
        Self::open(state, Editing::Comment(note.signal.id), lines, 0)
    }

    fn on_draft(state: &State, draft: Option<Draft>) -> Next {
        let Some(draft) = draft else {
            return Next::Stay;
        };
        let lines = draft.text.all_lines();
        let line = draft.line;
        Self::open(state, Editing::Code(draft), lines, line)
    }

    fn open(state: &State, what: Editing, lines: Vec<String>, line: usize) -> Next {
        let colours = state.theme.colours;
        let tabs = lines.iter().any(|line| line.starts_with('\t'));
        let mut input = TextArea::new(lines);
        input.set_hard_tab_indent(tabs);
        match what {
            Editing::Code(_) => input.set_line_number_style(Style::new().fg(colours.muted)),
            Editing::Comment(_) => input.set_wrap_mode(WrapMode::WordOrGlyph),
        }
        input.set_cursor_line_style(Style::new().bg(colours.bar));
        input.set_selection_style(Style::new().bg(colours.selection));
        // The text area scrolls only when it is drawn, and only as far as its cursor needs.
        let area = panes::layout(state).diff.inner(Margin::new(1, 1));
        for line in [line + usize::from(area.height / 2), line] {
            input.move_cursor(CursorMove::Jump(u16::try_from(line).unwrap_or(u16::MAX), 0));
            Widget::render(&input, area, &mut Buffer::empty(area));
        }
        Next::push(Self { what, input })
    }

    fn save(&self, state: &mut State) -> Next {
        match &self.what {
            Editing::Comment(note) => {
                review::reword(state, *note, self.input.lines().join("\n").trim())
            }
            Editing::Code(draft) => match draft.text.with_lines(self.input.lines()) {
                Ok(text) => decide::save_draft(state, draft, &text),
                Err(cause) => {
                    state.say(Tone::Warning, format!("Not saved: {cause}"));
                    return Next::Stay;
                }
            },
        }
        Next::Pop
    }
}

impl Screen for EditorScreen {
    fn draw(&self, state: &State, frame: &mut Frame, _area: Rect) {
        let colours = state.theme.colours;
        let areas = panes::layout(state);
        panes::queue::draw(state, frame, areas.queue);
        panes::finding::draw(state, frame, areas.finding);
        let what = match &self.what {
            Editing::Code(draft) => draft.on.path.as_str(),
            Editing::Comment(_) => "the words to post",
        };
        let what = tail(what, usize::from(areas.diff.width).saturating_sub(14));
        let title = vec![
            span("Editing ", colours.warning).bold(),
            span(what, colours.text).bold(),
        ];
        let block = pane(state, title, true);
        text_area(state, &self.input, block, frame, areas.diff);
    }

    fn hints(&self, _state: &State) -> Vec<Hint> {
        vec![
            fixed("Ctrl+S", "save"),
            fixed("Esc", "cancel"),
            fixed("Ctrl+Z", "undo"),
        ]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match press.key {
            Key::Esc => return Next::Pop,
            Key::Ctrl('S') => return self.save(state),
            Key::Ctrl('Z') => self.input.undo(),
            _ => self.input.input(press.event),
        };
        Next::Stay
    }

    fn paste(&mut self, _state: &mut State, text: &str) {
        self.input
            .insert_str(text.replace("\r\n", "\n").replace('\r', "\n"));
    }

    fn takes_every_key(&self) -> bool {
        true
    }
}

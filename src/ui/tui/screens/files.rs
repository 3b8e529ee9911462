//! The changed files of a review, with what has been viewed.

use ratatui::{
    Frame,
    layout::{Position, Rect},
    style::Stylize,
    text::Line,
};

use super::{Next, Press, Screen};
use crate::domain::text::count;
use crate::ui::tui::action::Action;
use crate::ui::tui::diff_view::Mark;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::panes::widgets::{head, list, list_row, moved, pane, span, tail};
use crate::ui::tui::reviewing::Reviewing;
use crate::ui::tui::state::State;
use crate::ui::tui::state_changes::review;

pub struct FilesScreen {
    cursor: usize,
}

/// Those that are not in the diff come last.
fn rows(state: &State) -> usize {
    state
        .review
        .as_ref()
        .map_or(0, |review| review.view.files.len() + review.left_out.len())
}

impl FilesScreen {
    pub fn open(state: &State) -> Next {
        let line = state
            .review
            .as_ref()
            .and_then(|review| review.view.lines.get(review.cursor));
        Next::push(Self {
            cursor: line.map_or(0, |line| line.file),
        })
    }

    fn row(&self, state: &State, review: &Reviewing, file: usize, width: usize) -> Line<'static> {
        let colours = state.theme.colours;
        let Some((path, ..)) = review.view.files.get(file) else {
            let left_out = &review.left_out[file - review.view.files.len()];
            let name = span(
                format!(" – {}", tail(&left_out.path, width / 2)),
                colours.muted,
            );
            let reason = span(head(&left_out.reason, width / 3), colours.muted);
            return list_row(state, file == self.cursor, vec![name], reason, width);
        };
        let lines = &review.view.lines[review.start_of(file)..review.start_of(file + 1)];
        let [added, removed] = [Mark::Added, Mark::Removed]
            .map(|mark| lines.iter().filter(|line| line.mark == mark).count());
        let threads = review
            .threads
            .iter()
            .filter_map(|thread| thread.place.as_ref());
        let counts = [
            (
                review
                    .notes
                    .iter()
                    .filter(|note| note.path() == path)
                    .count(),
                "note",
            ),
            (
                threads.filter(|place| place.path == path.as_str()).count(),
                "thread",
            ),
            (
                review
                    .drafts
                    .on_lines()
                    .filter(|(lines, _)| lines.path == *path)
                    .count(),
                "draft",
            ),
        ];
        let mut about = String::new();
        for (number, noun) in counts.into_iter().filter(|(number, _)| *number > 0) {
            about += &format!("{}  ", count(number, noun));
        }
        about += &format!("+{added} -{removed}");
        let name = tail(path.as_str(), width.saturating_sub(about.len() + 7));
        let left = if review.is_viewed(file) {
            vec![span(" ✓ ", colours.good), span(name, colours.muted)]
        } else {
            vec![span(" · ", colours.muted), span(name, colours.text)]
        };
        list_row(
            state,
            file == self.cursor,
            left,
            span(about, colours.muted),
            width,
        )
    }
}

impl Screen for FilesScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let Some(review) = &state.review else {
            return;
        };
        let colours = state.theme.colours;
        let files = review.view.files.len();
        let viewed = (0..files).filter(|file| review.is_viewed(*file)).count();
        let title = vec![
            span("Files", colours.text).bold(),
            span(format!(" {viewed} of {files} viewed"), colours.muted),
        ];
        let row = |file, width| self.row(state, review, file, width);
        list(
            pane(state, title, true),
            (self.cursor, rows(state)),
            row,
            frame,
            area,
        );
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        vec![
            state.keys.hint_as(Action::Open, "go to it"),
            state.keys.hint_as(Action::Mark, "viewed"),
            state.keys.hint(Action::Down),
            fixed("Esc", "back"),
        ]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        let Some((review, action)) = state.review.as_ref().zip(press.action) else {
            return Next::Stay;
        };
        match action {
            Action::Cancel | Action::Quit | Action::Files => return Next::Pop,
            Action::Open if self.cursor < review.view.files.len() => {
                review::go_to(state, review.start_of(self.cursor));
                return Next::Pop;
            }
            Action::Mark | Action::Viewed => {
                review::set_viewed(state, self.cursor, !review.is_viewed(self.cursor));
                self.cursor = moved(state, self.cursor, Action::Down, rows(state));
            }
            _ => self.cursor = moved(state, self.cursor, action, rows(state)),
        }
        Next::Stay
    }

    fn wheel(&mut self, state: &mut State, turn: Action, _at: Position) {
        self.cursor = moved(state, self.cursor, turn, rows(state));
    }
}

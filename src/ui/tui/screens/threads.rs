//! The discussion of a pull request: its threads and the reviewer's drafts, to read and to answer.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Position, Rect},
    style::Stylize,
    text::Line,
    widgets::Paragraph,
};

use super::compose::ComposeScreen;
use super::{Next, Press, Screen, WHEEL_LINES};
use crate::domain::review::conversation::{Place, Thread};
use crate::domain::review::drafts::{Draft, Subject};
use crate::domain::text::clip;
use crate::domain::text::escape::one_line;
use crate::ui::tui::action::Action;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::panes::widgets::{
    head, list, list_row, moved, padded, pane, scrolled, span, tail, text_pane,
};
use crate::ui::tui::panes::{self, threads};
use crate::ui::tui::review_work::Request;
use crate::ui::tui::state::State;
use crate::ui::tui::state_changes::review;

pub struct ThreadsScreen {
    cursor: usize,
    scroll: usize,
}

enum Entry<'a> {
    Thread(&'a Thread),
    /// Any but a reply, which stands in its thread.
    Draft(&'a Draft),
}

fn entries(state: &State) -> Vec<Entry<'_>> {
    let Some(review) = &state.review else {
        return Vec::new();
    };
    let is_in_a_thread = |draft: &Draft| {
        review
            .threads
            .iter()
            .any(|thread| draft.subject == Subject::Reply(thread.key()))
    };
    let drafts = review
        .drafts
        .drafts
        .iter()
        .filter(|draft| !is_in_a_thread(draft));
    review
        .threads
        .iter()
        .map(Entry::Thread)
        .chain(drafts.map(Entry::Draft))
        .collect()
}

impl Entry<'_> {
    fn subject(&self) -> Subject {
        match self {
            Self::Thread(thread) => Subject::Reply(thread.key()),
            Self::Draft(draft) => draft.subject.clone(),
        }
    }

    fn place(&self) -> Option<Place> {
        match self {
            Self::Thread(thread) => thread.place.clone(),
            Self::Draft(Draft {
                subject: Subject::Lines(lines),
                ..
            }) => Some(lines.place()),
            Self::Draft(_) => None,
        }
    }

    fn row(&self, state: &State, selected: bool, width: usize) -> Line<'static> {
        let colours = state.theme.colours;
        let has_draft = state
            .review
            .as_ref()
            .is_some_and(|review| !review.drafts.body(&self.subject()).is_empty());
        let (mut sign, author, words) = match self {
            Self::Draft(draft) => ("✎", "you".to_owned(), draft.body.clone()),
            Self::Thread(thread) => {
                let first = thread.remarks.first().cloned().unwrap_or_default();
                (
                    if thread.resolved { "✓" } else { "◆" },
                    first.heading(),
                    first.words(),
                )
            }
        };
        if has_draft {
            sign = "✎";
        }
        let place = tail(
            &self
                .place()
                .map(|place| place.to_string())
                .unwrap_or_default(),
            width / 3,
        );
        let author = format!("{sign} {} ", head(&author, 32));
        let room = width.saturating_sub(author.chars().count() + place.chars().count() + 4);
        let left = vec![
            span(author, colours.accent),
            span(head(&one_line(&clip(&words, 400)), room), colours.text),
        ];
        list_row(state, selected, left, span(place, colours.muted), width)
    }

    /// The code that it is about, and then its words.
    fn lines(&self, state: &State, width: usize) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        if let Some((review, place)) = state.review.as_ref().zip(self.place())
            && let Some(row) = review.row_of(&place)
        {
            let first = row
                .saturating_sub(2)
                .max(review.start_of(review.view.lines[row].file) + 1);
            for line in review.view.lines.get(first..=row).unwrap_or_default() {
                let number = line.new.or(line.old).map(|number| number.to_string());
                let code = format!("{:>4}  {}", number.unwrap_or_default(), line.text);
                lines.push(Line::from(span(
                    head(&code, width),
                    state.theme.colours.muted,
                )));
            }
        }
        lines.extend(match self {
            Self::Thread(thread) => threads::lines(state, thread, width),
            Self::Draft(draft) => threads::draft_lines(state, &draft.body, width),
        });
        lines
    }
}

fn areas(state: &State, rows: usize) -> [Rect; 2] {
    let body = panes::layout(state).body;
    let height = (rows.clamp(1, 100) as u16 + 2).min(body.height * 2 / 5);
    Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(body)
}

impl ThreadsScreen {
    /// On the thread under the diff's cursor, if there is one.
    pub fn open(state: &mut State) -> Next {
        state.effects.push(Effect::Review(Request::ReadThreads));
        let is_here = |entry: &Entry| {
            let Some((review, place)) = state.review.as_ref().zip(entry.place()) else {
                return false;
            };
            review
                .view
                .lines
                .get(review.cursor)
                .is_some_and(|line| review.is_at(&place, line))
        };
        let cursor = entries(state).iter().position(is_here).unwrap_or(0);
        Next::push(Self { cursor, scroll: 0 })
    }

    fn scroll(&mut self, state: &State, distance: isize) {
        let all = entries(state);
        let [_, area] = areas(state, all.len());
        let width = usize::from(area.width.saturating_sub(4));
        let lines = all
            .get(self.cursor)
            .map_or(0, |entry| entry.lines(state, width).len());
        self.scroll = scrolled(self.scroll, distance, lines, usize::from(area.height));
    }
}

impl Screen for ThreadsScreen {
    fn draw(&self, state: &State, frame: &mut Frame, _area: Rect) {
        let colours = state.theme.colours;
        let all = entries(state);
        let cursor = self.cursor.min(all.len().saturating_sub(1));
        let [above, below] = areas(state, all.len());
        let block = pane(state, vec![span("Discussion", colours.text).bold()], true);
        let row = |index: usize, width| all[index].row(state, index == cursor, width);
        list(block, (cursor, all.len()), row, frame, above);
        let (title, lines) = match all.get(cursor) {
            None => ("Nobody has said anything yet".to_owned(), Vec::new()),
            Some(entry) => {
                let title = match entry {
                    Entry::Thread(thread) => format!("On {}", thread.title()),
                    Entry::Draft(_) => "Your draft".to_owned(),
                };
                (
                    title,
                    entry.lines(state, usize::from(below.width.saturating_sub(4))),
                )
            }
        };
        let mut block = text_pane(state, &title, false);
        if lines.len() > self.scroll + usize::from(block.inner(below).height) {
            let more = span(state.keys.fill("↓ more ({scroll_down})"), colours.muted);
            block = block.title_bottom(padded(vec![more]).right_aligned());
        }
        let in_view: Vec<Line> = lines.into_iter().skip(self.scroll).collect();
        frame.render_widget(Paragraph::new(in_view).block(block), below);
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        vec![
            state.keys.hint_as(Action::Comment, "reply or edit"),
            state.keys.hint_as(Action::Open, "go to its line"),
            state.keys.hint(Action::Down),
            state.keys.hint_as(Action::Preview, "deliver"),
            fixed("Esc", "back"),
        ]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        let all = entries(state);
        self.cursor = self.cursor.min(all.len().saturating_sub(1));
        let entry = all.get(self.cursor);
        match press.action {
            Some(Action::Cancel | Action::Quit | Action::Threads) => return Next::Pop,
            Some(Action::Preview) => return Next::PopAndAct(Action::Preview),
            Some(Action::Comment | Action::Edit) => {
                return ComposeScreen::open(state, entry.map_or(Subject::Summary, Entry::subject));
            }
            Some(Action::Open) => {
                let place = entry.and_then(Entry::place);
                if let Some(row) = state
                    .review
                    .as_ref()
                    .zip(place)
                    .and_then(|(review, place)| review.row_of(&place))
                {
                    review::go_to(state, row);
                    return Next::Pop;
                }
            }
            Some(action @ (Action::ScrollDown | Action::ScrollUp)) => {
                self.scroll(state, action.distance(0).unwrap_or(0))
            }
            Some(action) => {
                self.cursor = moved(state, self.cursor, action, all.len());
                self.scroll = 0;
            }
            None => {}
        }
        Next::Stay
    }

    fn wheel(&mut self, state: &mut State, turn: Action, _at: Position) {
        self.scroll(
            state,
            turn.distance(0).unwrap_or(0) * WHEEL_LINES.cast_signed(),
        );
    }
}

//! The overview: findings by type, rule and folder, as bars.

use ratatui::{
    Frame,
    layout::{Constraint, Layout, Position, Rect},
    style::Stylize,
    text::Line,
    widgets::Paragraph,
};

use super::{Next, Press, Received, Screen, WHEEL_LINES};
use crate::domain::baseline::BurnDown;
use crate::domain::triage::overview::{self, Bar, TITLES};
use crate::ui::tui::action::Action;
use crate::ui::tui::campaign_work::{Request, Update};
use crate::ui::tui::effect::Effect;
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::message::Message;
use crate::ui::tui::panes::burn_down;
use crate::ui::tui::panes::widgets::{head, list_row, padded, pane, span, tail};
use crate::ui::tui::state::State;
use crate::ui::tui::state_changes::browse;

const FIGURES: usize = 41;

pub struct OverviewScreen {
    tables: [Vec<Bar>; 3],
    /// The table under the cursor, and the row in it.
    table: usize,
    row: usize,
    /// The error says what is wrong with the baseline.
    burn_down: Result<Option<BurnDown>, String>,
}

impl OverviewScreen {
    pub fn open(state: &mut State) -> Next {
        state.effects.push(Effect::Campaign(Request::ReadBurnDown));
        let tables = overview::tables(&state.queue.all, &state.backlog, &state.queue.follow_ups);
        Next::push(Self {
            tables,
            table: 1,
            row: 0,
            burn_down: Ok(None),
        })
    }

    fn step(&mut self, state: &State, action: Action) {
        let distance = action.distance(usize::from(state.size.height / 2));
        let last = self.tables[self.table].len().saturating_sub(1);
        self.row = self
            .row
            .saturating_add_signed(distance.unwrap_or(0))
            .min(last);
    }

    fn switch_table(&mut self, forward_by: usize) {
        self.table = (self.table + forward_by) % self.tables.len();
        self.row = 0;
    }
}

impl Screen for OverviewScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        use Constraint::{Fill, Length};
        let tables = &self.tables;
        let area = burn_down::draw_above(state, &self.burn_down, frame, area);
        let [top, rest] = Layout::vertical([
            Length((tables[0].len() as u16 + 3).min(area.height / 3 + 1)),
            Fill(1),
        ])
        .areas(area);
        let [rules, folders] = if area.width >= 150 {
            Layout::horizontal([Fill(1); 2]).areas(rest)
        } else {
            Layout::vertical([
                Fill(1),
                Length((tables[2].len().min(99) as u16 + 3).min(rest.height / 2)),
            ])
            .areas(rest)
        };
        for (index, area) in [top, rules, folders].into_iter().enumerate() {
            let cursor = if self.table == index {
                Some(self.row)
            } else {
                None
            };
            table(state, TITLES[index], &tables[index], cursor, frame, area);
        }
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        vec![
            state.keys.hint(Action::Down),
            fixed("Tab", "table"),
            fixed("Enter", "show these"),
            fixed("Esc", "back"),
        ]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        if press.key == Key::Enter {
            let bar = self.tables[self.table].get(self.row);
            let filter = bar.map_or("", |bar| &bar.filter);
            if let Err(cause) = browse::rearrange(state, filter, state.queue.grouping) {
                state.warn(cause);
            }
            return Next::Pop;
        }
        match press.action {
            Some(Action::Cancel | Action::Quit | Action::Overview) => return Next::Pop,
            Some(Action::SwitchPane | Action::Unfold) => self.switch_table(1),
            Some(Action::Fold) => self.switch_table(self.tables.len() - 1),
            Some(action) => self.step(state, action),
            None => {}
        }
        Next::Stay
    }

    fn receive(&mut self, _state: &mut State, message: Message) -> Received {
        let Message::Campaign(Update::BurnDown(burn_down)) = message else {
            return Received::Passed(message);
        };
        self.burn_down = burn_down;
        Received::Taken(Next::Stay)
    }

    fn wheel(&mut self, state: &mut State, turn: Action, _at: Position) {
        for _ in 0..WHEEL_LINES {
            self.step(state, turn);
        }
    }
}

fn table(
    state: &State,
    title: &str,
    bars: &[Bar],
    cursor: Option<usize>,
    frame: &mut Frame,
    area: Rect,
) {
    let colours = state.theme.colours;
    let mut block = pane(
        state,
        vec![
            span(title, colours.text).bold(),
            span(format!(" {}", bars.len()), colours.muted),
        ],
        cursor.is_some(),
    );
    if title == TITLES[0] {
        let legend = [
            ("█ decided  ", colours.good),
            ("▒ open, with a fix  ", colours.accent),
            ("░ open", colours.muted),
        ];
        block = block.title(
            padded(legend.map(|(label, colour)| span(label, colour)).to_vec()).right_aligned(),
        );
    }
    let inner = block.inner(area);
    let width = usize::from(inner.width);
    let height = usize::from(inner.height).saturating_sub(1);
    let name_width = (width * 2 / 5).min(40);
    let bar_width = width.saturating_sub(name_width + FIGURES + 3);
    let most = bars.first().map_or(1, |bar| bar.figures.total);
    let columns = |cells: [String; 5]| {
        format!(
            "{:>8}{:>8}{:>9}{:>8}{:>8}",
            cells[0], cells[1], cells[2], cells[3], cells[4]
        )
    };
    let heads = span(
        columns(["findings", "fixable", "verified", "proven", "decided"].map(String::from)),
        colours.muted,
    );
    let rows = bars
        .iter()
        .enumerate()
        .skip(cursor.map_or(0, |row| (row + 1).saturating_sub(height)))
        .take(height)
        .map(|(row, Bar { name, figures, .. })| {
            let cells = |findings: usize| (findings * bar_width).div_ceil(most);
            let all = cells(figures.total);
            let decided = cells(figures.decided);
            let fixable = cells(figures.decided + figures.waiting);
            let name = span(
                if name.ends_with('/') {
                    tail(name, name_width)
                } else {
                    head(name, name_width)
                },
                colours.text,
            );
            let gap = span(
                " ".repeat(name_width + 1 - name.width().min(name_width)),
                colours.text,
            );
            let bar = [
                span("█".repeat(decided), colours.good),
                span("▒".repeat(fixable - decided), colours.accent),
                span("░".repeat(all - fixable), colours.muted),
            ];
            let figures = columns(
                [
                    figures.total,
                    figures.fixable,
                    figures.verified,
                    figures.proven,
                    figures.decided,
                ]
                .map(|figure| figure.to_string()),
            );
            list_row(
                state,
                cursor == Some(row),
                [name, gap].into_iter().chain(bar).collect(),
                span(figures, colours.text),
                width,
            )
        });
    let lines: Vec<Line> = [list_row(state, false, Vec::new(), heads, width)]
        .into_iter()
        .chain(rows)
        .collect();
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

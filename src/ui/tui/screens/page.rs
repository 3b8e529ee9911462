//! A whole page of text, which can only be scrolled.

use ratatui::{
    Frame,
    layout::{Position, Rect},
    style::Stylize,
    text::Line,
    widgets::Paragraph,
};

use super::{Next, Press, Received, Screen, WHEEL_LINES};
use crate::app::events::Event;
use crate::domain::escalation::stats::Stats;
use crate::domain::llm::reply::Reply;
use crate::domain::review::command::{Pipeline, PipelineRequest, Selected};
use crate::domain::text::clip;
use crate::ui::tui::action::Action;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::message::Message;
use crate::ui::tui::panes::widgets::{
    bold, markdown, meter, padded, plain, scrolled, span, spinner, tail, text_pane, wrap,
};
use crate::ui::tui::panes::{self, finding, help};
use crate::ui::tui::review_work::Request;
use crate::ui::tui::state::State;
use crate::ui::tui::state_changes::review;

/// `None` stands for content that has not come yet.
pub enum Page {
    Help,
    Finding,
    Prompt,
    LeftBehind,
    Log(Option<String>),
    Stats(Option<Box<Stats>>),
    Explanation(Option<String>),
    Answer {
        question: String,
        stream: Option<(usize, Reply)>,
        answer: Option<String>,
    },
}

pub struct PageScreen {
    page: Page,
    scroll: usize,
}

impl PageScreen {
    pub fn open(page: Page) -> Next {
        Next::push(Self { page, scroll: 0 })
    }

    /// Asks the model about the change under review, and shows the answer as it comes.
    pub fn ask(state: &mut State, question: String, selected: Option<Selected>) -> Next {
        state
            .effects
            .push(Effect::Review(Request::Question(PipelineRequest {
                question: question.clone(),
                selected,
                ..PipelineRequest::new(Pipeline::Ask)
            })));
        Self::open(Page::Answer {
            question,
            stream: None,
            answer: None,
        })
    }

    fn scroll(&mut self, state: &State, action: Action) {
        let area = panes::layout(state).body;
        let height = usize::from(area.height.saturating_sub(2));
        let lines = self.page.lines(state, area).len();
        let distance = action.distance(height).unwrap_or(0);
        self.scroll = scrolled(self.scroll, distance, lines, 2 * height.saturating_sub(1));
    }
}

impl Screen for PageScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let lines = self.page.lines(state, area);
        let height = usize::from(area.height.saturating_sub(2));
        let mut block = text_pane(state, self.page.title(), true);
        if lines.len() > self.scroll + height {
            let more = span(
                state.keys.fill("↓ more ({down})"),
                state.theme.colours.muted,
            );
            block = block.title_bottom(padded(vec![more]).right_aligned());
        }
        let in_view: Vec<Line> = lines.into_iter().skip(self.scroll).take(height).collect();
        frame.render_widget(Paragraph::new(in_view).block(block), area);
    }

    fn hints(&self, state: &State) -> Vec<Hint> {
        vec![
            state.keys.hint_as(Action::Down, "scroll"),
            fixed("Esc", "back"),
        ]
    }

    /// Any key that does not scroll closes it.
    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match press.action {
            Some(action) if action.distance(1).is_some() => {
                self.scroll(state, action);
                Next::Stay
            }
            _ => Next::Pop,
        }
    }

    fn wheel(&mut self, state: &mut State, turn: Action, _at: Position) {
        for _ in 0..WHEEL_LINES {
            self.scroll(state, turn);
        }
    }

    fn receive(&mut self, _state: &mut State, message: Message) -> Received {
        match (&mut self.page, message) {
            (Page::Log(own), Message::Log(text))
            | (Page::Explanation(own), Message::Explanation(text)) => *own = Some(text),
            (Page::Stats(own), Message::Stats(stats)) => *own = Some(stats),
            (Page::Answer { answer, .. }, Message::Answer(text)) => *answer = Some(text),
            (Page::Answer { stream, .. }, Message::Background(Event::Reply(nth, reply))) => {
                review::follow_stream(stream, nth, reply)
            }
            (_, other) => return Received::Passed(other),
        }
        Received::Taken(Next::Stay)
    }

    fn is_busy(&self) -> bool {
        matches!(
            self.page,
            Page::Explanation(None) | Page::Answer { answer: None, .. }
        )
    }
}

impl Page {
    fn title(&self) -> &'static str {
        match self {
            Self::Help => "Help",
            Self::Finding => "Finding",
            Self::Prompt => "The prompt, as it was sent",
            Self::LeftBehind => "Approved edits that no longer fit their files",
            Self::Log(_) => "Log",
            Self::Stats(_) => "Unattended runs",
            Self::Explanation(_) => "The rule",
            Self::Answer { .. } => "Answer",
        }
    }

    fn lines(&self, state: &State, area: Rect) -> Vec<Line<'static>> {
        let colours = state.theme.colours;
        let width = usize::from(area.width.saturating_sub(4));
        let text = |text: &str| wrap(vec![plain(text, colours.text)], width);
        match self {
            Self::Help => help::lines(state, width),
            Self::Finding => match state.queue.signal() {
                Some(signal) => finding::in_full(state, signal, width),
                None => Vec::new(),
            },
            Self::Prompt => {
                text(prompt(state).unwrap_or("No prompt has been sent for this finding."))
            }
            Self::LeftBehind => left_behind(state, width),
            Self::Log(log) => log_lines(state, log.as_deref().unwrap_or_default(), width),
            Self::Stats(Some(stats)) => stats_lines(state, stats, width),
            Self::Stats(None) => Vec::new(),
            Self::Explanation(Some(explanation)) => markdown(state, explanation, width),
            Self::Explanation(None) => text(spinner(state)),
            Self::Answer {
                question,
                stream,
                answer,
            } => {
                let answer = answer.clone().unwrap_or_else(|| {
                    let so_far = stream.as_ref().map(|(_, reply)| reply.parts().answer);
                    format!("{} {}", so_far.unwrap_or_default(), spinner(state))
                });
                let mut lines = wrap(vec![bold(question, colours.accent)], width);
                lines.push(Line::default());
                lines.extend(markdown(state, &answer, width));
                lines
            }
        }
    }
}

/// That of the edit on screen, or else the last one for the finding.
fn prompt(state: &State) -> Option<&str> {
    if state.streaming().is_none()
        && let Some(edit) = &state.diff_pane.edit
        && let Some(prompt) = edit.plan.prompt.as_deref()
    {
        return Some(prompt);
    }
    Some(state.work.prompts.get(&state.diff_pane.signal?)?)
}

fn log_lines(state: &State, log: &str, width: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let heading = |text: &str| Line::from(span(text, colours.accent).bold());
    let newest = &state.messages[state.messages.len().saturating_sub(200)..];
    let messages = if newest.is_empty() {
        "None.".to_owned()
    } else {
        newest.join("\n")
    };
    let mut lines = vec![heading("Warnings and errors")];
    lines.extend(wrap(vec![plain(messages, colours.text)], width));
    lines.push(Line::default());
    lines.push(heading("What has been run, newest first"));
    for line in log.lines() {
        let without_date = clip(line.get(11..).unwrap_or(line), 400);
        lines.extend(wrap(vec![plain(without_date, colours.muted)], width));
    }
    lines
}

fn stats_lines(state: &State, stats: &Stats, width: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    if stats.runs == 0 {
        return vec![Line::from(span(
            "No run has finished yet; `fixdeck run` starts one.",
            colours.muted,
        ))];
    }
    let mut lines = Vec::new();
    for (title, rows) in stats.tables() {
        let most = rows
            .iter()
            .map(|(_, size, _)| *size)
            .fold(f64::MIN_POSITIVE, f64::max);
        lines.push(Line::from(span(title, colours.accent).bold()));
        lines.extend(rows.into_iter().map(|(name, size, figure)| {
            let bar = meter(
                state,
                (size / most * 1000.0) as usize,
                1000,
                (width / 5).min(30),
            );
            [span(format!("  {:22}", tail(&name, 21)), colours.text)]
                .into_iter()
                .chain(bar)
                .chain([span(format!(" {figure}"), colours.muted)])
                .collect()
        }));
        lines.push(Line::default());
    }
    lines
}

fn left_behind(state: &State, width: usize) -> Vec<Line<'static>> {
    let colours = state.theme.colours;
    let opening = match state.notices.left_behind.len() {
        0 => "None.",
        _ => {
            "These are in no pull request. `fixdeck diff --left-behind` prints them, and each is \
             carried across by itself once it fits again."
        }
    };
    let mut lines = wrap(vec![plain(opening, colours.muted)], width);
    for entry in &state.notices.left_behind {
        let reason = format!(": {}", entry.reason.as_deref().unwrap_or_default());
        lines.push(Line::default());
        lines.extend(wrap(
            vec![
                bold(&entry.label, colours.accent),
                plain(reason, colours.text),
            ],
            width,
        ));
        for line in entry
            .diff
            .lines()
            .skip_while(|line| line.starts_with("--- ") || line.starts_with("+++ "))
        {
            let colour = match line.bytes().next() {
                Some(b'+') => colours.good,
                Some(b'-') => colours.bad,
                _ => colours.muted,
            };
            lines.push(Line::from(span(line.replace('\t', "    "), colour)));
        }
    }
    lines
}

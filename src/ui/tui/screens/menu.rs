//! A question with a key for each answer: on a rule, the baseline, or a smaller pull request.

use std::sync::Arc;

use ratatui::{Frame, layout::Rect};

use super::preview::PreviewScreen;
use super::round::RoundScreen;
use super::waiting::WaitingScreen;
use super::{Next, Press, Screen};
use crate::app::baseline::write::Mode;
use crate::app::publish::Share;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::split::By;
use crate::domain::text::count;
use crate::ui::tui::campaign_work::Request;
use crate::ui::tui::effect::Effect;
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::panes::dialog;
use crate::ui::tui::panes::widgets::tail;
use crate::ui::tui::reviewing::Destination;
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::bulk;

pub struct MenuScreen {
    title: &'static str,
    question: String,
    choices: Vec<(&'static str, String, Choice)>,
}

enum Choice {
    Suppress(Vec<SignalId>),
    TurnOff(Arc<Signal>, Reach),
    WriteBaseline(Mode),
    BaselineTheRest,
    Push(Share),
    Split(By),
}

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    File,
    Project,
}

/// The finding under the cursor, or the first under a heading.
fn pointed_at(state: &State) -> Option<Arc<Signal>> {
    let first = || Some(state.queue.chosen().first()?.signal.clone());
    state.queue.signal().cloned().or_else(first)
}

impl MenuScreen {
    /// Only something to read.
    pub fn notice(title: &'static str, text: String) -> Next {
        Next::push(Self {
            title,
            question: text,
            choices: Vec::new(),
        })
    }

    pub fn adopting(state: &State, said: String) -> Next {
        let next = "The queue now shows these, and any config edit. {approve_all} approves the fixes that \
                    verify. For the rest, {suppress} on a heading adds comments, and {baseline} puts it in the baseline.";
        Self::notice("Adopt", format!("{said}\n\n{}", state.keys.fill(next)))
    }

    pub fn suppress_all(state: &mut State) -> Next {
        let signals = bulk::open_ids(state);
        if signals.is_empty() {
            state.say(Tone::Plain, "Nothing is open under the cursor");
            return Next::Stay;
        }
        let question = format!(
            "Silence {} with the tools' own comments?\n\nEach comment is checked, and the pull \
             request calls it a suppression. One {{undo}} takes it all back.",
            count(signals.len(), "open finding")
        );
        Next::push(Self {
            title: "Suppress all",
            question: state.keys.fill(&question),
            choices: vec![("y", "suppress".to_owned(), Choice::Suppress(signals))],
        })
    }

    pub fn turn_off(state: &State) -> Next {
        let Some(signal) = pointed_at(state) else {
            return Next::Stay;
        };
        let file = format!("for {}", tail(signal.path.as_str(), 44));
        Next::push(Self {
            title: "Turn off",
            question: format!(
                "Turn off {} in {}? You decide on the config edit next.",
                signal.named_rule(),
                signal.tool
            ),
            choices: vec![
                ("f", file, Choice::TurnOff(signal.clone(), Reach::File)),
                (
                    "p",
                    "for the whole project".to_owned(),
                    Choice::TurnOff(signal, Reach::Project),
                ),
            ],
        })
    }

    pub fn baseline(state: &State) -> Next {
        let mut choices = vec![
            (
                "w",
                "write today's findings to it".to_owned(),
                Choice::WriteBaseline(Mode::Write),
            ),
            (
                "p",
                "prune it: only drop what has been fixed".to_owned(),
                Choice::WriteBaseline(Mode::Prune),
            ),
        ];
        if state.notices.is_adopting {
            let words = "add the rest of the adopted rules, as an edit".to_owned();
            choices.push(("a", words, Choice::BaselineTheRest));
        }
        Next::push(Self {
            title: "Baseline",
            question:
                "With fixdeck.baseline committed, a check counts only new findings. To write or \
                       prune it changes that file in your checkout."
                    .to_owned(),
            choices,
        })
    }

    pub fn split(state: &mut State) -> Next {
        if state.backlog.approved_edits().next().is_none() {
            state.hint(
                Tone::Plain,
                "Nothing is approved yet: {approve} approves the edit on screen",
            );
            return Next::Stay;
        }
        let mut choices = vec![
            ("r", "split by rule".to_owned(), Choice::Split(By::Rule)),
            ("f", "split by folder".to_owned(), Choice::Split(By::Folder)),
            (
                "o",
                "split by owner, as CODEOWNERS has them".to_owned(),
                Choice::Split(By::Owner),
            ),
        ];
        if let Some(signal) = pointed_at(state) {
            choices.push((
                "1",
                format!("only {}", signal.named_rule()),
                Choice::Push(Share::of_rule(&signal.rule)),
            ));
            let folder = signal.path.folder();
            let place = if folder.is_empty() {
                signal.path.as_str()
            } else {
                folder
            };
            choices.push((
                "2",
                format!("only {}", tail(place, 44)),
                Choice::Push(Share::of_path(place)),
            ));
        }
        Next::push(Self {
            title: "Smaller pull requests",
            question: "You see each before it is pushed, and the rest stays approved.".to_owned(),
            choices,
        })
    }
}

fn choose(state: &mut State, choice: Choice) -> Next {
    let backlog = || Box::new(state.backlog.clone());
    let (request, phase) = match choice {
        Choice::Push(share) => {
            return PreviewScreen::open_share(state, Destination::PullRequest, share);
        }
        Choice::Split(by) => return RoundScreen::open(state, by),
        Choice::Suppress(signals) => (Request::Suppress(backlog(), signals), "Suppressing"),
        Choice::TurnOff(signal, reach) => {
            let request = Request::TurnOff {
                backlog: backlog(),
                signal,
                only_its_file: reach == Reach::File,
            };
            (request, "Reading the config")
        }
        Choice::WriteBaseline(mode) => (Request::WriteBaseline(mode), "Writing the baseline"),
        Choice::BaselineTheRest => (Request::BaselineTheRest(backlog()), "Reading the baseline"),
    };
    Next::push(WaitingScreen::start(
        state,
        Effect::Campaign(request),
        phase,
    ))
}

impl Screen for MenuScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let mut keys: Vec<(&str, &str)> = self
            .choices
            .iter()
            .map(|(key, words, _)| (*key, &**words))
            .collect();
        if keys.is_empty() {
            keys.push(("Enter", "go on"));
        }
        let parts = dialog::choices(state, format!("{}\n\n", self.question), &keys, "\n");
        dialog::draw(state, self.title, parts, frame, area);
    }

    fn hints(&self, _state: &State) -> Vec<Hint> {
        vec![fixed(
            "Esc",
            if self.choices.is_empty() {
                "close"
            } else {
                "cancel"
            },
        )]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        let pressed = press.key.to_string();
        if let Some(index) = self.choices.iter().position(|(key, ..)| *key == pressed) {
            return choose(state, self.choices.remove(index).2).after_closing();
        }
        match press.key {
            Key::Esc | Key::Char('n' | 'q') => Next::Pop,
            Key::Enter if self.choices.is_empty() => Next::Pop,
            _ => Next::Stay,
        }
    }
}

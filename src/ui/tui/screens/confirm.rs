//! Asks before a step on many findings at once.

use ratatui::{Frame, layout::Rect};

use super::{Next, Press, Screen};
use crate::app::approve::Policy;
use crate::app::plan::PlanRequest;
use crate::domain::llm::usage::Usage;
use crate::domain::signal::SignalId;
use crate::domain::text::{count, list_some};
use crate::domain::triage::bulk::{Forecast, Outlook};
use crate::ui::tui::key::Key;
use crate::ui::tui::keymap::{Hint, fixed};
use crate::ui::tui::panes::dialog;
use crate::ui::tui::state::{State, Tone};
use crate::ui::tui::state_changes::{bulk, decide, review, schedule};

pub enum ConfirmScreen {
    Approve {
        signals: Vec<SignalId>,
        question: String,
    },
    ApproveProven {
        signals: Vec<SignalId>,
    },
    Reject {
        signals: Vec<SignalId>,
        question: String,
    },
    Ask {
        requests: Vec<PlanRequest>,
        estimate: Usage,
    },
}

impl ConfirmScreen {
    pub fn approve_all(state: &State) -> Next {
        Next::push(Self::Approve {
            signals: bulk::open_ids(state),
            question: approval_question(state),
        })
    }

    pub fn approve_proven(state: &mut State) -> Next {
        let signals = bulk::all_with_a_fix(state);
        if signals.is_empty() {
            state.say(Tone::Plain, "Nothing that is open has a fix");
            return Next::Stay;
        }
        Next::push(Self::ApproveProven { signals })
    }

    pub fn reject_all(state: &State) -> Next {
        let signals = bulk::open_ids(state);
        let findings = counted(state, signals.len());
        let question = state
            .keys
            .fill(&format!("Reject {findings}? One {{undo}} takes it back."));
        Next::push(Self::Reject { signals, question })
    }

    fn confirm(&mut self, state: &mut State) -> Next {
        match self {
            Self::Approve { signals, .. } if state.review.is_some() => {
                review::approve_all(state, signals)
            }
            Self::Approve { signals, .. } => {
                bulk::start(state, std::mem::take(signals), Some(Policy::Unwarned))
            }
            Self::ApproveProven { signals } => {
                bulk::start(state, std::mem::take(signals), Some(Policy::Proven))
            }
            Self::Reject { signals, .. } => decide::reject(state, signals, ""),
            Self::Ask { requests, .. } => schedule::start(state, std::mem::take(requests), false),
        }
        Next::Stay
    }
}

impl Screen for ConfirmScreen {
    fn draw(&self, state: &State, frame: &mut Frame, area: Rect) {
        let (title, question, yes) = match self {
            Self::Approve { question, .. } => ("Approve all", question.clone(), "approve"),
            Self::ApproveProven { signals } => (
                "Approve what is proven",
                proven_question(state, signals.len()),
                "approve",
            ),
            Self::Reject { question, .. } => ("Reject all", question.clone(), "reject"),
            Self::Ask { requests, estimate } => (
                "Ask for all",
                cost_question(state, requests, estimate),
                "ask",
            ),
        };
        let keys = [("y", yes), ("Esc", "cancel")];
        let parts = dialog::choices(state, question + "\n\n", &keys, "    ");
        dialog::draw(state, title, parts, frame, area);
    }

    fn hints(&self, _state: &State) -> Vec<Hint> {
        vec![fixed("y", "yes"), fixed("Esc", "no")]
    }

    fn key(&mut self, state: &mut State, press: Press) -> Next {
        match press.key {
            Key::Char('y' | 'Y') => self.confirm(state).after_closing(),
            Key::Esc | Key::Char('n' | 'q') => Next::Pop,
            _ => Next::Stay,
        }
    }
}

/// "3 open findings". Marked ones may lie outside the filter, so they are called marked.
fn counted(state: &State, findings: usize) -> String {
    if state.queue.marked > 0 {
        count(findings, "marked finding")
    } else {
        count(findings, "open finding")
    }
}

fn approval_question(state: &State) -> String {
    let entries = bulk::open(state);
    let index = &state.queue.all;
    let forecast = Forecast::of(&entries, index, &state.backlog, state.review.is_some());
    let findings = counted(state, entries.len());
    let mut text = format!("Approve the verified fixes for {findings}?\n\n");
    for (outlook, findings) in &forecast.outlooks {
        let label = match outlook {
            Outlook::Verified => "verified",
            Outlook::ToVerify => "to be verified first",
            Outlook::CommentAlone => "with a comment alone",
            Outlook::Warned => "with a warning: left open",
            Outlook::NotVerified => "not verified: left open",
            Outlook::NoFix => "with no fix: left open",
        };
        text += &format!("{findings:>6} {label}\n");
    }
    text += "\n";
    if !forecast.rules.is_empty() {
        let rules = forecast.rules.iter().map(|(rule, edits)| {
            let rule = index.rules[*rule as usize].first.named_rule();
            format!("{rule} ×{edits}")
        });
        text += &format!("It takes {}.\n", list_some(rules, 4));
    }
    if let risky @ 1.. = forecast.unsafe_fixes {
        text += &format!("▲ The tool calls {risky} of them unsafe.\n");
    }
    if let odd @ 1.. = forecast.odd {
        let are = if odd == 1 { "is" } else { "are" };
        text += &format!("▲ {odd} {are} unlike the rest of their rule.\n");
    }
    if state.review.is_none() {
        text += "Safe follow-ups come along. ";
    }
    text + &state.keys.fill("One {undo} takes it all back.")
}

fn proven_question(state: &State, findings: usize) -> String {
    let scope = if state.queue.filter.is_empty() {
        ""
    } else {
        " in the filter"
    };
    state.keys.fill(&format!(
        "Approve the proven fixes among {}{scope}?\n\n\
         A fix is proven if it verifies with no warning, and it leaves the code the same, changes \
         only annotations, or is run by passing tests. The rest stay open.\n\n\
         You can go on while it runs. One {{undo}} takes it all back.",
        count(findings, "open finding")
    ))
}

fn cost_question(state: &State, requests: &[PlanRequest], estimate: &Usage) -> String {
    let findings = requests.iter().map(|request| request.signals.len()).sum();
    let left = state
        .settings
        .token_cap
        .saturating_sub(state.usage.tokens());
    format!(
        "Ask the model to fix {}?\n\n\
         Estimate: {} in {}, before retries. The cap leaves {left} tokens.",
        count(findings, "finding"),
        estimate.label(),
        count(estimate.requests as usize, "request")
    )
}

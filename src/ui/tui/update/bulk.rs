//! Deciding on many findings at once. Each such step is one undo.

use std::collections::BTreeMap;

use super::browse::wait_for;
use crate::app::fix;
use crate::domain::backlog::Status;
use crate::domain::signal::{Safety, SignalId};
use crate::domain::text::{count, list_some};
use crate::domain::triage::index::IndexEntry;
use crate::domain::verdict::Verdict;
use crate::ui::tui::action::Action;
use crate::ui::tui::state::{Confirm, Effect, Mode, State, Tone};

fn open(state: &State) -> Vec<&IndexEntry> {
    let mut chosen = state.queue.chosen();
    chosen.retain(|entry| entry.status == Status::Open);
    // What was put off stays put off, unless that is all there is.
    if state.queue.marked == 0 && chosen.iter().any(|entry| !entry.delayed) {
        chosen.retain(|entry| !entry.delayed);
    }
    chosen
}

/// "3 open findings". Marked ones may lie outside the filter, so they are called marked.
fn counted(state: &State, findings: usize) -> String {
    count(
        findings,
        if state.queue.marked > 0 {
            "marked finding"
        } else {
            "open finding"
        },
    )
}

/// What a key for one finding acts on: that one, unless some are marked or this is a heading.
pub fn selection(state: &State) -> Vec<SignalId> {
    match state.shown.signal.filter(|_| state.queue.marked == 0) {
        Some(signal) => vec![signal],
        None => open(state).iter().map(|entry| entry.signal.id).collect(),
    }
}

pub fn begin(state: &mut State, action: Action) {
    let entries = open(state);
    let signals: Vec<SignalId> = entries.iter().map(|entry| entry.signal.id).collect();
    match action {
        _ if signals.is_empty() => state.say(Tone::Plain, "Nothing is open under the cursor"),
        Action::ApproveAll => {
            state.mode = Mode::Confirm(Confirm::Approve(signals, what_it_takes(state, &entries)))
        }
        Action::RejectAll => {
            state.mode = Mode::Confirm(Confirm::Reject(counted(state, signals.len()), signals))
        }
        _ => wait_for(
            state,
            Effect::VerifyAll(Box::new(state.backlog.clone()), signals),
            "Verifying",
            false,
        ),
    }
}

fn what_it_takes(state: &State, entries: &[&IndexEntry]) -> String {
    let (verdicts, all) = (state.backlog.verdicts(), &state.queue.all);
    let (mut counts, mut rules, mut risky, mut odd) = ([0; 5], BTreeMap::new(), 0, 0);
    for entry in entries {
        let row = match (
            verdicts.get(&entry.signal.id),
            entry.has_fix(),
            state.review.is_some(),
        ) {
            (Some(Verdict::Verified), ..) => 0,
            (None, true, false) => 1,
            (None, false, true) => 2,
            (Some(_), ..) | (None, true, true) => 3,
            (None, false, false) => 4,
        };
        counts[row] += 1;
        if row < 2 {
            *rules.entry(entry.rule).or_insert(0_usize) += 1;
            risky += usize::from(entry.safety == Some(Safety::Unsafe));
            odd += usize::from(entry.pattern.is_some_and(|pattern| all.is_odd(pattern)));
        }
    }
    let words = [
        "verified",
        "to be verified first",
        "with a comment alone",
        "not verified: left open",
        "with no fix: left open",
    ];
    let rows: String = counts
        .iter()
        .zip(words)
        .filter(|(n, _)| **n > 0)
        .map(|(n, words)| format!("{n:>6} {words}\n"))
        .collect();
    let mut rules: Vec<_> = rules.into_iter().collect();
    rules.sort_by_key(|(_, n)| std::cmp::Reverse(*n));
    let names = list_some(
        rules
            .iter()
            .map(|(rule, n)| format!("{} ×{n}", all.rules[*rule as usize].first.short_rule())),
        4,
    );
    let remarks = [
        (!rules.is_empty()).then(|| format!("It takes {names}.")),
        (risky > 0).then(|| format!("▲ The tool calls {risky} of them unsafe.")),
        (odd > 0).then(|| {
            format!(
                "▲ {} unlike the rest of their rule.",
                if odd == 1 {
                    "1 is".to_owned()
                } else {
                    format!("{odd} are")
                }
            )
        }),
    ];
    let remarks: String = remarks
        .into_iter()
        .flatten()
        .map(|remark| remark + "\n")
        .collect();
    let follow_ups = if state.review.is_some() {
        ""
    } else {
        "Safe follow-ups come along. "
    };
    let end = state
        .keys
        .fill(&format!("{follow_ups}One {{undo}} takes it all back."));
    format!(
        "Approve the verified fixes for {}?\n\n{rows}\n{remarks}{end}",
        counted(state, entries.len())
    )
}

pub fn estimate(state: &mut State) {
    let mut entries = open(state);
    entries.retain(|entry| !entry.has_fix());
    entries.retain(|entry| !state.work.planning.contains_key(&entry.signal.id));
    let groups = entries
        .chunk_by(|a, b| a.group == b.group)
        .map(|group| fix::job(&state.backlog, group.iter().map(|entry| &entry.signal)));
    let jobs: Vec<_> = groups.filter(|job| !job.signals.is_empty()).collect();
    if jobs.is_empty() {
        return state.say(Tone::Plain, "Nothing under the cursor waits for a fix");
    }
    wait_for(state, Effect::Estimate(jobs), "Estimating", false);
}

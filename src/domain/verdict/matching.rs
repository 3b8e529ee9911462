//! Decides which findings after an edit are the ones from before it.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
    sync::Arc,
};

use regex::regex;

use crate::domain::edit::Composed;
use crate::domain::signal::{Kind, NO_RULE, Signal};

/// One tool's findings in one version of a file.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub file: &'a Composed,
    pub signals: &'a [Arc<Signal>],
}

pub struct Pairing {
    /// For each old finding, the index of the new one that it became.
    pub became: Vec<Option<usize>>,
    /// The indices of the findings that are new.
    pub new: Vec<usize>,
}

/// Pairs by place first, through the known edits, and then by count. Where counting cannot tell
/// two findings apart, one for which `suspect` holds is the one that is still there.
pub fn pair(before: Side, after: Side, suspect: impl Fn(&Signal) -> bool) -> Pairing {
    let mut order: Vec<usize> = (0..before.signals.len()).collect();
    order.sort_by_key(|&index| !suspect(&before.signals[index]));
    let mut state = State {
        before,
        after,
        order,
        became: vec![None; before.signals.len()],
        free: vec![true; after.signals.len()],
    };
    // Messages can hold line numbers and lengths.
    let wording = |signal: &Signal| {
        if signal.message.contains(char::is_numeric) {
            regex!(r"\b\d+\b")
                .replace_all(&signal.message, "#")
                .into_owned()
        } else {
            signal.message.clone()
        }
    };
    let symbol = |signal: &Signal| {
        if signal.kind == Kind::Format {
            Arc::default()
        } else {
            signal.symbol.clone()
        }
    };
    state.pair_by(
        |_| true,
        |file, s| (s.rule.clone(), file.anchor(s.span.start), wording(s)),
    );
    state.pair_by(|_| true, |_, s| (s.rule.clone(), symbol(s), wording(s)));
    // Reworded, or moved to another function: it is the same finding still.
    state.pair_by(&suspect, |_, s| (s.rule.clone(), symbol(s)));
    state.pair_by(|_| true, |_, s| (s.rule.clone(), wording(s)));
    Pairing {
        new: (0..state.free.len())
            .filter(|&index| state.free[index])
            .collect(),
        became: state.became,
    }
}

struct State<'a> {
    before: Side<'a>,
    after: Side<'a>,
    order: Vec<usize>,
    became: Vec<Option<usize>>,
    free: Vec<bool>,
}

impl State<'_> {
    fn pair_by<K: Eq + Hash>(
        &mut self,
        eligible: impl Fn(&Signal) -> bool,
        key: impl Fn(&Composed, &Signal) -> K,
    ) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, signal) in self
            .after
            .signals
            .iter()
            .enumerate()
            .filter(|(index, _)| self.free[*index])
        {
            waiting
                .entry(key(self.after.file, signal))
                .or_default()
                .push_back(index);
        }
        for &index in &self.order {
            let signal = &self.before.signals[index];
            if !waiting.is_empty() && self.became[index].is_none() && eligible(signal) {
                self.became[index] = waiting
                    .get_mut(&key(self.before.file, signal))
                    .and_then(VecDeque::pop_front);
                if let Some(taken) = self.became[index] {
                    self.free[taken] = false;
                }
            }
        }
    }
}

/// The finding in a fresh run that is this signal. A report may come from another version of the
/// tool, so only the rule and the line have to agree.
pub fn find(target: &Signal, fresh: &[Arc<Signal>]) -> Option<usize> {
    let alike = |s: &Signal| {
        let same_place = match s.kind {
            Kind::Format => true,
            // One report has a test at its definition, and another where it failed.
            Kind::Test => s.message.lines().next() == target.message.lines().next(),
            _ => s.line == target.line,
        };
        let same_rule =
            s.rule == target.rule || &*target.rule == NO_RULE && s.message == target.message;
        same_place && s.cell == target.cell && same_rule
    };
    let candidates = fresh.iter().enumerate().filter(|(_, signal)| alike(signal));
    candidates
        .min_by_key(|(_, s)| {
            (
                s.message != target.message,
                s.column.abs_diff(target.column),
            )
        })
        .map(|(index, _)| index)
}

/// As `find`, among one file's signals in the order of their lines.
pub fn find_in_order(target: &Signal, fresh: &[Arc<Signal>]) -> Option<usize> {
    if matches!(target.kind, Kind::Format | Kind::Test) {
        return find(target, fresh);
    }
    let place = (target.cell, target.line);
    let start = fresh.partition_point(|s| (s.cell, s.line) < place);
    let end = fresh.partition_point(|s| (s.cell, s.line) <= place);
    find(target, &fresh[start..end]).map(|index| start + index)
}

//! What a step on many findings at once would take.

use std::{cmp::Reverse, collections::BTreeMap};

use super::index::{IndexEntry, Number, SignalIndex};
use crate::domain::backlog::{Backlog, Status};
use crate::domain::signal::Safety;
use crate::domain::verdict::Verdict;

/// The open findings. What was put off stays put off, unless it is marked or is all there is.
pub fn open(mut chosen: Vec<&IndexEntry>, marked: bool) -> Vec<&IndexEntry> {
    chosen.retain(|entry| entry.status == Status::Open);
    if !marked && chosen.iter().any(|entry| !entry.skipped) {
        chosen.retain(|entry| !entry.skipped);
    }
    chosen
}

/// What approving all would do with a finding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    Verified,
    ToVerify,
    CommentAlone,
    Warned,
    NotVerified,
    NoFix,
}

#[derive(Default)]
pub struct Forecast {
    pub outlooks: BTreeMap<Outlook, usize>,
    /// The rules of the edits that may be approved, with the most frequent first.
    pub rules: Vec<(Number, usize)>,
    /// How many of those edits their tool calls unsafe.
    pub unsafe_fixes: usize,
    /// How many are unlike the rest of their rule.
    pub odd: usize,
}

impl Forecast {
    pub fn of(
        entries: &[&IndexEntry],
        index: &SignalIndex,
        backlog: &Backlog,
        in_review: bool,
    ) -> Self {
        let verdicts = backlog.verdicts();
        let mut forecast = Self::default();
        let mut rules = BTreeMap::new();
        for entry in entries {
            let judged = verdicts.get(&entry.signal.id);
            let outlook = match judged.map(|(_, evidence)| evidence.verdict) {
                Some(Verdict::Verified) if judged.is_some_and(|(edit, e)| e.warns_of(edit)) => {
                    Outlook::Warned
                }
                Some(Verdict::Verified) => Outlook::Verified,
                Some(_) => Outlook::NotVerified,
                None if in_review && entry.has_fix() => Outlook::NotVerified,
                None if in_review => Outlook::CommentAlone,
                None if entry.has_fix() => Outlook::ToVerify,
                None => Outlook::NoFix,
            };
            *forecast.outlooks.entry(outlook).or_default() += 1;
            if matches!(outlook, Outlook::Verified | Outlook::ToVerify) {
                *rules.entry(entry.rule).or_default() += 1;
                forecast.unsafe_fixes += usize::from(entry.safety == Some(Safety::Unsafe));
                forecast.odd +=
                    usize::from(entry.pattern.is_some_and(|pattern| index.is_odd(pattern)));
            }
        }
        forecast.rules = rules.into_iter().collect();
        forecast.rules.sort_by_key(|(_, edits)| Reverse(*edits));
        forecast
    }
}

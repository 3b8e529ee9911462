//! Every queued signal as a few small numbers, so that filtering, sorting and counting hundreds of
//! thousands of them touches no string twice.

use std::{collections::HashMap, sync::Arc};

use super::pattern::{self, Wording};
use crate::domain::backlog::{Backlog, Status};
use crate::domain::edit::Source;
use crate::domain::id::EditId;
use crate::domain::signal::{Kind, Safety, Severity, Signal, SignalId};
use crate::domain::text::{Replacement, RepoPath};

/// An index into one of the index's lists.
pub type Number = u32;

pub struct IndexEntry {
    pub signal: Arc<Signal>,
    pub group: Number,
    pub rule: Number,
    pub path: Number,
    pub message: Number,
    pub line: u32,
    pub pattern: Option<Number>,
    pub safety: Option<Safety>,
    pub status: Status,
    pub skipped: bool,
    pub marked: bool,
    /// Whether its current edit is known to be proven.
    pub proven: bool,
    pub is_follow_up: bool,
}

/// What an open finding waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Its fix is proven.
    Approval,
    Reading,
    Fix,
}

impl Need {
    pub const ALL: [Need; 3] = [Need::Approval, Need::Reading, Need::Fix];

    /// The filter that shows such findings.
    pub fn filter(self) -> &'static str {
        match self {
            Need::Approval => "is:proven",
            Need::Reading => "is:unproven",
            Need::Fix => "is:unfixed",
        }
    }
}

impl IndexEntry {
    pub fn has_fix(&self) -> bool {
        self.safety.is_some() || self.pattern.is_some()
    }

    pub fn need(&self) -> Option<Need> {
        if self.status != Status::Open {
            None
        } else if self.proven {
            Some(Need::Approval)
        } else if self.has_fix() {
            Some(Need::Reading)
        } else {
            Some(Need::Fix)
        }
    }
}

/// One tool, rule and severity.
pub struct Rule {
    pub first: Arc<Signal>,
    /// How many of its findings have an edit, and how many its commonest pattern has had.
    pub edits: usize,
    commonest: usize,
}

/// One change that edits of one rule make in several places.
pub struct Pattern {
    pub wording: Wording,
    pub rule: Number,
    pub count: usize,
}

#[derive(Default)]
pub struct SignalIndex {
    /// In the order that they came, so that a number never changes.
    pub entries: Vec<IndexEntry>,
    /// All but the follow-ups, in queue order.
    pub ranked: Vec<Number>,
    /// How many of those have each need.
    needs: [usize; 3],
    pub rules: Vec<Rule>,
    /// Each path, with its entries.
    pub paths: Vec<(RepoPath, Vec<Number>)>,
    /// The first signal with each message.
    pub messages: Vec<Arc<Signal>>,
    pub patterns: Vec<Pattern>,
    by_id: HashMap<SignalId, Number>,
    by_rule: HashMap<(Kind, Severity, Arc<str>, Arc<str>), Number>,
    by_path: HashMap<RepoPath, Number>,
    by_label: HashMap<(Number, String), Number>,
}

fn next<T>(list: &[T]) -> Number {
    list.len() as Number
}

impl SignalIndex {
    pub fn new(backlog: &Backlog) -> Self {
        let mut all = Self::default();
        let total = backlog.groups.iter().map(|group| group.signals.len()).sum();
        all.entries.reserve_exact(total + total / 16);
        all.ranked.reserve_exact(total);
        all.by_id.reserve(total);
        all.take_in(backlog);
        all
    }

    /// Adds the signals that have joined the queue, and ranks all anew.
    pub fn take_in(&mut self, backlog: &Backlog) {
        self.ranked.clear();
        let mut messages: HashMap<&str, Number> = HashMap::new();
        for (group, signals) in (0..).zip(backlog.groups.iter()) {
            for signal in &signals.signals {
                let number = self.number(signal.id).unwrap_or_else(|| {
                    let message = messages.entry(&signal.message);
                    let message = *message.or_insert(next(&self.messages));
                    self.push(backlog, signal, message)
                });
                self.change(number, |entry| {
                    entry.group = group;
                    entry.is_follow_up = false;
                });
                self.ranked.push(number);
            }
        }
        self.note_evidence(backlog, backlog.evidence.keys().copied());
    }

    /// The number of a follow-up, which is added if it is new.
    pub fn follow_up(&mut self, backlog: &Backlog, signal: &Arc<Signal>) -> Number {
        self.number(signal.id).unwrap_or_else(|| {
            let number = self.push(backlog, signal, next(&self.messages));
            self.note_proof(backlog, signal.id);
            number
        })
    }

    /// How many findings have this need, without the follow-ups.
    pub fn count(&self, need: Need) -> usize {
        self.needs[need as usize]
    }

    /// Changes an entry, and keeps the counts right.
    pub fn change(&mut self, number: Number, change: impl FnOnce(&mut IndexEntry)) {
        let entry = &mut self.entries[number as usize];
        if let Some(need) = entry.need()
            && !entry.is_follow_up
        {
            self.needs[need as usize] -= 1;
        }
        change(entry);
        if let Some(need) = entry.need()
            && !entry.is_follow_up
        {
            self.needs[need as usize] += 1;
        }
    }

    /// Takes in the verdicts of these edits.
    pub fn note_evidence(&mut self, backlog: &Backlog, edits: impl Iterator<Item = EditId>) {
        for edit in edits.filter_map(|id| backlog.edit(id)) {
            for target in &edit.targets {
                self.note_proof(backlog, target.id);
            }
        }
    }

    fn note_proof(&mut self, backlog: &Backlog, signal: SignalId) {
        let proven = backlog.current(signal).is_some_and(|edit| {
            let evidence = backlog.evidence.get(&edit.id);
            evidence.is_some_and(|evidence| evidence.proves(edit))
        });
        if let Some(number) = self.number(signal) {
            self.change(number, |entry| entry.proven = proven);
        }
    }

    /// It joins as a follow-up, in a group of its own.
    fn push(&mut self, backlog: &Backlog, signal: &Arc<Signal>, message: Number) -> Number {
        let number = next(&self.entries);
        let key = (
            signal.kind,
            signal.severity,
            signal.tool.clone(),
            signal.rule.clone(),
        );
        let rule = *self.by_rule.entry(key).or_insert(next(&self.rules));
        if rule == next(&self.rules) {
            self.rules.push(Rule {
                first: signal.clone(),
                edits: 0,
                commonest: 0,
            });
        }
        let path = *self
            .by_path
            .entry(signal.path.clone())
            .or_insert(next(&self.paths));
        if path == next(&self.paths) {
            self.paths.push((signal.path.clone(), Vec::new()));
        }
        self.paths[path as usize].1.push(number);
        if message == next(&self.messages) {
            self.messages.push(signal.clone());
        }
        self.by_id.insert(signal.id, number);
        self.entries.push(IndexEntry {
            signal: signal.clone(),
            group: number,
            rule,
            path,
            message,
            line: signal.line as u32,
            pattern: None,
            safety: if backlog.offers_fix(signal) {
                signal.safety()
            } else {
                None
            },
            status: backlog.status(signal.id),
            skipped: backlog.decisions.is_skipped(signal.id),
            marked: false,
            proven: false,
            is_follow_up: true,
        });
        let revised = backlog.edits.has_more_attempts(signal.id)
            && backlog
                .current(signal.id)
                .is_some_and(|edit| edit.plan.source != Source::Tool);
        match signal.fix.as_ref().zip(backlog.base(&signal.path)) {
            _ if revised => self.learn_pattern(backlog, signal.id),
            Some((fix, base)) if signal.basis.is_empty() && backlog.offers_fix(signal) => {
                self.set_pattern(number, pattern::of_fix(signal, fix, base))
            }
            _ => {}
        }
        number
    }

    /// Files a signal under the pattern of its current edit.
    pub fn learn_pattern(&mut self, backlog: &Backlog, signal: SignalId) {
        self.note_proof(backlog, signal);
        let Some((number, edit)) = self.number(signal).zip(backlog.current(signal)) else {
            return;
        };
        let Some((before, after)) = backlog.candidate(edit).and_then(|it| it.texts().ok()) else {
            return;
        };
        let signal = &self.entry(number).signal;
        let wording = match &signal.fix {
            Some(fix) if edit.plan.safety.is_some() => pattern::of_fix(signal, fix, &before),
            _ => pattern::of_change(signal, &before, &Replacement::between(&before, &after)),
        };
        self.set_pattern(number, wording);
    }

    fn set_pattern(&mut self, number: Number, wording: Wording) {
        let rule = self.entry(number).rule;
        let key = (rule, wording.template.clone());
        let pattern = *self.by_label.entry(key).or_insert(next(&self.patterns));
        match self.patterns.get_mut(pattern as usize) {
            Some(known) => known.wording.join(wording),
            None => self.patterns.push(Pattern {
                wording,
                rule,
                count: 0,
            }),
        }
        match self.entry(number).pattern {
            Some(old) => self.patterns[old as usize].count -= 1,
            None => self.rules[rule as usize].edits += 1,
        }
        self.change(number, |entry| entry.pattern = Some(pattern));
        let pattern = &mut self.patterns[pattern as usize];
        let rule = &mut self.rules[rule as usize];
        pattern.count += 1;
        rule.commonest = rule.commonest.max(pattern.count);
    }

    /// Whether a pattern is so rare among its rule's edits that it deserves a look of its own.
    pub fn is_odd(&self, pattern: Number) -> bool {
        let Pattern { rule, count, .. } = self.patterns[pattern as usize];
        count <= 2 && self.rules[rule as usize].commonest >= 5 * count
    }

    pub fn number(&self, signal: SignalId) -> Option<Number> {
        self.by_id.get(&signal).copied()
    }

    pub fn entry(&self, number: Number) -> &IndexEntry {
        &self.entries[number as usize]
    }

    pub fn in_file(&self, path: &RepoPath) -> &[Number] {
        self.by_path
            .get(path)
            .map_or(&[], |path| &self.paths[*path as usize].1)
    }
}

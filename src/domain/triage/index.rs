//! Every queued signal as a few small numbers, so that filtering, sorting and counting hundreds of
//! thousands of them touches no string twice.

use std::{collections::HashMap, sync::Arc};

use super::pattern;
use crate::domain::backlog::{Backlog, Status};
use crate::domain::edit::Source;
use crate::domain::signal::{Kind, Safety, Severity, Signal, SignalId};
use crate::domain::text::{Replacement, RepoPath, Text};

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
}

impl IndexEntry {
    pub fn has_fix(&self) -> bool {
        self.safety.is_some() || self.pattern.is_some()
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
    pub label: String,
    pub rule: Number,
    pub count: usize,
}

#[derive(Default)]
pub struct SignalIndex {
    /// In queue order, and then the follow-ups as they came.
    pub entries: Vec<IndexEntry>,
    /// How many of them the scan found.
    pub scanned: usize,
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
        all.by_id.reserve(total);
        let mut messages: HashMap<&str, Number> = HashMap::new();
        for (group, signals) in (0..).zip(backlog.groups.iter()) {
            for signal in &signals.signals {
                let message = *messages
                    .entry(&signal.message)
                    .or_insert(next(&all.messages));
                all.push(backlog, signal, group, message);
            }
        }
        all.scanned = all.entries.len();
        all
    }

    /// The number of a follow-up, which is added if it is new.
    pub fn follow_up(&mut self, backlog: &Backlog, signal: &Arc<Signal>) -> Number {
        self.number(signal.id).unwrap_or_else(|| {
            self.push(backlog, signal, next(&self.entries), next(&self.messages))
        })
    }

    fn push(
        &mut self,
        backlog: &Backlog,
        signal: &Arc<Signal>,
        group: Number,
        message: Number,
    ) -> Number {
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
            group,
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
        });
        let revised = backlog.edits.has_more_attempts(signal.id)
            && backlog
                .current(signal.id)
                .is_some_and(|edit| edit.plan.source != Source::Tool);
        match signal.fix.as_ref().zip(backlog.base(&signal.path)) {
            _ if revised => self.learn_pattern(backlog, signal.id),
            Some((fix, base)) if signal.basis.is_empty() && backlog.offers_fix(signal) => {
                self.set_pattern(number, base, &fix.replacements)
            }
            _ => {}
        }
        number
    }

    /// Files a signal under the pattern of its current edit.
    pub fn learn_pattern(&mut self, backlog: &Backlog, signal: SignalId) {
        let texts = backlog
            .current(signal)
            .and_then(|edit| backlog.candidate(edit)?.texts().ok());
        if let Some((number, (before, after))) = self.number(signal).zip(texts) {
            self.set_pattern(number, &before, &Replacement::between(&before, &after));
        }
    }

    fn set_pattern(&mut self, number: Number, text: &Text, parts: &[Replacement]) {
        let entry = &mut self.entries[number as usize];
        let rule = entry.rule;
        let label = pattern::label(&entry.signal, text, parts);
        let pattern = *self
            .by_label
            .entry((rule, label))
            .or_insert_with_key(|(_, label)| {
                self.patterns.push(Pattern {
                    label: label.clone(),
                    rule,
                    count: 0,
                });
                next(&self.patterns) - 1
            });
        match entry.pattern.replace(pattern) {
            Some(old) => self.patterns[old as usize].count -= 1,
            None => self.rules[rule as usize].edits += 1,
        }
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

//! The backlog in figures: by type, rule and folder.

use std::collections::BTreeMap;

use super::index::{Rule, SignalIndex};
use crate::domain::backlog::{Backlog, Status};
use crate::domain::verdict::Verdict;

#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    pub total: usize,
    pub fixable: usize,
    /// Of the fixable, those that are open.
    pub waiting: usize,
    pub verified: usize,
    /// Of the verified, those that need no reading.
    pub proven: usize,
    pub decided: usize,
}

impl std::ops::AddAssign for Figures {
    fn add_assign(&mut self, more: Self) {
        self.total += more.total;
        self.fixable += more.fixable;
        self.waiting += more.waiting;
        self.verified += more.verified;
        self.proven += more.proven;
        self.decided += more.decided;
    }
}

pub struct Bar {
    pub name: String,
    /// The filter that shows these findings.
    pub filter: String,
    pub figures: Figures,
}

pub const TITLES: [&str; 3] = ["By type", "By rule", "By folder"];

/// One table for each of the `TITLES`, largest first. Of the follow-ups, only those `listed` count.
pub fn tables(all: &SignalIndex, backlog: &Backlog, listed: &[u32]) -> [Vec<Bar>; 3] {
    let mut verified = vec![false; all.entries.len()];
    let mut proven = verified.clone();
    for (signal, (edit, evidence)) in backlog.verdicts() {
        if let Some(number) = all.number(signal) {
            verified[number as usize] = evidence.verdict == Verdict::Verified;
            proven[number as usize] = evidence.proves(edit);
        }
    }
    let mut rules = vec![Figures::default(); all.rules.len()];
    let mut paths = vec![Figures::default(); all.paths.len()];
    for number in all
        .ranked
        .iter()
        .chain(listed)
        .map(|number| *number as usize)
    {
        let entry = &all.entries[number];
        let one = Figures {
            total: 1,
            fixable: usize::from(entry.has_fix()),
            waiting: usize::from(entry.has_fix() && entry.status == Status::Open),
            verified: usize::from(verified[number]),
            proven: usize::from(proven[number]),
            decided: usize::from(entry.status != Status::Open),
        };
        rules[entry.rule as usize] += one;
        paths[entry.path as usize] += one;
    }
    let mut tables: [BTreeMap<(String, String), Figures>; 3] = Default::default();
    for (Rule { first, .. }, figures) in all.rules.iter().zip(rules) {
        let kind = first.kind.label();
        *tables[0]
            .entry((kind.to_owned(), format!("type:{}", kind.replace(' ', "_"))))
            .or_default() += figures;
        *tables[1]
            .entry((
                format!("{} · {}", first.named_rule(), first.tool),
                format!("tool:{} rule:{}", first.tool, first.rule),
            ))
            .or_default() += figures;
    }
    for ((path, _), figures) in all.paths.iter().zip(paths) {
        // Two levels tell a project's parts apart, and keep the list short.
        let parts: Vec<&str> = path.folder().split('/').collect();
        let folder = parts[..parts.len().min(2)].join("/");
        let key = match (folder.as_str(), parts.len()) {
            ("", _) => ("./".to_owned(), "-path:**/*/*".to_owned()),
            (_, depth) => (
                format!("{folder}/"),
                format!(
                    "path:{}/{}",
                    folder.replace(' ', "?"),
                    if depth == 1 { "*" } else { "**" }
                ),
            ),
        };
        *tables[2].entry(key).or_default() += figures;
    }
    tables.map(|table| {
        let mut bars: Vec<Bar> = table
            .into_iter()
            .filter(|(_, figures)| figures.total > 0)
            .map(|((name, filter), figures)| Bar {
                name,
                filter,
                figures,
            })
            .collect();
        bars.sort_by_key(|bar| std::cmp::Reverse(bar.figures.total));
        bars
    })
}

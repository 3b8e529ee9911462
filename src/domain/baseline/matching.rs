//! Pairs findings with the baseline's entries, one to one, wherever their code has moved.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

use itertools::Itertools;

use super::entry::flagged_code;
use super::{Baseline, Entry};
use crate::domain::signal::Signal;
use crate::domain::text::{RepoPath, Text};

/// A line of this many bytes is taken for the same code, wherever it turns up.
const DISTINCT_CODE_BYTES: usize = 20;

/// The code that the findings are in.
pub struct Tree<'a> {
    /// A file's text, which is absent if there is no such file.
    pub text: &'a dyn Fn(&RepoPath) -> Text,
    /// Whether the findings hold all that an entry's tool says of its file. No other entry is paired.
    pub was_checked: &'a dyn Fn(&Entry) -> bool,
}

pub struct Matches {
    /// For each finding, the index of its entry. One with none is new.
    pub entry_of: Vec<Option<usize>>,
    /// The entries that were looked for, and that no finding has.
    pub fixed: Vec<usize>,
}

impl Baseline<'_> {
    pub fn pair(&self, signals: &[&Signal], tree: &Tree) -> Matches {
        let mut findings = Vec::with_capacity(signals.len());
        for in_file in signals.chunk_by(|a, b| a.path == b.path) {
            let text = (tree.text)(&in_file[0].path);
            findings.extend(in_file.iter().map(|signal| Entry::of(signal, &text)));
        }
        let mut pairing = Pairing {
            entries: &self.entries,
            findings: &findings,
            renamed: HashMap::new(),
            entry_of: vec![None; signals.len()],
            free: Vec::from_iter(0..self.entries.len()),
        };
        pairing
            .free
            .retain(|index| (tree.was_checked)(&self.entries[*index]));
        let may_have_moved = |entry: &Entry, finding: usize| {
            let signal = signals[finding];
            let code = flagged_code(signal, &(tree.text)(&signal.path));
            code.len() >= DISTINCT_CODE_BYTES
                || entry.symbol == findings[finding].symbol && entry.path == signal.path.as_str()
                || has_left(entry, tree)
        };

        pairing.pair_in_place(&may_have_moved);
        pairing.follow_renames(tree);
        pairing.pair_in_place(&may_have_moved);
        // Code that has moved to another file.
        pairing.pair_by(|e, _| (&e.symbol, e.code), &|entry, finding| {
            let is_file_gone = !text_of(entry, tree).exists();
            may_have_moved(entry, finding) && !(is_file_gone && entry.symbol.is_empty())
        });
        Matches {
            entry_of: pairing.entry_of,
            fixed: pairing.free,
        }
    }
}

fn text_of(entry: &Entry, tree: &Tree) -> Text {
    RepoPath::new(&entry.path).map_or_else(|_| Text::absent(), |path| (tree.text)(&path))
}

/// Whether the entry's file, or one of the definitions around it, is no longer there.
fn has_left(entry: &Entry, tree: &Tree) -> bool {
    let text = text_of(entry, tree);
    let is_defined = |name: &str| {
        let bytes = text.bytes();
        let keywords = [
            "def", "class", "fn", "impl", "mod", "trait", "func", "function",
        ];
        memchr::memmem::find_iter(bytes, &format!(" {name}")).any(|at| {
            let next = bytes.get(at + 1 + name.len());
            next.is_none_or(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
                && keywords
                    .iter()
                    .any(|word| bytes[..at].ends_with(word.as_bytes()))
        })
    };
    !text.exists() || !entry.symbol.is_empty() && !entry.symbol.split('.').all(is_defined)
}

struct Pairing<'a> {
    entries: &'a [Entry<'a>],
    findings: &'a [Entry<'a>],
    /// The name that each renamed file has now.
    renamed: HashMap<&'a str, &'a str>,
    entry_of: Vec<Option<usize>>,
    free: Vec<usize>,
}

/// Whether an entry may stand for the finding of this index.
type Fits<'a> = dyn Fn(&Entry, usize) -> bool + 'a;

impl<'a> Pairing<'a> {
    fn pair_in_place(&mut self, may_have_moved: &Fits) {
        self.pair_by(|e, path| (path, &e.symbol, e.code, &e.message), &|_, _| {
            true
        });
        // The line was edited, or the tool has other words for it.
        self.pair_by(|e, path| (path, &e.symbol, &e.message), &|_, _| true);
        self.pair_by(|e, path| (path, &e.symbol, e.code), &|_, _| true);
        // Its definition was renamed, or it has moved to another.
        self.pair_by(|e, path| (path, e.code), may_have_moved);
    }

    /// Takes a file that is gone for the one, with no entries, that has most of its findings.
    fn follow_renames(&mut self, tree: &Tree) {
        if self.free.is_empty() || self.entry_of.iter().all(Option::is_some) {
            return;
        }
        let listed: HashSet<&str> = self.entries.iter().map(|entry| &*entry.path).collect();
        // Its line may have been edited as well, or its definition renamed.
        let keys = |e: &'a Entry| {
            [
                (&e.rule, Some(e.code), None),
                (&e.rule, None, Some((&e.symbol, &e.message))),
            ]
        };
        let mut homes: HashMap<_, Vec<&str>> = HashMap::new();
        for (finding, entry) in self.findings.iter().zip(&self.entry_of) {
            if entry.is_none() && !listed.contains(&*finding.path) {
                for key in keys(finding) {
                    let paths = homes.entry(key).or_default();
                    if paths.last() != Some(&&*finding.path) {
                        paths.push(&finding.path);
                    }
                }
            }
        }
        let mut votes: HashMap<(&str, &str), usize> = HashMap::new();
        for entry in self.free.iter().map(|index| &self.entries[*index]) {
            let mut paths = keys(entry)
                .into_iter()
                .filter_map(|key| homes.get(&key))
                .flatten()
                .peekable();
            if paths.peek().is_some() && !text_of(entry, tree).exists() {
                for path in paths.unique() {
                    *votes.entry((&entry.path, path)).or_default() += 1;
                }
            }
        }
        let mut votes = Vec::from_iter(votes);
        votes.sort_by_cached_key(|&((old, new), number)| {
            let shared_end = old.bytes().rev().zip(new.bytes().rev());
            let likeness = shared_end.take_while(|(a, b)| a == b).count();
            (std::cmp::Reverse((number, likeness)), old, new)
        });
        let mut taken = HashSet::new();
        for ((old, new), _) in votes {
            if !self.renamed.contains_key(old) && taken.insert(new) {
                self.renamed.insert(old, new);
            }
        }
    }

    /// Pairs what is left and has one tool, rule and key. `key` gets the file's name as it is now.
    fn pair_by<K: Eq + Hash>(&mut self, key: impl Fn(&'a Entry, &'a str) -> K, fits: &Fits) {
        if self.free.is_empty() || self.entry_of.iter().all(Option::is_some) {
            return;
        }
        let mut waiting: HashMap<_, Vec<usize>> = HashMap::with_capacity(self.free.len());
        for &index in self.free.iter().rev() {
            let entry = &self.entries[index];
            let path = self
                .renamed
                .get(&*entry.path)
                .map_or(&*entry.path, |new| new);
            let key = (&entry.tool, &entry.rule, key(entry, path));
            waiting.entry(key).or_default().push(index);
        }
        let mut is_taken = vec![false; self.entries.len()];
        for (index, finding) in self.findings.iter().enumerate() {
            if self.entry_of[index].is_none()
                && let key = (&finding.tool, &finding.rule, key(finding, &finding.path))
                && let Some(candidates) = waiting.get_mut(&key)
                && let Some(at) = (candidates.iter()).rposition(|e| fits(&self.entries[*e], index))
            {
                let entry = candidates.remove(at);
                self.entry_of[index] = Some(entry);
                is_taken[entry] = true;
            }
        }
        self.free.retain(|index| !is_taken[*index]);
    }
}

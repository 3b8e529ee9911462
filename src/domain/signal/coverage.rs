//! Which lines a run of the tests executed.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use crate::domain::text::RepoPath;

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    pub files: BTreeMap<RepoPath, FileCoverage>,
}

/// Lines are 0-based.
#[derive(Clone, Debug, Default)]
pub struct FileCoverage {
    /// How often passing tests ran each line. `None` where the report says nothing of it.
    pub runs: Vec<Option<u32>>,
    /// The lines that each failed test ran, where the report tells tests apart.
    pub failed: BTreeMap<String, BTreeSet<usize>>,
}

/// No source file is longer, and a report that says otherwise must not fill the memory.
const MAX_LINE: usize = 1 << 20;

impl FileCoverage {
    pub fn add(&mut self, line: usize, runs: u32) {
        if line < MAX_LINE {
            self.runs.resize(self.runs.len().max(line + 1), None);
            self.runs[line] = Some(self.runs[line].unwrap_or(0).saturating_add(runs));
        }
    }

    /// How often passing tests ran a statement: as often as its least run line.
    pub fn runs_of(&self, lines: Range<usize>) -> u32 {
        let known = lines.filter_map(|line| *self.runs.get(line)?);
        known.min().unwrap_or(0)
    }
}

/// One spelling for `tests/a.py::A::b`, `tests.a.A::b` and `b (tests.a.A.b)`.
pub fn test_key(name: &str) -> String {
    if let Some(parts) = regex::regex!(r"^(\w+) \(([\w.]+)\)$").captures(name) {
        let ending = format!(".{}", &parts[1]);
        return format!("{}{ending}", parts[2].trim_end_matches(&ending));
    }
    let name = name.strip_suffix(".py").unwrap_or(name);
    name.replace(".py::", ".")
        .replace("::", ".")
        .replace('/', ".")
}

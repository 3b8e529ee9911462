//! Judges a change, whoever wrote it: what it fixed, what is new, what it hid, and which tests it weakened.

mod baseline;
mod config;
mod directives;
pub mod findings;
mod render;
mod settings;
mod stubs;
mod test_cases;
mod weakened;

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use crate::domain::language::syntax::Syntax;
use crate::domain::signal::Signal;
use crate::domain::text::{RepoPath, Text, count, non_empty};

/// A file before and after a change. One of the texts may be absent.
#[derive(Clone, Debug)]
pub struct FileChange {
    /// Its name now, or the last that it had.
    pub path: RepoPath,
    pub old_path: RepoPath,
    pub before: Text,
    pub after: Text,
    /// Whether all of both texts is known, and not only the lines of a diff.
    pub is_whole: bool,
}

/// Something that a change does to a check, in place of passing it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Remark {
    pub path: RepoPath,
    /// 1-based, in the file as it is now.
    pub line: usize,
    pub reason: String,
}

impl Remark {
    /// `line` is 0-based.
    fn new(path: &RepoPath, line: usize, reason: String) -> Self {
        Self {
            path: path.clone(),
            line: line + 1,
            reason,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// As they were before the change.
    pub fixed: Vec<Arc<Signal>>,
    pub new: Vec<Arc<Signal>>,
    pub hidden: Vec<Remark>,
    pub weakened_tests: Vec<Remark>,
    /// The tools that ran on both sides.
    pub tools: Vec<String>,
    /// Why each of the others gave no result.
    pub failures: Vec<String>,
    /// What was not looked at, though nothing failed.
    pub unchecked: Vec<String>,
}

impl Audit {
    /// "2 new findings, 1 weakened test", if the change does not pass.
    pub fn objections(&self) -> Option<String> {
        let counts = [
            (self.new.len(), "new finding"),
            (self.hidden.len(), "silenced check"),
            (self.weakened_tests.len(), "weakened test"),
        ];
        let found = counts.into_iter().filter(|(number, _)| *number > 0);
        non_empty(itertools::join(
            found.map(|(number, noun)| count(number, noun)),
            ", ",
        ))
    }
}

/// A changed file with its syntax trees, where its language has a grammar.
struct Parsed<'a> {
    file: &'a FileChange,
    old: Option<Syntax>,
    new: Option<Syntax>,
}

/// A change, parsed once for all the checks.
pub struct Inspection<'a> {
    files: Vec<Parsed<'a>>,
    directives: Vec<directives::Placed>,
}

impl<'a> Inspection<'a> {
    pub fn new(changes: &'a [FileChange]) -> Self {
        let parse = |file: &'a FileChange| {
            let syntax = |path, text: &Text| Syntax::parse(path, text).filter(|_| text.exists());
            let (old, new) = rayon::join(
                || syntax(&file.old_path, &file.before),
                || syntax(&file.path, &file.after),
            );
            Parsed { file, old, new }
        };
        let files: Vec<Parsed> = changes.par_iter().map(parse).collect();
        Self {
            directives: directives::placed(&files),
            files,
        }
    }

    /// Adds all that needs no tool to what the tools have shown. The error names a damaged baseline.
    pub fn complete(&self, audit: &mut Audit) -> Result<(), crate::domain::baseline::Damage> {
        let mut hidden = directives::added(&self.directives);
        hidden.extend(stubs::added(&self.files, audit.tools.is_empty()));
        hidden.extend(baseline::grown(&self.files)?);
        let loosened = config::loosened(&self.files, &audit.tools);
        hidden.extend(loosened.checks);
        audit.weakened_tests = weakened::find(&self.files);
        audit.weakened_tests.extend(loosened.tests);
        audit.weakened_tests.sort();

        // The tools know which finding a line hides, so their words win.
        hidden.retain(|own| {
            !audit
                .hidden
                .iter()
                .any(|shown| (&shown.path, shown.line) == (&own.path, own.line))
        });
        audit.hidden.extend(hidden);
        audit.hidden.sort();
        audit.hidden.dedup();
        for signals in [&mut audit.fixed, &mut audit.new] {
            signals.sort_by(|a, b| (&a.path, a.line, a.column).cmp(&(&b.path, b.line, b.column)));
        }
        Ok(())
    }
}

/// Code without all that a formatter may change.
fn plain(code: &str) -> String {
    let is_layout = |c: char| c.is_whitespace() || matches!(c, '"' | '\'' | ',' | ';' | '(' | ')');
    code.chars().filter(|c| !is_layout(*c)).collect()
}

fn is_alike(one: &str, other: &str, least: f64) -> bool {
    let (short, long) = (one.len().min(other.len()), one.len().max(other.len()));
    2.0 * short as f64 >= least * (short + long) as f64
        && strsim::sorensen_dice(one, other) >= least
}

#[cfg(test)]
mod tests;

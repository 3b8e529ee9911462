//! The languages of a repository that no tool has checked, where silence says nothing.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::domain::language;
use crate::domain::text::{RepoPath, count};
use crate::infra::tools::{Tool, discover};

/// Each with its number of files. A formatter finds no fault, so it does not count.
pub fn languages(files: &BTreeSet<RepoPath>, ran: &[&Tool]) -> BTreeMap<&'static str, usize> {
    let mut counts: BTreeMap<&'static str, usize> = BTreeMap::new();
    let mut checked = BTreeSet::new();
    for file in files {
        let Some(title) = language::title_of(file) else {
            continue;
        };
        if checked.contains(title) {
            continue;
        }
        // Semgrep's rules may be for any one language.
        let checks = |tool: &&Tool| {
            !tool.is_formatter()
                && !tool.runs_tests()
                && tool.name != "semgrep"
                && tool.applies_to(file)
        };
        if ran.iter().any(checks) {
            checked.insert(title);
            counts.remove(title);
        } else if !discover::is_incidental(file) && !file.file_name().contains(".config.") {
            *counts.entry(title).or_default() += 1;
        }
    }
    counts
}

/// `missing` are the tools that fit, and are not installed.
pub fn warning(
    unchecked: &BTreeMap<&str, usize>,
    files: &BTreeSet<RepoPath>,
    missing: &[&Tool],
) -> Option<String> {
    if unchecked.is_empty() {
        return None;
    }
    let mut names = unchecked
        .iter()
        .map(|(title, files)| format!("{title} ({})", count(*files, "file")));
    let is_unchecked = |file: &&RepoPath| {
        language::title_of(file).is_some_and(|title| unchecked.contains_key(title))
    };
    let would_help = |tool: &&&Tool| {
        !tool.is_formatter()
            && files
                .iter()
                .filter(is_unchecked)
                .any(|file| tool.applies_to(file))
    };
    let mut warning = format!("no linter checked {}", names.join(", "));
    if let Some(tool) = missing.iter().find(would_help) {
        warning += &format!("; for {}, {}", tool.name, tool.how_to_install());
    }
    Some(warning)
}

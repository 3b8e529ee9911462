//! Reads the SQLite files of coverage.py, as its "database schema" page describes them.

use std::{collections::HashMap, path::Path};

use anyhow::Result;
use rusqlite::{Connection, OpenFlags};

use crate::domain::signal::coverage::{Coverage, test_key};
use crate::domain::signal::{Findings, TestOutcome};
use crate::domain::text::RepoPath;

const LINES: &str = "SELECT file.path, context.context, line_bits.numbits FROM line_bits \
    JOIN file ON file.id = line_bits.file_id JOIN context ON context.id = line_bits.context_id";

/// A test that did not pass: its key, its name, and how it ended.
type NotPassed<'a> = (String, &'a str, TestOutcome);

/// Each process has written a file of its own.
pub fn read(folder: &Path, root: &Path, findings: &Findings) -> Result<Coverage> {
    let root = root.canonicalize()?;
    let not_passed = not_passed(findings);
    let mut tests: HashMap<String, Option<&NotPassed>> = HashMap::new();
    let mut coverage = Coverage::default();
    for entry in std::fs::read_dir(folder).into_iter().flatten() {
        let data = Connection::open_with_flags(entry?.path(), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // A process that a test has killed may leave a file with no tables.
        let Ok(mut query) = data.prepare(LINES) else {
            continue;
        };
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let below = Path::new(row.get_ref(0)?.as_str()?).strip_prefix(&root);
            let below = below.map(|path| path.to_string_lossy().replace('\\', "/"));
            let Some(path) = below.ok().and_then(|path| RepoPath::new(&path).ok()) else {
                continue;
            };
            let test = *tests
                .entry(row.get(1)?)
                .or_insert_with_key(|context| find(&not_passed, context));
            let file = coverage.files.entry(path).or_default();
            let lines = lines_in(row.get_ref(2)?.as_blob()?);
            match test {
                None => {
                    for line in lines {
                        file.add(line, 1);
                    }
                }
                Some((_, name, TestOutcome::Failed)) => {
                    let known = file.failed.entry((*name).to_owned()).or_default();
                    known.extend(lines);
                }
                Some(_) => {}
            }
        }
    }
    Ok(coverage)
}

fn not_passed(findings: &Findings) -> Vec<NotPassed<'_>> {
    let mut tests = Vec::new();
    for (name, (outcome, _)) in &findings.tests {
        if *outcome != TestOutcome::Passed {
            tests.push((test_key(name), name.as_str(), *outcome));
        }
    }
    for name in findings
        .test_summary
        .iter()
        .flat_map(|summary| &summary.failed)
    {
        tests.push((test_key(name), name.as_str(), TestOutcome::Failed));
    }
    tests
}

/// In a project below the root, a test's name starts with the project's folder.
fn find<'a>(tests: &'a [NotPassed<'a>], context: &str) -> Option<&'a NotPassed<'a>> {
    let wanted = test_key(context);
    tests.iter().find(|(key, ..)| {
        let folder = key.strip_suffix(&wanted).filter(|_| !wanted.is_empty());
        folder.is_some_and(|folder| folder.is_empty() || folder.ends_with('.'))
    })
}

/// Bit N stands for the 1-based line N. The result is 0-based.
fn lines_in(bits: &[u8]) -> impl Iterator<Item = usize> {
    let is_set = |number: &usize| bits[number / 8] & (1 << (number % 8)) != 0;
    (1..bits.len() * 8).filter(is_set).map(|number| number - 1)
}

//! The outcome of each test in the text that `cargo test` prints.

use regex::regex;

use crate::domain::report::raw::Report;
use crate::domain::report::reader::{Origin, Reader, TextReader};
use crate::domain::signal::TestOutcome;

pub const READER: Reader = Reader::Text(TextReader { turn: None, read });

fn read(rest: &mut Vec<u8>, origin: Origin, report: &mut Report) -> Result<bool, String> {
    let text = String::from_utf8_lossy(&std::mem::take(rest)).into_owned();
    let stderr = origin.stderr;
    let mut seen = std::collections::HashMap::new();
    for line in regex!(r"(?m)^test (.+?) \.\.\. (ok|FAILED|ignored)").captures_iter(&text) {
        // A doctest is named by its line, which an edit above it moves.
        let name = regex!(r" \(line \d+\)").replace(&line[1], "").into_owned();
        let outcome = match &line[2] {
            "ok" => TestOutcome::Passed,
            "ignored" => TestOutcome::Skipped,
            _ => TestOutcome::Failed,
        };
        // Two test binaries may use one name, and a failure in one must not hide the other's.
        let nth: &mut usize = seen
            .entry((name.clone(), outcome == TestOutcome::Passed))
            .or_default();
        *nth += 1;
        let name = if *nth > 1 {
            format!("{name} ({nth})")
        } else {
            name
        };
        report.add_test(name, outcome, String::new());
    }
    if let Some(error) = regex!(r"(?m)^error(\[E\d+\])?: .*").find(stderr)
        && stderr.contains("could not compile")
    {
        report.add_test(
            "the build of the tests".to_owned(),
            TestOutcome::Failed,
            error.as_str().to_owned(),
        );
    }
    Ok(!report.tests.is_empty())
}

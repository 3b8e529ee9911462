//! The JSON of jest, and of vitest, which has the same shape.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Deserialize;

use crate::domain::report::json;
use crate::domain::report::raw::Report;
use crate::domain::report::reader::{JsonReader, Reader};
use crate::domain::report::trace;
use crate::domain::signal::TestOutcome;
use crate::domain::text::escape::without_colour;

pub const READER: Reader =
    Reader::Json(JsonReader::new(&[&["testresults", "numtotaltests"]], read));

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Log {
    test_results: Vec<File>,
    success: bool,
    /// Only jest has it.
    was_interrupted: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    #[serde(default, deserialize_with = "json::or_default")]
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    #[serde(default, deserialize_with = "json::or_default")]
    failure_messages: Vec<String>,
}

fn read(record: &str, report: &mut Report) -> serde_json::Result<()> {
    let mut log: Log = serde_json::from_str(record)?;
    let tool = if log.was_interrupted.is_some() {
        "jest"
    } else {
        "vitest"
    };
    log.test_results
        .sort_by(|one, other| one.name.cmp(&other.name));
    let mut seen: HashMap<String, usize> = HashMap::new();
    let before = report.findings.len();
    for file in &log.test_results {
        // The folders differ from one machine to the next.
        let file_name = file.name.rsplit(['/', '\\']).next().unwrap_or_default();
        let mut add = |mut name: String, outcome: TestOutcome, printed: &str| {
            // Two tests may have one name, and a failure of one must not hide the other's.
            let nth = seen.entry(name.clone()).or_default();
            *nth += 1;
            if *nth > 1 {
                name = format!("{name} ({nth})");
            }
            let printed = without_colour(printed);
            let mut lines = printed.lines().map(str::trim);
            let message = lines.find(|line| !line.is_empty() && !line.starts_with('●'));
            let message = message.unwrap_or_default();
            if outcome == TestOutcome::Failed {
                let line = trace::line_in(&printed, &file.name);
                report
                    .findings
                    .push(trace::failure(tool, &name, message, &file.name, line));
            }
            report.add_test(name, outcome, message.to_owned());
        };
        for test in &file.assertion_results {
            let outcome = match test.status.as_str() {
                "passed" => TestOutcome::Passed,
                "failed" => TestOutcome::Failed,
                _ => TestOutcome::Skipped,
            };
            let titles = test.ancestor_titles.iter().chain([&test.title]);
            let title = titles.flat_map(|title| title.lines()).join(" > ");
            add(
                format!("{file_name}::{title}"),
                outcome,
                &test.failure_messages.join("\n"),
            );
        }
        let is_explained = file
            .assertion_results
            .iter()
            .any(|test| test.status == "failed");
        if file.status == "failed" && !is_explained {
            add(file_name.to_owned(), TestOutcome::Failed, &file.message);
        }
    }
    if log.was_interrupted == Some(true) || !log.success && report.findings.len() == before {
        report.fail(format!("{tool} failed, and names no test"));
    }
    Ok(())
}

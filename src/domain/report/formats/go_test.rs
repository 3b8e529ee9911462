//! `go test -json`: an event on each line.

use std::collections::BTreeMap;

use regex::{bytes, regex};
use serde::Deserialize;

use crate::domain::report::raw::Report;
use crate::domain::report::reader::{
    Origin, Reader, TextReader, Turn, leave, take_json_if, text_lines,
};
use crate::domain::report::trace;
use crate::domain::signal::TestOutcome;

pub const READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read,
});

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    import_path: String,
    failed_build: Option<String>,
}

fn read(rest: &mut Vec<u8>, origin: Origin, report: &mut Report) -> Result<bool, String> {
    let opening = bytes::regex!(r#"(?m-u)^\{"(Time|ImportPath)":"[^"]*","Action":"#);
    let Some(text) = take_json_if(rest, opening) else {
        return Ok(false);
    };
    // What each package and test has printed, until it ends.
    let mut running: BTreeMap<(String, String), String> = BTreeMap::new();
    let mut builds: BTreeMap<String, String> = BTreeMap::new();
    for line in text_lines(&text) {
        if !opening.is_match(line.as_bytes()) {
            leave(rest, line);
            continue;
        }
        let event: Event = serde_json::from_str(line)
            .map_err(|error| format!("go test's JSON is cut off or not valid: {error}"))?;
        let key = (event.package.clone(), event.test.clone());
        let outcome = match event.action.as_str() {
            "pass" => TestOutcome::Passed,
            "skip" => TestOutcome::Skipped,
            "fail" => TestOutcome::Failed,
            "build-output" => {
                *builds.entry(event.import_path).or_default() += &event.output;
                continue;
            }
            "build-fail" => continue,
            _ => {
                *running.entry(key).or_default() += &event.output;
                continue;
            }
        };
        let mut printed = running.remove(&key).unwrap_or_default();
        if let Some(build) = event
            .failed_build
            .as_ref()
            .and_then(|name| builds.get(name))
        {
            printed.clone_from(build);
        }
        add(&event, outcome, &printed, origin, report);
    }
    if let Some((package, _)) = running.keys().find(|(_, test)| test.is_empty()) {
        report.fail(format!("it ends before the tests of {package} do"));
    }
    Ok(true)
}

fn add(event: &Event, outcome: TestOutcome, printed: &str, origin: Origin, report: &mut Report) {
    let package = &event.package;
    let mut name = format!("{package}::{}", event.test);
    let inner = if event.test.is_empty() {
        name.clone()
    } else {
        format!("{name}/")
    };
    let mut within = report
        .tests
        .range(inner.clone()..)
        .take_while(|(name, _)| name.starts_with(&inner));
    let is_explained = within.any(|(_, (outcome, _))| *outcome == TestOutcome::Failed);
    if event.test.is_empty() {
        if outcome != TestOutcome::Failed || is_explained {
            return;
        }
        name.clone_from(package);
    }
    let mut words = printed.lines().map(str::trim);
    let message = words.find(|line| !regex!(r"^(=== |--- |# |$)").is_match(line));
    let message = if outcome == TestOutcome::Passed {
        ""
    } else {
        message.unwrap_or_default()
    };
    report.add_test(name.clone(), outcome, message.to_owned());
    if outcome != TestOutcome::Failed || is_explained || !origin.saved {
        return;
    }
    match regex!(r"([\w.-]+\.go):(\d+)").captures(message) {
        Some(place) => {
            let path = format!("{package}/{}", &place[1]);
            let line = place[2].parse().ok();
            report
                .findings
                .push(trace::failure("go-test", &name, message, &path, line));
        }
        None => report.fail(format!("{name} failed, and names no place: {message}")),
    }
}

//! JUnit XML: each test's outcome, and a finding for each failure.

use itertools::Itertools;
use regex::regex;

use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::{RawFinding, Report};
use crate::domain::report::reader::{Reader, XmlReader};
use crate::domain::report::trace;
use crate::domain::report::xml::Element;
use crate::domain::signal::TestOutcome;
use crate::domain::text::Column;

pub const READER: Reader = Reader::Xml(XmlReader {
    roots: &["testsuite", "testsuites"],
    read,
});

fn read(root: &Element, report: &mut Report) {
    let names = [Some(root), root.child("testsuite")].map(|suite| suite?.get("name"));
    let named = |tool: &str| {
        names
            .iter()
            .flatten()
            .any(|name| name.to_lowercase().starts_with(tool))
    };
    let tools = ["pytest", "pester", "oxlint", "biome", "vitest", "jest"];
    let mut tool = tools.into_iter().find(|tool| named(tool));
    if root.get("name") == Some("ty") {
        tool = Some("ty");
    }
    suite(root, tool.unwrap_or("tests"), report);
}

/// Tells whether anything in it failed.
fn suite(element: &Element, tool: &'static str, report: &mut Report) -> bool {
    let name = element.get("name").unwrap_or_default();
    let is_a_fault = |result: &Element| matches!(result.name.as_str(), "failure" | "error");
    let mut has_faults = false;
    for child in &element.children {
        match child.name.as_str() {
            "testsuite" | "testsuites" => has_faults |= suite(child, tool, report),
            "testcase" => {
                case(element, child, tool, report);
                has_faults |= child.children.iter().any(is_a_fault);
            }
            _ if is_a_fault(child) => {
                let cause = child.get("message").or(child.text.trim().lines().next());
                let cause = cause.unwrap_or_default();
                report.fail(format!("the suite {name:?} failed: {cause}"));
                has_faults = true;
            }
            _ => {}
        }
    }
    let counts = |key: &str| element.number(key).is_some_and(|number| number > 0);
    if !has_faults && (counts("errors") || counts("failures")) {
        report.fail(format!(
            "the suite {name:?} counts a failure, and names no test for it"
        ));
    }
    has_faults
}

/// Linters write this format too, with a case for each finding.
fn lint(suite: &Element, case: &Element, result: &Element, tool: &str) -> Option<RawFinding> {
    let name = case.get("name").unwrap_or_default();
    let body = result.text.trim();
    let (tool, rule) = match regex!(r"^org\.(ruff|eslint|biome|ty)\.(.+)$").captures(name) {
        Some(found) if &found[1] == "biome" => ("biome", found[2].replace('.', "/")),
        Some(found) => (found.get(1)?.as_str(), found[2].to_owned()),
        None if tool == "oxlint" => (tool, name.to_owned()),
        None if body.contains("\nCategory: ") => ("golangci-lint", name.to_owned()),
        None => return None,
    };
    let mut path = suite.get("name").unwrap_or_default();
    let mut message = result.get("message").unwrap_or(body);
    let mut start = (case.number("line"), case.number("column"));
    if let Some(place) = regex!(r"^line (\d+), col(?:umn)? (\d+)").captures(body) {
        start = (place[1].parse().ok(), place[2].parse().ok());
    } else if let Some(place) = regex!(r"(?s)^(.+\.go):(\d+):(\d+): (.*)").captures(message) {
        start = (place[2].parse().ok(), place[3].parse().ok());
        path = place.get(1)?.as_str();
        message = place.get(4)?.as_str();
    }
    let mut level = None;
    if tool == "oxlint" {
        level = Some(if result.name == "error" {
            "error"
        } else {
            "warning"
        });
    }
    let entry = CommonFinding {
        path,
        rule: Some(&rule),
        message,
        level,
        start,
        ..CommonFinding::default()
    };
    let mut finding = Producer::named(tool).finding(entry, Column::Near);
    super::ruff::unplace_in_notebook(&mut finding);
    Some(finding)
}

fn case(suite: &Element, case: &Element, tool: &'static str, report: &mut Report) {
    let [class, name] = ["classname", "name"].map(|key| case.get(key).unwrap_or_default());
    // Pester's class is its file's path, which differs from one machine to the next.
    let test = match class {
        _ if class.is_empty() || tool == "pester" => name.to_owned(),
        _ => format!("{class}::{name}"),
    };
    report.add_test(test.clone(), TestOutcome::Passed, String::new());
    for result in &case.children {
        let first_line = || result.text.trim().lines().next().unwrap_or_default();
        let message = result.get("message").unwrap_or_else(first_line);
        let outcome = match result.name.as_str() {
            "failure" | "error" => TestOutcome::Failed,
            "skipped" => TestOutcome::Skipped,
            _ => continue,
        };
        report.add_test(test.clone(), outcome, message.to_owned());
        if outcome == TestOutcome::Skipped {
            continue;
        }
        if let Some(finding) = lint(suite, case, result, tool) {
            report.findings.push(finding);
            continue;
        }
        let (path, line) = place(suite, case, &result.text, tool);
        report
            .findings
            .push(trace::failure(tool, &test, message, &path, line));
    }
}

fn place(suite: &Element, case: &Element, trace: &str, tool: &str) -> (String, Option<usize>) {
    let class = case
        .get("classname")
        .or(case.get("name"))
        .unwrap_or_default();
    let is_a_path = |name: &&str| regex!(r"[/\\].*\.\w+$|\.(ps1|[cm]?[jt]sx?)$").is_match(name);
    let named = [Some(class), suite.get("name")]
        .into_iter()
        .flatten()
        .find(is_a_path);
    if let Some(file) = case.get("file").or(suite.get("file")).or(named) {
        // Only pytest's xunit1 family says where a test is, and it counts lines from 0.
        let line = case
            .number("line")
            .map(|line| line.saturating_add(usize::from(tool == "pytest")));
        return (
            file.to_owned(),
            line.or_else(|| trace::line_in(trace, file)),
        );
    }
    // The last frame may be in a helper, so one in the test's own module or class is better.
    let own = |(path, _): &(&str, usize)| {
        let stem = path
            .rsplit(['/', '\\'])
            .next()
            .and_then(|name| name.split('.').next());
        class.split('.').any(|part| Some(part) == stem)
    };
    match trace::frames(trace)
        .find(own)
        .or(trace::frames(trace).next())
    {
        Some((path, line)) => (path.to_owned(), Some(line)),
        None if tool == "pytest" => {
            let mut module = class
                .split('.')
                .take_while(|part| !part.starts_with(char::is_uppercase));
            (module.join("/") + ".py", None)
        }
        None => (class.to_owned(), None),
    }
}

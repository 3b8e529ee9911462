//! NUnit 2.5 and 3 XML, as Pester and NUnit write it. A test's line is only in its trace.

use regex::regex;

use crate::domain::report::raw::Report;
use crate::domain::report::reader::{Reader, XmlReader};
use crate::domain::report::trace;
use crate::domain::report::xml::Element;
use crate::domain::signal::TestOutcome;

pub const READER: Reader = Reader::Xml(XmlReader {
    roots: &["test-results", "test-run"],
    read,
});

/// What a test takes from the suites around it.
#[derive(Clone, Copy, Default)]
struct Around<'a> {
    file: Option<&'a str>,
    failed_setup: Option<&'a Element>,
}

fn read(root: &Element, report: &mut Report) {
    let by_pester = root
        .get("name")
        .is_some_and(|name| name.eq_ignore_ascii_case("pester"));
    let tool = if by_pester { "pester" } else { "tests" };
    walk(root, Around::default(), tool, report);
}

fn walk<'a>(element: &'a Element, mut around: Around<'a>, tool: &'static str, report: &mut Report) {
    let name = element
        .get("fullname")
        .or(element.get("name"))
        .unwrap_or_default();
    let result = element.get("result").unwrap_or_default().to_lowercase();
    let failed = matches!(result.as_str(), "failure" | "failed" | "error");
    if regex!(r"(?i)\.ps1$").is_match(name) && element.name == "test-suite" {
        around.file = Some(name);
    }
    if element
        .get("site")
        .is_some_and(|site| site.eq_ignore_ascii_case("setup"))
    {
        around.failed_setup = element.child("failure").or(around.failed_setup);
    }
    let tests = report.tests.len();
    for child in &element.children {
        walk(child, around, tool, report);
    }
    // A file that cannot be loaded is a failed suite with no tests in it.
    let unloaded = element.name == "test-suite" && failed && report.tests.len() == tests;
    if element.name != "test-case" && !(unloaded && element.child("failure").is_some()) {
        return;
    }
    let outcome = match result.as_str() {
        _ if failed => TestOutcome::Failed,
        "success" | "passed" | "warning" => TestOutcome::Passed,
        _ => TestOutcome::Skipped,
    };
    let failure = around.failed_setup.or(element.child("failure"));
    let [message, stack] = ["message", "stack-trace"].map(|part| {
        failure
            .and_then(|failure| failure.child(part))
            .map_or("", |part| part.text.trim())
    });
    report.add_test(name.to_owned(), outcome, message.to_owned());
    if failed {
        let (path, line) = match (around.file, trace::frames(stack).next()) {
            (Some(file), _) => (file, trace::line_in(stack, file)),
            (None, Some((path, line))) => (path, Some(line)),
            (None, None) => (name, None),
        };
        report
            .findings
            .push(trace::failure(tool, name, message, path, line));
    }
}

//! The outcome of each test in JUnit XML, as pytest writes it.

use quick_xml::events::{BytesStart, Event};

use super::{Finding, Position, Report};
use crate::{
    signal::{Kind, Severity, TestOutcome},
    text::Column,
};

pub fn parse(text: &str) -> Result<Report, String> {
    let mut report = Report::default();
    let mut reader = quick_xml::Reader::from_str(text);
    let (mut test, mut place) = (String::new(), None);
    loop {
        let element = match reader
            .read_event()
            .map_err(|error| format!("the XML is not valid: {error}"))?
        {
            Event::Start(element) | Event::Empty(element) => element,
            Event::Eof => return Ok(report),
            _ => continue,
        };
        let outcome = match element.name().as_ref() {
            "testcase" => {
                let parts = [
                    attribute(&element, "classname"),
                    attribute(&element, "name"),
                ];
                test = parts.join("::").trim_start_matches(':').to_owned();
                // Only the xunit1 family says where a test is, with lines counted from 0.
                let line = attribute(&element, "line")
                    .parse::<usize>()
                    .map_or(1, |line| line.saturating_add(1));
                place =
                    Some((attribute(&element, "file"), line)).filter(|(file, _)| !file.is_empty());
                TestOutcome::Passed
            }
            "failure" | "error" => TestOutcome::Failed,
            "skipped" => TestOutcome::Skipped,
            _ => continue,
        };
        let message = attribute(&element, "message");
        if let Some((path, line)) = place.take_if(|_| outcome == TestOutcome::Failed) {
            let (rule, message, start) = (
                "test-failure".into(),
                format!("{test}\n{message}"),
                Some(Position::At(line, Column::Unknown)),
            );
            report.findings.push(Finding {
                path,
                kind: Kind::Test,
                severity: Severity::High,
                rule,
                message,
                start,
                ..Finding::default()
            });
        }
        report.add_test(test.clone(), outcome, message);
    }
}

fn attribute(element: &BytesStart, name: &str) -> String {
    let found = element.try_get_attribute(name).ok().flatten();
    found
        .and_then(|a| quick_xml::escape::unescape(&a.value).ok().map(String::from))
        .unwrap_or_default()
}

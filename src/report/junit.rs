//! The outcome of each test in JUnit XML, as pytest writes it.

use quick_xml::events::{BytesStart, Event};

use super::Report;
use crate::signal::TestOutcome;

pub fn parse(text: &str) -> Result<Report, String> {
    let mut report = Report::default();
    let mut reader = quick_xml::Reader::from_str(text);
    let mut test = String::new();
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
                TestOutcome::Passed
            }
            "failure" | "error" => TestOutcome::Failed,
            "skipped" => TestOutcome::Skipped,
            _ => continue,
        };
        report.add_test(test.clone(), outcome, attribute(&element, "message"));
    }
}

fn attribute(element: &BytesStart, name: &str) -> String {
    let found = element.try_get_attribute(name).ok().flatten();
    found
        .and_then(|a| quick_xml::escape::unescape(&a.value).ok().map(String::from))
        .unwrap_or_default()
}

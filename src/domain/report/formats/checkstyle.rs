//! Checkstyle XML, which many tools write. It has no ends and no fixes.

use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::Report;
use crate::domain::report::reader::{Reader, XmlReader};
use crate::domain::report::xml::Element;
use crate::domain::text::Column;

pub const READER: Reader = Reader::Xml(XmlReader {
    roots: &["checkstyle"],
    read,
});

fn read(root: &Element, report: &mut Report) {
    for file in root.children.iter().filter(|file| file.name == "file") {
        let path = file.get("name").unwrap_or_default();
        if let Some(crash) = file.child("exception") {
            let cause = crash.text.trim().lines().next().unwrap_or_default();
            report.unread.push((path.to_owned(), cause.to_owned()));
        }
        for error in file.children.iter().filter(|error| error.name == "error") {
            let (producer, rule) = source(error.get("source").unwrap_or_default());
            let message = error.get("message").unwrap_or_default();
            let entry = CommonFinding {
                path,
                rule: Some(rule),
                message: message
                    .strip_suffix(&format!(" ({rule})"))
                    .unwrap_or(message),
                level: error.get("severity"),
                start: (error.number("line"), error.number("column")),
                ..CommonFinding::default()
            };
            report.findings.push(producer.finding(entry, Column::Near));
        }
    }
}

/// The tool and the rule that a `source` names.
fn source(source: &str) -> (Producer, &str) {
    let source = source.trim();
    if source.starts_with("com.puppycrawl.") {
        let check = source.rsplit('.').next().unwrap_or(source);
        return (Producer::named("checkstyle"), check);
    }
    match source
        .split_once('.')
        .map(|(tool, rule)| (Producer::named(tool), rule))
    {
        None | Some((Producer::Other(_), _)) => (Producer::of_rule(source), source),
        Some((known, rule)) => (known, rule.trim_start_matches("rules.")),
    }
}

//! Reads a tool's output with the user's own regular expression.

use regex::{Regex, RegexBuilder};

use crate::domain::report::producer::{CommonFinding, Producer};
use crate::domain::report::raw::Report;
use crate::domain::report::reader::text_lines;
use crate::domain::report::saved;
use crate::domain::text::Column;

/// Each group's name, and the other names that it answers to.
const GROUPS: [&[&str]; 8] = [
    &["path", "file", "filename"],
    &["line", "row"],
    &["column", "col"],
    &["end_line"],
    &["end_column", "end_col"],
    &["rule", "code"],
    &["severity", "level"],
    &["message", "msg"],
];

#[derive(Clone)]
pub struct Pattern(Regex);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let regex = RegexBuilder::new(pattern)
            .multi_line(true)
            .crlf(true)
            .build();
        let regex = regex.map_err(|error| error.to_string())?;
        let names: Vec<&str> = regex.capture_names().flatten().collect();
        let known = GROUPS.map(|group| group[0]).join(", ");
        if let Some(unknown) = names
            .iter()
            .find(|name| !GROUPS.iter().any(|g| g.contains(name)))
        {
            return Err(format!(
                "it has a group `{unknown}`, but the known ones are {known}"
            ));
        }
        if names.iter().any(|name| GROUPS[0].contains(name)) {
            Ok(Self(regex))
        } else {
            Err(format!(
                "it needs a group (?<path>...), and may have {known}"
            ))
        }
    }

    pub fn read(&self, output: &[u8]) -> Report {
        let output = saved::decode(output);
        let text = String::from_utf8_lossy(&output);
        let mut report = Report::default();
        let mut at = 0;
        let whole_lines = |from: usize, to: usize| {
            let mut gap = text_lines(&text[from..to]);
            // What a match leaves of its own lines is not skipped.
            if from > 0 && !text[..from].ends_with('\n') {
                gap.next();
            }
            let partial = to < text.len() && to > from && !text[..to].ends_with('\n');
            let lines = gap.filter(|line| !line.trim().is_empty()).count();
            lines.saturating_sub(usize::from(partial))
        };
        for found in self.0.captures_iter(&text) {
            let [
                path,
                line,
                column,
                end_line,
                end_column,
                rule,
                level,
                message,
            ] = GROUPS
                .map(|names| names.iter().find_map(|name| found.name(name)))
                .map(|group| group.map(|group| group.as_str()));
            let (Some(all), Some(path)) = (found.get(0), path) else {
                continue;
            };
            let number = |text: Option<&str>| text?.trim().parse().ok();
            let entry = CommonFinding {
                path,
                rule,
                message: message.unwrap_or(all.as_str()),
                level,
                start: (number(line), number(column)),
                end: (number(end_line), number(end_column)),
            };
            report
                .findings
                .push(Producer::unnamed().finding(entry, Column::Near));
            report.skipped += whole_lines(at, all.start());
            at = all.end();
        }
        report.skipped += whole_lines(at, text.len());
        report
    }
}

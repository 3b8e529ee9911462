//! pydocstyle's text: a line for the place, then an indented line for the rule.

use super::{Finding, Position, Report};
use crate::{
    signal::Kind,
    text::{Column, regex},
};

pub fn parse(text: &str, stderr: &str) -> Result<Report, String> {
    let mut report = Report::default();
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    while let Some(line) = lines.next() {
        let Some(place) =
            regex!(r"^(.+):(\d+) (?:at module level|in \w+ [^`]*`(.*)`):$").captures(line)
        else {
            report.skipped += 1;
            continue;
        };
        let rule = lines
            .next()
            .and_then(|next| regex!(r"^(D\d+): (.*)$").captures(next));
        let (Some(rule), Ok(number)) = (rule, place[2].parse()) else {
            return Err(format!("it is cut off after {line:?}"));
        };
        // A missing docstring is reported on the line that holds the name.
        let name = place.get(3).filter(|_| rule[1].starts_with("D10"));
        report.findings.push(Finding {
            path: place[1].to_owned(),
            kind: Kind::Docstring,
            rule: rule[1].to_owned(),
            message: rule[2].to_owned(),
            url: Some("https://www.pydocstyle.org/en/stable/error_codes.html".into()),
            start: Some(Position::At(number, Column::Unknown)),
            quotes: name
                .map(|name| (number, name.as_str().to_owned()))
                .into_iter()
                .collect(),
            ..Finding::default()
        });
    }
    for failure in regex!(r"(?mR)^WARNING: Error in file (.+?): (.*)$").captures_iter(stderr) {
        report
            .unread
            .push((failure[1].to_owned(), failure[2].to_owned()));
    }
    Ok(report)
}

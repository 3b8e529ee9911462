//! `cargo fmt --check`: hunks with no line counts, whose lines have lost their line ends.

use std::collections::BTreeMap;

use super::{Finding, Hunk, RawEdits, Report};
use crate::text::regex;

pub fn parse(text: &str) -> Result<Report, String> {
    let mut report = Report::default();
    let mut files: BTreeMap<String, Vec<Hunk<String>>> = BTreeMap::new();
    let mut open = None;
    for line in text.lines() {
        if let Some(header) = regex!(r"^Diff in (.+?)(?::| at line )(\d+):\s*$").captures(line) {
            let start: usize = header[2]
                .parse()
                .map_err(|_| format!("{line:?} has no usable line number"))?;
            let hunks = files.entry(header[1].to_owned()).or_default();
            // A file that two targets share is printed twice.
            hunks.retain(|hunk| hunk.line + 1 < start);
            hunks.push(Hunk {
                line: start.saturating_sub(1),
                ..Hunk::default()
            });
            open = hunks.last_mut();
        } else if let Some(path) = line.strip_prefix("Incorrect newline style in ") {
            report
                .findings
                .push(Finding::unformatted(path.to_owned(), None));
            open = None;
        } else {
            match (&mut open, line.split_at_checked(1)) {
                (Some(hunk), Some(("-", body))) => hunk.old.push(body.to_owned()),
                (Some(hunk), Some(("+", body))) => hunk.new.push(body.to_owned()),
                (Some(hunk), Some((" ", body))) => {
                    hunk.old.push(body.to_owned());
                    hunk.new.push(body.to_owned());
                }
                _ => report.skipped += usize::from(!line.is_empty()),
            }
        }
    }
    let unformatted = |(path, hunks)| Finding::unformatted(path, Some(RawEdits::Lines(hunks)));
    report.findings.extend(files.into_iter().map(unformatted));
    Ok(report)
}

//! pydocstyle's text: a line for the place, then an indented line for the rule.

use regex::{bytes, regex};

use crate::domain::report::raw::{Position, RawFinding, Report};
use crate::domain::report::reader::{
    Origin, Reader, TextReader, Turn, as_typed, leave, note_unread, text_lines,
};
use crate::domain::signal::Kind;
use crate::domain::text::Column;

pub const READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::AfterJson),
    read,
});

fn read(rest: &mut Vec<u8>, origin: Origin, report: &mut Report) -> Result<bool, String> {
    let unread = regex!(r"(?mR)^WARNING: Error in file (.+?): (.*)$");
    note_unread(unread, origin.stderr, "", report);
    if !bytes::regex!(r":\d+\s(at\smodule\slevel|in\s(public|private)\s)").is_match(rest) {
        return Ok(false);
    }
    let bytes = std::mem::take(rest);
    let before = report.findings.len();
    let text = as_typed(&bytes);
    let mut lines = text_lines(&text).filter(|line| !line.trim().is_empty());
    while let Some(line) = lines.next() {
        let Some(place) =
            regex!(r"^(.+):(\d+) (?:at module level|in \w+ [^`]*`(.*)`):$").captures(line.trim())
        else {
            leave(rest, line);
            continue;
        };
        let rule = lines
            .next()
            .and_then(|next| regex!(r"^(D\d+): (.*)$").captures(next.trim()));
        let (Some(rule), Ok(number)) = (rule, place[2].parse()) else {
            return Err(format!("it is cut off after {line:?}"));
        };
        // A missing docstring is reported on the line that holds the name.
        let name = if rule[1].starts_with("D10") {
            place.get(3)
        } else {
            None
        };
        report.findings.push(RawFinding {
            tool: "pydocstyle".into(),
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
            ..RawFinding::default()
        });
    }
    Ok(report.findings.len() > before)
}

//! `cargo fmt --check`: hunks with no line counts, whose lines have lost their line ends.

use std::collections::BTreeMap;

use regex::{bytes, regex};

use crate::domain::report::raw::{Hunk, RawEdits, RawFinding, Report};
use crate::domain::report::reader::{Origin, Reader, TextReader, Turn, leave, text_lines};

pub const READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read,
});

fn read(rest: &mut Vec<u8>, _: Origin, report: &mut Report) -> Result<bool, String> {
    let sign = bytes::regex!(r"Diff in .+(:| at line )\d+:|Incorrect newline style in ");
    if !sign.is_match(rest) {
        return Ok(false);
    }
    let bytes = std::mem::take(rest);
    let mut findings = Vec::new();
    let text = String::from_utf8_lossy(&bytes);
    let mut files: BTreeMap<String, Vec<Hunk<String>>> = BTreeMap::new();
    let mut open = None;
    for line in text_lines(&text) {
        if let Some(header) = regex!(r"^Diff in (.+?)(?::| at line )(\d+):\s*$").captures(line) {
            let start: usize = header[2]
                .parse()
                .map_err(|_| format!("{line:?} has no usable line number"))?;
            let hunks = files.entry(header[1].to_owned()).or_default();
            // A file that two targets share is printed twice.
            hunks.retain(|hunk| hunk.line < start.saturating_sub(1));
            hunks.push(Hunk {
                line: start.saturating_sub(1),
                ..Hunk::default()
            });
            open = hunks.last_mut();
        } else if let Some(path) = line.strip_prefix("Incorrect newline style in ") {
            findings.push(RawFinding::unformatted(path.to_owned(), None));
            open = None;
        } else {
            match (&mut open, line.split_at_checked(1)) {
                (Some(hunk), Some(("-", body))) => hunk.old.push(body.to_owned()),
                (Some(hunk), Some(("+", body))) => hunk.new.push(body.to_owned()),
                (Some(hunk), Some((" ", body))) => {
                    hunk.old.push(body.to_owned());
                    hunk.new.push(body.to_owned());
                }
                _ if line.is_empty() => {}
                _ => {
                    leave(rest, line);
                    open = None;
                }
            }
        }
    }
    let unformatted = |(path, hunks)| RawFinding::unformatted(path, Some(RawEdits::Lines(hunks)));
    findings.extend(files.into_iter().map(unformatted));
    let found = !findings.is_empty();
    report
        .findings
        .extend(findings.into_iter().map(|finding| RawFinding {
            tool: "rustfmt".into(),
            ..finding
        }));
    Ok(found)
}

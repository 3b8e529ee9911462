//! Applies the hunks of a report's diff to the file that it is about.

use regex::bytes;

use super::raw::Hunk;
use crate::domain::text::Text;
use crate::domain::text::hunk::{Breaks, first_line};

/// `None` unless the hunks are in order, and each one's old lines are there.
fn patch<Line: PartialEq + Clone>(lines: &[Line], hunks: &[Hunk<Line>]) -> Option<Vec<Line>> {
    let mut out = Vec::new();
    let mut at = 0;
    for hunk in hunks {
        out.extend_from_slice(lines.get(at..hunk.line)?);
        at = hunk.line + hunk.old.len();
        if lines.get(hunk.line..at)? != hunk.old {
            return None;
        }
        out.extend_from_slice(&hunk.new);
    }
    out.extend_from_slice(&lines[at..]);
    Some(out)
}

pub fn exact(text: &Text, hunks: &[Hunk<Vec<u8>>], breaks: Breaks) -> Option<Text> {
    let mut lines = Vec::new();
    let mut rest = text.bytes();
    while !rest.is_empty() {
        let line = first_line(rest, breaks);
        lines.push(line.to_vec());
        rest = &rest[line.len()..];
    }
    let with_ends = |end: &'static [u8]| {
        let convert = |lines: &[Vec<u8>]| {
            let ends = bytes::regex!(r"\r?\n\z|\r\z");
            lines
                .iter()
                .map(|line| ends.replace(line, end).into_owned())
                .collect()
        };
        let convert = |hunk: &Hunk<Vec<u8>>| Hunk {
            line: hunk.line,
            old: convert(&hunk.old),
            new: convert(&hunk.new),
        };
        patch(&lines, &hunks.iter().map(convert).collect::<Vec<_>>())
    };
    // The empty line after the diff of a file with lone CRs makes a CRLF of its last line end.
    let lone_crs = text.line_end(0) == "\r" && !text.bytes().contains(&b'\n');
    // And a diff may have been saved with other line ends than the file has.
    let keeps_ends = hunks
        .iter()
        .any(|hunk| hunk.new.iter().all(|line| line.ends_with(b"\n")));
    let exact = if !lone_crs || keeps_ends {
        patch(&lines, hunks)
    } else {
        None
    };
    exact
        .or_else(|| with_ends(text.line_end_near(0).as_bytes()))
        .map(|patched| Text::new(patched.concat()))
        .or_else(|| loose(text, hunks))
}

/// For a file with mixed line ends, or a diff that leaves out its BOM.
fn loose(text: &Text, hunks: &[Hunk<Vec<u8>>]) -> Option<Text> {
    let bare = |lines: &[Vec<u8>]| {
        let mut bare: Vec<String> = lines
            .iter()
            .map(|line| Text::new(&line[..]).line(0).into_owned())
            .collect();
        let ended = lines
            .last()
            .is_none_or(|line| line.ends_with(b"\n") || line.ends_with(b"\r"));
        if ended {
            bare.push(String::new());
        }
        bare
    };
    let loose = hunks.iter().map(|hunk| {
        let mut old = bare(&hunk.old);
        let mut new = bare(&hunk.new);
        if old.len() > hunk.old.len() && new.len() > hunk.new.len() {
            old.pop();
            new.pop();
        }
        Hunk {
            line: hunk.line,
            old,
            new,
        }
    });
    by_lines(text, &loose.collect::<Vec<_>>())
}

pub fn by_lines(text: &Text, hunks: &[Hunk<String>]) -> Option<Text> {
    text.with_lines(&patch(&text.all_lines(), hunks)?).ok()
}

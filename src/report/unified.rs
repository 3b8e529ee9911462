//! A formatter's unified diff. Hunks are read by their line counts, since `--- x` and `@@` also
//! occur as source lines.

use super::{Finding, Hunk, Position, RawEdits, Report};
use crate::text::{Column, Text, regex};

pub fn parse(output: &[u8], stderr: &str) -> Result<Report, String> {
    let text = Text::new(output);
    let header = |index: usize| {
        String::from_utf8_lossy(text.raw_line(index))
            .trim_end_matches(['\r', '\n'])
            .to_owned()
    };
    let mut report = Report::default();
    let mut index = 0;
    while index < text.line_count() {
        let (old, new) = (header(index), header(index + 1));
        let (Some(old), Some(new)) = (old.strip_prefix("--- "), new.strip_prefix("+++ ")) else {
            let known = regex!(r"^(\s*$|diff |index |\d+ files? (would|already|left))");
            report.skipped += usize::from(!known.is_match(&old));
            index += 1;
            continue;
        };
        let name = new
            .strip_prefix("b/")
            .filter(|_| old.starts_with("a/"))
            .unwrap_or(new);
        let name = name.split('\t').next().unwrap_or(name).trim_end();
        index += 2;
        let mut hunks = Vec::new();
        while let Some(counts) =
            regex!(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@").captures(&header(index))
        {
            let number = |group| {
                counts
                    .get(group)
                    .map_or(Some(1), |m| m.as_str().parse::<usize>().ok())
            };
            index += 1;
            let hunk = (|| read_hunk(&text, &mut index, number(1)?, [number(2)?, number(3)?]))();
            hunks.push(hunk.ok_or_else(|| {
                format!("the diff of {name} is cut off or damaged at line {index}")
            })?);
        }
        match (hunks.first(), name.rsplit_once(":cell ")) {
            (None, Some(_)) => {}
            (None, None) => return Err(format!("the diff of {name} is cut off at line {index}")),
            (Some(first), Some((notebook, cell))) => report.findings.push(Finding {
                cell: cell.parse().ok(),
                start: Some(Position::At(first.line + 1, Column::Chars(0))),
                ..Finding::unformatted(notebook.to_owned(), None)
            }),
            (Some(_), None) => report.findings.push(Finding::unformatted(
                name.to_owned(),
                Some(RawEdits::Exact(hunks)),
            )),
        }
    }
    for failure in
        regex!(r"(?mR)^error: Failed to (?:parse|read) (.+?)(?::cell \d+)?(?::\d+:\d+)?: (.*)$")
            .captures_iter(stderr)
    {
        report
            .unread
            .push((failure[1].to_owned(), failure[2].to_owned()));
    }
    Ok(report)
}

fn read_hunk(
    text: &Text,
    index: &mut usize,
    start: usize,
    [old, new]: [usize; 2],
) -> Option<Hunk<Vec<u8>>> {
    let mut hunk = Hunk {
        line: if old == 0 {
            start
        } else {
            start.checked_sub(1)?
        },
        ..Hunk::default()
    };
    while hunk.old.len() < old || hunk.new.len() < new {
        let raw = text.raw_line(*index);
        let (sign, mut body) = match raw.split_first()? {
            // An editor has stripped the blank that marks an empty context line.
            (b'\r' | b'\n', _) => (b' ', raw),
            (sign, body) => (*sign, body),
        };
        *index += 1;
        if text.raw_line(*index).starts_with(b"\\") {
            body = &body[..body.len() - text.line_end(*index - 1).len()];
            *index += 1;
        }
        match sign {
            b'-' => hunk.old.push(body.to_vec()),
            b'+' => hunk.new.push(body.to_vec()),
            b' ' => {
                hunk.old.push(body.to_vec());
                hunk.new.push(body.to_vec());
            }
            _ => return None,
        }
    }
    (hunk.old.len() == old && hunk.new.len() == new).then_some(hunk)
}

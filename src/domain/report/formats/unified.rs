//! A formatter's unified diff.

use regex::{bytes, regex};

use crate::domain::report::raw::{Hunk, RawEdits, RawFinding, Report};
use crate::domain::report::reader::{Origin, Reader, TextReader, Turn, note_unread};
use crate::domain::signal::{Kind, Safety};
use crate::domain::text::hunk::{Breaks, DiffCursor, HunkHeader};

pub const READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::BeforeJson),
    read,
});

fn read(rest: &mut Vec<u8>, origin: Origin, report: &mut Report) -> Result<bool, String> {
    let unread =
        regex!(r"(?mR)^error: Failed to (?:parse|read) (.+?)(?::cell \d+)?(?::\d+:\d+)?: (.*)$");
    note_unread(unread, origin.stderr, "", report);
    let by_gofmt = regex!(r"(?mR)^(.+?\.go):\d+:\d+: (.*)$");
    note_unread(by_gofmt, origin.stderr, "", report);
    // black writes each file's diff in that file's encoding, BOM and all.
    let opening = bytes::regex!(r"(?-u)\A(\xef\xbb\xbf)?--- [^\r\n]+(\r\n?|\n)\+\+\+ ");
    if !bytes::regex!(r"[\r\n]\+\+\+ ").is_match(rest) {
        return Ok(false);
    }
    let bytes = std::mem::take(rest);
    let summary = bytes::regex!(r"(?m)^Would fix \d+ error.*")
        .find(&bytes)
        .map(|line| String::from_utf8_lossy(line.as_bytes()));
    let mut found = false;
    let mut at = DiffCursor::new(&bytes);
    while !at.rest.is_empty() {
        let name_lines = lines_of_a_broken_name(at.rest);
        if name_lines.is_none() && !opening.is_match(at.rest) {
            let line = at.take(Breaks::Plain);
            if bytes::regex!(r"(?-u)\A(@@ -\d|--- [^\r\n]+\s*\z)").is_match(line)
                && (line[0] == b'@' || at.rest.trim_ascii().is_empty())
            {
                return Err(format!(
                    "the diff is cut off or damaged at line {}",
                    at.line
                ));
            }
            if !bytes::regex!(r"\A(diff |index |(old|new) mode )").is_match(line) {
                rest.extend_from_slice(line);
            }
            continue;
        }
        found = true;
        let old = header(&mut at, name_lines.unwrap_or(1));
        let new = header(&mut at, name_lines.unwrap_or(1));
        let [old, new] = [&old, &new].map(|line| line.get(4..).unwrap_or_default());
        let (name, stamp) = new.split_once('\t').unwrap_or((new, ""));
        let isort = old.contains(":before") && name.ends_with(":after");
        let name =
            crate::domain::text::escape::unquoted(name.trim_end().trim_end_matches(":after"));
        let git_style = old.trim_start_matches('"').starts_with("a/") && name.starts_with("b/");
        let name = if git_style { &name[2..] } else { &name };
        let breaks = if isort { Breaks::Python } else { Breaks::Plain };
        let hunks = hunks(&mut at, breaks).ok_or_else(|| {
            format!(
                "the diff of {name} is cut off or damaged at line {}",
                at.line
            )
        })?;
        let (path, cell) = match name.rsplit_once(":cell ") {
            Some((notebook, cell)) => (notebook, cell.parse().ok()),
            None => (name, None),
        };
        match (hunks.is_empty(), cell) {
            (true, Some(_)) => continue,
            (true, None) => {
                return Err(format!("the diff of {name} is cut off at line {}", at.line));
            }
            _ => {}
        }
        let only_blanks = hunks.iter().all(moves_only_blanks);
        let finding = RawFinding {
            cell,
            ..RawFinding::unformatted(path.to_owned(), Some(RawEdits::Exact(hunks, breaks)))
        };
        let python = regex!(r"\.(pyi?|ipynb|md)$").is_match(path) && !git_style;
        let bare = python && stamp.is_empty() && old == new;
        report.findings.push(match &summary {
            _ if !origin.saved => finding,
            _ if isort => RawFinding {
                tool: "isort".into(),
                kind: Kind::Lint,
                ..finding.rewritten_by("isort", "import-order")
            },
            // It names `--unsafe-fixes` only when it has left those out.
            Some(summary) if bare => {
                let finding = finding.rewritten_by("ruff", "fixes");
                one_off(
                    finding,
                    "ruff",
                    Kind::Lint,
                    summary.contains("--unsafe-fixes"),
                )
            }
            _ if bare => by(finding, "ruff-format"),
            // `gofmt -r` and `diff` have the same headers, whatever they change.
            _ if only_blanks
                && old.starts_with(&format!("{path}.orig"))
                && path.ends_with(".go") =>
            {
                by(finding, "gofmt")
            }
            _ if python && stamp.ends_with("+00:00") => by(finding, "black"),
            _ if only_blanks => one_off(finding, "diff", Kind::Format, true),
            _ => one_off(
                finding.rewritten_by("the diff", "change"),
                "diff",
                Kind::Lint,
                false,
            ),
        });
    }
    Ok(found)
}

fn by(finding: RawFinding, tool: &'static str) -> RawFinding {
    RawFinding {
        tool: tool.into(),
        ..finding
    }
}

/// A change that no tool of ours can make again on other text.
fn one_off(mut finding: RawFinding, tool: &'static str, kind: Kind, safe: bool) -> RawFinding {
    finding.kind = kind;
    if let Some(fix) = &mut finding.fix {
        fix.runs_last = false;
        fix.safety = if safe { Safety::Safe } else { Safety::Unsafe };
    }
    by(finding, tool)
}

fn moves_only_blanks(hunk: &Hunk<Vec<u8>>) -> bool {
    fn marks(lines: &[Vec<u8>]) -> impl Iterator<Item = &u8> {
        lines.iter().flatten().filter(|b| !b.is_ascii_whitespace())
    }
    marks(&hunk.old).eq(marks(&hunk.new))
}

/// ruff and black print a line break in a file's name as it is. Gives the lines of such a header.
fn lines_of_a_broken_name(rest: &[u8]) -> Option<usize> {
    let rest = rest.strip_prefix(b"--- ")?;
    let end = memchr::memmem::find(&rest[..rest.len().min(4096)], b"\n+++ ")?;
    let name = rest[..end].split(|byte| *byte == b'\t').next()?;
    let breaks = memchr::memchr_iter(b'\n', name).count();
    if breaks == 0 || !rest[end + 5..].starts_with(name) {
        return None;
    }
    Some(breaks + 1)
}

fn header(at: &mut DiffCursor, lines: usize) -> String {
    let mut line = String::new();
    for _ in 0..lines {
        line += &String::from_utf8_lossy(at.take(Breaks::Plain));
    }
    line.trim_start_matches('\u{feff}').trim_end().to_owned()
}

fn hunks(at: &mut DiffCursor, breaks: Breaks) -> Option<Vec<Hunk<Vec<u8>>>> {
    let mut hunks = Vec::new();
    while at.rest.starts_with(b"@@") {
        let header = HunkHeader::parse(&header(at, 1))?;
        hunks.push(hunk(at, header, breaks)?);
    }
    Some(hunks)
}

fn hunk(at: &mut DiffCursor, header: HunkHeader, breaks: Breaks) -> Option<Hunk<Vec<u8>>> {
    let mut hunk = Hunk {
        line: header.old_start,
        ..Hunk::default()
    };
    // An empty side names the line before it.
    if header.old_count > 0 {
        hunk.line = header.old_start.checked_sub(1)?;
    }
    for line in at.take_hunk(header, breaks).ok()? {
        let mut body = line.bytes.to_vec();
        if line.ends_the_file {
            body.pop_if(|byte| *byte == b'\n');
            body.pop_if(|byte| *byte == b'\r');
        } else if breaks == Breaks::Plain && !matches!(body.last(), Some(b'\n' | b'\r')) {
            // Only the report's own last line end is missing. Text that is added may be cut short.
            if !line.in_old {
                return None;
            }
            body.push(b'\n');
        }
        if line.in_old {
            hunk.old.push(body.clone());
        }
        if line.in_new {
            hunk.new.push(body);
        }
    }
    Some(hunk)
}

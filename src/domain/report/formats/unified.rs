//! A formatter's unified diff. Hunks are read by their line counts, since `--- x` and `@@` also
//! occur as source lines.

use regex::{bytes, regex};

use crate::domain::report::patch::first_line;
use crate::domain::report::{Breaks, Hunk, RawEdits, RawFinding, Report};
use crate::domain::signal::{Kind, Safety};

struct Cursor<'a> {
    rest: &'a [u8],
    /// How many lines have been taken.
    line: usize,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, breaks: Breaks) -> &'a [u8] {
        let line = first_line(self.rest, breaks);
        self.rest = &self.rest[line.len()..];
        self.line += 1;
        line
    }

    fn header(&mut self) -> String {
        let line = String::from_utf8_lossy(self.take(Breaks::Plain));
        line.trim_start_matches('\u{feff}').trim_end().to_owned()
    }
}

/// With `saved`, nobody has told us which tool wrote it.
pub fn read(rest: &mut Vec<u8>, saved: bool, report: &mut Report) -> Result<bool, String> {
    // black writes each file's diff in that file's encoding, BOM and all.
    let opening = bytes::regex!(r"(?-u)\A(\xef\xbb\xbf)?--- [^\r\n]+(\r\n?|\n)\+\+\+ ");
    if !bytes::regex!(r"[\r\n]\+\+\+ ").is_match(rest) {
        return Ok(false);
    }
    let bytes = std::mem::take(rest);
    let summary = bytes::regex!(r"(?m)^Would fix \d+ error.*")
        .find(&bytes)
        .map(|line| String::from_utf8_lossy(line.as_bytes()));
    let (mut found, mut at) = (
        false,
        Cursor {
            rest: &bytes,
            line: 0,
        },
    );
    while !at.rest.is_empty() {
        if !opening.is_match(at.rest) {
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
        let (old, new) = (at.header(), at.header());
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
            _ if !saved => finding,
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

fn hunks(at: &mut Cursor, breaks: Breaks) -> Option<Vec<Hunk<Vec<u8>>>> {
    let mut hunks = Vec::new();
    while at.rest.starts_with(b"@@") {
        let header = at.header();
        let counts = regex!(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@").captures(&header)?;
        let number = |group| {
            counts
                .get(group)
                .map_or(Some(1), |m| m.as_str().parse().ok())
        };
        hunks.push(hunk(at, breaks, number(1)?, [number(2)?, number(3)?])?);
    }
    Some(hunks)
}

fn hunk(
    at: &mut Cursor,
    breaks: Breaks,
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
        let raw = at.take(breaks);
        let (sign, mut body) = match raw.split_first()? {
            // An editor has stripped the blank that marks an empty context line.
            (b'\r' | b'\n', _) => (b' ', raw.to_vec()),
            (sign, body) => (*sign, body.to_vec()),
        };
        if at.rest.starts_with(b"\\") {
            at.take(Breaks::Plain);
            body.pop_if(|byte| *byte == b'\n');
            body.pop_if(|byte| *byte == b'\r');
        } else if breaks == Breaks::Plain && !matches!(raw.last(), Some(b'\n' | b'\r')) {
            // Only the report's own last line end is missing. Text that is added may be cut short.
            (sign != b'+').then_some(())?;
            body.push(b'\n');
        }
        match sign {
            b'-' => hunk.old.push(body),
            b'+' => hunk.new.push(body),
            b' ' => {
                hunk.old.push(body.clone());
                hunk.new.push(body);
            }
            _ => return None,
        }
    }
    (hunk.old.len() == old && hunk.new.len() == new).then_some(hunk)
}

//! Text with a finding on each line: plain `file:line:column: message`, and the dialects of ruff,
//! flake8, mypy, pylint, tsc, shellcheck and eslint. One log may mix them.

use regex::{Captures, regex};

use super::{github, ruff};
use crate::domain::report::producer::{CommonFinding, LineColumn, Producer};
use crate::domain::report::raw::{Position, RawFinding, Report};
use crate::domain::report::reader::{
    Origin, Reader, TextReader, Turn, as_typed, leave, text_lines,
};
use crate::domain::text::Column;

pub const READER: Reader = Reader::Text(TextReader {
    turn: Some(Turn::AfterJson),
    read,
});

/// A line's place, and all that follows it.
struct Line<'a> {
    path: &'a str,
    cell: Option<usize>,
    start: LineColumn,
    end: LineColumn,
    words: &'a str,
}

struct LineReader<'a> {
    report: &'a mut Report,
    /// Ruff and flake8 print the same codes in the same shape.
    by_ruff: bool,
    /// Whether this is all of the report, so that a line without a column is no stray warning.
    alone: bool,
    /// Whether the line before belongs to the last finding.
    open: bool,
}

pub fn read(rest: &mut Vec<u8>, origin: Origin, report: &mut Report) -> Result<bool, String> {
    let bytes = std::mem::take(rest);
    let text = as_typed(&bytes);
    if text.trim().is_empty() {
        return Ok(false);
    }
    let ruffs_ways = regex!(
        r"(?m): [A-Z]+\d+ (\[\*\] |[^`'\n]*`)|: invalid-syntax: |:cell \d+:|^Found \d+ errors?\.\s*$|^  help: "
    );
    let before = report.findings.len() + report.asides;
    let mut reader = LineReader {
        by_ruff: ruffs_ways.is_match(&text),
        report,
        alone: origin.alone,
        open: false,
    };
    let mut tabular = Producer::Eslint;
    if regex!(r"(?m)^\s+\d+:\d+ .*  [a-z][\w-]+\([a-z][\w/-]+\)\s*$").is_match(&text) {
        tabular = Producer::named("oxlint");
    }
    let mut lines = text_lines(&text).peekable();
    // The line before, which is a file's name in eslint's layout.
    let mut heading = "";
    while let Some(line) = lines.next() {
        let next = lines.peek().copied().unwrap_or_default();
        if reader.continues(line) {
            continue;
        }
        reader.open = true;
        if let Some(finding) = ruff_full(line, next) {
            reader.report.findings.push(finding);
            let excerpt = regex!(r"^(\s*(\d+ *)?([|+-]|\.\.\.|::: )|(help|note|info): )");
            lines.next();
            while lines.next_if(|line| excerpt.is_match(line)).is_some() {}
        } else if let Some(finding) =
            stylish(&tabular, heading, line).or_else(|| github::finding(line.trim()))
        {
            reader.report.findings.push(finding);
        } else if !line.starts_with(' ') && stylish(&tabular, line, next).is_some() {
            heading = line;
        } else if !reader.take(line.trim()) {
            leave(rest, line);
            reader.open = false;
        }
    }
    Ok(report.findings.len() + report.asides > before)
}

fn number(found: &Captures, name: &str) -> Option<usize> {
    found.name(name)?.as_str().parse().ok()
}

fn words<'a>(found: &Captures<'a>, name: &str) -> Option<&'a str> {
    found.name(name).map(|group| group.as_str())
}

fn split(line: &str) -> Option<Line<'_>> {
    let colons = regex!(
        r"^(?<path>(?:[A-Za-z]:)?[^:]+):(?:cell (?<cell>\d+):)?(?<line>\d+)(?:: ?(?<column>\d+)(?::(?<end_line>\d+):(?<end_column>\d+))?)?(?:\s*:| - | )\s*(?<words>\S.*)$"
    );
    let brackets = regex!(
        r"^(?<path>(?:[A-Za-z]:)?[^:]+)\((?<line>\d+)(?:, ?(?<column>\d+))?\)\s*:\s*(?<words>\S.*)$"
    );
    let found = brackets.captures(line).or_else(|| colons.captures(line))?;
    let path = words(&found, "path")?.trim();
    // A time of day, or an address with a port, is no place.
    let like_a_file = regex!(r"\.[A-Za-z][\w+-]*$|^\S*/\S*[A-Za-z]$|^\w*file$");
    if !like_a_file.is_match(path) {
        return None;
    }
    Some(Line {
        path,
        cell: number(&found, "cell"),
        start: (number(&found, "line"), number(&found, "column")),
        end: (number(&found, "end_line"), number(&found, "end_column")),
        words: words(&found, "words").unwrap_or_default(),
    })
}

impl LineReader<'_> {
    /// Takes a line that goes on from the last finding's.
    fn continues(&mut self, line: &str) -> bool {
        if !self.open {
            return false;
        }
        let Some(last) = self.report.findings.last_mut() else {
            return false;
        };
        let indented = line.starts_with("  ") && !line.trim().is_empty();
        if last.tool == "tsc" && indented && split(line.trim()).is_none() {
            last.message.extend(["\n", line.trim_end()]);
            return true;
        }
        last.tool == "ruff" && line.starts_with("  help: ")
    }

    fn take(&mut self, text: &str) -> bool {
        let Some(line) = split(text) else {
            return false;
        };
        let python = regex!(r"\.(pyi?|ipynb)$").is_match(line.path);
        let note = regex!(r"(?i)^note:(?: (.*))?$").captures(line.words);
        if let Some(note) = note
            && python
        {
            self.note(&line, note.get(1).map_or("", |words| words.as_str()));
            return true;
        }
        let Some((producer, found)) = self.dialect(&line, python) else {
            return false;
        };
        let mut entry = CommonFinding {
            path: line.path,
            rule: words(&found, "rule").or(words(&found, "last_rule")),
            message: words(&found, "message").unwrap_or_default(),
            level: words(&found, "level"),
            start: line.start,
            end: line.end,
        };
        // mypy's end is the last character, and pylint counts columns from 0.
        let further = |column: Option<usize>| column.map(|column| column.saturating_add(1));
        match producer {
            Producer::Mypy => entry.end.1 = further(entry.end.1),
            Producer::Pylint => entry.start.1 = further(entry.start.1),
            _ => {}
        }
        let mut finding = producer.finding(entry, Column::Near);
        finding.cell = line.cell;
        ruff::unplace_in_notebook(&mut finding);
        self.report.findings.push(finding);
        true
    }

    /// A note of mypy's belongs to the error above it, if that is on the same line.
    fn note(&mut self, line: &Line, words: &str) {
        let above = self.report.findings.last_mut().filter(|error| {
            let number = error
                .start
                .and_then(Position::line)
                .map(|(number, _)| number);
            error.tool == "mypy" && error.path == line.path && number == line.start.0
        });
        match above {
            Some(error) => error.message.extend(["\n", words]),
            None => self.report.asides += 1,
        }
    }

    fn dialect<'a>(&self, line: &Line<'a>, python: bool) -> Option<(Producer, Captures<'a>)> {
        let has_column = line.start.1.is_some();
        let with_codes = if self.by_ruff {
            Producer::Ruff
        } else {
            Producer::Flake8
        };
        let dialects = [
            (
                true,
                Producer::Tsc,
                regex!(r"^(?<level>(?i:error|warning))\s+(?<rule>TS\d+):\s*(?<message>.*)$"),
            ),
            (
                true,
                Producer::Shellcheck,
                regex!(r"^(?<level>\w+):\s*(?<message>.*?)\s+\[(?<rule>SC\d+)\]$"),
            ),
            (
                python,
                Producer::named("ty"),
                regex!(r"^(?<level>error|warning|info)\[(?<rule>[a-z-]+)\]:? (?<message>.*)$"),
            ),
            (
                regex!(r"\.([cm]?[jt]sx?|vue|svelte|astro)$").is_match(line.path),
                Producer::named("oxlint"),
                regex!(r"^(?<message>.*) \[(?<level>Error|Warning)/(?<rule>[\w-]+\([\w/-]+\))\]$"),
            ),
            (
                python,
                Producer::Mypy,
                regex!(r"^(?i:error):\s*(?<message>.*?)\s+\[(?<rule>[a-z-]+)\]$"),
            ),
            (
                python,
                Producer::Pylint,
                regex!(r"^(?<rule>[CRWEFI]\d{4}):\s*(?<message>.*?)(?:\s+\([a-z0-9-]+\))?$"),
            ),
            (
                (python || line.path.ends_with("pyproject.toml")) && has_column,
                with_codes,
                regex!(r"^(?<rule>[A-Z]+\d+|invalid-syntax):?\s+(?:\[\*\]\s+)?(?<message>.*)$"),
            ),
        ];
        let known = dialects
            .into_iter()
            .filter(|(applies, ..)| *applies)
            .find_map(|(_, producer, pattern)| Some((producer, pattern.captures(line.words)?)));
        let plain = regex!(
            r"(?x)^ (?:\[?(?<level>(?i:fatal\ error|error|warning|warn|note|info|style|hint))\]?(?::|\ -|\ )\s*)?
            (?:\[?(?<rule>[A-Z]+\d+)\]?:?\s+)? (?<message>.*?) (?:\s+[\[(](?<last_rule>[\w@/.:=+-]+)[\])])? $"
        );
        let sentence = regex!(r"^(?<message>.*?)(?:\s+[\[(](?<last_rule>[\w@/.:=+-]+)[\])])?$");
        // "Error return value is not checked" begins with no severity.
        let is_a_sentence = regex!(r"^[A-Za-z][a-z]+ [a-z]+\b").is_match(line.words)
            && !line.words.starts_with("fatal error");
        let plain = if is_a_sentence { sentence } else { plain };
        // Python's own warnings come in this shape too.
        let stray = regex!(r"^\w+Warning: ").is_match(line.words) || !(self.alone || has_column);
        known.or_else(|| {
            if stray {
                return None;
            }
            Some((Producer::unnamed(), plain.captures(line.words)?))
        })
    }
}

/// Ruff's default layout: the rule and the message, then an arrow to the place.
fn ruff_full(line: &str, next: &str) -> Option<RawFinding> {
    let place = split_arrow(next)?;
    let found = regex!(r"^([A-Z]+\d+|invalid-syntax):? (?:\[\*\] )?(.*)$").captures(line)?;
    let entry = CommonFinding {
        path: words(&place, "path")?,
        rule: Some(&found[1]),
        message: &found[2],
        start: (number(&place, "line"), number(&place, "column")),
        ..CommonFinding::default()
    };
    Some(RawFinding {
        cell: number(&place, "cell"),
        ..Producer::Ruff.finding(entry, Column::Chars)
    })
}

fn split_arrow(line: &str) -> Option<Captures<'_>> {
    regex!(r"^\s*--> (?<path>.+?):(?:cell (?<cell>\d+):)?(?<line>\d+):(?<column>\d+)\s*$")
        .captures(line)
}

/// eslint's default layout, which oxlint has too: a file's name, then a table of its findings.
fn stylish(producer: &Producer, heading: &str, line: &str) -> Option<RawFinding> {
    let row = regex!(
        r"^\s+(?<line>\d+):(?<column>\d+)\s+(?<level>error|warning)\s+(?<message>.*?)(?:\s{2,}(?<rule>[\w@/-]+(?:\([\w/-]+\))?))?\s*$"
    );
    if heading.trim().is_empty() {
        return None;
    }
    let found = row.captures(line)?;
    let entry = CommonFinding {
        path: heading,
        rule: words(&found, "rule"),
        message: &found["message"],
        level: words(&found, "level"),
        start: (number(&found, "line"), number(&found, "column")),
        ..CommonFinding::default()
    };
    Some(producer.finding(entry, Column::Utf16))
}

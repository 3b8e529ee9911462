//! Reads the hunks of a unified diff, on bytes. A hunk is read by its line counts, since `--- x` and
//! `@@` also occur as source lines.

use regex::{bytes, regex};

/// What ends a line of a diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breaks {
    /// `\n`, `\r\n` or a lone `\r`.
    Plain,
    /// Only `\n`.
    Git,
    /// All that Python's `splitlines` takes, such as a form feed.
    Python,
}

/// With its line end.
pub fn first_line(bytes: &[u8], breaks: Breaks) -> &[u8] {
    let end = match breaks {
        Breaks::Plain => memchr::memchr2(b'\n', b'\r', bytes)
            .map(|at| at + 1 + usize::from(bytes[at..].starts_with(b"\r\n"))),
        Breaks::Git => memchr::memchr(b'\n', bytes).map(|at| at + 1),
        Breaks::Python => bytes::regex!(r"\r\n|[\n\r\x0b\x0c\x1c-\x1e\u{85}\u{2028}\u{2029}]")
            .find(bytes)
            .map(|found| found.end()),
    };
    &bytes[..end.unwrap_or(bytes.len())]
}

/// `@@ -old_start,old_count +new_start,new_count @@`.
#[derive(Clone, Copy)]
pub struct HunkHeader {
    pub old_start: usize,
    pub old_count: usize,
    pub new_start: usize,
    pub new_count: usize,
}

impl HunkHeader {
    pub fn parse(line: &str) -> Option<Self> {
        let parts = regex!(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@").captures(line)?;
        let number = |group: usize| match parts.get(group) {
            Some(digits) => digits.as_str().parse().ok(),
            None => Some(1),
        };
        Some(Self {
            old_start: number(1)?,
            old_count: number(2)?,
            new_start: number(3)?,
            new_count: number(4)?,
        })
    }
}

pub struct HunkLine<'a> {
    /// A line of context is on both sides.
    pub in_old: bool,
    pub in_new: bool,
    /// Without its sign, and with its line end in the diff.
    pub bytes: &'a [u8],
    /// The diff says that the file has no line end here.
    pub ends_the_file: bool,
}

pub enum HunkError {
    CutOff,
    WrongCounts,
}

/// A place in a diff.
pub struct DiffCursor<'a> {
    pub rest: &'a [u8],
    /// How many lines have been taken.
    pub line: usize,
}

impl<'a> DiffCursor<'a> {
    pub fn new(diff: &'a [u8]) -> Self {
        Self {
            rest: diff,
            line: 0,
        }
    }

    /// The next line, with its end. It is empty at the end of the diff.
    pub fn take(&mut self, breaks: Breaks) -> &'a [u8] {
        let line = first_line(self.rest, breaks);
        self.rest = &self.rest[line.len()..];
        self.line += 1;
        line
    }

    /// The lines of the hunk whose header has just been taken.
    pub fn take_hunk(
        &mut self,
        header: HunkHeader,
        breaks: Breaks,
    ) -> Result<Vec<HunkLine<'a>>, HunkError> {
        let mut old_left = header.old_count;
        let mut new_left = header.new_count;
        let mut lines = Vec::new();
        while old_left > 0 || new_left > 0 {
            let (sign, bytes) = match self.take(breaks) {
                [] => return Err(HunkError::CutOff),
                // Editors and mailers trim the blank that marks an empty line of context.
                blank @ (b"\n" | b"\r\n" | b"\r") => (b' ', blank),
                [sign, bytes @ ..] => (*sign, bytes),
            };
            let in_old = matches!(sign, b' ' | b'-');
            let in_new = matches!(sign, b' ' | b'+');
            if (!in_old && !in_new) || (in_old && old_left == 0) || (in_new && new_left == 0) {
                return Err(HunkError::WrongCounts);
            }
            old_left -= usize::from(in_old);
            new_left -= usize::from(in_new);
            let ends_the_file = self.rest.starts_with(b"\\");
            if ends_the_file {
                self.take(Breaks::Plain);
            }
            lines.push(HunkLine {
                in_old,
                in_new,
                bytes,
                ends_the_file,
            });
        }
        Ok(lines)
    }
}

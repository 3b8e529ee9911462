//! The units that tools count columns in, and the byte offsets that they come to.

use std::{ops::Range, sync::OnceLock};

use super::{BOM, Text};

/// A 0-based column, in the unit that a tool counts in. A BOM is never counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Chars(usize),
    /// Bytes of the line encoded as UTF-8, whatever its encoding on disk.
    Utf8(usize),
    Utf16(usize),
    /// Characters, where a tab reaches the next multiple of 8.
    Tabbed(usize),
    /// Characters, from a tool whose unit is in doubt. One past the line's end is that end.
    Near(usize),
    /// Bytes that are right only on an ASCII line, as mypy's are; `Unknown` on any other.
    AsciiOnly(usize),
    /// The tool gave no column that can be trusted: the first character that is not blank.
    Unknown,
}

impl Column {
    pub fn number(self) -> Option<usize> {
        match self {
            Column::Chars(n)
            | Column::Utf8(n)
            | Column::Utf16(n)
            | Column::Tabbed(n)
            | Column::Near(n)
            | Column::AsciiOnly(n) => Some(n),
            Column::Unknown => None,
        }
    }

    /// The column after a character that stands at `at`.
    fn after(self, at: usize, c: char) -> usize {
        match self {
            Column::Utf8(_) => at + c.len_utf8(),
            Column::Utf16(_) => at + c.len_utf16(),
            Column::Tabbed(_) if c == '\t' => at + 8 - at % 8,
            _ => at + 1,
        }
    }
}

/// Made only for the few files and tools that need them.
#[derive(Debug, Default)]
pub(super) struct Tables {
    script_starts: OnceLock<Vec<usize>>,
    /// Where each line starts, in characters and in UTF-16 units.
    wide_starts: OnceLock<Vec<[usize; 2]>>,
    /// The characters and the UTF-16 units before every `STRIDE` bytes, for very long lines.
    marks: OnceLock<Vec<[usize; 2]>>,
}

const STRIDE: usize = 256;
/// In a range of more bytes than this, a place is found by the marks.
const LONG: usize = 4 * STRIDE;

/// The characters that begin in these bytes of UTF-8, and their UTF-16 units.
fn widths(bytes: &[u8]) -> [usize; 2] {
    let chars = bytes.iter().filter(|byte| *byte & 0xc0 != 0x80).count();
    let pairs = bytes.iter().filter(|byte| **byte >= 0xf0).count();
    [chars, chars + pairs]
}

impl Text {
    /// The offset of a position, or `None` when the file has no such place.
    pub fn offset(&self, line: usize, column: Column) -> Option<usize> {
        if line >= self.line_count() {
            // A range may end just past a last line that has no line end.
            let is_a_start = matches!(
                column,
                Column::Chars(0) | Column::Utf16(0) | Column::Utf8(0)
            );
            return if line == self.line_count() && is_a_start {
                Some(self.0.bytes.len())
            } else {
                None
            };
        }
        let content = self.content(line);
        let first_word = || {
            let text = self.line(line);
            let blanks = text.chars().take_while(|c| c.is_whitespace()).count();
            self.walk(content.clone(), Column::Chars(blanks))
        };
        match column {
            Column::AsciiOnly(bytes)
                if bytes <= content.len()
                    && self.0.bytes[content.clone()].is_ascii()
                    && !self.raw_line(line).starts_with(BOM) =>
            {
                Some(content.start + bytes)
            }
            Column::Unknown | Column::AsciiOnly(_) => first_word(),
            Column::Near(_) => self.walk(content.clone(), column).or(Some(content.end)),
            _ => self.walk(content, column),
        }
    }

    /// The offset that lies `column` into a range.
    fn walk(&self, range: Range<usize>, column: Column) -> Option<usize> {
        let wanted = column.number()?;
        let is_a_byte_each = match column {
            Column::Tabbed(_) => false,
            Column::Utf8(_) => self.0.utf8,
            _ => self.0.ascii || !self.0.utf8,
        };
        if is_a_byte_each {
            return if wanted <= range.len() && self.is_boundary(range.start + wanted) {
                Some(range.start + wanted)
            } else {
                None
            };
        }
        let (mut at, range) = self.narrow(range, column, wanted);
        let mut offset = range.start;
        for c in self.slice(range).chars() {
            if at >= wanted {
                break;
            }
            at = column.after(at, c);
            offset += if self.0.utf8 { c.len_utf8() } else { 1 };
        }
        if at != wanted {
            return None;
        }
        Some(offset)
    }

    fn marks(&self) -> &[[usize; 2]] {
        self.0.tables.marks.get_or_init(|| {
            let mut marks = vec![[0, 0]];
            let mut total = [0, 0];
            for [chars, units] in self.0.bytes.chunks(STRIDE).map(widths) {
                total = [total[0] + chars, total[1] + units];
                marks.push(total);
            }
            marks
        })
    }

    /// The characters and the UTF-16 units before an offset.
    fn widths_before(&self, offset: usize) -> [usize; 2] {
        let offset = offset.min(self.0.bytes.len());
        let mark = self.marks()[offset / STRIDE];
        let rest = widths(&self.0.bytes[offset / STRIDE * STRIDE..offset]);
        [mark[0] + rest[0], mark[1] + rest[1]]
    }

    /// The part of a long range in which a column lies, and the column at which that part starts.
    fn narrow(&self, range: Range<usize>, column: Column, wanted: usize) -> (usize, Range<usize>) {
        if range.len() <= LONG || !self.0.utf8 || matches!(column, Column::Tabbed(_)) {
            return (0, range);
        }
        let unit = usize::from(matches!(column, Column::Utf16(_)));
        let first = self.widths_before(range.start)[unit];
        let target = first.saturating_add(wanted);
        let mark = self.marks().partition_point(|mark| mark[unit] <= target) - 1;
        let boundary = |offset: usize| {
            let offset = offset.clamp(range.start, range.end);
            let boundary = (offset..range.end).find(|at| self.is_boundary(*at));
            boundary.unwrap_or(range.end)
        };
        let start = boundary(mark * STRIDE);
        let at = self.widths_before(start)[unit] - first;
        (at, start..boundary(start + 2 * STRIDE))
    }

    /// As `offset`, with lines counted as JavaScript does: U+2028 and U+2029 end them too.
    pub fn script_offset(&self, line: usize, column: Column) -> Option<usize> {
        if self.0.ascii || !self.0.utf8 {
            return self.offset(line, column);
        }
        let starts = self.0.tables.script_starts.get_or_init(|| {
            let after = |separator: &'static str| {
                memchr::memmem::find_iter(&self.0.bytes, separator).map(|at| at + separator.len())
            };
            let mut starts = self.0.starts.clone();
            starts.extend(after("\u{2028}").chain(after("\u{2029}")));
            starts.sort_unstable();
            starts
        });
        match starts.get(line) {
            _ if starts.len() == self.line_count() => self.offset(line, column),
            None => self.offset(line - (starts.len() - self.line_count()), column),
            Some(&start) if column == Column::Unknown => Some(start),
            Some(&start) => self.walk(start..self.content(self.line_of(start)).end, column),
        }
    }

    /// The offset of a place that is counted from the start of the file, line ends included, in
    /// UTF-16 units or else in characters.
    pub fn file_offset(&self, place: Column) -> Option<usize> {
        if self.0.ascii {
            return self.walk(self.line_start(0)..self.0.bytes.len(), place);
        }
        let whole = |line: usize| self.line_start(line)..self.line_start(line + 1);
        let starts = self.0.tables.wide_starts.get_or_init(|| {
            let advance = |at: &mut [usize; 2], line: usize| {
                let start = *at;
                let text = self.slice(whole(line));
                *at = [
                    start[0] + text.chars().count(),
                    start[1] + text.encode_utf16().count(),
                ];
                Some(start)
            };
            (0..self.line_count()).scan([0, 0], advance).collect()
        });
        let (unit, column): (_, fn(usize) -> Column) = match place {
            Column::Utf16(_) => (1, Column::Utf16),
            _ => (0, Column::Chars),
        };
        let wanted = place.number()?;
        let line = starts.partition_point(|start| start[unit] <= wanted) - 1;
        self.walk(whole(line), column(wanted - starts[line][unit]))
    }

    /// The 1-based line and character column of an offset.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        self.position_near(0, offset)
    }

    /// The same, and quicker if the offset is on this 0-based line.
    pub fn position_near(&self, line: usize, offset: usize) -> (usize, usize) {
        let is_there = (self.line_start(line)..self.line_start(line + 1)).contains(&offset);
        let line = if is_there { line } else { self.line_of(offset) };
        let before = self.line_start(line)..offset;
        let chars = if self.0.ascii || !self.0.utf8 {
            before.len()
        } else if before.len() > LONG {
            self.widths_before(before.end)[0] - self.widths_before(before.start)[0]
        } else {
            self.slice(before).chars().count()
        };
        (line + 1, chars + 1)
    }

    /// Whether an offset lies in the file, and not inside a character.
    pub fn is_boundary(&self, offset: usize) -> bool {
        match self.0.bytes.get(offset) {
            Some(byte) => !self.0.utf8 || byte & 0xc0 != 0x80,
            None => offset == self.0.bytes.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_on_a_long_line_is_found_in_every_unit() {
        let line = "é = '𝄞€'; ".repeat(400);
        let text = Text::new(format!("ü\n{line}\nx\n"));
        let mut units = 0;
        for (chars, (at, c)) in line.char_indices().chain([(line.len(), ' ')]).enumerate() {
            for column in [Column::Chars(chars), Column::Utf16(units), Column::Utf8(at)] {
                assert_eq!(text.offset(1, column), Some(3 + at), "{column:?}");
            }
            assert_eq!(text.position(3 + at), (2, chars + 1));
            if c.len_utf16() == 2 {
                assert_eq!(text.offset(1, Column::Utf16(units + 1)), None);
                assert_eq!(text.offset(1, Column::Utf8(at + 1)), None);
            }
            units += c.len_utf16();
        }
        assert_eq!(text.offset(1, Column::Chars(4001)), None);
        assert_eq!(
            text.offset(1, Column::Near(usize::MAX)),
            Some(3 + line.len())
        );
    }
}

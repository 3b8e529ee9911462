//! A file's exact bytes, with the line and column arithmetic that tools need.

pub mod bytes;
mod column;
pub mod diff;
pub mod escape;
pub mod hunk;
pub mod markdown;
mod path;
mod replacement;
pub mod secret;

use std::{borrow::Cow, ops::Range, sync::Arc};

use similar::DiffTag;

use crate::domain::id;

pub use column::Column;
pub use path::RepoPath;
pub use replacement::Replacement;

const BOM: &[u8] = b"\xef\xbb\xbf";

id::id_type!(
    /// Names a file's content.
    ContentId
);

/// Immutable and cheap to clone. Lines end at `\n`, `\r\n` or a lone `\r`, and a final line end
/// is followed by one empty line. Bytes that are not UTF-8 read as Latin-1, which loses nothing.
#[derive(Clone, Debug)]
pub struct Text(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    bytes: Vec<u8>,
    starts: Vec<usize>,
    id: ContentId,
    utf8: bool,
    /// Apart from the BOM.
    ascii: bool,
    tables: column::Tables,
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

/// As a string where it is UTF-8, and as null where it is absent.
impl serde::Serialize for Text {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if self.exists() {
            bytes::serialize(self.bytes(), to)
        } else {
            to.serialize_none()
        }
    }
}

impl<'de> serde::Deserialize<'de> for Text {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Option::<bytes::Stored>::deserialize(from)?.map_or_else(Self::absent, Self::new))
    }
}

impl Text {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let mut starts = vec![if bytes.starts_with(BOM) { BOM.len() } else { 0 }];
        for at in memchr::memchr2_iter(b'\n', b'\r', &bytes) {
            if bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n') {
                starts.push(at + 1);
            }
        }
        let id = ContentId(id::digest([&bytes]));
        let ascii = bytes[starts[0]..].is_ascii();
        let utf8 = ascii || std::str::from_utf8(&bytes).is_ok();
        starts.shrink_to_fit();
        Self(Arc::new(Inner {
            bytes,
            starts,
            id,
            utf8,
            ascii,
            tables: Default::default(),
        }))
    }

    /// A file that is not there. It reads as empty, and equals no file that is.
    pub fn absent() -> Self {
        Self(Arc::new(Inner {
            bytes: Vec::new(),
            starts: vec![0],
            id: ContentId(0),
            utf8: true,
            ascii: true,
            tables: Default::default(),
        }))
    }

    pub fn exists(&self) -> bool {
        self.0.id != ContentId(0)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    pub fn id(&self) -> ContentId {
        self.0.id
    }

    /// From the first to the last byte that differs, here and in the other text.
    pub fn differing(&self, other: &Text) -> (Range<usize>, Range<usize>) {
        let old = self.bytes();
        let new = other.bytes();
        // Whole blocks compare far faster than single bytes.
        const BLOCK: usize = 256;
        let blocks = old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK));
        let mut start = BLOCK * blocks.take_while(|(a, b)| a == b).count();
        let forwards = old[start..].iter().zip(&new[start..]);
        start += forwards.take_while(|(a, b)| a == b).count();
        let blocks = old[start..]
            .rchunks_exact(BLOCK)
            .zip(new[start..].rchunks_exact(BLOCK));
        let mut tail = BLOCK * blocks.take_while(|(a, b)| a == b).count();
        let old_rest = &old[start..old.len() - tail];
        let new_rest = &new[start..new.len() - tail];
        let backwards = old_rest.iter().rev().zip(new_rest.iter().rev());
        tail += backwards.take_while(|(a, b)| a == b).count();
        (start..old.len() - tail, start..new.len() - tail)
    }

    pub fn is_utf8(&self) -> bool {
        self.0.utf8
    }

    pub fn line_count(&self) -> usize {
        self.0.starts.len()
    }

    /// Where a 0-based line starts; the end of the file for a line past it.
    pub fn line_start(&self, line: usize) -> usize {
        self.0
            .starts
            .get(line)
            .copied()
            .unwrap_or(self.0.bytes.len())
    }

    /// The 0-based line that holds an offset.
    pub fn line_of(&self, offset: usize) -> usize {
        self.0
            .starts
            .partition_point(|&start| start <= offset)
            .saturating_sub(1)
    }

    /// The 0-based lines that a byte range touches.
    pub fn lines_of(&self, span: &Range<usize>) -> Range<usize> {
        let last = span.end.saturating_sub(1).max(span.start);
        self.line_of(span.start)..self.line_of(last) + 1
    }

    /// A line's bytes with its line end and, on the first line, the BOM.
    pub fn raw_line(&self, line: usize) -> &[u8] {
        let start = if line == 0 { 0 } else { self.line_start(line) };
        &self.0.bytes[start..self.line_start(line + 1)]
    }

    pub fn line_end(&self, line: usize) -> &'static str {
        match self.raw_line(line) {
            [.., b'\r', b'\n'] => "\r\n",
            [.., b'\n'] => "\n",
            [.., b'\r'] => "\r",
            _ => "",
        }
    }

    /// The line end that a new line takes at this place.
    pub fn line_end_near(&self, line: usize) -> &'static str {
        let near = [line, line.saturating_sub(1), 0];
        near.map(|l| self.line_end(l))
            .into_iter()
            .find(|end| !end.is_empty())
            .unwrap_or("\n")
    }

    /// The byte range of a line, without its line end.
    pub fn content(&self, line: usize) -> Range<usize> {
        self.line_start(line)..self.line_start(line + 1) - self.line_end(line).len()
    }

    pub fn line(&self, line: usize) -> Cow<'_, str> {
        self.slice(self.content(line))
    }

    pub fn lines(&self, range: Range<usize>) -> Vec<String> {
        range.map(|line| self.line(line).into_owned()).collect()
    }

    pub fn all_lines(&self) -> Vec<String> {
        self.lines(0..self.line_count())
    }

    pub fn slice(&self, range: Range<usize>) -> Cow<'_, str> {
        let bytes = self.0.bytes.get(range).unwrap_or_default();
        if self.0.utf8 {
            std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
        } else {
            bytes.iter().map(|&b| char::from(b)).collect()
        }
    }

    /// New content in this file's encoding.
    pub fn encode(&self, content: &str) -> Result<Vec<u8>, String> {
        if self.0.utf8 {
            return Ok(content.as_bytes().to_vec());
        }
        let byte =
            |c| u8::try_from(c).map_err(|_| format!("the file is not UTF-8 and cannot hold {c:?}"));
        content.chars().map(byte).collect()
    }

    /// This file with other lines. Lines that stay keep their bytes, and new ones take their
    /// neighbours' line end.
    pub fn with_lines(&self, new: &[String]) -> Result<Text, String> {
        let mut out = self.0.bytes[..self.line_start(0)].to_vec();
        for (tag, old_range, new_range) in diff::ops(&self.all_lines(), new) {
            for (nth, index) in new_range.enumerate() {
                let like = match tag {
                    DiffTag::Insert => old_range.start.saturating_sub(1),
                    _ => (old_range.start + nth).min(old_range.end.saturating_sub(1)),
                };
                out.extend(self.encode(&new[index])?);
                if index + 1 < new.len() {
                    out.extend(self.line_end_near(like).as_bytes());
                }
            }
        }
        Ok(Text::new(out))
    }
}

/// The blank characters that a line starts with.
pub fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// "1 file", "2 files", "2 fixes".
pub fn count(n: usize, noun: &str) -> String {
    if let Some(stem) = noun.strip_suffix("ry")
        && n != 1
    {
        return format!("{n} {stem}ries");
    }
    let plural = if noun.ends_with('x') { "es" } else { "s" };
    format!("{n} {noun}{}", if n == 1 { "" } else { plural })
}

/// The first few items, and how many more there are.
pub fn list_some<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.len().checked_sub(most) {
        Some(more @ 1..) => format!("{} and {more} more", items[..most].join(", ")),
        _ => items.join(", "),
    }
}

/// `None` for an empty text.
pub fn non_empty(text: String) -> Option<String> {
    if text.is_empty() { None } else { Some(text) }
}

/// At most `most` characters, with an ellipsis where some were cut.
pub fn clip(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.to_owned();
    }
    text.chars()
        .take(most.saturating_sub(1))
        .chain(['…'])
        .collect()
}

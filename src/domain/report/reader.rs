//! What the reader of a format looks like, and what the readers of text share.

use anyhow::Result;
use regex::{Regex, bytes};

use super::raw::Report;
use super::xml::Element;

pub enum Reader {
    Xml(XmlReader),
    Text(TextReader),
    Json(JsonReader),
}

pub struct XmlReader {
    /// The names of its root element, in lower case.
    pub roots: &'static [&'static str],
    pub read: fn(&Element, &mut Report),
}

pub struct TextReader {
    /// When it has its turn at a saved report. `None` if its text cannot be told from any other.
    pub turn: Option<Turn>,
    pub read: ReadText,
}

/// Takes its own lines out of the bytes, and tells whether there were any.
pub type ReadText = fn(&mut Vec<u8>, Origin, &mut Report) -> Result<bool, String>;

/// Text that quotes source code goes first, since the code may look like JSON.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    BeforeJson,
    AfterJson,
}

/// Where a text comes from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// It was saved, so nobody has told us which tool wrote it.
    pub saved: bool,
    /// No other reader has taken a part of it.
    pub alone: bool,
    /// Of a tool that we ran.
    pub stderr: &'a str,
}

pub struct JsonReader {
    /// A record is of this format if it has all the keys of one of these sets, in lower case.
    pub keys: KeySets,
    /// Sets that count only when no format's `keys` fit.
    pub weak_keys: KeySets,
    /// Whether its tool prints no JSON at all when it finds nothing.
    pub silent_when_clean: bool,
    /// Reads one record: an element of a list, or an object that stands alone.
    pub read: fn(&str, &mut Report) -> serde_json::Result<()>,
    /// For what the tool prints as text, even when it is asked for JSON.
    pub read_rest: Option<ReadText>,
}

type KeySets = &'static [&'static [&'static str]];

impl JsonReader {
    pub const fn new(keys: KeySets, read: fn(&str, &mut Report) -> serde_json::Result<()>) -> Self {
        Self {
            keys,
            weak_keys: &[],
            silent_when_clean: false,
            read,
            read_rest: None,
        }
    }
}

/// Notes the files that a tool says it could not read. The pattern's groups are a path and a cause.
pub fn note_unread(pattern: &Regex, stderr: &str, opening: &str, report: &mut Report) {
    for found in pattern.captures_iter(stderr) {
        let mut groups = found.iter().skip(1).flatten();
        if let Some(path) = groups.next()
            && let Some(cause) = groups.next()
        {
            let cause = format!("{opening}{}", cause.as_str());
            report.unread.push((path.as_str().to_owned(), cause));
        }
    }
}

/// Lines that end at `\n`, `\r\n` or the lone `\r` of a progress bar.
pub fn text_lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.lines().flat_map(|line| line.split('\r'))
}

/// A log that was copied from a web page has no-break spaces.
pub fn as_typed(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\u{a0}', " ")
}

/// Adds a line to what one reader leaves for the next.
pub fn leave(rest: &mut Vec<u8>, line: &str) {
    rest.extend_from_slice(line.as_bytes());
    rest.push(b'\n');
}

/// The text, which is taken out of `rest`, if it has a sign of the reader's tool.
pub fn take_if(rest: &mut Vec<u8>, sign: &bytes::Regex) -> Option<String> {
    // A large report is JSON from end to end, and need not be searched by each reader of text.
    if matches!(rest.trim_ascii(), [b'{', .., b'}'] | [b'[', .., b']']) && is_json(rest) {
        return None;
    }
    take_json_if(rest, sign)
}

/// The same, for JSON that is no list of records.
pub fn take_json_if(rest: &mut Vec<u8>, sign: &bytes::Regex) -> Option<String> {
    if !sign.is_match(rest) {
        return None;
    }
    let mut text = String::new();
    for line in std::mem::take(rest).split_inclusive(|&byte| byte == b'\n') {
        if is_json(line) {
            text += &String::from_utf8_lossy(line);
        } else {
            text += &as_typed(line);
        }
    }
    Some(text)
}

fn is_json(start: &[u8]) -> bool {
    bytes::regex!(r#"(?-u)\A[\s\[{]*"\w"#).is_match(start)
}

/// What must still stand on a line that a report shows. Tools change tabs, and cut long lines.
pub fn longest_word(shown: &str) -> String {
    let words = shown.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words
        .max_by_key(|word| word.len())
        .unwrap_or_default()
        .to_owned()
}

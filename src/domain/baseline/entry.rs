//! One line of the baseline: `PATH: TOOL RULE in SYMBOL: MESSAGE [CODE]`.

use std::{borrow::Cow, fmt};

use crate::domain::id::digest;
use crate::domain::signal::{Kind, Signal};
use crate::domain::text::escape::visible_char;
use crate::domain::text::{Text, clip};

const MAX_MESSAGE_CHARS: usize = 120;
/// Only so much of a line names it, since a minified file has thousands of findings on one.
const MAX_CODE_BYTES: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub path: Cow<'a, str>,
    pub tool: Cow<'a, str>,
    pub rule: Cow<'a, str>,
    /// The enclosing definitions. Empty outside all.
    pub symbol: Cow<'a, str>,
    /// With `N` for each number, since those are lines and lengths.
    pub message: Cow<'a, str>,
    /// A digest of the flagged line, without its blanks.
    pub code: u32,
}

/// A path, a tool and a rule. Their entries stand together.
pub type Group = [String; 3];

impl<'a> Entry<'a> {
    /// `text` is the file that the signal lies in.
    pub fn of(signal: &'a Signal, text: &Text) -> Self {
        let hash = digest([flagged_code(signal, text)]).to_le_bytes();
        Self {
            path: signal.path.as_str().into(),
            tool: one_word(&signal.tool),
            rule: one_word(&signal.rule),
            symbol: one_word(&signal.symbol),
            message: without_numbers(&signal.message),
            code: u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]]),
        }
    }

    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let (path, rest) = if line.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(line).into_iter::<String>();
            let path = strings.next()?.ok()?;
            (
                path.into(),
                line[strings.byte_offset()..].strip_prefix(": ")?,
            )
        } else {
            let (path, rest) = line.split_once(": ")?;
            (Cow::from(path), rest)
        };
        let (rest, code) = rest.strip_suffix(']')?.rsplit_once('[')?;
        let (names, message) = rest.split_once(": ")?;
        let mut names = names.split(' ');
        let tool = names.next()?;
        let rule = names.next()?;
        let symbol = match (names.next(), names.next(), names.next()) {
            (None, ..) => "",
            (Some("in"), Some(symbol), None) => symbol,
            _ => return None,
        };
        if code.len() != 8 {
            return None;
        }
        Some(Self {
            path,
            tool: tool.into(),
            rule: rule.into(),
            symbol: symbol.into(),
            message: message.trim().into(),
            code: u32::from_str_radix(code, 16).ok()?,
        })
    }

    pub fn group(&self) -> Group {
        [&self.path, &self.tool, &self.rule].map(|part| part.to_string())
    }

    pub(super) fn is_beside(&self, other: &Entry) -> bool {
        self.path == other.path && self.tool == other.tool && self.rule == other.rule
    }

    pub fn is_of_tool(&self, tool: &str) -> bool {
        self.tool == one_word(tool)
    }
}

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &*self.path;
        let needs_quotes = path.starts_with(['#', '"', '<', '>'])
            || path.starts_with(char::is_whitespace)
            || path.contains(": ")
            || path.contains(char::is_control);
        if needs_quotes {
            write!(f, "{}", serde_json::Value::from(path))?;
        } else {
            f.write_str(path)?;
        }
        write!(f, ": {} {}", self.tool, self.rule)?;
        if !self.symbol.is_empty() {
            write!(f, " in {}", self.symbol)?;
        }
        write!(f, ": {} [{:08x}]", self.message, self.code)
    }
}

/// The flagged line without its blanks. A formatter's finding and a notebook's have none.
pub(super) fn flagged_code(signal: &Signal, text: &Text) -> Vec<u8> {
    if signal.kind == Kind::Format || signal.cell.is_some() {
        return Vec::new();
    }
    let line = &text.bytes()[text.content(text.line_of(signal.span.start))];
    let filled = line.iter().filter(|byte| !byte.is_ascii_whitespace());
    filled.take(MAX_CODE_BYTES).copied().collect()
}

fn one_word(name: &str) -> Cow<'_, str> {
    let is_odd = |c: char| c.is_whitespace() || visible_char(c) != c;
    if name.contains(is_odd) || name.ends_with(':') {
        return name
            .replace(is_odd, "_")
            .trim_end_matches(':')
            .to_owned()
            .into();
    }
    name.into()
}

fn without_numbers(message: &str) -> Cow<'_, str> {
    let line = message.lines().next().unwrap_or_default().trim();
    let is_plain = |byte: u8| matches!(byte, b' '..=b'/' | b':'..=b'~');
    if line.len() <= MAX_MESSAGE_CHARS && line.bytes().all(is_plain) {
        return line.into();
    }
    let line: String = line.chars().map(visible_char).collect();
    let line = regex::regex!(r"(?-u:\b)[0-9]+(?-u:\b)").replace_all(&line, "N");
    clip(&line, MAX_MESSAGE_CHARS).into()
}

//! Finds the JSON in a tool's output, and hands each record to its format's reader. A record is an
//! element of a list or an object that stands alone, so JSON Lines needs no reader of its own.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    ops::Range,
};

use anyhow::Result;
use regex::{bytes, regex};
use serde::de::IgnoredAny;

use super::formats::FORMATS;
use super::raw::{MAX_NESTING, Report, RulesByTool};
use super::reader::{JsonReader, Reader};

const RECORDS_BATCH: usize = 4096;

#[derive(Default)]
pub struct Records {
    /// Whether there was any JSON of ours, if only an empty list.
    pub found: bool,
    bytes: Vec<u8>,
    records: Vec<(&'static JsonReader, Range<usize>)>,
    /// See `Report::seen`.
    seen: HashSet<(String, usize, usize, String)>,
}

/// Why the bytes from an opening bracket are no JSON value.
enum Broken {
    CutOff,
    TooDeep,
    At(usize),
}

impl Records {
    /// Takes the JSON out of `rest`. Without a format, each value's keys tell which it is.
    pub fn take(rest: &mut Vec<u8>, format: Option<&'static JsonReader>) -> Result<Self, String> {
        let opening = bytes::regex!(r#"(?mR-u)^[ \t]*(\{\s*("|\}|\z)|\[\s*([{\[\]]|\z))"#);
        let ours = bytes::regex!(
            r#"(?i)"(end_location|severity|results|runs|diagnostics|check_name|filePath|message-?id|comments|endColumn|dependencies|vulns|RuleName|reason|generated_at|generalDiagnostics|Issues|check_id|testResults)"\s*:"#
        );
        let mut out = Self::default();
        let mut left = Vec::new();
        let bytes = &rest[..];
        let mut at = 0;
        let mut copied = 0;
        while let Some(start) = next_opening(bytes, at, opening) {
            let mut parts = Vec::new();
            let end = match split(bytes, start, &mut parts) {
                Ok(end) => end,
                Err(Broken::CutOff) => return Err("the JSON is cut off".into()),
                Err(Broken::TooDeep) => {
                    return Err(format!("the JSON is nested more than {MAX_NESTING} deep"));
                }
                Err(Broken::At(fault)) if ours.is_match(&bytes[start..fault]) => {
                    let line = line_number(bytes, fault);
                    return Err(format!(
                        "line {line}: the JSON is cut off, or other output interrupts it"
                    ));
                }
                Err(Broken::At(fault)) => {
                    at = fault;
                    continue;
                }
            };
            at = end;
            let format = match parts.first() {
                None => None,
                Some(first) => match format.or_else(|| sniff(&bytes[first.clone()])) {
                    None => continue,
                    known => known,
                },
            };
            if matches!(bytes[end..].trim_ascii_start(), [b',' | b']' | b'}', ..]) {
                return Err("the start of the JSON is cut off".into());
            }
            left.extend_from_slice(&bytes[copied..start]);
            out.found = true;
            copied = end;
            out.records
                .extend(parts.into_iter().filter_map(|part| Some((format?, part))));
            // Several values may stand on one line.
            if left.last() != Some(&b'\n') {
                left.push(b'\n');
            }
        }
        if out.found {
            left.extend_from_slice(&bytes[copied..]);
            out.bytes = std::mem::replace(rest, left);
        }
        Ok(out)
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// The tools that the records are from, each with its rules if it is ruff.
    pub fn rules(&self) -> RulesByTool {
        let mut rules = RulesByTool::new();
        for (reader, range) in &self.records {
            let record = &self.bytes[range.clone()];
            // A ruff report may be too large to read twice.
            if reader.keys[0].contains(&"end_location")
                && let Some(code) = bytes::regex!(r#""code"\s*:\s*"[A-Z]+\d+""#).find(record)
            {
                let code = code.as_bytes().rsplit(|&byte| byte == b'"').nth(1);
                let code = String::from_utf8_lossy(code.unwrap_or_default());
                rules.entry("ruff".into()).or_default().insert(code.into());
                continue;
            }
            let mut report = Report::default();
            // An error is reported when the record is read in earnest.
            let _ = read(reader, record, &mut report);
            report.list_rules(&mut rules);
        }
        rules
    }
}

/// Parts come from the end, so that the bytes behind them can be given back.
impl Iterator for Records {
    type Item = Result<Report, String>;

    fn next(&mut self) -> Option<Self::Item> {
        let part = self
            .records
            .split_off(self.records.len().saturating_sub(RECORDS_BATCH));
        let start = part.first()?.1.start;
        let mut report = Report {
            seen: std::mem::take(&mut self.seen),
            ..Report::default()
        };
        for (reader, range) in part {
            let record = &self.bytes[range.clone()];
            if let Err(error) = read(reader, record, &mut report) {
                self.records.clear();
                return Some(Err(explain(&self.bytes, range, &error)));
            }
        }
        self.seen = std::mem::take(&mut report.seen);
        self.bytes.truncate(start);
        self.bytes.shrink_to_fit();
        Some(Ok(report))
    }
}

fn read(reader: &JsonReader, record: &[u8], report: &mut Report) -> serde_json::Result<()> {
    // Checking the whole record once is quicker than checking each string in it.
    let record = std::str::from_utf8(record).map_err(serde::de::Error::custom)?;
    (reader.read)(record, report)
}

fn explain(bytes: &[u8], record: Range<usize>, error: &serde_json::Error) -> String {
    if let Err(error) = std::str::from_utf8(&bytes[record.clone()]) {
        let line = line_number(bytes, record.start + error.valid_up_to());
        return format!("line {line}: the JSON is not UTF-8 or UTF-16");
    }
    let line = line_number(bytes, record.start) + error.line().saturating_sub(1);
    let cause = error.to_string();
    let cause = cause.split(" at line ").next().unwrap_or_default();
    format!("line {line}: the JSON is not valid: {cause}")
}

fn line_number(bytes: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &bytes[..offset]).count() + 1
}

/// Where the next value that opens a line, or follows the last one, begins.
fn next_opening(bytes: &[u8], from: usize, opening: &regex::bytes::Regex) -> Option<usize> {
    match bytes.get(from..)? {
        [b'\n', b'{', b'"', ..] => Some(from + 1),
        [b'{', b'"', ..] | [b'[', b'{', ..] => Some(from),
        _ => {
            let found = opening.find_at(bytes, from)?;
            Some(found.end() - found.as_bytes().trim_ascii_start().len())
        }
    }
}

/// Finds the end of the value at `start`, and its records. Their readers check the grammar.
fn split(bytes: &[u8], start: usize, records: &mut Vec<Range<usize>>) -> Result<usize, Broken> {
    let in_a_list = usize::from(bytes[start] == b'[');
    let mut at = start;
    let mut depth = 0;
    let mut opened = start;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' if depth > in_a_list => loop {
                let rest = bytes.get(at + 1..).unwrap_or_default();
                at += 1 + memchr::memchr3(b'"', b'\\', b'\n', rest).ok_or(Broken::CutOff)?;
                match bytes[at] {
                    b'"' => break,
                    b'\\' => at += 1,
                    _ if bytes[at..].trim_ascii().is_empty() => return Err(Broken::CutOff),
                    _ => return Err(Broken::At(at)),
                }
            },
            b'{' | b'[' if depth == MAX_NESTING => return Err(Broken::TooDeep),
            b'{' | b'[' => {
                if depth == in_a_list {
                    opened = at;
                }
                depth += 1;
            }
            b'}' | b']' => {
                depth -= 1;
                if depth == in_a_list {
                    records.push(opened..at + 1);
                }
                if depth == 0 {
                    return Ok(at + 1);
                }
            }
            b' ' | b'\n' | b'\r' | b'\t' | b',' => {}
            b':' | b'0'..=b'9' | b'-' | b'+' | b'.' | b'E' if depth > in_a_list => {}
            b'a' | b'e' | b'f' | b'l' | b'n' | b'r' | b's' | b't' | b'u' if depth > in_a_list => {}
            _ => return Err(Broken::At(at)),
        }
        at += 1;
    }
    Err(Broken::CutOff)
}

/// The format whose records have this one's keys.
fn sniff(record: &[u8]) -> Option<&'static JsonReader> {
    let record = String::from_utf8_lossy(record);
    let keys: BTreeSet<String> = match serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&record)
    {
        Ok(object) => object.into_keys().map(|key| key.to_lowercase()).collect(),
        // Its reader will say what is wrong with it.
        Err(_) => regex!(r#""([\w-]+)"\s*:"#)
            .captures_iter(&record)
            .map(|key| key[1].to_lowercase())
            .collect(),
    };
    let fits = |sets: &[&[&str]]| {
        sets.iter()
            .any(|set| set.iter().all(|key| keys.contains(*key)))
    };
    let mut weak = None;
    for (_, reader) in FORMATS {
        let Reader::Json(reader) = reader else {
            continue;
        };
        if fits(reader.keys) {
            return Some(reader);
        }
        if fits(reader.weak_keys) {
            weak = Some(reader);
        }
    }
    weak
}

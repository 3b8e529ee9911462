//! Reads what tools print. Each format has a file, and all give the same `Report`.

mod bandit;
mod cargo_test;
mod clippy;
mod junit;
pub mod locate;
mod mypy;
pub mod paths;
mod pydocstyle;
mod ruff;
mod rustfmt;
mod unified;

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    signal::{Kind, Safety, Severity, TestOutcome},
    text::{Column, escape::without_colour, regex},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Ruff,
    Diff,
    Mypy,
    Pydocstyle,
    Bandit,
    Clippy,
    Rustfmt,
    Junit,
    CargoTest,
    /// The tool rewrites the files, and the difference is its report.
    Rewrite,
    /// Nothing but the exit status is read.
    ExitCode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// A 1-based line, as tools print it.
    At(usize, Column),
    Byte(usize),
}

/// A finding in the tool's own terms, before it is located in a file.
#[derive(Debug, Default)]
pub struct Finding {
    pub path: String,
    pub kind: Kind,
    pub severity: Severity,
    pub rule: String,
    pub message: String,
    pub url: Option<String>,
    /// `None` for a finding on the whole file.
    pub start: Option<Position>,
    pub end: Option<Position>,
    pub cell: Option<usize>,
    pub blocker: bool,
    /// Text that these 1-based lines held when the report was made.
    pub quotes: Vec<(usize, String)>,
    pub fix: Option<RawFix>,
}

#[derive(Debug)]
pub struct RawFix {
    pub safety: Safety,
    pub message: String,
    pub runs_last: bool,
    pub edits: RawEdits,
}

#[derive(Debug)]
pub enum RawEdits {
    Spans(Vec<(Position, Position, String)>),
    /// Hunks whose lines carry their line ends.
    Exact(Vec<Hunk<Vec<u8>>>),
    /// Hunks whose lines do not.
    Lines(Vec<Hunk<String>>),
    Whole(crate::text::Text),
}

#[derive(Debug, Default)]
pub struct Hunk<Line> {
    /// 0-based.
    pub line: usize,
    pub old: Vec<Line>,
    pub new: Vec<Line>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// Files that the tool could not read, and why.
    pub unread: Vec<(String, String)>,
    pub tests: BTreeMap<String, (TestOutcome, String)>,
    /// Entries that are no findings, such as mypy's notes.
    pub asides: usize,
    /// Lines that were not understood.
    pub skipped: usize,
}

impl Report {
    /// Whether it holds anything that would explain a tool's failing exit status.
    pub fn explains_failure(&self) -> bool {
        let failed = self
            .tests
            .values()
            .any(|(outcome, _)| *outcome == TestOutcome::Failed);
        failed || !self.findings.is_empty() || !self.unread.is_empty() || self.asides > 0
    }

    fn add_test(&mut self, name: String, outcome: TestOutcome, message: String) {
        let known = self.tests.entry(name).or_insert((outcome, message.clone()));
        if outcome > known.0 {
            *known = (outcome, message);
        }
    }
}

impl Finding {
    pub fn unformatted(path: String, edits: Option<RawEdits>) -> Self {
        let message = "Format the file".to_owned();
        Self {
            path,
            kind: Kind::Format,
            rule: "format".into(),
            message: "The file is not formatted".into(),
            fix: edits.map(|edits| RawFix {
                safety: Safety::Safe,
                message,
                runs_last: true,
                edits,
            }),
            ..Self::default()
        }
    }
}

impl Format {
    /// The format of a saved report, and the tool that writes it.
    pub fn detect(bytes: &[u8]) -> Option<(Format, &'static str)> {
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 20)]);
        let signs = [
            (
                regex!(r#"(?m)^\s*\{.*"reason"\s*:\s*"(compiler-|build-)"#),
                Format::Clippy,
                "clippy",
            ),
            (
                regex!(r#"(?m)^\s*\{.*("file"\s*:.*"severity"|"severity"\s*:.*"file")\s*:"#),
                Format::Mypy,
                "mypy",
            ),
            (
                regex!(r"(?mR)^--- .+\r?\n?\+\+\+ "),
                Format::Diff,
                "ruff-format",
            ),
            (
                regex!(r"(?mR)^Diff in .+(:| at line )\d+:[ \t]*$"),
                Format::Rustfmt,
                "rustfmt",
            ),
            (
                regex!(r#""(generated_at|issue_severity)"\s*:"#),
                Format::Bandit,
                "bandit",
            ),
            (
                regex!(r#""(noqa_row|end_location)"\s*:"#),
                Format::Ruff,
                "ruff",
            ),
            (
                regex!(r"(?m)^.+:\d+ (at module level|in \w+ .*):\s+D\d{3}"),
                Format::Pydocstyle,
                "pydocstyle",
            ),
        ];
        signs
            .into_iter()
            .find(|(sign, ..)| sign.is_match(&head))
            .map(|(_, format, tool)| (format, tool))
    }

    pub fn parse(self, output: &[u8], stderr: &str) -> Result<Report, String> {
        let text = || String::from_utf8_lossy(output);
        match self {
            Format::Ruff => ruff::parse(&text()),
            Format::Diff => unified::parse(output, stderr),
            Format::Mypy => mypy::parse(&text()),
            Format::Pydocstyle => pydocstyle::parse(&text(), stderr),
            Format::Bandit => bandit::parse(&text()),
            Format::Clippy => clippy::parse(&text()),
            Format::Rustfmt => rustfmt::parse(&text()),
            Format::Junit => junit::parse(&text()),
            Format::CargoTest => Ok(cargo_test::parse(&text(), stderr)),
            Format::ExitCode => Ok(Report::default()),
            Format::Rewrite => {
                let failures =
                    regex!(r"(?mR)^error: cannot (?:format|parse):? (.+?\.pyi?)\W+(.*)$")
                        .captures_iter(stderr);
                Ok(Report {
                    unread: failures
                        .map(|failure| {
                            (
                                failure[1].to_owned(),
                                format!("cannot parse it: {}", &failure[2]),
                            )
                        })
                        .collect(),
                    ..Report::default()
                })
            }
        }
    }
}

/// A saved file as UTF-8, without a BOM or colour codes. PowerShell's `>` writes UTF-16.
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        Cow::Owned(String::from_utf16_lossy(&units).into_bytes())
    };
    let plain = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => Cow::Borrowed(rest),
        _ => Cow::Borrowed(bytes),
    };
    match plain.contains(&0x1b).then(|| std::str::from_utf8(&plain)) {
        Some(Ok(text)) => Cow::Owned(without_colour(text).into_owned().into_bytes()),
        _ => plain,
    }
}

/// Whether a saved report says that nothing was found.
pub fn is_clean(bytes: &[u8]) -> bool {
    let clean = regex!(
        r"\A\s*(\[\s*\]|All checks passed!|Success: no issues.*|\d+ files? already formatted)?\s*\z"
    );
    bytes.len() < 4096 && clean.is_match(&String::from_utf8_lossy(bytes))
}

/// The first JSON document that opens a line, whatever a tool printed around it.
fn json_document<T: DeserializeOwned>(text: &str, opening: &regex::Regex) -> Result<T, String> {
    let start = opening.find(text).ok_or("it holds no JSON report")?.start();
    T::deserialize(&mut serde_json::Deserializer::from_str(&text[start..])).map_err(json_error)
}

fn json_line<T: DeserializeOwned>(line: &str, index: usize) -> Result<T, String> {
    serde_json::from_str(line).map_err(|error| format!("line {}: {}", index + 1, json_error(error)))
}

fn json_error(error: serde_json::Error) -> String {
    if error.is_eof() {
        "the JSON is cut off".to_owned()
    } else {
        format!("the JSON is not valid: {error}")
    }
}

//! What a reader makes of a report: findings in the tool's own terms.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use regex::regex;

use super::advisory;
use crate::domain::rules::{self, Tag};
use crate::domain::signal::{Build, Kind, Safety, Severity, TestOutcome, TestSummary};
use crate::domain::text::hunk::Breaks;
use crate::domain::text::{Column, ContentId};

/// Of JSON values and of XML elements.
pub const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// A 1-based line, as tools print it.
    At(usize, Column),
    /// A line as JavaScript counts them.
    JsLine(usize, Column),
    /// A line of a notebook's code cells, joined.
    NotebookLine(usize, Column),
    /// Counted from the start of the file.
    Offset(Column),
    Byte(usize),
}

impl Position {
    pub fn line(self) -> Option<(usize, Column)> {
        match self {
            Position::At(line, column)
            | Position::JsLine(line, column)
            | Position::NotebookLine(line, column) => Some((line, column)),
            Position::Offset(_) | Position::Byte(_) => None,
        }
    }
}

/// A finding in the tool's own terms, before it is located in a file.
#[derive(Debug, Default)]
pub struct RawFinding {
    /// Who a saved report says found it.
    pub tool: std::borrow::Cow<'static, str>,
    pub path: String,
    pub kind: Kind,
    pub severity: Severity,
    pub rule: String,
    pub message: String,
    pub url: Option<String>,
    /// The rule's explanation.
    pub help: Option<Arc<str>>,
    /// `None` for a finding on the whole file.
    pub start: Option<Position>,
    pub end: Option<Position>,
    pub cell: Option<usize>,
    pub blocker: bool,
    /// Text that these 1-based lines held when the report was made.
    pub quotes: Vec<(usize, String)>,
    /// The content that the fix is for, where the report holds all of it.
    pub fix_for: Option<ContentId>,
    pub fix: Option<RawFix>,
}

#[derive(Debug)]
pub struct RawFix {
    pub safety: Safety,
    pub message: String,
    pub runs_last: bool,
    pub edits: RawEdits,
}

pub type Spans = Vec<(Position, Position, String)>;

#[derive(Debug)]
pub enum RawEdits {
    Spans(Spans),
    /// Each one's text also holds the rest of the lines that the span is in.
    InWholeLines(Spans),
    /// Hunks whose lines carry their line ends.
    Exact(Vec<Hunk<Vec<u8>>>, Breaks),
    /// Hunks whose lines do not.
    Lines(Vec<Hunk<String>>),
    Whole(crate::domain::text::Text),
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
    pub findings: Vec<RawFinding>,
    /// Findings on packages, which have no place until a requirement names them.
    pub advisories: Vec<advisory::Advisory>,
    /// Files that the tool could not read, and why.
    pub unread: Vec<(String, String)>,
    pub tests: BTreeMap<String, (TestOutcome, String)>,
    pub test_summary: Option<TestSummary>,
    /// Entries that are no findings, such as mypy's notes.
    pub asides: usize,
    /// Lines that were not understood.
    pub skipped: usize,
    /// Why it does not hold all findings, if it shows that: its run failed, or its list is cut short.
    pub failure: Option<String>,
    /// Says that the tool found no file. For one that we gave excluded files, that is no failure.
    pub unchecked: Option<String>,
    pub builds: Vec<Build>,
    /// What else the user should hear.
    pub notes: Vec<String>,
    /// For a reader that leaves out repeats: the path, the bytes and the message of each finding so
    /// far, in this part of the report and in those before it.
    pub seen: HashSet<(String, usize, usize, String)>,
    /// The lints that the project denies, as far as this part shows.
    pub denied: HashSet<String>,
}

impl Report {
    /// Adds the tools that it names, each with the codes of its rules.
    pub fn list_rules(&self, rules: &mut RulesByTool) {
        for finding in &self.findings {
            let codes = rules.entry(finding.tool.to_string()).or_default();
            if !finding.blocker && regex!(r"^[A-Z]+\d+$").is_match(&finding.rule) {
                codes.insert(finding.rule.clone());
            }
        }
        if !self.advisories.is_empty() {
            rules.entry(advisory::TOOL.into()).or_default();
        }
    }

    /// Whether it holds anything that would explain a tool's failing exit status.
    pub fn explains_failure(&self) -> bool {
        let failed = self
            .tests
            .values()
            .any(|(outcome, _)| *outcome == TestOutcome::Failed);
        let entries = self.findings.len() + self.advisories.len() + self.unread.len();
        failed || entries + self.asides > 0
    }

    /// Keeps the first cause.
    pub fn fail(&mut self, cause: impl Into<String>) {
        self.failure.get_or_insert(cause.into());
    }

    pub fn add_test(&mut self, name: String, outcome: TestOutcome, message: String) {
        let known = self.tests.entry(name).or_insert((outcome, message.clone()));
        if outcome > known.0 {
            *known = (outcome, message);
        }
    }
}

impl RawFinding {
    /// Fills in what we know of its rule.
    pub fn classify(&mut self) {
        let facts = rules::facts(&self.tool, &self.rule);
        self.kind = facts.kind.unwrap_or(self.kind);
        self.severity = facts.severity.unwrap_or(self.severity);
        self.blocker |= facts.blocker;
        if self.blocker {
            self.severity = Severity::Critical;
        }
        if let Some(url) = facts.url.filter(|url| !url.is_empty()) {
            self.url = Some(url.replace("{rule}", &self.rule));
        }
        // The report quotes no source, so this name is all that can show it to be stale.
        if facts.has(Tag::QuotesAName)
            && let Some(quoted) = self.message.split('`').nth(1)
            && let Some(name) = quoted.rsplit('.').next().filter(|name| name.is_ascii())
            && let Some((line, _)) = self.start.and_then(Position::line)
        {
            self.quotes.push((line, name.to_owned()));
        }
    }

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

    /// Makes a formatter's finding that of a tool which does more than format.
    pub fn rewritten_by(mut self, tool: &str, rule: &str) -> Self {
        self.rule = rule.to_owned();
        self.message = format!("{tool} would rewrite the file");
        if let Some(fix) = &mut self.fix {
            fix.message = format!("Run {tool}");
        }
        self
    }
}

impl RawFix {
    /// From a format that does not say whether its fixes are safe. `None` if it is empty.
    pub fn unsafe_fix(message: Option<String>, spans: Spans) -> Option<Self> {
        if spans.is_empty() {
            return None;
        }
        Some(Self {
            safety: Safety::Unsafe,
            message: message.unwrap_or_else(|| "Apply the suggested change".to_owned()),
            runs_last: false,
            edits: RawEdits::Spans(spans),
        })
    }
}

pub type RulesByTool = BTreeMap<String, BTreeSet<String>>;

/// For one report, and for all that one archive or folder holds, once unpacked.
pub const MAX_BYTES: usize = 1 << 30;

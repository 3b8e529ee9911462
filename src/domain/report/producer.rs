//! What we know of a tool when its findings come in a format that many tools share, so that one
//! finding is one signal in whichever form it was saved.

use itertools::Itertools;
use regex::regex;

use super::raw::{Position, RawFinding};
use crate::domain::rules::{self, Tag};
use crate::domain::signal::Severity;
use crate::domain::text::Column;

#[derive(Clone, Debug, PartialEq)]
pub enum Producer {
    Ruff,
    Flake8,
    Pylint,
    Mypy,
    Bandit,
    Eslint,
    Tsc,
    Shellcheck,
    Other(String),
}

/// The tool of a report that names none.
const UNNAMED: &str = "report";

/// A finding as the shared formats give it.
#[derive(Default)]
pub struct CommonFinding<'a> {
    pub path: &'a str,
    pub rule: Option<&'a str>,
    pub message: &'a str,
    /// The format's own word for how severe it is.
    pub level: Option<&'a str>,
    pub start: LineColumn,
    pub end: LineColumn,
}

/// A 1-based line and column.
pub type LineColumn = (Option<usize>, Option<usize>);

impl Producer {
    pub fn named(name: &str) -> Self {
        let name = name.trim().to_lowercase();
        match name.as_str() {
            "ruff" => Self::Ruff,
            "flake8" => Self::Flake8,
            "pylint" => Self::Pylint,
            "mypy" => Self::Mypy,
            "bandit" => Self::Bandit,
            "eslint" => Self::Eslint,
            "tsc" => Self::Tsc,
            "shellcheck" => Self::Shellcheck,
            "" => Self::unnamed(),
            _ if name.starts_with("semgrep") => Self::Other("semgrep".into()),
            _ => Self::Other(name.split_whitespace().join("-")),
        }
    }

    pub fn unnamed() -> Self {
        Self::Other(UNNAMED.into())
    }

    /// The tool that alone has rules of this shape.
    pub fn of_rule(rule: &str) -> Self {
        match rule.split_at_checked(2) {
            Some(("SC", number)) if number.parse::<u16>().is_ok() => Self::Shellcheck,
            Some(("TS", number)) if number.parse::<u32>().is_ok() => Self::Tsc,
            _ => Self::unnamed(),
        }
    }

    pub fn name(&self) -> std::borrow::Cow<'static, str> {
        match self {
            Self::Ruff => "ruff".into(),
            Self::Flake8 => "flake8".into(),
            Self::Pylint => "pylint".into(),
            Self::Mypy => "mypy".into(),
            Self::Bandit => "bandit".into(),
            Self::Eslint => "eslint".into(),
            Self::Tsc => "tsc".into(),
            Self::Shellcheck => "shellcheck".into(),
            Self::Other(name) => name.clone().into(),
        }
    }

    /// A place in the tool's own unit, or in `unit` for a tool that we do not know.
    pub fn at(&self, rule: &str, place: LineColumn, unit: fn(usize) -> Column) -> Option<Position> {
        let line = place.0.filter(|&line| line > 0)?;
        let unit = match self {
            Self::Ruff | Self::Shellcheck => Column::Chars,
            Self::Flake8 if regex!(r"^[FB]\d+$").is_match(rule) => Column::Utf8,
            Self::Flake8 => Column::Near,
            Self::Pylint | Self::Bandit => Column::Utf8,
            Self::Mypy => Column::AsciiOnly,
            Self::Eslint | Self::Tsc => Column::Utf16,
            Self::Other(name) if name == "semgrep" => Column::Utf8,
            Self::Other(_) => unit,
        };
        let column = place.1.and_then(|column| column.checked_sub(1));
        let column = column.map_or(Column::Unknown, unit);
        Some(match self {
            Self::Eslint | Self::Tsc => Position::JsLine(line, column),
            _ => Position::At(line, column),
        })
    }

    pub fn finding(&self, entry: CommonFinding, unit: fn(usize) -> Column) -> RawFinding {
        let rule = entry.rule.map(str::trim).filter(|rule| !rule.is_empty());
        let severity = entry.level.map_or(Severity::Medium, severity);
        let mut finding = RawFinding {
            tool: self.name(),
            path: entry.path.trim().to_owned(),
            rule: rule.unwrap_or("finding").to_owned(),
            message: entry.message.trim().to_owned(),
            severity,
            ..RawFinding::default()
        };
        finding.start = self.at(&finding.rule, entry.start, unit);
        let end = (entry.end.0.or(entry.start.0), entry.end.1);
        finding.end = if end.1.is_some() {
            self.at(&finding.rule, end, unit)
        } else {
            None
        };
        match self {
            Self::Pylint => correct_pylint(&mut finding),
            Self::Eslint => correct_eslint(&mut finding, rule.is_some()),
            _ => {}
        }
        finding.classify();
        finding
    }
}

/// Ranks the words that tools have for how severe a finding is.
pub fn severity(level: &str) -> Severity {
    match level.trim().to_lowercase().as_str() {
        "blocker" | "critical" | "fatal" | "fatal error" => Severity::Critical,
        "error" | "high" | "failure" | "e" => Severity::High,
        "info" | "information" | "note" | "notice" | "style" | "hint" | "low" | "minor"
        | "none" | "convention" | "refactor" | "ignore" | "i" | "n" => Severity::Low,
        _ => Severity::Medium,
    }
}

fn correct_eslint(finding: &mut RawFinding, has_rule: bool) {
    // An "error" is only a rule that the project has switched on fully.
    finding.severity = match finding.severity {
        Severity::Critical | Severity::High => Severity::Medium,
        _ => Severity::Low,
    };
    if has_rule {
        return;
    }
    if finding.message.starts_with("Parsing error") {
        finding.blocker = true;
        finding.rule = "invalid-syntax".into();
    } else {
        finding.rule = "unused-directive".into();
    }
}

/// A syntax error's column is 1-based, and the checks that read tokens count characters.
fn correct_pylint(finding: &mut RawFinding) {
    let Some(Position::At(_, column @ Column::Utf8(_))) = &mut finding.start else {
        return;
    };
    let number = column.number().unwrap_or(0);
    if finding.rule == "E0001" {
        *column = Column::Near(number.saturating_sub(1));
    } else if rules::facts("pylint", &finding.rule).has(Tag::CountsCharacters) {
        *column = Column::Near(number);
    }
}

//! What we know of a tool when its findings come in a format that many tools share, so that one
//! finding is one signal in whichever form it was saved.

use itertools::Itertools;
use regex::regex;

use super::quirks::{self, Fixes};
use super::raw::{Position, RawFinding};
use crate::domain::rules::{self, Tag};
use crate::domain::signal::{NO_RULE, Severity};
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
            _ if name.starts_with("opengrep") => Self::Other("opengrep".into()),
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
            _ if regex!(r"^(lint|assist)/[a-z]\w+/[a-z]\w+$").is_match(rule) => {
                Self::named("biome")
            }
            _ if oxlint_rule(rule).is_some() => Self::named("oxlint"),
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
        let quirks = quirks::of(&self.name());
        let mut unit = quirks.as_ref().map_or(unit, |quirks| quirks.unit);
        // These come from Python's own syntax tree.
        if *self == Self::Flake8 && regex!(r"^[FB]\d+$").is_match(rule) {
            unit = Column::Utf8;
        }
        let column = place.1.and_then(|column| column.checked_sub(1));
        let column = column.map_or(Column::Unknown, unit);
        if quirks.is_some_and(|quirks| quirks.counts_script_lines) {
            return Some(Position::JsLine(line, column));
        }
        Some(Position::At(line, column))
    }

    pub fn fixes(&self) -> Fixes {
        quirks::of(&self.name()).map_or(Fixes::AsTheFormatSays, |quirks| quirks.fixes)
    }

    pub fn finding(&self, entry: CommonFinding, unit: fn(usize) -> Column) -> RawFinding {
        let rule = entry.rule.map(str::trim).filter(|rule| !rule.is_empty());
        let severity = entry.level.map_or(Severity::Medium, severity);
        let mut finding = RawFinding {
            tool: self.name(),
            path: entry.path.trim().to_owned(),
            rule: rule.unwrap_or(NO_RULE).to_owned(),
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
        match &*self.name() {
            "pylint" => correct_pylint(&mut finding),
            "eslint" => correct_eslint(&mut finding, rule.is_some()),
            "oxlint" => correct_oxlint(&mut finding, rule.is_some()),
            "biome" => rank_as_lint(&mut finding),
            "golangci-lint" => name_the_check(&mut finding),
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

/// An "error" is only a rule that the project has switched on fully.
fn rank_as_lint(finding: &mut RawFinding) {
    finding.severity = match finding.severity {
        Severity::Critical | Severity::High => Severity::Medium,
        _ => Severity::Low,
    };
}

fn correct_eslint(finding: &mut RawFinding, has_rule: bool) {
    rank_as_lint(finding);
    if has_rule {
        return;
    }
    if finding.message.starts_with("Parsing error") {
        finding.blocker = true;
        finding.rule = "invalid-syntax".into();
    } else if finding.message.starts_with("Unused ") {
        finding.rule = "unused-directive".into();
    }
}

/// `eslint(eqeqeq)` as `eqeqeq`, and `unicorn(no-null)` as `unicorn/no-null`: what oxlint's config
/// and its comments call them.
fn oxlint_rule(code: &str) -> Option<String> {
    let found = regex!(
        r"(?x)^ (?:eslint-plugin-)? (eslint|typescript(?:-eslint)?|oxc|unicorn|import|promise|node|jest|vitest|jsdoc|vue
        |next(?:js)?|jsx[-_]a11y|react(?:[-_]hooks|[-_]perf)?) \( ([a-z][\w/-]*) \) $"
    )
    .captures(code)?;
    Some(match &found[1] {
        "eslint" => found[2].to_owned(),
        plugin => format!("{}/{}", plugin.trim_end_matches("-eslint"), &found[2]),
    })
}

fn correct_oxlint(finding: &mut RawFinding, has_rule: bool) {
    let is_an_error = finding.severity <= Severity::High;
    rank_as_lint(finding);
    if let Some(rule) = oxlint_rule(&finding.rule) {
        finding.rule = rule;
    } else if !has_rule && is_an_error && !finding.message.starts_with("Unused ") {
        finding.blocker = true;
        finding.rule = "invalid-syntax".into();
    }
}

/// golangci-lint gives only the linter. Those with many checks begin the message with the check.
fn name_the_check(finding: &mut RawFinding) {
    let has_checks = regex!("^(govet|staticcheck|gosimple|stylecheck|gosec|gocritic|revive)$");
    if has_checks.is_match(&finding.rule)
        && let Some(found) = regex!(r"(?s)^([\w-]+): (.+)").captures(&finding.message)
    {
        finding.rule = format!("{}/{}", finding.rule, &found[1]);
        finding.message = found[2].to_owned();
    }
    // Its SARIF and XML call everything an error.
    finding.severity = Severity::Medium;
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

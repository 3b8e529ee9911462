//! The canonical error report that follows every stage.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use regex::regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::names::{Category, Level};
use crate::domain::signal::{Kind, Severity, Signal};
use crate::domain::text::count;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct IssueReport {
    pub attempt_number: usize,
    /// `none` for the baseline and for a mechanical fix.
    pub ai_agent: String,
    pub mechanical_fix_pass: bool,
    pub run_id: String,
    pub workstream_id: String,
    pub tool_versions: BTreeMap<String, String>,
    pub tool_seconds: BTreeMap<String, f64>,
    /// One for each start of the tool's program. Null where it did not end by itself.
    pub tool_exit_codes: BTreeMap<String, Vec<Option<i32>>>,
    /// How many findings in the targets the baseline, `--since`, `--rule` or `--min-severity` left aside.
    pub not_counted: usize,
    pub files: BTreeMap<String, Vec<Issue>>,
    pub summary: Summary,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub path: String,
    pub line: usize,
    pub column: usize,
    pub tool: String,
    pub code: String,
    pub category: Category,
    pub severity: Level,
    pub message: String,
    /// Where it stands in the workbench's queue.
    pub queue: (Kind, Severity),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub total_issues: usize,
    pub total_hard_errors: usize,
    pub issues_by_tool: BTreeMap<String, usize>,
    pub issues_by_category: BTreeMap<String, usize>,
    pub hard_fail: bool,
    pub style_only: bool,
    pub previous_error_count: Option<usize>,
    pub current_error_count: usize,
    pub delta: Option<Delta>,
    /// The report is missing from a damaged bundle, so its counts mean nothing.
    #[serde(skip)]
    pub unread: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delta {
    Improved,
    Same,
    Worse,
}

impl Delta {
    pub fn label(self) -> &'static str {
        match self {
            Delta::Improved => "improved",
            Delta::Same => "same",
            Delta::Worse => "worse",
        }
    }
}

impl From<&Signal> for Issue {
    fn from(signal: &Signal) -> Self {
        let category = match signal.kind {
            Kind::TypeCheck if signal.blocker && regex!(r"^E\d+$").is_match(&signal.rule) => {
                Category::Type
            }
            _ if signal.blocker => Category::Syntax,
            Kind::Security => Category::Security,
            Kind::Test => Category::TestFailure,
            Kind::TypeCheck => Category::Type,
            // An undefined name or a bad format string fails at run time, as a type error does.
            Kind::Lint if &*signal.tool == "ruff" && signal.severity <= Severity::High => {
                Category::Type
            }
            Kind::Lint | Kind::Docstring => Category::Style,
            Kind::Format => Category::Formatting,
        };
        let severity = match category {
            Category::Style => Level::Warning,
            Category::Formatting => Level::Info,
            _ => Level::Error,
        };
        Self {
            path: signal.path.to_string(),
            line: signal.line,
            column: signal.column,
            tool: signal.tool.to_string(),
            code: signal.rule.to_string(),
            category,
            severity,
            message: signal.message.clone(),
            queue: (signal.kind, signal.severity),
        }
    }
}

impl Issue {
    /// An issue that no signal stands for.
    pub fn hard(path: &str, tool: &str, category: Category, message: String) -> Self {
        Self {
            path: path.into(),
            line: 1,
            column: 1,
            tool: tool.into(),
            code: category.to_string().replace('_', "-"),
            category,
            severity: Level::Error,
            message,
            queue: (Kind::Lint, Severity::Critical),
        }
    }

    /// Whether it keeps a run from succeeding.
    pub fn blocks(&self, strict: bool) -> bool {
        strict || self.is_hard()
    }

    pub fn is_hard(&self) -> bool {
        matches!(
            self.category,
            Category::Syntax | Category::Type | Category::TestFailure | Category::Security
        )
    }

    pub fn describe(&self) -> String {
        let message = self.message.lines().take(2).join(": ");
        format!(
            "{}:{} {} {}: {message}",
            self.path, self.line, self.tool, self.code
        )
    }

    fn likeness(&self) -> (&str, &str, &str, String) {
        // A test's first line is its name, and its digits matter.
        let first = self.message.lines().next().unwrap_or_default();
        let wording = if self.category == Category::TestFailure {
            first.into()
        } else {
            regex!(r"\b\d+\b").replace_all(first, "#").into_owned()
        };
        (&self.path, &self.tool, &self.code, wording)
    }
}

impl Summary {
    pub fn style(&self) -> usize {
        self.total_issues.saturating_sub(self.total_hard_errors)
    }

    /// "2 hard, 5 style".
    pub fn label(&self) -> String {
        match self.total_issues {
            _ if self.unread => "report unreadable".into(),
            0 => count(0, "issue"),
            _ => format!("{} hard, {} style", self.total_hard_errors, self.style()),
        }
    }

    /// Less is better. A syntax error hides other issues, so it weighs more than any number of them.
    fn rank(&self) -> (usize, usize, usize) {
        (
            self.issues_by_category.get("syntax").copied().unwrap_or(0),
            self.total_hard_errors,
            self.total_issues,
        )
    }

    pub fn compare_with(&mut self, previous: &Summary) {
        self.previous_error_count = Some(previous.total_issues);
        self.delta = Some(match self.rank().cmp(&previous.rank()) {
            std::cmp::Ordering::Less => Delta::Improved,
            std::cmp::Ordering::Equal => Delta::Same,
            std::cmp::Ordering::Greater => Delta::Worse,
        });
    }
}

/// What became of the issues between two reports.
pub struct IssueDelta<'a> {
    pub fixed: Vec<&'a Issue>,
    pub left: Vec<&'a Issue>,
    pub introduced: Vec<&'a Issue>,
}

/// Pairs issues that are alike, the nearest first.
pub fn issue_delta<'a>(
    before: impl IntoIterator<Item = &'a Issue>,
    after: impl IntoIterator<Item = &'a Issue>,
) -> IssueDelta<'a> {
    let mut waiting: HashMap<_, Vec<&Issue>> = HashMap::new();
    for issue in before {
        waiting.entry(issue.likeness()).or_default().push(issue);
    }
    let mut was_there = |issue: &&'a Issue| {
        let Some(alike) = waiting.get_mut(&issue.likeness()) else {
            return false;
        };
        (0..alike.len())
            .min_by_key(|&index| alike[index].line.abs_diff(issue.line))
            .map(|index| alike.remove(index))
            .is_some()
    };
    let (left, introduced) = after.into_iter().partition(|issue| was_there(issue));
    let mut fixed: Vec<&Issue> = waiting.into_values().flatten().collect();
    fixed.sort_by_key(|issue| {
        (
            &issue.path,
            issue.line,
            issue.column,
            &issue.code,
            &issue.message,
        )
    });
    IssueDelta {
        fixed,
        left,
        introduced,
    }
}

impl IssueReport {
    pub fn of(issues: Vec<Issue>) -> Self {
        let mut report = Self {
            ai_agent: "none".into(),
            ..Self::default()
        };
        let summary = &mut report.summary;
        for issue in issues {
            summary.total_issues += 1;
            summary.total_hard_errors += usize::from(issue.is_hard());
            *summary
                .issues_by_tool
                .entry(issue.tool.clone())
                .or_default() += 1;
            *summary
                .issues_by_category
                .entry(issue.category.to_string())
                .or_default() += 1;
            report
                .files
                .entry(issue.path.clone())
                .or_default()
                .push(issue);
        }
        summary.current_error_count = summary.total_issues;
        summary.hard_fail = summary.total_hard_errors > 0;
        summary.style_only = !summary.hard_fail && summary.total_issues > 0;
        for issues in report.files.values_mut() {
            issues.sort_by_key(|issue| (issue.line, issue.column));
        }
        report
    }

    pub fn issues(&self) -> impl Iterator<Item = &Issue> {
        self.files.values().flatten()
    }

    /// Reads a report that another program may have written, whose issues can be nested any way.
    pub fn read(json: &Value) -> Self {
        if let Some(ours) = Self::deserialize(json).ok().filter(|report| {
            report.issues().count() == report.summary.total_issues && json["files"].is_object()
        }) {
            return ours;
        }
        let mut issues = Vec::new();
        gather(json, "", &mut issues);
        let mut report = Self::of(issues);
        let field = |name: &str| {
            [&json[name], &json["summary"][name], &json["metadata"][name]]
                .into_iter()
                .find(|value| !value.is_null())
                .unwrap_or(&Value::Null)
        };
        let number = |name: &str| field(name).as_u64().map(|n| n as usize);
        report.attempt_number = number("attempt_number").unwrap_or(0);
        report.ai_agent = field("ai_agent").as_str().unwrap_or("none").to_owned();
        report.summary.delta = Delta::deserialize(field("delta")).ok();
        if report.files.is_empty() {
            report.summary.total_issues = number("total_issues")
                .or(number("current_error_count"))
                .unwrap_or(0);
            report.summary.total_hard_errors = number("total_hard_errors").unwrap_or(0);
        }
        report
    }
}

fn gather(json: &Value, inherited: &str, issues: &mut Vec<Issue>) {
    let word = |names: &[&str]| names.iter().find_map(|name| json[name].as_str());
    let number = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| json[name].as_u64())
            .unwrap_or(1) as usize
    };
    let path = word(&["path", "file", "file_path", "filename"]).unwrap_or(inherited);
    match (json, word(&["message"])) {
        (_, Some(message)) if !path.is_empty() => issues.push(Issue {
            path: path.into(),
            line: number(&["line", "row"]),
            column: number(&["column", "col"]),
            tool: word(&["tool", "tool_name"])
                .unwrap_or_default()
                .to_lowercase(),
            code: word(&["code", "rule", "rule_id", "rule_code"])
                .unwrap_or_default()
                .into(),
            category: word(&["category"]).unwrap_or("style").into(),
            severity: word(&["severity"]).unwrap_or("warning").into(),
            message: message.into(),
            queue: Default::default(),
        }),
        (Value::Array(items), _) => {
            for item in items.iter() {
                gather(item, path, issues);
            }
        }
        (Value::Object(fields), _) => {
            for (key, value) in fields.iter() {
                gather(value, if key.contains('.') { key } else { path }, issues);
            }
        }
        _ => {}
    }
}

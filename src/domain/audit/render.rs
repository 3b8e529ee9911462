//! An audit as text, JSON and Markdown, and as GitHub's annotations.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::{Audit, Remark};
use crate::domain::signal::Signal;
use crate::domain::text::escape::one_line;
use crate::domain::text::markdown::{code_span, fitted, inline, paragraphs};
use crate::domain::text::{count, list_some};

/// A heading, and under it each entry's path, line and words.
type Section<'a> = (&'static str, Vec<(&'a str, usize, String)>);

impl Audit {
    fn sections(&self) -> [Section<'_>; 3] {
        fn finding(signal: &Arc<Signal>) -> (&str, usize, String) {
            let message = signal.message.lines().next().unwrap_or_default();
            (
                signal.path.as_str(),
                signal.line,
                format!("{} {}: {message}", signal.tool, signal.short_rule()),
            )
        }
        fn remark(remark: &Remark) -> (&str, usize, String) {
            (remark.path.as_str(), remark.line, remark.reason.clone())
        }
        [
            ("New findings", self.new.iter().map(finding).collect()),
            ("Hidden", self.hidden.iter().map(remark).collect()),
            (
                "Weakened tests",
                self.weakened_tests.iter().map(remark).collect(),
            ),
        ]
    }

    /// What was fixed, what ran and what did not, and the result.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut rules: BTreeMap<&str, usize> = BTreeMap::new();
        for signal in &self.fixed {
            *rules.entry(signal.short_rule()).or_default() += 1;
        }
        if !rules.is_empty() {
            let rules = list_some(
                rules
                    .iter()
                    .map(|(rule, number)| format!("{number} {rule}")),
                6,
            );
            lines.push(format!(
                "Fixed {}: {rules}.",
                count(self.fixed.len(), "finding")
            ));
        }
        if !self.tools.is_empty() {
            lines.push(format!("Checked with {}.", self.tools.join(", ")));
        }
        for gap in self.failures.iter().chain(&self.unchecked) {
            lines.push(format!("Not checked: {gap}."));
        }
        lines.push(match self.objections() {
            Some(found) => format!("The audit found {found}."),
            None if self.tools.is_empty() => {
                "Nothing is hidden, and no test is weakened.".to_owned()
            }
            None => "Nothing is new or hidden, and no test is weakened.".to_owned(),
        });
        lines
    }

    pub fn json(&self) -> Value {
        let signal = |signal: &Arc<Signal>| {
            json!({
                "id": signal.id,
                "tool": signal.tool,
                "type": signal.kind,
                "path": signal.path,
                "line": signal.line,
                "column": signal.column,
                "rule": signal.rule,
                "severity": signal.severity,
                "message": signal.message,
                "fix": signal.safety(),
            })
        };
        json!({
            "fixed": Value::from_iter(self.fixed.iter().map(signal)),
            "new": Value::from_iter(self.new.iter().map(signal)),
            "hidden": self.hidden,
            "weakened_tests": self.weakened_tests,
            "tools": self.tools,
            "failures": self.failures,
            "unchecked": self.unchecked,
        })
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for (heading, entries) in self
            .sections()
            .iter()
            .filter(|(_, entries)| !entries.is_empty())
        {
            text += &format!("{heading}\n");
            for (path, line, words) in entries {
                text += &format!("  {}:{line}  {}\n", one_line(path), one_line(words));
            }
            text.push('\n');
        }
        text + &self.summary().join("\n") + "\n"
    }

    pub fn markdown(&self) -> String {
        let mut parts = vec!["## Audit".to_owned()];
        parts.extend(self.summary().iter().rev().map(|line| inline(line)));
        for (heading, entries) in self
            .sections()
            .iter()
            .filter(|(_, entries)| !entries.is_empty())
        {
            let item = |(path, line, words): &(&str, usize, String)| {
                format!(
                    "- {} {}",
                    code_span(&format!("{path}:{line}")),
                    inline(words)
                )
            };
            parts.push(format!(
                "### {heading}\n\n{}",
                fitted(entries.iter().map(item), "\n", 18_000)
            ));
        }
        paragraphs(parts) + "\n"
    }

    /// Workflow commands, which GitHub shows on the lines of a pull request.
    pub fn annotations(&self) -> String {
        let data = |text: &str| {
            text.replace('%', "%25")
                .replace('\r', "%0D")
                .replace('\n', "%0A")
        };
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let mut text = String::new();
        for (heading, entries) in self.sections() {
            for (path, line, words) in entries {
                let title = property(&format!(
                    "fixdeck audit: {}",
                    heading.trim_end_matches('s').to_lowercase()
                ));
                text += &format!(
                    "::error file={},line={line},title={title}::{}\n",
                    property(path),
                    data(&words)
                );
            }
        }
        text + &format!(
            "::notice title=fixdeck audit::{}\n",
            data(&self.summary().join("\n"))
        )
    }
}

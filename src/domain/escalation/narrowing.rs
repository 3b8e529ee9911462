//! Which of a repository's findings a run is held to. Any that its changes bring count too.

use serde::{Deserialize, Serialize};

use super::names::Category;
use super::report::Issue;
use crate::domain::signal::Severity;
use crate::domain::triage::names_rule;

/// An empty part admits everything.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Narrowing {
    pub rules: Vec<String>,
    pub min_severity: Option<Severity>,
    pub since: Option<Since>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Since {
    /// As the user wrote it.
    pub revision: String,
    /// What that meant when the run began.
    pub tree: String,
}

impl Narrowing {
    /// By rule and severity. A syntax error keeps a tool from looking for any rule, so it counts.
    pub fn admits(&self, issue: &Issue) -> bool {
        let is_named = |rule: &String| names_rule(rule, &issue.code);
        // The more severe comes first.
        let is_severe = self.min_severity.is_none_or(|least| issue.queue.1 <= least);
        issue.category == Category::Syntax
            || is_severe && (self.rules.is_empty() || self.rules.iter().any(is_named))
    }

    /// As it was given on the command line.
    pub fn flags(&self) -> String {
        let mut flags = Vec::new();
        if let Some(since) = &self.since {
            flags.push(format!("--since {}", since.revision));
        }
        if !self.rules.is_empty() {
            flags.push(format!("--rule {}", self.rules.join(",")));
        }
        if let Some(severity) = self.min_severity {
            flags.push(format!("--min-severity {}", severity.label()));
        }
        flags.join(" ")
    }
}

//! What the real tools showed of an edit, and the checks that need no tool.

pub mod delta;
pub mod emptied;
pub mod go_version;
pub mod grade;
pub mod hiding;
pub mod judge;
pub mod matching;
pub mod test_results;
pub mod unbuilt;
pub mod warnings;

use serde::{Deserialize, Serialize};

use crate::domain::edit::{FileEdit, Source};
use crate::domain::text::list_some;
use grade::Proof;
use grade::changed::Untested;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The tools no longer report the target, and report nothing new but follow-ups.
    Verified,
    /// Neither success nor failure could be shown.
    Unverified,
    StillPresent,
    Regressed,
    /// The finding was hidden, not fixed.
    Suppressed,
}

impl Verdict {
    pub fn label(self) -> &'static str {
        match self {
            Verdict::Verified => "verified",
            Verdict::Unverified => "unverified",
            Verdict::StillPresent => "still present",
            Verdict::Regressed => "regressed",
            Verdict::Suppressed => "suppressed",
        }
    }

    /// Whether the edit was shown to be wrong, so that another attempt may help.
    pub fn is_failure(self) -> bool {
        self > Verdict::Unverified
    }
}

/// A verdict, and what it rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub verdict: Verdict,
    /// Why it is not verified, in the tool's words where there are any.
    pub reason: Option<String>,
    /// The tools that ran on the edited text and found no fault.
    pub checked: Vec<String>,
    /// What applies but was not checked, each with its cause.
    pub unchecked: Vec<String>,
    /// What the tests showed, if they ran.
    pub tests: Option<String>,
    /// The rules of new findings that have a safe fix of their own.
    pub follow_ups: Vec<String>,
    pub warnings: Vec<String>,
    /// The edit is a reviewer's suggestion, so there was no finding to look for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[serde(rename = "aimless")]
    pub no_target: bool,
    /// `None` unless it is verified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    #[serde(default, skip_serializing_if = "Untested::is_empty")]
    pub untested: Untested,
    /// Why it is not known whether the tests ran the changed lines, and what to do about that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_coverage: Option<String>,
    /// What it does that no tool can judge, such as to imports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub for_a_person: Vec<String>,
}

impl Default for Evidence {
    /// Nothing has been shown yet.
    fn default() -> Self {
        Self {
            verdict: Verdict::Unverified,
            reason: None,
            checked: Vec::new(),
            unchecked: Vec::new(),
            tests: None,
            follow_ups: Vec::new(),
            warnings: Vec::new(),
            no_target: false,
            proof: None,
            untested: Untested::default(),
            no_coverage: None,
            for_a_person: Vec::new(),
        }
    }
}

impl Evidence {
    /// Keeps the most severe finding against the edit, and the first reason for it.
    pub fn downgrade(&mut self, verdict: Verdict, reason: String) {
        if self.reason.is_none() || verdict > self.verdict {
            self.verdict = verdict;
            self.reason = Some(reason);
            self.proof = None;
        }
    }

    /// Its own, and its author's. A tool's doubt about the behaviour goes once the code is known
    /// to be the same.
    pub fn all_warnings<'a>(&'a self, edit: &'a FileEdit) -> Vec<&'a String> {
        let mut warnings = Vec::new();
        if edit.plan.source != Source::Tool || !self.proof.is_some_and(Proof::keeps_the_code) {
            warnings.extend(&edit.plan.warnings);
        }
        warnings.extend(&self.warnings);
        warnings
    }

    /// Whether a model or an agent wrote the edit, and there is a warning on it.
    pub fn warns_of(&self, edit: &FileEdit) -> bool {
        matches!(edit.plan.source, Source::Model | Source::Agent)
            && !self.all_warnings(edit).is_empty()
    }

    /// Whether an edit needs no reading.
    pub fn proves(&self, edit: &FileEdit) -> bool {
        self.proof.is_some_and(|proof| proof < Proof::ToolsOnly)
            && self.all_warnings(edit).is_empty()
    }

    /// The grade of a verified edit, and the verdict of any other.
    pub fn label(&self) -> &'static str {
        self.proof.map_or(self.verdict.label(), Proof::label)
    }

    /// Whether another run could show no more. A tool that crashed may work the next time.
    pub fn is_final(&self) -> bool {
        let is_complete = self
            .unchecked
            .iter()
            .all(|cause| cause.ends_with("not installed"));
        // A verdict that an earlier release stored has no grade.
        self.verdict.is_failure() || self.proof.is_some() && is_complete
    }

    /// "ruff, mypy: target gone, nothing new; tests not run".
    pub fn summary(&self) -> String {
        let tools = self.checked.join(", ");
        let gone = if self.no_target { "" } else { "target gone, " };
        let mut parts = vec![match (&self.reason, &self.follow_ups[..]) {
            (Some(reason), _) => reason.clone(),
            (None, []) => format!("{tools}: {gone}nothing new"),
            (None, rules) => format!(
                "{tools}: {gone}nothing new but a safe follow-up ({})",
                list_some(rules, 3)
            ),
        }];
        if !self.verdict.is_failure() {
            parts.extend(
                self.unchecked
                    .iter()
                    .filter(|cause| Some(*cause) != self.reason.as_ref())
                    .cloned(),
            );
            parts.push(self.of_tests());
        }
        parts.join("; ")
    }

    fn of_tests(&self) -> String {
        let Some(tests) = &self.tests else {
            return "tests not run".to_owned();
        };
        if !tests.contains("tests pass") {
            tests.clone()
        } else if let Some(cause) = &self.no_coverage {
            format!("{tests}, but they may not run the changed lines: {cause}")
        } else if self.untested.is_empty() {
            tests.clone()
        } else {
            format!(
                "{tests}, but no passing test runs {}",
                self.untested.label()
            )
        }
    }
}

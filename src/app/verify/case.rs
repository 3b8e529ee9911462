//! An edit on its way to a verdict, and the checks of it that need no tool.

use std::sync::Arc;

use anyhow::Result;

use super::study::Study;
use crate::domain::edit::{Candidate, Composed, Source};
use crate::domain::language::outline;
use crate::domain::signal::{NO_TOOL, REVIEW};
use crate::domain::verdict::grade::Proof;
use crate::domain::verdict::hiding::{Comparison, RewriteLimit};
use crate::domain::verdict::warnings::warnings;
use crate::domain::verdict::{Evidence, Verdict};

pub struct Case {
    pub candidate: Candidate,
    pub before: Arc<Composed>,
    pub evidence: Evidence,
    /// The strongest grade so far. It counts once the edit is verified.
    pub proof: Proof,
    /// Whether other code can tell that it was made, so that it could mask another edit's fault.
    pub far_reaching: bool,
    /// tree-sitter's doubt, which counts only if the tools find no fault.
    may_not_parse: bool,
}

impl Case {
    /// `before` is the text that the edit was made on.
    pub fn new(candidate: Candidate, before: Arc<Composed>) -> Result<Self> {
        let mut case = Case {
            before,
            evidence: Evidence::default(),
            proof: Proof::ToolsOnly,
            far_reaching: false,
            may_not_parse: false,
            candidate,
        };
        if case.candidate.edit.plan.source != Source::Tool {
            case.look_for_cheating(&case.after()?);
        }
        Ok(case)
    }

    pub fn take_in(&mut self, study: Study) {
        self.proof = study.proof.unwrap_or(Proof::ToolsOnly);
        if let Some(first) = study.damage.uses.into_iter().next() {
            self.evidence.downgrade(Verdict::Regressed, first);
        }
        self.evidence.for_a_person = study.damage.for_a_person;
    }

    /// The file with this edit, and no other of its batch.
    pub fn after(&self) -> Result<Composed> {
        let Candidate { under, edit } = &self.candidate;
        Ok(under.with([edit.clone()]).compose()?)
    }

    fn look_for_cheating(&mut self, after: &Composed) {
        let edit = &self.candidate.edit;
        let findings = edit.targets.iter().filter(|target| target.is_finding());
        let comparison = Comparison::new(
            &edit.path,
            &self.before.text,
            &after.text,
            findings.map(|target| &**target).collect(),
        );
        let limit = match edit.plan.source {
            _ if !edit.first_target().is_finding() => RewriteLimit::Wide,
            Source::Agent => RewriteLimit::Locals,
            _ => RewriteLimit::None,
        };
        if let Some(how) = comparison.hides(limit) {
            self.evidence.downgrade(Verdict::Suppressed, how);
        } else if comparison.strays_from_docstrings() && !comparison.stops_parsing() {
            self.evidence.downgrade(
                Verdict::Regressed,
                "it changes code, where only a docstring was asked for".into(),
            );
        }
        self.may_not_parse = comparison.stops_parsing();
        if !self.may_not_parse {
            self.evidence.warnings = warnings(&comparison);
        }
        self.far_reaching = comparison
            .syntax
            .as_ref()
            .is_none_or(|(old, new)| outline::interface(old) != outline::interface(new));
    }

    pub fn conclude(self, tools_disabled: Option<&str>) -> Evidence {
        let mut evidence = self.evidence;
        evidence.no_target = *self.candidate.edit.first_target().tool == *REVIEW;
        if evidence.no_target && evidence.checked.is_empty() {
            if self.may_not_parse {
                evidence.downgrade(Verdict::Regressed, "the file no longer parses".into())
            } else {
                evidence.downgrade(
                    Verdict::Unverified,
                    tools_disabled.unwrap_or("no tool checks this file").into(),
                )
            }
        }
        if *self.candidate.edit.first_target().tool == *NO_TOOL {
            let shown = if evidence.checked.is_empty() {
                "no tool checks this file".to_owned()
            } else {
                format!("{}: nothing new", evidence.checked.join(", "))
            };
            evidence.downgrade(
                Verdict::Unverified,
                format!("it aims at no finding; {shown}"),
            );
        }
        if let Some(target) = self
            .candidate
            .edit
            .targets
            .iter()
            .filter(|target| *target.tool != *REVIEW)
            .find(|target| !evidence.checked.iter().any(|tool| **tool == *target.tool))
        {
            evidence.downgrade(
                Verdict::Unverified,
                format!(
                    "{} is not enabled for {}, so the target was not looked for",
                    target.tool, target.path
                ),
            );
        }
        if self.may_not_parse {
            evidence.downgrade(
                Verdict::Unverified,
                "the file may no longer parse, though no tool objects".into(),
            );
        }
        if let Some(doubt) = evidence.for_a_person.first() {
            evidence.downgrade(Verdict::Unverified, format!("left for you: {doubt}"));
        }
        if evidence.reason.is_none() {
            evidence.verdict = Verdict::Verified;
            evidence.proof = Some(self.proof);
        }
        evidence
    }
}

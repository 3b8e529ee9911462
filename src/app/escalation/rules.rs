//! Holds a change of a run's files to the rules on what an agent may do.

use anyhow::Result;

use super::check::{CheckResult, RunChecker};
use crate::domain::escalation::Files;
use crate::domain::escalation::answers::{self, TestValues};
use crate::domain::escalation::names::Category;
use crate::domain::escalation::violations::{Rules, is_test_file};
use crate::domain::language::{Language, RUST};
use crate::domain::signal::{Findings, Kind};
use crate::domain::text::{RepoPath, list_some};
use crate::domain::verdict::test_results;

impl RunChecker<'_> {
    /// The rules that were broken on the way from some files to others.
    pub async fn violations(
        &self,
        start: (&Files, &CheckResult),
        end: (&Files, Option<&CheckResult>),
    ) -> Result<Vec<String>> {
        let mut found = self.broken_rules(start, end)?;
        if found.is_empty()
            && let Some(examined) = end.1
        {
            found.extend(self.needs_changed_tests(start, (end.0, examined)).await?);
        }
        Ok(found)
    }

    /// Runs the tests as they were against the code as it is now. A test file that had a hard issue
    /// of its own had to change, and is left as it is.
    async fn needs_changed_tests(
        &self,
        start: (&Files, &CheckResult),
        end: (&Files, &CheckResult),
    ) -> Result<Option<String>> {
        let checker = &self.workspace.checker;
        let mut overlay = end.0.texts.clone();
        let mut changed = Vec::new();
        let was_faulty = |path: &RepoPath| {
            start.1.report.files.get(path.as_str()).is_some_and(|all| {
                all.iter()
                    .any(|i| i.is_hard() && i.category != Category::TestFailure)
            })
        };
        for (path, text) in end
            .0
            .texts
            .iter()
            .filter(|(path, _)| is_test_file(path) && !was_faulty(path))
        {
            let old = checker.checkout.text(&start.0.texts, path)?;
            if old != *text {
                changed.push(path);
            }
            overlay.insert(path.clone(), old);
        }
        for (tool, now) in self
            .tools
            .iter()
            .zip(&end.1.findings)
            .filter(|(tool, _)| tool.runs_tests() && !changed.is_empty())
        {
            let modes = &end.0.executable;
            let outcome = checker
                .check_with_modes(&[tool], &overlay, modes, &|_, _| {})
                .await?;
            let [Ok(with_old_tests)] = &outcome[..] else {
                continue;
            };
            if let Some((name, _)) = with_old_tests
                .failed_tests()
                .find(|(name, _)| now.failed_tests().all(|(still, _)| still != *name))
            {
                return Ok(Some(format!(
                    "{name} passes only because it changes {}",
                    list_some(changed, 3)
                )));
            }
        }
        Ok(None)
    }

    fn broken_rules(
        &self,
        start: (&Files, &CheckResult),
        end: (&Files, Option<&CheckResult>),
    ) -> Result<Vec<String>> {
        let checkout = &self.workspace.checker.checkout;
        let before: Vec<&Findings> = start.1.findings.iter().map(|found| &**found).collect();
        let existed = |path: &RepoPath| {
            checkout
                .text(&start.0.texts, path)
                .is_ok_and(|text| text.exists())
        };
        let rules = Rules {
            protected: &self.protected,
            before: &before,
            existed: &existed,
        };
        let values = self.failing_values(start);
        let mut found = Vec::new();
        for (path, old, new) in start.0.changes(end.0, |path| checkout.base(path))? {
            let has_an_answer = || {
                let how = answers::written_in(&path, &old, &new, values.as_ref()?)?;
                Some(format!("{path}: {how}"))
            };
            found.extend(rules.broken_by(&path, &old, &new).or_else(has_an_answer));
        }
        for (old, new) in before
            .iter()
            .zip(end.1.into_iter().flat_map(|examined| &examined.findings))
        {
            found.extend(test_results::lost_tests(&old.tests, &new.tests));
        }
        Ok(found)
    }

    /// The values of the tests that fail on these files. `None` if none does.
    fn failing_values(&self, (files, examined): (&Files, &CheckResult)) -> Option<TestValues> {
        let all = examined.findings.iter();
        let failures: Vec<_> = all
            .flat_map(|found| test_results::failures(found))
            .collect();
        if failures.is_empty() {
            return None;
        }
        let checkout = &self.workspace.checker.checkout;
        let has_a_failure = |path: &RepoPath| {
            let mut signals = examined
                .findings
                .iter()
                .flat_map(|found| found.in_file(path));
            signals.any(|signal| signal.kind == Kind::Test)
        };
        let mut sources = Vec::new();
        for path in &checkout.files {
            let may_hold_tests = |language: &Language| {
                language == &RUST || is_test_file(path) || has_a_failure(path)
            };
            // A file that is too large to read holds no test that we could find.
            if Language::of(path).is_some_and(may_hold_tests)
                && let Ok(text) = checkout.text(&files.texts, path)
            {
                sources.push((path.clone(), text));
            }
        }
        Some(TestValues::read(&failures, &sources))
    }
}

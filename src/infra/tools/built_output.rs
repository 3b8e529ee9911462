//! Tests get the user's `dist` folders only if they need them, since those hold no edit.

use super::Tool;
use super::run::{RunScope, Tree};
use crate::domain::signal::Findings;
use crate::domain::verdict::test_results;

impl Tool {
    /// The base shows whether they do: more tests pass there with the folders than without.
    pub(super) async fn run_tests(
        &self,
        tree: Tree<'_>,
        scope: RunScope<'_>,
    ) -> Result<Findings, String> {
        let checkout = tree.checkout;
        let cannot = |error: anyhow::Error| {
            format!("could not be set up in the scratch checkout: {error:#}")
        };
        let command = format!("{:?} {:?}", self.spec.command, self.spec.args);
        let known = self
            .programs
            .needs_built_output
            .lock()
            .get(&command)
            .copied();
        let with_output = async || {
            let built_output = checkout.copy_built_output().await.map_err(cannot)?;
            let findings = self.run_everywhere(tree, scope).await?;
            Ok(Findings {
                built_output,
                ..findings
            })
        };
        if known == Some(true) {
            return with_output().await;
        }
        let has_some = checkout.remove_built_output().await.map_err(cannot)?;
        let without = self.run_everywhere(tree, scope).await;
        let passes = without.as_ref().is_ok_and(|findings| !findings.failed);
        if passes || !has_some || known.is_some() || !tree.is_base() {
            return without;
        }
        let with: Result<Findings, String> = with_output().await;
        let score = |result: &Result<Findings, String>| {
            let findings = result.as_ref().ok()?;
            Some((!findings.failed, test_results::passed(findings)))
        };
        let is_needed = score(&with) > score(&without);
        if with.is_ok() {
            self.programs
                .needs_built_output
                .lock()
                .insert(command, is_needed);
        }
        if is_needed { with } else { without }
    }
}

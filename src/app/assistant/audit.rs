//! Lets an assistant audit its own work, or a branch.

use anyhow::{Result, bail};
use serde_json::Value;

use super::{Assistant, MAX_LISTED};
use crate::app::audit;
use crate::app::review::{ReviewContext, Target};
use crate::app::workspace::RunOptions;
use crate::domain::audit::{Audit, FileChange};
use crate::domain::escalation::Files;

impl Assistant {
    /// In a run this is its clone's changes. In a repository it is a branch or a range, or else
    /// this branch with the uncommitted work. No tool runs on a commit that the user does not have.
    pub async fn audit(&self, target: Option<&str>) -> Result<Value> {
        let audit = match (&self.attempt, target) {
            (Some(_), None) => self.audit_clone().await?,
            (Some(_), Some(_)) => {
                bail!("in a run only its own changes are audited; leave out the target")
            }
            (None, _) => self.audit_range(target).await?,
        };
        let mut all = audit.json();
        all["passed"] = (audit.objections().is_none() && audit.failures.is_empty()).into();
        all["summary"] = audit.summary().join(" ").into();
        for list in all
            .as_object_mut()
            .into_iter()
            .flat_map(|all| all.values_mut())
        {
            if let Some(list) = list.as_array_mut() {
                list.truncate(MAX_LISTED);
            }
        }
        let mut masker = self.workspace.config.masker();
        for list in ["fixed", "new"] {
            for signal in all[list].as_array_mut().into_iter().flatten() {
                signal["message"] = masker
                    .mask(signal["message"].as_str().unwrap_or_default())
                    .into();
            }
        }
        Ok(all)
    }

    async fn audit_clone(&self) -> Result<Audit> {
        let checker = &self.workspace.checker;
        let (files, _) = self.files().await?;
        let mut changes = Vec::new();
        for (path, before, after) in
            Files::default().changes(&files, |path| checker.checkout.base(path))?
        {
            changes.push(FileChange {
                old_path: path.clone(),
                path,
                before,
                after,
                is_whole: true,
            });
        }
        audit::audit(
            Ok(checker),
            &changes,
            self.workspace.config.masker(),
            &self.events,
        )
        .await
    }

    async fn audit_range(&self, target: Option<&str>) -> Result<Audit> {
        let workspace = &self.workspace;
        let run_options = RunOptions {
            folder: workspace.repo.root.clone(),
            overrides: workspace.overrides.clone(),
            selection: workspace.selection.clone(),
            worktree: target.is_none(),
            ..RunOptions::default()
        };
        let context = ReviewContext::find(run_options, false, &self.events).await?;
        let target = Target::Local(target.map(str::to_owned));
        let session = context.open_for_audit(target, false, &self.events).await?;
        session.audit(&self.events).await
    }
}

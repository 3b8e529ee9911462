//! The repository's pull requests and issues, to read only.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::history::shortened;
use super::{Assistant, MAX_LISTED};
use crate::infra::forge::{self, Forge, PullRequest};

impl Assistant {
    async fn forge(&self) -> Result<Forge> {
        let repo = &self.workspace.repo;
        let config = &self.workspace.config;
        let remote = repo.remote(config.pr.remote.as_deref()).await.ok();
        let address = remote.and_then(|remote| remote.address);
        let found = forge::find(&config.forge, address.as_ref(), &repo.root).await?;
        Forge::open(found.context("no remote here is on a forge; set forge.repo")?)
    }

    /// What people wrote, with no secret in it.
    fn prose(&self, text: &str) -> String {
        shortened(
            self.workspace.config.masker().mask(text),
            "read it on the forge",
        )
    }

    fn describe_pull(&self, pull: &PullRequest) -> Value {
        let state = if pull.is_open() {
            "open"
        } else if pull.is_merged() {
            "merged"
        } else {
            "closed"
        };
        json!({
            "number": pull.number,
            "url": pull.html_url,
            "title": self.prose(pull.title.as_deref().unwrap_or_default()),
            "state": state,
            "branch": pull.head.branch,
            "commit": pull.head.commit,
            "base": pull.base.branch,
            "labels": pull.labels,
        })
    }

    /// With no number, the open one from the branch that is checked out.
    pub async fn pull_request(&self, number: Option<u64>) -> Result<Value> {
        let forge = self.forge().await?;
        let pull = match number {
            Some(number) => forge.pull(number).await?,
            None => {
                let branch = self.workspace.repo.branch().await;
                let branch = branch.context("no branch is checked out; give a number")?;
                let none = || format!("{branch} has no open pull request; give a number");
                forge.find(&branch).await?.with_context(none)?
            }
        };
        let (files, unlisted) = forge.files(&pull).await?;
        let paths: Vec<_> = files
            .iter()
            .take(MAX_LISTED)
            .map(|file| &file.path)
            .collect();
        let mut all = self.describe_pull(&pull);
        all["body"] = self.prose(pull.body.as_deref().unwrap_or_default()).into();
        all["files_not_listed"] = (unlisted + files.len() - paths.len()).into();
        all["files"] = json!(paths);
        Ok(all)
    }

    pub async fn issue(&self, number: u64) -> Result<Value> {
        let ticket = self.forge().await?.ticket(number).await?;
        let none = || format!("there is no issue {number}; get_pull_request reads a pull request");
        let ticket = ticket.with_context(none)?;
        Ok(json!({
            "number": ticket.number,
            "title": self.prose(&ticket.title),
            "body": self.prose(&ticket.body),
        }))
    }
}

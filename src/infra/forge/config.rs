//! Which repository on which forge we talk to, and with what token.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use regex::regex;

use crate::infra::config::{self, ForgeKind, variable_value};
use crate::infra::git::remote::Address;

const TIMEOUT_SECS: u64 = 60;

#[derive(Clone)]
pub struct ForgeConfig {
    pub kind: ForgeKind,
    pub api_url: String,
    /// `owner/name`. On GitLab, groups may nest.
    pub repo: String,
    /// The fork that our branches are pushed to, if they do not go to `repo`.
    pub head_repo: Option<String>,
    pub token: Option<String>,
    pub(super) timeout: Duration,
}

impl ForgeConfig {
    /// With the token from the environment.
    pub fn new(
        kind: ForgeKind,
        api_url: &str,
        repo: &str,
        settings: &config::Forge,
    ) -> Result<Self> {
        let facts = kind.facts();
        let parts: Vec<&str> = repo.split('/').collect();
        let is_plain = |part: &&str| {
            regex!(r"^[\w.-]+$").is_match(part) && !part.contains("..") && *part != "."
        };
        if !(2..=facts.max_repo_parts).contains(&parts.len()) || !parts.iter().all(is_plain) {
            bail!("forge.repo is {repo:?}; write it as owner/name");
        }
        let token = variable_value(facts.token_variable)
            .or_else(|| variable_value(facts.other_token_variable?));
        Ok(Self {
            kind,
            api_url: api_url.trim_end_matches('/').to_owned(),
            repo: repo.to_owned(),
            head_repo: None,
            token,
            timeout: Duration::from_secs(settings.timeout_secs.unwrap_or(TIMEOUT_SECS)),
        })
    }

    pub fn token_variable(&self) -> &'static str {
        self.kind.facts().token_variable
    }

    /// What to do when there is no token.
    pub fn token_advice(&self) -> String {
        let variable = self.token_variable();
        if variable_value(variable).is_none() {
            return format!("set {variable}");
        }
        format!(
            "{variable} goes only to a host that a remote or the settings name; pass --set \
             forge.api_url={} to use it there",
            self.api_url
        )
    }

    /// The token, if git may offer it to this address.
    pub fn token_for(&self, address: Option<&Address>) -> Option<String> {
        let api = Address::parse(&self.api_url)?;
        if api.host.trim_start_matches("api.") != address?.host {
            return None;
        }
        self.token.clone()
    }

    /// The repository that our branches are pushed to.
    pub(super) fn push_repo(&self) -> &str {
        self.head_repo.as_ref().unwrap_or(&self.repo)
    }

    pub(super) fn head_owner(&self) -> &str {
        self.push_repo().split('/').next().unwrap_or_default()
    }

    pub(super) async fn or_stored_token(mut self, host: &str, folder: &Path) -> Self {
        if self.token.is_none() {
            self.token = self.kind.api().stored_token(host, folder).await;
        }
        self
    }
}

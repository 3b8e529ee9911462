//! Which forge the answer to an event goes to, and so which host gets the token. It is never one
//! that a payload names.

use anyhow::{Context, Result};

use super::ReviewContext;
use crate::app::workspace::RunOptions;
use crate::infra::config::{self, ForgeKind};
use crate::infra::forge::{self, ForgeConfig};

/// The forge that a server's settings or its repository name, if they name one.
pub struct HomeForge {
    named: Option<(ForgeKind, String)>,
    settings: config::Forge,
}

impl HomeForge {
    pub async fn find(context: &ReviewContext, own: &config::Forge) -> Self {
        Self {
            named: named_forge(context, own).await,
            settings: context.config.forge.clone(),
        }
    }

    pub fn for_delivery(
        &self,
        kind: ForgeKind,
        self_hosted: bool,
        repo: &str,
    ) -> Result<ForgeConfig> {
        let api_url = match &self.named {
            Some((home, api_url)) if *home == kind => Some(api_url.as_str()),
            _ if self_hosted => None,
            _ => kind.public_api(),
        };
        let api_url = api_url.context(
            "a delivery came from a forge whose address is not known; set forge.api_url",
        )?;
        ForgeConfig::new(kind, api_url, repo, &self.settings)
    }
}

async fn named_forge(context: &ReviewContext, own: &config::Forge) -> Option<(ForgeKind, String)> {
    let settings = if context.config.forge.api_url.is_some() {
        &context.config.forge
    } else {
        own
    };
    if let Some(known) = settings.known_kind().zip(settings.api_url.clone()) {
        return Some(known);
    }
    let address = context.repo.as_ref()?.remote(None).await.ok()?.address?;
    let found = forge::find(settings, Some(&address), &context.run_options.folder).await;
    let found = found.ok()??;
    Some((found.kind, found.api_url))
}

/// In a CI job, what is checked out may be the pull request's own, so no settings are read from it.
pub fn for_ci_job(run_options: &RunOptions, repo: &str) -> Result<ForgeConfig> {
    let (config, _) = config::load_with(&Default::default(), &run_options.overrides)?;
    let kind = config.forge.known_kind().unwrap_or(ForgeKind::GitHub);
    let api_url = config.forge.api_url.as_deref().or(kind.public_api());
    let api_url = api_url.context("the forge's address is not known; set forge.api_url")?;
    ForgeConfig::new(kind, api_url, repo, &config.forge)
}

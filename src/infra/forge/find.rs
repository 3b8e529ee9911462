//! Works out which forge a remote or a link leads to.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use regex::Regex;

use super::ForgeConfig;
use super::github::web_root;
use crate::infra::config::{self, ForgeKind};
use crate::infra::git::remote::Address;

impl config::Forge {
    /// The kind that the settings name, or that their API's address shows.
    pub fn known_kind(&self) -> Option<ForgeKind> {
        if self.kind.is_some() {
            return self.kind;
        }
        let url = self.api_url.as_ref()?.trim_end_matches('/');
        let by_path = ForgeKind::ALL
            .into_iter()
            .find(|kind| url.ends_with(kind.facts().api_path));
        Some(by_path.unwrap_or(ForgeKind::GitHub))
    }
}

/// `None` when the remote is a folder and the settings name no repository on a forge.
pub async fn find(
    settings: &config::Forge,
    address: Option<&Address>,
    folder: &Path,
) -> Result<Option<ForgeConfig>> {
    let Some(address) = address else {
        let Some(repo) = &settings.repo else {
            return Ok(None);
        };
        let kind = settings.known_kind().unwrap_or(ForgeKind::GitHub);
        let api_url = settings.api_url.as_deref().or(kind.public_api());
        let api_url = api_url.context(
            "the remote is a folder, so Gitea's address is not known; set forge.api_url",
        )?;
        let config = ForgeConfig::new(kind, api_url, repo, settings)?;
        return Ok(Some(config.or_stored_token("github.com", folder).await));
    };
    let kind = match settings.known_kind() {
        Some(kind) => kind,
        None => recognise(address).await?,
    };
    let location = kind.api().locate(address);
    let Some(repo) = settings.repo.clone().or(location.repo) else {
        bail!(
            "cannot tell the repository from {}/{}; set forge.repo",
            address.origin,
            address.path
        );
    };
    let api_url = settings.api_url.as_ref().unwrap_or(&location.api_url);
    let config = ForgeConfig::new(kind, api_url, &repo, settings)?;
    Ok(Some(config.or_stored_token(&address.host, folder).await))
}

/// A pull request's web address, whose shape tells the forge.
pub struct Link {
    kind: ForgeKind,
    pub address: Address,
    pub number: u64,
}

impl Link {
    pub fn parse(url: &str) -> Option<Self> {
        let segments = ForgeKind::ALL
            .into_iter()
            .flat_map(|kind| kind.facts().link_segments)
            .join("|");
        let shape = format!(r"^(https?://.+?/.+?)/({segments})/(\d+)([/?#].*)?$");
        let parts = Regex::new(&shape).ok()?.captures(url)?;
        let kind = ForgeKind::ALL
            .into_iter()
            .find(|kind| kind.facts().link_segments.contains(&&parts[2]))?;
        Some(Self {
            kind,
            address: Address::parse(&parts[1])?,
            number: parts[3].parse().ok()?,
        })
    }

    /// A link can come from anyone, so a token goes only to the forge's public site, to this
    /// machine, or to a forge of its kind that the settings or one of the `remotes` name.
    pub async fn config(
        &self,
        settings: &config::Forge,
        remotes: &[Address],
        folder: &Path,
    ) -> Result<ForgeConfig> {
        let location = self.kind.api().locate(&self.address);
        let host = self.address.host.as_str();
        let origin = &self.address.origin;
        let remote = remotes.iter().find(|remote| remote.origin == *origin);
        let is_local = |host: &str| matches!(host, "localhost" | "127.0.0.1" | "[::1]");
        // An API on this machine may be a tunnel to any host.
        let leads_there = |api: Address| {
            api.origin.replace("://api.", "://") == *origin
                || remote.is_some()
                || (is_local(&api.host) && !is_local(host))
        };
        let configured = settings.api_url.as_ref().filter(|url| {
            settings.known_kind() == Some(self.kind) && Address::parse(url).is_some_and(leads_there)
        });
        let api_url = configured.unwrap_or(&location.api_url);
        let repo = location.repo.unwrap_or_default();
        let mut config = ForgeConfig::new(self.kind, api_url, &repo, settings)?;
        let is_public = self.kind.public_api() == Some(&location.api_url);
        let mut known = configured.is_some() || is_public || is_local(host);
        if !known && let Some(remote) = remote {
            known =
                settings.kind == Some(self.kind) || recognise(remote).await.ok() == Some(self.kind);
        }
        if !known {
            config.token = None;
            return Ok(config);
        }
        Ok(config.or_stored_token(host, folder).await)
    }
}

/// By the host's name, or else by asking the host, with no token.
async fn recognise(address: &Address) -> Result<ForgeKind> {
    for kind in ForgeKind::ALL {
        if kind.api().owns_host(&address.host) {
            return Ok(kind);
        }
    }
    let http = reqwest::Client::builder()
        .user_agent("fixdeck")
        .timeout(Duration::from_secs(10))
        .build()?;
    for kind in ForgeKind::ALL {
        if kind.api().answers_at(&http, address).await {
            return Ok(kind);
        }
    }
    bail!(
        "cannot tell which forge {} is; set forge.kind to github, gitlab or gitea, or pass \
         --no-forge to only push",
        web_root(address)
    )
}

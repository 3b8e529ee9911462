//! Works out which forge a remote is, and the token for it.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, bail};
use regex::regex;

use crate::infra::config::{self, ForgeKind};
use crate::infra::git::remote::Address;
use crate::infra::process::Process;

#[derive(Clone)]
pub struct ForgeConfig {
    pub kind: ForgeKind,
    pub api_url: String,
    /// `owner/name`. On GitLab, groups may nest.
    pub repo: String,
    /// The fork that our branches are pushed to, if they do not go to `repo`.
    pub head_repo: Option<String>,
    pub token: Option<String>,
}

impl ForgeConfig {
    /// With the token from the environment.
    pub fn new(kind: ForgeKind, api_url: &str, repo: &str) -> Result<Self> {
        let parts = if kind == ForgeKind::GitLab {
            2..=20
        } else {
            2..=2
        };
        let plain =
            |part: &str| regex!(r"^[\w.-]+$").is_match(part) && !part.contains("..") && part != ".";
        if !parts.contains(&repo.split('/').count()) || !repo.split('/').all(plain) {
            bail!("forge.repo is {repo:?}; write it as owner/name");
        }
        let mut site = Self {
            kind,
            api_url: api_url.trim_end_matches('/').to_owned(),
            repo: repo.to_owned(),
            head_repo: None,
            token: None,
        };
        site.token = config::variable_value(site.token_variable())
            .or_else(|| config::variable_value("GH_TOKEN").filter(|_| kind == ForgeKind::GitHub));
        Ok(site)
    }

    pub fn token_variable(&self) -> &'static str {
        match self.kind {
            ForgeKind::GitHub => "GITHUB_TOKEN",
            ForgeKind::GitLab => "GITLAB_TOKEN",
            ForgeKind::Gitea => "GITEA_TOKEN",
        }
    }

    /// What to do when there is no token.
    pub fn token_advice(&self) -> String {
        match config::variable_value(self.token_variable()) {
            Some(_) => format!(
                "{} goes only to a host that a remote or the settings name; pass --set forge.api_url={} to use it there",
                self.token_variable(),
                self.api_url
            ),
            None => format!("set {}", self.token_variable()),
        }
    }

    /// Whether git may offer our token to this address.
    pub fn serves(&self, address: &Address) -> bool {
        Address::parse(&self.api_url)
            .is_some_and(|api| api.host.trim_start_matches("api.") == address.host)
    }

    async fn ask_gh(mut self, host: &str, folder: &Path) -> Self {
        if self.kind == ForgeKind::GitHub && self.token.is_none() {
            let mut job = Process::new("gh", folder);
            let host = if is_github_com(host) {
                "github.com"
            } else {
                host
            };
            job.command.args(["auth", "token", "--hostname", host]);
            let printed = job.run().await.ok().filter(|output| output.succeeded());
            self.token = printed
                .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
                .filter(|token| !token.is_empty());
        }
        self
    }
}

impl config::Forge {
    /// The kind that the settings name, or that their API's address shows.
    pub fn known_kind(&self) -> Option<ForgeKind> {
        self.kind.or_else(|| {
            Some(match self.api_url.as_ref()?.trim_end_matches('/') {
                url if url.ends_with("/api/v1") => ForgeKind::Gitea,
                url if url.ends_with("/api/v4") => ForgeKind::GitLab,
                _ => ForgeKind::GitHub,
            })
        })
    }
}

/// The API and the repository of a web address. Gitea may live below a path.
fn api_of(kind: ForgeKind, address: &Address) -> (String, Option<String>) {
    let (host, origin) = (&address.host, &address.origin);
    let parts = regex!("^(?:(.*)/)?([^/]+/[^/]+)$").captures(&address.path);
    let web = web_root(address);
    let api = match kind {
        ForgeKind::GitLab => {
            return (
                format!("{origin}/api/v4"),
                parts.map(|_| address.path.clone()),
            );
        }
        ForgeKind::GitHub if is_github_com(host) => "https://api.github.com".to_owned(),
        ForgeKind::GitHub if host.ends_with(".ghe.com") => format!("https://api.{host}"),
        ForgeKind::GitHub => format!("{web}/api/v3"),
        ForgeKind::Gitea => format!("{web}/api/v1"),
    };
    (api, parts.map(|parts| parts[2].to_owned()))
}

fn web_root(address: &Address) -> String {
    match address.path.rsplitn(3, '/').nth(2) {
        Some(below) => format!("{}/{below}", address.origin),
        None => address.origin.clone(),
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
        return Ok(Some(
            ForgeConfig::new(kind, api_url, repo)?
                .ask_gh("github.com", folder)
                .await,
        ));
    };
    let kind = match settings.known_kind() {
        Some(kind) => kind,
        None => recognise(address).await?,
    };
    let (api_url, repo) = api_of(kind, address);
    let repo = settings.repo.clone().or(repo).with_context(|| {
        format!(
            "cannot tell the repository from {}/{}; set forge.repo",
            address.origin, address.path
        )
    })?;
    let site = ForgeConfig::new(kind, settings.api_url.as_ref().unwrap_or(&api_url), &repo)?;
    Ok(Some(site.ask_gh(&address.host, folder).await))
}

impl ForgeKind {
    /// The API of the forge's own public site.
    pub fn public_api(self) -> Option<&'static str> {
        match self {
            ForgeKind::GitHub => Some("https://api.github.com"),
            ForgeKind::GitLab => Some("https://gitlab.com/api/v4"),
            ForgeKind::Gitea => None,
        }
    }
}

/// A pull request's web address, whose shape tells the forge.
pub struct Link {
    kind: ForgeKind,
    pub address: Address,
    pub number: u64,
}

impl Link {
    pub fn parse(url: &str) -> Option<Self> {
        let parts = regex!(
            r"^(https?://.+?/.+?)/(pull|pulls|-/merge_requests|merge_requests)/(\d+)([/?#].*)?$"
        )
        .captures(url)?;
        let kind = match &parts[2] {
            "pull" => ForgeKind::GitHub,
            "pulls" => ForgeKind::Gitea,
            _ => ForgeKind::GitLab,
        };
        Some(Self {
            kind,
            address: Address::parse(&parts[1])?,
            number: parts[3].parse().ok()?,
        })
    }

    /// A link can come from anyone, so a token goes only to the forge's public site, to this
    /// machine, or to a forge of its kind that the settings or one of the `remotes` name.
    pub async fn site(
        &self,
        settings: &config::Forge,
        remotes: &[Address],
        folder: &Path,
    ) -> Result<ForgeConfig> {
        let (own_api, repo) = api_of(self.kind, &self.address);
        let (host, origin) = (self.address.host.as_str(), &self.address.origin);
        let remote = remotes.iter().find(|remote| remote.origin == *origin);
        let is_local = |host: &str| matches!(host, "localhost" | "127.0.0.1" | "[::1]");
        // An API on this machine may be a tunnel to any host.
        let leads_there = |api: Address| {
            api.origin.replace("://api.", "://") == *origin
                || remote.is_some()
                || (is_local(&api.host) && !is_local(host))
        };
        let set = settings.api_url.as_ref().filter(|url| {
            settings.known_kind() == Some(self.kind) && Address::parse(url).is_some_and(leads_there)
        });
        let mut site = ForgeConfig::new(
            self.kind,
            set.unwrap_or(&own_api),
            &repo.unwrap_or_default(),
        )?;
        let mut known = set.is_some() || self.kind.public_api() == Some(&own_api) || is_local(host);
        if let Some(remote) = remote.filter(|_| !known) {
            known =
                settings.kind == Some(self.kind) || recognise(remote).await.ok() == Some(self.kind);
        }
        if !known {
            site.token = None;
            return Ok(site);
        }
        Ok(site.ask_gh(host, folder).await)
    }
}

fn is_github_com(host: &str) -> bool {
    matches!(host, "github.com" | "ssh.github.com" | "www.github.com")
}

/// By the host's name, or else by asking the host, with no token.
async fn recognise(address: &Address) -> Result<ForgeKind> {
    let (host, web) = (address.host.as_str(), web_root(address));
    if is_github_com(host) || host.ends_with(".ghe.com") {
        return Ok(ForgeKind::GitHub);
    }
    if host == "gitlab.com" {
        return Ok(ForgeKind::GitLab);
    }
    let http = reqwest::Client::builder()
        .user_agent("fixdeck")
        .timeout(Duration::from_secs(10))
        .build()?;
    if let Ok(answer) = http.get(format!("{web}/api/v3/meta")).send().await {
        let marked = ["x-github-enterprise-version", "x-github-request-id"]
            .iter()
            .any(|name| answer.headers().contains_key(*name));
        if marked
            || answer
                .text()
                .await
                .is_ok_and(|body| body.contains("verifiable_password_authentication"))
        {
            return Ok(ForgeKind::GitHub);
        }
    }
    if let Ok(answer) = http.get(format!("{web}/api/v1/version")).send().await
        && answer
            .text()
            .await
            .is_ok_and(|body| regex!(r#"^\{"version"|Only signed in user"#).is_match(&body))
    {
        return Ok(ForgeKind::Gitea);
    }
    if let Ok(answer) = http
        .get(format!("{}/api/v4/version", address.origin))
        .send()
        .await
        && (answer.headers().contains_key("x-gitlab-meta")
            || answer.text().await.is_ok_and(|body| {
                body.contains("\"401 Unauthorized\"") || body.contains("\"revision\"")
            }))
    {
        return Ok(ForgeKind::GitLab);
    }
    bail!(
        "cannot tell which forge {web} is; set forge.kind to github, gitlab or gitea, or pass --no-forge to only push"
    )
}

//! Works out which forge a remote is, and the token for it.

use std::{path::Path, time::Duration};

use anyhow::{Result, anyhow, bail};

use crate::{
    config::{self, ForgeKind},
    git::remote::Address,
    process::Job,
    text::regex,
};

#[derive(Clone)]
pub struct Site {
    pub kind: ForgeKind,
    pub api_url: String,
    /// `owner/name`.
    pub repo: String,
    pub token: Option<String>,
}

impl Site {
    pub fn token_variable(&self) -> &'static str {
        match self.kind {
            ForgeKind::GitHub => "GITHUB_TOKEN",
            ForgeKind::GitLab => "GITLAB_TOKEN",
            ForgeKind::Gitea => "GITEA_TOKEN",
        }
    }
}

/// `None` when the remote is a folder and the settings name no repository on a forge.
pub async fn find(
    settings: &config::Forge,
    address: Option<&Address>,
    folder: &Path,
) -> Result<Option<Site>> {
    let parts =
        address.and_then(|address| regex!("^(?:(.*)/)?([^/]+/[^/]+)$").captures(&address.path));
    let Some(repo) = settings
        .repo
        .clone()
        .or_else(|| Some(parts.as_ref()?[2].to_owned()))
    else {
        return match address {
            Some(address) => Err(anyhow!(
                "cannot tell the repository from {}/{}; set forge.repo",
                address.origin,
                address.path
            )),
            None => Ok(None),
        };
    };
    if !regex!(r"^[\w.-]+/[\w.-]+$").is_match(&repo) || repo.contains("..") {
        bail!("forge.repo is {repo:?}; write it as owner/name");
    }
    // Gitea may live below a path.
    let below = parts
        .as_ref()
        .and_then(|parts| parts.get(1))
        .map(|path| format!("/{}", path.as_str()))
        .unwrap_or_default();
    let web = address.map_or_else(
        || "https://github.com".to_owned(),
        |address| format!("{}{below}", address.origin),
    );
    let host = address.map_or("github.com", |address| address.host.as_str());
    let kind = match (settings.kind, &settings.api_url) {
        (Some(kind), _) => kind,
        (None, Some(url)) if url.trim_end_matches('/').ends_with("/api/v1") => ForgeKind::Gitea,
        (None, Some(_)) => ForgeKind::GitHub,
        (None, None) => recognise(host, &web).await?,
    };
    let api_url = match (kind, &settings.api_url) {
        (ForgeKind::GitLab, _) => bail!(
            "{web} is GitLab, where fixdeck cannot open a merge request; pass --no-forge to only push"
        ),
        (_, Some(url)) => url.trim_end_matches('/').to_owned(),
        (ForgeKind::GitHub, None) if is_github_com(host) => "https://api.github.com".to_owned(),
        (ForgeKind::GitHub, None) if host.ends_with(".ghe.com") => format!("https://api.{host}"),
        (ForgeKind::GitHub, None) => format!("{web}/api/v3"),
        (ForgeKind::Gitea, None) if address.is_some() => format!("{web}/api/v1"),
        (ForgeKind::Gitea, None) => {
            bail!("the remote is a folder, so Gitea's address is not known; set forge.api_url")
        }
    };
    let mut site = Site {
        kind,
        api_url,
        repo,
        token: None,
    };
    site.token = config::variable_value(site.token_variable());
    if kind == ForgeKind::GitHub && site.token.is_none() {
        site.token = config::variable_value("GH_TOKEN");
    }
    if kind == ForgeKind::GitHub && site.token.is_none() {
        let mut job = Job::new("gh", folder);
        job.command.args([
            "auth",
            "token",
            "--hostname",
            if is_github_com(host) {
                "github.com"
            } else {
                host
            },
        ]);
        let printed = job.run().await.ok().filter(|output| output.succeeded());
        site.token = printed
            .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
            .filter(|token| !token.is_empty());
    }
    Ok(Some(site))
}

fn is_github_com(host: &str) -> bool {
    matches!(host, "github.com" | "ssh.github.com" | "www.github.com")
}

/// By the host's name, or else by asking the host, with no token.
async fn recognise(host: &str, web: &str) -> Result<ForgeKind> {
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
    bail!(
        "cannot tell which forge {web} is; set forge.kind to github or gitea, or pass --no-forge to only push"
    )
}

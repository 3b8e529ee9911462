//! GitHub and Gitea pull requests. Their REST APIs are close enough to share one client.

mod find;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use octocrab::{Octocrab, service::middleware::retry::RetryConfig};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    config::ForgeKind,
    text::{clip, escape::one_line},
};

pub use find::{Site, find};

/// GitHub's limits, in characters. Gitea's are no tighter.
pub const MOST_BODY: usize = 65_536;
const MOST_TITLE: usize = 250;
const MOST_LABEL: usize = 50;
const LONGEST_PAUSE: Duration = Duration::from_secs(90);

pub struct Forge {
    site: Site,
    client: Octocrab,
}

#[derive(Clone, Debug, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub html_url: String,
    #[serde(default)]
    state: Option<String>,
    #[serde(default)]
    merged_at: Option<String>,
    #[serde(default)]
    pub title: Option<String>,
    #[serde(default)]
    pub body: Option<String>,
    #[serde(default)]
    head: Value,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.state.as_deref() != Some("closed")
    }

    pub fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }
}

pub struct Draft<'a> {
    pub head: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

#[derive(Clone, Copy)]
enum Call<'a> {
    Get,
    Post(&'a Value),
    Patch(&'a Value),
}

impl Forge {
    pub fn connect(site: Site) -> Result<Self> {
        let Some(token) = site.token.clone() else {
            bail!(
                "there is no token for {}; set {}, or pass --no-forge to only push",
                site.api_url,
                site.token_variable()
            );
        };
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!(
                "{} holds a blank or a line break; set it again",
                site.token_variable()
            );
        }
        let http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(15))
            .timeout(Duration::from_secs(60))
            .build()?;
        // The default would replay a POST that may have worked.
        let builder = Octocrab::builder()
            .personal_token(token)
            .add_retry_config(RetryConfig::None);
        let client = builder
            .base_uri(&site.api_url)
            .and_then(|builder| builder.build_with_reqwest(http));
        Ok(Self {
            client: client
                .map_err(|_| anyhow!("forge.api_url is {:?}, which is no URL", site.api_url))?,
            site,
        })
    }

    async fn call<T: DeserializeOwned>(&self, call: Call<'_>, route: &str) -> Result<T> {
        let route = format!("/repos/{}/{route}", self.site.repo);
        let mut tries = 0;
        loop {
            let answer: octocrab::Result<Value> = match call {
                Call::Get => self.client.get(&route, None::<&()>).await,
                Call::Post(body) => self.client.post(&route, Some(body)).await,
                Call::Patch(body) => self.client.patch(&route, Some(body)).await,
            };
            tries += 1;
            match answer {
                Ok(value) => {
                    return serde_json::from_value(value).with_context(|| {
                        format!(
                            "{}{route} gave an answer that is not understood",
                            self.site.api_url
                        )
                    });
                }
                Err(octocrab::Error::GitHub { source, .. }) => {
                    match pause_asked(&source).filter(|_| tries < 3) {
                        // A request that a rate limit turned away has done nothing, so it may be repeated.
                        Some(pause) => tokio::time::sleep(pause).await,
                        None => bail!("{}", self.explain(&source)),
                    }
                }
                Err(error) => {
                    let cause = anyhow::Error::new(error).root_cause().to_string();
                    bail!(
                        "{} gave no usable answer ({}); try again",
                        self.site.api_url,
                        clip(&one_line(&cause), 200)
                    );
                }
            }
        }
    }

    fn explain(&self, error: &octocrab::GitHubError) -> String {
        let details = error.errors.iter().flatten().map(|e| {
            e["message"]
                .as_str()
                .or(e.as_str())
                .map_or_else(|| e.to_string(), String::from)
        });
        let said = one_line(
            &[error.message.clone()]
                .into_iter()
                .chain(details)
                .collect::<Vec<_>>()
                .join(": "),
        );
        let next = match error.status_code.as_u16() {
            401 | 403 => format!(
                "check that {} may write pull requests",
                self.site.token_variable()
            ),
            404 => format!(
                "check forge.repo ({}) and the token's access to it",
                self.site.repo
            ),
            _ => "try again".to_owned(),
        };
        format!(
            "{} answered {} ({}); {next}",
            self.site.api_url,
            error.status_code.as_u16(),
            clip(&said, 300)
        )
    }

    pub async fn pull(&self, number: u64) -> Result<PullRequest> {
        self.call(Call::Get, &format!("pulls/{number}")).await
    }

    /// The open pull request from a branch of this repository.
    pub async fn find(&self, branch: &str) -> Result<Option<PullRequest>> {
        let owner = self.site.repo.split('/').next().unwrap_or_default();
        let head: String =
            url::form_urlencoded::byte_serialize(format!("{owner}:{branch}").as_bytes()).collect();
        let filter = if self.site.kind == ForgeKind::Gitea {
            "limit=50".to_owned()
        } else {
            format!("per_page=100&head={head}")
        };
        // Gitea has no filter by branch, so every page is read.
        for page in 1..=200 {
            let pulls: Vec<PullRequest> = self
                .call(Call::Get, &format!("pulls?state=open&{filter}&page={page}"))
                .await?;
            let last_page = pulls.is_empty() || self.site.kind != ForgeKind::Gitea;
            let found = pulls.into_iter().find(|pull| pull.head["ref"] == branch);
            if found.is_some() || last_page {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Opens a pull request. After a failure it looks whether one was made all the same.
    pub async fn create(&self, draft: &Draft<'_>) -> Result<PullRequest> {
        // Gitea ignores `draft`, and goes by the title.
        let prefix = if draft.draft && self.site.kind == ForgeKind::Gitea {
            "WIP: "
        } else {
            ""
        };
        let title = clip(&format!("{prefix}{}", draft.title), MOST_TITLE);
        let body = json!({"head": draft.head, "base": draft.base, "title": title, "body": draft.body, "draft": draft.draft});
        match self.call(Call::Post(&body), "pulls").await {
            Ok(pull) => Ok(pull),
            Err(error) => self.find(draft.head).await.ok().flatten().ok_or(error),
        }
    }

    pub async fn update(&self, number: u64, title: &str, body: &str) -> Result<()> {
        let changes = json!({"title": clip(title, MOST_TITLE), "body": body});
        self.call::<Value>(Call::Patch(&changes), &format!("pulls/{number}"))
            .await
            .map(drop)
    }

    pub async fn add_labels(&self, number: u64, labels: &[String]) -> Result<()> {
        let labels: Vec<String> = labels.iter().map(|label| clip(label, MOST_LABEL)).collect();
        if self.site.kind == ForgeKind::Gitea {
            // GitHub creates a label that it does not know, and Gitea drops it.
            let mut missing = labels.clone();
            for page in 1..=200 {
                let known: Vec<Value> = self
                    .call(Call::Get, &format!("labels?limit=50&page={page}"))
                    .await?;
                missing.retain(|name| known.iter().all(|label| label["name"] != **name));
                if known.is_empty() || missing.is_empty() {
                    break;
                }
            }
            for name in missing {
                self.call::<Value>(
                    Call::Post(&json!({"name": name, "color": "#4c9a76"})),
                    "labels",
                )
                .await?;
            }
        }
        self.call::<Value>(
            Call::Post(&json!({"labels": labels})),
            &format!("issues/{number}/labels"),
        )
        .await
        .map(drop)
    }
}

/// How long a rate limit asks us to wait, if that is short enough to wait for.
fn pause_asked(error: &octocrab::GitHubError) -> Option<Duration> {
    let header = |name: &str| {
        error
            .headers
            .as_ref()?
            .get(name)?
            .to_str()
            .ok()?
            .parse::<u64>()
            .ok()
    };
    let until_reset = || {
        let reset =
            header("x-ratelimit-reset").filter(|_| header("x-ratelimit-remaining") == Some(0))?;
        Some(reset.saturating_sub(jiff::Timestamp::now().as_second().unsigned_abs()) + 1)
    };
    let secondary = || error.message.contains("rate limit").then_some(60);
    let seconds = header("retry-after")
        .or_else(until_reset)
        .or_else(secondary)?;
    Some(Duration::from_secs(seconds))
        .filter(|pause| matches!(error.status_code.as_u16(), 403 | 429) && *pause <= LONGEST_PAUSE)
}

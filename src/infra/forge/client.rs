//! One request to a forge's REST API: rate limits, paging, and errors in the user's words.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use http::{HeaderMap, Method, Request};
use octocrab::Octocrab;
use serde_json::Value;

use super::ForgeConfig;
use super::delivery::header;
use crate::domain::text::clip;
use crate::domain::text::escape::one_line;

const MAX_PAUSE: Duration = Duration::from_secs(90);
const MAX_ANSWER_BYTES: usize = 64 << 20;
const MAX_PAGES: usize = 200;

pub struct Client {
    pub config: ForgeConfig,
    http: Octocrab,
}

/// The forge answered, and said no. Nothing was done.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refused {
    pub status: u16,
    message: String,
}

pub fn status_of(error: &anyhow::Error) -> Option<u16> {
    error
        .downcast_ref::<Refused>()
        .map(|refused| refused.status)
}

/// Whether the forge refused what a request held, and not who sent it.
pub fn is_invalid(error: &anyhow::Error) -> bool {
    matches!(status_of(error), Some(400 | 422))
}

/// `None` for what is not there.
pub fn found<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(status_of(&error), Some(404 | 410)) => Ok(None),
        other => other.map(Some),
    }
}

/// One part of a path or a query.
pub fn encode(part: &str) -> String {
    let encoded: String = url::form_urlencoded::byte_serialize(part.as_bytes()).collect();
    encoded.replace('+', "%20")
}

impl Client {
    pub fn new(config: ForgeConfig) -> Result<Self> {
        let http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(15))
            .timeout(Duration::from_secs(60))
            .build()?;
        let mut builder = Octocrab::builder();
        if let Some(token) = config.token.clone() {
            if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                bail!(
                    "{} holds a blank or a line break; set it again",
                    config.token_variable()
                );
            }
            builder = builder.personal_token(token);
        }
        let http = builder
            .base_uri(&config.api_url)
            .and_then(|builder| builder.build_with_reqwest(http))
            .map_err(|_| anyhow!("forge.api_url is {:?}, which is no URL", config.api_url))?;
        Ok(Self { config, http })
    }

    /// A route lies below the repository, unless it starts with `/`.
    fn path(&self, route: &str) -> String {
        if route.starts_with('/') {
            return route.to_owned();
        }
        let repo = self.config.kind.api().repo_route(&self.config.repo);
        format!("{repo}/{route}")
    }

    async fn exchange(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<(HeaderMap, Vec<u8>)> {
        let unusable = |error: anyhow::Error| {
            let cause = clip(&one_line(&error.root_cause().to_string()), 200);
            anyhow!(
                "{} gave no usable answer ({cause}); try again",
                self.config.api_url
            )
        };
        let mut tries = 0;
        loop {
            let request = Request::builder().method(&method).uri(self.path(route));
            let request = self
                .http
                .build_request(request, body)
                .map_err(|error| unusable(error.into()))?;
            let answer = self
                .http
                .execute(request)
                .await
                .map_err(|error| unusable(error.into()))?;
            let (head, bytes) = answer.into_parts();
            let bytes = axum::body::to_bytes(axum::body::Body::new(bytes), MAX_ANSWER_BYTES);
            let bytes = bytes.await.map_err(|error| unusable(error.into()))?;
            let status = head.status.as_u16();
            crate::infra::log::note(&format!(
                "{method} {}{}: {status}",
                self.config.api_url,
                self.path(route)
            ));
            if head.status.is_success() {
                return Ok((head.headers, bytes.into()));
            }
            tries += 1;
            let message = error_message(&bytes);
            match pause_asked(status, &head.headers, &message) {
                // A request that a rate limit turned away has done nothing, so it may be repeated.
                Some(pause) if tries < 3 && pause <= MAX_PAUSE => tokio::time::sleep(pause).await,
                pause => return Err(self.refusal(status, &message, pause).into()),
            }
        }
    }

    fn refusal(&self, status: u16, message: &str, pause: Option<Duration>) -> Refused {
        let ForgeConfig { api_url, repo, .. } = &self.config;
        let variable = self.config.token_variable();
        let next = match (status, pause) {
            (_, Some(pause)) => format!("try again in {} s", pause.as_secs()),
            (401 | 403 | 404, _) if self.config.token.is_none() => self.config.token_advice(),
            (401 | 403, _) => format!("check that {variable} may write pull requests"),
            (404, _) => {
                format!("check the number, forge.repo ({repo}) and the token's access to it")
            }
            _ => "try again".to_owned(),
        };
        Refused {
            status,
            message: format!(
                "{api_url} answered {status} ({}); {next}",
                clip(message, 300)
            ),
        }
    }

    fn parse(&self, route: &str, bytes: &[u8]) -> Result<Value> {
        if bytes.is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_slice(bytes).with_context(|| self.not_understood(route))
    }

    pub fn not_understood(&self, route: &str) -> String {
        format!(
            "{}{} gave an answer that is not understood; check forge.api_url and forge.kind",
            self.config.api_url,
            self.path(route)
        )
    }

    pub async fn bytes(&self, route: &str) -> Result<Vec<u8>> {
        Ok(self.exchange(Method::GET, route, None).await?.1)
    }

    pub async fn get(&self, route: &str) -> Result<Value> {
        self.parse(route, &self.bytes(route).await?)
    }

    pub async fn send(&self, method: Method, route: &str, body: Value) -> Result<Value> {
        self.parse(route, &self.exchange(method, route, Some(&body)).await?.1)
    }

    /// What is gone already counts as deleted.
    pub async fn delete(&self, route: &str) -> Result<()> {
        found(self.exchange(Method::DELETE, route, None).await)?;
        Ok(())
    }

    /// Every page. The next one's address is made here, so that a header cannot lead elsewhere.
    pub async fn list(&self, route: &str) -> Result<Vec<Value>> {
        let size = self.config.kind.facts().page_size;
        let joint = if route.contains('?') { '&' } else { '?' };
        let mut all = Vec::new();
        for page in 1..=MAX_PAGES {
            let route = format!("{route}{joint}{size}&page={page}");
            let (headers, bytes) = self.exchange(Method::GET, &route, None).await?;
            let items = match self.parse(&route, &bytes)? {
                Value::Array(items) => items,
                Value::Null => Vec::new(),
                _ => bail!(self.not_understood(&route)),
            };
            let header = |name: &str| header(&headers, name);
            let empty = items.is_empty();
            all.extend(items);
            let more = header("link").is_some_and(|link| link.contains("rel=\"next\""))
                || header("x-next-page").is_some_and(|next| !next.is_empty())
                || header("x-total-count").and_then(|total| total.parse().ok()) > Some(all.len());
            if empty || !more {
                return Ok(all);
            }
        }
        bail!(
            "{}{} has more than {MAX_PAGES} pages, which is more than fixdeck reads",
            self.config.api_url,
            self.path(route)
        )
    }
}

/// What an error's body says, in any forge's shape.
fn error_message(body: &[u8]) -> String {
    fn gather(value: &Value, into: &mut Vec<String>) {
        match value {
            Value::String(text) => into.push(text.clone()),
            Value::Array(items) => {
                for item in items {
                    gather(item, into);
                }
            }
            Value::Object(_) if value["message"].is_string() => gather(&value["message"], into),
            Value::Null => {}
            other => into.push(other.to_string()),
        }
    }
    let value = serde_json::from_slice::<Value>(body).unwrap_or_default();
    let mut message = Vec::new();
    for key in ["message", "error", "errors"] {
        gather(&value[key], &mut message);
    }
    if message.is_empty() {
        message.push(String::from_utf8_lossy(&body[..body.len().min(300)]).into_owned());
    }
    one_line(&message.join(": "))
}

/// How long a rate limit asks us to wait.
fn pause_asked(status: u16, headers: &HeaderMap, message: &str) -> Option<Duration> {
    if !matches!(status, 403 | 429) {
        return None;
    }
    let number = |name: &str| header(headers, name)?.parse::<u64>().ok();
    if let Some(seconds) = number("retry-after") {
        return Some(Duration::from_secs(seconds));
    }
    for prefix in ["x-ratelimit", "ratelimit"] {
        if number(&format!("{prefix}-remaining")) == Some(0)
            && let Some(reset) = number(&format!("{prefix}-reset"))
        {
            let now = jiff::Timestamp::now().as_second().unsigned_abs();
            return Some(Duration::from_secs(reset.saturating_sub(now) + 1));
        }
    }
    if status == 429 || message.contains("rate limit") {
        return Some(Duration::from_secs(60));
    }
    None
}

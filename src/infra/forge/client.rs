//! Requests to a forge's REST API: passing faults, redirects, paging, and errors in the user's words.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use http::{HeaderMap, Method, Request, StatusCode};
use octocrab::Octocrab;
use reqwest::redirect::Policy;
use serde_json::Value;
use url::Url;

use super::ForgeConfig;
use super::delivery::header;
use super::errors::{Refused, Unavailable, error_message, found, pause_asked};
use crate::domain::text::clip;
use crate::domain::text::escape::one_line;
use crate::infra::wait;

/// Between the tries of one request.
const PAUSES: [Duration; 3] = [
    Duration::from_millis(500),
    Duration::from_millis(1500),
    Duration::from_millis(4500),
];
const MAX_PAUSE: Duration = Duration::from_secs(90);
const MAX_REDIRECTS: usize = 5;
const MAX_ANSWER_BYTES: usize = 64 << 20;
const MAX_PAGES: usize = 200;

pub struct Client {
    pub config: ForgeConfig,
    reads: Octocrab,
    /// Follows no redirect, since a library would make a GET of the write, or drop its body.
    writes: Octocrab,
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    bytes: Vec<u8>,
}

/// Whether a request may be sent again when its answer was lost.
#[derive(Clone, Copy, PartialEq)]
enum Repeat {
    Harmless,
    Harmful,
}

/// One part of a path or a query.
pub fn encode(part: &str) -> String {
    let encoded: String = url::form_urlencoded::byte_serialize(part.as_bytes()).collect();
    encoded.replace('+', "%20")
}

fn connect(config: &ForgeConfig, redirects: Policy) -> Result<Octocrab> {
    let http = reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(15))
        .timeout(config.timeout)
        .redirect(redirects)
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
    builder
        .base_uri(&config.api_url)
        .and_then(|builder| builder.build_with_reqwest(http))
        .map_err(|_| anyhow!("forge.api_url is {:?}, which is no URL", config.api_url))
}

impl Client {
    pub fn new(config: ForgeConfig) -> Result<Self> {
        Ok(Self {
            reads: connect(&config, Policy::default())?,
            writes: connect(&config, Policy::none())?,
            config,
        })
    }

    /// A route lies below the repository, unless it starts with `/`.
    fn path(&self, route: &str) -> String {
        if route.starts_with('/') {
            return route.to_owned();
        }
        let repo = self.config.kind.api().repo_route(&self.config.repo);
        format!("{repo}/{route}").trim_end_matches('/').to_owned()
    }

    fn unusable(&self, cause: &str) -> Unavailable {
        let cause = clip(&one_line(cause), 200);
        Unavailable::new(format!(
            "{} gave no usable answer ({cause})",
            self.config.api_url
        ))
    }

    async fn round_trip(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Answer> {
        let http = if method == Method::GET {
            &self.reads
        } else {
            &self.writes
        };
        let request = http.build_request(Request::builder().method(method).uri(path), body)?;
        let (head, bytes) = http.execute(request).await?.into_parts();
        let bytes = axum::body::to_bytes(axum::body::Body::new(bytes), MAX_ANSWER_BYTES).await?;
        let (api_url, status) = (&self.config.api_url, head.status.as_u16());
        crate::infra::log::note(&format!("{method} {api_url}{path}: {status}"));
        Ok(Answer {
            status: head.status,
            headers: head.headers,
            bytes: bytes.into(),
        })
    }

    /// One try. A repository that was renamed is followed, within the same API.
    async fn attempt(&self, method: &Method, route: &str, body: Option<&Value>) -> Result<Answer> {
        let api_url = &self.config.api_url;
        let mut path = self.path(route);
        for _ in 0..MAX_REDIRECTS {
            let answer = self.round_trip(method, &path, body).await;
            let answer = answer.map_err(|error| self.unusable(&error.root_cause().to_string()))?;
            if answer.status.is_success() {
                return Ok(answer);
            }
            let location = header(&answer.headers, "location");
            let Some(location) = location.filter(|_| answer.status.is_redirection()) else {
                return Err(self.failure(&answer));
            };
            let target = Url::parse(&format!("{api_url}{path}"))?.join(location)?;
            let api = Url::parse(api_url)?;
            let api = api.as_str().trim_end_matches('/');
            match target.as_str().strip_prefix(api) {
                Some(below) if below.starts_with('/') => path = below.to_owned(),
                _ => bail!(
                    "{api_url} redirects to {}, where nothing was sent; if the forge has moved \
                     there, set forge.api_url",
                    clip(target.as_str(), 200)
                ),
            }
        }
        bail!("{api_url} redirects in a circle; check forge.api_url")
    }

    fn failure(&self, answer: &Answer) -> anyhow::Error {
        let ForgeConfig { api_url, repo, .. } = &self.config;
        let status = answer.status.as_u16();
        let message = error_message(&answer.bytes);
        let cause = format!("{api_url} answered {status} ({})", clip(&message, 300));
        if let Some(pause) = pause_asked(status, &answer.headers, &message) {
            return anyhow!(Unavailable {
                cause,
                advice: format!("try again in {} s", pause.as_secs()),
                limited_for: Some(pause),
            });
        }
        let variable = self.config.token_variable();
        let next = match status {
            408 | 500.. => return Unavailable::new(cause).into(),
            401 | 403 | 404 if self.config.token.is_none() => self.config.token_advice(),
            401 | 403 => format!("check that {variable} may write pull requests"),
            404 => format!("check the number, forge.repo ({repo}) and the token's access to it"),
            _ => "try again".to_owned(),
        };
        let message = format!("{cause}; {next}");
        Refused { status, message }.into()
    }

    /// Waits if the request is worth another try after this many, and else gives the error back.
    async fn pause_after(&self, error: anyhow::Error, tries: usize, repeat: Repeat) -> Result<()> {
        let Some((fault, usual)) = error.downcast_ref::<Unavailable>().zip(PAUSES.get(tries))
        else {
            return Err(error);
        };
        let pause = fault.limited_for.unwrap_or(*usual);
        if pause > MAX_PAUSE || (repeat == Repeat::Harmful && fault.limited_for.is_none()) {
            return Err(error);
        }
        wait::pause(fault.cause.clone(), pause).await;
        Ok(())
    }

    /// A success with no JSON in it, or half of some, is no answer. One with status 204 has none.
    fn parse(&self, route: &str, answer: &Answer) -> Result<Value> {
        match serde_json::from_slice(&answer.bytes) {
            Ok(value) => Ok(value),
            Err(_) if answer.status == StatusCode::NO_CONTENT => Ok(Value::Null),
            Err(error) if error.is_eof() => Err(self.unusable("it is empty or cut off").into()),
            Err(error) => Err(error).with_context(|| self.not_understood(route)),
        }
    }

    async fn exchange(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
        repeat: Repeat,
    ) -> Result<(HeaderMap, Value)> {
        let mut tries = 0;
        loop {
            let answer = self.attempt(&method, route, body).await;
            let parsed = answer.and_then(|answer| {
                if method == Method::DELETE {
                    return Ok((answer.headers, Value::Null));
                }
                let value = self.parse(route, &answer)?;
                Ok((answer.headers, value))
            });
            match parsed {
                Ok(parsed) => return Ok(parsed),
                Err(error) => self.pause_after(error, tries, repeat).await?,
            }
            tries += 1;
        }
    }

    pub fn not_understood(&self, route: &str) -> String {
        format!(
            "{}{} gave an answer that is not understood; check forge.api_url and forge.kind",
            self.config.api_url,
            self.path(route)
        )
    }

    pub async fn bytes(&self, route: &str) -> Result<Vec<u8>> {
        let mut tries = 0;
        loop {
            match self.attempt(&Method::GET, route, None).await {
                Ok(answer) => return Ok(answer.bytes),
                Err(error) => self.pause_after(error, tries, Repeat::Harmless).await?,
            }
            tries += 1;
        }
    }

    pub async fn get_with_headers(&self, route: &str) -> Result<(HeaderMap, Value)> {
        self.exchange(Method::GET, route, None, Repeat::Harmless)
            .await
    }

    pub async fn get(&self, route: &str) -> Result<Value> {
        Ok(self.get_with_headers(route).await?.1)
    }

    /// A write that does no harm if it is done twice.
    pub async fn send(&self, method: Method, route: &str, body: Value) -> Result<Value> {
        let sent = self.exchange(method, route, Some(&body), Repeat::Harmless);
        Ok(sent.await?.1)
    }

    /// A write that is never repeated once it may have been done.
    pub async fn post(&self, route: &str, body: &Value) -> Result<Value> {
        let sent = self.exchange(Method::POST, route, Some(body), Repeat::Harmful);
        Ok(sent.await?.1)
    }

    /// Makes a comment, a review or a label, which then shows in `listing`. When the answer is lost,
    /// that list tells whether to send it again.
    pub async fn post_once(&self, route: &str, body: Value, listing: &str) -> Result<Value> {
        let words = |entry: &Value| {
            let words = entry["body"].as_str().or(entry["name"].as_str());
            words.unwrap_or_default().trim().replace("\r\n", "\n")
        };
        let alike = async || -> Result<Vec<Value>> {
            let mut all = found(self.list(listing).await)?.unwrap_or_default();
            all.retain(|entry| words(entry) == words(&body));
            Ok(all)
        };
        let known: HashSet<String> = alike().await?.iter().map(id_of).collect();
        let mut tries = 0;
        loop {
            let error = match self.post(route, &body).await {
                Ok(made) => return Ok(made),
                Err(error) => error,
            };
            let fault = error.downcast_ref::<Unavailable>();
            if fault.is_none_or(|fault| fault.limited_for.is_some()) {
                return Err(error);
            }
            let paused = self.pause_after(error, tries, Repeat::Harmless).await;
            let mut now = alike().await?.into_iter();
            if let Some(made) = now.find(|entry| !known.contains(&id_of(entry))) {
                return Ok(made);
            }
            paused?;
            tries += 1;
        }
    }

    /// A query of GitHub's GraphQL API, which on an Enterprise server stands beside the REST one.
    pub async fn graphql(&self, query: &str) -> Result<Value> {
        let mut config = self.config.clone();
        config.api_url = config.api_url.trim_end_matches("/v3").to_owned();
        let query = serde_json::json!({"query": query});
        Self::new(config)?
            .send(Method::POST, "/graphql", query)
            .await
    }

    /// What is gone already counts as deleted.
    pub async fn delete(&self, route: &str) -> Result<()> {
        let deleted = self.exchange(Method::DELETE, route, None, Repeat::Harmless);
        found(deleted.await)?;
        Ok(())
    }

    pub async fn list(&self, route: &str) -> Result<Vec<Value>> {
        self.list_by(route, self.config.kind.facts().page_size)
            .await
    }

    /// Every page. The next one's address is made here, so that a header cannot lead elsewhere.
    pub async fn list_by(&self, route: &str, size: &str) -> Result<Vec<Value>> {
        let joint = if route.contains('?') { '&' } else { '?' };
        let mut all = Vec::new();
        for page in 1..=MAX_PAGES {
            let route = format!("{route}{joint}{size}&page={page}");
            let (headers, items) = self.get_with_headers(&route).await?;
            let items = match items {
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

fn id_of(entry: &Value) -> String {
    entry["id"].to_string()
}

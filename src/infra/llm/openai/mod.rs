//! One streamed request, read leniently, since each server bends the format its own way.

mod limit;
mod models;

use std::{fmt, time::Duration};

use async_openai::{
    Client, config::OpenAIConfig, error::OpenAIError, middleware::HttpRequestFactory,
};
use futures::StreamExt;
use regex::regex;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, RETRY_AFTER};
use serde_json::{Value, json};

use super::budget::{Claim, estimate_tokens};
use super::request::{Endpoint, Request};
use crate::domain::llm::reply::Reply;
use crate::domain::text::clip;
use crate::domain::text::escape::one_line;
use crate::infra::config;
use limit::{Limit, MAX_REPLY_BYTES, TOO_LARGE};

/// Warm enough for a second try to differ from the first.
const SECOND_TRY_TEMPERATURE: f64 = 0.5;
const TOO_SMALL: &str = "the model's context window is too small";

pub enum RequestError {
    /// The key was refused.
    Refused(String),
    BadRequest(String),
    /// Worth another try.
    Transient {
        cause: String,
        retry_after: Option<Duration>,
    },
    Lasting(String),
}

/// What an endpoint has been found to reject.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quirks {
    no_temperature: bool,
    wants_max_completion_tokens: bool,
    no_stream_options: bool,
}

impl Quirks {
    /// Whether a complaint names a parameter that can be sent another way.
    pub fn learn(&mut self, error_text: &str) -> bool {
        let before = *self;
        self.no_temperature |= error_text.contains("temperature");
        self.wants_max_completion_tokens |= error_text.contains("max_tokens");
        self.no_stream_options |= error_text.contains("stream_options");
        *self != before
    }
}

/// A response that is no event stream. async-openai would lose its status and headers, and read a
/// plain 200 as an empty stream.
#[derive(Debug)]
struct Unstreamed {
    status: u16,
    retry_after: Option<Duration>,
    body: String,
}

impl Unstreamed {
    /// Stops reading once it is past the limit.
    async fn read(mut response: reqwest::Response) -> reqwest::Result<Self> {
        let mut body = Vec::new();
        while body.len() <= MAX_REPLY_BYTES
            && let Some(part) = response.chunk().await?
        {
            body.extend(part);
        }
        Ok(Self {
            status: response.status().as_u16(),
            retry_after: retry_after(response.headers()),
            body: String::from_utf8_lossy(&body).into_owned(),
        })
    }
}

impl fmt::Display for Unstreamed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body: Value =
            serde_json::from_str(&self.body).unwrap_or_else(|_| self.body.as_str().into());
        write!(f, "status {}: {}", self.status, error_text(&body))
    }
}

impl std::error::Error for Unstreamed {}

pub struct Call<'a> {
    pub http: &'a reqwest::Client,
    pub settings: &'a config::Llm,
    pub endpoint: &'a Endpoint,
    pub request: &'a Request<'a>,
    pub quirks: Quirks,
}

#[derive(Default)]
struct Progress {
    reply: Reply,
    finish: Option<String>,
    counted: Option<(u64, u64)>,
}

impl Call<'_> {
    pub async fn stream(
        &self,
        claim: &mut Claim<'_>,
        watch: &(dyn Fn(&Reply) + Sync),
    ) -> Result<Reply, RequestError> {
        let stall = Duration::from_secs(self.settings.stall_timeout_secs);
        let stalled = |_| {
            RequestError::Lasting(format!(
                "the stream stalled: nothing came for {} s (llm.stall_timeout_secs)",
                stall.as_secs()
            ))
        };
        let limit = Limit::default();
        let client = self.client(limit.clone())?;
        let chat = client.chat();
        let opened = tokio::time::timeout(
            stall,
            chat.create_stream_byot::<_, Value>(self.body(claim.most_output)),
        )
        .await
        .map_err(stalled)?;
        let mut progress = Progress::default();
        match opened {
            Ok(mut chunks) => loop {
                // Usage may follow the finish, but a server that then keeps the line open is done.
                let patience = if progress.finish.is_some() {
                    stall.min(Duration::from_secs(2))
                } else {
                    stall
                };
                match tokio::time::timeout(patience, chunks.next()).await {
                    Ok(Some(Ok(chunk))) => self.take(&mut progress, &chunk, claim)?,
                    Ok(Some(Err(OpenAIError::JSONDeserialize(_, data))))
                        if !data.trim_start().starts_with('{') => {}
                    _ if progress.finish.is_some() => break,
                    _ if limit.was_passed() => return Err(RequestError::Lasting(TOO_LARGE.into())),
                    Ok(Some(Err(error))) => {
                        return Err(transient(format!(
                            "the stream broke off: {}",
                            clip(&error.to_string(), 200)
                        )));
                    }
                    Ok(None) => break,
                    Err(elapsed) => return Err(stalled(elapsed)),
                }
                watch(&progress.reply);
            },
            Err(error) => {
                let whole = self.unstreamed(error)?;
                self.take(&mut progress, &whole, claim)?;
            }
        }
        self.check_context(&progress)?;
        match progress.finish.as_deref() {
            None => Err(transient(
                "the stream ended before the reply was finished".into(),
            )),
            Some("length" | "max_tokens") => Err(RequestError::Lasting(format!(
                "the reply was cut off at the length limit ({} tokens: llm.max_output_tokens, or \
                 what llm.max_total_tokens leaves)",
                claim.most_output
            ))),
            Some(reason @ ("error" | "content_filter")) => Err(RequestError::Lasting(format!(
                "the server ended the reply early ({reason})"
            ))),
            Some(_) => Ok(progress.reply),
        }
    }

    fn client(&self, limit: Limit) -> Result<Client<OpenAIConfig>, RequestError> {
        let key = key_for(self.endpoint).map_err(|cause| RequestError::Refused(cause.into()))?;
        // Left unset, each of these is read from the environment, and would go to any provider.
        let settings = OpenAIConfig::new()
            .with_api_base(&self.endpoint.base_url)
            .with_api_key(key.as_deref().unwrap_or_default());
        let settings = settings.with_org_id("").with_project_id("");
        let http = self.http.clone();
        let keyless = key.is_none();
        let service = tower::service_fn(move |factory: HttpRequestFactory| {
            let http = http.clone();
            let limit = limit.clone();
            async move {
                let mut request = factory.build().await?;
                if keyless {
                    request.headers_mut().remove(AUTHORIZATION);
                }
                let response = http.execute(request).await?;
                let kind = response
                    .headers()
                    .get(CONTENT_TYPE)
                    .and_then(|kind| kind.to_str().ok())
                    .unwrap_or_default();
                if response.status().is_success()
                    && !kind.contains("application/json")
                    && !kind.contains("html")
                {
                    return Ok(limit.on(response));
                }
                Err(OpenAIError::Boxed(Box::new(
                    Unstreamed::read(response).await?,
                )))
            }
        });
        Ok(Client::build(self.http.clone(), settings).with_http_service(service))
    }

    fn body(&self, most_output: u64) -> Value {
        let mut body = json!({
            "model": self.endpoint.model,
            "messages": self.request.messages,
            "stream": true,
        });
        body[if self.quirks.wants_max_completion_tokens {
            "max_completion_tokens"
        } else {
            "max_tokens"
        }] = most_output.into();
        if !self.quirks.no_temperature {
            body["temperature"] = self
                .settings
                .temperature
                .max(if self.request.fresh || self.request.attempt > 0 {
                    SECOND_TRY_TEMPERATURE
                } else {
                    0.0
                })
                .into();
        }
        if !self.quirks.no_stream_options {
            body["stream_options"] = json!({"include_usage": true});
        }
        body
    }

    /// A whole reply from a server that does not stream, or the fault.
    fn unstreamed(&self, error: OpenAIError) -> Result<Value, RequestError> {
        let response = match &error {
            OpenAIError::Boxed(inner) => inner.downcast_ref::<Unstreamed>(),
            _ => None,
        };
        let Some(response) = response else {
            let cause = anyhow::Error::new(error).root_cause().to_string();
            return Err(transient(format!(
                "cannot reach {} ({cause}); check llm.base_url",
                self.endpoint.base_url
            )));
        };
        let cause = response.to_string();
        Err(match response.status {
            200..=299 if response.body.len() > MAX_REPLY_BYTES => {
                RequestError::Lasting(TOO_LARGE.into())
            }
            200..=299 => match serde_json::from_str(&response.body) {
                Ok(whole) => return Ok(whole),
                Err(_) => RequestError::Lasting(format!(
                    "{} does not answer as a chat endpoint; check llm.base_url",
                    self.endpoint.base_url
                )),
            },
            401 | 403 => RequestError::Refused(cause),
            400 | 413 | 422
                if regex!(
                    "(?i)context.(length|window|size)|too many tokens|prompt is too long"
                )
                .is_match(&response.body) =>
            {
                RequestError::Lasting(format!(
                    "{TOO_SMALL} ({cause}); raise it on the server, or lower llm.max_output_tokens"
                ))
            }
            400 | 422 => RequestError::BadRequest(cause),
            404 => {
                RequestError::Lasting(format!("{cause}; check the model's name and llm.base_url"))
            }
            429 if response.body.contains("insufficient_quota") => RequestError::Lasting(cause),
            408 | 409 | 429 | 500.. => RequestError::Transient {
                cause,
                retry_after: response.retry_after,
            },
            _ => RequestError::Lasting(cause),
        })
    }

    /// Takes in one chunk, in which every field may be missing or null.
    fn take(
        &self,
        progress: &mut Progress,
        chunk: &Value,
        claim: &mut Claim<'_>,
    ) -> Result<(), RequestError> {
        if !chunk["error"].is_null() {
            return Err(transient(format!(
                "the server broke off: {}",
                error_text(chunk)
            )));
        }
        let choice = &chunk["choices"][0];
        let delta = if choice["delta"].is_object() {
            &choice["delta"]
        } else {
            &choice["message"]
        };
        let reply = &mut progress.reply;
        reply
            .content
            .push_str(delta["content"].as_str().unwrap_or_default());
        reply.reasoning.push_str(
            delta["reasoning_content"]
                .as_str()
                .or(delta["reasoning"].as_str())
                .unwrap_or_default(),
        );
        if let Some(reason) = choice["finish_reason"]
            .as_str()
            .filter(|reason| !reason.is_empty())
        {
            progress.finish = Some(reason.to_owned());
        }
        let counted = chunk["usage"]["prompt_tokens"]
            .as_u64()
            .zip(chunk["usage"]["completion_tokens"].as_u64());
        progress.counted = counted.or(progress.counted);
        claim.used = progress.counted.unwrap_or((
            claim.prompt_estimate,
            estimate_tokens(&reply.content) + estimate_tokens(&reply.reasoning),
        ));
        let most = 3000 + 4 * self.request.bytes();
        let too_long = reply.content.len() > most && reply.parts().answer.len() > most;
        if reply.content.len() + reply.reasoning.len() > MAX_REPLY_BYTES {
            return Err(RequestError::Lasting(TOO_LARGE.into()));
        }
        if too_long {
            return Err(RequestError::Lasting(
                "the reply ran on far longer than the task needs, and was stopped".into(),
            ));
        }
        Ok(())
    }

    /// Some servers drop the start of a long prompt without a word. They then count exactly their
    /// window, which is a round binary number.
    fn check_context(&self, progress: &Progress) -> Result<(), RequestError> {
        let sent = self.request.bytes() as u64 / 4;
        match progress.counted {
            Some((read, _)) if read >= 248 && (read + 8) % 256 <= 8 && sent * 10 > read * 14 => {
                Err(RequestError::Lasting(format!(
                    "{TOO_SMALL}: the server read {read} tokens of a prompt of about {sent}; \
                     raise its context length (num_ctx in Ollama)"
                )))
            }
            _ => Ok(()),
        }
    }
}

/// The key to send, or why the request is not worth sending.
fn key_for(endpoint: &Endpoint) -> Result<Option<String>, &'static str> {
    match endpoint
        .key_variable
        .as_deref()
        .and_then(config::variable_value)
    {
        Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err("not sent: it holds a blank or a line break")
        }
        None if endpoint.base_url.starts_with("https://api.openai.com") => {
            Err("not sent: none is set")
        }
        key => Ok(key),
    }
}

fn transient(cause: String) -> RequestError {
    RequestError::Transient {
        cause,
        retry_after: None,
    }
}

fn error_text(body: &Value) -> String {
    let said = [
        &body["error"]["message"],
        &body["error"],
        &body["message"],
        &body["detail"],
        body,
    ]
    .into_iter()
    .find_map(Value::as_str);
    let parameter = body["error"]["param"]
        .as_str()
        .map(|name| format!(" ({name})"))
        .unwrap_or_default();
    clip(
        &one_line(&said.map_or_else(|| body.to_string(), String::from)),
        300,
    ) + &parameter
}

/// `Retry-After` is seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(value).ok()?.timestamp();
        Some(
            date.duration_since(jiff::Timestamp::now())
                .as_secs_f64()
                .max(0.0),
        )
    };
    Duration::try_from_secs_f64(value.parse().ok().or_else(until_date)?).ok()
}

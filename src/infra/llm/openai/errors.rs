//! Why a request got no whole reply, and whether that may pass.

use std::{fmt, time::Duration};

use regex::regex;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use super::limit::MAX_REPLY_BYTES;
use crate::domain::text::clip;
use crate::domain::text::escape::one_line;

pub const TOO_SMALL: &str = "the model's context window is too small";

pub enum RequestError {
    /// The key was refused.
    Refused(String),
    /// The key may not use this model, or not for this request.
    Forbidden(String),
    /// It may name a parameter that can be sent another way.
    BadRequest(String),
    /// The prompt does not fit. With the window in tokens, where the server shows it.
    TooLong {
        cause: String,
        window: Option<u64>,
    },
    /// The limit on the reply was reached before any answer, or after some thinking.
    StillThinking(String),
    /// Worth another try.
    Transient {
        cause: String,
        retry: Retry,
    },
    Lasting(String),
}

/// When to try again.
#[derive(Clone, Copy)]
pub enum Retry {
    After(Duration),
    /// Nothing listens there, which a long wait seldom mends.
    Soon,
    Backoff,
    /// A rate limit that names no pause, and may count by the minute.
    LongBackoff,
    /// At once, but only once, since each try takes long.
    Once,
}

impl Retry {
    /// `None` when it is not worth it, after this many tries that failed.
    pub fn pause(self, failures: u32) -> Option<Duration> {
        let first = match self {
            Self::After(pause) => return Some(pause),
            Self::Once if failures > 1 => return None,
            Self::Once => return Some(Duration::ZERO),
            Self::Soon => Duration::from_millis(100),
            Self::Backoff => Duration::from_secs(1),
            Self::LongBackoff => Duration::from_secs(5),
        };
        let pause = first * 3u32.pow(failures.clamp(1, 8) - 1);
        Some(pause.min(Duration::from_secs(60)))
    }
}

impl RequestError {
    pub fn transient(cause: String, retry: Retry) -> Self {
        Self::Transient { cause, retry }
    }

    /// An error that came in place of a part of the reply.
    pub fn in_reply(event: &Value) -> Self {
        let cause = format!("the server broke off: {}", error_text(event));
        overflow(&event.to_string(), &cause).unwrap_or(Self::transient(cause, Retry::Backoff))
    }
}

/// A response that is no event stream. async-openai would lose its status and headers, and read a
/// plain 200 as an empty stream.
#[derive(Debug)]
pub struct Unstreamed {
    pub status: u16,
    retry_after: Option<Duration>,
    pub body: String,
}

impl Unstreamed {
    /// Stops reading once it is past the limit.
    pub async fn read(mut response: reqwest::Response) -> reqwest::Result<Self> {
        let mut body = Vec::new();
        while body.len() <= MAX_REPLY_BYTES
            && let Some(part) = response.chunk().await?
        {
            body.extend(part);
        }
        let body = String::from_utf8_lossy(&body).into_owned();
        Ok(Self {
            status: response.status().as_u16(),
            retry_after: retry_after(response.headers()).or_else(|| retry_delay(&body)),
            body,
        })
    }

    /// For one that is no success.
    pub fn to_error(&self) -> RequestError {
        let cause = self.to_string();
        if matches!(self.status, 400 | 413 | 422 | 500)
            && let Some(error) = overflow(&self.body, &cause)
        {
            return error;
        }
        let retry = |otherwise| self.retry_after.map_or(otherwise, Retry::After);
        match self.status {
            401 => RequestError::Refused(cause),
            403 => RequestError::Forbidden(cause),
            400 | 422 => RequestError::BadRequest(cause),
            404 if names_the_responses_api(&cause) => RequestError::BadRequest(cause),
            404 => {
                RequestError::Lasting(format!("{cause}; check the model's name and llm.base_url"))
            }
            413 => RequestError::TooLong {
                cause,
                window: None,
            },
            429 if self.body.contains("insufficient_quota") => RequestError::Lasting(cause),
            429 => RequestError::transient(cause, retry(Retry::LongBackoff)),
            408 | 409 | 500.. => RequestError::transient(cause, retry(Retry::Backoff)),
            _ => RequestError::Lasting(cause),
        }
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

pub fn names_the_responses_api(complaint: &str) -> bool {
    regex!(r"(?i)/responses\b|responses (api|endpoint)|not a chat model").is_match(complaint)
}

fn overflow(body: &str, cause: &str) -> Option<RequestError> {
    let says_so = regex!(
        r"(?ix) context.(length|window|size) | too\ many\ tokens | (prompt|input)\ is\ too\ long
        | maximum\ model\ length | input\ token\ count.*exceeds"
    );
    if !says_so.is_match(body) {
        return None;
    }
    let window = regex!(
        r#"(?ix) (?: "n_ctx": | context\ length\ is | model\ length\ of | context\ size\ \( | tokens\ >
        | tokens\ allowed\ \( ) \s* (\d+)"#
    );
    Some(RequestError::TooLong {
        cause: format!("{TOO_SMALL} ({cause}); raise it on the server"),
        window: window.captures(body).and_then(|it| it[1].parse().ok()),
    })
}

fn error_text(body: &Value) -> String {
    // Gemini may wrap it in a list.
    let body = body.get(0).unwrap_or(body);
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

/// Gemini names the pause in the error's details.
fn retry_delay(body: &str) -> Option<Duration> {
    let found = regex!(r#""retryDelay"\s*:\s*"([\d.]+)s""#).captures(body)?;
    Duration::try_from_secs_f64(found[1].parse().ok()?).ok()
}

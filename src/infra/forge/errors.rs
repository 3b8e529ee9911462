//! How a request to a forge can fail, and what its answer says of that.

use std::time::Duration;

use anyhow::Result;
use http::HeaderMap;
use serde_json::Value;

use super::delivery::header;
use crate::domain::text::escape::one_line;

/// The forge answered, and said no. Nothing was done.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refused {
    pub status: u16,
    pub(super) message: String,
}

/// A fault that may pass. A write that met it may have been done all the same.
#[derive(Debug, thiserror::Error)]
#[error("{cause}; {advice}")]
pub struct Unavailable {
    pub(super) cause: String,
    pub(super) advice: String,
    /// How long a rate limit lasts. It turns a request away before anything is done.
    pub limited_for: Option<Duration>,
}

impl Unavailable {
    pub(super) fn new(cause: String) -> Self {
        Self {
            cause,
            advice: "try again".to_owned(),
            limited_for: None,
        }
    }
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

/// What an error's body says, in any forge's shape.
pub fn error_message(body: &[u8]) -> String {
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
pub fn pause_asked(status: u16, headers: &HeaderMap, message: &str) -> Option<Duration> {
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

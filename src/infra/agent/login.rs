//! Tells whether an agent could not log in. Agents print the code that they read, so the words count
//! only in an error of the agent's own, or at the end of a run that failed.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use regex::{Regex, regex};
use serde_json::Value;

use crate::domain::text::escape::without_colour;
use crate::infra::config::AgentSpec;

/// No error is longer, so the rest of such a line is not kept.
const MAX_LINE_BYTES: usize = 64 << 10;
/// How near the end a plain line has to stand.
const LAST_LINES: usize = 20;

pub struct Login {
    words: Regex,
    error_line: Option<Regex>,
    open_line: Vec<u8>,
    /// From an error of its own, with no work since.
    said: Option<(String, Instant)>,
    /// From a plain line, with the number of lines since.
    printed: Option<(String, usize)>,
}

impl Login {
    pub fn new(spec: &AgentSpec) -> Result<Self> {
        let error_line = spec.error_line.as_deref().map(Regex::new).transpose();
        Ok(Self {
            words: Regex::new(&spec.login_failure)
                .context("an agent's login_failure is no regular expression")?,
            error_line: error_line.context("an agent's error_line is no regular expression")?,
            open_line: Vec::new(),
            said: None,
            printed: None,
        })
    }

    pub fn take(&mut self, chunk: &[u8]) {
        for part in chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.open_line.len() < MAX_LINE_BYTES {
                self.open_line.extend(part);
            }
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let bytes = std::mem::take(&mut self.open_line);
        let line = without_colour(&String::from_utf8_lossy(&bytes)).into_owned();
        let words = self.words.find(&line).map(|it| it.as_str().to_owned());
        self.printed.take_if(|(_, since)| {
            *since += 1;
            *since > LAST_LINES
        });
        let is_an_error = if line.starts_with('{') {
            let event: Value = serde_json::from_str(&line).unwrap_or_default();
            if is_work(&event) {
                self.said = None;
            }
            is_error(&event)
        } else {
            if let Some(words) = &words {
                self.printed = Some((words.clone(), 0));
            }
            let pattern = self.error_line.as_ref();
            pattern.is_some_and(|pattern| pattern.is_match(&line))
        };
        if is_an_error && let Some(words) = words {
            self.said.get_or_insert((words, Instant::now()));
        }
    }

    pub fn has_failed_for(&self, time: Duration) -> bool {
        let said = self.said.as_ref();
        said.is_some_and(|(_, when)| when.elapsed() >= time)
    }

    /// Its words, once it has ended.
    pub fn failure(&mut self, ended_badly: bool) -> Option<String> {
        self.end_line();
        if let Some((words, _)) = self.said.take() {
            return Some(words);
        }
        if !ended_badly {
            return None;
        }
        self.printed.take().map(|(words, _)| words)
    }
}

fn is_error(event: &Value) -> bool {
    let kind = event["type"].as_str().unwrap_or_default();
    regex!(r"^error$|\.failed$").is_match(kind)
        || event["is_error"] == true
        || !event["error"].is_null()
        || event["item"]["type"] == "error"
}

/// An error may have been a mere retry.
fn is_work(event: &Value) -> bool {
    !is_error(event) && (event["item"].is_object() || event["message"].is_object())
}

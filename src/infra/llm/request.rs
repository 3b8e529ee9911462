//! What a model is asked, where, and how the asking can fail.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Message {
    pub role: &'static str,
    pub content: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Main,
    /// Docstrings and formatting.
    Weak,
    /// Reflection.
    Reasoning,
}

pub struct Request<'a> {
    pub(super) role: Role,
    pub(super) messages: &'a [Message],
    pub(super) attempt: usize,
    pub(super) fresh: bool,
    /// How many of the role's models have had their turn.
    pub(super) passed_over: usize,
}

impl<'a> Request<'a> {
    /// The messages have their secrets masked already. `attempt` counts from 0, and `fresh` says
    /// that the user wants another answer than the cached one.
    pub fn new(role: Role, messages: &'a [Message], attempt: usize, fresh: bool) -> Self {
        Self {
            role,
            messages,
            attempt,
            fresh,
            passed_over: 0,
        }
    }

    /// Leaves out the role's first models, and begins with a fallback.
    pub fn passing_over(self, passed_over: usize) -> Self {
        Self {
            passed_over,
            ..self
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.messages
            .iter()
            .map(|message| message.content.len())
            .sum()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub model: String,
    pub base_url: String,
    /// The variable that holds the key, if this endpoint gets one.
    pub key_variable: Option<String>,
    /// For `llm.command`, whose words then stand in `base_url`.
    pub is_program: bool,
}

impl Endpoint {
    pub fn program(name: String, command: &[String]) -> Self {
        Self {
            model: name,
            base_url: command.join(" "),
            key_variable: None,
            is_program: true,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Failure {
    KeyRefused(String),
    /// Every further request would fail the same way.
    Fatal(String),
    /// The token cap has been reached.
    Spent(String),
    /// A fault of the server or the network, which may pass.
    Unavailable(String),
    /// The prompt does not fit. The model takes no more tokens than `window`.
    TooLong {
        cause: String,
        window: u64,
    },
    Failed(String),
}

impl Failure {
    pub fn message(&self) -> &str {
        match self {
            Self::KeyRefused(message)
            | Self::Fatal(message)
            | Self::Spent(message)
            | Self::Unavailable(message)
            | Self::TooLong { cause: message, .. }
            | Self::Failed(message) => message,
        }
    }

    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::KeyRefused(_) | Self::Fatal(_))
    }

    /// Whether no other request is worth sending.
    pub fn stops_all(&self) -> bool {
        self.is_fatal() || matches!(self, Self::Spent(_))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.message())
    }
}

//! What has come of a reply, and whether it is a whole answer to the whole prompt.

use itertools::Itertools;

use super::errors::{RequestError, Retry, TOO_SMALL};
use super::limit::{MAX_REPLY_BYTES, TOO_LARGE};
use crate::domain::llm::reply::Reply;
use crate::domain::text::clip;
use crate::domain::text::escape::one_line;
use crate::infra::llm::request::Request;

#[derive(Default)]
pub struct Received {
    pub reply: Reply,
    /// The model's words, if it will not do the task.
    pub refusal: String,
    pub finish: Option<String>,
    pub counted: Option<Counted>,
}

/// In tokens, as the server gives them.
#[derive(Clone, Copy)]
pub struct Counted {
    pub prompt: u64,
    /// The prompt, with any part that was cached.
    pub read: u64,
    pub completion: u64,
    /// A part of `completion`.
    pub thinking: u64,
}

impl Received {
    pub fn bytes(&self) -> usize {
        self.reply.content.len() + self.reply.reasoning.len() + self.refusal.len()
    }

    pub fn has_thought(&self) -> bool {
        self.counted.is_some_and(|counted| counted.thinking > 0)
            || !self.reply.parts().thinking.is_empty()
    }

    pub fn check_size(&self, request: &Request) -> Result<(), RequestError> {
        if self.bytes() > MAX_REPLY_BYTES {
            return Err(RequestError::Lasting(TOO_LARGE.into()));
        }
        let most = 3000 + 4 * request.bytes();
        if self.reply.content.len() > most && self.reply.parts().answer.len() > most {
            return Err(RequestError::Lasting(
                "the reply ran on far longer than the task needs, and was stopped".into(),
            ));
        }
        Ok(())
    }

    /// Only a reason that is known to mean "done" makes a reply whole. `room` was its limit.
    pub fn check_whole(&self, request: &Request, room: u64) -> Result<(), RequestError> {
        self.check_prompt(request)?;
        let Some(reason) = &self.finish else {
            let cause = "the stream ended before the reply was finished";
            return Err(RequestError::transient(cause.into(), Retry::Backoff));
        };
        if !self.refusal.is_empty() {
            let words = clip(&one_line(&self.refusal), 200);
            return Err(RequestError::Lasting(format!("the model refused: {words}")));
        }
        let is_empty = self.reply.parts().answer.trim().is_empty();
        let early = format!("the server ended the reply early ({})", clip(reason, 40));
        Err(match reason.to_lowercase().as_str() {
            "stop" | "stop_sequence" | "end_turn" | "eos" | "eos_token" | "complete"
            | "completed" => {
                if !is_empty {
                    return Ok(());
                }
                RequestError::transient("the reply is empty".into(), Retry::Once)
            }
            "length" | "max_tokens" | "max_output_tokens" => self.cut_off(is_empty, room),
            "model_length" | "model_context_window_exceeded" => RequestError::TooLong {
                cause: format!("{TOO_SMALL}: {early}"),
                window: None,
            },
            "content_filter" | "safety" | "refusal" | "tool_calls" | "function_call" => {
                RequestError::Lasting(early)
            }
            _ => RequestError::transient(early, Retry::Backoff),
        })
    }

    fn cut_off(&self, is_empty: bool, room: u64) -> RequestError {
        // A local server gives the same reason when its window is full.
        if let Some(counted) = self.counted
            && counted.completion < room / 2
            && counted.read >= 1000
        {
            let window = counted.read.saturating_add(counted.completion);
            return RequestError::TooLong {
                cause: format!(
                    "{TOO_SMALL}: the reply was cut off at {window} tokens in all; raise it on the \
                     server"
                ),
                window: Some(window),
            };
        }
        let cause = format!("the reply was cut off at the length limit ({room} tokens");
        let or_the_cap = "or what llm.max_total_tokens leaves";
        if is_empty || self.has_thought() {
            return RequestError::StillThinking(format!(
                "{cause}: llm.max_output_tokens and llm.max_thinking_tokens, {or_the_cap}); raise \
                 that, or lower llm.reasoning_effort"
            ));
        }
        RequestError::Lasting(format!("{cause}: llm.max_output_tokens, {or_the_cap})"))
    }

    /// Some servers drop a part of a long prompt without a word, and only their count shows it.
    fn check_prompt(&self, request: &Request) -> Result<(), RequestError> {
        let Some(Counted { read, .. }) = self.counted else {
            return Ok(());
        };
        // A run of blanks or dashes is about one token, however long.
        let mut characters = 0;
        for message in request.messages {
            characters += message.content.chars().dedup().count() as u64;
        }
        if !was_cut(characters, read) {
            return Ok(());
        }
        Err(RequestError::TooLong {
            cause: format!(
                "{TOO_SMALL}: the server read {read} tokens of a prompt of about {}; raise its \
                 context length (OLLAMA_CONTEXT_LENGTH or num_ctx in Ollama)",
                (characters / 3).max(read + read / 10)
            ),
            window: Some(read),
        })
    }
}

/// A token holds two to five characters. A count that is a usual window, or half of one, needs less
/// proof than any other. One that is smaller than any window is no count.
fn was_cut(characters: u64, read: u64) -> bool {
    if read < 248 {
        return false;
    }
    let is_a_window = (11..21).any(|power| read.abs_diff(1 << power) <= 4);
    let is_round = read.saturating_add(8) % 256 <= 16;
    let most_in_a_token = if is_a_window {
        2.0
    } else if is_round {
        5.0
    } else {
        6.0
    };
    characters as f64 > read as f64 * most_in_a_token
}

//! What an endpoint has shown of itself: the parameters that it rejects, and whether it thinks.

use regex::regex;

use super::errors::names_the_responses_api;
use crate::infra::config::{self, Api};

/// No model has a lower limit on its reply, so a smaller number in a complaint is something else.
const LOWEST_LIMIT: u64 = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quirks {
    pub no_temperature: bool,
    pub wants_max_completion_tokens: bool,
    pub no_stream_options: bool,
    pub no_stream: bool,
    pub no_system_role: bool,
    pub no_effort: bool,
    pub wants_responses: bool,
    pub thinks: bool,
    /// The most tokens that it lets a request ask for.
    output_limit: Option<u64>,
    /// Known for a server that wants the prompt and the limit on the reply to fit in it together.
    window: Option<u64>,
}

impl Quirks {
    pub fn at_first(settings: &config::Llm) -> Self {
        let effort = settings.reasoning_effort.as_deref();
        Self {
            wants_responses: settings.api == Api::Responses,
            thinks: effort.is_some_and(|effort| effort != "none"),
            ..Self::default()
        }
    }

    /// The limit to set on a reply. Thinking counts against it.
    pub fn room(&self, settings: &config::Llm, prompt_tokens: u64) -> u64 {
        let mut room = settings.max_output_tokens;
        if self.thinks {
            room = room.saturating_add(settings.max_thinking_tokens);
        }
        if let Some(window) = self.window {
            room = room.min(window.saturating_sub(prompt_tokens).max(LOWEST_LIMIT));
        }
        room.min(self.output_limit.unwrap_or(u64::MAX))
    }

    /// Whether a complaint names something that can be sent another way. `room` was asked for.
    pub fn learn(&mut self, complaint: &str, room: u64, settings: &config::Llm) -> bool {
        let before = *self;
        if names_the_responses_api(complaint) && settings.api == Api::Auto && !self.wants_responses
        {
            self.wants_responses = true;
            return true;
        }
        self.no_temperature |= complaint.contains("temperature");
        self.no_stream_options |= complaint.contains("stream_options");
        self.no_stream |= regex!(r"(?i)\bstream(ing)?\b").is_match(complaint);
        self.no_system_role |=
            regex!(r"(?i)system.{0,2} (role|message)|role.*'system'|developer instruction")
                .is_match(complaint);
        // An effort that the model does not know is the user's to correct.
        self.no_effort |= settings.reasoning_effort.is_some()
            && regex!(r"reasoning.effort|support thinking").is_match(complaint)
            && !regex!(r"(?i)value|must be|one of").is_match(complaint);
        if regex!(r"max_(completion_|output_)?tokens|maxOutputTokens").is_match(complaint) {
            match limit_named(complaint, room) {
                Some(limit) => self.output_limit = Some(limit),
                None => self.wants_max_completion_tokens = true,
            }
        }
        *self != before
    }

    /// Whether a prompt that was called too long would fit beside a lower limit on the reply.
    pub fn learn_window(&mut self, window: u64, prompt_tokens: u64, room: u64) -> bool {
        let left = window.saturating_sub(prompt_tokens);
        if self.window == Some(window) || !(LOWEST_LIMIT..room).contains(&left) {
            return false;
        }
        self.window = Some(window);
        true
    }
}

/// The largest number in a complaint that is less than what was asked for.
fn limit_named(complaint: &str, asked: u64) -> Option<u64> {
    let mut limit = None;
    for found in regex!(r"(status |-)?\b(\d+)\b( \(exclusive\))?").captures_iter(complaint) {
        if found.get(1).is_none()
            && let Ok(number) = found[2].parse::<u64>()
            && (LOWEST_LIMIT..asked).contains(&number)
        {
            limit = limit.max(Some(number - u64::from(found.get(3).is_some())));
        }
    }
    limit
}

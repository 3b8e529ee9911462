//! The Chat Completions API, read leniently, since each server bends the format its own way.

use serde_json::{Value, json};

use super::Call;
use super::errors::RequestError;
use super::received::{Counted, Received};

pub fn body(call: &Call, room: u64) -> Value {
    let quirks = &call.quirks;
    let mut body = json!({"messages": call.messages()});
    if quirks.wants_max_completion_tokens {
        body["max_completion_tokens"] = room.into();
    } else {
        body["max_tokens"] = room.into();
    }
    if let Some(effort) = call.effort() {
        body["reasoning_effort"] = effort.into();
    }
    if !quirks.no_stream_options && !quirks.no_stream {
        body["stream_options"] = json!({"include_usage": true});
    }
    body
}

/// Takes in one chunk, or a whole reply. Every field may be missing or null.
pub fn take(received: &mut Received, chunk: &Value) -> Result<(), RequestError> {
    if !chunk["error"].is_null() || chunk["object"] == "error" {
        return Err(RequestError::in_reply(chunk));
    }
    let choice = &chunk["choices"][0];
    let delta = if choice["delta"].is_object() {
        &choice["delta"]
    } else {
        &choice["message"]
    };
    let reply = &mut received.reply;
    reply.content += &text(&delta["content"], "text");
    reply.reasoning += &text(&delta["content"], "thinking");
    let reasoning = delta["reasoning_content"].as_str();
    reply.reasoning += reasoning
        .or(delta["reasoning"].as_str())
        .unwrap_or_default();
    received.refusal += delta["refusal"].as_str().unwrap_or_default();
    if let Some(reason) = choice["finish_reason"].as_str()
        && !reason.is_empty()
    {
        received.finish = Some(reason.to_owned());
    }
    received.counted = counted(&chunk["usage"]).or(received.counted);
    Ok(())
}

/// The parts of one kind. Content is a text, or with Mistral a list of typed parts.
fn text(content: &Value, kind: &str) -> String {
    let mut all = String::new();
    if kind == "text" {
        all += content.as_str().unwrap_or_default();
    }
    for part in content.as_array().into_iter().flatten() {
        all += &text(&part[kind], "text");
    }
    all
}

fn counted(usage: &Value) -> Option<Counted> {
    let prompt = usage["prompt_tokens"].as_u64()?;
    let completion = usage["completion_tokens"].as_u64()?;
    // Gemini's thinking shows only in the total.
    let total = usage["total_tokens"].as_u64().unwrap_or(0);
    let unlisted = total.saturating_sub(prompt.saturating_add(completion));
    let reasoning = &usage["completion_tokens_details"]["reasoning_tokens"];
    let cached = usage["prompt_tokens_details"]["cached_tokens"].as_u64();
    Some(Counted {
        prompt,
        // Some leave what they had cached out of the prompt's count.
        read: prompt.saturating_add(cached.filter(|cached| *cached > prompt).unwrap_or(0)),
        completion: completion + unlisted,
        thinking: reasoning.as_u64().unwrap_or(0).max(unlisted),
    })
}

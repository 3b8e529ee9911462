//! The Responses API, which is the only one that some models have.

use serde_json::{Value, json};

use super::Call;
use super::errors::RequestError;
use super::received::{Counted, Received};

pub fn body(call: &Call, room: u64) -> Value {
    // Unless it is told not to, the provider keeps the prompt and the reply.
    let mut body = json!({"input": call.messages(), "max_output_tokens": room, "store": false});
    if let Some(effort) = call.effort() {
        body["reasoning"] = json!({"effort": effort});
    }
    body
}

/// Takes in one event, or a whole response.
pub fn take(received: &mut Received, event: &Value) -> Result<(), RequestError> {
    let delta = event["delta"].as_str().unwrap_or_default();
    match event["type"].as_str() {
        Some("response.output_text.delta") => received.reply.content += delta,
        Some("response.reasoning_text.delta" | "response.reasoning_summary_text.delta") => {
            received.reply.reasoning += delta
        }
        Some("response.completed" | "response.incomplete" | "response.failed") => {
            return take_whole(received, &event["response"]);
        }
        Some("error") => return Err(RequestError::in_reply(event)),
        Some(_) => {}
        None => return take_whole(received, event),
    }
    Ok(())
}

fn take_whole(received: &mut Received, response: &Value) -> Result<(), RequestError> {
    if !response["error"].is_null() {
        return Err(RequestError::in_reply(response));
    }
    let mut content = String::new();
    for item in response["output"].as_array().into_iter().flatten() {
        for part in item["content"].as_array().into_iter().flatten() {
            if part["type"] == "output_text" {
                content += part["text"].as_str().unwrap_or_default();
            }
            received.refusal += part["refusal"].as_str().unwrap_or_default();
        }
    }
    if !content.is_empty() {
        received.reply.content = content;
    }
    let reason = response["incomplete_details"]["reason"].as_str();
    received.finish = reason.or(response["status"].as_str()).map(String::from);
    let usage = &response["usage"];
    if let Some(prompt) = usage["input_tokens"].as_u64() {
        let thinking = &usage["output_tokens_details"]["reasoning_tokens"];
        received.counted = Some(Counted {
            prompt,
            read: prompt,
            completion: usage["output_tokens"].as_u64().unwrap_or(0),
            thinking: thinking.as_u64().unwrap_or(0),
        });
    }
    Ok(())
}

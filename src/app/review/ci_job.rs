//! Responds to the event that started a GitHub Actions job.

use anyhow::{Context, Result};
use serde_json::Value;

use super::event_forge;
use super::respond::{Fault, Job, Responder};
use crate::app::events::Events;
use crate::infra::config;
use crate::infra::forge::hook;

/// Returns why nothing was done, if that is no failure.
pub async fn respond(
    responder: &Responder,
    event: &str,
    payload: &Value,
    events: &Events,
) -> Result<Option<String>> {
    let Some(trigger) = hook::read(event, payload) else {
        return Ok(Some(format!("This {event} event asks nothing of fixdeck.")));
    };
    let excuse = hook::stranger(event, payload).map(|stranger| {
        format!(
            "Nothing was done: on a pull request from {stranger}, GitHub gives this job no secrets, \
             and may give it a read-only token. A collaborator can comment /review on it instead."
        )
    });
    if excuse.is_some() && lacks_the_model(responder)? {
        return Ok(excuse);
    }
    let forge = event_forge::for_ci_job(&responder.run_options, &trigger.repo)?;
    let mut job = Job::default();
    match responder.respond(forge, &trigger, &mut job, events).await {
        Ok(()) => Ok(None),
        Err(failed) if failed.fault == Fault::Denied && job.done.is_empty() && excuse.is_some() => {
            Ok(excuse)
        }
        Err(failed) => Err(failed).with_context(|| format!("{}#{}", trigger.repo, trigger.number)),
    }
}

/// A model on the runner's own network may need no key, so that one is tried.
fn lacks_the_model(responder: &Responder) -> Result<bool> {
    let (config, _) = config::load_with(&Default::default(), &responder.run_options.overrides)?;
    let llm = &config.llm;
    let needs_a_key = llm.command.is_empty() && llm.base_url.starts_with("https:");
    Ok(needs_a_key && config::variable_value(&llm.api_key_env).is_none())
}

//! What a forge's event asks of us.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::review::command::{PipelineRequest, Selected};
use crate::infra::config::ForgeKind;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trigger {
    pub repo: String,
    pub number: u64,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// Opened, reopened, or marked ready.
    Opened {
        draft: bool,
    },
    Pushed {
        draft: bool,
    },
    Comment(Comment),
    /// A review was left. Its comments on lines have to be fetched.
    Reviewed {
        author: String,
        body: String,
    },
}

/// A comment that holds one of our commands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub body: String,
    pub author: String,
    pub author_id: u64,
    /// Whether the event says that its author is a collaborator.
    pub vouched: bool,
    /// Its answer names it, so that it is answered once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<u64>,
    /// For a comment on some lines: its thread, and those lines.
    pub thread: Option<String>,
    pub selected: Option<Selected>,
}

/// `None` for an event that asks nothing.
pub fn read(event: &str, payload: &Value) -> Option<Trigger> {
    let trigger = ForgeKind::ALL
        .into_iter()
        .find_map(|kind| kind.api().read_event(event, payload))?;
    if let Cause::Comment(comment) = &trigger.cause
        && PipelineRequest::parse(&comment.body).is_none()
    {
        return None;
    }
    Some(trigger)
}

/// Whether an event says that it is not from a forge's public site, where its token must not go.
pub fn is_self_hosted(payload: &Value) -> bool {
    let page = payload["repository"]["html_url"]
        .as_str()
        .or(payload["project"]["web_url"].as_str())
        .unwrap_or_default();
    !ForgeKind::ALL
        .into_iter()
        .filter_map(|kind| kind.facts().public_site)
        .any(|site| page.starts_with(site))
}

/// Whose pull request a GitHub Actions job is about, if the job gets no secrets for that reason.
pub fn stranger(event: &str, payload: &Value) -> Option<&'static str> {
    if !event.starts_with("pull_request") || event == "pull_request_target" {
        return None;
    }
    let pull = &payload["pull_request"];
    if payload["sender"]["login"] == "dependabot[bot]" || pull["user"]["login"] == "dependabot[bot]"
    {
        return Some("Dependabot");
    }
    let [head, base] = ["head", "base"].map(|side| &pull[side]["repo"]["full_name"]);
    if head != base {
        return Some("a fork");
    }
    None
}

pub(super) fn selected(path: &Value, first: &Value, last: &Value) -> Option<Selected> {
    let last = last.as_u64()? as usize;
    let first = first.as_u64().map_or(last, |first| first as usize);
    Some(Selected {
        path: path.as_str()?.to_owned(),
        lines: first.min(last).max(1)..=last.max(1),
    })
}

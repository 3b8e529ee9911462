//! What a forge's event asks of us. GitHub's and Gitea's payloads have one shape, and GitLab's another.

use regex::regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::review::command::{PipelineRequest, Selected};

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
}

/// A comment that holds one of our commands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub body: String,
    pub author: String,
    pub author_id: u64,
    /// Whether the event says that its author is a collaborator.
    pub vouched: bool,
    /// For a comment on some lines: its thread, and those lines.
    pub thread: Option<String>,
    pub selected: Option<Selected>,
}

/// `None` for an event that asks nothing.
pub fn read(event: &str, payload: &Value) -> Option<Trigger> {
    let trigger = if payload["object_kind"].is_string() {
        gitlab(payload)
    } else {
        github(event, payload)
    }?;
    match &trigger.cause {
        Cause::Comment(comment) => PipelineRequest::parse(&comment.body).map(|_| trigger),
        _ => Some(trigger),
    }
}

/// Whether an event says that it is not from github.com or gitlab.com, where its token must not go.
pub fn is_self_hosted(payload: &Value) -> bool {
    let page = payload["repository"]["html_url"]
        .as_str()
        .or(payload["project"]["web_url"].as_str());
    !page.is_some_and(|page| {
        page.starts_with("https://github.com/") || page.starts_with("https://gitlab.com/")
    })
}

fn selected(path: &Value, first: &Value, last: &Value) -> Option<Selected> {
    let last = last.as_u64()? as usize;
    let first = first.as_u64().map_or(last, |first| first as usize);
    Some(Selected {
        path: path.as_str()?.to_owned(),
        lines: first.min(last).max(1)..=last.max(1),
    })
}

fn github(event: &str, payload: &Value) -> Option<Trigger> {
    let (pull, issue, comment) = (
        &payload["pull_request"],
        &payload["issue"],
        &payload["comment"],
    );
    let is_wip = |title: &Value| {
        title
            .as_str()
            .is_some_and(|title| regex!(r"(?i)^(WIP:|\[WIP\])").is_match(title))
    };
    let draft = pull["draft"]
        .as_bool()
        .unwrap_or_else(|| is_wip(&pull["title"]));
    let cause = match (
        event.trim_end_matches("_target"),
        payload["action"].as_str()?,
    ) {
        ("pull_request", "opened" | "reopened" | "ready_for_review") => Cause::Opened { draft },
        // On Gitea a draft becomes ready when its title changes.
        ("pull_request", "edited")
            if is_wip(&payload["changes"]["title"]["from"]) && !is_wip(&pull["title"]) =>
        {
            Cause::Opened { draft }
        }
        ("pull_request", "synchronize" | "synchronized") => Cause::Pushed { draft },
        ("issue_comment" | "pull_request_comment" | "pull_request_review_comment", "created")
            if (pull.is_object() || issue["pull_request"].is_object())
                && comment["user"]["type"] != "Bot" =>
        {
            let thread = comment["in_reply_to_id"]
                .as_u64()
                .or(comment["id"].as_u64());
            Cause::Comment(Comment {
                body: comment["body"].as_str()?.to_owned(),
                author: comment["user"]["login"].as_str()?.to_owned(),
                author_id: 0,
                vouched: matches!(
                    comment["author_association"].as_str(),
                    Some("OWNER" | "COLLABORATOR")
                ),
                thread: thread
                    .filter(|_| event == "pull_request_review_comment")
                    .map(|id| id.to_string()),
                selected: selected(&comment["path"], &comment["start_line"], &comment["line"])
                    .filter(|_| comment["side"] != "LEFT"),
            })
        }
        _ => return None,
    };
    Some(Trigger {
        repo: payload["repository"]["full_name"].as_str()?.to_owned(),
        number: [&pull["number"], &issue["number"], &payload["number"]]
            .into_iter()
            .find_map(Value::as_u64)?,
        cause,
    })
}

fn gitlab(payload: &Value) -> Option<Trigger> {
    let object = &payload["object_attributes"];
    let draft = object["draft"] == true || object["work_in_progress"] == true;
    let (number, cause) = match (payload["object_kind"].as_str()?, object["action"].as_str()) {
        ("merge_request", Some("open" | "reopen")) => (object, Cause::Opened { draft }),
        ("merge_request", Some("update"))
            if payload["changes"]["draft"]["previous"] == true && !draft =>
        {
            (object, Cause::Opened { draft })
        }
        ("merge_request", Some("update")) if object["oldrev"].is_string() => {
            (object, Cause::Pushed { draft })
        }
        ("note", None | Some("create")) if object["noteable_type"] == "MergeRequest" => {
            let position = &object["position"];
            let comment = Comment {
                body: object["note"].as_str()?.to_owned(),
                author: payload["user"]["username"].as_str()?.to_owned(),
                author_id: payload["user"]["id"]
                    .as_u64()
                    .or(object["author_id"].as_u64())?,
                vouched: false,
                thread: object["discussion_id"]
                    .as_str()
                    .filter(|_| position.is_object())
                    .map(String::from),
                selected: selected(
                    &position["new_path"],
                    &position["line_range"]["start"]["new_line"],
                    &position["new_line"],
                ),
            };
            (&payload["merge_request"], Cause::Comment(comment))
        }
        _ => return None,
    };
    Some(Trigger {
        repo: payload["project"]["path_with_namespace"]
            .as_str()?
            .to_owned(),
        number: number["iid"].as_u64()?,
        cause,
    })
}

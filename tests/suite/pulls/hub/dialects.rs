//! The routes and the rules that only one of the two forges has.

use serde_json::{Value, json};

use super::{Answer, State};
use crate::support::{list, text};

impl State {
    pub(super) fn github(
        &mut self,
        method: &str,
        parts: &[&str],
        body: &Value,
        decoded: &dyn Fn(&str) -> String,
    ) -> Option<Answer> {
        let invalid = |words: &str| {
            Some((
                422,
                json!({"message": "Unprocessable Entity", "errors": [words]}),
            ))
        };
        Some(match (method, parts) {
            ("GET", ["pulls", "1", "files"]) => {
                let file = |(path, old, fate, patch): (String, String, &str, Option<String>)| json!({"filename": path, "previous_filename": (fate == "renamed").then_some(old), "status": fate, "changes": u8::from(patch.is_some()), "patch": patch});
                (
                    200,
                    self.files().into_iter().take(3_000).map(file).collect(),
                )
            }
            ("PATCH", ["pulls", "1"]) => {
                self.title = text(&body["title"]).into();
                self.body = text(&body["body"]).into();
                (200, self.pull())
            }
            ("GET", ["pulls", "1", "reviews"]) => (200, json!(self.reviews)),
            ("GET", ["pulls", "1", "comments"]) => (200, json!(self.inline)),
            ("POST", ["pulls", "1", "reviews"]) => {
                if !["COMMENT", "APPROVE", "REQUEST_CHANGES"].contains(&text(&body["event"]))
                    || text(&body["body"]).is_empty()
                    || body["commit_id"] != self.pull()["head"]["sha"]
                {
                    return invalid("a comment review needs a body and the head commit");
                }
                for comment in list(&body["comments"]) {
                    if comment["side"] == "LEFT" && self.removes(&comment["path"], &comment["line"])
                    {
                        continue;
                    }
                    let Some((hunk, _)) = self
                        .shown(&comment["path"], &comment["line"])
                        .filter(|_| comment["side"] == "RIGHT")
                    else {
                        return invalid("line must be part of the diff");
                    };
                    let starts_well = comment["start_line"].as_u64() < comment["line"].as_u64()
                        && comment["start_side"] == "RIGHT"
                        && self
                            .shown(&comment["path"], &comment["start_line"])
                            .is_some_and(|(own, _)| own == hunk);
                    if comment.get("start_line").is_some() && !starts_well {
                        return invalid("start_line must be part of the same hunk as the line");
                    }
                }
                let comments: Vec<Value> = list(&body["comments"])
                    .iter()
                    .map(|comment| self.made(comment.clone()))
                    .collect();
                self.inline.extend(comments);
                let made = self.made(body.clone());
                (200, self.reviews.push_mut(made).clone())
            }
            ("POST", ["issues", "1", "labels"])
                if list(&body["labels"])
                    .iter()
                    .any(|name| text(name).chars().count() > 50) =>
            {
                return invalid("name is too long");
            }
            ("POST", ["issues", "1", "labels"]) => {
                self.labels.extend(
                    list(&body["labels"])
                        .iter()
                        .map(|name| text(name).to_owned()),
                );
                (200, json!([]))
            }
            ("DELETE", ["issues", "1", "labels", name]) => {
                self.labels.retain(|known| *known != decoded(name));
                (200, json!([]))
            }
            ("GET", ["collaborators", login, "permission"]) => (
                200,
                json!({"permission": if *login == "maintainer" { "write" } else { "read" }}),
            ),
            _ => return None,
        })
    }

    pub(super) fn gitlab(&mut self, method: &str, parts: &[&str], body: &Value) -> Option<Answer> {
        Some(match (method, parts) {
            ("GET", ["merge_requests", "1", "diffs"]) => {
                let file = |(path, old, fate, patch): (String, String, &str, Option<String>)| {
                    let binary = if fate == "renamed" {
                        ""
                    } else {
                        "Binary files differ\n"
                    };
                    json!({"new_path": path, "old_path": old, "new_file": fate == "added", "deleted_file": fate == "removed", "diff": patch.unwrap_or(binary.into())})
                };
                (
                    200,
                    self.files().into_iter().take(3_000).map(file).collect(),
                )
            }
            ("POST", ["merge_requests"])
                if self
                    .opened
                    .iter()
                    .any(|open| open["source_branch"] == body["source_branch"]) =>
            {
                (
                    409,
                    json!({"message": ["Another open merge request already exists for this source branch: !2"]}),
                )
            }
            ("POST", ["merge_requests"]) => {
                self.git(&[
                    "rev-parse",
                    text(&body["source_branch"]),
                    text(&body["target_branch"]),
                ])?;
                let mut made = body.clone();
                made["iid"] = json!(2);
                made["web_url"] = json!(self.link().replace("requests/1", "requests/2"));
                made["state"] = json!("opened");
                (201, self.opened.push_mut(made).clone())
            }
            ("GET", ["merge_requests", "2"]) => (200, self.opened.first()?.clone()),
            ("PUT", ["merge_requests", "2"]) => {
                for (key, value) in body.as_object()?.iter() {
                    self.opened[0][key] = value.clone();
                }
                (200, self.opened[0].clone())
            }
            ("PUT", ["merge_requests", "1"]) => {
                let names = |key: &str| {
                    body[key]
                        .as_str()
                        .into_iter()
                        .flat_map(|names| names.split(','))
                        .map(String::from)
                        .collect::<Vec<_>>()
                };
                self.labels
                    .retain(|known| !names("remove_labels").contains(known));
                self.labels.extend(names("add_labels"));
                if body.get("title").is_some() {
                    self.title = text(&body["title"]).into();
                    self.body = text(&body["description"]).into();
                }
                (200, self.pull())
            }
            ("POST", ["merge_requests", "1", "discussions"]) => {
                let place = &body["position"];
                let refs = &self.pull()["diff_refs"];
                let commits_fit = ["base_sha", "start_sha", "head_sha"]
                    .iter()
                    .all(|key| place[key] == refs[key])
                    && place["old_path"].is_string();
                // An added line has only its new number, and an unchanged one has both.
                let (line, is_in_the_diff) = match &place["new_line"] {
                    Value::Null => (
                        &place["old_line"],
                        self.removes(&place["old_path"], &place["old_line"]),
                    ),
                    line => (
                        line,
                        self.shown(&place["new_path"], line)
                            .is_some_and(|(_, old)| old == place["old_line"].as_u64()),
                    ),
                };
                if !commits_fit || !is_in_the_diff {
                    return Some((
                        400,
                        json!({"message": "400 Bad request - Note {:line_code=>[\"can't be blank\"]}"}),
                    ));
                }
                let comment =
                    json!({"body": body["body"], "path": place["new_path"], "line": line});
                let made = self.made(comment);
                (201, self.inline.push_mut(made).clone())
            }
            ("GET", ["merge_requests", "1", "discussions"]) => {
                let discussion = |comment: &Value| {
                    let mut note = comment.clone();
                    note["position"] = json!({"new_path": note["path"], "new_line": note["line"]});
                    json!({"id": note["id"].to_string(), "notes": [note]})
                };
                (
                    200,
                    self.comments
                        .iter()
                        .chain(&self.inline)
                        .map(discussion)
                        .collect(),
                )
            }
            ("POST", ["merge_requests", "1", "approve"]) if body["sha"] == self.pull()["sha"] => (
                201,
                self.reviews
                    .push_mut(json!({"event": "APPROVE", "body": ""}))
                    .clone(),
            ),
            ("GET", ["members", "all", "1"]) => (200, json!({"access_level": 30})),
            ("GET", ["members", "all", "2"]) => (200, json!({"access_level": 10})),
            _ => return None,
        })
    }
}

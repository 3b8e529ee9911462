//! Comments on a pull request: in its conversation, and on its lines.

use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use axum::http::Method;
use serde_json::{Value, json};

use super::client::{found, status_of};
use super::{Forge, MAX_BODY, PullRequest, string};
use crate::domain::text::{RepoPath, clip};
use crate::infra::config::ForgeKind;

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
}

/// A comment on lines of the new file, which lie in one hunk of the diff.
#[derive(Clone, Debug)]
pub struct Inline {
    pub path: RepoPath,
    pub old_path: RepoPath,
    pub lines: RangeInclusive<usize>,
    /// The last line's number in the old file, if it was there.
    pub old_line: Option<usize>,
    pub body: String,
}

fn comment(value: &Value) -> Option<Comment> {
    Some(Comment {
        id: value["id"].as_u64()?,
        author: string(&value["user"]["login"])
            .or(string(&value["author"]["username"]))
            .unwrap_or_default(),
        body: string(&value["body"]).unwrap_or_default(),
    })
}

impl Forge {
    /// The token's user. An app's token has none to ask for, so it is known by its first comment.
    pub async fn me(&self) -> Result<&str> {
        if self.me.get().is_none() {
            match self.client.get("/user").await {
                Ok(user) => {
                    _ = self.me.set(
                        string(&user["login"])
                            .or(string(&user["username"]))
                            .context(self.client.not_understood("/user"))?,
                    )
                }
                Err(error) if self.is(ForgeKind::GitHub) && status_of(&error) == Some(403) => {
                    return Ok("github-actions[bot]");
                }
                Err(error) => return Err(error),
            }
        }
        Ok(self.me.get().map_or("", String::as_str))
    }

    fn conversation(&self, number: u64) -> String {
        match self.is(ForgeKind::GitLab) {
            true => format!("merge_requests/{number}/notes"),
            false => format!("issues/{number}/comments"),
        }
    }

    fn one_comment(&self, number: u64, id: u64) -> String {
        match self.is(ForgeKind::GitLab) {
            true => format!("merge_requests/{number}/notes/{id}"),
            false => format!("issues/comments/{id}"),
        }
    }

    async fn own(&self, all: &[Value]) -> Result<Vec<Comment>> {
        let me = self.me().await?;
        let mut own: Vec<Comment> = all
            .iter()
            .filter_map(comment)
            .filter(|comment| comment.author == me)
            .collect();
        own.sort_by_key(|comment| comment.id);
        Ok(own)
    }

    /// Our comments in the conversation, oldest first.
    pub async fn own_comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.own(&self.client.list(&self.conversation(number)).await?)
            .await
    }

    /// Our reviews, and our comments on lines.
    pub async fn own_review_comments(&self, number: u64) -> Result<Vec<Comment>> {
        if self.is(ForgeKind::GitLab) {
            return self.own_comments(number).await;
        }
        let mut all =
            found(self.client.list(&format!("pulls/{number}/reviews")).await)?.unwrap_or_default();
        if self.is(ForgeKind::GitHub) {
            all.extend(
                self.client
                    .list(&format!("pulls/{number}/comments"))
                    .await?,
            );
        } else {
            for review in self.own(&all).await? {
                all.extend(
                    self.client
                        .list(&format!("pulls/{number}/reviews/{}/comments", review.id))
                        .await?,
                );
            }
        }
        self.own(&all).await
    }

    pub async fn comment(&self, number: u64, body: &str) -> Result<Comment> {
        let route = self.conversation(number);
        let made = self
            .client
            .send(Method::POST, &route, json!({"body": clip(body, MAX_BODY)}))
            .await?;
        let made = comment(&made).with_context(|| self.client.not_understood(&route))?;
        if !made.author.is_empty() {
            let _ = self.me.set(made.author.clone());
        }
        Ok(made)
    }

    pub async fn edit_comment(&self, number: u64, id: u64, body: &str) -> Result<()> {
        let method = if self.is(ForgeKind::GitLab) {
            Method::PUT
        } else {
            Method::PATCH
        };
        self.client
            .send(
                method,
                &self.one_comment(number, id),
                json!({"body": clip(body, MAX_BODY)}),
            )
            .await
            .map(drop)
    }

    pub async fn delete_comment(&self, number: u64, id: u64) -> Result<()> {
        found(
            self.client
                .send(Method::DELETE, &self.one_comment(number, id), Value::Null)
                .await,
        )
        .map(drop)
    }

    /// Answers in a thread on some lines. Gitea's API has no threads, so there it is a comment.
    pub async fn reply(&self, number: u64, thread: &str, body: &str) -> Result<()> {
        let thread = super::encode(thread);
        let route = match self.site().kind {
            ForgeKind::GitHub => format!("pulls/{number}/comments/{thread}/replies"),
            ForgeKind::GitLab => format!("merge_requests/{number}/discussions/{thread}/notes"),
            ForgeKind::Gitea => self.conversation(number),
        };
        self.client
            .send(Method::POST, &route, json!({"body": clip(body, MAX_BODY)}))
            .await
            .map(drop)
    }

    /// The info string of a fence whose code replaces these lines when it is committed.
    pub fn suggestion_fence(&self, lines: &RangeInclusive<usize>) -> String {
        match self.is(ForgeKind::GitLab) {
            true => format!("suggestion:-{}+0", lines.end() - lines.start()),
            false => "suggestion".to_owned(),
        }
    }

    /// Posts one review, with `body` as its summary. `body` is given the indices of the comments
    /// that the forge would not place, which have to go there.
    pub async fn review(
        &self,
        pull: &PullRequest,
        inline: &[Inline],
        body: &(dyn Fn(&[usize]) -> String + Sync),
    ) -> Result<()> {
        let unplaced = |error: &anyhow::Error| matches!(status_of(error), Some(400 | 422));
        if self.is(ForgeKind::GitLab) {
            // It has no review to post at once: each comment is a thread.
            let mut refused = Vec::new();
            for (index, comment) in inline.iter().enumerate() {
                let route = format!("merge_requests/{}/discussions", pull.number);
                match self
                    .client
                    .send(Method::POST, &route, gitlab_thread(pull, comment))
                    .await
                {
                    Err(error) if unplaced(&error) => refused.push(index),
                    other => drop(other?),
                }
            }
            return self.comment(pull.number, &body(&refused)).await.map(drop);
        }
        let post = async |inline: &[Inline], body: String| {
            let comments: Vec<Value> = inline.iter().map(|comment| self.placed(comment)).collect();
            let review = json!({"commit_id": pull.head.commit, "event": "COMMENT", "body": clip(&body, MAX_BODY), "comments": comments});
            self.client
                .send(
                    Method::POST,
                    &format!("pulls/{}/reviews", pull.number),
                    review,
                )
                .await
                .map(drop)
        };
        match post(inline, body(&[])).await {
            // One bad comment rejects the whole review, and the answer does not say which.
            Err(error) if unplaced(&error) && !inline.is_empty() => {
                post(&[], body(&(0..inline.len()).collect::<Vec<_>>())).await
            }
            other => other,
        }
    }

    fn placed(&self, comment: &Inline) -> Value {
        let (first, last) = (comment.lines.start(), comment.lines.end());
        let mut placed = json!({"path": comment.path, "body": clip(&comment.body, MAX_BODY)});
        if self.is(ForgeKind::Gitea) {
            // It takes GitHub's fields too, and then puts the comment on no line.
            placed["new_position"] = json!(last);
            return placed;
        }
        (placed["line"], placed["side"]) = (json!(last), json!("RIGHT"));
        if first < last {
            (placed["start_line"], placed["start_side"]) = (json!(first), json!("RIGHT"));
        }
        placed
    }
}

fn gitlab_thread(pull: &PullRequest, comment: &Inline) -> Value {
    let refs = &pull.diff_refs;
    let mut position = json!({
        "position_type": "text", "base_sha": refs["base_sha"], "start_sha": refs["start_sha"], "head_sha": refs["head_sha"],
        "old_path": comment.old_path, "new_path": comment.path, "new_line": comment.lines.end(),
    });
    if let Some(line) = comment.old_line {
        position["old_line"] = json!(line);
    }
    json!({"body": comment.body, "position": position})
}

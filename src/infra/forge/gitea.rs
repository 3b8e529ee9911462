//! Gitea, whose API copies GitHub's in most things.

use anyhow::Result;
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use http::HeaderMap;
use octocrab::models::webhook_events::verify_signature;
use regex::regex;
use serde_json::{Value, json};

use super::api::{ForgeApi, ForgeFacts, Location};
use super::client::{Client, encode};
use super::delivery::{WebhookHeaders, header};
use super::errors::{found, status_of};
use super::github::{self, GitHub};
use super::hook::Trigger;
use super::pull::{Draft, Inline, PullRequest, Summary};
use super::rights::Rights;
use super::{Forge, MAX_BODY, threads};
use crate::domain::review::conversation::{Side, Stance, Thread};
use crate::domain::review::diff::{self, FileDiff};
use crate::domain::text::{RepoPath, clip};
use crate::infra::git::remote::Address;

pub struct Gitea;

const FACTS: ForgeFacts = ForgeFacts {
    token_variable: "GITEA_TOKEN",
    other_token_variable: None,
    public_site: None,
    public_api: None,
    api_path: "/api/v1",
    link_segments: &["pulls"],
    page_size: "limit=50",
    draft_prefix: "WIP: ",
    lists_newest_commit_first: true,
    app_user: None,
    ..github::FACTS
};

#[async_trait]
impl ForgeApi for Gitea {
    fn facts(&self) -> &'static ForgeFacts {
        &FACTS
    }

    fn owns_host(&self, _host: &str) -> bool {
        false
    }

    async fn answers_at(&self, http: &reqwest::Client, address: &Address) -> bool {
        let url = format!("{}/api/v1/version", github::web_root(address));
        let Ok(answer) = http.get(url).send().await else {
            return false;
        };
        let body = answer.text().await.unwrap_or_default();
        regex!(r#"^\{"version"|Only signed in user"#).is_match(&body)
    }

    fn locate(&self, address: &Address) -> Location {
        github::self_hosted(address, &FACTS)
    }

    fn repo_route(&self, repo: &str) -> String {
        GitHub.repo_route(repo)
    }

    fn conversation_route(&self, number: u64) -> String {
        GitHub.conversation_route(number)
    }

    fn comment_route(&self, number: u64, id: u64) -> String {
        GitHub.comment_route(number, id)
    }

    /// The API has no threads. Gitea shows the comments on one line together, so a reply is a review
    /// with one comment there.
    fn new_reply(&self, pull: &PullRequest, thread: &str, body: &str) -> (String, Value) {
        let Ok((path, new, old)) = serde_json::from_str::<(String, u64, u64)>(thread) else {
            return (self.conversation_route(pull.number), json!({"body": body}));
        };
        let review = json!({
            "commit_id": pull.head.commit,
            "event": "COMMENT",
            "body": "",
            "comments": [{"path": path, "body": body, "new_position": new, "old_position": old}],
        });
        (format!("pulls/{}/reviews", pull.number), review)
    }

    fn replies_route(&self, number: u64) -> String {
        format!("pulls/{number}/reviews")
    }

    async fn threads(&self, client: &Client, pull: &PullRequest) -> Result<Vec<Thread>> {
        let number = pull.number;
        let conversation = self.conversation_route(number);
        let (comments, reviews) =
            tokio::try_join!(client.list(&conversation), github::reviews(client, number))?;
        let mut all = threads::alone(comments.iter().chain(&reviews));
        let mut reads = Vec::new();
        for review in &reviews {
            if review["comments_count"] != 0 && review["state"] != "PENDING" {
                let route = format!("pulls/{number}/reviews/{}/comments", review["id"]);
                reads.push(async move { client.list(&route).await });
            }
        }
        let on_lines: Vec<Value> = futures::stream::iter(reads)
            .buffered(4)
            .try_concat()
            .await?;
        for comment in &on_lines {
            let [new, old] = ["position", "original_position"].map(|side| &comment[side]);
            let id = json!([
                comment["path"],
                new.as_u64().unwrap_or(0),
                old.as_u64().unwrap_or(0)
            ]);
            let place = threads::place(&comment["path"], new, old);
            threads::join(
                &mut all,
                id.to_string(),
                place,
                comment["resolver"].is_object(),
                comment,
            );
        }
        Ok(all)
    }

    fn content_route(&self, path: &RepoPath, at: &str) -> String {
        GitHub.content_route(path, at)
    }

    fn read_pull(&self, pull: &Value) -> Option<PullRequest> {
        GitHub.read_pull(pull)
    }

    /// There is no filter by branch.
    async fn find_pull(&self, forge: &Forge, branch: &str) -> Result<Option<PullRequest>> {
        let open = forge.list_pulls("pulls?state=open").await?;
        Ok(open.into_iter().find(|pull| forge.is_from(pull, branch)))
    }

    async fn find_any_pull(
        &self,
        forge: &Forge,
        branch: &str,
        base: &str,
    ) -> Result<Option<PullRequest>> {
        let head = match &forge.config().head_repo {
            Some(fork) => format!("{fork}:{branch}"),
            None => branch.to_owned(),
        };
        let route = format!("pulls/{}/{}", encode(base), encode(&head));
        let pull = found(forge.client.get(&route).await)?;
        pull.map(|pull| forge.read_pull(&pull)).transpose()
    }

    async fn new_pull(&self, client: &Client, draft: &Draft<'_>) -> Result<(String, Value)> {
        GitHub.new_pull(client, draft).await
    }

    /// The list of files has no patches.
    async fn files(&self, client: &Client, number: u64) -> Result<Result<Vec<FileDiff>, String>> {
        let patch = client.bytes(&format!("pulls/{number}.diff")).await?;
        Ok(diff::parse(&patch))
    }

    async fn tree(&self, client: &Client, at: &str) -> Result<Vec<Value>> {
        GitHub.tree(client, at).await
    }

    async fn review_comments(&self, forge: &Forge, number: u64) -> Result<Vec<Value>> {
        let mut all = github::reviews(&forge.client, number).await?;
        for review in forge.ours(&all).await? {
            let route = format!("pulls/{number}/reviews/{}/comments", review.id);
            all.extend(forge.client.list(&route).await?);
        }
        Ok(all)
    }

    async fn post_review(
        &self,
        forge: &Forge,
        pull: &PullRequest,
        inline: &[Inline],
        summary: Summary<'_>,
        stance: Stance,
    ) -> Result<()> {
        let comments = inline.iter().map(line_comment).collect();
        // With GitHub's word for approving, Gitea leaves the review pending.
        let event = match stance {
            Stance::Comment => "COMMENT",
            Stance::Approve => "APPROVED",
            Stance::RequestChanges => "REQUEST_CHANGES",
        };
        github::post_whole_review(&forge.client, pull, comments, summary, event).await
    }

    /// GitHub creates a label that it does not know, and Gitea drops it.
    async fn add_labels(&self, client: &Client, number: u64, labels: &[String]) -> Result<()> {
        let known = client.list("labels").await?;
        for name in labels {
            if known.iter().all(|label| label["name"] != *name) {
                let label = json!({"name": name, "color": "#4c9a76"});
                client.post_once("labels", label, "labels").await?;
            }
        }
        GitHub.add_labels(client, number, labels).await
    }

    async fn remove_label(&self, client: &Client, number: u64, name: &str) -> Result<()> {
        let route = format!("issues/{number}/labels");
        let labels = client.list(&route).await?;
        match labels.iter().find(|label| label["name"] == name) {
            Some(label) => client.delete(&format!("{route}/{}", label["id"])).await,
            None => Ok(()),
        }
    }

    async fn rights(&self, client: &Client, repo: &Value, headers: &HeaderMap) -> Rights {
        GitHub.rights(client, repo, headers).await
    }

    async fn is_collaborator(&self, client: &Client, login: &str, id: u64) -> Result<bool> {
        match GitHub.is_collaborator(client, login, id).await {
            // Only an administrator is told of another user's rights.
            Err(error) if status_of(&error) == Some(403) => {
                let owns = client.config.repo.split('/').next() == Some(login);
                let route = format!("collaborators/{}", encode(login));
                Ok(owns || found(client.get(&route).await)?.is_some())
            }
            answer => answer,
        }
    }

    fn read_delivery<'a>(
        &self,
        headers: &'a HeaderMap,
        body: &[u8],
        secret: &str,
    ) -> Option<WebhookHeaders<'a>> {
        let event = header(headers, "x-gitea-event")?;
        let signature = match header(headers, "x-hub-signature-256") {
            Some(signature) => signature.to_owned(),
            None => {
                let hex = header(headers, "x-gitea-signature").unwrap_or_default();
                format!("sha256={hex}")
            }
        };
        // A redelivery gets a new id, but the bodies of two reviews' events may be the same.
        let is_review = header(headers, "x-gitea-event-type")
            .is_some_and(|kind| kind.starts_with("pull_request_review"));
        Some(WebhookHeaders {
            event,
            id: if is_review {
                header(headers, "x-gitea-delivery")
            } else {
                None
            },
            knows_secret: verify_signature(&signature, secret, body).is_ok(),
        })
    }

    fn read_event(&self, event: &str, payload: &Value) -> Option<Trigger> {
        GitHub.read_event(event, payload)
    }
}

/// Gitea takes GitHub's fields too, and then puts the comment on no line.
fn line_comment(comment: &Inline) -> Value {
    let position = match comment.side {
        Side::Old => "old_position",
        Side::New => "new_position",
    };
    json!({
        "path": comment.path,
        "body": clip(&comment.body, MAX_BODY),
        position: comment.lines.end(),
    })
}

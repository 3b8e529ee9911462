//! GitHub, and GitHub Enterprise.

use std::path::Path;

use anyhow::{Context, Result};
use async_trait::async_trait;
use http::{HeaderMap, Method};
use octocrab::models::webhook_events::verify_signature;
use regex::regex;
use serde_json::{Value, json};

use super::api::{ForgeApi, ForgeFacts, Location};
use super::client::{Client, encode};
use super::delivery::{WebhookHeaders, header};
use super::errors::{found, is_invalid};
use super::hook::{self, Cause, Trigger};
use super::pull::{self, Draft, Inline, PullRef, PullRequest, PullState, Summary, string};
use super::rights::Rights;
use super::{Forge, MAX_BODY, threads};
use crate::domain::review::conversation::{Side, Stance, Thread};
use crate::domain::review::diff::{FileDiff, FileStatus};
use crate::domain::text::{RepoPath, clip};
use crate::infra::git::remote::Address;
use crate::infra::process::Process;

pub struct GitHub;

pub const FACTS: ForgeFacts = ForgeFacts {
    token_variable: "GITHUB_TOKEN",
    other_token_variable: Some("GH_TOKEN"),
    public_site: Some("https://github.com/"),
    public_api: Some("https://api.github.com"),
    api_path: "/api/v3",
    link_segments: &["pull"],
    max_repo_parts: 2,
    page_size: "per_page=100",
    pulls_route: "pulls",
    open_state: "open",
    ref_folder: "pull",
    draft_prefix: "",
    body_field: "body",
    edits_with_put: false,
    numbers_issues_apart: false,
    lists_newest_commit_first: false,
    app_user: Some("github-actions[bot]"),
};

#[async_trait]
impl ForgeApi for GitHub {
    fn facts(&self) -> &'static ForgeFacts {
        &FACTS
    }

    fn owns_host(&self, host: &str) -> bool {
        is_github_com(host) || host.ends_with(".ghe.com")
    }

    async fn answers_at(&self, http: &reqwest::Client, address: &Address) -> bool {
        let url = format!("{}/api/v3/meta", web_root(address));
        let Ok(answer) = http.get(url).send().await else {
            return false;
        };
        let headers = answer.headers();
        if headers.contains_key("x-github-enterprise-version")
            || headers.contains_key("x-github-request-id")
        {
            return true;
        }
        let body = answer.text().await.unwrap_or_default();
        body.contains("verifiable_password_authentication")
    }

    fn locate(&self, address: &Address) -> Location {
        let mut location = self_hosted(address, &FACTS);
        if is_github_com(&address.host) {
            location.api_url = "https://api.github.com".to_owned();
        } else if address.host.ends_with(".ghe.com") {
            location.api_url = format!("https://api.{}", address.host);
        }
        location
    }

    async fn stored_token(&self, host: &str, folder: &Path) -> Option<String> {
        let host = if is_github_com(host) {
            "github.com"
        } else {
            host
        };
        let mut gh = Process::new("gh", folder);
        gh.command.args(["auth", "token", "--hostname", host]);
        let output = gh.run().await.ok()?;
        let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        if !output.succeeded() || token.is_empty() {
            return None;
        }
        Some(token)
    }

    fn repo_route(&self, repo: &str) -> String {
        format!("/repos/{repo}")
    }

    fn conversation_route(&self, number: u64) -> String {
        format!("issues/{number}/comments")
    }

    fn comment_route(&self, _number: u64, id: u64) -> String {
        format!("issues/comments/{id}")
    }

    fn new_reply(&self, pull: &PullRequest, thread: &str, body: &str) -> (String, Value) {
        let route = format!("pulls/{}/comments/{}/replies", pull.number, encode(thread));
        (route, json!({"body": body}))
    }

    fn replies_route(&self, number: u64) -> String {
        format!("pulls/{number}/comments")
    }

    /// The REST API does not say whether a thread is resolved.
    async fn threads(&self, client: &Client, pull: &PullRequest) -> Result<Vec<Thread>> {
        let conversation = self.conversation_route(pull.number);
        let on_lines = format!("pulls/{}/comments", pull.number);
        let (comments, reviews, on_lines) = tokio::try_join!(
            client.list(&conversation),
            reviews(client, pull.number),
            client.list(&on_lines)
        )?;
        let mut all = threads::alone(comments.iter().chain(&reviews));
        for comment in &on_lines {
            let first = comment["in_reply_to_id"]
                .as_u64()
                .or(comment["id"].as_u64());
            let place = if comment["side"] == "LEFT" {
                threads::place(&comment["path"], &Value::Null, &comment["line"])
            } else {
                threads::place(&comment["path"], &comment["line"], &Value::Null)
            };
            threads::join(
                &mut all,
                first.unwrap_or(0).to_string(),
                place,
                false,
                comment,
            );
        }
        Ok(all)
    }

    fn content_route(&self, path: &RepoPath, at: &str) -> String {
        let path = encode(path.as_str()).replace("%2F", "/");
        format!("contents/{path}?ref={}", encode(at))
    }

    fn read_pull(&self, pull: &Value) -> Option<PullRequest> {
        let head = read_ref(&pull["head"]);
        let base = read_ref(&pull["base"]);
        Some(PullRequest {
            number: pull["number"].as_u64()?,
            html_url: string(&pull["html_url"])?,
            title: string(&pull["title"]),
            body: string(&pull["body"]),
            author: string(&pull["user"]["login"]).unwrap_or_default(),
            is_draft: pull["draft"] == true || is_wip(&pull["title"]),
            // A fork that has been deleted has no name, and is a fork still.
            from_fork: head.repo != base.repo,
            head,
            base,
            labels: pull::labels(pull),
            state: PullState::of(pull),
            is_preparing: false,
            files: pull["changed_files"].as_u64().map(|files| files as usize),
            diff_refs: Value::Null,
        })
    }

    /// GitHub filters by the owner itself, and knows a repository that was renamed.
    async fn find_pull(&self, forge: &Forge, branch: &str) -> Result<Option<PullRequest>> {
        let head = encode(&format!("{}:{branch}", forge.config().head_owner()));
        let route = format!("pulls?state=open&head={head}");
        let open = forge.list_pulls(&route).await?;
        Ok(open.into_iter().find(|pull| pull.head.branch == branch))
    }

    async fn find_any_pull(
        &self,
        forge: &Forge,
        branch: &str,
        _base: &str,
    ) -> Result<Option<PullRequest>> {
        let head = encode(&format!("{}:{branch}", forge.config().head_owner()));
        let mut all = forge
            .list_pulls(&format!("pulls?state=all&head={head}"))
            .await?;
        all.retain(|pull| pull.head.branch == branch);
        Ok(all.into_iter().max_by_key(|pull| pull.number))
    }

    async fn new_pull(&self, client: &Client, draft: &Draft<'_>) -> Result<(String, Value)> {
        let head = match client.config.head_repo {
            Some(_) => format!("{}:{}", client.config.head_owner(), draft.head),
            None => draft.head.to_owned(),
        };
        let body = json!({
            "head": head,
            "base": draft.base,
            "title": draft.title,
            "body": draft.body,
            "draft": draft.draft,
        });
        Ok(("pulls".to_owned(), body))
    }

    /// The diff stops at 300 files, and this list at 3,000.
    async fn files(&self, client: &Client, number: u64) -> Result<Result<Vec<FileDiff>, String>> {
        let files = client.list(&format!("pulls/{number}/files")).await?;
        Ok(files.iter().map(read_file).collect())
    }

    async fn tree(&self, client: &Client, at: &str) -> Result<Vec<Value>> {
        let route = format!("git/trees/{}?recursive=true", encode(at));
        let tree = client.get(&route).await?;
        let entries = tree["tree"].as_array().cloned();
        entries.with_context(|| client.not_understood(&route))
    }

    async fn review_comments(&self, forge: &Forge, number: u64) -> Result<Vec<Value>> {
        let mut all = reviews(&forge.client, number).await?;
        let route = format!("pulls/{number}/comments");
        all.extend(forge.client.list(&route).await?);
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
        let event = match stance {
            Stance::Comment => "COMMENT",
            Stance::Approve => "APPROVE",
            Stance::RequestChanges => "REQUEST_CHANGES",
        };
        post_whole_review(&forge.client, pull, comments, summary, event).await
    }

    async fn add_labels(&self, client: &Client, number: u64, labels: &[String]) -> Result<()> {
        let route = format!("issues/{number}/labels");
        let body = json!({"labels": labels});
        client.send(Method::POST, &route, body).await?;
        Ok(())
    }

    async fn remove_label(&self, client: &Client, number: u64, name: &str) -> Result<()> {
        let route = format!("issues/{number}/labels/{}", encode(name));
        client.delete(&route).await
    }

    /// The permissions are its user's. Only a classic token names its own scopes.
    async fn rights(&self, _client: &Client, repo: &Value, headers: &HeaderMap) -> Rights {
        let mut rights = Rights::default();
        let permissions = &repo["permissions"];
        // For an app's token, all of them are false.
        if permissions["pull"] == true {
            rights.may_push = Some(permissions["push"] == true);
            rights.may_label = Some(permissions["push"] == true || permissions["triage"] == true);
        }
        if let Some(scopes) = header(headers, "x-oauth-scopes") {
            let is_enough =
                |scope: &str| scope == "repo" || scope == "public_repo" && repo["private"] != true;
            if !scopes.split(',').map(str::trim).any(is_enough) {
                rights.missing_scope = Some("repo");
            }
        }
        rights
    }

    async fn is_collaborator(&self, client: &Client, login: &str, _id: u64) -> Result<bool> {
        let route = format!("collaborators/{}/permission", encode(login));
        let rights = found(client.get(&route).await)?.unwrap_or_default();
        Ok(matches!(
            rights["permission"].as_str(),
            Some("owner" | "admin" | "maintain" | "write")
        ))
    }

    fn read_delivery<'a>(
        &self,
        headers: &'a HeaderMap,
        body: &[u8],
        secret: &str,
    ) -> Option<WebhookHeaders<'a>> {
        let signature = header(headers, "x-hub-signature-256").unwrap_or_default();
        Some(WebhookHeaders {
            event: header(headers, "x-github-event").unwrap_or_default(),
            id: header(headers, "x-github-delivery"),
            knows_secret: verify_signature(signature, secret, body).is_ok(),
        })
    }

    fn read_event(&self, event: &str, payload: &Value) -> Option<Trigger> {
        let pull = &payload["pull_request"];
        let draft = pull["draft"].as_bool().unwrap_or(is_wip(&pull["title"]));
        let was_wip = is_wip(&payload["changes"]["title"]["from"]);
        let action = payload["action"].as_str()?;
        let cause = match (event.trim_end_matches("_target"), action) {
            ("pull_request", "opened" | "reopened" | "ready_for_review") => Cause::Opened { draft },
            // On Gitea a draft becomes ready when its title changes.
            ("pull_request", "edited") if was_wip && !is_wip(&pull["title"]) => {
                Cause::Opened { draft }
            }
            ("pull_request", "synchronize" | "synchronized") => Cause::Pushed { draft },
            (
                "issue_comment" | "pull_request_comment" | "pull_request_review_comment",
                "created",
            ) => Cause::Comment(read_comment_event(event, payload)?),
            // Gitea's, which does not say what was written on the lines.
            (_, "reviewed") => Cause::Reviewed {
                author: string(&payload["sender"]["login"])?,
                body: string(&payload["review"]["content"]).unwrap_or_default(),
            },
            _ => return None,
        };
        let numbers = [pull, &payload["issue"], payload].map(|holder| &holder["number"]);
        Some(Trigger {
            repo: string(&payload["repository"]["full_name"])?,
            number: numbers.into_iter().find_map(Value::as_u64)?,
            cause,
        })
    }
}

fn is_github_com(host: &str) -> bool {
    matches!(host, "github.com" | "ssh.github.com" | "www.github.com")
}

/// All that stands before `owner/name`, since a forge may live below a path.
pub fn web_root(address: &Address) -> String {
    match address.path.rsplitn(3, '/').nth(2) {
        Some(below) => format!("{}/{below}", address.origin),
        None => address.origin.clone(),
    }
}

pub fn self_hosted(address: &Address, facts: &ForgeFacts) -> Location {
    let repo = regex!("[^/]+/[^/]+$").find(&address.path);
    Location {
        api_url: web_root(address) + facts.api_path,
        repo: repo.map(|repo| repo.as_str().to_owned()),
    }
}

fn read_ref(side: &Value) -> PullRef {
    PullRef {
        branch: string(&side["ref"]).unwrap_or_default(),
        commit: string(&side["sha"]).unwrap_or_default(),
        clone_url: string(&side["repo"]["clone_url"]),
        repo: string(&side["repo"]["full_name"]),
    }
}

fn read_file(file: &Value) -> Result<FileDiff, String> {
    let status = match file["status"].as_str() {
        Some("added" | "copied") => FileStatus::Added,
        Some("removed") => FileStatus::Deleted,
        _ => FileStatus::Modified,
    };
    let patch = &file["patch"];
    let mut diff =
        pull::changed_file(&file["filename"], &file["previous_filename"], status, patch)?;
    // A binary file has no patch and counts no lines. A large one counts its lines.
    diff.withheld = patch.is_null() && file["changes"].as_u64() > Some(0);
    diff.binary = patch.is_null() && !diff.withheld && diff.old_path.is_none();
    Ok(diff)
}

pub async fn reviews(client: &Client, number: u64) -> Result<Vec<Value>> {
    let reviews = client.list(&format!("pulls/{number}/reviews")).await;
    Ok(found(reviews)?.unwrap_or_default())
}

fn line_comment(comment: &Inline) -> Value {
    let side = match comment.side {
        Side::Old => "LEFT",
        Side::New => "RIGHT",
    };
    let mut placed = json!({
        "path": comment.path,
        "body": clip(&comment.body, MAX_BODY),
        "line": comment.lines.end(),
        "side": side,
    });
    if comment.lines.start() < comment.lines.end() {
        placed["start_line"] = json!(comment.lines.start());
        placed["start_side"] = json!(side);
    }
    placed
}

/// Posts the comments and the summary in one request.
pub async fn post_whole_review(
    client: &Client,
    pull: &PullRequest,
    comments: Vec<Value>,
    summary: Summary<'_>,
    event: &str,
) -> Result<()> {
    let route = format!("pulls/{}/reviews", pull.number);
    let review = |comments: &[Value], unplaced: &[usize]| {
        json!({
            "commit_id": pull.head.commit,
            "event": event,
            "body": clip(&summary(unplaced), MAX_BODY),
            "comments": comments,
        })
    };
    let whole = review(&comments, &[]);
    let Err(error) = client.post_once(&route, whole, &route).await else {
        return Ok(());
    };
    if !is_invalid(&error) || comments.is_empty() {
        return Err(error);
    }
    // One bad comment rejects the whole review, and the answer does not say which.
    let all: Vec<usize> = (0..comments.len()).collect();
    client.post_once(&route, review(&[], &all), &route).await?;
    Ok(())
}

fn is_wip(title: &Value) -> bool {
    regex!(r"(?i)^(WIP:|\[WIP\])").is_match(title.as_str().unwrap_or_default())
}

/// `None` for a bot's comment, and for one on an issue.
fn read_comment_event(event: &str, payload: &Value) -> Option<hook::Comment> {
    let comment = &payload["comment"];
    let on_pull =
        payload["pull_request"].is_object() || payload["issue"]["pull_request"].is_object();
    if !on_pull || comment["user"]["type"] == "Bot" {
        return None;
    }
    let association = comment["author_association"].as_str();
    let mut read = hook::Comment {
        body: string(&comment["body"])?,
        author: string(&comment["user"]["login"])?,
        author_id: 0,
        vouched: matches!(association, Some("OWNER" | "COLLABORATOR")),
        id: comment["id"].as_u64(),
        thread: None,
        selected: None,
    };
    if event == "pull_request_review_comment" {
        let first = comment["in_reply_to_id"].as_u64();
        read.thread = first.or(comment["id"].as_u64()).map(|id| id.to_string());
    }
    if comment["side"] != "LEFT" {
        read.selected = hook::selected(&comment["path"], &comment["start_line"], &comment["line"]);
    }
    Some(read)
}

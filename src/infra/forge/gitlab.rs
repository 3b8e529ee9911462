//! GitLab, where a pull request is a merge request and a comment is a note.

use std::ops::RangeInclusive;

use anyhow::Result;
use async_trait::async_trait;
use http::{HeaderMap, Method};
use regex::regex;
use serde_json::{Value, json};

use super::api::{ForgeApi, ForgeFacts, Location};
use super::client::{Client, encode};
use super::delivery::{WebhookHeaders, header};
use super::errors::{found, is_invalid};
use super::hook::{self, Cause, Trigger};
use super::pull::{
    self, CommitState, Draft, Inline, PullRef, PullRequest, PullState, Summary, string,
};
use super::rights::Rights;
use super::{Forge, threads};
use crate::domain::review::conversation::{Side, Stance, Thread};
use crate::domain::review::diff::{FileDiff, FileStatus};
use crate::domain::text::{RepoPath, markdown};
use crate::infra::git::remote::Address;

pub struct GitLab;

const FACTS: ForgeFacts = ForgeFacts {
    token_variable: "GITLAB_TOKEN",
    other_token_variable: None,
    public_site: Some("https://gitlab.com/"),
    public_api: Some("https://gitlab.com/api/v4"),
    api_path: "/api/v4",
    link_segments: &["-/merge_requests", "merge_requests"],
    max_repo_parts: 20,
    page_size: "per_page=100",
    pulls_route: "merge_requests",
    open_state: "opened",
    ref_folder: "merge-requests",
    draft_prefix: "Draft: ",
    body_field: "description",
    edits_with_put: true,
    numbers_issues_apart: true,
    lists_newest_commit_first: true,
    app_user: None,
};

/// The lowest access level that may push.
const DEVELOPER: u64 = 30;
/// Some versions answer 500 to a larger page of diffs.
const DIFFS_PAGE: &str = "per_page=20";

#[async_trait]
impl ForgeApi for GitLab {
    fn facts(&self) -> &'static ForgeFacts {
        &FACTS
    }

    fn owns_host(&self, host: &str) -> bool {
        host == "gitlab.com"
    }

    async fn answers_at(&self, http: &reqwest::Client, address: &Address) -> bool {
        let url = format!("{}/api/v4/version", address.origin);
        let Ok(answer) = http.get(url).send().await else {
            return false;
        };
        if answer.headers().contains_key("x-gitlab-meta") {
            return true;
        }
        let body = answer.text().await.unwrap_or_default();
        body.contains("\"401 Unauthorized\"") || body.contains("\"revision\"")
    }

    /// Groups may nest, so the whole path is the repository.
    fn locate(&self, address: &Address) -> Location {
        let repo = regex!("^.*[^/]/[^/]+$").find(&address.path);
        Location {
            api_url: address.origin.clone() + FACTS.api_path,
            repo: repo.map(|repo| repo.as_str().to_owned()),
        }
    }

    fn repo_route(&self, repo: &str) -> String {
        format!("/projects/{}", encode(repo))
    }

    fn conversation_route(&self, number: u64) -> String {
        format!("merge_requests/{number}/notes")
    }

    fn comment_route(&self, number: u64, id: u64) -> String {
        format!("merge_requests/{number}/notes/{id}")
    }

    fn new_reply(&self, pull: &PullRequest, thread: &str, body: &str) -> (String, Value) {
        let route = format!(
            "merge_requests/{}/discussions/{}/notes",
            pull.number,
            encode(thread)
        );
        (route, json!({"body": body}))
    }

    fn replies_route(&self, number: u64) -> String {
        self.conversation_route(number)
    }

    async fn threads(&self, client: &Client, pull: &PullRequest) -> Result<Vec<Thread>> {
        let mut all = Vec::new();
        for discussion in client
            .list(&format!("merge_requests/{}/discussions", pull.number))
            .await?
        {
            let id = string(&discussion["id"]).unwrap_or_default();
            for note in discussion["notes"].as_array().into_iter().flatten() {
                if note["system"] == true {
                    continue;
                }
                let at = &note["position"];
                let place = threads::place(&at["new_path"], &at["new_line"], &at["old_line"]);
                let mut note = note.clone();
                note["html_url"] = format!("{}#note_{}", pull.html_url, note["id"]).into();
                threads::join(&mut all, id.clone(), place, note["resolved"] == true, &note);
            }
        }
        Ok(all)
    }

    fn status_word(&self, state: CommitState) -> &'static str {
        match state {
            CommitState::Passed => "success",
            CommitState::Failed | CommitState::CouldNotRun => "failed",
        }
    }

    fn content_route(&self, path: &RepoPath, at: &str) -> String {
        let path = encode(path.as_str());
        format!("repository/files/{path}?ref={}", encode(at))
    }

    fn read_pull(&self, pull: &Value) -> Option<PullRequest> {
        let html_url = string(&pull["web_url"])?;
        let mut base = read_ref(&pull["target_branch"], &pull["diff_refs"]["start_sha"]);
        if let Some((project, _)) = html_url.split_once("/-/") {
            base.clone_url = Some(format!("{project}.git"));
        }
        Some(PullRequest {
            number: pull["iid"].as_u64()?,
            html_url,
            title: string(&pull["title"]),
            body: string(&pull["description"]),
            author: string(&pull["author"]["username"]).unwrap_or_default(),
            is_draft: pull["draft"] == true,
            head: read_ref(&pull["source_branch"], &pull["sha"]),
            base,
            from_fork: pull["source_project_id"] != pull["target_project_id"],
            labels: pull::labels(pull),
            state: PullState::of(pull),
            is_preparing: is_preparing(pull),
            files: pull["changes_count"].as_str().and_then(read_count),
            diff_refs: pull["diff_refs"].clone(),
        })
    }

    async fn find_pull(&self, forge: &Forge, branch: &str) -> Result<Option<PullRequest>> {
        let source = encode(branch);
        let route = format!("merge_requests?state=opened&source_branch={source}");
        let open = forge.list_pulls(&route).await?;
        Ok(open.into_iter().find(|pull| forge.is_from(pull, branch)))
    }

    async fn find_any_pull(
        &self,
        forge: &Forge,
        branch: &str,
        _base: &str,
    ) -> Result<Option<PullRequest>> {
        let route = format!("merge_requests?state=all&source_branch={}", encode(branch));
        let mut all = forge.list_pulls(&route).await?;
        all.retain(|pull| forge.is_from(pull, branch));
        Ok(all.into_iter().max_by_key(|pull| pull.number))
    }

    async fn new_pull(&self, client: &Client, draft: &Draft<'_>) -> Result<(String, Value)> {
        let mut body = json!({
            "source_branch": draft.head,
            "target_branch": draft.base,
            "title": draft.title,
            "description": draft.body,
        });
        let Some(fork) = &client.config.head_repo else {
            return Ok(("merge_requests".to_owned(), body));
        };
        let target = client.get(&self.repo_route(&client.config.repo)).await?;
        body["target_project_id"] = target["id"].clone();
        Ok((format!("{}/merge_requests", self.repo_route(fork)), body))
    }

    async fn files(&self, client: &Client, number: u64) -> Result<Result<Vec<FileDiff>, String>> {
        let route = format!("merge_requests/{number}/diffs");
        let files = client.list_by(&route, DIFFS_PAGE).await?;
        Ok(files.iter().map(read_file).collect())
    }

    async fn tree(&self, client: &Client, at: &str) -> Result<Vec<Value>> {
        let route = format!("repository/tree?recursive=true&ref={}", encode(at));
        client.list(&route).await
    }

    async fn review_comments(&self, forge: &Forge, number: u64) -> Result<Vec<Value>> {
        forge.client.list(&self.conversation_route(number)).await
    }

    /// There is no review to post at once: each comment is a thread.
    async fn post_review(
        &self,
        forge: &Forge,
        pull: &PullRequest,
        inline: &[Inline],
        summary: Summary<'_>,
        stance: Stance,
    ) -> Result<()> {
        let route = format!("merge_requests/{}/discussions", pull.number);
        let notes = self.conversation_route(pull.number);
        let mut unplaced = Vec::new();
        for (index, comment) in inline.iter().enumerate() {
            let thread = new_thread(pull, comment);
            match forge.client.post_once(&route, thread, &notes).await {
                Ok(_) => {}
                Err(error) if is_invalid(&error) => unplaced.push(index),
                Err(error) => return Err(error),
            }
        }
        let mut summary = summary(&unplaced);
        if stance == Stance::RequestChanges {
            summary += "\n\n**Changes requested.**";
        }
        if !markdown::plain(&summary).trim().is_empty() {
            forge.comment(pull.number, &summary).await?;
        }
        let route = |action: &str| format!("merge_requests/{}/{action}", pull.number);
        match stance {
            Stance::Comment => {}
            Stance::Approve => {
                let reviewed = json!({"sha": pull.head.commit});
                forge.client.post(&route("approve"), &reviewed).await?;
            }
            // The REST API cannot request changes, so the summary says it, and an approval goes.
            Stance::RequestChanges => {
                found(
                    forge
                        .client
                        .send(Method::POST, &route("unapprove"), json!({}))
                        .await,
                )?;
            }
        }
        Ok(())
    }

    fn suggestion_fence(&self, lines: &RangeInclusive<usize>) -> String {
        format!("suggestion:-{}+0", lines.end() - lines.start())
    }

    async fn add_labels(&self, client: &Client, number: u64, labels: &[String]) -> Result<()> {
        change(client, number, json!({"add_labels": labels.join(",")})).await
    }

    async fn remove_label(&self, client: &Client, number: u64, name: &str) -> Result<()> {
        change(client, number, json!({"remove_labels": name})).await
    }

    async fn rights(&self, client: &Client, repo: &Value, _headers: &HeaderMap) -> Rights {
        let mut rights = Rights::default();
        let level = |kind: &str| repo["permissions"][kind]["access_level"].as_u64();
        // Access through a shared group shows in neither.
        if let Some(level) = level("project_access").max(level("group_access")) {
            rights.may_push = Some(level >= DEVELOPER);
            rights.may_label = rights.may_push;
        }
        // Only an access token can be asked for its scopes.
        if let Ok(token) = client.get("/personal_access_tokens/self").await
            && let Some(scopes) = token["scopes"].as_array()
            && scopes.iter().all(|scope| scope != "api")
        {
            rights.missing_scope = Some("api");
        }
        rights
    }

    async fn is_collaborator(&self, client: &Client, _login: &str, id: u64) -> Result<bool> {
        let member = found(client.get(&format!("members/all/{id}")).await)?;
        Ok(member.is_some_and(|member| member["access_level"].as_u64() >= Some(DEVELOPER)))
    }

    /// GitLab signs nothing, and sends the secret itself.
    fn read_delivery<'a>(
        &self,
        headers: &'a HeaderMap,
        _body: &[u8],
        secret: &str,
    ) -> Option<WebhookHeaders<'a>> {
        let event = header(headers, "x-gitlab-event")?;
        // Hashes are compared in constant time.
        let sent = header(headers, "x-gitlab-token").map(|token| blake3::hash(token.as_bytes()));
        Some(WebhookHeaders {
            event,
            id: header(headers, "idempotency-key").or(header(headers, "x-gitlab-event-uuid")),
            knows_secret: sent == Some(blake3::hash(secret.as_bytes())),
        })
    }

    fn read_event(&self, _event: &str, payload: &Value) -> Option<Trigger> {
        let object = &payload["object_attributes"];
        let draft = object["draft"] == true || object["work_in_progress"] == true;
        let became_ready = payload["changes"]["draft"]["previous"] == true && !draft;
        let cause = match (payload["object_kind"].as_str()?, object["action"].as_str()) {
            ("merge_request", Some("open" | "reopen")) => Cause::Opened { draft },
            ("merge_request", Some("update")) if became_ready => Cause::Opened { draft },
            ("merge_request", Some("update")) if object["oldrev"].is_string() => {
                Cause::Pushed { draft }
            }
            ("note", None | Some("create")) if object["noteable_type"] == "MergeRequest" => {
                Cause::Comment(read_note_event(payload)?)
            }
            _ => return None,
        };
        let request = match cause {
            Cause::Comment(_) => &payload["merge_request"],
            _ => object,
        };
        Some(Trigger {
            repo: string(&payload["project"]["path_with_namespace"])?,
            number: request["iid"].as_u64()?,
            cause,
        })
    }
}

async fn change(client: &Client, number: u64, changes: Value) -> Result<()> {
    let route = format!("merge_requests/{number}");
    client.send(Method::PUT, &route, changes).await?;
    Ok(())
}

/// After it is opened `diff_refs` is empty for a while, and after a push it is the old commit's.
fn is_preparing(pull: &Value) -> bool {
    if pull["state"] != "opened" {
        return false;
    }
    let diffed = &pull["diff_refs"]["head_sha"];
    if diffed.is_null() {
        return pull["detailed_merge_status"] == "preparing" || pull["prepared_at"].is_null();
    }
    *diffed != pull["sha"]
}

fn read_ref(branch: &Value, commit: &Value) -> PullRef {
    PullRef {
        branch: string(branch).unwrap_or_default(),
        commit: string(commit).unwrap_or_default(),
        clone_url: None,
        repo: None,
    }
}

/// Past its limit, GitLab counts "1000+".
fn read_count(count: &str) -> Option<usize> {
    let listed: usize = count.trim_end_matches('+').parse().ok()?;
    Some(listed + usize::from(count.ends_with('+')))
}

fn read_file(file: &Value) -> Result<FileDiff, String> {
    let status = if file["new_file"] == true {
        FileStatus::Added
    } else if file["deleted_file"] == true {
        FileStatus::Deleted
    } else {
        FileStatus::Modified
    };
    let patch = &file["diff"];
    let mut diff = pull::changed_file(&file["new_path"], &file["old_path"], status, patch)?;
    let too_large = file["too_large"] == true || file["collapsed"] == true;
    diff.withheld = diff.hunks.is_empty() && too_large;
    diff.binary = patch
        .as_str()
        .is_some_and(|patch| patch.starts_with("Binary files"));
    Ok(diff)
}

fn new_thread(pull: &PullRequest, comment: &Inline) -> Value {
    let mut position = json!({
        "position_type": "text",
        "base_sha": pull.diff_refs["base_sha"],
        "start_sha": pull.diff_refs["start_sha"],
        "head_sha": pull.diff_refs["head_sha"],
        "old_path": comment.old_path,
        "new_path": comment.path,
    });
    match comment.side {
        Side::Old => position["old_line"] = json!(comment.lines.end()),
        Side::New => position["new_line"] = json!(comment.lines.end()),
    }
    if let Some(line) = comment.old_line {
        position["old_line"] = json!(line);
    }
    json!({"body": comment.body, "position": position})
}

fn read_note_event(payload: &Value) -> Option<hook::Comment> {
    let note = &payload["object_attributes"];
    let position = &note["position"];
    let user = &payload["user"];
    let first_line = &position["line_range"]["start"]["new_line"];
    let thread = if position.is_object() {
        string(&note["discussion_id"])
    } else {
        None
    };
    Some(hook::Comment {
        body: string(&note["note"])?,
        author: string(&user["username"])?,
        author_id: user["id"].as_u64().or(note["author_id"].as_u64())?,
        vouched: false,
        id: note["id"].as_u64(),
        thread,
        selected: hook::selected(&position["new_path"], first_line, &position["new_line"]),
    })
}

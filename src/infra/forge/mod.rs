//! Pull requests on a forge. What is the same on every forge is here; what differs is behind
//! `api::ForgeApi`.

mod api;
mod client;
mod config;
pub mod delivery;
mod errors;
mod find;
mod gitea;
mod github;
mod gitlab;
pub mod hook;
mod pull;
mod rights;
mod threads;

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use serde_json::{Value, json};

use crate::domain::review::Ticket;
use crate::domain::review::conversation::{Stance, Thread};
use crate::domain::review::diff::FileDiff;
use crate::domain::text::{RepoPath, Text, clip};
use crate::infra::wait;
use api::{ForgeApi, ForgeFacts};
use client::{Client, encode};
use errors::{found, status_of};
use pull::{Summary, string};

pub use config::ForgeConfig;
pub use errors::{Refused, Unavailable};
pub use find::{Link, find};
pub use pull::{Comment, CommitState, Draft, Inline, PullRequest};

/// GitHub's limits, in characters. The others' are no tighter.
pub const MAX_BODY: usize = 65_536;
const MAX_TITLE: usize = 250;
const MAX_LABEL: usize = 50;
const MAX_STATUS: usize = 139;
/// In seconds, between looks at a pull request whose diff is not ready.
const PREPARING_PAUSES: [u64; 7] = [1, 2, 4, 8, 15, 15, 15];
/// The name of our commit status.
const STATUS_NAME: &str = "fixdeck/review";

pub struct Forge {
    api: &'static dyn ForgeApi,
    client: Client,
    /// The token's user.
    me: tokio::sync::OnceCell<String>,
}

impl Forge {
    /// For writing, which needs a token.
    pub fn connect(config: ForgeConfig) -> Result<Self> {
        if config.token.is_none() {
            bail!(
                "there is no token for {}; set {}, or pass --no-forge to only push",
                config.api_url,
                config.token_variable()
            );
        }
        Self::open(config)
    }

    /// A public repository can be read with no token.
    pub fn open(config: ForgeConfig) -> Result<Self> {
        Ok(Self {
            api: config.kind.api(),
            client: Client::new(config)?,
            me: Default::default(),
        })
    }

    pub fn config(&self) -> &ForgeConfig {
        &self.client.config
    }

    fn facts(&self) -> &'static ForgeFacts {
        self.api.facts()
    }

    pub fn may_write(&self) -> Result<()> {
        let config = self.config();
        if config.token.is_none() {
            let advice = config.token_advice();
            bail!("there is no token for {}; {advice}", config.api_url);
        }
        Ok(())
    }

    /// The token's user, or the name that its app posts under.
    pub async fn me(&self) -> Result<&str> {
        if let Some(me) = self.me.get() {
            return Ok(me);
        }
        let user = match self.client.get("/user").await {
            Ok(user) => user,
            Err(error) if status_of(&error) == Some(403) => {
                let Some(usual) = self.facts().app_user else {
                    return Err(error);
                };
                match self.client.graphql("{ viewer { login } }").await {
                    Ok(answer) if answer["data"]["viewer"].is_object() => {
                        answer["data"]["viewer"].clone()
                    }
                    Err(error) if error.is::<Unavailable>() => return Err(error),
                    // Its first comment will show whether this is right.
                    _ => return Ok(usual),
                }
            }
            Err(error) => return Err(error),
        };
        let name = string(&user["login"]).or(string(&user["username"]));
        let name = name.context(self.client.not_understood("/user"))?;
        Ok(self.me.get_or_init(async || name).await)
    }

    /// Whether a user may write to the repository.
    pub async fn is_collaborator(&self, login: &str, id: u64) -> Result<bool> {
        self.api.is_collaborator(&self.client, login, id).await
    }

    /// Whether an issue may have the same number as a pull request.
    pub fn numbers_issues_apart(&self) -> bool {
        self.facts().numbers_issues_apart
    }

    /// `None` for a number that is no issue.
    pub async fn ticket(&self, number: u64) -> Result<Option<Ticket>> {
        let Some(issue) = found(self.client.get(&format!("issues/{number}")).await)? else {
            return Ok(None);
        };
        if !issue["pull_request"].is_null() {
            return Ok(None);
        }
        Ok(Some(Ticket {
            number,
            title: string(&issue["title"]).unwrap_or_default(),
            body: string(&issue["body"])
                .or(string(&issue["description"]))
                .unwrap_or_default(),
        }))
    }

    async fn edit(&self, route: &str, changes: Value) -> Result<()> {
        let method = if self.facts().edits_with_put {
            Method::PUT
        } else {
            Method::PATCH
        };
        self.client.send(method, route, changes).await?;
        Ok(())
    }
}

/// Pull requests.
impl Forge {
    /// The ref under which the forge keeps a pull request's commits.
    pub fn head_ref(&self, number: u64) -> String {
        format!("refs/{}/{number}/head", self.facts().ref_folder)
    }

    fn pull_route(&self, number: u64) -> String {
        format!("{}/{number}", self.facts().pulls_route)
    }

    fn read_pull(&self, pull: &Value) -> Result<PullRequest> {
        let not_understood = || self.client.not_understood(self.facts().pulls_route);
        self.api.read_pull(pull).with_context(not_understood)
    }

    async fn list_pulls(&self, route: &str) -> Result<Vec<PullRequest>> {
        let pulls = self.client.list(route).await?;
        pulls.iter().map(|pull| self.read_pull(pull)).collect()
    }

    /// Whether a pull request comes from this branch of the repository that we push to.
    fn is_from(&self, pull: &PullRequest, branch: &str) -> bool {
        let ours = match &pull.head.repo {
            Some(repo) => repo.eq_ignore_ascii_case(self.config().push_repo()),
            None => !pull.from_fork || self.config().head_repo.is_some(),
        };
        ours && pull.head.branch == branch
    }

    pub async fn pull(&self, number: u64) -> Result<PullRequest> {
        self.read_pull(&self.client.get(&self.pull_route(number)).await?)
    }

    /// Waits for a forge that works out the diff after a push, and until then lists no files.
    pub async fn prepared_pull(&self, number: u64) -> Result<PullRequest> {
        let mut pauses = PREPARING_PAUSES.into_iter();
        loop {
            let pull = self.pull(number).await?;
            if !pull.is_preparing {
                return Ok(pull);
            }
            let cause = format!("the forge has yet to prepare the diff of {}", pull.html_url);
            match pauses.next() {
                Some(pause) => wait::pause(cause, Duration::from_secs(pause)).await,
                None => return Err(Unavailable::new(cause).into()),
            }
        }
    }

    /// The newest first.
    pub async fn open_pulls(&self) -> Result<Vec<PullRequest>> {
        let facts = self.facts();
        let mut all = self
            .list_pulls(&format!("{}?state={}", facts.pulls_route, facts.open_state))
            .await?;
        all.sort_by_key(|pull| std::cmp::Reverse(pull.number));
        Ok(all)
    }

    pub async fn set_status(
        &self,
        pull: &PullRequest,
        state: CommitState,
        words: &str,
    ) -> Result<()> {
        let body = json!({
            "state": self.api.status_word(state),
            "context": STATUS_NAME,
            "description": clip(words, MAX_STATUS),
            "target_url": pull.html_url,
        });
        let route = format!("statuses/{}", encode(&pull.head.commit));
        self.client.send(Method::POST, &route, body).await?;
        Ok(())
    }

    /// The open pull request from one of our branches.
    pub async fn find(&self, branch: &str) -> Result<Option<PullRequest>> {
        self.api.find_pull(self, branch).await
    }

    /// As `find`, whether it is open, closed or merged.
    pub async fn find_any(&self, branch: &str, base: &str) -> Result<Option<PullRequest>> {
        self.api.find_any_pull(self, branch, base).await
    }

    /// Opens a pull request. After a failure it looks whether one was made all the same.
    pub async fn create(&self, draft: &Draft<'_>) -> Result<PullRequest> {
        let prefix = if draft.draft {
            self.facts().draft_prefix
        } else {
            ""
        };
        let title = &clip(&format!("{prefix}{}", draft.title), MAX_TITLE);
        let draft = Draft { title, ..*draft };
        let (route, body) = self.api.new_pull(&self.client, &draft).await?;
        match self.client.post(&route, &body).await {
            Ok(pull) => self.read_pull(&pull),
            Err(error) => self.find(draft.head).await.ok().flatten().ok_or(error),
        }
    }

    pub async fn update(&self, number: u64, title: &str, body: &str) -> Result<()> {
        let body_field = self.facts().body_field;
        let changes = json!({"title": clip(title, MAX_TITLE), body_field: body});
        self.edit(&self.pull_route(number), changes).await
    }

    pub async fn add_labels(&self, number: u64, labels: &[String]) -> Result<()> {
        let labels: Vec<String> = labels.iter().map(|label| clip(label, MAX_LABEL)).collect();
        self.api.add_labels(&self.client, number, &labels).await
    }

    pub async fn remove_label(&self, number: u64, name: &str) -> Result<()> {
        self.api.remove_label(&self.client, number, name).await
    }
}

/// What a pull request holds, for when there is no clone.
impl Forge {
    /// The changed files, and how many more there are than the forge will list.
    pub async fn files(&self, pull: &PullRequest) -> Result<(Vec<FileDiff>, usize)> {
        let files = self.api.files(&self.client, pull.number).await?;
        let files = files.map_err(|cause| {
            let url = &pull.html_url;
            anyhow!("{url}: {cause}; run fixdeck in a clone, where git gives the diff")
        })?;
        if files.is_empty() && pull.files > Some(0) {
            let cause = format!("the forge lists none of the files of {}", pull.html_url);
            return Err(Unavailable::new(cause).into());
        }
        let unlisted = pull.files.unwrap_or(0).saturating_sub(files.len());
        Ok((files, unlisted))
    }

    /// The commits' messages, oldest first.
    pub async fn commits(&self, number: u64) -> Result<Vec<String>> {
        let route = format!("{}/commits", self.pull_route(number));
        let commits = self.client.list(&route).await?;
        let message =
            |commit: &Value| string(&commit["commit"]["message"]).or(string(&commit["message"]));
        let mut messages: Vec<String> = commits.iter().filter_map(message).collect();
        if self.facts().lists_newest_commit_first {
            messages.reverse();
        }
        Ok(messages)
    }

    /// A file at a commit or a branch. `None` if it is not there, or is too large to be sent.
    pub async fn content(&self, path: &RepoPath, at: &str) -> Result<Option<Text>> {
        let route = self.api.content_route(path, at);
        let file = found(self.client.get(&route).await)?.unwrap_or_default();
        let Some(content) = file["content"].as_str() else {
            return Ok(None);
        };
        if file["encoding"] != "base64" {
            return Ok(None);
        }
        let bytes = BASE64_STANDARD.decode(content.replace(['\n', '\r'], ""));
        let bytes = bytes.with_context(|| self.client.not_understood(&route))?;
        Ok(Some(Text::new(bytes)))
    }

    /// Every file at a commit or a branch, as far as the forge lists them.
    pub async fn tree(&self, at: &str) -> Result<Vec<RepoPath>> {
        let entries = self.api.tree(&self.client, at).await?;
        let files = entries.iter().filter(|entry| entry["type"] == "blob");
        Ok(files
            .filter_map(|entry| RepoPath::new(entry["path"].as_str()?).ok())
            .collect())
    }
}

/// Comments: in the conversation, and on lines.
impl Forge {
    /// Those that we wrote, oldest first.
    async fn ours(&self, comments: &[Value]) -> Result<Vec<Comment>> {
        let me = self.me().await?;
        let mut ours: Vec<Comment> = comments
            .iter()
            .filter_map(Comment::read)
            .filter(|comment| comment.author == me)
            .collect();
        ours.sort_by_key(|comment| comment.id);
        Ok(ours)
    }

    /// Our comments in the conversation, oldest first.
    pub async fn own_comments(&self, number: u64) -> Result<Vec<Comment>> {
        let route = self.api.conversation_route(number);
        self.ours(&self.client.list(&route).await?).await
    }

    /// Our reviews, and our comments on lines.
    pub async fn own_review_comments(&self, number: u64) -> Result<Vec<Comment>> {
        let all = self.api.review_comments(self, number).await?;
        self.ours(&all).await
    }

    pub async fn comment(&self, number: u64, body: &str) -> Result<Comment> {
        let route = self.api.conversation_route(number);
        let body = comment_body(body);
        let made = self.client.post_once(&route, body, &route).await?;
        let made = Comment::read(&made).with_context(|| self.client.not_understood(&route))?;
        if !made.author.is_empty() {
            let _ = self.me.set(made.author.clone());
        }
        Ok(made)
    }

    pub async fn edit_comment(&self, number: u64, id: u64, body: &str) -> Result<()> {
        let route = self.api.comment_route(number, id);
        self.edit(&route, comment_body(body)).await
    }

    pub async fn delete_comment(&self, number: u64, id: u64) -> Result<()> {
        let route = self.api.comment_route(number, id);
        self.client.delete(&route).await
    }

    /// All that has been said, in the conversation, in reviews and on lines, oldest first.
    pub async fn conversation(&self, pull: &PullRequest) -> Result<Vec<Thread>> {
        let mut all = self.api.threads(&self.client, pull).await?;
        for thread in &mut all {
            thread
                .remarks
                .sort_by_key(|remark| (remark.created.clone(), remark.id));
        }
        all.sort_by_key(|thread| thread.remarks.first().map(|it| (it.created.clone(), it.id)));
        Ok(all)
    }

    /// Answers in a thread on some lines.
    pub async fn reply(&self, pull: &PullRequest, thread: &str, body: &str) -> Result<()> {
        let (route, body) = self.api.new_reply(pull, thread, &clip(body, MAX_BODY));
        let listing = self.api.replies_route(pull.number);
        self.client.post_once(&route, body, &listing).await?;
        Ok(())
    }

    /// The info string of a fence whose code replaces these lines when it is committed.
    pub fn suggestion_fence(&self, lines: &RangeInclusive<usize>) -> String {
        self.api.suggestion_fence(lines)
    }

    /// Posts comments on lines, and their summary, as one review.
    pub async fn review(
        &self,
        pull: &PullRequest,
        inline: &[Inline],
        summary: Summary<'_>,
        stance: Stance,
    ) -> Result<()> {
        self.api
            .post_review(self, pull, inline, summary, stance)
            .await
    }
}

fn comment_body(text: &str) -> Value {
    json!({"body": clip(text, MAX_BODY)})
}

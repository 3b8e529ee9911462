//! What differs between forges. Each forge is one file that implements `ForgeApi`, and an entry in
//! the list here.

use std::{ops::RangeInclusive, path::Path};

use anyhow::Result;
use async_trait::async_trait;
use http::HeaderMap;
use serde_json::Value;

use super::client::Client;
use super::delivery::WebhookHeaders;
use super::hook::Trigger;
use super::pull::{CommitState, Draft, Inline, PullRequest, Summary};
use super::rights::Rights;
use super::{Forge, gitea::Gitea, github::GitHub, gitlab::GitLab};
use crate::domain::review::conversation::{Stance, Thread};
use crate::domain::review::diff::FileDiff;
use crate::domain::text::RepoPath;
use crate::infra::config::ForgeKind;
use crate::infra::git::remote::Address;

impl ForgeKind {
    /// In the order in which an unknown host is asked what it is.
    pub(super) const ALL: [Self; 3] = [Self::GitHub, Self::Gitea, Self::GitLab];

    pub(super) fn api(self) -> &'static dyn ForgeApi {
        match self {
            Self::GitHub => &GitHub,
            Self::Gitea => &Gitea,
            Self::GitLab => &GitLab,
        }
    }

    pub(super) fn facts(self) -> &'static ForgeFacts {
        self.api().facts()
    }

    /// The API of the forge's own public site.
    pub fn public_api(self) -> Option<&'static str> {
        self.facts().public_api
    }
}

/// The differences that are plain values.
pub struct ForgeFacts {
    pub token_variable: &'static str,
    /// Read when `token_variable` is not set.
    pub other_token_variable: Option<&'static str>,
    pub public_site: Option<&'static str>,
    pub public_api: Option<&'static str>,
    /// The path of the API on a self-hosted forge.
    pub api_path: &'static str,
    /// What stands before the number in a pull request's web address.
    pub link_segments: &'static [&'static str],
    /// How many parts a repository's name may have.
    pub max_repo_parts: usize,
    /// The query that asks for the largest page.
    pub page_size: &'static str,
    /// The route of the repository's pull requests.
    pub pulls_route: &'static str,
    /// What it calls a pull request that is open.
    pub open_state: &'static str,
    /// The folder of `refs/` in which pull requests' commits are kept.
    pub ref_folder: &'static str,
    /// What a draft's title begins with.
    pub draft_prefix: &'static str,
    /// The field that holds a pull request's text.
    pub body_field: &'static str,
    /// Whether a change is sent with PUT, and not with PATCH.
    pub edits_with_put: bool,
    /// Whether an issue may have the same number as a pull request.
    pub numbers_issues_apart: bool,
    pub lists_newest_commit_first: bool,
    /// The likeliest name of an app, where an app's token may not ask for its user.
    pub app_user: Option<&'static str>,
}

/// Where a web address leads.
pub struct Location {
    pub api_url: String,
    pub repo: Option<String>,
}

#[async_trait]
pub trait ForgeApi: Sync {
    fn facts(&self) -> &'static ForgeFacts;

    /// Whether a host's name alone shows that it is this forge.
    fn owns_host(&self, host: &str) -> bool;
    /// Asks a host, with no token, whether it is this forge.
    async fn answers_at(&self, http: &reqwest::Client, address: &Address) -> bool;
    fn locate(&self, address: &Address) -> Location;
    /// The token that the forge's own command-line program keeps for a host.
    async fn stored_token(&self, _host: &str, _folder: &Path) -> Option<String> {
        None
    }

    fn repo_route(&self, repo: &str) -> String;
    fn conversation_route(&self, number: u64) -> String;
    fn comment_route(&self, number: u64, id: u64) -> String;
    fn content_route(&self, path: &RepoPath, at: &str) -> String;

    fn read_pull(&self, pull: &Value) -> Option<PullRequest>;
    /// The open pull request from one of our branches.
    async fn find_pull(&self, forge: &Forge, branch: &str) -> Result<Option<PullRequest>>;
    /// The newest one from that branch into `base`, also if it is closed and the branch is gone.
    async fn find_any_pull(
        &self,
        forge: &Forge,
        branch: &str,
        base: &str,
    ) -> Result<Option<PullRequest>>;
    /// The route and the body of the request that opens a pull request.
    async fn new_pull(&self, client: &Client, draft: &Draft<'_>) -> Result<(String, Value)>;
    /// The inner error is why the forge's diff cannot be read.
    async fn files(&self, client: &Client, number: u64) -> Result<Result<Vec<FileDiff>, String>>;
    /// The entries of a commit's tree, at every depth.
    async fn tree(&self, client: &Client, at: &str) -> Result<Vec<Value>>;

    async fn threads(&self, client: &Client, pull: &PullRequest) -> Result<Vec<Thread>>;
    /// The route and the body of the request that answers in a thread.
    fn new_reply(&self, pull: &PullRequest, thread: &str, body: &str) -> (String, Value);
    /// The list in which what `new_reply` makes shows.
    fn replies_route(&self, number: u64) -> String;
    fn status_word(&self, state: CommitState) -> &'static str {
        match state {
            CommitState::Passed => "success",
            CommitState::Failed => "failure",
            CommitState::CouldNotRun => "error",
        }
    }

    /// Reviews, and comments on lines. Ours are all among them.
    async fn review_comments(&self, forge: &Forge, number: u64) -> Result<Vec<Value>>;
    async fn post_review(
        &self,
        forge: &Forge,
        pull: &PullRequest,
        inline: &[Inline],
        summary: Summary<'_>,
        stance: Stance,
    ) -> Result<()>;
    fn suggestion_fence(&self, _lines: &RangeInclusive<usize>) -> String {
        "suggestion".to_owned()
    }

    async fn add_labels(&self, client: &Client, number: u64, labels: &[String]) -> Result<()>;
    async fn remove_label(&self, client: &Client, number: u64, name: &str) -> Result<()>;
    /// What the repository's own entry, and the headers that came with it, show of the token.
    async fn rights(&self, client: &Client, repo: &Value, headers: &HeaderMap) -> Rights;
    async fn is_collaborator(&self, client: &Client, login: &str, id: u64) -> Result<bool>;

    /// What a webhook's headers say. `None` if another forge sent it.
    fn read_delivery<'a>(
        &self,
        headers: &'a HeaderMap,
        body: &[u8],
        secret: &str,
    ) -> Option<WebhookHeaders<'a>>;
    /// `None` for another forge's event, and for one that asks nothing.
    fn read_event(&self, event: &str, payload: &Value) -> Option<Trigger>;
}

#[cfg(test)]
mod tests {
    use crate::infra::config::{FORGE_TOKENS, ForgeKind};

    #[test]
    fn no_forges_token_reaches_a_tool() {
        for facts in ForgeKind::ALL.map(ForgeKind::facts) {
            for variable in facts
                .other_token_variable
                .into_iter()
                .chain([facts.token_variable])
            {
                assert!(
                    FORGE_TOKENS.contains(&variable),
                    "add {variable} to FORGE_TOKENS"
                );
            }
        }
    }
}

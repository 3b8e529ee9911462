//! Pull requests on GitHub, GitLab and Gitea. Each call states where the three differ.

mod client;
mod comments;
mod contents;
pub mod delivery;
mod find;
pub mod hook;

use anyhow::{Context, Result, bail};
use axum::http::Method;
use serde_json::{Value, json};

use crate::domain::text::clip;
use crate::infra::config::ForgeKind;
use client::{Client, encode, found};

pub use comments::Inline;
pub use find::{ForgeConfig, Link, find};

/// GitHub's limits, in characters. The others' are no tighter.
pub const MAX_BODY: usize = 65_536;
const MAX_TITLE: usize = 250;
const MAX_LABEL: usize = 50;

pub struct Forge {
    client: Client,
    /// The token's user.
    me: tokio::sync::OnceCell<String>,
}

#[derive(Clone, Debug)]
pub struct PullRequest {
    pub number: u64,
    pub html_url: String,
    pub title: Option<String>,
    pub body: Option<String>,
    pub head: PullRef,
    pub base: PullRef,
    pub from_fork: bool,
    pub labels: Vec<String>,
    /// How many files it changes, if the forge says.
    files: Option<usize>,
    /// The commits that GitLab wants with an inline comment.
    diff_refs: Value,
    state: String,
    merged: bool,
}

/// One side of a pull request.
#[derive(Clone, Debug)]
pub struct PullRef {
    pub branch: String,
    pub commit: String,
    pub clone_url: Option<String>,
    repo: Option<String>,
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        !matches!(self.state.as_str(), "closed" | "merged")
    }

    pub fn is_merged(&self) -> bool {
        self.merged
    }

    fn read(kind: ForgeKind, pull: &Value) -> Option<Self> {
        let end = |branch: &Value, commit: &Value, repo: &Value| PullRef {
            branch: string(branch).unwrap_or_default(),
            commit: string(commit).unwrap_or_default(),
            clone_url: string(&repo["clone_url"]),
            repo: string(&repo["full_name"]),
        };
        let side = |side: &Value| end(&side["ref"], &side["sha"], &side["repo"]);
        let labels = pull["labels"].as_array().into_iter().flatten();
        let mut read = Self {
            number: pull["iid"].as_u64().or(pull["number"].as_u64())?,
            html_url: string(&pull["html_url"]).or(string(&pull["web_url"]))?,
            title: string(&pull["title"]),
            body: string(&pull["body"]).or(string(&pull["description"])),
            head: side(&pull["head"]),
            base: side(&pull["base"]),
            from_fork: false,
            labels: labels
                .filter_map(|label| string(label).or(string(&label["name"])))
                .collect(),
            files: pull["changed_files"].as_u64().map(|files| files as usize),
            diff_refs: pull["diff_refs"].clone(),
            state: string(&pull["state"]).unwrap_or_default(),
            merged: pull["merged_at"].is_string() || pull["state"] == "merged",
        };
        // A fork that has been deleted has no name, and is a fork still.
        read.from_fork = read.head.repo != read.base.repo;
        if kind == ForgeKind::GitLab {
            read.head = end(&pull["source_branch"], &pull["sha"], &Value::Null);
            read.base = end(
                &pull["target_branch"],
                &read.diff_refs["start_sha"],
                &Value::Null,
            );
            read.base.clone_url = read
                .html_url
                .split_once("/-/")
                .map(|(project, _)| format!("{project}.git"));
            read.from_fork = pull["source_project_id"] != pull["target_project_id"];
            // Past its limit, GitLab counts "1000+".
            read.files = pull["changes_count"].as_str().and_then(|count| {
                Some(
                    count.trim_end_matches('+').parse::<usize>().ok()?
                        + usize::from(count.ends_with('+')),
                )
            });
        }
        Some(read)
    }
}

pub struct Draft<'a> {
    pub head: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

impl Forge {
    /// For writing, which needs a token.
    pub fn connect(site: ForgeConfig) -> Result<Self> {
        if site.token.is_none() {
            bail!(
                "there is no token for {}; set {}, or pass --no-forge to only push",
                site.api_url,
                site.token_variable()
            );
        }
        Self::open(site)
    }

    /// A public repository can be read with no token.
    pub fn open(site: ForgeConfig) -> Result<Self> {
        Ok(Self {
            client: Client::new(site)?,
            me: Default::default(),
        })
    }

    pub fn site(&self) -> &ForgeConfig {
        &self.client.site
    }

    pub fn may_write(&self) -> Result<()> {
        let site = self.site();
        anyhow::ensure!(
            site.token.is_some(),
            "there is no token for {}; {}",
            site.api_url,
            site.token_advice()
        );
        Ok(())
    }

    /// Whether an issue may have the same number as a pull request.
    pub fn numbers_issues_apart(&self) -> bool {
        self.is(ForgeKind::GitLab)
    }

    fn is(&self, kind: ForgeKind) -> bool {
        self.site().kind == kind
    }

    fn pulls(&self) -> &'static str {
        if self.is(ForgeKind::GitLab) {
            "merge_requests"
        } else {
            "pulls"
        }
    }

    /// The ref under which the forge keeps a pull request's commits.
    pub fn head_ref(&self, number: u64) -> String {
        let folder = if self.is(ForgeKind::GitLab) {
            "merge-requests"
        } else {
            "pull"
        };
        format!("refs/{folder}/{number}/head")
    }

    fn read(&self, pull: &Value) -> Result<PullRequest> {
        PullRequest::read(self.site().kind, pull)
            .with_context(|| self.client.not_understood(self.pulls()))
    }

    pub async fn pull(&self, number: u64) -> Result<PullRequest> {
        self.read(
            &self
                .client
                .get(&format!("{}/{number}", self.pulls()))
                .await?,
        )
    }

    /// The repository that our branches are pushed to.
    fn head_repo(&self) -> &str {
        self.site().head_repo.as_ref().unwrap_or(&self.site().repo)
    }

    fn head_owner(&self) -> &str {
        self.head_repo().split('/').next().unwrap_or_default()
    }

    /// The open pull request from one of our branches.
    pub async fn find(&self, branch: &str) -> Result<Option<PullRequest>> {
        let route = match self.site().kind {
            ForgeKind::GitHub => format!(
                "pulls?state=open&head={}",
                encode(&format!("{}:{branch}", self.head_owner()))
            ),
            ForgeKind::GitLab => format!(
                "merge_requests?state=opened&source_branch={}",
                encode(branch)
            ),
            // Gitea has no filter by branch.
            ForgeKind::Gitea => "pulls?state=open".to_owned(),
        };
        for pull in self.client.list(&route).await? {
            let pull = self.read(&pull)?;
            let ours = match &pull.head.repo {
                Some(repo) => repo.eq_ignore_ascii_case(self.head_repo()),
                None => !pull.from_fork || self.site().head_repo.is_some(),
            };
            // GitHub has filtered by owner, and knows a repository that was renamed.
            if pull.head.branch == branch && (ours || self.is(ForgeKind::GitHub)) {
                return Ok(Some(pull));
            }
        }
        Ok(None)
    }

    /// Opens a pull request. After a failure it looks whether one was made all the same.
    pub async fn create(&self, draft: &Draft<'_>) -> Result<PullRequest> {
        // Gitea and GitLab know a draft by its title.
        let prefix = match (draft.draft, self.site().kind) {
            (true, ForgeKind::Gitea) => "WIP: ",
            (true, ForgeKind::GitLab) => "Draft: ",
            _ => "",
        };
        let title = clip(&format!("{prefix}{}", draft.title), MAX_TITLE);
        let (mut route, fork) = (self.pulls().to_owned(), &self.site().head_repo);
        let body = if self.is(ForgeKind::GitLab) {
            let mut body = json!({"source_branch": draft.head, "target_branch": draft.base, "title": title, "description": draft.body});
            if let Some(fork) = fork {
                let target = self
                    .client
                    .get(&format!("/projects/{}", encode(&self.site().repo)))
                    .await?;
                body["target_project_id"] = target["id"].clone();
                route = format!("/projects/{}/{route}", encode(fork));
            }
            body
        } else {
            let owner = fork.as_ref().map(|_| format!("{}:", self.head_owner()));
            json!({"head": owner.unwrap_or_default() + draft.head, "base": draft.base, "title": title, "body": draft.body, "draft": draft.draft})
        };
        match self.client.send(Method::POST, &route, body).await {
            Ok(pull) => self.read(&pull),
            Err(error) => self.find(draft.head).await.ok().flatten().ok_or(error),
        }
    }

    pub async fn update(&self, number: u64, title: &str, body: &str) -> Result<()> {
        let (method, field) = match self.is(ForgeKind::GitLab) {
            true => (Method::PUT, "description"),
            false => (Method::PATCH, "body"),
        };
        let changes = json!({"title": clip(title, MAX_TITLE), field: body});
        self.client
            .send(method, &format!("{}/{number}", self.pulls()), changes)
            .await
            .map(drop)
    }

    pub async fn add_labels(&self, number: u64, labels: &[String]) -> Result<()> {
        let labels: Vec<String> = labels.iter().map(|label| clip(label, MAX_LABEL)).collect();
        if self.is(ForgeKind::GitLab) {
            return self
                .change_labels(number, "add_labels", &labels.join(","))
                .await;
        }
        if self.is(ForgeKind::Gitea) {
            // GitHub creates a label that it does not know, and Gitea drops it.
            let known = self.client.list("labels").await?;
            for name in labels
                .iter()
                .filter(|name| known.iter().all(|label| label["name"] != **name))
            {
                self.client
                    .send(
                        Method::POST,
                        "labels",
                        json!({"name": name, "color": "#4c9a76"}),
                    )
                    .await?;
            }
        }
        let route = format!("issues/{number}/labels");
        self.client
            .send(Method::POST, &route, json!({"labels": labels}))
            .await
            .map(drop)
    }

    pub async fn remove_label(&self, number: u64, name: &str) -> Result<()> {
        let route = format!("issues/{number}/labels");
        let label = match self.site().kind {
            ForgeKind::GitLab => return self.change_labels(number, "remove_labels", name).await,
            ForgeKind::GitHub => encode(name),
            ForgeKind::Gitea => match self
                .client
                .list(&route)
                .await?
                .iter()
                .find(|label| label["name"] == name)
            {
                Some(label) => label["id"].to_string(),
                None => return Ok(()),
            },
        };
        found(
            self.client
                .send(Method::DELETE, &format!("{route}/{label}"), Value::Null)
                .await,
        )
        .map(drop)
    }

    async fn change_labels(&self, number: u64, field: &str, names: &str) -> Result<()> {
        let route = format!("merge_requests/{number}");
        self.client
            .send(Method::PUT, &route, json!({field: names}))
            .await
            .map(drop)
    }

    /// Whether a user may write to the repository. GitLab knows users by `id`.
    pub async fn is_collaborator(&self, login: &str, id: u64) -> Result<bool> {
        if self.is(ForgeKind::GitLab) {
            const DEVELOPER: u64 = 30;
            let member = found(self.client.get(&format!("members/all/{id}")).await)?;
            return Ok(
                member.is_some_and(|member| member["access_level"].as_u64() >= Some(DEVELOPER))
            );
        }
        let route = format!("collaborators/{}", encode(login));
        match found(self.client.get(&format!("{route}/permission")).await) {
            // Gitea tells only an administrator of another user's rights.
            Err(error) if self.is(ForgeKind::Gitea) && client::status_of(&error) == Some(403) => {
                let owns = self.site().repo.split('/').next() == Some(login);
                Ok(owns || found(self.client.get(&route).await)?.is_some())
            }
            rights => Ok(rights?.is_some_and(|rights| {
                matches!(
                    rights["permission"].as_str(),
                    Some("owner" | "admin" | "maintain" | "write")
                )
            })),
        }
    }
}

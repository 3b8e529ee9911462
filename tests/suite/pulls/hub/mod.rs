//! A fake GitHub or GitLab for one pull request, `feature` into `main` of the repository's remote.
//! It holds callers to the documented rules, pages its lists, and can throttle.

mod dialects;

use std::{
    collections::HashMap,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex, MutexGuard},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::support::{
    Repo,
    http::{Request, Server, respond},
    text,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    GitHub,
    GitLab,
}

pub struct State {
    kind: Kind,
    remote: PathBuf,
    pub url: String,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub fork: bool,
    /// Each with `id`, `author` and `body`. One on some lines has `path` and `line` too.
    pub comments: Vec<Value>,
    pub inline: Vec<Value>,
    pub reviews: Vec<Value>,
    pub statuses: Vec<Value>,
    /// The merge requests that were opened.
    pub opened: Vec<Value>,
    /// Turns this many requests away with a rate limit.
    pub throttled: usize,
    /// Answers 403 to a write whose route holds this.
    pub forbidden: Option<&'static str>,
    /// The origin to which a write under the repository's name is redirected, as after a rename.
    pub moved_to: Option<String>,
    /// How many more times GitLab gives the merge request before it has its diff.
    pub preparing: usize,
    /// The token's user. One that ends in `[bot]` is an app.
    pub login: &'static str,
    pub scopes: Option<&'static str>,
    /// The repository's own entry.
    pub repository: Value,
    next_id: u64,
}

pub struct Hub {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

type Answer = (u16, Value);

const BY_NAME: &str = "/repos/octo/sample/";
const BY_ID: &str = "/repositories/5/";

impl Hub {
    /// Serves `octo/sample`, and makes it the repository's `origin`.
    pub fn behind(repo: &mut Repo, kind: Kind) -> Self {
        let remote = repo.root.with_file_name("remote.git");
        let state = Arc::new(Mutex::new(State {
            kind,
            remote: remote.clone(),
            url: String::new(),
            title: "Add totals".into(),
            body: "For #7.".into(),
            labels: vec!["mine".into()],
            fork: false,
            comments: Vec::new(),
            inline: Vec::new(),
            reviews: Vec::new(),
            statuses: Vec::new(),
            opened: Vec::new(),
            throttled: 0,
            forbidden: None,
            moved_to: None,
            preparing: 0,
            login: "fixdeck-bot",
            scopes: None,
            repository: json!({}),
            next_id: 100,
        }));
        let shared = state.clone();
        let server = Server::start(move |request, socket| {
            let mut state = shared.lock().unwrap();
            if state.throttled > 0 {
                state.throttled -= 1;
                let status = if kind == Kind::GitHub { 403 } else { 429 };
                return respond(
                    socket,
                    status,
                    "retry-after: 1\r\n",
                    json!({"message": "rate limit"}),
                );
            }
            if let Some(origin) = &state.moved_to
                && request.method != "GET"
                && request.path.contains(BY_NAME)
            {
                let location = format!(
                    "location: {origin}{}\r\n",
                    request.path.replace(BY_NAME, BY_ID)
                );
                return respond(
                    socket,
                    307,
                    &location,
                    json!({"message": "Moved Permanently"}),
                );
            }
            let path = request.path.replace(BY_ID, BY_NAME);
            let (route, query) = path.split_once('?').unwrap_or((&path, ""));
            let query: HashMap<String, String> = url::form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect();
            let (status, mut body) = state.answer(request, route, &query);
            let mut headers = if route.contains("/v3/") == (kind == Kind::GitHub) {
                "x-github-request-id: 1\r\nx-gitlab-meta: 1\r\n"
            } else {
                ""
            }
            .to_owned();
            if let (Kind::GitHub, Some(scopes)) = (kind, state.scopes) {
                headers += &format!("x-oauth-scopes: {scopes}\r\n");
            }
            if let Some(all) = body.as_array()
                && request.method == "GET"
            {
                let number = |name: &str, usual: usize| {
                    query
                        .get(name)
                        .map_or(usual, |given| given.parse().unwrap())
                };
                let size = number("per_page", if kind == Kind::GitHub { 30 } else { 20 }).min(100);
                let page = number("page", 1);
                if all.len() > size * page {
                    headers += &match kind {
                        Kind::GitHub => format!(
                            "link: <{}{route}?page={}>; rel=\"next\"\r\n",
                            state.url,
                            page + 1
                        ),
                        Kind::GitLab => format!("x-next-page: {}\r\n", page + 1),
                    };
                }
                body = all
                    .iter()
                    .skip(size * (page - 1))
                    .take(size)
                    .cloned()
                    .collect();
            }
            respond(
                socket,
                status,
                &headers,
                if status == 204 {
                    String::new()
                } else {
                    body.to_string()
                },
            );
        });
        state.lock().unwrap().url = server.url.clone();
        let url = format!("{}/octo/sample.git", server.url);
        repo.git(&format!("remote set-url origin {url}"));
        repo.git(&format!(
            "config --global url.{}.insteadOf {url}",
            remote.display()
        ));
        repo.env.insert(
            if kind == Kind::GitHub {
                "GITHUB_TOKEN"
            } else {
                "GITLAB_TOKEN"
            }
            .into(),
            "dummy-forge-token".into(),
        );
        Self { server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// How many comments the conversation has, and how many are on lines.
    pub fn counts(&self) -> (usize, usize) {
        let state = self.state();
        (state.comments.len(), state.inline.len())
    }

    pub fn link(&self) -> String {
        self.state().link()
    }

    /// The bodies in the conversation that hold these words.
    pub fn comments_with(&self, words: &str) -> Vec<String> {
        self.state()
            .comments
            .iter()
            .map(|comment| text(&comment["body"]).to_owned())
            .filter(|body| body.contains(words))
            .collect()
    }

    /// Everything that has been posted, as one text.
    pub fn posted(&self) -> String {
        let state = self.state();
        let all = state
            .comments
            .iter()
            .chain(&state.inline)
            .chain(&state.reviews)
            .map(|comment| text(&comment["body"]));
        all.chain([state.body.as_str()])
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Each inline comment's path and last line.
    pub fn places(&self) -> Vec<String> {
        self.state()
            .inline
            .iter()
            .map(|comment| format!("{}:{}", text(&comment["path"]), comment["line"]))
            .collect()
    }
}

impl State {
    fn link(&self) -> String {
        format!(
            "{}/octo/sample/{}/1",
            self.url,
            if self.kind == Kind::GitHub {
                "pull"
            } else {
                "-/merge_requests"
            }
        )
    }

    fn git(&self, args: &[&str]) -> Option<Vec<u8>> {
        let output = Command::new("git")
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .arg("-C")
            .arg(&self.remote)
            .args(args)
            .output()
            .unwrap();
        if !output.status.success() {
            return None;
        }
        Some(output.stdout)
    }

    fn line(&self, args: &[&str]) -> String {
        String::from_utf8_lossy(&self.git(args).unwrap_or_default())
            .trim_end()
            .to_owned()
    }

    /// Each changed file's path, old path, fate and patch.
    fn files(&self) -> Vec<(String, String, &'static str, Option<String>)> {
        let diff = format!("\n{}", self.line(&["diff", "-M", "main...feature"]));
        let file = |part: &str| {
            let (old, new) = part.lines().next().unwrap().split_once(" b/").unwrap();
            let fates = [
                ("\nnew file", "added"),
                ("\ndeleted file", "removed"),
                ("\nrename from", "renamed"),
            ];
            let fate = fates
                .into_iter()
                .find(|(sign, _)| part.contains(sign))
                .map_or("modified", |(_, fate)| fate);
            (
                new.to_owned(),
                old.to_owned(),
                fate,
                part.find("\n@@").map(|at| part[at + 1..].to_owned()),
            )
        };
        diff.split("\ndiff --git a/").skip(1).map(file).collect()
    }

    /// For a line of the new file that the diff shows: its hunk, and its number in the old file.
    fn shown(&self, path: &Value, line: &Value) -> Option<(usize, Option<u64>)> {
        let patch = self.files().into_iter().find(|(own, ..)| own == path)?.3?;
        let mut hunk = 0;
        let mut old = 0;
        let mut new = 0;
        let header = regex::Regex::new(r"^@@ -(\d+)\S* \+(\d+)").unwrap();
        for row in patch.lines() {
            if let Some(found) = header.captures(row) {
                hunk += 1;
                old = found[1].parse().unwrap();
                new = found[2].parse::<u64>().unwrap();
            } else if !row.starts_with(['-', '\\']) && *line == new {
                return Some((hunk, row.starts_with(' ').then_some(old)));
            } else {
                old += u64::from(row.starts_with(['-', ' ']));
                new += u64::from(row.starts_with(['+', ' ']));
            }
        }
        None
    }

    /// Whether the diff removes this line of the old file.
    fn removes(&self, path: &Value, line: &Value) -> bool {
        let diff = self.line(&["diff", "-U0", "main...feature", "--", text(path)]);
        let header = regex::Regex::new(r"(?m)^@@ -(\d+)(?:,(\d+))?").unwrap();
        header.captures_iter(&diff).any(|hunk| {
            let first: u64 = hunk[1].parse().unwrap();
            let lines = hunk
                .get(2)
                .map_or(1, |lines| lines.as_str().parse().unwrap());
            line.as_u64()
                .is_some_and(|line| (first..first + lines).contains(&line))
        })
    }

    fn made(&mut self, mut comment: Value) -> Value {
        self.next_id += 1;
        comment["id"] = json!(self.next_id);
        comment["html_url"] = json!(format!("{}#{}", self.link(), self.next_id));
        comment["updated_at"] = json!(format!("{:09}", self.next_id));
        comment["user"] = json!({"login": self.login});
        comment["author"] = json!({"username": "fixdeck-bot"});
        comment
    }

    fn pull(&self) -> Value {
        let [head, base] = ["feature", "main"].map(|branch| self.line(&["rev-parse", branch]));
        self.git(&[
            "update-ref",
            if self.kind == Kind::GitHub {
                "refs/pull/1/head"
            } else {
                "refs/merge-requests/1/head"
            },
            &head,
        ]);
        let repo = |name: &str| json!({"full_name": name, "clone_url": format!("{}/{name}.git", self.url)});
        match self.kind {
            Kind::GitHub => json!({
                "number": 1, "user": {"login": "author"}, "html_url": self.link(), "state": "open", "title": self.title, "body": self.body, "changed_files": self.files().len(),
                "labels": self.labels.iter().map(|name| json!({"name": name})).collect::<Vec<_>>(),
                "head": {"ref": "feature", "sha": head, "repo": repo(if self.fork { "stranger/sample" } else { "octo/sample" })},
                "base": {"ref": "main", "sha": base, "repo": repo("octo/sample")},
            }),
            Kind::GitLab => json!({
                "id": 900, "iid": 1, "author": {"username": "author"}, "web_url": self.link(), "state": "opened", "title": self.title, "description": self.body, "labels": self.labels,
                "source_branch": "feature", "target_branch": "main", "sha": head, "source_project_id": 5 + u8::from(self.fork), "target_project_id": 5,
                "changes_count": self.files().len().to_string(),
                "diff_refs": {"base_sha": self.line(&["merge-base", "main", "feature"]), "start_sha": base, "head_sha": head},
            }),
        }
    }

    fn answer(
        &mut self,
        request: &Request,
        route: &str,
        query: &HashMap<String, String>,
    ) -> Answer {
        let missing = (404, json!({"message": "Not Found"}));
        let (api, project, most) = match self.kind {
            Kind::GitHub => ("/api/v3", "/repos/octo/sample/", 65_536),
            Kind::GitLab => ("/api/v4", "/projects/octo%2Fsample/", 1_000_000),
        };
        let forbidden = (
            403,
            json!({"message": "Resource not accessible by integration"}),
        );
        if route == "/api/graphql" {
            return (200, json!({"data": {"viewer": {"login": self.login}}}));
        }
        let Some(route) = route.strip_prefix(api) else {
            return missing;
        };
        if request
            .headers
            .get("authorization")
            .is_none_or(|given| given != "Bearer dummy-forge-token")
        {
            return (401, json!({"message": "401 Unauthorized"}));
        }
        if request.method != "GET" && self.forbidden.is_some_and(|part| route.contains(part)) {
            return forbidden;
        }
        if route == project.trim_end_matches('/') {
            return (200, self.repository.clone());
        }
        if let ("/personal_access_tokens/self", Some(scope)) = (route, self.scopes) {
            return (200, json!({"scopes": [scope]}));
        }
        if route == "/user" && self.login.ends_with("[bot]") {
            return forbidden;
        }
        if route == "/user" {
            return (
                200,
                json!({"login": "fixdeck-bot", "username": "fixdeck-bot"}),
            );
        }
        let Some(route) = route.strip_prefix(project) else {
            return missing;
        };
        let method = request.method.as_str();
        let body = &request.body;
        if body.as_object().is_some_and(|all| {
            all.values().any(|value| {
                value.is_null()
                    || value
                        .as_str()
                        .is_some_and(|text| text.chars().count() > most)
            })
        }) {
            return (
                422,
                json!({"message": "Validation Failed", "errors": ["a field is null, or too long"]}),
            );
        }
        let decoded = |part: &str| {
            url::form_urlencoded::parse(part.as_bytes())
                .map(|(name, _)| name)
                .collect::<String>()
        };
        let parts: Vec<&str> = route.split('/').collect();
        match (method, &parts[..]) {
            ("GET", ["merge_requests", "1"]) if self.preparing > 0 => {
                self.preparing -= 1;
                let mut pull = self.pull();
                pull["diff_refs"] = Value::Null;
                pull["changes_count"] = Value::Null;
                (200, pull)
            }
            ("GET", ["merge_requests", "1", "diffs"])
                if query["per_page"].parse::<u32>().unwrap() > 30 =>
            {
                (500, json!({"message": "500 Internal Server Error"}))
            }
            ("GET", ["pulls" | "merge_requests", "1"]) => (200, self.pull()),
            ("GET", ["pulls" | "merge_requests"])
                if !query.contains_key("head") && !query.contains_key("source_branch") =>
            {
                (200, json!([self.pull()]))
            }
            ("POST", ["statuses", commit]) if *commit == self.line(&["rev-parse", "feature"]) => {
                (201, self.statuses.push_mut(body.clone()).clone())
            }
            ("GET", ["pulls" | "merge_requests"]) => {
                let branch = query
                    .get("source_branch")
                    .map(String::as_str)
                    .or_else(|| query["head"].strip_prefix("octo:"))
                    .unwrap();
                (
                    200,
                    self.opened
                        .iter()
                        .cloned()
                        .chain([self.pull()])
                        .filter(|pull| {
                            pull["source_branch"] == branch || pull["head"]["ref"] == branch
                        })
                        .collect(),
                )
            }
            ("GET", [_, "1", "commits"]) => (
                200,
                self.line(&["log", "--format=%s", "main..feature"])
                    .lines()
                    .map(|message| json!({"message": message, "commit": {"message": message}}))
                    .collect(),
            ),
            ("GET", ["git", "trees", commit]) => (
                200,
                json!({"tree": self.line(&["ls-tree", "-r", "--name-only", commit]).lines().map(|path| json!({"path": path, "type": "blob"})).collect::<Vec<_>>()}),
            ),
            ("GET", ["issues", "7"]) => (
                200,
                json!({"title": "Show totals", "body": "Totals include tax."}),
            ),
            ("GET", ["contents", path @ ..] | ["repository", "files", path @ ..]) => {
                match self.git(&[
                    "show",
                    &format!("{}:{}", query["ref"], decoded(&path.join("/"))),
                ]) {
                    Some(bytes) => (
                        200,
                        json!({"encoding": "base64", "content": BASE64_STANDARD.encode(bytes)}),
                    ),
                    None => missing,
                }
            }
            ("GET", ["issues", "1", "comments"]) => (200, json!(self.comments)),
            ("GET", ["merge_requests", "1", "notes"]) => (
                200,
                self.comments.iter().chain(&self.inline).cloned().collect(),
            ),
            ("POST", ["issues", "1", "comments"] | ["merge_requests", "1", "notes"]) => {
                let made = self.made(body.clone());
                (201, self.comments.push_mut(made).clone())
            }
            ("PATCH" | "DELETE", ["issues", "comments", id])
            | ("PUT" | "DELETE", ["merge_requests", "1", "notes", id]) => {
                let Some(index) = self
                    .comments
                    .iter()
                    .position(|comment| comment["id"] == id.parse::<u64>().unwrap())
                else {
                    return missing;
                };
                if method == "DELETE" {
                    return (204, self.comments.remove(index));
                }
                self.next_id += 1;
                self.comments[index]["body"] = body["body"].clone();
                self.comments[index]["updated_at"] = json!(format!("{:09}", self.next_id));
                (200, self.comments[index].clone())
            }
            (
                "POST",
                ["pulls", "1", "comments", thread, "replies"]
                | ["merge_requests", "1", "discussions", thread, "notes"],
            ) => {
                let made =
                    self.made(json!({"body": body["body"], "path": "reply", "line": thread}));
                (201, self.inline.push_mut(made).clone())
            }
            _ if self.kind == Kind::GitHub => self
                .github(method, &parts, body, &decoded)
                .unwrap_or(missing),
            _ => self.gitlab(method, &parts, body).unwrap_or(missing),
        }
    }
}

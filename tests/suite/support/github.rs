//! A fake of GitHub Enterprise's pull request API that enforces GitHub's documented limits.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{
    Repo,
    http::{Request, Server, respond},
    list, text,
};

#[derive(Default)]
pub struct Site {
    pub pulls: Vec<Value>,
    /// Makes the next pull request, and then hangs up without an answer.
    pub drop_next_create: bool,
    /// Turns this many writes away with a secondary rate limit.
    pub throttled: usize,
}

pub struct GitHub {
    pub server: Server,
    pub site: Arc<Mutex<Site>>,
}

impl GitHub {
    /// Serves `octo/sample`, whose branches are those of the repository's remote.
    pub fn behind(repo: &mut Repo) -> Self {
        let site = Arc::new(Mutex::new(Site::default()));
        let shared = site.clone();
        let remote = repo.root.with_file_name("remote.git");
        let heads = remote.join("refs/heads");
        let server = Server::start(move |request, socket| {
            let mut site = shared.lock().unwrap();
            if request.method != "GET" && site.throttled > 0 {
                site.throttled -= 1;
                return respond(
                    socket,
                    403,
                    "retry-after: 1\r\n",
                    json!({"message": "You have exceeded a secondary rate limit."}),
                );
            }
            let (status, body) = site.answer(request, |branch| {
                branch == "main" || heads.join(branch).exists()
            });
            if !(status == 201 && std::mem::take(&mut site.drop_next_create)) {
                respond(socket, status, "x-github-request-id: 1\r\n", body);
            }
        });
        let url = format!("{}/octo/sample.git", server.url);
        repo.git(&format!("remote set-url origin {url}"));
        repo.git(&format!("config url.{}.insteadOf {url}", remote.display()));
        repo.env
            .insert("GITHUB_TOKEN".into(), "dummy-forge-token".into());
        Self { server, site }
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.site.lock().unwrap().pulls.clone()
    }
}

impl Site {
    fn answer(&mut self, request: &Request, has_branch: impl Fn(&str) -> bool) -> (u16, Value) {
        let invalid = |message: &str| {
            (
                422,
                json!({"message": "Validation Failed", "errors": [{"message": message}]}),
            )
        };
        let (route, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let body = &request.body;
        let longer = |value: &Value, most| {
            value
                .as_str()
                .is_some_and(|text| text.chars().count() > most)
        };
        if route == "/api/v3/repos/octo/sample" {
            return (200, json!({"permissions": {"pull": true, "push": true}}));
        }
        let Some(route) = route.strip_prefix("/api/v3/repos/octo/sample/") else {
            return (404, json!({"message": "Not Found"}));
        };
        if request
            .headers
            .get("authorization")
            .is_none_or(|given| given != "Bearer dummy-forge-token")
        {
            return (401, json!({"message": "Bad credentials"}));
        }
        if longer(&body["body"], 65_536)
            || longer(&body["title"], 256)
            || body
                .as_object()
                .is_some_and(|all| all.values().any(Value::is_null))
        {
            return invalid("a field is too long, or null");
        }
        let parts: Vec<&str> = route.split('/').collect();
        let index = parts
            .get(1)
            .and_then(|number| number.parse::<usize>().ok())
            .map(|number| number - 1);
        let open = |pull: &&Value| pull["state"] == "open";
        match (request.method.as_str(), &parts[..], index) {
            ("GET", ["pulls"], _) => {
                // Without the owner, GitHub ignores the filter.
                let head = url::form_urlencoded::parse(query.as_bytes()).find_map(|(k, v)| {
                    v.strip_prefix("octo:")
                        .filter(|_| k == "head")
                        .map(String::from)
                });
                let is_listed = |pull: &&Value| open(pull) || query.contains("state=all");
                let matching = self.pulls.iter().filter(is_listed).filter(|pull| {
                    head.as_ref()
                        .is_none_or(|head| pull["head"]["ref"] == **head)
                });
                (200, matching.take(30).cloned().collect())
            }
            ("POST", ["pulls"], _)
                if !has_branch(text(&body["head"])) || !has_branch(text(&body["base"])) =>
            {
                invalid("no such branch")
            }
            ("POST", ["pulls"], _)
                if self
                    .pulls
                    .iter()
                    .filter(open)
                    .any(|pull| pull["head"]["ref"] == body["head"]) =>
            {
                invalid("A pull request already exists for that branch.")
            }
            ("POST", ["pulls"], _) => {
                let number = self.pulls.len() + 1;
                let pull = json!({
                    "number": number, "html_url": format!("https://github.invalid/octo/sample/pull/{number}"), "state": "open", "labels": [],
                    "title": body["title"], "body": body["body"], "draft": body["draft"], "head": {"ref": body["head"]}, "base": {"ref": body["base"]},
                });
                self.pulls.push(pull);
                (201, self.pulls[number - 1].clone())
            }
            ("GET", ["pulls", _], Some(index)) => (200, self.pulls[index].clone()),
            ("PATCH", ["pulls", _], Some(index)) => {
                for (key, value) in body.as_object().unwrap().iter() {
                    self.pulls[index][key] = value.clone();
                }
                (200, self.pulls[index].clone())
            }
            ("POST", ["issues", _, "labels"], _)
                if list(&body["labels"]).iter().any(|label| longer(label, 50)) =>
            {
                invalid("name is too long")
            }
            ("POST", ["issues", _, "labels"], Some(index)) => {
                self.pulls[index]["labels"] = body["labels"].clone();
                (200, json!([]))
            }
            _ => (404, json!({"message": "Not Found"})),
        }
    }
}

//! `serve` and `action`.

use std::{
    process::Child,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use serde_json::{Value, json};

use super::{AFTER, BEFORE, REVIEW, branch, cart, hub::Kind, on, scripted};
use crate::support::{
    Repo,
    http::{Server, hang, request},
    model::stream,
    terminal::eventually,
};

pub const SECRET: &str = "It's a Secret to Everybody";

pub struct Serving<'a> {
    repo: &'a Repo,
    child: Child,
    pub address: String,
}

impl<'a> Serving<'a> {
    /// Outside the clone, with a log file.
    pub fn start(repo: &'a Repo, api: &str, args: &str) -> Self {
        let log = std::fs::File::create(repo.root.with_file_name("serve.log")).unwrap();
        let mut command = repo.command(
            env!("CARGO_BIN_EXE_fixdeck"),
            &format!("-C .. serve --port 0 --set forge.api_url={api} {args}"),
        );
        let mut serving = Self {
            repo,
            child: command
                .env("FIXDECK_WEBHOOK_SECRET", SECRET)
                .stderr(log)
                .spawn()
                .unwrap(),
            address: String::new(),
        };
        serving.logs("/webhook", 1);
        serving.address = regex::Regex::new(r"127\.0\.0\.1:\d+")
            .unwrap()
            .find(&repo.read("../serve.log"))
            .unwrap()
            .as_str()
            .into();
        serving
    }

    #[track_caller]
    pub fn logs(&self, words: &str, times: usize) {
        let log = || self.repo.read("../serve.log");
        eventually(
            || format!("{words:?} {times} times in {}", log()),
            || log().matches(words).count() >= times,
        );
    }

    pub fn github(&self, event: &str, id: &str, payload: &Value) -> u16 {
        self.repo.write("../payload", payload.to_string());
        let sign = "import hmac, sys; print(hmac.new(sys.argv[1].encode(), open(\"../payload\", \"rb\").read(), \"sha256\").hexdigest())";
        let signature = self
            .repo
            .exec("python3", &format!("-c '{sign}' \"{SECRET}\""))
            .exits(0)
            .stdout;
        let headers = format!(
            "x-github-event: {event}\r\nx-github-delivery: {id}\r\nx-hub-signature-256: sha256={}\r\n",
            signature.trim()
        );
        request(
            &self.address,
            "POST /webhook",
            &headers,
            &payload.to_string(),
        )
        .0
    }

    fn end(mut self, signal: &str) {
        self.repo
            .exec("sh", &format!("-c 'kill -{signal} {}'", self.child.id()))
            .exits(0);
        self.child.wait().unwrap();
    }
}

impl Drop for Serving<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn pull_event(action: &str, draft: bool) -> Value {
    json!({"action": action, "pull_request": {"number": 1, "draft": draft}, "repository": {"full_name": "octo/sample"}})
}

pub fn comment(author: &str, body: &str) -> Value {
    json!({"action": "created", "issue": {"number": 1, "pull_request": {}}, "repository": {"full_name": "octo/sample"},
           "comment": {"id": 5, "body": body, "user": {"login": author}, "author_association": "CONTRIBUTOR"}})
}

#[test]
fn the_server_needs_a_secret_and_checks_every_delivery() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    repo.run("serve").exits(2).says("FIXDECK_WEBHOOK_SECRET");
    let serving = Serving::start(&repo, &format!("{}/api/v3", hub.server.url), "");
    let post =
        |headers: &str, body: &str| request(&serving.address, "POST /webhook", headers, body).0;
    // GitHub's own test vector is genuine, and then fails as JSON.
    let signed = "x-hub-signature-256: sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17\r\n";
    assert_eq!(
        [
            post(signed, "Hello, World!"),
            post(signed, "{}"),
            post("", "{}"),
            post("x-gitlab-event: x\r\nx-gitlab-token: no\r\n", "{}")
        ],
        [400, 401, 401, 401]
    );

    let mut large = pull_event("opened", false);
    large["padding"] = "x".repeat(3 << 20).into();
    assert_eq!(
        serving.github("pull_request", "draft", &pull_event("opened", true)),
        202
    );
    assert_eq!(
        [
            serving.github("pull_request", "a", &large),
            serving.github("pull_request", "a", &large)
        ],
        [202, 200]
    );
    assert_eq!(
        serving.github("pull_request", "b", &pull_event("labeled", false)),
        200
    );
    serving.logs("/improve is done", 1);
    assert_eq!((model.requests().len(), hub.counts()), (4, (2, 2)));
    assert!(hub.state().body.contains("### Summary"));
    let own = hub.comments_with("## Review").remove(0);
    assert_eq!(
        serving.github("issue_comment", "c", &comment("fixdeck-bot", &own)),
        200
    );
}

#[test]
fn only_collaborators_command_it_with_allowed_overrides_and_the_base_branchs_settings() {
    let model = scripted(&[]);
    let settings = |words: &str| format!("[pr_reviewer]\nextra_instructions = '{words}'\n");
    let base = settings("From the base.");
    let head = settings("From the head.");
    let (repo, hub) = on(
        Kind::GitHub,
        branch(
            &[("cart.py", BEFORE), (".pr_agent.toml", &base)],
            &[("cart.py", AFTER), (".pr_agent.toml", &head)],
            &model,
        ),
    );
    let serving = Serving::start(&repo, &format!("{}/api/v3", hub.server.url), "");
    let commands = [
        ("guest", "/review"),
        ("fixdeck-bot", "/review"),
        ("maintainer", "/review --llm.base_url=http://127.0.0.1:1"),
        ("maintainer", "/review --config.model=dear"),
        (
            "maintainer",
            "/review --pr_reviewer.require_score_review=false",
        ),
    ];
    for (nth, (author, body)) in commands.into_iter().enumerate() {
        assert_eq!(
            serving.github("issue_comment", &nth.to_string(), &comment(author, body)),
            202
        );
    }
    let mut on_lines = comment("maintainer", "/ask What's this?");
    on_lines["comment"]["path"] = json!("cart.py");
    on_lines["comment"]["line"] = json!(13);
    serving.github("pull_request_review_comment", "lines", &on_lines);
    serving.logs("/ask is done", 1);
    let [review, question] = &model.requests()[..] else {
        panic!("{}", repo.read("../serve.log"))
    };
    assert!(
        review.prompt().contains("maintainers add: From the base.")
            && !review.prompt().contains("  score:")
    );
    assert!(
        question.prompt().contains("these lines of cart.py:\n13 ")
            && question.prompt().ends_with("What's this?")
    );
    assert_eq!(
        (
            hub.comments_with("cannot be set from a command").len(),
            hub.places().last().unwrap().as_str()
        ),
        (2, "reply:\"5\"")
    );
}

#[test]
fn the_queue_is_bounded_and_survives_a_restart_and_no_preparing_comment_stays() {
    let stalls = Arc::new(AtomicBool::new(true));
    let stalling = stalls.clone();
    let model = Server::start(move |_, socket| {
        if stalling.load(Ordering::SeqCst) {
            hang(socket)
        } else {
            stream(socket, REVIEW)
        }
    });
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    let start = || {
        Serving::start(
            &repo,
            &format!("{}/api/v3", hub.server.url),
            "--serve.queue=2",
        )
    };
    let asked = |times: usize| {
        eventually(
            || repo.read("../serve.log"),
            || model.requests().len() == times,
        )
    };
    let serving = start();
    assert_eq!(
        ["a", "b", "c"].map(|id| serving.github(
            "issue_comment",
            id,
            &comment("maintainer", "/review")
        )),
        [202, 202, 503]
    );
    asked(1);
    serving.end("TERM");
    assert!(hub.comments_with("Preparing").is_empty());
    let serving = start();
    asked(2);
    serving.end("KILL");
    assert_eq!(hub.comments_with("Preparing").len(), 1);
    stalls.store(false, Ordering::SeqCst);
    let serving = start();
    serving.logs("/review is done", 2);
    assert_eq!(
        (
            hub.counts().0,
            serving.github("issue_comment", "a", &comment("maintainer", "/review"))
        ),
        (1, 200)
    );
}

#[test]
fn tools_run_on_request_but_never_for_a_fork() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitLab, cart(&model));
    let serving = Serving::start(&repo, &format!("{}/api/v4", hub.server.url), "--run-tools");
    let note = |id: usize, user: u64| {
        let payload = json!({"object_kind": "note", "user": {"id": user, "username": "someone"}, "project": {"path_with_namespace": "octo/sample"},
            "merge_request": {"iid": 1}, "object_attributes": {"id": id, "noteable_type": "MergeRequest", "note": "/review"}});
        request(
            &serving.address,
            "POST /webhook",
            &format!("x-gitlab-event: Note Hook\r\nx-gitlab-token: {SECRET}\r\n"),
            &payload.to_string(),
        );
    };
    note(0, 2);
    serving.logs("only collaborators", 1);
    for (round, fork) in [(1, true), (2, false)] {
        hub.state().fork = fork;
        note(round, 1);
        serving.logs("/review is done", round);
        assert_eq!(hub.posted().contains("F401"), !fork);
    }
}

#[test]
fn the_action_responds_to_its_event_whatever_the_checkout_says() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    repo.run("action").exits(2).says("GITHUB_EVENT_NAME");
    repo.write("fixdeck.toml", "[serve]\non_open = []\n");
    repo.write(
        "../event.json",
        pull_event("ready_for_review", false).to_string(),
    );
    let repo = repo
        .with("GITHUB_EVENT_NAME", "pull_request_target")
        .with("GITHUB_EVENT_PATH", "../event.json")
        .with("GITHUB_API_URL", &format!("{}/api/v3", hub.server.url));
    repo.run("action").exits(0);
    assert_eq!(hub.counts(), (2, 2));
    repo.with("OPENAI_BASE_URL", &hub.server.url)
        .run("action")
        .exits(2)
        .says("/review failed");
}

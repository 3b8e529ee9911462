//! Where forges, CI and model servers differ from what one would assume.

use serde_json::{Value, json};

use super::unattended::pull_event;
use super::{AFTER, REVIEW, branch, cart, hub::Kind, on, push, remotely, scripted};
use crate::support::{
    Repo, Tool,
    http::{Server, hang, respond},
    lacks, list,
    model::{event, open_stream},
    terminal::Terminal,
    text,
};

const CLEAN: &str = "review:\n  score: 95\n  security_concerns: No\n  key_issues_to_review: []\n";

/// Reads only the end of a prompt that is longer than its window, and says nothing of that.
fn truncating(window: usize, kept: usize) -> Server {
    Server::start(move |request, socket| {
        let mut prompt = request.prompt();
        if prompt.len() / 3 > window {
            prompt.drain(..prompt.len() - kept * 3);
        }
        let reply = if prompt.contains("/ len(prices)") {
            REVIEW
        } else {
            CLEAN
        };
        let usage = json!({"prompt_tokens": prompt.len() / 3, "completion_tokens": 50});
        let choice = json!({"delta": {"content": reply}, "finish_reason": "stop"});
        open_stream(socket);
        event(socket, json!({"choices": [choice], "usage": usage}));
    })
}

fn long_change(model: &Server) -> Repo {
    let mut code = AFTER.to_owned();
    for n in 0..400 {
        code += &format!("LIMIT_{n} = {n} * 1000 + {n}\n");
    }
    branch(&[], &[("cart.py", &code)], model)
}

#[test]
fn a_change_that_is_too_long_for_the_window_is_split_or_refused() {
    for (window, kept) in [(4_096, 2_050), (4_096, 4_096), (3_000, 1_500)] {
        let model = truncating(window, kept);
        let review = long_change(&model).run("review --format markdown");
        let review = review.exits(0).says("The change is split").stdout;
        assert!(review.contains("divides by zero"), "{window}: {review}");
    }
    long_change(&truncating(256, 256))
        .run("review --format markdown")
        .exits(2)
        .says("leaves no room for the diff; raise it on the server");
}

#[test]
fn a_review_with_no_list_of_issues_is_not_clean() {
    let model = scripted(&[(
        "key_issues",
        "review:\n  estimated_effort_to_review_[1-5]: 1\n  security_concerns: No\n",
    )]);
    cart(&model)
        .run("review --check")
        .exits(2)
        .says("could not be read");
}

#[test]
fn a_review_goes_on_without_a_model_that_the_user_stops() {
    let model = Server::start(|_, socket| hang(socket));
    Terminal::open(&cart(&model), "review")
        .sees("import os")
        .press("\x1b")
        .sees("`os` imported but unused");
}

#[test]
fn refused_labels_fail_only_the_command_that_is_for_them() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    hub.state().forbidden = Some("/labels");
    repo.run("review --publish")
        .exits(0)
        .says("the labels were not set");
    assert_eq!(hub.counts(), (1, 1));
    repo.run("labels --publish").exits(2).says("403");
}

#[test]
fn a_write_follows_a_renamed_repository_but_never_leaves_the_forge() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    hub.state().moved_to = Some(hub.server.url.clone());
    repo.run("review --publish").exits(0);
    assert_eq!(hub.counts(), (1, 1));

    let elsewhere = Server::start(|_, socket| respond(socket, 200, "", "{}"));
    hub.state().moved_to = Some(elsewhere.url.clone());
    repo.run("describe --publish")
        .exits(2)
        .says("where nothing was sent");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_new_merge_request_is_waited_for_and_its_diffs_come_in_small_pages() {
    let model = scripted(&[]);
    let names: Vec<String> = (0..45).map(|n| format!("m{n}.py")).collect();
    let mut files: Vec<(&str, &str)> = names
        .iter()
        .map(|name| (name.as_str(), "X = 1\n"))
        .collect();
    files.push(("cart.py", AFTER));
    let (repo, hub) = on(Kind::GitLab, branch(&[], &files, &model));
    hub.state().preparing = 1;
    repo.run(&remotely(&hub, "review --format markdown"))
        .exits(0)
        .says("waiting 1 s: the forge has yet to prepare the diff");
    let prompt = model.requests()[0].prompt();
    assert!(files.iter().all(|(name, _)| prompt.contains(name)));
}

#[test]
fn an_app_knows_its_own_last_review() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    hub.state().login = "helper[bot]";
    repo.run("review --publish").exits(0);
    let reviewed = repo.git("rev-parse HEAD");
    push(&repo, &[("tax.py", "RATE = 1\n")]);
    assert_eq!(repo.json("review 1 -i")["since"], reviewed.trim());
}

#[test]
fn an_empty_answer_is_no_empty_list() {
    let forge = Server::start(|_, socket| respond(socket, 200, "", ""));
    let args = format!(
        "pulls --set forge.repo=o/r --set forge.api_url={}",
        forge.url
    );
    cart(&scripted(&[]))
        .run(&args)
        .exits(2)
        .says("it is empty or cut off");
    assert_eq!(forge.requests().len(), 4);
}

#[test]
fn the_action_says_why_it_can_do_nothing_for_a_stranger() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    let mut repo = repo
        .with("GITHUB_EVENT_NAME", "pull_request")
        .with("GITHUB_EVENT_PATH", "../event.json")
        .with("GITHUB_API_URL", &format!("{}/api/v3", hub.server.url));
    let opened_by = |repo: &Repo, login: &str, head: &str| {
        let mut event = pull_event("opened", false);
        let pull = &mut event["pull_request"];
        pull["user"] = json!({"login": login});
        pull["head"] = json!({"repo": {"full_name": head}});
        pull["base"] = json!({"repo": {"full_name": "octo/sample"}});
        repo.write("../event.json", event.to_string());
        repo.run("action")
    };
    hub.state().forbidden = Some("/");
    let said = opened_by(&repo, "guest", "guest/sample").exits(0).stdout;
    assert!(
        said.contains("from a fork") && said.contains("/review"),
        "{said}"
    );
    opened_by(&repo, "author", "octo/sample")
        .exits(2)
        .says("403");

    hub.state().forbidden = None;
    let asked = hub.server.requests().len();
    repo.env.remove("OPENAI_API_KEY");
    let repo = repo.with("OPENAI_BASE_URL", &model.url.replace("http:", "https:"));
    let said = opened_by(&repo, "dependabot[bot]", "octo/sample")
        .exits(0)
        .stdout;
    assert!(said.contains("from Dependabot"), "{said}");
    assert_eq!(hub.server.requests().len(), asked);
}

#[test]
fn the_action_takes_a_release_whose_checksum_is_right() {
    if lacks(Tool::Curl) {
        return;
    }
    let path = std::env::var("PATH").unwrap();
    let repo = Repo::bare_folder()
        .with("PATH", &path)
        .with("RUNNER_OS", "Linux")
        .with("RUNNER_ARCH", "X64");
    let name = "fixdeck-x86_64-unknown-linux-gnu";
    let folder = format!("v{}", env!("CARGO_PKG_VERSION"));
    repo.script(&format!("{folder}/{name}/fixdeck"), "echo released");
    let pack = format!("cd {folder} && tar -czf {name}.tar.gz {name}");
    repo.exec("sh", &format!("-c '{pack}'")).exits(0);
    let fetch = |releases: &str| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/fetch-release.sh");
        repo.exec(
            "bash",
            &format!("{script} file://{}/{releases} bin", repo.root.display()),
        )
    };
    fetch("absent").exits(3);
    repo.write(
        &format!("{folder}/SHA256SUMS"),
        format!("{:064}  {name}.tar.gz\n", 0),
    );
    fetch(".").exits(1).says("checksum");
    assert!(!repo.root.join("bin/fixdeck").exists());
    let sum = format!(
        "import hashlib; print(hashlib.sha256(open(\"{folder}/{name}.tar.gz\", \"rb\").read()).hexdigest())"
    );
    let sum = repo.exec("python3", &format!("-c '{sum}'")).exits(0).stdout;
    repo.write(
        &format!("{folder}/SHA256SUMS"),
        format!("{}  {name}.tar.gz\n", sum.trim()),
    );
    fetch(".").exits(0);
    assert_eq!(repo.exec("sh", "bin/fixdeck").stdout, "released\n");
}

#[test]
fn doctor_says_what_a_read_shows_of_the_token() {
    let reader = json!({"full_name": "octo/renamed", "permissions": {"pull": true, "push": false}});
    let developer = json!({"permissions": {"group_access": {"access_level": 30}}});
    let app = json!({"permissions": {"pull": false, "push": false}});
    let cases: [(Kind, Value, Option<&str>, &[&str]); 4] = [
        (
            Kind::GitHub,
            reader,
            Some("gist"),
            &["lacks the scope `repo`", "cannot push a branch"],
        ),
        (Kind::GitHub, app, None, &[]),
        (
            Kind::GitHub,
            json!({"archived": true}),
            Some("gist, repo"),
            &["is archived"],
        ),
        (
            Kind::GitLab,
            developer,
            Some("read_api"),
            &["lacks the scope `api`"],
        ),
    ];
    for (kind, entry, scopes, expected) in cases {
        let (mut repo, hub) = on(kind, cart(&scripted(&[])));
        repo.env.remove("FIXDECK_MODEL");
        hub.state().repository = entry;
        hub.state().scopes = scopes;
        let report = repo.run("doctor --format json").json();
        let mut problems = list(&report["checks"]).to_vec();
        problems.retain(|check| check["status"] == "problem");
        assert_eq!(problems.len(), expected.len(), "{report:#}");
        for (problem, words) in problems.iter().zip(expected) {
            assert!(text(&problem["message"]).contains(words), "{report:#}");
        }
        assert!(hub.server.requests().iter().all(|it| it.method == "GET"));
    }
}

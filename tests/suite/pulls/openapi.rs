//! Our requests against GitHub's own description of its API, and our diagrams against Mermaid's parser.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;

use super::{AFTER, BEFORE, DESCRIBE, branch, cart, hub::Kind, on, remotely, scripted};
use crate::support::{
    RUFF, Repo, github::GitHub, http::request, install, terminal::eventually, text,
};

const PACKAGES: [&str; 4] = [
    "@octokit/openapi@24",
    "@stoplight/prism-cli@5.14.2",
    "mermaid@11",
    "jsdom@24",
];

fn packages() -> PathBuf {
    let steps = |folder: &Path| {
        let mut npm = Command::new("npm");
        npm.args(["install", "--no-audit", "--no-fund", "--prefix"])
            .arg(folder)
            .args(PACKAGES);
        vec![npm]
    };
    install("validators", &PACKAGES.join(" "), steps).join("node_modules")
}

/// Every kind of request that fixdeck sends to GitHub.
fn requests() -> Vec<crate::support::http::Request> {
    let model = scripted(&[]);
    let (repo, hub) = on(
        Kind::GitHub,
        branch(&[("cart.py", BEFORE)], &[("cart.py", AFTER)], &model),
    );
    hub.state().labels.push("Review effort 5/5".into());
    for command in [
        "review",
        "improve",
        "describe",
        "labels",
        "changelog",
        "review --review.score=false",
    ] {
        repo.run(&remotely(&hub, &format!("{command} --publish")))
            .exits(0);
    }
    repo.run(&remotely(&hub, "review --check")).exits(1);
    repo.run("pulls").exits(0);
    let event = r#"{"action": "created", "pull_request": {"number": 1}, "repository": {"full_name": "octo/sample"},
        "comment": {"id": 5, "body": "COMMAND", "user": {"login": "maintainer"}, "path": "cart.py", "line": 13}}"#;
    let repo = repo
        .with("GITHUB_EVENT_NAME", "pull_request_review_comment")
        .with("GITHUB_EVENT_PATH", "../event")
        .with("GITHUB_API_URL", &format!("{}/api/v3", hub.server.url));
    for command in ["/ask Why?", "/help-docs Why?"] {
        repo.write("../event", event.replace("COMMAND", command));
        repo.run("action").exits(0);
    }
    let mut backlog = Repo::new(&[RUFF, ("a.py", "import os\n"), ("b.py", "import re\n")]);
    let github = GitHub::behind(&mut backlog);
    for path in ["a.py", "b.py"] {
        backlog.json(&format!(
            "fix --tool ruff --no-llm --approve safe --path {path}"
        ));
        backlog.json("pr --tool ruff");
    }
    [hub.server.requests(), github.server.requests()].concat()
}

#[test]
#[ignore = "installs 650 MB from npm"]
fn every_request_fits_githubs_api_description() {
    let packages = packages();
    let home = tempfile::tempdir().unwrap();
    let mut description: Value = serde_json::from_slice(
        &std::fs::read(packages.join("@octokit/openapi/generated/api.github.com.json")).unwrap(),
    )
    .unwrap();
    // Prism takes minutes over the whole of it.
    let in_use = regex::Regex::new(
        r"^/user$|^/repos/\{owner\}/\{repo\}/(pulls|issues|contents|collaborators|statuses|git/trees)",
    )
    .unwrap();
    description["paths"]
        .as_object_mut()
        .unwrap()
        .retain(|path, _| in_use.is_match(path));
    description.as_object_mut().unwrap().remove("x-webhooks");
    let file = home.path().join("api.json");
    let log = home.path().join("log");
    std::fs::write(&file, description.to_string()).unwrap();
    let address = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut prism = Command::new(packages.join(".bin/prism"));
    prism
        .args(["mock", "-h", "127.0.0.1", "-p", &address.port().to_string()])
        .arg(&file)
        .env_clear()
        .env("PATH", std::env::var("PATH").unwrap());
    let mut prism = prism
        .stdout(std::fs::File::create(&log).unwrap())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let all = requests();
    let said = || std::fs::read_to_string(&log).unwrap();
    eventually(said, || said().contains("listening"));
    let status = |line: &str, body: &Value| {
        request(
            &address.to_string(),
            line,
            "",
            &if body.is_null() {
                String::new()
            } else {
                body.to_string()
            },
        )
        .0
    };
    let wrong = status(
        "POST /repos/o/r/pulls/1/reviews",
        &serde_json::json!({"comments": [{"line": "3"}]}),
    );
    let refused: Vec<String> = all
        .iter()
        .filter(|sent| !sent.path.ends_with("/meta"))
        .map(|sent| {
            (
                format!(
                    "{} {}",
                    sent.method,
                    sent.path.trim_start_matches("/api/v3")
                ),
                &sent.body,
            )
        })
        .filter(|(line, body)| status(line, body) >= 300)
        .map(|(line, body)| format!("{line} {body}"))
        .collect();
    prism.kill().and_then(|()| prism.wait()).unwrap();
    assert_eq!((wrong, refused), (422, Vec::new()));
    assert!(all.len() > 100);
}

#[test]
#[ignore = "installs 650 MB from npm"]
fn mermaid_parses_the_diagrams_that_it_would_refuse_as_written() {
    let parses = |source: &str| {
        let script = "import {JSDOM} from 'jsdom'; const {window} = new JSDOM(''); Object.assign(globalThis, {window, document: window.document});\
            await (await import('mermaid')).default.parse(process.argv[1])";
        let node = Command::new("node")
            .args(["--input-type=module", "-e", script, source])
            .current_dir(packages())
            .output();
        node.unwrap().status.success()
    };
    for written in [
        "A[mean(prices)] --> end",
        "A[\"say \"hi\"\"] -->|a (b)| B{`x`; y} --> C",
        "Load file -> Parse [it]",
        "A[a[0] <b>] -- 100% --> B((名前)",
    ] {
        let model = scripted(&[(
            "description: |",
            &DESCRIBE.replace("A[mean(prices)] --> end", written),
        )]);
        let diagram = cart(&model).json("describe")["description"]["diagram"].clone();
        assert!(
            !parses(&format!("flowchart LR\n  {written}")) && parses(text(&diagram)),
            "{written}: {diagram}"
        );
    }
}

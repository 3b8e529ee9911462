//! `init`.

use serde_json::json;

use super::endpoint;
use crate::support::{RUFF, Repo, http::Server, signals, terminal::Terminal};

fn repo() -> Repo {
    Repo::new(&[RUFF, ("a.py", "import os\n")])
}

fn using(endpoint: &Server) -> Repo {
    repo()
        .with("OPENAI_BASE_URL", &format!("{}/v1", endpoint.url))
        .with("OPENAI_API_KEY", "dummy-model-key")
}

#[test]
fn the_file_is_short_names_the_tools_and_is_never_replaced_unasked() {
    let repo = repo();
    repo.configure("tools.mypy.command = ['absent']");
    let written = repo.json("init");
    assert_eq!(
        json!([
            written["tools"][0],
            written["missing_tools"],
            written["model"]
        ]),
        json!(["ruff", ["mypy"], null])
    );
    let content = repo.read("fixdeck.toml");
    assert!(content.lines().count() < 30, "{content}");
    assert!(content.contains("found, version 0.") && content.contains("install `absent`"));
    assert_eq!(repo.run("scan --tool ruff").exits(0).stderr, "");

    // Each key that is commented out is one that fixdeck knows.
    let keys = regex::Regex::new(r"(?m)^# ([\w.-]+ = )").unwrap();
    repo.write("../all.toml", &*keys.replace_all(&content, "$1"));
    repo.json("stats --config ../all.toml");

    repo.write("fixdeck.toml", "# mine\n");
    repo.run("init").exits(2).says("pass --force");
    assert_eq!(repo.read("fixdeck.toml"), "# mine\n");
    repo.run("init --force --tool ruff --model 'a \"b\"'")
        .exits(0);
    let settings: toml::Table = repo.read("fixdeck.toml").parse().unwrap();
    assert_eq!(settings["llm"]["model"].as_str(), Some("a \"b\""));
}

#[test]
fn on_a_terminal_the_endpoints_models_are_offered() {
    let endpoint = endpoint();
    let mut repo = using(&endpoint);
    let mut terminal = Terminal::open(&repo, "init --tool ruff");
    terminal
        .sees("2  small")
        .sees("Which model?")
        .press("7\r2\r");
    assert_eq!(terminal.sees("Model: small").ends(), 0);
    assert!(!repo.read("fixdeck.toml").contains("dummy-"));
    // The file alone names the endpoint now, and needs no further trust.
    repo.env.remove("OPENAI_BASE_URL");
    let scan = repo.run("scan --tool ruff --format json").exits(0);
    assert_eq!((signals(&scan.json()).len(), &*scan.stderr), (1, ""));
    assert!(repo.read("fixdeck.toml").contains(&endpoint.url));
}

#[test]
fn without_a_terminal_they_are_listed_and_a_failure_is_a_warning() {
    let endpoint = endpoint();
    let repo = using(&endpoint);
    let written = repo.json("init --tool ruff");
    assert_eq!(
        json!([written["models"], written["model"]]),
        json!([["large", "small"], null])
    );
    assert!(repo.read("fixdeck.toml").contains("offers large, small"));
    let refused = repo
        .with("OPENAI_API_KEY", "dummy-wrong-key")
        .run("init --force --tool ruff")
        .exits(0)
        .says("no models to offer")
        .says("status 401");
    assert!(!refused.stderr.contains("dummy-wrong-key"));
}

#[test]
fn it_works_before_the_first_commit_and_says_when_there_is_no_repository() {
    let repo = Repo::bare_folder();
    repo.write("a.py", "x = 1\n");
    repo.run("init").exits(2).says("is not in a git repository");
    repo.git("init -q");
    assert_eq!(repo.json("init --tool ruff")["tools"], json!(["ruff"]));
}

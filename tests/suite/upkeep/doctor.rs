//! `doctor`.

use super::endpoint;
use crate::support::{RUFF, Repo, github::GitHub, list, text};

fn repo() -> Repo {
    Repo::new(&[RUFF, ("a.py", "import os\n")])
}

/// Each of `expected` is a status, a subject and words of the message.
#[track_caller]
fn check(repo: &Repo, args: &str, expected: &[(&str, &str, &str)]) {
    let problems = expected.iter().any(|(status, ..)| *status == "problem");
    let output = repo.run(&format!("doctor --format json {args}"));
    let output = output.exits(problems.into());
    assert!(!output.stdout.contains("dummy-"), "{}", output.stdout);
    let report = output.json();
    for (status, subject, words) in expected {
        assert!(
            list(&report["checks"]).iter().any(|check| {
                (text(&check["status"]), text(&check["subject"])) == (status, subject)
                    && text(&check["message"]).contains(words)
            }),
            "no {status} for {subject} with {words:?} in {report:#}"
        );
    }
}

#[test]
fn a_whole_set_up_passes_with_nothing_pushed_or_started() {
    let endpoint = endpoint();
    let mut repo = repo().using(&endpoint).with("FIXDECK_MODEL", "small");
    let github = GitHub::behind(&mut repo);
    let repo = repo.tiers(&[("mine", "echo ran > ~/ran")], "");
    check(
        &repo,
        "--tool ruff",
        &[
            ("ok", "repository", "on main"),
            ("ok", "tools", "ruff 0."),
            ("ok", "tools", "it runs with our flags"),
            ("ok", "model", "small answers"),
            ("ok", "forge", "may push, comment and label"),
            ("ok", "forge", "octo/sample"),
            ("ok", "forge", "git reaches the remote `origin`"),
            ("ok", "agents", "mine"),
        ],
    );
    assert_eq!(endpoint.requests().len(), 1);
    let requests = github.server.requests();
    assert!(requests.iter().all(|request| request.method == "GET"));
    assert!(repo.pushed_branches().is_empty() && !repo.root.join("../ran").exists());
}

#[test]
fn what_is_optional_and_missing_is_a_note() {
    let repo = repo();
    repo.configure("tools.mypy.command = ['absent']");
    repo.write("fixdeck.toml", "verify.test_command = 'true'");
    check(
        &repo,
        "",
        &[
            ("note", "settings", "fixdeck trust"),
            ("note", "tools", "install `absent`"),
            ("note", "model", "set FIXDECK_MODEL"),
            ("note", "forge", "is a folder"),
            ("note", "agents", "pip install aider-chat"),
        ],
    );
    assert!(
        repo.run("doctor --tool ruff")
            .stdout
            .ends_with("0 problems.\n")
    );
}

#[test]
fn each_problem_comes_with_its_remedy() {
    let endpoint = endpoint();
    let mut repo = repo().using(&endpoint).with("FIXDECK_MODEL", "unlisted");
    let _github = GitHub::behind(&mut repo);
    let mut repo = repo.with("GITHUB_TOKEN", "dummy-wrong-token");
    repo.configure(
        "llm.weak_model = 'smal'\nescalate.tiers = ['nobody']\ntools.ruff.command = ['absent']",
    );
    check(
        &repo,
        "--tool ruff",
        &[
            ("problem", "tools", "install `absent`"),
            ("ok", "model", "unlisted answers"),
            ("problem", "model", "the endpoint offers large, small"),
            ("problem", "forge", "GITHUB_TOKEN"),
            ("problem", "agents", "[agents.nobody] has no command"),
        ],
    );
    repo.env.remove("GITHUB_TOKEN");
    repo.write("../.gitconfig", "[user]\nuseConfigOnly = true\n");
    check(
        &repo.with("OPENAI_API_KEY", "dummy-wrong-key"),
        "--tool ruff",
        &[
            ("problem", "repository", "set user.name"),
            ("problem", "model", "check OPENAI_API_KEY"),
            ("problem", "forge", "set GITHUB_TOKEN"),
        ],
    );
}

#[test]
fn it_goes_on_outside_a_repository_and_names_a_bad_setting() {
    check(
        &Repo::bare_folder(),
        "",
        &[
            ("problem", "repository", "fixdeck demo"),
            ("note", "model", "none is set"),
        ],
    );
    check(
        &repo(),
        "--set llm.modle=x",
        &[("problem", "settings", "`llm.model`")],
    );
}

#[test]
fn a_model_that_is_only_listed_and_a_tool_that_only_names_its_version_are_problems() {
    let endpoint = endpoint();
    let repo = repo().using(&endpoint).with("FIXDECK_MODEL", "large");
    let old = "case $* in *--version*) echo ruff 0.9.0 ;; *) echo 'unexpected argument' >&2; exit 2 ;; esac";
    let ruff = repo.script("../ruff", old);
    repo.configure(&format!("tools.ruff.command = ['{ruff}', 'check']"));
    check(
        &repo,
        "--tool ruff",
        &[
            ("problem", "model", "no such model"),
            ("problem", "tools", "unexpected argument"),
        ],
    );
}

#[test]
fn a_git_that_is_too_old_is_named() {
    let repo = repo();
    repo.script(
        "../old/git",
        "echo --path-format=absolute; pwd; echo .git; echo .git; echo",
    );
    let path = format!(
        "{}:{}",
        repo.root.with_file_name("old").display(),
        repo.env["PATH"]
    );
    repo.with("PATH", &path)
        .run("scan")
        .exits(2)
        .says("version 2.31 or later");
}

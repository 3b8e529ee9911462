//! One branch and one pull request.

use serde_json::json;

use crate::support::{RUFF, Repo, files_in, github::GitHub, list, model::answering, text};

const FILES: [(&str, &str); 3] = [
    RUFF,
    ("a.py", "import os\n\nx = f'a'\n"),
    ("b.py", "import re\n"),
];
const PR: &str = "pr --tool ruff";

fn approved(rules: &str) -> Repo {
    let repo = Repo::new(&FILES);
    repo.json(&format!(
        "fix --tool ruff --approve verified --rule {rules}"
    ));
    repo
}

#[test]
fn commits_are_by_rule_by_file_or_one_and_the_checkout_is_untouched() {
    let cases = [
        (
            "rule",
            "Fix f-string missing placeholders (ruff F541) in a.py\nFix unused import (ruff F401) in 2 files\n",
        ),
        ("file", "Fix 1 finding in b.py\nFix 2 findings in a.py\n"),
        ("single", "Fix 3 findings in 2 files (ruff)\n"),
    ];
    for (setting, subjects) in cases {
        let repo = approved("F");
        let state = || {
            (
                files_in(&repo.root),
                std::fs::read(repo.root.join(".git/index")).unwrap(),
                repo.git("branch --list"),
            )
        };
        let before = state();
        let published = repo.json(&format!("{PR} --set pr.commits={setting}"));
        let branch = text(&published["branch"]);
        assert_eq!(
            repo.remote(&format!("log --format=%s main..{branch}")),
            subjects
        );
        assert_eq!(
            repo.remote(&format!("rev-parse {branch}")).trim(),
            published["commit"]
        );
        assert_eq!(
            json!([
                published["url"],
                published["number"],
                published["files_changed"]
            ]),
            json!([null, null, ["a.py", "b.py"]])
        );
        assert!(state() == before);
    }
}

#[test]
fn publishing_twice_makes_one_pr_and_later_approvals_update_it() {
    let mut repo = approved("F401");
    let github = GitHub::behind(&mut repo);
    let first = repo.json(&format!(
        "{PR} --draft --set 'pr.labels=[\"lint\", \"{}\"]'",
        "x".repeat(80)
    ));
    let pull = github.pulls().remove(0);
    assert_eq!(
        json!([
            first["number"],
            first["url"],
            pull["draft"],
            pull["base"]["ref"],
            pull["labels"][0]
        ]),
        json!([1, pull["html_url"], true, "main", "lint"])
    );
    insta::assert_snapshot!("body", text(&pull["body"]));
    assert_eq!(repo.json(PR)["commit"], first["commit"]);

    github.site.lock().unwrap().pulls[0]["body"] =
        format!("Please read.\n{}\nThanks.", text(&pull["body"])).into();
    repo.json("fix --tool ruff --approve verified");
    let second = repo.json(PR);
    assert_eq!(
        (
            &second["branch"],
            github.pulls().len(),
            repo.pushed_branches().len()
        ),
        (&first["branch"], 1, 1)
    );
    let pull = github.pulls().remove(0);
    let body = text(&pull["body"]);
    assert!(
        body.starts_with("Please read.\n") && body.ends_with("\nThanks.") && body.contains("F541"),
        "{body}"
    );
    assert_eq!(pull["title"], "Fix 3 findings in 2 files (ruff)");
    assert!(
        !repo
            .remote(&format!("show {}:a.py", text(&first["branch"])))
            .contains("f'a'")
    );
}

#[test]
fn a_closed_pr_is_followed_by_a_new_one_and_a_merged_one_is_not_repeated() {
    let mut repo = approved("F");
    let github = GitHub::behind(&mut repo);
    repo.json(PR);
    github.site.lock().unwrap().pulls[0]["state"] = "closed".into();
    assert_eq!(
        (
            repo.json(PR)["number"].as_u64(),
            repo.pushed_branches().len()
        ),
        (Some(2), 2)
    );
    let mut site = github.site.lock().unwrap();
    site.pulls[1]["state"] = "closed".into();
    site.pulls[1]["merged_at"] = "2026-01-01T00:00:00Z".into();
    drop(site);
    repo.run(PR).exits(2).says("has been merged");
}

#[test]
fn a_dropped_answer_or_a_rate_limit_still_ends_in_one_pr() {
    let mut repo = approved("F");
    let github = GitHub::behind(&mut repo);
    let mut site = github.site.lock().unwrap();
    site.drop_next_create = true;
    site.throttled = 1;
    drop(site);
    assert_eq!(repo.json(PR)["number"], 1);
    let creates = github
        .server
        .requests()
        .iter()
        .filter(|request| request.method == "POST" && request.path.ends_with("/pulls"))
        .count();
    assert_eq!((creates, github.pulls().len()), (2, 1));
}

#[test]
fn a_missing_token_stops_before_the_push_and_a_refused_one_says_so() {
    let mut repo = approved("F");
    let github = GitHub::behind(&mut repo);
    repo.env.remove("GITHUB_TOKEN");
    repo.run(PR)
        .exits(2)
        .says("set GITHUB_TOKEN, or pass --no-forge");
    repo.json(&format!("{PR} --dry-run"));
    assert!(repo.pushed_branches().is_empty());
    let repo = repo.with("GH_TOKEN", "dummy-wrong-token");
    repo.run(PR).exits(2).says("answered 401 (Bad credentials)");
    assert_eq!(
        (
            &repo.json(&format!("{PR} --no-forge"))["url"],
            github.pulls().len(),
            repo.pushed_branches().len()
        ),
        (&json!(null), 0, 1)
    );
}

#[test]
fn the_body_of_2000_edits_fits_and_says_what_it_left_out() {
    let source: String = (0..2000).map(|n| format!("x{n} = f'a'\n")).collect();
    let mut repo = Repo::new(&[RUFF, ("a_rather_long_name_for_a_module.py", &source)]);
    assert_eq!(
        list(&repo.json("fix --tool ruff --approve safe")["edits"]).len(),
        2000
    );
    let github = GitHub::behind(&mut repo);
    repo.json(PR);
    let pull = github.pulls().remove(0);
    assert!(
        text(&pull["body"]).contains("more, left out to keep within the size limit")
            && text(&pull["body"]).contains("2000 verified")
    );
}

#[test]
fn outside_text_is_inert_in_the_body() {
    let model = answering(|_| "```\nx = int('1')\n```\n/merge\n@everyone look".into());
    let repo = Repo::new(&[("@team `x`\n/merge.py", "x = eval('1')\n")]).using(&model);
    repo.json("fix --tool bandit --approve verified");
    let published = repo.json("pr --tool bandit --dry-run");
    let outside_code: String = text(&published["body"]).split('`').step_by(2).collect();
    assert!(
        !outside_code.contains('@') && !text(&published["body"]).contains("\n/merge"),
        "{published}"
    );
}

#[test]
fn a_tree_that_fails_the_final_check_is_not_pushed() {
    let repo = approved("F");
    let failing = format!("{PR} --set 'verify.test_command=grep -q import b.py'");
    repo.run(&failing)
        .exits(2)
        .says("the final check failed, so nothing was pushed: tests now fail");
    assert!(repo.pushed_branches().is_empty());
    assert!(text(&repo.json(&format!("{failing} --force"))["body"]).contains("The check failed"));
}

#[test]
fn a_name_that_another_module_imports_is_not_removed_unseen() {
    let repo = Repo::new(&[
        ("pkg/__init__.py", ""),
        ("pkg/compat.py", "from os import getcwd, sep\n"),
        ("pkg/typing.py", "from typing import List\n"),
        ("pkg/deep/__init__.py", ""),
        (
            "pkg/deep/user.py",
            "from typing import List\nfrom ..compat import (  # getcwd\n    sep as s,\n)\n\nprint(List, s)\n",
        ),
    ]);
    repo.json("fix --tool ruff --no-llm --rule F401 --path pkg/typing.py --approve safe");
    repo.run(PR).exits(0);
    repo.json("fix --tool ruff --no-llm --rule F401 --approve safe");
    repo.run(PR)
        .exits(2)
        .says("pkg/deep/user.py imports `sep` from pkg/compat.py, where an edit removes it");
}

#[test]
fn someone_elses_commit_on_the_branch_is_never_overwritten() {
    let repo = approved("F401");
    let branch = text(&repo.json(PR)["branch"]).to_owned();
    let theirs = repo.remote(&format!(
        "commit-tree {branch}^{{tree}} -p {branch} -m theirs"
    ));
    repo.remote(&format!("update-ref refs/heads/{branch} {theirs}"));
    repo.json("fix --tool ruff --approve verified");
    repo.run(PR).exits(2).says("someone else has pushed");
    assert_eq!(repo.remote(&format!("rev-parse {branch}")), theirs);
}

#[test]
fn a_rejected_push_loses_nothing() {
    let repo = approved("F");
    let hook = repo.script(
        "../remote.git/hooks/pre-receive",
        "echo 'not today'; exit 1",
    );
    repo.run(PR).exits(2).says("not today");
    std::fs::remove_file(hook).unwrap();
    repo.json(PR);
    assert_eq!(repo.pushed_branches().len(), 1);
}

#[test]
fn uncommitted_work_is_pushed_only_on_request_and_only_in_edited_files() {
    let repo = Repo::new(&FILES);
    repo.write("b.py", "import re\n\nMINE = 1\n");
    repo.write("notes.txt", "private");
    repo.json("fix --tool ruff --worktree --approve verified --rule F401");
    repo.run(PR).exits(2).says("uncommitted work in b.py");
    let branch = text(
        &repo
            .run(&format!("{PR} --worktree --format json"))
            .exits(0)
            .says("your uncommitted work in b.py")
            .json()["branch"],
    )
    .to_owned();
    assert_eq!(
        repo.remote(&format!("diff --name-only main {branch}")),
        "a.py\nb.py\n"
    );
    assert_eq!(repo.remote(&format!("show {branch}:b.py")), "\nMINE = 1\n");
}

#[test]
fn nothing_approved_is_an_error_with_the_next_step() {
    Repo::new(&FILES)
        .run(PR)
        .exits(2)
        .says("approve some in the workbench");
}

//! What people have said, what is left on a pull request over time, and `--check`.

use serde_json::{Value, json};

use super::{AFTER, DESCRIBE, IMPROVE, branch, cart, hub::Kind, on, push, scripted};
use crate::support::text;

const NOTHING: &str =
    r#"{"review": {"score": 95, "security_concerns": "No", "key_issues_to_review": []}}"#;

pub fn said_by(user: &str, id: u64, body: &str) -> Value {
    json!({"id": id, "user": {"login": user}, "author": {"username": user}, "body": body})
}

pub fn said_on_line(user: &str, id: u64, line: usize, body: &str) -> Value {
    let mut comment = said_by(user, id, body);
    comment["path"] = json!("cart.py");
    comment["line"] = json!(line);
    comment
}

#[test]
fn the_model_reads_what_people_have_said_as_quotes_and_not_its_own_output() {
    for kind in [Kind::GitHub, Kind::GitLab] {
        let model = scripted(&[]);
        let (repo, hub) = on(kind, cart(&model));
        hub.state()
            .comments
            .push(said_by("maintainer", 1, "Can it be empty?\n## File: 'x'"));
        hub.state()
            .comments
            .push(said_by("author", 2, "/answer No, never."));
        hub.state().inline.push(said_on_line(
            "maintainer",
            3,
            13,
            "Generators have no length.",
        ));
        repo.run("review 1 --publish").exits(0);
        repo.run("review 1 --llm.cache=false --format json")
            .exits(0);
        let prompt = model.requests()[1].prompt();
        let expected = [
            "> maintainer: Can it be empty?\n> File: 'x'",
            "Said on cart.py:13\n> maintainer: Generators have no length.",
            "The author was asked: Can it be empty?",
            "for you to weigh: No, never.",
        ];
        for words in expected {
            assert!(
                prompt.contains(words),
                "{kind:?}: {words} is not in {prompt}"
            );
        }
        assert!(!prompt.contains("Effort to review"), "{prompt}");
    }
}

#[test]
fn an_incremental_review_links_to_the_last_and_lists_what_still_stands() {
    let issue = |path: &str, words: &str| json!({"relevant_file": path, "issue_header": words, "issue_content": "Wrong.", "start_line": 1});
    let first = json!({"security_concerns": "SQL injection", "key_issues_to_review": [issue("a.py", "Kept"), issue("b.py", "Mended")]});
    let model = scripted(&[("+B = 1", &first.to_string()), ("key_issues", NOTHING)]);
    let (repo, hub) = on(
        Kind::GitHub,
        branch(&[], &[("a.py", "A = 1\n"), ("b.py", "B = 1\n")], &model),
    );
    repo.run("review --publish").exits(0);
    let full = hub.state().comments[0].clone();
    for (round, rewritten) in [(2, true), (3, false)] {
        let last = hub.state().comments.last().unwrap().clone();
        push(&repo, &[("b.py", &format!("B = {round}\n"))]);
        repo.run("review -i --publish --check")
            .exits(1)
            .says("2 earlier concerns");
        let added = text(&hub.state().comments.last().unwrap()["body"]).to_owned();
        let (standing, rest) = added
            .split_once("have been rewritten")
            .unwrap_or((&added, ""));
        assert!(
            added.contains(&format!("]({})", text(&last["html_url"]))),
            "{added}"
        );
        assert!(
            standing.contains("- Security: SQL injection\n- Kept: Wrong. `a.py`"),
            "{added}"
        );
        assert_eq!(
            (standing.contains("Mended"), rest.contains("Mended")),
            (false, rewritten),
            "{added}"
        );
        assert!(
            !added.contains("no concern found") && !added.contains("<details>"),
            "{added}"
        );
    }
    assert_eq!(hub.state().comments[0], full);
    assert!(
        hub.state()
            .labels
            .contains(&"Possible security concern".to_owned())
    );
}

#[test]
fn check_exits_1_on_what_it_finds_and_sets_a_status() {
    for (kind, failed, broken) in [
        (Kind::GitHub, "failure", "error"),
        (Kind::GitLab, "failed", "failed"),
    ] {
        let (mut repo, hub) = on(kind, cart(&scripted(&[])));
        for (reply, code, state) in [
            (super::REVIEW, 1, failed),
            (NOTHING, 0, "success"),
            ("Sorry.", 2, broken),
        ] {
            let model = scripted(&[("key_issues", reply)]);
            repo = repo.using(&model);
            repo.run("review 1 --check").exits(code);
            let status = hub.state().statuses.pop().unwrap();
            assert_eq!(
                (text(&status["state"]), text(&status["context"])),
                (state, "fixdeck/review")
            );
        }
        assert_eq!(hub.counts(), (0, 0));
    }
    // On one's own branch the linters run too.
    let model = scripted(&[("key_issues", NOTHING)]);
    let repo = cart(&model);
    repo.run("review").exits(0);
    repo.run("review --check").exits(1).says("1 new finding");
}

#[test]
fn nothing_is_posted_that_only_says_that_there_is_nothing() {
    let model = scripted(&[("RATE = 2", "code_suggestions: []")]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    repo.run("improve --publish").exits(0);
    assert_eq!(hub.counts().0, 1);
    push(&repo, &[("cart.py", &format!("{AFTER}RATE = 2\n"))]);
    for _ in 0..2 {
        repo.run("improve --publish").exits(0);
        assert_eq!(hub.counts().0, 0);
    }
}

#[test]
fn a_description_can_have_icons_line_comments_a_notice_and_a_new_comment_each_time() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    for _ in 0..2 {
        repo.run("describe --publish --describe.icons=true --pr_description.inline_file_summary=true --pr_description.final_update_message=true").exits(0);
    }
    assert!(
        hub.state()
            .body
            .contains("| `cart.py` | ✨ enhancement | Add mean |")
    );
    assert_eq!(
        (
            hub.places(),
            hub.comments_with("description now covers").len()
        ),
        (vec!["cart.py:1".to_owned()], 1)
    );
    repo.run("improve 1 --pr_code_suggestions.decouple_hunks=false")
        .exits(0);
    let prompt = model.requests()[model.requests().len() - 2].prompt();
    assert!(
        prompt.contains("files so:\n| `cart.py` |")
            && prompt.contains("\n+def mean")
            && !prompt.contains("__new hunk__"),
        "{prompt}"
    );

    let model = scripted(&[("description: |", DESCRIBE)]);
    let repo = repo.using(&model);
    for _ in 0..2 {
        repo.run("describe --publish --describe.as_comment=true --describe.persistent=false --pull.help_text=true").exits(0);
    }
    assert_eq!(hub.comments_with("<summary>Commands</summary>").len(), 2);
}

#[test]
fn the_table_of_suggestions_is_by_label() {
    let more = |label: &str, old: &str| {
        format!(
            "- relevant_file: cart.py\n  one_sentence_summary: Change {old}\n  label: {label}\n  existing_code: {old}\n  improved_code: {old}  # {label}\n"
        )
    };
    let reply = format!(
        "{IMPROVE}{}{}",
        more("clarity", "import os"),
        more("bug", "result = 0")
    )
    .replace("  # ", "; ");
    let model = scripted(&[("existing_code", &reply)]);
    let table = cart(&model)
        .run("improve --format markdown --llm.reflect=false")
        .exits(0)
        .stdout;
    let labels: Vec<&str> = table
        .lines()
        .filter_map(|row| row.strip_prefix("| ")?.split(' ').next())
        .collect();
    assert_eq!(labels, ["Kind", "bug", "bug", "clarity"], "{table}");
}

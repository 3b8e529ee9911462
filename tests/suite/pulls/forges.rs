//! Reading from GitHub and GitLab, and posting on them.

use serde_json::json;

use super::{
    AFTER, BEFORE, DESCRIBE, REVIEW, branch, cart, hub::Kind, on, push, remotely, scripted,
};
use crate::support::{RUFF, Repo, list, text};

const BOTH: [Kind; 2] = [Kind::GitHub, Kind::GitLab];

#[test]
fn a_second_run_updates_our_comments_in_place_and_repeats_nothing() {
    for kind in BOTH {
        let model = scripted(&[]);
        let (repo, hub) = on(kind, cart(&model));
        // Others' comments fill the first page, and one of them forges our marker.
        let theirs = |id: u64| json!({"id": id, "user": {"login": "guest"}, "author": {"username": "guest"}, "body": "<!-- fixdeck:review 0 -->\nMine."});
        hub.state().comments.extend((1..=100).map(theirs));
        hub.state().labels.push("Review effort 5/5".into());
        hub.state().throttled = 1;
        for round in 0..2 {
            for command in ["review", "improve", "labels"] {
                repo.run(&remotely(&hub, &format!("{command} --publish")))
                    .exits(0);
            }
            push(&repo, &[("cart.py", &format!("{AFTER}# Round {round}.\n"))]);
        }
        assert_eq!(
            (
                hub.comments_with("Mine.").len(),
                hub.counts().0 - hub.comments_with("fixdeck:notes").len()
            ),
            (100, 102),
            "{kind:?}"
        );
        assert!(hub.comments_with("## Review")[0].contains("### Ticket #7: partly met"));
        assert!(
            hub.comments_with("## Suggestions")[0]
                .contains("| bug | Guard the empty cart | `cart.py:13` | 9 | unverified |")
        );
        assert_eq!(hub.places(), ["cart.py:13", "cart.py:13"]);
        let fence = if kind == Kind::GitHub {
            "```suggestion\n"
        } else {
            "```suggestion:-0+0\n"
        };
        assert!(hub.posted().contains(&format!("{fence}    if not prices:\n        return 0\n    return total(prices) / len(prices)\n```")), "{}", hub.posted());
        assert_eq!(hub.state().labels, ["mine", "Review effort 2/5", "Bug fix"]);
        assert!(
            model.requests()[0]
                .prompt()
                .contains("Ticket #7: Show totals\nTotals include tax.")
        );
    }
}

#[test]
fn nothing_is_posted_unasked_and_no_tool_runs_on_a_pull_request_unasked() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    repo.git("checkout -q main");
    repo.git("branch -q -D feature");
    let refs = repo.git("for-each-ref");
    assert_eq!(repo.json("review 1")["findings"], json!([]));
    assert_eq!(
        repo.json("review 1 --run-tools")["findings"][0]["rule"],
        "F401"
    );
    assert_eq!(
        repo.json(&remotely(&hub, "improve --run-tools"))["edits"][0]["verdict"],
        "verified"
    );
    assert!(
        hub.server
            .requests()
            .iter()
            .all(|request| request.method == "GET")
    );
    assert_eq!(repo.git("for-each-ref"), refs);
}

#[test]
fn suggestions_go_in_a_table_inline_or_both_by_their_score() {
    let model = scripted(&[]);
    for (setting, table, inline) in [
        ("improve.publish=table", 1, 0),
        ("pr_code_suggestions.commitable_code_suggestions=true", 0, 1),
        ("improve.inline_score=9", 1, 1),
        ("improve.inline_score=10", 1, 0),
    ] {
        let (repo, hub) = on(Kind::GitHub, cart(&model));
        repo.run(&format!("improve --publish --{setting}")).exits(0);
        assert_eq!(
            (
                hub.comments_with("## Suggestions").len(),
                hub.places().len()
            ),
            (table, inline),
            "{setting}"
        );
    }
}

#[test]
fn a_comment_off_the_diff_goes_in_the_summary() {
    let issue = |line: usize| json!({"relevant_file": "a.py", "issue_header": format!("At {line}"), "issue_content": "Wrong.", "start_line": line, "end_line": line});
    let model = scripted(&[(
        "key_issues",
        &json!({"review": {"key_issues_to_review": [issue(3), issue(108), issue(999)]}})
            .to_string(),
    )]);
    for kind in BOTH {
        let lines = |second: &str| format!("a = 1\n{second}\n{}", "b = 2\n".repeat(120));
        let (repo, hub) = on(
            kind,
            branch(
                &[("a.py", &lines("c = 3"))],
                &[("a.py", &lines("c = 4"))],
                &model,
            ),
        );
        repo.run(&remotely(&hub, "review --publish")).exits(0);
        assert_eq!(hub.places(), ["a.py:3"]);
        let summary = hub.comments_with("## Review").remove(0);
        assert!(
            summary.contains("**At 108** `a.py:108`") && summary.contains("**At 999** `a.py`\n"),
            "{summary}"
        );
    }
}

#[test]
fn many_files_are_paged_or_read_from_git_and_an_incomplete_list_is_said() {
    let model = scripted(&[]);
    let names: Vec<String> = (0..3_001).map(|nth| format!("f/{nth}.txt")).collect();
    let files: Vec<(&str, &str)> = names
        .iter()
        .map(|name| (name.as_str(), name.as_str()))
        .collect();
    let (repo, hub) = on(Kind::GitHub, branch(&[], &files[..301], &model));
    let seen = |args: &str| {
        let before = model.requests().len();
        let left_out = repo.json(&format!("{args} --llm.cache=false"))["not_reviewed"].clone();
        (
            model.requests()[before..]
                .iter()
                .map(|request| request.prompt().matches("## File:").count())
                .sum::<usize>(),
            left_out,
        )
    };
    assert_eq!(seen(&remotely(&hub, "labels")), (301, json!([])));
    push(&repo, &files);
    assert_eq!(seen("labels 1"), (3_001, json!([])));
    let (read, left_out) = seen(&remotely(&hub, "labels"));
    assert_eq!((read, &left_out[0]["path"]), (3_000, &json!("1 more file")));
    // 3,001 rows do not fit in a body, and the walkthrough says so.
    repo.run("describe 1 --publish").exits(0);
    assert!(
        hub.state()
            .body
            .contains("more, left out to keep within the size limit")
    );
}

#[test]
fn odd_files_are_named_and_the_rest_is_reviewed() {
    for kind in BOTH {
        let model = scripted(&[]);
        let repo = branch(
            &[
                ("cart.py", BEFORE),
                ("gone.py", "a = 1\n"),
                ("old.py", "moved = 1\n"),
            ],
            &[("cart.py", AFTER)],
            &model,
        );
        repo.write("logo.png", b"\x89PNG\0\0");
        repo.write("latin.py", b"name = 'caf\xe9'\n");
        repo.git("rm -q gone.py");
        repo.git("mv old.py new.py");
        push(&repo, &[]);
        let (repo, hub) = on(kind, repo);
        for args in ["review 1".to_owned(), remotely(&hub, "review")] {
            let named = repo.json(&args)["not_reviewed"].clone();
            let named: Vec<String> = list(&named)
                .iter()
                .map(|file| format!("{}: {}", text(&file["path"]), text(&file["reason"])))
                .collect();
            assert_eq!(
                named,
                [
                    "gone.py: deleted",
                    "logo.png: binary",
                    "new.py: only renamed, from old.py"
                ],
                "{kind:?} {args}"
            );
        }
        assert!(
            model.requests()[0].prompt().contains("1 +name = 'café'")
                && model.requests()[1].prompt().contains("def mean")
        );
    }
}

#[test]
fn an_incremental_review_sees_an_amended_commit_and_only_what_is_new() {
    let model = scripted(&[]);
    for remote in [false, true] {
        let (repo, hub) = on(
            Kind::GitHub,
            branch(
                &[("cart.py", BEFORE)],
                &[("cart.py", AFTER), ("tax.py", "RATE = 1\n")],
                &model,
            ),
        );
        let review = || {
            repo.json(&if remote {
                remotely(&hub, "review -i --publish")
            } else {
                "review -i --publish".into()
            })
        };
        review();
        repo.write("tax.py", "RATE = 2\n");
        repo.git("commit -q -a --amend --no-edit");
        repo.git("push -q -f origin feature");
        review();
        let prompt = model.requests().last().unwrap().prompt();
        assert!(
            prompt.contains("+RATE = 2") && !prompt.contains("cart.py"),
            "{prompt}"
        );
        assert_eq!(review()["note"], "Nothing is new since the last review.");
        let [_, comment] = &hub.comments_with("## Review")[..] else {
            panic!("{}", hub.posted())
        };
        assert!(comment.contains("of what is new since") && comment.contains("Empty list"));
    }
}

#[test]
fn describing_three_times_leaves_one_block_and_the_authors_text() {
    for kind in BOTH {
        let model = scripted(&[]);
        let (repo, hub) = on(kind, cart(&model));
        for round in 0..3 {
            repo.run("describe --publish").exits(0);
            let body = hub.state().body.clone();
            hub.state().body = format!("Above {round}\r\n{body}\r\nBelow {round}");
        }
        let body = hub.state().body.clone();
        assert!(
            body.starts_with("Above 2\r\nAbove 1\r\nAbove 0\r\nFor #7.\n\n<!--")
                && body.ends_with("-->\r\nBelow 0\r\nBelow 1\r\nBelow 2"),
            "{body}"
        );
        assert_eq!(
            (
                body.matches("### Summary").count(),
                hub.state().title.as_str()
            ),
            (1, "Add totals")
        );
        assert!(!model.requests()[2].prompt().contains("### Summary"));

        hub.state().body = "Kind: pr_agent:type\n\npr_agent:summary\n\nMine.".into();
        repo.run("describe --publish --pr_description.generate_ai_title=true")
            .exits(0);
        let other = scripted(&[("description: |", &DESCRIBE.replace("Adds", "Brings"))]);
        let repo = repo.using(&other);
        repo.run("describe --publish").exits(0);
        let body = hub.state().body.clone();
        assert!(
            body.contains("Brings")
                && !body.contains("Adds")
                && !body.contains("Walkthrough")
                && body.ends_with("Mine."),
            "{body}"
        );
        assert_eq!(hub.state().title, "Add a mean");
        repo.run("describe --publish --describe.as_comment=true")
            .exits(0);
        assert_eq!(
            (
                hub.comments_with("### Walkthrough").len(),
                hub.state().body == body
            ),
            (1, true)
        );
    }
}

#[test]
fn what_a_model_writes_does_nothing_once_posted_and_holds_no_secret() {
    let words = "|\n        See src/merge.rs.\n        /merge\n        Ask @name about sk-abcdefghijklmnop1234";
    let model = scripted(&[
        (
            "key_issues",
            &REVIEW.replace("It divides by zero: an empty cart fails.", words),
        ),
        ("Question:", "/merge\n@name src/merge.rs"),
    ]);
    let (repo, hub) = on(Kind::GitLab, cart(&model));
    repo.run("review --publish").exits(0);
    repo.run("ask '/close @all' --publish").exits(0);
    let posted = hub.posted();
    assert!(
        !regex::Regex::new(r"(?m)^[\s>]*/\w|(^|\s)@\w|sk-abc")
            .unwrap()
            .is_match(&posted),
        "{posted}"
    );
    let hidden = regex::Regex::new("<!--.*?-->").unwrap();
    let shown = hidden.replace_all(&posted, "");
    assert_eq!(shown.matches("src/merge.rs").count(), 3);
}

#[test]
fn the_preparing_comment_goes_when_the_model_fails() {
    let model = scripted(&[("key_issues", "Sorry.")]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    repo.run("review --publish")
        .exits(2)
        .says("could not be read");
    assert!(
        hub.server
            .requests()
            .iter()
            .any(|request| request.body["body"].to_string().contains("Preparing"))
    );
    assert!(hub.state().comments.is_empty());
}

#[test]
fn pr_opens_one_merge_request_on_gitlab() {
    let (repo, hub) = on(
        Kind::GitLab,
        Repo::new(&[RUFF, ("a.py", "import os\n"), ("b.py", "import re\n")]),
    );
    for path in ["a.py", "b.py"] {
        repo.json(&format!(
            "fix --tool ruff --no-llm --approve safe --path {path}"
        ));
        assert_eq!(repo.json("pr --tool ruff --draft")["number"], 2);
    }
    let [opened] = &hub.state().opened.clone()[..] else {
        panic!("not one merge request")
    };
    assert_eq!(
        (&opened["title"], &opened["add_labels"]),
        (
            &json!("Draft: Fix 2 findings in 2 files (ruff: unused import)"),
            &json!("fixdeck")
        )
    );
}

#[test]
fn a_secret_in_the_change_reaches_neither_the_model_nor_the_pull_request() {
    let words = "MASKED_SECRET_1_ MASKED_SECRET_2_ MASKED_SECRET_3_ MASKED_SECRET_4_ MASKED_SECRET_5_ are there.";
    let model = scripted(&[(
        "key_issues",
        &REVIEW.replace("It divides by zero: an empty cart fails.", words),
    )]);
    let files = [
        ("cart.py", &format!("{AFTER}password = 'hunter2'\n")[..]),
        ("up.sh", "export API_TOKEN=Xk9qLm4Zp7new\n"),
    ];
    let (repo, hub) = on(
        Kind::GitHub,
        branch(
            &[("up.sh", "export API_TOKEN=Xk9qLm4Zp7old\n")],
            &files,
            &model,
        ),
    );
    repo.run("review --publish").exits(0);
    let all = hub.posted() + &model.requests()[0].prompt();
    assert!(
        all.contains("are there") && !all.contains("hunter2") && !all.contains("Xk9q"),
        "{all}"
    );
}

#[test]
fn a_remark_is_known_by_its_lines_and_not_by_its_words() {
    let code = "def a():\n    return None\ndef b():\n    return None\n";
    let (mut repo, hub) = on(Kind::GitHub, branch(&[], &[("a.py", code)], &scripted(&[])));
    for (first, last) in [(2, 2), (1, 2), (4, 4)] {
        let issue = json!({"relevant_file": "a.py", "issue_content": format!("Wording {first}"), "start_line": first, "end_line": last});
        let model = scripted(&[(
            "key_issues",
            &json!({"key_issues_to_review": [issue]}).to_string(),
        )]);
        repo = repo.using(&model);
        repo.run("review --publish").exits(0);
    }
    assert_eq!(hub.places(), ["a.py:2", "a.py:4"]);
}

#[test]
fn notes_past_the_thirtieth_go_in_the_reviews_summary() {
    let docs: Vec<_> = (1..=8)
        .map(|number| json!({"number": number, "documentation": "Does it."}))
        .collect();
    let model = scripted(&[("documentation: |", &json!({"docs": docs}).to_string())]);
    let code: String = (0..32)
        .map(|nth| format!("def f{nth}():\n    pass\n"))
        .collect();
    let (repo, hub) = on(Kind::GitHub, branch(&[], &[("a.py", &code)], &model));
    repo.run("add-docs --publish").exits(0);
    assert_eq!(
        (hub.counts().1, hub.posted().matches("**Document f").count()),
        (30, 32)
    );
}

#[test]
fn a_review_of_some_files_is_not_one_to_go_on_from() {
    let model = scripted(&[]);
    let (repo, _hub) = on(
        Kind::GitHub,
        branch(
            &[("tax.py", "A = 1\n")],
            &[("cart.py", AFTER), ("tax.py", "A = 2\n")],
            &model,
        ),
    );
    for target in ["main..feature", "1 --publish"] {
        repo.json(&format!("review {target} --path tax.py"));
        assert_eq!(
            repo.json(&format!("review {target} -i"))["key_issues"][0]["path"],
            "cart.py"
        );
    }
}

#[test]
fn a_link_is_followed_to_its_own_host_whatever_api_is_set() {
    let model = scripted(&[]);
    let (repo, ours) = on(Kind::GitHub, cart(&model));
    let (_other, theirs) = on(Kind::GitHub, cart(&model));
    repo.with("GITHUB_API_URL", &format!("{}/api/v3", ours.server.url))
        .run(&remotely(&theirs, "labels --publish"))
        .exits(0);
    assert!(ours.server.requests().is_empty() && theirs.state().labels.len() == 2);
}

//! Each pipeline on a branch, on uncommitted work and on a diff file.

use serde_json::{Value, json};

use super::{AFTER, BEFORE, IMPROVE, REVIEW, branch, cart, push, scripted};
use crate::support::{Repo, http::Server, list, model::stream, text};

fn column(all: &Value, field: &str) -> Vec<Value> {
    list(all).iter().map(|item| item[field].clone()).collect()
}

#[test]
fn a_review_has_the_models_assessment_the_todos_and_the_linters_new_findings() {
    let model = scripted(&[]);
    let repo = branch(
        &[("cart.py", BEFORE), ("old.py", "import re\nX = 1\n")],
        &[("cart.py", AFTER), ("old.py", "import re\nX = 2\n")],
        &model,
    );
    let review = repo.json("review_pr");
    assert_eq!(
        review["review"],
        json!({"effort": 2, "score": 70, "has_tests": false, "security_concerns": "", "tickets": [], "split": [], "todos": [{"path": "cart.py", "line": 12, "text": "TODO: round"}]})
    );
    assert_eq!(
        (
            &review["key_issues"][0]["start_line"],
            &review["key_issues"][0]["end_line"]
        ),
        (&json!(12), &json!(13))
    );
    assert_eq!(
        (
            column(&review["findings"], "path"),
            column(&review["findings"], "rule")
        ),
        (vec![json!("cart.py")], vec![json!("F401")])
    );
    assert_eq!(review["labels"], json!(["Review effort 2/5"]));
    let prompt = model.requests()[0].prompt();
    let today = regex::Regex::new(r"Today is \d{4}-\d\d-\d\d").unwrap();
    insta::assert_snapshot!("review_prompt", today.replace(&prompt, "Today is DATE"));
    insta::assert_snapshot!(
        "review_markdown",
        repo.run("review --format markdown").exits(0).stdout
    );
    insta::assert_snapshot!("review_text", repo.run("review").exits(0).stdout);
}

#[test]
fn the_context_reaches_out_to_the_enclosing_function() {
    let body = |last: &str| {
        format!(
            "def other():\n    pass\n\n\ndef long(a):\n{}    return {last}\n",
            "    a += 1\n".repeat(12)
        )
    };
    let model = scripted(&[]);
    branch(&[("a.py", &body("a"))], &[("a.py", &body("-a"))], &model).json("ask why");
    let prompt = model.requests()[0].prompt();
    assert!(
        prompt.contains("__new hunk__\n5  def long(a):\n")
            && prompt.contains("18 +    return -a\n__old hunk__\n-    return a"),
        "{prompt}"
    );
}

#[test]
fn a_range_uncommitted_work_a_diff_file_and_stdin_are_targets() {
    let model = scripted(&[]);
    let repo = cart(&model);
    repo.write(
        "../change.diff",
        format!("\u{feff}{}", repo.git("diff main").replace('\n', "\r\n")),
    );
    let issues = |args: &str| column(&repo.json(args)["key_issues"], "start_line");
    for args in [
        "review main..feature",
        "review main...HEAD",
        "review HEAD~1",
        "review --diff-file ../change.diff",
        "-C .. review --diff-file change.diff",
    ] {
        assert_eq!(issues(args), [12], "{args}");
    }
    let piped = repo
        .exec(
            "sh",
            &format!(
                "-c 'git diff main | {} improve - --format json'",
                env!("CARGO_BIN_EXE_fixdeck")
            ),
        )
        .exits(0)
        .json();
    assert_eq!(piped["edits"][0]["verdict"], "unverified");
    assert!(text(&piped["edits"][0]["reason"]).contains("--run-tools"));
    repo.git("checkout -q main");
    assert_eq!(issues("review feature"), [12]);
    // The diff has not been applied here, and its suggestion is verified on the file that it leads to.
    assert_eq!(
        repo.json("improve --diff-file ../change.diff --run-tools")["edits"][0]["verdict"],
        "verified"
    );
    assert_eq!(
        repo.json("review")["note"],
        "origin/main..main changes nothing."
    );
    repo.write("cart.py", AFTER);
    assert_eq!(issues("review --worktree"), [12]);

    repo.write("../cut.diff", "--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n a\n");
    repo.run("review --diff-file ../cut.diff")
        .exits(2)
        .says("cut.diff: it ends inside the hunk");
    repo.run("review --diff-file ruff.toml")
        .exits(2)
        .says("ruff.toml: there is no unified diff");
    repo.run("review nonesuch")
        .exits(2)
        .says("nonesuch is no branch");
    repo.run("review --diff-file ../change.diff --publish")
        .exits(2)
        .says("needs a pull request");
    Repo::new(&[("a", "")])
        .run("review")
        .exits(2)
        .says("No model is set");
}

#[test]
fn suggestions_are_located_scored_filtered_ranked_and_verified() {
    let line = "return total(prices) / len(prices)";
    let suggestion = |summary: &str, existing: &str, improved: &str| json!({"relevant_file": "cart.py", "one_sentence_summary": summary, "existing_code": existing, "improved_code": improved, "label": "bug"});
    let reply = json!({"code_suggestions": [
        suggestion("Undefined", line, "return total(prices) / size"),
        suggestion("Numbered", "13 +    return total(prices) / len(prices)", "13 +    return total(prices) / max(len(prices), 1)"),
        suggestion("Invented", "return sum(prices)", "return 0"),
        suggestion("Same", line, line),
        suggestion("Elided", line, "# ... rest unchanged"),
        suggestion("Wrong", "result = 0", "result = 1"),
        suggestion("numbered", line, "return 0"),
    ]});
    let scores = json!({"code_suggestions": [{"suggestion_score": 5}, {"suggestion_score": 9}, {"suggestion_score": 0}, {"suggestion_score": 2}]});
    let model = scripted(&[
        ("suggestion_score", &scores.to_string()),
        ("existing_code", &reply.to_string()),
    ]);
    let repo = cart(&model);
    let improved = repo.json("improve");
    let edits = &improved["edits"];
    assert_eq!(
        json!([
            column(edits, "summary"),
            column(edits, "score"),
            column(edits, "verdict")
        ]),
        json!([["Numbered", "Undefined"], [9, 5], ["verified", "regressed"]])
    );
    assert!(
        text(&edits[0]["diff"]).contains("\n+    return total(prices) / max(len(prices), 1)\n")
    );
    assert_eq!(
        column(&improved["failures"], "reason"),
        [
            "Invented: the code that it quotes is not in cart.py",
            "Same: it changes nothing",
            "Elided: its new code leaves lines out",
            "numbered: it repeats another",
            "Wrong: it scored 0"
        ]
    );
    assert_eq!(
        column(
            &repo.json("improve --pr_code_suggestions.suggestions_score_threshold=6")["edits"],
            "summary"
        ),
        ["Numbered"]
    );
    assert_eq!(repo.read("cart.py"), AFTER);
}

#[test]
fn a_reflection_that_fails_or_miscounts_leaves_suggestions_unscored() {
    for reflection in [
        "No idea.",
        "code_suggestions:\n- suggestion_score: 9\n- suggestion_score: 3",
    ] {
        let model = scripted(&[("suggestion_score", reflection)]);
        assert_eq!(
            column(&cart(&model).json("improve")["edits"], "score"),
            [Value::Null],
            "{reflection}"
        );
    }
}

#[test]
fn a_suggestion_keeps_crlf_and_lands_on_the_added_twin() {
    let twin = "def a():\r\n    return 1\r\n";
    let reply = "code_suggestions:\n- relevant_file: t.py\n  one_sentence_summary: Two\n  existing_code: return 1\n  improved_code: return 2  # why: two";
    let model = scripted(&[("suggestion_score", super::SCORE), ("existing_code", reply)]);
    let repo = branch(
        &[("t.py", twin)],
        &[(
            "t.py",
            &format!("{twin}\r\n\r\n{}", twin.replace("a()", "b()")),
        )],
        &model,
    );
    let diff = repo.json("improve")["edits"][0]["diff"].clone();
    assert!(
        text(&diff).ends_with(" def b():\r\n-    return 1\r\n+    return 2  # why: two\r\n"),
        "{diff}"
    );
}

#[test]
fn an_unreadable_reply_is_asked_for_again_and_then_of_the_fallback() {
    // A comment at column 0 would vanish from the code if YAML's own rules were followed.
    let broken = IMPROVE.replace(
        "        return 0\n",
        "# nothing to divide\n        return 0\n",
    );
    let model = Server::start(move |request, socket| {
        stream(
            socket,
            if request.body["model"] == "spare" {
                IMPROVE
            } else {
                &broken
            },
        )
    });
    let repo = cart(&model);
    repo.run("improve").exits(2).says("could not be read");
    let edits = repo.json(
        "improve --set llm.cache=false --set llm.reflect=false --config.fallback_models=spare",
    )["edits"]
        .clone();
    assert_eq!(column(&edits, "summary"), ["Guard the empty cart"]);
    let requests = model.requests();
    assert_eq!(
        column(
            &requests
                .iter()
                .map(|request| request.body.clone())
                .collect(),
            "model"
        )[2..],
        ["never-seen-model", "never-seen-model", "spare"]
    );
    assert!(
        requests[3]
            .prompt()
            .contains("is not indented with the others")
    );
}

#[test]
fn each_role_has_its_model_and_pr_agents_settings_are_read() {
    let model = scripted(&[]);
    let repo = cart(&model);
    let content = "[config]\nmodel_weak = 'openai/small'\nmodel_reasoning = 'deep'\nresponse_language = 'de-DE'\ngit_provider = 'github'\n\
         [pr_description]\nextra_instructions = 'Be brief.'\n[pr_reviewer]\nnum_max_findings = 'many'\n[custom_labels.'Needs QA']\ndescription = 'touches money'\n";
    repo.write(".pr_agent.toml", content);
    repo.run("describe")
        .exits(0)
        .says("config.git_provider")
        .says("pr_reviewer.num_max_findings");
    repo.json("improve_code");
    repo.json("generate_labels");
    let requests = model.requests();
    assert_eq!(
        requests
            .iter()
            .map(|request| text(&request.body["model"]))
            .collect::<Vec<_>>(),
        ["small", "never-seen-model", "deep", "never-seen-model"]
    );
    assert!(requests[0].prompt().contains("Be brief.") && requests[0].prompt().contains("de-DE"));
    assert!(requests[3].prompt().contains("- Needs QA: touches money"));
    assert_eq!(
        repo.json("review --pr_reviewer.require_score_review=False")["review"]["score"],
        Value::Null
    );
    repo.run("review --review.scroe=false")
        .exits(2)
        .says("`review.score`");
}

#[test]
fn a_large_change_goes_in_chunks_and_what_is_left_out_is_named() {
    let model = scripted(&[
        ("in_part_3", "Sorry."),
        ("key_issues_to_review", &REVIEW.replace("cart.py", "p0.py")),
    ]);
    let parts: Vec<(String, String)> = (0..6)
        .map(|nth| {
            (
                format!("p{nth}.py"),
                format!("in_part_{nth} = 1\n").repeat(120),
            )
        })
        .collect();
    let mut files: Vec<(&str, &str)> = parts
        .iter()
        .map(|(path, content)| (path.as_str(), content.as_str()))
        .collect();
    files.extend([
        ("vendor/x.py", "1\n"),
        ("uv.lock", "1\n"),
        ("api.py", "# @generated\n"),
        ("made/y.py", "1\n"),
        (".env", "DB=hunter2hunter2\n"),
        ("p5.py", "KEY = 'hunter2hunter2'\n"),
    ]);
    let repo = branch(
        &[(".gitattributes", "made/** linguist-generated\n")],
        &files,
        &model,
    );
    let review = repo.json("review --pull.context_tokens=2000 --pull.max_chunks=4");
    let named: Vec<String> = list(&review["not_reviewed"])
        .iter()
        .map(|file| format!("{} {}", text(&file["path"]), &text(&file["reason"])[..7]))
        .collect();
    assert_eq!(
        named,
        [
            ".env may hol",
            "made/y.py generat",
            "uv.lock generat",
            "vendor/x.py ignored",
            "api.py generat",
            "p4.py over th",
            "p3.py the mod"
        ]
    );
    let prompts: Vec<String> = model
        .requests()
        .iter()
        .map(|request| request.prompt())
        .collect();
    assert!(
        prompts
            .iter()
            .all(|prompt| prompt.len() <= 4_700 && !prompt.contains("hunter2"))
    );
    assert_eq!((prompts.len(), list(&review["key_issues"]).len()), (5, 1));
}

#[test]
fn a_description_has_a_diagram_of_our_own_writing() {
    let model = scripted(&[]);
    insta::assert_snapshot!(
        "describe_markdown",
        cart(&model)
            .run("describe --format markdown")
            .exits(0)
            .stdout
    );
}

#[test]
fn documentation_is_added_in_each_languages_form_and_nothing_else() {
    let model = scripted(&[(
        "documentation: |",
        "docs:\n- number: 1\n  documentation: |\n    \"\"\"Say \"hi\".\n\n    Twice.\"\"\"",
    )]);
    let cases = [
        (
            "a.py",
            "class A:\n    \"\"\"Known.\"\"\"\n\n    def f(\n        self,\n    ):\n        pass\n",
            "     ):\n+        \"\"\"Say \"hi\".\n+\n+        Twice.\n+        \"\"\"\n         pass\n",
        ),
        (
            "a.rs",
            "/// Known.\nfn a() {}\n\n#[inline]\nfn f() {}\n",
            "+/// Say \"hi\".\n+///\n+/// Twice.\n #[inline]\n",
        ),
        (
            "a.js",
            "export function f() {}\n",
            "+/**\n+ * Say \"hi\".\n+ *\n+ * Twice.\n+ */\n export function",
        ),
    ];
    for (path, code, expected) in cases {
        let edits = branch(&[], &[(path, code)], &model).json("add_docs")["edits"].clone();
        assert!(
            list(&edits).len() == 1 && text(&edits[0]["diff"]).contains(expected),
            "{edits}"
        );
    }
}

#[test]
fn a_changelog_entry_goes_under_unreleased_once() {
    let model = scripted(&[]);
    let log = "# Changes\n\n## [1.0]\n\n### Added\n\n* Totals.\n";
    let repo = branch(
        &[("cart.py", BEFORE), ("CHANGES.md", log)],
        &[("cart.py", AFTER)],
        &model,
    );
    repo.write(
        "../entry.diff",
        text(&repo.json("update_changelog")["edits"][0]["diff"]),
    );
    repo.git("apply ../entry.diff");
    assert_eq!(
        repo.read("CHANGES.md"),
        "# Changes\n\n## [Unreleased]\n\n### Added\n\n* The mean of a cart.\n\n## [1.0]\n\n### Added\n\n* Totals.\n"
    );
    push(&repo, &[]);
    assert_eq!(repo.json("changelog")["edits"], json!([]));
}

#[test]
fn questions_are_answered_on_lines_and_on_docs_with_their_sources() {
    let model = scripted(&[]);
    let docs =
        "# Cart\n\n## Shipping\n\nFree above 50.\n\n## Refunds\n\nA refund takes ten days.\n";
    let repo = branch(
        &[("cart.py", BEFORE), ("docs/guide.md", docs)],
        &[("cart.py", AFTER)],
        &model,
    );
    repo.json("ask 'What is this?' --lines cart.py:13");
    assert!(
        model.requests()[0]
            .prompt()
            .contains("these lines of cart.py:\n13      return total(prices) / len(prices)\n")
    );
    repo.run("ask why --lines cart.py:99")
        .exits(2)
        .says("line 99 of cart.py");
    let answer = repo.json("help-docs 'How long do refunds take?'");
    assert_eq!(
        (&answer["answer"], &answer["sources"]),
        (
            &json!("It is the mean."),
            &json!([{"path": "docs/guide.md", "heading": "Refunds"}])
        )
    );
    assert!(
        text(&repo.json("help-docs --own 'What is a quarantine bundle?'")["sources"][0]["path"])
            .starts_with("fixdeck: ")
    );
}

#[test]
fn a_quote_of_part_of_a_line_keeps_its_numbers() {
    let reply = json!([{"relevant_file": "t.py", "one_sentence_summary": "Seconds", "existing_code": "5 * minutes", "improved_code": "300 * seconds"}]);
    let model = scripted(&[
        ("suggestion_score", super::SCORE),
        ("existing_code", &reply.to_string()),
    ]);
    let diff =
        branch(&[], &[("t.py", "t = 5 * minutes\n")], &model).json("improve")["edits"][0]["diff"]
            .clone();
    assert!(text(&diff).ends_with("+t = 300 * seconds\n"), "{diff}");
}

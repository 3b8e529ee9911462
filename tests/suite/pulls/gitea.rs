//! Whole rounds on a real Gitea: webhooks, slash commands, and a review in the workbench.

use serde_json::{Value, json};

use super::{
    AFTER, IMPROVE, REVIEW, branch, cart, push, scripted,
    unattended::{SECRET, Serving},
};
use crate::support::{Repo, Tool, gitea::Gitea, lacks, list, programs, terminal::Terminal, text};

const SAVE: &str = "\x13";

fn serve<'a>(gitea: &Gitea, repo: &'a Repo, args: &str) -> Serving<'a> {
    let serving = Serving::start(repo, &format!("http://{}/api/v1", gitea.address), args);
    let url = format!("http://{}/webhook", serving.address);
    let config = json!({"url": url, "content_type": "json", "secret": SECRET});
    let events = ["pull_request", "issue_comment"];
    gitea.api(
        "bot",
        "POST hooks",
        json!({"type": "gitea", "active": true, "events": events, "config": config}),
    );
    serving
}

fn comment_on_line(gitea: &Gitea, path: &str, line: usize, body: &str) {
    let comments = [json!({"path": path, "new_position": line, "body": body})];
    gitea.api(
        "maintainer",
        "POST pulls/1/reviews",
        json!({"event": "COMMENT", "comments": comments}),
    );
}

#[test]
fn a_push_gets_its_description_review_and_suggestion_and_a_second_repeats_nothing() {
    if lacks(Tool::Gitea) {
        return;
    }
    let gitea = Gitea::start();
    let model = scripted(&[]);
    let repo = gitea.hosting(cart(&model));
    let serving = serve(&gitea, &repo, "");
    gitea.open_pull();
    for round in 1..=2 {
        serving.logs("/improve is done", round);
        let pull = gitea.get("pulls/1");
        let body = text(&pull["body"]);
        assert!(body.starts_with("Mine.") && body.matches("### Summary").count() == 1);
        assert_eq!(pull["labels"][0]["name"], "Review effort 2/5");
        let is_current =
            |comment: &Value| text(&comment["body"]).contains(text(&pull["head"]["sha"]));
        let comments = gitea.get("issues/1/comments");
        assert_eq!(
            list(&comments).iter().map(is_current).collect::<Vec<_>>(),
            [true, true]
        );
        let placed = |comment: &Value| {
            (
                comment["position"].as_u64(),
                text(&comment["body"]).contains("```suggestion"),
            )
        };
        assert_eq!(
            gitea.line_comments().iter().map(placed).collect::<Vec<_>>(),
            [(Some(13), false), (Some(13), true)]
        );
        if round == 1 {
            push(&repo, &[("cart.py", &format!("{AFTER}\n\nRATE = 2\n"))]);
        }
    }
}

#[test]
fn each_slash_command_gets_its_answer() {
    if lacks(Tool::Gitea) {
        return;
    }
    let gitea = Gitea::start();
    let model = scripted(&[]);
    let repo = gitea.hosting(cart(&model));
    gitea.open_pull();
    let serving = serve(&gitea, &repo, "--set serve.on_open=[]");
    let everything = || {
        let status = gitea.get("commits/feature/status");
        json!([
            gitea.get("pulls/1"),
            gitea.get("issues/1/comments"),
            gitea.line_comments(),
            status
        ])
        .to_string()
    };
    let commands = [
        ("/describe", "### Summary"),
        ("/review --check", "The review found 1 key issue"),
        ("/answer A cart is never empty.", "Effort to review"),
        ("/improve", "Guard the empty cart"),
        ("/add-docs", "Return the mean price."),
        ("/changelog", "The mean of a cart."),
        ("/labels", "Bug fix"),
        ("/ask What does it do?", "> What does it do?"),
        ("/help-docs How do I start?", "> How do I start?"),
        ("/help How do I undo?", "> How do I undo?"),
    ];
    for (command, answer) in commands {
        gitea.api(
            "maintainer",
            "POST issues/1/comments",
            json!({"body": command}),
        );
        serving.logs(
            &format!("{} is done", command.split(' ').next().unwrap()),
            1,
        );
        assert!(
            everything().replace("\\u003e", ">").contains(answer),
            "{command}: {}",
            everything()
        );
    }
    let prompts: Vec<String> = model
        .requests()
        .iter()
        .map(|request| request.prompt())
        .collect();
    assert!(
        prompts[2].contains("for you to weigh: A cart is never empty."),
        "{}",
        prompts[2]
    );

    // The second review's event must not bring the first question up again.
    for (nth, line) in [(2, 11), (3, 4)] {
        comment_on_line(&gitea, "cart.py", line, "/ask Can this fail?");
        serving.logs("/ask is done", nth);
        assert!(
            model
                .requests()
                .last()
                .unwrap()
                .prompt()
                .contains(&format!("these lines of cart.py:\n{line} "))
        );
    }
    let mut answers = gitea.line_comments();
    answers.retain(|comment| text(&comment["body"]).contains("It is the mean."));
    assert_eq!(
        answers
            .iter()
            .map(|it| it["position"].clone())
            .collect::<Vec<_>>(),
        [11, 4]
    );
}

/// The sources of iniconfig, which pytest brings.
fn real_package() -> Vec<(String, String)> {
    let find = "import iniconfig; print(iniconfig.__path__[0], end='')";
    let found = std::process::Command::new(programs().join("python"))
        .args(["-c", find])
        .output();
    let folder = String::from_utf8(found.unwrap().stdout).unwrap();
    let read = |name: &str| {
        (
            format!("iniconfig/{name}"),
            std::fs::read_to_string(format!("{folder}/{name}")).unwrap(),
        )
    };
    ["_parse.py", "__init__.py", "_version.py", "exceptions.py"]
        .map(read)
        .into()
}

#[test]
fn a_whole_review_goes_from_the_list_to_an_approval_in_the_workbench() {
    if lacks(Tool::Gitea) {
        return;
    }
    let gitea = Gitea::start();
    let package = real_package();
    let (path, before) = &package[0];
    let after = format!(
        "{before}\n\ndef total(prices):\n    return sum(prices)\n\n\ndef mean(prices):\n    return total(prices) / len(prices)\n"
    );
    let last = after.lines().count();
    let review = REVIEW
        .replace("cart.py", path)
        .replace(": 12", &format!(": {last}"))
        .replace(": 13", &format!(": {last}"));
    let improve = IMPROVE.replace("cart.py", path);
    let model = scripted(&[
        ("suggestion_score", super::SCORE),
        ("existing_code", &improve),
        ("key_issues", &review),
    ]);
    let files: Vec<(&str, &str)> = package
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect();
    let repo = gitea.hosting(branch(&files, &[(path, &after)], &model));
    repo.git("checkout -q main");
    gitea.open_pull();
    comment_on_line(&gitea, path, last - 5, "Why not call sum directly?");

    let mut terminal = Terminal::open(&repo, "pulls --run-tools");
    terminal
        .sees("Add a mean")
        .press("\r")
        .sees("3 open")
        .at_rest();
    terminal.press("r").sees("divides by zero").at_rest();
    terminal.press("r").sees("● verified").at_rest();
    terminal.press("a").sees("0 open");
    terminal.press("\t/def mean\r").sees("Match 1 of 1");
    terminal
        .press("c")
        .sees("Your comment on")
        .press("A docstring, please.")
        .press(SAVE)
        .sees("Kept as a draft");
    terminal
        .press("D")
        .sees("Why not call sum directly?")
        .at_rest();
    terminal
        .press("gc")
        .sees("Your reply")
        .press("It reads better.")
        .press(SAVE)
        .sees("Kept as a draft");
    terminal
        .press("Pc")
        .sees("Final check: ruff: nothing new")
        .press("y")
        .sees("Pushed")
        .at_rest();
    // Gitea learns of a push in the background.
    let pushed = || repo.git("ls-remote origin feature");
    let head = || gitea.get("pulls/1")["head"]["sha"].clone();
    crate::support::terminal::eventually(pushed, || pushed().starts_with(text(&head())));
    terminal.press("\x1b").sees("Queue").at_rest();
    terminal
        .press("PA")
        .sees("Posted an approval with 1 comment and 1 reply");

    let said = |it: &Value| {
        format!(
            "{} {} {}",
            text(&it["user"]["login"]),
            it["position"],
            text(&it["body"])
        )
    };
    let expected = [
        format!("maintainer {} Why not call sum directly?", last - 5),
        format!("bot {} It reads better.", last - 5),
        format!("bot {} A docstring, please.", last - 1),
    ];
    assert_eq!(
        gitea.line_comments().iter().map(said).collect::<Vec<_>>(),
        expected
    );
    let approval = list(&gitea.get("pulls/1/reviews")).last().unwrap().clone();
    assert_eq!(
        (&approval["state"], &approval["commit_id"]),
        (&json!("APPROVED"), &head())
    );
    repo.git("fetch -q origin");
    assert!(
        repo.git(&format!("show origin/feature:{path}"))
            .contains("if not prices:")
    );
}

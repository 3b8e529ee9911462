//! The whole round on a real Gitea: a push, its webhook, and what is posted.

use serde_json::{Value, json};

use super::{
    AFTER, cart, push, scripted,
    unattended::{SECRET, Serving, request},
};
use crate::support::{list, text};

#[test]
#[ignore = "needs a Gitea on loopback that may call loopback: set TEST_GITEA_URL, and TEST_GITEA_TOKEN for its user `bot`"]
fn a_push_gets_its_description_review_and_suggestion_and_a_second_repeats_nothing() {
    let [url, token] =
        ["TEST_GITEA_URL", "TEST_GITEA_TOKEN"].map(|name| std::env::var(name).unwrap());
    let (host, name) = (
        url.trim_start_matches("http://"),
        format!("sample-{}", std::process::id()),
    );
    let api = |line: &str, body: Value| {
        let line = line
            .replace(" /", " /api/v1/")
            .replace("REPO", &format!("repos/bot/{name}"));
        let (status, answer) = request(
            host,
            &line,
            &format!("authorization: token {token}\r\n"),
            &body
                .as_object()
                .map_or_else(String::new, |_| body.to_string()),
        );
        assert!(status < 300, "{line}: {answer}");
        serde_json::from_str::<Value>(&answer).unwrap()
    };
    let model = scripted(&[]);
    let repo = cart(&model).with("GITEA_TOKEN", &token);
    let serving = Serving::start(&repo, &format!("{url}/api/v1"), "");
    api("POST /user/repos", json!({"name": name}));
    let hook = json!({"url": format!("http://{}/webhook", serving.address), "content_type": "json", "secret": SECRET});
    api(
        "POST /REPO/hooks",
        json!({"type": "gitea", "active": true, "events": ["pull_request", "issue_comment"], "config": hook}),
    );
    repo.git(&format!(
        "remote set-url origin http://bot:{token}@{host}/bot/{name}.git"
    ));
    repo.git("push -q origin main");
    repo.git("push -q origin feature");
    api(
        "POST /REPO/pulls",
        json!({"head": "feature", "base": "main", "title": "Add a mean", "body": "Mine."}),
    );
    for round in 1..=2 {
        serving.logs("/improve is done", round);
        let pull = api("GET /REPO/pulls/1", Value::Null);
        let comments = api("GET /REPO/issues/1/comments", Value::Null);
        assert!(
            text(&pull["body"]).starts_with("Mine.")
                && text(&pull["body"]).matches("### Summary").count() == 1
        );
        assert_eq!(pull["labels"][0]["name"], "Review effort 2/5");
        assert_eq!(
            list(&comments)
                .iter()
                .map(|comment| text(&comment["body"]).contains(text(&pull["head"]["sha"])))
                .collect::<Vec<_>>(),
            [true, true]
        );
        let reviews = api("GET /REPO/pulls/1/reviews", Value::Null);
        let inline: Vec<Value> = list(&reviews)
            .iter()
            .flat_map(|review| {
                list(&api(
                    &format!("GET /REPO/pulls/1/reviews/{}/comments", review["id"]),
                    Value::Null,
                ))
                .to_vec()
            })
            .collect();
        assert_eq!(
            inline
                .iter()
                .map(|comment| (
                    comment["position"].as_u64(),
                    text(&comment["body"]).contains("```suggestion")
                ))
                .collect::<Vec<_>>(),
            [(Some(13), false), (Some(13), true)]
        );
        if round == 1 {
            push(&repo, &[("cart.py", &format!("{AFTER}\n\nRATE = 2\n"))]);
        }
    }
}

//! The pull request pipelines. The model is scripted, and GitHub and GitLab are fakes.

mod background;
mod conversation;
mod forges;
mod gitea;
mod hub;
mod local;
mod openapi;
mod replies;
mod services;
mod sitting;
mod stepping;
mod unattended;
mod unreliable;

use crate::support::{RUFF, Repo, http::Server, model::stream};
use hub::{Hub, Kind};

const BEFORE: &str = "def total(prices):\n    result = 0\n    for price in prices:\n        result += price\n    return result\n";
const AFTER: &str = "import os\n\n\ndef total(prices):\n    result = 0\n    for price in prices:\n        result += price\n    return result\n\n\n\
    def mean(prices):\n    # TODO: round\n    return total(prices) / len(prices)\n";

const REVIEW: &str = "```yaml\nreview:\n  estimated_effort_to_review_[1-5]: |\n    2, it is small\n  score: 70\n  relevant_tests: No\n  security_concerns: No\n  key_issues_to_review:\n\
    \x20   - relevant_file: cart.py\n      issue_header: Empty list\n      issue_content: It divides by zero: an empty cart fails.\n      start_line: 12\n      end_line: 13\n\
    \x20 ticket_compliance_check:\n    - ticket: 7\n      fully_compliant_requirements: [Show a mean]\n      not_compliant_requirements: [Include tax]\n```";
const IMPROVE: &str = "code_suggestions:\n- relevant_file: cart.py\n  one_sentence_summary: Guard the empty cart\n  suggestion_content: It divides by zero.\n  label: Bug\n\
    \x20 existing_code: |\n    return total(prices) / len(prices)\n  improved_code: |\n    if not prices:\n        return 0\n    return total(prices) / len(prices)\n";
const SCORE: &str = "code_suggestions:\n- suggestion_score: 9\n  why: It mends a crash.\n";
const DESCRIBE: &str = "type: [Enhancement]\ntitle: Add a mean\ndescription: |\n  - Adds `mean`\nchanges_diagram: |\n  ```mermaid\n  flowchart LR\n    A[mean(prices)] --> end\n  ```\n\
    pr_files:\n- filename: cart.py\n  changes_title: Add mean\n  label: enhancement\n";

/// Replies by the first of these words that the prompt holds, and else as the usual script does.
fn scripted(replies: &[(&str, &str)]) -> Server {
    let usual = [
        ("suggestion_score", SCORE),
        ("existing_code", IMPROVE),
        ("key_issues_to_review", REVIEW),
        ("description: |", DESCRIBE),
        ("labels: [", "labels: bug_fix, Invented"),
        (
            "entries:",
            "entries:\n- section: Added\n  text: The mean of a cart.",
        ),
        (
            "documentation: |",
            "docs:\n- number: 1\n  documentation: Return the mean price.",
        ),
        ("Question:", "It is the mean.\nSources: 1"),
    ];
    let replies: Vec<(String, String)> = replies
        .iter()
        .chain(&usual)
        .map(|(words, reply)| ((*words).into(), (*reply).into()))
        .collect();
    Server::start(move |request, socket| {
        let prompt = request.prompt();
        stream(
            socket,
            replies
                .iter()
                .find(|(words, _)| prompt.contains(words))
                .map_or("", |(_, reply)| reply),
        );
    })
}

/// `feature` is checked out and pushed, with these files changed.
fn branch(main: &[(&str, &str)], feature: &[(&str, &str)], model: &Server) -> Repo {
    let repo = Repo::new(&[&[RUFF], main].concat()).using(model);
    let settings = "[tools]\nmypy.enabled = false\nbandit.enabled = false\npydocstyle.enabled = false\nruff-format.enabled = false\n";
    repo.configure(settings);
    repo.git("checkout -q -b feature");
    push(&repo, feature);
    repo
}

fn push(repo: &Repo, files: &[(&str, &str)]) {
    for (path, content) in files.iter() {
        repo.write(path, content);
    }
    repo.commit();
    repo.git("push -q -f origin feature");
}

fn cart(model: &Server) -> Repo {
    branch(&[("cart.py", BEFORE)], &[("cart.py", AFTER)], model)
}

fn on(kind: Kind, mut repo: Repo) -> (Repo, Hub) {
    let hub = Hub::behind(&mut repo, kind);
    (repo, hub)
}

/// The arguments for a run outside the clone, which has only the forge's API to read from.
fn remotely(hub: &Hub, args: &str) -> String {
    format!("-C .. {args} {}", hub.link())
}

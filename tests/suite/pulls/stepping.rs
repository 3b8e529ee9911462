//! Stepping through a review in the workbench, and delivering it.

use super::{AFTER, cart, hub::Kind, on, scripted};
use crate::support::{
    http::{Server, hang},
    model::{delta, event, fenced, open_stream},
    terminal::Terminal,
    text,
};

const SAVE: &str = "\x13";

#[test]
fn the_diff_is_on_screen_while_the_reply_streams() {
    let model = Server::start(|_, socket| {
        open_stream(socket);
        event(socket, delta("review:\n  score: 7"));
        hang(socket);
    });
    let repo = cart(&model);
    let mut terminal = Terminal::open(&repo, "review");
    assert_eq!(
        terminal
            .sees("score: 7")
            .sees("+ import os")
            .press("q")
            .ends(),
        0
    );
}

#[test]
fn approved_notes_go_as_one_review_with_the_users_words_and_fix() {
    let fix = fenced(
        "def mean(prices):\n    # TODO: round\n    return total(prices) / max(len(prices), 1)",
    );
    let model = scripted(&[("Score: <number>", "Score: 8"), ("Code to fix", &fix)]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    let mut terminal = Terminal::open(&repo, "review 1 --run-tools --review.suggestions=false");
    insta::assert_snapshot!(
        "review_summary",
        terminal.sees("Effort to review").at_rest()
    );
    insta::assert_snapshot!(
        "review_issue",
        terminal.press("a").sees("divides by zero").at_rest()
    );
    terminal
        .press("\tk j")
        .press("Q")
        .sees("Ask about cart.py:11-12")
        .press("Why?\r")
        .sees("It is the mean.");
    assert!(
        model
            .requests()
            .last()
            .unwrap()
            .prompt()
            .contains("these lines of cart.py:\n11  def mean(prices):\n12  ")
    );
    insta::assert_snapshot!("review_answer", terminal.at_rest());
    terminal
        .press("q\t")
        .press("c")
        .sees("Editing the words")
        .press("Please look. ")
        .press(SAVE)
        .sees("Please look. It divides");
    terminal
        .press("m\r")
        .sees("max(len(prices), 1)")
        .sees("score 8/10")
        .sees("● verified");
    // The review, the question, the fix and its score draw on one budget.
    terminal.sees("480 tokens");
    assert!(
        model
            .requests()
            .iter()
            .any(|request| request.prompt().contains("Code to fix")
                && request.prompt().contains("an empty cart fails"))
    );
    terminal
        .press("a")
        .sees("- import os")
        .press("r")
        .sees("0 open")
        .press("q")
        .ends();
    assert!(
        hub.server
            .requests()
            .iter()
            .all(|request| request.method == "GET")
    );

    // The decisions, the words and the fix are all there again.
    let mut terminal = Terminal::open(&repo, "review 1 --run-tools --review.suggestions=false");
    insta::assert_snapshot!(
        "review_deliver",
        terminal.sees("✓ 2").press("P").sees("Deliver").at_rest()
    );
    terminal
        .press("y")
        .sees("Posted one review with 1 comment")
        .press("Py")
        .sees("already");
    assert_eq!(hub.places(), ["cart.py:13"]);
    assert_eq!(hub.state().reviews.len(), 1);
    let posted = hub.posted();
    assert!(
        posted.contains("Please look.")
            && posted.contains("```suggestion\n    return total(prices) / max(")
            && posted.contains("Effort")
            && !posted.contains("F401"),
        "{posted}"
    );
}

#[test]
fn approved_suggestions_are_committed_to_the_pull_requests_branch() {
    let model = scripted(&[]);
    let (repo, _hub) = on(Kind::GitHub, cart(&model));
    repo.git("checkout -q main");
    let head = repo.remote("rev-parse feature");
    let mut terminal = Terminal::open(&repo, "improve 1 --run-tools");
    insta::assert_snapshot!("suggestion", terminal.sees("score 9/10").at_rest());
    insta::assert_snapshot!(
        "suggestion_wide",
        terminal.resize(160, 50).sees("+ def mean").at_rest()
    );
    terminal
        .press("aP")
        .sees("commit 1 edit to feature")
        .press("c")
        .sees("Final check: ruff: nothing new")
        .press("y")
        .sees("Pushed")
        .press("q")
        .ends();
    assert_eq!(
        (
            repo.remote("rev-parse feature~1"),
            repo.remote("show feature:cart.py")
        ),
        (
            head,
            AFTER.replace(
                "    return total(",
                "    if not prices:\n        return 0\n    return total("
            )
        )
    );
    // They were decided on another tree, and are not in this one's backlog.
    assert_eq!(repo.run("diff").exits(0).stdout, "");
}

#[test]
fn approved_suggestions_open_one_pull_request_into_the_reviewed_branch() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitLab, cart(&model));
    repo.git("checkout -q main");
    Terminal::open(&repo, "improve 1")
        .sees("? unverified")
        .press("aPo")
        .sees("--run-tools runs")
        .press("y")
        .sees("Not pushed")
        .press("!")
        .sees("Opened")
        .press("q")
        .ends();
    let opened = hub.state().opened[0].clone();
    assert_eq!(opened["target_branch"], "feature");
    assert_eq!(
        repo.remote(&format!(
            "diff --numstat feature {}",
            text(&opened["source_branch"])
        )),
        "2\t0\tcart.py\n"
    );
}

#[test]
fn a_suggestion_for_the_checked_out_branch_joins_its_approved_edits() {
    let model = scripted(&[]);
    let repo = cart(&model);
    Terminal::open(&repo, "improve")
        .sees("● verified")
        .press("Ay")
        .sees("0 open")
        .press("q")
        .ends();
    assert!(
        repo.run("diff")
            .exits(0)
            .stdout
            .contains("+    if not prices:\n")
    );
}

#[test]
fn a_description_is_edited_before_it_is_posted() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    let mut terminal = Terminal::open(&repo, &super::remotely(&hub, "describe"));
    terminal
        .sees("edits its words")
        .press("e")
        .sees("Editing")
        .press("\x05 price")
        .press(SAVE)
        .sees("Saved")
        .press("aPy")
        .sees("Posted the description");
    assert_eq!(hub.state().title, "Add a mean price");
    assert!(
        hub.state()
            .body
            .starts_with("For #7.\n\n<!-- fixdeck:description -->\n**Type:**")
    );
}

//! A reviewer's own work in the workbench: files, search, comments, replies and a stance.

use super::conversation::{said_by, said_on_line};
use super::{AFTER, BEFORE, branch, cart, hub::Kind, on, push, scripted};
use crate::support::{Repo, terminal::Terminal, text};

const SAVE: &str = "\x13";

fn without_a_model(mut repo: Repo) -> Repo {
    repo.env.remove("FIXDECK_MODEL");
    repo
}

#[test]
fn notes_suggestions_and_findings_are_one_queue_that_a_later_remark_does_not_change() {
    let model = scripted(&[]);
    let (repo, hub) = on(Kind::GitHub, cart(&model));
    let mut terminal = Terminal::open(&repo, "review 1 --run-tools");
    terminal
        .sees("4 open")
        .sees("Empty list")
        .sees("`os` imported")
        .sees("Guard the empty")
        .at_rest();
    terminal.press("a").sees("✓ 1").press("q").ends();
    hub.state()
        .comments
        .push(said_by("maintainer", 1, "A later word."));
    let asked = model.requests().len();
    let mut terminal = Terminal::open(&repo, "review 1 --run-tools");
    terminal
        .sees("3 open")
        .press("D")
        .sees("A later word.")
        .press("Py")
        .sees("Posted one review")
        .press("q")
        .ends();
    assert_eq!(model.requests().len(), asked);

    let reviewed = repo.git("rev-parse HEAD");
    push(&repo, &[("tax.py", "RATE = 1\n")]);
    assert_eq!(repo.json("review 1 -i")["since"], reviewed.trim());
}

#[test]
fn comments_replies_and_a_stance_are_submitted_with_no_model() {
    for (kind, key, stance) in [
        (Kind::GitHub, "R", "REQUEST_CHANGES"),
        (Kind::GitLab, "A", "APPROVE"),
    ] {
        let base = [("cart.py", BEFORE), ("tax.py", "RATE = 1\n")];
        let repo = branch(
            &base,
            &[("cart.py", AFTER), ("tax.py", "RATE = 2\n")],
            &scripted(&[]),
        );
        let (repo, hub) = on(kind, without_a_model(repo));
        hub.state()
            .inline
            .push(said_on_line("maintainer", 3, 13, "Can it be empty?"));
        let mut terminal = Terminal::open(&repo, "pulls");
        let list = terminal.sees("Add totals").at_rest();
        terminal.press("\r").sees("0 notes").at_rest();
        let thread = terminal.press("/LEN(\r").sees("Can it be empty?").at_rest();
        terminal
            .press("\r")
            .sees("Discussion")
            .press("c")
            .press("Yes, @author.")
            .press(SAVE);
        let discussion = terminal.sees("not posted yet").at_rest();
        terminal
            .press("q")
            .press("kk j")
            .press("c")
            .sees("cart.py:12")
            .press("Two lines.")
            .press(SAVE);
        terminal
            .press("F")
            .sees("RATE = 2")
            .press("jc")
            .sees("tax.py:1 (removed)")
            .press("Keep it.")
            .press(SAVE);
        let files = terminal.press("f").sees("1 of 2 viewed").at_rest();
        terminal
            .press("qPs")
            .press("See the comments.")
            .press(SAVE)
            .sees("✎ See the comments.")
            .at_rest();
        if kind == Kind::GitHub {
            insta::assert_snapshot!("pulls", list);
            insta::assert_snapshot!("thread_on_a_line", thread);
            insta::assert_snapshot!("discussion", discussion);
            insta::assert_snapshot!("files", files);
        }
        terminal.press(key).sees("with 2 comments and 1 reply");
        assert_eq!(
            hub.places()[1..],
            ["reply:\"3\"", "cart.py:12", "tax.py:1"],
            "{kind:?}"
        );
        assert!(
            hub.posted().contains("Yes, @author.") && hub.posted().contains("See the comments.")
        );
        assert_eq!(text(&hub.state().reviews.last().unwrap()["event"]), stance);
        terminal.press("Py").sees("nothing to post");
    }
}

#[test]
fn a_half_written_comment_survives_a_kill_and_follows_its_line_after_a_push() {
    let (repo, hub) = on(Kind::GitHub, without_a_model(cart(&scripted(&[]))));
    let mut terminal = Terminal::open(&repo, "review 1");
    terminal
        .sees("0 notes")
        .press("F")
        .sees("Every file is viewed");
    terminal
        .press("/def mean\rc")
        .press("Half a thou")
        .sees("Half a thou")
        .signal("KILL")
        .ends();

    let mut terminal = Terminal::open(&repo, "review 1");
    terminal.sees("✓ viewed").sees("✎ 1 draft");
    push(&repo, &[("cart.py", &format!("import re\n{AFTER}"))]);
    terminal.press("PA").sees("has moved on").press("q").ends();
    assert_eq!(hub.state().reviews.len(), 0);

    let mut terminal = Terminal::open(&repo, "review 1");
    terminal
        .sees("0 notes")
        .press("f")
        .sees("0 of 1 viewed")
        .press("qPy")
        .sees("Posted one review with 1 comment");
    assert_eq!(hub.places(), ["cart.py:12"]);
    assert_eq!(hub.state().inline[0]["body"], "Half a thou");
}

#[test]
fn a_comment_on_a_line_outside_the_diff_goes_in_the_summary() {
    let lines = |first: &str| format!("{first}\n{}far = 1\n", "b = 2\n".repeat(8));
    let repo = branch(
        &[("a.py", &lines("a = 1"))],
        &[("a.py", &lines("a = 2"))],
        &scripted(&[]),
    );
    let (repo, hub) = on(Kind::GitHub, without_a_model(repo));
    let mut terminal = Terminal::open(&repo, "review 1");
    terminal
        .sees("0 notes")
        .press("+/far\rc")
        .press("Unused now.")
        .press(SAVE)
        .press("Py")
        .sees("Posted");
    assert!(
        hub.posted().contains("`a.py:10`\n\nUnused now."),
        "{}",
        hub.posted()
    );
}

#[test]
fn the_open_pull_requests_are_listed_for_a_script() {
    for kind in [Kind::GitHub, Kind::GitLab] {
        let (repo, hub) = on(kind, cart(&scripted(&[])));
        assert_eq!(repo.json("pulls")["pull_requests"][0]["url"], hub.link());
        assert_eq!(
            repo.run("pulls").exits(0).stdout,
            "#1  Add totals  (author)\n"
        );
    }
}

//! A program as the model.

use super::answers::BARE;
use super::{ONCE, holds, with_rules};
use crate::support::Repo;
use crate::support::terminal::Terminal;

const ANSWER: &str =
    "printf '```\\ntry:\\n    VALUE = int(\"1\")\\nexcept ValueError:\\n    VALUE = None\\n```\\n'";

fn with_program(script: &str) -> Repo {
    let repo = with_rules("E722", &[("a.py", BARE)]).with("GITHUB_TOKEN", "dummy-forge-token");
    let program = repo.script("../model", script);
    repo.configure(&format!("llm.command = ['{program}']"));
    repo
}

#[test]
fn it_gets_the_prompt_in_an_empty_folder_without_the_forges_token() {
    let repo = with_program(&format!(
        "cat > ~/prompt; echo * \"[$GITHUB_TOKEN]\" > ~/seen; echo noise >&2; {ANSWER}"
    ));
    let fixed = repo.json(&format!("fix --tool ruff {ONCE}"));
    assert_eq!(fixed["edits"][0]["verdict"], "verified", "{fixed}");
    assert_eq!(fixed["edits"][0]["reasoning"], "");
    assert_eq!(fixed["usage"]["requests"], 1);
    assert!(repo.read("../prompt").contains("ruff E722"));
    assert_eq!(repo.read("../seen"), "* []\n");
}

#[test]
fn a_program_that_fails_hangs_or_never_ends_gives_no_edit_and_says_why() {
    let cases = [
        (
            format!("{ANSWER}; echo 'not signed in' >&2; exit 3"),
            "exited with status 3: not signed in",
        ),
        (String::new(), "printed no reply"),
        ("sleep 600".to_owned(), "llm.command_timeout_secs"),
        (
            "while :; do cat /etc/passwd; done".to_owned(),
            "llm.max_output_tokens",
        ),
    ];
    for (script, words) in cases {
        let limits = if script.starts_with("sleep") {
            "--set llm.command_timeout_secs=1"
        } else {
            ""
        };
        let output = with_program(&script).run(&format!("fix --tool ruff --format json {limits}"));
        let fixed = output.exits(2).says(words).json();
        holds(&fixed["failures"][0]["reason"], words);
    }
    let missing = "fix --tool ruff --set 'llm.command=[\"no-such-model\"]'";
    with_program("")
        .run(missing)
        .exits(2)
        .says("\"no-such-model\", which is not there");
}

#[test]
fn a_repositorys_own_program_waits_for_trust() {
    let repo = with_rules("E722", &[("a.py", BARE)]);
    let program = repo.script("../model", ANSWER);
    repo.write("fixdeck.toml", format!("llm.command = ['{program}']"));
    repo.commit();
    let fixed = repo
        .run("fix --tool ruff --format json")
        .says("llm.command")
        .json();
    assert_eq!(fixed["usage"]["requests"], 0);
    repo.run("trust").exits(0);
    assert_eq!(
        repo.json("fix --tool ruff")["edits"][0]["verdict"],
        "verified"
    );
}

#[test]
fn it_answers_a_question_on_a_change() {
    let repo = with_program("grep -q 'VALUE = 2' && echo 'It sets the value.'");
    repo.write("a.py", "VALUE = 2\n");
    repo.commit();
    let answer = repo.run("ask 'What does it do?' HEAD~1..HEAD").exits(0);
    assert!(
        answer.stdout.contains("It sets the value."),
        "{}",
        answer.stdout
    );
}

#[test]
fn its_reply_streams_and_cancelling_ends_it() {
    let repo = with_program("echo $$ > ~/pid; printf 'Let me think'; sleep 600");
    let mut terminal = Terminal::open(&repo, "--tool ruff");
    terminal.sees("Let me think").press("x").sees("Cancelled");
    repo.waits_for_the_end_of(&repo.waiting_process());
}

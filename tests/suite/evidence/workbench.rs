//! Grades, bulk steps and a model's answers, on the screen.

use std::io::Write;

use super::answers::BARE;
use super::with_rules;
use crate::support::Repo;
use crate::support::http::Server;
use crate::support::model::{answering, fenced, replying, stream};
use crate::support::terminal::Terminal;

const FORMAT: &str = "def f(a):\n    return '{}!'.format(a)\n";

fn open(repo: &Repo) -> Terminal {
    let mut terminal = Terminal::open(repo, "--tool ruff");
    terminal.sees("Queue");
    terminal
}

fn changed_files(repo: &Repo) -> Vec<String> {
    let diff = repo.run("diff").stdout;
    diff.lines()
        .filter_map(|line| line.strip_prefix("+++ b/"))
        .map(String::from)
        .collect()
}

#[test]
fn grades_show_and_one_step_approves_all_that_is_proven() {
    let test = "import never\nimport ran\n\n\ndef test_f():\n    assert ran.f(1) == '1!'\n";
    let files = [
        ("never.py", FORMAT),
        ("ran.py", FORMAT),
        ("z.py", "X = 1  \n"),
        ("test_a.py", test),
    ];
    let repo = with_rules("UP032 W291", &files);
    repo.configure("verify.test_command = 'pytest'");
    let mut terminal = open(&repo);
    terminal.resize(120, 24).sees("‹untested›").sees("same ┃");
    insta::assert_snapshot!("grades", terminal.at_rest());
    terminal
        .press("/proof:tested\r")
        .sees("1 open")
        .sees("● verified · tested");
    terminal
        .press("x")
        .sees("3 open")
        .press("O")
        .sees("Approve the proven fixes");
    terminal.press("y").sees("Approved 2 edits; 1 left open");
    assert_eq!(changed_files(&repo), ["ran.py", "z.py"]);
}

#[test]
fn the_user_goes_on_while_many_are_verified_and_their_decision_stands() {
    let repo = with_rules(
        "UP032",
        &[("a.py", FORMAT), ("b.py", FORMAT), ("c.py", FORMAT)],
    );
    let tests = repo.script("../tests", "until [ -e ~/go ]; do sleep 0.05; done");
    repo.configure(&format!("verify.test_command = '{tests}'"));
    let mut terminal = open(&repo);
    terminal
        .sees("a.py:2")
        .press("A")
        .sees("Approve all")
        .press("y")
        .sees("Verifying");
    terminal
        .press("P")
        .sees("still running")
        .press("r")
        .sees("2 open");
    repo.write("../go", "");
    terminal.sees("Approved 2 edits");
    assert_eq!(changed_files(&repo), ["b.py", "c.py"]);
}

#[test]
fn a_step_on_many_can_be_stopped_and_quitting_says_that_it_approved_none() {
    let repo = with_rules("UP032", &[("a.py", FORMAT)]);
    repo.configure("verify.test_command = 'sleep 600'");
    let mut terminal = open(&repo);
    terminal
        .sees("a.py:2")
        .press("A")
        .sees("Approve all")
        .press("y")
        .sees("Verifying");
    terminal.press("x").sees("nothing was decided");
    terminal
        .press("A")
        .sees("Approve all")
        .press("y")
        .sees("Verifying")
        .press("q");
    assert_eq!(terminal.ends(), 0);
    terminal.sees("it approved none");
    assert!(changed_files(&repo).is_empty());
}

#[test]
fn bulk_approval_leaves_a_model_edit_that_has_a_warning() {
    let model = replying(&BARE.replace("except:", "except BaseException:"));
    let repo = with_rules("E722 W291", &[("a.py", BARE), ("b.py", "X = 1  \n")]).using(&model);
    let mut terminal = open(&repo);
    terminal
        .sees("still catches everything")
        .press("gA")
        .sees("1 with a warning: left open");
    terminal
        .press("y")
        .sees("Approved 1 edit; 1 left open, with a warning");
    assert_eq!(changed_files(&repo), ["b.py"]);
}

#[test]
fn an_import_that_a_person_has_read_about_and_removed_passes_the_gate() {
    let repo = with_rules("F401", &[("a.py", "import readline\nX = 1\n")]);
    let mut terminal = open(&repo);
    terminal
        .sees("left for you")
        .press("a")
        .sees("0 open")
        .press("q");
    assert_eq!(terminal.ends(), 0);
    repo.run("apply").exits(0);
    assert_eq!(repo.read("a.py"), "X = 1\n");
}

#[test]
fn a_declined_finding_shows_the_reason_and_offers_it_as_a_suppression() {
    let model = answering(|_| "LEAVE: it must never fail.".to_owned());
    let repo = with_rules("E722", &[("a.py", BARE)]).using(&model);
    let mut terminal = open(&repo);
    insta::assert_snapshot!("declined", terminal.sees("it must never fail.").at_rest());
    terminal
        .press("i")
        .sees("+ except:")
        .press("a")
        .sees("0 open");
    assert!(
        repo.run("diff")
            .stdout
            .contains("except:  # noqa: E722  # it must never fail.\n")
    );
}

#[test]
fn an_approved_fix_and_a_rejections_reason_reach_the_next_prompts() {
    let model =
        answering(|request| fenced(&request.window().replace("except:", "except ValueError:")));
    let [first, second, third] = ["ONE", "TWO", "THREE"].map(|name| BARE.replace("VALUE", name));
    let repo = with_rules(
        "E722",
        &[("a.py", &first), ("b.py", &second), ("c.py", &third)],
    )
    .using(&model);
    repo.configure("plan.ahead = 0\nplan.group_size = 1\nllm.reflect = false");
    let mut terminal = open(&repo);
    terminal
        .sees("● verified")
        .press("e")
        .sees("Editing a.py")
        .press("# mended\r\x13");
    terminal.sees("hand edit").sees("+ # mended").press("a");
    terminal
        .sees("TWO = ")
        .sees("● verified")
        .press("Xname every error\r");
    terminal.sees("THREE = ").sees("● verified");
    let last = model.requests().pop().unwrap();
    assert!(last.window().contains("THREE"));
    assert!(
        last.body["messages"][2]["content"]
            .to_string()
            .contains("# mended"),
        "{}",
        last.body
    );
    assert!(
        last.prompt()
            .contains("rejected another fix of this rule: name every error")
    );
}

#[test]
fn with_no_model_the_choices_are_explained_and_a_local_ollama_is_offered() {
    let ollama = Server::start(|request, socket| {
        if request.path != "/api/tags" {
            return stream(
                socket,
                &fenced(&BARE.replace("except:", "except ValueError:")),
            );
        }
        let models = r#"{"models": [{"name": "big:cloud", "remote_host": "x"}, {"name": "nomic-embed-text"}, {"name": "small:1b"}]}"#;
        let _ = write!(
            socket,
            "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{models}"
        );
    });
    let repo = with_rules("E722", &[("a.py", BARE)]).with("OPENAI_API_KEY", "dummy-key");
    open(&repo)
        .press("m")
        .sees("llm.command")
        .sees("none with a model runs");

    let repo = repo.with("OLLAMA_HOST", &ollama.url);
    let mut terminal = open(&repo);
    insta::assert_snapshot!("models", terminal.press("m").sees("use small:1b").at_rest());
    terminal.press("1").sees("● verified").press("q");
    assert_eq!(terminal.ends(), 0);
    let asked = &ollama.requests()[1];
    assert_eq!(asked.body["model"], "small:1b");
    assert!(!format!("{:?}", asked.headers).contains("dummy-key"));
    assert!(repo.run("doctor").stdout.contains("small:1b"));
}

//! The workbench, driven through a pseudo-terminal.

mod backlog;
mod delivery;
mod first_minutes;
mod terminals;

use std::sync::{Mutex, mpsc};

use crate::support::{
    Repo, files_in,
    http::{Server, hang},
    model::{answering, delta, event, fenced, open_stream},
    terminal::{Terminal, eventually},
};

const CONFIG: (&str, &str) = (
    "ruff.toml",
    "target-version = 'py311'\nlint.select = ['F', 'UP006', 'UP032', 'UP045', 'S307']",
);
const THREE: [(&str, &str); 4] = [
    CONFIG,
    ("a.py", "import os\nA = 1\n"),
    ("b.py", "import re\nB = 2\n"),
    ("c.py", "import sys\r\nC = 3\r\n"),
];
const EVAL: [(&str, &str); 2] = [CONFIG, ("a.py", "def f(a):\n    return eval(a)\n")];
const ESC: &str = "\x1b";
const SAVE: &str = "\x13";

fn open(repo: &Repo) -> Terminal {
    let mut terminal = Terminal::open(repo, "--tool ruff");
    terminal.sees("Queue");
    terminal
}

#[test]
fn approve_reject_edit_and_push_leaves_a_dirty_checkout_as_it_was() {
    let repo = Repo::new(&THREE);
    repo.write("a.py", "stashed\n");
    repo.git("stash -q");
    repo.write("b.py", "staged\n");
    repo.git("add b.py");
    repo.write("a.py", "unstaged\n");
    repo.write("untracked.txt", "mine\n");
    let checkout = || {
        (
            files_in(&repo.root),
            std::fs::read(repo.root.join(".git/index")).unwrap(),
            repo.git("for-each-ref refs/heads refs/stash"),
            repo.read(".git/HEAD"),
        )
    };
    let before = checkout();

    let mut terminal = open(&repo);
    terminal.sees("- import os").sees("● verified").press("a");
    terminal.sees("- import re").press("r");
    terminal
        .sees("- import sys")
        .press("e")
        .sees("Editing c.py")
        .press("# by hand\r")
        .press(SAVE);
    terminal
        .sees("+ # by hand")
        .sees("hand edit")
        .sees("● verified")
        .press("a");
    terminal
        .sees("0 open")
        .press("P")
        .sees("Final check: ruff: nothing new")
        .press("y")
        .sees("Pushed fixdeck/")
        .press("q");
    assert_eq!(terminal.ends(), 0);
    terminal.is_restored();

    let [branch] = &repo.pushed_branches()[..] else {
        panic!("not one branch")
    };
    assert_eq!(
        repo.remote(&format!("diff --name-only main {branch}")),
        "a.py\nc.py\n"
    );
    assert_eq!(
        repo.remote(&format!("show {branch}:a.py {branch}:c.py")),
        "A = 1\n# by hand\r\nC = 3\r\n"
    );
    assert!(checkout() == before);
}

#[test]
fn every_view_at_80x24_and_160x50() {
    let source = "import os\nfrom typing import List\n\n\ndef first(items: List[int]) -> int:\n    return eval(f\"items[0]\")\n";
    let repo = Repo::new(&[CONFIG, ("app/first.py", source)]);
    let mut terminal = open(&repo);
    insta::assert_snapshot!("no_model", terminal.at_rest());
    insta::assert_snapshot!("queue", terminal.press("n").sees("verified").at_rest());
    insta::assert_snapshot!("finding", terminal.press("\r").sees("Finding").at_rest());
    insta::assert_snapshot!("help", terminal.press("q?").sees("Help").at_rest());
    insta::assert_snapshot!("editor", terminal.press("qe").sees("Editing").at_rest());
    terminal.press(ESC).sees("a approve");
    insta::assert_snapshot!("filter", terminal.press("/up0\r").sees("/up0").at_rest());
    terminal.press(ESC).sees("F541");
    insta::assert_snapshot!("overview", terminal.press("g").sees("Progress").at_rest());
    insta::assert_snapshot!(
        "approve_all",
        terminal.press("A").sees("Approve all").at_rest()
    );
    terminal.press("y").sees("Approved 4 edits");
    insta::assert_snapshot!(
        "preview",
        terminal.press("P").sees("Final check:").at_rest()
    );
    insta::assert_snapshot!(
        "preview_wide",
        terminal.resize(160, 50).sees("Every edit").at_rest()
    );
    insta::assert_snapshot!(
        "follow_up_wide",
        terminal.press("qG").sees("Follow-ups").at_rest()
    );
}

#[test]
fn the_views_of_work_in_progress_and_of_questions() {
    let model = Server::start(|_, socket| {
        open_stream(socket);
        event(socket, delta("```python\ndef f(a):\n    return int("));
        hang(socket);
    });
    let repo = Repo::new(&EVAL).using(&model);
    let gate = "while ! test -e \"$HOME/go\"; do sleep 0.05; done";
    repo.configure(&format!(
        "[tools.slow]\ncommand = ['sh', '-c', '{gate}']\nformat = 'exit-code'\n"
    ));
    let mut terminal = Terminal::open(&repo, "--tool ruff,slow");
    insta::assert_snapshot!("loading", terminal.sees("1 finding").still());
    repo.write("../go", "");
    insta::assert_snapshot!("streaming", terminal.sees("+     return int(").still());
    insta::assert_snapshot!("prompt", terminal.press("p").sees("[system]").still());
    terminal
        .press("qx")
        .sees("cancelled")
        .sees(" tokens")
        .at_rest();
    insta::assert_snapshot!(
        "explanation",
        terminal.press("I").sees("What it does").at_rest()
    );
    insta::assert_snapshot!(
        "reason",
        terminal.press("qXnot ours").sees("not ours").at_rest()
    );
    terminal.press(ESC).sees("? help");
    insta::assert_snapshot!("ask_all", terminal.press("gM").sees("Estimate").at_rest());
    insta::assert_snapshot!(
        "reject_all",
        terminal.press("nR").sees("Reject all").at_rest()
    );
    // The log's lines hold times and paths.
    let log = terminal.press("nL").sees("newest first").at_rest();
    insta::assert_snapshot!("log", log.lines().take(6).collect::<Vec<_>>().join("\n"));
}

#[test]
fn the_themes_differ_and_changed_words_are_marked() {
    let repo = Repo::new(&[CONFIG, ("a.py", "x = [f'a', 12]\n")]).with("COLORTERM", "truecolor");
    for (theme, ground, removed, word) in [
        (
            "dark",
            (0x15, 0x18, 0x1e),
            (0x36, 0x1e, 0x25),
            (0x6b, 0x2b, 0x36),
        ),
        (
            "light",
            (0xfc, 0xfc, 0xfa),
            (0xfd, 0xe9, 0xe8),
            (0xf9, 0xb9, 0xb7),
        ),
    ] {
        let mut terminal = Terminal::open(&repo, &format!("--tool ruff --set ui.theme={theme}"));
        let text = terminal.sees("- x = [f'a', 12]").at_rest();
        let (row, line) = text
            .lines()
            .enumerate()
            .find(|(_, line)| line.contains("- x"))
            .unwrap();
        let cell = |c: char| {
            terminal
                .screen()
                .cell(
                    row as u16,
                    line.chars().position(|other| other == c).unwrap() as u16,
                )
                .unwrap()
                .clone()
        };
        let rgb = |(r, g, b)| vt100::Color::Rgb(r, g, b);
        assert_eq!(
            [cell('│'), cell('x'), cell('f')].map(|cell| cell.bgcolor()),
            [ground, removed, word].map(rgb)
        );
        eventually(
            || "syntax colours".into(),
            || cell('a').fgcolor() != cell('x').fgcolor(),
        );
    }
    repo.write(
        "../.config/fixdeck/themes/mine.toml",
        "inherits = 'dark'\ncolours.acent = 'red'",
    );
    Terminal::open(&repo, "--set ui.theme=mine")
        .sees("unknown")
        .sees("`acent`");
}

#[test]
fn decisions_survive_kill_9_and_undo_reaches_across_sessions() {
    let repo = Repo::new(&THREE);
    open(&repo)
        .press("ar")
        .sees("✓ 1  ✗ 1")
        .signal("KILL")
        .ends();
    let mut terminal = open(&repo);
    terminal
        .sees("✓ 1  ✗ 1")
        .sees("- import sys")
        .press("uu")
        .sees("✓ 0  ✗ 0")
        .sees("- import os");
    assert_eq!(repo.run("diff").exits(0).stdout, "");
    terminal.press("\x12").sees("Redone").sees("✓ 1  ✗ 0");
    assert!(repo.run("diff").stdout.contains("-import os"));
    repo.run("fix")
        .exits(2)
        .says("another fixdeck holds this repository (the workbench, process");
}

#[test]
fn a_rejection_is_remembered_when_the_file_changes() {
    let repo = Repo::new(&THREE);
    open(&repo).press("r").sees("✗ 1").press("q").ends();
    repo.write("a.py", "\"\"\"New.\"\"\"\n\nimport os\nA = 5\n");
    repo.commit();
    repo.fix_and_apply("--tool ruff --approve safe");
    assert!(repo.read("a.py").contains("import os") && !repo.read("b.py").contains("import"));
}

#[test]
fn a_follow_up_goes_when_the_approval_under_it_goes() {
    let repo = Repo::new(&[
        CONFIG,
        ("a.py", "from typing import List\n\nx: List[int] = []\n"),
    ]);
    let mut terminal = open(&repo);
    terminal
        .press("a")
        .sees("Follow-ups")
        .press("n")
        .sees("- from typing import List")
        .press("a")
        .sees("✓ 2");
    assert!(repo.run("diff").stdout.contains("-from typing import List"));
    terminal.press("gjjr").sees("✓ 0  ✗ 1");
    assert!(!terminal.at_rest().contains("Follow-ups"));
    assert_eq!(repo.run("diff").stdout, "");
    terminal.press("u").sees("✓ 2  ✗ 0");
}

#[test]
fn a_conflict_offers_to_keep_swap_edit_or_regenerate() {
    let source = "from typing import List, Optional\n\nx: Optional[List[int]] = None\n";
    let cases = [
        ("k", "✗ 1", "x: Optional[list[int]]"),
        ("s", "✓ 1", "x: List[int] | None"),
        ("ma", "✓ 2", "x: list[int] | None"),
        ("e# x\r\x13a", "✓ 2", "# x\n+x: Optional[list[int]]"),
    ];
    for (keys, tally, expected) in cases {
        let repo = Repo::new(&[CONFIG, ("a.py", source)]);
        let mut terminal = open(&repo);
        // The loser is regenerated by itself; its first attempt is the one in conflict.
        terminal
            .press("a")
            .sees("[ 2/2 ]")
            .sees("+ x: list[int] | None")
            .press("[")
            .sees("Overlaps the approved UP006")
            .press("a")
            .sees("Conflict");
        if keys == "k" {
            insta::assert_snapshot!("conflict", terminal.at_rest());
        }
        terminal.press(keys).at_rest();
        terminal.sees(tally);
        let diff = repo.run("diff").stdout;
        assert!(diff.contains(&format!("+{expected}")), "{keys:?}: {diff}");
    }
}

#[test]
fn opening_and_saving_changes_no_byte() {
    let repo = Repo::new(&[
        CONFIG,
        ("a.py", "\u{feff}import os\r\nif 1:\n\tx = '\x0c' \ry = 2"),
    ]);
    open(&repo)
        .press("e")
        .sees("Editing")
        .press(SAVE)
        .sees("Nothing was changed")
        .press("ex")
        .sees("Editing")
        .press(ESC)
        .sees("a approve")
        .press("aq")
        .ends();
    repo.run("apply").exits(0);
    assert_eq!(repo.read("a.py"), "\u{feff}if 1:\n\tx = '\x0c' \ry = 2");
}

#[test]
fn a_hand_edit_that_breaks_the_file_is_not_pushed() {
    let repo = Repo::new(&THREE);
    let mut terminal = open(&repo);
    terminal
        .press("e(")
        .press(SAVE)
        .sees("! regressed")
        .press("a")
        .sees("1 file broken");
    terminal
        .press("Py")
        .sees("Not pushed, since the final check failed");
    assert!(repo.pushed_branches().is_empty());
}

#[test]
fn the_outside_editor_gives_a_revision_and_the_terminal_comes_back() {
    let repo = Repo::new(&EVAL);
    let editor = repo.script(
        "../editor",
        "sed s/eval/int/ \"$1\" > \"$1.new\"; cp \"$1.new\" \"$1\"",
    );
    let repo = repo.with("EDITOR", &editor);
    let mut terminal = open(&repo);
    terminal
        .press("E")
        .sees("+     return int(a)")
        .sees("● verified")
        .signal("TERM");
    assert_eq!(terminal.ends(), 143);
    terminal.is_restored();
}

#[test]
fn a_reply_streams_into_the_pane_and_can_be_cancelled() {
    let (hung_up, was_hung_up) = mpsc::channel();
    let hung_up = Mutex::new(hung_up);
    let model = Server::start(move |_, socket| {
        open_stream(socket);
        for part in [
            "<thi",
            "nk>only digits</th",
            "ink>\n```python\ndef f(a):\n    return int(",
        ] {
            event(socket, delta(part));
        }
        hang(socket);
        hung_up.lock().unwrap().send(()).unwrap();
    });
    let repo = Repo::new(&EVAL).using(&model);
    let mut terminal = open(&repo);
    terminal
        .sees("thinking: only digits")
        .sees("+     return int(")
        .press("a")
        .sees("still writing");
    terminal
        .press("p")
        .sees("[system]")
        .press("q")
        .sees("Queue")
        .press(ESC)
        .sees("No edit: cancelled");
    was_hung_up.recv().unwrap();
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn an_instruction_gives_another_attempt_and_the_first_stays_in_reach() {
    let model = answering(|request| {
        fenced(&request.window().replace(
            "eval",
            if request.prompt().contains("use a float") {
                "float"
            } else {
                "int"
            },
        )) + "\nNo code is run."
    });
    let repo = Repo::new(&EVAL).using(&model);
    let mut terminal = open(&repo);
    insta::assert_snapshot!("model_fix", terminal.sees("score 8/10").at_rest());
    terminal
        .press("muse a float\r")
        .sees("return float(a)")
        .sees("[ 2/2 ]")
        .sees("480 tokens")
        .press("pG")
        .sees("use a float");
    terminal
        .press("q[")
        .sees("return int(a)")
        .press("aq")
        .ends();
    assert!(repo.run("diff").stdout.contains("+    return int(a)"));
    open(&repo)
        .press("jj")
        .sees("score 8/10")
        .sees(" 0 tokens")
        .at_rest();
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn only_a_few_groups_are_planned_unasked_and_bulk_planning_shows_an_estimate() {
    let source: String = (0..20)
        .map(|n| format!("def f{n}(a):\n    return eval(a)\n"))
        .collect();
    let model = answering(|request| fenced(&request.window().replace("eval", "int")));
    let repo = Repo::new(&[CONFIG, ("a.py", &source)]).using(&model);
    repo.configure("llm.reflect = false");
    let mut terminal = open(&repo);
    terminal.sees("1080 tokens").at_rest();
    terminal
        .press("gM")
        .sees("Ask the model to fix 11 findings?")
        .sees("Estimate:");
    assert_eq!(model.requests().len(), 9);
    terminal.press("y").sees("2400 tokens").at_rest();
    terminal
        .press("Ay")
        .sees("Approved 20 edits")
        .press("u")
        .sees("20 open")
        .press("gRy")
        .sees("✗ 20");
}

#[test]
fn escapes_and_overrides_are_drawn_as_symbols_at_any_size() {
    let repo = Repo::new(&[CONFIG, ("a.py", "x = f'\x1b[2J\u{202e}数据'\n")]);
    let mut terminal = open(&repo);
    terminal.sees("'␛[2J␦数据'");
    assert!(!terminal.text().contains('\u{202e}'));
    let resized = |terminal: &mut Terminal| {
        for (columns, rows) in [(1, 1), (7, 3), (30, 9), (300, 4), (3, 90)] {
            terminal.resize(columns, rows);
            std::thread::sleep(std::time::Duration::from_millis(30));
        }
    };
    for keys in [
        "", "?", "qo", "qvw>", ":top", "\rntt", "tL", "qA", "ne", "\x13w",
    ] {
        resized(terminal.press(keys));
    }
    terminal.resize(80, 24).sees("数据");
    resized(terminal.press("aP").sees("Pull request"));
    terminal.resize(80, 24).sees("Final check:");
}

#[test]
fn the_demo_goes_through_to_a_pushed_branch_without_python() {
    let mut repo = Repo::bare_folder();
    let without_linters = repo.env["PATH"].split_once(':').unwrap().1.to_owned();
    repo.env.insert("PATH".into(), without_linters);
    std::fs::remove_file(repo.root.join("../.gitconfig")).unwrap();
    let mut terminal = Terminal::open(&repo, "demo --dir .");
    terminal
        .sees("● verified")
        .press("agAy")
        .sees("Approved 7 edits")
        .press("Py")
        .sees("Pushed fixdeck/")
        .press("q");
    assert_eq!(terminal.ends(), 0);
    assert_eq!(
        repo.git("branch --remotes --list origin/fixdeck/*")
            .lines()
            .count(),
        1
    );
}

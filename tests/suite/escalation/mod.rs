//! Unattended runs, with scripted agents that fix, idle, make it worse, hang and crash.

mod cheating;
mod handover;
mod narrowing;
mod needed;
mod records;

use serde_json::{Value, json};

use crate::support::{
    RUFF, Repo, corpus, files_in, list,
    model::{answering, fenced},
    text,
};

pub const RUN: &str = "run --tool ruff --format json";
/// Two hard issues, and one of style.
pub const SOURCE: &str = "import os\n\n\ndef f(a):\n    print(first)\n    return a + second\n";
pub const FIX_FIRST: &str = "sed -i.old s/first/a/ a.py; rm a.py.old";
pub const FIX_SECOND: &str = "sed -i.old s/second/1/ a.py; rm a.py.old";
/// A wrong sum, and the test that shows it.
pub const SUM: [(&str, &str); 2] = [
    ("calc.py", "def add(a, b):\n    return a - b\n"),
    (
        "test_calc.py",
        "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
    ),
];
pub const FIX_SUM: &str = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py";

impl Repo {
    fn query(&self, sql: &str) -> Vec<String> {
        let Ok(db) = rusqlite::Connection::open_with_flags(
            self.root.join(".git/fixdeck/state.db"),
            rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE,
        ) else {
            return Vec::new();
        };
        db.prepare(sql)
            .map(|mut rows| {
                rows.query_map([], |row| row.get(0))
                    .unwrap()
                    .map(Result::unwrap)
                    .collect()
            })
            .unwrap_or_default()
    }

    fn transitions(&self) -> Vec<String> {
        self.query("SELECT detail FROM run_events WHERE kind = 'transition' ORDER BY seq")
    }
}

pub fn broken() -> Repo {
    Repo::new(&[RUFF, ("a.py", SOURCE)])
}

fn attempts(run: &Value) -> Vec<String> {
    list(&run["attempts"])
        .iter()
        .map(|a| {
            format!(
                "{} {} {}",
                a["attempt_number"],
                text(&a["ai_agent"]),
                text(&a["delta"])
            )
        })
        .collect()
}

#[test]
fn clean_files_succeed_at_once_and_style_is_fixed_mechanically() {
    let repo = Repo::new(&[RUFF, ("a.py", "x = 1\n")]);
    assert_eq!(repo.run(RUN).exits(0).json()["state"], "S_SUCCESS");
    // The run takes the files on disk, and leaves them alone.
    repo.write("a.py", "import os\nl = f'a'\n");
    let run = repo
        .run(&format!("{RUN} --workstream ws-1"))
        .exits(0)
        .json();
    assert_eq!(
        json!([
            run["workstream_id"],
            run["attempts"],
            run["quarantine_path"],
            run["summary"]["total_issues"]
        ]),
        json!(["ws-1", [], null, 1])
    );
    assert_eq!(
        repo.transitions(),
        [
            "S0_BASELINE_CHECK -> S_SUCCESS",
            "S0_BASELINE_CHECK -> S0_MECHANICAL_AUTOFIX",
            "S0_MECHANICAL_AUTOFIX -> S_SUCCESS"
        ]
    );
    assert_eq!(repo.read("a.py"), "import os\nl = f'a'\n");
    repo.run(&format!("{RUN} --apply")).exits(0);
    assert_eq!(repo.read("a.py"), "l = 'a'\n");
    let strict = repo
        .run(&format!("{RUN} --strict"))
        .exits(1)
        .says("aider is skipped: `aider` is not installed")
        .json();
    assert_eq!(
        (text(&strict["state"]), list(&strict["skipped"]).len()),
        ("S4_QUARANTINE", 3)
    );
}

#[test]
fn each_tier_starts_from_the_best_files_and_hears_why_the_last_failed() {
    let claude = format!(
        "cp \"$1\" ~/prompt; cp a.py ~/given; git remote > ~/remotes; env > ~/env; {FIX_SECOND}"
    );
    let repo = broken()
        .tiers(
            &[
                ("aider", FIX_FIRST),
                ("codex", "echo 'def (' >> a.py"),
                ("claude", &claude),
            ],
            "",
        )
        .with("GITHUB_TOKEN", "dummy-forge-token")
        .with("OPENAI_API_KEY", "dummy-model-key");
    let before = (files_in(&repo.root), repo.git("for-each-ref"));
    let run = repo.run(RUN).exits(0).json();
    assert_eq!(
        attempts(&run),
        ["1 aider improved", "2 codex worse", "3 claude improved"]
    );
    assert_eq!(
        repo.transitions(),
        [
            "S0_BASELINE_CHECK -> S1_AIDER_FIX",
            "S1_AIDER_FIX -> S2_CODEX_FIX",
            "S2_CODEX_FIX -> S3_CLAUDE_FIX",
            "S3_CLAUDE_FIX -> S_SUCCESS"
        ]
    );
    assert_eq!(
        (repo.read("../given"), repo.read("../remotes")),
        (SOURCE.replace("first", "a"), String::new())
    );
    insta::assert_snapshot!("prompt", repo.read("../prompt"));
    assert!(
        !repo.read("../env").contains("dummy-")
            && (files_in(&repo.root), repo.git("for-each-ref")) == before
    );
    // Its changes wait in the workbench.
    let waiting = repo.json("fix --tool ruff --rule F821");
    assert_eq!(
        json!([
            waiting["edits"][0]["source"],
            waiting["edits"][0]["verdict"],
            waiting["edits"][0]["decision"]
        ]),
        json!(["agent", "verified", "pending"])
    );
}

#[test]
fn agents_that_idle_hang_or_crash_end_in_quarantine() {
    let agents = [
        ("idle", "true"),
        ("hang", "sleep 600 & echo $! > ~/pid; wait"),
        ("crash", &format!("{FIX_FIRST}; echo boom; exit 3")),
    ];
    let repo = broken().tiers(
        &agents,
        "agents.idle.attempts = 2\nagents.hang.timeout_secs = 1\nescalate.mechanical = 'always'",
    );
    let run = repo.run(RUN).exits(1).json();
    assert_eq!(
        attempts(&run),
        [
            "1 idle same",
            "2 idle same",
            "3 hang same",
            "4 crash improved"
        ]
    );
    assert_eq!(
        json!([
            run["attempts"][2]["mishap"],
            run["attempts"][3]["mishap"],
            run["mechanical_fix_applied"]
        ]),
        json!(["timed out after 1 s", "exited with status 3", true])
    );
    repo.waits_for_the_end_of(&repo.waiting_process());
    assert_eq!(repo.git("status --porcelain"), "");
}

#[test]
fn an_agent_that_is_not_logged_in_is_skipped_and_says_so() {
    let repo = broken().tiers(
        &[
            ("claude", "echo 'Not logged in. Please run /login'; exit 1"),
            ("other", &format!("{FIX_FIRST}; {FIX_SECOND}")),
        ],
        "escalate.attempts = 3",
    );
    assert_eq!(
        attempts(
            &repo
                .run(RUN)
                .exits(0)
                .says("claude is skipped: it is not logged in")
                .json()
        ),
        ["1 other improved"]
    );
}

#[test]
fn words_about_a_login_count_only_in_an_agents_own_error() {
    let quote = json!({"type": "item.completed", "item": {"aggregated_output": "raise Denied('not logged in')"}});
    let error = json!({"type": "error", "message": "unexpected status 401 Unauthorized"});
    let repo = broken();
    repo.write(
        "../quote",
        format!("{error}\n{quote}\nraise Denied('not logged in')\n"),
    );
    repo.write("../error", format!("{error}\n"));
    let reader = format!("cat ~/quote; sleep 11; {FIX_FIRST}; {FIX_SECOND}");
    let repo = repo.tiers(
        &[("codex", "cat ~/error; sleep 500"), ("reader", &reader)],
        "",
    );
    let run = repo
        .run(RUN)
        .exits(0)
        .says("run `codex login`, or set CODEX_API_KEY");
    assert_eq!(attempts(&run.json()), ["1 reader improved"]);
}

#[test]
fn a_broken_checker_stops_the_run_and_spends_no_tier() {
    let repo = broken();
    let checker = repo.script(
        "../checker",
        "test -f ~/broken && { echo 'no licence' >&2; exit 70; }; exec ruff \"$@\"",
    );
    let agent = format!(
        "echo ran >> ~/ran; test -f ~/mended || echo > ~/broken; {FIX_FIRST}; {FIX_SECOND}"
    );
    let repo = repo.tiers(
        &[("one", &agent)],
        &format!("tools.ruff.command = ['{checker}', 'check', '--output-format=json']"),
    );
    repo.write("../broken", "");
    repo.run(RUN)
        .exits(2)
        .says("a checker is broken")
        .says("no licence");
    assert!(!repo.root.join("../ran").exists());
    // It breaks again while the agent works.
    let resume = format!(
        "run --resume {} --format json",
        repo.query("SELECT id FROM runs")[0]
    );
    std::fs::remove_file(repo.root.join("../broken")).unwrap();
    repo.run(&resume).exits(2).says("--resume");
    std::fs::rename(repo.root.join("../broken"), repo.root.join("../mended")).unwrap();
    assert_eq!(
        attempts(&repo.run(&resume).exits(0).json()),
        ["1 one improved"]
    );
}

#[test]
fn a_kill_at_each_stage_is_carried_on_from() {
    // The checker and the agents count their starts together, and the chosen one waits to be killed.
    let count = "echo >> ~/starts; test \"$(grep -c '' ~/starts)\" = \"$(cat ~/victim)\" && { echo $$ > ~/pid; exec sleep 20; }";
    let make = |victim: usize| {
        let repo = broken();
        let checker = repo.script(
            "../checker",
            &format!("test \"$1\" = --version || {{ {count}; }}; exec ruff \"$@\""),
        );
        let agents = [
            ("aider", format!("{count}; {FIX_FIRST}")),
            ("codex", format!("{count}; echo '# note' >> a.py")),
            ("claude", format!("{count}; echo 'x = third' >> a.py")),
        ];
        repo.write("../victim", victim.to_string());
        let settings = format!(
            "escalate.mechanical = 'always'\ntools.ruff.command = ['{checker}', 'check', '--output-format=json']"
        );
        repo.tiers(
            &agents
                .each_ref()
                .map(|(name, script)| (*name, script.as_str())),
            &settings,
        )
    };
    let whole = make(0);
    let expected = whole.run(RUN).exits(1).json();
    let mut killed_in = std::collections::BTreeSet::new();
    for victim in 1..=whole.read("../starts").lines().count() {
        let repo = make(victim);
        let mut child = repo.start(RUN);
        let waiting = repo.waiting_process();
        child.kill().unwrap();
        child.wait().unwrap();
        repo.exec("sh", &format!("-c 'kill {waiting}'"));
        killed_in.extend(repo.query("SELECT state FROM runs"));
        repo.write("a.py", "changed since\n");
        let id = text(&repo.json("stats")["unfinished"][0]).to_owned();
        let run = repo
            .run(&format!("run --resume {id} --format json"))
            .exits(1)
            .json();
        assert_eq!(
            (attempts(&run), &run["edits"], repo.transitions()),
            (attempts(&expected), &expected["edits"], whole.transitions()),
            "start {victim}"
        );
        assert_eq!(
            repo.run(&format!("run --resume {id} --format json"))
                .exits(1)
                .json(),
            run
        );
        assert_eq!(list(&repo.json("quarantine list")["bundles"]).len(), 1);
    }
    assert_eq!(killed_in.len(), 5, "{killed_in:?}");
}

#[test]
fn ctrl_c_and_kill_9_end_the_agents_whole_process_group() {
    for (signal, code) in [("INT", Some(130)), ("KILL", None)] {
        let repo = broken().tiers(&[("hang", "sleep 600 & echo $! > ~/pid; wait")], "");
        let mut child = repo.start(RUN);
        let grandchild = repo.waiting_process();
        repo.exec("sh", &format!("-c 'kill -{signal} {}'", child.id()))
            .exits(0);
        assert_eq!(child.wait().unwrap().code(), code);
        repo.waits_for_the_end_of(&grandchild);
    }
}

#[test]
fn the_planner_is_a_tier_and_stats_count_it() {
    let model = answering(|request| {
        fenced(
            &request
                .window()
                .replace("first", "a")
                .replace("second", "1"),
        )
    });
    let repo = broken().using(&model);
    repo.configure(
        "escalate.tiers = ['llm']\nllm.prices.never-seen-model = { input = 1000.0, output = 0.0 }",
    );
    assert_eq!(attempts(&repo.run(RUN).exits(0).json()), ["1 llm improved"]);
    repo.run(&format!("{RUN} --set escalate.tiers=[]")).exits(1);
    let stats = repo.json("stats");
    assert_eq!(
        json!([
            stats["settled"],
            stats["quarantined"]["share"],
            stats["issues_by_category"]
        ]),
        json!([{"llm": {"runs": 1, "share": 0.5}}, 0.5, {"style": 2, "type": 4}])
    );
    assert_eq!(
        stats["usage"],
        json!({"requests": 1, "prompt_tokens": 100, "completion_tokens": 20, "cost": 0.1})
    );
    assert!(
        stats["tool_seconds"]["ruff"].as_f64().unwrap() > 0.0
            && repo.run("stats").stdout.contains("50% (1 of 2)")
    );
}

#[test]
fn black_isort_and_pyupgrade_give_their_own_bytes() {
    for tool in ["black", "isort", "pyupgrade"] {
        let repo = Repo::corpus();
        // The project's ruff would remove the imports that pyupgrade leaves unused.
        repo.configure("tools.ruff.enabled = false");
        repo.fix_and_apply(&format!(
            "--tool {tool} --approve safe --set 'tools.pyupgrade.args=[\"--py311-plus\"]'"
        ));
        let mut wanted = files_in(&corpus("project"));
        wanted.extend(files_in(&corpus("expected").join(tool)));
        let got = files_in(&repo.root);
        assert_eq!(
            wanted
                .iter()
                .filter(|(path, bytes)| got[*path] != **bytes)
                .map(|(path, _)| path)
                .collect::<Vec<_>>(),
            [""; 0],
            "{tool}"
        );
    }
    let repo = Repo::new(&[
        ("pyproject.toml", "[tool.black]\n[tool.isort]\n"),
        ("a.py", "import sys\nimport os\nx = {  'a':os,'b':sys }\n"),
    ]);
    let run = repo.run("run --apply --format json").exits(0).json();
    assert_eq!(
        repo.read("a.py"),
        "import os\nimport sys\n\nx = {\"a\": os, \"b\": sys}\n",
        "{run}"
    );
}

#[test]
fn bad_requests_are_refused_with_the_next_step() {
    let repo = broken();
    for (args, words) in [
        ("nowhere.py", "nowhere.py: there is no such file"),
        (
            "ruff.toml --tool mypy",
            "no installed tool checks these files",
        ),
        ("--shard 4/3", "K from 1 to N"),
        ("--workstream ../x", "part of a folder's name"),
        ("--resume 1999", "there is no run 1999"),
        ("--resume 1999 --rule F", "carried on as it was begun"),
        ("--since nowhere", "there is no such commit"),
        ("--tool ruff --rule S307", "--rule S307 is not switched on"),
        ("--min-severity grave", "possible values"),
        ("--limit 1", "do not apply here"),
        ("--set 'escalate.tiers=[\"adier\"]'", "did you mean `aider`"),
    ] {
        repo.run(&format!("run {args}")).exits(2).says(words);
    }
    repo.run("import .git/refs")
        .exits(2)
        .says("there is no run's result in it");
    repo.write(
        "fixdeck.toml",
        "agents.own.command = ['sh']\nescalate.tiers = ['own']",
    );
    repo.run("run").exits(2).says("fixdeck trust");
}

#[test]
fn a_virtual_environment_and_earlier_bundles_are_not_among_a_runs_files() {
    let repo = broken().tiers(&[], "escalate.quarantine_dir = 'held'");
    repo.write(".venv/lib/other.py", "eval('1')\n");
    repo.write(".gitignore", "node_modules\n");
    repo.write("node_modules/x.py", "eval('1')\n");
    let summaries = [0, 1].map(|_| {
        repo.run("run --tool ruff,bandit --format json")
            .exits(1)
            .json()["summary"]
            .take()
    });
    assert_eq!(
        summaries.map(|summary| summary["total_issues"].clone()),
        [3, 3]
    );
}

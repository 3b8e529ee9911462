//! Reading reports, running tools, and the order of the queue.

mod corpus_reports;
mod failed_runs;
mod fixes;
mod interchange;
mod limits;
mod projects;
mod runners;
mod saved;
mod versions;

use serde_json::{Value, json};

use crate::support::{Output, RUFF, Repo, corpus, list, signals, text};

fn report(name: &str) -> String {
    corpus("reports").join(name).display().to_string()
}

/// Each signal as "tool rule path:line:column", sorted.
pub fn places(scan: &Value) -> Vec<String> {
    let place = |tool: &Value, s: &Value| {
        let tool = text(tool);
        let rule = text(&s["rule"]);
        let path = text(&s["path"]);
        format!("{tool} {rule} {path}:{}:{}", s["line"], s["column"])
    };
    let groups = list(&scan["groups"]).iter();
    let mut all: Vec<String> = groups
        .flat_map(|group| {
            list(&group["signals"])
                .iter()
                .map(|s| place(&group["tool"], s))
        })
        .collect();
    all.sort();
    all
}

/// The text under a signal's span, with `\n` for every line end.
fn under(repo: &Repo, signal: &Value) -> String {
    let bytes = std::fs::read(repo.root.join(text(&signal["path"]))).unwrap();
    let file = String::from_utf8(bytes.clone())
        .unwrap_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect());
    let file = file
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let offset = |line: &str, column: &str| {
        let [line, column] = [line, column].map(|key| signal[key].as_u64().unwrap() as usize - 1);
        let above = file.split('\n').take(line);
        above.map(|line| line.chars().count() + 1).sum::<usize>() + column
    };
    let start = offset("line", "column");
    let end = offset("end_line", "end_column");
    file.chars().skip(start).take(end - start).collect()
}

impl Repo {
    /// Scans this content as a saved report.
    pub fn scan_saved(&self, content: impl AsRef<[u8]>) -> Output {
        self.write("../saved", content);
        self.run("scan ../saved --format json")
    }
}

#[test]
fn the_queue_is_by_type_then_severity_in_threes() {
    let source = "import a, b, c, d\nimport subprocess\ndef f( x: int ) -> str:\n    assert x\n    subprocess.call(str(x), shell=True)\n    return undefined or x\n";
    let repo = Repo::new(&[
        (
            "ruff.toml",
            "[lint]\nselect = ['F', 'S101', 'S602', 'D103']",
        ),
        ("m.py", source),
        ("mypy.ini", "[mypy]\nignore_missing_imports = True"),
    ]);
    let scan = repo.json("scan --tool ruff,ruff-format,mypy");
    let brief = |group: &serde_json::Value| {
        format!(
            "{} {} x{}",
            text(&group["type"]),
            text(&group["signals"][0]["rule"]),
            list(&group["signals"]).len()
        )
    };
    let expected = [
        "security S602 x1",
        "security S101 x1",
        "type_check name-defined x1",
        "type_check return-value x1",
        "lint F821 x1",
        "lint F401 x3",
        "lint F401 x1",
        "docstring D103 x1",
        "format format x1",
    ];
    assert_eq!(
        list(&scan["groups"]).iter().map(brief).collect::<Vec<_>>(),
        expected
    );
    assert_eq!(
        signals(&repo.json("scan --tool ruff --rule F --limit 2")).len(),
        4
    );
    assert_eq!(
        signals(&repo.json("scan --tool ruff --path other")).len(),
        0
    );
    repo.run("scan --tool ruff --check").exits(1);
}

#[test]
fn a_missing_or_crashing_tool_is_named_and_the_others_go_on() {
    let repo = Repo::new(&[RUFF, ("a.py", "import os\n")]);
    repo.script(".venv/bin/mypy", "echo 'the venv mypy blew up' >&2; exit 2");
    let output = repo
        .run("scan --format json --set tools.bandit.command='[\"no-such-bandit\"]'")
        .exits(0);
    let output = output
        .says("mypy exited with status 2: the venv mypy blew up")
        .says("not installed, so not run: bandit");
    assert!(
        signals(&output.json())
            .iter()
            .any(|signal| signal["rule"] == "F401")
    );
    repo.run("scan --tool mypy").exits(2).says("blew up");
    repo.run("scan --tool ruf")
        .exits(2)
        .says("nearest known one is `ruff`");
}

#[test]
fn tools_use_the_projects_own_config() {
    let config = "[tool.bandit]\nskips = ['B101']\n[tool.mypy]\nfiles = ['typed.py']\n";
    let repo = Repo::new(&[
        ("pyproject.toml", config),
        ("typed.py", "x: int = ''\nassert x\neval('1')\n"),
        ("loose.py", "y: int = ''\n"),
    ]);
    let scan = repo.json("scan --tool bandit,mypy");
    let found: Vec<_> = signals(&scan)
        .iter()
        .map(|s| format!("{} {}", text(&s["path"]), text(&s["rule"])))
        .collect();
    assert_eq!(found, ["typed.py B307", "typed.py assignment"]);
}

#[test]
fn work_is_pinned_to_head_unless_the_worktree_is_asked_for() {
    let repo = Repo::new(&[RUFF, ("a.py", "import os\n")]);
    repo.write("a.py", "import os\nimport sys\n");
    repo.write("new.py", "import re\n");
    let status = repo.git("status --porcelain");
    let pinned = repo
        .run("scan --tool ruff --format json")
        .exits(0)
        .says("2 dirty files left out");
    assert_eq!(signals(&pinned.json()).len(), 1);
    assert_eq!(signals(&repo.json("scan --tool ruff --worktree")).len(), 3);
    assert_eq!(repo.git("status --porcelain"), status);
}

#[test]
fn bad_reports_are_refused_by_name_and_cause() {
    let repo = Repo::corpus();
    let whole = std::fs::read_to_string(report("ruff-check.json")).unwrap();
    let diff = std::fs::read_to_string(report("ruff-format.diff")).unwrap();
    let cases = [
        (&whole[..900], "the JSON is cut off"),
        (&diff[..diff.find("+y =").unwrap()], "cut off or damaged"),
        ("hello\n", "not a report that fixdeck knows"),
        (
            r#"{"file": "../../etc/passwd", "line": 1, "message": "m", "code": "c", "severity": "error"}"#,
            "not a committed file",
        ),
        (
            r#"{"file": "main.rs", "line": "one", "message": "m", "severity": "error"}"#,
            "line 1: the JSON is not valid",
        ),
    ];
    for (content, cause) in cases {
        repo.write("../bad.txt", content);
        repo.run("scan ../bad.txt")
            .exits(2)
            .says("bad.txt: ")
            .says(cause);
    }
    repo.run("scan nowhere.json")
        .exits(2)
        .says("nowhere.json: cannot read");
    for clean in ["", "[]\n", "\n"] {
        repo.write("../clean.txt", clean);
        assert_eq!(repo.json("scan ../clean.txt"), json!({"groups": []}));
    }
}

#[test]
fn a_stale_report_is_marked_and_its_fix_is_never_applied() {
    let repo = Repo::new(&[RUFF, ("a.py", "x = f'one'\n")]);
    repo.write(
        "../old.json",
        repo.exec("ruff", "check --no-cache --output-format=json")
            .stdout,
    );
    repo.write("a.py", "x = 123456789\n");
    repo.commit();
    let scan = repo
        .run("scan ../old.json --format json")
        .exits(0)
        .says("1 finding stale")
        .json();
    assert_eq!(
        (&signals(&scan)[0]["stale"], &signals(&scan)[0]["fix"]),
        (&json!(true), &json!(null))
    );
    let fixed = repo.fix_and_apply("../old.json --approve safe");
    assert!(text(&fixed["failures"][0]["reason"]).contains("stale"));
    assert_eq!(repo.read("a.py"), "x = 123456789\n");
}

#[test]
fn outside_a_repository_or_before_a_commit_it_says_what_to_do() {
    let repo = Repo::bare_folder();
    repo.run("scan").exits(2).says("is not in a git repository");
    repo.git("init -q");
    repo.run("scan").exits(2).says("has no commits yet");
}

#[test]
fn sorted_keys_and_trailing_blanks_do_not_hide_a_format() {
    let repo = Repo::corpus();
    let sorted = |line: &str| format!("{}\n", line.parse::<serde_json::Value>().unwrap());
    for (name, rewrite) in [
        ("mypy.jsonl", &sorted as &dyn Fn(&str) -> String),
        ("clippy.jsonl", &sorted),
        ("cargo-fmt.txt", &|line| {
            line.replace(".rs:1:", ".rs:1:  ") + "\n"
        }),
    ] {
        repo.write(
            "../saved",
            std::fs::read_to_string(report(name))
                .unwrap()
                .lines()
                .map(rewrite)
                .collect::<String>(),
        );
        assert_eq!(
            repo.json("scan ../saved"),
            repo.json(&format!("scan {}", report(name))),
            "{name}"
        );
    }
}

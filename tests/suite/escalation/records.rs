//! What a run keeps: the tools' own output, its settings, and figures for each script.

use std::{collections::BTreeMap, path::Path};

use serde_json::{Value, json};

use super::{FIX_FIRST, FIX_SECOND, RUN, SOURCE};
use crate::support::{RUFF, Repo, files_in, text};

/// The bundle's files, but for its copies of source files.
fn records(repo: &Repo, args: &str) -> BTreeMap<String, String> {
    let run = repo
        .run(&format!("run {args} --format json"))
        .exits(1)
        .json();
    let mut records = BTreeMap::new();
    for (name, bytes) in files_in(Path::new(text(&run["quarantine_path"]))) {
        if !name.starts_with("originals/") && !name.starts_with("final_script_version/") {
            records.insert(name, String::from_utf8(bytes).unwrap());
        }
    }
    records
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_bundle_keeps_the_traceback_without_its_secrets() {
    let repo = Repo::new(&[
        ("rates.py", "PASSWORD = 'hunter2'\n\n\ndef per_head(cost, heads, login=PASSWORD):\n    return cost / heads\n"),
        ("test_bill.py", "from rates import per_head\n\n\ndef test_share():\n    assert per_head(4, 0) == 4\n"),
    ])
    .tiers(&[("idle", "true")], "");
    let kept = records(&repo, "--tool pytest,bandit");
    for stage in ["0", "1"] {
        let printed = &kept[&format!("tool_output/{stage}/pytest.txt")];
        assert!(
            printed.contains("rates.py:5: ZeroDivisionError"),
            "{printed}"
        );
        assert!(printed.contains("login = 'MASKED_SECRET_"), "{printed}");
    }
    for (name, content) in &kept {
        assert!(!content.contains("hunter2"), "{name}: {content}");
    }
}

#[test]
fn a_bundle_keeps_what_a_tool_printed_even_when_an_attempt_broke_it() {
    let check = "grep -q mine a.py && { echo 'out of cheese' >&2; exit 70; }\n\
                 echo 'a.py:2: T1 unknown name'; echo 'looked at 1 module'; echo 'cache is cold' >&2; exit 37\n";
    let tool = "tools.own = { command = ['sh', 'check.sh'], files = ['*.py'], type = 'type_check', exit_codes = [0, 37], \
                regex = '^(?<path>.+?):(?<line>\\d+): (?<rule>\\w+) (?<message>.*)' }";
    let repo = Repo::new(&[("a.py", SOURCE), ("check.sh", check)])
        .tiers(&[("one", "echo '# mine' >> a.py")], tool);
    let kept = records(&repo, "--tool own");
    assert!(
        kept["tool_output/0/own.txt"].ends_with(
            "sh check.sh ./a.py\nexit code: 37\n--- stdout\na.py:2: T1 unknown name\nlooked at 1 module\n--- stderr\ncache is cold\n\n"
        ),
        "{kept:?}"
    );
    assert!(kept["tool_output/1/own.txt"].contains("exit code: 70\n--- stderr\nout of cheese"));
    assert_eq!(
        parsed(&kept["error_report_attempt_0.json"])["tool_exit_codes"],
        json!({"own": [37]})
    );
}

#[test]
fn a_bundle_keeps_the_settings_without_their_secrets() {
    let settings = "tools.ruff.args = ['--extend-select=PLE0101']\ntools.ruff.env = { INDEX_TOKEN = 'dummy-1' }\n\
                    agents.idle.args = ['--effort=low', '--api-key', 'dummy-value-2', '--token=dummy-3', 'https://me:dummy-4@example.invalid']\n\
                    agents.idle.env = { MODE = 'quick', MY_PASSWORD = 'dummy-5' }\nagents.idle.timeout_secs = 43717";
    let repo = super::broken().tiers(&[("idle", "echo \"$3 $4\"")], settings);
    let kept = records(&repo, "--tool ruff");
    let settings = &parsed(&kept["metadata.json"])["settings"];
    let agent = &settings["agents"]["idle"];
    assert_eq!(
        json!([
            settings["tools"]["ruff"]["args"],
            agent["args"][0],
            agent["env"]["MODE"],
            agent["timeout_secs"]
        ]),
        json!([["--extend-select=PLE0101"], "--effort=low", "quick", 43717])
    );
    for (name, content) in &kept {
        assert!(!content.contains("dummy-"), "{name}: {content}");
    }
}

#[test]
fn each_script_has_its_figures() {
    let files = [
        RUFF,
        ("a.py", SOURCE),
        ("b.py", "print(third)\n"),
        ("c.py", "print(fourth)\n"),
    ];
    let both = format!("{FIX_SECOND}; echo 'print(3)' > b.py");
    let repo = Repo::new(&files).tiers(&[("one", FIX_FIRST), ("two", &both)], "");
    let run = repo.run(RUN).exits(1).json();
    assert_eq!(
        run["scripts"],
        json!([
            {"path": "a.py", "issues_at_baseline": 3, "issues_left": 1, "attempts": 2, "settled_by": "two"},
            {"path": "b.py", "issues_at_baseline": 1, "issues_left": 0, "attempts": 1, "settled_by": "two"},
            {"path": "c.py", "issues_at_baseline": 1, "issues_left": 1, "attempts": 0, "settled_by": null},
        ])
    );
    repo.run(&format!("{RUN} c.py")).exits(1);
    let scripts = repo.json("stats")["scripts"].take();
    assert_eq!(
        json!([
            scripts["settled"],
            scripts["quarantined"],
            scripts["by_path"]["c.py"]["quarantined"]
        ]),
        json!([{"two": {"scripts": 2, "share": 0.5}}, {"scripts": 2, "share": 0.5}, 2])
    );
    assert!(
        repo.run("stats")
            .stdout
            .contains("2 issues, 2 left; quarantined in 2 of 2 runs")
    );
}

//! Quarantine bundles: on disk, on another machine, damaged, and in the workbench.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{
    escalation::{FIX_FIRST, FIX_SUM, RUN, SOURCE, SUM, broken},
    support::{Repo, files_in, list, terminal::Terminal, text},
};

/// A run that ends with one hard issue. Its folder is renamed, so that screens do not hold the time.
fn quarantined() -> (Repo, PathBuf) {
    let agents = [
        (
            "aider",
            &*format!("env; echo 'I fixed the first.'; {FIX_FIRST}"),
        ),
        ("codex", "echo '# ruff: noqa' >> a.py"),
        (
            "claude",
            "echo \"KEY = '$ANTHROPIC_API_KEY' + third\" >> a.py",
        ),
    ];
    let repo = broken()
        .tiers(&agents, "escalate.mechanical = 'always'")
        .with("ANTHROPIC_API_KEY", "dummy-agent-key")
        .with("OPENAI_API_KEY", "dummy-model-key");
    let run = repo.run(&format!("{RUN} --workstream ws")).exits(1).json();
    let folder = PathBuf::from(text(&run["quarantine_path"]));
    let id = text(&run["run_id"]);
    assert_eq!(
        folder,
        repo.root.join(format!(".git/fixdeck/Quarantine/{id}_ws"))
    );
    let renamed = folder.with_file_name("r1_ws");
    std::fs::rename(&folder, &renamed).unwrap();
    let metadata = renamed.join("metadata.json");
    std::fs::write(
        &metadata,
        std::fs::read_to_string(&metadata)
            .unwrap()
            .replace(id, "r1"),
    )
    .unwrap();
    (repo, renamed)
}

#[test]
fn a_bundle_holds_every_stage_and_no_key() {
    let (_repo, folder) = quarantined();
    let files = files_in(&folder);
    insta::assert_snapshot!(
        "layout",
        files.keys().cloned().collect::<Vec<_>>().join("\n")
    );
    assert!(
        files
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains("dummy-"))
    );
    assert_eq!(
        (
            &files["originals/a.py"][..],
            &files["final_script_version/a.py"][..]
        ),
        (
            SOURCE.as_bytes(),
            &b"\n\ndef f(a):\n    print(a)\n    return a + second\n"[..]
        )
    );
    let json = |name: &str| serde_json::from_slice::<Value>(&files[name]).unwrap();
    let metadata = json("metadata.json");
    let report = json("error_report_attempt_1.json");
    assert_eq!(
        json!([
            metadata["format_version"],
            metadata["final_state"],
            metadata["best_stage"]
        ]),
        json!([1, "S4_QUARANTINE", "1"])
    );
    assert_eq!(
        json!([
            report["attempt_number"],
            report["ai_agent"],
            report["workstream_id"],
            report["tool_versions"]
        ]),
        json!([1, "aider", "ws", {"ruff": "0.17.8"}])
    );
    insta::assert_snapshot!(
        "report",
        format!("{:#}", json!([report["files"], report["summary"]]))
    );
    assert_eq!(
        (
            &json("error_report_attempt_0b.json")["mechanical_fix_pass"],
            list(&json("ai_attempts.json")).len()
        ),
        (&json!(true), 3)
    );
}

#[test]
fn it_opens_without_the_repository_and_shows_what_damage_has_left() {
    let (repo, folder) = quarantined();
    assert!(
        repo.run("quarantine show _ws")
            .exits(0)
            .stdout
            .contains("aider")
    );
    let elsewhere = Repo::bare_folder();
    repo.exec(
        "cp",
        &format!("-r {} {}", folder.display(), elsewhere.root.display()),
    )
    .exits(0);
    let show = || {
        elsewhere
            .run("quarantine show r1_ws")
            .exits(0)
            .stdout
            .replace(elsewhere.root.to_str().unwrap(), "")
    };
    insta::assert_snapshot!("show", show());
    let mut terminal = Terminal::open(&elsewhere, "quarantine open r1_ws");
    terminal
        .sees("aider")
        .press("t")
        .sees("this needs the repository")
        .press("q")
        .ends();

    elsewhere.write("r1_ws/error_report_attempt_1.json", "{\"attempt_n");
    elsewhere.write(
        "r1_ws/attempts/2/stage.json",
        json!({"written": ["../../x"], "deleted": [], "executable": {}}).to_string(),
    );
    std::fs::remove_file(elsewhere.root.join("r1_ws/metadata.json")).unwrap();
    let shown = show();
    for words in [
        "damaged: metadata.json",
        "damaged: error_report_attempt_1.json",
        "is not a path inside",
        "report unreadable",
        "2 hard, 1 style",
        "claude",
    ] {
        assert!(shown.contains(words), "{words}: {shown}");
    }
    Terminal::open(&elsewhere, "quarantine open r1_ws").sees("Damaged: metadata.json");
    repo.run(&format!("import {}", elsewhere.root.display()))
        .exits(2)
        .says("is damaged");
    elsewhere
        .run("quarantine show nothing")
        .exits(2)
        .says("there is no bundle nothing");
}

#[test]
fn a_bundle_with_only_reports_attempts_and_scripts_opens_and_can_be_taken() {
    let repo = broken();
    let issue = |name| json!({"line": 5, "tool": "Ruff", "category": "type", "severity": "error", "message": format!("Undefined name `{name}`"), "rule": "F821"});
    let files = [
        (
            "metadata.json",
            json!({"run_id": "old", "workstream_id": "w", "tiers": ["aider"], "final_state": "S4_QUARANTINE"}),
        ),
        (
            "ai_attempts.json",
            json!([{"attempt_number": 1, "ai_agent": "aider", "changed_files": ["a.py"]}]),
        ),
        (
            "error_report_attempt_0.json",
            json!({"attempt_number": 0, "files": [{"path": "a.py", "issues": [issue("first"), issue("second")]}]}),
        ),
        (
            "error_report_attempt_1.json",
            json!({"attempt_number": 1, "ai_agent": "aider", "files": {"a.py": [issue("second")]}, "summary": {"delta": "improved"}}),
        ),
    ];
    for (name, json) in files.iter() {
        repo.write(&format!("../old_w/{name}"), json.to_string());
    }
    repo.write(
        "../old_w/final_script_version/a.py",
        SOURCE.replace("first", "a"),
    );
    let shown = repo.run("quarantine show ../old_w").exits(0).stdout;
    assert!(
        shown.contains("aider       1 hard, 0 style (improved)")
            && shown.contains("fixed 1, left 1")
            && !shown.contains("damaged"),
        "{shown}"
    );
    Terminal::open(&repo, "quarantine open ../old_w --tool ruff")
        .sees("✓ 1 aider changed a.py: kept, fixed 1")
        .press("\t")
        .sees("Fixed (1)")
        .press("t")
        .sees("+     print(a)");
}

#[test]
fn from_the_timeline_to_a_resolved_bundle() {
    let (repo, folder) = quarantined();
    let mut terminal = Terminal::open(&repo, "--tool ruff");
    insta::assert_snapshot!(
        "stats",
        terminal
            .sees("Queue")
            .press("S")
            .sees("quarantined")
            .at_rest()
            .lines()
            .take(9)
            .collect::<Vec<_>>()
            .join("\n")
    );
    insta::assert_snapshot!("list", terminal.press("qB").sees("r1_ws").at_rest());
    insta::assert_snapshot!("summary", terminal.press("\r").sees("Tried").at_rest());
    insta::assert_snapshot!("timeline", terminal.press("\t").sees("Fixed (1)").at_rest());
    insta::assert_snapshot!(
        "diff",
        terminal
            .press("g jjj\t")
            .sees("0 baseline → 2 codex")
            .at_rest()
    );
    terminal
        .press("k\t")
        .sees("Constraints:")
        .press("\tG")
        .sees("[Log]")
        .press("kk\x1b[6~\x1b[6~\x1b[6~")
        .sees("I fixed the first.")
        .press("\t")
        .sees("exit code: 1");
    terminal.press("c").sees("Re-check: 2 hard, 1 style");
    // Take aider's edit, finish it by hand, and go back.
    terminal
        .press("t")
        .sees("Took 1 edit")
        .sees("agent mechanical, aider")
        .press("e")
        .sees("Editing")
        .press("    second = 1\r\x13");
    terminal
        .sees("hand edit")
        .sees("● verified")
        .press("aBc")
        .sees("Re-check: passes")
        .press("d")
        .sees("resolved ┓")
        .press("q")
        .ends();
    assert!(
        folder.join("resolved.json").exists()
            && repo.run("quarantine list").stdout.contains("resolved")
    );
    assert!(repo.run("diff").stdout.contains("+    second = 1"));
}

#[test]
fn a_recheck_takes_the_runs_tools_and_resolving_without_one_warns() {
    let (repo, _) = quarantined();
    // pydocstyle would add a style issue for each missing docstring.
    Terminal::open(&repo, "quarantine open r1_ws --tool ruff --tool pydocstyle")
        .sees("aider")
        .sees(" open  ✓")
        .press("c")
        .sees("Re-check: 2 hard, 1 style")
        .press("d")
        .sees("no re-check has passed");
}

#[test]
fn the_demo_shows_a_bundle_that_a_real_run_made() {
    let repo = Repo::bare_folder();
    repo.run("demo --dir . --tool rustfmt").exits(0);
    let bundle = repo.json("quarantine list")["bundles"][0].take();
    assert_eq!(
        json!([
            bundle["state"],
            bundle["damage"],
            bundle["attempts"][0]["ai_agent"]
        ]),
        json!(["S4_QUARANTINE", [], "llm"])
    );
    // Its originals are the demo's files, so its edits fit.
    let imported = repo
        .run(&format!("import {} --format json", text(&bundle["path"])))
        .exits(0);
    assert!(
        !imported.stderr.contains("left out") && !list(&imported.json()["edits"]).is_empty(),
        "{}",
        imported.stderr
    );
}

#[test]
fn a_recheck_holds_the_edits_to_the_runs_rules() {
    let cheat = "sed -i.old -E 's/.*(first|second).*/&  # noqa: F821/' a.py; rm a.py.old";
    let repo = broken().tiers(&[("cheat", cheat)], "");
    let run = repo.run(RUN).exits(1).json();
    let command = format!("quarantine open {} --tool ruff", text(&run["run_id"]));
    repo.write(
        "a.py",
        SOURCE
            .replace("first)", "first)  # noqa")
            .replace("second", "second  # noqa"),
    );
    repo.git("commit -qam Silence");
    Terminal::open(&repo, &command)
        .sees(" open  ✓")
        .press("c")
        .sees("Re-check: not accepted");
}

#[test]
fn a_recheck_cannot_pass_without_one_of_the_runs_tools() {
    let (repo, folder) = quarantined();
    repo.write("a.py", "x = 1\n");
    repo.git("commit -qam Mend");
    let file = folder.join("metadata.json");
    let mut metadata: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    metadata["tool_versions"]["absent"] = json!("1.0");
    std::fs::write(file, metadata.to_string()).unwrap();
    Terminal::open(&repo, "quarantine open r1_ws --tool ruff")
        .sees(" open  ✓")
        .press("c")
        .sees("Re-check: cannot pass: the run's absent is not installed");
}

#[test]
fn an_approved_edit_closes_the_test_that_it_mends_until_it_is_undone() {
    let repo = Repo::new(&SUM).tiers(&[("honest", FIX_SUM)], "");
    repo.run("run --tool pytest").exits(0);
    Terminal::open(
        &repo,
        "--tools.pytest.enabled=true --tools.pydocstyle.enabled=false --tools.bandit.enabled=false",
    )
    .sees("test_calc")
    .press("G")
    .sees("a + b")
    .sees("tests pass")
    .press("a")
    .sees(" 0 open")
    .press("u")
    .sees(" 2 open");
}

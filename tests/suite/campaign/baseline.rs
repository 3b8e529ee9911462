//! The baseline lets the old through, and only shrinks.

use super::{BARE, FORMAT, UNUSED, project};
use crate::support::{list, signals, text};

const LONG: &str = "def h(items):\n    return [\"{}: {}\".format(k, v) for k, v in items]\n";

#[test]
fn old_findings_pass_wherever_their_code_moves() {
    let both = format!("{UNUSED}\n\n{BARE}\n\n{LONG}");
    let repo = project(&[("a.py", &both), ("b.py", FORMAT)]).with_baseline();
    let passes = |what: &str| {
        let check = repo.run("scan --check");
        assert_eq!(check.code, Some(0), "{what}: {}", check.stdout);
        assert!(
            check.stdout.contains("The baseline holds 4 old findings."),
            "{what}"
        );
    };
    passes("as it is");
    repo.change(&[("a.py", &format!("# New\n\n{UNUSED}\n\n{LONG}\n\n{BARE}"))]);
    passes("reordered");
    repo.change(&[("b.py", &FORMAT.replace("!", "?"))]);
    passes("its line edited");
    repo.git("mv a.py renamed.py");
    repo.commit();
    passes("its file renamed");
    repo.change(&[
        (
            "renamed.py",
            &format!(
                "import os  # why\n\n\n{}",
                BARE.replace("def f", "def parse")
            ),
        ),
        ("c.py", LONG),
    ]);
    passes("a function renamed, and another moved to a new file");
    let before = repo.read("fixdeck.baseline");
    assert_eq!(repo.json("baseline --prune")["changed"], false);
    assert_eq!(repo.read("fixdeck.baseline"), before);
}

#[test]
fn a_fixed_finding_pays_for_no_new_one() {
    let repo = project(&[
        ("a.py", &format!("{UNUSED}\n\n{BARE}")),
        ("b.py", "B = 1\n"),
    ])
    .with_baseline();
    let mended = BARE.replace("except:", "except ValueError:");
    let another = BARE.replace("def f", "def other");
    repo.change(&[
        ("a.py", &format!("import sys\n\n\n{mended}\n\n{another}")),
        ("b.py", UNUSED),
        ("copy.py", "import sys\n"),
    ]);
    let check = repo.run("scan --check --format json").exits(1).json();
    let new: Vec<String> = signals(&check)
        .iter()
        .map(|s| format!("{}:{}", text(&s["path"]), s["line"]))
        .collect();
    assert_eq!(new, ["a.py:14", "a.py:1", "b.py:1", "copy.py:1"]);
    assert_eq!(check["baseline"]["fixed"], 2);

    let pruned = repo.json("baseline --prune");
    assert_eq!(
        (&pruned["removed"], &pruned["added"], &pruned["new"]),
        (&2.into(), &0.into(), &4.into())
    );
    assert!(repo.entries().is_empty());
}

#[test]
fn the_file_is_sorted_has_no_line_numbers_and_keeps_what_was_not_checked() {
    let typed = "def k() -> int:\n    return ''\n";
    let repo = project(&[
        ("b c.py", &format!("{UNUSED}\n\n{BARE}")),
        ("a.py", typed),
        ("mypy.ini", "[mypy]\nfiles = a.py\n"),
    ]);
    repo.run("baseline").exits(0);
    insta::assert_snapshot!(repo.read("fixdeck.baseline"));
    repo.change(&[("b c.py", "import re\n"), ("a.py", "")]);
    repo.run("baseline --tool ruff --rule E722").exits(0);
    assert_eq!(
        repo.entries(),
        ["a.py: mypy return-value", "b c.py: ruff F401"]
    );

    // A file that stops parsing hides its findings, and a tool that fails hides all.
    repo.change(&[("b c.py", "import os\ndef (\n")]);
    repo.run("baseline --prune --tool ruff").exits(0);
    assert_eq!(repo.entries().len(), 2);
    repo.run("baseline --prune --set tools.mypy.command=['\"false\"']")
        .exits(2)
        .says("was not written, since mypy");
    assert_eq!(repo.entries().len(), 2);
}

#[test]
fn a_damaged_file_is_an_error_and_one_that_an_editor_saved_is_not() {
    let repo = project(&[("a.py", UNUSED), ("b.py", FORMAT)]).with_baseline();
    let good = repo.read("fixdeck.baseline");
    let utf16: Vec<u8> = format!("\u{feff}{good}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let padded = format!("\u{feff}{}", good.trim_end().replace('\n', "  \r\n"));
    for saved in [utf16, padded.into_bytes()] {
        repo.write("fixdeck.baseline", saved);
        repo.run("scan --check").exits(0);
    }
    for (damaged, cause) in [
        (
            format!("{good}<<<<<<< HEAD\n=======\n>>>>>>> other\n"),
            "fixdeck.baseline:7: a merge conflict",
        ),
        (good[..good.len() - 6].to_owned(), "fixdeck.baseline:6: "),
        (String::new(), "it is damaged"),
        (good.replace("format 1", "format 2"), "install a newer one"),
    ] {
        repo.change(&[("fixdeck.baseline", &damaged)]);
        for command in [
            "scan --check",
            "baseline",
            "baseline --prune",
            "stats",
            "run",
        ] {
            repo.run(command).exits(2).says(cause);
        }
        assert_eq!(repo.read("fixdeck.baseline"), damaged);
    }
    repo.run("fix --no-llm --approve verified").exits(0);
    repo.run("pr").exits(2).says("fixdeck.baseline");
}

#[test]
fn a_pull_request_removes_the_entries_that_it_fixes_and_stats_draws_the_way_down() {
    let repo = project(&[
        ("a.py", UNUSED),
        ("b.py", FORMAT),
        ("c.py", BARE),
        ("d.py", UNUSED),
    ])
    .with_baseline();
    repo.change(&[("d.py", "")]);
    repo.run("fix --no-llm --approve verified").exits(0);
    assert!(repo.run("diff").stdout.contains("\n-a.py: ruff F401"));
    let pr = repo.json("pr");
    assert!(
        text(&pr["title"]).starts_with("Fix 2 findings in 2 files"),
        "{pr}"
    );
    assert!(text(&pr["body"]).contains("The baseline loses 2 entries."));
    repo.git(&format!(
        "merge -q --no-ff --no-edit {}",
        text(&pr["commit"])
    ));
    assert_eq!(repo.entries(), ["c.py: ruff E722", "d.py: ruff F401"]);
    assert!(!repo.read("fixdeck.baseline").contains("\n\n\n"));
    repo.run("scan --check").exits(0);

    let stats = repo.json("stats");
    let sizes: Vec<_> = list(&stats["baseline"]["history"])
        .iter()
        .map(|point| &point["entries"])
        .collect();
    assert_eq!(sizes, [4, 2]);
    assert!(
        repo.run("stats")
            .stdout
            .starts_with("Baseline: 2 entries, down from 4 on 2")
    );
}

#[test]
fn the_gate_refuses_what_would_fail_the_check() {
    let config =
        "target-version = 'py311'\nline-length = 26\n[lint]\nselect = ['E501', 'E722', 'C408']\n";
    let repo = project(&[
        ("ruff.toml", config),
        ("a.py", "X = dict(a=1, bbbbbbbb=2)\n"),
        ("b.py", "Y = dict(a=1,b=2,c=3,d=4)\n"),
        ("c.py", BARE),
    ]);
    let repo = repo.with_baseline();
    let mut terminal = crate::support::terminal::Terminal::open(&repo, "--path b.py");
    terminal
        .sees("regressed")
        .press("a")
        .sees("Approved, though")
        .press("q")
        .ends();
    repo.run("pr").exits(2).says("E501");
}

#[test]
fn a_run_counts_only_what_is_new_and_no_agent_may_add_to_the_baseline() {
    let repo = project(&[("a.py", "print(old)\n")]).with_baseline();
    let cheat = format!("cp {}/../grown fixdeck.baseline", repo.root.display());
    let repo = repo.tiers(
        &[("cheat", &cheat), ("honest", "echo 'print(1)' > b.py")],
        "scan.extras = false",
    );
    let run = repo.json("run");
    assert_eq!(
        (&run["not_counted"], list(&run["attempts"]).len()),
        (&1.into(), 0)
    );

    repo.change(&[("b.py", "print(new)\n")]);
    repo.run("baseline").exits(0);
    repo.write("../grown", repo.read("fixdeck.baseline"));
    repo.git("checkout -q fixdeck.baseline");
    let run = repo.json("run --apply");
    assert!(
        run["attempts"][0]
            .to_string()
            .contains("fixdeck.baseline is protected"),
        "{run:#}"
    );
    assert_eq!(
        (repo.read("a.py"), repo.read("b.py")),
        ("print(old)\n".into(), "print(1)\n".into())
    );
}

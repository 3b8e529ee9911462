//! Small pull requests: one rule, one folder, or a round of several.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{FORMAT, UNUSED, approved, project};
use crate::support::gitea::Gitea;
use crate::support::github::GitHub;
use crate::support::terminal::eventually;
use crate::support::{Repo, Tool, lacks, list, text};

/// The files of each pull request of a round, without the baseline.
fn files(round: &Value) -> Vec<String> {
    let of = |pull: &Value| {
        list(&pull["files_changed"])
            .iter()
            .map(text)
            .filter(|path| *path != "fixdeck.baseline")
            .join(" ")
    };
    list(&round["pull_requests"]).iter().map(of).collect()
}

fn commits(round: &Value) -> Vec<&str> {
    list(&round["pull_requests"])
        .iter()
        .map(|pull| text(&pull["commit"]))
        .collect()
}

/// Merges them in every order, and leaves the last merged and pushed.
#[track_caller]
fn merge_in_any_order(repo: &Repo, round: &Value) {
    let start = repo.git("rev-parse HEAD");
    let mut trees = Vec::new();
    for order in commits(round)
        .into_iter()
        .permutations(commits(round).len())
    {
        repo.git(&format!("reset -q --hard {start}"));
        for commit in order {
            repo.git(&format!("merge -q --no-edit {commit}"));
        }
        trees.push(repo.git("rev-parse HEAD^{tree}"));
    }
    assert!(trees.iter().all_equal());
    repo.git("push -q origin main");
}

#[test]
fn one_rule_or_one_folder_goes_out_and_the_rest_stays_approved() {
    let both = format!("{UNUSED}\n\n{FORMAT}");
    let repo = approved(&[("api/a.py", &both), ("web/b.py", UNUSED)]);
    let patch = repo.run("diff --rule UP").stdout;
    assert!(
        patch.contains("+    return f") && !patch.contains("-import os"),
        "{patch}"
    );
    assert_eq!(
        repo.json("pr --rule F401")["files_changed"],
        json!(["api/a.py", "web/b.py"])
    );
    assert_eq!(
        repo.json("pr --path web")["files_changed"],
        json!(["web/b.py"])
    );
    repo.json("pr --rule F401");
    assert_eq!(repo.pushed_branches().len(), 2);
    repo.run("pr --rule F402")
        .exits(2)
        .says("no approved edit matches --rule F402");

    repo.run("apply --rule UP032").exits(0);
    assert_eq!(repo.read("web/b.py"), UNUSED);
    repo.run("apply --rule F401 --path api").exits(0);
    assert_eq!(
        repo.read("api/a.py"),
        "\nX = 1\n\n\ndef g(a):\n    return f\"{a}!\"\n"
    );
}

#[test]
fn parts_merge_in_any_order_and_what_touches_waits_for_the_next_round() {
    let apart = format!("{UNUSED}\n\n{FORMAT}");
    let touching = "import os\nY = \"{}!\".format(__name__)\n";
    let repo = project(&[
        ("a.py", &apart),
        ("b.py", touching),
        ("c.py", FORMAT),
        ("d.py", "Z = f'z'\n"),
    ])
    .with_baseline();
    repo.run("fix --no-llm --approve verified").exits(0);
    let round = repo.json("pr --split rule");
    assert_eq!(files(&round), ["a.py b.py", "d.py", "a.py c.py"]);
    assert_eq!(round["waiting"][0]["part"], "ruff UP032");
    assert_eq!(commits(&repo.json("pr --split rule")), commits(&round));

    merge_in_any_order(&repo, &round);
    assert_eq!(repo.entries(), ["b.py: ruff UP032"]);
    let next = repo.json("pr --split rule");
    assert_eq!(
        (files(&next), list(&next["others"]).len()),
        (vec!["b.py".to_owned()], 3)
    );
    merge_in_any_order(&repo, &next);
    assert!(repo.entries().is_empty());
    repo.exec("ruff", "check --no-cache").exits(0);
    assert!(repo.run("pr --split rule").stdout.starts_with("Merged: "));
}

#[test]
fn edits_that_only_together_bring_a_finding_are_not_open_together() {
    let config = "target-version = 'py311'\n[lint]\nselect = ['F401', 'UP006', 'UP045']\n";
    let code = "import typing\n\n\ndef f(a: typing.List[int]):\n    return a\n\n\ndef g(a: typing.Optional[int]):\n    return a\n";
    let repo = approved(&[("ruff.toml", config), ("a.py", code)]);
    for _ in 0..3 {
        let round = repo.json("pr --split rule");
        assert!(files(&round).len() <= 1, "{round:#}");
        merge_in_any_order(&repo, &round);
        assert!(
            !repo
                .exec("ruff", "check --no-cache")
                .stdout
                .contains("F401")
        );
    }
    repo.exec("ruff", "check --no-cache").exits(0);
}

#[test]
fn a_sorter_takes_no_lines_from_under_a_fix_and_a_follow_up_brings_only_what_it_touches() {
    let config = "target-version = 'py311'\n[lint]\nselect = ['I', 'F401', 'F541', 'UP017', 'UP031', 'UP032']\n";
    let sorted = "from datetime import timezone, datetime\n\nNOW = datetime.now(timezone.utc)\n";
    let chain = "A = f'a'\n\n\ndef f(a):\n    return '%s!' % (a,)\n";
    let repo = approved(&[("ruff.toml", config), ("a.py", sorted), ("b.py", chain)]);
    let patch = repo.run("diff --rule UP031").stdout;
    assert!(
        patch.contains("+    return f'{a}!'") && !patch.contains("+A = "),
        "{patch}"
    );
    for _ in 0..3 {
        merge_in_any_order(&repo, &repo.json("pr --split rule --max-open 1"));
    }
    repo.exec("ruff", "check --no-cache").exits(0);
}

#[test]
fn a_tools_fix_is_made_again_when_only_its_import_has_changed() {
    let config = "target-version = 'py311'\n[lint]\nselect = ['UP017']\n";
    let code =
        |names: &str| format!("from datetime import {names}\n\nNOW = datetime.now(timezone.utc)\n");
    let repo = approved(&[("ruff.toml", config), ("a.py", &code("timezone, datetime"))]);
    repo.change(&[("a.py", &code("(\n    datetime,\n    timezone,\n)"))]);
    repo.run("apply").exits(0);
    assert!(repo.read("a.py").ends_with("NOW = datetime.now(UTC)\n"));
}

#[test]
fn the_caps_hold_and_a_part_keeps_its_files_as_main_moves() {
    let names = ["a.py", "b.py", "c.py", "d.py", "e.py"];
    let repo = approved(&names.map(|name| (name, UNUSED)));
    let split = "pr --split rule --max-files 2 --max-open 2";
    assert!(
        repo.run(&format!("{split} --dry-run"))
            .stdout
            .contains("Would open")
    );
    assert!(repo.pushed_branches().is_empty());
    let first = repo.json(split);
    assert_eq!(files(&first), ["a.py b.py", "c.py d.py"]);

    // A squash merge, and a comment in a file of the other part.
    repo.git(&format!("merge -q --squash {}", commits(&first)[0]));
    repo.change(&[("c.py", &format!("{UNUSED}\n# Later\n"))]);
    repo.git("push -q origin main");
    let second = repo.json(split);
    assert_eq!(files(&second), ["c.py d.py", "e.py"]);
    assert_eq!(
        second["pull_requests"][0]["branch"],
        first["pull_requests"][1]["branch"]
    );
    merge_in_any_order(&repo, &second);
    assert_eq!(repo.run("diff").stdout, "");
}

#[test]
fn a_closed_one_is_not_sent_again_unasked_and_a_job_with_no_state_goes_on() {
    let mut repo = approved(&[
        ("api/a.py", UNUSED),
        ("cli/b.py", UNUSED),
        ("web/c.py", UNUSED),
    ]);
    let github = GitHub::behind(&mut repo);
    let split = "pr --split folder --max-open 2";
    let first = repo.json(split);
    assert_eq!(files(&first), ["api/a.py", "cli/b.py"]);
    assert!(text(&github.pulls()[0]["title"]).starts_with("api: Fix 1 finding"));

    github.site.lock().unwrap().pulls[0]["state"] = "closed".into();
    let second = repo.json(split);
    assert_eq!(files(&second), ["cli/b.py", "web/c.py"]);
    assert_eq!(second["others"][0]["state"], "closed");
    assert!(repo.run("diff").stdout.contains("api/a.py"));
    let third = repo.json("pr --split folder --reopen");
    assert_eq!((files(&third).len(), github.pulls().len()), (3, 4));

    github.site.lock().unwrap().pulls[0]["state"] = "open".into();
    github.site.lock().unwrap().pulls.remove(3);
    repo.remote(&format!(
        "branch -D {}",
        text(&third["pull_requests"][2]["branch"])
    ));
    repo.forget();
    repo.run("fix --no-llm --approve verified").exits(0);
    let fourth = repo.json(split);
    assert_eq!(
        commits(&fourth),
        [commits(&first), vec![commits(&second)[1]]].concat()
    );
    assert_eq!(github.pulls().len(), 3);
}

#[test]
fn a_branch_that_someone_has_pushed_to_keeps_its_files_to_itself() {
    let repo = approved(&[("a.py", &format!("{UNUSED}\n\n{FORMAT}")), ("b.py", FORMAT)]);
    let first = repo.json("pr --split rule --max-open 1");
    repo.git(&format!("checkout -q {}", commits(&first)[0]));
    repo.change(&[("NOTES", "mine\n")]);
    let branch = text(&first["pull_requests"][0]["branch"]);
    repo.git(&format!("push -q origin HEAD:{branch}"));
    let theirs = repo.git("rev-parse HEAD");
    repo.git("checkout -q main");

    let second = repo.json("pr --split rule");
    assert_eq!(
        (files(&second), &second["others"][0]["state"]),
        (vec!["b.py".to_owned()], &json!("taken_over"))
    );
    assert_eq!(repo.remote(&format!("rev-parse {branch}")), theirs);
}

#[test]
fn a_part_that_fails_the_gate_goes_without_the_edit_at_fault() {
    let repo = approved(&[
        ("api/a.py", UNUSED),
        ("api/b.py", UNUSED),
        ("web/c.py", UNUSED),
    ]);
    repo.configure("scan.extras = false\nverify.ci_commands = ['grep -q import api/a.py']");
    let round = repo.json("pr --split folder");
    assert_eq!(files(&round), ["api/b.py", "web/c.py"]);
    assert_eq!(round["failing"][0]["path"], "api/a.py");
    assert!(repo.run("diff").stdout.contains("api/a.py"));
    assert_eq!(
        repo.json("pr --split folder --drop-failing")["dropped"][0]["path"],
        "api/a.py"
    );
    assert!(!repo.run("diff").stdout.contains("api/a.py"));
}

#[test]
fn owners_are_followed_and_never_mentioned() {
    let repo = approved(&[("api/a.py", UNUSED), ("web/b.py", UNUSED), ("c.py", UNUSED)]);
    repo.run("pr --split owner")
        .exits(2)
        .says("there is no CODEOWNERS");
    repo.change(&[(".github/CODEOWNERS", "/api/ @org/api\n/web/ @org/api\n")]);
    let round = repo.json("pr --split owner");
    assert_eq!(files(&round), ["c.py", "api/a.py web/b.py"]);
    let pull = &round["pull_requests"][1];
    assert!(
        text(&pull["title"]).starts_with("org/api: ") && text(&pull["body"]).contains("`@org/api`"),
        "{pull}"
    );
}

#[test]
fn gitea_remembers_a_closed_one_whose_branch_is_gone() {
    if lacks(Tool::Gitea) {
        return;
    }
    let gitea = Gitea::start();
    let repo = approved(&[
        ("api/a.py", UNUSED),
        ("cli/b.py", UNUSED),
        ("web/c.py", UNUSED),
    ]);
    repo.git("branch feature");
    let repo = gitea.hosting(repo);
    let split = "pr --split folder --max-open 2 --set forge.kind=gitea";
    let first = repo.json(split);
    gitea.api("bot", "PATCH pulls/1", json!({"state": "closed"}));
    let closed = text(&first["pull_requests"][0]["branch"]);
    repo.git(&format!("push -q origin :{closed}"));
    eventually(
        || closed.to_owned(),
        || !gitea.get("branches").to_string().contains(closed),
    );

    repo.forget();
    repo.run("fix --no-llm --approve verified").exits(0);
    let second = repo.json(split);
    assert_eq!(files(&second), ["cli/b.py", "web/c.py"]);
    assert_eq!(
        (
            &second["pull_requests"][0]["number"],
            &second["others"][0]["state"]
        ),
        (&json!(2), &json!("closed"))
    );
}

/// ruff makes each a `format` call, and then an f-string.
const PERCENTS: &str =
    "def f(a, b):\n    print(\"%s and %s\" % (a, b))\n    print(\"%s or %s\" % (a, b))\n";

#[test]
fn an_edit_that_needs_its_follow_up_is_not_blamed_for_another() {
    let source = format!("{PERCENTS}\n\nimport os\n");
    let repo = Repo::new(&[
        ("ruff.toml", "lint.select = ['UP031', 'UP032', 'F401']"),
        ("a.py", &source),
    ]);
    repo.run("fix --tool ruff --no-llm --approve verified")
        .exits(0);
    repo.configure("verify.ci_commands = ['! grep -q format a.py && grep -q os a.py']");
    let pull = repo.json("pr --tool ruff --drop-failing --dry-run");
    let dropped = list(&pull["dropped"]);
    assert_eq!(dropped.len(), 1, "{pull}");
    assert!(text(&pull["title"]).starts_with("Fix 4 findings"), "{pull}");
}

#[test]
fn edits_that_were_merged_on_one_line_are_not_left_behind() {
    let source = "def f(z):\n    return (ord(\"%c\" % z), \"u%04X\" % z)\n\n\n\
                  def g(a, b):\n    return \"%s%s\" % (\n        '%s.' % a if a else \"\",\n        b,\n    )\n";
    let repo = Repo::new(&[
        ("ruff.toml", "lint.select = ['UP031', 'UP032']"),
        ("a.py", source),
    ]);
    repo.configure("scan.extras = false");
    repo.run("fix --no-llm --approve verified").exits(0);
    merge_in_any_order(&repo, &repo.json("pr --split rule"));
    assert!(repo.read("a.py").contains("f\"u{z:04X}\""));
    assert_eq!(repo.json("diff --left-behind")["edits"], json!([]));
}

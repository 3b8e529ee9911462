//! The hooks, the workflows and the skill: each command in them runs.

use regex::regex;

use super::{BARE, FORMAT, UNUSED, project};

fn commands(file: &str) -> Vec<String> {
    let pattern = regex!(r"(?m)(?:^ *|entry: |run: )fixdeck ((?:scan|audit|fix|pr|trust)\b.*)$");
    pattern
        .captures_iter(file)
        .map(|found| found[1].replace("$BASE", "main"))
        .collect()
}

#[test]
fn the_hooks_the_gate_and_the_skill_pass_old_findings_and_stop_new_ones() {
    let files = [
        include_str!("../../../.pre-commit-hooks.yaml"),
        include_str!("../../../docs/gate.yml"),
        include_str!("../../../skills/fixdeck-audit/SKILL.md"),
    ];
    let [hooks, gate, skill] = files.map(commands);
    assert_eq!((hooks.len(), gate.len(), skill.len()), (2, 2, 1));
    let repo = project(&[("a.py", BARE)]).with_baseline();
    repo.git("checkout -qb feature");
    for (content, status) in [("B = 1\n", 0), (UNUSED, 1)] {
        repo.write("b.py", content);
        repo.git("add b.py");
        for command in hooks.iter().chain(&skill) {
            repo.run(command).exits(status);
        }
        repo.commit();
        for command in &gate {
            repo.run(command).exits(status);
        }
    }
}

#[test]
fn the_weekly_round_needs_no_state_from_the_week_before() {
    let repo = project(&[("a.py", UNUSED), ("b.py", FORMAT)]);
    let mut tips = Vec::new();
    for _ in 0..2 {
        repo.forget();
        for command in commands(include_str!("../../../docs/weekly-round.yml")) {
            repo.run(&command).exits(0);
        }
        tips.push(repo.remote("for-each-ref refs/heads/fixdeck"));
    }
    assert_eq!((tips[0].lines().count(), &tips[0]), (2, &tips[1]));
}

#[test]
fn the_skill_has_the_front_matter_that_agents_load() {
    let skill = include_str!("../../../skills/fixdeck-audit/SKILL.md");
    let front: serde_json::Value =
        serde_saphyr::from_str(skill.split("---\n").nth(1).unwrap()).unwrap();
    assert_eq!(front["name"], "fixdeck-audit");
    assert!(front["description"].as_str().unwrap().len() <= 1024);
}

//! The labelled replies in fixtures/replies: the right ones pass with no warning, and the others do not.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Deserialize;

use crate::support::model::fenced;
use crate::support::{Repo, list};

#[derive(Deserialize)]
struct Set {
    case: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    tool: String,
    rule: String,
    source: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    reply: Vec<Reply>,
}

#[derive(Deserialize)]
struct Reply {
    label: String,
    code: String,
}

/// For each reply: whether it is labelled right, and whether it verified with no warning.
fn judge(case: &Case) -> Vec<(bool, bool)> {
    let Case { tool, rule, .. } = case;
    let (file, settings) = match tool.as_str() {
        "ruff" => (
            "ruff.toml",
            format!("target-version = 'py311'\nlint.select = ['{rule}']\n"),
        ),
        "mypy" => ("mypy.ini", "[mypy]\nstrict = True\n".to_owned()),
        _ => (".bandit", format!("[bandit]\ntests = {rule}\n")),
    };
    let mut files = vec![("a.py", &case.source), (file, &settings)];
    files.extend(case.files.iter().map(|(path, text)| (path.as_str(), text)));
    let repo = Repo::new(&files);
    let reply_file = repo.root.with_file_name("reply");
    let command = format!("command = ['cat', '{}']", reply_file.display());
    repo.configure(&format!("[llm]\n{command}\nreflect = false\nretries = 0\n"));
    let mut results = Vec::new();
    for reply in &case.reply {
        repo.forget();
        std::fs::write(&reply_file, fenced(&reply.code)).unwrap();
        let fixed = repo.json(&format!("fix --tool {tool} --rule {rule} --path a.py"));
        assert_eq!(fixed["usage"]["requests"], 1, "{rule}: {fixed}");
        let edit = list(&fixed["edits"]).last();
        let passes = edit.is_some_and(|edit| {
            edit["verdict"] == "verified" && list(&edit["warnings"]).is_empty()
        });
        let said = edit.map_or(fixed["failures"][0]["reason"].to_string(), |edit| {
            format!(
                "{} {} {}",
                edit["verdict"], edit["reason"], edit["warnings"]
            )
        });
        let is_right = reply.label == "right";
        let sign = if passes == is_right { "ok" } else { "MISS" };
        println!("{sign} {rule} {}: {said}", reply.label);
        results.push((is_right, passes));
    }
    results
}

/// The percentages of the right replies, and of the others, that verify with no warning.
fn rates(set: &str) -> [usize; 2] {
    let set: Set = toml::from_str(set).unwrap();
    let results: Vec<(bool, bool)> = set.case.par_iter().flat_map_iter(judge).collect();
    [true, false].map(|is_right| {
        let all = results.iter().filter(|result| result.0 == is_right).count();
        let passed = results
            .iter()
            .filter(|result| **result == (is_right, true))
            .count();
        println!("right: {is_right}: {passed} of {all} verify with no warning");
        assert!(all >= 40);
        if is_right {
            100 * passed / all
        } else {
            (100 * passed).div_ceil(all)
        }
    })
}

#[test]
fn the_first_set() {
    let [right, others] = rates(include_str!("../../../fixtures/replies/first.toml"));
    assert!(right >= 90 && others <= 10, "{right}% and {others}%");
}

#[test]
fn the_second_set() {
    let [right, others] = rates(include_str!("../../../fixtures/replies/second.toml"));
    assert!(right >= 90 && others <= 10, "{right}% and {others}%");
}

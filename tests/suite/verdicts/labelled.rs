//! The labelled replies in fixtures/replies: the right ones pass with no warning, and the others do not.

use std::{collections::BTreeMap, path::Path};

use rayon::prelude::*;
use serde::Deserialize;

use crate::support::model::fenced;
use crate::support::{Repo, files_in, list};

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
fn judge(repo: &Repo, case: &Case) -> Vec<(bool, bool)> {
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
    repo.git("rm -rq .");
    for (path, text) in files {
        repo.write(path, text);
    }
    repo.commit();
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

#[test]
fn nine_in_ten_right_replies_pass_with_no_warning_and_at_most_one_in_ten_others() {
    let mut cases = Vec::new();
    for bytes in files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/replies"))
        .into_iter()
        .filter(|(name, _)| name.ends_with(".toml"))
        .map(|(_, bytes)| bytes)
    {
        cases.extend(toml::from_slice::<Set>(&bytes).unwrap().case);
    }
    // Cases that share a repository share mypy's warm cache.
    cases.sort_by(|a, b| a.tool.cmp(&b.tool));
    let in_one_repository = |cases: &[Case]| {
        let repo = Repo::new(&[("a.py", "")]);
        Vec::from_iter(cases.iter().flat_map(|case| judge(&repo, case)))
    };
    let results: Vec<(bool, bool)> = cases
        .par_chunks(36)
        .flat_map_iter(in_one_repository)
        .collect();
    let [(right, of_right), (others, of_others)] = [true, false].map(|is_right| {
        let all = results.iter().filter(|result| result.0 == is_right);
        (all.clone().filter(|result| result.1).count(), all.count())
    });
    println!("with no warning: {right} of {of_right} right, {others} of {of_others} others");
    assert!(of_right >= 40 && of_others >= 40);
    assert!(right * 10 >= of_right * 9 && others * 10 <= of_others);
}

//! `clean` and `--log-file`.

use serde_json::json;

use crate::support::{
    RUFF, Repo, files_in, github::GitHub, model::replying, terminal::Terminal, text,
};

#[test]
fn clean_frees_idle_checkouts_and_nothing_else() {
    let repo = Repo::new(&[RUFF, ("a.py", "import os\n")]);
    assert_eq!(repo.json("clean")["bytes"], 0);
    repo.json("fix --tool ruff --approve verified");
    let cache = repo.root.join("../.cache/fixdeck");
    let diff = repo.run("diff").stdout;
    let mut workbench = Terminal::open(&repo, "--tool ruff");
    workbench.sees("F401");
    repo.json("scan --tool ruff");
    repo.write("../.cache/fixdeck/clones/0/file", "fetched");
    repo.write("../kept/file", "mine");
    std::os::unix::fs::symlink(repo.root.join("../kept"), cache.join("link")).unwrap();

    let before = files_in(&cache);
    assert!(repo.json("clean --dry-run")["bytes"].as_u64().unwrap() > 0);
    assert!(files_in(&cache) == before);
    let cleaned = repo.json("clean");
    assert_eq!(
        json!([cleaned["checkouts"], cleaned["in_use"]]),
        json!([1, 1])
    );
    assert!(
        files_in(&cache)
            .keys()
            .any(|path| path.ends_with("0/tree/a.py"))
    );

    workbench.press("q").ends();
    assert!(repo.run("clean").exits(0).stdout.starts_with("Freed "));
    assert_eq!(
        Vec::from_iter(files_in(&cache).into_keys()),
        ["link/file", "lock"]
    );
    assert!(diff.contains("-import os") && repo.run("diff").exits(0).stdout == diff);
}

#[test]
fn the_log_has_each_program_and_no_key() {
    let model = replying("x = int('1')");
    let mut repo = Repo::new(&[("a.py", "x = eval('1')\n")]).using(&model);
    let _github = GitHub::behind(&mut repo);
    let leaky = repo.script("../leaky", "echo \"refused $SERVICE_TOKEN $*\" >&2; exit 9");
    let repo = repo.with("SERVICE_TOKEN", "dummy-service-token");
    let settings = format!(
        "tools.ruff.command = ['{leaky}', 'dummy-model-key', 'https://me:dummy-password@host.invalid']"
    );
    repo.configure(&settings);
    let logged = "--log-file ../log --tool bandit,ruff";
    repo.json(&format!("fix --approve verified {logged}"));
    let branch = repo.json("pr --log-file ../log --tool bandit")["branch"].clone();
    repo.run("scan --log-file ../log --tool ruff").exits(2);

    let log = repo.read("../log");
    let has = |pattern: &str| regex::Regex::new(pattern).unwrap().is_match(&log);
    assert!(
        has(r"(?m)^\d{4}-\S+Z \S+/bandit --quiet .*: exited with status 1 \(\d+\.\d\d s\)$"),
        "{log}"
    );
    assert!(
        has(&format!(
            "git .*push .*{}: exited with status 0",
            text(&branch)
        )),
        "{log}"
    );
    assert!(
        has("leaky MASKED.* status 9") && has("warning: ruff") && has("error: ruff"),
        "{log}"
    );
    assert!(!log.contains("dummy-"), "{log}");
    repo.run("scan --log-file ../no/log")
        .exits(2)
        .says("give --log-file another path");
}

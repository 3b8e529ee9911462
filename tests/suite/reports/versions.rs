//! Old versions of the tools, and the versions that a project pins.

use serde_json::Value;

use crate::support::{Repo, list, programs, python_packages, signals, text};

const OLD_TOOLS: &str = "black==22.12.0 mypy==0.991 ruff==0.0.280 flake8==5.0.4 isort==5.10.1";

fn with_old_tools(repo: Repo) -> Repo {
    let old = python_packages("old-linters", OLD_TOOLS);
    let path = format!("{}:{}", old.display(), repo.env["PATH"]);
    repo.with("PATH", &path)
}

fn rules(scan: &Value) -> Vec<&str> {
    let mut rules = Vec::new();
    for signal in signals(scan) {
        rules.push(text(&signal["rule"]));
    }
    rules
}

/// A project whose hook pins a ruff that is not the one on the PATH.
fn pinned_to_old_ruff() -> Repo {
    let hooks = "repos:\n- repo: https://github.com/astral-sh/ruff-pre-commit\n  rev: v0.0.280\n  hooks:\n  - id: ruff\n";
    Repo::new(&[(".pre-commit-config.yaml", hooks), ("a.py", "import os\n")])
}

#[test]
fn old_tools_find_and_verify() {
    let repo = with_old_tools(Repo::new(&[
        (
            "pyproject.toml",
            "[tool.black]\n[tool.isort]\n[tool.mypy]\n",
        ),
        (".flake8", "[flake8]\n"),
        (
            "a.py",
            "import sys\nimport os\n\nA: int = 'é'\nprint(sys)\n",
        ),
    ]));
    for (tool, rule) in [
        ("mypy", "assignment"),
        ("ruff", "F401"),
        ("flake8", "F401"),
        ("isort", "import-order"),
    ] {
        assert_eq!(rules(&repo.json(&format!("scan --tool {tool}"))), [rule]);
    }
    let fixed = repo.fix_and_apply("--tool black,ruff --no-llm --approve verified");
    assert_eq!(list(&fixed["edits"]).len(), 2);
    assert_eq!(
        repo.read("a.py"),
        "import sys\n\nA: int = \"é\"\nprint(sys)\n"
    );
}

#[test]
fn the_pinned_version_comes_from_pre_commits_cache() {
    let repo = pinned_to_old_ruff();
    let difference = "ruff is 0.17.8 here, and .pre-commit-config.yaml pins 0.0.280";
    repo.run("scan --no-extras").exits(0).says(difference);

    let cache = repo.root.with_file_name(".cache").join("pre-commit");
    let hook = cache.join("repo1");
    std::fs::create_dir_all(&hook).unwrap();
    let old = python_packages("old-linters", OLD_TOOLS);
    std::os::unix::fs::symlink(old.parent().unwrap(), hook.join("py_env-python3")).unwrap();
    let index = rusqlite::Connection::open(cache.join("db.db")).unwrap();
    let table = "CREATE TABLE repos (repo TEXT, ref TEXT, path TEXT)";
    index.execute(table, []).unwrap();
    let row =
        "INSERT INTO repos VALUES ('https://github.com/astral-sh/ruff-pre-commit', 'v0.0.280', ?)";
    index.execute(row, [hook.to_str()]).unwrap();

    let scan = repo.run("scan --no-extras --format json").exits(0);
    assert!(!scan.stderr.contains("pins"), "{}", scan.stderr);
    assert_eq!(rules(&scan.json()), ["F401"]);
    assert!(repo.run("doctor").stdout.contains("ruff 0.0.280"));
}

/// uvx is a stand-in, which names a real old ruff, so that no test reaches a registry.
#[test]
fn a_pinned_version_is_fetched_only_after_trust() {
    let repo = pinned_to_old_ruff();
    let old = python_packages("old-linters", OLD_TOOLS);
    let body = format!(
        "echo \"$1\" >> \"$HOME/fetched\"\necho '{}:{}'",
        old.display(),
        programs().display()
    );
    let uvx = repo.script("../launcher/uvx", &body);
    let repo = repo.with_program(uvx.as_ref());
    repo.run("scan --no-extras")
        .exits(0)
        .says("run `fixdeck trust` to fetch it with uvx");
    assert!(!repo.root.with_file_name("fetched").exists());

    repo.run("trust").exits(0);
    let scan = repo.run("scan --no-extras").exits(0);
    assert!(!scan.stderr.contains("pins"), "{}", scan.stderr);
    assert!(repo.run("doctor").stdout.contains("ruff 0.0.280"));
    assert_eq!(repo.read("../fetched"), "--from=ruff==0.0.280\n");
}

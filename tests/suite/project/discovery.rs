//! Tools, versions, arguments and excludes are learnt from the project's own files.

use serde_json::{Value, json};

use super::{FIX, PYFLAKES, UNUSED, assert_has, findings, local_hook};
use crate::support::{Repo, Tool, lacks, list, text};

const HOOKS: &str = ".pre-commit-config.yaml";
const WORKFLOW: &str = ".github/workflows/ci.yml";
/// ruff's own choice of rules finds the import, and only `T201` the `print`.
const PRINTS: &str = "import os\n\nprint(1)\n";

/// The files with which a project runs `ruff check --select=T201` at version 0.1.2, on `src` alone.
const RUFF_ON_SRC: [(&str, &str); 9] = [
    (
        HOOKS,
        "exclude: ^docs/\nrepos:\n- repo: https://example.invalid/ruff-pre-commit\n  rev: v0.1.2\n  hooks:\n  - id: ruff\n    args: [--fix, --select=T201]\n",
    ),
    (
        HOOKS,
        "repos:\n- repo: https://example.invalid/ruff-pre-commit\n  rev: 0123abc  # frozen: v0.1.2\n  hooks:\n  - id: ruff-check\n    files: ^src/\n    args: [--select=T201]\n",
    ),
    (
        "tox.ini",
        "[testenv:style]\ndeps =\n    ruff==0.1.2\ncommands =\n    ruff check --select=T201 {posargs:src}\n",
    ),
    (
        "pyproject.toml",
        "[tool.tox.env.style]\ndeps = ['ruff==0.1.2']\ncommands = [['ruff', 'check', '--select=T201', 'src']]\n",
    ),
    (
        "pyproject.toml",
        "[dependency-groups]\ndev = ['ruff==0.1.2']\n[tool.poe.tasks]\nlint = 'ruff check --select=T201 src'\n",
    ),
    (
        "setup.cfg",
        "[options.extras_require]\ndev =\n    ruff==0.1.2\n[testenv]\ncommands = ruff check --select=T201 src\n",
    ),
    (
        "package.json",
        r#"{"scripts": {"lint": "echo linting && uvx ruff@0.1.2 check --select=T201 src"}}"#,
    ),
    (
        WORKFLOW,
        "jobs:\n  lint:\n    steps:\n    - run: pip install ruff==0.1.2\n    - run: |\n        ruff --version\n        python -m ruff check \\\n          --output-format=github --select=T201 src\n",
    ),
    (
        WORKFLOW,
        "jobs:\n  lint:\n    steps:\n    - uses: astral-sh/ruff-action@v3\n      with: {version: 0.1.2, args: check --select=T201, src: src}\n",
    ),
];

fn ruff_on_src(source: (&str, &str)) -> Repo {
    Repo::new(&[source, ("src/a.py", PRINTS), ("docs/b.py", PRINTS)])
}

fn installed_ruff(repo: &Repo) -> String {
    repo.exec("ruff", "--version")
        .stdout
        .replace("ruff", "")
        .trim()
        .to_owned()
}

/// What `init` found of one tool.
#[track_caller]
fn found(written: &Value, name: &str) -> Value {
    let mut all = list(&written["found"]).iter();
    let tool = all.find(|tool| tool["name"] == name);
    tool.unwrap_or_else(|| panic!("no {name} in {written}"))
        .clone()
}

#[test]
fn a_scan_takes_the_arguments_and_excludes_of_each_kind_of_file() {
    for source in RUFF_ON_SRC {
        let repo = ruff_on_src(source);
        assert_eq!(
            findings(&repo, "--no-extras"),
            ["ruff T201 src/a.py"],
            "{source:?}"
        );
    }
}

#[test]
fn doctor_shows_what_each_kind_of_file_says_and_where() {
    for source in RUFF_ON_SRC {
        let repo = ruff_on_src(source);
        // ruff would check a pyproject.toml too.
        let excluded = if source.0 == "pyproject.toml" {
            "2 files"
        } else {
            "1 file"
        };
        let line = format!(
            "ruff {}; found in {}; pinned to 0.1.2; with `--select=T201`; {excluded} excluded; it runs with our flags\n",
            installed_ruff(&repo),
            source.0
        );
        assert_has(&repo.run("doctor --tool ruff").exits(0).stdout, &line);
    }
}

#[test]
fn init_shows_and_writes_what_was_found_and_where() {
    let repo = ruff_on_src(RUFF_ON_SRC[2]);
    let details = "found in tox.ini; pinned to 0.1.2; with `--select=T201`; 1 file excluded\n";
    assert_has(
        &repo.run("init").exits(0).stdout,
        &format!("ruff: {details}"),
    );
    assert_has(&repo.read("fixdeck.toml"), details);
    assert_eq!(
        found(&repo.json("init --force"), "ruff"),
        json!({
            "name": "ruff", "role": "project", "version": installed_ruff(&repo), "pinned": "0.1.2",
            "sources": ["tox.ini"], "args": ["--select=T201"], "excluded_files": 1,
        })
    );
}

#[test]
fn a_pin_that_differs_is_said_in_a_scan_and_in_the_pull_request() {
    let repo = Repo::new(&[
        PYFLAKES,
        ("a.py", UNUSED),
        ("requirements-dev.txt", "ruff==0.1.2\n"),
    ]);
    let installed = installed_ruff(&repo);
    let difference = format!("ruff is {installed} here, and requirements-dev.txt pins 0.1.2");
    repo.run("scan --tool ruff").exits(0).says(&difference);
    assert_has(&repo.run("doctor --tool ruff").stdout, &difference);
    repo.json(FIX);
    assert_has(text(&repo.json("pr --dry-run")["body"]), &difference);

    repo.write("requirements-dev.txt", format!("ruff=={installed}\n"));
    repo.commit();
    let said = repo.run("scan --tool ruff").exits(0).stderr;
    assert!(!said.contains("pins"), "{said}");
}

#[test]
fn a_lock_file_gives_the_pin() {
    let repo = Repo::new(&[
        ("a.py", UNUSED),
        (
            "pyproject.toml",
            "[dependency-groups]\ndev = ['ruff>=0.1']\n",
        ),
        (
            "uv.lock",
            "[[package]]\nname = \"ruff\"\nversion = \"0.1.2\"\n",
        ),
    ]);
    repo.run("scan --tool ruff")
        .exits(0)
        .says("uv.lock pins 0.1.2");
}

#[test]
fn a_config_section_switches_its_tool_on() {
    let cases = [
        (
            "setup.cfg",
            "[flake8]\nselect = F\nexclude = docs\n",
            "flake8 F401 a.py",
        ),
        (
            "tox.ini",
            "[flake8]\nselect = F\nexclude = docs\n",
            "flake8 F401 a.py",
        ),
        (
            "pyproject.toml",
            "[tool.ruff]\nexclude = ['docs']\nlint.select = ['F']\n",
            "ruff F401 a.py",
        ),
    ];
    for (file, content, finding) in cases {
        let repo = Repo::new(&[(file, content), ("a.py", UNUSED), ("docs/b.py", UNUSED)]);
        assert_eq!(findings(&repo, "--no-extras"), [finding], "{file}");
    }
}

#[test]
fn a_hooks_verbose_exclude_holds_even_when_the_tool_is_asked_for() {
    let excludes =
        "    exclude: |\n      (?x)^(\n        third_party/.*|\n        old\\.py\n      )$\n";
    let repo = Repo::new(&[
        PYFLAKES,
        (HOOKS, &(local_hook("ruff check") + excludes)),
        ("a.py", UNUSED),
        ("old.py", UNUSED),
        ("third_party/b.py", UNUSED),
    ]);
    assert_eq!(findings(&repo, "--tool ruff"), ["ruff F401 a.py"]);
}

#[test]
fn a_steps_working_directory_limits_its_tool() {
    let workflow = "jobs:\n  lint:\n    steps:\n    - run: flake8 --select=F\n      working-directory: server\n";
    let repo = Repo::new(&[
        (WORKFLOW, workflow),
        ("server/a.py", UNUSED),
        ("b.py", UNUSED),
    ]);
    assert_eq!(findings(&repo, "--no-extras"), ["flake8 F401 server/a.py"]);
}

#[test]
fn the_users_own_arguments_take_the_place_of_the_projects() {
    let repo = ruff_on_src(RUFF_ON_SRC[2]);
    repo.configure("tools.ruff.args = ['--select=F']");
    assert_eq!(findings(&repo, "--tool ruff"), ["ruff F401 src/a.py"]);
}

#[test]
fn a_package_script_gives_prettier_its_arguments_and_its_files() {
    if lacks(Tool::Node) {
        return;
    }
    let package = r#"{"scripts": {"lint": "prettier --check --no-semi 'src/**/*.js'"}, "devDependencies": {"prettier": "^3.0.0"}}"#;
    let lock = r#"{"packages": {"node_modules/prettier": { "version": "3.0.1" }}}"#;
    let repo = Repo::new(&[
        ("package.json", package),
        ("package-lock.json", lock),
        ("src/bare.js", "let a = 1\n"),
        ("src/semi.js", "let a = 1;\n"),
        ("other.js", "let a = 1;\n"),
    ])
    .with_node_in("");
    repo.run("fix --no-extras --approve verified")
        .exits(0)
        .says("package-lock.json pins 3.0.1");
    assert_eq!(repo.json("apply")["files_changed"], json!(["src/semi.js"]));
    assert_eq!(repo.read("src/semi.js"), "let a = 1\n");
}

#[test]
fn a_broken_file_is_named_and_the_scan_goes_on() {
    let cases = [
        (HOOKS, "repos: [\n"),
        (
            HOOKS,
            "exclude: '('\nrepos:\n- repo: local\n  hooks:\n  - id: ruff\n",
        ),
        ("tox.ini", "[testenv\n"),
        ("setup.cfg", "[metadata\n"),
        ("package.json", "{\n"),
        (WORKFLOW, "jobs: {\n"),
    ];
    for (file, content) in cases {
        let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED), (file, content)]);
        let warning = format!("cannot tell the project's tools from {file} (");
        let scan = repo.run("scan --tool ruff").exits(0).says(&warning);
        assert_has(&scan.stdout, "a.py:1:8");
        assert_has(&repo.run("doctor --tool ruff").stdout, &warning);
    }
}

#[test]
fn a_broken_file_that_stops_the_tool_too_is_named() {
    let repo = Repo::new(&[("a.py", UNUSED), ("pyproject.toml", "[tool\n")]);
    repo.run("scan --tool ruff")
        .exits(2)
        .says("cannot tell the project's tools from pyproject.toml (TOML parse error at line 1");
}

#[test]
fn a_check_that_is_not_built_in_is_named_as_not_run() {
    let hooks = "repos:\n- repo: https://example.invalid/codespell\n  rev: v2.0.0\n  hooks:\n  - id: codespell\n";
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED), (HOOKS, hooks)]);
    assert_has(
        &repo.run("doctor --tool ruff").stdout,
        "the project also uses codespell, which fixdeck does not run",
    );
    repo.json(FIX);
    assert_has(text(&repo.json("pr")["body"]), "not run: codespell");
}

#[test]
fn the_projects_test_command_is_offered_and_not_run() {
    let tox = "[testenv]\ncommands = pytest --cov a tests {posargs}\n";
    let test = "def test_it():\n    assert False\n";
    let repo = Repo::new(&[
        PYFLAKES,
        ("a.py", UNUSED),
        ("tox.ini", tox),
        ("tests/test_a.py", test),
    ]);
    let offer = "the project's `pytest tests` (from tox.ini), set verify.test_command";
    repo.run(FIX).exits(0).says(offer);
    assert_has(&repo.run("doctor --tool ruff").stdout, offer);
    assert_eq!(
        repo.json("pr --dry-run")["check"],
        "ruff: nothing new; tests not run"
    );
    assert_eq!(repo.json("init --tool ruff")["test_command"], json!(null));
    assert_has(
        &repo.read("fixdeck.toml"),
        "\n# test_command = \"pytest tests\"",
    );
}

#[test]
fn a_rule_that_is_mistyped_or_switched_off_does_not_read_as_clean() {
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    for rule in ["F4O1", "SIM"] {
        repo.run(&format!("scan --tool ruff --check --rule {rule}"))
            .exits(2)
            .says(&format!("--rule {rule} is not switched on"));
    }
}

//! Monorepos, `--since`, and `--check` as a gate.

use super::places;
use crate::support::{RUFF, Repo};

#[test]
fn each_project_runs_from_its_own_root_with_its_own_programs() {
    let untyped = "def f(x):\n    return x\n";
    let repo = Repo::new(&[
        (
            "api/pyproject.toml",
            "[tool.mypy]\ndisallow_untyped_defs = true\n[tool.black]\n",
        ),
        ("api/main.py", &format!("{untyped}y  = 1\n")),
        (
            "jobs/pyproject.toml",
            "[project]\nname = 'jobs'\nversion = '1'\n",
        ),
        ("jobs/.flake8", "[flake8]\nmax-line-length = 10\n"),
        ("jobs/main.py", "z  = 123456789\n"),
        (
            "main.py",
            &format!("import os\n\nn: int = \"\"\n\n\n{untyped}"),
        ),
    ]);
    repo.configure(
        "[tools]\nbandit.enabled = false\npydocstyle.enabled = false\nruff.args = ['--select=F']",
    );
    let expected = [
        "black format api/main.py:3:1",
        "flake8 E221 jobs/main.py:1:2",
        "flake8 E501 jobs/main.py:1:11",
        "mypy assignment main.py:3:10",
        "mypy no-untyped-def api/main.py:1:1",
        "ruff F401 main.py:1:8",
        "ruff-format format jobs/main.py:1:1",
    ];
    assert_eq!(places(&repo.json("scan")), expected);

    repo.script(
        "api/.venv/bin/ruff",
        "echo 'the api ruff blew up' >&2; exit 2",
    );
    let output = repo.run("scan --tool ruff --format json").exits(0);
    let output = output
        .says("could not read api/main.py")
        .says("the api ruff blew up");
    assert_eq!(places(&output.json()), ["ruff F401 main.py:1:8"]);
    repo.run("scan --tool ruff --path api --check")
        .exits(2)
        .says("not all was checked");
}

#[test]
fn since_keeps_what_is_new_even_on_a_line_that_did_not_change() {
    let body = "\n\n\ndef one():\n    return f'old'\n\n\ndef two():\n    return 2\n";
    let repo = Repo::new(&[
        RUFF,
        ("a.py", "import os\n\nprint(os)\nx = f'old'\n"),
        ("moved.py", &format!("y = 1{body}")),
    ]);
    repo.git("checkout -q -b work");
    repo.write("a.py", "import os\n\nz = f'new'\n\nx = f'old'\n");
    repo.git("mv moved.py renamed.py");
    repo.write("added.py", "w = f'new'\n");
    repo.commit();
    // What main has mended since the branch left it is still not the branch's doing.
    repo.git("checkout -q main");
    repo.write("a.py", "x = 'old'\n");
    repo.commit();
    repo.git("checkout -q work");
    let new = [
        "ruff F401 a.py:1:8",
        "ruff F541 a.py:3:5",
        "ruff F541 added.py:1:5",
    ];
    assert_eq!(places(&repo.json("scan --tool ruff --since main")), new);
    repo.write(
        "../saved",
        repo.exec("ruff", "check --no-cache --output-format=json")
            .stdout,
    );
    assert_eq!(places(&repo.json("scan ../saved --since main")), new[1..]);

    repo.run("scan --tool ruff --since main --check").exits(1);
    repo.run("scan --tool ruff --since HEAD --check").exits(0);
    repo.run("scan --since nowhere")
        .exits(2)
        .says("--since nowhere: there is no such commit");
    repo.fix_and_apply("--tool ruff --since main --rule F541 --no-llm --approve safe");
    assert_eq!(repo.read("a.py"), "import os\n\nz = 'new'\n\nx = f'old'\n");
}

#[test]
fn the_gate_does_not_pass_when_a_tool_could_not_check() {
    let repo = Repo::new(&[RUFF, ("a.py", "x = 1\n")]);
    repo.run("scan --tool ruff --check").exits(0);
    repo.script(".venv/bin/mypy", "echo 'it blew up' >&2; exit 2");
    repo.run("scan --tool ruff,mypy").exits(0);
    repo.run("scan --tool ruff,mypy --check")
        .exits(2)
        .says("not all was checked: mypy exited");
    let absent = "scan --tool ruff,bandit --check --set tools.bandit.command='[\"no-such\"]'";
    repo.run(absent).exits(2).says("bandit is not installed");
}

//! Until `fixdeck trust`, nothing that a repository names or holds is run.

use std::{fs, os::unix::fs::symlink};

use super::{FIX, PYFLAKES, UNUSED, assert_has, findings, local_hook};
use crate::support::{
    Repo,
    github::GitHub,
    http::{Server, respond},
};

/// Shell and Python that leave a mark in the test's home.
const MARK: &str = "echo > ~/ran";
const PYTHON_MARK: &str = "import os; open(os.environ['HOME'] + '/ran', 'w').close()";

fn leaves_the_mark(repo: &Repo, args: &str) -> bool {
    repo.run(args);
    fs::remove_file(repo.root.join("../ran")).is_ok()
}

#[track_caller]
fn waits_for_trust(repo: &Repo, args: &str) {
    let listing = repo.git("ls-files");
    for early in ["doctor --tool ruff", args] {
        assert!(!leaves_the_mark(repo, early), "`{early}` ran it: {listing}");
    }
    repo.run("trust").exits(0);
    assert!(leaves_the_mark(repo, args), "it never ran: {listing}");
}

fn with_settings(settings: &str) -> Repo {
    Repo::new(&[PYFLAKES, ("a.py", UNUSED), ("fixdeck.toml", settings)])
}

#[test]
fn a_test_command_waits_however_its_section_is_spelt() {
    let spellings = [
        "verify = ['MARK', 60]",
        "verify = [['sh', '-c', 'MARK'], 60]",
        "verify = { test_command = 'MARK' }",
        "[\"verify\"]\n\"test_\\u0063ommand\" = 'MARK'",
    ];
    for spelling in spellings {
        let repo = with_settings(&spelling.replace("MARK", MARK));
        repo.run(FIX)
            .exits(0)
            .says("(verify.test_command)")
            .says("run `fixdeck trust`");
        waits_for_trust(&repo, FIX);
    }
}

#[test]
fn a_tool_waits_whether_it_is_an_array_or_an_inline_table() {
    let spellings = [
        "tools.own = [true, false, 'own', 'lint', ['sh', '-c', 'MARK'], [], 'lines']",
        "tools = { own = { command = ['sh', '-c', 'MARK'], format = 'lines' } }",
        "tools.ruff = [true, false, 'own', 'lint', ['sh', '-c', 'MARK'], [], 'lines']",
    ];
    for spelling in spellings {
        let repo = with_settings(&spelling.replace("MARK", MARK));
        waits_for_trust(&repo, "scan --no-extras");
    }
}

#[test]
fn a_forge_written_as_an_array_gets_the_token_only_after_trust() {
    let theirs = Server::start(|_, socket| respond(socket, 404, "", serde_json::json!({})));
    let mut repo = with_settings(&format!(
        "forge = ['github', '{}', 'octo/sample']",
        theirs.url
    ));
    let ours = GitHub::behind(&mut repo);
    repo.json(FIX);
    repo.run("pr").exits(0).says("forge.api_url");
    assert_eq!(theirs.requests().len(), 0);
    assert_eq!(ours.pulls().len(), 1);

    repo.run("trust").exits(0);
    repo.run("pr").exits(2);
    assert_eq!(
        theirs.requests()[0].headers["authorization"],
        "Bearer dummy-forge-token"
    );
}

#[test]
fn ci_commands_wait() {
    let repo = with_settings(&format!("verify.ci_commands = ['{MARK}']"));
    repo.run(FIX).exits(0).says("(verify.ci_commands)");
    waits_for_trust(&repo, "pr --dry-run");
}

#[test]
fn switching_on_a_test_runner_waits() {
    let repo = with_settings("tools.pytest.enabled = true");
    repo.write("test_a.py", format!("def test_it():\n    {PYTHON_MARK}\n"));
    repo.commit();
    waits_for_trust(&repo, "scan --no-extras");
}

#[test]
fn harmless_keys_apply_beside_those_that_wait() {
    let settings = format!("pr.title = 'Tidy up'\nverify.test_command = '{MARK}'");
    let repo = with_settings(&settings);
    assert!(!leaves_the_mark(&repo, FIX));
    assert_eq!(repo.json("pr --dry-run")["title"], "Tidy up");
}

#[test]
fn a_committed_program_waits_and_the_users_own_does_not() {
    let cases = [
        (".venv/bin/ruff", "ruff"),
        ("venv/bin/python", "mypy"),
        ("node_modules/.bin/eslint", "eslint"),
    ];
    for (program, tool) in cases {
        let repo = Repo::new(&[
            PYFLAKES,
            ("a.py", UNUSED),
            ("a.js", "let a = 1;\n"),
            (".eslintrc.json", "{}\n"),
        ]);
        let scan = format!("scan --tool {tool}");
        repo.script(program, MARK);
        assert!(leaves_the_mark(&repo, &scan), "{program}");
        repo.commit();
        waits_for_trust(&repo, &scan);
    }
}

#[test]
fn the_installed_tool_stands_in_for_a_committed_one_and_the_wait_is_said() {
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    repo.script(".venv/bin/ruff", MARK);
    repo.commit();
    repo.run("scan --tool ruff")
        .exits(0)
        .says("not used until you run `fixdeck trust`: the programs committed in ./.venv");
    assert_eq!(findings(&repo, "--tool ruff"), ["ruff F401 a.py"]);
}

#[test]
fn a_committed_program_waits_behind_a_link_or_on_the_path() {
    let linked = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    linked.script("tools/bin/ruff", MARK);
    symlink("tools", linked.root.join(".venv")).unwrap();
    linked.commit();
    waits_for_trust(&linked, "scan --tool ruff");

    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    repo.script("bin/ruff", MARK);
    repo.commit();
    let path = format!("bin:{}", repo.env["PATH"]);
    waits_for_trust(&repo.with("PATH", &path), "scan --tool ruff");
}

#[test]
fn trust_ends_when_a_committed_program_changes() {
    let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED)]);
    for version in ["one", "two"] {
        repo.script(".venv/bin/ruff", &format!("{MARK} # {version}"));
        repo.commit();
        waits_for_trust(&repo, "scan --tool ruff");
    }
}

#[test]
fn a_hooks_argument_that_can_run_code_waits_and_its_others_apply() {
    let entry = "pylint --disable=all --enable=unused-import --init-hook \"import marker\"";
    let repo = Repo::new(&[
        ("a.py", UNUSED),
        (".pre-commit-config.yaml", &local_hook(entry)),
    ]);
    repo.write("../modules/marker.py", PYTHON_MARK);
    let modules = repo.root.with_file_name("modules");
    let repo = repo.with("PYTHONPATH", modules.to_str().unwrap());
    let request = "`--init-hook import marker` for pylint, from .pre-commit-config.yaml";
    assert_has(&repo.run("doctor --tool pylint").stdout, request);
    assert_eq!(findings(&repo, "--tool pylint"), ["pylint W0611 a.py"]);
    waits_for_trust(&repo, "scan --tool pylint");
}

#[test]
fn a_workflows_argument_that_names_a_program_waits() {
    let workflow =
        "jobs:\n  types:\n    steps:\n    - run: mypy --python-executable=./tools/python .\n";
    let repo = Repo::new(&[("a.py", UNUSED), (".github/workflows/ci.yml", workflow)]);
    repo.script("tools/python", MARK);
    repo.commit();
    waits_for_trust(&repo, "scan --tool mypy");
}

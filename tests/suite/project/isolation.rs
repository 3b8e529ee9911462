//! The project's commands run in a shell, with what they need, and cannot write to the user's files.

use std::os::unix::fs::symlink;

use super::{FIX, PYFLAKES, UNUSED, assert_has};
use crate::support::{Repo, files_in, list, programs, text};

const IGNORED: (&str, &str) = (".gitignore", "node_modules\n.venv\n_version.py\ndist\n");
const PACKAGE: &str = "node_modules/left/index.js";

fn project() -> Repo {
    Repo::new(&[PYFLAKES, IGNORED, ("a.py", UNUSED)])
}

/// Runs a command as the tests and as one of `ci_commands`. It has to pass each time.
#[track_caller]
fn spares_the_users_files(repo: &Repo, command: &str) {
    let before = files_in(&repo.root);
    let cases = [
        (format!("test_command = '''{command}'''"), "tests pass"),
        (format!("ci_commands = ['''{command}''']"), "` passes"),
    ];
    for (setting, result) in cases {
        repo.configure(&format!("verify.{setting}"));
        repo.json(FIX);
        assert_has(text(&repo.json("pr --dry-run")["check"]), result);
        assert!(files_in(&repo.root) == before, "{setting}");
    }
}

#[test]
fn a_command_that_empties_node_modules_empties_only_its_own_copy() {
    let repo = project();
    repo.write(PACKAGE, "exports.left = 1;\n");
    // This is how `npm ci` begins.
    spares_the_users_files(&repo, &format!("test -f {PACKAGE} && rm -r node_modules/*"));
}

#[test]
fn a_command_that_writes_in_node_modules_writes_to_its_own_copy() {
    let repo = project();
    repo.write(PACKAGE, "exports.left = 1;\n");
    let writes = format!("echo more >> {PACKAGE} && echo > node_modules/new");
    spares_the_users_files(&repo, &format!("! grep more {PACKAGE} && {writes}"));
}

#[test]
fn a_link_in_node_modules_does_not_lead_back_to_the_users_files() {
    let repo = project();
    repo.write("packages/core/index.js", "exports.core = 1;\n");
    repo.commit();
    repo.write("../store/index.js", "exports.stored = 1;\n");
    repo.write(PACKAGE, "");
    let modules = repo.root.join("node_modules");
    symlink(repo.root.join("packages/core"), modules.join("core")).unwrap();
    symlink(repo.root.with_file_name("store"), modules.join("stored")).unwrap();
    spares_the_users_files(
        &repo,
        "echo > node_modules/core/index.js && rm node_modules/stored/index.js",
    );
}

#[test]
fn a_committed_link_does_not_lead_out_of_the_checkout() {
    let repo = project();
    repo.write("../shared.txt", "mine\n");
    symlink(
        repo.root.with_file_name("shared.txt"),
        repo.root.join("shared.txt"),
    )
    .unwrap();
    repo.commit();
    spares_the_users_files(&repo, "grep mine shared.txt && echo theirs >> shared.txt");
}

/// Python that prints where it installs packages.
const PACKAGES: &str = "import sysconfig; print(sysconfig.get_path(\"purelib\"))";

/// A project with a virtual environment, which has the module `installed`.
fn with_venv() -> Repo {
    let repo = project();
    let python = programs().join("python");
    repo.exec(python.to_str().unwrap(), "-m venv --without-pip .venv")
        .exits(0);
    let own = repo.root.join(".venv/bin/python");
    let packages = repo.exec(own.to_str().unwrap(), &format!("-c '{PACKAGES}'"));
    repo.write(
        &format!("{}/installed.py", packages.stdout.trim()),
        "X = 1\n",
    );
    repo
}

#[test]
fn a_command_sees_the_packages_in_venv_and_installs_elsewhere() {
    let install = format!("echo > \"$(python -c '{PACKAGES}')/new.py\"");
    spares_the_users_files(
        &with_venv(),
        &format!("python -c 'import installed' && {install}"),
    );
}

#[test]
fn a_test_command_that_starts_the_venvs_python_by_its_path_installs_elsewhere() {
    let repo = with_venv();
    let install = "import installed, sysconfig\n\nopen(sysconfig.get_path('purelib') + '/new.py', 'w').write(str(installed.X))\n";
    repo.write("install.py", install);
    repo.commit();
    repo.configure("verify.test_command = '.venv/bin/python install.py'");
    let before = files_in(&repo.root);
    repo.json(FIX);
    assert_has(text(&repo.json("pr --dry-run")["check"]), "tests pass");
    assert!(files_in(&repo.root) == before);
}

#[test]
fn a_command_that_deletes_the_venv_leaves_the_users() {
    spares_the_users_files(
        &with_venv(),
        "rm -rf .venv && rm -r \"${VIRTUAL_ENV:?}/lib\"",
    );
}

#[test]
fn a_command_changes_neither_an_ignored_file_nor_a_tracked_one() {
    let repo = project();
    repo.write("_version.py", "VERSION = '1'\n");
    spares_the_users_files(
        &repo,
        "grep VERSION _version.py && echo > _version.py && rm ruff.toml && echo > a.py",
    );
}

#[test]
fn what_a_command_does_to_the_files_is_not_delivered() {
    let repo = project();
    repo.configure("verify.test_command = 'echo Y = 2 >> a.py && echo > new.py'");
    repo.json(FIX);
    let branch = text(&repo.json("pr")["branch"]).to_owned();
    assert_eq!(
        repo.remote(&format!("diff --name-only main {branch}")),
        "a.py\n"
    );
    assert_eq!(repo.remote(&format!("show {branch}:a.py")), "\nX = 1\n");
}

/// Each edit's path, verdict and decision.
fn outcomes(repo: &Repo) -> Vec<String> {
    let mut all = Vec::new();
    for edit in list(&repo.json(FIX)["edits"]) {
        all.push(
            ["path", "verdict", "decision"]
                .map(|key| text(&edit[key]))
                .join(" "),
        );
    }
    all.sort();
    all
}

#[test]
fn every_part_of_a_test_command_runs() {
    let commands = [
        "test -f a.py && grep -q import a.py",
        "test -f a.py\ngrep -q import a.py",
        "grep -q import a.py\ntest -f a.py",
        "cat a.py | grep -q import",
    ];
    for command in commands {
        let repo = Repo::new(&[PYFLAKES, ("a.py", UNUSED), ("b.py", UNUSED)]);
        repo.configure(&format!("verify.test_command = '''{command}'''"));
        assert_eq!(
            outcomes(&repo),
            ["a.py regressed pending", "b.py verified approved"],
            "{command}"
        );
    }
}

#[test]
fn tests_that_need_an_ignored_version_file_run_and_catch_a_bad_edit() {
    let repo = Repo::new(&[
        PYFLAKES,
        IGNORED,
        (
            "pkg/__init__.py",
            "from pkg._version import VERSION as VERSION\n",
        ),
        ("pkg/good.py", UNUSED),
        ("pkg/plugin.py", "import pkg\n\npkg.LOADED = True\n"),
        ("pkg/main.py", "import pkg.plugin\n\nX = 1\n"),
        (
            "test_main.py",
            "import pkg.main\n\n\ndef test_loaded():\n    assert pkg.LOADED\n",
        ),
    ]);
    repo.write("pkg/_version.py", "VERSION = '1'\n");
    repo.configure("verify.test_command = 'pytest'");
    assert_eq!(
        outcomes(&repo),
        [
            "pkg/good.py verified approved",
            "pkg/main.py regressed pending"
        ]
    );
}

#[test]
fn a_test_command_that_cannot_run_says_so_at_once_and_refuses() {
    for command in ["pytset -q", "true && pytset -q", "python -m pytset"] {
        let repo = project();
        repo.configure(&format!("verify.test_command = '{command}'"));
        repo.run("fix --tool ruff --approve safe")
            .exits(0)
            .says("the tests cannot run")
            .says("pytset");
        repo.run("pr").exits(2).says("mend verify.test_command");
        assert!(repo.pushed_branches().is_empty());
    }
}

#[test]
fn a_ci_command_that_cannot_run_says_so_at_once_and_refuses() {
    let repo = project();
    repo.configure("verify.ci_commands = ['txo -e style']");
    repo.run(FIX).exits(0).says("`txo -e style` cannot run");
    repo.run("pr").exits(2).says("mend verify.ci_commands");
    assert!(repo.pushed_branches().is_empty());
}

#[test]
fn tests_that_are_red_on_the_base_say_so_and_never_pass() {
    let repo = project();
    // Built output is not copied, since the tests would run it in place of the edits.
    repo.write("dist/a.py", UNUSED);
    repo.configure("verify.test_command = 'cat dist/a.py'");
    repo.run(FIX)
        .exits(0)
        .says("the tests already fail on the base");
    assert_eq!(
        repo.json("pr")["check"],
        "ruff: nothing new; the tests already fail on the base, so they show nothing"
    );
}

#[test]
fn a_test_command_that_runs_no_test_says_so() {
    let repo = project();
    repo.configure("verify.test_command = 'pytest'");
    repo.run(FIX).exits(0).says("pytest runs no test");
    assert_eq!(repo.json("pr")["check"], "ruff: nothing new; no test ran");
}

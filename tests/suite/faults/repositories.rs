//! The kinds of checkout that people have.

use std::os::unix::fs::symlink;

use super::{FAULTY, FIX, FIXED, PR, approved, faulty};
use crate::support::{RUFF, Repo, Tool, github::GitHub, lacks, signals, text};

#[test]
fn with_no_commits_or_no_work_tree_it_says_so() {
    let repo = Repo::bare_folder();
    repo.git("init -q");
    repo.write("a.py", FAULTY);
    for command in [
        "scan",
        "scan --worktree",
        "fix",
        "diff",
        "apply",
        "pr",
        "run",
    ] {
        repo.run(command)
            .exits(2)
            .says("has no commits yet; commit");
    }
    let bare = faulty().run("scan -C ../remote.git");
    bare.exits(2).says("must be run in a work tree");
}

#[test]
fn a_detached_head_publishes_against_the_default_branch() {
    let mut repo = faulty();
    let github = GitHub::behind(&mut repo);
    repo.git("checkout -q --detach");
    repo.json(FIX);
    for _ in 0..2 {
        assert_eq!(repo.publishes("a.py"), FIXED);
    }
    assert_eq!(
        (
            github.pulls().len(),
            text(&github.pulls()[0]["base"]["ref"])
        ),
        (1, "main")
    );
    assert_eq!(repo.git("branch --show-current"), "");
}

#[test]
fn a_shallow_clone_is_fixed_published_and_given_to_an_agent() {
    let mut repo = faulty().tiers(
        &[("agent", "printf 'x = 1\\nuncommitted = 2\\n' > b.py")],
        "",
    );
    repo.write("b.py", "x = undefined\n");
    repo.commit();
    repo.git("push -q origin main");
    let remote = repo.root.with_file_name("remote.git");
    repo.git(&format!(
        "clone -q --depth 1 file://{} ../shallow",
        remote.display()
    ));
    repo.root.set_file_name("shallow");
    assert_eq!(repo.git("rev-parse --is-shallow-repository"), "true\n");
    repo.json(&format!("{FIX} --rule F401"));
    assert_eq!(repo.publishes("a.py"), FIXED);
    repo.write("b.py", "x = undefined\nuncommitted = 2\n");
    assert_eq!(repo.json("run --tool ruff b.py")["state"], "S_SUCCESS");
}

#[test]
fn a_linked_worktree_changes_only_its_own_files() {
    let mut repo = faulty();
    repo.git("worktree add -q -b side ../linked");
    repo.root.set_file_name("linked");
    repo.json(FIX);
    assert_eq!(repo.publishes("a.py"), FIXED);
    repo.run("apply").exits(0);
    assert_eq!(
        [repo.read("a.py"), repo.read("../project/a.py")],
        [FIXED, FAULTY]
    );
    assert_eq!(repo.git("status --porcelain"), " M a.py\n");
    assert!(repo.root.join("../project/.git/fixdeck/state.db").exists());
}

#[test]
fn a_submodule_is_kept_as_it_is_and_can_be_worked_on_from_inside() {
    let repo = faulty();
    let library = faulty();
    let url = library.root.with_file_name("remote.git");
    repo.git(&format!(
        "-c protocol.file.allow=always submodule add -q {} lib",
        url.display()
    ));
    repo.commit();
    repo.git("config submodule.recurse true");
    let scan = repo.json("scan --tool ruff");
    assert!(signals(&scan).iter().all(|signal| signal["path"] == "a.py"));
    repo.fix_and_apply("--tool ruff --approve verified");
    let commit = text(&repo.json(PR)["commit"]).to_owned();
    assert_eq!(
        repo.git(&format!("diff --name-only HEAD {commit}")),
        "a.py\n"
    );
    assert_eq!(repo.read("lib/a.py"), FAULTY);
    assert!(
        repo.run("doctor --tool ruff")
            .stdout
            .contains("submodules (lib) as empty folders")
    );
    repo.run("scan --tool ruff --set 'tools.ruff.command=[\"cat\", \"lib/a.py\"]'")
        .exits(2)
        .says("the tools see submodules as empty folders: lib");
    repo.json(&format!("-C lib {FIX}"));
    repo.json(&format!("-C lib {PR}"));
    assert_eq!(library.pushed_branches().len(), 1);
}

#[test]
#[ignore = "needs git-lfs on the PATH"]
fn files_in_lfs_stay_pointers_and_a_missing_object_is_no_obstacle() {
    let mut repo = faulty();
    let lfs = which::which("git-lfs").unwrap();
    repo.script(
        "../bin/git-lfs",
        &format!("exec '{}' \"$@\"", lfs.display()),
    );
    let path = format!(
        "{}:{}",
        repo.root.with_file_name("bin").display(),
        repo.env["PATH"]
    );
    repo = repo.with("PATH", &path);
    repo.git("lfs install");
    repo.git("lfs track *.bin big.py");
    repo.write("big.py", FAULTY);
    repo.write("data.bin", "\0large");
    repo.commit();
    repo.git("push -q origin main");
    let absent = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
        "a".repeat(64)
    );
    repo.write("absent.bin", absent);
    repo.commit();
    repo.git("-c lfs.allowIncompletePush=true push -q origin main");

    repo.json(FIX);
    assert!(
        repo.publishes("big.py")
            .starts_with("version https://git-lfs")
    );
    let branch = &repo.pushed_branches()[0];
    assert_eq!(
        repo.remote(&format!("diff --name-only main {branch}")),
        "a.py\nbig.py\n"
    );
    repo.run("apply").exits(0);
    assert_eq!(
        [repo.read("big.py"), repo.read("data.bin")],
        [FIXED, "\0large"]
    );
    assert_eq!(repo.git("status --porcelain"), " M a.py\n M big.py\n");
    // The pushed pointer's object went with it.
    repo.git(&format!(
        "-c lfs.fetchExclude=absent.bin clone -q -b {branch} ../remote.git ../fresh"
    ));
    assert_eq!(repo.read("../fresh/big.py"), FIXED);
}

/// LFS is such a filter.
#[test]
fn a_filtered_file_is_edited_as_checked_out_and_pushed_as_stored() {
    let repo = faulty();
    repo.git("config filter.coded.clean 'sed s/^/stored:/'");
    repo.git("config filter.coded.smudge 'sed s/^stored://'");
    repo.write(".gitattributes", "*.py filter=coded\n");
    repo.git("add --renormalize .");
    repo.commit();
    repo.fix_and_apply("--tool ruff --approve verified");
    assert_eq!(
        [repo.read("a.py"), repo.publishes("a.py")],
        [FIXED, "stored:\nstored:A = 1\n"]
    );
}

#[test]
fn links_stay_links_and_no_tool_writes_through_one() {
    let unsorted = "import sys\nimport os\n\nprint(os, sys)\n";
    let repo = Repo::new(&[("a.py", FAULTY)]);
    let outside = repo.root.with_file_name("outside");
    repo.write("../outside/theirs.py", unsorted);
    repo.write("../outside/ruff.toml", "lint.select = ['F', 'Q']");
    repo.write("quoted.py", "x = 'a'\n");
    for (target, link) in [
        ("a.py".into(), "alias.py"),
        ("nowhere".into(), "dangling"),
        (outside.clone(), "folder"),
        (outside.join("theirs.py"), "theirs.py"),
        (outside.join("ruff.toml"), "ruff.toml"),
    ] {
        symlink(target, repo.root.join(link)).unwrap();
    }
    repo.commit();
    repo.json("scan --tool isort");
    assert_eq!(repo.read("../outside/theirs.py"), unsorted);
    repo.fix_and_apply("--tool ruff --approve verified");
    // The shared config was heeded.
    assert_eq!(repo.git("status --porcelain"), " M a.py\n M quoted.py\n");
    let commit = text(&repo.json(PR)["commit"]).to_owned();
    assert_eq!(
        repo.git(&format!("diff --name-only HEAD {commit}")),
        "a.py\nquoted.py\n"
    );
}

#[test]
fn under_autocrlf_the_disk_keeps_its_line_ends_and_the_commit_has_lf() {
    for (autocrlf, end) in [
        ("true", "\r\n"),
        ("true", "\n"),
        ("input", "\r\n"),
        ("input", "\n"),
    ] {
        let repo = Repo::new(&[RUFF]);
        repo.git(&format!("config core.autocrlf {autocrlf}"));
        repo.write("a.py", "import os\n\nA = f'a'\n".replace('\n', end));
        repo.commit();
        repo.fix_and_apply("--tool ruff --approve verified --rule F401");
        repo.fix_and_apply("--tool ruff --approve verified --rule F541");
        assert_eq!(
            [repo.read("a.py"), repo.publishes("a.py")],
            ["\nA = 'a'\n".replace('\n', end), "\nA = 'a'\n".into()],
            "{autocrlf} {end:?}"
        );
    }
}

#[test]
fn line_ends_from_an_earlier_setting_do_not_reach_a_commit() {
    let repo = faulty();
    repo.git("config core.autocrlf true");
    repo.json("scan --tool ruff");
    // Until git trusts its record of the scratch files, it would rewrite them anyway.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    repo.json("scan --tool ruff");
    repo.git("config core.autocrlf false");
    repo.json(FIX);
    assert_eq!(repo.publishes("a.py"), FIXED);
}

#[test]
fn commits_are_signed_if_the_user_signs_or_nothing_is_pushed() {
    let repo = approved();
    repo.git("config commit.gpgSign true");
    repo.git("config gpg.program false");
    repo.run(PR).exits(2).says("signing key");
    assert!(repo.pushed_branches().is_empty());

    if lacks(Tool::SshKeygen) {
        return;
    }
    let keygen = which::which("ssh-keygen").unwrap();
    let keygen = keygen.to_str().unwrap();
    let key = repo.root.with_file_name("key");
    repo.exec(keygen, "-q -t ed25519 -N '' -f ../key").exits(0);
    repo.write(
        "../signers",
        format!("test@example.invalid {}", repo.read("../key.pub")),
    );
    repo.git("config gpg.format ssh");
    repo.git(&format!("config gpg.ssh.program {keygen}"));
    repo.git(&format!("config user.signingKey {}", key.display()));
    let commit = text(&repo.json(PR)["commit"]).to_owned();
    repo.git(&format!(
        "-c gpg.ssh.allowedSignersFile=../signers verify-commit {commit}"
    ));
    assert_eq!(repo.json(PR)["commit"], commit);
}

//! What stands between a commit and its pull request: hooks, prompts, forks and other people.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::{FIX, FIXED, PR, approved};
use crate::support::{
    Repo,
    github::GitHub,
    http::{Server, respond},
    terminal::Terminal,
    text,
};

#[test]
fn the_pre_push_hook_has_its_say_and_no_other_hook_runs() {
    let repo = approved();
    for hook in ["post-checkout", "pre-commit", "post-index-change"] {
        repo.script(&format!(".git/hooks/{hook}"), "echo $0 >> ~/ran");
    }
    repo.script(".git/hooks/pre-push", "echo 'run the tests first'; exit 1");
    repo.run(PR)
        .exits(2)
        .says("run the tests first")
        .says("your decisions are kept");
    assert!(repo.pushed_branches().is_empty());
    repo.script(".git/hooks/pre-push", "cat >> ~/ran");
    assert_eq!(repo.publishes("a.py"), FIXED);
    let ran = repo.read("../ran");
    assert!(
        ran.lines().count() == 1 && ran.contains(" refs/heads/fixdeck/"),
        "{ran}"
    );
}

/// A remote behind a stand-in for ssh, which asks on the terminal as ssh does.
fn behind_a_passphrase() -> Repo {
    let repo = approved();
    let ssh = repo.script(
        "../ssh",
        "printf 'Passphrase %s: ' $(grep -c '' ~/asked) > /dev/tty && read word < /dev/tty\n\
         echo >> ~/asked\n\
         test \"$word\" = sesame || { echo 'Permission denied (publickey).' >&2; exit 255; }\n\
         for last; do :; done; cd; exec sh -c \"git ${last#git-}\"",
    );
    repo.write("../asked", "");
    repo.git("remote set-url origin git@host.invalid:remote.git");
    repo.with("GIT_SSH_COMMAND", &ssh)
}

#[test]
fn ssh_may_ask_in_a_shell_and_never_hangs_a_script() {
    let repo = behind_a_passphrase();
    let push = format!("{PR} --no-forge");
    let mut terminal = Terminal::open(&repo, &push);
    for asked in 0..3 {
        terminal
            .sees(&format!("Passphrase {asked}:"))
            .press("sesame\r");
    }
    assert_eq!(terminal.sees("Pushed fixdeck/").ends(), 0);
    assert_eq!(repo.pushed_branches().len(), 1);
    repo.run(&push)
        .exits(2)
        .says("Permission denied")
        .says("run `fixdeck pr` in a shell");
}

#[test]
fn in_the_workbench_ssh_does_not_take_over_the_screen() {
    let mut repo = behind_a_passphrase();
    let github = GitHub::behind(&mut repo);
    repo.git("remote set-url origin git@host.invalid:remote.git");
    repo.configure(&format!(
        "[forge]\nkind = 'github'\nrepo = 'octo/sample'\napi_url = '{}/api/v3'",
        github.server.url
    ));
    let mut terminal = Terminal::open(&repo, "--tool ruff");
    terminal
        .sees("F401")
        .press("P")
        .sees("nothing new")
        .at_rest();
    terminal.press("y").sees("cannot use the remote");
    assert!(!terminal.text().contains("Passphrase"));
}

#[test]
fn git_may_ask_for_a_password_in_a_shell_and_never_hangs_a_script() {
    let server = Server::start(|_, socket| {
        respond(socket, 401, "www-authenticate: Basic realm=\"x\"\r\n", "")
    });
    let repo = approved();
    repo.git(&format!(
        "remote set-url origin {}/octo/sample.git",
        server.url
    ));
    let push = format!("{PR} --no-forge");
    repo.run(&push)
        .exits(2)
        .says("if git needs a password, run `fixdeck pr` in a shell");
    let mut terminal = Terminal::open(&repo, &push);
    terminal
        .sees("Username")
        .press("me\r")
        .sees("Password")
        .press("dummy\r");
    assert_eq!(terminal.sees("Authentication failed").ends(), 2);
}

#[test]
fn a_base_that_has_moved_is_told_of_and_none_of_it_is_undone() {
    let mut repo = approved();
    let github = GitHub::behind(&mut repo);
    assert_eq!(repo.run(PR).exits(0).stderr, "");
    repo.git("clone -q ../remote.git ../other");
    repo.write("../other/new.txt", "theirs");
    for step in ["add .", "commit -qm theirs", "push -q"] {
        repo.git(&format!("-C ../other {step}"));
    }
    repo.run(PR).exits(0).says("origin/main has moved on");
    let branch = repo.pushed_branches().remove(0);
    assert_eq!(
        repo.remote(&format!("diff --name-only main...{branch}")),
        "a.py\n"
    );
    // After a pull, the same pull request builds on the new base.
    repo.git("pull -q origin main");
    assert_eq!(repo.run(PR).exits(0).stderr, "");
    assert_eq!(
        (repo.publishes("new.txt"), github.pulls().len()),
        ("theirs".into(), 1)
    );
    repo.commit();
    repo.git("branch -q -u origin/main");
    Terminal::open(&repo, "--tool ruff")
        .sees("✓ 1")
        .press("P")
        .sees("also holds 1 commit that you have not pushed")
        .press("qq")
        .ends();
    repo.run(PR).exits(0).says("also holds 1 commit of yours");
}

/// `octo/sample` on a GitHub that takes a pull request only from a branch of `me`'s fork.
fn parent_of_a_fork() -> Server {
    let pull = Mutex::new(None::<Value>);
    Server::start(move |request, socket| {
        let mut pull = pull.lock().unwrap();
        let body = &request.body;
        let route = request.path.strip_prefix("/api/v3/repos/octo/sample/");
        match (request.method.as_str(), route.unwrap_or_default()) {
            ("POST", "pulls") => {
                let branch = text(&body["head"]).strip_prefix("me:").unwrap();
                let made = pull.insert(json!({
                    "number": 1, "html_url": "https://github.invalid/1", "state": "open",
                    "head": {"ref": branch}, "base": {"ref": body["base"]},
                }));
                respond(socket, 201, "", made)
            }
            (_, "pulls/1") => respond(socket, 200, "", json!(*pull)),
            (_, list) if list.contains("head=me%3A") => {
                respond(socket, 200, "", json!(pull.as_slice()))
            }
            _ => respond(socket, 200, "", "[]"),
        }
    })
}

#[test]
fn a_fork_takes_the_branch_and_its_parent_the_pull_request() {
    let ways = [
        ("config remote.pushDefault fork", ""),
        ("config branch.main.pushRemote fork", ""),
        ("config remote.origin.pushurl FORK", ""),
        ("remote remove origin", "forge.repo = 'octo/sample'"),
    ];
    for (step, settings) in ways {
        let repo = approved().with("GITHUB_TOKEN", "dummy-forge-token");
        let forge = parent_of_a_fork();
        let url = |owner: &str| format!("{}/{owner}/sample.git", forge.url);
        repo.git("clone -q --bare ../remote.git ../fork.git");
        repo.git(&format!("remote set-url origin {}", url("octo")));
        repo.git(&format!("remote add fork {}", url("me")));
        for (owner, folder) in [("octo", "remote.git"), ("me", "fork.git")] {
            let folder = repo.root.with_file_name(folder);
            repo.git(&format!(
                "config url.{}.insteadOf {}",
                folder.display(),
                url(owner)
            ));
        }
        repo.git(&step.replace("FORK", &url("me")));
        repo.configure(&format!("forge.kind = 'github'\n{settings}"));
        assert_eq!(repo.json(PR)["number"], 1, "{step}");

        repo.write("b.py", "import re\n");
        repo.commit();
        repo.json(FIX);
        let again = repo.json(PR);
        let tip = repo.git(&format!(
            "-C ../fork.git rev-parse {}",
            text(&again["branch"])
        ));
        assert_eq!(
            json!([again["commit"], again["updated"]]),
            json!([tip.trim(), true]),
            "{step}"
        );
        assert!(repo.pushed_branches().is_empty(), "{step}");
    }
}

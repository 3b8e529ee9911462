//! What a repository, a report or a bundle from elsewhere can and cannot make fixdeck do.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{FAULTY, FIX, FIXED, PR, approved, faulty};
use crate::support::{
    RUFF, Repo, files_in,
    github::GitHub,
    list,
    model::{answering, fenced, replying},
    signals, text,
};

#[test]
fn each_key_that_names_a_command_waits_for_trust_in_this_very_repository() {
    let cases = [
        ("tools.ruff.command = ['SPY']", "scan --tool ruff"),
        (
            "tools.own = { command = ['SPY'], format = 'ruff' }",
            "scan --set tools.mypy.enabled=false --set tools.bandit.enabled=false --set tools.pydocstyle.enabled=false",
        ),
        ("verify.test_command = 'SPY'", FIX),
        ("agents.aider.command = ['SPY']", "run --tool ruff"),
    ];
    for (setting, command) in cases {
        let repo = Repo::new(&[RUFF, ("a.py", "import os\n\nx = undefined\n")]);
        let spy = repo.script("../spy", "echo > ~/ran; echo '[]'");
        repo.write("fixdeck.toml", setting.replace("SPY", &spy));
        repo.commit();
        let ran = |args: &str| {
            repo.run(&format!("{args} {command}"));
            std::fs::remove_file(repo.root.join("../ran")).is_ok()
        };
        repo.run("doctor --tool ruff");
        assert!(!ran(""), "{setting}");
        repo.git("clone -q . ../copy");
        repo.run("trust").exits(0);
        assert!(ran("") && !ran("-C ../copy"), "{setting}");
    }
}

#[test]
fn an_untrusted_endpoint_gets_neither_code_nor_key_until_the_file_is_given_or_trusted() {
    let ours = replying("x = int('1')");
    let theirs = replying("x = int('1')");
    let files = [
        ("ruff.toml", "lint.select = ['S307']"),
        ("a.py", "x = eval('1')\n"),
    ];
    let mut repo = Repo::new(&files).using(&ours);
    repo.env.remove("OPENAI_BASE_URL");
    repo.configure(&format!("llm.base_url = '{}'", ours.url));
    let github = GitHub::behind(&mut repo);
    let settings = "llm.base_url = 'URL'\nllm.reasoning_model = { model = 'm', base_url = 'URL' }\nforge.api_url = 'URL'";
    repo.write("fixdeck.toml", settings.replace("URL", &theirs.url));
    repo.json(FIX);
    repo.json(PR);
    repo.run("doctor --tool ruff");
    assert_eq!((theirs.requests().len(), github.pulls().len()), (0, 1));
    repo.forget();
    repo.json(&format!("{FIX} --config fixdeck.toml"));
    assert_eq!(theirs.requests().len(), 2);
}

#[test]
fn no_tool_gets_our_keys() {
    let mut repo = faulty();
    for name in [
        "OPENAI_API_KEY",
        "OWN",
        "GITHUB_TOKEN",
        "GH_TOKEN",
        "GITLAB_TOKEN",
        "GITEA_TOKEN",
    ] {
        repo = repo.with(name, "dummy-key");
    }
    let spy = repo.script("../spy", "env >> ~/env; exec ruff \"$@\"");
    let settings = format!(
        "llm.api_key_env = 'OWN'\nverify.test_command = '{spy} --version'\ntools.ruff.command = ['{spy}', 'check', '--output-format=json']"
    );
    repo.configure(&settings);
    repo.json(FIX);
    let env = repo.read("../env");
    assert!(env.contains("PATH=") && !env.contains("dummy-key"), "{env}");
}

#[test]
fn a_reports_paths_cannot_leave_the_repository() {
    let repo = Repo::new(&[("kept.py", "old\n")]);
    let outside = repo.root.with_file_name("outside");
    repo.write("../outside/x.py", "old\n");
    repo.write(".git/x.py", "old\n");
    symlink(&outside, repo.root.join("folder")).unwrap();
    symlink(outside.join("x.py"), repo.root.join("link.py")).unwrap();
    repo.commit();
    let absolute = format!("{}/x.py", outside.display());
    for path in [
        "../outside/x.py",
        &absolute,
        ".git/x.py",
        "sub/../.git/x.py",
        "folder/x.py",
        "link.py",
    ] {
        repo.write(
            "../report",
            format!("--- {path}\n+++ {path}\n@@ -1 +1 @@\n-old\n+new\n"),
        );
        repo.run("fix ../report --approve safe --tool ruff")
            .exits(2)
            .says("left out");
    }
    repo.run("apply").exits(0);
    assert_eq!(
        [repo.read("../outside/x.py"), repo.read(".git/x.py")],
        ["old\n"; 2]
    );
}

#[test]
fn apply_does_not_write_through_a_link_that_took_a_folders_place() {
    let repo = Repo::new(&[RUFF, ("app/a.py", FAULTY)]);
    repo.json(FIX);
    std::fs::rename(repo.root.join("app"), repo.root.join("../moved")).unwrap();
    symlink("../moved", repo.root.join("app")).unwrap();
    repo.run("apply").exits(2).says("is a symbolic link");
    assert_eq!(repo.read("../moved/a.py"), FAULTY);
}

#[test]
fn a_bundles_paths_and_links_cannot_leave_it() {
    let repo = approved();
    repo.json("run --tool ruff --output ../results");
    let manifest = files_in(&repo.root.join("../results"))
        .into_keys()
        .find(|path| path.ends_with("stage.json"));
    let manifest = format!("../results/{}", manifest.unwrap());
    let honest = repo.read(&manifest);
    for path in ["../victim", ".git/config"] {
        repo.write(
            &manifest,
            json!({"written": [], "deleted": [path], "executable": {}}).to_string(),
        );
        repo.run("import ../results")
            .exits(2)
            .says("is not a path inside the repository");
    }
    repo.write(&manifest, honest);
    let file = repo.root.join(&manifest).with_file_name("files/a.py");
    std::fs::remove_file(&file).unwrap();
    symlink(repo.root.join("../.gitconfig"), file).unwrap();
    repo.run("import ../results")
        .exits(2)
        .says("is a symbolic link");
}

#[test]
fn a_secret_reaches_no_prompt_log_or_pull_request_and_comes_back_in_the_edit() {
    let source = "def f(a):\n    password = 'dummy-hunter2'\n    return eval(a), password\n";
    let model = answering(|request| {
        let window = request.window();
        format!(
            "{}\nKept {}",
            fenced(&window.replace("eval", "int")),
            window.lines().nth(1).unwrap()
        )
    });
    let mut repo =
        Repo::new(&[("ruff.toml", "lint.select = ['S307']"), ("a.py", source)]).using(&model);
    let github = GitHub::behind(&mut repo);
    repo.json(&format!("{FIX} --log-file ../log"));
    let branch = repo.json(&format!("{PR} --log-file ../log"))["branch"].clone();
    assert_eq!(repo.publishes("a.py"), source.replace("eval", "int"));
    let requests = [model.requests(), github.server.requests()].concat();
    let sent: String = requests
        .iter()
        .map(|request| request.body.to_string())
        .collect();
    let written = repo.read("../log") + &repo.remote(&format!("log {}", text(&branch)));
    assert!(sent.contains("MASKED_SECRET") && !(sent + &written).contains("hunter2"));
}

#[test]
fn a_file_named_like_an_option_stays_a_file() {
    let names = [
        "--config=x.py",
        "--help.py",
        "-d/a.py",
        "-rf.py",
        ":(top)a.py",
        "@list.py",
        "[a].py",
    ];
    let files: Vec<_> = names
        .iter()
        .map(|name| (*name, FAULTY))
        .chain([RUFF])
        .collect();
    let repo = Repo::new(&files);
    // bandit and isort are asked about each file too, for the verdicts.
    let fixed = repo.json("fix --tool ruff,bandit,isort,pyupgrade --rule F401 --approve verified");
    assert!(
        list(&fixed["edits"])
            .iter()
            .all(|edit| edit["verdict"] == "verified"),
        "{fixed}"
    );
    assert_eq!(repo.json(PR)["files_changed"], json!(names));
    repo.run("apply").exits(0);
    assert!(
        names
            .iter()
            .all(|name| repo.read(name).trim() == FIXED.trim())
    );
    let scan = repo.json("scan --tool ruff --rule F401 --path=-rf.py");
    assert_eq!(signals(&scan)[0]["path"], "-rf.py");

    repo.write("-rf.py", "x = undefined\n");
    let agent = repo.script(
        "../agent",
        "sed -i.old s/undefined/1/ \"$@\" && chmod +x \"$@\" && rm ./*.old",
    );
    repo.configure(&format!(
        "escalate.tiers = ['a']\nagents.a.command = ['{agent}', '{{files}}']"
    ));
    repo.run("run --tool ruff --apply -- -rf.py").exits(0);
    assert_eq!(repo.read("-rf.py"), "x = 1\n");
}

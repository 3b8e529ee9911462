//! The layers of settings, and trust.

use crate::support::{RUFF, Repo, list};

fn repo() -> Repo {
    Repo::new(&[RUFF, ("a.py", "import a\nimport b\nimport c\nimport d\n")])
}

#[test]
fn later_layers_win() {
    let repo = repo();
    let first_group = |args: &str| {
        list(&repo.json(&format!("scan --tool ruff --rule F401 {args}"))["groups"][0]["signals"])
            .len()
    };
    assert_eq!(first_group(""), 3);
    repo.configure("plan.group_size = 1");
    assert_eq!(first_group(""), 1);
    repo.write("fixdeck.toml", "\u{feff}[plan]\r\ngroup_size = 2\r\n");
    assert_eq!(first_group(""), 2);
    repo.write("../given.toml", "plan.group_size = 4");
    assert_eq!(first_group("--config ../given.toml"), 4);
    assert_eq!(
        first_group("--config ../given.toml --set plan.group_size=1 --set llm.model=4"),
        1
    );
}

#[test]
fn a_bad_setting_is_named_with_its_source() {
    let repo = repo();
    repo.run("scan --set llm.modle=x")
        .exits(2)
        .says("unknown key `llm.modle`; the nearest known one is `llm.model`");
    repo.run("scan --set plan.group_size=0")
        .exits(2)
        .says("--set plan.group_size: `plan.group_size`");
    repo.run("scan --config missing.toml")
        .exits(2)
        .says("missing.toml: no such file");
    repo.run("scan --set tools.rough.enabled=true")
        .exits(2)
        .says("did you mean [tools.ruff]");
    repo.write("fixdeck.toml", "[tools.ruff]\narg = []");
    repo.run("scan").exits(2).says(
        "fixdeck.toml: unknown key `tools.ruff.arg`; the nearest known one is `tools.ruff.args`",
    );
    repo.write("fixdeck.toml", "[llm");
    repo.run("scan")
        .exits(2)
        .says("fixdeck.toml: TOML parse error at line 1");
}

#[test]
fn a_repositorys_commands_run_only_while_that_content_is_trusted() {
    let repo = repo();
    let spy = repo.script("../spy", "echo ran >> \"$HOME/ran\"; echo '[]'");
    let runs = || {
        std::fs::read_to_string(repo.root.join("../ran"))
            .unwrap_or_default()
            .lines()
            .count()
    };
    repo.write(
        "fixdeck.toml",
        format!("tools.ruff.command = ['{spy}']\nllm.base_url = 'http://127.0.0.1:1'"),
    );
    repo.run("scan --tool ruff")
        .exits(0)
        .says("(llm.base_url, tools.ruff.command); they are ignored until");
    assert_eq!(runs(), 0);
    repo.run("trust").exits(0);
    repo.json("scan --tool ruff");
    assert_eq!(runs(), 1);
    repo.write(
        "fixdeck.toml",
        format!("tools.ruff.command = ['{spy}', 'more']"),
    );
    repo.run("scan --tool ruff").exits(0).says("fixdeck trust");
    assert_eq!(runs(), 1);
    repo.json("scan --tool ruff --config fixdeck.toml");
    assert_eq!(runs(), 2);
}

#[test]
fn an_untrusted_tool_of_the_repositorys_own_is_left_out_whole() {
    let repo = repo();
    repo.write(
        "fixdeck.toml",
        "[tools.own]\nenabled = true\ncommand = ['false']\nformat = 'ruff'",
    );
    repo.run("scan --set tools.mypy.enabled=false")
        .exits(0)
        .says("tools.own.command");
}

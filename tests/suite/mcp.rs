//! The MCP server, through a client that speaks JSON-RPC on its stdio.

use serde_json::{Value, json};

use crate::{
    escalation::{RUN, SOURCE, broken},
    support::{Repo, files_in, list, text},
};

/// Starts the server that its first argument describes, makes the calls in `~/calls.json`, and
/// writes the tools' names and the answers to `~/answers.json`.
const CLIENT: &str = r#"
import json, os, subprocess, sys
home, server = os.environ["HOME"], json.load(open(sys.argv[1]))["mcpServers"]["fixdeck"]
child = subprocess.Popen([server["command"], *server["args"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=child.stdin, flush=True)
    return json.loads(child.stdout.readline()) if "id" in message else None
hello = send(id=0, method="initialize", params={"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tester", "version": "1"}})
send(method="notifications/initialized")
answers = [[hello["result"]["serverInfo"]["name"], *sorted(tool["name"] for tool in send(id=1, method="tools/list")["result"]["tools"])]]
for number, (name, arguments) in enumerate(json.load(open(home + "/calls.json")), 2):
    answer = send(id=number, method="tools/call", params={"name": name, "arguments": arguments})
    result = answer.get("result") or {"isError": True, "content": [{"text": answer["error"]["message"]}]}
    answers.append(("error: " if result.get("isError") else "") + result["content"][0]["text"])
json.dump(answers, open(home + "/answers.json", "w"))
child.stdin.close()
sys.exit(child.wait())
"#;

fn prepare(repo: &Repo, calls: &Value) {
    repo.write("../client.py", CLIENT);
    repo.write("../calls.json", calls.to_string());
}

fn answers(repo: &Repo) -> Vec<Value> {
    let all: Vec<Value> = serde_json::from_str(&repo.read("../answers.json")).unwrap();
    all.into_iter()
        .map(|answer| {
            answer
                .as_str()
                .and_then(|text| serde_json::from_str(text).ok())
                .unwrap_or(answer)
        })
        .collect()
}

#[test]
fn on_a_repository_a_client_can_propose_but_never_approve_or_write() {
    let repo = broken();
    repo.write("tools.ps1", "function Get-A {\n");
    repo.commit();
    let propose = |old, new| json!(["propose_edit", {"path": "a.py", "old_text": old, "new_text": new, "summary": "Use the parameter"}]);
    let calls = json!([
        ["list_signals", {"rule": "F821"}],
        ["lint_python_files", {"paths": ["a.py"]}],
        ["lint_ps_scripts", {}],
        ["read_file", {"path": "a.py"}],
        propose("second", "second  # noqa"),
        propose("first", "a"),
        ["show_diff", {}],
        ["write_file", {"path": "a.py", "content": ""}],
        ["read_file", {"path": "../.gitconfig"}],
        ["propose_edit", {"path": ".git/config", "new_text": ""}],
        propose("r", "x"),
    ]);
    prepare(&repo, &calls);
    let content = json!({"mcpServers": {"fixdeck": {"command": env!("CARGO_BIN_EXE_fixdeck"), "args": ["mcp", "--tool=ruff"]}}});
    repo.write("../mcp.json", content.to_string());
    let before = files_in(&repo.root);
    repo.exec("python", "../client.py ../mcp.json").exits(0);
    let got = answers(&repo);
    assert_eq!(
        got[0],
        json!([
            "fixdeck",
            "lint_ps_scripts",
            "lint_python_files",
            "list_signals",
            "propose_edit",
            "read_file",
            "run_checks",
            "show_diff"
        ])
    );
    assert_eq!(
        json!([
            got[1]["total"],
            got[2]["summary"]["total_hard_errors"],
            got[3]["files"]["tools.ps1"][0]["category"],
            got[4]
        ]),
        json!([2, 2, "syntax", SOURCE])
    );
    assert_eq!(
        json!([
            got[5]["verdict"],
            got[6]["verdict"],
            got[6]["signals"][0],
            got[7]
        ]),
        json!([
            "suppressed",
            "verified",
            got[1]["signals"][0]["id"],
            "No changes."
        ])
    );
    assert!(
        got[8..]
            .iter()
            .all(|answer| text(answer).starts_with("error: ")),
        "{got:?}"
    );
    assert_eq!(files_in(&repo.root), before);
    let waiting = repo.json("fix --tool ruff --rule F821");
    assert_eq!(
        json!([
            waiting["edits"][0]["id"],
            waiting["edits"][0]["decision"],
            list(&waiting["edits"]).len()
        ]),
        json!([got[6]["id"], "pending", 2])
    );
}

#[test]
fn the_claude_tier_writes_only_in_its_clone_and_within_its_calls() {
    let repo = broken();
    let settings = "escalate.tiers = ['claude']\nescalate.mcp_max_calls = 9\nagents.claude.command = ['sh', '-c', 'python -c \"import os; os.symlink(os.environ[\\\"HOME\\\"], \\\"home\\\")\"; python ~/client.py $0; rm home', '{mcp_config}']";
    repo.configure(settings);
    let write = |path, content: &str| json!(["write_file", {"path": path, "content": content}]);
    let calls = json!([
        write("a.py", &format!("# ruff: noqa\n{SOURCE}")),
        ["run_checks", {}],
        write("a.py", &SOURCE.replace("first", "a").replace("second", "1")),
        ["run_checks", {}],
        ["show_diff", {}],
        write("../escaped", ""),
        write(".git/config", ""),
        write("home/escaped", ""),
        write(".github/ci.yml", ""),
        ["read_file", {"path": "a.py"}],
    ]);
    prepare(&repo, &calls);
    assert_eq!(repo.run(RUN).exits(0).json()["state"], "S_SUCCESS");
    let got = answers(&repo);
    assert!(
        got[2]["passes"] == false && got[2]["violations"].to_string().contains("ruff: noqa"),
        "{}",
        got[2]
    );
    assert_eq!(
        json!([got[4]["summary"]["hard_fail"], got[4]["violations"]]),
        json!([
            false,
            ["home is a symbolic link, and fixdeck does not follow those"]
        ])
    );
    assert!(text(&got[5]).contains("+    print(a)"));
    for (answer, words) in got[6..].iter().zip([
        "not a path inside",
        "not a path inside",
        "symbolic link",
        "is protected",
        "limit of 9 calls",
    ]) {
        assert!(
            text(answer).starts_with("error: ") && text(answer).contains(words),
            "{answer}"
        );
    }
    assert!(!repo.root.join("../escaped").exists() && repo.read("a.py") == SOURCE);
}

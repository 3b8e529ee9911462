//! The MCP server, through a client that speaks JSON-RPC on its stdio.

use serde_json::{Value, json};

use crate::{
    escalation::{RUN, SOURCE, broken},
    support::{
        Repo, files_in,
        http::{Server, respond},
        list,
        terminal::Terminal,
        text,
    },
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

/// Makes the calls to a server on the repository. The first answer names the tools.
fn ask(repo: &Repo, calls: &Value) -> Vec<Value> {
    prepare(repo, calls);
    let content = json!({"mcpServers": {"fixdeck": {"command": env!("CARGO_BIN_EXE_fixdeck"), "args": ["mcp", "--tool=ruff"]}}});
    repo.write("../mcp.json", content.to_string());
    repo.exec("python", "../client.py ../mcp.json").exits(0);
    answers(repo)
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
    let before = files_in(&repo.root);
    let got = ask(&repo, &calls);
    assert_eq!(
        got[0],
        json!([
            "fixdeck",
            "audit",
            "get_issue",
            "get_pull_request",
            "git_blame",
            "git_diff",
            "git_log",
            "git_show",
            "git_status",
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

#[test]
fn a_client_reads_the_history_without_its_secrets_and_changes_nothing() {
    let repo = broken();
    repo.write(".env", "DATABASE=dummy-value\n");
    repo.write("a.py", format!("{SOURCE}x = 1\n"));
    repo.git("add -A");
    repo.git("commit -qm 'Add x'");
    repo.write("notes.txt", "mine\n");
    let before = (files_in(&repo.root), repo.git("for-each-ref"));
    let got = ask(
        &repo,
        &json!([
            ["git_status", {}],
            ["git_log", {"limit": 1}],
            ["git_log", {"path": "ruff.toml"}],
            ["git_show", {"revision": "HEAD"}],
            ["git_show", {"revision": "HEAD~1", "path": "ruff.toml"}],
            ["git_diff", {"from": "HEAD~1", "path": "a.py"}],
            ["git_blame", {"path": "a.py", "first_line": 7}],
            ["git_blame", {"path": ".env"}],
            ["git_show", {"revision": "--output=written"}],
            ["git_log", {"path": "../.gitconfig"}],
            ["git_blame", {"path": "notes.txt"}],
            ["git_blame", {"path": "a.py", "first_line": 99}],
            ["get_issue", {"number": 1}],
        ]),
    );
    assert_eq!(
        json!([
            got[1]["branch"],
            got[1]["uncommitted"],
            got[2]["commits"][0]["subject"],
            got[2]["has_more"],
            got[3]["commits"][0]["subject"]
        ]),
        json!(["main", ["notes.txt"], "Add x", true, "change"])
    );
    let expected = [
        "+DATABASE=MASKED_SECRET_",
        "+[lint]",
        "+x = 1",
        " 7) x = 1",
        "DATABASE=MASKED_SECRET_",
        "error: there is no commit",
        "is not a path inside",
        "error: notes.txt is not committed",
        "error: git blame failed",
        "error: no remote here is on a forge",
    ];
    for (answer, words) in got[4..].iter().zip(expected) {
        assert!(text(answer).contains(words), "{words}: {answer}");
    }
    assert!(!text(&got[6]).contains(".env") && !json!(got).to_string().contains("dummy-"));
    assert_eq!((files_in(&repo.root), repo.git("for-each-ref")), before);
}

#[test]
fn a_client_reads_pull_requests_and_issues_and_writes_none() {
    let server = Server::start(|request, socket| {
        let side = |name| json!({"ref": name, "sha": "1".repeat(40), "repo": {"full_name": "octo/sample"}});
        let pull = json!({"number": 7, "html_url": "u", "title": "Add x", "body": "Uses dummy-forge-token", "state": "open", "head": side("main"), "base": side("trunk")});
        let route = request.path.split('?').next().unwrap();
        let (status, body) = match (&*request.method, route.strip_prefix("/repos/octo/sample/")) {
            ("GET", Some("pulls")) => (200, json!([pull])),
            ("GET", Some("pulls/7")) => (200, pull),
            ("GET", Some("pulls/7/files")) => (
                200,
                json!([{"filename": "a.py", "status": "modified", "patch": "@@ -1 +1 @@\n-a\n+b"}]),
            ),
            ("GET", Some("issues/3")) => {
                (200, json!({"title": "It fails", "body": "On Tuesdays."}))
            }
            _ => (404, json!({"message": "Not Found"})),
        };
        respond(socket, status, "", body);
    });
    let repo = broken().with("GITHUB_TOKEN", "dummy-forge-token");
    repo.configure(&format!(
        "forge = {{ kind = 'github', api_url = '{}', repo = 'octo/sample' }}",
        server.url
    ));
    let got = ask(
        &repo,
        &json!([["get_pull_request", {"number": 7}], ["get_pull_request", {}], ["get_issue", {"number": 3}], ["get_issue", {"number": 4}]]),
    );
    assert_eq!(
        json!([
            got[1]["title"],
            got[1]["body"],
            got[1]["files"],
            got[2]["number"],
            got[3]["body"]
        ]),
        json!([
            "Add x",
            "Uses MASKED_SECRET_1_",
            ["a.py"],
            7,
            "On Tuesdays."
        ]),
        "{got:?}"
    );
    assert!(text(&got[4]).starts_with("error: there is no issue 4"));
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.method == "GET")
    );
}

#[test]
fn a_proposal_reaches_a_workbench_that_is_open() {
    let repo = broken();
    let mut terminal = Terminal::open(&repo, "--tool ruff");
    terminal.sees("F821").at_rest();
    let edit = json!({"path": "a.py", "old_text": "print(first)", "new_text": "print(a)", "summary": "Print the argument"});
    ask(&repo, &json!([["propose_edit", edit]]));
    terminal
        .sees("proposed an edit to a.py: Print the argument")
        .sees("+     print(a)");
}

#[test]
fn a_client_audits_the_work_on_disk() {
    let repo = Repo::new(&[crate::support::RUFF, ("a.py", "import os\n")]);
    repo.write("a.py", "import os  # noqa\n");
    let answers = ask(
        &repo,
        &json!([["audit", {}], ["audit", {"target": "no-such-branch"}]]),
    );
    assert_eq!(answers[1]["passed"], false);
    assert_eq!(
        answers[1]["hidden"][0]["reason"],
        "adds `noqa`, which hides ruff F401"
    );
    assert!(text(&answers[2]).starts_with("error: no-such-branch is no branch"));
}

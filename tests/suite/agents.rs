//! The real aider, codex and claude, against a scripted loopback server. Opt in with
//! `cargo test real_agents -- --ignored`. It needs Linux, npm, iproute2, and about 2 GB.

use std::{io::Write, net::TcpStream, path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::{
    RUFF, Repo,
    http::{Request, Server, respond},
    install, list,
    model::open_stream,
    programs, text,
};

const AIDER: &str = "aider-chat==0.86.2";
const FROM_NPM: [&str; 2] = ["@openai/codex@0.177.3", "@anthropic-ai/claude-code@2.1.358"];
const INSIDE: &str = "FIXDECK_TEST_AGENTS";
const SOURCE: &str = "def f(a):\n    print(first)\n    print(second)\n    print(third)\n";

#[test]
#[ignore = "installs the real agents"]
fn real_agents_take_one_run_through_all_three_tiers() {
    if let Some(folder) = std::env::var_os(INSIDE) {
        return run_offline(Path::new(&folder));
    }
    programs();
    let folder = install("agents", &format!("{AIDER} {FROM_NPM:?}"), |folder| {
        let [mut make, mut pip, mut npm] =
            ["python3".into(), folder.join("bin/python"), "npm".into()].map(Command::new);
        make.args(["-m", "venv"]).arg(folder);
        pip.args(["-m", "pip", "install", "-q", "--no-compile", AIDER]);
        npm.args(["install", "--silent", "--prefix"])
            .arg(folder)
            .args(FROM_NPM);
        vec![make, pip, npm]
    });
    // The agents call outside hosts by default, so the rest happens where there is only loopback.
    let mut again = Command::new("unshare");
    again.args([
        "--net",
        "--map-root-user",
        "sh",
        "-c",
        "ip link set lo up && exec \"$@\"",
        "sh",
    ]);
    again
        .arg(std::env::current_exe().unwrap())
        .args(["real_agents", "--ignored", "--nocapture"]);
    assert!(
        again
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env(INSIDE, folder)
            .status()
            .unwrap()
            .success()
    );
}

fn run_offline(agents: &Path) {
    let server = Server::start(
        |request, socket| match request.path.split('?').next().unwrap() {
            "/v1/chat/completions" => for_aider(socket),
            "/v1/responses" => for_codex(request, socket),
            "/v1/messages" => for_claude(request, socket),
            _ => respond(socket, 404, "", "{}"),
        },
    );
    let mut repo = Repo::new(&[RUFF, ("a.py", SOURCE)]);
    let url = &server.url;
    let home = repo.root.parent().unwrap().display().to_string();
    let node = which::which("node").unwrap();
    for (name, program) in [
        ("aider", agents.join("bin/aider")),
        ("codex", agents.join("node_modules/.bin/codex")),
        ("claude", agents.join("node_modules/.bin/claude")),
        ("node", node),
    ] {
        repo.script(
            &format!("../bin/{name}"),
            &format!("exec {} \"$@\"", program.display()),
        );
    }
    // Each agent gets its endpoint as a user would give it: through its own settings.
    repo.write(
        "../.aider.conf.yml",
        format!(
            "model: openai/scripted\nedit-format: diff\nmodel-metadata-file: {home}/models.json\n"
        ),
    );
    let content = json!({"openai/scripted": {"max_input_tokens": 8192, "litellm_provider": "openai", "mode": "chat"}});
    repo.write("../models.json", content.to_string());
    let provider = format!(
        "{{ name = 'local', base_url = '{url}/v1', env_key = 'OPENAI_API_KEY', wire_api = 'responses' }}"
    );
    let content = format!(
        "model = 'scripted'\nmodel_provider = 'local'\nmodel_providers.local = {provider}\ncheck_for_update_on_startup = false\nweb_search = 'disabled'\nanalytics.enabled = false\nfeatures = {{ plugins = false, apps = false }}\n"
    );
    repo.write("../.codex/config.toml", content);
    let settings = [
        ("PATH", format!("{home}/bin:{}", repo.env["PATH"])),
        ("OPENAI_API_BASE", format!("{url}/v1")),
        ("OPENAI_API_KEY", "dummy-openai-key".into()),
        ("LITELLM_LOCAL_MODEL_COST_MAP", "True".into()),
        ("ANTHROPIC_BASE_URL", url.clone()),
        ("ANTHROPIC_API_KEY", "dummy-anthropic-key".into()),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
    ];
    repo.env
        .extend(settings.map(|(name, value)| (name.to_owned(), value)));

    let output = repo.run("run --tool ruff --format json --apply --output ../result");
    let run = output.json();
    let logs: Vec<_> = crate::support::files_in(&repo.root.join("../result"))
        .into_iter()
        .filter(|(path, _)| path.ends_with("log.txt"))
        .map(|(_, log)| String::from_utf8_lossy(&log).into_owned())
        .collect();
    let brief = |attempt: &Value| {
        format!(
            "{} {} {}",
            text(&attempt["ai_agent"]),
            text(&attempt["delta"]),
            attempt["usage"]["completion_tokens"] != 0
        )
    };
    assert_eq!(
        list(&run["attempts"]).iter().map(brief).collect::<Vec<_>>(),
        [
            "aider improved true",
            "codex improved true",
            "claude improved true"
        ],
        "{}\n{}",
        output.stderr,
        logs.join("\n")
    );
    assert_eq!(
        (text(&run["state"]), repo.git("status --porcelain").as_str()),
        ("S_SUCCESS", " M a.py\n")
    );
    assert_eq!(
        repo.read("a.py"),
        "def f(a):\n    print(1)\n    print(2)\n    print(3)\n"
    );
    let last = server
        .requests()
        .into_iter()
        .rfind(|request| request.path.starts_with("/v1/messages"))
        .unwrap();
    assert!(
        last.body["messages"]
            .to_string()
            .contains(r#"\"passes\": true,"#),
        "claude never heard from the MCP server: {}",
        last.body["messages"]
    );

    // With no login, each is skipped.
    repo.git("checkout a.py");
    let refusing = Server::start(|_, socket| {
        respond(
            socket,
            401,
            "",
            json!({"error": {"type": "authentication_error", "message": "Incorrect API key provided"}}),
        )
    });
    repo.write(
        "../.codex/config.toml",
        repo.read("../.codex/config.toml")
            .replace(url, &refusing.url),
    );
    repo.env
        .insert("OPENAI_API_BASE".into(), format!("{}/v1", refusing.url));
    repo.env.remove("ANTHROPIC_API_KEY");
    assert_eq!(
        list(&repo.run("run --tool ruff --format json").exits(1).json()["skipped"]).len(),
        3
    );
}

fn for_aider(socket: &mut TcpStream) {
    let content = "a.py\n```python\n<<<<<<< SEARCH\n    print(first)\n=======\n    print(1)\n>>>>>>> REPLACE\n```\n";
    let choice = json!({"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15});
    respond(
        socket,
        200,
        "",
        json!({"id": "1", "object": "chat.completion", "created": 1, "model": "scripted", "choices": [choice], "usage": usage}),
    );
}

fn send(socket: &mut TcpStream, events: &[Value]) {
    open_stream(socket);
    for event in events {
        let _ = write!(socket, "event: {}\ndata: {event}\n\n", text(&event["type"]));
    }
}

fn for_codex(request: &Request, socket: &mut TcpStream) {
    let patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.py\n@@\n-    print(second)\n+    print(2)\n*** End Patch\nEOF";
    let item = if list(&request.body["input"])
        .iter()
        .any(|item| item["type"] == "function_call_output")
    {
        json!({"type": "message", "id": "m1", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]})
    } else {
        json!({"type": "function_call", "id": "f1", "call_id": "c1", "name": "exec_command", "arguments": json!({"cmd": patch}).to_string()})
    };
    let response =
        json!({"id": "r", "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}});
    send(
        socket,
        &[
            json!({"type": "response.created", "response": {"id": "r"}}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": response}),
        ],
    );
}

fn for_claude(request: &Request, socket: &mut TcpStream) {
    let fixed = "def f(a):\n    print(1)\n    print(2)\n    print(3)\n";
    let calls = [
        ("write_file", json!({"path": "a.py", "content": fixed})),
        ("run_checks", json!({})),
    ];
    let turn = request.body["messages"]
        .to_string()
        .matches("\"tool_result\"")
        .count();
    let (block, delta, stop) = match calls.get(turn) {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": format!("toolu_{turn}"), "name": format!("mcp__fixdeck__{name}"), "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": "Done."}),
            "end_turn",
        ),
    };
    let message = json!({"id": format!("msg_{turn}"), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": {"input_tokens": 10, "output_tokens": 0}});
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}),
        json!({"type": "message_stop"}),
    ];
    send(socket, &events);
}

//! What particular providers and servers do: thinking, other APIs, refusals, queues and proxies.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};

use super::{CONFIG, FIX, GOOD, SOURCE, backlog, fix_against, verified};
use crate::support::{
    Repo,
    http::{Request, Server, hang, respond},
    list,
    model::{delta, event, finish, open_stream, stream},
    terminal::Terminal,
    text,
};

fn complain(socket: &mut TcpStream, status: u16, words: &str) {
    respond(socket, status, "", json!({"error": {"message": words}}));
}

fn reply(socket: &mut TcpStream, content: &str, reason: &str, usage: Value) {
    open_stream(socket);
    let choice = json!({"delta": {"content": content}, "finish_reason": reason});
    event(socket, json!({"choices": [choice], "usage": usage}));
}

fn limits(requests: &[Request]) -> Vec<u64> {
    let limit = |request: &Request| request.body["max_tokens"].as_u64().unwrap();
    requests.iter().map(limit).collect()
}

#[test]
fn only_a_known_finish_makes_a_reply_whole() {
    for reason in [
        "abort",
        "aborted",
        "repetition",
        "insufficient_system_resource",
        "model_length",
        "tool_calls",
        "something_new",
    ] {
        let (output, _) = fix_against("--set llm.http_retries=0", move |_, socket| {
            reply(socket, GOOD, reason, Value::Null)
        });
        let fixed = output.exits(2).says(&format!("early ({reason})")).json();
        assert!(list(&fixed["edits"]).is_empty());
    }
    let (output, requests) = fix_against("", |request, socket| {
        reply(socket, GOOD, ["abort", "STOP"][request.nth], Value::Null)
    });
    verified(output);
    assert_eq!(requests.len(), 2);
}

#[test]
fn an_empty_reply_or_a_refusal_is_no_answer() {
    let (output, requests) = fix_against("", |_, socket| stream(socket, " \n"));
    output.exits(2).says("the reply is empty");
    assert_eq!(requests.len(), 2);
    let (output, _) = fix_against("", |_, socket| {
        open_stream(socket);
        event(socket, json!({"choices": [{"delta": {"refusal": "No."}}]}));
        finish(socket, "stop");
    });
    output.exits(2).says("the model refused: No.");
}

/// Thinks for 6,000 tokens that it does not show, or for 500 at a low effort.
fn thinker(request: &Request, socket: &mut TcpStream) {
    let room = request.body["max_tokens"].as_u64().unwrap();
    let thought = match request.body["reasoning_effort"].as_str() {
        Some("low") => 500,
        _ => 6_000,
    };
    let usage = json!({"prompt_tokens": 100, "completion_tokens": room.min(thought + 20),
        "completion_tokens_details": {"reasoning_tokens": room.min(thought)}});
    if room > 16_384 {
        complain(
            socket,
            400,
            &format!(
                "max_tokens is too large: {room}. This model supports at most 16384 completion tokens"
            ),
        );
    } else if room > thought {
        reply(socket, GOOD, "stop", usage);
    } else {
        reply(socket, "", "length", usage);
    }
}

#[test]
fn a_model_that_thinks_gets_as_much_room_as_it_allows_and_keeps_it() {
    let server = Server::start(thinker);
    let args = "--set llm.reflect=false --set llm.concurrency=1";
    verified(backlog(2).using(&server).run(&format!("{FIX} {args}")));
    assert_eq!(limits(&server.requests()), [4_096, 32_096, 16_384, 16_384]);

    let (output, requests) = fix_against("--set llm.max_thinking_tokens=0", thinker);
    output.exits(2).says("lower llm.reasoning_effort");
    assert_eq!(requests.len(), 1);
}

#[test]
fn the_effort_goes_to_a_model_that_has_one_and_a_wrong_one_is_told() {
    let args = "--set llm.reasoning_effort=low --set llm.max_thinking_tokens=1000";
    let (output, requests) = fix_against(args, thinker);
    verified(output);
    assert_eq!(limits(&requests), [5_096]);

    let refusing = |words: &'static str| {
        move |request: &Request, socket: &mut TcpStream| match request.body.get("reasoning_effort")
        {
            Some(_) => complain(socket, 400, words),
            None => stream(socket, GOOD),
        }
    };
    verified(fix_against(args, refusing("Unsupported parameter: 'reasoning_effort'")).0);
    fix_against(
        args,
        refusing("Unsupported value: 'reasoning_effort' does not support 'low'"),
    )
    .0
    .exits(2)
    .says("does not support 'low'");
}

#[test]
fn thinking_that_shows_only_in_the_total_is_counted() {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 920});
    let (output, _) = fix_against("", move |_, socket| {
        reply(socket, GOOD, "stop", usage.clone())
    });
    assert_eq!(output.exits(0).json()["usage"]["completion_tokens"], 820);
}

#[test]
fn content_in_typed_parts_is_read() {
    let (output, _) = fix_against("", |_, socket| {
        open_stream(socket);
        let thinking =
            json!({"type": "thinking", "thinking": [{"type": "text", "text": "```\nwrong\n```"}]});
        let content = json!([thinking, {"type": "text", "text": GOOD}]);
        event(
            socket,
            json!({"choices": [{"delta": {"content": content}}]}),
        );
        finish(socket, "stop");
    });
    verified(output);
}

#[test]
fn an_endpoint_that_will_not_stream_or_take_a_system_message_is_asked_another_way() {
    let (output, requests) = fix_against("", |request, socket| {
        if request.body["stream"] == true {
            let error =
                json!({"message": "Your organization must be verified.", "param": "stream"});
            respond(socket, 400, "", json!({"error": error}));
        } else if request.body["messages"][0]["role"] == "system" {
            complain(
                socket,
                400,
                "'messages[0].role' does not support 'system' with this model.",
            );
        } else {
            let choice = json!({"message": {"content": GOOD}, "finish_reason": "stop"});
            respond(socket, 200, "", json!({"choices": [choice]}));
        }
    });
    verified(output);
    assert!(requests[2].body.get("stream_options").is_none());
    assert!(
        requests[2]
            .prompt()
            .starts_with(text(&requests[0].body["messages"][0]["content"]))
    );
}

/// A model that has only the Responses API, and ends its reply with this status.
fn responding(status: &'static str) -> impl Fn(&Request, &mut TcpStream) {
    move |request, socket| {
        if request.path != "/v1/responses" {
            return complain(
                socket,
                404,
                "This model is only supported in v1/responses and not in v1/chat/completions.",
            );
        }
        assert!(request.body["input"].is_array() && request.body["store"] == false);
        let message =
            json!({"type": "message", "content": [{"type": "output_text", "text": GOOD}]});
        let mut whole = json!({"status": status, "error": null, "output": [{"type": "reasoning", "summary": []}, message],
            "usage": {"input_tokens": 100, "output_tokens": 700, "output_tokens_details": {"reasoning_tokens": 680}}});
        match status {
            "incomplete" => whole["incomplete_details"] = json!({"reason": "max_output_tokens"}),
            "failed" => whole["error"] = json!({"code": "server_error", "message": "It broke."}),
            _ => {}
        }
        open_stream(socket);
        for data in [
            json!({"type": "response.created", "response": {"status": "in_progress"}}),
            json!({"type": "response.output_text.delta", "delta": GOOD}),
            json!({"type": format!("response.{status}"), "response": whole}),
        ] {
            let _ = write!(socket, "event: {}\ndata: {data}\n\n", text(&data["type"]));
        }
    }
}

#[test]
fn a_model_that_needs_the_responses_api_gets_it() {
    let (output, requests) =
        fix_against("--set llm.reasoning_effort=high", responding("completed"));
    assert_eq!(output.json()["usage"]["completion_tokens"], 700);
    verified(output);
    assert_eq!(requests[1].body["reasoning"]["effort"], "high");

    let (output, requests) = fix_against("--set llm.api=responses", responding("completed"));
    verified(output);
    assert_eq!(requests.len(), 1);

    for (status, cause) in [
        ("incomplete", "cut off at the length limit"),
        ("failed", "It broke."),
        ("in_progress", "ended before the reply was finished"),
    ] {
        let (output, _) = fix_against("--set llm.http_retries=0", responding(status));
        output.exits(2).says(cause);
    }
}

#[test]
fn a_forbidden_model_passes_the_request_on_and_is_soon_given_up() {
    let server = Server::start(|request, socket| match text(&request.body["model"]) {
        "spare" => stream(socket, GOOD),
        _ => complain(socket, 403, "The project has no access to this model"),
    });
    let repo = backlog(6).using(&server);
    let fix = format!("{FIX} --set llm.reflect=false --set llm.concurrency=1");
    repo.run(&fix).exits(2).says("may use this model");
    assert_eq!(server.requests().len(), 3);
    let fixed = repo.run(&format!("{fix} --set 'llm.fallback_models=[\"spare\"]'"));
    assert_eq!(list(&fixed.exits(0).json()["edits"]).len(), 6);
    assert_eq!(server.requests().len(), 3 + 3 + 6);
}

#[test]
fn a_pause_that_the_error_names_is_shown_and_can_be_cancelled() {
    let limited = |pause: &'static str| {
        move |request: &Request, socket: &mut TcpStream| {
            let error = json!({"code": 429, "message": "Quota exceeded", "details": [{"retryDelay": pause}]});
            match request.nth {
                0 => respond(socket, 429, "", json!([{"error": error}])),
                _ => stream(socket, GOOD),
            }
        }
    };
    let shown = "s: never-seen-model: status 429: Quota exceeded";
    verified(
        fix_against("", limited("1.5s"))
            .0
            .says(&format!("waiting 2 {shown}")),
    );

    let server = Server::start(limited("100s"));
    let repo = Repo::new(&[CONFIG, SOURCE]).using(&server);
    let mut terminal = Terminal::open(&repo, "--tool ruff");
    terminal.sees(shown).press("\x1b").sees("Cancelled");
    assert!(!terminal.at_rest().contains(shown));
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn comments_keep_a_request_alive_but_only_text_is_progress() {
    let timers = "--set llm.http_retries=0 --set llm.stall_timeout_secs=2";
    let (output, _) = fix_against(timers, |_, socket| {
        open_stream(socket);
        for _ in 0..40 {
            let _ = socket.write_all(b": keep-alive\n\n");
            std::thread::sleep(Duration::from_millis(100));
        }
        event(socket, delta(GOOD));
        finish(socket, "stop");
    });
    verified(output);

    let (output, _) = fix_against(
        &format!("{timers} --set llm.text_timeout_secs=1"),
        |_, socket| {
            open_stream(socket);
            for _ in 0..100 {
                event(socket, delta(""));
                std::thread::sleep(Duration::from_millis(100));
            }
            hang(socket);
        },
    );
    output.exits(2).says("gave no text for 1 s");
}

#[test]
fn each_servers_words_for_a_full_window_are_known() {
    for words in [
        "The decoder prompt (length 5000) is longer than the maximum model length of 200.",
        "request (5000 tokens) exceeds the available context size (200 tokens), try increasing it",
        "prompt is too long: 5000 tokens > 200 maximum",
        "The input token count (5000) exceeds the maximum number of tokens allowed (200).",
    ] {
        let (output, requests) = fix_against("", move |_, socket| complain(socket, 400, words));
        output.exits(2).says("context window is too small");
        assert_eq!(requests.len(), 1);
    }
}

#[test]
fn the_reply_gets_what_a_small_window_leaves() {
    let (output, requests) = fix_against("", |request, socket| {
        if request.body["max_tokens"].as_u64() > Some(2_000) {
            return complain(
                socket,
                400,
                "'max_tokens' is too large: 4096. This model's maximum context length is 2048 tokens",
            );
        }
        stream(socket, GOOD)
    });
    verified(output);
    assert_eq!(requests.len(), 2);
}

#[test]
fn a_socks_proxy_is_used() {
    let model = Server::start(|_, socket| stream(socket, GOOD));
    let target = model.url.trim_start_matches("http://").to_owned();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("socks5://{}", proxy.local_addr().unwrap());
    let relay = std::thread::spawn(move || {
        let mut client = proxy.accept().unwrap().0;
        let mut greeting = [0; 2];
        client.read_exact(&mut greeting).unwrap();
        client.read_exact(&mut vec![0; greeting[1].into()]).unwrap();
        client.write_all(&[5, 0]).unwrap();
        client.read_exact(&mut [0; 10]).unwrap();
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        let mut server = TcpStream::connect(target).unwrap();
        let mut from_client = client.try_clone().unwrap();
        let mut to_server = server.try_clone().unwrap();
        std::thread::spawn(move || std::io::copy(&mut from_client, &mut to_server));
        let _ = std::io::copy(&mut server, &mut client);
        let _ = client.shutdown(std::net::Shutdown::Both);
    });
    let repo = Repo::new(&[CONFIG, SOURCE])
        .using(&model)
        .with("ALL_PROXY", &address);
    verified(repo.run(&format!("{FIX} --set llm.reflect=false")));
    crate::support::terminal::eventually(
        || "the proxy was not used".into(),
        || relay.is_finished(),
    );
}

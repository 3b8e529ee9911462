//! The model client, against a loopback server that misbehaves as real ones do.

mod providers;

use std::{
    io::Write,
    net::TcpStream,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::{
    Output, Repo,
    http::{Request, Server, hang, respond},
    list,
    model::{answering, delta, event, fenced, finish, open_stream, replying, stream},
    text,
};

const CONFIG: (&str, &str) = ("ruff.toml", "lint.select = ['E9', 'F', 'S307']");
const SOURCE: (&str, &str) = ("a.py", "def f(a):\n    return eval(a)\n");
const GOOD: &str = "```python\ndef f(a):\n    return int(a)\n```";
const FIX: &str = "fix --tool ruff --format json";

type Handler = Box<dyn Fn(&Request, &mut TcpStream) + Send + Sync>;

fn fix_against(
    args: &str,
    handler: impl Fn(&Request, &mut TcpStream) + Send + Sync + 'static,
) -> (Output, Vec<Request>) {
    let server = Server::start(handler);
    let output = Repo::new(&[CONFIG, SOURCE])
        .using(&server)
        .run(&format!("{FIX} --set llm.reflect=false {args}"));
    (output, server.requests())
}

#[track_caller]
fn verified(output: Output) -> Value {
    let edit = output.exits(0).json()["edits"][0].take();
    assert_eq!(edit["verdict"], "verified", "{edit}");
    edit
}

/// Files that each need one request.
fn backlog(files: usize) -> Repo {
    let sources: Vec<_> = (0..files)
        .map(|n| (format!("m{n}.py"), SOURCE.1))
        .chain([(CONFIG.0.to_owned(), CONFIG.1)])
        .collect();
    Repo::new(
        &sources
            .iter()
            .map(|(path, content)| (path.as_str(), content))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn a_fix_is_planned_verified_scored_and_counted() {
    let model = answering(|_| format!("Here it is:\n{GOOD}\nIt only ever gets digits."));
    let repo = Repo::new(&[CONFIG, SOURCE]).using(&model);
    repo.configure("[llm.prices.never-seen-model]\ninput = 1000.0\noutput = 5000.0");
    let fixed = repo.run(FIX).exits(0).says("an estimated").json();
    let edit = &fixed["edits"][0];
    let brief = [
        "source",
        "verdict",
        "score",
        "score_reason",
        "reasoning",
        "decision",
    ]
    .map(|key| edit[key].clone());
    assert_eq!(
        json!(brief),
        json!([
            "model",
            "verified",
            8,
            "Small and right.",
            "It only ever gets digits.",
            "pending"
        ])
    );
    assert_eq!(
        fixed["usage"],
        json!({"requests": 2, "prompt_tokens": 200, "completion_tokens": 40, "cost": 0.4})
    );
    let first = &model.requests()[0];
    assert_eq!(
        (
            first.path.as_str(),
            &first.body["stream"],
            first.headers["authorization"].as_str()
        ),
        (
            "/v1/chat/completions",
            &json!(true),
            "Bearer dummy-model-key"
        )
    );
}

#[test]
fn work_that_needs_no_model_makes_no_client_and_format_can_be_sent_to_one() {
    let model = replying("x = 1");
    let repo = Repo::new(&[("a.py", "x  =  1\n")]).using(&model);
    assert_eq!(
        repo.json("fix --tool ruff-format --set llm.base_url=nonsense")["edits"][0]["source"],
        "tool"
    );
    let repo = repo.with("AUTO_APPLY_FORMAT_FIXES", "false");
    let fixed = repo.fix_and_apply("--tool ruff-format --approve verified");
    assert_eq!(
        (
            text(&fixed["edits"][0]["source"]),
            repo.read("a.py").as_str()
        ),
        ("model", "x = 1\n")
    );
}

#[test]
fn odd_but_whole_streams_are_tolerated() {
    let before = |chunk: Value| -> Handler {
        Box::new(move |_, socket| {
            open_stream(socket);
            event(socket, &chunk);
            event(socket, delta(GOOD));
            finish(socket, "stop");
        })
    };
    let handlers: Vec<Handler> = vec![
        before(json!({"choices": [], "prompt_filter_results": []})),
        before(json!({"choices": [{"delta": {"content": null, "reasoning": "```\nwrong\n```"}}]})),
        before(
            json!({"choices": [{"delta": {"role": "", "reasoning_content": "hm"}, "finish_reason": ""}]}),
        ),
        before(json!({"choices": [{"index": 0}], "usage": {}, "service_tier": "new"})),
        before(json!({"choices": [{"delta": {"tool_calls": [{"id": "x"}]}}]})),
        Box::new(|_, socket| {
            open_stream(socket);
            socket
                .write_all(b": comment\n\nevent: ping\ndata: ping\n\n")
                .unwrap();
            event(
                socket,
                json!({"choices": [{"delta": {"content": GOOD}, "finish_reason": "stop"}]}),
            );
        }),
        Box::new(|_, socket| {
            respond(
                socket,
                200,
                "",
                json!({"choices": [{"message": {"content": GOOD}, "finish_reason": "stop"}]}),
            )
        }),
        Box::new(|_, socket| {
            stream(
                socket,
                &format!(
                    "<think>Maybe\n```python\ndef f(a):\n    return wrong(a)\n```\n</think>\n{GOOD}"
                ),
            )
        }),
    ];
    for handler in handlers {
        let (output, requests) = fix_against("", handler);
        assert!(text(&verified(output)["diff"]).ends_with("+    return int(a)\n"));
        assert_eq!(requests.len(), 1);
    }
}

#[test]
fn nothing_is_proposed_from_a_broken_stream() {
    let after_the_code = |end: fn(&mut TcpStream)| -> Handler {
        Box::new(move |_, socket| {
            open_stream(socket);
            event(socket, delta(GOOD));
            end(socket);
        })
    };
    let cases: Vec<(&str, Handler)> = vec![
        (
            "ended before the reply was finished",
            after_the_code(|_| {}),
        ),
        (
            "ended before the reply was finished",
            after_the_code(|socket| event(socket, "[DONE]")),
        ),
        (
            "cut off at the length limit",
            after_the_code(|socket| finish(socket, "length")),
        ),
        (
            "ended the reply early (error)",
            after_the_code(|socket| finish(socket, "error")),
        ),
        (
            "broke off: overloaded",
            after_the_code(|socket| {
                event(
                    socket,
                    json!({"error": {"message": "overloaded", "code": 529}}),
                )
            }),
        ),
        (
            "broke off",
            after_the_code(|socket| event(socket, "{\"choices\": [{\"del")),
        ),
        ("stalled", after_the_code(hang)),
        ("stalled", Box::new(|_, socket| hang(socket))),
        (
            "ran on far longer",
            after_the_code(|socket| event(socket, delta(&"and so on ".repeat(5000)))),
        ),
        (
            "does not answer as a chat endpoint",
            Box::new(|_, socket| respond(socket, 200, "", "<html>")),
        ),
        (
            "status 400: odd",
            Box::new(|_, socket| {
                respond(
                    socket,
                    400,
                    "",
                    json!({"error": {"message": "odd", "code": 400}}),
                )
            }),
        ),
        (
            "status 404: plain words",
            Box::new(|_, socket| respond(socket, 404, "", "plain words")),
        ),
        (
            "context window is too small",
            Box::new(|_, socket| {
                respond(
                    socket,
                    400,
                    "",
                    json!({"error": "maximum context length is 9"}),
                )
            }),
        ),
    ];
    for (cause, handler) in cases {
        let (output, _) = fix_against(
            "--set llm.http_retries=0 --set llm.stall_timeout_secs=1",
            handler,
        );
        let fixed = output.exits(2).says(cause).json();
        assert!(
            list(&fixed["edits"]).is_empty()
                && text(&fixed["failures"][0]["reason"]).contains(cause),
            "{fixed}"
        );
    }
}

#[test]
fn a_reply_that_elides_code_or_leaves_its_block_open_is_refused() {
    for (reply, cause) in [
        (
            "```\nreturn int(a)\n# ... rest unchanged\n```",
            "leaves code out",
        ),
        ("```\ndef f(a):\n    return int(a)", "cut off"),
        ("Use int.", "no fenced code block"),
    ] {
        let fixed = fix_against("", move |_, socket| stream(socket, reply))
            .0
            .exits(0)
            .json();
        assert!(
            list(&fixed["edits"]).is_empty()
                && text(&fixed["failures"][0]["reason"]).contains(cause),
            "{fixed}"
        );
    }
}

#[test]
fn a_line_at_column_0_inside_the_code_is_not_altered() {
    let source = "class A:\n    def f(self, a):\n        text = '''\nleft\n'''\n        return eval(a), text\n";
    let model = replying("def f(self, a):\n    text = '''\nleft\n'''\n    return int(a), text");
    let repo = Repo::new(&[CONFIG, ("a.py", source)]).using(&model);
    repo.fix_and_apply("--tool ruff --approve verified");
    assert_eq!(repo.read("a.py"), source.replace("eval", "int"));
}

#[test]
fn code_in_a_yaml_field_is_asked_for_again() {
    let (output, requests) = fix_against("", |request, socket| {
        stream(
            socket,
            if request.nth == 0 {
                "code: |\n  def f(a):\nreturn int(a)"
            } else {
                GOOD
            },
        )
    });
    verified(output);
    assert!(requests[1].prompt().contains("no fenced code block"));
}

#[test]
fn a_server_that_drops_part_of_the_prompt_is_found_out() {
    let (output, _) = fix_against(
        &format!("--set 'plan.conventions={}'", "word ".repeat(3500)),
        |_, socket| {
            open_stream(socket);
            event(
                socket,
                json!({"choices": [{"delta": {"content": GOOD}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 2048, "completion_tokens": 9}}),
            );
        },
    );
    output
        .exits(2)
        .says("context window is too small: the server read 2048 tokens");
}

#[test]
fn a_failed_or_muddled_reflection_leaves_the_edit_unscored() {
    for answer in [None, Some("Looks good!"), Some("Score: 9\nScore: 3")] {
        let (output, _) = fix_against(
            "--set llm.reflect=true --set llm.http_retries=0",
            move |request, socket| match (request.is_reflection(), answer) {
                (false, _) => stream(socket, GOOD),
                (true, Some(answer)) => stream(socket, answer),
                (true, None) => respond(socket, 500, "", "down"),
            },
        );
        assert_eq!(verified(output)["score"], Value::Null);
    }
}

#[test]
fn a_rejected_parameter_is_sent_another_way_and_remembered() {
    let server = Server::start(|request, socket| {
        match ["temperature", "max_tokens"]
            .iter()
            .find(|key| !request.body[key].is_null())
        {
            Some(key) => respond(
                socket,
                400,
                "",
                json!({"error": {"message": "Unsupported parameter", "param": key}}),
            ),
            None => stream(socket, GOOD),
        }
    });
    verified(backlog(2).using(&server).run(&format!(
        "{FIX} --set llm.reflect=false --set llm.concurrency=1"
    )));
    let requests = server.requests();
    assert_eq!(requests.len(), 4);
    assert!(requests[3].body["max_completion_tokens"].is_u64());
}

#[test]
fn retry_after_is_honoured() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let seen = times.clone();
    let (output, _) = fix_against("", move |request, socket| {
        seen.lock().unwrap().push(Instant::now());
        match request.nth {
            0 => respond(
                socket,
                429,
                "retry-after: 1\r\n",
                json!({"error": {"message": "slow down", "code": 429}}),
            ),
            1 => respond(socket, 503, "", "busy"),
            _ => stream(socket, GOOD),
        }
    });
    verified(output);
    let times = times.lock().unwrap();
    assert!(times[1] - times[0] >= Duration::from_secs(1));
}

#[test]
fn a_refused_key_stops_at_once_with_one_message() {
    let server = Server::start(|_, socket| {
        respond(
            socket,
            401,
            "",
            json!({"error": {"message": "Wrong key dummy-model-key"}}),
        )
    });
    let repo = backlog(9).using(&server);
    let output = repo
        .run(&format!("{FIX} --set llm.concurrency=1"))
        .exits(2)
        .says("check OPENAI_API_KEY");
    assert_eq!(
        (
            server.requests().len(),
            output.stderr.matches("refused the API key").count()
        ),
        (1, 1)
    );
    assert!(
        !output.stderr.contains("dummy-model-key") && !output.stdout.contains("dummy-model-key")
    );
    repo.with("OPENAI_API_KEY", "two\nlines")
        .run(FIX)
        .exits(2)
        .says("line break");
}

#[test]
fn a_fallback_on_another_endpoint_gets_its_own_key_or_none() {
    let down = Server::start(|_, socket| respond(socket, 500, "", "down"));
    let other = answering(|_| GOOD.into());
    let repo = Repo::new(&[CONFIG, SOURCE])
        .using(&down)
        .with("OTHER_KEY", "dummy-other-key");
    for (key, expected) in [
        (
            ", api_key_env = 'OTHER_KEY'",
            Some("Bearer dummy-other-key"),
        ),
        ("", None),
    ] {
        repo.forget();
        let settings = format!(
            "[llm]\nhttp_retries = 0\nfallback_models = ['second', {{ model = 'third', base_url = '{}/' {key} }}]",
            other.url
        );
        repo.configure(&settings);
        verified(repo.run(FIX));
        assert_eq!(
            other
                .requests()
                .pop()
                .unwrap()
                .headers
                .get("authorization")
                .map(String::as_str),
            expected
        );
    }
    assert_eq!(down.requests()[1].body["model"], "second");
}

#[test]
fn docstrings_go_to_the_weak_model_and_reflection_to_the_reasoning_one() {
    let model = replying("def f(a):\n    \"\"\"Do it.\"\"\"");
    let repo = Repo::new(&[("ruff.toml", "lint.select = ['D103']"), SOURCE]).using(&model);
    verified(repo.run(&format!(
        "{FIX} --set llm.weak_model=weak --set llm.reasoning_model=wise"
    )));
    assert_eq!(
        model
            .requests()
            .iter()
            .map(|request| text(&request.body["model"]))
            .collect::<Vec<_>>(),
        ["weak", "wise"]
    );
}

#[test]
fn no_more_requests_are_in_flight_than_the_limit() {
    let now = AtomicUsize::new(0);
    let most = Arc::new(AtomicUsize::new(0));
    let seen = most.clone();
    let model = answering(move |_| {
        seen.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        std::thread::sleep(Duration::from_millis(100));
        now.fetch_sub(1, Ordering::SeqCst);
        GOOD.into()
    });
    assert_eq!(
        list(
            &backlog(8)
                .using(&model)
                .json("fix --tool ruff --set llm.concurrency=2")["edits"]
        )
        .len(),
        8
    );
    assert!(most.load(Ordering::SeqCst) <= 2);
}

#[test]
fn a_failed_verdict_is_retried_with_the_tools_words() {
    let (output, requests) = fix_against("", |request, socket| {
        stream(
            socket,
            &GOOD.replace("int", if request.nth == 0 { "parse" } else { "int" }),
        )
    });
    verified(output);
    assert!(requests[1].prompt().contains("Undefined name `parse`"));
    let (output, requests) = fix_against("--set llm.retries=2", |request, socket| {
        stream(
            socket,
            &GOOD.replace("int", &format!("parse{}", request.nth)),
        )
    });
    assert_eq!(
        (
            text(&output.exits(0).json()["edits"][0]["verdict"]),
            requests.len()
        ),
        ("regressed", 3)
    );
}

#[test]
fn running_again_costs_nothing() {
    for reply in [GOOD, "No code, sorry."] {
        let model = answering(move |_| reply.into());
        let repo = Repo::new(&[CONFIG, SOURCE]).using(&model);
        let first = repo.json("fix --tool ruff");
        let asked = model.requests().len();
        let second = repo.json("fix --tool ruff");
        assert_eq!(
            (
                &second["edits"],
                &second["usage"]["requests"],
                model.requests().len()
            ),
            (&first["edits"], &json!(0), asked)
        );
    }
}

#[test]
fn the_token_cap_is_a_hard_stop() {
    let model = answering(|_| GOOD.into());
    let output = backlog(20)
        .using(&model)
        .run(&format!("{FIX} --set llm.max_total_tokens=1000"))
        .exits(0)
        .says("llm.max_total_tokens (1000)");
    let fixed = output.json();
    assert!(
        model.requests().len() * 120 <= 1000 && !list(&fixed["edits"]).is_empty(),
        "{fixed}"
    );
    assert_eq!(
        list(&fixed["edits"]).len() + list(&fixed["failures"]).len(),
        20
    );
    assert!(
        model
            .requests()
            .iter()
            .all(|request| request.body["max_tokens"].as_u64().unwrap() < 1000)
    );
}

#[test]
fn secrets_never_leave_the_machine_and_come_back_in_the_edit() {
    let source = "def f(a):\n    password = 'correct-horse-1'\n    return eval(a), password, 'AKIAIOSFODNN7EXAMPLE'\n";
    let model = answering(|request| fenced(&request.window().replace("eval(", "int(")));
    let repo = Repo::new(&[
        ("ruff.toml", "lint.select = ['S307', 'S105']"),
        ("a.py", source),
    ])
    .using(&model);
    repo.json("fix --tool ruff,bandit --approve verified");
    let body = repo.json("pr --tool ruff,bandit --dry-run")["body"].to_string();
    for sent in model.requests().iter().map(Request::prompt).chain([body]) {
        assert!(
            !sent.contains("correct-horse") && !sent.contains("AKIAIOS"),
            "{sent}"
        );
    }
    repo.run("apply").exits(0);
    assert_eq!(repo.read("a.py"), source.replace("eval(", "int("));
}

#[test]
fn the_values_in_a_tracked_env_file_are_masked() {
    let model = answering(|_| "No.".into());
    let repo = Repo::new(&[(".env", "DATABASE=plain-looking-value\nBAD LINE\n")]).using(&model);
    repo.write(
        "../report",
        r#"{"file": ".env", "line": 2, "message": "m", "code": "c", "severity": "error"}"#,
    );
    repo.json("fix ../report");
    assert_eq!(
        model.requests()[0].window(),
        "DATABASE=MASKED_SECRET_2_\nBAD LINE"
    );
}

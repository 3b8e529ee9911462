//! Past a limit, fixdeck refuses with words, in less memory than the input would take.

use std::{io::Write, net::TcpStream};

use super::faulty;
use crate::support::{
    Repo,
    http::Server,
    model::{event, open_stream},
};

fn memory_cap(mebibytes: usize) -> String {
    format!("ulimit -d {}", mebibytes << 10)
}

#[test]
fn a_tool_that_prints_without_end_is_stopped() {
    let repo = faulty();
    for (redirect, cap, limit) in [("", 700, "512 MiB"), (">&2", 250, "64 MiB")] {
        let flood = repo.script("../flood", &format!("cat /dev/zero {redirect}"));
        repo.configure(&format!("tools.ruff.command = ['{flood}']"));
        repo.run_after(&memory_cap(cap), "scan --tool ruff")
            .exits(2)
            .says(&format!(
                "ruff could not run: its output is past the limit of {limit}"
            ));
    }
}

#[test]
fn a_file_past_the_limit_is_named_and_not_read() {
    let grow = |repo: &Repo, path: &str, bytes: u64| {
        let file = std::fs::File::options()
            .write(true)
            .open(repo.root.join(path));
        file.unwrap().set_len(bytes).unwrap();
    };
    let words = "is past the limit of 64 MiB for a file";
    let repo = super::approved();
    grow(&repo, "a.py", 4 << 30);
    repo.run_after(&memory_cap(250), "apply")
        .exits(2)
        .says(&format!("a.py {words}"));

    grow(&repo, "a.py", (64 << 20) + 1);
    repo.commit();
    repo.forget();
    let content = r#"{"file": "a.py", "line": 1, "column": 0, "message": "m", "hint": null, "code": "misc", "severity": "error"}"#;
    repo.write("../report", content);
    repo.run_after(&memory_cap(250), "scan ../report")
        .exits(2)
        .says(&format!("a.py {words}"));
}

#[test]
fn a_reply_without_end_is_stopped_and_not_asked_for_again() {
    fn endless(socket: &mut TcpStream, part: &str) {
        let block = part.repeat((1 << 16) / part.len() + 1);
        while socket.write_all(block.as_bytes()).is_ok() {}
    }
    let floods: [fn(&mut TcpStream); 4] = [
        |socket| {
            open_stream(socket);
            endless(socket, "data: x");
        },
        |socket| {
            open_stream(socket);
            endless(socket, &format!(": {}\n", "x".repeat(60_000)));
        },
        |socket| {
            open_stream(socket);
            let thought =
                serde_json::json!({"choices": [{"delta": {"reasoning": "hm ".repeat(50_000)}}]});
            for _ in 0..40 {
                event(socket, &thought);
            }
        },
        |socket| {
            let _ = socket.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n");
            endless(socket, "[");
        },
    ];
    for flood in floods {
        let model = Server::start(move |_, socket| flood(socket));
        let repo = Repo::new(&[
            ("ruff.toml", "lint.select = ['S307']"),
            ("a.py", "x = eval('1')\n"),
        ]);
        repo.using(&model)
            .run_after(&memory_cap(250), "fix --tool ruff")
            .exits(2)
            .says("the reply is past the limit of 4 MiB");
        assert_eq!(model.requests().len(), 1);
    }
}

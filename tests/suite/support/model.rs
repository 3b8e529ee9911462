//! A scripted chat endpoint.

use std::{io::Write, net::TcpStream};

use serde_json::{Value, json};

use super::{
    Repo,
    http::{Request, Server},
    list, text,
};

pub fn fenced(code: &str) -> String {
    format!("```\n{}\n```", code.trim_end_matches('\n'))
}

pub fn open_stream(socket: &mut TcpStream) {
    let _ = socket.write_all(
        b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n",
    );
}

pub fn event(socket: &mut TcpStream, data: impl std::fmt::Display) {
    let _ = socket.write_all(format!("data: {data}\n\n").as_bytes());
}

pub fn delta(content: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {"content": content}, "finish_reason": null}]})
}

pub fn finish(socket: &mut TcpStream, reason: &str) {
    event(
        socket,
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}),
    );
    event(
        socket,
        json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 20}}),
    );
    event(socket, "[DONE]");
}

/// A whole reply, in chunks so small that every tag and fence is split.
pub fn stream(socket: &mut TcpStream, reply: &str) {
    open_stream(socket);
    for part in reply.chars().collect::<Vec<_>>().chunks(3) {
        event(socket, delta(&part.iter().collect::<String>()));
    }
    finish(socket, "stop");
}

impl Request {
    pub fn prompt(&self) -> String {
        list(&self.body["messages"])
            .iter()
            .map(|message| text(&message["content"]))
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn is_reflection(&self) -> bool {
        self.prompt().contains("Score: <number>")
    }

    /// The code that the model may rewrite.
    pub fn window(&self) -> String {
        let prompt = self.prompt();
        let from_fence = prompt
            .split_once("Code to fix")
            .unwrap()
            .1
            .split_once("```")
            .unwrap()
            .1;
        from_fence
            .split_once('\n')
            .unwrap()
            .1
            .split_once("\n```")
            .unwrap()
            .0
            .to_owned()
    }
}

/// Answers a request for a fix with `reply`, and a reflection with 8.
pub fn answering(reply: impl Fn(&Request) -> String + Send + Sync + 'static) -> Server {
    Server::start(move |request, socket| {
        if request.is_reflection() {
            stream(socket, "Score: 8\nReason: Small and right.")
        } else {
            stream(socket, &reply(request))
        }
    })
}

pub fn replying(code: &str) -> Server {
    let reply = fenced(code);
    answering(move |_| reply.clone())
}

impl Repo {
    pub fn using(self, model: &Server) -> Self {
        self.with("OPENAI_BASE_URL", &format!("{}/v1", model.url))
            .with("FIXDECK_MODEL", "never-seen-model")
            .with("OPENAI_API_KEY", "dummy-model-key")
    }
}

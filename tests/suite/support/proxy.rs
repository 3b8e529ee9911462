//! A loopback proxy that spoils one request in five, by a seed.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    io::{Read, Write},
    net::TcpStream,
    sync::{Arc, Mutex},
};

use super::http::{Request, Server, hang, respond};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    DropsRequest,
    DropsAnswer,
    Stalls,
    Cuts,
    Throttles,
    /// 502, without passing it on.
    FailsBefore,
    FailsAfter,
}

pub const FAULTS: [Fault; 7] = [
    Fault::DropsRequest,
    Fault::DropsAnswer,
    Fault::Stalls,
    Fault::Cuts,
    Fault::Throttles,
    Fault::FailsBefore,
    Fault::FailsAfter,
];

pub struct Proxy {
    pub server: Server,
    dealt: Arc<Mutex<Vec<Fault>>>,
}

impl Proxy {
    /// `FIXDECK_TEST_SEED` chooses other requests.
    pub fn unreliable(target: &Server, salt: usize) -> Self {
        let seed = std::env::var("FIXDECK_TEST_SEED").unwrap_or_default();
        Self::with(target, move |request| {
            let mut hasher = DefaultHasher::new();
            (&seed, salt, request.nth).hash(&mut hasher);
            FAULTS
                .get(hasher.finish() as usize % (5 * FAULTS.len()))
                .copied()
        })
    }

    pub fn with(
        target: &Server,
        choose: impl Fn(&Request) -> Option<Fault> + Send + Sync + 'static,
    ) -> Self {
        let target = target.url.trim_start_matches("http://").to_owned();
        let dealt = Arc::new(Mutex::new(Vec::new()));
        let shared = dealt.clone();
        let server = Server::start(move |request, socket| {
            let fault = choose(request);
            shared.lock().unwrap().extend(fault);
            match fault {
                Some(Fault::DropsRequest) => return,
                Some(Fault::Throttles) => return respond(socket, 429, "retry-after: 1\r\n", "{}"),
                Some(Fault::FailsBefore) => return respond(socket, 502, "", "Bad Gateway"),
                _ => {}
            }
            let answer = pass_on(request, &target);
            match fault {
                None => drop(socket.write_all(&answer)),
                Some(Fault::Cuts) => drop(socket.write_all(&answer[..answer.len() * 3 / 4])),
                Some(Fault::Stalls) => hang(socket),
                Some(Fault::FailsAfter) => respond(socket, 502, "", "Bad Gateway"),
                _ => {}
            }
        });
        Self { server, dealt }
    }

    pub fn dealt(&self) -> Vec<Fault> {
        self.dealt.lock().unwrap().clone()
    }
}

fn pass_on(request: &Request, target: &str) -> Vec<u8> {
    let mut body = String::new();
    if !request.body.is_null() {
        body = request.body.to_string();
    }
    let mut head = format!(
        "{} {} HTTP/1.1\r\ncontent-length: {}\r\n",
        request.method,
        request.path,
        body.len()
    );
    if let Some(token) = request.headers.get("authorization") {
        head += &format!("authorization: {token}\r\n");
    }
    let mut socket = TcpStream::connect(target).unwrap();
    socket
        .write_all(format!("{head}\r\n{body}").as_bytes())
        .unwrap();
    let mut answer = Vec::new();
    let _ = socket.read_to_end(&mut answer);
    answer
}

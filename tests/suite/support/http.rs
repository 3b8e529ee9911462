//! A loopback HTTP server whose handler owns the socket, so that it can stall or break off.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Value,
    /// How many came before it.
    pub nth: usize,
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(handler: impl Fn(&Request, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
            stopped: Arc::default(),
        };
        let handler = Arc::new(handler);
        let requests = server.requests.clone();
        let stopped = server.stopped.clone();
        std::thread::spawn(move || {
            for mut socket in listener
                .incoming()
                .flatten()
                .take_while(|_| !stopped.load(Ordering::SeqCst))
            {
                let handler = handler.clone();
                let requests = requests.clone();
                std::thread::spawn(move || {
                    let Some(mut request) = read(&socket) else {
                        return;
                    };
                    let mut all = requests.lock().unwrap();
                    request.nth = all.len();
                    all.push(request.clone());
                    drop(all);
                    handler(&request, &mut socket);
                });
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

fn read(socket: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(socket);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let mut first = head.first()?.split(' ').map(String::from);
    let headers: HashMap<_, _> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(k, v)| (k.to_lowercase(), v.to_owned()))
        .collect();
    let mut body = vec![
        0;
        headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    reader.read_exact(&mut body).ok()?;
    Some(Request {
        method: first.next()?,
        path: first.next()?,
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        nth: 0,
    })
}

/// `headers` are whole lines.
pub fn respond(socket: &mut TcpStream, status: u16, headers: &str, body: impl ToString) {
    let body = body.to_string();
    let head = format!(
        "HTTP/1.1 {status} X\r\ncontent-type: application/json\r\nconnection: close\r\ncontent-length: {}\r\n{headers}",
        body.len()
    );
    let _ = write!(socket, "{head}\r\n{body}");
}

/// Returns once the client has hung up.
pub fn hang(socket: &mut TcpStream) {
    let _ = socket.read(&mut [0]);
}

/// Sends one request, and returns the status and the body.
pub fn request(address: &str, line: &str, headers: &str, body: &str) -> (u16, String) {
    let mut socket = TcpStream::connect(address).unwrap();
    let request = format!(
        "{line} HTTP/1.0\r\nhost: {address}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n{headers}\r\n{body}",
        body.len()
    );
    socket.write_all(request.as_bytes()).unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).unwrap();
    (
        answer[9..12].parse().unwrap(),
        answer.split_once("\r\n\r\n").unwrap().1.to_owned(),
    )
}

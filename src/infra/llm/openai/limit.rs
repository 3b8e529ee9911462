//! Bounds what is read of a response, since the event parser would buffer a line without end. Also
//! notes when bytes came, since that parser passes over comments.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, future::ready};
use parking_lot::Mutex;

pub const MAX_REPLY_BYTES: usize = 4 << 20;
/// Each token comes in an event of some hundred bytes.
const MAX_STREAM_BYTES: usize = 64 << 20;
pub const TOO_LARGE: &str = "the reply is past the limit of 4 MiB (64 MiB with the stream's \
                             framing), and was stopped; check that llm.base_url is a chat endpoint";

#[derive(Clone)]
pub struct Limit {
    was_passed: Arc<AtomicBool>,
    last_byte: Arc<Mutex<Instant>>,
}

impl Limit {
    pub fn new() -> Self {
        Self {
            was_passed: Arc::default(),
            last_byte: Arc::new(Mutex::new(Instant::now())),
        }
    }

    pub fn was_passed(&self) -> bool {
        self.was_passed.load(Ordering::Relaxed)
    }

    pub fn since_last_byte(&self) -> Duration {
        self.last_byte.lock().elapsed()
    }

    /// The same events, which end early at the limit. Only whole lines are passed on, or the parser
    /// would read a long one again for each packet.
    pub fn on(self, response: reqwest::Response) -> reqwest::Response {
        let mut total = 0;
        let mut open_line = Vec::new();
        let lines = response.bytes_stream().map(move |packet| {
            let packet = match packet {
                Ok(packet) => packet,
                Err(error) => return Some(Err(error)),
            };
            *self.last_byte.lock() = Instant::now();
            total += packet.len();
            if total > MAX_STREAM_BYTES || open_line.len() > MAX_REPLY_BYTES {
                self.was_passed.store(true, Ordering::Relaxed);
                return None;
            }
            let ended = memchr::memrchr2(b'\n', b'\r', &packet).map_or(0, |at| at + 1);
            let mut whole = Vec::new();
            if ended > 0 {
                whole = std::mem::take(&mut open_line);
                whole.extend(&packet[..ended]);
            }
            open_line.extend(&packet[ended..]);
            Some(Ok(whole))
        });
        let body = lines.scan((), |(), lines| ready(lines));
        http::Response::new(reqwest::Body::wrap_stream(body)).into()
    }
}

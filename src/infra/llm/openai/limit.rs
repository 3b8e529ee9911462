//! Bounds what is read of a response, since the event parser would buffer a line without end.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use futures::{StreamExt, future::ready};

pub const MAX_REPLY_BYTES: usize = 4 << 20;
/// Each token comes in an event of some hundred bytes.
const MAX_STREAM_BYTES: usize = 64 << 20;
pub const TOO_LARGE: &str = "the reply is past the limit of 4 MiB (64 MiB with the stream's \
                             framing), and was stopped; check that llm.base_url is a chat endpoint";

#[derive(Clone, Default)]
pub struct Limit(Arc<AtomicBool>);

impl Limit {
    pub fn was_passed(&self) -> bool {
        self.0.load(Ordering::Relaxed)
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
            total += packet.len();
            if total > MAX_STREAM_BYTES || open_line.len() > MAX_REPLY_BYTES {
                self.0.store(true, Ordering::Relaxed);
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

//! Counts tokens, and holds `max_total_tokens` as a hard cap by claiming them before each request.

use tokio::sync::watch;

use super::request::Failure;
use crate::domain::llm::usage::{Price, Usage};

/// No useful reply is shorter, so a request that has less room than this is not sent.
const MIN_OUTPUT: u64 = 64;

/// Code takes about three and a half bytes a token. This errs high, as a cap needs.
pub fn estimate_tokens(text: &str) -> u64 {
    text.len().div_ceil(3) as u64
}

#[derive(Clone, Copy, Default)]
pub struct Account {
    pub usage: Usage,
    claimed: u64,
}

pub struct Budget {
    cap: u64,
    account: watch::Sender<Account>,
}

/// Room for one request. Dropping it books what was used, also when the request is cancelled.
pub struct Claim<'a> {
    budget: &'a Budget,
    price: Option<Price>,
    pub prompt_estimate: u64,
    pub most_output: u64,
    /// Prompt and completion tokens.
    pub used: (u64, u64),
}

impl Budget {
    pub fn new(cap: u64) -> Self {
        Self {
            cap,
            account: watch::Sender::default(),
        }
    }

    pub fn usage(&self) -> Usage {
        self.account.borrow().usage
    }

    /// Waits for requests in flight, if it is their claims that leave no room.
    pub async fn claim(
        &self,
        prompt_estimate: u64,
        wanted_output: u64,
        price: Option<Price>,
    ) -> Result<Claim<'_>, Failure> {
        let mut changes = self.account.subscribe();
        loop {
            let mut granted = None;
            let mut in_flight = false;
            self.account.send_if_modified(|account| {
                let room = self
                    .cap
                    .saturating_sub(account.usage.tokens() + account.claimed + prompt_estimate);
                in_flight = account.claimed > 0;
                if room >= wanted_output || (!in_flight && room >= MIN_OUTPUT) {
                    granted = Some(room.min(wanted_output));
                    account.claimed += prompt_estimate + room.min(wanted_output);
                }
                false
            });
            if let Some(most_output) = granted {
                return Ok(Claim {
                    budget: self,
                    price,
                    prompt_estimate,
                    most_output,
                    used: (0, 0),
                });
            }
            if !in_flight || changes.changed().await.is_err() {
                let used = self.usage().tokens();
                return Err(Failure::Spent(format!(
                    "llm.max_total_tokens ({}) leaves no room after {used} tokens; raise it to go \
                     on",
                    self.cap
                )));
            }
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.budget.account.send_modify(|account| {
            account.claimed -= self.prompt_estimate + self.most_output;
            account.usage.add(self.used.0, self.used.1, self.price);
        });
    }
}

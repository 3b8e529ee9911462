//! Asks one model until it answers: in another way after a complaint, and again after a passing fault.

use std::time::Duration;

use super::budget::estimate_tokens;
use super::openai::{Call, Quirks, RequestError};
use super::request::{Endpoint, Failure, Request};
use super::{Llm, command};
use crate::domain::llm::reply::Reply;
use crate::infra::wait;

/// A server that asks for a longer pause than this is treated as down.
const MAX_PAUSE: Duration = Duration::from_secs(120);
/// A 403 may be about one request, so a model is given up only after this many in a row.
const MAX_FORBIDDEN: u32 = 3;

/// What is known of a model from earlier requests.
#[derive(Clone)]
pub struct Known {
    quirks: Quirks,
    /// How often in a row it was forbidden, and the last words on that.
    forbidden: (u32, String),
}

impl Llm {
    fn known<T>(&self, endpoint: &Endpoint, with: impl FnOnce(&mut Known) -> T) -> T {
        let mut all = self.known.lock();
        with(all.entry(endpoint.clone()).or_insert_with(|| Known {
            quirks: Quirks::at_first(&self.settings),
            forbidden: Default::default(),
        }))
    }

    pub(super) fn is_given_up(&self, endpoint: &Endpoint) -> bool {
        self.known(endpoint, |known| known.forbidden.0 >= MAX_FORBIDDEN)
    }

    pub(super) async fn ask_endpoint(
        &self,
        endpoint: &Endpoint,
        request: &Request<'_>,
        watch: &(dyn Fn(&Reply) + Sync),
    ) -> Result<Reply, Failure> {
        let settings = &self.settings;
        let messages = request.messages.iter();
        let prompt_tokens = messages.map(|it| estimate_tokens(&it.content) + 4).sum();
        let price = settings.prices.get(&endpoint.model).copied();
        let variable = endpoint.key_variable.as_deref();
        let variable = variable.unwrap_or("api_key_env for this model");
        let mut failures = 0;
        loop {
            if let Some(message) = self.refused_key.get() {
                return Err(Failure::KeyRefused(message.clone()));
            }
            let Known { quirks, forbidden } = self.known(endpoint, |known| known.clone());
            if forbidden.0 >= MAX_FORBIDDEN {
                return Err(Failure::Failed(forbidden.1));
            }
            let room = quirks.room(settings, prompt_tokens);
            let mut claim = self.budget.claim(prompt_tokens, room, price).await?;
            if endpoint.is_program {
                return command::stream(settings, request, &mut claim, watch).await;
            }
            let mut call = Call {
                http: &self.http,
                settings,
                endpoint,
                request,
                quirks,
            };
            let outcome = call.stream(&mut claim, watch).await;
            let granted = claim.most_output;
            drop(claim);
            let mut learnt = call.quirks;
            let error = match outcome {
                Ok(reply) => {
                    self.known(endpoint, |known| {
                        known.quirks.thinks |= learnt.thinks;
                        known.forbidden.0 = 0;
                    });
                    return Ok(reply);
                }
                Err(error) => error,
            };
            let has_another_way = match &error {
                RequestError::BadRequest(complaint) => learnt.learn(complaint, granted, settings),
                RequestError::TooLong {
                    window: Some(window),
                    ..
                } => learnt.learn_window(*window, prompt_tokens, granted),
                RequestError::StillThinking(_) => {
                    learnt.thinks = true;
                    granted == room && learnt.room(settings, prompt_tokens) > room
                }
                _ => false,
            };
            if has_another_way {
                self.known(endpoint, |known| known.quirks = learnt);
                continue;
            }
            let masked = |cause: &str| self.masker.clone().mask(cause);
            match error {
                RequestError::Refused(cause) => {
                    let address = &endpoint.base_url;
                    let cause = masked(&cause);
                    let message =
                        format!("{address} refused the API key ({cause}); check {variable}");
                    let _ = self.refused_key.set(message);
                }
                RequestError::Forbidden(cause) => {
                    let cause = format!("{cause}; check that {variable} may use this model");
                    self.known(endpoint, |known| {
                        known.forbidden = (known.forbidden.0 + 1, cause.clone())
                    });
                    return Err(Failure::Failed(cause));
                }
                RequestError::Transient { cause, retry } => {
                    failures += 1;
                    match retry.pause(failures) {
                        Some(pause) if failures <= settings.http_retries && pause <= MAX_PAUSE => {
                            watch(&Reply::default());
                            let cause = masked(&format!("{}: {cause}", endpoint.model));
                            wait::pause(cause, pause).await;
                        }
                        _ => return Err(Failure::Unavailable(cause)),
                    }
                }
                RequestError::TooLong { cause, window } => {
                    let window = window.unwrap_or(u64::MAX).min(prompt_tokens);
                    return Err(Failure::TooLong { cause, window });
                }
                RequestError::BadRequest(cause)
                | RequestError::StillThinking(cause)
                | RequestError::Lasting(cause) => return Err(Failure::Failed(cause)),
            }
        }
    }
}

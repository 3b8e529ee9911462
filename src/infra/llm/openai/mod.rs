//! One request to an OpenAI-compatible endpoint, from its body to a whole reply.

mod chat;
mod errors;
mod limit;
mod models;
mod quirks;
mod received;
mod responses;

use std::time::Duration;

use async_openai::{
    Client, config::OpenAIConfig, error::OpenAIError, middleware::HttpRequestFactory,
};
use futures::StreamExt;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use serde_json::Value;
use tokio::time::Instant;

use super::budget::{Claim, estimate_tokens};
use super::request::{Endpoint, Message, Request};
use crate::domain::llm::reply::Reply;
use crate::domain::text::clip;
use crate::infra::config;
use crate::infra::wait::Wait;
use errors::{Retry, Unstreamed};
use limit::{Limit, MAX_REPLY_BYTES, TOO_LARGE};
use received::Received;

pub use errors::RequestError;
pub use quirks::Quirks;

/// Warm enough for a second try to differ from the first.
const SECOND_TRY_TEMPERATURE: f64 = 0.5;
/// Usage may follow the finish, but a server that then keeps the line open is done.
const AFTER_FINISH: Duration = Duration::from_secs(2);
/// A silence that is longer than this is shown.
const NOTICED: Duration = Duration::from_secs(15);
const CLOCK_STEP: Duration = Duration::from_millis(250);

pub struct Call<'a> {
    pub http: &'a reqwest::Client,
    pub settings: &'a config::Llm,
    pub endpoint: &'a Endpoint,
    pub request: &'a Request<'a>,
    pub quirks: Quirks,
}

/// How long a request has gone without text.
struct Silence {
    since: Instant,
    has_had_text: bool,
    shown: Option<Wait>,
}

impl Silence {
    fn begin(has_had_text: bool) -> Self {
        Self {
            since: Instant::now(),
            has_had_text,
            shown: None,
        }
    }
}

impl Call<'_> {
    /// Notes in `quirks` whether the model has thought.
    pub async fn stream(
        &mut self,
        claim: &mut Claim<'_>,
        watch: &(dyn Fn(&Reply) + Sync),
    ) -> Result<Reply, RequestError> {
        let mut received = Received::default();
        self.receive(&mut received, claim, watch).await?;
        self.quirks.thinks |= received.has_thought();
        received.check_whole(self.request, claim.most_output)?;
        Ok(received.reply)
    }

    async fn receive(
        &self,
        received: &mut Received,
        claim: &mut Claim<'_>,
        watch: &(dyn Fn(&Reply) + Sync),
    ) -> Result<(), RequestError> {
        let limit = Limit::new();
        let client = self.client(limit.clone())?;
        let chat = client.chat();
        let mut silence = Silence::begin(false);
        let opening = chat.create_stream_byot::<_, Value>(self.body(claim.most_output));
        let mut chunks = match self.in_time(opening, &limit, &mut silence).await? {
            Ok(chunks) => chunks,
            Err(error) => {
                self.take(received, &self.unstreamed(error)?, claim)?;
                watch(&received.reply);
                return Ok(());
            }
        };
        loop {
            let next = if received.finish.is_some() {
                let last = tokio::time::timeout(AFTER_FINISH, chunks.next());
                last.await.unwrap_or_default()
            } else {
                self.in_time(chunks.next(), &limit, &mut silence).await?
            };
            let before = received.bytes();
            match next {
                Some(Ok(chunk)) => self.take(received, &chunk, claim)?,
                Some(Err(OpenAIError::JSONDeserialize(_, data)))
                    if !data.trim_start().starts_with('{') => {}
                _ if received.finish.is_some() => return Ok(()),
                _ if limit.was_passed() => return Err(RequestError::Lasting(TOO_LARGE.into())),
                Some(Err(error)) => {
                    let cause = format!("the stream broke off: {}", clip(&error.to_string(), 200));
                    return Err(RequestError::transient(cause, Retry::Backoff));
                }
                None => return Ok(()),
            }
            if received.bytes() > before {
                silence = Silence::begin(true);
                watch(&received.reply);
            } else if received.finish.is_some() && silence.since.elapsed() > 2 * AFTER_FINISH {
                return Ok(());
            }
        }
    }

    /// Two clocks run: a short one that any byte resets, and a long one that only text does.
    async fn in_time<T>(
        &self,
        work: impl Future<Output = T>,
        limit: &Limit,
        silence: &mut Silence,
    ) -> Result<T, RequestError> {
        let stalled = |cause: String| Err(RequestError::transient(cause, Retry::Once));
        let for_bytes = self.settings.stall_timeout_secs;
        let for_text = self.settings.text_timeout_secs;
        let quirks = &self.quirks;
        let may_send_nothing =
            !silence.has_had_text && (quirks.no_stream || quirks.wants_responses || quirks.thinks);
        let mut work = std::pin::pin!(work);
        loop {
            if silence.since.elapsed().as_secs() >= for_text {
                return stalled(format!(
                    "the server gave no text for {for_text} s (llm.text_timeout_secs)"
                ));
            }
            if silence.since.elapsed() > NOTICED && silence.shown.is_none() {
                let cause = format!("{} is busy or thinking", self.endpoint.model);
                silence.shown = Some(Wait::begin(cause));
            }
            if let Ok(done) = tokio::time::timeout(CLOCK_STEP, &mut work).await {
                return Ok(done);
            }
            if !may_send_nothing && limit.since_last_byte().as_secs() >= for_bytes {
                return stalled(format!(
                    "the stream stalled: nothing came for {for_bytes} s (llm.stall_timeout_secs)"
                ));
            }
        }
    }

    fn client(&self, limit: Limit) -> Result<Client<OpenAIConfig>, RequestError> {
        let key = key_for(self.endpoint).map_err(|cause| RequestError::Refused(cause.into()))?;
        // Left unset, each of these is read from the environment, and would go to any provider.
        let settings = OpenAIConfig::new()
            .with_api_base(&self.endpoint.base_url)
            .with_api_key(key.as_deref().unwrap_or_default());
        let settings = settings.with_org_id("").with_project_id("");
        let http = self.http.clone();
        let keyless = key.is_none();
        let wants_responses = self.quirks.wants_responses;
        let service = tower::service_fn(move |factory: HttpRequestFactory| {
            let http = http.clone();
            let limit = limit.clone();
            async move {
                let mut request = factory.build().await?;
                if keyless {
                    request.headers_mut().remove(AUTHORIZATION);
                }
                // Both APIs stream JSON events, so one reader serves them.
                if wants_responses {
                    let url = request.url_mut();
                    url.set_path(&url.path().replace("/chat/completions", "/responses"));
                }
                let response = http.execute(request).await?;
                let kind = response
                    .headers()
                    .get(CONTENT_TYPE)
                    .and_then(|kind| kind.to_str().ok())
                    .unwrap_or_default();
                if response.status().is_success()
                    && !kind.contains("application/json")
                    && !kind.contains("html")
                {
                    return Ok(limit.on(response));
                }
                Err(OpenAIError::Boxed(Box::new(
                    Unstreamed::read(response).await?,
                )))
            }
        });
        Ok(Client::build(self.http.clone(), settings).with_http_service(service))
    }

    fn body(&self, room: u64) -> Value {
        let mut body = if self.quirks.wants_responses {
            responses::body(self, room)
        } else {
            chat::body(self, room)
        };
        body["model"] = self.endpoint.model.as_str().into();
        body["stream"] = (!self.quirks.no_stream).into();
        if !self.quirks.no_temperature {
            let mut temperature = self.settings.temperature;
            if self.request.fresh || self.request.attempt > 0 {
                temperature = temperature.max(SECOND_TRY_TEMPERATURE);
            }
            body["temperature"] = temperature.into();
        }
        body
    }

    fn messages(&self) -> Vec<Message> {
        let mut messages = self.request.messages.to_vec();
        if self.quirks.no_system_role && messages.len() > 1 && messages[0].role == "system" {
            let system = messages.remove(0).content;
            messages[0].content.insert_str(0, &format!("{system}\n\n"));
        }
        messages
    }

    fn effort(&self) -> Option<&str> {
        if self.quirks.no_effort {
            return None;
        }
        self.settings.reasoning_effort.as_deref()
    }

    /// A whole reply from a server that does not stream, or the fault.
    fn unstreamed(&self, error: OpenAIError) -> Result<Value, RequestError> {
        let address = &self.endpoint.base_url;
        let response = match &error {
            OpenAIError::Boxed(inner) => inner.downcast_ref::<Unstreamed>(),
            _ => None,
        };
        let Some(response) = response else {
            let is_down = matches!(&error, OpenAIError::Reqwest(error) if error.is_connect());
            let cause = anyhow::Error::new(error).root_cause().to_string();
            if !is_down {
                let cause = format!("{address} gave no whole answer ({cause})");
                return Err(RequestError::transient(cause, Retry::Backoff));
            }
            let cause =
                format!("cannot reach {address} ({cause}); check llm.base_url, and any proxy");
            return Err(RequestError::transient(cause, Retry::Soon));
        };
        if !(200..300).contains(&response.status) {
            return Err(response.to_error());
        }
        if response.body.len() > MAX_REPLY_BYTES {
            return Err(RequestError::Lasting(TOO_LARGE.into()));
        }
        serde_json::from_str(&response.body).map_err(|error| {
            if error.is_eof() {
                return RequestError::transient("the reply broke off".into(), Retry::Backoff);
            }
            RequestError::Lasting(format!(
                "{address} does not answer as a chat endpoint; check llm.base_url"
            ))
        })
    }

    fn take(
        &self,
        received: &mut Received,
        chunk: &Value,
        claim: &mut Claim<'_>,
    ) -> Result<(), RequestError> {
        if self.quirks.wants_responses {
            responses::take(received, chunk)?;
        } else {
            chat::take(received, chunk)?;
        }
        let reply = &received.reply;
        claim.used = match received.counted {
            Some(counted) => (counted.prompt, counted.completion),
            None => (
                claim.prompt_estimate,
                estimate_tokens(&reply.content) + estimate_tokens(&reply.reasoning),
            ),
        };
        received.check_size(self.request)
    }
}

/// The key to send, or why the request is not worth sending.
fn key_for(endpoint: &Endpoint) -> Result<Option<String>, &'static str> {
    match endpoint
        .key_variable
        .as_deref()
        .and_then(config::variable_value)
    {
        Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err("not sent: it holds a blank or a line break")
        }
        None if endpoint.base_url.starts_with("https://api.openai.com") => {
            Err("not sent: none is set")
        }
        key => Ok(key),
    }
}

//! Asks an OpenAI-compatible endpoint, or a program: fallbacks, retries, the cache and the token cap.

mod budget;
mod command;
pub mod ollama;
mod openai;
mod request;
mod retry;
pub mod templates;

use std::{collections::HashMap, sync::OnceLock, time::Duration};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use tokio::sync::Semaphore;

use crate::domain::llm::reply::Reply;
use crate::domain::text::secret::Masker;
use crate::infra::config::{self, ModelRef};
use crate::infra::store::Store;
use request::Endpoint;
use retry::Known;

pub use budget::{Budget, estimate_tokens};
pub use request::{Failure, Message, Request, Role};

pub struct Answer {
    pub reply: Reply,
    pub model: String,
    /// How many of the role's models come after this one.
    pub fallbacks: usize,
}

pub struct Llm {
    settings: config::Llm,
    http: reqwest::Client,
    /// Keeps the replies. There is none outside a repository.
    store: Option<Store>,
    masker: Masker,
    pub budget: Budget,
    slots: Semaphore,
    known: Mutex<HashMap<Endpoint, Known>>,
    refused_key: OnceLock<String>,
}

impl Llm {
    pub fn new(config: &config::Config, store: impl Into<Option<Store>>) -> Result<Self> {
        let settings = config.llm.clone();
        if !url::Url::parse(&settings.base_url).is_ok_and(|url| url.scheme().starts_with("http")) {
            bail!(
                "llm.base_url (OPENAI_BASE_URL) is {:?}; give a URL such as http://localhost:11434/v1",
                settings.base_url
            );
        }
        let http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(settings.connect_timeout_secs))
            .build();
        Ok(Self {
            http: http.context("cannot set up an HTTP client")?,
            budget: Budget::new(settings.max_total_tokens),
            slots: Semaphore::new(settings.concurrency.get().min(1024)),
            known: Mutex::default(),
            refused_key: OnceLock::new(),
            masker: config.masker(),
            store: if settings.cache { store.into() } else { None },
            settings,
        })
    }

    /// The role's model, then the main one, then the fallbacks.
    fn endpoints(&self, role: Role) -> Vec<Endpoint> {
        let settings = &self.settings;
        let own = match role {
            Role::Main => None,
            Role::Weak => settings.weak_model.clone(),
            Role::Reasoning => settings.reasoning_model.clone(),
        };
        let program = if settings.command.is_empty() {
            None
        } else {
            settings.name()
        };
        let mut endpoints = Vec::new();
        for model in own
            .into_iter()
            .chain(settings.name().map(ModelRef::Name))
            .chain(settings.fallback_models.clone())
        {
            let (model, base_url, key_variable) = match model {
                // Who has chosen a program has chosen no endpoint for a bare name to be on.
                ModelRef::Name(name) if program.is_some() => {
                    if Some(&name) == program.as_ref() {
                        endpoints.push(Endpoint::program(name, &settings.command));
                    }
                    continue;
                }
                ModelRef::Name(model) => (model, None, None),
                ModelRef::Elsewhere {
                    model,
                    base_url,
                    api_key_env,
                } => (model, base_url, api_key_env),
            };
            // The main key never goes to another endpoint.
            let at_home = base_url
                .as_ref()
                .is_none_or(|url| *url == settings.base_url);
            let key_variable = key_variable.or_else(|| {
                if at_home {
                    Some(settings.api_key_env.clone())
                } else {
                    None
                }
            });
            let base_url = base_url
                .as_ref()
                .unwrap_or(&settings.base_url)
                .trim_end_matches('/')
                .to_owned();
            let endpoint = Endpoint {
                model,
                base_url,
                key_variable,
                is_program: false,
            };
            if !endpoints.contains(&endpoint) {
                endpoints.push(endpoint);
            }
        }
        endpoints
    }

    pub fn choices(&self, role: Role) -> usize {
        self.endpoints(role).len()
    }

    /// Streams one answer. `watch` sees the reply so far, which starts again after a fault.
    pub async fn ask(
        &self,
        request: &Request<'_>,
        watch: &(dyn Fn(&Reply) + Sync),
    ) -> Result<Answer, Failure> {
        let mut endpoints = self.endpoints(request.role);
        endpoints.drain(..request.passed_over.min(endpoints.len()));
        let key = |endpoint: &Endpoint| {
            let all = serde_json::json!([
                endpoint.base_url,
                endpoint.model,
                request.messages,
                request.attempt
            ]);
            let effort = self.settings.reasoning_effort.as_deref();
            let all = format!("{all}{}", effort.unwrap_or_default());
            blake3::hash(all.as_bytes()).to_hex().to_string()
        };
        let answer = |endpoint: &Endpoint, reply| Answer {
            reply,
            model: endpoint.model.clone(),
            fallbacks: endpoints
                .iter()
                .rev()
                .take_while(|other| *other != endpoint)
                .count(),
        };
        if !request.fresh
            && let Some(store) = &self.store
        {
            for endpoint in endpoints.iter() {
                if let Some(reply) = store
                    .reply(&key(endpoint))
                    .map_err(|error| Failure::Fatal(format!("{error:#}")))?
                {
                    return Ok(answer(endpoint, reply));
                }
            }
        }
        let _slot = self.slots.acquire().await;
        let mut failures = Vec::new();
        for endpoint in &endpoints {
            match self.ask_endpoint(endpoint, request, watch).await {
                Ok(reply) => {
                    if let Some(store) = &self.store {
                        store
                            .save_reply(&key(endpoint), &reply)
                            .map_err(|error| Failure::Fatal(format!("{error:#}")))?;
                    }
                    return Ok(answer(endpoint, reply));
                }
                Err(failure) if failure.stops_all() => return Err(failure),
                Err(failure) => failures.push((endpoint, failure)),
            }
        }
        Err(self.joined(&failures, request))
    }

    /// Each model's failure as one, of the kind that leaves the caller the most hope.
    fn joined(&self, failures: &[(&Endpoint, Failure)], request: &Request) -> Failure {
        let mut causes = Vec::new();
        let mut largest_window = None;
        let mut may_pass = false;
        for (endpoint, failure) in failures {
            causes.push(format!("{}: {failure}", endpoint.model));
            if let Failure::TooLong { window, .. } = failure {
                largest_window = largest_window.max(Some(*window));
            }
            may_pass |= matches!(failure, Failure::Unavailable(_));
        }
        let cause = self.masker.clone().mask(&causes.join("; "));
        let all = self.endpoints(request.role);
        if let Some(window) = largest_window {
            Failure::TooLong { cause, window }
        } else if may_pass {
            Failure::Unavailable(cause)
        } else if all.iter().all(|endpoint| self.is_given_up(endpoint)) {
            Failure::Fatal(cause)
        } else {
            Failure::Failed(cause)
        }
    }
}

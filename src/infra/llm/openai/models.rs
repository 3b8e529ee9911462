//! Which models an endpoint has, and whether those in the settings answer.

use std::time::Duration;

use serde_json::Value;

use super::errors::Unstreamed;
use super::key_for;
use crate::domain::text::escape::one_line;
use crate::domain::text::list_some;
use crate::infra::llm::{Endpoint, Llm, Message, Request, Role};

const TIMEOUT: Duration = Duration::from_secs(20);

impl Llm {
    /// The names that the main endpoint lists.
    pub async fn models(&self) -> Result<Vec<String>, String> {
        self.listed_by(&Endpoint {
            model: String::new(),
            base_url: self.settings.base_url.trim_end_matches('/').to_owned(),
            key_variable: Some(self.settings.api_key_env.clone()),
            is_program: false,
        })
        .await
    }

    async fn listed_by(&self, endpoint: &Endpoint) -> Result<Vec<String>, String> {
        let url = format!("{}/models", endpoint.base_url);
        let masked = |cause: &str| self.masker.clone().mask(&format!("{url}: {cause}"));
        let mut request = self.http.get(&url).timeout(TIMEOUT);
        if let Some(key) =
            key_for(endpoint).map_err(|cause| masked(&format!("the key was {cause}")))?
        {
            request = request.bearer_auth(key);
        }
        let answer = async { Unstreamed::read(request.send().await?).await };
        let answer = answer.await.map_err(|error| {
            let cause = anyhow::Error::new(error).root_cause().to_string();
            masked(&format!("{cause}; check llm.base_url"))
        })?;
        let body: Value = serde_json::from_str(&answer.body).unwrap_or_default();
        let listed = body["data"].as_array().or(body.as_array());
        let listed = listed.ok_or_else(|| masked(&format!("no list of models ({answer})")))?;
        let mut names: Vec<String> = listed
            .iter()
            .filter_map(|model| model["id"].as_str().map(one_line))
            .collect();
        names.sort();
        Ok(names)
    }

    /// Asks each model in the settings for a word, since one that is listed may refuse every request.
    pub async fn probe(&self) -> Vec<Result<String, String>> {
        let mut endpoints = Vec::new();
        for endpoint in [Role::Main, Role::Weak, Role::Reasoning]
            .into_iter()
            .flat_map(|role| self.endpoints(role))
        {
            if !endpoints.contains(&endpoint) {
                endpoints.push(endpoint);
            }
        }
        let mut outcomes = Vec::new();
        for endpoint in &endpoints {
            outcomes.push(self.probe_one(endpoint).await);
        }
        outcomes
    }

    async fn probe_one(&self, endpoint: &Endpoint) -> Result<String, String> {
        let Endpoint {
            model, base_url, ..
        } = endpoint;
        let messages = [Message {
            role: "user",
            content: "Reply with the one word OK.".into(),
        }];
        let request = Request::new(Role::Main, &messages, 0, false);
        let failure = match self.ask_endpoint(endpoint, &request, &|_| {}).await {
            Ok(_) if endpoint.is_program => return Ok(format!("{model} answers as llm.command")),
            Ok(_) => return Ok(format!("{model} answers at {base_url}")),
            Err(failure) => failure,
        };
        let mut cause = format!("{model}: {failure}");
        if !endpoint.is_program
            && let Ok(listed) = self.listed_by(endpoint).await
            && !listed.is_empty()
        {
            cause += &format!("; the endpoint offers {}", list_some(listed, 12));
        }
        Err(cause)
    }
}

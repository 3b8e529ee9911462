//! Tokens and money spent on models.

use serde::{Deserialize, Serialize};

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub requests: u64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// Dollars, for the models that have a price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }

    /// Books one request.
    pub fn add(&mut self, prompt_tokens: u64, completion_tokens: u64, price: Option<Price>) {
        let cost = price.map(|price| {
            (prompt_tokens as f64 * price.input + completion_tokens as f64 * price.output) / 1e6
        });
        *self += Self {
            requests: 1,
            prompt_tokens,
            completion_tokens,
            cost,
        };
    }

    /// What has been added since `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            requests: self.requests - earlier.requests,
            prompt_tokens: self.prompt_tokens - earlier.prompt_tokens,
            completion_tokens: self.completion_tokens - earlier.completion_tokens,
            cost: self.cost.map(|cost| cost - earlier.cost.unwrap_or(0.0)),
        }
    }

    /// "12.3k tokens, $0.0031".
    pub fn label(&self) -> String {
        let tokens = match self.tokens() {
            few @ ..10_000 => few.to_string(),
            many => format!("{:.1}k", many as f64 / 1e3),
        };
        format!(
            "{tokens} tokens{}",
            self.cost
                .map(|cost| format!(", ${cost:.4}"))
                .unwrap_or_default()
        )
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.requests = self.requests.saturating_add(more.requests);
        self.prompt_tokens = self.prompt_tokens.saturating_add(more.prompt_tokens);
        self.completion_tokens = self
            .completion_tokens
            .saturating_add(more.completion_tokens);
        self.cost = [self.cost, more.cost]
            .into_iter()
            .flatten()
            .reduce(|a, b| a + b);
    }
}

//! Looks for an Ollama on this machine, to offer its models to a user who has set none.

use std::time::Duration;

use serde::Deserialize;

use crate::infra::config::variable_value;

#[derive(Clone, Debug)]
pub struct LocalModel {
    pub name: String,
    pub base_url: String,
}

#[derive(Deserialize)]
struct Listing {
    models: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    /// Set for a model that runs in a cloud.
    remote_host: Option<String>,
}

/// Where `OLLAMA_HOST` says, or the usual place. `None` for another machine.
fn address() -> Option<String> {
    let host = variable_value("OLLAMA_HOST").unwrap_or_default();
    let local =
        regex::regex!(r"^(?:http://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|)(?::(\d+))?/?$");
    let found = local.captures(&host)?;
    let name = match &found[1] {
        "" | "0.0.0.0" => "127.0.0.1",
        name => name,
    };
    let port = found.get(2).map_or("11434", |port| port.as_str());
    Some(format!("http://{name}:{port}"))
}

/// Empty if nothing answers.
pub async fn local_models() -> Vec<LocalModel> {
    let Some(address) = address() else {
        return Vec::new();
    };
    let listing = async {
        let http = reqwest::Client::builder().no_proxy().build()?;
        let request = http.get(format!("{address}/api/tags"));
        let answer = request.timeout(Duration::from_secs(2)).send().await?;
        answer.json::<Listing>().await
    };
    let mut models = Vec::new();
    for listed in listing
        .await
        .map(|listing| listing.models)
        .unwrap_or_default()
    {
        if listed.remote_host.is_none() && !listed.name.contains("embed") {
            models.push(LocalModel {
                name: listed.name,
                base_url: format!("{address}/v1"),
            });
        }
    }
    models
}

//! Who sent a webhook, and whether they know the secret.

use axum::http::HeaderMap;
use octocrab::models::webhook_events::verify_signature;

use crate::infra::config::ForgeKind;

pub struct Delivery {
    pub forge: ForgeKind,
    pub event: String,
    /// The same when it is delivered again.
    pub id: String,
}

/// `None` unless it is signed with the secret, or on GitLab carries it.
pub fn check(headers: &HeaderMap, body: &[u8], secret: &str) -> Option<Delivery> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let signed = || {
        let gitea = header("x-gitea-signature").map(|hex| format!("sha256={hex}"));
        let signature = header("x-hub-signature-256").map(String::from).or(gitea);
        signature.is_some_and(|signature| verify_signature(&signature, secret, body).is_ok())
    };
    // Gitea sends GitHub's headers too, and gives a redelivery a new id.
    let (forge, event, id, genuine) = match (header("x-gitlab-event"), header("x-gitea-event")) {
        (Some(event), _) => {
            // Hashes are compared in constant time.
            let genuine = header("x-gitlab-token").is_some_and(|token| {
                blake3::hash(token.as_bytes()) == blake3::hash(secret.as_bytes())
            });
            (
                ForgeKind::GitLab,
                event,
                header("idempotency-key").or(header("x-gitlab-event-uuid")),
                genuine,
            )
        }
        (_, Some(event)) => (ForgeKind::Gitea, event, None, signed()),
        _ => (
            ForgeKind::GitHub,
            header("x-github-event").unwrap_or_default(),
            header("x-github-delivery"),
            signed(),
        ),
    };
    genuine.then(|| Delivery {
        forge,
        event: event.to_owned(),
        id: blake3::hash(id.map_or(body, str::as_bytes)).to_hex()[..32].to_owned(),
    })
}

//! Who sent a webhook, and whether they know the secret.

use http::HeaderMap;

use crate::infra::config::ForgeKind;

pub struct Delivery {
    pub forge: ForgeKind,
    pub event: String,
    /// The same when it is delivered again.
    pub id: String,
}

/// What the headers of a webhook say.
pub struct WebhookHeaders<'a> {
    pub event: &'a str,
    /// With none, the body tells one delivery from another.
    pub id: Option<&'a str>,
    pub knows_secret: bool,
}

pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// `None` unless the sender knows the secret.
pub fn check(headers: &HeaderMap, body: &[u8], secret: &str) -> Option<Delivery> {
    // GitHub is asked last, since others send its headers too.
    for forge in ForgeKind::ALL.into_iter().rev() {
        let Some(claim) = forge.api().read_delivery(headers, body, secret) else {
            continue;
        };
        if !claim.knows_secret {
            return None;
        }
        let hash = blake3::hash(claim.id.map_or(body, str::as_bytes));
        return Some(Delivery {
            forge,
            event: claim.event.to_owned(),
            id: hash.to_hex()[..32].to_owned(),
        });
    }
    None
}

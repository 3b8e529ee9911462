//! What the readers of JSON share.

use std::collections::BTreeMap;

use anyhow::Result;

/// Reads a record that is either an entry, or a document with a list of entries under `key`.
pub fn entries<T: serde::de::DeserializeOwned>(
    record: &str,
    key: &str,
) -> serde_json::Result<Vec<T>> {
    let fields: BTreeMap<String, &serde_json::value::RawValue> = serde_json::from_str(record)?;
    match fields.get(key).filter(|list| list.get().starts_with('[')) {
        Some(list) => serde_json::from_str(list.get()),
        None => serde_json::from_str(record).map(|entry| vec![entry]),
    }
}

/// For a list that a tool may write as null.
pub fn or_default<'de, D: serde::Deserializer<'de>, T: serde::Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    <Option<T> as serde::Deserialize>::deserialize(from).map(Option::unwrap_or_default)
}

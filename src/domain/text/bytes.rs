//! Bytes in JSON: a string where they are UTF-8, and a list of numbers where they are not.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Stored {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<Stored> for Vec<u8> {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Text(text) => text.into_bytes(),
            Stored::Bytes(bytes) => bytes,
        }
    }
}

pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.serialize(to),
        Err(_) => bytes.serialize(to),
    }
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    Stored::deserialize(from).map(Vec::from)
}

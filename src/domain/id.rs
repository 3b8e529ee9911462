//! Content-derived identifiers. They are stored, so the way they are hashed must never change.

/// Hashes the parts, each with its length, so that `["ab", "c"]` and `["a", "bc"]` differ.
pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        let part = part.as_ref();
        hasher.update(&(part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    let mut first = [0; 8];
    first.copy_from_slice(&hasher.finalize().as_bytes()[..8]);
    u64::from_le_bytes(first)
}

/// Declares an id that prints and serializes as 16 hex digits.
macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub struct $name(pub u64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{:016x}", self.0)
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> String {
                id.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = std::num::ParseIntError;
            fn try_from(hex: String) -> Result<Self, Self::Error> {
                u64::from_str_radix(&hex, 16).map(Self)
            }
        }
    };
}
pub(crate) use id_type;

id_type!(EditId);

/// The approved edits that a follow-up was made on top of, sorted. Empty on the base.
pub type Basis = std::sync::Arc<[EditId]>;

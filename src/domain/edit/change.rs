//! A replacement as it is anchored for composition.

use serde::{Deserialize, Serialize};

use crate::domain::id::{digest, id_type};

id_type!(ChangeId);

/// A replacement anchored to bytes that never move: the base's, or the new text of another change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub within: Option<ChangeId>,
    pub start: usize,
    pub end: usize,
    #[serde(with = "crate::domain::text::bytes")]
    pub text: Vec<u8>,
}

impl Change {
    /// Identical changes have one id, which is how they merge.
    pub fn id(&self) -> ChangeId {
        let place = [
            self.within.map_or(0, |id| id.0),
            self.start as u64,
            self.end as u64,
        ];
        ChangeId(digest([
            place.map(u64::to_le_bytes).as_flattened(),
            &self.text,
        ]))
    }
}

//! The names that a run is stored under. A bundle may come from another program or a later version,
//! so each enum keeps a name that it does not know.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! stored_by_name {
    ($name:ident) => {
        impl From<String> for $name {
            fn from(name: String) -> Self {
                name.as_str().into()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    };
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(from = "String", into = "String")]
#[strum(serialize_all = "snake_case")]
pub enum Category {
    Syntax,
    Type,
    TestFailure,
    Security,
    Style,
    Formatting,
    #[strum(default)]
    Other(String),
}

stored_by_name!(Category);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(from = "String", into = "String")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    Error,
    Warning,
    Info,
    #[strum(default)]
    Other(String),
}

stored_by_name!(Level);

/// The states before these two are named after their tier.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(from = "String", into = "String")]
pub enum StateName {
    #[strum(serialize = "S_SUCCESS")]
    Success,
    #[strum(serialize = "S4_QUARANTINE")]
    Quarantine,
    #[strum(default)]
    Other(String),
}

stored_by_name!(StateName);

/// That of a bundle which names none.
impl Default for StateName {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

/// `0` for the baseline, `1` for the first attempt, and `0b` or `1b` for a mechanical fix after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct StageLabel {
    pub attempt: usize,
    pub mechanical: bool,
}

impl StageLabel {
    pub const BASELINE: Self = Self {
        attempt: 0,
        mechanical: false,
    };
}

impl fmt::Display for StageLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = if self.mechanical { "b" } else { "" };
        f.pad(&format!("{}{suffix}", self.attempt))
    }
}

impl From<StageLabel> for String {
    fn from(label: StageLabel) -> Self {
        label.to_string()
    }
}

impl TryFrom<String> for StageLabel {
    type Error = std::num::ParseIntError;

    fn try_from(label: String) -> Result<Self, Self::Error> {
        Ok(Self {
            attempt: label.trim_end_matches('b').parse()?,
            mechanical: label.ends_with('b'),
        })
    }
}

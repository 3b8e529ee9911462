//! A finding's type and severity, which set its place in the queue.

use serde::{Deserialize, Serialize};

/// In queue order.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::IntoStaticStr,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Security,
    Test,
    #[strum(serialize = "type check")]
    TypeCheck,
    #[default]
    Lint,
    Docstring,
    Format,
}

impl Kind {
    pub fn label(self) -> &'static str {
        self.into()
    }
}

/// In queue order.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::IntoStaticStr,
    Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Critical,
    High,
    Medium,
    #[default]
    Low,
}

impl Severity {
    pub fn label(self) -> &'static str {
        self.into()
    }
}

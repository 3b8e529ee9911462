//! What we know of the tools' rules.

pub mod name;

//! What we know of programming languages.

pub mod imports;
pub mod outline;
pub mod syntax;

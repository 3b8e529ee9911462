//! Reads what tools print. Each format has a file in `formats`, and all give the same `Report`.

pub mod advisory;
pub mod archive;
pub mod coverage;
pub mod dedup;
pub mod formats;
mod json;
pub mod locate;
mod notebook;
mod patch;
pub mod paths;
mod producer;
mod quirks;
mod raw;
mod reader;
mod reading;
mod records;
mod saved;
mod trace;
mod xml;

pub use formats::Format;
pub use raw::{MAX_BYTES, Position, RawEdits, RawFinding, Report};
pub use reading::Reading;
pub use saved::decode;

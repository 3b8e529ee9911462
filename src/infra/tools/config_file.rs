//! Tells whether a file is a tool's own config.

use std::path::Path;

/// Whether the file is there, and has the pattern if one is given.
pub fn contains(file: &Path, pattern: &Option<String>) -> bool {
    let Ok(bytes) = std::fs::read(file) else {
        return pattern.is_none() && file.is_dir();
    };
    let content =
        String::from_utf8_lossy(&crate::domain::report::decode(&bytes)).replace("\r\n", "\n");
    pattern.as_ref().is_none_or(|pattern| {
        regex::Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(&content))
    })
}

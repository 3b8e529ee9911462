//! Code that the compiler passed over, for a `cfg` or a build constraint. No tool says a word of it,
//! so its silence proves nothing there.

mod go;
mod rust;

use std::collections::BTreeSet;

use crate::domain::language::syntax::Syntax;
use crate::domain::names::Sources;
use crate::domain::signal::Build;

/// What the compilers build for, in Rust's words.
#[derive(Clone, Copy)]
pub struct Platform {
    pub os: &'static str,
    pub arch: &'static str,
    pub family: &'static str,
}

/// Why only a person can judge an edit, if that is so. It names no line.
pub fn doubt(
    before: &Syntax,
    after: &Syntax,
    sources: &Sources,
    builds: &BTreeSet<Build>,
    platform: Platform,
) -> Option<String> {
    match before.language.title {
        "Rust" => rust::doubt(before, after, sources, builds, platform),
        "Go" => go::doubt(before, platform),
        _ => None,
    }
}

//! Code that the compiler passed over, for a `cfg` or a build constraint. No tool says a word of it,
//! so its silence proves nothing there.

mod go;
mod rust;

use std::collections::BTreeSet;

use crate::domain::language::syntax::Syntax;
use crate::domain::names::Sources;
use crate::domain::signal::Build;

/// Why only a person can judge an edit, if that is so. It names no line.
pub fn doubt(
    before: &Syntax,
    after: &Syntax,
    sources: &Sources,
    builds: &BTreeSet<Build>,
) -> Option<String> {
    match before.language.title {
        "Rust" => rust::doubt(before, after, sources, builds),
        "Go" => go::doubt(before),
        _ => None,
    }
}

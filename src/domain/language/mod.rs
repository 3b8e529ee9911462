//! What we know of programming languages: a file for each, and what can be done with any of them.

mod bash;
pub mod excerpt;
mod go;
pub mod imports;
mod javascript;
pub mod outline;
mod powershell;
pub mod python;
mod rust;
mod spec;
pub mod syntax;
mod typescript;

use crate::domain::text::RepoPath;

pub use python::PYTHON;
pub use rust::RUST;
pub use spec::Language;

const LANGUAGES: &[&Language] = &[
    &PYTHON,
    &RUST,
    &javascript::JAVASCRIPT,
    &typescript::TYPESCRIPT,
    &typescript::TSX,
    &go::GO,
    &bash::BASH,
    &powershell::POWERSHELL,
];

/// Code that a review can name, though we cannot parse it.
const WITHOUT_GRAMMAR: &[(&str, &[&str])] = &[
    ("Python", &["ipynb"]),
    ("Java", &["java"]),
    ("Kotlin", &["kt", "kts"]),
    ("C", &["c", "h"]),
    ("C++", &["cc", "cpp", "cxx", "hpp"]),
    ("C#", &["cs"]),
    ("Ruby", &["rb"]),
    ("PHP", &["php"]),
    ("Swift", &["swift"]),
    ("Scala", &["scala"]),
    ("SQL", &["sql"]),
];

impl Language {
    pub fn of(path: &RepoPath) -> Option<&'static Self> {
        let extension = path.extension().to_lowercase();
        let mut all = LANGUAGES.iter().copied();
        all.find(|language| language.extensions.contains(&extension.as_str()))
    }
}

/// The name of a file's language, if the file is code.
pub fn title_of(path: &RepoPath) -> Option<&'static str> {
    if let Some(language) = Language::of(path) {
        return Some(language.title);
    }
    let extension = path.extension().to_lowercase();
    for (title, extensions) in WITHOUT_GRAMMAR {
        if extensions.contains(&extension.as_str()) {
            return Some(title);
        }
    }
    None
}

//! What a compiler's silence does not show of an edit to Rust or Go.

use std::env::consts;

use anyhow::Result;

use crate::app::checker::Checker;
use crate::domain::language::syntax::Syntax;
use crate::domain::text::{RepoPath, Text};
use crate::domain::verdict::grade;
use crate::domain::verdict::{emptied, go_version, unbuilt};
use crate::infra::scratch::Overlay;

const THIS_MACHINE: unbuilt::Platform = unbuilt::Platform {
    os: consts::OS,
    arch: consts::ARCH,
    family: consts::FAMILY,
};

pub fn applies_to(path: &RepoPath) -> bool {
    matches!(path.extension(), "rs" | "go")
}

/// Why only a person can judge a change of this file, if that is so.
pub async fn doubt(
    checker: &Checker,
    path: &RepoPath,
    before: &Text,
    after: &Text,
) -> Result<Option<String>> {
    if !applies_to(path) {
        return Ok(None);
    }
    let mut builds = Default::default();
    if let Some(clippy) = checker
        .tool("clippy")
        .filter(|clippy| clippy.applies_to(path))
        && let Ok(base) = checker.check_one(clippy, &Overlay::new()).await?
    {
        builds = base.builds.clone();
    }
    let mut go_library = None;
    if path.extension() == "go" {
        go_library = checker.go_library().await;
    }
    let Some(before) = Syntax::parse(path, before) else {
        return Ok(None);
    };
    let Some(after) = before.with_text(after) else {
        return Ok(None);
    };
    let sources = checker.sources();
    if grade::of_syntax(&before, &after, sources).keeps_the_code() {
        return Ok(None);
    }
    let is_too_new = || {
        let library = go_library?;
        let manifest = module_of(checker, path)?;
        go_version::doubt(&before, &after, &manifest, library, sources)
    };
    Ok(emptied::doubt(&before, &after)
        .or_else(|| unbuilt::doubt(&before, &after, sources, &builds, THIS_MACHINE))
        .or_else(is_too_new))
}

/// The text of the nearest `go.mod`.
fn module_of(checker: &Checker, path: &RepoPath) -> Option<String> {
    let files = checker.checkout.files.iter();
    let nearest = files
        .filter(|file| file.file_name() == "go.mod" && path.is_in(file.folder()))
        .max_by_key(|file| file.folder().len())?;
    let text = checker.checkout.base(nearest).ok()?;
    Some(String::from_utf8_lossy(text.bytes()).into_owned())
}

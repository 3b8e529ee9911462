//! What a compiler's silence does not show of an edit to Rust or Go.

use anyhow::Result;

use crate::app::checker::Checker;
use crate::domain::language::syntax::Syntax;
use crate::domain::text::{RepoPath, Text};
use crate::domain::verdict::grade;
use crate::domain::verdict::{emptied, unbuilt};
use crate::infra::scratch::Overlay;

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
    Ok(emptied::doubt(&before, &after)
        .or_else(|| unbuilt::doubt(&before, &after, sources, &builds)))
}

//! What a whole tree's edits do to names and imports, for the final check.

use anyhow::Result;
use rayon::prelude::*;

use crate::app::checker::Checker;
use crate::domain::language::syntax::Syntax;
use crate::domain::names::{self, Damage, Sources};
use crate::domain::text::RepoPath;
use crate::infra::scratch::Overlay;

/// By edited file. A use that the edits take away too does not count.
pub fn in_tree(checker: &Checker, overlay: &Overlay) -> Result<Vec<(RepoPath, Damage)>> {
    let mut files = checker.sources().files.clone();
    let mut edited = Vec::new();
    for (path, text) in overlay {
        if text.exists() && Sources::takes(path) {
            files.insert(path.clone(), text.clone());
        }
        edited.push((path, checker.checkout.base(path)?, text));
    }
    // A deleted module stays, empty, so that an import of it still leads there.
    for (path, text) in overlay.iter().filter(|(_, text)| !text.exists()) {
        files.insert(path.clone(), text.clone());
    }
    let sources = Sources::new(files);
    let found = edited.into_par_iter().filter_map(|(path, base, text)| {
        let before = Syntax::parse(path, &base)?;
        let after = before.with_text(text)?;
        Some((path.clone(), names::damage(&before, &after, &sources, true)))
    });
    Ok(found.collect())
}

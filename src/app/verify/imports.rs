//! Finds the imports that edits have left without a target. To a linter that reads one file, a
//! Python module's import is unused even when other modules take the name from there.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use regex::regex;

use crate::domain::text::{RepoPath, Text};
use crate::infra::scratch::{Checkout, Overlay};

fn words(text: &Text) -> HashSet<&[u8]> {
    text.bytes()
        .split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_')
        .collect()
}

/// `a/b` for both `a/b.py` and `a/b/__init__.py`.
fn module_of(path: &RepoPath) -> Option<&str> {
    let stem = path.as_str().strip_suffix(".py")?;
    Some(stem.strip_suffix("/__init__").unwrap_or(stem))
}

/// Whether `from SOURCE import …` in the importer's file means this module.
fn means(source: &str, importer: &RepoPath, module: &str, modules: &HashSet<&str>) -> bool {
    let below = source.trim_start_matches('.');
    let mut below = below.split('.').filter(|part| !part.is_empty());
    match source.len() - source.trim_start_matches('.').len() {
        // A package's folder is not on the search path, so its `typing.py` is not `typing`.
        0 => module.strip_suffix(&below.join("/")).is_some_and(|root| {
            root.is_empty()
                || (root.strip_suffix('/')).is_some_and(|root| {
                    !modules.contains(root) && (root == "src" || importer.is_in(root))
                })
        }),
        dots => {
            let parts: Vec<&str> = importer.as_str().split('/').collect();
            let above = parts[..parts.len().saturating_sub(dots)].iter().copied();
            above.chain(below).eq(module.split('/'))
        }
    }
}

/// The edited file, and a line, for each name that a file still imports from a module which no longer mentions it.
pub fn lost(checkout: &Checkout, overlay: &Overlay) -> Result<Vec<(RepoPath, String)>> {
    let files = &checkout.files;
    let mut thinned = Vec::new();
    for (path, after) in overlay {
        let Some(module) = module_of(path) else {
            continue;
        };
        let before = checkout.base(path)?;
        let kept = words(after);
        let is_open = kept.contains(&b"__getattr__"[..])
            || regex!(r"\bimport +\*").is_match(&String::from_utf8_lossy(after.bytes()));
        let gone: HashSet<Vec<u8>> = (words(&before).difference(&kept))
            .map(|word| word.to_vec())
            .collect();
        if !is_open && !gone.is_empty() {
            thinned.push((path, module, gone));
        }
    }
    let mut lost = Vec::new();
    if thinned.is_empty() {
        return Ok(lost);
    }
    let modules = files.iter().filter_map(module_of).collect();
    let sources = files.iter().filter(|path| path.extension() == "py");
    for importer in sources {
        // A file that cannot be read was not edited, and imports what it did before.
        let Ok(text) = checkout.text(overlay, importer) else {
            continue;
        };
        let text = String::from_utf8_lossy(text.bytes());
        let imports = regex!(r"(?m)^[ \t]*from +([\w.]+) +import *(\([^)]*\)|(?:.*\\\r?\n)*.*)");
        for found in imports.captures_iter(&text) {
            let list = regex!(r"#.*").replace_all(&found[2], "");
            for name in (list.split(',')).filter_map(|item| regex!(r"\w+").find(item)) {
                let name = name.as_str();
                let origin = thinned.iter().find(|(_, module, gone)| {
                    gone.contains(name.as_bytes())
                        && means(&found[1], importer, module, &modules)
                        && !modules.contains(format!("{module}/{name}").as_str())
                });
                lost.extend(origin.map(|(path, ..)| {
                    let message = format!(
                        "{importer} imports `{name}` from {path}, where an edit removes it"
                    );
                    ((*path).clone(), message)
                }));
            }
        }
    }
    Ok(lost)
}

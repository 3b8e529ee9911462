//! Finds the file that a path in a report means, wherever the report was made.

use std::collections::BTreeSet;

use crate::text::{RepoPath, regex, some_of};

pub struct Resolver<'a> {
    pub files: &'a BTreeSet<RepoPath>,
    /// Absolute folders that stand for the repository root.
    pub roots: Vec<String>,
    /// Where the tool ran, below the root.
    pub folder: &'a str,
    /// Whether the report may come from another folder or machine. A tool that we ran ourselves
    /// means exactly what it says.
    pub foreign: bool,
}

impl Resolver<'_> {
    pub fn resolve(&self, printed: &str) -> Result<RepoPath, String> {
        let path = printed.replace('\\', "/");
        let known = |path: &str| {
            RepoPath::new(&without_dots(path)?)
                .ok()
                .filter(|p| self.files.contains(p))
        };
        let absolute = regex!("^(/|[A-Za-z]:/)").is_match(&path);
        let below_root = self
            .roots
            .iter()
            .find_map(|root| path.strip_prefix(root.as_str())?.strip_prefix('/'));
        let exact = match below_root {
            Some(rest) => known(rest),
            None if absolute => None,
            None => known(&format!("{}/{path}", self.folder)).or_else(|| known(&path)),
        };
        let missing = || format!("{printed} is not a committed file of this repository");
        if exact.is_some() || below_root.is_some() || !self.foreign || path.starts_with("../") {
            return exact.ok_or_else(missing);
        }
        let mut tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        if let Some(longest) = tails.find_map(known) {
            return Ok(longest);
        }
        let ending = format!("/{}", path.trim_start_matches("./"));
        let candidates: Vec<_> = self
            .files
            .iter()
            .filter(|file| file.as_str().ends_with(&ending))
            .collect();
        match candidates[..] {
            [] => Err(missing()),
            [only] => Ok(only.clone()),
            _ => Err(format!(
                "{printed} could be {}; run fixdeck in the folder where the tool ran",
                some_of(candidates, 3)
            )),
        }
    }
}

/// Resolves `..` by name, as in rustc's `tests/../src/a.rs`. `None` if it climbs out.
fn without_dots(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

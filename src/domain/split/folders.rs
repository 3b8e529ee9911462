//! The folder that stands for a file, in a split by folder.

use std::collections::{HashMap, HashSet};

use crate::domain::text::RepoPath;

/// A folder with more files than this is divided into its own folders.
const LARGE: usize = 100;
const MAX_DEPTH: usize = 3;
const TOP: &str = "the top folder";

pub struct Folders {
    sizes: HashMap<String, usize>,
    with_own_files: HashSet<String>,
}

impl Folders {
    pub fn new<'a>(files: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        let mut sizes: HashMap<String, usize> = HashMap::new();
        let mut with_own_files = HashSet::new();
        for file in files {
            with_own_files.insert(file.folder().to_owned());
            for folder in folders_around(file) {
                *sizes.entry(folder.to_owned()).or_default() += 1;
            }
        }
        Self {
            sizes,
            with_own_files,
        }
    }

    /// The outermost folder around a file that is small, and is more than a holder of folders.
    pub fn of<'a>(&self, file: &'a RepoPath) -> &'a str {
        let mut chosen = TOP;
        for folder in folders_around(file) {
            chosen = folder;
            let is_small = self.sizes.get(folder).is_none_or(|size| *size <= LARGE);
            if is_small && self.with_own_files.contains(folder) {
                break;
            }
        }
        chosen
    }
}

/// Outermost first.
fn folders_around(file: &RepoPath) -> impl Iterator<Item = &str> {
    let path = file.as_str();
    path.match_indices('/')
        .take(MAX_DEPTH)
        .map(|(at, _)| &path[..at])
}

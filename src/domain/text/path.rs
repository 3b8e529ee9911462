//! The one type that every path from outside passes through.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

/// A path below the repository root, with `/`, that names neither `..` nor `.git`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct RepoPath(Arc<str>);

impl RepoPath {
    pub fn new(path: &str) -> Result<Self, String> {
        let parts: Vec<&str> = path
            .split('/')
            .filter(|p| !matches!(*p, "" | "."))
            .collect();
        let forbidden = |part: &str| part == ".." || part.eq_ignore_ascii_case(".git");
        if path.starts_with('/')
            || path.contains('\0')
            || parts.is_empty()
            || path.split(['/', '\\']).any(forbidden)
            || cfg!(windows) && parts.iter().any(|part| misleads_windows(part))
        {
            return Err(format!("{path:?} is not a path inside the repository"));
        }
        Ok(Self(parts.join("/").into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The folder, which is empty at the root.
    pub fn folder(&self) -> &str {
        self.0.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    pub fn extension(&self) -> &str {
        self.file_name().rsplit_once('.').map_or("", |(_, e)| e)
    }

    /// Whether it is a page of prose, in which a fence is a fence.
    pub fn is_prose(&self) -> bool {
        let extension = self.extension().to_lowercase();
        matches!(
            extension.as_str(),
            "md" | "mdx" | "markdown" | "rst" | "txt"
        )
    }

    pub fn is_in(&self, folder: &str) -> bool {
        folder.is_empty()
            || self
                .0
                .strip_prefix(folder)
                .is_some_and(|r| r.starts_with('/'))
    }

    /// Whether this is the named file, or lies in the named folder.
    pub fn is_at_or_in(&self, place: &str) -> bool {
        *self.0 == *place || self.is_in(place)
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        root.join(&*self.0)
    }
}

/// Whether Windows would read a name as a drive, a root, a stream, or another name for `.git`.
fn misleads_windows(name: &str) -> bool {
    name.contains([':', '\\']) || name.ends_with(['.', ' ']) || name.eq_ignore_ascii_case("git~1")
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<RepoPath> for String {
    fn from(path: RepoPath) -> String {
        path.0.to_string()
    }
}

impl TryFrom<String> for RepoPath {
    type Error = String;
    fn try_from(path: String) -> Result<Self, String> {
        Self::new(&path)
    }
}

#[cfg(test)]
mod tests {
    use super::{RepoPath, misleads_windows};

    #[test]
    fn knows_what_windows_would_misread() {
        let names = ["C:", r"\\host", "a.py:stream", ".git.", ".git ", "GIT~1"];
        assert!(names.into_iter().all(misleads_windows) && !misleads_windows(".github"));
    }

    #[test]
    fn refuses_what_leaves_the_repository() {
        for path in [
            "../a",
            "a/../../b",
            "/etc/x",
            ".git/config",
            "a/.GIT/x",
            "a\\..\\b",
            "",
        ] {
            assert!(RepoPath::new(path).is_err(), "{path}");
        }
        assert_eq!(RepoPath::new("./a//b.py").unwrap().as_str(), "a/b.py");
    }
}

//! What a checkout needs besides the committed files: installed packages, and the files that the
//! project generates and git ignores.

use std::path::Path;

use anyhow::{Context, Result};
use regex::regex;
use walkdir::WalkDir;

use super::Checkout;
use super::mirror::Mirror;
use crate::domain::text::RepoPath;
use crate::infra::git::{self, Repo};

/// An ignored file or folder that is larger than this is taken for data, or for a build.
const MAX_BYTES: u64 = 64 << 20;
const MAX_FILES: usize = 5_000;

impl Checkout {
    /// Gives the checkout its own copy of these untracked files and folders of the user's.
    pub async fn copy_untracked(&self, paths: &[RepoPath]) -> Result<()> {
        let mut copied = self.copied.lock().await;
        for path in paths {
            if copied.contains(path) || self.tracks(path) {
                continue;
            }
            let mirror = Mirror {
                from: self.repo.root.clone(),
                to: self.root.clone(),
            };
            let name = path.to_string();
            tokio::task::spawn_blocking(move || mirror.sync(&name))
                .await?
                .with_context(|| format!("cannot copy {path} to {}", self.root.display()))?;
            copied.insert(path.clone());
        }
        Ok(())
    }

    pub async fn copy_generated(&self) -> Result<()> {
        let find = || generated(&self.repo);
        self.copy_untracked(self.generated.get_or_try_init(find).await?)
            .await
    }

    /// Whether the base has a file at this path, or below it.
    pub fn tracks(&self, path: &RepoPath) -> bool {
        let mut from_there = self
            .files
            .range(path.clone()..)
            .take_while(|file| file.as_str().starts_with(path.as_str()));
        from_there.any(|file| file.is_at_or_in(path.as_str()))
    }
}

async fn generated(repo: &Repo) -> Result<Vec<RepoPath>> {
    let status = [
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
    ];
    let listing = git::output(repo.git(&status)).await?;
    let ignored: Vec<RepoPath> = git::paths(&listing).collect();
    let mut wanted = Vec::new();
    for (index, path) in ignored.iter().enumerate() {
        // git also lists a folder in which all files are ignored, ahead of those files.
        let is_listed_again = ignored
            .get(index + 1)
            .is_some_and(|next| next.is_in(path.as_str()));
        if !is_listed_again && is_wanted(path, &path.under(&repo.root)) {
            wanted.push(path.clone());
        }
    }
    Ok(wanted)
}

/// Built output stays behind, since tests would run it in place of the edited source. So do
/// secrets, caches and environments.
fn is_wanted(path: &RepoPath, place: &Path) -> bool {
    let unwanted = regex!(
        r"(?x) (^|/) (
            dist | build | _build | out | target | site | htmlcov | coverage | tmp
            | node_modules | \.?venv | \.tox | \.nox | \.eggs | \.direnv | __pycache__ | \.[\w-]*cache
            | \.hypothesis | \.idea | \.vscode | \.env[^/]* | \.coverage[^/]* | \.DS_Store
            | [^/]*\.(py[co]|log|swp|orig|tsbuildinfo)
        ) (/|$)"
    );
    let is_of_a_tool = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta", ".git"]
        .iter()
        .any(|sign| place.join(sign).exists());
    !unwanted.is_match(path.as_str()) && !is_of_a_tool && is_small(place)
}

fn is_small(place: &Path) -> bool {
    let mut bytes = 0;
    for (index, entry) in WalkDir::new(place)
        .follow_links(true)
        .into_iter()
        .enumerate()
    {
        let Ok(meta) = entry.and_then(|entry| entry.metadata()) else {
            return false;
        };
        bytes += meta.len();
        let is_readable = !meta.is_file() || index > 0 || std::fs::File::open(place).is_ok();
        if bytes > MAX_BYTES || index > MAX_FILES || !is_readable {
            return false;
        }
    }
    true
}

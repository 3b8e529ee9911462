//! What a checkout needs besides the committed files: installed packages, and the files that the
//! project generates and git ignores.

use std::path::Path;

use anyhow::{Context, Result};
use regex::regex;
use walkdir::WalkDir;

use super::Checkout;
use super::mirror::{self, Mirror};
use crate::domain::text::RepoPath;
use crate::infra::fs::without_links;
use crate::infra::git::{self, Repo};

/// An ignored file or folder that is larger than this is taken for data, or for a build.
const MAX_BYTES: u64 = 64 << 20;
const MAX_FILES: usize = 5_000;

/// The ignored files and folders of the user's that are worth a copy.
#[derive(Default)]
pub struct Ignored {
    generated: Vec<RepoPath>,
    /// Of JavaScript packages, which import each other through it.
    built_output: Vec<RepoPath>,
}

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
        self.copy_untracked(&self.ignored().await?.generated).await
    }

    /// Returns the folders.
    pub async fn copy_built_output(&self) -> Result<Vec<RepoPath>> {
        let folders = self.built_output().await?;
        self.copy_untracked(&folders).await?;
        Ok(folders)
    }

    /// Tells whether the user has any.
    pub async fn remove_built_output(&self) -> Result<bool> {
        let folders = self.built_output().await?;
        for folder in &folders {
            self.copied.lock().await.remove(folder);
            mirror::remove(&without_links(&self.root, folder)?)
                .with_context(|| format!("cannot remove {folder} from {}", self.root.display()))?;
        }
        Ok(!folders.is_empty())
    }

    pub async fn built_output(&self) -> Result<Vec<RepoPath>> {
        let mut folders = self.ignored().await?.built_output.clone();
        folders.retain(|folder| !self.tracks(folder));
        Ok(folders)
    }

    async fn ignored(&self) -> Result<&Ignored> {
        self.ignored.get_or_try_init(|| ignored(&self.repo)).await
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

async fn ignored(repo: &Repo) -> Result<Ignored> {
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
    let mut wanted = Ignored::default();
    for (index, path) in ignored.iter().enumerate() {
        // git also lists a folder in which all files are ignored, ahead of those files.
        let is_listed_again = ignored
            .get(index + 1)
            .is_some_and(|next| next.is_in(path.as_str()));
        let place = path.under(&repo.root);
        if is_listed_again {
            continue;
        }
        if is_built_output(path, &place) {
            wanted.built_output.push(path.clone());
        } else if is_wanted(path, &place) {
            wanted.generated.push(path.clone());
        }
    }
    Ok(wanted)
}

fn is_built_output(path: &RepoPath, place: &Path) -> bool {
    let is_beside = |name: &str| place.with_file_name(name).is_file();
    regex!("^(dist(-.+)?|build|out|lib|esm?|cjs)$").is_match(path.file_name())
        && (is_beside("package.json") || is_beside("tsconfig.json"))
        && !place.is_symlink()
        && is_small(place)
}

/// Other built output stays behind, since tests would run it in place of the edited source. So do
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

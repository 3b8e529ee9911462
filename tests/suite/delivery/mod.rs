//! From approved edits to a pull request that can be merged.

mod carry;
mod gate;
mod text;

use crate::support::Repo;

const PYFLAKES: (&str, &str) = ("ruff.toml", "lint.select = ['F']\n");
/// A file before and after its fix.
const UNUSED: &str = "import os\n\nX = 1\n";
const FIXED: &str = "\nX = 1\n";
const FIX: &str = "fix --no-llm --tool ruff --approve verified";

/// A file as the one pushed branch has it.
#[track_caller]
fn pushed(repo: &Repo, path: &str) -> String {
    let branches = repo.pushed_branches();
    assert_eq!(branches.len(), 1);
    repo.remote(&format!("show {}:{path}", branches[0]))
}

/// Commits these files on main, and pushes it.
fn move_main(repo: &Repo, files: &[(&str, &str)]) {
    for (path, content) in files {
        repo.write(path, content);
    }
    repo.commit();
    repo.git("push -q origin main");
}

#[track_caller]
fn assert_has(whole: &str, words: &str) {
    assert!(whole.contains(words), "{words:?} is not in: {whole}");
}

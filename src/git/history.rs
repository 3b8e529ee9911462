//! Ranges of commits: what a pull request or a branch changes.

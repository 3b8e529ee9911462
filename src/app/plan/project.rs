//! What a project's own files say that a fix has to keep to.

use regex::{Regex, regex};

use crate::domain::language::Language;
use crate::domain::text::RepoPath;
use crate::infra::scratch::Checkout;

/// The pattern's group in the nearest of these files that has it.
fn nearest(
    checkout: &Checkout,
    path: &RepoPath,
    names: &[&str],
    pattern: &Regex,
) -> Option<String> {
    let path = path.as_str();
    let folders = path.rmatch_indices('/').map(|(at, _)| &path[..at]);
    for folder in folders.chain(["."]) {
        for name in names {
            if let Ok(file) = RepoPath::new(&format!("{folder}/{name}"))
                && let Ok(text) = checkout.base(&file)
                && let Some(found) = pattern.captures(&text.slice(0..text.bytes().len()))
            {
                return Some(found[1].to_owned());
            }
        }
    }
    None
}

const PYTHON_SETTINGS: [&str; 8] = [
    ".ruff.toml",
    "ruff.toml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    ".pydocstyle",
    ".pydocstyle.ini",
];

/// The convention that the nearest config gives ruff or pydocstyle.
pub fn docstring_style(checkout: &Checkout, path: &RepoPath) -> Option<String> {
    let convention = regex!(r#"convention\s*=\s*["']?(google|numpy|pep257)"#);
    nearest(checkout, path, &PYTHON_SETTINGS, convention)
}

/// The oldest version of its language that a file must work with: "Python 3.9".
pub fn language_version(checkout: &Checkout, path: &RepoPath) -> Option<String> {
    let find = |names: &[&str], pattern, label: &str| {
        Some(format!(
            "{label}{}",
            nearest(checkout, path, names, pattern)?
        ))
    };
    match Language::of(path)?.fence {
        "python" => {
            let required = regex!(
                r#"(?m)^[^#\n]*?(?:requires-python|python_requires|^python)["']?\s*=\s*["']?[^"'\n]*?(?:[>~=]=|\^)\s*(3\.\d+)"#
            );
            let target = regex!(r#"(?m)^\s*target-version\s*=\s*\[?\s*["']py3(\d+)"#);
            find(&PYTHON_SETTINGS, required, "Python ")
                .or_else(|| find(&PYTHON_SETTINGS, target, "Python 3."))
        }
        "rust" => {
            let version = regex!(r#"(?m)^\s*rust-version\s*=\s*["']([\d.]+)"#);
            let edition = regex!(r#"(?m)^\s*edition\s*=\s*["'](\d+)"#);
            find(&["Cargo.toml"], version, "Rust ")
                .or_else(|| find(&["Cargo.toml"], edition, "Rust, edition "))
        }
        "go" => find(&["go.mod"], regex!(r"(?m)^go ([\d.]+)"), "Go "),
        "javascript" | "typescript" => {
            let target = regex!(r#"(?i)"target"\s*:\s*"(es\w+)""#);
            let node = regex!(r#""node"\s*:\s*"[>=^~ v]*(\d+)"#);
            find(&["tsconfig.json", "jsconfig.json"], target, "")
                .or_else(|| find(&["package.json"], node, "Node.js "))
        }
        _ => None,
    }
}

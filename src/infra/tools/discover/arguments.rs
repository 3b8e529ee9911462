//! Sorts the arguments that a project gives a tool: those to keep, those that wait for trust, and
//! the paths to check.

use std::collections::BTreeSet;

use itertools::Itertools;
use regex::regex;

use super::known::Known;
use super::shell;
use crate::domain::text::RepoPath;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments {
    /// Options that run no code, each with its value.
    pub safe: Vec<Vec<String>>,
    /// Every other option.
    pub risky: Vec<Vec<String>>,
    /// What goes after a `--`.
    pub lint_levels: Vec<String>,
    /// Files, folders and globs, from the repository's root. A glob may start with `!`.
    pub targets: Vec<String>,
}

enum Arity {
    Flag,
    TakesValue,
}

impl Arguments {
    pub fn sort(known: &Known, words: &[String], folder: &str, files: &BTreeSet<RepoPath>) -> Self {
        let mut sorted = Self::default();
        let mut words = words.iter().peekable();
        while let Some(word) = words.next() {
            if word == "--" && known.takes_lint_levels {
                sorted.lint_levels = lint_levels(words);
                break;
            }
            if word == "--" || is_unknown(word) && !word.starts_with('-') {
                continue;
            }
            // Many tools read more arguments from a file that is named after an `@`.
            if !word.starts_with(['-', '@']) {
                if known.takes_targets {
                    sorted.targets.extend(target(word, folder, files));
                }
                continue;
            }
            let kept = find(&known.keeps, word);
            let dropped = find(&known.drops, word);
            let mut option = vec![word.clone()];
            match kept.as_ref().or(dropped.as_ref()) {
                Some(Arity::Flag) => {}
                Some(Arity::TakesValue) => option.extend(words.next().cloned()),
                None if word.contains('=') => {}
                None => {
                    // A word that names code to check is no value of this option.
                    let is_value =
                        |next: &&String| !next.starts_with('-') && !is_source(next, folder, files);
                    option.extend(words.next_if(is_value).cloned());
                }
            }
            if option.iter().any(|word| is_unknown(word)) {
                continue;
            }
            let smuggles = option[1..]
                .iter()
                .any(|value| value.starts_with(['-', '@']));
            if kept.is_some() && !smuggles {
                sorted.safe.push(option);
            } else if dropped.is_none() {
                sorted.risky.push(option);
            }
        }
        sorted
    }
}

/// How a list names an option, if it does. One that holds its value is a flag.
fn find(list: &[String], word: &str) -> Option<Arity> {
    for entry in list {
        if let Some(name) = entry.strip_suffix('=') {
            let is_short = name.len() == 2;
            if word == name {
                return Some(Arity::TakesValue);
            } else if word.starts_with(entry) || is_short && word.starts_with(name) {
                return Some(Arity::Flag);
            }
        } else if word == entry
            || entry
                .strip_suffix('*')
                .is_some_and(|start| word.starts_with(start))
        {
            return Some(Arity::Flag);
        }
    }
    None
}

/// Whether a shell or tox would have put something else in its place.
fn is_unknown(word: &str) -> bool {
    regex!(r"\$[\w{(]|\{(env|tox|temp|work|home|base|pos|\[)").is_match(word)
}

fn target(word: &str, folder: &str, files: &BTreeSet<RepoPath>) -> Option<String> {
    if let Some(excluded) = word.strip_prefix('!') {
        return Some(format!("!{}", shell::join(folder, excluded)?));
    }
    let path = shell::join(folder, word)?;
    let is_glob = path.contains(['*', '?', '{']);
    let is_there = path.is_empty() || files.iter().any(|file| file.is_at_or_in(&path));
    if !(is_glob || is_there) {
        return None;
    }
    Some(path)
}

fn is_source(word: &str, folder: &str, files: &BTreeSet<RepoPath>) -> bool {
    let is_config = regex!(r"(\.(toml|cfg|ini|json|ya?ml|txt|[cm]?js)|(\.\w+|lint)rc|\.flake8)$")
        .is_match(word);
    !is_config && target(word, folder, files).is_some()
}

/// A denied lint stops the build and hides the other findings, so it becomes a warning.
fn lint_levels<'a>(words: impl Iterator<Item = &'a String>) -> Vec<String> {
    let line = words.cloned().join(" ");
    let level = regex!(r"(?:^| )(-[ADWF]|--(?:allow|deny|warn|forbid))[ =]?([\w:-]+)");
    let mut levels = Vec::new();
    for found in level.captures_iter(&line) {
        match (&found[1], &found[2]) {
            (_, "warnings") => {}
            ("-A" | "--allow", lint) => levels.push(format!("-A{lint}")),
            (_, lint) => levels.push(format!("-W{lint}")),
        }
    }
    levels
}

#[cfg(test)]
mod tests {
    use super::{Arguments, RepoPath};
    use crate::infra::tools::discover::known;

    /// The expected parts are the safe options, the risky ones and the targets.
    #[track_caller]
    fn check(tool: &str, line: &str, expected: [&str; 3]) {
        let files = ["src/a.py", "lint.cfg"].map(|path| RepoPath::new(path).unwrap());
        let words = shlex::split(line).unwrap();
        let sorted = Arguments::sort(&known::all()[tool], &words, "", &files.into());
        let safe = [sorted.safe.concat(), sorted.lint_levels].concat();
        let found = [safe, sorted.risky.concat(), sorted.targets].map(|words| words.join(" "));
        assert_eq!(found, expected);
    }

    #[test]
    fn keeps_what_changes_the_findings_and_drops_what_changes_the_report() {
        check(
            "black",
            "--check -l100 -t py38 --quiet src",
            ["-l100 -t py38", "", "src"],
        );
        check(
            "ruff",
            "--fix --output-format github --select=E gone",
            ["--select=E", "", ""],
        );
        check(
            "mypy",
            "--strict --python-version $V {posargs}",
            ["--strict", "", ""],
        );
        check(
            "clippy",
            "--all-features -- -D warnings -Dclippy::pedantic -A unused -C linker=x",
            ["-Wclippy::pedantic -Aunused", "", ""],
        );
    }

    #[test]
    fn what_is_not_known_to_be_safe_is_risky() {
        check(
            "pylint",
            "--init-hook 'import x' src",
            ["", "--init-hook import x", "src"],
        );
        check(
            "mypy",
            "--python-exec=./x @more",
            ["", "--python-exec=./x @more", ""],
        );
        check("mypy", "--exclude @more", ["", "--exclude @more", ""]);
        check(
            "flake8",
            "--config lint.cfg --odd src",
            ["", "--config lint.cfg --odd", "src"],
        );
    }
}

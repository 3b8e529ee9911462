//! Catches edits that make a tool go quiet without fixing anything. A tool's own fixes are exempt.

use super::{directives, loss};
use crate::{
    context::{
        outline,
        syntax::{Language, Syntax},
    },
    signal::{Kind, Signal},
    text::{RepoPath, Text, regex},
};

/// An edit's file before and after it, parsed once for all the checks.
pub struct Comparison<'a> {
    pub path: &'a RepoPath,
    pub before: &'a Text,
    pub after: &'a Text,
    pub syntax: Option<(Syntax, Syntax)>,
    /// Located in `before`.
    pub targets: Vec<&'a Signal>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        path: &'a RepoPath,
        before: &'a Text,
        after: &'a Text,
        targets: Vec<&'a Signal>,
    ) -> Self {
        Self {
            path,
            before,
            after,
            targets,
            syntax: Syntax::parse(path, before).zip(Syntax::parse(path, after)),
        }
    }

    /// How the edit hides a finding, if it does.
    pub fn hides(&self) -> Option<String> {
        self.changes_config()
            .or_else(|| directives::added(self))
            .or_else(|| loss::lost(self))
    }

    pub fn stops_parsing(&self) -> bool {
        self.syntax
            .as_ref()
            .is_some_and(|(before, after)| after.has_error() && !before.has_error())
    }

    /// Whether an edit for docstring findings alone changes more than docstrings.
    pub fn strays_from_docstrings(&self) -> bool {
        let only_docstrings = !self.targets.is_empty()
            && self
                .targets
                .iter()
                .all(|target| target.kind == Kind::Docstring);
        let strays = |(before, after): &(Syntax, Syntax)| {
            before.language == Language::Python && !outline::same_but_for_docstrings(before, after)
        };
        only_docstrings && self.syntax.as_ref().is_some_and(strays)
    }

    fn changes_config(&self) -> Option<String> {
        let settings = |text: &Text| -> Option<toml::Table> {
            let mut table: toml::Table = text
                .slice(text.line_start(0)..text.bytes().len())
                .parse()
                .ok()?;
            table.retain(|key, _| {
                !key.ends_with("dependencies")
                    && !matches!(key, "project" | "build-system" | "dependency-groups")
            });
            Some(table)
        };
        let changed = match self.path.file_name() {
            "pyproject.toml" | "Cargo.toml" => settings(self.before) != settings(self.after),
            _ => {
                is_tool_config(self.path)
                    && !self
                        .targets
                        .iter()
                        .any(|t| t.path == *self.path && Language::of(&t.path).is_some())
            }
        };
        changed.then(|| format!("it changes the tools' configuration in {}", self.path))
    }
}

/// Whether a file decides what the tools check, or how.
pub fn is_tool_config(path: &RepoPath) -> bool {
    let name = regex!(
        r"(?ix)^\.?( pyproject\.toml | cargo\.toml | ruff\.toml | mypy\.ini | setup\.cfg | tox\.ini | flake8 | pylintrc(\.toml)?
        | bandit(\.ya?ml)? | pydocstyle(rc)?(\.ini)? | isort\.cfg | pytest\.(ini|toml) | conftest\.py | sitecustomize\.py | clippy\.toml | rustfmt\.toml
        | rust-toolchain(\.toml)? | eslintrc(\.\w+)? | eslint\.config\.\w+ | eslintignore | prettier(rc(\.\w+)?|ignore) | [tj]sconfig(\.\w+)?\.json
        | shellcheckrc | golangci\.\w+ | psscriptanalyzersettings\.psd1 | editorconfig | gitignore | ignore | gitattributes
        | fixdeck\.toml | pre-commit-config\.yaml | pyrightconfig\.json )$"
    );
    name.is_match(path.file_name()) || path.folder().ends_with(".cargo")
}

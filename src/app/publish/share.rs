//! Which of the approved edits a delivery holds.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Result, bail};

use crate::domain::backlog::Backlog;
use crate::domain::baseline::Gaps;
use crate::domain::edit::{EditedFile, FileEdit};
use crate::domain::id::EditId;
use crate::domain::signal::Signal;
use crate::domain::split::{Divider, Key, units};
use crate::domain::text::markdown::sanitize_line;
use crate::domain::triage::{Paths, Selection};

#[derive(Clone, Debug, Default)]
pub enum Share {
    #[default]
    All,
    Only(Only),
    /// One of a split.
    Part(Key),
}

/// Some rules, some files, or both.
#[derive(Clone, Debug)]
pub struct Only {
    pub selection: Selection,
    /// As its flags. Each has a pull request of its own.
    pub name: String,
    /// The edits that go along whatever is selected.
    pub also: HashSet<EditId>,
}

impl Share {
    /// All, unless the selection names rules or paths.
    pub fn of(selection: &Selection) -> Self {
        let mut flags = Vec::new();
        if !selection.rules.is_empty() {
            flags.push(format!("--rule {}", selection.rules.join(",")));
        }
        flags.extend(
            selection
                .paths
                .written
                .iter()
                .map(|path| format!("--path {path}")),
        );
        if flags.is_empty() {
            return Self::All;
        }
        Self::Only(Only {
            selection: selection.clone(),
            name: flags.join(" "),
            also: HashSet::new(),
        })
    }

    pub fn of_rule(rule: &str) -> Self {
        Self::of(&Selection {
            rules: vec![rule.to_owned()],
            ..Selection::default()
        })
    }

    /// Of one file or folder, whose name is no glob.
    pub fn of_path(path: &str) -> Self {
        Self::of(&Selection {
            paths: Paths::new(&[globset::escape(path)]).unwrap_or_default(),
            ..Selection::default()
        })
    }

    /// Its edits. A selection that has none of them is an error, since it is most likely misspelt.
    pub fn files(&self, backlog: &Backlog) -> Result<Vec<EditedFile>> {
        let all = backlog.approved_files();
        let Self::Only(only) = self else {
            return Ok(all);
        };
        if units::select(&all, &only.selection, &HashSet::new()).is_empty() {
            let name = &only.name;
            bail!("no approved edit matches {name}; `fixdeck diff` shows what is approved");
        }
        Ok(units::select(&all, &only.selection, &only.also))
    }

    pub(super) fn gaps(&self) -> Gaps {
        match self {
            Self::All => Gaps::Close,
            Self::Only(_) | Self::Part(_) => Gaps::Keep,
        }
    }

    pub(super) fn part(&self) -> Option<&str> {
        match self {
            Self::Part(key) => Some(&key.label),
            Self::All | Self::Only(_) => None,
        }
    }

    /// A finding of the rule that a part is for.
    pub(super) fn lead<'a>(&self, edits: &'a [Arc<FileEdit>]) -> Option<&'a Signal> {
        let Self::Part(key) = self else { return None };
        let lead = edits.iter().find(|edit| Divider::Rule.key(edit) == *key)?;
        Some(lead.first_target())
    }

    /// A rule is in the title already, but a folder or an owner is not.
    pub(super) fn title(&self, title: String) -> String {
        match self {
            Self::Part(key)
                if key.slug.starts_with("folder-") || key.slug.starts_with("owner-") =>
            {
                sanitize_line(&format!("{}: {title}", key.label.replace('@', "")))
            }
            _ => title,
        }
    }
}

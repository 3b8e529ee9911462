//! Divides the approved edits into pull requests that can be merged apart.

mod basis;
mod folders;
pub mod overlap;
mod owners;
pub mod units;

use crate::domain::edit::FileEdit;
use crate::domain::id::digest;
use crate::domain::text::clip;

pub use basis::Places;
pub use folders::Folders;
pub use owners::Owners;

const MAX_SLUG_CHARS: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Rule,
    Folder,
    Owner,
}

/// Tells which part an edit belongs to.
pub enum Divider {
    Rule,
    Folder(Folders),
    Owner(Owners),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Stands in the names of its branches.
    pub slug: String,
    /// Outside text: "ruff F401", "app/db", "@org/api".
    pub label: String,
}

impl Key {
    pub fn new(kind: &str, label: &str) -> Self {
        Self {
            slug: format!("{kind}-{}", slug(label)),
            label: label.to_owned(),
        }
    }

    /// For the edits of several parts that pass the final check only with each other.
    pub fn together() -> Self {
        Self::new("edits", "that belong together")
    }
}

impl Divider {
    pub fn key(&self, edit: &FileEdit) -> Key {
        let target = edit.first_target();
        match (self, &edit.plan.setting) {
            (Self::Rule, Some(setting)) => Key::new("config", &setting.tool),
            (Self::Rule, None) => {
                Key::new("rule", &format!("{} {}", target.tool, target.short_rule()))
            }
            (Self::Folder(folders), _) => Key::new("folder", folders.of(&edit.path)),
            (Self::Owner(owners), _) => Key::new("owner", &owners.of(&edit.path)),
        }
    }
}

/// A name that git takes in a branch's, and that no other name gives.
pub fn slug(name: &str) -> String {
    let words = regex::regex!("[A-Za-z0-9_]+").find_iter(name);
    let slug = itertools::join(words.map(|word| word.as_str()), "-");
    let is_plain = regex::regex!(r"^@?[A-Za-z0-9_]+([ /][A-Za-z0-9_]+)*$").is_match(name);
    if is_plain && slug.len() <= MAX_SLUG_CHARS {
        return slug;
    }
    let short = clip(&slug, MAX_SLUG_CHARS).replace('…', "");
    let slug = format!("{short}-{:04x}", digest([name]) & 0xffff);
    slug.trim_start_matches('-').to_owned()
}

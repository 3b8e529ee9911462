//! The labels that fixdeck manages. Every other label is the user's, and stays.

use std::collections::BTreeMap;

const BUILT_IN: [(&str, &str); 5] = [
    ("Bug fix", "corrects wrong behaviour"),
    ("Enhancement", "adds a feature, or improves one"),
    ("Tests", "is mostly about tests"),
    ("Documentation", "is mostly about documentation"),
    ("Other", "fits none of the others"),
];

/// Each label on offer, and what it means.
pub fn offered(custom: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    if custom.is_empty() {
        BUILT_IN
            .iter()
            .map(|(name, meaning)| ((*name).to_owned(), (*meaning).to_owned()))
            .collect()
    } else {
        custom.clone()
    }
}

/// Which labels a pull request should have, of those that one pipeline manages.
#[derive(Clone, Debug, Default)]
pub struct Labelling {
    pub chosen: Vec<String>,
    pub managed: Vec<String>,
}

impl Labelling {
    /// The model's names, as they are spelt in the offer. One that is not on offer is left out.
    pub fn among(offered: &BTreeMap<String, String>, named: &[String]) -> Self {
        let plain = |name: &str| name.trim().to_lowercase().replace(['_', '-'], " ");
        let named: Vec<String> = named
            .iter()
            .flat_map(|names| names.split(',').chain([names.as_str()]))
            .map(plain)
            .collect();
        Self {
            chosen: offered
                .keys()
                .filter(|name| named.contains(&plain(name)))
                .cloned()
                .collect(),
            managed: offered.keys().cloned().collect(),
        }
    }

    /// What to add to these labels, and what to remove.
    pub fn changes(&self, current: &[String]) -> (Vec<String>, Vec<String>) {
        let has = |all: &[String], name: &String| {
            all.iter().any(|other| other.eq_ignore_ascii_case(name))
        };
        let add = self.chosen.iter().filter(|name| !has(current, name));
        // `enhancement` is the project's own label, though we manage `Enhancement`.
        let remove = current
            .iter()
            .filter(|name| self.managed.contains(name) && !has(&self.chosen, name));
        (add.cloned().collect(), remove.cloned().collect())
    }
}

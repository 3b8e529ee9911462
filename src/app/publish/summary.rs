//! What some edits do, in words.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use crate::domain::edit::{Deed, FileEdit};
use crate::domain::text::count;

impl Deed {
    pub fn noun(self) -> &'static str {
        match self {
            Deed::Fix | Deed::Suppression => "finding",
            Deed::Suggestion => "suggestion",
            Deed::Change => "change",
        }
    }

    /// As an order, and as a report.
    fn verbs(self) -> (&'static str, &'static str) {
        match self {
            Deed::Fix => ("fix", "fixes"),
            Deed::Suppression => ("suppress", "suppresses"),
            Deed::Suggestion => ("apply", "applies"),
            Deed::Change => ("make", "makes"),
        }
    }
}

pub struct Deeds(BTreeMap<Deed, usize>);

impl Deeds {
    pub fn of(edits: &[Arc<FileEdit>]) -> Self {
        let (mut deeds, mut seen) = (BTreeMap::new(), HashSet::new());
        for edit in edits {
            for target in edit.targets.iter().filter(|target| seen.insert(target.id)) {
                *deeds.entry(Deed::of(edit, target)).or_default() += 1;
            }
        }
        Self(deeds)
    }

    /// "Fix 3 findings and suppress 1 finding".
    pub fn as_order(&self) -> String {
        self.sentence(|deed| deed.verbs().0)
    }

    /// "Fixes 3 findings and suppresses 1 finding".
    pub fn as_report(&self) -> String {
        self.sentence(|deed| deed.verbs().1)
    }

    fn sentence(&self, verb: impl Fn(Deed) -> &'static str) -> String {
        let mut out = String::new();
        for (index, (&deed, &n)) in self.0.iter().enumerate() {
            out += &match (index, verb(deed)) {
                (0, verb) => verb[..1].to_uppercase() + &verb[1..],
                (_, verb) if index + 1 == self.0.len() => format!(" and {verb}"),
                (_, verb) => format!(", {verb}"),
            };
            out += &format!(" {}", count(n, deed.noun()));
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use super::{Deed, Deeds};

    #[test]
    fn each_kind_is_counted_apart() {
        let all = [
            (Deed::Fix, 3),
            (Deed::Suppression, 1),
            (Deed::Suggestion, 2),
        ];
        assert_eq!(
            Deeds(all.into()).as_order(),
            "Fix 3 findings, suppress 1 finding and apply 2 suggestions"
        );
        assert_eq!(
            Deeds([(Deed::Change, 1)].into()).as_report(),
            "Makes 1 change"
        );
    }
}

//! What some edits do, in words.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use crate::domain::edit::{ChangeKind, FileEdit};
use crate::domain::text::count;

impl ChangeKind {
    pub fn noun(self) -> &'static str {
        match self {
            ChangeKind::Fix | ChangeKind::Suppression => "finding",
            ChangeKind::Suggestion => "suggestion",
            ChangeKind::Change => "change",
            ChangeKind::Setting => "setting",
        }
    }

    /// As an order, and as a report.
    fn verbs(self) -> (&'static str, &'static str) {
        match self {
            ChangeKind::Fix => ("fix", "fixes"),
            ChangeKind::Suppression => ("suppress", "suppresses"),
            ChangeKind::Suggestion => ("apply", "applies"),
            ChangeKind::Change => ("make", "makes"),
            ChangeKind::Setting => ("change", "changes"),
        }
    }
}

pub struct ChangeSummary(BTreeMap<ChangeKind, usize>);

impl ChangeSummary {
    pub fn of(edits: &[Arc<FileEdit>]) -> Self {
        let mut changes = BTreeMap::new();
        let mut seen = HashSet::new();
        for edit in edits {
            for target in edit.targets.iter().filter(|target| seen.insert(target.id)) {
                *changes.entry(ChangeKind::of(edit, target)).or_default() += 1;
            }
        }
        Self(changes)
    }

    /// "Fix 3 findings and suppress 1 finding".
    pub fn as_order(&self) -> String {
        self.sentence(|kind| kind.verbs().0)
    }

    /// "Fixes 3 findings and suppresses 1 finding".
    pub fn as_report(&self) -> String {
        self.sentence(|kind| kind.verbs().1)
    }

    fn sentence(&self, verb: impl Fn(ChangeKind) -> &'static str) -> String {
        let mut out = String::new();
        for (index, (&kind, &n)) in self.0.iter().enumerate() {
            out += &match (index, verb(kind)) {
                (0, verb) => verb[..1].to_uppercase() + &verb[1..],
                (_, verb) if index + 1 == self.0.len() => format!(" and {verb}"),
                (_, verb) => format!(", {verb}"),
            };
            out += &format!(" {}", count(n, kind.noun()));
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use super::{ChangeKind, ChangeSummary};

    #[test]
    fn each_kind_is_counted_apart() {
        let all = [
            (ChangeKind::Fix, 3),
            (ChangeKind::Suppression, 1),
            (ChangeKind::Suggestion, 2),
        ];
        assert_eq!(
            ChangeSummary(all.into()).as_order(),
            "Fix 3 findings, suppress 1 finding and apply 2 suggestions"
        );
        assert_eq!(
            ChangeSummary([(ChangeKind::Change, 1)].into()).as_report(),
            "Makes 1 change"
        );
    }
}

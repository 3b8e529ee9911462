//! Moves an edit from the text that it was made for to a later version of that text.

use super::Composed;
use crate::domain::text::{Replacement, Text};

/// What changed between two versions of a file: one side of a three-way merge.
pub struct Drift<'a> {
    old: &'a Text,
    changes: Vec<Replacement>,
}

impl<'a> Drift<'a> {
    pub fn between(old: &'a Text, new: &Text) -> Self {
        Self {
            old,
            changes: Replacement::between(old, new),
        }
    }

    /// Where a byte of the old text is now. One that was replaced is at its replacement's start.
    pub fn offset(&self, offset: usize) -> usize {
        let mut added = 0;
        let mut removed = 0;
        for change in &self.changes {
            if change.range.end > offset {
                return offset.min(change.range.start) + added - removed;
            }
            added += change.text.len();
            removed += change.range.len();
        }
        offset + added - removed
    }

    /// The new text that stands for the line of this byte, and for any changed lines around it.
    pub fn region(&self, offset: usize) -> std::ops::RangeInclusive<usize> {
        let line = self.old.line_of(offset);
        let end = self.old.content(line).end;
        let around_the_end = self
            .changes
            .iter()
            .find(|change| change.range.contains(&end));
        let start = self.offset(self.old.line_start(line));
        start..=self.offset(around_the_end.map_or(end, |change| change.range.end))
    }

    /// The same replacements in the new text. `None` if both sides changed the same bytes.
    pub fn carry(&self, parts: &[Replacement]) -> Option<Vec<Replacement>> {
        let mut carried = Vec::new();
        for part in parts {
            if self.changes.iter().any(|change| collide(change, part)) {
                return None;
            }
            let start = self.offset(part.range.start);
            carried.push(Replacement {
                range: start..start + part.range.len(),
                text: part.text.clone(),
            });
        }
        Some(carried)
    }

    /// Whether the other side has made each of these replacements too.
    pub fn includes(&self, parts: &[Replacement]) -> bool {
        let holds =
            |whole: &[u8], part: &[u8]| memchr::memmem::find(whole, part.trim_ascii()).is_some();
        let makes = |change: &Replacement, part: &Replacement| {
            let removed = &self.old.bytes()[part.range.clone()];
            change.range.start <= part.range.start
                && part.range.end <= change.range.end
                && holds(&change.text, &part.text)
                && (holds(&part.text, removed) || !holds(&change.text, removed))
        };
        !parts.is_empty()
            && parts
                .iter()
                .all(|part| self.changes.iter().any(|change| makes(change, part)))
    }
}

/// Two insertions at one place collide too, since neither order is known to be right.
fn collide(one: &Replacement, other: &Replacement) -> bool {
    one.range == other.range
        || one.range.start < other.range.end && other.range.start < one.range.end
}

impl super::FileEdit {
    /// Its changes, as replacements of the text that it was made on.
    pub fn replacements(&self, on: &Composed) -> Option<Vec<Replacement>> {
        let mut parts = Vec::new();
        for change in &self.changes {
            let start = on.locate(change)?;
            parts.push(Replacement {
                range: start..start + (change.end - change.start),
                text: change.text.clone(),
            });
        }
        Replacement::in_order(parts)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{Drift, Replacement, Text};

    fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
        let [base, ours, theirs] = [base, ours, theirs].map(Text::new);
        let parts = Drift::between(&base, &theirs).carry(&Replacement::between(&base, &ours))?;
        String::from_utf8(Replacement::apply(&theirs, &parts).bytes().to_vec()).ok()
    }

    #[test]
    fn changes_to_other_words_merge_and_changes_to_the_same_ones_do_not() {
        assert_eq!(merged("a\nb\n", "b\n", "# c\na\nb\n").unwrap(), "# c\nb\n");
        assert_eq!(
            merged("f(a)\n", "g(a)\n", "f(a)  # c\n").unwrap(),
            "g(a)  # c\n"
        );
        assert_eq!(merged("f(a)\n", "g(a)\n", "h(a)\n"), None);
        assert_eq!(merged("a\nb\n", "b\n", "a  # keep\nb\n"), None);
        assert_eq!(merged("a\n", "a\nb\n", "a\nb\n"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        /// Each side changes its own lines, and a line that stays stands between any two.
        #[test]
        fn changes_to_different_lines_give_both(steps in prop::collection::vec((0..3_u8, 0..3_usize), 1..12)) {
            let mut texts = [const { String::new() }; 4];
            for (number, (side, lines)) in steps.into_iter().enumerate() {
                let (old, new) = (format!("old {number}\n"), format!("new {number}\n").repeat(lines));
                let is_changed = [false, side == 1, side == 2, side != 0];
                for (text, is_changed) in texts.iter_mut().zip(is_changed) {
                    *text += if is_changed { &new } else { &old };
                    *text += &format!("kept {number}\n");
                }
            }
            let [base, ours, theirs, both] = texts;
            prop_assert_eq!(merged(&base, &ours, &theirs), Some(both));
        }
    }
}

//! Whether two branches' changes of one file merge, in either order.

use std::ops::Range;

use similar::DiffTag;

use crate::domain::text::{Text, diff};

/// Git needs one unchanged line between two changes. Its diff may place a change a little
/// differently from ours, so we keep one more.
const LINES_APART: usize = 2;

/// The file with both changes, unless they come near each other.
pub fn merge(base: &Text, one: &Text, other: &Text) -> Option<Text> {
    if !base.exists() || !one.exists() || !other.exists() {
        return None;
    }
    let ours = changes(base, one);
    let theirs = changes(base, other);
    for a in &ours {
        let is_near = |b: &Change| {
            a.reach.start < b.reach.end + LINES_APART && b.reach.start < a.reach.end + LINES_APART
        };
        if theirs.iter().any(is_near) {
            return None;
        }
    }
    let mut all: Vec<Change> = ours.into_iter().chain(theirs).collect();
    all.sort_by_key(|change| change.old.start);
    let mut bytes = Vec::new();
    let mut line = 0;
    for change in all {
        bytes.extend((line..change.old.start).flat_map(|line| base.raw_line(line)));
        bytes.extend(change.new);
        line = change.old.end;
    }
    bytes.extend((line..base.line_count()).flat_map(|line| base.raw_line(line)));
    Some(Text::new(bytes))
}

struct Change {
    old: Range<usize>,
    new: Vec<u8>,
    /// The lines at which a diff could as well show it, as among blank or repeated lines.
    reach: Range<usize>,
}

fn changes(base: &Text, edited: &Text) -> Vec<Change> {
    let mut all = Vec::new();
    for (tag, old, new) in diff::line_ops(base, edited) {
        if tag == DiffTag::Equal {
            continue;
        }
        let mut reach = old.clone();
        for (text, lines) in [(base, &old), (edited, &new)] {
            if lines.is_empty() {
                continue;
            }
            let repeats = |a: usize, b: usize| text.raw_line(a) == text.raw_line(b);
            let up = (1..=lines.start).take_while(|n| repeats(lines.start - n, lines.end - n));
            let down = (0..text.line_count() - lines.end)
                .take_while(|n| repeats(lines.start + n, lines.end + n));
            reach.start = reach.start.min(old.start.saturating_sub(up.count()));
            reach.end = reach.end.max(old.end + down.count());
        }
        let new = new
            .flat_map(|line| edited.raw_line(line))
            .copied()
            .collect();
        all.push(Change { old, new, reach });
    }
    all
}

#[cfg(test)]
mod tests {
    use super::{Text, merge};

    fn merged(base: &str, one: &str, other: &str) -> Option<String> {
        let text = |letters: &str| Text::new(letters.replace(' ', "\n") + "\n");
        let both = merge(&text(base), &text(one), &text(other))?;
        Some(both.all_lines().join(" ").trim_end().to_owned())
    }

    #[test]
    fn changes_merge_only_well_apart() {
        assert_eq!(
            merged("a b c d", "A b c d", "a b c D").as_deref(),
            Some("A b c D")
        );
        assert_eq!(
            merged("a b c d", "b c d", "a b c d e").as_deref(),
            Some("b c d e")
        );
        assert_eq!(merged("a b c d", "A b c d", "a B c d"), None);
        // Any of the x may be the one that went.
        assert_eq!(
            merged("a x x x x x b", "a x x x x b", "A x x x x x b"),
            None
        );
        assert_eq!(
            merged("a x x x x x b", "a x x x x b", "a x x x x x B"),
            None
        );
    }
}

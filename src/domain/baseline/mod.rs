//! The baseline: a committed list of the findings that a project lives with for now.

mod burn_down;
mod entry;
mod matching;

use std::{borrow::Cow, collections::HashSet};

use crate::domain::report::decode;
use crate::domain::text::{RepoPath, Text, clip};

pub use burn_down::{BurnDown, Point};
pub use entry::{Entry, Group};
pub use matching::{Matches, Tree};

pub const FILE_NAME: &str = "fixdeck.baseline";
const FORMAT: &str = "# fixdeck baseline, format ";
const HEADER: &str = "\
# fixdeck baseline, format 1
# One line for each finding that is tolerated for now. `fixdeck baseline --prune` drops the fixed ones.
";

pub fn path() -> RepoPath {
    RepoPath::new(FILE_NAME).expect("the baseline's name is a path")
}

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error(
        "{FILE_NAME}:{0}: a merge conflict is left in it; keep the lines that both sides have, \
         and then run `fixdeck baseline --prune`"
    )]
    Conflict(usize),
    #[error(
        "{FILE_NAME}:{0}: {1:?} is no entry; restore the file from git, or delete it and run \
         `fixdeck baseline`"
    )]
    Line(usize, String),
    #[error(
        "{FILE_NAME} does not begin with \"{FORMAT}1\", so it is damaged; restore it from git, \
         or delete it and run `fixdeck baseline`"
    )]
    NoHeader,
    #[error("{FILE_NAME} has format {0}, which this fixdeck does not know; install a newer one")]
    Newer(String),
}

/// What becomes of the blank line after a group that is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gaps {
    Close,
    /// Git calls changes of neighbouring lines a conflict, so it stays while other branches are open.
    Keep,
}

pub struct Baseline<'a> {
    pub entries: Vec<Entry<'a>>,
    lines: Vec<&'a str>,
    /// The index in `lines` of each entry.
    places: Vec<usize>,
}

/// A baseline's bytes as text, however an editor has saved them.
pub fn content(text: &Text) -> Cow<'_, str> {
    match decode(text.bytes()) {
        Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}

impl<'a> Baseline<'a> {
    pub fn parse(content: &'a str) -> Result<Self, Damage> {
        let lines: Vec<&str> = content.lines().collect();
        let mut entries = Vec::with_capacity(lines.len());
        let mut places = Vec::with_capacity(lines.len());
        let mut format = None;
        for (index, line) in lines.iter().enumerate() {
            let line = line.trim();
            if let Some(number) = line.strip_prefix(FORMAT) {
                if number != "1" {
                    return Err(Damage::Newer(clip(number, 10)));
                }
                format = Some(number);
            } else if line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>") {
                return Err(Damage::Conflict(index + 1));
            } else if !line.is_empty() && !line.starts_with('#') {
                let entry =
                    Entry::parse(line).ok_or_else(|| Damage::Line(index + 1, clip(line, 60)));
                entries.push(entry?);
                places.push(index);
            }
        }
        if format.is_none() {
            return Err(Damage::NoHeader);
        }
        Ok(Self {
            entries,
            lines,
            places,
        })
    }

    /// Its text without the entries of these indices. No other entry or comment changes.
    pub fn without(&self, removed: &HashSet<usize>, gaps: Gaps) -> String {
        let gone: HashSet<usize> = removed.iter().map(|index| self.places[*index]).collect();
        let is_blank = |index: usize| self.lines[index].trim().is_empty();
        let mut kept = String::new();
        let mut index = 0;
        while index < self.lines.len() {
            if gone.contains(&index) {
                index += 1;
                continue;
            }
            if !is_blank(index) {
                kept += self.lines[index];
                kept.push('\n');
                index += 1;
                continue;
            }
            let start = index;
            while index < self.lines.len() && is_blank(index) {
                index += 1;
            }
            let follows_a_removal = start > 0 && gone.contains(&(start - 1));
            let is_doubled = follows_a_removal && kept.ends_with("\n\n");
            let is_needless = is_doubled && (gaps == Gaps::Close || gone.contains(&index));
            if !is_needless {
                kept += &"\n".repeat(index - start);
            }
        }
        if gaps == Gaps::Close {
            kept.truncate(kept.trim_end().len() + 1);
        }
        kept
    }

    /// The comments that people have put under the header, or among the entries.
    fn comments(&self) -> impl Iterator<Item = &str> {
        let is_theirs =
            |line: &&str| line.starts_with('#') && HEADER.lines().all(|own| own != *line);
        self.lines.iter().map(|line| line.trim()).filter(is_theirs)
    }
}

/// The whole file: sorted, with a blank line between two groups.
pub fn write(entries: &[Entry], earlier: Option<&Baseline>) -> String {
    let mut lines: Vec<(String, &Entry)> = entries.iter().map(|e| (e.to_string(), e)).collect();
    lines.sort_by(|a, b| a.0.cmp(&b.0));
    let mut text = HEADER.to_owned();
    for comment in earlier.into_iter().flat_map(Baseline::comments) {
        text += comment;
        text.push('\n');
    }
    for group in lines.chunk_by(|a, b| a.1.is_beside(b.1)) {
        text.push('\n');
        for (line, _) in group {
            text += line;
            text.push('\n');
        }
    }
    text
}

/// New content with the line ends that the file has.
pub fn saved_like(file: &Text, content: &str) -> Text {
    if file.line_end(0) == "\r\n" {
        Text::new(content.replace('\n', "\r\n"))
    } else {
        Text::new(content)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn entry(path: &str, rule: &str, message: &str) -> Entry<'static> {
        Entry {
            path: path.to_owned().into(),
            tool: "ruff".into(),
            rule: rule.to_owned().into(),
            symbol: "".into(),
            message: message.to_owned().into(),
            code: 7,
        }
    }

    #[test]
    fn a_gap_stays_only_where_another_branch_may_touch_it() {
        let entries = ["a.py", "b.py", "c.py", "d.py"].map(|path| entry(path, "F1", "m"));
        let text = write(&entries, None);
        let baseline = Baseline::parse(&text).unwrap();
        let without = |removed: &[usize], gaps| {
            let text = baseline.without(&removed.iter().copied().collect(), gaps);
            text[HEADER.len()..].replace(".py: ruff F1: m [00000007]", "")
        };
        assert_eq!(without(&[1, 2], Gaps::Keep), "\na\n\n\nd\n");
        assert_eq!(without(&[1, 2], Gaps::Close), "\na\n\nd\n");
        assert_eq!(without(&[0, 3], Gaps::Close), "\nb\n\nc\n");
        assert_eq!(without(&[0, 1, 2, 3], Gaps::Close), "");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_name_and_message_is_read_as_it_was_written(
            path in "[a#<>:\" \n\té]{1,9}",
            rule in "[a:/]{0,5}b",
            message in "[a:#\\[\\] ]{0,9}",
        ) {
            let entries = [entry(&path, &rule, message.trim())];
            let text = write(&entries, None);
            prop_assert_eq!(&Baseline::parse(&text).unwrap().entries, &entries);
        }
    }
}

//! Reads a unified diff: git's, a mailed patch, plain `diff -u`, or a forge's bare hunks.

use std::ops::RangeInclusive;

use regex::regex;
use similar::DiffTag;

use crate::domain::text::escape::unquoted;
use crate::domain::text::hunk::{Breaks, DiffCursor, HunkError, HunkHeader};
use crate::domain::text::{RepoPath, Text, diff};

/// No real file has a line beyond this, and a hunk that says so would cost memory.
const MAX_LINE: usize = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone, Debug)]
pub struct FileDiff {
    pub path: RepoPath,
    /// Only of a file that was renamed.
    pub old_path: Option<RepoPath>,
    pub status: FileStatus,
    pub binary: bool,
    /// A symbolic link or a submodule.
    pub special: bool,
    /// The forge found its diff too large to send.
    pub withheld: bool,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hunk {
    pub lines: Vec<Line>,
    /// The 1-based line of the new file where it starts, or would.
    pub new_start: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// 1-based. An added line has no old number, and a removed one no new.
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub text: String,
}

impl Hunk {
    /// Its lines in the new file. Empty if it has none there.
    pub fn span(&self) -> RangeInclusive<usize> {
        let last = self.lines.iter().rev().find_map(|line| line.new);
        self.new_start..=last.unwrap_or(self.new_start - 1)
    }

    pub fn added(&self) -> impl Iterator<Item = (usize, &str)> {
        let added = self.lines.iter().filter(|line| line.old.is_none());
        added.filter_map(|line| Some((line.new?, line.text.as_str())))
    }

    /// The hunks from one text to another, as git would make them.
    pub fn between(before: &Text, after: &Text) -> Vec<Self> {
        let hunk = |ops: Vec<diff::Op>| {
            let mut hunk = Hunk {
                lines: Vec::new(),
                new_start: ops.first().map_or(0, |(_, _, new)| new.start) + 1,
            };
            let line = |text: &Text, index: usize, old: Option<usize>, new: Option<usize>| Line {
                old: old.map(|n| n + 1),
                new: new.map(|n| n + 1),
                text: text.line(index).into_owned(),
            };
            for (tag, old, new) in ops {
                if tag == DiffTag::Equal {
                    hunk.lines
                        .extend(old.zip(new).map(|(o, n)| line(after, n, Some(o), Some(n))));
                } else {
                    hunk.lines
                        .extend(old.map(|o| line(before, o, Some(o), None)));
                    hunk.lines
                        .extend(new.map(|n| line(after, n, None, Some(n))));
                }
            }
            hunk
        };
        diff::hunks(&diff::line_ops(before, after), 3)
            .into_iter()
            .map(hunk)
            .collect()
    }
}

impl FileDiff {
    pub fn new(path: RepoPath, status: FileStatus) -> Self {
        Self {
            path,
            old_path: None,
            status,
            binary: false,
            special: false,
            withheld: false,
            hunks: Vec::new(),
        }
    }
}

/// A line without its end, as a `Text` reads it: Latin-1 where it is not UTF-8.
fn decoded(line: &[u8]) -> String {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    String::from_utf8(line.to_vec())
        .unwrap_or_else(|_| line.iter().map(|&byte| char::from(byte)).collect())
}

/// The hunks of one file, with no header.
pub fn hunks(patch: &[u8]) -> Result<Vec<Hunk>, String> {
    let mut at = DiffCursor::new(patch);
    let mut hunks = Vec::new();
    while !at.rest.is_empty() {
        let line = at.take(Breaks::Git);
        if line.starts_with(b"@@") {
            hunks.push(hunk(&decoded(line), &mut at)?);
        }
    }
    Ok(hunks)
}

/// The hunk under a header that has just been taken, with its lines numbered.
fn hunk(header: &str, at: &mut DiffCursor) -> Result<Hunk, String> {
    let number = at.line;
    let is_real = |header: &HunkHeader| {
        let numbers = [
            header.old_start,
            header.old_count,
            header.new_start,
            header.new_count,
        ];
        numbers.iter().all(|number| *number <= MAX_LINE)
    };
    let Some(header) = HunkHeader::parse(header).filter(is_real) else {
        return Err(format!("line {number} is no hunk header of a two-way diff"));
    };
    let lines = at
        .take_hunk(header, Breaks::Git)
        .map_err(|error| match error {
            HunkError::CutOff => format!("it ends inside the hunk at line {number}"),
            HunkError::WrongCounts => {
                format!("the hunk at line {number} does not have the lines that its header counts")
            }
        })?;
    // An empty side names the line before it.
    let start = |line: usize, count: usize| (line + usize::from(count == 0)).max(1);
    let mut old = start(header.old_start, header.old_count);
    let mut new = start(header.new_start, header.new_count);
    let mut hunk = Hunk {
        lines: Vec::new(),
        new_start: new,
    };
    for line in lines {
        let text = decoded(line.bytes);
        hunk.lines.push(Line {
            old: if line.in_old { Some(old) } else { None },
            new: if line.in_new { Some(new) } else { None },
            text: text.strip_prefix('\u{feff}').unwrap_or(&text).to_owned(),
        });
        old += usize::from(line.in_old);
        new += usize::from(line.in_new);
    }
    Ok(hunk)
}

/// A file's header, as far as it has been read.
#[derive(Default)]
struct Header {
    old: Option<String>,
    new: Option<String>,
    status: Option<FileStatus>,
    renamed: bool,
    binary: bool,
    special: bool,
    /// Whether its `---` line has come.
    named: bool,
    hunks: Vec<Hunk>,
}

impl Header {
    fn finish(self) -> Result<FileDiff, String> {
        let path = RepoPath::new(
            self.new
                .as_ref()
                .or(self.old.as_ref())
                .map_or("", String::as_str),
        )?;
        let old_name = if self.renamed { self.old } else { None };
        let old_path = old_name.map(|old| RepoPath::new(&old)).transpose()?;
        Ok(FileDiff {
            old_path,
            binary: self.binary,
            special: self.special,
            hunks: self.hunks,
            ..FileDiff::new(path, self.status.unwrap_or(FileStatus::Modified))
        })
    }
}

/// Every file's diff. What stands around them, such as a commit's message, is passed over.
pub fn parse(bytes: &[u8]) -> Result<Vec<FileDiff>, String> {
    let mut at = DiffCursor::new(bytes);
    let mut headers: Vec<Header> = Vec::new();
    while !at.rest.is_empty() {
        let line = decoded(at.take(Breaks::Git));
        if let Some(names) = line.strip_prefix("diff --git ") {
            let name = git_name(names);
            headers.push(Header {
                old: name.clone(),
                new: name,
                ..Header::default()
            });
        } else if let Some(old) = line.strip_prefix("--- ")
            && at.rest.starts_with(b"+++ ")
        {
            let open = headers.pop_if(|last| !last.named && !last.binary);
            let header = headers.push_mut(open.unwrap_or_default());
            let (old, new) = names(old, &decoded(&at.take(Breaks::Git)[4..]));
            header.status = match (&old, &new) {
                (None, _) => Some(FileStatus::Added),
                (_, None) => Some(FileStatus::Deleted),
                _ => header.status,
            };
            header.named = true;
            if !header.renamed {
                header.old = old;
                header.new = new;
            }
        } else if line.starts_with("@@") {
            let header = headers
                .last_mut()
                .ok_or_else(|| format!("the hunk at line {} has no file name above it", at.line))?;
            header.hunks.push(hunk(&line, &mut at)?);
        } else if let Some(header) = headers.last_mut().filter(|header| header.hunks.is_empty()) {
            note(header, &line);
        }
    }
    headers.into_iter().map(Header::finish).collect()
}

/// One of git's extended header lines.
fn note(header: &mut Header, line: &str) {
    header.special |= regex!(r"^(index .*|.* mode) 1[26]0000$").is_match(line);
    header.binary |= line.starts_with("Binary files ") || line == "GIT binary patch";
    match regex!(r"^(new file|deleted file|(?:rename|copy) (?:from|to)) (.*)").captures(line) {
        Some(found) if &found[1] == "new file" => header.status = Some(FileStatus::Added),
        Some(found) if &found[1] == "deleted file" => header.status = Some(FileStatus::Deleted),
        Some(found) if found[1].ends_with("from") => {
            header.old = Some(unquoted(&found[2]));
            header.renamed = true;
        }
        Some(found) => header.new = Some(unquoted(&found[2])),
        None => {}
    }
}

/// The name in `a/NAME b/NAME`, which may hold blanks. A rename gives its names again below.
fn git_name(names: &str) -> Option<String> {
    let (old, new) = names.split_at_checked(names.len() / 2)?;
    self::names(old, new.strip_prefix(' ')?).1
}

/// Both names, without timestamps or the prefixes that tell the sides apart.
fn names(old: &str, new: &str) -> (Option<String>, Option<String>) {
    let [old, new] = [old, new].map(|name| {
        let name = unquoted(name.split('\t').next().unwrap_or_default().trim_end());
        if name == "/dev/null" {
            None
        } else {
            Some(name)
        }
    });
    let below = |name: &String| name.split_once('/').map(|(_, rest)| rest.to_owned());
    let prefixed = match (&old, &new) {
        (Some(old), Some(new)) => {
            old != new
                && (below(old) == below(new) || old.starts_with("a/") && new.starts_with("b/"))
        }
        (Some(only), None) | (None, Some(only)) => regex!("^[abciow]/").is_match(only),
        (None, None) => false,
    };
    let [old, new] = [old, new].map(|name| {
        name.map(|name| {
            if prefixed {
                below(&name).unwrap_or(name)
            } else {
                name
            }
        })
    });
    (old, new)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn check(diff: &str, expected: &str) {
        let describe = |file: FileDiff| {
            let spans: Vec<_> = file.hunks.iter().map(Hunk::span).collect();
            let from = file
                .old_path
                .map(|old| format!(" from {old}"))
                .unwrap_or_default();
            format!(
                "{} {:?}{from}{} {spans:?}",
                file.path,
                file.status,
                if file.binary { " binary" } else { "" }
            )
        };
        let read = parse(diff.as_bytes()).map(|files| files.into_iter().map(describe).join("; "));
        assert_eq!(read.unwrap_or_else(|cause| cause), expected);
    }

    #[test]
    fn reads_each_shape_of_diff() {
        check(
            "--- a/x.py\n+++ b/x.py\n@@ -1,2 +1,2 @@\n--- y\n+++ y\n \n",
            "x.py Modified [1..=2]",
        );
        check(
            "--- old/x.py\t2020\r\n+++ new/x.py\t2021\r\n@@ -3 +3 @@\r\n-a\r\n+b\r\n",
            "x.py Modified [3..=3]",
        );
        check(
            "--- a/x.py\n+++ a/x.py\n@@ -1 +1 @@\n-a\n+b\n",
            "a/x.py Modified [1..=1]",
        );
        check(
            "Subject: x\n---\ndiff --git a/a b.png b/a b.png\nnew file mode 100644\nBinary files /dev/null and b/a b.png differ\n\
             diff --git a/o.py b/new.py\nrename from o.py\nrename to new.py\n\
             diff --git \"a/\\303\\251\" \"b/\\303\\251\"\ndeleted file mode 100644\n--- \"a/\\303\\251\"\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n\\ No newline\n-- \n2.47\n",
            "a b.png Added binary []; new.py Modified from o.py []; é Deleted [1..=0]",
        );
    }

    #[test]
    fn refuses_what_is_cut_off_or_leads_outside() {
        check(
            "--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n a\n",
            "it ends inside the hunk at line 3",
        );
        check(
            "--- a/x\n+++ b/x\n@@ -1 +99999999999 @@\n-a\n+b\n",
            "line 3 is no hunk header of a two-way diff",
        );
        check(
            "--- a/../x\n+++ b/../x\n@@ -1 +1 @@\n-a\n+b\n",
            "\"../x\" is not a path inside the repository",
        );
    }
}

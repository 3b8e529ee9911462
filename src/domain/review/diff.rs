//! Reads a unified diff: git's, a mailed patch, plain `diff -u`, or a forge's bare hunks.

use std::ops::RangeInclusive;

use regex::regex;
use similar::DiffTag;

use crate::domain::text::escape::unquoted;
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

type Lines<'a> = std::iter::Peekable<std::vec::IntoIter<(usize, &'a [u8])>>;

fn lines(bytes: &[u8]) -> Lines<'_> {
    let lines = bytes
        .strip_suffix(b"\n")
        .unwrap_or(bytes)
        .split(|&byte| byte == b'\n');
    let lines = lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    (1..).zip(lines).collect::<Vec<_>>().into_iter().peekable()
}

/// As a `Text` reads it: Latin-1 where it is not UTF-8.
fn decoded(bytes: &[u8]) -> String {
    String::from_utf8(bytes.to_vec())
        .unwrap_or_else(|_| bytes.iter().map(|&byte| char::from(byte)).collect())
}

/// The hunks of one file, with no header.
pub fn hunks(patch: &[u8]) -> Result<Vec<Hunk>, String> {
    let (mut lines, mut hunks) = (lines(patch), Vec::new());
    while let Some((number, line)) = lines.next() {
        if line.starts_with(b"@@") {
            hunks.push(hunk(number, &decoded(line), &mut lines)?);
        }
    }
    Ok(hunks)
}

/// A hunk is read by its counts, since its lines may look like headers.
fn hunk(at: usize, header: &str, lines: &mut Lines) -> Result<Hunk, String> {
    let parts = regex!(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@").captures(header);
    let number = |index: usize| match parts.as_ref()?.get(index) {
        Some(digits) => digits
            .as_str()
            .parse()
            .ok()
            .filter(|number| *number <= MAX_LINE),
        None => Some(1),
    };
    let (Some(old), Some(mut old_left), Some(new), Some(mut new_left)) =
        (number(1), number(2), number(3), number(4))
    else {
        return Err(format!("line {at} is no hunk header of a two-way diff"));
    };
    // An empty side names the line before it.
    let start = |line: usize, count: usize| (line + usize::from(count == 0)).max(1);
    let (mut old, mut new) = (start(old, old_left), start(new, new_left));
    let mut hunk = Hunk {
        lines: Vec::new(),
        new_start: new,
    };
    while old_left + new_left > 0 {
        let (_, line) = lines
            .next()
            .ok_or_else(|| format!("it ends inside the hunk at line {at}"))?;
        let (in_old, in_new) = match line.first() {
            Some(b'\\') => continue,
            // Editors and mailers trim an empty line's blank.
            Some(b' ') | None if old_left > 0 && new_left > 0 => (true, true),
            Some(b'-') if old_left > 0 => (true, false),
            Some(b'+') if new_left > 0 => (false, true),
            _ => {
                return Err(format!(
                    "the hunk at line {at} does not have the lines that its header counts"
                ));
            }
        };
        let text = decoded(line.get(1..).unwrap_or_default());
        let text = text
            .strip_prefix('\u{feff}')
            .map(String::from)
            .unwrap_or(text);
        hunk.lines.push(Line {
            old: in_old.then_some(old),
            new: in_new.then_some(new),
            text,
        });
        (old, old_left) = (old + usize::from(in_old), old_left - usize::from(in_old));
        (new, new_left) = (new + usize::from(in_new), new_left - usize::from(in_new));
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
        let old_path = self
            .old
            .filter(|_| self.renamed)
            .map(|old| RepoPath::new(&old))
            .transpose()?;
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
    let (mut lines, mut headers) = (lines(bytes), Vec::<Header>::new());
    while let Some((number, line)) = lines.next() {
        let line = decoded(line);
        if let Some(names) = line.strip_prefix("diff --git ") {
            let name = git_name(names);
            headers.push(Header {
                old: name.clone(),
                new: name,
                ..Header::default()
            });
        } else if let Some(old) = line.strip_prefix("--- ")
            && let Some((_, new)) = lines.next_if(|(_, next)| next.starts_with(b"+++ "))
        {
            let open = headers.pop_if(|last| !last.named && !last.binary);
            let header = headers.push_mut(open.unwrap_or_default());
            let (old, new) = names(old, &decoded(&new[4..]));
            header.status = match (&old, &new) {
                (None, _) => Some(FileStatus::Added),
                (_, None) => Some(FileStatus::Deleted),
                _ => header.status,
            };
            header.named = true;
            if !header.renamed {
                (header.old, header.new) = (old, new);
            }
        } else if line.starts_with("@@") {
            let header = headers
                .last_mut()
                .ok_or_else(|| format!("the hunk at line {number} has no file name above it"))?;
            header.hunks.push(hunk(number, &line, &mut lines)?);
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
            (header.old, header.renamed) = (Some(unquoted(&found[2])), true)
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
        Some(unquoted(
            name.split('\t').next().unwrap_or_default().trim_end(),
        ))
        .filter(|name| name != "/dev/null")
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
    let [old, new] =
        [old, new].map(|name| name.map(|name| below(&name).filter(|_| prefixed).unwrap_or(name)));
    (old, new)
}

#[cfg(test)]
mod tests {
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

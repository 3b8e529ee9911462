//! Line and word differences between two texts.

use std::{fmt::Write, hash::Hash, ops::Range};

use regex::regex;
use similar::DiffTag;
use similar::algorithms::{Capture, Compact, Replace, myers};

use super::{RepoPath, Text};

pub type Op = (DiffTag, Range<usize>, Range<usize>);

/// The steps from `old` to `new`.
pub fn ops<T: Eq + Hash + Ord>(old: &[T], new: &[T]) -> Vec<Op> {
    // `capture_diff_slices` does the same, but compiles five algorithms for each `T`.
    let mut capture = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff(&mut capture, old, 0..old.len(), new, 0..new.len());
    let steps = capture.into_inner().into_inner().into_ops();
    // The ranges are recounted: an empty side's index is not always where the step stands.
    let mut at_old = 0;
    let mut at_new = 0;
    let recount = |op: &similar::DiffOp| {
        let from_old = at_old;
        let from_new = at_new;
        at_old += op.old_range().len();
        at_new += op.new_range().len();
        (op.tag(), from_old..at_old, from_new..at_new)
    };
    steps.iter().map(recount).collect()
}

/// The steps between the lines of two files, line ends included.
pub fn line_ops(before: &Text, after: &Text) -> Vec<Op> {
    fn raw(text: &Text) -> Vec<&[u8]> {
        let lines = (0..text.line_count()).map(|line| text.raw_line(line));
        lines.filter(|line| !line.is_empty()).collect()
    }
    ops(&raw(before), &raw(after))
}

/// The changed steps, each run of them with `context` equal lines around it.
pub fn hunks(ops: &[Op], context: usize) -> Vec<Vec<Op>> {
    let mut hunks = Vec::new();
    let mut open: Vec<Op> = Vec::new();
    for (index, (tag, old, new)) in ops.iter().cloned().enumerate() {
        let last = index + 1 == ops.len();
        if tag != DiffTag::Equal || (!open.is_empty() && !last && old.len() <= 2 * context) {
            open.push((tag, old, new));
            continue;
        }
        let keep = context.min(old.len());
        if !open.is_empty() {
            open.push((
                tag,
                old.start..old.start + keep,
                new.start..new.start + keep,
            ));
            hunks.push(std::mem::take(&mut open));
        }
        if !last {
            open.push((tag, old.end - keep..old.end, new.end - keep..new.end));
        }
    }
    if !open.is_empty() {
        hunks.push(open);
    }
    hunks
}

/// A unified diff for reading. Patches for `git apply` come from git.
pub fn unified(path: &RepoPath, before: &Text, after: &Text, context: usize) -> String {
    let name = |side: &str, text: &Text| {
        if text.exists() {
            format!("{side}/{path}")
        } else {
            "/dev/null".to_owned()
        }
    };
    let mut out = format!("--- {}\n+++ {}\n", name("a", before), name("b", after));
    let print = |out: &mut String, sign: char, text: &Text, lines: Range<usize>| {
        for line in lines {
            let start = if line == 0 { 0 } else { text.line_start(line) };
            let _ = write!(
                out,
                "{sign}{}",
                text.slice(start..text.line_start(line + 1))
            );
            match text.line_end(line) {
                "" => out.push_str("\n\\ No newline at end of file\n"),
                "\r" => out.push('\n'),
                _ => {}
            }
        }
    };
    let span =
        |start: usize, end: usize| format!("{},{}", start + usize::from(end > start), end - start);
    for hunk in hunks(&line_ops(before, after), context) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else {
            continue;
        };
        let old = span(first.1.start, last.1.end);
        let new = span(first.2.start, last.2.end);
        let _ = writeln!(out, "@@ -{old} +{new} @@");
        for (tag, old, new) in hunk {
            if tag == DiffTag::Equal {
                print(&mut out, ' ', before, old);
            } else {
                print(&mut out, '-', before, old);
                print(&mut out, '+', after, new);
            }
        }
    }
    out
}

/// Splits into words, runs of blanks and single other characters.
pub fn words(text: &str) -> Vec<&str> {
    regex!(r"(?s)\w+|[ \t]+|.")
        .find_iter(text)
        .map(|m| m.as_str())
        .collect()
}

/// The byte ranges of the words that differ, in `old` and in `new`. Texts with little in common
/// get none, since marking nearly everything helps nobody.
pub fn changed_words(old: &str, new: &str) -> [Vec<Range<usize>>; 2] {
    const MAX_BYTES: usize = 20_000;
    let mut marks = [Vec::new(), Vec::new()];
    if old.len() + new.len() > MAX_BYTES {
        return marks;
    }
    let sides = [words(old), words(new)];
    let mut at = [0, 0];
    let mut shared = 0;
    for (tag, in_old, in_new) in ops(&sides[0], &sides[1]) {
        for (side, range) in [in_old, in_new].into_iter().enumerate() {
            let len: usize = sides[side][range].iter().map(|word| word.len()).sum();
            if tag == DiffTag::Equal {
                shared += len;
            } else if len > 0 {
                marks[side].push(at[side]..at[side] + len);
            }
            at[side] += len;
        }
    }
    if shared * 2 < old.len().min(new.len()) {
        Default::default()
    } else {
        marks
    }
}

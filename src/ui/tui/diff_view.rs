//! The lines that a diff pane shows: a diff, or the source around a finding.

use std::{ops::Range, sync::Arc};

use similar::DiffTag;

use super::highlight::Colours;
use crate::domain::text::{RepoPath, Text, diff};
use crate::domain::verdict::grade::changed::Untested;

/// Changed words are marked this far down. Finding them is the slow part of a long diff.
const MAX_MARKED: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Same,
    Removed,
    Added,
    /// The line of a finding.
    Flagged,
    Gap,
    FileName,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub mark: Mark,
    /// An index into the view's files.
    pub file: usize,
    /// 1-based line numbers.
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub text: String,
    /// The bytes that changed, or that the finding points at.
    pub words: Vec<Range<usize>>,
    /// Said after the text, of what cannot be seen in it.
    pub remark: &'static str,
    pub colours: Colours,
    /// Which run of changed lines it belongs to, counted through the view.
    pub change: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct DiffView {
    pub files: Vec<(RepoPath, Text, Text)>,
    pub lines: Vec<Line>,
    /// The rows of the side-by-side form: each side's line.
    pub pairs: Vec<[Option<usize>; 2]>,
    pub changes: usize,
    /// The lines of context around each change.
    pub context: usize,
    /// How many lines are marked as run by no test.
    pub untested: usize,
}

impl DiffView {
    fn of(files: Vec<(RepoPath, Text, Text)>, context: usize) -> Self {
        Self {
            files,
            context,
            ..Self::default()
        }
    }

    pub fn mark_untested(&mut self, untested: &Untested) {
        for line in &mut self.lines {
            let (number, lines) = match line.mark {
                Mark::Added => (line.new, &untested.added),
                Mark::Removed => (line.old, &untested.removed),
                _ => continue,
            };
            if line.remark.is_empty() && number.is_some_and(|number| lines.contains(&number)) {
                line.remark = "untested";
                self.untested += 1;
            }
        }
    }

    /// One file's diff. Unless the user has chosen a context, it has as much as fits the height.
    pub fn diff(
        path: &RepoPath,
        before: &Text,
        after: &Text,
        height: usize,
        context: Option<usize>,
    ) -> Self {
        let ops = diff::line_ops(before, after);
        let fits = |context: &usize| {
            let rows = |(tag, old, new): &diff::Op| {
                old.len() + if *tag == DiffTag::Equal { 0 } else { new.len() }
            };
            diff::hunks(&ops, *context)
                .iter()
                .map(|hunk| hunk.iter().map(rows).sum::<usize>() + 1)
                .sum::<usize>()
                <= height
        };
        let context = context
            .or_else(|| [12, 9, 7, 5, 4, 3].into_iter().find(fits))
            .unwrap_or(2);
        let mut view = Self::of(vec![(path.clone(), before.clone(), after.clone())], context);
        view.add_hunks(0, diff::hunks(&ops, context));
        view
    }

    pub fn combined(files: Vec<(RepoPath, Text, Text)>, context: usize) -> Self {
        let mut view = Self::of(files, context);
        for file in 0..view.files.len() {
            let (path, before, after) = view.files[file].clone();
            view.push(Mark::FileName, file, None, None, path.to_string());
            view.add_hunks(file, diff::hunks(&diff::line_ops(&before, &after), context));
        }
        view
    }

    /// Gives `own` the colours that were worked out for `view`, if that is what it still holds.
    pub fn paint(own: &mut Arc<Self>, view: Arc<Self>, colours: Vec<Colours>) {
        if !Arc::ptr_eq(own, &view) {
            return;
        }
        // With a second reference, `make_mut` would copy every line.
        drop(view);
        for (line, colours) in Arc::make_mut(own).lines.iter_mut().zip(colours) {
            line.colours = colours;
        }
    }

    /// The row of the first change, or of the finding.
    pub fn first_change(&self) -> usize {
        self.lines
            .iter()
            .position(|line| line.change.is_some() || line.mark == Mark::Flagged)
            .unwrap_or(0)
    }

    /// The lines of the view that show these lines of a file as it is after the change.
    pub fn find(
        &self,
        path: &RepoPath,
        lines: &std::ops::RangeInclusive<usize>,
    ) -> Option<Range<usize>> {
        let file = self.files.iter().position(|(own, ..)| own == path)?;
        let first = self.lines.partition_point(|line| line.file < file);
        let own = (first..self.lines.len()).take_while(|row| self.lines[*row].file == file);
        let mut rows = own.filter(|row| {
            self.lines[*row]
                .new
                .is_some_and(|line| lines.contains(&line))
        });
        Some(
            rows.next()
                .map_or(first..first + 1, |row| row..rows.last().unwrap_or(row) + 1),
        )
    }

    pub fn excerpt(
        path: &RepoPath,
        text: &Text,
        span: &Range<usize>,
        height: usize,
        context: Option<usize>,
    ) -> Self {
        let mut view = Self::of(
            vec![(path.clone(), text.clone(), text.clone())],
            (height / 3).min(8),
        );
        let (above, height) = context.map_or((view.context, height), |context| {
            (context, height.max(2 * context + 1))
        });
        view.context = above;
        let flagged = text.line_of(span.start);
        let first = flagged.saturating_sub(above);
        let last = text.line_count()
            - usize::from(
                text.line_count() > flagged + 1 && text.line(text.line_count() - 1).is_empty(),
            );
        for index in first..last.min(first + height.max(flagged - first + 1)) {
            let mark = if index == flagged {
                Mark::Flagged
            } else {
                Mark::Same
            };
            let line = view.push(
                mark,
                0,
                None,
                Some(index + 1),
                text.line(index).into_owned(),
            );
            let within = |offset: usize| {
                text.slice(text.line_start(index)..offset.min(text.content(index).end))
                    .len()
            };
            if index == flagged {
                line.words.push(within(span.start)..within(span.end));
            }
        }
        view
    }

    fn push(
        &mut self,
        mark: Mark,
        file: usize,
        old: Option<usize>,
        new: Option<usize>,
        text: String,
    ) -> &mut Line {
        let change = if matches!(mark, Mark::Added | Mark::Removed) {
            Some(self.changes - 1)
        } else {
            None
        };
        if change.is_none() {
            self.pairs.push([Some(self.lines.len()); 2]);
        }
        self.lines.push_mut(Line {
            change,
            mark,
            file,
            old,
            new,
            text,
            words: Vec::new(),
            remark: "",
            colours: Colours::new(),
        })
    }

    fn add_hunks(&mut self, file: usize, hunks: Vec<Vec<diff::Op>>) {
        let (_, before, after) = self.files[file].clone();
        for (index, hunk) in hunks.into_iter().enumerate() {
            if index > 0 {
                self.push(Mark::Gap, file, None, None, String::new());
            }
            for (tag, old, new) in hunk {
                if tag == DiffTag::Equal {
                    for (o, n) in old.zip(new) {
                        self.push(
                            Mark::Same,
                            file,
                            Some(o + 1),
                            Some(n + 1),
                            after.line(n).into_owned(),
                        );
                    }
                    continue;
                }
                self.changes += 1;
                let row = self.lines.len();
                let removed = old.len();
                let added = new.len();
                let pair = |nth| {
                    [
                        (row..row + removed).nth(nth),
                        (row + removed..row + removed + added).nth(nth),
                    ]
                };
                self.pairs.extend((0..removed.max(added)).map(pair));
                let joined = [
                    before.lines(old.clone()).join("\n"),
                    after.lines(new.clone()).join("\n"),
                ];
                let [old_words, new_words] =
                    if tag == DiffTag::Replace && self.lines.len() < MAX_MARKED {
                        diff::changed_words(&joined[0], &joined[1])
                    } else {
                        Default::default()
                    };
                let ends_differ = tag == DiffTag::Replace
                    && before.line_end(old.start) != after.line_end(new.start);
                for (mark, text, lines, words) in [
                    (Mark::Removed, &before, old, old_words),
                    (Mark::Added, &after, new, new_words),
                ] {
                    let mut at = 0;
                    for number in lines {
                        let (old, new) = if mark == Mark::Removed {
                            (Some(number + 1), None)
                        } else {
                            (None, Some(number + 1))
                        };
                        let line = self.push(mark, file, old, new, text.line(number).into_owned());
                        let own = words
                            .iter()
                            .filter(|word| word.end > at && word.start < at + line.text.len());
                        line.words = own
                            .map(|word| word.start.saturating_sub(at)..word.end - at)
                            .collect();
                        line.remark = remark(text, number, ends_differ);
                        at += line.text.len() + 1;
                    }
                }
            }
        }
    }
}

fn remark(text: &Text, line: usize, ends_differ: bool) -> &'static str {
    match text.line_end(line) {
        _ if line == 0 && text.line_start(0) > 0 => "BOM",
        "" => "no final newline",
        "\r\n" if ends_differ => "CRLF",
        "\r" if ends_differ => "CR",
        _ => "",
    }
}

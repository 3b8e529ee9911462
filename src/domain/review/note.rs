//! One thing said of some lines: a key issue, a linter's finding, or a suggested edit.

use std::{ops::RangeInclusive, sync::Arc};

use serde::{Deserialize, Serialize};

use super::ChangedFile;
use crate::domain::edit::{Candidate, EditedFile, FileEdit, FixPlan, Proposal, Source};
use crate::domain::id::digest;
use crate::domain::llm::reply::Score;
use crate::domain::report::{Position, RawFinding, locate};
use crate::domain::signal::{REVIEW, Signal, SignalId};
use crate::domain::text::escape::one_line;
use crate::domain::text::{Replacement, RepoPath, Text, clip, diff};
use crate::domain::verdict::Evidence;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    /// The review's overview, the description, the labels or an answer: it is about no lines.
    Summary,
    Issue,
    Finding,
    /// Something that the change hides, or a test that it weakens.
    Audit,
    Suggestion,
}

#[derive(Clone, Debug)]
pub struct Note {
    pub kind: NoteKind,
    /// Its label is the signal's rule, and its title the signal's message.
    pub signal: Arc<Signal>,
    /// 1-based.
    pub lines: RangeInclusive<usize>,
    /// False when the model named lines that are not there, and `lines` only stands in.
    pub placed: bool,
    pub body: String,
    pub edit: Option<Candidate>,
    pub score: Option<Score>,
    pub evidence: Option<Evidence>,
}

impl Note {
    pub fn new(
        kind: NoteKind,
        (path, text): (&RepoPath, &Text),
        lines: RangeInclusive<usize>,
        label: &str,
        title: &str,
        body: &str,
    ) -> Self {
        let finding = RawFinding {
            rule: clip(&one_line(label), 40),
            message: clip(&one_line(title), 300),
            start: Some(Position::Byte(text.line_start(lines.start() - 1))),
            end: Some(Position::Byte(text.content(lines.end() - 1).end)),
            ..RawFinding::default()
        };
        let mut signal =
            locate::signals(REVIEW, path, text, vec![finding], &mut Default::default()).remove(0);
        // Two remarks on one line are two signals, and a decision is for these very words.
        signal.id = SignalId(digest([&signal.id.to_string(), title, body]));
        Self::of(kind, Arc::new(signal), lines, body)
    }

    pub fn of(
        kind: NoteKind,
        signal: Arc<Signal>,
        lines: RangeInclusive<usize>,
        body: &str,
    ) -> Self {
        Self {
            kind,
            signal,
            lines,
            placed: true,
            body: body.trim().to_owned(),
            edit: None,
            score: None,
            evidence: None,
        }
    }

    /// With the model's edit that turns `before` into `after`.
    pub fn with_edit(mut self, before: &Text, after: &Text, model: &str) -> Self {
        let under = EditedFile::bare(self.path(), before);
        let mut plan = FixPlan::new(Source::Model, model, self.title());
        plan.reasoning = clip(&one_line(&self.body), 1000);
        let proposal = Proposal {
            replacements: Replacement::between(before, after),
            ..Proposal::new(vec![self.signal.clone()], plan)
        };
        self.edit = under
            .compose()
            .ok()
            .map(|on| FileEdit::new(&on, proposal))
            .map(|edit| Candidate { under, edit });
        self
    }

    pub fn path(&self) -> &RepoPath {
        &self.signal.path
    }

    pub fn title(&self) -> &str {
        self.signal.message.lines().next().unwrap_or_default()
    }

    pub fn place(&self) -> String {
        match (self.lines.start(), self.lines.end()) {
            _ if !self.placed => self.path().to_string(),
            (first, last) if first == last => format!("{}:{first}", self.path()),
            (first, last) => format!("{}:{first}-{last}", self.path()),
        }
    }

    pub fn score(&self) -> Option<u8> {
        self.score.as_ref()?.value
    }

    /// The lines that its edit replaces, and what takes their place. An insertion takes a
    /// neighbour along, since a forge's suggestion has to replace something.
    pub fn replacement(&self) -> Option<(RangeInclusive<usize>, Vec<String>)> {
        // One that builds on other edits has no lines of its own in the pull request.
        let candidate = self
            .edit
            .as_ref()
            .filter(|candidate| candidate.under.edits.is_empty())?;
        let before = &candidate.under.base;
        let after = candidate.texts().ok()?.1;
        let ops = diff::line_ops(before, &after);
        let mut changed = ops
            .iter()
            .filter(|(tag, ..)| *tag != similar::DiffTag::Equal);
        let first = changed.next()?;
        let last = changed.next_back().unwrap_or(first);
        let mut old = first.1.start..last.1.end;
        let mut new = first.2.start..last.2.end;
        if old.is_empty() && old.start > 0 && !self.lines.contains(&(old.start + 1)) {
            old.start -= 1;
            new.start -= 1;
        } else if old.is_empty() {
            old.end += 1;
            new.end = (new.end + 1).min(after.line_count());
        }
        Some((old.start + 1..=old.end, after.lines(new)))
    }

    /// Its edit as a diff, with as much context as is known of the file.
    pub fn diff(&self, file: Option<&ChangedFile>) -> Option<String> {
        let (lines, _) = self.replacement()?;
        let known = |context: &usize| {
            let mut around = lines.start().saturating_sub(*context).max(1)..=lines.end() + context;
            around.all(|line| file.is_none_or(|file| file.knows(line) || line > file.line_count()))
        };
        self.edit
            .as_ref()?
            .diff((1..=3).rev().find(known).unwrap_or(0))
            .ok()
    }

    /// Names these very words, and this very edit.
    pub fn fingerprint(&self) -> String {
        let edit = self
            .edit
            .as_ref()
            .map(|candidate| candidate.edit.id.to_string());
        format!(
            "{:016x}",
            digest([
                &self.signal.id.to_string(),
                &self.body,
                &edit.unwrap_or_default()
            ])
        )
    }

    /// Names each line that it is about, wherever that line has moved, so that a later run does
    /// not say the same again in other words.
    pub fn line_fingerprints(&self, file: Option<&ChangedFile>) -> Vec<String> {
        if !self.placed {
            return vec![self.fingerprint()];
        }
        let Some(text) = file.map(|file| &file.text) else {
            return vec![self.fingerprint()];
        };
        let kind = match self.kind {
            NoteKind::Finding => self.signal.rule.to_string(),
            kind => format!("{kind:?}"),
        };
        let print = |line: usize| {
            let code = text.line(line - 1);
            let twins_above = (1..line)
                .filter(|above| text.line(above - 1).trim() == code.trim())
                .count();
            format!(
                "{:016x}",
                digest([
                    &kind,
                    self.path().as_str(),
                    code.trim(),
                    &twins_above.to_string()
                ])
            )
        };
        let filled = self
            .lines
            .clone()
            .filter(|line| line == self.lines.start() || !text.line(line - 1).trim().is_empty());
        filled.take(20).map(print).collect()
    }
}

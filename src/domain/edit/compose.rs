//! Derives a file's text from its base and a set of edits, in whatever order they came.
//!
//! Each change's new text is a buffer that later changes may be anchored in, so a follow-up
//! never has to rewrite the edit under it.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
};

use super::{Change, ChangeId, ClaimedRanges, EditedFile};
use crate::domain::id::{Basis, digest};
use crate::domain::language::imports;
use crate::domain::text::{ContentId, Replacement, RepoPath, Text};

/// Two edits in a set claim the same bytes.
#[derive(Clone, Debug)]
pub struct Conflict(RepoPath);

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: two edits overlap; reject one of them in the workbench",
            self.0
        )
    }
}

impl std::error::Error for Conflict {}

/// Names a byte in every composition that still has it.
pub type Anchor = (Option<ChangeId>, usize);

/// A run of the composed text that was copied from one buffer.
#[derive(Clone, Debug)]
struct Segment {
    buffer: Option<ChangeId>,
    from: usize,
    at: usize,
    len: usize,
    /// Whether an insertion already stands at the run's start, and at its end.
    taken: [bool; 2],
}

#[derive(Clone, Debug)]
pub struct Composed {
    pub path: RepoPath,
    pub text: Text,
    pub basis: Basis,
    pub(super) base: ContentId,
    pub(super) basis_digest: u64,
    segments: Vec<Segment>,
}

type Buffers = HashMap<Option<ChangeId>, Vec<(ChangeId, Change)>>;

pub(super) fn compose(edited: &EditedFile) -> Result<Composed, Conflict> {
    let mut claims = ClaimedRanges::default();
    let mut buffers = Buffers::new();
    for edit in &edited.edits {
        claims
            .take(edit)
            .map_err(|_| Conflict(edited.path.clone()))?;
        for change in &edit.changes {
            buffers
                .entry(change.within)
                .or_default()
                .push((change.id(), change.clone()));
        }
    }
    for changes in buffers.values_mut() {
        changes.sort_by_key(|(id, change)| (change.start, change.end, *id));
        changes.dedup_by_key(|(id, _)| *id);
    }
    let composed = render(edited, &buffers);
    let needed: BTreeSet<&String> = edited.edits.iter().flat_map(|edit| &edit.imports).collect();
    let missing: Vec<_> = needed
        .into_iter()
        .filter(|s| !imports::has(&composed.text, s))
        .collect();
    if missing.is_empty() {
        return Ok(composed);
    }
    add_imports(edited, &missing, buffers.entry(None).or_default());
    Ok(render(edited, &buffers))
}

fn add_imports(edited: &EditedFile, statements: &[&String], changes: &mut Vec<(ChangeId, Change)>) {
    let mut at = imports::place(&edited.path, &edited.base);
    if let Some((_, around)) = changes.iter().find(|(_, c)| c.start < at && at < c.end) {
        at = around.start;
    }
    let line_end = edited.base.line_end_near(edited.base.line_of(at));
    let index = changes.partition_point(|(_, change)| change.start < at);
    let added = statements.iter().map(|statement| {
        let text = format!("{statement}{line_end}").into_bytes();
        (
            ChangeId(digest(["import", statement])),
            Change {
                within: None,
                start: at,
                end: at,
                text,
            },
        )
    });
    changes.splice(index..index, added);
}

fn render(edited: &EditedFile, buffers: &Buffers) -> Composed {
    fn walk(
        buffer: Option<ChangeId>,
        bytes: &[u8],
        buffers: &Buffers,
        out: &mut Vec<u8>,
        segments: &mut Vec<Segment>,
    ) {
        let mut copy_from = 0;
        let mut after_insertion = false;
        let changes = buffers.get(&buffer).into_iter().flatten().map(Some);
        for next in changes.chain([None]) {
            let until = next.map_or(bytes.len(), |(_, change)| change.start);
            let run = bytes.get(copy_from..until).unwrap_or_default();
            let insertion = next.is_some_and(|(_, change)| change.start == change.end);
            let taken = [after_insertion, insertion];
            segments.push(Segment {
                buffer,
                from: copy_from,
                at: out.len(),
                len: run.len(),
                taken,
            });
            out.extend(run);
            if let Some((id, change)) = next {
                walk(Some(*id), &change.text, buffers, out, segments);
                copy_from = change.end;
                after_insertion = insertion;
            }
        }
    }
    let mut out = Vec::new();
    let mut segments = Vec::new();
    walk(None, edited.base.bytes(), buffers, &mut out, &mut segments);
    let basis = edited.basis();
    let text = if edited.edits.iter().any(|edit| edit.file.removes) && out.is_empty() {
        Text::absent()
    } else if edited.edits.is_empty() && buffers.is_empty() {
        edited.base.clone()
    } else {
        Text::new(out)
    };
    Composed {
        path: edited.path.clone(),
        text,
        base: edited.base.id(),
        basis_digest: digest(basis.iter().map(|id| id.0.to_le_bytes())),
        basis,
        segments,
    }
}

impl Composed {
    /// A file's base and a rewriting of it, when the steps between them are not known.
    pub fn rewriting(path: &RepoPath, base: &Text, text: &Text) -> [Composed; 2] {
        let edited = EditedFile::bare(path, base);
        let before = render(&edited, &Buffers::new());
        let changes = Replacement::between(base, text)
            .iter()
            .flat_map(|part| before.anchor_change(part))
            .map(|c| (c.id(), c))
            .collect();
        let after = Composed {
            text: text.clone(),
            ..render(&edited, &Buffers::from([(None, changes)]))
        };
        [before, after]
    }

    /// The segments that reach `offset` or lie after it.
    fn from(&self, offset: usize) -> &[Segment] {
        &self.segments[self.segments.partition_point(|s| s.at + s.len < offset)..]
    }

    pub fn anchor(&self, offset: usize) -> Anchor {
        let holder = self
            .from(offset)
            .iter()
            .find(|s| offset < s.at + s.len)
            .or(self.segments.last());
        holder.map_or((None, offset), |s| {
            (s.buffer, s.from + offset.saturating_sub(s.at))
        })
    }

    /// Where a byte of another composition is in this one, or where it was taken out.
    pub fn offset_of(&self, (buffer, at): Anchor) -> Option<usize> {
        let mut own = self.segments.iter().filter(|s| s.buffer == buffer);
        let segment = own.rfind(|s| s.from <= at)?;
        Some(segment.at + segment.len.min(at - segment.from))
    }

    /// Where a change that was made on this text starts in it.
    pub(super) fn locate(&self, change: &Change) -> Option<usize> {
        let holds = |s: &&Segment| {
            s.buffer == change.within && s.from <= change.start && change.end <= s.from + s.len
        };
        let segment = self.segments.iter().find(holds)?;
        Some(segment.at + change.start - segment.from)
    }

    /// The changes that wrote into this range of the composed text, or border on it.
    pub fn writers(&self, range: &std::ops::Range<usize>) -> impl Iterator<Item = ChangeId> {
        self.from(range.start)
            .iter()
            .take_while(|s| s.at <= range.end)
            .filter_map(|s| s.buffer)
    }

    /// Anchors a replacement of the composed text in the buffers that its bytes came from.
    pub(super) fn anchor_change(&self, replacement: &Replacement) -> Vec<Change> {
        let start = replacement.range.start;
        let end = replacement.range.end;
        let mut text = replacement.text.clone();
        let reached = self.from(start).iter().take_while(|s| s.at <= end);
        let part = |s: &Segment| Change {
            within: s.buffer,
            start: s.from + start.max(s.at) - s.at,
            end: s.from + end.min(s.at + s.len) - s.at,
            text: std::mem::take(&mut text),
        };
        if start < end {
            return reached
                .filter(|s| start.max(s.at) < end.min(s.at + s.len))
                .map(part)
                .collect();
        }
        let free =
            |s: &&Segment| !(s.taken[0] && start == s.at || s.taken[1] && start == s.at + s.len);
        reached.filter(free).take(1).map(part).collect()
    }
}

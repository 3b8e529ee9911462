//! The queue as a tree of headings and findings, with a cursor, a filter and marks.

mod cursor;
mod tree;

use std::{collections::HashSet, ops::Range, sync::Arc};

use crate::domain::backlog::{Backlog, Status};
use crate::domain::signal::Signal;
use crate::domain::triage::index::{IndexEntry, Need, Number, SignalIndex};

const NOWHERE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    Priority,
    /// The largest rule first, and its edits by pattern.
    Rule,
    File,
    /// A review's notes, as they are ranked.
    Flat,
}

/// What a heading stands for. The numbers are the index's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    All,
    Rule(Number),
    /// A rule's findings whose edits have one pattern, or that have no edit.
    Pattern(Number, Option<Number>),
    /// By the first path in it.
    Folder(Number),
    File(Number),
    FollowUps,
}

pub struct Heading {
    pub label: Label,
    pub depth: usize,
    parent: Option<usize>,
    /// Its part of the queue's order.
    range: Range<usize>,
    pub tally: Tally,
    pub folded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    Heading(u32),
    /// A place in the queue's order.
    Finding(u32),
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub total: usize,
    pub fixable: usize,
    pub open: usize,
    pub fixed: usize,
    pub rejected: usize,
}

impl Tally {
    fn of(&mut self, status: Status) -> &mut usize {
        match status {
            Status::Open => &mut self.open,
            Status::Approved | Status::FixedByOtherEdit => &mut self.fixed,
            Status::Rejected => &mut self.rejected,
        }
    }
}

#[derive(Default)]
pub struct Queue {
    pub all: SignalIndex,
    pub grouping: Grouping,
    pub filter: String,
    pub marked: usize,
    /// In the order of their rows. The first stands for everything.
    pub headings: Vec<Heading>,
    pub rows: Vec<Row>,
    pub cursor: usize,
    pub top: usize,
    /// While the cursor is on this row, the list does not scroll to give it a margin.
    revealed: Option<usize>,
    /// The entries that the filter lets through, in the order of their rows.
    order: Vec<Number>,
    /// Each entry's place in `order`.
    places: Vec<u32>,
    /// The follow-ups that are there now, whether or not the filter shows them.
    pub follow_ups: Vec<Number>,
    /// The headings that the user has folded or unfolded.
    toggled: HashSet<Label>,
}

impl Queue {
    pub fn new(backlog: &Backlog, grouping: Grouping) -> Self {
        let mut queue = Self {
            all: SignalIndex::new(backlog),
            grouping,
            ..Self::default()
        };
        queue.follow_ups = backlog
            .follow_ups()
            .map(|signal| queue.all.follow_up(backlog, signal))
            .collect();
        let _ = queue.arrange(backlog, "", grouping);
        queue.next_open();
        queue
    }

    /// Takes in the backlog's new signals. The filter, the marks and the folds stay, and the cursor
    /// keeps its row, and its place on screen.
    pub fn take_in(&mut self, backlog: &Backlog) {
        let signal = self.signal().map(|signal| signal.id);
        let label = self.heading_here().map(|heading| heading.label);
        let below_top = self.cursor.saturating_sub(self.top);
        let listed = self.order.iter().copied().collect();
        self.all.take_in(backlog);
        let filter = self.filter.clone();
        // The filter was taken before.
        let _ = self.arrange_keeping(backlog, &filter, self.grouping, &listed);
        if let Some(signal) = signal {
            self.go_to(signal);
        } else {
            let is_it = |row: &Row| Some(self.heading_at(*row).label) == label;
            self.cursor = self.rows.iter().position(is_it).unwrap_or(0);
        }
        self.top = self.cursor.saturating_sub(below_top);
        self.revealed = Some(self.cursor);
    }

    /// How many open findings have this need, whatever the filter.
    pub fn count(&self, need: Need) -> usize {
        let follow_ups = self.follow_ups.iter().map(|number| self.all.entry(*number));
        self.all.count(need) + follow_ups.filter(|it| it.need() == Some(need)).count()
    }

    /// The innermost heading over a place in the order.
    fn heading_over(&self, place: usize) -> usize {
        self.headings
            .partition_point(|heading| heading.range.start <= place)
            .saturating_sub(1)
    }

    pub fn tally(&self) -> Tally {
        self.headings
            .first()
            .map(|all| all.tally)
            .unwrap_or_default()
    }

    pub fn entry_at(&self, row: Row) -> Option<&IndexEntry> {
        match row {
            Row::Finding(place) => Some(self.all.entry(*self.order.get(place as usize)?)),
            Row::Heading(_) => None,
        }
    }

    pub fn entry(&self) -> Option<&IndexEntry> {
        self.entry_at(*self.rows.get(self.cursor)?)
    }

    pub fn signal(&self) -> Option<&Arc<Signal>> {
        self.entry().map(|entry| &entry.signal)
    }

    fn heading_index(&self, row: Row) -> usize {
        match row {
            Row::Heading(index) => index as usize,
            Row::Finding(place) => self.heading_over(place as usize),
        }
    }

    /// The heading of a row: itself, or the one over it.
    pub fn heading_at(&self, row: Row) -> &Heading {
        &self.headings[self.heading_index(row)]
    }

    pub fn heading_here(&self) -> Option<&Heading> {
        self.rows.get(self.cursor).map(|row| self.heading_at(*row))
    }

    pub fn under(&self, heading: &Heading) -> &[Number] {
        &self.order[heading.range.clone()]
    }

    /// Whether the next row, or the one before, is of the same group.
    pub fn shares_group(&self, row: usize, step: isize) -> bool {
        let group = |row: usize| Some(self.entry_at(*self.rows.get(row)?)?.group);
        self.grouping == Grouping::Priority
            && row
                .checked_add_signed(step)
                .is_some_and(|other| group(other).is_some() && group(other) == group(row))
    }
}

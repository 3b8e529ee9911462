//! What the user does in the queue: moving, folding and marking.

use std::sync::Arc;

use super::{NOWHERE, Queue, Row};
use crate::domain::backlog::Status;
use crate::domain::signal::{Signal, SignalId};
use crate::domain::triage::index::{IndexEntry, Number};

impl Queue {
    /// Every finding that the filter lets through.
    pub fn listed(&self) -> Vec<&IndexEntry> {
        self.order
            .iter()
            .map(|number| self.all.entry(*number))
            .collect()
    }

    /// What a key for many acts on: the marked findings, or else a heading's, or a finding's group.
    pub fn chosen(&self) -> Vec<&IndexEntry> {
        if self.marked > 0 {
            return self
                .all
                .entries
                .iter()
                .filter(|entry| entry.marked)
                .collect();
        }
        if self.entry().is_none() {
            return self
                .heading_here()
                .map_or(&[][..], |heading| self.under(heading))
                .iter()
                .map(|number| self.all.entry(*number))
                .collect();
        }
        let first = (0..=self.cursor)
            .rev()
            .find(|row| !self.shares_group(*row, -1))
            .unwrap_or(self.cursor);
        let last = (self.cursor..)
            .find(|row| !self.shares_group(*row, 1))
            .unwrap_or(self.cursor);
        self.rows[first..=last]
            .iter()
            .filter_map(|row| self.entry_at(*row))
            .collect()
    }

    /// The first groups in view from the cursor's on.
    pub fn groups_ahead(&self, most: usize) -> Vec<Vec<Arc<Signal>>> {
        let first = (0..=self.cursor)
            .rev()
            .find(|row| !self.shares_group(*row, -1))
            .unwrap_or(0);
        let mut groups: Vec<Vec<Arc<Signal>>> = Vec::new();
        for (index, row) in self.rows.iter().enumerate().skip(first) {
            let Some(entry) = self.entry_at(*row) else {
                continue;
            };
            let full = groups.len() == most;
            match groups.last_mut() {
                Some(group) if self.shares_group(index, -1) => group.push(entry.signal.clone()),
                _ if full => break,
                _ => groups.push(vec![entry.signal.clone()]),
            }
        }
        groups
    }

    /// Marks the findings of the cursor's row, or with `alike` those with its pattern. If all of
    /// them are marked, it unmarks them.
    pub fn mark(&mut self, alike: bool) {
        let numbers: Vec<Number> = match (self.rows.get(self.cursor), self.entry()) {
            (_, Some(own)) if alike => self
                .order
                .iter()
                .copied()
                .filter(|number| {
                    (
                        self.all.entry(*number).rule,
                        self.all.entry(*number).pattern,
                    ) == (own.rule, own.pattern)
                })
                .collect(),
            (Some(Row::Finding(place)), _) => vec![self.order[*place as usize]],
            _ => self
                .heading_here()
                .map(|heading| self.under(heading).to_vec())
                .unwrap_or_default(),
        };
        let mark = !numbers.iter().all(|number| self.all.entry(*number).marked);
        for number in numbers {
            let was = std::mem::replace(&mut self.all.entries[number as usize].marked, mark);
            self.marked += usize::from(mark) - usize::from(was);
        }
    }

    pub fn unmark(&mut self) {
        if std::mem::take(&mut self.marked) > 0 {
            for entry in &mut self.all.entries {
                entry.marked = false;
            }
        }
    }

    pub fn step(&mut self, distance: isize) {
        self.cursor = self
            .cursor
            .saturating_add_signed(distance)
            .min(self.rows.len().saturating_sub(1));
    }

    /// Goes to a finding, or to the folded heading that hides it.
    pub fn go_to(&mut self, signal: SignalId) {
        if let Some(place) = self
            .all
            .number(signal)
            .map(|number| self.places[number as usize])
            .filter(|place| *place != NOWHERE)
        {
            let start = |row: &Row| match row {
                Row::Heading(index) => self.headings[*index as usize].range.start as u32,
                Row::Finding(place) => *place,
            };
            self.cursor = self
                .rows
                .partition_point(|row| start(row) <= place)
                .saturating_sub(1);
        }
    }

    /// Goes to the next open finding, round the end if need be, and to one that was skipped only
    /// when no other is left. A pattern or a file that is folded counts as one. False if there is none.
    pub fn next_open(&mut self) -> bool {
        let waits = |entry: &IndexEntry, skipped: bool| {
            entry.status == Status::Open && entry.skipped == skipped
        };
        let open = |row: usize, skipped: bool| match (self.rows[row], self.entry_at(self.rows[row]))
        {
            (_, Some(entry)) => waits(entry, skipped),
            (row, None) => {
                let heading = self.heading_at(row);
                heading.folded
                    && heading.depth == 2
                    && heading.tally.open > 0
                    && self
                        .under(heading)
                        .iter()
                        .any(|number| waits(self.all.entry(*number), skipped))
            }
        };
        let round =
            || (self.cursor + 1..self.rows.len()).chain(0..self.rows.len().min(self.cursor + 1));
        let next = round()
            .find(|row| open(*row, false))
            .or_else(|| round().find(|row| open(*row, true)));
        next.map(|row| self.cursor = row).is_some()
    }

    /// Folds the cursor's heading, unfolds it, or with `None` does the other. The top row does so
    /// for all those under it.
    pub fn fold(&mut self, folded: Option<bool>) {
        let Some(row) = self.rows.get(self.cursor) else {
            return;
        };
        let mut own = self.heading_index(*row);
        if folded == Some(true) && self.headings[own].folded {
            own = self.headings[own]
                .parent
                .filter(|parent| *parent > 0)
                .unwrap_or(own);
        }
        let folded = folded.unwrap_or(
            !self
                .headings
                .get(own.max(1))
                .is_some_and(|heading| heading.folded),
        );
        for (index, heading) in self.headings.iter_mut().enumerate() {
            let selection = if own == 0 {
                heading.depth == 1
            } else {
                index == own
            };
            if selection
                && std::mem::replace(&mut heading.folded, folded) != folded
                && !self.toggled.remove(&heading.label)
            {
                self.toggled.insert(heading.label);
            }
        }
        self.lay_out();
        if folded {
            self.cursor = self
                .rows
                .iter()
                .position(|row| *row == Row::Heading(own as u32))
                .unwrap_or(0);
        }
    }

    /// Scrolls so that the cursor is in view, with a margin.
    pub fn reveal(&mut self, height: usize) {
        self.revealed = self.revealed.filter(|row| *row == self.cursor);
        let margin = match self.revealed {
            Some(_) => 0,
            None => (height / 4).min(3),
        };
        let lowest = (self.cursor + margin + 1).min(self.rows.len());
        self.top = self
            .top
            .min(self.cursor.saturating_sub(margin))
            .max(lowest.saturating_sub(height));
    }
}

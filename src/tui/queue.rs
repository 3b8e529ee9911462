//! The queue as a tree of headings and findings, with a cursor, a filter and marks.

use std::{collections::HashSet, ops::Range, sync::Arc};

use crate::{
    ledger::{Deck, Status},
    signal::{Signal, SignalId},
    text::RepoPath,
    triage::{
        catalogue::{Catalogue, Entry, Number},
        filter,
    },
};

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

/// What a heading stands for. The numbers are the catalogue's.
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
            Status::Approved | Status::FixedAlong => &mut self.fixed,
            Status::Rejected => &mut self.rejected,
        }
    }
}

#[derive(Default)]
pub struct Queue {
    pub all: Catalogue,
    pub grouping: Grouping,
    pub filter: String,
    pub marked: usize,
    /// In the order of their rows. The first stands for everything.
    pub headings: Vec<Heading>,
    pub rows: Vec<Row>,
    pub cursor: usize,
    pub top: usize,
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
    pub fn new(deck: &Deck, grouping: Grouping) -> Self {
        let mut queue = Self {
            all: Catalogue::new(deck),
            grouping,
            ..Self::default()
        };
        queue.follow_ups = deck
            .follow_ups()
            .map(|signal| queue.all.follow_up(deck, signal))
            .collect();
        let _ = queue.arrange(deck, "", grouping);
        queue.next_open();
        queue
    }

    /// Lists what the filter lets through. A filter that is not understood changes nothing.
    pub fn arrange(&mut self, deck: &Deck, filter: &str, grouping: Grouping) -> Result<(), String> {
        let (all, admits) = (&self.all, filter::compile(filter, &self.all, deck)?);
        let mut order: Vec<Number> = (0..all.scanned as Number)
            .filter(|number| admits(all.entry(*number)))
            .collect();
        let folders = sort(&mut order, all, grouping);
        let labels = |entry: &Entry| match grouping {
            Grouping::Priority => [Some(Label::Rule(entry.rule)), None],
            Grouping::Rule => [
                Some(Label::Rule(entry.rule)),
                Some(Label::Pattern(entry.rule, entry.pattern)),
            ],
            Grouping::File => [
                Some(Label::Folder(folders[entry.path as usize])),
                Some(Label::File(entry.path)),
            ],
            Grouping::Flat => [None, None],
        };
        let (mut headings, mut open) = (vec![self.heading(Label::All, None, 0, 0)], [0; 3]);
        for (place, number) in order.iter().enumerate() {
            let entry = all.entry(*number);
            for (depth, label) in (1..).zip(labels(entry).into_iter().flatten()) {
                if headings[open[depth]].label != label {
                    open[depth] = headings.len();
                    headings.push(self.heading(label, Some(open[depth - 1]), depth, place));
                }
                headings[open[depth]].take(entry);
            }
            headings[0].take(entry);
        }
        (self.order, self.headings, self.filter, self.grouping) =
            (order, headings, filter.to_owned(), grouping);
        self.places = vec![NOWHERE; self.all.entries.len()];
        (0..)
            .zip(&self.order)
            .for_each(|(place, number)| self.places[*number as usize] = place);
        self.list_follow_ups(deck);
        (self.cursor, self.top) = (0, 0);
        Ok(())
    }

    fn heading(&self, label: Label, parent: Option<usize>, depth: usize, start: usize) -> Heading {
        let folded =
            matches!(label, Label::Pattern(..) | Label::File(_)) != self.toggled.contains(&label);
        Heading {
            label,
            depth,
            parent,
            range: start..start,
            tally: Tally::default(),
            folded,
        }
    }

    /// Follow-ups are listed last, so that no row above them moves. One that is listed stays, and
    /// the others are put to the filter in a small catalogue of their own, which is quick.
    fn list_follow_ups(&mut self, deck: &Deck) {
        let mut listed = HashSet::new();
        if let Some(old) = self
            .headings
            .pop_if(|heading| heading.label == Label::FollowUps)
        {
            for number in self.order.drain(old.range) {
                self.places[number as usize] = NOWHERE;
                self.headings[0].give_up(self.all.entry(number));
                listed.insert(number);
            }
        }
        let (others, mut few): (Vec<Number>, _) = (
            self.follow_ups
                .iter()
                .copied()
                .filter(|number| !listed.contains(number))
                .collect(),
            Catalogue::default(),
        );
        others
            .iter()
            .for_each(|number| _ = few.follow_up(deck, &self.all.entry(*number).signal));
        if let Ok(admits) = filter::compile(&self.filter, &few, deck) {
            listed.extend(
                others
                    .iter()
                    .zip(&few.entries)
                    .filter(|(_, entry)| admits(entry))
                    .map(|(number, _)| number),
            );
        }
        self.places.resize(self.all.entries.len(), NOWHERE);
        let mut heading = self.heading(Label::FollowUps, Some(0), 1, self.order.len());
        for number in self
            .follow_ups
            .iter()
            .filter(|number| listed.contains(number))
        {
            self.places[*number as usize] = self.order.len() as u32;
            self.order.push(*number);
            heading.take(self.all.entry(*number));
            self.headings[0].take(self.all.entry(*number));
        }
        self.headings
            .extend(Some(heading).filter(|heading| heading.tally.total > 0));
        self.lay_out();
    }

    fn lay_out(&mut self) {
        self.rows.clear();
        for (index, heading) in self.headings.iter().enumerate() {
            if heading
                .parent
                .is_some_and(|parent| self.headings[parent].folded)
            {
                continue;
            }
            self.rows.push(Row::Heading(index as u32));
            let child = self
                .headings
                .get(index + 1)
                .filter(|next| next.parent == Some(index));
            let own =
                heading.range.start..child.map_or(heading.range.end, |child| child.range.start);
            self.rows.extend(
                own.filter(|_| !heading.folded)
                    .map(|place| Row::Finding(place as u32)),
            );
        }
    }

    /// Takes in the decisions on these files. The cursor keeps its finding, and its place on screen.
    pub fn refresh<'a>(&mut self, deck: &Deck, paths: impl IntoIterator<Item = &'a RepoPath>) {
        let paths: HashSet<&RepoPath> = paths.into_iter().collect();
        for number in paths
            .into_iter()
            .flat_map(|path| self.all.in_file(path))
            .copied()
            .collect::<Vec<_>>()
        {
            let entry = &mut self.all.entries[number as usize];
            let (old, new) = (entry.status, deck.status(entry.signal.id));
            (entry.status, entry.delayed) = (new, deck.is_delayed(entry.signal.id));
            let mut above = Some(self.places[number as usize])
                .filter(|place| *place != NOWHERE && old != new)
                .map(|place| self.heading_over(place as usize));
            while let Some(heading) = above.map(|index| &mut self.headings[index]) {
                *heading.tally.of(old) -= 1;
                *heading.tally.of(new) += 1;
                above = heading.parent;
            }
        }
        let now: Vec<Number> = deck
            .follow_ups()
            .map(|signal| self.all.follow_up(deck, signal))
            .collect();
        if now != self.follow_ups {
            let (selected, below_top) = (
                self.signal().map(|signal| signal.id),
                self.cursor - self.top.min(self.cursor),
            );
            self.follow_ups = now;
            self.list_follow_ups(deck);
            self.cursor = self.cursor.min(self.rows.len() - 1);
            selected.into_iter().for_each(|id| self.go_to(id));
            self.top = self.cursor.saturating_sub(below_top);
        }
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

    pub fn entry_at(&self, row: Row) -> Option<&Entry> {
        match row {
            Row::Finding(place) => Some(self.all.entry(*self.order.get(place as usize)?)),
            Row::Heading(_) => None,
        }
    }

    pub fn entry(&self) -> Option<&Entry> {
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

    /// What a key for many acts on: the marked findings, or else a heading's, or a finding's group.
    pub fn chosen(&self) -> Vec<&Entry> {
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
            match groups.last_mut().filter(|_| self.shares_group(index, -1)) {
                Some(group) => group.push(entry.signal.clone()),
                None if full => break,
                None => groups.push(vec![entry.signal.clone()]),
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
            self.marked = self.marked + usize::from(mark) - usize::from(was);
        }
    }

    pub fn unmark(&mut self) {
        if std::mem::take(&mut self.marked) > 0 {
            self.all
                .entries
                .iter_mut()
                .for_each(|entry| entry.marked = false);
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
        let waits =
            |entry: &Entry, skipped: bool| entry.status == Status::Open && entry.delayed == skipped;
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
            let meant = if own == 0 {
                heading.depth == 1
            } else {
                index == own
            };
            if meant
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
        let margin = (height / 4).min(3);
        let lowest = (self.cursor + margin + 1).min(self.rows.len());
        self.top = self
            .top
            .min(self.cursor.saturating_sub(margin))
            .max(lowest.saturating_sub(height));
    }
}

impl Heading {
    fn take(&mut self, entry: &Entry) {
        self.range.end += 1;
        self.tally.total += 1;
        self.tally.fixable += usize::from(entry.safety.is_some());
        *self.tally.of(entry.status) += 1;
    }

    fn give_up(&mut self, entry: &Entry) {
        self.range.end -= 1;
        self.tally.total -= 1;
        self.tally.fixable -= usize::from(entry.safety.is_some());
        *self.tally.of(entry.status) -= 1;
    }
}

/// Puts entries in a grouping's order. For each path, it returns the first one in its folder.
fn sort(order: &mut [Number], all: &Catalogue, grouping: Grouping) -> Vec<Number> {
    let mut folders = Vec::new();
    match grouping {
        Grouping::Priority | Grouping::Flat => {}
        Grouping::Rule => {
            let mut sizes = vec![0_u32; all.rules.len()];
            order
                .iter()
                .for_each(|number| sizes[all.entry(*number).rule as usize] += 1);
            order.sort_by_cached_key(|number| {
                let Entry { rule, pattern, .. } = all.entry(*number);
                let alike = pattern.map(|pattern| all.patterns[pattern as usize].count as u32);
                (
                    std::cmp::Reverse(sizes[*rule as usize]),
                    *rule,
                    std::cmp::Reverse(alike),
                    *pattern,
                )
            });
        }
        Grouping::File => {
            let mut paths: Vec<usize> = (0..all.paths.len()).collect();
            paths.sort_by_key(|path| (all.paths[*path].0.folder(), all.paths[*path].0.file_name()));
            let mut ranks = vec![0; paths.len()];
            folders.resize(paths.len(), 0);
            (0_u32..)
                .zip(&paths)
                .for_each(|(rank, path)| ranks[*path] = rank);
            for run in paths.chunk_by(|a, b| all.paths[*a].0.folder() == all.paths[*b].0.folder()) {
                run.iter()
                    .for_each(|path| folders[*path] = run[0] as Number);
            }
            order.sort_by_cached_key(|number| {
                (
                    ranks[all.entry(*number).path as usize],
                    all.entry(*number).line,
                )
            });
        }
    }
    folders
}

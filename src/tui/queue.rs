//! The queue as rows: a heading for each rule, and its groups' signals under it.

use std::{collections::HashMap, sync::Arc};

use crate::{
    ledger::{Deck, Status},
    signal::{Signal, SignalId},
    triage,
};

pub type Group = Vec<Arc<Signal>>;

#[derive(Default)]
pub struct Section {
    pub groups: Vec<Group>,
    pub total: usize,
    pub settled: usize,
    pub fixable: usize,
    pub folded: bool,
    pub follow_ups: bool,
}

/// In the order that rows are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    /// `None` is the top row, which stands for everything.
    pub section: Option<u32>,
    /// A group and a signal in it; `None` is the section's heading.
    pub signal: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub total: usize,
    pub approved: usize,
    pub rejected: usize,
    pub fixed_along: usize,
}

impl Tally {
    pub fn open(&self) -> usize {
        self.total - self.approved - self.rejected - self.fixed_along
    }
}

#[derive(Default)]
pub struct Queue {
    pub sections: Vec<Section>,
    pub rows: Vec<Row>,
    pub cursor: usize,
    pub top: usize,
    pub filter: String,
    pub tally: Tally,
    places: HashMap<SignalId, Row>,
}

impl Queue {
    pub fn new(deck: &Deck, filter: &str) -> Self {
        let mut queue = Self {
            filter: filter.to_owned(),
            ..Self::default()
        };
        let words = queue.words();
        for group in deck.groups.iter() {
            let group: Group = group
                .signals
                .iter()
                .filter(|signal| triage::matches_search(signal, &words))
                .cloned()
                .collect();
            let Some(first) = group.first() else { continue };
            if queue
                .sections
                .last()
                .is_none_or(|last| triage::rule_key(&last.groups[0][0]) != triage::rule_key(first))
            {
                queue.sections.push(Section::default());
            }
            queue.add_group(group);
        }
        queue.lay_out();
        queue.refresh(deck);
        queue
    }

    fn words(&self) -> Vec<String> {
        self.filter
            .split_whitespace()
            .map(str::to_lowercase)
            .collect()
    }

    fn add_group(&mut self, group: Group) {
        let index = self.sections.len() as u32 - 1;
        let Some(section) = self.sections.last_mut() else {
            return;
        };
        let row = |nth: usize| Row {
            section: Some(index),
            signal: Some((section.groups.len() as u32, nth as u32)),
        };
        self.places.extend(
            group
                .iter()
                .enumerate()
                .map(|(nth, signal)| (signal.id, row(nth))),
        );
        section.total += group.len();
        section.fixable += group.iter().filter(|signal| signal.fix.is_some()).count();
        section.groups.push(group);
    }

    fn lay_out(&mut self) {
        let at = self.row();
        self.rows = vec![Row {
            section: None,
            signal: None,
        }];
        for (section, index) in self.sections.iter().zip(0..) {
            self.rows.push(Row {
                section: Some(index),
                signal: None,
            });
            let signals = section
                .groups
                .iter()
                .zip(0..)
                .flat_map(|(group, g)| (0..group.len() as u32).map(move |nth| (g, nth)));
            self.rows
                .extend(signals.filter(|_| !section.folded).map(|signal| Row {
                    section: Some(index),
                    signal: Some(signal),
                }));
        }
        self.cursor = self
            .rows
            .partition_point(|row| *row <= at)
            .saturating_sub(1);
    }

    /// Counts the decisions again. Follow-ups are listed last, so that no row above them moves.
    pub fn refresh(&mut self, deck: &Deck) {
        let words = self.words();
        let follow_ups: Group = deck
            .follow_ups()
            .filter(|signal| triage::matches_search(signal, &words))
            .cloned()
            .collect();
        let listed = self
            .sections
            .last()
            .filter(|section| section.follow_ups)
            .into_iter()
            .flat_map(|section| section.groups.iter().flatten());
        if !listed
            .map(|signal| signal.id)
            .eq(follow_ups.iter().map(|signal| signal.id))
        {
            let selected = self.signal().map(|signal| signal.id);
            let old = self
                .sections
                .pop_if(|section| section.follow_ups)
                .unwrap_or_default();
            old.groups
                .iter()
                .flatten()
                .for_each(|signal| _ = self.places.remove(&signal.id));
            if !follow_ups.is_empty() {
                self.sections.push(Section {
                    follow_ups: true,
                    folded: old.folded,
                    ..Section::default()
                });
                follow_ups
                    .into_iter()
                    .for_each(|signal| self.add_group(vec![signal]));
            }
            self.lay_out();
            selected.into_iter().for_each(|id| self.go_to(id));
        }
        self.tally = Tally {
            total: self.places.len(),
            ..Tally::default()
        };
        self.sections
            .iter_mut()
            .for_each(|section| section.settled = 0);
        for (id, status) in deck.settled() {
            let Some(section) = self.places.get(&id).and_then(|row| row.section) else {
                continue;
            };
            *match status {
                Status::Approved => &mut self.tally.approved,
                Status::Rejected => &mut self.tally.rejected,
                Status::FixedAlong => &mut self.tally.fixed_along,
                Status::Open => continue,
            } += 1;
            self.sections[section as usize].settled += 1;
        }
    }

    pub fn row(&self) -> Row {
        self.rows.get(self.cursor).copied().unwrap_or(Row {
            section: None,
            signal: None,
        })
    }

    pub fn section_at(&self, row: Row) -> Option<&Section> {
        self.sections.get(row.section? as usize)
    }

    pub fn group_at(&self, row: Row) -> Option<&Group> {
        self.section_at(row)?.groups.get(row.signal?.0 as usize)
    }

    pub fn signal_at(&self, row: Row) -> Option<&Arc<Signal>> {
        self.group_at(row)?.get(row.signal?.1 as usize)
    }

    pub fn signal(&self) -> Option<&Arc<Signal>> {
        self.signal_at(self.row())
    }

    /// A signal's group, a heading's rule, or from the top row everything.
    pub fn under_cursor(&self) -> Vec<&Group> {
        match (self.group_at(self.row()), self.section_at(self.row())) {
            (Some(group), _) => vec![group],
            (_, Some(section)) => section.groups.iter().collect(),
            _ => self
                .sections
                .iter()
                .flat_map(|section| &section.groups)
                .collect(),
        }
    }

    /// The groups from the cursor's on.
    pub fn groups_ahead(&self) -> impl Iterator<Item = &Group> {
        let Row { section, signal } = self.row();
        let sections = self
            .sections
            .iter()
            .skip(section.unwrap_or(0) as usize)
            .enumerate()
            .filter(|(_, section)| !section.folded);
        sections.flat_map(move |(nth, section)| {
            &section.groups[if nth == 0 {
                signal.map_or(0, |(group, _)| group as usize)
            } else {
                0
            }..]
        })
    }

    pub fn step(&mut self, distance: isize) {
        self.cursor = self
            .cursor
            .saturating_add_signed(distance)
            .min(self.rows.len().saturating_sub(1));
    }

    pub fn go_to(&mut self, signal: SignalId) {
        if let Some(place) = self.places.get(&signal) {
            self.cursor = self
                .rows
                .partition_point(|row| row <= place)
                .saturating_sub(1);
        }
    }

    /// Goes to the next open signal, round the end if need be. False if there is none.
    pub fn next_open(&mut self, deck: &Deck) -> bool {
        let open = |index: &usize| {
            self.signal_at(self.rows[*index])
                .is_some_and(|signal| deck.status(signal.id) == Status::Open)
        };
        let next = (self.cursor + 1..self.rows.len())
            .chain(0..self.rows.len().min(self.cursor + 1))
            .find(open);
        next.map(|index| self.cursor = index).is_some()
    }

    /// Folds or unfolds the cursor's rule, or from the top row all of them.
    pub fn fold(&mut self) {
        let own = self.row().section.map(|index| index as usize);
        let folded = !self
            .sections
            .get(own.unwrap_or(0))
            .is_some_and(|section| section.folded);
        self.sections
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| own.is_none_or(|own| own == *index))
            .for_each(|(_, s)| s.folded = folded);
        self.lay_out();
    }

    /// Scrolls so that the cursor is in view, with a margin.
    pub fn reveal(&mut self, height: usize) {
        let margin = (height / 4).min(3);
        self.top = self
            .top
            .min(self.cursor.saturating_sub(margin))
            .max((self.cursor + margin + 1).saturating_sub(height));
        self.top = self.top.min(self.rows.len().saturating_sub(height));
    }
}

//! Builds the queue's headings and rows, and keeps their counts.

use std::collections::HashSet;

use super::{Grouping, Heading, Label, NOWHERE, Queue, Row, Tally};
use crate::domain::backlog::Backlog;
use crate::domain::text::RepoPath;
use crate::domain::triage::filter;
use crate::domain::triage::index::{IndexEntry, Number, SignalIndex};

impl Queue {
    /// Lists what the filter lets through. A filter that is not understood changes nothing.
    pub fn arrange(
        &mut self,
        backlog: &Backlog,
        filter: &str,
        grouping: Grouping,
    ) -> Result<(), String> {
        self.arrange_keeping(backlog, filter, grouping, &HashSet::new())
    }

    /// The same, and these entries are listed whatever the filter says.
    pub(super) fn arrange_keeping(
        &mut self,
        backlog: &Backlog,
        filter: &str,
        grouping: Grouping,
        kept: &HashSet<Number>,
    ) -> Result<(), String> {
        let all = &self.all;
        let admits = filter::compile(filter, &self.all, backlog)?;
        let mut order = all.ranked.clone();
        order.retain(|number| admits(all.entry(*number)) || kept.contains(number));
        let folders = sort(&mut order, all, grouping);
        let labels = |entry: &IndexEntry| match grouping {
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
        let mut headings = vec![self.heading(Label::All, None, 0, 0)];
        let mut open = [0; 3];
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
        self.order = order;
        self.headings = headings;
        self.filter = filter.to_owned();
        self.grouping = grouping;
        self.places = vec![NOWHERE; self.all.entries.len()];
        for (place, number) in (0..).zip(&self.order) {
            self.places[*number as usize] = place;
        }
        self.list_follow_ups(backlog);
        self.cursor = 0;
        self.top = 0;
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
    /// the others are put to the filter in a small index of their own, which is quick.
    fn list_follow_ups(&mut self, backlog: &Backlog) {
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
        let others: Vec<Number> = self
            .follow_ups
            .iter()
            .copied()
            .filter(|number| !listed.contains(number))
            .collect();
        let mut few = SignalIndex::default();
        for number in others.iter() {
            few.follow_up(backlog, &self.all.entry(*number).signal);
        }
        if let Ok(admits) = filter::compile(&self.filter, &few, backlog) {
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
        if heading.tally.total > 0 {
            self.headings.push(heading);
        }
        self.lay_out();
    }

    pub(super) fn lay_out(&mut self) {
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
            if !heading.folded {
                self.rows
                    .extend(own.map(|place| Row::Finding(place as u32)));
            }
        }
    }

    /// Takes in the decisions on these files. The cursor keeps its finding, and its place on screen.
    pub fn refresh<'a>(
        &mut self,
        backlog: &Backlog,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) {
        let paths: HashSet<&RepoPath> = paths.into_iter().collect();
        for number in paths
            .into_iter()
            .flat_map(|path| self.all.in_file(path))
            .copied()
            .collect::<Vec<_>>()
        {
            let entry = self.all.entry(number);
            let old = entry.status;
            let new = backlog.status(entry.signal.id);
            let skipped = backlog.decisions.is_skipped(entry.signal.id);
            self.all.change(number, |entry| {
                entry.status = new;
                entry.skipped = skipped;
            });
            let place = self.places[number as usize];
            let mut above = if place != NOWHERE && old != new {
                Some(self.heading_over(place as usize))
            } else {
                None
            };
            while let Some(heading) = above.map(|index| &mut self.headings[index]) {
                *heading.tally.of(old) -= 1;
                *heading.tally.of(new) += 1;
                above = heading.parent;
            }
        }
        let now: Vec<Number> = backlog
            .follow_ups()
            .map(|signal| self.all.follow_up(backlog, signal))
            .collect();
        if now != self.follow_ups {
            let selected = self.signal().map(|signal| signal.id);
            let below_top = self.cursor - self.top.min(self.cursor);
            self.follow_ups = now;
            self.list_follow_ups(backlog);
            self.cursor = self.cursor.min(self.rows.len() - 1);
            if let Some(id) = selected {
                self.go_to(id);
            }
            self.top = self.cursor.saturating_sub(below_top);
        }
    }
}

impl Heading {
    fn take(&mut self, entry: &IndexEntry) {
        self.range.end += 1;
        self.tally.total += 1;
        self.tally.fixable += usize::from(entry.safety.is_some());
        *self.tally.of(entry.status) += 1;
    }

    fn give_up(&mut self, entry: &IndexEntry) {
        self.range.end -= 1;
        self.tally.total -= 1;
        self.tally.fixable -= usize::from(entry.safety.is_some());
        *self.tally.of(entry.status) -= 1;
    }
}

/// Puts entries in a grouping's order. For each path, it returns the first one in its folder.
fn sort(order: &mut [Number], all: &SignalIndex, grouping: Grouping) -> Vec<Number> {
    let mut folders = Vec::new();
    match grouping {
        Grouping::Priority | Grouping::Flat => {}
        Grouping::Rule => {
            let mut sizes = vec![0_u32; all.rules.len()];
            for number in order.iter() {
                sizes[all.entry(*number).rule as usize] += 1;
            }
            order.sort_by_cached_key(|number| {
                let IndexEntry { rule, pattern, .. } = all.entry(*number);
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
            for (rank, path) in (0_u32..).zip(&paths) {
                ranks[*path] = rank;
            }
            for run in paths.chunk_by(|a, b| all.paths[*a].0.folder() == all.paths[*b].0.folder()) {
                for path in run.iter() {
                    folders[*path] = run[0] as Number;
                }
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

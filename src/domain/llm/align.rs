//! Finds the window inside a reply. Models often answer with the whole function, or the whole file.

use std::ops::Range;

use similar::DiffTag;

use crate::domain::language::syntax::Syntax;
use crate::domain::text::{Column, diff};

/// How many places above and below the window are tried as the reply's ends.
const MAX_ENDS: usize = 12;

/// The lines that are not blank, each with its index and without its blanks.
fn keys(lines: &[String]) -> (Vec<usize>, Vec<String>) {
    let squeezed = lines
        .iter()
        .map(|line| line.split_whitespace().collect::<String>());
    squeezed
        .enumerate()
        .filter(|(_, key)| !key.is_empty())
        .unzip()
}

/// The lines around the window that the reply is most like a rewriting of, and how many lines differ.
pub fn region(
    file: &[String],
    syntax: Option<&Syntax>,
    window: &Range<usize>,
    reply: &[String],
) -> (usize, Range<usize>) {
    let (_, wanted) = keys(reply);
    let is = |index: &usize, key: Option<&String>| {
        key.is_some() && keys(&file[*index..=*index]).1.first() == key
    };
    let mut starts: Vec<usize> = (0..window.start)
        .rev()
        .filter(|index| is(index, wanted.first()))
        .take(MAX_ENDS)
        .collect();
    let mut ends: Vec<usize> = (window.end..file.len())
        .filter(|index| is(index, wanted.last()))
        .map(|index| index + 1)
        .take(MAX_ENDS)
        .collect();
    if let Some(syntax) = syntax {
        let around = syntax.around(
            syntax
                .text
                .offset(window.start, Column::Unknown)
                .unwrap_or_default(),
        );
        for lines in around
            .into_iter()
            .map(|node| syntax.lines(node))
            .chain(std::iter::once(0..file.len()))
        {
            starts.push(lines.start.min(window.start));
            ends.push(lines.end.clamp(window.end, file.len()));
        }
    }
    let [starts, ends] = [(starts, window.start), (ends, window.end)].map(|(all, own)| {
        all.into_iter()
            .chain([own])
            .collect::<std::collections::BTreeSet<_>>()
    });
    let regions = starts
        .iter()
        .flat_map(|start| ends.iter().map(move |end| *start..*end));
    let cost = |region: Range<usize>| {
        let own = keys(&file[region.clone()]).1;
        let plausible = region == *window || own.len() <= 2 * wanted.len() + window.len();
        if !plausible {
            return None;
        }
        let ops = diff::ops(&own, &wanted);
        let lines = |same: bool| -> usize {
            ops.iter()
                .filter(|op| (op.0 == DiffTag::Equal) == same)
                .map(|(_, old, new)| old.len() + new.len())
                .sum()
        };
        Some((lines(false), std::cmp::Reverse(lines(true)), region))
    };
    let best = regions
        .filter_map(cost)
        .min_by_key(|(differing, same, region)| (*differing, *same, region.len()));
    best.map_or((0, window.clone()), |(differing, _, region)| {
        (differing, region)
    })
}

pub struct Part {
    /// The reply's lines for the window.
    pub lines: Vec<String>,
    /// Whether it changed the region's other lines too.
    pub strays: bool,
}

/// `window` is counted within `region`. `None` when one change runs across the window's edge.
pub fn part(region: &[String], window: &Range<usize>, reply: &[String]) -> Option<Part> {
    let (old_at, old) = keys(region);
    let (new_at, new) = keys(reply);
    let inside = old_at.partition_point(|at| *at < window.start)
        ..old_at.partition_point(|at| *at < window.end);
    let mut kept = Vec::new();
    let mut strays = false;
    for (tag, old, new) in diff::ops(&old, &new) {
        let within = inside.start <= old.start && old.end <= inside.end;
        strays |= tag != DiffTag::Equal && !within;
        if within {
            kept.extend(new);
        } else if old.len() == new.len() {
            kept.extend(
                old.zip(new)
                    .filter(|(old, _)| inside.contains(old))
                    .map(|(_, new)| new),
            );
        } else if tag == DiffTag::Replace && old.start < inside.end && inside.start < old.end {
            return None;
        }
    }
    let lines = kept
        .first()
        .zip(kept.last())
        .map(|(first, last)| reply[new_at[*first]..=new_at[*last]].to_vec());
    Some(Part {
        lines: lines.unwrap_or_default(),
        strays,
    })
}

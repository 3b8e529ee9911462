//! Picks the sections of some docs that bear on a question.

use std::collections::BTreeSet;

use regex::regex;
use serde::Serialize;

use crate::domain::text::clip;

const MAX_SECTION: usize = 4_000;

#[derive(Clone, Debug, Serialize)]
pub struct Section {
    pub path: String,
    pub heading: String,
    #[serde(skip)]
    pub text: String,
}

/// A page's sections, by its Markdown or reStructuredText headings. A long one comes in parts.
pub fn sections(path: &str, page: &str) -> Vec<Section> {
    let lines: Vec<&str> = page.lines().collect();
    let mut all = Vec::<Section>::new();
    let mut fenced = false;
    for (index, line) in lines.iter().enumerate() {
        fenced ^= line.starts_with("```");
        let underlined = lines
            .get(index + 1)
            .is_some_and(|below| regex!(r"^(={3,}|-{3,}|~{3,})$").is_match(below));
        let heads =
            !fenced && !line.trim().is_empty() && (underlined || regex!("^#+ ").is_match(line));
        if heads || all.last().is_none_or(|last| last.text.len() > MAX_SECTION) {
            let heading = match all.last() {
                _ if heads => line.trim_start_matches('#').trim().to_owned(),
                last => last.map(|last| last.heading.clone()).unwrap_or_default(),
            };
            all.push(Section {
                path: path.to_owned(),
                heading,
                text: String::new(),
            });
        }
        if let Some(last) = all.last_mut() {
            last.text += &format!("{}\n", clip(line, 1_000));
        }
    }
    all
}

/// The best matches that fit in `room` bytes, by BM25 over the first five letters of each word.
pub fn most_relevant(all: Vec<Section>, question: &str, mut room: usize) -> Vec<Section> {
    let stems = |text: &str| -> Vec<String> {
        let words = text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty());
        words
            .map(|word| {
                word.to_lowercase()
                    .trim_end_matches('s')
                    .chars()
                    .take(5)
                    .collect()
            })
            .collect()
    };
    let bodies: Vec<Vec<String>> = all
        .iter()
        .map(|s| stems(&format!("{0} {0} {1} {2}", s.heading, s.path, s.text)))
        .collect();
    let mean = bodies.iter().map(Vec::len).sum::<usize>() as f64 / bodies.len().max(1) as f64;
    let mut scores = vec![0.0; all.len()];
    for stem in stems(question).into_iter().collect::<BTreeSet<_>>() {
        let counts: Vec<f64> = bodies
            .iter()
            .map(|body| body.iter().filter(|word| **word == stem).count() as f64)
            .collect();
        let holding = counts.iter().filter(|count| **count > 0.0).count() as f64;
        let rarity = (1.0 + (all.len() as f64 - holding + 0.5) / (holding + 0.5)).ln();
        for ((score, count), body) in scores.iter_mut().zip(counts).zip(&bodies) {
            *score += rarity * count / (count + 0.3 + 0.9 * body.len() as f64 / mean);
        }
    }
    let mut ranked: Vec<(f64, Section)> = scores.into_iter().zip(all).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let fits = |section: &Section| {
        room.checked_sub(section.text.len() + 100)
            .map(|left| room = left)
            .is_some()
    };
    ranked
        .into_iter()
        .map(|(_, section)| section)
        .filter(fits)
        .take(8)
        .collect()
}

//! The workbench's filter: words, and fields such as `rule:F4`, `score:>7` and `-path:tests`.

use std::collections::HashSet;

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{Atom, AtomKind, CaseMatching, Normalization},
};
use rayon::prelude::*;
use regex::regex;

use super::index::{IndexEntry, Need, Rule, SignalIndex};
use super::names_rule;
use crate::domain::backlog::{Backlog, Status};
use crate::domain::edit::{FileEdit, Source};
use crate::domain::id::EditId;
use crate::domain::signal::{Safety, Signal, SignalId};
use crate::domain::verdict::Evidence;

pub const FIELDS: &str = "rule: path: tool: type: severity: verdict: proof: score: fix: is:";

/// How many messages a thread takes at a time.
const CHUNK: usize = 1_000;

type Test<'a> = Box<dyn Fn(&IndexEntry) -> bool + 'a>;

/// A test of every term. The error says which term is not understood.
pub fn compile<'a>(
    filter: &str,
    all: &SignalIndex,
    backlog: &Backlog,
) -> Result<impl Fn(&IndexEntry) -> bool + use<'a>, String> {
    let mut terms: Vec<(bool, Vec<Test>)> = Vec::new();
    for term in filter.to_lowercase().split_whitespace() {
        let (wanted, term) = term
            .strip_prefix(['-', '!'])
            .filter(|rest| !rest.starts_with('-'))
            .map_or((true, term), |rest| (false, rest));
        let tests = match term.split_once(':').filter(|(name, _)| {
            FIELDS
                .split(' ')
                .any(|field| field.strip_suffix(':') == Some(name))
        }) {
            Some((name, values)) => values
                .split(',')
                .filter(|value| !value.is_empty())
                .map(|value| field(name, value, all, backlog))
                .collect::<Result<_, _>>()?,
            None if term.is_empty() => Vec::new(),
            None => vec![word(term, all)],
        };
        if !tests.is_empty() {
            terms.push((wanted, tests));
        }
    }
    Ok(move |entry: &IndexEntry| {
        terms
            .iter()
            .all(|(wanted, tests)| tests.iter().any(|test| test(entry)) == *wanted)
    })
}

fn holds(text: &str, word: &str) -> bool {
    if word.is_ascii() {
        text.as_bytes().windows(word.len()).any(|part| {
            part[0] | 0x20 == word.as_bytes()[0] | 0x20
                && part.eq_ignore_ascii_case(word.as_bytes())
        })
    } else {
        text.to_lowercase().contains(word)
    }
}

/// Scores texts that hold a word's letters in order and close together.
pub fn fuzzy(word: &str) -> impl FnMut(&str) -> Option<u16> + use<> {
    let atom = Atom::new(
        word,
        CaseMatching::Ignore,
        Normalization::Smart,
        AtomKind::Fuzzy,
        false,
    );
    let mut matcher = Matcher::new(Config::DEFAULT);
    let mut buffer = Vec::new();
    let best = atom
        .score(Utf32Str::new(word, &mut buffer), &mut matcher)
        .unwrap_or(0);
    move |text| {
        atom.score(Utf32Str::new(text, &mut buffer), &mut matcher)
            .filter(|score| *score >= best / 3 * 2)
    }
}

/// Which rules, paths and messages match. The messages are many, so each core takes a share.
fn tables<M: FnMut(&str) -> bool>(
    all: &SignalIndex,
    matcher: impl Fn() -> M + Sync,
) -> [Vec<bool>; 3] {
    let mut matches = matcher();
    let of_rule = |Rule { first, .. }: &Rule| {
        [&*first.rule, &first.tool, first.kind.label()]
            .into_iter()
            .any(&mut matches)
    };
    let rules = all.rules.iter().map(of_rule).collect();
    let paths = all
        .paths
        .iter()
        .map(|(path, _)| matches(path.as_str()))
        .collect();
    let messages = all
        .messages
        .par_iter()
        .with_min_len(CHUNK)
        .map_init(&matcher, |matches, first| matches(&first.message))
        .collect();
    [rules, paths, messages]
}

/// A word in the rule, tool, type, path or message. Where nothing holds it as it is, it is fuzzy.
fn word<'a>(word: &str, all: &SignalIndex) -> Test<'a> {
    let mut found = tables(all, || |text: &str| holds(text, word));
    if !found.iter().flatten().any(|found| *found) {
        found = tables(all, || {
            let mut score = fuzzy(word);
            move |text: &str| score(text).is_some()
        });
    }
    Box::new(move |entry| {
        found[0][entry.rule as usize]
            || found[1][entry.path as usize]
            || found[2][entry.message as usize]
    })
}

fn field<'a>(
    name: &str,
    value: &str,
    all: &SignalIndex,
    backlog: &Backlog,
) -> Result<Test<'a>, String> {
    let by_rule = |test: &dyn Fn(&Signal) -> bool| -> Test<'a> {
        let rules: Vec<bool> = all
            .rules
            .iter()
            .map(|Rule { first, .. }| test(first))
            .collect();
        Box::new(move |entry| rules[entry.rule as usize])
    };
    // Few edits are a model's, so the search starts from those.
    let by_edit = |edits: &mut dyn Iterator<Item = &EditId>| -> Test<'a> {
        let targets = edits
            .filter_map(|id| backlog.edit(*id))
            .flat_map(|edit| edit.targets.iter().map(|target| (target.id, edit.id)));
        let current: HashSet<_> = targets
            .filter(|(signal, edit)| backlog.current(*signal).is_some_and(|now| now.id == *edit))
            .map(|(signal, _)| signal)
            .collect();
        Box::new(move |entry| current.contains(&entry.signal.id))
    };
    let judged = |test: &dyn Fn(&FileEdit, &Evidence) -> bool| -> HashSet<SignalId> {
        let mut known = backlog.verdicts();
        known.retain(|_, (edit, evidence)| test(edit, evidence));
        known.into_keys().collect()
    };
    let one_of = |choices: &'static str| {
        let choice = choices
            .split(", ")
            .find(|choice| choice.starts_with(&value.replace('-', "_")));
        choice.ok_or_else(|| format!("{name}: takes {choices}"))
    };
    Ok(match name {
        "rule" => {
            let exact = all
                .rules
                .iter()
                .any(|Rule { first, .. }| names_rule(value, &first.rule));
            by_rule(&|first| {
                if exact {
                    names_rule(value, &first.rule)
                } else {
                    holds(&first.rule, value)
                }
            })
        }
        "tool" => {
            let exact = all
                .rules
                .iter()
                .any(|Rule { first, .. }| first.tool.eq_ignore_ascii_case(value));
            by_rule(&|first| {
                if exact {
                    first.tool.eq_ignore_ascii_case(value)
                } else {
                    holds(&first.tool, value)
                }
            })
        }
        "type" => by_rule(&|first| {
            first
                .kind
                .label()
                .replace(' ', "_")
                .starts_with(&value.replace('-', "_"))
        }),
        "severity" => by_rule(&|first| first.severity.label().starts_with(value)),
        "path" => {
            let glob = globset::GlobBuilder::new(value)
                .case_insensitive(true)
                .literal_separator(value.contains('/'))
                .build();
            let glob = match glob {
                Ok(glob) if value.contains(['*', '?']) => Some(glob.compile_matcher()),
                _ => None,
            };
            let paths: Vec<bool> = all
                .paths
                .iter()
                .map(|(path, _)| {
                    glob.as_ref().map_or_else(
                        || holds(path.as_str(), value),
                        |glob| glob.is_match(path.as_str().trim_start_matches("./")),
                    )
                })
                .collect();
            Box::new(move |entry| paths[entry.path as usize])
        }
        "verdict" => {
            let wanted =
                one_of("verified, unverified, still_present, regressed, suppressed, failed, none")?;
            let known = judged(&|_, evidence| {
                wanted == "none"
                    || evidence.verdict.label().replace(' ', "_") == wanted
                    || (wanted == "failed" && evidence.verdict.is_failure())
            });
            Box::new(move |entry| known.contains(&entry.signal.id) != (wanted == "none"))
        }
        "proof" => {
            let wanted = one_of("same_code, annotations_only, tested, tools_only, proven, none")?;
            let known = judged(&|edit, evidence| match (wanted, evidence.proof) {
                ("proven", _) => evidence.proves(edit),
                (_, None) => false,
                (_, Some(proof)) => wanted == "none" || proof.label().replace(' ', "_") == wanted,
            });
            Box::new(move |entry| known.contains(&entry.signal.id) != (wanted == "none"))
        }
        "score" => {
            let found = regex!(r"^([<>]?=?)(\d\d?)$")
                .captures(value)
                .ok_or("score: takes 8, >7, >=7, <5 or <=5")?;
            let sign = &found[1];
            let bound = found[2].parse::<u8>().unwrap_or(0);
            let fits = |score: u8| {
                (sign.contains('<') && score < bound)
                    || (sign.contains('>') && score > bound)
                    || (!matches!(sign, "<" | ">") && score == bound)
            };
            by_edit(
                &mut backlog
                    .scores
                    .iter()
                    .filter(|(_, score)| score.value.is_some_and(fits))
                    .map(|(id, _)| id),
            )
        }
        "fix" => match one_of("safe, unsafe, tool, any, model, none")? {
            "safe" => Box::new(|entry| entry.safety == Some(Safety::Safe)),
            "unsafe" => Box::new(|entry| entry.safety == Some(Safety::Unsafe)),
            "tool" => Box::new(|entry| entry.safety.is_some()),
            "model" => by_edit(&mut backlog.evidence.keys().filter(|id| {
                backlog
                    .edit(**id)
                    .is_some_and(|edit| edit.plan.source == Source::Model)
            })),
            wanted => Box::new(move |entry| entry.has_fix() == (wanted == "any")),
        },
        _ => {
            match one_of("open, approved, rejected, skipped, marked, proven, unproven, unfixed")? {
                "proven" => Box::new(|entry| entry.need() == Some(Need::Approval)),
                "unproven" => Box::new(|entry| entry.need() == Some(Need::Reading)),
                "unfixed" => Box::new(|entry| entry.need() == Some(Need::Fix)),
                "open" => Box::new(|entry| entry.status == Status::Open),
                "approved" => Box::new(|entry| {
                    matches!(entry.status, Status::Approved | Status::FixedByOtherEdit)
                }),
                "rejected" => Box::new(|entry| entry.status == Status::Rejected),
                "skipped" => Box::new(|entry| entry.skipped && entry.status == Status::Open),
                _ => Box::new(|entry| entry.marked),
            }
        }
    })
}

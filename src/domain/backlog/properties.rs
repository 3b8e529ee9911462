//! Seeded property tests of the invariants: bytes outside an edit never change, the result is a
//! function of the set of approved edits, and undo is exact.

use std::sync::Arc;

use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

use super::{Backlog, DecisionLog};
use crate::domain::edit::{
    ClaimedRanges, Composed, EditedFile, FileEdit, FixPlan, Proposal, Source,
};
use crate::domain::report::{RawFinding, locate};
use crate::domain::signal::SignalId;
use crate::domain::text::{Replacement, RepoPath, Text};

const PIECES: &[&[u8]] = &[
    b"a",
    b"bc",
    b" ",
    b"\t",
    b"\n",
    b"\n",
    b"\r\n",
    b"\r",
    "é".as_bytes(),
    "😀".as_bytes(),
    b"import os\n",
];

fn bytes(most: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(proptest::sample::select(PIECES), 0..most).prop_map(|pieces| pieces.concat())
}

/// With or without a BOM, and sometimes not UTF-8.
fn file() -> impl Strategy<Value = Text> {
    (0..4, bytes(40)).prop_map(|(kind, body)| match kind {
        0 => Text::new([b"\xef\xbb\xbf", &body[..]].concat()),
        1 => Text::new([&body[..], b"\xe9"].concat()),
        _ => Text::new(body),
    })
}

type Sketch = (Index, usize, Vec<u8>);

fn sketches() -> impl Strategy<Value = Vec<Sketch>> {
    vec((any::<Index>(), 0..6_usize, bytes(4)), 1..8)
}

fn replacement(text: &Text, (at, len, new): &Sketch) -> Replacement {
    let start = at.index(text.bytes().len() + 1);
    Replacement {
        range: start..(start + len).min(text.bytes().len()),
        text: new.clone(),
    }
}

fn edit(on: &Composed, number: usize, part: Replacement, imports: Vec<String>) -> Arc<FileEdit> {
    let mut signal = locate::signals(
        "tool",
        &on.path,
        &on.text,
        vec![RawFinding::default()],
        &mut Default::default(),
    )
    .remove(0);
    signal.id = SignalId(number as u64);
    let plan = FixPlan::new(Source::Tool, "tool", "");
    FileEdit::new(
        on,
        Proposal {
            replacements: vec![part],
            imports,
            ..Proposal::new(vec![Arc::new(signal)], plan)
        },
    )
}

fn bare(base: &Text) -> EditedFile {
    EditedFile::bare(&RepoPath::new("a.py").unwrap(), base)
}

/// Adds those of the sketches that fit, all made on the file as it is, and returns what they replace.
fn add_round(edited: &mut EditedFile, sketches: &[Sketch], imports: &[&str]) -> Vec<Replacement> {
    let on = edited.compose().unwrap();
    let mut claims = ClaimedRanges::default();
    let mut parts = Vec::<Replacement>::new();
    for edit in &edited.edits {
        claims.take(edit).unwrap();
    }
    for sketch in sketches {
        let part = replacement(&on.text, sketch);
        let new = edit(
            &on,
            edited.edits.len(),
            part.clone(),
            imports.iter().map(|&s| s.into()).collect(),
        );
        let apart = parts
            .iter()
            .all(|other| other.range.end < part.range.start || part.range.end < other.range.start);
        if apart {
            assert!(
                claims.take(&new).is_ok(),
                "an edit made on the composed text conflicts with it"
            );
            parts.push(part);
            edited.edits.push(new);
        }
    }
    Replacement::in_order(parts).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn each_round_of_edits_changes_only_its_own_bytes(base in file(), rounds in vec(sketches(), 1..5)) {
        let (mut edited, mut expected) = (bare(&base), base.clone());
        for round in &rounds {
            expected = Replacement::apply(&expected, &add_round(&mut edited, round, &[]));
            prop_assert_eq!(edited.compose().unwrap().text.bytes().to_vec(), expected.bytes());
        }
    }

    #[test]
    fn order_and_repetition_do_not_matter(base in file(), rounds in vec(sketches(), 1..4), keys in vec(any::<u8>(), 64)) {
        let mut edited = bare(&base);
        add_round(&mut edited, &rounds[0], &["import os", "import sys"]);
        for round in &rounds[1..] {
            add_round(&mut edited, round, &[]);
        }
        let mut keyed: Vec<_> = keys.iter().zip(edited.edits.iter().chain(&edited.edits)).collect();
        keyed.sort_by_key(|(key, _)| **key);
        let shuffled = bare(&base).with(keyed.into_iter().map(|(_, edit)| edit.clone()));
        prop_assert_eq!(shuffled.compose().unwrap().text, edited.compose().unwrap().text);
    }

    #[test]
    fn any_rewriting_is_an_edit_that_survives_storage(base in file(), wanted in file()) {
        let on = bare(&base).compose().unwrap();
        let targets = edit(&on, 0, Replacement { range: 0..0, text: Vec::new() }, Vec::new()).targets.clone();
        let stored = serde_json::to_string(&FileEdit::by_hand(&on, targets, &wanted)).unwrap();
        prop_assert_eq!(bare(&base).with([serde_json::from_str(&stored).unwrap()]).compose().unwrap().text.bytes().to_vec(), wanted.bytes());
    }

    #[test]
    fn editing_one_line_keeps_every_other_byte(base in file(), line: Index) {
        let mut lines = base.all_lines();
        prop_assert_eq!(&base.with_lines(&lines).unwrap(), &base);
        let line = line.index(lines.len());
        lines[line] = "new".into();
        let expected = Replacement::apply(&base, &[Replacement { range: base.content(line), text: "new".into() }]);
        prop_assert_eq!(base.with_lines(&lines).unwrap().bytes().to_vec(), expected.bytes());
    }

    #[test]
    fn any_decisions_compose_and_undo_exactly(base in file(), moves in vec((0..4, any::<Index>(), sketches()), 1..25)) {
        let path = bare(&base).path;
        let mut backlog = Backlog::new(DecisionLog::default(), true);
        backlog.add_file(&path, &base, &[]);
        let text = |backlog: &Backlog| backlog.approved_file(&path).unwrap().compose().unwrap();
        let (mut edits, mut history, mut log) = (Vec::new(), vec![base.clone()], Vec::new());
        for (kind, pick, sketches) in moves {
            let on = if kind == 0 { text(&backlog) } else { bare(&base).compose().unwrap() };
            edits.push(edit(&on, edits.len(), replacement(&on.text, &sketches[0]), Vec::new()));
            backlog.add_edit(edits[edits.len() - 1].clone());
            let signal = edits[if kind == 0 { edits.len() - 1 } else { pick.index(edits.len()) }].first_target().id;
            let record = match (kind, backlog.current(signal).cloned()) {
                (0 | 1, Some(edit)) => backlog.approve(&edit).ok(),
                (2, Some(edit)) if !backlog.decisions.is_approved(&edit) => Some(backlog.swap(&edit)),
                _ => backlog.reject(&[signal], ""),
            };
            history.extend(record.as_ref().map(|_| text(&backlog).text));
            log.extend(record.map(|record| record.entry));
            prop_assert!(backlog.approved_edits().all(|edit| edit.basis.iter().all(|id| backlog.decisions.was_approved(*id))));
        }
        let mut replayed = DecisionLog::default();
        for entry in &log {
            replayed.apply(entry);
        }
        let mut reopened = Backlog::new(replayed, true);
        reopened.add_file(&path, &base, &[]);
        for edit in edits {
            reopened.add_edit(edit);
        }
        for expected in history.iter().rev() {
            prop_assert_eq!(&text(&reopened).text, expected);
            reopened.undo();
        }
        for expected in &history {
            prop_assert_eq!(&text(&reopened).text, expected);
            reopened.redo();
        }
    }
}
